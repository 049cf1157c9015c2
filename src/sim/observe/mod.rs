//! What watches a frame or leaves it, without being state: the probe, the drawing, the log and panics.
//! It may touch `time`, `spec` and `cursor`.

mod canvas;
mod guard;
mod probe;
mod watch;

pub use canvas::{Canvas, Color, Shape};
pub use guard::guarded;
pub use probe::{Call, Life, Line, Open, Party, Probe, Read, Source, Write};
#[cfg(feature = "editor")]
pub use watch::Beacon;
pub use watch::{FrameStats, LogLine, TaskCost, Watch};
