//! The means of every test: replays within a budget, one call with a field changed, and what counts as a difference.
//! It may touch `report`.

pub mod compare;
mod field;
mod parallel;
mod progress;
mod replayer;
mod trial;

pub use field::{ALIVE, Field, Key, pattern, thing, top};
pub use progress::Progress;
pub use replayer::{Context, Replayer, Runner, Traced};
pub use trial::{Effect, Trial};
