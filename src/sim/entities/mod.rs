//! The entity list and the update lists made from it, without the entities' states. It may touch `time` and `spec`.

mod plan;
mod roster;
mod shared;

pub use plan::{Caches, List, Plan, Run};
pub use roster::{Details, Roster, Seat, flag};
