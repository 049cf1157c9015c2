//! What the editor and the debugger, which runs the game, send each other. The messages are plain data, so the
//! debugger may be a thread of the editor or a part of an attached game's process.
//!
//! The editor's `client` sends a `command`, such as "step" or "seek", and gets `news` back: events, log lines, and a
//! `snapshot` of all that the panels show. `address` names a moment or a field, and `shapes` serializes drawings.

pub mod address;
pub mod client;
pub mod command;
pub mod news;
mod shapes;
pub mod snapshot;
