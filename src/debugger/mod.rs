//! The editor's back end. It runs a game on a thread of its own, so that a slow or hung game cannot freeze the editor.
//! Commands such as "step" or "seek" go in, and snapshots of all that the panels show come out.
//!
//! It knows neither egui nor any one engine. The game is a [`Simulation`](crate::engine::Simulation), here or in the
//! process of an attached game.
//!
//! | Folder | Holds |
//! |---|---|
//! | `protocol` | The plain data that passes between the editor and the thread, and the editor's end of that |
//! | `run` | Running, stepping, seeking, breakpoints, and the ghost (a second run to compare with) |
//! | `panels` | What each panel shows, worked out for the point on the timeline that the user is at |

mod panels;
mod protocol;
mod run;

#[cfg(test)]
mod tests;

pub use panels::MOST_ENTITIES_TRACED_LIVE;
pub use panels::cards::{CheckSummary, FindingCard, Findings};
pub use panels::causes::{CauseRow, Causes, LIFE};
pub use panels::chart::{Chart, ChartColumn, ChartMark, ChartRow};
pub use panels::compare::{Difference, Divergence};
pub use panels::costs::{Cost, Costs};
pub use panels::plots::Plot;
pub use panels::query::Query;
pub use panels::table::Table;
pub use protocol::address::{FieldAddress, Moment};
pub use protocol::client::Debugger;
pub use protocol::command::{
    Command, Direction, EditGroup, EditScope, EntityListQuery, Options, Pacing, TableView, Unit, View,
};
pub use protocol::news::{Event, News, RunHandle};
pub use protocol::snapshot::{
    Activity, Drawing, EntityRow, Fault, FrameRecord, GhostKind, GhostView, Inspected, NextLine, Snapshot, TaskRow,
};
pub use run::breakpoints::{Breakpoint, Condition};
pub use run::game_link::{FromGame, GameEnd, GameLink, Gate, Rewritten, ToGame};
pub use run::host::{Host, RunSource};
pub use run::watchdog::Stuck;

pub use crate::engine::{CallStatus, CodeLine, HELPERS, KindOutline, Outline};
