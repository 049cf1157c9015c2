//! Takes the place of `entropy` on the systems whose own random bytes cannot be made to repeat.

pub fn seed(_: u64) {}

pub fn position() -> Option<u64> {
    None
}
