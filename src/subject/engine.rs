//! The two traits that an engine implements so that `check` can test its games. `check` proves a bug by replaying the
//! game with one thing changed, such as the order of two systems. A `Subject` is a game with the stretch of its *play*
//! (the recorded run) that is checked, and a `Run` is one replay of that. The other types are their arguments and
//! results.
//!
//! An *actor* is an entity, a resource or a *task* (a function that the loop runs, such as a Bevy system), and its
//! *kind* is its type. A *call* is one run of an actor's code. A *patch* is a change to the game's settings or order.
//! `Flicks` are integer ticks of time.

use std::collections::BTreeSet;

use super::abilities::Abilities;
use super::call::{Actor, Call, Hook, Line, Write};
use super::experiment::{Change, Focus, Patch, TraceLevel};
use super::shape::Shape;
use super::statements::InspectionResult;
use super::time::Flicks;
use crate::error::{Error, Place, Result};
use crate::value::{EntityId, Name, Value};

/// The default for `Subject::least_work`: an estimated two seconds, in nanoseconds.
pub const DEFAULT_LEAST_WORK: f64 = 2e9;

/// A game and a stretch of its play.
///
/// *Work* is an estimate in nanoseconds, made from counts and never from a clock, so that a report is the same on any
/// machine.
pub trait Subject: Sync {
    fn abilities(&self) -> Abilities;

    fn play(&self) -> &Play;

    /// Starts a replay from the game as it stood after `frame`, with `patch` applied. It traces only the actors in
    /// `focus`. The engine may get there from a stored copy, a forked process or a fresh start.
    fn run_from(&self, frame: u64, focus: &Focus, patch: Option<&Patch>) -> Result<Box<dyn Run + '_>>;

    /// The file and line that a traced `Line` stands for.
    fn place(&self, line: Line) -> Option<Place>;

    /// The best source location for a kind's hook that is known without running it. Findings fall back on this.
    fn home(&self, kind: &str, hook: Hook) -> Option<Place>;

    /// Where the code of `call` directly reads something outside the game, such as the system clock, and what to write
    /// instead. `None` if that is not known.
    fn outside_call(&self, _call: &Call) -> Option<(Place, String)> {
        None
    }

    /// Names a call for a report, as in "`follow` (sort 8)", where the sort is the task's place in the frame. With
    /// `placed`, it also says where in the frame an entity's call runs.
    fn title(&self, call: &Call, placed: bool) -> String;

    /// What puts two of a frame's `calls` in their order, or `None` if that order is declared.
    fn tie(&self, first: &Call, second: &Call, calls: &[Call]) -> Option<Tie>;

    /// Whether the user would want to know that `reader` sees what `writer` does a frame late. They would not if both
    /// are the engine's, or if they have said that the order of the two does not matter.
    fn minds_order(&self, _reader: &Call, _writer: &Call) -> bool {
        true
    }

    /// Whether the engine may use this field at the end of each frame in a way that no trace shows, as it draws a
    /// colour.
    fn is_read_between_frames(&self, _write: &Write) -> bool {
        false
    }

    /// Whether nothing but its one writer can read this entity's state, so that it matters only by what that writer
    /// does with it.
    fn is_bookkeeping(&self, _owner: &Actor) -> bool {
        false
    }

    /// How the order that `patch` declares goes with what the game and the `accepted` patches declare.
    fn fit(&self, _accepted: &[Patch], _patch: &Patch) -> Fit {
        Fit::Independent
    }

    /// The ways in which [`Self::reorder`] could put `writer` before `reader`, best first. Only the engine knows what
    /// each number means.
    fn ways_to_reorder(&self, reader: &Call, writer: &Call, calls: &[Call]) -> Vec<u8>;

    /// Extends the request's patch with moves that put its late readers after their writers. `None` if the requested
    /// way cannot make them.
    fn reorder(&self, request: &Reordering) -> Option<Patch>;

    /// A patch that may cure `problem` in the game as it stood after `frame`. The caller tests it by a replay.
    fn remedy(&self, frame: u64, problem: Problem) -> Option<Patch>;

    /// The parts of the game that could not be seen, or that are not among the kinds and tasks that `ran`.
    fn untested(&self, ran: &BTreeSet<Name>) -> Vec<Untested>;

    /// The names of the game's rules, which are conditions that its author says must hold after every frame.
    fn rules(&self) -> Vec<Name>;

    /// The least budget of a check, which is enough work to try all of a small game.
    fn least_work(&self) -> f64 {
        DEFAULT_LEAST_WORK
    }

    /// The pairs of tasks that nothing orders, although one may write what the other uses.
    fn ambiguities(&self) -> Vec<[Actor; 2]> {
        Vec::new()
    }

    /// Advice for the user in the engine's own terms, if it has any. `topic` is the name of a finding or a cause, or
    /// `no-input`, or `real-time` (how to count time in a pause), or `fixed-step` (where the code of a fixed step
    /// goes).
    fn advice(&self, _topic: &str) -> Option<&'static str> {
        None
    }
}

/// One replay. Recorded input arrives at the time at which it was played, whatever the lengths of the frames.
pub trait Run {
    /// Runs a frame of length `dt`. With `None` it runs the next played frame, provided that all before it were played
    /// frames too. After a frame that fails, the run is of no more use.
    fn step(&mut self, dt: Option<Flicks>, changes: &[Change], level: TraceLevel) -> Result<Frame, Box<FailedFrame>>;

    /// The real time since the stretch began, less what the dt clamp has cut.
    fn clock(&self) -> Flicks;

    fn state(&self, id: EntityId) -> Option<Value>;

    /// The states of the living entities and tasks that are in focus.
    fn states(&self) -> Vec<(Actor, Value)>;

    /// The states that this run was asked for and could not read, each as in "the state of `Tree`", with the reason.
    /// Whatever it gave in their place says nothing about whether they changed.
    fn unreadable(&self) -> Vec<(String, Error)> {
        Vec::new()
    }

    /// Evaluates one of [`Subject::rules`], which changes nothing.
    fn rule(&mut self, nth: usize) -> RuleResult;

    /// The work that the run has cost so far, including that of reaching its start.
    fn work(&self) -> u64;
}

/// The stretch of play that is checked: its frames, their times, and what was alive in it.
#[derive(Clone, Debug, Default)]
pub struct Play {
    /// The frame that the stretch starts from.
    pub first: u64,
    /// The game time at the frame `first`.
    pub began: Flicks,
    /// [`Run::clock`] after `first` and each later frame.
    pub clocks: Vec<Flicks>,
    /// The usual length of a frame.
    pub period: Flicks,
    /// The length of a frame at which the picture is judged, if that is not the played one.
    pub screen_period: Option<Flicks>,
    pub fixed_step: Flicks,
    /// The longest dt that the engine passes to the game, if it clamps dt.
    pub longest_frame: Option<Flicks>,
    /// The longest frame to try, if the game may clamp dt in a way that the engine cannot see.
    pub longest_to_try: Option<Flicks>,
    /// The most of each kind that were alive at once.
    pub populations: Vec<(Name, usize)>,
    /// The first and the last frame of each stretch in which game time stood still.
    pub pauses: Vec<[u64; 2]>,
    /// Whether the engine has played the stretch twice, and the game's code did the same both times.
    pub is_known_to_repeat: bool,
    /// The error that ended the play early, if one did.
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

    /// The clock at the end of `frame`. A frame outside the play counts as the nearest one in it.
    pub fn clock_at(&self, frame: u64) -> Flicks {
        self.clocks[(frame.saturating_sub(self.first) as usize).min(self.frames())]
    }

    /// The first frame to end at or after `clock`.
    pub fn frame_at(&self, clock: Flicks) -> u64 {
        self.first + self.clocks.partition_point(|end| *end < clock).min(self.frames()) as u64
    }
}

/// The result of evaluating one of the game's rules.
#[derive(Clone, Debug, PartialEq)]
pub enum RuleResult {
    Holds,
    /// The rule is false. This holds the fields that it read, with their values, and the kinds that it listed.
    Broken(Vec<(Actor, Name, Value)>, Vec<Name>),
    /// The rule could not be evaluated, for this reason, as when its entity does not exist yet.
    Unknown(String),
}

/// What a frame did, as far as its `TraceLevel` asked for that.
#[derive(Default)]
pub struct Frame {
    pub calls: Vec<Call>,
    /// A few of the untraced entities that accessed another entity, each with whether it wrote to that one.
    pub untraced_accessors: Vec<(Actor, bool)>,
    pub drawing: Vec<(EntityId, Shape)>,
    /// An error in drawing code, which does not fail the frame.
    pub draw_fault: Option<Error>,
    /// What a [`Change::Inspect`] has found.
    pub inspection_result: Option<InspectionResult>,
}

impl Frame {
    /// Makes the result of a step: this frame, or with a `failure`, an error that holds both.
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

/// An error that ended a frame, and the code in which it happened.
#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    /// Whose code was running.
    pub actor: Option<Actor>,
    pub hook: Hook,
}

impl Failure {
    /// Names the code that failed, for a sentence in a report.
    pub(crate) fn who(&self) -> String {
        self.actor.as_ref().map_or("the game".into(), Actor::label)
    }

    /// The error's message without its prefix, which names a frame of the replay and would mislead about the play.
    pub(crate) fn cause(&self) -> &str {
        self.error.message().split_once(": ").map_or(self.error.message(), |(_, cause)| cause)
    }
}

/// Two calls whose order is not declared, so that `check` may swap them.
#[derive(Clone, Copy, Debug)]
pub struct Tie {
    /// The entity or task that ran first. The two ids are those to give to [`Change::Before`].
    pub first: EntityId,
    pub second: EntityId,
    pub by: TiedBy,
}

/// What decides the order of two calls, where the game does not declare it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TiedBy {
    /// Their positions in the same list of entities.
    List,
    /// The order in which the two tasks were added, since their sort and priority are equal.
    Adding,
    /// Nothing does. The order may be the other in the next frame, or on the next machine.
    Nothing,
}

/// How a new ordering constraint relates to those that are declared already.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Independent,
    /// The others already make it so.
    Implied,
    /// With the others it makes a cycle.
    Contradicts,
}

/// Asks the engine to move calls so that readers run after their writers, and no longer see last frame's values. Each
/// pair is a reader's and a writer's index in `calls`.
pub struct Reordering<'a> {
    pub frame: u64,
    /// The frame's calls with the moves made so far.
    pub calls: &'a [Call],
    /// The moves of the earlier rounds.
    pub so_far: &'a Patch,
    /// One of the values that `Subject::ways_to_reorder` gave.
    pub way: u8,
    /// The pairs in which the reader runs first, and the writer must be put before it.
    pub late: Vec<(usize, usize)>,
    /// The pairs in which the writer runs first, and must go on doing so.
    pub fresh: Vec<(usize, usize)>,
}

/// Something for which `check` asks the engine for a patch, through `Subject::remedy`. A slice of calls is the whole
/// frame.
#[derive(Clone, Copy)]
pub enum Problem<'a> {
    /// Entities of this kind read each other while only some of them have been updated.
    HalfUpdated(&'a str),
    /// The second of two tied calls should run first.
    Tied(&'a Call, &'a Call, &'a [Call]),
    /// Two calls that nothing orders should stay as they are.
    Unordered(&'a Call, &'a Call),
    /// The game fails unless the first of two tied calls runs first, so that order should be declared.
    Relied(&'a Call, &'a Call, &'a [Call]),
    /// The first call's change should come after the second, which overwrites it.
    Overwritten(&'a Call, &'a Call),
    /// The call reads where something was last drawn, which this write of the drawing code updates later in the frame.
    ReadsTheDrawn(&'a Call, &'a Write, &'a [Call]),
    /// A call that does not run in every frame may be given the wrong dt, or drift.
    SlowCaller(&'a Call),
    /// A call runs once a frame and writes what a fixed step reads, such as a force.
    Feeder(&'a Call),
    /// One long frame changes the outcome.
    LongFrame,
    /// This call moves something less often than once in a frame of this length.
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
    #[doc(hidden)]
    pub fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { what: what.into(), why: why.into(), is_unreached: false }
    }

    /// Something that this play never got to, and that another play of the game may.
    #[doc(hidden)]
    pub fn unreached(what: impl Into<String>, why: impl Into<String>) -> Self {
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
