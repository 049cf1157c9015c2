//! Telling the probe, if there is one, who does what.

use super::parts::Core;
use crate::sim::cursor::Me;
use crate::sim::observe::{Call, Life, Line, Party, Probe, Read, Source};
use crate::value::{EntityId, Name, Value};

impl Core {
    #[inline]
    pub fn is_probed(&self) -> bool {
        self.watch.probe.is_some()
    }

    /// Runs `note` on the probe if a call is being recorded.
    #[inline]
    fn recording(&self, note: impl FnOnce(&mut Probe)) {
        if let Some(probe) = &self.watch.probe {
            let mut probe = probe.borrow_mut();
            if probe.open.is_some() {
                note(&mut probe);
            }
        }
    }

    #[inline]
    pub fn note_read(&self, source: impl FnOnce() -> Source, buffered: bool, line: Option<Line>) {
        self.recording(|probe| probe.note_read(Read { source: source(), buffered, line }));
    }

    /// Notes that the call is about to change `who`, at `path` if that is known.
    pub fn note_touch(&self, who: Me, path: &str, line: Option<Line>, before: impl FnOnce() -> Value) {
        self.recording(|probe| probe.note_touch(&self.party(who), who, path, line, before));
    }

    #[inline]
    pub fn note(&self, change: impl FnOnce(&mut Call)) {
        self.recording(|probe| {
            if let Some(open) = &mut probe.open {
                change(&mut open.call);
            }
        });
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
            Me::Entity(position) => Some(self.state.roster.entry(position).kind),
            Me::Task(slot) => self.state.schedule.slot(slot).kind(),
        }
    }

    pub fn party(&self, who: Me) -> Party {
        let kind = self.kind_of(who).map(|kind| self.catalog.kinds()[kind as usize].name.clone());
        let is_task = matches!(who, Me::Task(_));
        Party { id: self.id_of(who), name: self.name_of(who), kind: kind.unwrap_or_default(), is_task }
    }
}
