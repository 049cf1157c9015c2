//! Links the debugger to a live game that the editor has attached to. The game runs in its own loop, and the debugger's
//! *session* (a copy of the game, with its history) runs on another thread of the same process.
//!
//! The game sends *ticks*, which are its dts and edits (input, and changes from outside), and the session follows by
//! replay. The session sends *orders*. While the game is *held* (paused by the editor) it runs no frames, and shows the
//! worlds that it is sent, so that its window follows a rewind. It keeps its own world meanwhile, and never blocks on
//! the session, so it can always go on alone if the editor dies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::session::Session;
use crate::debugger::{EditGroup, Moment};
use crate::engine::{Journal, Simulation};
use crate::scene::Edit;
use crate::sim::Flicks;

/// Makes a copy of the game's state. It is called on the session's thread, so that the game does not pay for it.
pub type CopyOfGame = Box<dyn FnOnce() -> Simulation + Send>;

/// How long the session waits for the game to finish a frame. After that the game is taken to be stuck.
const LONGEST_FRAME: Duration = Duration::from_secs(2);

/// A message from the game to the session.
pub enum FromGame {
    /// A frame of this real dt has run. Now and then the state after it comes too, which keeps the session in step even
    /// with a game that is not deterministic.
    Frame(Flicks, Option<CopyOfGame>),
    /// A frame of this real dt has failed. The game has undone it, and has held itself.
    Failed(Flicks),
    Edit(Edit),
    /// The edits just sent were those of this [`ToGame::Change`].
    Changed(EditGroup),
    /// The game has taken over the history in the last [`ToGame::Release`], and later messages continue that.
    Adopted,
}

/// A message from the session to the game.
pub enum ToGame {
    Change(EditGroup),
    /// A world for the held game to show. It carries the effects of its last frame.
    Show(Simulation),
    /// Makes a held game play one more frame. This is only for a game that cannot take over a copy's state.
    PlayOneFrame,
    /// Lets the game run again. It carries the value of `Gate::holds` that it answers, and the history if the editor
    /// has changed it.
    Release(u64, Option<Box<Rewritten>>),
}

/// A history that the editor has changed, for the game to go on from.
pub struct Rewritten {
    pub world: Simulation,
    pub journal: Journal,
    /// The first keyframe (a stored copy of the game). `recent` is the last.
    pub start: Simulation,
    pub recent: Simulation,
}

/// The flags that the game and the session share. The game sets `in_frame` before it reads `holds`, and the session
/// does the reverse, so no frame slips past a hold.
pub struct Gate {
    /// How many times the session has asked the game to hold.
    pub holds: AtomicU64,
    pub in_frame: AtomicBool,
    /// True once the game has dropped its end of the link.
    pub is_closed: AtomicBool,
    created: Instant,
    /// When the editor was last heard from, in milliseconds since `created`.
    heard_ms: AtomicU64,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            holds: 0.into(),
            in_frame: false.into(),
            is_closed: false.into(),
            created: Instant::now(),
            heard_ms: 0.into(),
        }
    }
}

impl Gate {
    /// An editor that says nothing for this long is taken to be gone.
    pub const PATIENCE: Duration = Duration::from_secs(3);

    pub fn note_heard(&self) {
        self.heard_ms.store(self.created.elapsed().as_millis() as u64, SeqCst);
    }

    /// How long the editor has said nothing.
    pub fn silence(&self) -> Duration {
        self.created.elapsed().saturating_sub(Duration::from_millis(self.heard_ms.load(SeqCst)))
    }
}

/// The game's end of the link.
pub struct GameEnd {
    pub ticks: Sender<FromGame>,
    pub orders: Receiver<ToGame>,
    pub gate: Arc<Gate>,
}

impl GameEnd {
    /// Whether the session's thread is stuck, or the editor has gone silent while the game is held.
    pub fn is_lost(&self, is_held: bool) -> bool {
        /// No thread that still works falls this many ticks behind.
        const MOST_UNREAD: usize = 200_000;
        self.ticks.len() > MOST_UNREAD || (is_held && self.gate.silence() > Gate::PATIENCE)
    }
}

impl Drop for GameEnd {
    fn drop(&mut self) {
        self.gate.is_closed.store(true, SeqCst);
    }
}

/// Identifies the contents of a history: the session's count of changes to the past, and its last frame.
type Version = (u64, u64);

fn version(session: &Session) -> Version {
    (session.revision, session.history.last())
}

/// The session's end of the link.
pub struct GameLink {
    pub ticks: Receiver<FromGame>,
    orders: Sender<ToGame>,
    gate: Arc<Gate>,
    is_held: bool,
    /// While the game is held, the version of the session's history that the game has too. It is `None` after a frame
    /// has failed.
    games_version: Option<Version>,
    /// How many rewritten histories the game has yet to adopt. Until it has, its messages are of an old history.
    unadopted: usize,
    /// The revision and the moment that the held game was last told to show.
    shown: Option<(u64, Moment)>,
}

impl GameLink {
    pub fn new() -> (Self, GameEnd) {
        let (tick_outbox, ticks) = crossbeam_channel::unbounded();
        let (orders, order_inbox) = crossbeam_channel::unbounded();
        let gate = Arc::<Gate>::default();
        let end = GameEnd { ticks: tick_outbox, orders: order_inbox, gate: gate.clone() };
        (Self { ticks, orders, gate, is_held: false, games_version: None, unadopted: 0, shown: None }, end)
    }

    pub fn is_held(&self) -> bool {
        self.is_held
    }

    /// Whether the session's history has come to differ from the held game's.
    pub fn is_rewritten(&self, session: &Session) -> bool {
        self.is_held && self.games_version != Some(version(session))
    }

    pub fn order(&self, order: ToGame) {
        // If the game has gone, the attach server learns that from `Gate::is_closed`.
        let _ = self.orders.send(order);
    }

    /// Adds the frames and edits that the game has sent to the session's history, unless that has been rewritten.
    pub fn take_ticks(&mut self, session: &mut Session) {
        for tick in self.ticks.try_iter().take(self.ticks.len()) {
            match tick {
                FromGame::Adopted => {
                    self.unadopted -= 1;
                    continue;
                }
                _ if self.unadopted > 0 || self.is_rewritten(session) => continue,
                FromGame::Frame(real_dt, keyframe) => session.note_game_frame(real_dt, keyframe),
                FromGame::Edit(edit) => session.note_game_edit(edit),
                FromGame::Changed(change) => session.note_game_change(change),
                FromGame::Failed(real_dt) => {
                    session.note_game_frame(real_dt, None);
                    self.is_held = true;
                    self.games_version = None;
                    continue;
                }
            }
            self.games_version = Some(version(session));
        }
    }

    /// Stops the game from running frames. It waits for the frame under way, so that the history has the game's last.
    pub fn hold(&mut self, session: &mut Session) {
        if self.is_held {
            return;
        }
        self.gate.holds.fetch_add(1, SeqCst);
        let began = Instant::now();
        while self.gate.in_frame.load(SeqCst) && began.elapsed() < LONGEST_FRAME {
            std::thread::sleep(Duration::from_micros(500));
        }
        self.is_held = true;
        self.games_version = Some(version(session));
        self.take_ticks(session);
    }

    /// Makes a held game play its next frame, and waits for it. Returns false if no frame came in time.
    pub fn play_one_frame(&mut self, session: &mut Session) -> bool {
        let last = session.history.last();
        let began = Instant::now();
        self.order(ToGame::PlayOneFrame);
        while session.history.last() == last && began.elapsed() < LONGEST_FRAME {
            std::thread::sleep(Duration::from_micros(500));
            self.take_ticks(session);
        }
        session.history.last() > last
    }

    /// Whether the game needs no new world to show: it is running, cannot show one, or has this moment already.
    pub fn is_shown(&self, session: &Session) -> bool {
        !self.is_held
            || !session.history.abilities().resumes_from_a_copy
            || self.shown == Some((session.revision, session.moment()))
    }

    /// Sends a held game the world that the editor is showing, unless the game is behind with its orders.
    pub fn show(&mut self, session: &mut Session) {
        if !self.is_shown(session) && self.orders.len() < 2 {
            self.shown = Some((session.revision, session.moment()));
            let mut world = session.shown().clone();
            // Sounds and other effects are played only for a whole frame, and not while stepping through one.
            if session.inside.is_none() {
                world.output_mut().effects = std::mem::take(&mut session.world.output_mut().effects);
            }
            self.order(ToGame::Show(world));
        }
    }

    /// Lets the game run again, from the session's history if that was rewritten. In that case the session must be at
    /// its last frame.
    pub fn release(&mut self, session: &Session) {
        let history = &session.history;
        let rewritten = self.is_rewritten(session).then(|| {
            let [start, recent] = [history.first(), history.last()].map(|frame| history.keyframe(frame));
            Box::new(Rewritten { world: session.world.clone(), journal: history.journal().clone(), start, recent })
        });
        self.unadopted += usize::from(rewritten.is_some());
        self.order(ToGame::Release(self.gate.holds.load(SeqCst), rewritten));
        self.is_held = false;
        self.shown = None;
    }
}
