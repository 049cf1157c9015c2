//! Holds a frame's observers and outputs, none of which is game state: the probe that traces calls, the drawing and the
//! log. This module may use `time`, `spec` and `cursor`.

mod canvas;
mod current_call;
mod delays;
mod probe;
mod trace_filter;
mod walk;
mod watch;

pub use canvas::Canvas;
pub use current_call::CurrentCall;
pub use delays::Delays;
pub use probe::{CallInProgress, Probe};
pub use trace_filter::TraceFilter;
pub use walk::Walk;
pub use watch::{FrameStats, Listed, LogLine, Occurrences, TaskCost, Watch};
