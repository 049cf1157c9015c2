//! The past of a run: a journal of dts and edits, keyframes to replay it from, and its file form.

#[cfg(any(feature = "cli", feature = "attach"))]
mod cues;
mod journal;
#[cfg(any(feature = "cli", feature = "attach"))]
mod keyframes;
#[cfg(any(feature = "cli", feature = "attach"))]
mod past;
mod recording;
#[cfg(any(feature = "cli", feature = "attach"))]
mod why;

#[cfg(any(feature = "cli", feature = "attach"))]
pub use cues::Cues;
pub use journal::Journal;
#[cfg(any(feature = "cli", feature = "attach"))]
pub use past::History;
#[cfg(any(feature = "cli", feature = "attach"))]
pub use recording::Recording;
#[cfg(any(feature = "cli", feature = "attach"))]
pub use recording::open_text;
pub use recording::{Checkpoint, Opened, Verifier, header, open, records};
#[cfg(feature = "attach")]
pub use why::calls_that_change;
#[cfg(any(feature = "cli", feature = "attach"))]
pub use why::{Cause, Happening};
