//! Starts the threads that run game code. They get a large stack, so that a game's Rhai script that recurses too deeply
//! fails with an error at the limit on call depth, and does not overflow the stack first.

use std::thread::Builder;

/// Rhai evaluates by recursion, and its frames are large in a debug build.
pub const STACK_BYTES: usize = 64 << 20;

/// A builder for a named thread with the large stack.
pub fn builder(name: &str) -> Builder {
    Builder::new().name(name.into()).stack_size(STACK_BYTES)
}

/// Runs `work` on a new thread with the large stack, and waits for it. If no thread can be started, it runs on this
/// one.
#[cfg(feature = "cli")]
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    // A failed spawn drops its closure, so the thread only borrows `work`.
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

/// How many threads can run in parallel, or 1 if that is unknown.
pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
