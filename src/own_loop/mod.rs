//! Connects tickscope's own game loop (`sim`, as opposed to Bevy's) to the tools, by making it an
//! [`Engine`](crate::engine::Engine). That is the interface through which the commands, the editor and the bug finder
//! `check` work on any game. The loop's recording format is here too, as are the public functions that check a game
//! from its tests.

mod code_lines;
mod recording_file;

// These let `check` replay a range of frames with changes, and propose fixes. It sees them as one `Subject`.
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
