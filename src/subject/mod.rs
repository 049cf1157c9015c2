//! The interface between `check`, which finds bugs by replaying a game with one thing changed, and the engine that runs
//! the game (our own loop, or Bevy). It has the traits that an engine implements, and the types that describe calls,
//! experiments and drawings. It may use `value`.
//!
//! Some engines cannot clone a world or stop one in the middle of a frame, so nothing here needs either: `check`
//! describes an experiment as data, and the engine runs it.

mod abilities;
mod call;
mod engine;
mod experiment;
mod shape;
mod statements;
mod time;

pub use abilities::Abilities;
pub use call::{Actor, Call, CallId, Flow, Hook, LifecycleEvent, Line, Lines, Read, Role, Source, Write};
pub use engine::{
    DEFAULT_LEAST_WORK, FailedFrame, Failure, Fit, Frame, Play, Problem, Reordering, RuleResult, Run, Subject, Tie,
    TiedBy, Untested,
};
pub use experiment::{Change, Focus, Patch, Shift, Shifter, TraceLevel, either_way};
pub use shape::{Color, Image, Shape};
pub use statements::{CallInspection, InspectionResult, Statement};
pub use time::{Flicks, SECOND, flicks, period, seconds};
