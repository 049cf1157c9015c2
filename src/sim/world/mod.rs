//! A game's whole state with its code, and the changes that keep it whole. It runs no frame, and may touch `time`,
//! `spec`, `cursor`, `entities`, `tasks` and `observe`.
//!
//! `parts`, `kinds`, `column` and `cells` need each other: a world holds columns, which call a kind's code with a borrow of
//! that world.

mod cells;
mod column;
mod kinds;
mod lifecycle;
mod marks;
mod notes;
mod parts;
mod pending;
mod rules;
mod shelf;
mod values;

pub use cells::{AnyColumn, Cells, Row, Single, mixed_pass};
pub use column::Scripted;
pub use kinds::Kind;
pub use kinds::{Catalog, Entity, Kinds, Script, Task, short_type_name};
pub use parts::{Core, Cx, State, World, alert};
pub use rules::Rules;
pub use values::live;
#[cfg(feature = "script")]
pub use values::value_of;
