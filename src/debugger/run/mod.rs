//! The simulation thread and its state: running, stepping, seeking, breakpoints, and following an attached game. The
//! editor starts it through `Host`.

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
