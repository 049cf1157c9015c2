//! Keeps replays apart from the world outside the game: files, the network, other programs, clocks and the window.
//!
//! A replay must not change that world, so it runs in a sandbox. It cannot depend on that world either, so what live
//! play learns through [`ask`] is recorded, and a replay is given the same answers.

#[cfg(any(target_os = "macos", all(windows, target_pointer_width = "64")))]
pub mod imports;

mod answers;
mod asking;
mod replay_thread;
mod sandbox;

pub use answers::{Answer, Answers, FrameStart};
pub use asking::{Asking, ask, random_answers_given};
pub use replay_thread::{enter_sandbox, enter_sandbox_with_a_window, is_replay, sandboxed};
pub use sandbox::with_real_sockets;
