//! Decides which task runs next and which tasks sleep. A *task* is code that runs at a set place in the frame, such as
//! a camera follow or a wave spawner. This module runs none of them, since `frame` does that. It may use `time` and
//! `spec`.

mod schedule;
mod sleepers;

pub use schedule::{Body, Schedule, Slot};
