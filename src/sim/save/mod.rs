//! Converts between a world and plain data, to load scenes, write saves and hash the state. It also makes the flight
//! recorder's copies of a world. This module may use `world` and everything that `world` may.

mod fingerprint;
mod frozen;
mod load;
mod snapshot;

pub use fingerprint::Fingerprint;
pub use frozen::Frozen;
