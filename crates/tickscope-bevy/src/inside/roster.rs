//! Every system of the game: its name, what it may touch, and what is declared about its order.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::query::{Access, FilteredAccessSet};
use bevy_ecs::schedule::{InternedScheduleLabel, SystemWithAccess};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tickscope::seam::{Actor, EntityId, Name};

use super::dice::SystemRandomness;
use super::tracked::{Form, Tracked};
use crate::names;
use crate::recording::ScheduleOrder;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SystemRole {
    Game,
    Engine,
    /// It hands transforms on to the picture.
    Propagation,
    /// Each run of it is one fixed step.
    FixedStep,
    /// It sends input: a pad's, for this frame, or the window's, for the next.
    Pads,
    Window,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SystemFacts {
    pub actor: Actor,
    pub schedule: Name,
    duty: SystemRole,
    pub has_run: bool,
}

impl SystemFacts {
    pub fn is_games(&self) -> bool {
        self.duty == SystemRole::Game
    }

    pub fn is_propagation(&self) -> bool {
        self.duty == SystemRole::Propagation
    }

    pub(super) fn duty(&self) -> SystemRole {
        self.duty
    }
}

/// What the other process is told. Systems go by their place in `systems`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Description {
    pub systems: Vec<SystemFacts>,
    /// Each schedule that has been built, in its present order.
    pub lineups: Vec<Vec<usize>>,
    /// The pairs whose first is declared to run before the second, where one of them is the game's.
    pub declared: FxHashSet<(usize, usize)>,
    pub ambiguous: Vec<[usize; 2]>,
    /// The types without `Reflect` that the game may have written.
    pub unseen: Vec<Name>,
    pub populations: Vec<(Name, usize)>,
}

pub struct SystemEntry {
    pub facts: SystemFacts,
    pub label: InternedScheduleLabel,
    pub system: Arc<Mutex<SystemWithAccess>>,
    /// Its own and its run conditions'. `None` if it can touch anything.
    pub access: Option<FilteredAccessSet>,
    /// Which of `keyboard`, `mouse` and `gamepad` it reads.
    pub devices: Vec<Name>,
    pub reads_time: bool,
    pub last_frame: u64,
    /// For its body, and for its commands.
    pub dice: [SystemRandomness; 2],
    /// Whether it may write tracked state, as of that revision.
    pub writes_state: (u64, bool),
}

impl SystemEntry {
    pub fn scope(&self) -> Option<&Access> {
        self.access.as_ref().map(FilteredAccessSet::combined_access)
    }

    pub fn add_access(&mut self, world: &World, more: &FilteredAccessSet) {
        let read =
            more.combined_access().try_reads_and_writes().into_iter().flat_map(bevy_ecs::query::ComponentIdSet::iter);
        for name in read.filter_map(|id| world.components().get_name(id)).map(|name| name.as_string()) {
            self.reads_time |= name.starts_with("bevy_time::");
            let device = ["keyboard", "mouse", "gamepad"]
                .into_iter()
                .find(|device| name.contains(&format!("bevy_input::{device}::")));
            self.devices.extend(device.map(Name::from).filter(|device| !self.devices.contains(device)));
        }
        self.access.iter_mut().for_each(|access| access.extend(more.clone()));
    }
}

/// The first is to run just before the second.
pub struct Move {
    pub pair: [usize; 2],
    /// It stands for an order that the game declares, which would also apply the first one's commands between them.
    pub is_declared: bool,
}

#[derive(Default)]
pub struct SystemList {
    pub entries: Vec<SystemEntry>,
    by_name: FxHashMap<Name, usize>,
    pub lineups: FxHashMap<Name, Vec<usize>>,
    pub builds: usize,
    pub declared: FxHashSet<(usize, usize)>,
    /// By schedule: the order to keep to, and those that were chosen here and are not yet recorded.
    pub orders: FxHashMap<Name, Vec<Name>>,
    pub new_orders: Vec<ScheduleOrder>,
    pub moves: Vec<Move>,
    /// A schedule that gets new systems then takes Bevy's order anew, and the engine's own are not wrapped.
    pub is_live: bool,
}

impl SystemList {
    pub fn add(&mut self, label: InternedScheduleLabel, system: SystemWithAccess) -> usize {
        let (whole, schedule) = (system.name().as_string(), Name::from(format!("{label:?}")));
        let stem = names::short(&whole);
        let duty = match (names::crate_of(&whole), &*stem, &*schedule) {
            _ if names::is_games(&whole) => SystemRole::Game,
            ("bevy_transform", "propagate_parent_transforms" | "sync_simple_transforms", "PostUpdate") => {
                SystemRole::Propagation
            }
            ("bevy_app", _, "FixedMain") => SystemRole::FixedStep,
            ("bevy_gilrs", ..) => SystemRole::Pads,
            ("bevy_winit", ..) => SystemRole::Window,
            _ => SystemRole::Engine,
        };
        let mut names =
            std::iter::once(stem.clone()).chain((2..=self.entries.len() + 1).map(|nth| format!("{stem}/{nth}").into()));
        let name = names.find(|name| !self.by_name.contains_key(name)).unwrap_or_default();
        self.by_name.insert(name.clone(), self.entries.len());
        let actor =
            Actor { id: EntityId::declared(&format!("system {name}")), kind: name.clone(), name, is_task: true };
        self.entries.push(SystemEntry {
            facts: SystemFacts { actor, schedule, duty, has_run: false },
            label,
            system: Arc::new(Mutex::new(system)),
            access: None,
            devices: Vec::new(),
            reads_time: false,
            last_frame: 0,
            dice: Default::default(),
            writes_state: (0, false),
        });
        self.entries.len() - 1
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn with_id(&self, id: EntityId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.facts.actor.id == id)
    }

    pub fn describe(&self, tracked: &Tracked) -> Description {
        let mut declared = self.declared.clone();
        declared.extend(self.moves.iter().filter(|own| own.is_declared).map(|own| <(usize, usize)>::from(own.pair)));
        let clash = |[a, b]: &[usize; 2]| {
            let accesses = self.entries[*a].access.as_ref().zip(self.entries[*b].access.as_ref());
            !declared.contains(&(*a, *b))
                && !declared.contains(&(*b, *a))
                && accesses.is_none_or(|(a, b)| !a.is_compatible(b))
        };
        let mut ambiguous: Vec<[usize; 2]> = Vec::new();
        for lineup in self.lineups.values() {
            let own: Vec<usize> =
                lineup.iter().copied().filter(|index| self.entries[*index].facts.is_games()).collect();
            ambiguous.extend(
                (0..own.len())
                    .flat_map(|nth| own[nth + 1..].iter().map(move |other| (nth, *other)))
                    .map(|(nth, other)| [own[nth], other])
                    .filter(clash),
            );
        }
        ambiguous.sort_unstable();
        let writers = || self.entries.iter().filter(|entry| entry.facts.is_games() && entry.facts.has_run);
        let unseen = tracked.parts().filter(|part| {
            part.form == Form::Unseen
                && writers().any(|entry| entry.scope().is_none_or(|scope| scope.has_write(part.id)))
        });
        Description {
            systems: self.entries.iter().map(|entry| entry.facts.clone()).collect(),
            lineups: self.lineups.values().cloned().collect(),
            ambiguous,
            declared,
            unseen: unseen
                .map(|part| part.name.clone())
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect(),
            populations: Vec::new(),
        }
    }
}
