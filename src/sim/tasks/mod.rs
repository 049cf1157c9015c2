//! Which task runs next, and which sleep. It runs none of them, and may touch `time` and `spec`.

mod schedule;
mod sleepers;

pub use schedule::{Body, Schedule, Slot};
