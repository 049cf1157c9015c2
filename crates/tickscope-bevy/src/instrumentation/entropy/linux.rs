//! Defines the two C functions by which Rust code gets random bytes from Linux, so that a replay gets the bytes that
//! the recorded game got. The linker prefers them to libc's. `fill` answers from this thread's seeded sequence; on a
//! thread that has none, they pass the call on. This is built only with the Cargo feature `seeded-entropy`.

#![expect(clippy::many_single_char_names, reason = "a system call's arguments are passed on unread")]

use std::ffi::{c_long, c_uint, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

/// Calls libc's `syscall`, which ours hides.
///
/// # Safety
/// As for the system call of that number.
unsafe fn libc_syscall(number: c_long, [a, b, c, d, e, f]: [usize; 6]) -> c_long {
    // This is no `OnceLock`, since that may wait on a futex, which would come back here.
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    let mut real = REAL.load(Ordering::Relaxed);
    if real.is_null() {
        // SAFETY: the name is a C string.
        real = unsafe { libc::dlsym(libc::RTLD_NEXT, c"syscall".as_ptr()) };
        REAL.store(real, Ordering::Relaxed);
    }
    // SAFETY: the pointer is null or libc's `syscall`, which has this type.
    let real = unsafe { std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn(c_long, ...) -> c_long>>(real) };
    // SAFETY: the caller answers for the arguments.
    real.map_or(-1, |real| unsafe { real(number, a, b, c, d, e, f) })
}

/// Reached by the standard library, and by `rand` from 0.9 on.
///
/// # Safety
/// `buffer` must have room for `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> isize {
    // SAFETY: these are the caller's own arguments.
    unsafe {
        if super::fill(buffer.cast(), length) {
            return length as isize;
        }
        libc_syscall(libc::SYS_getrandom, [buffer.expose_provenance(), length, flags as usize, 0, 0, 0]) as isize
    }
}

/// `rand` 0.8 asks this way. C declares it variadic; on Linux such integers are passed as fixed ones are.
///
/// # Safety
/// As for the system call of that number.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
    // SAFETY: these are the caller's own arguments.
    unsafe {
        if number == libc::SYS_getrandom {
            getrandom(std::ptr::with_exposed_provenance_mut(a), b, c as c_uint) as c_long
        } else {
            libc_syscall(number, [a, b, c, d, e, f])
        }
    }
}
