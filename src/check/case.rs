//! What a check is given, and how it is watched from another thread.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use crate::history::Journal;
use crate::scene::Scene;
use crate::sim::World;

/// A stretch of play to check.
#[derive(Clone)]
pub struct Case {
    /// Gives `allow` and the program's kinds, and tells which names a fix can be written against.
    pub scene: Scene,
    /// Where the stretch begins, with the edits that follow its frame applied.
    pub start: World,
    /// The dts and edits of the frames after `start`'s. It may hold earlier and later frames too.
    pub journal: Journal,
    /// The last frame to check.
    pub last: u64,
}

#[derive(Debug, Default)]
pub struct Progress {
    thousandths: AtomicU32,
    cancelled: AtomicBool,
}

impl Progress {
    /// From 0 to 1.
    pub fn fraction(&self) -> f32 {
        self.thousandths.load(Ordering::Relaxed).min(1000) as f32 / 1000.0
    }

    /// Makes the check return soon, with a report that means nothing.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Notes that item `nth` of `total` is done, in a part of the work that is worth `share` thousandths.
    pub(super) fn advance(&self, share: u32, nth: usize, total: usize) {
        let upto = |count: usize| (u64::from(share) * count as u64 / total.max(1) as u64) as u32;
        self.thousandths.fetch_add(upto(nth + 1) - upto(nth), Ordering::Relaxed);
    }
}
