//! Decides which task runs next and which tasks sleep. It runs none of them: `frame` does that. This module may use
//! `time` and `spec`.

mod schedule;
mod sleepers;

pub use schedule::{Body, Schedule, Slot};
