//! Publishes the names of the running task and entity for another thread to read. If a game's `update` never returns,
//! its thread cannot say where it is stuck, so the debugger and the commands read these names to report the hang.
//!
//! A *task* is code that the loop runs at a set place in the frame, and an entity's *kind* is its type. The names are
//! copied into atomics, so that neither side takes a lock, and a signal handler can read them too.

use std::cell::{Cell, OnceCell};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::sim::time::Flicks;

/// The `CurrentCall` of each thread that runs frames. It is unset until `watch_all_threads` is called.
static THREADS: OnceLock<Mutex<Vec<Weak<CurrentCall>>>> = OnceLock::new();

thread_local! {
    static THIS_THREAD: OnceCell<Arc<CurrentCall>> = const { OnceCell::new() };
    /// The address of `THIS_THREAD`'s value. It has no destructor, so a signal handler may read it.
    static ADDRESS: Cell<usize> = const { Cell::new(0) };
}

/// Tells another thread which call is running, so that one which never returns can be named.
#[derive(Debug, Default)]
pub struct CurrentCall {
    /// The first bytes of the name, ended by a zero if there is room. An id would not do, since a stuck thread cannot
    /// be asked to look it up.
    task: [AtomicU64; Self::WORDS],
    entity: [AtomicU64; Self::WORDS],
    kind: [AtomicU64; Self::WORDS],
    tasks_only: AtomicBool,
    /// For a watched thread: how many frames it has begun, and the number and the real dt of the last.
    frames: [AtomicU64; 3],
}

impl CurrentCall {
    const WORDS: usize = 6;
    /// In a larger game only tasks are named, since naming each entity would cost more than updating it.
    pub const MOST_ENTITIES_NAMED: usize = 5_000;

    fn store(words: &[AtomicU64; Self::WORDS], name: &str) {
        let mut bytes = [0; Self::WORDS * 8];
        let fits = name.floor_char_boundary(bytes.len());
        bytes[..fits].copy_from_slice(&name.as_bytes()[..fits]);
        for (word, chunk) in words.iter().zip(bytes.as_chunks().0).take(fits / 8 + 1) {
            word.store(u64::from_le_bytes(*chunk), Ordering::Relaxed);
        }
    }

    fn load(words: &[AtomicU64; Self::WORDS]) -> String {
        let bytes = words.iter().flat_map(|word| word.load(Ordering::Relaxed).to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|byte| *byte != 0).collect::<Vec<u8>>()).into_owned()
    }

    pub(in crate::sim) fn enter_task(&self, name: &str) {
        Self::store(&self.task, name);
        Self::store(&self.entity, "");
    }

    #[inline]
    pub(in crate::sim) fn enter_entity(&self, name: &str, kind: &str) {
        if self.names_entities() {
            Self::store(&self.entity, name);
            Self::store(&self.kind, kind);
        }
    }

    /// Sets whether entities are named as well as tasks. Naming them means calling them one at a time, which can cost
    /// more than their own code does.
    pub fn set_names_entities(&self, on: bool) {
        self.tasks_only.store(!on, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn names_entities(&self) -> bool {
        !self.tasks_only.load(Ordering::Relaxed)
    }

    /// From now on, gives each thread that runs frames a `CurrentCall`. A world that has none uses its thread's.
    pub fn watch_all_threads() {
        THREADS.get_or_init(Mutex::default);
    }

    pub fn of_all_threads() -> Vec<Arc<Self>> {
        let all = THREADS.get().and_then(|all| all.lock().ok());
        all.iter().flat_map(|all| all.iter()).filter_map(Weak::upgrade).collect()
    }

    /// The address of this thread's current call. It is safe to ask in a signal handler.
    pub fn address_on_this_thread() -> usize {
        ADDRESS.get()
    }

    /// Records that this thread begins a frame, and returns its `CurrentCall`. It is `None` unless threads are watched.
    #[inline]
    pub(in crate::sim) fn for_frame(
        frame: u64,
        real_dt: Flicks,
        entities: impl FnOnce() -> usize,
    ) -> Option<Arc<Self>> {
        let all = THREADS.get()?;
        let register = || {
            let current_call = Arc::<Self>::default();
            ADDRESS.set(Arc::as_ptr(&current_call).addr());
            if let Ok(mut all) = all.lock() {
                all.retain(|other| other.strong_count() > 0);
                all.push(Arc::downgrade(&current_call));
            }
            current_call
        };
        let current_call = THIS_THREAD.with(|slot| slot.get_or_init(register).clone());
        let begun = current_call.frames[0].load(Ordering::Relaxed) + 1;
        for (slot, value) in current_call.frames.iter().zip([begun, frame, real_dt as u64]) {
            slot.store(value, Ordering::Relaxed);
        }
        current_call.set_names_entities(entities() <= Self::MOST_ENTITIES_NAMED);
        Some(current_call)
    }

    /// How many frames the thread has begun, and the number and the real dt (in flicks) of the last.
    pub fn frames(&self) -> [u64; 3] {
        self.frames.each_ref().map(|slot| slot.load(Ordering::Relaxed))
    }

    /// Says that nothing is running.
    pub fn clear(&self) {
        self.enter_task("");
    }

    /// The names of the running task, entity and kind; the first two are empty if there is none. They are not written
    /// atomically, so they are exact only once the thread has stayed in one call for a while.
    pub fn running(&self) -> [String; 3] {
        [&self.task, &self.entity, &self.kind].map(Self::load)
    }
}
