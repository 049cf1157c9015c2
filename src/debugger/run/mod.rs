//! The part of the debugger that moves through a game's timeline: running, stepping, seeking and breakpoints.
//!
//! The editor starts a `host`, which spawns the simulation `thread`. That owns the `session` (the game and its
//! history), and times frames with the `pacer`. `trace` finds where steps stop, `ghost` is a second run to compare
//! with, `game_link` follows a game that runs in its own loop, and `watchdog` notices hangs.

mod background_jobs;
pub mod breakpoints;
pub mod game_link;
mod ghost;
pub mod host;
mod pacer;
pub mod session;
mod thread;
pub mod trace;
pub mod watchdog;
