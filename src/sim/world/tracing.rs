//! Reports the reads and writes of running game code to the `Probe`, which records a replay for the debugger or `check`
//! (the bug finder). The game's API and the frame loop call these `note_` methods all the time, so without a probe they
//! return at once. The lookups of a caller's id, name and kind (type) are here too.
//!
//! A *call* is one run of a task or of an entity's hook. A probe may record only some calls, and then counts the
//! accesses of the others to estimate their cost. An *actor* is an entity or a task, and `me` is the one that is
//! running.

use std::sync::Arc;

use super::parts::Core;
use crate::sim::cursor::ActorRef;
use crate::sim::observe::{Listed, Occurrences, Probe, TraceFilter};
use crate::sim::spec::Builtin;
use crate::subject::{Actor, Call, LifecycleEvent, Line, Read, Source};
use crate::value::{EntityId, Name, Value};

impl Core {
    /// The `field` for `note_touch` when any field may change, as it may under a Rust `&mut`.
    pub const ALL_FIELDS: &str = "";

    #[inline]
    pub fn is_probed(&self) -> bool {
        self.output.probe.is_some()
    }

    /// The probe's choice of what to trace, if it does not trace everything.
    pub fn trace_filter(&self) -> Option<Arc<TraceFilter>> {
        self.output.probe.as_ref()?.borrow().trace_filter.clone()
    }

    /// Runs `note` on the probe if a call is being recorded.
    #[inline]
    pub fn note_on_probe(&self, note: impl FnOnce(&mut Probe)) {
        if let Some(probe) = &self.output.probe {
            let mut probe = probe.borrow_mut();
            if probe.open.is_some() {
                note(&mut probe);
            }
        }
    }

    /// Records that `me` has read `source`; `buffered` means that it read a buffered copy. If the call is not being
    /// recorded, this only counts the access, and notes the caller if it read another actor's state.
    #[inline]
    pub fn note_read(&self, me: ActorRef, source: impl FnOnce() -> Source, buffered: bool, line: Option<Line>) {
        let Some(probe) = &self.output.probe else { return };
        let mut probe = probe.borrow_mut();
        match line {
            Some(Line::Script { .. }) => probe.tally.script_accesses += 1,
            _ => probe.tally.rust_accesses += 1,
        }
        if probe.open.is_some() {
            return probe.note_read(Read { source: source(), buffered, line });
        }
        probe.note_untraced_access(me, false, || match source() {
            Source::Field(id, _) | Source::Whole(id) | Source::Alive(id)
                if id == self.id_of(me) || id == Builtin::Input.id() =>
            {
                None
            }
            Source::FrameNumber => None,
            _ => Some(self.actor(me)),
        });
    }

    /// Notes that the call is about to change `field` of `who`. `before` must return the current state without the
    /// fields passed to it. The probe compares that with the state after the call.
    pub fn note_touch(&self, who: ActorRef, field: &str, before: impl FnOnce(&[Name]) -> Value) {
        self.note_on_probe(|probe| {
            let filter = probe.trace_filter.clone();
            let skipped = filter.as_ref().map_or(&[][..], |filter| filter.skipped_in(self.kind_of(who)));
            probe.note_touch(&self.actor(who), who, field, || before(skipped));
        });
    }

    /// Notes that `me`, in a call that is not being recorded, changes `other` or, if that is `None`, something else in
    /// the game. A change to itself is ignored.
    #[inline]
    pub fn note_untraced_write(&self, me: ActorRef, other: Option<ActorRef>) {
        if let Some(probe) = self.output.probe.as_ref().filter(|probe| probe.borrow().open.is_none()) {
            probe.borrow_mut().note_untraced_access(me, true, || (other != Some(me)).then(|| self.actor(me)));
        }
    }

    /// Applies `change` to the record of the running call, if it is being recorded.
    #[inline]
    pub fn note_on_call(&self, change: impl FnOnce(&mut Call)) {
        self.note_on_probe(|probe| {
            if let Some(open) = &mut probe.open {
                change(&mut open.call);
            }
        });
    }

    /// Called before a loop over the entities of a kind. Returns whether the running call is being recorded. If it is
    /// not, the loop is added to the probe's cost estimate here.
    #[inline]
    pub fn note_iteration(&self, count: impl FnOnce() -> usize) -> bool {
        /// A loop gets through this many entities in the time of one lookup.
        const PER_LOOKUP: u64 = 8;
        let Some(probe) = &self.output.probe else { return false };
        let is_recorded = probe.borrow().open.is_some();
        let count = if is_recorded { 0 } else { count() };
        probe.borrow_mut().tally.rust_accesses += count as u64 / PER_LOOKUP;
        is_recorded
    }

    /// Adds the size of a field that is read by name or assigned to the probe's cost estimate.
    #[inline]
    pub fn note_converted(&self, bytes: usize) {
        if let Some(probe) = &self.output.probe {
            probe.borrow_mut().tally.bytes_compared += bytes as u64;
        }
    }

    /// Adds an entity to the frame's list of spawns or kills. Those are kept only while tasks are timed.
    #[inline]
    pub fn note_occurrence(&mut self, position: u32, list: fn(&mut Occurrences) -> &mut Listed) {
        if self.output.costs.is_some() {
            let actor = self.actor(ActorRef::Entity(position));
            list(&mut self.output.occurrences).add(|| actor.title());
        }
    }

    /// Records that the running call has changed how `name` runs, such as by adding a task or setting a tier.
    pub fn note_control(&self, name: &str) {
        self.note_on_call(|call| call.lifecycle.push(LifecycleEvent::Controlled(name.into())));
    }

    /// The living entities in list order, and then all tasks.
    pub fn living_actors(&self) -> impl Iterator<Item = ActorRef> {
        self.state.roster.positions().map(ActorRef::Entity).chain(self.state.schedule.living().map(ActorRef::Task))
    }

    #[inline]
    pub fn id_of(&self, who: ActorRef) -> EntityId {
        match who {
            ActorRef::Host => EntityId::default(),
            ActorRef::Entity(position) => self.state.roster.id(position),
            ActorRef::Task(slot) => self.state.schedule.slot(slot).id,
        }
    }

    pub fn name_of(&self, who: ActorRef) -> Name {
        match who {
            ActorRef::Host => Name::new_static("the program"),
            ActorRef::Entity(position) => self.state.roster.details(position).name.clone(),
            ActorRef::Task(slot) => self.state.schedule.slot(slot).name.clone(),
        }
    }

    /// The index of the kind of `who`. The host, built-in tasks and entities' own tasks have none.
    pub fn kind_of(&self, who: ActorRef) -> Option<u32> {
        match who {
            ActorRef::Host => None,
            ActorRef::Entity(position) if let Some(spawn) = self.pending_spawn_at(position) => Some(spawn.kind as u32),
            ActorRef::Entity(position) => Some(self.state.roster.entry(position).kind),
            ActorRef::Task(slot) => self.state.schedule.slot(slot).kind(),
        }
    }

    /// The id, name and kind by which traces and messages identify `who`.
    pub fn actor(&self, who: ActorRef) -> Actor {
        if let ActorRef::Entity(position) = who
            && let Some(spawn) = self.pending_spawn_at(position)
        {
            return self.actor_of(spawn);
        }
        let kind = self.kind_of(who).map(|kind| self.catalog.kinds()[kind as usize].name.clone());
        let is_task = matches!(who, ActorRef::Task(_));
        Actor { id: self.id_of(who), name: self.name_of(who), kind: kind.unwrap_or_default(), is_task }
    }
}
