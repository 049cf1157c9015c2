//! Instruments a world's schedules, so that a frame can be repeated and observed: it wraps their systems, makes them
//! single-threaded, and gives each one fixed order, in which `check` can then swap two systems. Live play and replays
//! both run their frames through `Instrumentation`. It shares with the wrappers the *probe*, which is called around
//! each system and keeps the list of them. No system is added to any schedule, since even an empty one changes the
//! order that Bevy would choose.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::AccessConflicts;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::{
    FlattenedDependencies, InternedScheduleLabel, LogLevel, NodeId, ScheduleBuildError, ScheduleBuildPass,
    ScheduleBuildSettings, ScheduleGraph, SingleThreadedExecutor, SystemKey, SystemSetKey,
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};
use tickscope::engine_api::Name;

use super::probe::SystemProbe;
use super::pruning::ReplayPlan;
use super::systems::{Move, SystemEntry, SystemList};
use super::wrapper::WrapperState;
use super::{arranging, sets};
use crate::names;
use crate::recording::ScheduleOrder;

/// For one schedule, maps Bevy's key for each wrapped system to its index in the `SystemList`.
type SystemIndices = Arc<Mutex<FxHashMap<SystemKey, usize>>>;

/// An empty system set. Configuring it marks a schedule as changed, so that Bevy builds it again.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Rebuild;

/// The handle through which a host runs frames, reorders systems and reaches the probe.
pub struct Instrumentation {
    shared: WrapperState,
    /// The schedule that runs one frame, which is usually `Main`.
    main: InternedScheduleLabel,
    /// For each known schedule: how many systems it had when it was last examined, and their indices.
    schedules: FxHashMap<InternedScheduleLabel, (usize, SystemIndices)>,
}

fn is_sync_point(system: &dyn System<In = (), Out = ()>) -> bool {
    system.system_type() == TypeId::of::<ApplyDeferred>()
}

impl Instrumentation {
    pub fn new(main: InternedScheduleLabel, seed: u64) -> Self {
        let shared = WrapperState::default();
        shared.probe.lock().seed = seed;
        Self { shared, main, schedules: FxHashMap::default() }
    }

    pub fn probe(&self) -> MutexGuard<'_, SystemProbe> {
        self.shared.probe.lock()
    }

    /// Wraps the systems that have been added since the last call. Bevy then learns their access through the wrapper.
    pub fn wrap_new_systems(&mut self, world: &mut World) {
        let mut schedules = world.resource_mut::<Schedules>();
        let mut new = Vec::new();
        let schedules = schedules.bypass_change_detection();
        for (_, schedule) in schedules.iter_mut() {
            let label = schedule.label();
            let (count, indices) = self.schedules.entry(label).or_insert_with(|| {
                let indices = SystemIndices::default();
                schedule.add_build_pass(OrderingPass {
                    shared: self.shared.clone(),
                    label,
                    indices: indices.clone(),
                    with_known_conditions: FxHashSet::default(),
                });
                schedule.set_executor(SingleThreadedExecutor::new()).configure_sets(Rebuild);
                (0, indices)
            });
            let systems = &schedule.graph().systems;
            let indices = indices.lock();
            if std::mem::replace(count, systems.len()) != systems.len() {
                let bare =
                    systems.iter().filter(|(key, system, _)| !indices.contains_key(key) && !is_sync_point(&***system));
                new.extend(bare.map(|(key, system, _)| {
                    (!names::belongs_to_game(&system.name().as_string()), format!("{label:?}"), key, label)
                }));
            }
        }
        // Of two systems with one name, the first to be wrapped keeps it. The sort puts the game's first, and gives the
        // same order in every process.
        new.sort_by_cached_key(|(is_foreign, schedule, key, _)| (*is_foreign, schedule.clone(), *key));
        for (.., key, label) in new {
            if let Some(slot) = schedules.get_mut(label).and_then(|schedule| schedule.graph_mut().systems.get_mut(key))
            {
                self.schedules[&label].1.lock().insert(key, self.shared.wrap(label, key, slot));
            }
        }
    }

    /// A handle on the probe for another thread.
    pub fn shared_probe(&self) -> Arc<Mutex<SystemProbe>> {
        self.shared.probe.clone()
    }

    /// Runs the frame that the probe's `begin_frame` has begun.
    pub fn run_frame(&self, world: &mut World) {
        world.run_schedule(self.main);
        self.shared.run_waiting(world, None);
        self.probe().end_frame(world);
    }

    /// From now on, the first system of `pair` runs just before the second. With `is_declared`, this acts like an order
    /// in the game's code: the first one's commands are applied in between, and it also works across schedules.
    pub fn put_before(&self, world: &mut World, pair: [usize; 2], is_declared: bool) {
        let systems = &mut self.probe().systems;
        systems.moves.retain(|earlier| !earlier.is_declared || earlier.pair != [pair[1], pair[0]]);
        systems.moves.push(Move { pair, is_declared });
        let label = systems.entries[pair[0]].label;
        if label == systems.entries[pair[1]].label
            && let Some(schedule) = world.resource_mut::<Schedules>().get_mut(label)
        {
            schedule.configure_sets(Rebuild);
        }
    }

    /// Skips from now on the systems that `plan` finds unneeded. Their schedules are built again, without the run
    /// conditions of those that are never needed.
    pub fn follow(&self, world: &mut World, plan: ReplayPlan) {
        self.probe().follow(plan);
        let is_never_needed = |entry: &&SystemEntry| entry.needed_until == 0;
        let labels: FxHashSet<InternedScheduleLabel> =
            self.probe().systems.entries.iter().filter(is_never_needed).map(|entry| entry.label).collect();
        for label in labels {
            // It is built at once, so that each copy of this replay does not have to. If that fails, the next frame
            // says why.
            let _ = world
                .try_schedule_scope(label, |world, schedule| drop(schedule.configure_sets(Rebuild).initialize(world)));
        }
    }

    /// The pairs, lower index first, of one of the game's systems and another whose order the author has said does not
    /// matter. Bevy keeps `ambiguous_with` private. So each schedule is built again with the game's systems posing as
    /// exclusive, which conflict with everything, and an unordered pair that Bevy does not report must have been
    /// waived.
    pub fn waived_pairs(&self, world: &mut World) -> FxHashSet<(usize, usize)> {
        let mut waived = FxHashSet::default();
        let ignored: Vec<ComponentId> = world.resource::<Schedules>().iter_ignored_ambiguities().copied().collect();
        let is_ignored = |conflicts: AccessConflicts| match conflicts {
            AccessConflicts::Individual(ids) => !ids.is_clear() && ids.iter().all(|id| ignored.contains(&id)),
            AccessConflicts::All => false,
        };
        let orders: Vec<Vec<usize>> = self.probe().systems.schedule_orders.values().cloned().collect();
        for order in orders {
            let is_the_games = |index: &&usize| self.probe().systems.entries[**index].facts.belongs_to_game();
            let of_the_game: Vec<usize> = order.iter().filter(is_the_games).copied().collect();
            let Some(label) = of_the_game.first().map(|index| self.probe().systems.entries[*index].label) else {
                continue;
            };
            self.probe().systems.is_finding_waivers = true;
            let conflicts = world.try_schedule_scope(label, |world, schedule| {
                let settings =
                    ScheduleBuildSettings { ambiguity_detection: LogLevel::Ignore, ..schedule.get_build_settings() };
                let is_built = schedule.set_build_settings(settings).configure_sets(Rebuild).initialize(world).is_ok();
                let pairs = schedule.graph().conflicting_systems().iter().flat_map(|(a, b, _)| [(*a, *b), (*b, *a)]);
                let pairs: FxHashSet<(SystemKey, SystemKey)> = pairs.collect();
                schedule.configure_sets(Rebuild);
                is_built.then_some(pairs)
            });
            let systems = &mut self.probe().systems;
            systems.is_finding_waivers = false;
            let Ok(Some(conflicts)) = conflicts else { continue };
            for (game, other) in of_the_game.iter().flat_map(|game| order.iter().map(move |other| (*game, *other))) {
                let [first, second] = [game, other].map(|index| &systems.entries[index]);
                let is_ordered = systems.declared.contains(&(game, other)) || systems.declared.contains(&(other, game));
                let shares_only_exempt_data = match (&first.access, &second.access) {
                    (Some(a), Some(b)) => is_ignored(a.get_conflicts(b)),
                    _ => false,
                };
                let is_accepted = !conflicts.contains(&(first.key, second.key)) || shares_only_exempt_data;
                if game != other && !is_ordered && is_accepted {
                    waived.insert((game.min(other), game.max(other)));
                }
            }
        }
        waived
    }

    /// The set by which the game's code can name the engine's system at `index`.
    pub fn public_set(&self, world: &World, index: usize) -> Option<String> {
        let probe = self.probe();
        let entry = probe.systems.entries.get(index)?;
        let neighbours =
            probe.systems.entries.iter().filter(|other| other.label == entry.label && other.facts.belongs_to_game());
        let of_the_game: Vec<SystemKey> = neighbours.map(|other| other.key).collect();
        sets::public_set(world.resource::<Schedules>().get(entry.label)?.graph(), entry.key, &of_the_game)
    }
}

/// A schedule's last build pass. It replaces the dependency graph with a single chain of all the systems and Bevy's
/// sync points, in the recorded order with any moves applied.
struct OrderingPass {
    shared: WrapperState,
    label: InternedScheduleLabel,
    indices: SystemIndices,
    /// The systems whose run conditions have been noted.
    with_known_conditions: FxHashSet<SystemKey>,
}

impl fmt::Debug for OrderingPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OrderingPass({:?})", self.label)
    }
}

impl OrderingPass {
    /// The index of the system at `key`, which is wrapped now if it is new. `None` for a sync point.
    fn index_of(&mut self, world: &World, graph: &mut ScheduleGraph, key: SystemKey) -> Option<usize> {
        let slot = graph.systems.get_mut(key).filter(|slot| !is_sync_point(&**slot))?;
        // A system that is added during a frame is wrapped too late to learn its access, so it counts as exclusive.
        let index = *self.indices.lock().entry(key).or_insert_with(|| self.shared.wrap(self.label, key, slot));
        if self.with_known_conditions.insert(key) {
            let systems = &mut self.shared.probe.lock().systems;
            for condition in graph.systems.get_conditions(key).into_iter().flatten() {
                systems.entries[index].add_access(world, &condition.access);
                if systems.entries[index].access.is_none() {
                    systems.read_by_conditions.extend(condition.access.combined_access());
                }
            }
        }
        // A system that never runs needs no run conditions either.
        if self.shared.probe.lock().systems.entries[index].needed_until == 0
            && let Some(conditions) = graph.systems.get_conditions_mut(key)
        {
            conditions.clear();
        }
        Some(index)
    }
}

/// Each system's place in the recorded order of `schedule`. One that is not in that order gets the rank of the one
/// before it. If no order is recorded, or a live game has gained systems, Bevy's order is recorded first.
fn ranks(systems: &mut SystemList, schedule: &Name, indices: &[Option<usize>]) -> Vec<usize> {
    let mut sync_points = 0;
    let name = |index: &Option<usize>| {
        if let Some(index) = index {
            return systems.entries[*index].facts.actor.name.clone();
        }
        sync_points += 1;
        format!("sync point {sync_points}").into()
    };
    let names: Vec<Name> = indices.iter().map(name).collect();
    let is_recorded = |known: &Vec<Name>| !systems.is_live || names.iter().all(|name| known.contains(name));
    if !systems.orders.get(schedule).is_some_and(is_recorded) && names.len() > 1 {
        systems.orders.insert(schedule.clone(), names.clone());
        systems.new_orders.push(ScheduleOrder { schedule: schedule.clone(), systems: names.clone() });
    }
    let recorded: FxHashMap<&Name, usize> = systems.orders.get(schedule).into_iter().flatten().zip(0..).collect();
    let rank = |last: &mut usize, name: &Name| {
        *last = recorded.get(name).copied().unwrap_or(*last);
        Some(*last)
    };
    names.iter().scan(0, rank).collect()
}

impl ScheduleBuildPass for OrderingPass {
    type EdgeOptions = ();

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        mut dependencies: FlattenedDependencies,
    ) -> Result<(), ScheduleBuildError> {
        if self.shared.probe.lock().systems.is_finding_waivers {
            return Ok(());
        }
        // Below, a system is known by its position in `keys`. `indices` maps that to its index in the `SystemList`.
        let keys = dependencies.toposort().map_err(ScheduleBuildError::FlatDependencySort)?.to_vec();
        let analysis = dependencies.analyze().map_err(ScheduleBuildError::FlatDependencySort)?;
        let precedes = |a: usize, b: usize| a < b && analysis.transitive_closure().contains_edge(keys[a], keys[b]);
        let indices: Vec<Option<usize>> = keys.iter().map(|key| self.index_of(world, graph, *key)).collect();
        let places: FxHashMap<SystemKey, usize> = keys.iter().copied().zip(0..).collect();
        let edges: Vec<(usize, usize)> =
            dependencies.graph().all_edges().map(|(a, b)| (places[&a], places[&b])).collect();

        let systems = &mut self.shared.probe.lock().systems;
        for condition in graph.system_sets.iter().flat_map(|(_, _, conditions)| conditions) {
            systems.read_by_conditions.extend(condition.access.combined_access());
        }
        let schedule = Name::from(format!("{:?}", self.label));
        let mut order = arranging::ranked(&ranks(systems, &schedule, &indices), &edges);
        // A later move must not undo what an earlier one has declared.
        let mut moved = Vec::new();
        for Move { pair, is_declared } in &systems.moves {
            if let [Some(first), Some(second)] = pair.map(|index| indices.iter().position(|it| *it == Some(index))) {
                arranging::put_before(&mut order, [first, second], |a, b| precedes(a, b) || moved.contains(&(a, b)));
                moved.extend(is_declared.then_some((first, second)));
            }
        }
        let belongs_to_game = |index: usize| systems.entries[index].facts.belongs_to_game();
        let pairs =
            analysis.transitive_closure().all_edges().filter_map(|(a, b)| indices[places[&a]].zip(indices[places[&b]]));
        let declared: Vec<(usize, usize)> = pairs.filter(|(a, b)| belongs_to_game(*a) || belongs_to_game(*b)).collect();
        systems.builds += 1;
        systems.declared.extend(declared);
        systems.schedule_orders.insert(schedule, order.iter().filter_map(|place| indices[*place]).collect());

        for (a, b) in edges {
            dependencies.remove_edge(keys[a], keys[b]);
        }
        for [a, b] in order.array_windows() {
            dependencies.add_edge(keys[*a], keys[*b]);
        }
        Ok(())
    }
}
