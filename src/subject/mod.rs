//! What `check` asks of any engine, and the words that they share. It may touch `value`.
//!
//! Some engines cannot clone a world or stop one inside a frame, so nothing here needs either: an experiment is data,
//! and the engine runs it.

mod call;
mod engine;
mod experiment;
mod guest;
mod shape;
mod time;

pub use call::{Call, CallId, Flow, Hook, Life, Line, Lines, Party, Read, Role, Source, Write};
pub use engine::{Ailment, FailedFrame, Failure, Frame, Play, Reordering, Ruling, Run, Subject, Tie, TiedBy, Untested};
pub use experiment::{Change, Focus, Look, Patch, Shift, Shifter, either_way};
pub use guest::{Departure, Guest, GuestRun, Leash, SystemRow, Timing};
pub use shape::{Color, Shape};
pub use time::{Flicks, SECOND, flicks, period, seconds};
