//! Holds a frame's observers and outputs, none of which is game state: the probe that traces calls, the drawing and the
//! log. This module may use `time`, `spec` and `cursor`.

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
