//! Adds, changes and removes entities and tasks, both for game code and for the *host* (the program or the editor,
//! between frames). `me` says who is asking. A new entity's state waits in its kind's staging column until
//! `World::join` moves it to the main column, so that no column grows while its entities are being updated.
//!
//! A *kind* is the type of an entity or a task: a Rust struct or a script. A *column* holds the states of one kind's
//! entities, and an entity's *position* is its index in the entity list (the `Roster`). A *task* is code that runs at
//! the place in the frame that its *sort* gives, and its *slot* is its index in the schedule. An entity's *mark* is the
//! time of its last update, from which its next dt counts. Most share that of their *tier*, the group that is updated
//! equally often, and the others are flagged `OWN_MARK`.

use super::column::Scripted;
use super::kinds::Code;
use super::parts::{Core, RustTask, World};
use super::script_usage::past_limit;
use crate::error::{Error, Result};
use crate::limits;
use crate::sim::cursor::ActorRef;
use crate::sim::entities::{Details, flag};
use crate::sim::spec::{Builtin, EntityOptions, Origin, TaskOptions, TaskProgress, check_name};
use crate::sim::tasks::{Body, Slot};
use crate::sim::time::Tier;
use crate::value::{EntityId, Mismatch, Name, Value, mix};

impl Core {
    /// Counts one task or spawn that the frame adds to its own work, and fails once there are so many that the frame
    /// would never end.
    pub(super) fn count_added_work(&mut self) -> Result<()> {
        if self.cursor.count_added_work() > limits::CHAIN {
            let what = "tasks and spawns that one frame adds to itself; it would never end";
            return Err(past_limit(what, limits::CHAIN));
        }
        Ok(())
    }

    /// Fails if `count` more entities of `kind` would exceed a limit.
    pub fn check_room(&self, kind: usize, count: usize) -> Result<()> {
        if (self.state.roster.len() as usize - self.state.roster.gone()).saturating_add(count) > limits::ENTITIES {
            return Err(past_limit("entities", limits::ENTITIES));
        }
        self.catalog.kinds()[kind].script().map_or(Ok(()), |_| self.script_usage.check_room(count))
    }

    /// Puts a state in its kind's staging column. [`Self::add_to_roster`] must follow.
    pub fn push_state(&mut self, kind: usize, state: &Value) -> Result<(), Mismatch> {
        let Some(script) = self.catalog.kinds()[kind].script() else {
            return self.staging.spawned_states[kind].push_value(state);
        };
        let state = script.state(state)?;
        self.script_usage.add_entity(state.bytes()).map_err(|error| Mismatch::new(error.message()))?;
        self.staging.spawned_states[kind].push(Scripted(state));
        Ok(())
    }

    /// Adds an entity to the entity list and returns its position. Its state must already be in its kind's staging
    /// column, and its position reserved with `Roster::reserve`.
    #[inline]
    pub fn add_to_roster(&mut self, name: Name, origin: Origin, options: &EntityOptions) -> u32 {
        let mut last = self.mark_now();
        let mut flags = 0;
        if options.tier != Tier::High || options.sort.is_some() {
            flags = flag::OWN_MARK;
        }
        if !options.enabled {
            flags = flag::OWN_MARK | flag::DISABLED;
            // A disabled entity's mark holds the time that has passed since its last update, which is none yet.
            last.time = 0;
        } else if options.tier == Tier::High && self.cursor.task.is_some() {
            // Its own task may yet run in this frame, and then gets the frame's dt, as it would in the list.
            let runs_this_frame = options.sort.is_some_and(|sort| sort >= self.state.schedule.running_sort());
            last.time -= if runs_this_frame { self.cursor.dt } else { 0 };
        }
        let phase = self.next_phase(options.tier);
        self.state.roster.describe_next(Details { name, origin, tier: options.tier, phase, last, task: None }, flags)
    }

    /// Adds an entity of any kind at run time.
    pub fn spawn(&mut self, me: ActorRef, kind: usize, options: &EntityOptions, state: &Value) -> Result<EntityId> {
        self.check_spawn(kind, options)?;
        self.push_state(kind, state)?;
        let spawned_states = &self.staging.spawned_states[kind];
        let value = || spawned_states.value(spawned_states.len() - 1, &[]).unwrap_or_default();
        // The index of a pending state is unused, since the state is already staged and the spawn is applied at once.
        let id = self.queue_spawn(me, kind, 0, options, value);
        self.apply_requests(me)?;
        Ok(id)
    }

    /// Creates a task at `sort` that updates only this entity, in place of its turn in `entityUpdate`.
    pub fn give_own_task(&mut self, position: u32, sort: i32) -> Result<()> {
        let options = TaskOptions::new().sort(sort);
        let progress = self.state.schedule.new_progress(&options, self.mark_now());
        self.insert_own_task(position, options, progress)
    }

    pub fn insert_own_task(&mut self, position: u32, options: TaskOptions, progress: TaskProgress) -> Result<()> {
        let id = self.state.roster.id(position);
        let name = self.state.roster.details(position).name.clone();
        let slot = Slot::new(EntityId::from_key(mix(id.key, 0)), name, Body::Entity(id), options, progress);
        self.state.roster.details_mut(position).task = Some(self.insert_task(slot)?);
        Ok(())
    }

    pub fn insert_task(&mut self, slot: Slot<RustTask>) -> Result<u32> {
        if self.state.schedule.len() >= limits::TASKS {
            return Err(past_limit("tasks", limits::TASKS));
        }
        let (index, runs_now) = self.state.schedule.insert(slot);
        if runs_now {
            self.count_added_work()?;
        }
        Ok(index)
    }

    /// Builds the code and state of a task of `kind` from `state`.
    pub fn task_body(&self, kind: usize, state: &Value) -> Result<Body<RustTask>, Mismatch> {
        Ok(match &self.catalog.kinds()[kind].code {
            Code::Task(make) => Body::Rust { kind: kind as u32, state: Some(make(state)?) },
            Code::Script(script) => Body::Scripted { kind: kind as u32, state: script.state(state)? },
            Code::Function(_, index) => Body::Function { kind: kind as u32, index: *index },
            Code::Entity(_) => return Err(Mismatch::new("this is a kind of entity, not of task")),
        })
    }

    /// Adds a task at run time.
    pub fn add_task(&mut self, me: ActorRef, name: &str, body: Body<RustTask>, options: &TaskOptions) -> Result<()> {
        check_name(name).map_err(Error::input)?;
        if Builtin::named(name).is_some() {
            return Err(Error::input(format!("`{name}` is the name of a built-in task")));
        }
        options.validate()?;
        if let Body::Scripted { state, .. } = &body {
            self.script_usage.resize(0, state.bytes())?;
        }
        let mut progress = self.state.schedule.new_progress(options, self.task_mark());
        progress.origin.lineage = self.next_lineage(me);
        let origin = self.origin_mut(me);
        origin.children = origin.children.wrapping_add(1);
        self.note_control(name);
        self.insert_task(Slot::new(EntityId::of(&progress.origin.lineage), name.into(), body, *options, progress))?;
        Ok(())
    }

    /// The tasks of that name that belong to no entity.
    pub fn standalone_tasks_named(&self, name: &str) -> Vec<u32> {
        let mut slots = self.state.schedule.named(name);
        slots.retain(|slot| !matches!(self.state.schedule.slot(*slot).body, Body::Entity(_)));
        slots
    }

    /// The tasks that removing or disabling `name` applies to. An entity's own task is meant only if no other task has
    /// its name, since those operations are done to the entity.
    fn tasks_meant_by(&self, name: &str) -> Vec<u32> {
        let slots = self.standalone_tasks_named(name);
        if slots.is_empty() { self.state.schedule.named(name) } else { slots }
    }

    /// Removes the tasks of that name and returns how many there were. It refuses a built-in task or an entity's own.
    pub fn remove_task(&mut self, name: &str) -> Result<usize> {
        let slots = self.tasks_meant_by(name);
        for &slot in &slots {
            match self.state.schedule.slot(slot).body {
                Body::Builtin(_) => {
                    return Err(Error::input(format!("`{name}` is built in: it can be disabled, but not removed")));
                }
                Body::Entity(_) => {
                    return Err(Error::input(format!("`{name}` is an entity's own task: kill or disable the entity")));
                }
                _ => self.state.schedule.remove(slot),
            }
        }
        self.note_control(name);
        Ok(slots.len())
    }

    /// Sets the sort of the tasks of that name, and returns how many there are.
    pub fn set_sort(&mut self, name: &str, sort: i32) -> usize {
        let slots = self.state.schedule.named(name);
        for &slot in &slots {
            self.state.schedule.reorder(slot, |slot| slot.options.sort = sort);
        }
        self.note_control(name);
        slots.len()
    }

    /// Enables or disables the tasks of that name, and returns how many there are. For an entity's own task, it is the
    /// entity that changes.
    pub fn set_task_enabled(&mut self, me: ActorRef, name: &str, enabled: bool) -> usize {
        let slots = self.tasks_meant_by(name);
        for &slot in &slots {
            match self.state.schedule.slot(slot).body {
                Body::Entity(id) => self.set_enabled(me, id, enabled),
                _ => self.state.schedule.set_enabled(slot, enabled, self.task_mark()),
            }
        }
        self.note_control(name);
        slots.len()
    }

    /// Kills an entity on behalf of the host, between frames.
    pub fn kill(&mut self, id: EntityId) {
        self.flag_killed(id);
        // Only a request to spawn can fail.
        let _ = self.apply_requests(ActorRef::Host);
    }

    pub fn set_enabled(&mut self, me: ActorRef, id: EntityId, enabled: bool) {
        let roster = &self.state.roster;
        let Some(position) = roster.living(id).filter(|at| roster.has(*at, flag::DISABLED) == enabled) else { return };
        // While an entity is disabled, its mark holds the time that had passed since its last update. The same
        // subtraction converts the time of that update to this duration, and back.
        let time = (self.state.timers.time - self.last_update(position, me).time).max(0);
        self.set_mark(position, self.state.input.mark(time));
        self.state.roster.set(position, flag::DISABLED, !enabled);
        self.note_control(&self.state.roster.details(position).name);
    }

    pub fn set_tier(&mut self, me: ActorRef, id: EntityId, tier: Tier) {
        let roster = &self.state.roster;
        let Some(position) = roster.living(id).filter(|at| roster.details(*at).tier != tier) else { return };
        self.give_own_mark(position, me);
        let phase = self.next_phase(tier);
        let details = self.state.roster.details_mut(position);
        details.tier = tier;
        details.phase = phase;
        if position < self.state.roster.joined() {
            self.caches.forget_plan();
        }
        self.note_control(&self.state.roster.details(position).name);
    }
}

impl World {
    /// Moves the entities that have been spawned from the staging columns to the end of the list, where passes see
    /// them.
    #[inline]
    pub(in crate::sim) fn join(&mut self) {
        if self.core.state.roster.joined() != self.core.state.roster.len() {
            self.append_spawned_states();
        }
    }

    #[inline(never)]
    fn append_spawned_states(&mut self) {
        self.core.state.roster.join_all();
        for (column, spawned) in self.columns.iter_mut().zip(&mut self.core.staging.spawned_states) {
            column.append(&mut **spawned);
        }
    }

    /// Marks an entity as gone once its `destroy` has returned, and frees its state if it is scripted.
    pub(in crate::sim) fn mark_gone(&mut self, position: u32) {
        let core = &mut self.core;
        core.state.roster.mark_gone(position);
        let entry = core.state.roster.entry(position);
        if core.caches.is_scripted(entry.kind)
            && let Some(cells) = self.columns[entry.kind as usize].cells::<Scripted>(false)
        {
            let state = std::mem::take(&mut cells.row(entry.row as usize).borrow_mut().0);
            core.script_usage.free(1, state.bytes());
        }
    }

    /// Removes destroyed entities from the list once they make up a quarter of it.
    pub(in crate::sim) fn compact(&mut self) {
        let roster = &self.core.state.roster;
        if roster.gone() * 4 >= roster.len() as usize {
            self.select(&roster.remaining());
        }
    }

    /// Rebuilds the entity list and the columns to hold only the positions in `order`, in that order.
    pub(in crate::sim) fn select(&mut self, order: &[u32]) {
        let (rows, moved_to) = self.core.state.roster.select(order);
        for (column, rows) in self.columns.iter_mut().zip(&rows) {
            column.select(rows);
        }
        if order.is_sorted() {
            self.core.caches.close_gaps(&self.core.state.roster, &moved_to);
        } else {
            self.core.caches.forget_plan();
        }
    }
}
