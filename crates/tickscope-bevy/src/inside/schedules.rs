//! Instruments a world's schedules: it wraps their systems, makes them single-threaded, and gives each one fixed order.
//! The live host and the replay host both run their frames through `Instrumentation`. No system is added to any
//! schedule, since even an empty one changes the order that Bevy would choose.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::graph::DiGraph;
use bevy_ecs::schedule::{
    FlattenedDependencies, InternedScheduleLabel, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph,
    SingleThreadedExecutor, SystemKey, SystemSetKey,
};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexSet;
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};
use tickscope::seam::Name;

use super::arranging;
use super::probe::SystemProbe;
use super::roster::{Move, SystemList};
use super::wrapper::WrapperState;
use crate::names;
use crate::recording::ScheduleOrder;

/// For one schedule, maps Bevy's key for each wrapped system to its index in the `SystemList`.
type Numbers = Arc<Mutex<FxHashMap<SystemKey, usize>>>;

/// An empty system set. Configuring it marks a schedule as changed, so that Bevy builds it again.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Rebuild;

/// The handle through which a host runs frames, reorders systems and reaches the probe.
pub struct Instrumentation {
    shared: WrapperState,
    /// The schedule that runs one frame, which is usually `Main`.
    main: InternedScheduleLabel,
    /// For each known schedule: how many systems it had when it was last examined, and their indices.
    schedules: FxHashMap<InternedScheduleLabel, (usize, Numbers)>,
}

fn is_sync_point(system: &dyn System<In = (), Out = ()>) -> bool {
    system.system_type() == TypeId::of::<ApplyDeferred>()
}

impl Instrumentation {
    pub fn new(main: InternedScheduleLabel) -> Self {
        Self { shared: WrapperState::default(), main, schedules: FxHashMap::default() }
    }

    pub fn probe(&self) -> MutexGuard<'_, SystemProbe> {
        self.shared.probe.lock()
    }

    /// Wraps the systems that have been added since the last call. Bevy then finds out their access through the wrapper.
    pub fn wrap_new_systems(&mut self, world: &mut World) {
        let mut schedules = world.resource_mut::<Schedules>();
        let mut new = Vec::new();
        let schedules = schedules.bypass_change_detection();
        for (_, schedule) in schedules.iter_mut() {
            let label = schedule.label();
            let (count, numbers) = self.schedules.entry(label).or_insert_with(|| {
                let numbers = Numbers::default();
                schedule.add_build_pass(Arrange {
                    shared: self.shared.clone(),
                    label,
                    numbers: numbers.clone(),
                    is_known: FxHashSet::default(),
                });
                schedule.set_executor(SingleThreadedExecutor::new()).configure_sets(Rebuild);
                (0, numbers)
            });
            let systems = &schedule.graph().systems;
            let numbers = numbers.lock();
            if std::mem::replace(count, systems.len()) != systems.len() {
                let bare =
                    systems.iter().filter(|(key, system, _)| !numbers.contains_key(key) && !is_sync_point(&***system));
                new.extend(bare.map(|(key, system, _)| {
                    (!names::belongs_to_game(&system.name().as_string()), format!("{label:?}"), key, label)
                }));
            }
        }
        // Of two systems with one name, the first to be wrapped keeps it. The sort puts the game's first, and gives the
        // same order in every process.
        new.sort_by(|a, b| (a.0, &a.1, a.2).cmp(&(b.0, &b.1, b.2)));
        for (.., key, label) in new {
            if let Some(slot) = schedules.get_mut(label).and_then(|schedule| schedule.graph_mut().systems.get_mut(key))
            {
                self.schedules[&label].1.lock().insert(key, self.shared.wrap(label, slot));
            }
        }
    }

    pub fn run_frame(&self, world: &mut World) {
        world.run_schedule(self.main);
        self.shared.run_waiting(world, None);
        self.probe().end_frame(world);
    }

    /// From now on, the first system of `pair` runs just before the second. With `is_declared`, this acts like an order
    /// in the game's code: the first one's commands are applied in between, and it also works across schedules.
    pub fn put_before(&self, world: &mut World, pair: [usize; 2], is_declared: bool) {
        let roster = &mut self.probe().roster;
        roster.moves.retain(|own| !own.is_declared || own.pair != [pair[1], pair[0]]);
        roster.moves.push(Move { pair, is_declared });
        let label = roster.entries[pair[0]].label;
        if label == roster.entries[pair[1]].label {
            world.resource_mut::<Schedules>().get_mut(label).map(|schedule| schedule.configure_sets(Rebuild));
        }
    }
}

/// A schedule's last build pass. It replaces the dependency graph with a single chain of all the systems and Bevy's
/// sync points, in the recorded order with any moves applied.
struct Arrange {
    shared: WrapperState,
    label: InternedScheduleLabel,
    numbers: Numbers,
    /// The systems whose run conditions have been noted.
    is_known: FxHashSet<SystemKey>,
}

impl fmt::Debug for Arrange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Arrange({:?})", self.label)
    }
}

impl Arrange {
    /// The index of the system at `key`, which is wrapped now if it is new. `None` for a sync point.
    fn number(&mut self, world: &World, graph: &mut ScheduleGraph, key: SystemKey) -> Option<usize> {
        let slot = graph.systems.get_mut(key).filter(|slot| !is_sync_point(&**slot))?;
        // A system that is added during a frame is wrapped too late to learn its access, so it counts as exclusive.
        let index = *self.numbers.lock().entry(key).or_insert_with(|| self.shared.wrap(self.label, slot));
        if self.is_known.insert(key) {
            let entry = &mut self.shared.probe.lock().roster.entries[index];
            graph
                .systems
                .get_conditions(key)
                .into_iter()
                .flatten()
                .for_each(|own| entry.add_access(world, &own.access));
        }
        Some(index)
    }
}

/// Each system's place in the recorded order of `schedule`. One that is not in that order gets the rank of the one
/// before it. If no order is recorded, or a live game has gained systems, Bevy's order is recorded first.
fn ranks(roster: &mut SystemList, schedule: &Name, numbers: &[Option<usize>]) -> Vec<usize> {
    let mut sync_points = 0;
    let name = |number: &Option<usize>| {
        sync_points += usize::from(number.is_none());
        number.map_or_else(
            || format!("sync point {sync_points}").into(),
            |index| roster.entries[index].facts.actor.name.clone(),
        )
    };
    let names: Vec<Name> = numbers.iter().map(name).collect();
    let is_recorded = |known: &Vec<Name>| !roster.is_live || names.iter().all(|name| known.contains(name));
    if !roster.orders.get(schedule).is_some_and(is_recorded) && names.len() > 1 {
        roster.orders.insert(schedule.clone(), names.clone());
        roster.new_orders.push(ScheduleOrder { schedule: schedule.clone(), systems: names.clone() });
    }
    let recorded: FxHashMap<&Name, usize> = roster.orders.get(schedule).into_iter().flatten().zip(0..).collect();
    let rank = |last: &mut usize, name: &Name| {
        *last = recorded.get(name).copied().unwrap_or(*last);
        Some(*last)
    };
    names.iter().scan(0, rank).collect()
}

impl ScheduleBuildPass for Arrange {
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
        let keys = dependencies.toposort().map_err(ScheduleBuildError::FlatDependencySort)?.to_vec();
        let analysis = dependencies.analyze().map_err(ScheduleBuildError::FlatDependencySort)?;
        let precedes = |a: usize, b: usize| a < b && analysis.transitive_closure().contains_edge(keys[a], keys[b]);
        let numbers: Vec<Option<usize>> = keys.iter().map(|key| self.number(world, graph, *key)).collect();
        let places: FxHashMap<SystemKey, usize> = keys.iter().copied().zip(0..).collect();
        let edges: Vec<(usize, usize)> =
            dependencies.graph().all_edges().map(|(a, b)| (places[&a], places[&b])).collect();

        let roster = &mut self.shared.probe.lock().roster;
        let schedule = Name::from(format!("{:?}", self.label));
        let mut order = arranging::ranked(&ranks(roster, &schedule, &numbers), &edges);
        for Move { pair, .. } in &roster.moves {
            if let [Some(first), Some(second)] = pair.map(|index| numbers.iter().position(|own| *own == Some(index))) {
                arranging::put_before(&mut order, [first, second], precedes);
            }
        }
        let belongs_to_game = |index: usize| roster.entries[index].facts.belongs_to_game();
        let pairs =
            analysis.transitive_closure().all_edges().filter_map(|(a, b)| numbers[places[&a]].zip(numbers[places[&b]]));
        let declared: Vec<(usize, usize)> = pairs.filter(|(a, b)| belongs_to_game(*a) || belongs_to_game(*b)).collect();
        roster.builds += 1;
        roster.declared.extend(declared);
        roster.schedule_orders.insert(schedule, order.iter().filter_map(|place| numbers[*place]).collect());

        for (a, b) in edges {
            dependencies.remove_edge(keys[a], keys[b]);
        }
        for [a, b] in order.array_windows() {
            dependencies.add_edge(keys[*a], keys[*b]);
        }
        Ok(())
    }
}
