//! Counts what is allocated.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static HELD: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

/// The bytes held and their peak for all threads, which are counted only while a row asks, since that is slow.
static COUNTS_ALL: AtomicBool = AtomicBool::new(false);
static ALL: [AtomicIsize; 2] = [const { AtomicIsize::new(0) }; 2];

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn note(old: usize, new: usize) {
    CALLS.set(CALLS.get() + usize::from(new > 0));
    HELD.set(HELD.get() + new.cast_signed() - old.cast_signed());
    PEAK.set(PEAK.get().max(HELD.get()));
    if COUNTS_ALL.load(Ordering::Relaxed) {
        let change = new.cast_signed() - old.cast_signed();
        ALL[1].fetch_max(ALL[0].fetch_add(change, Ordering::Relaxed) + change, Ordering::Relaxed);
    }
}

// SAFETY: each method passes its arguments to the system's allocator unchanged. The counters are constant-initialised
// and have no destructor, so reaching them neither allocates nor panics.
#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(0, layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(layout.size(), size);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        note(layout.size(), 0);
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub struct Usage {
    pub allocations: usize,
    /// The most that was held at once, beyond what was held before.
    pub peak_bytes: usize,
}

pub fn measure(work: impl FnOnce() -> crate::Result) -> crate::Result<Usage> {
    let (calls, held) = (CALLS.get(), HELD.get());
    PEAK.set(held);
    work()?;
    Ok(Usage { allocations: CALLS.get() - calls, peak_bytes: (PEAK.get() - held).cast_unsigned() })
}

/// The most bytes that all threads held at once, beyond what they held before.
pub fn peak_of_all_threads(work: impl FnOnce() -> crate::Result) -> crate::Result<usize> {
    for count in &ALL {
        count.store(0, Ordering::Relaxed);
    }
    COUNTS_ALL.store(true, Ordering::Relaxed);
    let outcome = work();
    COUNTS_ALL.store(false, Ordering::Relaxed);
    outcome.map(|()| ALL[1].load(Ordering::Relaxed).cast_unsigned())
}
