//! Copies a replay process on Linux, between two frames. `check` makes thousands of experiments and the editor rewinds,
//! and each of those starts from a copy of the game.
//!
//! A Bevy world cannot be cloned: systems have private `Local`s, and most components no `Clone`. `fork` copies all of
//! it in milliseconds, whereas a new process must play every frame from the first. A fork has only the calling thread,
//! so `threads` carries over the game's others, and `events` the kernel objects on which they wait.

#![expect(unsafe_code, reason = "`fork` and signals have no safe wrappers")]

mod events;
mod threads;

use std::sync::Once;
use std::sync::atomic::Ordering;

use events::EventObjects;

use crate::instrumentation::tasks::SLEEPERS;

/// Has the kernel reap the copies that exit, and the copies of those, so that none is left as a zombie.
fn leave_no_zombies() {
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
}

/// Forks this process, and returns the copy's process id in the original and 0 in the copy. Returns `None` if the
/// game's threads cannot be copied, or the OS has no room for another process.
pub fn fork() -> Option<u32> {
    static IS_PREPARED: Once = Once::new();
    IS_PREPARED.call_once(leave_no_zombies);
    // `SLEEPERS` counts the task pools' threads, which never wake. If there are no others, a plain fork is enough.
    let has_active_threads = threads::others() != SLEEPERS.load(Ordering::SeqCst);
    let mut events = has_active_threads.then(EventObjects::find);
    let paused = if has_active_threads { Some(threads::pause()?) } else { None };
    if let Some(events) = &mut events {
        events.read();
    }
    // SAFETY: every other thread either holds no lock and never will, or goes on in the copy from where it is paused.
    // The system call is made directly, since libc's `fork` runs handlers, and that of `rand` 0.8 would give the copy
    // other numbers.
    let copy = unsafe {
        libc::syscall(libc::SYS_clone, libc::c_long::from(libc::SIGCHLD), 0_usize, 0_usize, 0_usize, 0_usize)
    };
    match paused {
        Some(paused) if copy == 0 => {
            events.iter().for_each(EventObjects::make_anew);
            // SAFETY: this is the copy, which has no other thread yet.
            unsafe { paused.start_again() };
        }
        None if copy == 0 => SLEEPERS.store(0, Ordering::SeqCst),
        // The threads go on before anything is freed.
        paused => drop(paused),
    }
    u32::try_from(copy).ok()
}
