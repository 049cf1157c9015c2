//! Changes a world between frames, on behalf of the program, the editor or `check` (the bug finder): for example, to
//! disable an entity, or to move a camera's task after the player's and see whether its lag goes away. Most methods
//! take the name of an entity or a task. Each change either happens whole or not at all.
//!
//! A *task* is code that the loop runs at a set place in the frame, which is given by its *sort* and then its
//! *priority*. Several tasks may share a name. An entity that is given a sort is updated by *its own task*, which has
//! the entity's name, instead of in its turn in the entity list. A *position* is an index in that list (the `Roster`),
//! and a *slot* is a task's index in the schedule.

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::spec::{Builtin, EntitySpec, TaskOptions, TaskSpec, default_sort};
use crate::sim::time::{Action, Clock, Flicks, InputEvent, Tier, Tiers};
use crate::sim::world::World;
use crate::value::{EntityId, Mismatch, Name, Value};

impl World {
    /// Queues an input event. One whose time has passed is seen in the next frame.
    pub fn queue_input(&mut self, at: Flicks, action: Action) {
        self.core.state.input.push(InputEvent { at, action });
    }

    pub fn set_clock(&mut self, clock: Clock) -> Result<()> {
        self.core.settings.set_clock(clock)
    }

    pub fn set_tiers(&mut self, tiers: Tiers) -> Result<()> {
        let staggered = self.core.settings.tiers().stagger;
        self.core.settings.set_tiers(tiers)?;
        if staggered != tiers.stagger {
            self.core.spread_phases();
        }
        Ok(())
    }

    /// Gives each input event that is still to come the time that `shift` returns.
    pub fn shift_input(&mut self, shift: impl FnMut(&InputEvent) -> Flicks) {
        self.core.state.input.shift(shift);
    }

    /// Mixes `salt` into the seed, so that the game gets different random numbers from now on.
    pub fn reseed(&mut self, salt: u64) {
        self.core.settings.reseed(salt);
        self.reseed_plain_state(salt);
    }

    fn entity_named(&self, name: &str) -> Result<u32> {
        self.core.state.roster.named(name).ok_or_else(|| self.unknown_name(name))
    }

    /// The slots of the tasks of that name, other than an entity's own. It is an error if there are none.
    fn tasks_named(&self, name: &str) -> Result<Vec<u32>> {
        let slots = self.core.standalone_tasks_named(name);
        match (slots.is_empty(), self.find(name)) {
            (false, _) => Ok(slots),
            (true, Some(_)) => Err(Error::input(format!("`{name}` is an entity, and only a task has this setting"))),
            (true, None) => Err(self.unknown_name(name)),
        }
    }

    /// Whether a task has that name, other than an entity's own.
    pub fn has_task(&self, name: &str) -> bool {
        !self.core.standalone_tasks_named(name).is_empty()
    }

    /// Whether the Rust type of a kind can be made from `state`. A script or an unknown kind has no type to ask.
    pub fn check_state(&self, kind: &str, state: &Value) -> Result<(), Mismatch> {
        let Some(index) = self.catalog().index_of(kind) else { return Ok(()) };
        match &self.catalog().kinds()[index] {
            kind if kind.script().is_some() => Ok(()),
            kind if kind.is_task() => self.core.task_body(index, state).map(drop),
            kind => kind.new_column().push_value(state),
        }
    }

    /// Adds one entity, which joins the list at once, and returns its id. An empty name asks for the default one.
    pub fn add_entity(&mut self, spec: &EntitySpec) -> Result<EntityId> {
        if spec.count != 1 {
            return Err(Error::input("entities are added one at a time, so `count` must be 1"));
        }
        let id = self.cx().spawn_value(&spec.kind, &spec.state, &spec.options());
        self.join();
        id
    }

    pub fn add_task(&mut self, spec: &TaskSpec) -> Result<()> {
        self.cx().add_task_value(&spec.name, &spec.kind, &spec.state, &spec.options())
    }

    /// Kills an entity, whose `destroy` runs at the end of the next frame, or removes the tasks of that name.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        if let Some(id) = self.find(name) {
            self.core.kill(id);
        } else if self.core.remove_task(name)? == 0 {
            return Err(self.unknown_name(name));
        }
        Ok(())
    }

    pub fn remove_task(&mut self, name: &str) -> Result<()> {
        self.tasks_named(name)?;
        self.core.remove_task(name).map(drop)
    }

    pub fn set_task_enabled(&mut self, name: &str, enabled: bool) -> Result<()> {
        self.tasks_named(name)?;
        self.core.set_task_enabled(ActorRef::Host, name, enabled);
        Ok(())
    }

    pub fn set_task_sort(&mut self, name: &str, sort: i32) -> Result<()> {
        self.reorder_tasks(name, |options| options.sort = sort)
    }

    pub fn set_priority(&mut self, name: &str, priority: i32) -> Result<()> {
        self.reorder_tasks(name, |options| options.priority = priority)
    }

    fn reorder_tasks(&mut self, name: &str, change: impl Fn(&mut TaskOptions)) -> Result<()> {
        for slot in self.tasks_named(name)? {
            self.core.state.schedule.reorder(slot, |slot| change(&mut slot.options));
        }
        Ok(())
    }

    /// Kills every entity.
    pub fn clear(&mut self) {
        for id in self.ids().collect::<Vec<EntityId>>() {
            self.core.kill(id);
        }
    }

    pub fn set_tier(&mut self, name: &str, tier: Tier) -> Result<()> {
        let id = self.core.state.roster.id(self.entity_named(name)?);
        self.core.set_tier(ActorRef::Host, id, tier);
        Ok(())
    }

    /// Enables or disables the entity of that name, or else the tasks of that name.
    pub fn set_enabled(&mut self, name: &str, enabled: bool) -> Result<()> {
        if let Some(id) = self.find(name) {
            self.core.set_enabled(ActorRef::Host, id, enabled);
        } else if self.core.set_task_enabled(ActorRef::Host, name, enabled) == 0 {
            return Err(self.unknown_name(name));
        }
        Ok(())
    }

    /// Sets the sort of the entity of that name, or else of the tasks of that name. A sort gives an entity a task of
    /// its own, and `None` returns it to the update list. For tasks, `None` means the default sort.
    pub fn set_sort(&mut self, name: &str, sort: Option<i32>) -> Result<()> {
        // A game of plain functions (`plain`) shows its fields as entities and its functions as tasks. If one of each
        // has this name, the function is meant, since only functions run.
        let Some(position) = self.core.state.roster.named(name).filter(|_| self.plain().is_none()) else {
            self.tasks_named(name)?;
            self.core.set_sort(name, sort.unwrap_or(default_sort(name)));
            return Ok(());
        };
        let core = &mut self.core;
        match (core.state.roster.details(position).task, sort) {
            (Some(slot), Some(sort)) => core.state.schedule.reorder(slot, |slot| slot.options.sort = sort),
            (Some(slot), None) => {
                core.state.schedule.remove(slot);
                core.state.roster.details_mut(position).task = None;
            }
            (None, Some(sort)) => {
                core.give_own_task(position, sort)?;
                core.give_own_mark(position, ActorRef::Host);
            }
            (None, None) => {}
        }
        core.caches.forget_plan();
        Ok(())
    }

    /// Sets the delay, the interval and `fixed` for the tasks of that name. A sleep that is under way keeps its end.
    pub fn set_timing(&mut self, name: &str, delay: Option<f64>, every: Option<f64>, fixed: bool) -> Result<()> {
        TaskOptions { delay, every, ..TaskOptions::new() }.validate()?;
        if fixed && Builtin::named(name).is_some() {
            return Err(Error::input(format!("`{name}` is a built-in task, which cannot be `fixed`")));
        }
        for slot in self.tasks_named(name)? {
            self.core.state.schedule.retime(slot, delay, every, fixed);
        }
        Ok(())
    }

    /// Moves the entities, in the order given, to just before `before`, or to the end of the list.
    pub fn move_entities(&mut self, names: &[Name], before: Option<&str>) -> Result<()> {
        let moved = names.iter().map(|name| self.entity_named(name)).collect::<Result<Vec<u32>>>()?;
        let anchor = before.map_or(Ok(self.core.state.roster.len()), |name| self.entity_named(name))?;
        let rank: FxHashMap<u32, usize> = moved.into_iter().zip(0..).collect();
        let mut order: Vec<u32> = (0..self.core.state.roster.len()).collect();
        // The moved entities take the anchor's position as their key, and their rank puts them ahead of the anchor.
        order.sort_by_key(|position| rank.get(position).map_or((*position, usize::MAX), |rank| (anchor, *rank)));
        self.select(&order);
        Ok(())
    }

    /// Makes `a` run before `b`. They must be two entities, or two tasks of equal sort and priority. Returns false if
    /// either is missing, or if one is an entity and the other a task.
    pub fn put_before(&mut self, a: EntityId, b: EntityId) -> bool {
        let place = |slot: u32| self.core.state.schedule.slot(slot).order();
        match (self.actor_ref(a), self.actor_ref(b)) {
            (Some(ActorRef::Entity(a)), Some(ActorRef::Entity(b))) => {
                let mut order: Vec<u32> = (0..self.core.state.roster.len()).filter(|position| *position != a).collect();
                order.insert(order.partition_point(|position| *position < b), a);
                self.select(&order);
            }
            (Some(ActorRef::Task(a)), Some(ActorRef::Task(b))) if place(a) < place(b) => {}
            (Some(ActorRef::Task(a)), Some(ActorRef::Task(b))) => {
                let schedule = &mut self.core.state.schedule;
                let [tie_a, tie_b] =
                    [a, b].map(|slot| (schedule.slot(slot).progress.start, schedule.slot(slot).progress.serial));
                // Swap the tie-breakers by way of an unused serial, since tasks of one name must never share one.
                for (slot, tie) in [(a, (0, u64::MAX)), (b, tie_a), (a, tie_b)] {
                    schedule.reorder(slot, |slot| (slot.progress.start, slot.progress.serial) = tie);
                }
            }
            _ => return false,
        }
        true
    }
}
