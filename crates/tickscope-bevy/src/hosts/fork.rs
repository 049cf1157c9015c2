//! Copies a replay process between two frames, when `replay.rs` is asked for a copy.
//!
//! A Bevy world cannot be cloned: systems have private `Local`s, and most components no `Clone`. Only `fork` copies all
//! of it, in milliseconds, where a new process must play every frame from the first. It has no safe wrapper, since a
//! copy has one thread, and would find the locks of all the others held for good.

use std::sync::atomic::{AtomicUsize, Ordering};

/// How many threads are in `sleep_for_good`. They hold no lock, and will never take one.
static SLEEPERS: AtomicUsize = AtomicUsize::new(0);

/// Puts this thread to sleep for ever, and counts it as one that does not prevent a fork.
pub fn sleep_for_good() -> ! {
    SLEEPERS.fetch_add(1, Ordering::SeqCst);
    loop {
        std::thread::sleep(std::time::Duration::from_hours(24));
    }
}

/// Which of the two processes this is, after a fork.
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    expect(dead_code, reason = "nothing forks")
)]
pub enum Forked {
    /// The process that forked. It holds the copy's process id.
    Original(u32),
    Copy,
}

/// Has the kernel reap the copies that exit, and the copies of those, so that none is left as a zombie.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "`signal` has no safe wrapper")]
fn leave_no_zombies() {
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
}

/// Forks this process. Returns `None` if it has other threads that are awake, or the system has no room for another
/// process.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[expect(unsafe_code, reason = "`fork` has no safe wrapper")]
pub fn fork() -> Option<Forked> {
    static IS_PREPARED: std::sync::Once = std::sync::Once::new();
    let sleepers = SLEEPERS.load(Ordering::SeqCst);
    if std::fs::read_dir("/proc/self/task").ok()?.count() != 1 + sleepers {
        return None;
    }
    IS_PREPARED.call_once(leave_no_zombies);
    // SAFETY: this is the only thread that is awake, so it alone can hold a lock or start another. The system call is
    // made directly, since libc's `fork` runs handlers, and that of `rand` 0.8 would give the copy other numbers.
    match unsafe {
        libc::syscall(libc::SYS_clone, libc::c_long::from(libc::SIGCHLD), 0_usize, 0_usize, 0_usize, 0_usize)
    } {
        0 => {
            SLEEPERS.store(0, Ordering::SeqCst);
            Some(Forked::Copy)
        }
        copy => u32::try_from(copy).ok().map(Forked::Original),
    }
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn fork() -> Option<Forked> {
    None
}
