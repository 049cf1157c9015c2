//! Builds and caches the lists of entities to call `update` and `fixed_update` on. Going through one list is a *pass*.
//! Each list is split into *runs* of adjacent entities, so that 10,000 bullets in a row cost one virtual call and a
//! tight loop. Where Rust types alternate, they form a *mixed* run, which takes a virtual call for each entity.
//!
//! A *kind* is an entity's type. An entity's *position* is its index in the entity list (the `Roster`), and its *row*
//! is its index in the *column* that holds the states of its kind. Its *tier* says how often it gets `update`. A
//! *staggered* tier spreads its entities over its interval, instead of updating them all in one frame.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::roster::{DROPPED, Roster, StateLocation, flag};
use crate::sim::spec::Hook;
use crate::sim::time::Tier;

/// Fewer neighbours of one kind than this are not worth a loop of their own.
const SHORTEST_RUN: usize = 8;

/// Entities at consecutive positions in the entity list, and at consecutive rows.
#[derive(Clone, Copy)]
pub struct KindRun {
    /// The entities' kind, in whose column `row` counts. It is `None` for a mix of Rust kinds, and `row` is then an
    /// index into [`PassList::mixed`].
    pub kind: Option<u32>,
    pub position: u32,
    pub row: u32,
    pub len: u32,
}

impl KindRun {
    /// What is left after the first `count`.
    #[inline]
    pub fn after(self, count: u32) -> Self {
        Self { position: self.position + count, row: self.row + count, len: self.len - count, ..self }
    }
}

/// The entities of one pass, in order.
#[derive(Clone, Default)]
pub struct PassList {
    pub runs: Vec<KindRun>,
    /// The column and row of each entity that is in a run of mixed kinds.
    pub mixed: Vec<StateLocation>,
}

impl PassList {
    /// Appends an entity, extending the last run if it can. A Rust entity starts out in a mixed run, and a scripted one
    /// is never in one.
    fn push(&mut self, position: u32, location: StateLocation, scripted: bool) {
        let last = self.runs.last_mut().filter(|last| last.position + last.len == position);
        match last {
            Some(last) if last.kind == Some(location.kind) => last.len += 1,
            Some(last) if last.kind.is_none() && !scripted => {
                last.len += 1;
                self.mixed.push(location);
                self.split_off_run();
            }
            _ if scripted => self.runs.push(KindRun { kind: Some(location.kind), position, row: location.row, len: 1 }),
            _ => {
                self.runs.push(KindRun { kind: None, position, row: self.mixed.len() as u32, len: 1 });
                self.mixed.push(location);
            }
        }
    }

    /// Makes the end of the last run, which is mixed, a run of its own if enough of it is of one kind.
    fn split_off_run(&mut self) {
        let Some(last) = self.runs.last_mut() else { return };
        let Some(&tail) = self.mixed[last.row as usize..].last_chunk::<SHORTEST_RUN>() else { return };
        if tail.iter().all(|location| location.kind == tail[0].kind) {
            let len = SHORTEST_RUN as u32;
            last.len -= len;
            let run = KindRun { kind: Some(tail[0].kind), position: last.position + last.len, row: tail[0].row, len };
            self.mixed.truncate(self.mixed.len() - SHORTEST_RUN);
            self.runs.pop_if(|last| last.len == 0);
            self.runs.push(run);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.runs[..]) + size_of_val(&self.mixed[..])
    }
}

/// The lists for all passes, derived from the entity list. They include disabled and dead entities, which a pass skips
/// by their flags.
#[derive(Clone, Default)]
pub struct Plan {
    /// The entities that get `update`, by tier.
    pub tiers: [PassList; 3],
    /// For a staggered tier, its entities as (phase, position), in place of its list in `tiers`. The phase says where
    /// in the tier's interval the entity is due.
    pub staggered: [BTreeSet<(u32, u32)>; 3],
    /// The entities that may define `fixed_update`.
    pub fixed: PassList,
    /// Positions below this one are in the plan.
    covered: u32,
}

impl Plan {
    fn bytes(&self) -> usize {
        /// An item of a `BTreeSet` takes about twice its own size.
        const STAGGERED_BYTES: usize = 16;
        let lists = self.tiers.iter().chain([&self.fixed]).map(PassList::bytes).sum::<usize>();
        lists + self.staggered.iter().map(BTreeSet::len).sum::<usize>() * STAGGERED_BYTES
    }
}

/// Data that can be worked out again from the entity list and the kinds, and is kept only for speed.
#[derive(Clone, Default)]
pub struct Caches {
    /// For each kind, a bit for each hook that it lacks, and [`Self::SCRIPTED`].
    undefined: Vec<u8>,
    /// The cached plan, or `None` when it must be rebuilt.
    plan: Option<Arc<Plan>>,
    /// A reused buffer for the positions of the entities of a staggered tier that are due.
    pub scratch: Vec<u32>,
}

impl Caches {
    const SCRIPTED: u8 = 1 << 7;

    /// `scripts` has an item for each kind: the bits of the hooks that its script lacks, or `None` for a Rust kind.
    pub fn new(scripts: impl Iterator<Item = Option<u8>>) -> Self {
        let undefined = scripts.map(|lacking| lacking.map_or(0, |bits| bits | Self::SCRIPTED)).collect();
        Self { undefined, ..Self::default() }
    }

    #[inline]
    pub fn is_scripted(&self, kind: u32) -> bool {
        self.undefined[kind as usize] & Self::SCRIPTED != 0
    }

    /// Whether `kind` may have code for `hook`. It is false for a script without it, and for a Rust kind once its
    /// default method has been seen to run.
    #[inline]
    pub fn defines(&self, kind: u32, hook: Hook) -> bool {
        self.undefined[kind as usize] & hook.bit() == 0
    }

    /// Whether `kind` may have code for `update` or `fixed_update`.
    pub fn defines_an_update(&self, kind: u32) -> bool {
        self.defines(kind, Hook::Update) || self.defines(kind, Hook::FixedUpdate)
    }

    /// Records that a Rust kind does not override `hook`, so that later passes skip it.
    pub fn learn_undefined(&mut self, kind: usize, hook: Hook) {
        self.undefined[kind] |= hook.bit();
        if hook == Hook::FixedUpdate {
            self.forget_plan();
        }
    }

    pub fn forget_plan(&mut self) {
        self.plan = None;
    }

    /// Updates the plan after destroyed entities were removed and the rest kept their order, which costs less than a
    /// rebuild. `moved_to` gives the new position for each old one.
    pub fn close_gaps(&mut self, roster: &Roster, moved_to: &[u32]) {
        let Some(old) = self.plan.take() else { return };
        let moved = |position: u32| Some(moved_to[position as usize]).filter(|new| *new != DROPPED);
        let staggered = old
            .staggered
            .each_ref()
            .map(|all| all.iter().filter_map(|(phase, position)| Some((*phase, moved(*position)?))).collect());
        let without_gaps = |old: &PassList| {
            let mut list = PassList::default();
            for run in &old.runs {
                let mut kept = (run.position..run.position + run.len).filter_map(moved);
                let Some(first) = kept.next() else { continue };
                let end = kept.next_back().unwrap_or(first) + 1;
                for position in first..end {
                    let entry = roster.entry(position);
                    list.push(position, entry.location(), self.is_scripted(entry.kind));
                    // Once a run of one kind has begun, the rest of the old run belongs to it.
                    if let Some(last) = list.runs.last_mut().filter(|last| run.kind.is_some() && last.kind == run.kind)
                    {
                        last.len = end - last.position;
                        break;
                    }
                }
            }
            list
        };
        let covered = (0..old.covered).rev().find_map(moved).map_or(0, |last| last + 1);
        let tiers = old.tiers.each_ref().map(without_gaps);
        self.plan = Some(Arc::new(Plan { tiers, staggered, fixed: without_gaps(&old.fixed), covered }));
    }

    /// Returns the plan after adding the entities that have joined since the last call, or all if it was discarded.
    pub fn plan(&mut self, roster: &Roster, stagger: bool) -> Arc<Plan> {
        let mut shared = self.plan.take().unwrap_or_default();
        if shared.covered < roster.joined() {
            let plan = Arc::make_mut(&mut shared);
            for position in plan.covered..roster.joined() {
                self.add_to_plan(plan, roster, position, stagger);
            }
            plan.covered = roster.joined();
        }
        self.plan.insert(shared).clone()
    }

    fn add_to_plan(&self, plan: &mut Plan, roster: &Roster, position: u32, stagger: bool) {
        let entry = roster.entry(position);
        let details = roster.details(position);
        let location = entry.location();
        let scripted = self.is_scripted(entry.kind);
        if self.defines(entry.kind, Hook::FixedUpdate) {
            plan.fixed.push(position, location, scripted);
        }
        // An entity with a task of its own gets its `update` from that task.
        if details.task.is_some() {
            return;
        }
        if !stagger || details.tier == Tier::High {
            plan.tiers[details.tier as usize].push(position, location, scripted);
        } else if !roster.has(position, flag::KILLED) {
            plan.staggered[details.tier as usize].insert((details.phase, position));
        }
    }

    /// An estimate of the memory held, less what is shared with `other`.
    pub fn bytes_beyond(&self, other: Option<&Self>) -> usize {
        let others = other.and_then(|other| other.plan.as_ref());
        let unshared = self.plan.as_ref().filter(|plan| others.is_none_or(|others| !Arc::ptr_eq(others, plan)));
        unshared.map_or(0, |plan| plan.bytes())
    }
}
