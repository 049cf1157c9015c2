//! The sandbox on macOS. A replay runs recorded game code again, and must not repeat its effects on files, the network
//! or other processes. The sandbox of macOS itself covers a whole process, which a replay may share with the live game.
//! So the C library's functions are replaced with hooks ("stand-ins"), which act only on sandboxed threads.
//!
//! In `stand_ins!`, `name(arguments) -> Type where condition => result;` hooks the function `name`: if the condition
//! holds, or there is none, the call returns `result`, and otherwise the original function runs. A leading `where`
//! applies to every entry. Most hooks return 0, so that the game believes that it has succeeded.

#![expect(unsafe_code, reason = "it stands in for functions of the C library")]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::io;
use std::sync::OnceLock;

pub use super::unix::report_exits;
use super::unix::{is_a_device_or_local, open_scratch_file, stays_in_the_process, total_length};
use super::{has_real_sockets, serves_a_window};
use crate::outside::imports::{self, StandIn};
use crate::stand_ins;

thread_local!(static IS_SANDBOXED: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is in the sandbox. New threads inherit that from their creator.
pub fn is_sandboxed() -> bool {
    IS_SANDBOXED.get()
}

/// Puts this thread in the sandbox permanently. The first call installs the hooks.
pub fn enter() -> io::Result<()> {
    static REDIRECTED: OnceLock<Result<(), String>> = OnceLock::new();
    let redirect = || {
        let stand_ins: Vec<StandIn> = [on_paths(), on_descriptors(), on_processes()].into_iter().flatten().collect();
        // SAFETY: the signatures are those of the C library, with a word for each argument that is passed on unread.
        unsafe { imports::redirect(&stand_ins) }
    };
    REDIRECTED.get_or_init(|| redirect().map_err(|cause| cause.to_string())).clone().map_err(io::Error::other)?;
    IS_SANDBOXED.set(true);
    Ok(())
}

fn fail(error: c_int) -> c_int {
    // SAFETY: it is this thread's own error number.
    unsafe { *libc::__error() = error };
    -1
}

fn outside_the_sandbox<T>(work: impl FnOnce() -> T) -> T {
    IS_SANDBOXED.set(false);
    let result = work();
    IS_SANDBOXED.set(true);
    result
}

fn is_for_writing(flags: c_int) -> bool {
    flags & (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) != 0
}

/// Opens a nameless temporary file in place of the real one. If the caller may read it, it starts as a copy.
///
/// # Safety
/// `path` must be a C string.
unsafe fn open_scratch(folder: c_int, path: *const c_char, flags: c_int) -> c_int {
    // SAFETY: the caller vouches for the path, and only the stream that is opened here is closed.
    outside_the_sandbox(|| unsafe {
        let create = || {
            let stream = libc::tmpfile();
            if stream.is_null() {
                return -1;
            }
            let scratch = libc::fcntl(libc::fileno(stream), libc::F_DUPFD_CLOEXEC, 0);
            libc::fclose(stream);
            scratch
        };
        open_scratch_file(folder, path, flags, create, |scratch, bytes, offset| {
            libc::pwrite(scratch, bytes.as_ptr().cast(), bytes.len(), offset);
        })
    })
}

/// The flags of `open` that a mode of `fopen` stands for.
fn flags_of(mode: &CStr) -> c_int {
    let access = |only: c_int| if mode.to_bytes().contains(&b'+') { libc::O_RDWR } else { only };
    match mode.to_bytes().first() {
        Some(b'w') => access(libc::O_WRONLY) | libc::O_CREAT | libc::O_TRUNC,
        Some(b'a') => access(libc::O_WRONLY) | libc::O_CREAT | libc::O_APPEND,
        _ => access(libc::O_RDONLY),
    }
}

/// The hooks that protect files. `open` and `openat` are variadic: their mode is in the next register on Intel, and
/// first on the stack on Apple silicon, where a ninth argument would be. So nine are passed on.
fn on_paths() -> Vec<StandIn> {
    stand_ins! {
        where is_sandboxed();
        open(path: *const c_char, flags: c_int, r2: usize, r3: usize, r4: usize, r5: usize, r6: usize, r7: usize,
            mode: usize) -> c_int where is_for_writing(flags) => open_scratch(libc::AT_FDCWD, path, flags);
        openat(at: c_int, path: *const c_char, flags: c_int, r3: usize, r4: usize, r5: usize, r6: usize, r7: usize,
            mode: usize) -> c_int where is_for_writing(flags) => open_scratch(at, path, flags);
        fopen(path: *const c_char, mode: *const c_char) -> *mut libc::FILE
            where is_for_writing(flags_of(CStr::from_ptr(mode)))
            => libc::fdopen(open_scratch(libc::AT_FDCWD, path, flags_of(CStr::from_ptr(mode))), mode);
        // `fs::copy` tries this first, and then opens both files.
        fclonefileat(from: c_int, at: c_int, to: usize, flags: c_uint) -> c_int => fail(libc::ENOTSUP);
        clonefile(from: usize, to: usize, flags: c_uint) -> c_int => 0;
        copyfile(from: usize, to: usize, state: usize, flags: c_uint) -> c_int => 0;
        rename(from: usize, to: usize) -> c_int => 0;
        renameat(from_at: c_int, from: usize, to_at: c_int, to: usize) -> c_int => 0;
        renameatx_np(from_at: c_int, from: usize, to_at: c_int, to: usize, flags: c_uint) -> c_int => 0;
        remove(path: usize) -> c_int => 0;
        unlink(path: usize) -> c_int => 0;
        unlinkat(at: c_int, path: usize, flags: c_int) -> c_int => 0;
        mkdir(path: usize, mode: c_uint) -> c_int => 0;
        mkdirat(at: c_int, path: usize, mode: c_uint) -> c_int => 0;
        rmdir(path: usize) -> c_int => 0;
        link(from: usize, to: usize) -> c_int => 0;
        linkat(from_at: c_int, from: usize, to_at: c_int, to: usize, flags: c_int) -> c_int => 0;
        symlink(from: usize, to: usize) -> c_int => 0;
        truncate(path: usize, length: i64) -> c_int => 0;
        chmod(path: usize, mode: c_uint) -> c_int => 0;
        fchmod(file: c_int, mode: c_uint) -> c_int => 0;
        setattrlist(path: usize, list: usize, values: usize, length: usize, flags: c_uint) -> c_int => 0;
        fsetattrlist(file: c_int, list: usize, values: usize, length: usize, flags: c_uint) -> c_int => 0;
    }
}

/// Whether using the descriptor would reach outside the process, and so must be faked. The live game may have opened
/// it.
fn leads_outside(descriptor: c_int) -> bool {
    // Standard output and standard error stay open, for the game's prints and for panic messages. A replay process
    // reports back over real sockets, and a window that shows a replay needs the display and sound.
    let is_allowed = descriptor <= libc::STDERR_FILENO
        || has_real_sockets()
        || stays_in_the_process(descriptor)
        || (serves_a_window() && is_a_device_or_local(descriptor));
    !is_allowed
}

/// The hooks that drop what a replay writes or sends. It receives nothing, since what has arrived is the live game's.
fn on_descriptors() -> Vec<StandIn> {
    stand_ins! {
        where is_sandboxed();
        write(to: c_int, bytes: usize, count: isize) -> isize where leads_outside(to) => count;
        pwrite(to: c_int, bytes: usize, count: isize, offset: i64) -> isize where leads_outside(to) => count;
        writev(to: c_int, pieces: *const libc::iovec, count: c_int) -> isize where leads_outside(to)
            => total_length(pieces, count as usize) as isize;
        ftruncate(file: c_int, length: i64) -> c_int where leads_outside(file) => 0;
        send(to: c_int, bytes: usize, count: isize, flags: c_int) -> isize where leads_outside(to) => count;
        sendto(to: c_int, bytes: usize, count: isize, flags: c_int, address: usize, length: c_uint) -> isize
            where leads_outside(to) => count;
        sendmsg(to: c_int, message: *const libc::msghdr, flags: c_int) -> isize where leads_outside(to)
            => total_length((*message).msg_iov, (*message).msg_iovlen as usize) as isize;
        connect(socket: c_int, address: usize, length: c_uint) -> c_int where leads_outside(socket)
            => fail(libc::ENETUNREACH);
        bind(socket: c_int, address: usize, length: c_uint) -> c_int => 0;
        listen(socket: c_int, backlog: c_int) -> c_int => 0;
        shutdown(socket: c_int, how: c_int) -> c_int => 0;
        accept(socket: c_int, address: usize, length: usize) -> c_int where leads_outside(socket) => fail(libc::EAGAIN);
        recv(from: c_int, bytes: usize, count: usize, flags: c_int) -> isize where leads_outside(from)
            => fail(libc::EAGAIN) as isize;
        recvfrom(from: c_int, bytes: usize, count: usize, flags: c_int, address: usize, length: usize) -> isize
            where leads_outside(from) => fail(libc::EAGAIN) as isize;
        recvmsg(from: c_int, message: usize, flags: c_int) -> isize where leads_outside(from)
            => fail(libc::EAGAIN) as isize;
    }
}

type ThreadStart = extern "C" fn(*mut c_void) -> *mut c_void;

/// Starts a thread that was created from inside the sandbox.
extern "C" fn start_sandboxed(boxed: *mut c_void) -> *mut c_void {
    IS_SANDBOXED.set(true);
    // SAFETY: the stand-in for `pthread_create` has made this box.
    let (start, argument) = unsafe { *Box::from_raw(boxed.cast::<(ThreadStart, *mut c_void)>()) };
    start(argument)
}

/// New threads inherit the sandbox, and other processes are out of reach.
fn on_processes() -> Vec<StandIn> {
    stand_ins! {
        where is_sandboxed();
        pthread_create(thread: *mut libc::pthread_t, options: *const libc::pthread_attr_t, start: ThreadStart,
            argument: usize) -> c_int => outside_the_sandbox(|| {
                let boxed = Box::into_raw(Box::new((start, argument)));
                libc::pthread_create(thread, options, start_sandboxed, boxed.cast())
            });
        posix_spawn(id: usize, path: usize, files: usize, options: usize, words: usize, variables: usize) -> c_int
            => libc::EPERM;
        posix_spawnp(id: usize, path: usize, files: usize, options: usize, words: usize, variables: usize) -> c_int
            => libc::EPERM;
        fork() -> c_int => fail(libc::EPERM);
        kill(process: c_int, signal: c_int) -> c_int => fail(libc::EPERM);
    }
}
