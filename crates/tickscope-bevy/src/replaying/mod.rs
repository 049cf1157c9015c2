//! Bevy as an engine for the commands and the editor. This side runs no game code: it starts replays as processes, copies
//! them, and steers them.

// Each uses only those above it.
mod advice;
mod cores;
mod launcher;

mod game;
mod process;

mod copy;
mod journal;

mod run;
mod subject;

mod engine;

pub use engine::open;
pub use journal::{events_of, history_so_far};
