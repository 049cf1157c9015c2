//! The stub for the module `fork`, on every platform but Linux on x86-64 or ARM64.
//!
//! `check` and the editor's rewind need many copies of a running game. A Bevy world cannot be cloned, so the real
//! module forks the process that replays it. Windows on x86-64 takes memory snapshots instead, and never calls this.
//! Elsewhere, as on macOS, each copy is a new process that replays from the first frame. That is far slower, so `check`
//! tries fewer experiments, and says so in its report.

/// Always returns `None`, for "cannot be copied". The real one returns the copy's process id, and 0 in the copy.
pub fn fork() -> Option<u32> {
    None
}
