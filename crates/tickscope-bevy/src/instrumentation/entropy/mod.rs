//! Makes the operating system's random bytes repeatable, so that a game with unseeded random numbers can be replayed.
//! `randomness.rs` uses this for the Cargo feature `seeded-entropy`.
//!
//! `rand`, `uuid` and the standard library all end up in a few functions of the OS, and none has a switch that works
//! without changing how the game is built. So those functions are hooked. Until [`seed`] is called, and on every other
//! thread, the OS answers.

#![expect(unsafe_code, reason = "it stands in for functions of the system")]

use std::cell::Cell;

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(windows), path = "linux.rs")]
mod os;

thread_local!(static STREAM: Cell<Option<u64>> = const { Cell::new(None) });

/// From now on, this thread's random bytes are a fixed sequence that depends only on `seed`.
pub fn seed(seed: u64) {
    #[cfg(windows)]
    os::redirect();
    STREAM.set(Some(seed));
}

/// The state of this thread's sequence, which changes whenever bytes are taken. `None` if it was never seeded.
pub fn position() -> Option<u64> {
    STREAM.get()
}

/// Fills a buffer from this thread's sequence. Returns false if it has none.
///
/// # Safety
/// `buffer` must have room for `length` bytes.
unsafe fn fill(buffer: *mut u8, length: usize) -> bool {
    let Ok(Some(mut state)) = STREAM.try_with(Cell::get) else { return false };
    for start in (0..length).step_by(8) {
        state = tickscope::engine_api::mix(state, 0);
        // SAFETY: no byte at or past `length` is written.
        unsafe { buffer.add(start).copy_from_nonoverlapping(state.to_le_bytes().as_ptr(), 8.min(length - start)) };
    }
    STREAM.set(Some(state));
    true
}
