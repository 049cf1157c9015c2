//! This module lets the editor debug a game in another process. It carries the debugger's commands and news over a
//! local socket, between a server in the game and a client in the editor.

// Each module uses only those above it.
mod wire;

mod sockets;

mod server;

mod client;

pub use client::{Listening, Remote, connect, list};
pub use server::{GameHistory, Server};
pub use sockets::folder_of_user;

#[cfg(test)]
pub mod tests;
