//! Reading and changing a world from outside, between frames. It may touch anything else in `sim`.

mod control;
mod inspect;
#[cfg(feature = "editor")]
mod lists;

#[cfg(feature = "editor")]
pub use inspect::{EntityInfo, TaskInfo};
#[cfg(feature = "editor")]
pub use lists::Page;
