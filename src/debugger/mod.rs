//! The simulation thread: commands in, snapshots out. It knows no egui.
//!
//! | Part | Job |
//! |---|---|
//! | [`Debugger`] | The window's end of the thread, with a copy of the history |
//! | `watchdog` | Names game code that does not return |
//! | `engine` | The thread's loop: takes commands, keeps the pace, publishes snapshots |
//! | `session` | The world and its history, and the moment in them that is shown |
//! | `look` | Builds a snapshot of what the window says it is showing |
//! | `worker` | Runs a replay on another thread, for `chart`, `tracks`, `causes`, `compare` and `checks` |

mod address;
mod breakpoints;
mod causes;
mod chart;
mod checks;
mod command;
mod compare;
mod engine;
mod ghost;
mod handle;
mod lists;
mod look;
mod naming;
mod pacer;
mod session;
mod snapshot;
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
pub use command::{Change, Command, Direction, Options, Pacing, Reach, Unit, View};
pub use compare::{Difference, Parting};
pub use handle::Debugger;
pub use look::MOST_ENTITIES_TRACED_LIVE;
pub use snapshot::{
    Activity, Drawing, EntityRow, Event, Findings, FrameRecord, GhostKind, Inspected, Snapshot, TaskRow, Turn,
};
