//! Lets tickscope's editor, which is another process, attach to a Bevy game while it is recorded, and follow, pause and
//! step it. `live.rs` calls this before and after each frame. The editor never reads the live world: a debugger thread
//! in this process is sent each frame's dt and input, and shows it a replay of the recording so far.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::RwLock;
use tickscope::attach::{self, GameHistory, Server};
use tickscope::debugger::{FromGame, GameEnd, ToGame};
use tickscope::engine_api::Result;
use tickscope::{Kinds, Scene};

use crate::recording::BevyRecording;
use crate::replaying;

/// The socket that an editor can attach to, and the link to that editor.
pub struct EditorLink {
    server: Server,
    recording: Arc<RwLock<BevyRecording>>,
    /// The game's end of the channels to the debugger, while an editor is attached.
    link: Option<GameEnd>,
    /// How many of the editor's pauses have ended. `gate.holds` counts those that have begun, so the game is paused
    /// while the two differ.
    released: u64,
}

impl EditorLink {
    pub fn listen(recording: Arc<RwLock<BevyRecording>>) -> Result<Self> {
        Ok(Self { server: Server::start(&attach::folder_of_user(), 0)?, recording, link: None, released: 0 })
    }

    /// Blocks until the next frame may run. Returns true if the game was paused meanwhile.
    pub fn wait_while_paused(&mut self) -> bool {
        /// How often a paused game makes sure that the editor is still there.
        const PERIOD: Duration = Duration::from_millis(100);
        let frame = self.recording.read().last();
        if self.link.is_none() {
            self.let_an_editor_in(frame);
        }
        let mut has_waited = false;
        while let Some(link) = &self.link {
            // The flag is set first, so that the debugger never takes the game for paused while a frame still starts.
            link.gate.in_frame.store(true, SeqCst);
            let is_paused = link.gate.holds.load(SeqCst) != self.released;
            link.gate.in_frame.store(!is_paused, SeqCst);
            self.server.report(frame, is_paused);
            has_waited |= is_paused;
            match link.orders.recv_timeout(if is_paused { PERIOD } else { Duration::ZERO }) {
                Ok(ToGame::Release(holds, _)) => self.released = holds,
                Ok(ToGame::PlayOneFrame) => return has_waited,
                Err(cause) if cause.is_disconnected() || link.is_lost(is_paused) => self.link = None,
                Err(_) if !is_paused => return has_waited,
                // `Change` and `Show` are only for a game that can adopt a replay's state, as a Bevy game cannot.
                Ok(ToGame::Change(_) | ToGame::Show(_)) | Err(_) => {}
            }
        }
        self.server.report(frame, false);
        has_waited
    }

    /// Accepts an editor if one is waiting, and gives it the recording up to `frame`.
    fn let_an_editor_in(&mut self, frame: u64) {
        self.released = 0;
        self.link = self.server.let_in(|| {
            let recording = self.recording.clone();
            GameHistory {
                scene: Scene::new(&Kinds::new()),
                history: Box::new(move || replaying::history_so_far(recording, frame)),
            }
        });
    }

    /// Tells the editor of the frame that has just been added to the recording.
    pub fn note_frame(&self) {
        let Some(link) = &self.link else { return };
        let recording = self.recording.read();
        let Some(frame) = recording.frame(recording.last()) else { return };
        let input = replaying::events_of(recording.last(), frame).map(FromGame::Edit);
        for message in input.chain([FromGame::Frame(frame.dt_in_flicks(), None)]) {
            // An editor that has gone is noticed before the next frame.
            let _ = link.ticks.send(message);
        }
        link.gate.in_frame.store(false, SeqCst);
    }
}
