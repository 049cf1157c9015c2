//! The stub for platforms without watchpoints: all but Linux and Windows on x86-64.
//!
//! The real `watch` finds the Rust statements that store to a field during a call of game code, and `hold_a_copy` forks
//! the process for a debugger. Here both return `None` without making the call. So `tickscope why` gives only an
//! approximate place for a write, and says so, and `tickscope debug` fails with an error.

use super::{AddressRange, StoreLog};

pub const IS_SUPPORTED: bool = false;

pub fn watch(_: &AddressRange, _: &mut dyn FnMut(), _: &dyn Fn() -> Option<AddressRange>) -> Option<StoreLog> {
    // This keeps the constant from being reported as dead code.
    let _ = super::MOST_STORES;
    None
}

pub fn hold_a_copy(_: &mut dyn FnMut()) -> Option<u32> {
    None
}
