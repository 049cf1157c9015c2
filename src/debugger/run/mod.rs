//! Where the game stands and how it moves: running, stepping, seeking, breakpoints, and following an attached game.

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
