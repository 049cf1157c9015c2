//! The sandbox on Windows. A replay runs recorded game code again, and must not repeat its effects on files, the
//! network, other processes or the registry. Every library reaches the kernel through a few functions of `ntdll`, and
//! the network through `ws2_32`, so those are replaced with hooks ("stand-ins"), which act only on sandboxed threads.
//!
//! In `stand_ins!`, `name(arguments) -> Type where condition => result;` hooks the function `name`: if the condition
//! holds, or there is none, the call returns `result`, and otherwise the original function runs. A leading `where`
//! applies to every entry, and `|real|` names the original.

#![expect(unsafe_code, reason = "it stands in for functions of the system")]

mod files;
mod network;

use std::io::{self, Write};
use std::sync::{Once, OnceLock};

use windows_sys::Win32::Foundation::{GetLastError, HANDLE, NTSTATUS, STATUS_ACCESS_DENIED, SetLastError};
use windows_sys::Win32::System::Threading::{GetProcessId, TlsAlloc, TlsGetValue, TlsSetValue};

use super::{EXIT_MESSAGE, serves_a_window};
use crate::outside::imports::{self, StandIn};
use crate::stand_ins;
use crate::windows::Module;

/// The index of the thread-local slot that says whether a thread is in the sandbox. The hooks also run on other
/// libraries' threads, and cannot use Rust's thread-locals, which may allocate.
static KEY: OnceLock<u32> = OnceLock::new();

/// Puts this thread in the sandbox permanently. The first call installs the hooks.
pub fn enter() -> io::Result<()> {
    static REDIRECTED: OnceLock<Result<(), String>> = OnceLock::new();
    let redirect = || {
        let modules = Module::all();
        // SAFETY: the signatures are those of the system, with a word for each argument that is passed on unread.
        unsafe {
            KEY.get_or_init(|| TlsAlloc());
            imports::redirect(&modules, &files::stand_ins())?;
            imports::redirect_by_address(&modules, c"ws2_32.dll", &network::stand_ins())?;
            imports::redirect(&modules, &on_threads())?;
            imports::redirect(&modules, &on_processes_and_the_registry())
        }
    };
    REDIRECTED.get_or_init(|| redirect().map_err(|cause| cause.to_string())).clone().map_err(io::Error::other)?;
    set_sandboxed(true);
    Ok(())
}

fn set_sandboxed(is_inside: bool) {
    if let Some(key) = KEY.get() {
        // SAFETY: the key is ours, and its word is never used as an address.
        unsafe { TlsSetValue(*key, usize::from(is_inside) as _) };
    }
}

/// Whether this thread is in the sandbox. New threads inherit that from their creator.
pub fn is_sandboxed() -> bool {
    // SAFETY: the key is ours. Reading it clears the thread's last error, so that is put back.
    KEY.get().is_some_and(|key| unsafe {
        let error = GetLastError();
        let word = TlsGetValue(*key);
        SetLastError(error);
        !word.is_null()
    })
}

type ThreadStart = unsafe extern "system" fn(usize) -> u32;

/// Starts a thread that was created from inside the sandbox.
///
/// # Safety
/// `boxed` must be a boxed start function with its argument.
unsafe extern "system" fn start_sandboxed(boxed: usize) -> u32 {
    set_sandboxed(true);
    // SAFETY: the caller vouches for the box, and the thread's creator for the function.
    unsafe {
        let (start, argument) = *Box::from_raw(boxed as *mut (ThreadStart, usize));
        start(argument)
    }
}

/// The hooks that make new threads inherit the sandbox.
fn on_threads() -> Vec<StandIn> {
    stand_ins! { |real|
        NtCreateThreadEx(thread: usize, access: u32, attributes: usize, process: usize, start: ThreadStart,
            argument: usize, flags: u32, zero_bits: usize, commit: usize, reserve: usize, list: usize) -> NTSTATUS
            where is_sandboxed() => {
                let boxed = Box::into_raw(Box::new((start, argument))) as usize;
                real(thread, access, attributes, process, start_sandboxed, boxed, flags, zero_bits, commit, reserve,
                    list)
            };
        RtlCreateUserThread(process: usize, security: usize, is_suspended: u8, zero_bits: u32, reserve: usize,
            commit: usize, start: ThreadStart, argument: usize, thread: usize, id: usize) -> NTSTATUS
            where is_sandboxed() => {
                let boxed = Box::into_raw(Box::new((start, argument))) as usize;
                real(process, security, is_suspended, zero_bits, reserve, commit, start_sandboxed, boxed, thread, id)
            };
    }
}

/// The hooks that refuse to start or end another process, and ignore changes to the registry.
fn on_processes_and_the_registry() -> Vec<StandIn> {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        fn NtOpenKey(key: usize, access: u32, attributes: usize) -> NTSTATUS;
    }
    stand_ins! {
        where is_sandboxed();
        NtCreateUserProcess(process: usize, thread: usize, process_access: u32, thread_access: u32,
            process_attributes: usize, thread_attributes: usize, process_flags: u32, thread_flags: u32,
            parameters: usize, info: usize, list: usize) -> NTSTATUS => STATUS_ACCESS_DENIED;
        NtTerminateProcess(process: HANDLE, status: NTSTATUS) -> NTSTATUS
            where !process.is_null() && GetProcessId(process) != std::process::id() => STATUS_ACCESS_DENIED;
        NtCreateKey(key: usize, access: u32, attributes: usize, index: u32, class: usize, options: u32, outcome: usize)
            -> NTSTATUS => NtOpenKey(key, access, attributes);
        NtSetValueKey(key: usize, name: usize, index: u32, kind: u32, data: usize, length: u32) -> NTSTATUS => 0;
        NtDeleteValueKey(key: usize, name: usize) -> NTSTATUS => 0;
        NtDeleteKey(key: usize) -> NTSTATUS => 0;
    }
}

/// From now on, game code that exits the process in a replay prints an error and exits with status 1. The code around a
/// replay's window (`serves_a_window`) may still quit normally.
pub fn report_exits() {
    static REDIRECTED: Once = Once::new();
    REDIRECTED.call_once(|| {
        let stand_ins = stand_ins! { |real|
            ExitProcess(status: u32) -> () where is_sandboxed() && !serves_a_window() => {
                let _ = io::stderr().write_all(EXIT_MESSAGE.as_bytes());
                real(1);
            };
        };
        // SAFETY: the signature is that of `kernel32`.
        let _ = unsafe { imports::redirect(&Module::all(), &stand_ins) };
    });
}
