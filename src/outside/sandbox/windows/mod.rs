//! The sandbox on Windows. Every library reaches the kernel through a few functions of `ntdll`, and the network through
//! `ws2_32`. Functions of ours take their place. On a thread outside the sandbox, they only pass the call on.

#![expect(unsafe_code, reason = "it stands in for functions of the system")]

mod files;
mod network;

use std::io::{self, Write};
use std::sync::{Once, OnceLock};

use windows_sys::Win32::Foundation::{GetLastError, HANDLE, NTSTATUS, STATUS_ACCESS_DENIED, SetLastError};
use windows_sys::Win32::System::Threading::{GetProcessId, TlsAlloc, TlsGetValue, TlsSetValue};

use super::{EXIT_MESSAGE, serves_a_window};
use crate::redirect_imports;
use crate::windows::{Match, Module};

/// The key of the thread-local word that says whether a thread is in the sandbox. Rust's own thread-locals may allocate, and
/// the threads of other libraries ask too.
static KEY: OnceLock<u32> = OnceLock::new();

/// Puts this thread in the sandbox, for good.
pub fn enter() -> io::Result<()> {
    static REDIRECTED: OnceLock<Result<(), String>> = OnceLock::new();
    let redirect = || {
        // SAFETY: it has no requirements.
        KEY.get_or_init(|| unsafe { TlsAlloc() });
        let modules = Module::all();
        files::redirect(&modules)?;
        network::redirect(&modules)?;
        redirect_the_rest(&modules)
    };
    REDIRECTED.get_or_init(|| redirect().map_err(|cause| cause.to_string())).clone().map_err(io::Error::other)?;
    set_sandboxed(true);
    Ok(())
}

fn set_sandboxed(is_sandboxed: bool) {
    // SAFETY: the key is ours, and its word is never used as an address.
    KEY.get().map(|key| unsafe { TlsSetValue(*key, usize::from(is_sandboxed) as _) });
}

/// Whether this thread is in the sandbox, as it is if the thread that started it was.
pub fn is_inherited() -> bool {
    // SAFETY: the key is ours. To read it clears the thread's last error, so that is put back.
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

/// The start function and the argument for a thread that this one creates.
fn inheriting(start: ThreadStart, argument: usize) -> (ThreadStart, usize) {
    if is_inherited() {
        (start_sandboxed, Box::into_raw(Box::new((start, argument))) as usize)
    } else {
        (start, argument)
    }
}

/// New threads inherit the sandbox, other processes are out of reach, and the registry stays as it is.
fn redirect_the_rest(modules: &[Module]) -> io::Result<()> {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        fn NtOpenKey(key: usize, access: u32, attributes: usize) -> NTSTATUS;
    }
    // SAFETY: the signatures are those of `ntdll`, with a word for each argument that is passed on unread.
    unsafe {
        redirect_imports!(modules, Match::Name, |real| {
            fn NtCreateThreadEx(
                thread: usize,
                access: u32,
                attributes: usize,
                process: usize,
                start: ThreadStart,
                argument: usize,
                flags: u32,
                zero_bits: usize,
                commit: usize,
                reserve: usize,
                list: usize,
            ) -> NTSTATUS {
                let (start, argument) = inheriting(start, argument);
                real(thread, access, attributes, process, start, argument, flags, zero_bits, commit, reserve, list)
            }
            fn RtlCreateUserThread(
                process: usize,
                security: usize,
                is_suspended: u8,
                zero_bits: u32,
                reserve: usize,
                commit: usize,
                start: ThreadStart,
                argument: usize,
                thread: usize,
                id: usize,
            ) -> NTSTATUS {
                let (start, argument) = inheriting(start, argument);
                real(process, security, is_suspended, zero_bits, reserve, commit, start, argument, thread, id)
            }
            fn NtCreateUserProcess(
                process: usize,
                thread: usize,
                process_access: u32,
                thread_access: u32,
                process_attributes: usize,
                thread_attributes: usize,
                process_flags: u32,
                thread_flags: u32,
                parameters: usize,
                info: usize,
                list: usize,
            ) -> NTSTATUS {
                if is_inherited() {
                    return STATUS_ACCESS_DENIED;
                }
                real(
                    process,
                    thread,
                    process_access,
                    thread_access,
                    process_attributes,
                    thread_attributes,
                    process_flags,
                    thread_flags,
                    parameters,
                    info,
                    list,
                )
            }
            fn NtTerminateProcess(process: HANDLE, status: NTSTATUS) -> NTSTATUS {
                let is_another = || !process.is_null() && GetProcessId(process) != std::process::id();
                if is_inherited() && is_another() { STATUS_ACCESS_DENIED } else { real(process, status) }
            }
            fn NtCreateKey(
                key: usize,
                access: u32,
                attributes: usize,
                index: u32,
                class: usize,
                options: u32,
                outcome: usize,
            ) -> NTSTATUS {
                if is_inherited() {
                    return NtOpenKey(key, access, attributes);
                }
                real(key, access, attributes, index, class, options, outcome)
            }
            fn NtSetValueKey(key: usize, name: usize, index: u32, kind: u32, data: usize, length: u32) -> NTSTATUS {
                if is_inherited() { 0 } else { real(key, name, index, kind, data, length) }
            }
            fn NtDeleteValueKey(key: usize, name: usize) -> NTSTATUS {
                if is_inherited() { 0 } else { real(key, name) }
            }
            fn NtDeleteKey(key: usize) -> NTSTATUS {
                if is_inherited() { 0 } else { real(key) }
            }
        })
    }
}

/// From now on, game code that ends the process from a replay is reported as a failure.
pub fn report_exits() {
    static REDIRECTED: Once = Once::new();
    // SAFETY: the signature is that of `kernel32`.
    REDIRECTED.call_once(|| unsafe {
        let _ = redirect_imports!(&Module::all(), Match::Name, |real| {
            fn ExitProcess(status: u32) -> () {
                let is_from_a_replay = is_inherited() && !serves_a_window();
                if is_from_a_replay {
                    let _ = io::stderr().write_all(EXIT_MESSAGE.as_bytes());
                }
                real(if is_from_a_replay { 1 } else { status });
            }
        });
    });
}
