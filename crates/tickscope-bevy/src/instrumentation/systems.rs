//! The list of every system in the app, with its name, its data access and what is declared about its order. A system's
//! index in this list identifies it throughout the crate. `schedules.rs` and `wrapper.rs` fill the list in, and a
//! replay sends a summary of it, the `Description`, to the process that runs `check` or the editor.
//!
//! *Tracked* components are those that count as the game's state. An `Actor` is the id and name that reports use.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Access, ComponentIdSet, FilteredAccessSet};
use bevy_ecs::schedule::{InternedScheduleLabel, SystemKey, SystemWithAccess};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tickscope::engine_api::{Actor, EntityId, Name};

use super::pruning;
use super::randomness::SystemRandomness;
use super::tracked::{Form, Tracked, TrackedComponent};
use crate::bevy_version::SystemRole;
use crate::names;
use crate::recording::ScheduleOrder;

/// What is known about one system, in a form that can be sent to another process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SystemFacts {
    pub actor: Actor,
    pub schedule: Name,
    pub role: SystemRole,
    pub has_run: bool,
    pub writes_transforms: bool,
}

impl SystemFacts {
    /// Whether the system belongs to the game, and not to Bevy or a library.
    pub fn belongs_to_game(&self) -> bool {
        self.role == SystemRole::Game
    }

    pub fn is_propagation(&self) -> bool {
        self.role == SystemRole::Propagation
    }

    /// Whether it is in one of the schedules that run once in each fixed step.
    pub fn is_fixed(&self) -> bool {
        self.schedule.starts_with("Fixed")
    }
}

/// A summary of a replay's systems, for the process that controls it. The numbers are indices into `systems`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Description {
    pub systems: Vec<SystemFacts>,
    /// For each schedule that has been built, its systems in their present order.
    pub schedule_orders: Vec<Vec<usize>>,
    /// The pairs whose first system is declared to run before the second. A pair of Bevy's own systems is left out.
    pub declared: FxHashSet<(usize, usize)>,
    /// The pairs of the game's systems that share a schedule, have conflicting access and have no declared order.
    pub ambiguous: Vec<[usize; 2]>,
    /// The pairs, lower index first, whose order the author has said does not matter, as with `ambiguous_with`.
    pub waived: FxHashSet<(usize, usize)>,
    /// The types without `Reflect` that the game may have written.
    pub unseen: BTreeSet<Name>,
    /// Whether a type that derives `Reflect` is registered without a call of `register_type`.
    pub registers_types: bool,
    /// The tracked components that belong to Bevy or to a library.
    pub of_the_engine: BTreeSet<Name>,
    /// The resources that only one of the game's systems touches.
    pub unshared: Vec<Name>,
    /// For each kind of entity, the most that were alive at once.
    pub populations: Vec<(Name, usize)>,
}

impl Description {
    /// Whether the author has said that the order of the two systems does not matter.
    pub fn is_waived(&self, a: usize, b: usize) -> bool {
        self.waived.contains(&(a.min(b), a.max(b)))
    }
}

/// One system, with all that the instrumentation keeps about it.
#[expect(clippy::struct_excessive_bools, reason = "each is a separate fact about the system")]
pub struct SystemEntry {
    pub facts: SystemFacts,
    pub label: InternedScheduleLabel,
    pub key: SystemKey,
    /// The real system, which its wrapper shares.
    pub system: Arc<Mutex<SystemWithAccess>>,
    /// The data access of the system and of its run conditions. `None` if it can touch anything.
    pub access: Option<FilteredAccessSet>,
    /// Which of `keyboard`, `mouse` and `gamepad` it reads.
    pub devices: Vec<Name>,
    pub reads_time: bool,
    /// Whether Bevy has initialised it, which happens when its schedule first runs. Until then its access is unknown.
    pub is_initialized: bool,
    /// The last frame in which one of Bevy's systems was seen to change tracked state, by itself or by an observer.
    pub last_changed_the_game: u64,
    /// Whether the commands of one of Bevy's systems were seen to do anything to a tracked entity.
    pub has_touched_the_game: bool,
    /// The components that its commands were seen to insert, if it is one of Bevy's.
    pub inserted: ComponentIdSet,
    /// Whether it has blocked on an async task, so that pending tasks are best run before it.
    pub waits_for_tasks: bool,
    /// The last frame for which it runs. After that, nothing needs its results.
    pub needed_until: u64,
    /// Whether every `GlobalTransform` is brought up to date before it runs.
    pub gets_fresh_transforms: bool,
    /// The frame and the fixed step of its last call.
    pub last_call: (u64, Option<u32>),
    /// The last frame in which its turn came and its run conditions held.
    pub last_turn: u64,
    /// When it last ran, if it has been left out of the frames since then and is to make up for them.
    pub delayed_since: Option<super::delays::Elapsed>,
    /// The random numbers for the system's body, and those for applying its commands.
    pub randomness: [SystemRandomness; 2],
    /// A cache: a revision of `Tracked`, and whether the system may write any state tracked at that revision.
    pub writes_state: (u64, bool),
}

impl SystemEntry {
    /// All that the system may read or write, over all its parameters. `None` if it can touch anything.
    pub fn scope(&self) -> Option<&Access> {
        self.access.as_ref().map(FilteredAccessSet::combined_access)
    }

    /// Adds `more` to the system's access, and notes whether that includes Bevy's time or an input device.
    pub fn add_access(&mut self, world: &World, more: &FilteredAccessSet) {
        let read = more.combined_access().try_reads_and_writes().into_iter().flat_map(ComponentIdSet::iter);
        for name in read.filter_map(|id| world.components().get_name(id)).map(|name| name.as_string()) {
            self.reads_time |= name.starts_with("bevy_time::");
            let is_named = |device: &&str| name.contains(&format!("bevy_input::{device}::"));
            let device = ["keyboard", "mouse", "gamepad"].into_iter().find(is_named);
            self.devices.extend(device.map(Name::from).filter(|device| !self.devices.contains(device)));
        }
        if let Some(access) = &mut self.access {
            access.extend(more.clone());
        }
    }
}

/// A change to the order: the first system of `pair` is to run just before the second.
pub struct Move {
    pub pair: [usize; 2],
    /// Whether the move acts like a `.before` in the game's code, which also applies the first system's commands before
    /// the second runs.
    pub is_declared: bool,
}

/// All the systems, and the order in which they are to run.
#[derive(Default)]
pub struct SystemList {
    pub entries: Vec<SystemEntry>,
    by_name: FxHashMap<Name, usize>,
    /// By schedule name, its systems in their present order.
    pub schedule_orders: FxHashMap<Name, Vec<usize>>,
    /// How many times any schedule has been built.
    pub builds: usize,
    /// The pairs whose first system is declared to run before the second.
    pub declared: FxHashSet<(usize, usize)>,
    /// By schedule name, the order of systems to keep to.
    pub orders: FxHashMap<Name, Vec<Name>>,
    /// The orders that were chosen in this process and are not yet in the recording.
    pub new_orders: Vec<ScheduleOrder>,
    pub moves: Vec<Move>,
    /// What the run conditions of system sets and of exclusive systems read.
    pub read_by_conditions: Access,
    /// While this is set, schedules are built as Bevy would build them, only to learn which ambiguities it accepts.
    pub is_finding_waivers: bool,
    /// Whether this is live play. If so, a schedule that gets new systems takes Bevy's order afresh, and ordinary
    /// systems of Bevy and of libraries are not wrapped.
    pub is_live: bool,
}

impl SystemList {
    /// Adds a system and returns its index. If its name is taken, it gets a suffix, as in `follow/2`.
    pub fn add(&mut self, label: InternedScheduleLabel, key: SystemKey, system: SystemWithAccess) -> usize {
        let full_name = system.name().as_string();
        let schedule = Name::from(format!("{label:?}"));
        let stem = names::short(&full_name);
        let role = if names::belongs_to_bevy(&full_name) {
            SystemRole::of_bevys(names::crate_of(&full_name), &stem, &schedule)
        } else if names::belongs_to_game(&full_name) {
            SystemRole::Game
        } else {
            SystemRole::Library
        };
        let mut names =
            std::iter::once(stem.clone()).chain((2..=self.entries.len() + 1).map(|nth| format!("{stem}/{nth}").into()));
        let name = names.find(|name| !self.by_name.contains_key(name)).unwrap_or_default();
        self.by_name.insert(name.clone(), self.entries.len());
        let actor =
            Actor { id: EntityId::declared(&format!("system {name}")), kind: name.clone(), name, is_task: true };
        self.entries.push(SystemEntry {
            facts: SystemFacts { actor, schedule, role, has_run: false, writes_transforms: false },
            label,
            key,
            system: Arc::new(Mutex::new(system)),
            access: None,
            devices: Vec::new(),
            reads_time: false,
            is_initialized: false,
            last_changed_the_game: 0,
            has_touched_the_game: false,
            inserted: ComponentIdSet::default(),
            waits_for_tasks: false,
            needed_until: pruning::ALWAYS,
            gets_fresh_transforms: false,
            last_call: (0, None),
            last_turn: 0,
            delayed_since: None,
            randomness: Default::default(),
            writes_state: (0, false),
        });
        self.entries.len() - 1
    }

    /// The pairs of the moves that act like `.before`.
    pub fn declared_moves(&self) -> impl Iterator<Item = [usize; 2]> {
        self.moves.iter().filter_map(|Move { pair, is_declared }| is_declared.then_some(*pair))
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn with_id(&self, id: EntityId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.facts.actor.id == id)
    }

    /// Whether just one of the game's systems names this resource. What it holds then reaches the rest of the game
    /// only through that system's other writes, so it may hold a timing, say, without harm.
    pub fn is_unshared(&self, resource: ComponentId) -> bool {
        let names_it = |entry: &&SystemEntry| {
            entry.facts.belongs_to_game() && entry.scope().is_some_and(|scope| scope.has_read(resource))
        };
        self.entries.iter().filter(names_it).count() == 1
    }

    /// Summarises the list. The caller fills in `waived`, `registers_types` and `populations`.
    pub fn describe(&self, tracked: &Tracked) -> Description {
        let mut declared = self.declared.clone();
        declared.extend(self.declared_moves().map(<(usize, usize)>::from));
        let is_ambiguous = |[a, b]: &[usize; 2]| {
            let accesses = self.entries[*a].access.as_ref().zip(self.entries[*b].access.as_ref());
            !declared.contains(&(*a, *b))
                && !declared.contains(&(*b, *a))
                && accesses.is_none_or(|(a, b)| !a.is_compatible(b))
        };
        let mut ambiguous: Vec<[usize; 2]> = Vec::new();
        for order in self.schedule_orders.values() {
            let of_the_game: Vec<usize> =
                order.iter().copied().filter(|index| self.entries[*index].facts.belongs_to_game()).collect();
            for (nth, first) in of_the_game.iter().enumerate() {
                ambiguous.extend(of_the_game[nth + 1..].iter().map(|second| [*first, *second]).filter(is_ambiguous));
            }
        }
        ambiguous.sort_unstable();
        let writers = || self.entries.iter().filter(|entry| entry.facts.belongs_to_game() && entry.facts.has_run);
        let unseen = tracked.components().filter(|component| {
            component.form == Form::Opaque
                && component.belongs_to_game
                && writers().any(|entry| entry.scope().is_none_or(|scope| scope.has_write(component.id)))
        });
        let resources = tracked.archetypes.iter().filter(|it| it.is_resource).flat_map(|it| &it.components);
        let name = |component: &TrackedComponent| component.name.clone();
        Description {
            of_the_engine: tracked.components().filter(|component| !component.belongs_to_game).map(name).collect(),
            unshared: resources.filter(|resource| self.is_unshared(resource.id)).map(name).collect(),
            systems: self.entries.iter().map(|entry| entry.facts.clone()).collect(),
            schedule_orders: self.schedule_orders.values().cloned().collect(),
            ambiguous,
            declared,
            unseen: unseen.map(name).collect(),
            ..Description::default()
        }
    }
}
