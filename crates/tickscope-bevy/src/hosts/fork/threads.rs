//! Carries a game's own threads across the fork that copies a replay on Linux. A fork by itself copies only the thread
//! that calls it.
//!
//! Each thread is sent a signal, and waits in its handler. The kernel has then saved all of its registers on its stack,
//! which the fork copies. In the copy, a new thread takes over that stack and the old thread's local variables, and
//! returns from the handler in its stead. So it goes on from the very instruction, with whatever locks it held.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

use rustix::thread::futex;

const MOST_THREADS: usize = 1024;

/// Paused threads wait on this counter. It is odd during a pause, and never has the same value twice.
static GATE: AtomicU32 = AtomicU32::new(0);
/// How many threads have taken a place in `THREADS`, and how many have filled it in.
static ARRIVED: AtomicUsize = AtomicUsize::new(0);
static WAITING: AtomicUsize = AtomicUsize::new(0);
static THREADS: [PausedThread; MOST_THREADS] = [const { PausedThread::new() }; MOST_THREADS];

/// The addresses that a new thread needs to take the place of an old one.
struct PausedThread {
    /// The registers that the kernel has saved. The stack below them is free.
    signal_frame: AtomicUsize,
    thread_locals: AtomicUsize,
    /// Where the C library keeps the thread's id. `join` waits for the kernel to clear it.
    id: AtomicUsize,
}

impl PausedThread {
    const fn new() -> Self {
        Self { signal_frame: AtomicUsize::new(0), thread_locals: AtomicUsize::new(0), id: AtomicUsize::new(0) }
    }
}

/// The handler of the signal. It takes no lock and does not allocate.
extern "C" fn wait_at_the_gate(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let gate = GATE.load(SeqCst);
    let mut id = 0_usize;
    let thread_locals: usize;
    // SAFETY: the first call writes one address, and the instruction only reads the thread's own pointer.
    unsafe {
        libc::prctl(libc::PR_GET_TID_ADDRESS, &raw mut id);
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) thread_locals, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) thread_locals, options(nostack, nomem, preserves_flags));
    }
    // An even gate means that the pause is over. Only glibc keeps the thread's id at `id`, so others cannot be copied.
    if gate.is_multiple_of(2) || id == 0 || cfg!(not(target_env = "gnu")) {
        return;
    }
    let Some(thread) = THREADS.get(ARRIVED.fetch_add(1, SeqCst)) else { return };
    thread.signal_frame.store(if cfg!(target_arch = "x86_64") { context as usize } else { info as usize }, SeqCst);
    thread.thread_locals.store(thread_locals, SeqCst);
    thread.id.store(id, SeqCst);
    WAITING.fetch_add(1, SeqCst);
    while GATE.load(SeqCst) == gate {
        let _ = futex::wait(&GATE, futex::Flags::PRIVATE, gate, None);
    }
}

/// The start of a new thread. It has the kernel load the registers from `signal_frame`, as at the end of a handler.
#[unsafe(naked)]
extern "C" fn return_from_the_handler(signal_frame: *mut c_void) -> c_int {
    cfg_select! {
        target_arch = "x86_64" => {
            std::arch::naked_asm!("mov rsp, rdi", "mov eax, {}", "syscall", const libc::SYS_rt_sigreturn)
        }
        _ => {
            std::arch::naked_asm!("mov sp, x0", "mov x8, {}", "svc 0", const libc::SYS_rt_sigreturn)
        }
    }
}

/// How many other threads this process has. It does not allocate.
pub fn others() -> usize {
    /// The folder has a link for each thread, and two more.
    const BESIDE_THE_OTHERS: usize = 3;
    rustix::fs::stat(c"/proc/self/task")
        .map_or(usize::MAX, |folder| (folder.st_nlink as usize).saturating_sub(BESIDE_THE_OTHERS))
}

/// While this is kept, every other thread waits. One of them may hold the allocator's lock, so nothing may allocate.
pub struct Paused(());

/// Pauses every other thread. `None` if one does not answer, as when it blocks all signals.
pub fn pause() -> Option<Paused> {
    /// A thread answers as soon as it gets a core, which on a busy machine may take a while.
    const PATIENCE: Duration = Duration::from_secs(2);
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    if HAS_FAILED.load(SeqCst) {
        return None;
    }
    let signal = libc::SIGRTMAX() - 1;
    let folder = rustix::fs::open(c"/proc/self/task", rustix::fs::OFlags::DIRECTORY, rustix::fs::Mode::empty()).ok()?;
    // SAFETY: all zeroes is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` calls for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = wait_at_the_gate as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &raw const action, std::ptr::null_mut());
    }
    let this = rustix::thread::gettid().as_raw_nonzero().get();
    let began = Instant::now();
    let (mut asked, mut asked_count) = ([0_i32; MOST_THREADS], 0);
    let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
    ARRIVED.store(0, SeqCst);
    WAITING.store(0, SeqCst);
    GATE.fetch_add(1, SeqCst);
    let paused = Paused(());
    // Threads may start and end until the last one waits.
    while WAITING.load(SeqCst) != others() {
        if began.elapsed() > PATIENCE || rustix::fs::seek(&folder, rustix::fs::SeekFrom::Start(0)).is_err() {
            HAS_FAILED.store(true, SeqCst);
            return None;
        }
        let mut threads = rustix::fs::RawDir::new(&folder, &mut buffer);
        while let Some(Ok(thread)) = threads.next() {
            let id = thread.file_name().to_str().ok().and_then(|name| name.parse().ok());
            let needs_signal = |id: &i32| *id != this && !asked[..asked_count].contains(id);
            if let Some(id) = id.filter(|id| needs_signal(id) && asked_count < MOST_THREADS) {
                asked[asked_count] = id;
                asked_count += 1;
                // SAFETY: the signal has a handler.
                unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, signal) };
            }
        }
        std::thread::yield_now();
    }
    Some(paused)
}

impl Paused {
    /// Starts a thread in the place of each that was paused. If one cannot be started, the process ends.
    ///
    /// # Safety
    /// This must be a fork that was made during the pause.
    pub unsafe fn start_again(self) {
        /// A new thread's first stack begins this far below the signal frame, at a multiple of this.
        const MARGIN: usize = 64;
        const AS_A_THREAD: c_int = libc::CLONE_VM
            | libc::CLONE_FS
            | libc::CLONE_FILES
            | libc::CLONE_SIGHAND
            | libc::CLONE_THREAD
            | libc::CLONE_SYSVSEM
            | libc::CLONE_SETTLS
            | libc::CLONE_PARENT_SETTID
            | libc::CLONE_CHILD_CLEARTID;
        for thread in &THREADS[..WAITING.load(SeqCst)] {
            let [frame, locals, id] =
                [&thread.signal_frame, &thread.thread_locals, &thread.id].map(|address| address.load(SeqCst));
            let stack = (frame - MARGIN) / MARGIN * MARGIN;
            // SAFETY: the thread that had this stack and these variables does not exist in the fork.
            unsafe {
                if libc::clone(return_from_the_handler, stack as _, AS_A_THREAD, frame as _, id, locals, id) < 0 {
                    libc::_exit(1);
                }
            }
        }
        drop(self);
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        GATE.fetch_add(1, SeqCst);
        let _ = futex::wake(&GATE, futex::Flags::PRIVATE, i32::MAX as u32);
    }
}
