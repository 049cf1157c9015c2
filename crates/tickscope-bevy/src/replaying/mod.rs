//! The process that asks the questions. It runs no game code: it starts replays, copies them, and steers them.

mod advice;
mod cores;
mod game;
mod guest;
mod keyframes;
mod launcher;
mod process;
mod run;
mod subject;

pub use guest::{follow, open};
