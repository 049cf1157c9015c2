//! Carries a run's commands and news between a game's process and the editor's, over a local socket.

// Each uses only those above it.
mod wire;

mod sockets;

mod server;

mod client;

pub use client::{Listening, Remote, connect, list};
pub use server::{Past, Server};
pub use sockets::folder_of_user;

#[cfg(test)]
pub mod tests;
