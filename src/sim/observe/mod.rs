//! What watches a frame or leaves it, without being state: the probe, the drawing and the log.
//! It may touch `time`, `spec` and `cursor`.

mod beacon;
mod canvas;
mod probe;
mod sieve;
#[cfg(feature = "attach")]
mod walk;
mod watch;

pub use beacon::Beacon;
pub use canvas::Canvas;
pub use probe::{Open, Probe};
pub use sieve::Sieve;
#[cfg(feature = "attach")]
pub use walk::Walk;
pub use watch::{FrameStats, Listed, LogLine, Occurrences, TaskCost, Watch};
