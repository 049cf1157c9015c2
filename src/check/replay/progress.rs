//! How a check is watched and stopped from another thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Units of the count in one whole budget.
const BUDGET: f64 = 1e12;

#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Progress {
    done: AtomicU64,
    cancelled: AtomicBool,
}

#[doc(hidden)]
impl Progress {
    /// From 0 to 1.
    pub fn fraction(&self) -> f32 {
        /// Few tests use all of their share, so the shares add up to more than one budget.
        const SHARES: f64 = 2.0;
        (self.done.load(Ordering::Relaxed) as f64 / (SHARES * BUDGET)).min(1.0) as f32
    }

    /// Makes the check return soon, with the rest listed as untested.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// For the next of several checks.
    pub fn restart(&self) {
        self.done.store(0, Ordering::Relaxed);
    }

    /// Notes that this share of the budget is done.
    pub fn advance(&self, share: f64) {
        self.done.fetch_add((share * BUDGET) as u64, Ordering::Relaxed);
    }
}
