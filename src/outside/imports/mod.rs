//! Hooks functions of the operating system, on Windows and macOS. A program calls them through a table of addresses,
//! its imports, so it is enough to point an entry at a function of ours, called a stand-in. No code is rewritten.
//!
//! The sandbox uses this to keep a replay from writing files, and `tickscope-bevy` to take snapshots of a game's
//! memory.

#![expect(unsafe_code, reason = "it changes the tables of the running program")]

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(windows), path = "macos.rs")]
mod system;

pub use system::redirect;
#[cfg(windows)]
pub(super) use system::redirect_by_address;

/// A hook for one function of the operating system. `stand_ins!` makes these, and `redirect` installs them.
pub struct StandIn {
    /// The name of the hooked function.
    pub name: &'static str,
    /// The address of our function.
    pub address: usize,
    /// Receives the address of the original function.
    pub real: &'static std::sync::atomic::AtomicUsize,
}

/// Makes a `Vec` of `StandIn`s, a type that the caller must have imported. Each entry has this form:
///
/// ```text
/// name(argument: Type, ..) -> Result where condition => answer;
/// ```
///
/// A call of `name` returns `answer` if the condition holds, or if there is none. Otherwise the original function runs.
///
/// The list begins with `where condition;`, which then applies to every entry, or with `|real|`, which is the name by
/// which an answer can call the original function. Conditions and answers are in an `unsafe` block.
#[doc(hidden)]
#[macro_export]
macro_rules! stand_ins {
    (where $common:expr; $($entries:tt)*) => { $crate::stand_ins!(@real, $common; $($entries)*) };
    (|$real:ident| $($entries:tt)*) => { $crate::stand_ins!(@$real, true; $($entries)*) };
    (@$real:ident, $common:expr;
        $($name:ident($($argument:ident: $type:ty),*) -> $result:ty $(where $condition:expr)? => $answer:expr;)*
    ) => {
        vec![$({
            static REAL: ::std::sync::atomic::AtomicUsize = ::std::sync::atomic::AtomicUsize::new(0);
            unsafe extern "system" fn stand_in($($argument: $type),*) -> $result {
                // SAFETY: `redirect` stores the address before anything can call this function, and its caller vouches
                // for the signature.
                unsafe {
                    let $real = ::std::mem::transmute::<usize, unsafe extern "system" fn($($type),*) -> $result>(
                        REAL.load(::std::sync::atomic::Ordering::Relaxed),
                    );
                    if $common $(&& $condition)? { $answer } else { $real($($argument),*) }
                }
            }
            StandIn { name: stringify!($name), address: stand_in as *const () as usize, real: &REAL }
        }),*]
    };
}
