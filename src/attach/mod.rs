//! Lets the editor debug a game that runs in its own window and process, as `tickscope attach` does. The debugger runs
//! inside the game's process, since only that has the game's code. This module carries commands to it, and its
//! snapshots and events back, over a local socket between a `server` in the game and a `client` in the editor.

// Each module uses only those above it.
mod wire;

#[cfg_attr(target_family = "wasm", path = "no_sockets.rs")]
mod sockets;

mod server;

mod client;

pub use client::{Listening, Remote, connect, list};
pub use server::{GameHistory, Server};
#[cfg(not(target_family = "wasm"))]
pub use sockets::listen;
pub use sockets::{dial, folder_of_user};

#[cfg(test)]
pub mod tests;
