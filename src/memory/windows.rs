//! Finds the Rust statements that store to a field during one call of game code, on Windows on x86-64, so that
//! `tickscope why` can name them. It sets hardware watchpoints in the processor's debug registers. Those belong to one
//! thread, so a live game in the same process is unaffected. There are four, and each covers eight bytes.
//!
//! Windows cannot fork, so the call is made for real. The replay that it is made in must then be thrown away.

#![expect(unsafe_code, reason = "debug registers and exception handlers have no safe wrappers")]

use std::cell::Cell;
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use windows_sys::Win32::Foundation::EXCEPTION_SINGLE_STEP;
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, CONTEXT, CONTEXT_DEBUG_REGISTERS_AMD64, EXCEPTION_CONTINUE_EXECUTION,
    EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS, RemoveVectoredExceptionHandler, RtlLookupFunctionEntry,
    RtlVirtualUnwind, SetThreadContext,
};
use windows_sys::Win32::System::Threading::GetCurrentThread;

use super::{AddressRange, MOST_STORES, StoreLog};

pub const IS_SUPPORTED: bool = true;

const WORD: usize = 8;
const MOST_BYTES: usize = 4 * WORD;
const MOST_CALLERS: usize = 64;

/// Windows wants a thread's registers at an address that is a multiple of 16.
#[repr(C, align(16))]
struct Registers(CONTEXT);

/// What the handler fills in. It may interrupt the allocator, so all the room is there beforehand.
struct Trap {
    span: AddressRange,
    seen: [u8; MOST_BYTES],
    /// The bytes after each store, and the return addresses on the stack at that time.
    stores: Vec<([u8; MOST_BYTES], [u64; MOST_CALLERS])>,
}

thread_local!(static TRAP: Cell<*mut Trap> = const { Cell::new(ptr::null_mut()) });

/// # Safety
/// `span` must be readable, and no longer than `MOST_BYTES`.
unsafe fn bytes_at(span: &AddressRange) -> [u8; MOST_BYTES] {
    let mut bytes = [0; MOST_BYTES];
    // SAFETY: the caller vouches for the span.
    bytes[..span.len()].copy_from_slice(unsafe { slice::from_raw_parts(span.start as *const u8, span.len()) });
    bytes
}

/// Unwinds the stack from these registers, and returns its return addresses, padded with zeroes.
///
/// # Safety
/// The registers must be those of this thread, as it was interrupted.
unsafe fn callers(Registers(registers): &mut Registers) -> [u64; MOST_CALLERS] {
    let mut callers = [0; MOST_CALLERS];
    let (mut base, mut data, mut frame) = (0, ptr::null_mut(), 0);
    for (depth, caller) in callers.iter_mut().enumerate() {
        *caller = registers.Rip;
        // SAFETY: the stack is intact while the handler runs.
        unsafe {
            let function = RtlLookupFunctionEntry(*caller, &raw mut base, ptr::null_mut());
            if !function.is_null() {
                RtlVirtualUnwind(0, base, *caller, function, registers, &raw mut data, &raw mut frame, ptr::null_mut());
            } else if depth == 0 {
                // A function that calls no other and needs no stack has no entry.
                registers.Rip = (registers.Rsp as *const u64).read();
                registers.Rsp += WORD as u64;
            } else {
                break;
            }
        }
    }
    callers
}

/// The processor calls this after each store to the watched words.
unsafe extern "system" fn on_a_watched_store(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: Windows passes valid pointers, and `watch` keeps its trap alive and untouched for as long as it is set.
    unsafe {
        let is_a_trap = (*(*exception).ExceptionRecord).ExceptionCode == EXCEPTION_SINGLE_STEP;
        let Some(trap) = is_a_trap.then(|| TRAP.get().as_mut()).flatten() else { return EXCEPTION_CONTINUE_SEARCH };
        let bytes = bytes_at(&trap.span);
        if std::mem::replace(&mut trap.seen, bytes) != bytes {
            trap.stores.truncate(MOST_STORES - 1);
            trap.stores.push((bytes, callers(&mut Registers(*(*exception).ContextRecord))));
        }
    }
    EXCEPTION_CONTINUE_EXECUTION
}

/// Makes this thread trap after each store to the words at these addresses, and to no others. Returns false on failure.
fn trap_stores_to(words: &[usize]) -> bool {
    /// The control bits of a register that traps on writes to eight bytes.
    const WRITES_TO_A_WORD: u64 = 0b1001;
    let mut registers = Registers(CONTEXT { ContextFlags: CONTEXT_DEBUG_REGISTERS_AMD64, ..CONTEXT::default() });
    let CONTEXT { Dr0, Dr1, Dr2, Dr3, Dr7, .. } = &mut registers.0;
    for (nth, (register, word)) in [Dr0, Dr1, Dr2, Dr3].into_iter().zip(words).enumerate() {
        *register = *word as u64;
        // `Dr7` has an enable bit for each register, and from bit 16 on, four control bits for each.
        *Dr7 |= 1 << (2 * nth) | WRITES_TO_A_WORD << (16 + 4 * nth);
    }
    // SAFETY: only the debug registers are set.
    unsafe { SetThreadContext(GetCurrentThread(), &raw const registers.0) != 0 }
}

/// `stack::of_a_store` finds the end of the game's frames by this function's name.
#[inline(never)]
fn make_the_watched_call(words: &[usize], call: &mut dyn FnMut()) -> bool {
    let is_watched = trap_stores_to(words);
    if is_watched {
        let _ = catch_unwind(AssertUnwindSafe(call));
    }
    trap_stores_to(&[]) && is_watched
}

/// Formats return addresses like the text of a `std::backtrace::Backtrace`.
fn backtrace_of(callers: &[u64]) -> String {
    let mut text = String::new();
    for caller in callers.iter().take_while(|caller| **caller != 0) {
        backtrace::resolve(*caller as _, |symbol| {
            let _ = writeln!(text, "0: {}", symbol.name().map_or("?".into(), |name| format!("{name:#}")));
            if let (Some(file), Some(line)) = (symbol.filename(), symbol.lineno()) {
                let folder = std::env::current_dir().unwrap_or_default();
                let file = file.strip_prefix(folder).unwrap_or(file);
                let _ = writeln!(text, "at {}:{line}:{}", file.display(), symbol.colno().unwrap_or(1));
            }
        });
    }
    text
}

/// Makes `call`, and returns its stores to `span`, or `None` if that cannot be watched. The last argument would locate
/// a field that the call has moved, which is of no use here, since the call cannot be made again.
pub fn watch(span: &AddressRange, call: &mut dyn FnMut(), _: &dyn Fn() -> Option<AddressRange>) -> Option<StoreLog> {
    let words: Vec<usize> = (span.start / WORD * WORD..span.end).step_by(WORD).collect();
    if words.len() * WORD > MOST_BYTES {
        return None;
    }
    // SAFETY: the span is that of a live field. Later it is read only just after a store to it.
    let seen = unsafe { bytes_at(span) };
    let mut trap = Trap { span: span.clone(), seen, stores: Vec::with_capacity(MOST_STORES) };
    TRAP.set(&raw mut trap);
    // SAFETY: the handler leaves every exception alone but this thread's traps.
    let is_watched = unsafe {
        let handler = AddVectoredExceptionHandler(1, Some(on_a_watched_store));
        let is_watched = !handler.is_null() && make_the_watched_call(&words, call);
        RemoveVectoredExceptionHandler(handler);
        is_watched
    };
    TRAP.set(ptr::null_mut());
    let stores = trap.stores.iter().map(|(bytes, callers)| (bytes[..span.len()].to_vec(), backtrace_of(callers)));
    is_watched.then(|| StoreLog { stores: stores.collect(), moved_to: None })
}

/// Always `None`. On Linux this forks the process for `tickscope debug`, which Windows therefore lacks.
pub fn hold_a_copy(_: &mut dyn FnMut()) -> Option<u32> {
    None
}
