//! Has the read-only queries with which the program, the debugger and `check` look at a world between frames: its time,
//! its entities and tasks, and their states.
//!
//! An *actor* is an entity or a task, and its *kind* is its type. A killed entity can be read until its `destroy` has
//! run, at the end of the frame. A *trace filter* picks the sample of a large game that `check` looks at.

use std::cell::Ref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::entities::flag;
use crate::sim::observe::TraceFilter;
use crate::sim::spec::{Builtin, Hook, TaskOptions};
use crate::sim::tasks::Body;
use crate::sim::time::{Clock, Flicks, Tier, Tiers};
use crate::sim::world::{Catalog, Entity, State, World};
use crate::subject::Actor;
use crate::value::{EntityId, Name, Value};
use crate::words;

/// An entity's identity and how it is updated, without its state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct EntityInfo {
    pub actor: Actor,
    pub tier: Tier,
    /// The sort of its own task.
    pub sort: Option<i32>,
    pub enabled: bool,
    /// It has been killed, and waits for `destroy`.
    pub dying: bool,
}

/// A task's identity and how it is scheduled, without its state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskInfo {
    pub actor: Actor,
    #[serde(with = "PlainOptions")]
    pub options: TaskOptions,
    pub builtin: Option<Builtin>,
    /// The entity whose own task this is.
    pub entity: Option<EntityId>,
    /// The game time left of its sleep.
    pub wakes_in: Option<Flicks>,
}

impl World {
    pub fn frame(&self) -> u64 {
        self.core.state.timers.frame
    }

    pub fn time(&self) -> Flicks {
        self.core.state.timers.time
    }

    pub fn clock(&self) -> Clock {
        *self.core.settings.clock()
    }

    pub fn tiers(&self) -> Tiers {
        *self.core.settings.tiers()
    }

    pub fn alpha(&self) -> f64 {
        self.core.alpha()
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.core.catalog
    }

    /// The names of the double-buffered kinds.
    pub fn double_buffer(&self) -> Vec<Name> {
        self.core.staging.buffers().map(|(kind, _)| self.core.catalog.kinds()[kind as usize].name.clone()).collect()
    }

    /// What a button or an axis will be once the input up to now has been taken. A button is 1 while held.
    pub fn latest_input(&self, name: &str) -> f64 {
        self.core.state.input.latest(name, self.core.state.timers.time)
    }

    /// An entity's label, or its id if it is no longer in the entity list.
    pub fn describe(&self, id: EntityId) -> String {
        self.remembered(id).map_or_else(|| format!("{id:?}"), |actor| actor.label())
    }

    /// The number of living entities.
    pub fn entity_count(&self) -> usize {
        let roster = &self.core.state.roster;
        (roster.len() as usize).saturating_sub(roster.gone() + roster.dying().len())
    }

    /// The ids of the living entities, in list order.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.core.state.roster.positions().map(|position| self.core.state.roster.id(position))
    }

    /// The entities in list order, with those that wait for `destroy`.
    pub fn entities(&self) -> impl Iterator<Item = EntityInfo> {
        self.core.state.roster.readable_positions().map(|position| self.entity_at(position))
    }

    pub fn living_name(&self, id: EntityId) -> Option<&str> {
        self.core.state.roster.living_name(id)
    }

    pub fn entity(&self, id: EntityId) -> Option<EntityInfo> {
        self.core.state.roster.readable(id).map(|position| self.entity_at(position))
    }

    pub(super) fn entity_at(&self, position: u32) -> EntityInfo {
        let roster = &self.core.state.roster;
        let details = roster.details(position);
        let dying = roster.has(position, flag::KILLED);
        EntityInfo {
            actor: self.core.actor(ActorRef::Entity(position)),
            tier: details.tier,
            sort: details.task.filter(|_| !dying).map(|slot| self.core.state.schedule.slot(slot).options.sort),
            enabled: !roster.has(position, flag::DISABLED),
            dying,
        }
    }

    /// A number that orders entities as the list does.
    pub fn list_position(&self, id: EntityId) -> Option<u32> {
        self.core.state.roster.living(id)
    }

    /// All tasks, in the order in which they would run if all were awake.
    pub fn tasks(&self) -> Vec<TaskInfo> {
        let schedule = &self.core.state.schedule;
        let mut slots: Vec<u32> = schedule.living().collect();
        slots.sort_by_key(|slot| schedule.slot(*slot).order());
        slots.into_iter().map(|slot| self.task_at(slot)).collect()
    }

    /// The first task of that name.
    pub fn task(&self, name: &str) -> Option<TaskInfo> {
        self.core.state.schedule.named(name).first().map(|slot| self.task_at(*slot))
    }

    fn task_at(&self, index: u32) -> TaskInfo {
        let slot = self.core.state.schedule.slot(index);
        let now = if slot.options.enabled { self.core.state.timers.time } else { slot.progress.paused };
        TaskInfo {
            actor: self.core.actor(ActorRef::Task(index)),
            options: slot.options,
            builtin: if let Body::Builtin(builtin) = slot.body { Some(builtin) } else { None },
            entity: if let Body::Entity(id) = slot.body { Some(id) } else { None },
            wakes_in: slot.progress.asleep.then(|| (slot.progress.wake - now).max(0)),
        }
    }

    pub fn actor(&self, id: EntityId) -> Option<Actor> {
        self.actor_ref(id).map(|who| self.core.actor(who))
    }

    /// The state of an entity or a task.
    pub fn state(&self, id: EntityId) -> Option<Value> {
        self.actor_ref(id).map(|who| self.value_of(who))
    }

    /// The living entities in list order, and then the tasks that have code, each with its state.
    pub fn states(&self) -> impl Iterator<Item = (Actor, Value)> {
        let with_code = self.core.living_actors().filter(|who| self.core.kind_of(*who).is_some());
        with_code.map(|who| (self.core.actor(who), self.value_of(who)))
    }

    /// Like `states`, but only for those that pass the trace filter, and without the fields that it leaves out.
    pub fn filtered_states(&self, filter: &TraceFilter) -> Vec<(Actor, Value)> {
        self.filtered_actors(filter).map(|who| (self.core.actor(who), self.filtered_value(who, filter))).collect()
    }

    /// The state of `id`, without the fields that the trace filter leaves out.
    pub fn filtered_state(&self, id: EntityId, filter: &TraceFilter) -> Option<Value> {
        self.actor_ref(id).map(|who| self.filtered_value(who, filter))
    }

    /// The ids of the entities and tasks that pass the trace filter and are written in Rust.
    pub fn filtered_rust_ids(&self, filter: &TraceFilter) -> Vec<EntityId> {
        let is_rust = |who: &ActorRef| self.core.kind_of(*who).is_some_and(|kind| !self.core.caches.is_scripted(kind));
        self.filtered_actors(filter).filter(is_rust).map(|who| self.core.id_of(who)).collect()
    }

    fn filtered_value(&self, who: ActorRef, filter: &TraceFilter) -> Value {
        self.value_without(who, filter.skipped_in(self.core.kind_of(who)))
    }

    fn filtered_actors(&self, filter: &TraceFilter) -> impl Iterator<Item = ActorRef> {
        let core = &self.core;
        core.living_actors()
            .filter(|who| core.kind_of(*who).is_some_and(|kind| filter.passes(kind, core.id_of(*who).key)))
    }

    /// For each kind, how many entities and tasks it has, and the id of a living one. The count includes dead entities
    /// that are still in the list.
    pub fn census(&self) -> Vec<(usize, Option<EntityId>)> {
        let roster = &self.core.state.roster;
        let schedule = &self.core.state.schedule;
        let one = |kind: usize| roster.members(kind).next().map(|position| roster.id(position));
        let mut census: Vec<_> = (0..self.columns.len()).map(|kind| (self.columns[kind].len(), one(kind))).collect();
        for slot in schedule.living().map(|slot| schedule.slot(slot)) {
            if let Some((count, one)) = slot.kind().map(|kind| &mut census[kind as usize]) {
                *count += 1;
                *one = one.or(Some(slot.id));
            }
        }
        census
    }

    /// Why the state of `id` cannot be serialized, if it cannot.
    pub fn state_fault(&self, id: EntityId) -> Option<String> {
        self.try_value_of(self.actor_ref(id)?).err().map(|fault| fault.to_string())
    }

    /// Whether a kind may have code for a frame to call.
    pub fn has_code(&self, kind: usize) -> bool {
        self.core.catalog.kinds()[kind].is_task()
            || (self.plain().is_none() && self.core.caches.defines_an_update(kind as u32))
    }

    /// Whose code was running when the last frame failed.
    pub fn culprit(&self) -> (Option<Actor>, Hook) {
        let me = self.core.cursor.me;
        ((me != ActorRef::Host).then(|| self.core.actor(me)), self.core.cursor.timing().hook)
    }

    /// The living entity of that name.
    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.core.state.roster.named(name).map(|position| self.core.state.roster.id(position))
    }

    /// The living entities that the pattern `stem*` matches, in list order: those of the kind `stem` if there is one,
    /// and otherwise those whose names begin with `stem#`.
    pub fn members(&self, stem: &str) -> Vec<EntityId> {
        let roster = &self.core.state.roster;
        if let Some(kind) = self.core.catalog.index_of(stem) {
            return roster.members(kind).map(|position| roster.id(position)).collect();
        }
        let is_a_copy =
            |at: &u32| roster.details(*at).name.strip_prefix(stem).is_some_and(|rest| rest.starts_with('#'));
        roster.positions().filter(is_a_copy).map(|position| roster.id(position)).collect()
    }

    /// The living entity of that name, or else the first such task.
    pub fn resolve(&self, name: &str) -> Result<EntityId> {
        self.find(name).or_else(|| Some(self.task(name)?.actor.id)).ok_or_else(|| self.unknown_name(name))
    }

    /// The error for a name that no entity or task has, with a suggestion if one is similar.
    pub(super) fn unknown_name(&self, name: &str) -> Error {
        /// To compare more names than this would delay the error.
        const COMPARED: usize = 10_000;
        let State { roster, schedule, .. } = &self.core.state;
        let entities = roster.positions().take(COMPARED).map(|at| roster.details(at).name.as_str());
        let tasks = schedule.living().take(COMPARED).map(|slot| schedule.slot(slot).name.as_str());
        Error::input(words::unknown("entity or task", name, entities.chain(tasks)))
    }

    /// A living entity's state as its own type.
    pub fn get<T: Entity>(&self, id: EntityId) -> Option<Ref<'_, T>> {
        self.typed(self.core.state.roster.living(id)?)
    }

    pub fn iter<T: Entity>(&self) -> impl Iterator<Item = (EntityId, Ref<'_, T>)> {
        let roster = &self.core.state.roster;
        let members = self.core.catalog.of::<T>(false).into_iter().flat_map(|kind| roster.members(kind));
        members.filter_map(|position| Some((roster.id(position), self.typed(position)?)))
    }
}

/// Serializes `TaskOptions` without adding serde's traits to that public type.
#[derive(Serialize, Deserialize)]
#[serde(remote = "TaskOptions")]
struct PlainOptions {
    sort: i32,
    priority: i32,
    delay: Option<f64>,
    every: Option<f64>,
    fixed: bool,
    enabled: bool,
}
