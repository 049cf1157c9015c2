//! Implements the methods of [`Cx`](super::world::Cx), the context that an entity's hook or a task is given. They are
//! everything that running game code can ask and do. This module may use `world` and everything that `world` may.

mod fields;
#[cfg(feature = "script")]
pub mod for_scripts;
mod lookups;
mod requests;
mod time_and_input;
