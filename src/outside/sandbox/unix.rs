//! Helpers for the sandboxes of Linux and macOS, which keep a replay of recorded game code from changing files or using
//! the network. They make scratch files, tell what a descriptor leads to, and report a replay that exits. Linux calls
//! them from a signal handler, so they neither allocate nor lock.

#![expect(unsafe_code, reason = "it is called from a signal handler, which may use only bare system calls")]

use std::ffi::{c_char, c_int, c_long};
use std::mem::MaybeUninit;
use std::sync::Once;

use super::{EXIT_MESSAGE, is_sandboxed, serves_a_window};

/// From now on, game code that exits the process in a replay prints an error and exits with status 1. The code around a
/// replay's window (`serves_a_window`) may still quit normally.
pub fn report_exits() {
    extern "C" fn at_exit() {
        if is_sandboxed() && !serves_a_window() {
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

/// Opens a nameless scratch file in place of a real one that a replay wants to write. If the caller could read the old
/// contents, they are copied in. `create` makes an empty file, and `write` writes bytes to it at an offset. Like
/// `openat`, this and `create` return a descriptor, or -1 with `errno` set.
///
/// # Safety
/// `path` must be a C string.
pub unsafe fn open_scratch_file(
    folder: c_int,
    path: *const c_char,
    flags: c_int,
    create: impl FnOnce() -> c_int,
    write: impl Fn(c_int, &[u8], libc::off_t),
) -> c_int {
    let starts_empty = flags & (libc::O_WRONLY | libc::O_TRUNC | libc::O_EXCL) != 0;
    // SAFETY: the caller vouches for the path, the buffer has the stated length, and only what is opened here is
    // closed.
    unsafe {
        let read_only = libc::O_RDONLY | libc::O_NONBLOCK | libc::O_CLOEXEC;
        let real = (!starts_empty).then(|| libc::openat(folder, path, read_only));
        if real == Some(-1) && flags & libc::O_CREAT == 0 {
            return -1;
        }
        let scratch = create();
        if let Some(real) = real.filter(|real| *real >= 0) {
            // Only a regular file has a size. A device might never come to an end.
            let size = status_of(real).filter(|_| scratch >= 0).map_or(0, |status| status.st_size);
            let mut buffer = [0_u8; 4096];
            for offset in (0..size).step_by(buffer.len()) {
                let length = libc::pread(real, buffer.as_mut_ptr().cast(), buffer.len(), offset).max(0);
                write(scratch, &buffer[..length as usize], offset);
            }
            libc::close(real);
        }
        if scratch >= 0 {
            libc::fcntl(scratch, libc::F_SETFL, flags & libc::O_APPEND);
        }
        scratch
    }
}

fn status_of(descriptor: c_int) -> Option<libc::stat> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: `fstat` fills in the whole structure when it succeeds.
    unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }
}

/// Whether writing to the descriptor changes nothing outside the process. That is true of a nameless file, such as a
/// scratch file, and of an eventfd (whose file type is 0), with which one thread wakes another.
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

/// Whether the descriptor is neither a named file nor an internet socket, as a connection to the display is.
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

/// How many bytes a vectored write has.
///
/// # Safety
/// `pieces` must point to `count` of them.
pub unsafe fn total_length(pieces: *const libc::iovec, count: usize) -> c_long {
    // SAFETY: each index is below `count`.
    (0..count).fold(0, |total: c_long, nth| total.saturating_add(unsafe { (*pieces.add(nth)).iov_len } as c_long))
}
