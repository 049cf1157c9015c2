//! Spreads the replays of `check` over the processor's cores. `check` has several worker threads, each of which drives
//! replay processes, and calls `settle_this_thread` before it makes one. On Linux that pins the thread and its replays
//! to one core, which makes their messages much faster. Elsewhere it gives the thread a number, so that on Windows each
//! worker can have a process of its own.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "workers.rs")]
mod os;

pub use os::{follow_this_thread, settle_this_thread, worker};
