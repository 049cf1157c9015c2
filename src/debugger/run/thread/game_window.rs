//! Under the command `play`, a recording is shown in the game's own window. Here the simulation thread has that window
//! show the moment that the editor stands at, of the real run or of the ghost (a second run that is compared with it).

use super::{Mode, SimulationThread};
use crate::debugger::{GhostKind, Moment};
use crate::engine::Steering;

/// The window in which a recording plays.
pub struct GameWindow {
    steering: Steering,
    shown: Option<Shown>,
}

/// What a window was last given.
#[derive(Clone, Copy, PartialEq)]
struct Shown {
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
        let ghost =
            session.ghost.as_mut().filter(|ghost| self.panels.view.plays_the_ghost && ghost.beside == moment.frame);
        let of_ghost = ghost.as_ref().map(|ghost| (ghost.kind, ghost.from));
        let wanted = Some(Shown { revision: session.revision, moment, ghost: of_ghost });
        if is_ready && window.is_open() && std::mem::replace(&mut window.shown, wanted) != wanted {
            let world = match ghost {
                Some(ghost) => ghost.world.copy_to_show(),
                None => session.copy_to_show(),
            };
            window.steering.show(world);
        }
    }
}
