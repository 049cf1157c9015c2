//! The tools that run `check` many times over: a bot that plays the game to reach more bugs (`explore`), the search for
//! a small recording that reproduces a finding (`shrink`), and the applying of every confirmed fix (`fix_all`). The
//! `check` command and the editor call them, on any engine.

mod bot;
mod coverage;
mod fixing;
mod plays;
mod repro;

pub use fixing::{edits_of, fix_all};
pub use plays::explore;
pub use repro::shrink;
