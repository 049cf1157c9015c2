//! Hooks the three functions by which Rust code gets random bytes from Windows, so that a replay gets the bytes that
//! the recorded game got. `fill` answers from this thread's seeded sequence. On a thread that has none it returns
//! false, and Windows answers. This is built only with the Cargo feature `seeded-entropy`.

use std::sync::Once;

use tickscope::engine_api::Module;
use tickscope::engine_api::imports::{self, StandIn};
use tickscope::stand_ins;

use super::fill;

/// Patches the game's import tables, on the first call only. If that fails, `record` warns that `rand` will not repeat.
pub fn redirect() {
    static REDIRECTED: Once = Once::new();
    REDIRECTED.call_once(|| {
        // Each hook returns its function's code for success if `fill` does, and otherwise calls the real function.
        let stand_ins = stand_ins! { |real|
            ProcessPrng(buffer: *mut u8, length: usize) -> i32 where fill(buffer, length) => 1;
            BCryptGenRandom(algorithm: usize, buffer: *mut u8, length: u32, flags: u32) -> i32
                where fill(buffer, length as usize) => 0;
            SystemFunction036(buffer: *mut u8, length: u32) -> u8 where fill(buffer, length as usize) => 1;
        };
        // SAFETY: the signatures are Windows's own.
        let _ = unsafe { imports::redirect(&Module::of_the_game(), &stand_ins) };
    });
}
