//! Which entities and tasks of a large game a probe looks at, and which parts of their states.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::value::Name;

/// Its lists are by kind. A kind that is added later is watched whole.
#[derive(Default)]
pub struct TraceFilter {
    /// An id passes if it has none of these bits.
    pub masks: Vec<u64>,
    /// Keys that pass in any case.
    pub also: FxHashSet<u64>,
    /// Whether those that do not pass are left out of the frame.
    pub omitted: Vec<bool>,
    /// The names of large fields that stand still, and are passed over. The empty name is the whole state.
    pub still: Arc<Vec<Vec<Name>>>,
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

    pub fn still(&self, kind: Option<u32>) -> &[Name] {
        kind.and_then(|kind| self.still.get(kind as usize)).map_or(&[], Vec::as_slice)
    }
}
