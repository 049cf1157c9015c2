//! Helpers for Windows. `modules` reads the headers of the program and its DLLs, so that their imports can be hooked
//! and their statics saved. `users` keeps other users from attaching an editor to a running game.

#![expect(unsafe_code, reason = "Windows's functions have no safe wrappers")]

#[cfg(target_pointer_width = "64")]
mod modules;
#[cfg(feature = "attach")]
mod users;

#[cfg(target_pointer_width = "64")]
pub use modules::Module;
#[cfg(feature = "attach")]
pub use users::{for_this_user_alone, user_of};
