//! Lets another thread, such as the editor's, show a progress bar and early findings while a check looks for bugs, and
//! cancel the check. A check has a fixed *budget* of replay work, of which each test gets a *share*, and the progress
//! is how much of that has been spent.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::check::report::Finding;

/// What one whole budget adds to `Progress::done`. It is large so that tiny shares are not rounded away.
const BUDGET: f64 = 1e12;

/// The progress of a running check, and a flag that cancels it.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Progress {
    done: AtomicU64,
    cancelled: AtomicBool,
    /// The findings and hints that have been proved, and that nobody has taken yet.
    proved: Mutex<Vec<Finding>>,
}

#[doc(hidden)]
impl Progress {
    /// An estimate of how much of the check is done, from 0 to 1.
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

    pub(crate) fn announce(&self, finding: Finding) {
        self.proved.lock().unwrap_or_else(PoisonError::into_inner).push(finding);
    }

    /// The findings and hints that have been proved since the last call. The report will have them too.
    pub fn take_proved(&self) -> Vec<Finding> {
        std::mem::take(&mut self.proved.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Sets the progress back to 0, for the next of several checks.
    pub fn restart(&self) {
        self.done.store(0, Ordering::Relaxed);
    }

    /// Notes that this share of the budget is done.
    pub fn advance(&self, share: f64) {
        self.done.fetch_add((share * BUDGET) as u64, Ordering::Relaxed);
    }
}
