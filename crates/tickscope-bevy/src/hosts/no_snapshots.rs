//! The stub for the module `snapshots`, on every platform but Windows on x86-64.
//!
//! `check` and the editor's rewind need many copies of a running game. Windows cannot fork, so there the real module
//! saves and restores all of the game's memory. Linux forks instead. Any other platform starts a new process for each
//! copy and replays from the first frame, so `check` tries fewer experiments there, and says so.

use crate::protocol::SnapshotRequest;

/// The real one hooks the allocator and the threads before `main`.
pub fn prepare() {}

/// Runs `work`. The real one also keeps what `work` allocates out of all snapshots.
pub fn unsaved<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Always returns false, for "the snapshot could not be copied or restored".
pub fn carry_out(_: &SnapshotRequest) -> bool {
    false
}
