//! Plain data that describes a game, with none of its code. It may touch `time`.

mod hooks;
mod options;
mod setup;

pub use hooks::{Builtin, Flow, Hook};
pub use options::{EntityOptions, TaskOptions, check_name};
pub use setup::{EntityProgress, EntitySpec, Origin, Running, Setup, TaskProgress, TaskSpec};
