//! Copies a replay on Windows, which cannot fork. `check` and the editor's rewind need many copies of the running game,
//! so one process keeps many snapshots of it, and runs one at a time.
//!
//! A snapshot is all the memory that the game's code can see: its heap, its statics, and the stack and the
//! thread-locals of each of its threads. Restoring one puts those bytes back at the same addresses, so it works for any
//! type, as a fork does. Snapshots share the pages in which they do not differ.

#![expect(unsafe_code, reason = "it reads and writes the memory of the whole program")]

mod handles;
mod heap;
mod pages;
mod thread_locals;
mod threads;
mod waiting;

use std::ops::Range;
use std::sync::OnceLock;

pub use heap::unsaved;
use pages::{HeapPages, SavedRange};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use threads::{HaltedThreads, ThreadState};
use tickscope::engine_api::Module;

use crate::protocol::{SnapshotId, SnapshotRequest};

#[derive(Clone, Default)]
struct MemorySnapshot {
    heap: HeapPages,
    statics: Vec<SavedRange>,
    /// By the thread's number. A thread that the game does not have in this state has `None`.
    threads: Vec<Option<ThreadState>>,
}

#[derive(Default)]
struct SnapshotStore {
    statics: Vec<Range<usize>>,
    /// The state that is running. It has no entry in `kept`.
    running: SnapshotId,
    /// What the memory held when it was last saved or restored.
    latest: MemorySnapshot,
    kept: FxHashMap<SnapshotId, MemorySnapshot>,
    /// Set once a thread has failed to halt. No state can be saved after that.
    is_stuck: bool,
}

/// Statics are restored too, so this only points to the store, which is allocated outside the game's heap.
static STORE: OnceLock<&'static Mutex<SnapshotStore>> = OnceLock::new();

/// Hooks the game's allocations, threads and handles, so that they can be saved. Call it on the main thread, before the
/// game allocates. If it fails, every later request is refused.
pub fn prepare() {
    let modules = Module::of_the_game();
    let statics = modules.iter().flat_map(|module| module.statics()).collect();
    let store = Box::leak(Box::new(Mutex::new(SnapshotStore { statics, ..SnapshotStore::default() })));
    let redirect = || {
        threads::redirect(&modules)?;
        handles::redirect(&modules)?;
        heap::redirect(&modules)?;
        thread_locals::redirect(&modules)
    };
    // A game may have an allocator of its own, whose memory cannot be found.
    if redirect().is_ok() && heap::holds(std::ptr::from_ref(&*std::hint::black_box(Box::new(0_u8))).addr()) {
        STORE.get_or_init(|| store);
    }
}

/// Copies or restores a snapshot, and returns whether it could. A restore replaces this thread's stack too, so the call
/// that returns is the one during which that snapshot was saved.
pub fn carry_out(request: &SnapshotRequest) -> bool {
    let Some(store) = STORE.get() else { return false };
    threads::aside(|| store.lock().carry_out(request))
}

impl SnapshotStore {
    fn carry_out(&mut self, request: &SnapshotRequest) -> bool {
        for id in &request.forget {
            self.kept.remove(id);
        }
        // The request is in the game's memory, which is about to change.
        let SnapshotRequest { of, copy_as, .. } = *request;
        if let Some(new) = copy_as {
            if of == self.running && self.save().is_none() {
                return false;
            }
            let copy = if of == self.running { Some(&self.latest) } else { self.kept.get(&of) };
            return unsaved(|| copy.cloned()).map(|copy| unsaved(|| self.kept.insert(new, copy))).is_some();
        }
        let is_still_wanted = !request.forget.contains(&self.running);
        let Some(halted) = self.save() else { return false };
        let Some(wanted) = self.kept.remove(&of).filter(|wanted| halted.can_restore(&wanted.threads)) else {
            return false;
        };
        // SAFETY: every thread of the game is halted, and `latest` has just been made to match the memory.
        unsaved(|| unsafe {
            wanted.heap.restore(&self.latest.heap);
            for (wanted, now) in wanted.statics.iter().zip(&self.latest.statics) {
                wanted.restore(Some(now));
            }
            halted.restore(&wanted.threads, &self.latest.threads);
            let previous_id = std::mem::replace(&mut self.running, of);
            let previous = std::mem::replace(&mut self.latest, wanted);
            if is_still_wanted {
                self.kept.insert(previous_id, previous);
            }
        });
        true
    }

    /// Makes `latest` match the memory. The game's threads stay halted for as long as the result is kept.
    fn save(&mut self) -> Option<HaltedThreads> {
        let halted = if self.is_stuck { None } else { threads::halt() };
        self.is_stuck = halted.is_none();
        let halted = halted?;
        handles::keep_those_that_are_open();
        // SAFETY: every thread of the game is halted, and the ranges are those of its statics.
        unsaved(|| unsafe {
            let latest = &mut self.latest;
            latest.heap.bring_up_to_date();
            let statics = self.statics.iter().enumerate();
            latest.statics = statics.map(|(nth, range)| SavedRange::of(range, latest.statics.get(nth))).collect();
            latest.threads = halted.save(&latest.threads);
        });
        Some(halted)
    }
}
