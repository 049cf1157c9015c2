//! For the systems on which memory cannot be watched yet.

use super::{Span, Watched};

pub const IS_SUPPORTED: bool = false;

pub fn address_of<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}

pub fn watch(_: &Span, _: &mut dyn FnMut(), _: &dyn Fn() -> Option<Span>) -> Option<Watched> {
    None
}

pub fn hold_a_copy(_: &mut dyn FnMut()) -> Option<u32> {
    None
}
