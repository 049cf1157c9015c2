//! Lets the *host* read and change a world between frames. The host is whatever drives the game from outside: the
//! program's main loop, or the editor. This module may use anything else in `sim`.

mod control;
mod inspect;
mod panels;

pub use inspect::{EntityInfo, TaskInfo};
pub use panels::{EntityFilter, Page};
