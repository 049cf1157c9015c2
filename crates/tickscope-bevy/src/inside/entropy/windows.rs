//! Stands in for the three functions by which Rust code gets random bytes from Windows.

use std::sync::Once;

use tickscope::redirect_imports;
use tickscope::seam::windows::{Match, Module};

use super::fill;

/// Only the first call does anything. If it fails, `warn_unless_seeded` says so.
pub fn redirect() {
    static REDIRECTED: Once = Once::new();
    // SAFETY: the signatures are Windows's own.
    REDIRECTED.call_once(|| unsafe {
        let _ = redirect_imports!(&Module::of_the_game(), Match::Name, |real| {
            fn ProcessPrng(buffer: *mut u8, length: usize) -> i32 {
                if fill(buffer, length) { 1 } else { real(buffer, length) }
            }
            fn BCryptGenRandom(algorithm: usize, buffer: *mut u8, length: u32, flags: u32) -> i32 {
                if fill(buffer, length as usize) { 0 } else { real(algorithm, buffer, length, flags) }
            }
            fn SystemFunction036(buffer: *mut u8, length: u32) -> u8 {
                if fill(buffer, length as usize) { 1 } else { real(buffer, length) }
            }
        });
    });
}
