//! Numbers the worker threads of `check`, on every OS but Linux. On Windows a replay process keeps many snapshots of
//! the game but runs one at a time, so workers that shared a process would wait for each other. The number says which
//! process is a thread's own.

use std::cell::OnceCell;
use std::sync::LazyLock;

use parking_lot::Mutex;

/// Each process holds a whole game, with its assets. Any more workers than this share.
const MOST_PROCESSES: usize = 8;

/// How many threads have each number.
static HOLDERS: LazyLock<Mutex<Vec<usize>>> = LazyLock::new(|| {
    Mutex::new(vec![0; std::thread::available_parallelism().map_or(1, usize::from).min(MOST_PROCESSES)])
});

/// A thread's number, which is given back when the thread ends.
struct WorkerNumber(usize);

impl Drop for WorkerNumber {
    fn drop(&mut self) {
        HOLDERS.lock()[self.0] -= 1;
    }
}

thread_local!(static NUMBER: OnceCell<WorkerNumber> = const { OnceCell::new() });

/// Gives this thread the number that the fewest have, unless it has one.
pub fn settle_this_thread() {
    let take = || {
        let mut holders = HOLDERS.lock();
        let number = (0..holders.len()).min_by_key(|number| holders[*number]).unwrap_or(0);
        holders[number] += 1;
        WorkerNumber(number)
    };
    NUMBER.with(|cell| _ = cell.get_or_init(take));
}

/// This thread's number, if it is a worker.
pub fn worker() -> Option<usize> {
    NUMBER.with(|cell| cell.get().map(|number| number.0))
}

/// Does nothing. On Linux this pins a replay process to the calling thread's core.
pub fn follow_this_thread(_: u32, _: &mut Option<usize>) {}
