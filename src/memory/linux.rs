//! Finds the Rust statements that store to a field during one call of game code, on Linux on x86-64, so that `tickscope
//! why` can name them. The field's page is made read-only. Each store to the page then faults, the page is made
//! writable while that one instruction is single-stepped, and a backtrace is taken if the field has changed.
//!
//! All of that happens in a forked copy of the process, which makes the call and ends. So the real process keeps its
//! pages and its signal handlers as they are, and none of its threads, such as a live game's, can be caught in the
//! trap. The copy has only the calling thread. If it waits for a lock that another thread held, an alarm ends it and
//! there is no answer.

#![expect(unsafe_code, reason = "`fork`, page protection and a signal's registers have no safe wrappers")]

use std::backtrace::Backtrace;
use std::ffi::{c_int, c_void};
use std::io::{Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once};
use std::{ptr, slice};

use super::{AddressRange, MOST_STORES, StoreLog};

pub const IS_SUPPORTED: bool = true;

const PAGE: usize = 4096;
/// With this bit of the flags register set, the processor raises `SIGTRAP` after each instruction.
const TRAP_FLAG: i64 = 0x100;
/// The timeout for the forked copy. One call takes far less than this, even with its stores trapped.
const TIMEOUT_SECONDS: u32 = 5;

/// The field's start and end addresses, the bytes last seen there, and the stores so far. Only the copy uses these.
static SPAN: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
static SEEN: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static STORES: Mutex<Vec<(Vec<u8>, Backtrace)>> = Mutex::new(Vec::new());

fn watched_pages() -> AddressRange {
    SPAN[0].load(Relaxed) & !(PAGE - 1)..SPAN[1].load(Relaxed).next_multiple_of(PAGE)
}

fn allow_writing(is_allowed: bool) -> bool {
    let (pages, write) = (watched_pages(), if is_allowed { libc::PROT_WRITE } else { 0 });
    // SAFETY: the handler lets every store to these pages through, so the program sees no difference.
    unsafe { libc::mprotect(pages.start as *mut c_void, pages.len(), libc::PROT_READ | write) == 0 }
}

fn watched_bytes() -> &'static [u8] {
    let [start, end] = SPAN.each_ref().map(|bound| bound.load(Relaxed));
    // SAFETY: `mprotect` has found the pages mapped, and no other thread exists. If the game frees them, the copy dies.
    unsafe { slice::from_raw_parts(start as *const u8, end - start) }
}

/// Handles the fault before a store, and the trap after it. It allocates only when the field itself has changed, so it
/// interrupts the allocator only if the field has just been freed. That may hang the copy, but nothing else.
extern "C" fn on_a_watched_store(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers to a handler that has `SA_SIGINFO`.
    let (address, registers) =
        unsafe { ((*info).si_addr(), &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs) };
    let flags = &mut registers[libc::REG_EFL as usize];
    if signal == libc::SIGSEGV {
        if !(watched_pages().contains(&address.addr()) && allow_writing(true)) {
            end_the_copy();
        }
        *flags |= TRAP_FLAG;
        return;
    }
    if let (Ok(mut seen), Ok(mut stores)) = (SEEN.try_lock(), STORES.try_lock())
        && *seen != watched_bytes()
    {
        seen.copy_from_slice(watched_bytes());
        stores.truncate(MOST_STORES - 1);
        stores.push((seen.clone(), Backtrace::force_capture()));
    }
    allow_writing(false);
    *flags &= !TRAP_FLAG;
}

fn end_the_copy() -> ! {
    // SAFETY: this runs no destructor and no exit handler, which belong to the real process.
    unsafe { libc::_exit(0) }
}

/// Runs `work` in a copy of this process, which ends with it or with this thread. Returns the copy's id.
fn in_a_copy(work: impl FnOnce()) -> Option<libc::pid_t> {
    // The sandbox allows only this bare form of `fork`. It also skips the handler by which `rand` reseeds a copy.
    // SAFETY: the copy never returns from here, so nothing is dropped twice. A held lock only makes it wait.
    let copy = unsafe {
        libc::syscall(libc::SYS_clone, libc::c_long::from(libc::SIGCHLD), 0_usize, 0_usize, 0_usize, 0_usize)
    };
    if copy == 0 {
        // SAFETY: this only sets a property of the process.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        let _ = catch_unwind(AssertUnwindSafe(work));
        end_the_copy();
    }
    (copy > 0).then_some(copy as libc::pid_t)
}

/// The copy's part of `watch`. `stack::of_a_store` finds the end of the game's frames by this function's name.
#[inline(never)]
fn make_the_watched_call(span: &AddressRange, call: &mut dyn FnMut()) -> Option<Vec<(Vec<u8>, String)>> {
    SPAN[0].store(span.start, Relaxed);
    SPAN[1].store(span.end, Relaxed);
    // SAFETY: a zeroed action is valid and blocks nothing more. The handlers are replaced in the copy alone.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &raw const action.sa_mask, ptr::null_mut());
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(TIMEOUT_SECONDS);
        action.sa_sigaction = on_a_watched_store as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        for signal in [libc::SIGSEGV, libc::SIGTRAP] {
            libc::sigaction(signal, &raw const action, ptr::null_mut());
        }
    }
    if !allow_writing(true) {
        return None;
    }
    *SEEN.lock().ok()? = watched_bytes().to_vec();
    allow_writing(false);
    call();
    allow_writing(true);
    let stores = std::mem::take(&mut *STORES.lock().ok()?);
    Some(stores.into_iter().map(|(bytes, backtrace)| (bytes, backtrace.to_string())).collect())
}

/// Makes `call` in a copy of the process, and returns its stores to `span`, or `None` if the copy fails. `locate` is
/// called afterwards, to find the field in case the call has moved it.
pub fn watch(
    span: &AddressRange,
    call: &mut dyn FnMut(),
    locate: &dyn Fn() -> Option<AddressRange>,
) -> Option<StoreLog> {
    // The program's line tables are read once here, and not in every copy.
    static HAS_READ_LINE_TABLES: Once = Once::new();
    HAS_READ_LINE_TABLES.call_once(|| drop(Backtrace::force_capture().to_string()));
    let mut answer = tempfile::tempfile().ok()?;
    let copy = in_a_copy(|| {
        if let Some(stores) = make_the_watched_call(span, call)
            && let Ok(text) = ron::to_string(&StoreLog { stores, moved_to: locate() })
        {
            let _ = answer.write_all(text.as_bytes());
        }
    })?;
    let is_interrupted = || std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted;
    // SAFETY: no status is asked for. The wait ends when the copy has, even where children are reaped without it.
    while unsafe { libc::waitpid(copy, ptr::null_mut(), 0) } < 0 && is_interrupted() {}
    answer.rewind().ok()?;
    ron::de::from_reader(answer).ok()
}

/// Starts a copy of the process that waits for a debugger to attach, and then makes `call`. Returns its process id.
pub fn hold_a_copy(call: &mut dyn FnMut()) -> Option<u32> {
    let has_no_debugger =
        || std::fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("TracerPid:\t0\n"));
    let copy = in_a_copy(|| {
        // SAFETY: these only set properties of the process. They let a debugger attach although it is not the
        // parent, and keep a Ctrl+C that is meant for the debugger from reaching the copy.
        unsafe {
            libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY);
            libc::setpgid(0, 0);
        }
        while has_no_debugger() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        call();
    });
    copy.map(|copy| copy as u32)
}
