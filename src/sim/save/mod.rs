//! Between a world and plain data: loading, saving and the hash. It may touch `world` and all that `world` may.

mod load;
mod snapshot;
