//! One frame of a guest, and the parts of a snapshot that are made of it.

use std::sync::Arc;
use std::time::Duration;

use crate::debugger::chart::Backdrop;
use crate::debugger::snapshot::{Entities, Timers};
use crate::debugger::table::has_words;
use crate::debugger::{Drawing, EntityRow, FrameRecord, Inspected, Spot, Turn, View};
use crate::sim::{Clock, EntityInfo, FrameStats, Tier};
use crate::subject::{Call, Guest, Line, Party, SystemRow, Timing, seconds};
use crate::value::{EntityId, Name, Value};

/// The entities and resources between two frames.
pub struct States {
    pub guest: Arc<dyn Guest>,
    pub all: Vec<(Party, Value)>,
}

impl States {
    fn find(&self, id: EntityId) -> Option<&(Party, Value)> {
        self.all.iter().find(|(party, _)| party.id == id)
    }
}

impl Backdrop for States {
    fn party(&self, id: EntityId) -> Option<Party> {
        self.find(id).map(|(party, _)| party.clone())
    }

    fn state(&self, id: EntityId) -> Option<Value> {
        self.find(id).map(|(_, state)| state.clone())
    }

    fn spot(&self, _: &Call, line: Option<Line>) -> Option<Spot> {
        self.guest.place(line?).map(Spot::File)
    }
}

pub struct Shown {
    pub frame: u64,
    pub before: States,
    pub after: States,
    pub calls: Vec<Call>,
    pub drawing: Drawing,
    pub timing: Timing,
    pub systems: Vec<SystemRow>,
}

fn info(party: &Party) -> EntityInfo {
    EntityInfo { party: party.clone(), tier: Tier::High, sort: None, enabled: true, dying: false }
}

impl Shown {
    pub fn timers(&self) -> Timers {
        let Timing { fixed_step, longest_frame, time_scale, alpha, steps, .. } = self.timing;
        let (fixed_hz, max_dt) = (1.0 / seconds(fixed_step), Some(seconds(longest_frame)));
        Timers { clock: Clock { fixed_hz, max_dt, time_scale, ..Clock::default() }, alpha, steps, ..Timers::default() }
    }

    pub fn entities(&self, view: &View) -> Entities {
        let all = self.after.all.iter().map(|(party, _)| party);
        let matching: Vec<&Party> =
            all.filter(|party| has_words(&view.filter, &party.name, &party.kind, Tier::High)).collect();
        let rows = matching.iter().skip(view.rows.start).take(view.rows.len());
        Entities {
            living: self.after.all.len(),
            matching: matching.len(),
            first_row: view.rows.start,
            rows: rows.map(|party| EntityRow { info: info(party), turn: Turn::None }).collect(),
            selected_row: matching.iter().position(|party| Some(&party.name) == view.selected.as_ref()),
            complaint: None,
        }
    }

    pub fn pointed(&self, view: &View) -> Option<(Party, Value)> {
        self.after.find(view.pointed?).cloned()
    }

    /// A system's state is what it wrote in this frame.
    pub fn inspected(&self, name: &Name) -> Option<Inspected> {
        let writes = || self.calls.iter().flat_map(|call| call.writes.iter().map(move |write| (call, write)));
        let system = || {
            let party = &self.systems.iter().find(|system| system.party.name == *name)?.party;
            let own = writes().filter(|(call, _)| call.task == *party);
            let told = own.map(|(_, write)| {
                (write.field(), write.unseen_words().map_or(write.to.clone(), |words| Value::Written(words.into())))
            });
            Some((party.clone(), Value::Struct(told.collect())))
        };
        let (party, state) = self.after.all.iter().find(|(party, _)| party.name == *name).cloned().or_else(system)?;
        let mut names = std::collections::BTreeMap::new();
        state.leaves("", &mut |_, leaf| {
            if let Value::Id(id) = leaf.contents() {
                names.extend(self.after.party(*id).map(|party| (*id, party)));
            }
        });
        let changed = writes().filter(|(_, write)| write.owner == party).map(|(_, write)| write.path.clone()).collect();
        Some(Inspected {
            party,
            entity: None,
            task: None,
            state,
            names,
            recent: Vec::new(),
            changed,
            variants: [].into(),
        })
    }
}

pub fn record(frame: u64, timing: Timing, systems: &[SystemRow]) -> FrameRecord {
    const KEPT: usize = 8;
    let own = systems.iter().filter(|system| system.is_games);
    let mut costs: Vec<(Name, Duration)> =
        own.filter_map(|system| Some((system.party.name.clone(), system.cost?))).collect();
    let mut sorted: Vec<Duration> = costs.iter().map(|(_, cost)| *cost).collect();
    sorted.sort_unstable();
    let least = sorted.iter().rev().take(KEPT).next_back().copied().unwrap_or_default();
    costs.retain(|(_, cost)| *cost >= least);
    let Timing { time, real_dt, dt, longest_frame, steps, .. } = timing;
    let stats =
        FrameStats { frame, time, real_dt, clamped_dt: real_dt.min(longest_frame), dt, steps, ..FrameStats::default() };
    FrameRecord { stats, costs: costs.into(), occurrences: None }
}
