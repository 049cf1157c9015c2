//! What a live game and a replay have in common: a schedule of our own that runs the game's, and task pools that work
//! only between frames.

use bevy_app::{App, Main, Plugin, PluginGroupBuilder};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_tasks::futures_lite::future::yield_now;
use bevy_tasks::{TaskPool, TaskPoolBuilder};
use bevy_time::{Time, Virtual};
use parking_lot::Mutex;
use tickscope::seam::FrameStart;

use super::fork;
use crate::inside::{self, Instrumentation};

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct FrameSchedule;

type Drive = Box<dyn FnMut(&mut World, &mut Instrumentation) + Send + Sync>;

struct Driver {
    seed: u64,
    drive: Mutex<Option<Drive>>,
}

impl Plugin for Driver {
    /// The window and the renderer have taken random bytes by now, and a replay has neither.
    fn build(&self, _: &mut App) {
        inside::seed_this_thread(self.seed);
    }

    fn finish(&self, app: &mut App) {
        let Some(mut drive) = self.drive.lock().take() else { return };
        let mut rig = Instrumentation::new(
            app.main_mut().update_schedule.replace(FrameSchedule.intern()).unwrap_or(Main.intern()),
        );
        rig.probe().seed = self.seed;
        let mut schedule = Schedule::new(FrameSchedule);
        schedule
            .set_executor(SingleThreadedExecutor::new())
            .add_systems(move |world: &mut World| drive(world, &mut rig));
        app.add_schedule(schedule);
    }
}

/// `drive` is called in place of each frame.
pub fn take_over(
    group: PluginGroupBuilder,
    seed: u64,
    drive: impl FnMut(&mut World, &mut Instrumentation) + Send + Sync + 'static,
) -> PluginGroupBuilder {
    inside::seed_this_thread(seed);
    bevy_tasks::IoTaskPool::get_or_init(idle_pool);
    #[cfg(feature = "assets")]
    let group = super::assets::read_at_once(group);
    group.add(Driver { seed, drive: Mutex::new(Some(Box::new(drive))) })
}

/// A pool whose tasks run only on a thread that waits for some of them. Bevy's code counts on a pool to have a thread,
/// so it has one that never wakes.
pub fn idle_pool() -> TaskPool {
    TaskPoolBuilder::new().num_threads(1).on_thread_spawn(|| fork::sleep_for_good()).build()
}

/// Gives each task of such a pool enough turns to load a file and what that refers to.
pub fn let_tasks_run(pool: &TaskPool) {
    const TURNS: usize = 24;
    pool.scope(|scope| {
        scope.spawn(async {
            for _ in 0..TURNS {
                yield_now().await;
            }
        });
    });
}

/// Places the next frame, whose number is `frame`, among the answers to `ask`.
pub fn frame_start(world: &World, frame: u64) -> FrameStart {
    let game_time = world.get_resource::<Time<Virtual>>().map(Time::elapsed).unwrap_or_default();
    FrameStart { ticks: game_time.as_nanos() as i64, frame }
}
