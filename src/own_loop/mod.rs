//! Makes tickscope's own game loop an [`Engine`](crate::engine::Engine), which is the interface through which the
//! commands, the editor and `check` work on any game. It also has that loop's recording format, and the public
//! functions that check a game from its tests.

mod code_lines;
mod recording_file;

// These present a range of played frames to `check`, as a `Subject`.
mod baseline;
mod keyframes;
mod moves;
mod order;
mod plain_advice;
mod remedies;
mod run;
mod skipped_fields;
mod source;
mod subject;

mod checking;
mod engine;

pub use checking::{assert_no_findings, check, check_file, explore};
pub use recording_file::{header, open, open_text, records};
