//! The interface between `check` and a game engine: the traits that an engine implements, and the types in which calls,
//! experiments and drawings are described. It may use `value`. Some engines cannot clone a world or stop one inside a
//! frame, so nothing here needs either: an experiment is data, and the engine runs it.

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
