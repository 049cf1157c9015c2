//! Holds what watches a frame, and what a frame produces. None of it is game state, so looking at a game cannot change
//! it. Of the rest of `sim`, this module may import only `time`, `spec` and `cursor`.
//!
//! - `output` gathers it all for one world, with the log and the counts of input, spawns and kills.
//! - `canvas` collects the shapes that the game draws.
//! - `probe` records each call into game code during a replay, with what it read and wrote (`CallInProgress`).
//! - `trace_filter` limits that record to a sample of a large game's entities.
//! - `line_stepper` stops a replay before a chosen line of a script.
//! - `delays` leaves chosen code out of some frames, so that `check` can try it alone at a lower frame rate.
//! - `current_call` tells another thread whose code is running, so that a hang can be named.

mod canvas;
mod current_call;
mod delays;
mod line_stepper;
mod output;
mod probe;
mod trace_filter;

pub use canvas::Canvas;
pub use current_call::CurrentCall;
pub use delays::Delays;
pub use line_stepper::LineStepper;
pub use output::{FrameOutput, FrameStats, Listed, LogLine, Occurrences, TaskCost};
pub use probe::{CallInProgress, Probe};
pub use trace_filter::TraceFilter;
