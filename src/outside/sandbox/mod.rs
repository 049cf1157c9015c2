//! What each operating system can do to keep a thread from changing anything outside its process.
//!
//! Each system has a file with the same functions. A thread that has entered the sandbox can never leave it.

use std::cell::Cell;

#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux.rs")]
#[cfg_attr(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))), path = "none.rs")]
mod system;

pub use system::with_real_sockets;
pub use system::{allow_a_window, enter, is_inherited, report_exits};

thread_local!(static IS_RUNNING_FRAMES: Cell<bool> = const { Cell::new(false) });

/// Does `work`, which runs the game's frames and must not unwind. Those get nothing of what a window is allowed.
pub fn running_frames<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_RUNNING_FRAMES.replace(true);
    let result = work();
    IS_RUNNING_FRAMES.set(before);
    result
}
