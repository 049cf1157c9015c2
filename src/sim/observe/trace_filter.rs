//! Selects which entities and tasks of a large game have their reads and writes traced, and which parts of their
//! states. `check` (the bug finder) cannot afford to trace 100,000 bullets, and a few of them show what all do.
//!
//! A *kind* is the type of an entity or a task, given here by its index. A *key* is the hash that an id consists of.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::value::Name;

/// A sample of a game's entities and tasks. Its lists are indexed by kind, and a kind past their end is traced in full.
#[derive(Default)]
pub struct TraceFilter {
    /// An id passes if its key has none of the bits of its kind's mask, so each bit halves the sample.
    pub masks: Vec<u64>,
    /// The keys of ids that pass whatever the mask.
    pub also: FxHashSet<u64>,
    /// If true, those of the kind that do not pass are not run at all. Otherwise they run untraced.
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
