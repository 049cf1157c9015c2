//! Telling the probe, if there is one, who does what.

use super::parts::Core;
use crate::sim::cursor::Me;
use crate::sim::observe::{Listed, Occurrences, Probe};
use crate::sim::spec::Builtin;
use crate::subject::{Actor, Call, Life, Line, Read, Source};
use crate::value::{EntityId, Name, Value};

impl Core {
    #[inline]
    pub fn is_probed(&self) -> bool {
        self.watch.probe.is_some()
    }

    /// Runs `note` on the probe if a call is being recorded.
    #[inline]
    pub fn recording(&self, note: impl FnOnce(&mut Probe)) {
        if let Some(probe) = &self.watch.probe {
            let mut probe = probe.borrow_mut();
            if probe.open.is_some() {
                note(&mut probe);
            }
        }
    }

    #[inline]
    pub fn note_read(&self, me: Me, source: impl FnOnce() -> Source, buffered: bool, line: Option<Line>) {
        let Some(probe) = &self.watch.probe else { return };
        let mut probe = probe.borrow_mut();
        *if matches!(line, Some(Line::Script { .. })) {
            &mut probe.tally.script_accesses
        } else {
            &mut probe.tally.rust_accesses
        } += 1;
        if probe.open.is_some() {
            return probe.note_read(Read { source: source(), buffered, line });
        }
        probe.note_stranger(me, false, || match source() {
            Source::Field(id, _) | Source::Whole(id) | Source::Alive(id)
                if id == self.id_of(me) || id == Builtin::Input.id() =>
            {
                None
            }
            Source::FrameNumber => None,
            _ => Some(self.actor(me)),
        });
    }

    /// Notes that the call is about to change `who`, in `field` if that is known. `before` gives its state, less the
    /// fields named.
    pub fn note_touch(&self, who: Me, field: &str, before: impl FnOnce(&[Name]) -> Value) {
        self.recording(|probe| {
            let trace_filter = probe.trace_filter.clone();
            let still = trace_filter.as_ref().map_or(&[][..], |trace_filter| trace_filter.still(self.kind_of(who)));
            probe.note_touch(&self.actor(who), who, field, || before(still));
        });
    }

    /// Notes that `me` changes `other` or, if that is `None`, the game's tasks or entities.
    #[inline]
    pub fn note_meddling(&self, me: Me, other: Option<Me>) {
        if let Some(probe) = self.watch.probe.as_ref().filter(|probe| probe.borrow().open.is_none()) {
            probe.borrow_mut().note_stranger(me, true, || (other != Some(me)).then(|| self.actor(me)));
        }
    }

    #[inline]
    pub fn note(&self, change: impl FnOnce(&mut Call)) {
        self.recording(|probe| {
            if let Some(open) = &mut probe.open {
                change(&mut open.call);
            }
        });
    }

    /// Whether the running call is recorded. If it is not, counts a loop over so many entities, each of which costs
    /// a fraction of a lookup.
    #[inline]
    pub fn note_sweep(&self, count: impl FnOnce() -> usize) -> bool {
        let Some(probe) = &self.watch.probe else { return false };
        let is_recorded = probe.borrow().open.is_some();
        let count = if is_recorded { 0 } else { count() };
        probe.borrow_mut().tally.rust_accesses += count as u64 / 8;
        is_recorded
    }

    /// Counts the bytes of a field that is read by name or assigned.
    #[inline]
    pub fn note_converted(&self, bytes: usize) {
        if let Some(probe) = &self.watch.probe {
            probe.borrow_mut().tally.bytes_compared += bytes as u64;
        }
    }

    /// Lists an entity among a frame's spawns or kills, if those are watched.
    #[inline]
    pub fn note_occurrence(&mut self, position: u32, list: fn(&mut Occurrences) -> &mut Listed) {
        if self.watch.costs.is_some() {
            let actor = self.actor(Me::Entity(position));
            list(&mut self.watch.occurrences).add(|| actor.title());
        }
    }

    pub fn note_control(&self, name: &str) {
        self.note(|call| call.lives.push(Life::Controlled(name.into())));
    }

    #[inline]
    pub fn id_of(&self, who: Me) -> EntityId {
        match who {
            Me::Host => EntityId::default(),
            Me::Entity(position) => self.state.roster.id(position),
            Me::Task(slot) => self.state.schedule.slot(slot).id,
        }
    }

    pub fn name_of(&self, who: Me) -> Name {
        match who {
            Me::Host => Name::new_static("the program"),
            Me::Entity(position) => self.state.roster.details(position).name.clone(),
            Me::Task(slot) => self.state.schedule.slot(slot).name.clone(),
        }
    }

    pub fn kind_of(&self, who: Me) -> Option<u32> {
        match who {
            Me::Host => None,
            Me::Entity(position) if let Some(newcomer) = self.newcomer_at(position) => Some(newcomer.kind as u32),
            Me::Entity(position) => Some(self.state.roster.entry(position).kind),
            Me::Task(slot) => self.state.schedule.slot(slot).kind(),
        }
    }

    pub fn actor(&self, who: Me) -> Actor {
        if let Me::Entity(position) = who
            && let Some(newcomer) = self.newcomer_at(position)
        {
            return self.actor_of(newcomer);
        }
        let kind = self.kind_of(who).map(|kind| self.catalog.kinds()[kind as usize].name.clone());
        let is_task = matches!(who, Me::Task(_));
        Actor { id: self.id_of(who), name: self.name_of(who), kind: kind.unwrap_or_default(), is_task }
    }
}
