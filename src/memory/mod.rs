//! Answers "which Rust statement wrote `player.x`?" with a watchpoint: `watch` runs one call of game code, and takes a
//! backtrace at each store to the field. `hold_a_copy` forks the process just before a call, for gdb or lldb to attach
//! to. Each operating system has its own file with these functions.

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "linux.rs")]
#[cfg_attr(all(windows, target_arch = "x86_64"), path = "windows.rs")]
#[cfg_attr(not(all(any(target_os = "linux", windows), target_arch = "x86_64")), path = "none.rs")]
mod system;

pub use system::{IS_SUPPORTED, hold_a_copy, watch};

/// The most stores that are logged. If there are more, the first ones and the last are kept.
const MOST_STORES: usize = 24;

/// The memory that a field or a variable occupies.
pub type AddressRange = std::ops::Range<usize>;

/// What became of the watched bytes during a call.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct StoreLog {
    /// The bytes after each instruction that changed them, with the backtrace of that instruction.
    pub stores: Vec<(Vec<u8>, String)>,
    /// Where the field was when the call returned. It moves if, say, the `Vec` that holds it is reallocated.
    pub moved_to: Option<AddressRange>,
}

/// The address of `value`, or of its target if it is itself a reference. Serde passes a list's items as `&&T`.
#[expect(unsafe_code, reason = "nothing else can tell a reference from other types")]
pub fn address_of<T: ?Sized>(value: &T) -> usize {
    if std::any::type_name::<T>().starts_with('&') && size_of_val(value) == size_of::<usize>() {
        // SAFETY: `value` is a reference of one word, which is an address.
        return unsafe { std::ptr::from_ref(value).cast::<usize>().read_unaligned() };
    }
    std::ptr::from_ref(value).addr()
}
