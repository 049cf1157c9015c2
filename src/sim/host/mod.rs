//! Reading and changing a world from outside, between frames. It may touch anything else in `sim`.

mod control;
mod inspect;

pub use inspect::{EntityInfo, TaskInfo};
