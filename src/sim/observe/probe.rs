//! Defines `Probe`, which traces a frame: it counts calls, records what they read and write, and can stop before any of
//! them. That is how the debugger answers "who changed `player.hp`?", and how `check` (the bug finder) sees that a
//! camera reads the player's position before the player moves. Both pass a probe to a replay and read the results
//! afterwards. The frame loop and the game's API report to it through the `note_` methods.
//!
//! A *call* is one run of a task or of an entity's hook. An *actor* is the entity or task, and its *kind* is its type.
//! The call that is being recorded is *open*. Writes are found by comparing states: an actor is *touched* when the call
//! is about to change it, which saves its state, and that is compared with the state after the call. A *trace filter*
//! limits all this to a sample of a large game.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::trace_filter::TraceFilter;
use crate::sim::cursor::ActorRef;
use crate::subject::{
    Actor, Call, CallId, CallInspection, InspectionResult, LifecycleEvent, Line, Read, Source, Write,
};
use crate::value::{EntityId, Name, Value, covers};

/// What to observe while a frame runs, and the results. The default only counts calls.
#[derive(Default)]
#[doc(hidden)]
pub struct Probe {
    /// The calls recorded, in order.
    pub calls: Vec<Call>,
    /// How many calls have been made. Hooks that a kind lacks do not count, and all drawing counts as one call.
    pub count: usize,
    pub tally: Tally,
    /// A few callers of each kind that were not recorded but accessed another actor, each with whether it changed that
    /// actor. `check` uses them to choose what else to trace.
    pub untraced_accessors: Vec<(Actor, bool)>,
    /// A cache of large states as their last recorded call left them, which saves serializing them again before the
    /// next. Code that changes a state in any other way must clear it.
    pub known: FxHashMap<EntityId, Value>,
    /// Set it to have only writes recorded, which is cheaper.
    pub ignores_reads: bool,
    pub delays: super::Delays,
    /// The controls that recorded calls have asked for as axes.
    pub axes: FxHashSet<Name>,
    /// Set it to have scripts followed line by line, which makes them several times slower.
    pub line_stepper: Option<super::LineStepper>,
    /// Set it to `Some` to have each call timed.
    pub times: Option<Vec<(Actor, crate::subject::Hook, std::time::Duration)>>,
    /// Set it to find the Rust statement with which one call writes a field, or to hold that call for a native
    /// debugger. The outcome is left in `inspection_result`.
    pub inspection: Option<CallInspection>,
    pub inspection_result: Option<InspectionResult>,
    /// The call that was being recorded when the frame failed.
    pub unfinished: Option<Call>,
    pub(in crate::sim) field_override: Option<FieldOverride>,
    /// The frame stops once this many calls have been made.
    pub(in crate::sim) stop_at: Option<usize>,
    pub(in crate::sim) trace_filter: Option<Arc<TraceFilter>>,
    /// Whether calls are recorded, and not only counted.
    pub(in crate::sim) is_recording: bool,
    /// Records only the calls of this entity or task.
    caller: Option<EntityId>,
    /// Records only the calls that change, spawn or kill an actor that matches this name or pattern, and only the
    /// writes to such actors.
    target: Option<Name>,
    /// The call that is being recorded.
    pub(in crate::sim) open: Option<CallInProgress>,
    /// The caller last considered for `untraced_accessors`, so that its repeated accesses cost little.
    last_untraced_access: (ActorRef, bool),
    /// What the open call has read or assigned, so that only a first read is recorded. Its memory is reused.
    seen: FxHashSet<Source>,
    /// For each actor that the open call may have written, its index in `CallInProgress::touched`.
    touched: FxHashMap<EntityId, usize>,
}

/// A new value for a field, which is set just before `call`.
pub struct FieldOverride {
    pub call: CallId,
    pub owner: EntityId,
    pub path: Name,
    pub value: Value,
}

/// Counts of the work done in a traced frame, from which its cost is estimated.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub script_calls: u64,
    pub script_accesses: u64,
    pub rust_accesses: u64,
    pub bytes_compared: u64,
    /// An estimate of the time that another process has spent on the frame.
    pub nanoseconds_elsewhere: u64,
}

/// The call that is being recorded.
pub struct CallInProgress {
    pub call: Call,
    pub touched: Vec<Touched>,
}

/// An entity or task that the open call may have written, with its state from before.
pub struct Touched {
    pub who: ActorRef,
    pub before: Value,
    /// Each assignment's path, its source line and the amount that it added, latest last. An empty path matches every
    /// field.
    lines: Vec<(Name, Line, f64)>,
}

impl Touched {
    /// The differences between `before` and `after`, each attributed to the last line that assigned that path.
    pub fn writes(&self, owner: impl Fn() -> Actor, after: &Value) -> impl Iterator<Item = Write> {
        self.before.diff(after).into_iter().map(move |change| {
            let lines = self.lines.iter().filter(|(path, ..)| covers(path, &change.path) || covers(&change.path, path));
            let line = lines.clone().next_back().map(|(_, line, _)| *line);
            // If several lines assigned this very field, such as two sources of damage, each one's share is listed.
            let is_shared = lines.clone().nth(1).is_some() && lines.clone().all(|(path, ..)| *path == change.path);
            let shares = lines.filter(|_| is_shared).map(|(_, line, amount)| (*line, *amount)).collect();
            Write { owner: owner(), path: change.path, from: change.from, to: change.to, line, shares }
        })
    }
}

#[doc(hidden)]
impl Probe {
    pub fn recording() -> Self {
        Self { is_recording: true, ..Self::default() }
    }

    /// Records only the calls that change, spawn or kill `name`, which is much cheaper than recording everything.
    pub fn following(name: &str) -> Self {
        Self { target: Some(name.into()), ..Self::recording() }
    }

    /// A probe with a trace filter. If `records` is true, it records the calls that pass the filter, or only those of
    /// `caller` if that is given. Calls that are not recorded are not counted.
    pub fn filtering(trace_filter: &Arc<TraceFilter>, records: bool, caller: Option<EntityId>) -> Self {
        Self { trace_filter: Some(trace_filter.clone()), is_recording: records, caller, ..Self::default() }
    }

    /// Sets the field `path` of `owner` to `value` just before `call`, which must be one that is recorded.
    pub fn set_before(&mut self, call: CallId, owner: EntityId, path: &Name, value: &Value) {
        self.field_override = Some(FieldOverride { call, owner, path: path.clone(), value: value.clone() });
    }

    /// Ends the frame early, once `calls` calls have been made. The world is then only good for looking at.
    #[must_use]
    pub fn stopping_at(self, calls: usize) -> Self {
        Self { stop_at: Some(calls), ..self }
    }

    #[must_use]
    pub fn stepping_lines(self, line_stepper: super::LineStepper) -> Self {
        Self { line_stepper: Some(line_stepper), ..self }
    }

    #[must_use]
    pub fn timing(self) -> Self {
        Self { times: Some(Vec::new()), ..self }
    }

    /// Whether the calls' reads are wanted, which can cost far more than their writes.
    pub fn wants_reads(&self) -> bool {
        self.is_recording && !self.ignores_reads && self.target.is_none()
    }

    /// How many of the frame's calls are to be made, if not all.
    pub fn stop_at(&self) -> Option<usize> {
        self.stop_at
    }

    /// Takes the calls of a frame from an engine that traces them by itself, as the Bevy one does, and keeps those that
    /// were asked for.
    pub fn take_in(&mut self, calls: Vec<Call>) {
        self.count = 0;
        for mut call in calls {
            call.writes.retain(|write| self.target.as_ref().is_none_or(|target| write.owner.answers_to(target)));
            if self.is_recording {
                self.close(call);
            }
            self.count += 1;
        }
    }

    /// Whether the calls of the actor with this kind and id key are recorded. `kind` is `None` for a built-in task.
    #[inline]
    pub(in crate::sim) fn records(&self, kind: Option<u32>, key: u64) -> bool {
        let passes = || self.trace_filter.as_ref().zip(kind).is_none_or(|(filter, kind)| filter.passes(kind, key));
        self.is_recording && self.caller.map_or_else(passes, |caller| caller.key == key)
    }

    /// Starts recording `call`.
    pub(in crate::sim) fn open(&mut self, call: Call) {
        // Clearing takes time in proportion to the capacity, which one call that reads everything makes huge.
        const KEPT: usize = 64;
        self.seen.clear();
        self.seen.shrink_to(KEPT);
        self.touched.clear();
        self.touched.shrink_to(KEPT);
        self.open = Some(CallInProgress { call, touched: Vec::new() });
    }

    /// Adds a finished call to `calls`, unless there is a target and the call did not affect it.
    pub(in crate::sim) fn close(&mut self, call: Call) {
        let spawns_or_kills = |target: &Name| {
            use LifecycleEvent::{Killed, Spawned};
            call.lifecycle.iter().any(|event| matches!(event, Spawned(who, _) | Killed(who) if who.answers_to(target)))
        };
        // With a target, only the writes to it have been recorded, so any write affects it.
        if !call.writes.is_empty() || self.target.as_ref().is_none_or(spawns_or_kills) {
            self.calls.push(Call { index: self.count, ..call });
        }
    }

    pub(in crate::sim) fn note_read(&mut self, read: Read) {
        if !self.ignores_reads
            && self.seen.insert(read.source.clone())
            && let Some(open) = &mut self.open
        {
            open.call.reads.push(read);
        }
    }

    /// Notes an access by a call that is not being recorded; `changes` is true for a write. `actor` returns the caller,
    /// or `None` if the access does not involve another actor.
    #[inline]
    pub(in crate::sim) fn note_untraced_access(
        &mut self,
        me: ActorRef,
        changes: bool,
        actor: impl FnOnce() -> Option<Actor>,
    ) {
        /// A few are enough for `check` to see what a kind does.
        const OF_A_KIND: usize = 4;
        if changes {
            self.known.clear();
        }
        if self.is_recording
            && self.last_untraced_access != (me, changes)
            && let Some(actor) = actor()
        {
            self.last_untraced_access = (me, changes);
            let is_alike = |(other, wrote): &&(Actor, bool)| other.kind == actor.kind && *wrote == changes;
            if self.untraced_accessors.iter().filter(is_alike).count() < OF_A_KIND {
                self.untraced_accessors.push((actor, changes));
            }
        }
    }

    /// Notes that the open call is about to change `actor`, and saves its state from `before` the first time. `field`
    /// is the top-level field that a script assigns, or is empty if any may change.
    pub(in crate::sim) fn note_touch(
        &mut self,
        actor: &Actor,
        who: ActorRef,
        field: &str,
        before: impl FnOnce() -> Value,
    ) {
        let Some(open) = &mut self.open else { return };
        if self.target.as_ref().is_none_or(|target| actor.answers_to(target)) {
            self.touched.entry(actor.id).or_insert_with(|| {
                let before = self.known.remove(&actor.id).unwrap_or_else(before);
                open.touched.push(Touched { who, before, lines: Vec::new() });
                open.touched.len() - 1
            });
            if !field.is_empty() {
                self.seen.insert(Source::Field(actor.id, field.into()));
            }
        }
    }

    /// Notes that `line` has assigned `path` of `owner`, adding `amount` to it. `note_touch` must come first.
    pub(in crate::sim) fn note_line(&mut self, owner: EntityId, path: Name, line: Line, amount: f64) {
        /// Further assignments share one entry, since a loop over a large array would otherwise take quadratic time.
        const KEPT: usize = 48;
        let Some((open, index)) = self.open.as_mut().zip(self.touched.get(&owner)) else { return };
        let lines = &mut open.touched[*index].lines;
        let earlier = lines.iter().position(|(old_path, old_line, _)| *old_line == line && *old_path == path);
        let amount = amount + earlier.map_or(0.0, |earlier| lines.remove(earlier).2);
        if lines.len() < KEPT {
            lines.push((path, line, amount));
        } else {
            lines[KEPT - 1] = (Name::default(), line, amount);
        }
    }
}
