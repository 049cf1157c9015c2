//! The simulation thread: commands in, snapshots out. It knows no egui.
//!
//! | Part | Job |
//! |---|---|
//! | [`Debugger`] | The window's end of the thread, with a copy of the history |
//! | `watchdog` | Names game code that does not return |
//! | `engine` | The thread's loop: takes commands, keeps the pace, publishes snapshots |
//! | `session` | The world and its history, and the moment in them that is shown |
//! | `look` | Builds a snapshot of what the window says it is showing |
//! | `worker` | Runs a replay on another thread, for `chart`, `tracks`, `causes`, `compare`, `costs`, `table` and `checks` |

mod address;
mod breakpoints;
mod causes;
mod chart;
mod checks;
mod command;
mod compare;
mod costs;
mod engine;
mod ghost;
mod handle;
mod inspect;
mod lists;
mod look;
mod naming;
mod pacer;
mod plots;
mod query;
mod session;
mod snapshot;
mod spot;
mod table;
mod trace;
mod tracks;
mod watchdog;
mod worker;

#[cfg(test)]
mod tests;

pub use address::{Field, Moment};
pub use breakpoints::{Breakpoint, Condition};
pub use causes::{Causes, Entry, LIFE};
pub use chart::{Chart, Column, Mark, Row};
pub use command::{Change, Command, Direction, Options, Pacing, Reach, Selection, TableView, Unit, View};
pub use compare::{Difference, Parting};
pub use costs::{Cost, Costs};
pub use handle::Debugger;
pub use look::MOST_ENTITIES_TRACED_LIVE;
pub use naming::named;
pub use plots::Plot;
pub use query::Query;
pub use snapshot::{
    Activity, Drawing, EntityRow, Event, Findings, FrameRecord, GhostKind, Inspected, NextLine, Snapshot, TaskRow, Turn,
};
pub use spot::{HELPERS, Spot};
pub use table::Table;
