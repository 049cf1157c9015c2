//! The simulation thread's loop.

mod following;
mod obey;
mod unreplayable;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, Sender, TryRecvError};

use super::breakpoints::{Armed, BackwardSearch, Hit, Searched};
use super::look::Look;
use super::news::Outbox;
use super::pacer::{Pacer, jittered};
use super::session::Session;
use super::{Activity, Breakpoint, Command, Event, Moment, Options, Snapshot, Tether};
use crate::error::Result;
use crate::scene::Scene;
use crate::sim::{Flicks, guarded};

/// For what sends no signal: a check's progress, a snapshot that was passed over, a game that is slow to look.
const NAP: Duration = Duration::from_millis(100);
/// How far ahead the run goes by itself, to a frame or a breakpoint: ten minutes at 60 fps.
const LONGEST_HUNT: u64 = 36_000;

enum Mode {
    Paused,
    /// Breakpoints count from after this moment, as they do for `Hunting`.
    Running(Moment, Pacer),
    Seeking {
        target: Moment,
        then_run: bool,
    },
    Hunting(Moment),
    Searching(Box<BackwardSearch>),
}

/// The thread's ends of its channels.
pub struct Links {
    pub commands: Receiver<Command>,
    pub snapshots: Sender<Snapshot>,
    /// For taking back an unread snapshot.
    pub unread: Receiver<Snapshot>,
    pub outbox: Outbox,
    /// Counts up with every piece of work, so that the window can tell one that never ends.
    pub pulse: Arc<AtomicU64>,
}

pub struct Engine {
    links: Links,
    session: Session,
    scene: Arc<Scene>,
    options: Options,
    armed: Armed,
    mode: Mode,
    /// What stopped the run, and where.
    hit: Option<(Moment, Breakpoint)>,
    /// A recording pauses once at its last frame.
    recording_ends: Option<u64>,
    /// So does the showing of another pace.
    show_ends: Option<u64>,
    look: Look,
    /// To the game that the run follows, if it is attached.
    tether: Option<Tether>,
    /// Why that game's frames fail when they are replayed here, once one has.
    unreplayable: Option<String>,
    workers_finished: Receiver<()>,
    handled: u64,
    published: Instant,
}

impl Engine {
    pub fn new(
        links: Links,
        mut session: Session,
        scene: Arc<Scene>,
        options: Options,
        tether: Option<Tether>,
    ) -> Self {
        session.plays_live = tether.is_none();
        let (finished, workers_finished) = crossbeam_channel::bounded(1);
        let recording_ends = session.recorded_dt().filter(|_| tether.is_none()).map(|_| session.history.last());
        let mode = if tether.is_some() { Mode::Running(session.moment(), Pacer::default()) } else { Mode::Paused };
        let mut engine = Self {
            links,
            session,
            scene,
            options: Options::default(),
            armed: Armed::default(),
            mode,
            tether,
            unreplayable: None,
            hit: None,
            recording_ends,
            show_ends: None,
            look: Look::new(&finished),
            workers_finished,
            handled: 0,
            published: Instant::now(),
        };
        engine.set_options(options);
        engine
    }

    /// Returns when the window has let go.
    pub fn run(mut self) {
        /// So that a flood of commands cannot hold up frames and snapshots.
        const COMMANDS_AT_A_TIME: usize = 256;
        self.attempt(|engine| {
            engine.session.redraw();
            Ok(())
        });
        loop {
            for _ in 0..COMMANDS_AT_A_TIME {
                match self.links.commands.try_recv() {
                    Ok(command) => self.attempt(|engine| engine.obey(command)),
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return self.attempt(Self::let_go),
                }
                self.handled += 1;
            }
            let _ = self.workers_finished.try_recv();
            self.attempt(Self::work);
            self.attempt(|engine| {
                engine.lead_or_follow();
                engine.publish();
                Ok(())
            });
            self.sleep();
        }
    }

    /// Game code also runs outside frames, as when a state is cloned or shown, and may panic there too.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        self.links.pulse.fetch_add(1, Ordering::Relaxed);
        self.session.reset_beacon();
        let outcome = guarded(|| work(self));
        // To pause would stop an attached game, which has done nothing wrong on its own thread.
        if outcome.is_err() && !self.is_live() {
            self.mode = Mode::Paused;
        }
        if let Err(error) = outcome.flatten() {
            self.links.outbox.tell(Event::Refused(error.to_string()));
        }
    }

    fn sleep(&self) {
        let mut select = Select::new();
        select.recv(&self.links.commands);
        select.recv(&self.workers_finished);
        let is_shown = self.tether.as_ref().is_none_or(|tether| tether.is_shown(&self.session));
        if let Some(tether) = self.tether.as_ref().filter(|_| self.is_live()) {
            select.recv(&tether.ticks);
        }
        match &self.mode {
            Mode::Paused if is_shown && self.look.checks.progress().is_none() => drop(select.ready()),
            Mode::Running(..) if self.is_live() && self.can_follow() => {}
            Mode::Running(_, pacer) if !self.is_live() => {
                if let Some(deadline) = pacer.deadline(self.next_dt(), self.options.pacing) {
                    let _ = select.ready_deadline(deadline);
                }
            }
            Mode::Paused | Mode::Running(..) => drop(select.ready_timeout(NAP)),
            _ => {}
        }
    }

    fn pause(&mut self) {
        if matches!(std::mem::replace(&mut self.mode, Mode::Paused), Mode::Seeking { .. }) {
            self.session.redraw();
        }
    }

    fn drop_future(&mut self) {
        self.session.drop_future();
        self.recording_ends = None;
        if matches!(self.mode, Mode::Searching(_)) {
            self.mode = Mode::Paused;
        }
    }

    fn set_options(&mut self, options: Options) {
        self.armed = Armed::new(&options.breakpoints);
        self.session.fps = options.pacing.fps;
        self.session.set_budget(options.history_bytes);
        self.look.checks.automatic = options.keeps_checking;
        self.options = options;
        if self.armed.is_empty() && matches!(self.mode, Mode::Hunting(_) | Mode::Searching(_)) {
            self.mode = Mode::Paused;
        }
    }

    fn save_moment(&self, path: PathBuf) -> Result<()> {
        self.scene.with_state_of(&self.session.world)?.save(&path)?;
        self.links.outbox.tell(Event::Saved(path));
        Ok(())
    }

    fn note(&self, text: &str) {
        self.links.outbox.tell(Event::Note(text.into()));
    }

    fn next_dt(&self) -> Flicks {
        let session = &self.session;
        session
            .recorded_dt()
            .unwrap_or_else(|| jittered(session.steady_dt(), session.world.frame(), self.options.pacing))
    }

    /// Does one frame's worth of whatever is under way.
    fn work(&mut self) -> Result<()> {
        self.tether.iter_mut().for_each(|tether| tether.take_ticks(&mut self.session));
        let (dt, pacing, now, is_live) = (self.next_dt(), self.options.pacing, Instant::now(), self.is_live());
        // The next frame is the game's to run, once it is released.
        let is_due_back = self.tether.is_some() && self.session.recorded_dt().is_none() && self.show_ends.is_none();
        match &mut self.mode {
            Mode::Paused => {}
            &mut Mode::Running(since, _) if is_live => self.follow(since),
            Mode::Running(..) if is_due_back => {}
            Mode::Running(_, pacer) if pacer.deadline(dt, pacing).is_some_and(|deadline| now < deadline) => {}
            Mode::Running(since, pacer) => {
                let costs = self.session.world.watch().costs.iter().flatten();
                let worked = costs.filter(|task| !task.fixed).map(|task| task.cost).sum();
                let (since, real_dt) = (*since, pacer.begin(now, dt, worked, pacing));
                self.run_frame(since, real_dt);
            }
            Mode::Hunting(since) if self.session.world.frame() > since.frame + LONGEST_HUNT => {
                self.mode = Mode::Paused;
                self.note(&format!("No breakpoint was hit in {LONGEST_HUNT} frames."));
            }
            &mut Mode::Hunting(since) => self.run_frame(since, dt),
            &mut Mode::Seeking { target, then_run } => {
                if self.session.approach(target) {
                    let runs = then_run && self.session.fault.is_none();
                    self.mode = if runs { Mode::Running(target, Pacer::default()) } else { Mode::Paused };
                }
            }
            Mode::Searching(search) => match search.advance(&self.session.history, &self.armed) {
                Ok(Searched::NotYet) => {}
                Ok(Searched::Found(hit)) => self.stop_at(hit),
                ended => {
                    self.mode = Mode::Paused;
                    ended?;
                    self.note("No breakpoint is hit earlier in the history.");
                }
            },
        }
        Ok(())
    }

    fn run_frame(&mut self, since: Moment, real_dt: Flicks) {
        let (frame, real_dt) = (self.session.world.frame() + 1, self.session.recorded_dt().unwrap_or(real_dt));
        let mut lookout = self.armed.lookout(&mut self.session.world);
        if !self.session.run_frame(real_dt, lookout.probe.as_mut()) {
            if !self.let_the_game_run_on(real_dt) {
                self.mode = Mode::Paused;
            }
            return;
        }
        self.look.note_frame(&mut self.session);
        let run = (&mut self.session.world, &self.session.history);
        if let Some(hit) = self.armed.hit(run, &lookout, |moment| moment > since, false) {
            self.stop_at(hit);
        } else if self.show_ends.take_if(|last| *last <= frame).is_some() {
            self.mode = Mode::Paused;
        } else if self.recording_ends.take_if(|last| *last == frame).is_some() {
            self.mode = Mode::Paused;
            self.note("The recording ends here. Run goes on with new frames.");
        }
    }

    fn stop_at(&mut self, hit: Hit) {
        self.mode = Mode::Seeking { target: hit.moment, then_run: false };
        self.hit = Some((hit.moment, hit.breakpoint));
    }

    fn publish(&mut self) {
        let (activity, least_gap_ms) = match self.mode {
            Mode::Paused => (Activity::Paused, 0),
            Mode::Running(..) if self.is_live() => (Activity::Running, 25),
            Mode::Running(..) => (Activity::Running, 7),
            _ => (Activity::Seeking, 60),
        };
        // A snapshot is passed over only if another is sure to follow soon.
        let gap = Duration::from_millis(least_gap_ms);
        let wakes = if let Mode::Running(_, pacer) = &self.mode {
            pacer.deadline(self.next_dt(), self.options.pacing)
        } else {
            None
        };
        if self.published.elapsed() < gap
            && (self.is_live() || wakes.is_none_or(|wakes| wakes < self.published + 4 * gap))
        {
            return;
        }
        self.published = Instant::now();
        let hit = self.hit.as_ref().filter(|(moment, _)| *moment == self.session.moment());
        let mut snapshot = self.look.snapshot(&mut self.session, &self.scene, &self.options.breakpoints, activity);
        (snapshot.handled, snapshot.hit) = (self.handled, hit.map(|(_, breakpoint)| snapshot.describe(breakpoint)));
        snapshot.is_live = self.is_live();
        snapshot.unreplayable.clone_from(&self.unreplayable);
        if let Mode::Searching(search) = &self.mode {
            snapshot.searching = Some(search.progress(&self.session.history));
        }
        let _ = self.links.unread.try_recv();
        let _ = self.links.snapshots.try_send(snapshot);
        (self.links.outbox.wake)();
    }
}
