//! For the systems on which the stores to a field cannot be watched, and no call can be held for a debugger.

use super::{AddressRange, StoreLog};

pub const IS_SUPPORTED: bool = false;

pub fn watch(_: &AddressRange, _: &mut dyn FnMut(), _: &dyn Fn() -> Option<AddressRange>) -> Option<StoreLog> {
    let _ = super::MOST_STORES;
    None
}

pub fn hold_a_copy(_: &mut dyn FnMut()) -> Option<u32> {
    None
}
