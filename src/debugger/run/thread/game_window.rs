//! Keeps the game's own window in step with the editor. The command `play` shows a recording in that window, with the
//! game's real graphics, and an attached editor can pause and scrub it. Here the debugger's simulation thread sends the
//! window a copy of the game whenever the editor's position changes. The user may choose to see the *ghost* there
//! instead, which is a second run with another outcome.

use super::{Mode, SimulationThread};
use crate::debugger::{GhostKind, Moment};
use crate::engine::Steering;

/// The window in which a recording plays.
pub struct GameWindow {
    steering: Steering,
    shown: Option<Shown>,
}

/// What the window was last given, so that the same state is not sent twice.
#[derive(Clone, Copy, PartialEq)]
struct Shown {
    /// The session's count of changes to the past.
    revision: u64,
    moment: Moment,
    /// If it was a ghost: its kind, and the frame that it began at.
    ghost: Option<(GhostKind, u64)>,
}

impl GameWindow {
    pub fn new(steering: Steering) -> Self {
        Self { steering, shown: None }
    }

    /// False under the command `edit`, which has no window.
    pub fn is_open(&self) -> bool {
        self.steering.has_a_window()
    }
}

impl SimulationThread {
    pub(super) fn update_game_window(&mut self) {
        let Some(window) = &mut self.window else { return };
        let session = &mut self.session;
        let moment = session.moment();
        let is_ready = match self.mode {
            Mode::Paused => true,
            // Another frame follows soon, so a window that is behind skips this one.
            Mode::Running(..) => !window.steering.is_window_busy(),
            _ => return,
        };
        window.steering.report(moment.shown_frame(), matches!(self.mode, Mode::Paused));
        // The ghost is shown only if it has kept up with the real run's frame.
        let ghost =
            session.ghost.as_mut().filter(|ghost| self.panels.view.plays_the_ghost && ghost.beside == moment.frame);
        let ghost_key = ghost.as_ref().map(|ghost| (ghost.kind, ghost.from));
        let wanted = Some(Shown { revision: session.revision, moment, ghost: ghost_key });
        if is_ready && window.is_open() && std::mem::replace(&mut window.shown, wanted) != wanted {
            let world = match ghost {
                Some(ghost) => ghost.world.copy_to_show(),
                None => session.copy_to_show(),
            };
            window.steering.show(world);
        }
    }
}
