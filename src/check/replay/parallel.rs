//! Spreads the tests' work over threads, for `Context::each`. Results come back in order, so a report does not depend
//! on how many threads there are.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::guard::guarded;
use crate::{outside, threads};

/// Does `work` for each item on up to `threads` threads, the caller's among them. An error means that `work` panicked,
/// which game code can make it do by way of `Clone` or `Serialize`.
pub fn map<T: Sync, R: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let results = Mutex::new(Vec::new());
    let worker = || loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let Some(item) = items.get(index) else { break };
        let result = guarded(|| work(item));
        results.lock().unwrap_or_else(PoisonError::into_inner).push((index, result));
    };
    // The sandbox, which keeps replayed game code from writing files or sending packets, is per thread. If the caller
    // is in it, each worker must enter it too.
    let is_sandboxed = outside::is_replay();
    std::thread::scope(|scope| {
        for _ in 1..threads.min(items.len()) {
            // If no more threads can be had, the others do the work.
            let _ = threads::builder("tickscope check").spawn_scoped(scope, move || {
                if !is_sandboxed || outside::enter_sandbox().is_ok() {
                    worker();
                }
            });
        }
        worker();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
