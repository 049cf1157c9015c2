//! When the run follows an attached game, and when it leads.

use super::{Engine, Mode, unreplayable};
use crate::debugger::Moment;
use crate::debugger::session::Session;
use crate::error::Result;
use crate::sim::Flicks;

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

    /// Whether an attached game has got further than the run, to a frame that the run can reach.
    pub(super) fn can_follow(&self) -> bool {
        let Session { world, history, .. } = &self.session;
        let reachable = if self.unreplayable.is_some() { history.keyframe_for(u64::MAX) } else { history.last() };
        reachable > world.frame()
    }

    /// The game sends a copy of its state now and then, which takes no replay to reach.
    fn jump_to_the_latest_copy(&mut self) {
        let Session { world, history, .. } = &mut self.session;
        let latest = history.keyframe_for(u64::MAX);
        if latest > world.frame() && history.reload(world, latest).is_ok() {
            self.session.redraw();
        }
    }

    /// Deals with a replayed frame that has just failed, if an attached game has played that frame without fault. The fault
    /// is then the replay's, and must not stop the game. False in any other case.
    pub(super) fn let_the_game_run_on(&mut self, real_dt: Flicks) -> bool {
        let Some(tether) = &mut self.tether else { return false };
        if !matches!(self.mode, Mode::Running(..)) || tether.is_rewritten(&self.session) {
            return false;
        }
        if tether.is_held() {
            tether.release(&self.session);
        }
        if let Some(error) = self.session.fault.take().filter(|_| self.unreplayable.is_none()) {
            self.unreplayable = Some(unreplayable::explain(self.session.world.clone(), real_dt, &error));
        }
        true
    }

    /// Replays a frame that an attached game has run, or jumps if it has fallen behind and no breakpoint could be missed.
    pub(super) fn follow(&mut self, since: Moment) {
        const FURTHEST_BEHIND: u64 = 200;
        let (now, last) = (self.session.world.frame(), self.session.history.last());
        if self.unreplayable.is_some() {
            return self.jump_to_the_latest_copy();
        }
        if last - now > FURTHEST_BEHIND && self.armed.is_empty() {
            self.jump_to_the_latest_copy();
        } else if now < last {
            self.run_frame(since, 0);
        }
        let Session { world, history, .. } = &mut self.session;
        if world.frame() > now && history.keyframe_for(world.frame()) == world.frame() {
            let _ = history.reload(world, world.frame());
        }
    }
}
