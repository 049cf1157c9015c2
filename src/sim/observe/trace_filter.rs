//! Selects which entities and tasks of a large game a probe traces, and which parts of their states. `check` samples a
//! game this way when tracing all of it would cost too much.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::value::Name;

/// A sample of a game's entities and tasks. Its lists are indexed by kind, and a kind past their end is traced in full.
#[derive(Default)]
pub struct TraceFilter {
    /// An id passes if its key has none of its kind's bits. Keys are hashes, so each bit halves the sample.
    pub masks: Vec<u64>,
    /// The keys of ids that pass whatever the mask.
    pub also: FxHashSet<u64>,
    /// Whether a kind's entities and tasks that do not pass are not even run, as opposed to run untraced.
    pub omitted: Vec<bool>,
    /// The names of large fields that do not change, which traces leave out. The empty name is the whole state.
    pub skipped_fields: Arc<Vec<Vec<Name>>>,
}

impl TraceFilter {
    #[inline]
    pub fn passes(&self, kind: u32, key: u64) -> bool {
        self.masks.get(kind as usize).is_none_or(|mask| key & mask == 0) || self.also.contains(&key)
    }

    #[inline]
    pub fn omits(&self, kind: u32, key: u64) -> bool {
        self.omitted.get(kind as usize) == Some(&true) && !self.passes(kind, key)
    }

    pub fn skipped_in(&self, kind: Option<u32>) -> &[Name] {
        kind.and_then(|kind| self.skipped_fields.get(kind as usize)).map_or(&[], Vec::as_slice)
    }
}
