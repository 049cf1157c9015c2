//! The debugger's handling of an attached game, which runs in its own loop and window. While that game runs by itself,
//! the simulation thread follows it by replaying its dts and input on a copy (the `session`). When the user pauses or
//! rewinds, the thread *holds* the game still and tells it what to show, and it *releases* the game to let it run
//! again.
//!
//! The game may also send a copy of its state now and then. Those are the history's keyframes.

use super::{Mode, SimulationThread};
use crate::debugger::Moment;
use crate::debugger::run::session::Session;
use crate::engine::unreplayable;
use crate::sim::Flicks;

impl SimulationThread {
    /// Whether an attached game is running by itself.
    pub(super) fn is_live(&self) -> bool {
        self.game_link.as_ref().is_some_and(|game_link| !game_link.is_held())
    }

    /// Holds or releases the attached game to suit the mode. It runs by itself only while the run is going on from its
    /// last frame.
    pub(super) fn hold_or_release_game(&mut self) {
        let Some(game_link) = &mut self.game_link else { return };
        let is_running = matches!(self.mode, Mode::Running(..));
        if !is_running {
            game_link.hold(&mut self.session);
        }
        if is_running || matches!(self.mode, Mode::Paused) {
            game_link.show(&mut self.session);
        }
        if is_running && game_link.is_held() && self.session.recorded_dt().is_none() && self.comparison_ends.is_none() {
            game_link.release(&self.session);
        }
    }

    /// If `target` lies past the last frame, and only the attached game can add frames, makes it play one. Returns
    /// whether it did.
    pub(super) fn fetch_frame_for(&mut self, target: Moment) -> bool {
        let is_needed = !self.session.adds_frames && target.shown_frame() > self.session.history.last();
        is_needed && self.game_link.as_mut().is_some_and(|game_link| game_link.play_one_frame(&mut self.session))
    }

    /// Releases a held game as the editor detaches, if the run is at its last frame, so that the game keeps the
    /// changes.
    pub(super) fn release_game_on_detach(&mut self) {
        if let Some(game_link) = &mut self.game_link
            && game_link.is_held()
            && self.session.recorded_dt().is_none()
        {
            game_link.release(&self.session);
        }
    }

    /// Whether an attached game has got further than the run, to a frame that the run can reach.
    pub(super) fn can_follow(&self) -> bool {
        let Session { world, history, .. } = &self.session;
        let reachable = if self.unreplayable.is_some() { history.keyframe_for(u64::MAX) } else { history.last() };
        reachable > world.frame()
    }

    /// Jumps to the latest copy of its state that the game has sent, which takes no replay to reach.
    fn jump_to_the_latest_copy(&mut self) {
        let Session { world, history, .. } = &mut self.session;
        let latest = history.keyframe_for(u64::MAX);
        if latest > world.frame() && history.reload(world, latest).is_ok() {
            self.session.redraw();
        }
    }

    /// Handles a replayed frame that has just failed, and returns whether the run can go on. It can if an attached game
    /// has played that frame without fault, since the fault is then the replay's, and must not stop the game.
    pub(super) fn let_the_game_run_on(&mut self, real_dt: Flicks) -> bool {
        let Some(game_link) = &mut self.game_link else { return false };
        if !matches!(self.mode, Mode::Running(..)) || game_link.is_rewritten(&self.session) {
            return false;
        }
        if game_link.is_held() {
            game_link.release(&self.session);
        }
        if let Some(error) = self.session.fault.take().filter(|_| self.unreplayable.is_none()) {
            let (call, remedy) = unreplayable::explain(self.session.world.clone(), real_dt);
            self.unreplayable = Some(format!(
                "{call} cannot be replayed, so the editor shows only an occasional frame while the game runs on. To mend \
                 that, write `{remedy}`. The replay failed with: {error}"
            ));
        }
        true
    }

    /// Replays a frame that an attached game has run, or jumps ahead if the replay is far behind and no breakpoint
    /// could be missed. Only breakpoint hits after `since` count.
    pub(super) fn follow(&mut self, since: Moment) {
        const FURTHEST_BEHIND: u64 = 200;
        let now = self.session.world.frame();
        let last = self.session.history.last();
        if self.unreplayable.is_some() {
            return self.jump_to_the_latest_copy();
        }
        if last - now > FURTHEST_BEHIND && self.active.is_empty() {
            self.jump_to_the_latest_copy();
        }
        let now = self.session.world.frame();
        // A game that sends no copies is caught up with several frames at a time.
        if last - now > FURTHEST_BEHIND && self.active.is_empty() && self.session.fault.is_none() {
            self.session.approach(Moment::end_of(last));
        } else if now < last {
            // The frame is recorded, so the dt given here is not used.
            self.run_frame(since, 0);
        }
        let Session { world, history, .. } = &mut self.session;
        // At a keyframe the replay takes over the game's own state, in case the two have drifted apart.
        if world.frame() > now && history.keyframe_for(world.frame()) == world.frame() {
            let _ = history.reload(world, world.frame());
        }
    }
}
