//! Lets a thread wait without using the part of its stack that a snapshot holds. A snapshot is a saved state of all the
//! game's memory, by which a replay is copied on Windows.
//!
//! The thread *steps aside* first: it pushes its registers, and does its waiting far down its stack. All that it was
//! doing is then in the stack above, which can be saved and replaced. When its wait is over, it goes on from whatever
//! is there.

use std::time::Instant;

use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::Threading::{Sleep, WaitForSingleObject, WaitOnAddress};

/// How far down its stack a thread goes when it steps aside. A restored stack may be deeper than the present one by
/// this much.
pub const ASIDE_BYTES: usize = 128 << 10;
/// How often, in milliseconds, a waiting thread checks whether a restored snapshot has changed what it waits for.
const SLICE: u32 = 20;

/// What a thread waits for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Awaited {
    #[default]
    Time,
    Handle(usize),
    /// The bytes at `address` to be other than the first `size` of `value`. Rust's locks and channels wait like this.
    Change {
        address: usize,
        value: [u8; 8],
        size: usize,
    },
}

/// Where a thread that has stepped aside goes on, and when.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WaitPoint {
    pub stack_pointer: usize,
    pub awaited: Awaited,
    pub deadline: Option<Instant>,
}

impl WaitPoint {
    /// Waits for a while. Returns whether what is awaited has come, or `None` if the wait is to go on.
    pub fn wait(self) -> Option<bool> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let slice = left.map_or(SLICE, |left| SLICE.min(left.as_micros().div_ceil(1000) as u32));
        // SAFETY: handles are kept open, and the game's memory stays committed. The rest are the game's own arguments.
        let has_come = unsafe {
            match self.awaited {
                Awaited::Time => {
                    Sleep(slice);
                    false
                }
                Awaited::Handle(handle) => WaitForSingleObject(handle as _, slice) != WAIT_TIMEOUT,
                Awaited::Change { address, value, size } => {
                    WaitOnAddress(address as _, value.as_ptr().cast(), size, slice) != 0
                }
            }
        };
        (has_come || self.deadline.is_some_and(|deadline| deadline <= Instant::now())).then_some(has_come)
    }
}

/// Pushes the registers that a function must keep, and calls `work(stack_pointer, argument)` further down the stack. It
/// then pops the registers from the stack pointer that `work` returns, and so returns to whoever pushed those.
///
/// # Safety
/// That must be a stack pointer from which this thread has stepped aside, with the memory above it as it was then.
#[unsafe(naked)]
pub unsafe extern "C" fn step_aside(work: unsafe extern "C" fn(usize, usize) -> usize, argument: usize) {
    std::arch::naked_asm!(
        ".irp register, rbp, rbx, rdi, rsi, r12, r13, r14, r15",
        "push \\register",
        ".endr",
        "sub rsp, 168",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movups [rsp + 16 * (\\number - 6)], xmm\\number",
        ".endr",
        "mov rax, rcx",
        "mov rcx, rsp",
        // Windows grows a stack only when its pages are touched in order. The last one is the room that a call needs.
        ".rept {pages}",
        "sub rsp, 4096",
        "test [rsp], eax",
        ".endr",
        "call rax",
        "mov rsp, rax",
        ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movups xmm\\number, [rsp + 16 * (\\number - 6)]",
        ".endr",
        "add rsp, 168",
        ".irp register, r15, r14, r13, r12, rsi, rdi, rbx, rbp",
        "pop \\register",
        ".endr",
        "ret",
        pages = const ASIDE_BYTES / 4096 + 1,
    )
}
