//! Spreads the replays of a check over the cores. Each worker thread calls `settle_this_thread` before it makes a
//! replay.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "workers.rs")]
mod system;

pub use system::{follow_this_thread, settle_this_thread, worker};
