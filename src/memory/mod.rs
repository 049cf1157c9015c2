//! Watches the memory of a call into game code, to learn which statements store to a field, and holds a call for a
//! debugger. Each operating system has a file of its own, and all have the same functions.

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "linux.rs")]
#[cfg_attr(all(windows, target_arch = "x86_64"), path = "windows.rs")]
#[cfg_attr(not(all(any(target_os = "linux", windows), target_arch = "x86_64")), path = "none.rs")]
mod system;

pub use system::{IS_SUPPORTED, hold_a_copy, watch};

/// Of more stores than this, the first ones and the last are kept.
const MOST_STORES: usize = 24;

/// The addresses of some bytes.
pub type AddressRange = std::ops::Range<usize>;

/// What became of the watched bytes during a call.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct StoreLog {
    /// The bytes after each instruction that changed them, with the backtrace of that instruction.
    pub stores: Vec<(Vec<u8>, String)>,
    /// Where the field was when the call returned. It moves if its list does.
    pub moved_to: Option<AddressRange>,
}

/// The address of `value`, or of what it refers to if it is a reference, as each item of a list is when serde gets it.
#[expect(unsafe_code, reason = "nothing else can tell a reference from other types")]
pub fn address_of<T: ?Sized>(value: &T) -> usize {
    if std::any::type_name::<T>().starts_with('&') && size_of_val(value) == size_of::<usize>() {
        // SAFETY: `value` is a reference of one word, which is an address.
        return unsafe { std::ptr::from_ref(value).cast::<usize>().read_unaligned() };
    }
    std::ptr::from_ref(value).addr()
}
