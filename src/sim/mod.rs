//! The loop: clock, tasks, fixed steps, tiers, entities, input and drawing.
//!
//! A frame is a pure function of a [`World`], a dt and the input queued in it. Nothing here reads a wall clock
//! (but to time tasks for a watcher), keeps global state, or iterates in hash order.

mod access;
mod call;
mod canvas;
mod column;
mod control;
mod cx;
mod frame;
mod guard;
mod input;
mod inspect;
mod kinds;
mod lifecycle;
mod load;
mod passes;
mod plan;
mod probe;
mod roster;
mod schedule;
mod settings;
mod snapshot;
mod spec;
mod tiers;
mod time;
mod watch;
mod world;

pub use canvas::{Canvas, Color, Shape};
pub use cx::Cx;
pub use guard::guarded;
pub use input::{Action, InputEvent, POINTER_AXES};
pub use inspect::{EntityInfo, TaskInfo};
pub use kinds::{Catalog, Entity, Flow, Hook, Kind, Kinds, Script, Task, short_type_name};
pub use probe::{Call, Life, Line, Party, Probe, Read, Source, Write};
pub use schedule::Builtin;
pub use settings::{Clock, Tier, TierDt, TierTimer, Tiers};
pub use spec::{EntityOptions, EntitySpec, Running, Setup, TaskOptions, TaskSpec, check_name, is_default};
pub use time::{Flicks, Pace, SECOND, as_seconds, checked_seconds, flicks, period, seconds};
pub use watch::{Beacon, FrameStats, LogLine, TaskCost};
pub use world::World;
