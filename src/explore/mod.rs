//! The tools that run whole checks many times: a bot that plays the game, the search for a small file that shows a
//! finding, and the making of every fix. The `check` command and the editor call them, on any engine.

mod bot;
mod coverage;
mod fixing;
mod plays;
mod repro;

pub use fixing::{edits_of, fix_all};
pub use plays::explore;
pub use repro::shrink;
