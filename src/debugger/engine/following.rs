//! When the run follows an attached game, and when it leads.

use super::{Engine, Mode};
use crate::debugger::Moment;
use crate::debugger::session::Session;
use crate::error::Result;

impl Engine {
    /// Whether an attached game is running by itself.
    pub(super) fn is_live(&self) -> bool {
        self.tether.as_ref().is_some_and(|tether| !tether.is_held())
    }

    /// An attached game runs by itself only while the run is going on from its last frame.
    pub(super) fn lead_or_follow(&mut self) {
        let Some(tether) = &mut self.tether else { return };
        let is_running = matches!(self.mode, Mode::Running(..));
        if !is_running {
            tether.hold(&mut self.session);
        }
        if is_running || matches!(self.mode, Mode::Paused) {
            tether.show(&mut self.session);
        }
        if is_running && tether.is_held() && self.session.recorded_dt().is_none() && self.show_ends.is_none() {
            tether.release(&self.session);
        }
    }

    /// At the last frame, an attached game keeps what was changed while it was held.
    #[expect(clippy::unnecessary_wraps, reason = "it is attempted like other work")]
    pub(super) fn let_go(&mut self) -> Result<()> {
        if let Some(tether) =
            self.tether.as_mut().filter(|tether| tether.is_held() && self.session.recorded_dt().is_none())
        {
            tether.release(&self.session);
        }
        Ok(())
    }

    /// Replays a frame that an attached game has run, or jumps if it has fallen behind and no breakpoint could be missed.
    pub(super) fn follow(&mut self, since: Moment) {
        const FURTHEST_BEHIND: u64 = 200;
        let (now, last) = (self.session.world.frame(), self.session.history.last());
        if last - now > FURTHEST_BEHIND && self.armed.is_empty() {
            self.session.go(Moment::end_of(self.session.history.keyframe_for(last)));
        } else if now < last {
            self.run_frame(since, 0);
        }
        let Session { world, history, .. } = &mut self.session;
        if world.frame() > now && history.keyframe_for(world.frame()) == world.frame() {
            let _ = history.reload(world, world.frame());
        }
    }
}
