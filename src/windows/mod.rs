//! What several parts of tickscope need of Windows: to put their own functions in the place of the system's, and to tell
//! one user from another.

#![expect(unsafe_code, reason = "Windows's functions have no safe wrappers")]

#[cfg(target_pointer_width = "64")]
mod imports;
#[cfg(target_pointer_width = "64")]
mod modules;
#[cfg(feature = "attach")]
mod users;

#[cfg(feature = "attach")]
pub use users::{for_this_user_alone, user_of};
#[cfg(target_pointer_width = "64")]
pub use {
    imports::{Match, Redirection, redirect},
    modules::Module,
};
