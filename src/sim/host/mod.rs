//! Reading and changing a world from outside, between frames. It may touch anything else in `sim`.

mod control;
mod inspect;
#[cfg(feature = "attach")]
mod lists;

#[cfg(feature = "attach")]
pub use inspect::{EntityInfo, TaskInfo};
#[cfg(feature = "attach")]
pub use lists::Page;
