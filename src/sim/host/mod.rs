//! Reading and changing a world from outside, between frames. It may touch anything else in `sim`.

mod control;
mod inspect;
mod lists;

pub use inspect::{EntityInfo, TaskInfo};
pub use lists::{EntityFilter, Page};
