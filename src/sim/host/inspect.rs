//! Answers read-only questions about a world between frames: what time it is, which entities and tasks exist, and what
//! their fields hold. The program, the debugger and `check` (the bug finder) all look at a game through these.
//!
//! An *actor* is an entity or a *task*, which is code that the loop runs at a set place in the frame. An actor's *kind*
//! is its type, and its *state* is its fields, given here as a `Value` tree. The `Roster` is the entity list, and a
//! *position* is an index in it. An entity goes through three stages, and each query says which it includes:
//!
//! - *Living*, from its spawn until it is killed. Being disabled does not change this.
//! - *Dying* (`flag::KILLED`), until its `destroy` hook has run at the end of the frame. Its state can still be read,
//!   so it is *readable*, as the living are.
//! - *Gone*, after that. It has no state, but keeps its name and position until the list is next compacted.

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
    /// If a task of its own updates it, that task's sort, which is the number that orders it within the frame.
    pub sort: Option<i32>,
    pub enabled: bool,
    /// It has been killed, and waits for `destroy`.
    pub dying: bool,
}

/// A task's identity and how it is scheduled, without its state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskInfo {
    pub actor: Actor,
    #[serde(with = "SerializedOptions")]
    pub options: TaskOptions,
    pub builtin: Option<Builtin>,
    /// If this task exists only to update one entity, that entity.
    pub entity: Option<EntityId>,
    /// If it is waiting out a delay or an interval, the game time left.
    pub wakes_in: Option<Flicks>,
}

impl World {
    pub fn frame(&self) -> u64 {
        self.core.state.timers.frame
    }

    /// The game time in flicks, of which a second has 705,600,000.
    pub fn time(&self) -> Flicks {
        self.core.state.timers.time
    }

    pub fn clock(&self) -> Clock {
        *self.core.settings.clock()
    }

    pub fn tiers(&self) -> Tiers {
        *self.core.settings.tiers()
    }

    /// The fraction of a fixed step left over, for interpolation.
    pub fn alpha(&self) -> f64 {
        self.core.alpha()
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.core.catalog
    }

    /// The names of the kinds whose entities are seen by others as they were before the current round of updates.
    pub fn double_buffer(&self) -> Vec<Name> {
        self.core.staging.buffers().map(|(kind, _)| self.core.catalog.kinds()[kind as usize].name.clone()).collect()
    }

    /// What a button or an axis will be once the input up to now has been taken. A button is 1 while held.
    pub fn latest_input(&self, name: &str) -> f64 {
        self.core.state.input.latest(name, self.core.state.timers.time)
    }

    /// Names an entity at any stage for a message, or gives its raw id if it is no longer in the entity list.
    pub fn describe(&self, id: EntityId) -> String {
        self.remembered(id).map_or_else(|| format!("{id:?}"), |actor| actor.label())
    }

    /// The number of living entities.
    pub fn entity_count(&self) -> usize {
        let roster = &self.core.state.roster;
        (roster.len() as usize).saturating_sub(roster.gone() + roster.dying().len())
    }

    /// The ids of the living entities in list order. Unlike `entities`, this leaves out the dying.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> {
        self.core.state.roster.positions().map(|position| self.core.state.roster.id(position))
    }

    /// Describes the living and the dying entities in list order. `EntityInfo::dying` tells them apart.
    pub fn entities(&self) -> impl Iterator<Item = EntityInfo> {
        self.core.state.roster.readable_positions().map(|position| self.entity_at(position))
    }

    pub fn living_name(&self, id: EntityId) -> Option<&str> {
        self.core.state.roster.living_name(id)
    }

    /// Describes a living or dying entity.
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

    /// A living entity's position. Positions have gaps, so they are only good for comparing.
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
        // A disabled task's countdown stands still at the time when it was disabled.
        let now = if slot.options.enabled { self.core.state.timers.time } else { slot.progress.paused };
        TaskInfo {
            actor: self.core.actor(ActorRef::Task(index)),
            options: slot.options,
            builtin: if let Body::Builtin(builtin) = slot.body { Some(builtin) } else { None },
            entity: if let Body::Entity(id) = slot.body { Some(id) } else { None },
            wakes_in: slot.progress.asleep.then(|| (slot.progress.wake - now).max(0)),
        }
    }

    /// The name and kind of a task, or of a living or dying entity.
    pub fn actor(&self, id: EntityId) -> Option<Actor> {
        self.actor_ref(id).map(|who| self.core.actor(who))
    }

    /// The state of a task, or of a living or dying entity.
    pub fn state(&self, id: EntityId) -> Option<Value> {
        self.actor_ref(id).map(|who| self.value_of(who))
    }

    /// The living entities in list order and then the game's tasks, each with its state. The loop's built-in tasks and
    /// those that only update one entity have no kind, and are left out.
    pub fn states(&self) -> impl Iterator<Item = (Actor, Value)> {
        let with_a_kind = self.core.living_actors().filter(|who| self.core.kind_of(*who).is_some());
        with_a_kind.map(|who| (self.core.actor(who), self.value_of(who)))
    }

    /// Like `states`, but only for the sample of actors and fields that `filter` picks. `check` samples a game that is
    /// too large to look at whole.
    pub fn filtered_states(&self, filter: &TraceFilter) -> Vec<(Actor, Value)> {
        self.filtered_actors(filter).map(|who| (self.core.actor(who), self.filtered_value(who, filter))).collect()
    }

    /// The state of `id`, without the fields that `filter` leaves out.
    pub fn filtered_state(&self, id: EntityId, filter: &TraceFilter) -> Option<Value> {
        self.actor_ref(id).map(|who| self.filtered_value(who, filter))
    }

    /// The ids of the living entities and tasks that pass `filter` and are written in Rust.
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

    /// For each kind, how many entities and tasks it has, and the id of a living one as an example. The count includes
    /// dying and gone entities that are still in the list.
    pub fn census(&self) -> Vec<(usize, Option<EntityId>)> {
        let roster = &self.core.state.roster;
        let schedule = &self.core.state.schedule;
        let first_of = |kind: usize| roster.members(kind).next().map(|position| roster.id(position));
        let mut census: Vec<_> = self.columns.iter().zip(0..).map(|(all, kind)| (all.len(), first_of(kind))).collect();
        for slot in schedule.living().map(|slot| schedule.slot(slot)) {
            if let Some((count, example)) = slot.kind().map(|kind| &mut census[kind as usize]) {
                *count += 1;
                *example = example.or(Some(slot.id));
            }
        }
        census
    }

    /// Why the state of `id` cannot be serialized, if it cannot.
    pub fn state_fault(&self, id: EntityId) -> Option<String> {
        self.try_value_of(self.actor_ref(id)?).err().map(|fault| fault.to_string())
    }

    /// Whether a kind may have code for a frame to call. In a game of plain functions (`plain`) only tasks do, since
    /// its entities are just views of its one state struct.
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
    /// and otherwise those named `stem#1`, `stem#2` and so on.
    pub fn members(&self, stem: &str) -> Vec<EntityId> {
        let roster = &self.core.state.roster;
        if let Some(kind) = self.core.catalog.index_of(stem) {
            return roster.members(kind).map(|position| roster.id(position)).collect();
        }
        let has_the_stem =
            |at: &u32| roster.details(*at).name.strip_prefix(stem).is_some_and(|rest| rest.starts_with('#'));
        roster.positions().filter(has_the_stem).map(|position| roster.id(position)).collect()
    }

    /// The living entity of that name, or else the first task of that name.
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

    /// The living entities of type `T` in list order. There are none if `T` is not registered.
    pub fn iter<T: Entity>(&self) -> impl Iterator<Item = (EntityId, Ref<'_, T>)> {
        let roster = &self.core.state.roster;
        let members = self.core.catalog.entity_kind_of::<T>().into_iter().flat_map(|kind| roster.members(kind));
        members.filter_map(|position| Some((roster.id(position), self.typed(position)?)))
    }
}

/// Serializes `TaskOptions` without adding serde's traits to that public type.
#[derive(Serialize, Deserialize)]
#[serde(remote = "TaskOptions")]
struct SerializedOptions {
    sort: i32,
    priority: i32,
    delay: Option<f64>,
    every: Option<f64>,
    fixed: bool,
    enabled: bool,
}
