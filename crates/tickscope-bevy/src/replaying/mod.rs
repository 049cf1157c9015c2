//! Makes a Bevy game an engine that tickscope's commands and editor can work on. This is the controlling side, and it
//! runs no game code: it starts replays as separate processes, copies them, and sends them requests.

// Each module uses only those above it.
mod advice;
mod cores;
mod cost;
mod launcher;
mod process;

mod game;
mod running;

mod copy;
mod journal;

mod fixes;
mod run;

mod first_pass;
mod subject;

mod engine;

pub use engine::open;
pub use journal::{events_of, history_so_far};
#[cfg(feature = "window")]
pub use {
    copy::{GameCopy, RequestLog},
    game::RecordedGame,
    running::RunningReplay,
};
