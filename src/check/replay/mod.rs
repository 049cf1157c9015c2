//! The tools with which every test experiments on a recorded game: replays that are charged to a budget (`replayer`),
//! replays of one call with a field changed (`trial`), and comparisons of the results (`compare`). Of the rest of
//! `check`, it may use only `report`.

pub mod compare;
mod field;
mod parallel;
mod progress;
mod replayer;
mod trial;

pub use field::{ALIVE, Field, Key, WHOLE, pattern, top, without_axis};
pub use progress::Progress;
pub use replayer::{Context, Replayer, Runner, SuspectedBug, Traced};
pub use trial::{Effect, Trial};
