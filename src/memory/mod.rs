//! Watches the memory of a call into game code, to learn which statements store to a field, and holds a call for a debugger.
//! Each operating system has a file of its own, and all have the same functions.

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "linux.rs")]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "none.rs")]
mod system;

pub use system::{IS_SUPPORTED, address_of, hold_a_copy, watch};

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
