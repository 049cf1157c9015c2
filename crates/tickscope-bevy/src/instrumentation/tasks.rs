//! Makes Bevy task pools whose tasks run only when they are told to, which is normally between two frames. A task that
//! ran whenever a thread was free would finish in a different frame in each replay, and an asset would load sooner or
//! later.

use std::sync::atomic::{AtomicUsize, Ordering};

use bevy_tasks::futures_lite::future::yield_now;
use bevy_tasks::{AsyncComputeTaskPool, ComputeTaskPool, IoTaskPool, TaskPool, TaskPoolBuilder};

/// How many threads of idle pools this process has. They never take a lock, so a fork can do without them.
pub static SLEEPERS: AtomicUsize = AtomicUsize::new(0);

/// Makes a task pool whose tasks run only on a thread that waits on the pool. Bevy expects a pool to have a thread, so
/// it has one that never wakes.
pub fn idle_pool() -> TaskPool {
    let sleep_for_good = || {
        SLEEPERS.fetch_add(1, Ordering::SeqCst);
        loop {
            std::thread::sleep(std::time::Duration::from_hours(24));
        }
    };
    TaskPoolBuilder::new().num_threads(1).on_thread_spawn(sleep_for_good).build()
}

/// Runs the tasks of an idle pool on this thread. In each turn, every task that is ready runs until it has to wait.
fn run(pool: &TaskPool, turns: usize) {
    // A thread that waits for a scope runs the pool's tasks meanwhile, so this waits for one that only yields.
    pool.scope(|scope| {
        scope.spawn(async move {
            for _ in 0..turns {
                yield_now().await;
            }
        });
    });
}

/// Runs the tasks of the `IoTaskPool`, for enough turns to load an asset and its dependencies.
pub fn run_io_tasks() {
    const TURNS: usize = 24;
    run(IoTaskPool::get(), TURNS);
}

/// Runs the tasks of the two pools that are idle only in a replay.
pub fn run_computing_tasks() {
    const TURNS: usize = 4;
    run(AsyncComputeTaskPool::get(), TURNS);
    run(ComputeTaskPool::get(), TURNS);
}
