//! What each operating system can do to keep a thread from changing anything outside its process.
//!
//! Each system has a file with the same functions. A thread that has entered the sandbox can never leave it. Changes to
//! files appear to succeed there, so that a game which saves runs on as it did when it was played. This keeps a
//! well-meaning game from doing harm. It is no defence against hostile code.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::LocalKey;

#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(all(windows, target_pointer_width = "64"), path = "windows/mod.rs")]
#[cfg_attr(
    not(any(
        all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
        target_os = "macos",
        all(windows, target_pointer_width = "64")
    )),
    path = "none.rs"
)]
mod system;
#[cfg(any(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), target_os = "macos"))]
mod unix;

pub use system::{enter, is_sandboxed, report_exits};

/// An exit cannot be undone, and with the game's own status of 0 it would pass for a check that found nothing.
const EXIT_MESSAGE: &str = "error: game code ended the process during a replay; let the program quit between frames, \
                            or ask `tickscope::is_replay()` first\n";

thread_local! {
    static IS_RUNNING_FRAMES: Cell<bool> = const { Cell::new(false) };
    static HAS_REAL_SOCKETS: Cell<bool> = const { Cell::new(false) };
}

/// Whether a thread in the sandbox shows a window.
static HAS_A_WINDOW: AtomicBool = AtomicBool::new(false);

fn with_flag<T>(flag: &'static LocalKey<Cell<bool>>, work: impl FnOnce() -> T) -> T {
    let before = flag.replace(true);
    let result = work();
    flag.set(before);
    result
}

/// Does `work`, which runs the game's frames and must not unwind. Those get nothing of what a window is allowed.
pub fn running_frames<T>(work: impl FnOnce() -> T) -> T {
    with_flag(&IS_RUNNING_FRAMES, work)
}

/// Lets `work` use sockets from inside the sandbox. A replay in a process of its own needs that to report back.
#[doc(hidden)]
pub fn with_real_sockets<T>(work: impl FnOnce() -> T) -> T {
    with_flag(&HAS_REAL_SOCKETS, work)
}

fn has_real_sockets() -> bool {
    HAS_REAL_SOCKETS.try_with(Cell::get) == Ok(true)
}

/// Lets the threads in the sandbox use devices and local sockets, except while they run the game's frames.
#[cfg_attr(not(target_os = "linux"), expect(clippy::unnecessary_wraps, reason = "it can fail on Linux"))]
pub fn allow_a_window() -> std::io::Result<()> {
    HAS_A_WINDOW.store(true, Ordering::SeqCst);
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    system::keep_traps_unblocked()?;
    Ok(())
}

/// Whether this thread is running the program around a replay, and not the game's frames.
fn serves_a_window() -> bool {
    HAS_A_WINDOW.load(Ordering::SeqCst) && IS_RUNNING_FRAMES.try_with(Cell::get) != Ok(true)
}
