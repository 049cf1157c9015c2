//! Implements the methods of [`Cx`](super::world::Cx), which are everything that running game code can ask and do. This
//! module may use `world` and everything that `world` may.

#[cfg(feature = "script")]
mod assignment;
mod fields;
#[cfg(feature = "script")]
mod for_scripts;
mod lookups;
mod requests;
mod time_and_input;

#[cfg(feature = "script")]
pub use assignment::{Assignment, Part};
