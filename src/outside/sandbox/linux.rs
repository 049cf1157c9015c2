//! The sandbox on Linux. A replay runs recorded game code again, and must not repeat its effects on files, the network
//! or other processes. The sandbox is made of seccomp filters, which need no privileges. They apply to the thread that
//! installs them, and to the threads and forks that it starts, so a live game in the same process is unaffected.
//!
//! The filters give most system calls that would change something a fixed result. Where the result takes some work,
//! they raise `SIGSYS`, and [`answer_trapped_call`] emulates the call: opening a file for writing gives a file in
//! memory, and writes to real files and sockets are dropped but reported as done.

#![expect(unsafe_code, reason = "only a signal handler can answer a trapped system call, and it has no safe wrapper")]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_long, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

pub use super::unix::report_exits;
use super::unix::{is_a_device_or_local, is_a_named_file, open_scratch_file, stays_in_the_process, total_length};
use super::{has_real_sockets, serves_a_window};

/// These change the file system or take a network address. They return success, and do nothing.
const IGNORED: &[c_long] = &[
    libc::SYS_renameat2,
    libc::SYS_unlinkat,
    libc::SYS_mkdirat,
    libc::SYS_linkat,
    libc::SYS_symlinkat,
    libc::SYS_mknodat,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    libc::SYS_bind,
    libc::SYS_listen,
    libc::SYS_shutdown,
];

/// These reach other processes, and fail with `EPERM`.
const REFUSED: &[c_long] =
    &[libc::SYS_execve, libc::SYS_execveat, libc::SYS_kill, libc::SYS_msgsnd, libc::SYS_mq_timedsend];

/// A filter cannot see what these would do. They fail with `ENOSYS`, so that the caller falls back on an older call.
const UNKNOWN: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_openat2,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_copy_file_range,
    libc::SYS_splice,
    arch::SYS_SENDFILE,
    libc::SYS_sendmmsg,
    libc::SYS_recvmmsg,
    SYS_FCHMODAT2,
];

/// These use a descriptor, their first argument, which the live game may have opened. The handler answers them.
const ON_A_DESCRIPTOR: &[c_long] = &[
    libc::SYS_write,
    libc::SYS_pwrite64,
    libc::SYS_writev,
    libc::SYS_pwritev,
    libc::SYS_pwritev2,
    libc::SYS_ftruncate,
    libc::SYS_fallocate,
    libc::SYS_connect,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_accept,
    libc::SYS_accept4,
];

/// It has this number on every architecture, but the `libc` crate names it only on some.
const SYS_FCHMODAT2: c_long = 452;

/// A marker that the handler puts in an argument, so that the filter lets the handler's own calls through. It fills the
/// high 32 bits, which the filter sees but the kernel ignores in a descriptor.
const PASS: u64 = 0x7469_636b << 32;

type CallArguments = [c_long; 6];

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::ffi::c_long;

    pub const SYS_SENDFILE: c_long = libc::SYS_sendfile;
    /// This architecture also has older forms of the calls in the list of the same name.
    pub const IGNORED: &[c_long] = &[
        libc::SYS_rename,
        libc::SYS_renameat,
        libc::SYS_unlink,
        libc::SYS_rmdir,
        libc::SYS_mkdir,
        libc::SYS_link,
        libc::SYS_symlink,
        libc::SYS_mknod,
        libc::SYS_chmod,
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ];
    pub const REFUSED: &[c_long] = &[libc::SYS_fork, libc::SYS_vfork];
    pub const OPEN_AND_CREAT: Option<[c_long; 2]> = Some([libc::SYS_open, libc::SYS_creat]);

    /// The number of the trapped call, its arguments, and the register for its result.
    pub fn call_in(context: &mut libc::mcontext_t) -> (c_long, super::CallArguments, &mut i64) {
        let registers = [libc::REG_RDI, libc::REG_RSI, libc::REG_RDX, libc::REG_R10, libc::REG_R8, libc::REG_R9];
        let arguments = registers.map(|register| context.gregs[register as usize]);
        let result = &mut context.gregs[libc::REG_RAX as usize];
        (*result, arguments, result)
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::ffi::c_long;

    /// The `libc` crate does not name `sendfile` (71) or `renameat` (38) for every C library.
    pub const SYS_SENDFILE: c_long = 71;
    pub const IGNORED: &[c_long] = &[38];
    pub const REFUSED: &[c_long] = &[];
    pub const OPEN_AND_CREAT: Option<[c_long; 2]> = None;

    /// The number of the trapped call, its arguments, and the register for its result.
    pub fn call_in(context: &mut libc::mcontext_t) -> (c_long, super::CallArguments, &mut u64) {
        let arguments = std::array::from_fn(|nth| context.regs[nth] as c_long);
        (context.regs[8] as c_long, arguments, &mut context.regs[0])
    }
}

/// The path prefixes of graphics cards. Drawing changes nothing outside, so any replay may open them.
const GPUS: [&str; 3] = ["/dev/dri/", "/dev/nvidia", "/dev/dxg"];

/// The program's previous handler of `SIGSYS`, which still serves the threads outside the sandbox.
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// Puts this thread in the sandbox permanently.
pub fn enter() -> io::Result<()> {
    EARLIER_ACTION.get_or_init(install_handler);
    // SAFETY: the set is initialised before it is read. A trap while `SIGSYS` is blocked would end the process.
    unsafe {
        let mut signals = MaybeUninit::uninit();
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGSYS);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
    for filter in filters().map_err(io::Error::other)? {
        seccompiler::apply_filter(&filter).map_err(io::Error::other)?;
    }
    Ok(())
}

/// Keeps threads from blocking `SIGSYS`. Sound libraries block all signals, and a trap would then end the process.
pub fn keep_traps_unblocked() -> io::Result<()> {
    let filter = || -> Result<BpfProgram, BackendError> {
        let sets_a_mask = SeccompCondition::new(1, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
        compile([(libc::SYS_rt_sigprocmask, vec![SeccompRule::new(vec![sets_a_mask])?])].into(), SeccompAction::Trap)
    };
    seccompiler::apply_filter(&filter().map_err(io::Error::other)?).map_err(io::Error::other)
}

/// Whether this thread is in the sandbox. New threads inherit that from their creator.
pub fn is_sandboxed() -> bool {
    // No folder can have an empty name, so only the filter reports success.
    // SAFETY: the path is a valid C string.
    unsafe { libc::mkdirat(libc::AT_FDCWD, c"".as_ptr(), 0) == 0 }
}

/// For each call, the cases in which a filter acts on it. With no cases, it always does.
type FilterRules = BTreeMap<c_long, Vec<SeccompRule>>;

fn filters() -> Result<Vec<BpfProgram>, BackendError> {
    let always =
        |lists: &[&[c_long]]| -> FilterRules { lists.concat().into_iter().map(|call| (call, Vec::new())).collect() };
    let mut refused = always(&[REFUSED, arch::REFUSED]);
    // Threads may start, and so may the bare fork with which tickscope copies a replay. Any other `clone` is taken to
    // be starting a program.
    let is_no_thread = argument(0, SeccompCmpOp::MaskedEq(libc::CLONE_THREAD as u64), 0)?;
    let is_no_bare_fork = argument(0, SeccompCmpOp::Ne, libc::SIGCHLD as u64)?;
    refused.insert(libc::SYS_clone, vec![SeccompRule::new(vec![is_no_thread, is_no_bare_fork])?]);

    let actions = [
        (trapped_calls()?, SeccompAction::Trap),
        (refused, SeccompAction::Errno(libc::EPERM as u32)),
        (always(&[UNKNOWN]), SeccompAction::Errno(libc::ENOSYS as u32)),
        (always(&[IGNORED, arch::IGNORED]), SeccompAction::Errno(0)),
    ];
    actions.into_iter().map(|(rules, action)| compile(rules, action)).collect()
}

fn compile(rules: FilterRules, action: SeccompAction) -> Result<BpfProgram, BackendError> {
    SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// The calls that go to the signal handler. A bare number in a condition is the index of an argument of the call.
fn trapped_calls() -> Result<FilterRules, BackendError> {
    let mut rules = FilterRules::new();
    // Standard output and standard error stay open, for the game's prints and for panic messages.
    let is_no_standard_stream = argument(0, SeccompCmpOp::Gt, libc::STDERR_FILENO as u64)?;
    let has_no_pass = SeccompCondition::new(0, SeccompCmpArgLen::Qword, SeccompCmpOp::Lt, PASS)?;
    let on_a_descriptor = SeccompRule::new(vec![is_no_standard_stream, has_no_pass])?;
    rules.extend(ON_A_DESCRIPTOR.iter().map(|call| (*call, vec![on_a_descriptor.clone()])));

    let opens_for_writing = |flags_at: u8| -> Result<Vec<SeccompRule>, BackendError> {
        let writing = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];
        // The folder's descriptor may be negative, so the pass is in an argument that the call does not have.
        let has_no_pass = SeccompCondition::new(5, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, PASS)?;
        writing.into_iter().map(|flag| SeccompRule::new(vec![has_flag(flags_at, flag)?, has_no_pass.clone()])).collect()
    };
    rules.insert(libc::SYS_openat, opens_for_writing(2)?);
    if let Some([open, creat]) = arch::OPEN_AND_CREAT {
        rules.insert(open, opens_for_writing(1)?);
        rules.insert(creat, Vec::new());
    }
    // A shared, writable mapping would change a file without any `write`. The arguments 2, 3 and 4 of `mmap` are its
    // protection, flags and descriptor.
    let maps_for_writing = |what: SeccompCondition| {
        SeccompRule::new(vec![has_flag(2, libc::PROT_WRITE)?, has_flag(3, libc::MAP_SHARED)?, what])
    };
    let of_a_file = SeccompCondition::new(4, SeccompCmpArgLen::Qword, SeccompCmpOp::Lt, PASS)?;
    rules.insert(
        libc::SYS_mmap,
        vec![maps_for_writing(of_a_file)?, maps_for_writing(has_flag(3, libc::MAP_ANONYMOUS)?)?],
    );
    Ok(rules)
}

fn argument(index: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value)
}

fn has_flag(index: u8, flag: c_int) -> Result<SeccompCondition, BackendError> {
    argument(index, SeccompCmpOp::MaskedEq(flag as u64), flag as u64)
}

/// Returns the action that the handler replaces.
fn install_handler() -> libc::sigaction {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` calls for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let mut earlier = action;
        action.sa_sigaction = answer_trapped_call as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER;
        libc::sigaction(libc::SIGSYS, &raw const action, &raw mut earlier);
        earlier
    }
}

/// The handler of `SIGSYS`. It and all that it calls make only system calls: they do not allocate, lock or panic.
extern "C" fn answer_trapped_call(signal: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    if !is_sandboxed() {
        // SAFETY: the action is one that the kernel gave, so the signal is handled as it was before.
        unsafe {
            let earlier = EARLIER_ACTION.get().copied().unwrap_or(std::mem::zeroed());
            libc::sigaction(signal, &raw const earlier, std::ptr::null_mut());
            libc::raise(signal);
        }
        return;
    }
    // SAFETY: with `SA_SIGINFO`, the kernel passes the context of the interrupted thread, which nothing else refers to.
    let context = unsafe { &mut *context.cast::<libc::ucontext_t>() };
    let (call, arguments, result) = arch::call_in(&mut context.uc_mcontext);
    // SAFETY: the arguments are those that the game's code gave to this very call.
    *result = unsafe {
        if call == libc::SYS_rt_sigprocmask {
            change_mask((&raw mut context.uc_sigmask).cast(), arguments)
        } else {
            answer(call, arguments)
        }
    } as _;
}

/// Changes the signals that a thread blocks once the handler returns, and leaves `SIGSYS` out.
///
/// # Safety
/// `arguments` must be valid for `rt_sigprocmask`, and `mask` must point to the thread's mask.
unsafe fn change_mask(mask: *mut u64, [how, given, old, ..]: CallArguments) -> c_long {
    // SAFETY: the kernel's set of signals is one word, and the filter has made sure that one is given.
    unsafe {
        let (before, given) = (mask.read(), (given as *const u64).read_unaligned());
        let after = match how as c_int {
            libc::SIG_BLOCK => before | given,
            libc::SIG_UNBLOCK => before & !given,
            libc::SIG_SETMASK => given,
            _ => return (-libc::EINVAL).into(),
        };
        mask.write(after & !(1 << (libc::SIGSYS - 1)));
        if old != 0 {
            (old as *mut u64).write_unaligned(before);
        }
    }
    0
}

/// Emulates a trapped call. It returns what the kernel would: a result, or a negated error number.
///
/// # Safety
/// `arguments` must be valid for `call`.
unsafe fn answer(call: c_long, arguments: CallArguments) -> c_long {
    let [first, second, third, ..] = arguments;
    let current_folder = libc::AT_FDCWD.into();
    // SAFETY: each arm uses the arguments as the call's manual page describes them.
    unsafe {
        match call {
            libc::SYS_openat => open(first, second, third as c_int),
            _ if arch::OPEN_AND_CREAT.is_some_and(|[open, _]| open == call) => {
                open(current_folder, first, second as c_int)
            }
            _ if arch::OPEN_AND_CREAT.is_some_and(|[_, creat]| creat == call) => {
                open(current_folder, first, libc::O_WRONLY)
            }
            // A nameless file may really be shared. Any other mapping is made private, so that writes to it stay here.
            libc::SYS_mmap
                if arguments[3] as c_int & libc::MAP_ANONYMOUS == 0 && !is_a_named_file(arguments[4] as c_int) =>
            {
                let mut passed = arguments;
                passed[4] = (PASS | u64::from(arguments[4] as u32)) as c_long;
                system_call(call, passed)
            }
            libc::SYS_mmap => {
                let mut private = arguments;
                private[3] = arguments[3] & !c_long::from(libc::MAP_SHARED) | c_long::from(libc::MAP_PRIVATE);
                system_call(call, private)
            }
            // A replay process reports back over real sockets, and a window that shows a replay needs the display and
            // sound.
            _ if has_real_sockets() || stays_in_the_process(first as c_int) => with_pass(call, arguments),
            _ if serves_a_window() && is_a_device_or_local(first as c_int) => with_pass(call, arguments),
            // Other writes are dropped, and return the number of bytes that they were given.
            libc::SYS_write | libc::SYS_pwrite64 | libc::SYS_sendto => third,
            libc::SYS_writev | libc::SYS_pwritev | libc::SYS_pwritev2 => total_length(second as _, third as usize),
            libc::SYS_sendmsg => {
                let message = &*(second as *const libc::msghdr);
                total_length(message.msg_iov, message.msg_iovlen as _)
            }
            libc::SYS_ftruncate | libc::SYS_fallocate => 0,
            libc::SYS_connect => (-libc::ENETUNREACH).into(),
            // Whatever has arrived is the live game's, so a replay finds nothing.
            _ => (-libc::EAGAIN).into(),
        }
    }
}

/// Opens a path for writing. The caller gets a file in memory, unless the path is a GPU or a device for the window.
///
/// # Safety
/// `path` must be the address of a C string.
unsafe fn open(folder: c_long, path: c_long, flags: c_int) -> c_long {
    const OWNER_ONLY: c_long = 0o600;
    // SAFETY: the caller vouches for the path, and each buffer has the stated length.
    unsafe {
        let is_in = |start: &str| CStr::from_ptr(path as _).to_bytes().starts_with(start.as_bytes());
        if GPUS.into_iter().any(is_in) || (serves_a_window() && is_in("/dev/")) {
            return system_call(libc::SYS_openat, [folder, path, flags.into(), OWNER_ONLY, 0, PASS as c_long]);
        }
        // With `O_TMPFILE`, the path is that of a folder, so there is nothing to copy.
        let flags = if flags & libc::O_TMPFILE == libc::O_TMPFILE { flags | libc::O_TRUNC } else { flags };
        let create = || libc::syscall(libc::SYS_memfd_create, c"tickscope".as_ptr(), libc::MFD_CLOEXEC) as c_int;
        let write = |scratch: c_int, bytes: &[u8], offset| {
            with_pass(libc::SYS_pwrite64, [scratch.into(), bytes.as_ptr() as _, bytes.len() as _, offset, 0, 0]);
        };
        as_the_kernel_returns(open_scratch_file(folder as c_int, path as _, flags, create, write).into())
    }
}

/// Makes a call on a descriptor for real.
///
/// # Safety
/// `arguments` must be valid for `call`.
unsafe fn with_pass(call: c_long, mut arguments: CallArguments) -> c_long {
    arguments[0] = (PASS | u64::from(arguments[0] as u32)) as c_long;
    // SAFETY: to the kernel, the arguments are unchanged.
    unsafe { system_call(call, arguments) }
}

/// # Safety
/// The arguments must be valid for `call`.
unsafe fn system_call(call: c_long, [first, second, third, fourth, fifth, sixth]: CallArguments) -> c_long {
    // SAFETY: the caller vouches for the arguments.
    as_the_kernel_returns(unsafe { libc::syscall(call, first, second, third, fourth, fifth, sixth) })
}

/// Turns the C library's -1 and `errno` into an error number with a minus sign.
fn as_the_kernel_returns(result: c_long) -> c_long {
    match result {
        -1 => -c_long::from(io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO)),
        result => result,
    }
}
