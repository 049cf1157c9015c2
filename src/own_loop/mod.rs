//! This project's own loop as an [`Engine`](crate::engine::Engine), like any other.

mod code_lines;
mod recording_file;

// These make a stretch of its play a subject for `check`.
mod baseline;
mod bulk;
mod moves;
mod order;
mod remedies;
mod run;
mod subject;

mod checking;
mod engine;

pub use checking::{assert_no_findings, check, check_file, explore};
pub use recording_file::{header, open, open_text, records};
