//! Pins each worker thread of a check, and the replay processes that it controls, to one core. A thread and its replay
//! take turns, a frame at a time, and waking a process on another core can take longer than the frame. In a virtual
//! machine, that makes a check about three times as slow.

use std::cell::OnceCell;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// The cores that this process may use, and that no thread has claimed.
static FREE: LazyLock<Mutex<Vec<usize>>> = LazyLock::new(|| {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    Mutex::new((0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).collect())
});

/// A thread's claim on a core, which is given back when the thread ends.
struct CoreClaim(usize);

impl Drop for CoreClaim {
    fn drop(&mut self) {
        FREE.lock().push(self.0);
    }
}

thread_local!(static CLAIM: OnceCell<CoreClaim> = const { OnceCell::new() });

/// Pins `process` to `core`, or this thread if that is `None`.
fn pin(process: Option<Pid>, core: usize) {
    let mut only = CpuSet::new();
    only.set(core);
    // If this fails, the check is only slower.
    let _ = sched_setaffinity(process, &only);
}

/// Pins this thread to a free core, unless it has one. It prefers the core that it is on, since other programs may
/// be busy on the rest.
pub fn settle_this_thread() {
    CLAIM.with(|claim| {
        let mut free = FREE.lock();
        if claim.get().is_none() && !free.is_empty() {
            let place = free.iter().position(|core| *core == sched_getcpu()).unwrap_or(0);
            pin(None, claim.get_or_init(|| CoreClaim(free.remove(place))).0);
        }
    });
}

/// Pins `process` to this thread's core, if it has one. `core` remembers where the process was last pinned.
pub fn follow_this_thread(process: u32, core: &mut Option<usize>) {
    let claimed = CLAIM.with(|cell| cell.get().map(|claim| claim.0));
    if let Some(claimed) = claimed.filter(|claimed| Some(*claimed) != *core)
        && let Some(process) = Pid::from_raw(process as i32)
    {
        *core = Some(claimed);
        pin(Some(process), claimed);
    }
}

/// Always returns `None`. On Windows this number ties a thread to its process, but any thread may use any fork.
pub fn worker() -> Option<usize> {
    None
}
