//! Plain data that describes a game, with none of its code. It may touch `time`.

mod builtin;
mod options;
mod setup;

pub use crate::subject::{Flow, Hook};
pub use builtin::Builtin;
pub use options::{EntityOptions, TaskOptions, check_name};
pub use setup::{EntityProgress, EntitySpec, Origin, Running, Setup, TaskProgress, TaskSpec};
