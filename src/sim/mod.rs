//! The loop: clock, tasks, fixed steps, tiers, entities, input and drawing.
//!
//! A frame is a pure function of a [`World`], a dt and the input queued in it. Nothing here reads a wall clock
//! (but to time tasks for a watcher), keeps global state, or iterates in hash order.

// Each uses only those above it.
mod time;

mod spec;

mod cursor;

mod entities;
mod observe;
mod tasks;

mod world;

mod api;
mod frame;
mod save;

mod host;

pub use crate::guard::guarded;
#[cfg(any(feature = "cli", feature = "attach"))]
pub use crate::subject::{Call, Life, Write};
pub use crate::subject::{Color, Party, Shape};
#[cfg(feature = "script")]
pub use api::{Assignment, Part};
#[cfg(any(feature = "cli", feature = "attach"))]
pub use observe::Beacon;
pub use observe::{Canvas, Probe, Sieve};
pub use save::{Fingerprint, Frozen};
#[cfg(any(feature = "attach", feature = "script"))]
pub use spec::Hook;
pub use spec::{Builtin, EntityOptions, EntitySpec, Flow, Running, Setup, TaskOptions, TaskSpec, check_name};
pub use time::{
    Action, Clock, Flicks, InputEvent, POINTER_AXES, Pace, SECOND, Tier, TierDt, TierTimer, Tiers, as_seconds,
    checked_seconds, flicks, period, seconds,
};
#[cfg(feature = "script")]
pub use world::Script;
pub use world::{Catalog, Cx, Entity, Kinds, Task, World, short_type_name};
#[cfg(feature = "attach")]
pub use {
    crate::subject::Source,
    host::{EntityInfo, Page, TaskInfo},
    observe::{FrameStats, Listed, LogLine, Occurrences, Walk},
    world::Kind,
};
