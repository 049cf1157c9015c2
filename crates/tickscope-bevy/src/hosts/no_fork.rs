//! Takes the place of `fork` on the systems where a replay cannot be forked.

pub fn fork() -> Option<u32> {
    None
}
