//! The stub for the module `entropy`, on every platform but Linux with glibc and 64-bit Windows.
//!
//! A replay must get the random numbers that the recorded game got. So, with the Cargo feature `seeded-entropy`, the
//! real module hooks the OS functions from which `rand` and `uuid` take their random bytes, and answers from a seed.
//! Here, as on macOS, those bytes stay random. A game that uses unseeded `rand` will then not replay, and `record`
//! warns of that. `fastrand` is seeded directly, and still repeats.

/// Does nothing. The real one makes this thread's random bytes a fixed sequence.
pub fn seed(_: u64) {}

/// Always returns `None`, for "not seeded". The real one returns the state of that sequence, which the caller compares
/// before and after a system to see whether it took random bytes.
pub fn position() -> Option<u64> {
    None
}
