//! Keeps the entity list, and the lists derived from it that say which entities each pass calls. The entities' states
//! are not here but in the columns of `world`. This module may use `time` and `spec`.

mod copy_on_write;
mod plan;
mod roster;

pub use plan::{Caches, KindRun, PassList, Plan};
pub use roster::{Details, Roster, StateLocation, flag};
