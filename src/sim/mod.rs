//! Implements tickscope's own game loop: the clock, tasks, fixed steps, tiers, entities, input and drawing. `Game`
//! plays frames with it, and the debugger and `check` replay them.
//!
//! A frame is a pure function of a [`World`], a dt and the input queued in it. Nothing here reads a wall clock
//! (except to time tasks and calls for the editor), keeps global state, or iterates in hash order.
//!
//! A *kind* is the type of an entity or a task: a Rust struct or a script. A *task* is code that runs at its *sort*, a
//! number that orders it within the frame. A *hook* is a method that the loop calls, such as `update`, and a *call* is
//! one run of a hook or a task. A *pass* calls one hook on the whole entity list. An entity's *tier* says how often it
//! is updated.

// Each module uses only those above it.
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
pub use crate::subject::{Actor, Call, Color, Image, LifecycleEvent, Shape, Write};
pub use host::{EntityFilter, EntityInfo, Page, TaskInfo};
pub use observe::{Canvas, Delays, FrameOutput, FrameStats, LineStepper, Probe, TaskCost, TraceFilter};
#[cfg_attr(not(feature = "editor"), allow(unused_imports, reason = "only the tools name these"))]
pub use observe::{CurrentCall, Listed, LogLine, Occurrences};
pub use save::{Fingerprint, Frozen};
pub use spec::{Builtin, EntityOptions, EntitySpec, Flow, Running, Setup, TaskOptions, TaskSpec, check_name};
pub use time::{
    Action, Clock, Flicks, InputEvent, POINTER_AXES, SECOND, Tier, TierDt, TierTimer, Tiers, as_seconds,
    checked_seconds, flicks, period, seconds, steady_dt,
};
pub use world::plain::{
    AnyState, Function, InputControls, InputLayout, ListChangers, PlainGame, Program, generator_names,
};
pub use world::{Catalog, Cx, Entity, Kind, Kinds, Task, World, short_type_name};
#[cfg(feature = "script")]
pub use {
    api::for_scripts::{Assignment, Part},
    world::Script,
};
