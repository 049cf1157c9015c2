//! The tools that every test uses: replays within a budget, replays of one call with a field changed, and comparisons
//! of the results. Of the rest of `check`, it may use only `report`.

pub mod compare;
mod field;
mod parallel;
mod progress;
mod replayer;
mod trial;

pub use field::{ALIVE, Field, Key, pattern, top, without_axis};
pub use progress::Progress;
pub use replayer::{Context, Replayer, Runner, SuspectedBug, Traced};
pub use trial::{Effect, Trial};
