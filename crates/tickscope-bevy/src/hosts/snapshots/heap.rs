//! Gives the game a heap that can be saved and restored as a snapshot, which is how a replay is copied on Windows. It
//! is one range of addresses, and keeps all of its bookkeeping in statics and in that range. Windows's own heap cannot
//! be restored, as the OS uses it too.
//!
//! Sizes are rounded up to a few classes, and a freed block is kept for the next of its class. A block has its class in
//! the bytes before it. Every allocation comes through here, so the code is kept plain enough to be fast without
//! optimisation.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use tickscope::engine_api::Module;
use tickscope::engine_api::imports::{self, StandIn};
use tickscope::stand_ins;
use windows_sys::Win32::System::Memory::{
    HEAP_REALLOC_IN_PLACE_ONLY, HEAP_ZERO_MEMORY, MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc,
};
use windows_sys::Win32::System::SystemServices::MEM_WRITE_WATCH;
use windows_sys::Win32::System::Threading::GetCurrentThreadId;

/// The addresses that are set aside. Only those in use take memory, which is asked for a `STEP` at a time.
const RESERVED: usize = 32 << 30;
const STEP: usize = 1 << 20;
/// The alignment of blocks, and the size of the header that holds a block's class.
const HEADER: usize = 16;
const CLASSES: usize = 128;

static START: AtomicUsize = AtomicUsize::new(0);
static IS_LOCKED: AtomicBool = AtomicBool::new(false);
/// How many bytes have ever been handed out, and the first free block of each class. `IS_LOCKED` guards both.
static mut USED: usize = 0;
static mut FREE: [usize; CLASSES] = [0; CLASSES];
/// The thread whose allocations go to Windows's heap for now, or 0.
static UNSAVED_THREAD: AtomicU32 = AtomicU32::new(0);

/// The addresses that have been handed out. No other thread may be allocating.
pub fn in_use() -> Range<usize> {
    // SAFETY: the word is only read.
    START.load(Relaxed)..START.load(Relaxed) + unsafe { USED }
}

pub fn holds(address: usize) -> bool {
    address.wrapping_sub(START.load(Relaxed)) < RESERVED
}

/// What `work` allocates is no part of any snapshot, and stays as it is when one is restored.
pub fn unsaved<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: it has no requirements.
    let this = unsafe { GetCurrentThreadId() };
    while UNSAVED_THREAD.compare_exchange(0, this, Acquire, Relaxed).is_err() {
        std::thread::yield_now();
    }
    let result = work();
    UNSAVED_THREAD.store(0, Release);
    result
}

fn is_unsaved() -> bool {
    let thread = UNSAVED_THREAD.load(Relaxed);
    // SAFETY: it has no requirements.
    thread != 0 && thread == unsafe { GetCurrentThreadId() }
}

/// The class of a block of at least `size` bytes. There are four classes for each doubling.
const fn class_of(size: usize) -> usize {
    let units = size.saturating_sub(1) / HEADER;
    let shift = (units | 4).ilog2() as usize - 2;
    4 * shift + (units >> shift)
}

const fn size_of_class(class: usize) -> usize {
    HEADER * if class < 4 { class + 1 } else { (class % 4 + 5) << (class / 4 - 1) }
}

fn lock() {
    while IS_LOCKED.swap(true, Acquire) {
        std::thread::yield_now();
    }
}

/// Returns the address of a block, or 0 if there is no room.
fn allocate(size: usize, is_zeroed: bool) -> usize {
    if size > RESERVED {
        return 0;
    }
    let class = class_of(size);
    lock();
    // SAFETY: the lock is held. A free block begins with the address of the next, and a new one is in committed memory.
    unsafe {
        let mut block = FREE[class];
        if block == 0 {
            let (start, end) = (START.load(Relaxed), USED + HEADER + size_of_class(class));
            let (committed, needed) = (USED.next_multiple_of(STEP), end.next_multiple_of(STEP));
            let commit =
                || !VirtualAlloc((start + committed) as _, needed - committed, MEM_COMMIT, PAGE_READWRITE).is_null();
            if end <= RESERVED && (needed == committed || commit()) {
                block = start + USED + HEADER;
                *((block - HEADER) as *mut usize) = class;
                USED = end;
            }
        } else {
            FREE[class] = *(block as *const usize);
        }
        IS_LOCKED.store(false, Release);
        if is_zeroed && block != 0 {
            (block as *mut u8).write_bytes(0, size);
        }
        block
    }
}

/// # Safety
/// The block must have come from `allocate`, and not have been freed.
unsafe fn room_in(block: usize) -> usize {
    // SAFETY: the class is before the block.
    size_of_class(unsafe { *((block - HEADER) as *const usize) })
}

/// # Safety
/// As for `room_in`.
unsafe fn release(block: usize) {
    lock();
    // SAFETY: the lock is held, and the block is ours again.
    unsafe {
        let class = *((block - HEADER) as *const usize);
        *(block as *mut usize) = FREE[class];
        FREE[class] = block;
    }
    IS_LOCKED.store(false, Release);
}

/// # Safety
/// As for `room_in`.
unsafe fn resize(block: usize, size: usize) -> usize {
    // SAFETY: the caller vouches for the block, and no more is copied than either has room for.
    unsafe {
        let room = room_in(block);
        let new = if size <= room { block } else { allocate(size, false) };
        if new != block && new != 0 {
            (new as *mut u8).copy_from_nonoverlapping(block as *const u8, room);
            release(block);
        }
        new
    }
}

/// Takes over the allocations of Rust code and of the C code that is linked to it. A block that was allocated elsewhere
/// is still resized and freed there.
pub fn redirect(modules: &[Module]) -> io::Result<()> {
    // SAFETY: it only sets addresses aside.
    let start = unsafe { VirtualAlloc(std::ptr::null(), RESERVED, MEM_RESERVE | MEM_WRITE_WATCH, PAGE_READWRITE) };
    if start.is_null() {
        return Err(io::Error::last_os_error());
    }
    START.store(start.addr(), Relaxed);
    // `F(..) where condition => answer` hooks the Windows function `F`, which still runs if the condition fails.
    let stand_ins = stand_ins! { |real|
        HeapAlloc(heap: usize, flags: u32, size: usize) -> usize where !is_unsaved()
            => allocate(size, flags & HEAP_ZERO_MEMORY != 0);
        HeapReAlloc(heap: usize, flags: u32, block: usize, size: usize) -> usize where holds(block)
            => if flags & HEAP_REALLOC_IN_PLACE_ONLY != 0 && size > room_in(block) { 0 } else { resize(block, size) };
        HeapSize(heap: usize, flags: u32, block: usize) -> usize where holds(block) => room_in(block);
        HeapFree(heap: usize, flags: u32, block: usize) -> i32 where holds(block) => {
            release(block);
            1
        };
        malloc(size: usize) -> usize => allocate(size, false);
        calloc(count: usize, size: usize) -> usize => allocate(count.saturating_mul(size), true);
        realloc(block: usize, size: usize) -> usize where block == 0 || holds(block)
            => if block == 0 { allocate(size, false) } else { resize(block, size) };
        free(block: usize) -> () where holds(block) => release(block);
    };
    // SAFETY: the signatures are those of `kernel32` and of the C library.
    unsafe { imports::redirect(modules, &stand_ins) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_gets_the_smallest_class_that_has_room_for_it() {
        for size in (1..5000).chain((13..=35).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << (power - 1)) + 1]))
        {
            let class = class_of(size);
            assert!(class < CLASSES && size_of_class(class) >= size, "{size}");
            assert!(class == 0 || size_of_class(class - 1) < size, "{size}");
        }
    }
}
