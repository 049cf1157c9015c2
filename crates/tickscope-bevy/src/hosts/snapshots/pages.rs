//! Saves and restores memory a page at a time, for the snapshots by which a replay is copied on Windows. Copies share
//! the pages that are the same, so a snapshot costs time and room only for what has changed.

use std::ops::Range;
use std::sync::Arc;

use windows_sys::Win32::System::Memory::{GetWriteWatch, ResetWriteWatch};

use super::heap;

const PAGE: usize = 4096;
/// The heap's pages are shared in groups too, or else a copy of a large one would take a step for each page.
const GROUP: usize = 64;

type SavedPage = Arc<[u8]>;

/// Copies `length` bytes from the address `start`. Returns `None` if they still equal `before`.
///
/// # Safety
/// The bytes must be readable, and no thread may be writing to them.
unsafe fn saved(start: usize, length: usize, before: Option<&SavedPage>) -> Option<SavedPage> {
    // SAFETY: the caller vouches for the bytes. They may hold padding, but the compiler cannot know that.
    let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, length) };
    before.is_none_or(|before| **before != *bytes).then(|| bytes.into())
}

/// Writes a page back, unless it is the same as `now`.
///
/// # Safety
/// The page must have been saved from `start`, and nothing may be using that memory.
unsafe fn put_back(page: &SavedPage, start: usize, now: Option<&SavedPage>) {
    if now.is_none_or(|now| !Arc::ptr_eq(now, page)) {
        // SAFETY: the caller vouches for the place.
        unsafe { (start as *mut u8).copy_from_nonoverlapping(page.as_ptr(), page.len()) };
    }
}

/// A copy of some memory that is small enough to be compared as a whole.
#[derive(Clone)]
pub struct SavedRange {
    start: usize,
    pages: Arc<[SavedPage]>,
}

impl SavedRange {
    /// # Safety
    /// As for `saved`.
    pub unsafe fn of(range: &Range<usize>, before: Option<&Self>) -> Self {
        let before = before.filter(|before| before.start == range.start).map_or(&[][..], |before| &before.pages);
        let page = |(nth, start): (usize, usize)| {
            // SAFETY: the caller vouches for the range.
            unsafe { saved(start, PAGE.min(range.end - start), before.get(nth)) }.unwrap_or_else(|| before[nth].clone())
        };
        Self { start: range.start, pages: range.clone().step_by(PAGE).enumerate().map(page).collect() }
    }

    /// # Safety
    /// Nothing may be using the memory, and `now` must be what it holds.
    pub unsafe fn restore(&self, now: Option<&Self>) {
        let now = now.filter(|now| now.start == self.start).map_or(&[][..], |now| &now.pages);
        for (nth, page) in self.pages.iter().enumerate() {
            // SAFETY: each page goes back to where it came from.
            unsafe { put_back(page, self.start + nth * PAGE, now.get(nth)) };
        }
    }
}

/// A copy of the game's heap. Windows says which pages have been written; all others are `None`.
#[derive(Clone, Default)]
pub struct HeapPages(Vec<Arc<[Option<SavedPage>; GROUP]>>);

impl HeapPages {
    /// # Safety
    /// No thread may be using the heap, and this must be what it held when it was last saved or restored.
    pub unsafe fn bring_up_to_date(&mut self) {
        /// Trapping the first write to a page takes far longer than comparing it. So the pages that a game keeps
        /// writing are left marked, until this many have been compared for nothing.
        const MOST_UNCHANGED: usize = 1024;
        let heap = heap::in_use();
        let mut written = vec![0_usize; heap.len().div_ceil(PAGE)];
        let (mut count, mut page_size, mut unchanged) = (written.len(), 0, 0);
        self.0.resize_with(self.0.len().max(count.div_ceil(GROUP)), || Arc::new([const { None }; GROUP]));
        let bytes = count * PAGE;
        // SAFETY: the list has room for every page of the range, and those are committed.
        unsafe {
            GetWriteWatch(0, heap.start as _, bytes, written.as_mut_ptr().cast(), &raw mut count, &raw mut page_size);
            for start in &written[..count] {
                let nth = (start - heap.start) / PAGE;
                let group = &mut self.0[nth / GROUP];
                match saved(*start, PAGE, group[nth % GROUP].as_ref()) {
                    Some(page) => Arc::make_mut(group)[nth % GROUP] = Some(page),
                    None => unchanged += 1,
                }
            }
            if unchanged > MOST_UNCHANGED {
                ResetWriteWatch(heap.start as _, bytes);
            }
        }
    }

    /// # Safety
    /// No thread may be using the heap, and `now` must be what it holds.
    pub unsafe fn restore(&self, now: &Self) {
        let start = heap::in_use().start;
        for (nth, group) in self.0.iter().enumerate() {
            let now = now.0.get(nth);
            if now.is_some_and(|now| Arc::ptr_eq(now, group)) {
                continue;
            }
            for (within, page) in group.iter().enumerate() {
                if let Some(page) = page {
                    let now = now.and_then(|now| now[within].as_ref());
                    // SAFETY: the page goes back to where it came from, and memory that was committed stays so.
                    unsafe { put_back(page, start + (nth * GROUP + within) * PAGE, now) };
                }
            }
        }
    }
}
