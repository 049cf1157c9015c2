//! The observer of a frame: it counts calls, records what they read and write, and can stop before any of them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::trace_filter::TraceFilter;
use crate::sim::cursor::Me;
use crate::subject::{Actor, Call, CallId, Life, Line, Read, Source, Write};
use crate::value::{EntityId, Name, Value, covers};

/// What to do while a frame runs. The default only counts calls.
#[derive(Default)]
#[doc(hidden)]
pub struct Probe {
    /// The calls recorded, in order.
    pub calls: Vec<Call>,
    /// How many calls have been made. Those to hooks that a kind lacks do not count, nor do single draws.
    pub count: usize,
    pub tally: Tally,
    /// A few of the callers that were not recorded and touched another, and whether to change it.
    pub strangers: Vec<(Actor, bool)>,
    /// Large states as their last recorded call left them, which spares writing them out again before the next. Whoever
    /// changes one in any other way must clear this.
    pub known: FxHashMap<EntityId, Value>,
    pub ignores_reads: bool,
    /// The controls that recorded calls have asked for as axes.
    pub axes: FxHashSet<Name>,
    /// Set it to have scripts followed line by line, which makes them several times slower.
    pub walk: Option<super::Walk>,
    /// Set it to `Some` to have each call timed.
    pub times: Option<Vec<(Actor, crate::subject::Hook, std::time::Duration)>>,
    /// A field to replace just before a call.
    pub(in crate::sim) set: Option<(CallId, EntityId, Name, Value)>,
    pub(in crate::sim) stop_at: Option<usize>,
    pub(in crate::sim) trace_filter: Option<Arc<TraceFilter>>,
    records: bool,
    /// Records only the calls of this entity or task.
    caller: Option<EntityId>,
    /// Records only the calls that change, spawn or kill whatever answers to this, and no other writes.
    target: Option<Name>,
    pub(in crate::sim) open: Option<Open>,
    last_stranger: (Me, bool),
    /// Kept between calls for their memory.
    seen: FxHashSet<Source>,
    touched: FxHashMap<EntityId, usize>,
}

/// Counts from which the cost of a frame can be told.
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
pub struct Open {
    pub call: Call,
    pub touched: Vec<Touched>,
}

/// Something that the open call may have written.
pub struct Touched {
    pub who: Me,
    pub before: Value,
    /// The paths assigned and what each line added, latest last. An empty path stands for any.
    lines: Vec<(Name, Line, f64)>,
}

impl Touched {
    pub fn writes(&self, owner: impl Fn() -> Actor, after: &Value) -> impl Iterator<Item = Write> {
        self.before.diff(after).into_iter().map(move |change| {
            let lines = self.lines.iter().filter(|(path, ..)| covers(path, &change.path) || covers(&change.path, path));
            let line = lines.clone().next_back().map(|(_, line, _)| *line);
            let several = lines.clone().nth(1).is_some() && lines.clone().all(|(path, ..)| *path == change.path);
            let shares = lines.filter(|_| several).map(|(_, line, amount)| (*line, *amount)).collect();
            Write { owner: owner(), path: change.path, from: change.from, to: change.to, line, shares }
        })
    }
}

#[doc(hidden)]
impl Probe {
    pub fn recording() -> Self {
        Self { records: true, ..Self::default() }
    }

    /// Much cheaper than recording everything.
    pub fn following(name: &str) -> Self {
        Self { target: Some(name.into()), ..Self::recording() }
    }

    /// Records those that pass the trace filter if `records`, or only `caller`. The others are not counted.
    pub fn sifting(trace_filter: &Arc<TraceFilter>, records: bool, caller: Option<EntityId>) -> Self {
        Self { trace_filter: Some(trace_filter.clone()), records, caller, ..Self::default() }
    }

    /// The call must be one that is recorded.
    pub fn set_before(&mut self, call: CallId, owner: EntityId, path: &Name, value: &Value) {
        self.set = Some((call, owner, path.clone(), value.clone()));
    }

    /// Ends the frame early, once `calls` calls have been made. The world is then only good for looking at.
    #[must_use]
    pub fn stopping_at(self, calls: usize) -> Self {
        Self { stop_at: Some(calls), ..self }
    }

    #[must_use]
    pub fn walking(self, walk: super::Walk) -> Self {
        Self { walk: Some(walk), ..self }
    }

    #[must_use]
    pub fn timing(self) -> Self {
        Self { times: Some(Vec::new()), ..self }
    }

    /// Whether the calls' reads are wanted, which can cost far more than their writes.
    pub fn wants_reads(&self) -> bool {
        self.records && !self.ignores_reads && self.target.is_none()
    }

    /// How many of the frame's calls are to be made, if not all.
    pub fn stop_at(&self) -> Option<usize> {
        self.stop_at
    }

    /// Takes the calls of a frame from an engine that traces them by itself, and keeps those that were asked for.
    pub fn take_in(&mut self, calls: Vec<Call>) {
        self.count = 0;
        for mut call in calls {
            call.writes.retain(|write| self.target.as_ref().is_none_or(|target| write.owner.answers_to(target)));
            if self.records {
                self.close(call);
            }
            self.count += 1;
        }
    }

    /// `kind` is `None` for a built-in task.
    #[inline]
    pub(in crate::sim) fn records(&self, kind: Option<u32>, key: u64) -> bool {
        let passes =
            || self.trace_filter.as_ref().zip(kind).is_none_or(|(trace_filter, kind)| trace_filter.passes(kind, key));
        self.records && self.caller.map_or_else(passes, |caller| caller.key == key)
    }

    pub(in crate::sim) fn records_any(&self) -> bool {
        self.records
    }

    pub(in crate::sim) fn open(&mut self, call: Call) {
        // Clearing takes time in proportion to the capacity, which one call that reads everything makes huge.
        const KEPT: usize = 64;
        self.seen.clear();
        self.seen.shrink_to(KEPT);
        self.touched.clear();
        self.touched.shrink_to(KEPT);
        self.open = Some(Open { call, touched: Vec::new() });
    }

    pub(in crate::sim) fn close(&mut self, call: Call) {
        let concerns = |name: &Name| {
            let named =
                |life: &Life| matches!(life, Life::Spawned(actor, _) | Life::Killed(actor) if actor.answers_to(name));
            !call.writes.is_empty() || call.lives.iter().any(named)
        };
        if self.target.as_ref().is_none_or(concerns) {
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

    /// `actor` gives the caller if it has touched another.
    #[inline]
    pub(in crate::sim) fn note_stranger(&mut self, me: Me, changes: bool, actor: impl FnOnce() -> Option<Actor>) {
        const OF_A_KIND: usize = 4;
        if changes {
            self.known.clear();
        }
        if self.records
            && self.last_stranger != (me, changes)
            && let Some(actor) = actor()
        {
            self.last_stranger = (me, changes);
            if self.strangers.iter().filter(|other| (&other.0.kind, other.1) == (&actor.kind, changes)).count()
                < OF_A_KIND
            {
                self.strangers.push((actor, changes));
            }
        }
    }

    /// Notes that the open call is about to change `actor`; for a script, in its top-level `field`.
    pub(in crate::sim) fn note_touch(&mut self, actor: &Actor, who: Me, field: &str, before: impl FnOnce() -> Value) {
        let Some(open) = &mut self.open else { return };
        if self.target.as_ref().is_none_or(|target| actor.answers_to(target)) {
            self.touched.entry(actor.id).or_insert_with(|| {
                open.touched.push(Touched {
                    who,
                    before: self.known.remove(&actor.id).unwrap_or_else(before),
                    lines: Vec::new(),
                });
                open.touched.len() - 1
            });
            self.seen.extend((!field.is_empty()).then(|| Source::Field(actor.id, field.into())));
        }
    }

    /// Notes the line of an assignment to something that has been touched.
    pub(in crate::sim) fn note_line(&mut self, owner: EntityId, path: Name, line: Line, amount: f64) {
        /// A loop over a large array would otherwise take quadratic time.
        const KEPT: usize = 48;
        let Some((open, index)) = self.open.as_mut().zip(self.touched.get(&owner)) else { return };
        let lines = &mut open.touched[*index].lines;
        let earlier = lines.iter().position(|earlier| earlier.1 == line && earlier.0 == path);
        let amount = amount + earlier.map_or(0.0, |earlier| lines.remove(earlier).2);
        let path = if lines.len() < KEPT { path } else { lines.pop().map(|_| Name::default()).unwrap_or_default() };
        lines.push((path, line, amount));
    }
}
