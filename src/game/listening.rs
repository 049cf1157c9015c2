//! The game's side of `tickscope attach`, which opens the editor on a game that is already running. `Game::step` calls
//! this between frames, on the game's own thread, and none of it blocks. It sends each frame's dt and each *edit*
//! (input or another change between two frames) to the editor, which replays them on its own copy of the game.
//!
//! The editor can pause the game (a *hold*), have it show another frame, or hand it a changed history to continue from.
//! While another frame is shown, the game's real world is *parked*, so that it can go on if the editor leaves.
//! *Effects* are what game code emits for the surrounding program, such as sounds to play.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;

use crossbeam_channel::TryRecvError;

use super::Game;
use super::recorder::Recorder;
use crate::attach::{self, Server};
use crate::debugger::{FromGame, GameEnd, Rewritten, ToGame};
use crate::engine::Simulation;
use crate::error::Result;
use crate::scene::Edit;
use crate::sim::{Action, Flicks, Frozen, World};
use crate::value::Name;

/// The socket that an editor can attach to, and what the game keeps while an editor has paused it.
pub(super) struct Listener {
    server: Server,
    link: Option<EditorConnection>,
    /// The game's real world, while `Game::world` is a copy or another frame that the editor is showing.
    parked: Option<World>,
    /// The edits that the program has made to the shown frame during a pause. They are made again if the game goes on
    /// from that frame.
    pending: Vec<Edit>,
    /// The latest action for each button and axis. A world from the past lacks these, so
    /// they are applied when the game goes on.
    controls: BTreeMap<Name, Action>,
}

/// The link to an attached editor.
struct EditorConnection {
    /// The game's end of the channels to the editor. Its `gate` has the flags that both threads share.
    end: GameEnd,
    /// How many of the editor's pauses have ended. The game is paused while the editor's count of pauses differs.
    holds_released: u64,
    /// The last frame whose effects the program has been given, so that none is given twice.
    last_emitted: u64,
}

impl EditorConnection {
    fn is_held(&self) -> bool {
        self.end.gate.holds.load(SeqCst) != self.holds_released
    }

    fn tell(&self, message: FromGame) {
        let _ = self.end.ticks.send(message);
    }
}

impl Listener {
    /// The game's real world, if another is being shown.
    pub fn parked(&self) -> Option<&World> {
        self.parked.as_ref()
    }

    fn is_paused(&self) -> bool {
        self.link.as_ref().is_some_and(EditorConnection::is_held)
    }

    /// Remembers the value of a button or an axis. Returns false if the game is paused, in which case the value must
    /// not be applied yet.
    pub fn note_control(&mut self, action: &Action) -> bool {
        if self.controls.get(action.name()).is_none_or(|old| old.value() != action.value()) {
            self.controls.insert(action.name().clone(), action.clone());
        }
        !self.is_paused()
    }

    /// If the game is paused, parks its real world, so that the program's edit is made to a copy.
    pub fn before_edit(&mut self, world: &mut World) {
        if self.is_paused() && self.parked.is_none() {
            self.parked = Some(world.exchange(world.clone()));
        }
    }

    /// Sends an edit to the editor. If it was made to a copy, this keeps it for later instead, and returns false.
    pub fn note_edit(&mut self, edit: &Edit) -> bool {
        match &self.link {
            Some(_) if self.parked.is_some() => self.pending.push(edit.clone()),
            Some(link) => link.tell(FromGame::Edit(edit.clone())),
            None => {}
        }
        self.parked.is_none()
    }

    /// Tells the editor that a frame has run. If the recorder has just copied the world, the copy goes along, so that
    /// the editor can rewind to it. A failed frame pauses the game.
    pub fn note_frame(&mut self, recorder: Option<&Recorder>, frame: u64, real_dt: Flicks, has_failed: bool) {
        /// Copies of the world take memory, so none is sent while this many messages are still unread.
        const MOST_WAITING_FOR_A_COPY: usize = 400;
        self.server.report(frame, false);
        let Some(link) = &mut self.link else { return };
        if has_failed {
            link.end.gate.holds.fetch_add(1, SeqCst);
            link.tell(FromGame::Failed(real_dt));
        } else {
            let has_room = link.end.ticks.len() < MOST_WAITING_FOR_A_COPY;
            let copy = recorder.map(Recorder::recent).filter(|copy| has_room && copy.frame() == frame).cloned();
            link.tell(FromGame::Frame(real_dt, copy.map(|copy| Box::new(move || Simulation::new(copy.thaw())) as _)));
        }
        link.last_emitted = frame;
        link.end.gate.in_frame.store(false, SeqCst);
    }
}

/// Attaching.
impl Game {
    /// Lets `tickscope attach` open the editor on this game, from the same user's account. It opens no network port. On
    /// the web it does nothing.
    ///
    /// From now on the last five minutes are kept, as by [`record`](Self::record), but no file is written for that.
    /// While the editor has paused the game, [`step`](Self::step) returns at once, and reading the game gives the frame
    /// that the editor shows.
    ///
    /// ```no_run
    /// # let mut game = tickscope::Game::load("level.ron", &tickscope::Kinds::new())?;
    /// if cfg!(debug_assertions) {
    ///     game.listen()?;
    /// }
    /// # Ok::<(), tickscope::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the socket cannot be made. The game can go on without it.
    pub fn listen(&mut self) -> Result<()> {
        if cfg!(target_family = "wasm") { Ok(()) } else { self.listen_in(&attach::folder_of_user()) }
    }

    pub(crate) fn listen_in(&mut self, folder: &Path) -> Result<()> {
        self.check_not_broken()?;
        // A playback of a recording does its own listening.
        if self.listener.is_none() && self.playback.is_none() {
            let server = Server::start(folder, self.world.frame())?;
            self.recorder.get_or_insert_with(|| Recorder::new(&self.scene, &self.world));
            self.listener =
                Some(Listener { server, link: None, parked: None, pending: Vec::new(), controls: BTreeMap::new() });
        }
        Ok(())
    }

    /// Handles the editor's requests, if there is an editor. Returns false if the game is paused and no frame is to
    /// run.
    #[inline]
    pub(super) fn poll_editor(&mut self) -> bool {
        self.listener.as_ref().is_none_or(|listener| listener.link.is_none() && !listener.server.has_waiting_editor())
            || self.serve_editor()
    }

    fn link(&mut self) -> Option<&mut EditorConnection> {
        self.listener.as_mut()?.link.as_mut()
    }

    /// The slow path of `poll_editor`, for when an editor is attached or waiting to attach.
    #[cold]
    fn serve_editor(&mut self) -> bool {
        self.let_an_editor_in();
        self.world.output_mut().effects.clear();
        // Stop at a shown frame that has effects, so that the program gets them before another frame replaces it.
        while self.world.output().effects.is_empty()
            && let Some(link) = self.link()
        {
            let is_lost = link.end.is_lost(link.is_held());
            match link.end.orders.try_recv() {
                Ok(request) => self.handle_request(request),
                Err(TryRecvError::Empty) if !is_lost => break,
                // The editor has left or stopped answering, so the game goes on without it.
                Err(_) => {
                    if let Some(listener) = &mut self.listener {
                        listener.link = None;
                    }
                    self.resume(None);
                }
            }
        }
        let Some(Listener { link: Some(link), server, .. }) = &self.listener else { return true };
        // The flag is set before the check, so the editor cannot think that the game is paused just as a frame begins.
        link.end.gate.in_frame.store(true, SeqCst);
        let is_held = link.is_held();
        link.end.gate.in_frame.store(!is_held, SeqCst);
        server.report(self.world.frame(), is_held);
        !is_held
    }

    /// Accepts an editor if one is waiting and none is attached, and gives it the recorder's history.
    fn let_an_editor_in(&mut self) {
        let (Some(listener @ Listener { link: None, .. }), Some(recorder)) = (&mut self.listener, &self.recorder)
        else {
            return;
        };
        if let Some(end) = listener.server.let_in(|| recorder.past(&self.scene)) {
            listener.link = Some(EditorConnection { end, holds_released: 0, last_emitted: self.world.frame() });
        }
    }

    fn handle_request(&mut self, request: ToGame) {
        match request {
            ToGame::Change(change) => {
                self.apply_where_possible(change.edits.clone());
                if let Some(link) = self.link() {
                    link.tell(FromGame::Changed(change));
                }
            }
            ToGame::Show(shown) => {
                if let Some(world) = shown.downcast() {
                    self.show(world);
                }
            }
            // This game adopts the frames that the editor has run, so it is never asked to play one.
            ToGame::PlayOneFrame => {}
            ToGame::Release(holds, rewritten) => {
                if let Some(link) = self.link() {
                    link.holds_released = holds;
                    if rewritten.is_some() {
                        link.tell(FromGame::Adopted);
                    }
                }
                self.resume(rewritten.map(|rewritten| *rewritten));
            }
        }
    }

    /// Shows the program `world`, a frame that the editor has chosen, and parks the real world. The frame's effects are
    /// passed on only if it is later than `last_emitted`, so that rewinding does not repeat sounds.
    fn show(&mut self, mut world: World) {
        let Some(Listener { link: Some(link), parked, pending, .. }) = &mut self.listener else { return };
        let effects = std::mem::take(&mut world.output_mut().effects);
        let earlier = self.world.exchange(world);
        if earlier.frame() != self.world.frame() {
            pending.clear();
        }
        parked.get_or_insert(earlier);
        pending.retain(|edit| edit.apply(&mut self.world).is_ok());
        self.world.output_mut().debug.shapes.clear();
        self.world.render();
        if self.world.frame() > link.last_emitted && !effects.is_empty() {
            link.last_emitted = self.world.frame();
            self.world.output_mut().effects = effects;
        }
    }

    /// Ends a pause. The game goes on from the editor's changed history if there is one, or else from its parked world.
    /// The program's latest input is then applied, and so are its edits if this is the frame that was shown.
    fn resume(&mut self, rewritten: Option<Rewritten>) {
        let Some(listener) = &mut self.listener else { return };
        let shown_frame = self.world.frame();
        if let Some(parked_world) = listener.parked.take() {
            self.world.exchange(parked_world);
        }
        if let (Some(Rewritten { world, journal, start, recent }), Some(recorder)) = (rewritten, &mut self.recorder)
            && let [Some(world), Some(start), Some(recent)] = [world, start, recent].map(Simulation::downcast::<World>)
        {
            self.world.exchange(world);
            recorder.rewrite(&self.scene, journal, Frozen::of(&start), Frozen::of(&recent));
        }
        let kept = std::mem::take(&mut listener.pending).into_iter().filter(|_| shown_frame == self.world.frame());
        let changed_controls =
            listener.controls.values().filter(|action| self.world.latest_input(action.name()) != action.value());
        let edits = kept.chain(changed_controls.cloned().map(Edit::Input)).collect();
        self.apply_where_possible(edits);
    }

    /// Applies and records edits that were first made to another copy of the world. One that no longer applies is
    /// skipped.
    fn apply_where_possible(&mut self, edits: Vec<Edit>) {
        for edit in edits {
            if edit.apply(&mut self.world).is_ok() {
                self.note_edit(edit);
            }
        }
    }
}
