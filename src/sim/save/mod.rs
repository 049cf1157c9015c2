//! Between a world and plain data: loading, saving and the hash. It may touch `world` and all that `world` may.

mod fingerprint;
mod frozen;
mod load;
mod snapshot;

pub use fingerprint::Fingerprint;
pub use frozen::Frozen;
