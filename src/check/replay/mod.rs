//! The means of every test: replays within a budget, one call with a field changed, and what counts as a difference.
//! It may touch `report`.

pub mod compare;
mod field;
mod lab;
mod parallel;
mod progress;
mod trial;

pub use field::{ALIVE, Field, Key, pattern, thing, top};
pub use lab::{Context, Lab, Runner, Traced};
pub use progress::Progress;
pub use trial::{Effect, Trial};
