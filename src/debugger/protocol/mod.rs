//! What the window and the simulation thread say to each other. All of it is plain data, so the thread may be in another
//! process.

pub mod address;
pub mod client;
pub mod command;
pub mod news;
mod shapes;
pub mod snapshot;
