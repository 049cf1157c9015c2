//! The setup that a recorded game and a replay share. Both need control before and after each frame, so this replaces
//! the app's main schedule with one that calls the *host*, which is `live.rs` or `replay.rs`. The host then runs the
//! real main schedule through `Instrumentation`, which wraps and observes every system.

use bevy_app::{App, Main, Plugin, PluginGroupBuilder};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_time::{Time, Virtual};
use parking_lot::Mutex;
use tickscope::engine_api::{FrameStart, mix};

use crate::instrumentation::{self, Instrumentation, tasks};

/// The schedule that the app runs in place of `Main`. Its only system calls the host.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct FrameSchedule;

type Drive = Box<dyn FnMut(&mut World, &mut Instrumentation) + Send + Sync>;

/// The plugin that installs `FrameSchedule`.
struct Driver {
    seed: u64,
    /// The host's callback. It is in a mutex so that `finish`, which has only `&self`, can take it.
    drive: Mutex<Option<Drive>>,
}

impl Plugin for Driver {
    /// Starts the random numbers and the entity ids afresh. By now a live game's window and devices have used some of
    /// both, and a replay has none of those.
    fn build(&self, app: &mut App) {
        instrumentation::start_a_new_range(app.world_mut());
        instrumentation::seed_this_thread(self.seed);
    }

    fn finish(&self, app: &mut App) {
        let Some(mut drive) = self.drive.lock().take() else { return };
        let main = app.main_mut().update_schedule.replace(FrameSchedule.intern()).unwrap_or(Main.intern());
        let mut instrumentation = Instrumentation::new(main, self.seed);
        let mut schedule = Schedule::new(FrameSchedule);
        schedule
            .set_executor(SingleThreadedExecutor::new())
            .add_systems(move |world: &mut World| drive(world, &mut instrumentation));
        app.add_schedule(schedule);
    }
}

/// Changes `group` so that the app calls `drive` in place of each frame.
pub fn take_over(
    group: PluginGroupBuilder,
    seed: u64,
    drive: impl FnMut(&mut World, &mut Instrumentation) + Send + Sync + 'static,
) -> PluginGroupBuilder {
    instrumentation::seed_this_thread(seed);
    // This pool runs tasks only when the host says so, which makes assets arrive in the same frame in every run.
    bevy_tasks::IoTaskPool::get_or_init(tasks::idle_pool);
    #[cfg(feature = "assets")]
    let group = super::assets::read_at_once(group);
    group.add(Driver { seed, drive: Mutex::new(Some(Box::new(drive))) })
}

/// The game time and number of the frame that is about to run. What the game reads from outside through `ask` is
/// recorded under this key.
pub fn frame_start(world: &World, frame: u64) -> FrameStart {
    let game_time = world.get_resource::<Time<Virtual>>().map(Time::elapsed).unwrap_or_default();
    FrameStart { ticks: game_time.as_nanos() as i64, frame }
}

/// The seed for the random numbers of the async tasks that run before the frame which begins at `start`.
pub fn seed_for_tasks(seed: u64, start: FrameStart) -> u64 {
    mix(!seed, start.frame)
}
