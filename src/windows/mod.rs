//! What several parts of tickscope need to know of Windows: which code the program has loaded, and who runs a process.

#![expect(unsafe_code, reason = "Windows's functions have no safe wrappers")]

#[cfg(target_pointer_width = "64")]
mod modules;
#[cfg(feature = "attach")]
mod users;

#[cfg(target_pointer_width = "64")]
pub use modules::Module;
#[cfg(feature = "attach")]
pub use users::{for_this_user_alone, user_of};
