//! Starts the replays with which the tests experiment on a game, and charges each to a budget, so that a check ends in
//! reasonable time. `Context` holds what the whole check shares, a `Replayer` spends one test's share of the budget
//! (its *allowance*), and a `Runner` is one replay. The cost, or *work*, is in nanoseconds, but is estimated from
//! counts and not measured, so a check tries the same things on any machine.
//!
//! The *play* is the recorded stretch that is checked, and the `Subject` is the engine's interface for replaying it. A
//! replay "from frame n" starts with the state after frame n. A `Call` is one run of an entity's or a task's code, a
//! `Patch` is a change to the game's settings or order, and `Flicks` are the integer unit of time.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashSet;

use super::field::{Field, Key};
use super::parallel;
use super::progress::Progress;
use crate::check::report::{Allow, Finding, Halt, Replayed, Tested, Verdict};
use crate::error::{Error, Place, Result};
use crate::subject::{
    Abilities, Actor, Call, Change, Failure, Flicks, Focus, Frame, Line, Patch, Play, RuleResult, Run, SECOND, Shape,
    Subject, TraceLevel, Write,
};
use crate::value::{EntityId, Value};

/// Where replays are costly, a test of order gets this many times its usual share, since it makes many short ones.
const COSTLY_ORDER_FACTOR: f64 = 4.0;
/// A test may use this many times its allowance, so that it can finish a proof that it has begun.
const MOST_OVERRUN: f64 = 2.0;
/// The share of the whole budget past which a single run is given up, so that it cannot hold up the check.
const MOST_SHARE_OF_ONE_RUN: f64 = 0.4;
/// How many further calls are looked at to tell a continual change from a single event.
const CALLS_THAT_KEEP_WRITING: usize = 2;
/// A task runs continually, and not just now and then, if its dt is at most this many frames or fixed steps.
const FREQUENT_TASK_FRAMES: Flicks = 2;

/// Work is split into this many *lanes*, each with its own allowance, so that what is tried does not depend on the
/// number of threads.
const LANES: usize = 2;

/// Something that may be a bug, with its *examples*: the places in the play at which it can be tested.
pub struct SuspectedBug<E> {
    /// Its name in the report, in case it stays untested.
    what: String,
    examples: Vec<E>,
}

impl<E> SuspectedBug<E> {
    pub fn new(what: String, examples: impl IntoIterator<Item = E>) -> Self {
        Self { what, examples: examples.into_iter().collect() }
    }
}

/// What all tests share: the game, its play, the budget, and the `allow` list of findings that are intended.
pub struct Context<'a> {
    pub subject: &'a dyn Subject,
    pub play: &'a Play,
    pub abilities: Abilities,
    pub allows: &'a [Allow],
    /// The entities and tasks that replays trace.
    pub focus: Focus,
    /// The fields that come out differently in every replay. No test is shown them.
    pub unstable: FxHashSet<Key>,
    /// The work that the whole check may do.
    budget: f64,
    threads: usize,
    pub progress: &'a Progress,
    replays: AtomicUsize,
    /// The states that replays could not read, each with the reason. See [`Run::unreadable`].
    unreadable: Mutex<BTreeMap<String, Error>>,
}

impl<'a> Context<'a> {
    /// Sets the budget from the cost of the play's last frame, or to the engine's minimum if that is more.
    pub fn new(subject: &'a dyn Subject, allows: &'a [Allow], threads: usize, progress: &'a Progress) -> Self {
        /// The budget of a large game is the cost of this many untraced replays of the whole play.
        const PLAIN_REPLAYS: f64 = 8.0;
        let play = subject.play();
        let focus = Focus::default();
        let frame_work = subject.run_from(play.last().saturating_sub(1), &focus, None).map_or(0, |mut run| {
            let before = run.work();
            // Only the cost is wanted here. If the frame fails, a later replay reports that.
            let _ = run.step(None, &[], TraceLevel::Nothing);
            run.work() - before
        });
        let budget = subject.least_work().max(PLAIN_REPLAYS * frame_work as f64 * play.frames() as f64);
        Self {
            subject,
            play,
            abilities: subject.abilities(),
            allows,
            focus,
            unstable: FxHashSet::default(),
            budget,
            threads,
            progress,
            replays: AtomicUsize::new(0),
            unreadable: Mutex::default(),
        }
    }

    /// Whether the field comes out differently in every replay, so that a difference in it proves nothing.
    pub fn is_unstable(&self, field: &Field) -> bool {
        self.unstable.contains(&field.key())
    }

    /// How many replays have been started.
    pub fn replays(&self) -> usize {
        self.replays.load(Ordering::Relaxed)
    }

    /// The states that some replay has failed to read so far, each with the reason.
    pub fn unreadable(&self) -> BTreeMap<String, Error> {
        self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn note_unreadable(&self, run: &dyn Run) {
        for (what, error) in run.unreadable() {
            let mut all = self.unreadable.lock().unwrap_or_else(PoisonError::into_inner);
            // Which reason is kept must not depend on which thread came first.
            if all.get(&what).is_none_or(|known| error.message() < known.message()) {
                all.insert(what, error);
            }
        }
    }

    /// The work that a share of the budget comes to.
    pub fn allowance(&self, share: f64) -> f64 {
        share * self.budget
    }

    /// Scales up the share of a test of order where replays are costly, as when each one starts a process.
    pub fn share_for_order(&self, share: f64) -> f64 {
        if self.abilities.replays_cheaply { share } else { COSTLY_ORDER_FACTOR * share }
    }

    /// A replayer with this share of the budget.
    pub fn replayer(&self, share: f64) -> Replayer<'_> {
        self.replayer_for(share, self.allowance(share))
    }

    /// A replayer that may do this much `work`, and that moves the progress bar by `share`.
    pub fn replayer_for(&self, share: f64, work: f64) -> Replayer<'_> {
        Replayer { context: self, share, allowance: work, spent: Cell::new(0), base: RefCell::new(None) }
    }

    /// Does `work` for each item, in a replayer of its own, on all threads. The replayers divide `share` between them.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        share: f64,
        work: impl Fn(&Replayer, &T) -> R + Sync,
    ) -> Result<Vec<R>> {
        if items.is_empty() {
            self.progress.advance(share);
        }
        parallel::map(self.threads, items, |item| work(&self.replayer(share / items.len() as f64), item))
    }

    /// Deals the items into `LANES` lanes, which divide `share` between them. A lane stops once `work` gives `None`.
    fn in_lanes<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        share: f64,
        work: impl Fn(&Replayer, &'i T) -> Option<R> + Sync,
    ) -> Result<Vec<R>> {
        let lanes: Vec<usize> = (0..LANES.min(items.len())).collect();
        let done = self.each(&lanes, share, |replayer, lane| {
            let dealt = items.iter().enumerate().skip(*lane).step_by(LANES);
            dealt.map_while(|(nth, item)| Some((nth, work(replayer, item)?))).collect::<Vec<_>>()
        })?;
        let in_order: BTreeMap<usize, R> = done.into_iter().flatten().collect();
        Ok(in_order.into_values().collect())
    }

    /// Does `work` for as many items from the front as `share` pays for.
    pub fn within_budget<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        share: f64,
        work: impl Fn(&Replayer, &'i T) -> R + Sync,
    ) -> Result<Vec<R>> {
        self.in_lanes(items, share, |replayer, item| (!replayer.is_spent()).then(|| work(replayer, item)))
    }

    /// A verdict on each suspect, from the first of its examples that proves it. Those that `share` does not pay for
    /// are untested.
    pub fn judge<E: Copy + Sync, R: Send>(
        &self,
        suspects: impl IntoIterator<Item = SuspectedBug<E>>,
        share: f64,
        prove: impl Fn(&Replayer, E) -> Tested<R> + Sync,
    ) -> Result<Vec<Verdict<R>>> {
        self.in_lanes(&Vec::from_iter(suspects), share, |replayer, suspect| {
            Some(replayer.try_examples(&suspect.what, &suspect.examples, |example| {
                replayer.check_budget()?;
                prove(replayer, *example)
            }))
        })
    }

    /// Names a call for a report, and says where in the frame it runs.
    pub fn title(&self, call: &Call) -> String {
        self.subject.title(call, true)
    }

    /// Says that the finding is about this write, which gives it its field and its place in the code.
    pub fn point_at_write(&self, finding: &mut Finding, call: &Call, write: &Write) {
        finding.field = Some(write.field());
        finding.place = self.place(write.line, call);
        finding.call_ids = vec![call.id()];
    }

    /// `line` if there is one, or else the nearest place that is known for the call.
    pub fn place(&self, line: Option<Line>, call: &Call) -> Option<Place> {
        let known = line.or(call.lines.dt).or(call.reads.iter().find_map(|read| read.line));
        known.and_then(|line| self.subject.place(line)).or_else(|| self.subject.home(&call.actor().kind, call.hook))
    }
}

/// Makes replays, and counts their work against a share of the budget. It dereferences to the `Context`.
pub struct Replayer<'a> {
    context: &'a Context<'a>,
    share: f64,
    /// The work that it may do.
    allowance: f64,
    spent: Cell<u64>,
    /// A patch that is applied to every replay. See [`Replayer::under`].
    base: RefCell<Option<Patch>>,
}

impl<'a> Deref for Replayer<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        self.context
    }
}

impl Drop for Replayer<'_> {
    fn drop(&mut self) {
        // What is left of the share counts as done, so that the progress bar does not fall behind.
        self.progress.advance(self.share * (1.0 - self.used()).max(0.0));
    }
}

impl Replayer<'_> {
    /// The fraction of its allowance that has been spent, which may exceed 1.
    pub fn used(&self) -> f64 {
        self.spent.get() as f64 / self.allowance
    }

    /// Whether to begin nothing new, because the allowance is used up or the check was cancelled.
    pub fn is_spent(&self) -> bool {
        self.used() >= 1.0 || self.progress.is_cancelled()
    }

    /// Fails once the replayer is so far past its allowance that even a proof in progress must stop.
    pub fn check_budget(&self) -> Replayed<()> {
        if self.used() >= MOST_OVERRUN { Err(Halt::OverBudget) } else { Ok(()) }
    }

    /// Tries examples of the suspect `what` in turn, until one proves it or the allowance is spent.
    pub fn try_examples<E, R>(
        &self,
        what: &str,
        examples: impl IntoIterator<Item = E>,
        prove: impl FnMut(E) -> Tested<R>,
    ) -> Verdict<R> {
        Verdict::of(what, examples, || self.is_spent(), prove)
    }

    fn unless_cancelled(&self) -> Replayed<()> {
        if self.progress.is_cancelled() { Err(Halt::Cancelled) } else { Ok(()) }
    }

    fn spend(&self, work: u64) {
        let before = self.used().min(1.0);
        self.spent.set(self.spent.get() + work);
        self.progress.advance(self.share * (self.used().min(1.0) - before));
    }

    /// Calls `work`, and applies the patch `base` to every replay that it starts, before any patch of its own.
    pub fn under<R>(&self, base: Option<&Patch>, work: impl FnOnce() -> R) -> R {
        let outer = self.base.replace(base.cloned());
        let result = work();
        self.base.replace(outer);
        result
    }

    /// Starts a replay from the state after `frame`, with `patch` applied and with a focus of its own.
    pub fn run_with(&self, frame: u64, focus: &Focus, patch: Option<&Patch>) -> Replayed<Runner<'_>> {
        let mut both = self.base.borrow().clone();
        if let (Some(both), Some(patch)) = (&mut both, patch) {
            both.edits.extend_from_slice(&patch.edits);
        }
        self.unless_cancelled()?;
        let run = self.subject.run_from(frame, focus, both.as_ref().or(patch)).map_err(Halt::Impossible)?;
        self.replays.fetch_add(1, Ordering::Relaxed);
        Ok(Runner { replayer: self, run, charged: Cell::new(0) })
    }

    /// Starts a replay from the state after `frame`, with the check's usual focus.
    pub fn run(&self, frame: u64, patch: Option<&Patch>) -> Replayed<Runner<'_>> {
        self.run_with(frame, &self.focus, patch)
    }

    /// Calls `visit` for stretches of `length` frames, giving it the frame before the stretch and its last frame. It
    /// skips enough frames between stretches to stay within the allowance. Returns how many frames were visited, and
    /// the first error.
    pub fn stretches(&self, length: u64, mut visit: impl FnMut(u64, u64) -> Replayed<()>) -> (usize, Replayed<()>) {
        let mut start = self.play.first;
        let mut visited = 0;
        let used = self.used();
        let mut outcome = Ok(());
        while start < self.play.last() && !self.progress.is_cancelled() {
            let end = self.play.last().min(start + length);
            outcome = outcome.and(visit(start, end));
            visited += (end - start) as usize;
            // Having spent a third of the allowance, for example, it skips to a third of the way through the play.
            start = end.max(self.play.first + ((self.used() - used) * self.play.frames() as f64) as u64);
        }
        (visited, outcome.and(self.unless_cancelled()))
    }

    /// Replays one played frame with `patch` and `changes` made first, and records its calls and drawing.
    pub fn trace_with(&self, frame: u64, patch: Option<&Patch>, changes: &[Change]) -> Replayed<Traced> {
        if !(self.play.first + 1..=self.play.last()).contains(&frame) {
            return Err(Halt::impossible(format!("frame {frame} is outside the stretch")));
        }
        let Frame { calls, drawing, .. } =
            self.run(frame - 1, patch)?.step(None, changes, TraceLevel::CallsAndDrawing)?;
        Ok(Traced { frame, patch: patch.cloned(), calls, drawing })
    }

    /// Replays one frame as it was played, and records its calls and drawing.
    pub fn trace(&self, frame: u64) -> Replayed<Traced> {
        self.trace_with(frame, None, &[])
    }

    /// The next times after `call` of `frame` that the same code runs, each with its frame.
    pub fn later_calls(&self, frame: u64, call: &Call, count: usize) -> Replayed<Vec<(u64, Call)>> {
        /// How far ahead to look. Even an entity that is updated only a few times a second runs within this time.
        const REACH: Flicks = SECOND * 3 / 4;
        let mut found = Vec::new();
        let end = self.play.frame_at(self.play.clock_at(frame) + REACH);
        let mut run = self.run(frame - 1, None)?;
        for now in frame..=end {
            if found.len() >= count {
                break;
            }
            let mut calls = run.step(None, &[], TraceLevel::At(call.actor().id))?.calls;
            calls.retain(|other| other.hook == call.hook && (now, other.step) > (frame, call.step));
            found.extend(calls.into_iter().map(|other| (now, other)));
        }
        found.truncate(count);
        Ok(found)
    }

    /// Whether the same code changes the field again and again, as movement does and a jump or a change of mode does
    /// not.
    pub fn keeps_writing(&self, frame: u64, call: &Call, write: &Write) -> Replayed<bool> {
        let later = self.later_calls(frame, call, CALLS_THAT_KEEP_WRITING)?;
        // A task that runs now and then makes single events, however regular they are.
        let is_frequent =
            call.entity.is_some() || call.dt <= FREQUENT_TASK_FRAMES * self.play.period.max(self.play.fixed_step);
        Ok(is_frequent && !later.is_empty() && later.iter().all(|(_, next)| next.write_to_same(write).is_some()))
    }
}

/// One replay in progress, which charges its work to the replayer that started it.
pub struct Runner<'a> {
    replayer: &'a Replayer<'a>,
    run: Box<dyn Run + 'a>,
    /// How much of the run's work has been charged so far.
    charged: Cell<u64>,
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        self.charge();
        self.replayer.note_unreadable(&*self.run);
    }
}

impl Runner<'_> {
    fn charge(&self) {
        self.replayer.spend(self.run.work() - self.charged.replace(self.run.work()));
    }

    /// Like `step`, but also returns what the frame did before any failure. Writes to unstable fields are left out.
    pub fn attempt(&mut self, dt: Option<Flicks>, changes: &[Change], level: TraceLevel) -> (Frame, Option<Failure>) {
        let (mut frame, failure) = match self.run.step(dt, changes, level) {
            Ok(frame) => (frame, None),
            Err(failed) => (failed.so_far, Some(failed.failure)),
        };
        self.charge();
        if !self.replayer.unstable.is_empty() {
            for call in &mut frame.calls {
                call.writes.retain(|write| !self.replayer.unstable.contains(&write.key()));
            }
        }
        (frame, failure)
    }

    /// Runs a frame of length `dt`, or the next played frame if that is `None`. A failure of the game is an error.
    pub fn step(&mut self, dt: Option<Flicks>, changes: &[Change], level: TraceLevel) -> Replayed<Frame> {
        self.replayer.unless_cancelled()?;
        match self.attempt(dt, changes, level) {
            (frame, None) => Ok(frame),
            (_, Some(failure)) => Err(failure.into()),
        }
    }

    /// Runs this many frames of `dt` without tracing them.
    pub fn advance(&mut self, frames: usize, dt: Option<Flicks>) -> Replayed<()> {
        (0..frames).try_for_each(|_| self.step(dt, &[], TraceLevel::Nothing).map(drop))
    }

    pub fn clock(&self) -> Flicks {
        self.run.clock()
    }

    /// Evaluates the `nth` of the conditions that the game says must always hold.
    pub fn rule(&mut self, nth: usize) -> RuleResult {
        self.run.rule(nth)
    }

    /// An error if this one run has cost so much that it must be given up, as when a game spawns in every frame and its
    /// cost grows with the square of that.
    pub fn check_cost(&self) -> Replayed<()> {
        let most = self.replayer.allowance(MOST_SHARE_OF_ONE_RUN);
        if self.run.work() as f64 > most { Err(Halt::OverBudget) } else { Ok(()) }
    }

    pub fn work(&self) -> u64 {
        self.run.work()
    }

    pub fn state(&self, id: EntityId) -> Option<Value> {
        self.run.state(id)
    }

    pub fn value(&self, id: EntityId, path: &str) -> Option<Value> {
        self.run.state(id)?.at(path).cloned()
    }

    /// The states of the entities and tasks in focus, in the order of their ids.
    pub fn states(&self) -> Vec<(Actor, Value)> {
        let mut states = self.run.states();
        states.sort_unstable_by_key(|(actor, _)| actor.id);
        states
    }
}

/// A played frame's calls and drawing.
pub struct Traced {
    pub frame: u64,
    pub patch: Option<Patch>,
    pub calls: Vec<Call>,
    pub drawing: Vec<(EntityId, Shape)>,
}

impl Traced {
    /// The call at an index that was noted in an earlier replay. A game that is not deterministic may not make it
    /// again.
    pub fn call(&self, index: usize) -> Replayed<&Call> {
        self.calls.get(index).ok_or_else(|| Halt::impossible(format!("frame {} does not repeat its calls", self.frame)))
    }

    /// The first write in the frame to the same field as `write`.
    pub fn first_write(&self, write: &Write) -> Option<&Write> {
        self.calls.iter().find_map(|call| call.write_to_same(write))
    }

    /// The same call in this replay of the frame, given `call` from another replay.
    pub fn counterpart(&self, call: &Call) -> Option<&Call> {
        self.calls.iter().find(|other| other.id() == call.id())
    }
}
