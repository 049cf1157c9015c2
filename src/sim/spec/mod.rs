//! Holds the plain data that describes a game, with none of its code. Scenes and saves are read into these types, and
//! `save` builds a world from them. This module may use `time`.

mod builtin;
mod options;
mod setup;

pub use crate::subject::{Flow, Hook};
pub use builtin::{Builtin, default_sort};
pub use options::{EntityOptions, TaskOptions, check_name};
pub use setup::{EntityProgress, EntitySpec, Origin, Running, Setup, TaskProgress, TaskSpec};
