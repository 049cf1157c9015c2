//! A game on another engine, as the command line and the editor see it: a recording that can be replayed.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::call::{Line, Party};
use super::engine::{Run, Subject};
use super::experiment::Patch;
use super::time::Flicks;
use crate::error::{Place, Result};
use crate::value::Name;

pub trait Guest: Send + Sync {
    /// The last frame that is recorded. That of a live game grows.
    fn last(&self) -> u64;

    fn real_dt(&self, frame: u64) -> Option<Flicks>;

    /// The game as it stood after `frame`.
    fn replay_from(&self, frame: u64) -> Result<Box<dyn GuestRun>>;

    /// The frames after `first`, up to and with `last`.
    fn subject(&self, first: u64, last: u64) -> Result<Box<dyn Subject>>;

    fn place(&self, line: Line) -> Option<Place>;

    /// The earliest that any replay has met so far.
    fn departure(&self) -> Option<Departure>;

    /// The same input, in a game that declares these orders.
    fn reordered(&self, patch: &Patch) -> Result<Arc<dyn Guest>>;

    /// `None` for a recording.
    fn leash(&self) -> Option<Arc<dyn Leash>>;
}

/// Holds a live game between two frames.
pub trait Leash: Send + Sync {
    /// It runs no frame after this one. With `None` it runs freely.
    fn hold_after(&self, frame: Option<u64>);
}

pub trait GuestRun: Run {
    /// Of the last frame that this run made.
    fn timing(&self) -> Timing;

    /// Each schedule's systems, in the order of that frame.
    fn systems(&self) -> Vec<SystemRow>;
}

/// Where a replay is first not what was recorded.
#[derive(Clone, Debug)]
pub struct Departure {
    /// The last frame that is known to agree, and the first that does not.
    pub frames: [u64; 2],
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// Game time at the frame's end.
    pub time: Flicks,
    pub real_dt: Flicks,
    pub dt: Flicks,
    pub longest_frame: Flicks,
    pub time_scale: f64,
    pub fixed_step: Flicks,
    pub steps: u32,
    /// The part of a step that is left in the accumulator.
    pub alpha: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SystemRow {
    pub party: Party,
    pub schedule: Name,
    /// `None` if it did not run.
    pub cost: Option<Duration>,
    /// It is the game's, and not the engine's.
    pub is_games: bool,
    /// The systems that nothing orders it with, although one may write what the other uses.
    pub ambiguous_with: Vec<Name>,
}
