//! Threads for game code, with room for the deepest script that the limits allow.

use std::thread::Builder;

pub const STACK_BYTES: usize = 64 << 20;

pub fn builder(name: &str) -> Builder {
    Builder::new().name(name.into()).stack_size(STACK_BYTES)
}

/// Runs `work` on a thread of its own and waits for it; or on this one, if none can be started.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let mut work = Some(work);
    let mut take_and_run = || work.take().map(|work| work());
    let joined = std::thread::scope(|scope| {
        builder("tickscope").spawn_scoped(scope, &mut take_and_run).map(std::thread::ScopedJoinHandle::join)
    });
    match joined {
        Ok(Err(panic)) => std::panic::resume_unwind(panic),
        Ok(Ok(result)) => result,
        Err(_) => take_and_run(),
    }
    .expect("the work runs exactly once")
}

pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
