//! What builds on whole checks: a bot that plays the game, the search for a small file that shows a finding, and making
//! every fix. All of it works on any engine.

mod bot;
mod fixing;
mod plays;
mod reach;
mod repro;

pub use fixing::{edits_of, fix_all};
pub use plays::explore;
pub use repro::shrink;
