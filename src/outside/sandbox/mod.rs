//! What each operating system can do to keep a thread from changing anything outside its process.
//!
//! Each system has a file with the same functions. A thread that has entered the sandbox can never leave it.

#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux.rs")]
#[cfg_attr(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))), path = "none.rs")]
mod system;

pub use system::with_real_sockets;
pub use system::{enter, is_inherited, report_exits};
