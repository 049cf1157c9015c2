//! The sandbox, which keeps a replay from changing anything outside its process. A replay runs recorded game code
//! again, and would otherwise overwrite saves and resend packets. This file picks the operating system's
//! implementation, and holds the two exemptions that all of them honour: `with_real_sockets` and `allow_a_window`.
//!
//! A thread that has entered the sandbox can never leave it. Changes to files appear to succeed there, so that a game
//! which saves runs on as it did when it was played. This keeps a well-meaning game from doing harm. It is no defence
//! against hostile code.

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

/// Printed when game code exits in a replay. With the game's own status of 0, that would pass for a clean check.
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

/// Runs `work`, which runs game code and must not unwind. The exemption for a window does not apply meanwhile.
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

/// Lets sandboxed threads use devices and local sockets, which a window that shows a replay needs for the display and
/// sound. Game code, inside `running_frames`, still may not.
#[cfg_attr(not(target_os = "linux"), expect(clippy::unnecessary_wraps, reason = "it can fail on Linux"))]
pub fn allow_a_window() -> std::io::Result<()> {
    HAS_A_WINDOW.store(true, Ordering::SeqCst);
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    system::keep_traps_unblocked()?;
    Ok(())
}

/// Whether the exemption of `allow_a_window` applies to this thread now.
fn serves_a_window() -> bool {
    HAS_A_WINDOW.load(Ordering::SeqCst) && IS_RUNNING_FRAMES.try_with(Cell::get) != Ok(true)
}
