//! Defines `World`, which holds a game's whole state and its code, and the operations that keep that state consistent.
//! Running a frame is left to `frame`. This module may use `time`, `spec`, `cursor`, `entities`, `tasks` and `observe`.
//!
//! `parts`, `kinds`, `column`, `cells` and `plain` depend on each other: a world holds one column of entity states for
//! each kind, and a column calls its kind's code with a borrow of that world.

mod append_list;
mod cells;
mod column;
mod kinds;
mod lifecycle;
mod marks;
mod parts;
mod pending;
pub mod plain;
mod script_usage;
mod settings;
mod tracing;
mod values;

pub use cells::{AnyColumn, Cells, Row, SingleCell, mixed_pass};
pub use column::Scripted;
pub use kinds::{Catalog, Entity, Kind, Kinds, Script, Task, short_type_name};
pub use parts::{Core, Cx, State, World, alert};
pub use settings::LoopSettings;
pub use values::column_and_row;
