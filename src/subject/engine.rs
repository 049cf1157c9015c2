//! The two traits that an engine implements.

use std::collections::BTreeSet;

use super::abilities::Abilities;
use super::call::{Actor, Call, Hook, Line};
use super::experiment::{Change, Focus, Patch, TraceLevel};
use super::shape::Shape;
use super::time::Flicks;
use crate::error::{Error, Place, Result};
use crate::value::{EntityId, Name, Value};

/// A game and a stretch of its play.
///
/// *Work* is an estimate in nanoseconds, made from counts and never from a clock, so that a report is the same on any
/// machine.
pub trait Subject: Sync {
    fn abilities(&self) -> Abilities;

    fn play(&self) -> &Play;

    /// The game as it stood after `frame`: from a keyframe, a fork or a fresh start.
    fn run_from(&self, frame: u64, focus: &Focus, patch: Option<&Patch>) -> Result<Box<dyn Run + '_>>;

    fn place(&self, line: Line) -> Option<Place>;

    /// The nearest place to a kind's code that is known without running it.
    fn home(&self, kind: &str, hook: Hook) -> Option<Place>;

    /// As in "`follow` (sort 8)". With `placed`, it also says where in the frame an entity's call runs.
    fn title(&self, call: &Call, placed: bool) -> String;

    /// `None` if the order of the two calls is declared.
    fn tie(&self, first: &Call, second: &Call, calls: &[Call]) -> Option<Tie>;

    /// The ways in which [`Self::reorder`] could put `writer` before `reader`, best first.
    fn ways_to_reorder(&self, reader: &Call, writer: &Call, calls: &[Call]) -> Vec<u8>;

    /// One more round of moves. `None` if that way cannot make them.
    fn reorder(&self, request: &Reordering) -> Option<Patch>;

    /// The setting that may cure a problem of the game as it stood after `frame`.
    fn remedy(&self, frame: u64, problem: Problem) -> Option<Patch>;

    /// The parts of the game that could not be seen, or that are not among the kinds and tasks that `ran`.
    fn untested(&self, ran: &BTreeSet<Name>) -> Vec<Untested>;

    /// The names of what must hold at the end of every frame.
    fn rules(&self) -> Vec<Name>;

    /// The work that is enough to try all of a small game.
    fn least_work(&self) -> f64 {
        2e9
    }

    /// The pairs of tasks that nothing orders, although one may write what the other uses.
    fn ambiguities(&self) -> Vec<[Actor; 2]> {
        Vec::new()
    }

    /// What to do by hand, in the engine's own terms. `topic` is the name of a finding or a cause, or `no-input`.
    fn advice(&self, _topic: &str) -> Option<&'static str> {
        None
    }
}

/// One replay. It gets the input of the play at the times at which that came.
pub trait Run {
    /// Runs a frame of this length; or the next that was played, if all before it were too. After a frame that
    /// fails, the run is of no more use.
    fn step(&mut self, dt: Option<Flicks>, changes: &[Change], look: TraceLevel) -> Result<Frame, Box<FailedFrame>>;

    /// The real time since the stretch began, less what the dt clamp has cut.
    fn clock(&self) -> Flicks;

    fn state(&self, id: EntityId) -> Option<Value>;

    /// Of the living entities and tasks that are in focus.
    fn states(&self) -> Vec<(Actor, Value)>;

    /// The states that this run was asked for and could not read, each as in "the state of `Tree`", with the reason.
    /// Whatever it gave in their place says nothing about whether they changed.
    fn unreadable(&self) -> Vec<(String, Error)> {
        Vec::new()
    }

    /// Evaluates one of [`Subject::rules`], which changes nothing.
    fn rule(&mut self, nth: usize) -> Ruling;

    /// All that it has cost so far, with reaching its start.
    fn work(&self) -> u64;
}

#[derive(Clone, Debug, Default)]
pub struct Play {
    /// The frame that the stretch starts from.
    pub first: u64,
    /// The game time then.
    pub began: Flicks,
    /// [`Run::clock`] after `first` and each later frame.
    pub clocks: Vec<Flicks>,
    /// The usual length of a frame.
    pub period: Flicks,
    pub fixed_step: Flicks,
    /// The dt clamp.
    pub longest_frame: Option<Flicks>,
    /// The most of each kind that were alive at once.
    pub populations: Vec<(Name, usize)>,
    /// The first and the last frame of each stretch in which game time stood still.
    pub pauses: Vec<[u64; 2]>,
    /// What ended it early.
    pub failure: Option<Error>,
}

impl Play {
    /// Adds a frame that lasted `dt` after the clamp. If game time did not advance in it, it is part of a pause.
    pub fn add_frame(&mut self, dt: Flicks, game_time_advanced: bool) {
        self.clocks.push(self.length() + dt);
        let frame = self.last();
        match self.pauses.last_mut() {
            _ if dt == 0 || game_time_advanced => {}
            Some([_, last]) if *last + 1 == frame => *last = frame,
            _ => self.pauses.push([frame; 2]),
        }
    }

    /// The median length of the frames that took any time.
    pub fn median_frame(&self) -> Option<Flicks> {
        let mut dts: Vec<Flicks> =
            self.clocks.array_windows().map(|[start, end]| end - start).filter(|dt| *dt > 0).collect();
        dts.sort_unstable();
        dts.get(dts.len() / 2).copied()
    }

    pub fn frames(&self) -> usize {
        self.clocks.len() - 1
    }

    pub fn last(&self) -> u64 {
        self.first + self.frames() as u64
    }

    pub fn length(&self) -> Flicks {
        self.clocks[self.frames()]
    }

    pub fn clock_at(&self, frame: u64) -> Flicks {
        self.clocks[(frame.saturating_sub(self.first) as usize).min(self.frames())]
    }

    /// The first frame to end at or after `clock`.
    pub fn frame_at(&self, clock: Flicks) -> u64 {
        self.first + self.clocks.partition_point(|end| *end < clock).min(self.frames()) as u64
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Holds,
    /// With the fields that it read, and the kinds that it listed.
    Broken(Vec<(Actor, Name, Value)>, Vec<Name>),
    /// Why it could not be evaluated, as when its entity does not exist yet.
    Unknown(String),
}

/// What a frame did, as far as it was asked.
#[derive(Default)]
pub struct Frame {
    pub calls: Vec<Call>,
    /// A few of those out of focus that touched another, and whether to change it.
    pub strangers: Vec<(Actor, bool)>,
    pub drawing: Vec<(EntityId, Shape)>,
    pub draw_fault: Option<Error>,
}

impl Frame {
    /// The result of a step that did this much, and may then have failed.
    pub fn unless(self, failure: Option<Failure>) -> Result<Self, Box<FailedFrame>> {
        match failure {
            None => Ok(self),
            Some(failure) => Err(Box::new(FailedFrame { failure, so_far: self })),
        }
    }
}

/// A frame that did not reach its end.
pub struct FailedFrame {
    pub failure: Failure,
    /// What it did before that.
    pub so_far: Frame,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    /// Whose code was running.
    pub actor: Option<Actor>,
    pub hook: Hook,
}

impl Failure {
    /// The message less its first words, which give the frame of a replay and not of the play.
    pub(crate) fn cause(&self) -> &str {
        self.error.message().split_once(": ").map_or(self.error.message(), |(_, cause)| cause)
    }
}

/// Two calls that nothing but chance puts in their order.
#[derive(Clone, Copy, Debug)]
pub struct Tie {
    /// For [`Change::Before`].
    pub first: EntityId,
    pub second: EntityId,
    pub by: TiedBy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TiedBy {
    /// They are entities in one list, and not tasks.
    List,
    Adding,
    /// The order may be the other in the next frame, or on the next machine.
    Nothing,
}

/// A request for moves. Each pair is a reader's and a writer's index in `calls`.
pub struct Reordering<'a> {
    pub frame: u64,
    /// The frame's calls with the moves made so far.
    pub calls: &'a [Call],
    pub so_far: &'a Patch,
    pub way: u8,
    /// The writer must come first.
    pub late: Vec<(usize, usize)>,
    /// The writer comes first, and must go on doing so.
    pub fresh: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub enum Problem<'a> {
    /// Entities of this kind see each other half updated.
    HalfUpdated(&'a str),
    /// The second of two tied calls should run first.
    Tied(&'a Call, &'a Call, &'a [Call]),
    /// Two calls that nothing orders should stay as they are.
    Unordered(&'a Call, &'a Call),
    /// The game fails unless the first of two tied calls runs first, so that order should be declared.
    Relied(&'a Call, &'a Call, &'a [Call]),
    /// The first call's change should come after the second, which overwrites it.
    Overwritten(&'a Call, &'a Call),
    /// A call that does not run in every frame may be given the wrong dt, or drift.
    SlowCaller(&'a Call),
    /// A call runs once a frame and feeds a fixed step.
    Feeder(&'a Call),
    LongFrame,
    /// What this call moves, it moves less often than once in a frame of this length.
    Coarse(&'a Call, Flicks),
}

/// Something that was played but could not be judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Untested {
    what: String,
    why: String,
    is_unreached: bool,
}

impl Untested {
    pub(crate) fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { what: what.into(), why: why.into(), is_unreached: false }
    }

    /// Something that this play never got to, and that another play of the game may.
    pub(crate) fn unreached(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { is_unreached: true, ..Self::new(what, why) }
    }

    pub(crate) fn is_unreached(&self) -> bool {
        self.is_unreached
    }

    /// The part of the game or of the play.
    pub fn what(&self) -> &str {
        &self.what
    }

    /// What kept it from being judged.
    pub fn why(&self) -> &str {
        &self.why
    }
}

impl std::fmt::Display for Untested {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Not tested: {}: {}.", self.what, self.why)
    }
}
