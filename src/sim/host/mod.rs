//! Lets the host, which is the program or the editor, read and change a world between frames. This module may use
//! anything else in `sim`.

mod control;
mod inspect;
mod panels;

pub use inspect::{EntityInfo, TaskInfo};
pub use panels::{EntityFilter, Page};
