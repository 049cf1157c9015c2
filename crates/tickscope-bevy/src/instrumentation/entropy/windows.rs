//! Stands in for the three functions by which Rust code gets random bytes from Windows, so that a replay gets the bytes
//! that live play got. On a thread that has not been seeded, `fill` refuses, and Windows answers.

use std::sync::Once;

use tickscope::engine_api::Module;
use tickscope::engine_api::imports::{self, StandIn};
use tickscope::stand_ins;

use super::fill;

/// Only the first call does anything. If it fails, `warn_unless_seeded` says so.
pub fn redirect() {
    static REDIRECTED: Once = Once::new();
    REDIRECTED.call_once(|| {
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
