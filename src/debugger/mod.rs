//! The simulation thread: commands in, snapshots out. It knows no egui.
//!
//! | Part | Job |
//! |---|---|
//! | [`Debugger`] | The window's end of a [`Run`], which is a [`Host`] here or in a game's process |
//! | [`Host`] | Starts the thread, and keeps a copy of the history |
//! | [`Tether`] | Makes the thread follow a game that has a loop of its own |
//! | [`GuestHost`] | The same commands and news, for a game on another engine |
//! | `watchdog` | Names game code that does not return |
//! | `engine` | The thread's loop: takes commands, keeps the pace, publishes snapshots |
//! | `session` | The world and its history, and the moment in them that is shown |
//! | `look` | Builds a snapshot of what the window says it is showing |
//! | `worker` | Runs a replay on another thread, for `chart`, `tracks`, `causes`, `compare`, `costs`, `table` and `checks` |

mod address;
mod blanks;
mod breakpoints;
mod cards;
mod causes;
mod chart;
mod checks;
mod command;
mod compare;
mod costs;
mod engine;
mod errands;
mod ghost;
mod guest;
mod handle;
mod host;
mod inspect;
mod lists;
mod look;
mod naming;
mod news;
mod outline;
mod pacer;
mod plots;
mod query;
mod session;
mod shapes;
mod snapshot;
mod spot;
mod table;
mod tether;
mod trace;
mod tracks;
mod watchdog;
mod worker;

#[cfg(test)]
mod tests;

pub use address::{Field, Moment};
pub use breakpoints::{Breakpoint, Condition};
pub use cards::{Card, Findings, Tried};
pub use causes::{Causes, Entry, LIFE};
pub use chart::{Chart, Column, Mark, Row};
pub use command::{Change, Command, Direction, Options, Pacing, Reach, Selection, TableView, Unit, View};
pub use compare::{Difference, Parting};
pub use costs::{Cost, Costs};
pub use guest::GuestHost;
pub use handle::Debugger;
pub use host::Host;
pub use look::MOST_ENTITIES_TRACED_LIVE;
pub use naming::named;
pub use news::{Event, News, Run};
pub use outline::{KindOutline, Outline};
pub use plots::Plot;
pub use query::Query;
pub use snapshot::{
    Activity, Drawing, EntityRow, Fault, FrameRecord, GhostKind, Inspected, NextLine, Snapshot, TaskRow, Turn,
};
pub use spot::{HELPERS, Spot};
pub use table::Table;
pub use tether::{GameEnd, Gate, Order, Rewritten, Tether, Tick};
pub use watchdog::Stuck;
