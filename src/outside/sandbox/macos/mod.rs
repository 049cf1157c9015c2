//! The sandbox on macOS. The system's own sandbox holds for a whole process, and a replay may share one with live play. So
//! functions of ours take the place of the C library's. On a thread outside the sandbox, they only pass the call on.

#![expect(unsafe_code, reason = "it stands in for functions of the C library")]

mod imports;

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use super::unix::report_exits;
use super::unix::{is_a_device_or_local, status_of, stays_in_the_process, total_length};
use super::{has_real_sockets, serves_a_window};

thread_local!(static IS_SANDBOXED: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is in the sandbox, as it is if the thread that started it was.
pub fn is_inherited() -> bool {
    IS_SANDBOXED.get()
}

/// Puts this thread in the sandbox, for good.
pub fn enter() -> io::Result<()> {
    static REDIRECTED: OnceLock<Result<(), String>> = OnceLock::new();
    // SAFETY: the signatures are those of the C library, with a word for each argument that is passed on unread.
    let redirect = || unsafe { imports::redirect(&[on_paths(), on_descriptors(), on_processes()].concat()) };
    REDIRECTED.get_or_init(|| redirect().map_err(|cause| cause.to_string())).clone().map_err(io::Error::other)?;
    IS_SANDBOXED.set(true);
    Ok(())
}

/// Makes a list of names and the functions that replace them. Where the condition holds, a call from the sandbox gives the
/// value after the arrow. Every other call is passed on.
macro_rules! replacements {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty $(where $condition:expr)? => $answer:expr;)*) => {
        vec![$({
            static REAL: AtomicUsize = AtomicUsize::new(0);
            unsafe extern "C" fn replacement($($argument: $type),*) -> $result {
                // SAFETY: the address is stored before anything can call this, and the arguments are the caller's own.
                unsafe {
                    if is_inherited() $(&& $condition)? {
                        return $answer;
                    }
                    let real = REAL.load(Ordering::Relaxed);
                    std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(real)($($argument),*)
                }
            }
            // SAFETY: the name ends with a zero byte.
            let real = unsafe { libc::dlsym(libc::RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast()) };
            REAL.store(real as usize, Ordering::SeqCst);
            (stringify!($name), replacement as *const () as usize)
        }),*]
    };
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

/// Opens a file that has no name in place of the real one. If it can be read, it starts as a copy of that.
///
/// # Safety
/// `path` must be a C string.
unsafe fn open_scratch(folder: c_int, path: *const c_char, flags: c_int) -> c_int {
    let starts_empty = flags & (libc::O_WRONLY | libc::O_TRUNC | libc::O_EXCL) != 0;
    // SAFETY: the caller vouches for the path, the buffer is as long as it is said to be, and only what is opened here is closed.
    outside_the_sandbox(|| unsafe {
        let real = (!starts_empty).then(|| libc::openat(folder, path, libc::O_RDONLY | libc::O_NONBLOCK));
        if real == Some(-1) && flags & libc::O_CREAT == 0 {
            return -1;
        }
        let stream = libc::tmpfile();
        if stream.is_null() {
            return -1;
        }
        let copy = libc::fcntl(libc::fileno(stream), libc::F_DUPFD_CLOEXEC, 0);
        libc::fclose(stream);
        if let Some(real) = real.filter(|real| *real >= 0) {
            let mut buffer = [0_u8; 4096];
            for offset in (0..status_of(real).map_or(0, |status| status.st_size)).step_by(buffer.len()) {
                let length = libc::pread(real, buffer.as_mut_ptr().cast(), buffer.len(), offset).max(0);
                libc::pwrite(copy, buffer.as_ptr().cast(), length as usize, offset);
            }
            libc::close(real);
        }
        libc::fcntl(copy, libc::F_SETFL, flags & libc::O_APPEND);
        copy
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

/// `open` and `openat` are variadic. Their mode is in the next register on Intel, and first on the stack on Apple silicon, where a
/// ninth argument would be. So nine are passed on.
fn on_paths() -> Vec<(&'static str, usize)> {
    replacements! {
        open(path: *const c_char, flags: c_int, r2: usize, r3: usize, r4: usize, r5: usize, r6: usize, r7: usize, mode: usize)
            -> c_int where is_for_writing(flags) => open_scratch(libc::AT_FDCWD, path, flags);
        openat(at: c_int, path: *const c_char, flags: c_int, r3: usize, r4: usize, r5: usize, r6: usize, r7: usize, mode: usize)
            -> c_int where is_for_writing(flags) => open_scratch(at, path, flags);
        fopen(path: *const c_char, mode: *const c_char) -> *mut libc::FILE where is_for_writing(flags_of(CStr::from_ptr(mode)))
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

/// Whether the descriptor leads outside. The live game may have opened it.
fn is_shut(descriptor: c_int) -> bool {
    // Standard output and standard error stay open, for the game's prints and for panic messages.
    let is_open = descriptor <= libc::STDERR_FILENO
        || has_real_sockets()
        || stays_in_the_process(descriptor)
        || (serves_a_window() && is_a_device_or_local(descriptor));
    !is_open
}

/// What is written is dropped. Whatever has arrived is the live game's, so a replay finds nothing.
fn on_descriptors() -> Vec<(&'static str, usize)> {
    replacements! {
        write(to: c_int, bytes: usize, count: isize) -> isize where is_shut(to) => count;
        pwrite(to: c_int, bytes: usize, count: isize, offset: i64) -> isize where is_shut(to) => count;
        writev(to: c_int, pieces: *const libc::iovec, count: c_int) -> isize where is_shut(to)
            => total_length(pieces, count as usize) as isize;
        ftruncate(file: c_int, length: i64) -> c_int where is_shut(file) => 0;
        send(to: c_int, bytes: usize, count: isize, flags: c_int) -> isize where is_shut(to) => count;
        sendto(to: c_int, bytes: usize, count: isize, flags: c_int, address: usize, length: c_uint) -> isize
            where is_shut(to) => count;
        sendmsg(to: c_int, message: *const libc::msghdr, flags: c_int) -> isize where is_shut(to)
            => total_length((*message).msg_iov, (*message).msg_iovlen as usize) as isize;
        connect(socket: c_int, address: usize, length: c_uint) -> c_int where is_shut(socket) => fail(libc::ENETUNREACH);
        bind(socket: c_int, address: usize, length: c_uint) -> c_int => 0;
        listen(socket: c_int, backlog: c_int) -> c_int => 0;
        shutdown(socket: c_int, how: c_int) -> c_int => 0;
        accept(socket: c_int, address: usize, length: usize) -> c_int where is_shut(socket) => fail(libc::EAGAIN);
        recv(from: c_int, bytes: usize, count: usize, flags: c_int) -> isize where is_shut(from) => fail(libc::EAGAIN) as isize;
        recvfrom(from: c_int, bytes: usize, count: usize, flags: c_int, address: usize, length: usize) -> isize
            where is_shut(from) => fail(libc::EAGAIN) as isize;
        recvmsg(from: c_int, message: usize, flags: c_int) -> isize where is_shut(from) => fail(libc::EAGAIN) as isize;
    }
}

type ThreadStart = extern "C" fn(*mut c_void) -> *mut c_void;

/// Starts a thread that was created from inside the sandbox.
extern "C" fn start_sandboxed(boxed: *mut c_void) -> *mut c_void {
    IS_SANDBOXED.set(true);
    // SAFETY: the replacement of `pthread_create` has made this box.
    let (start, argument) = unsafe { *Box::from_raw(boxed.cast::<(ThreadStart, *mut c_void)>()) };
    start(argument)
}

/// New threads inherit the sandbox, and other processes are out of reach.
fn on_processes() -> Vec<(&'static str, usize)> {
    replacements! {
        pthread_create(thread: *mut libc::pthread_t, options: *const libc::pthread_attr_t, start: ThreadStart, argument: usize)
            -> c_int => outside_the_sandbox(|| {
                libc::pthread_create(thread, options, start_sandboxed, Box::into_raw(Box::new((start, argument))).cast())
            });
        posix_spawn(id: usize, path: usize, files: usize, options: usize, words: usize, variables: usize) -> c_int
            => libc::EPERM;
        posix_spawnp(id: usize, path: usize, files: usize, options: usize, words: usize, variables: usize) -> c_int
            => libc::EPERM;
        fork() -> c_int => fail(libc::EPERM);
        kill(process: c_int, signal: c_int) -> c_int => fail(libc::EPERM);
    }
}
