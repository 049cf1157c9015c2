//! What the sandboxes of Linux and macOS share.

#![expect(unsafe_code, reason = "it is called from a signal handler, which may use only bare system calls")]

use std::ffi::{c_int, c_long};
use std::mem::MaybeUninit;
use std::sync::Once;

use super::{EXIT_MESSAGE, is_inherited, serves_a_window};

/// From now on, game code that ends the process from a replay is reported as a failure.
pub fn report_exits() {
    extern "C" fn at_exit() {
        if is_inherited() && !serves_a_window() {
            // SAFETY: the pointer and the length are those of one string.
            unsafe {
                libc::write(libc::STDERR_FILENO, EXIT_MESSAGE.as_ptr().cast(), EXIT_MESSAGE.len());
                libc::_exit(1);
            }
        }
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: `at_exit` takes no lock, and does not unwind.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(at_exit) });
}

pub fn status_of(descriptor: c_int) -> Option<libc::stat> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` fills in the whole structure when it succeeds.
    unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

/// Whether writing to the descriptor changes nothing outside. That is so of a file that has no name, as one that the sandbox
/// has opened, and of an eventfd, by which one thread wakes another.
pub fn stays_in_the_process(descriptor: c_int) -> bool {
    // For a descriptor that is not open, the real call gives the right error.
    status_of(descriptor).is_none_or(|status| match status.st_mode & libc::S_IFMT {
        libc::S_IFREG => status.st_nlink == 0,
        file_type => file_type == 0,
    })
}

pub fn is_a_named_file(descriptor: c_int) -> bool {
    status_of(descriptor).is_some_and(|status| status.st_mode & libc::S_IFMT == libc::S_IFREG && status.st_nlink > 0)
}

/// Whether the descriptor is neither a file nor a socket of the network.
pub fn is_a_device_or_local(descriptor: c_int) -> bool {
    let mut length = size_of::<libc::sockaddr>() as libc::socklen_t;
    // SAFETY: zeroes are a valid address, and a longer one is cut short. For what is no socket, the call sets nothing.
    let family = unsafe {
        let mut address: libc::sockaddr = std::mem::zeroed();
        libc::getsockname(descriptor, &raw mut address, &raw mut length);
        c_int::from(address.sa_family)
    };
    !is_a_named_file(descriptor) && ![libc::AF_INET, libc::AF_INET6].contains(&family)
}

/// # Safety
/// `pieces` must point to `count` of them.
pub unsafe fn total_length(pieces: *const libc::iovec, count: usize) -> c_long {
    // SAFETY: each index is below `count`.
    (0..count).fold(0, |total: c_long, nth| total.saturating_add(unsafe { (*pieces.add(nth)).iov_len } as c_long))
}
