//! Carries a run's commands and news between a game's process and the editor's, over a local socket.

// Each uses only those above it.
mod wire;

mod sockets;

mod server;

mod client;

pub use client::{Listening, Remote, connect, list};
pub use server::{Knock, Seed, Server};
pub use sockets::folder_of_user;
pub use wire::PATIENCE;

#[cfg(test)]
pub mod tests;
