//! The past of a run: a journal of dts and edits, keyframes to replay it from, and its file form.

#[cfg(feature = "cli")]
mod cues;
mod journal;
#[cfg(feature = "cli")]
mod keyframes;
#[cfg(feature = "cli")]
mod past;
mod recording;
#[cfg(feature = "cli")]
mod why;

#[cfg(feature = "cli")]
pub use cues::Cues;
pub use journal::Journal;
#[cfg(feature = "cli")]
pub use past::History;
#[cfg(feature = "cli")]
pub use recording::Recording;
#[cfg(feature = "cli")]
pub use recording::open_text;
pub use recording::{Checkpoint, Opened, Verifier, header, open, records};
#[cfg(feature = "cli")]
pub use why::{Cause, Happening};
