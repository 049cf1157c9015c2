//! Adding, changing and removing entities and tasks, on behalf of game code or the host.

use smol_str::format_smolstr;

use super::column::{Column, Scripted};
use super::kinds::Code;
use super::parts::{Core, Native, World};
use super::rules::past_limit;
use crate::error::{Error, Result};
use crate::limits;
use crate::sim::cursor::Me;
use crate::sim::entities::{Details, flag};
use crate::sim::spec::{Builtin, EntityOptions, Hook, Origin, TaskOptions, TaskProgress, check_name};
use crate::sim::tasks::{Body, Slot};
use crate::sim::time::Tier;
use crate::subject::Life;
use crate::value::{EntityId, Mismatch, Name, Value, mix};

impl Core {
    fn origin_mut(&mut self, me: Me) -> &mut Origin {
        match me {
            Me::Host => &mut self.state.host,
            Me::Entity(position) => &mut self.state.roster.details_mut(position).origin,
            Me::Task(slot) => &mut self.state.schedule.slot_mut(slot).progress.origin,
        }
    }

    /// The lineage of the next thing that `me` adds: its own, and its count.
    fn next_lineage(&mut self, me: Me) -> Name {
        /// Past this, a line of descent is replaced by its hash.
        const LONGEST: usize = 40;
        let key = self.id_of(me).key;
        let origin = self.origin_mut(me);
        origin.children = origin.children.wrapping_add(1);
        if origin.lineage.len() > LONGEST {
            return format_smolstr!("#x{key:x}#{}", origin.children);
        }
        format_smolstr!("{}#{}", origin.lineage, origin.children)
    }

    fn chain(&mut self) -> Result<()> {
        if self.cursor.chain() > limits::CHAIN {
            return Err(past_limit(
                "tasks and spawns that one frame adds to itself; it would never end",
                limits::CHAIN,
            ));
        }
        Ok(())
    }

    pub fn check_room(&self, kind: usize, count: usize) -> Result<()> {
        if (self.state.roster.len() as usize - self.state.roster.gone()).saturating_add(count) > limits::ENTITIES {
            return Err(past_limit("entities", limits::ENTITIES));
        }
        self.catalog.kinds()[kind].script().map_or(Ok(()), |_| self.script_usage.check_room(count))
    }

    /// Puts a state in the nursery. [`Self::enrol`] must follow.
    pub fn push_state(&mut self, kind: usize, state: &Value) -> Result<(), Mismatch> {
        let Some(script) = self.catalog.kinds()[kind].script() else {
            return self.staging.nursery[kind].push_value(state);
        };
        let state = script.state(state)?;
        self.script_usage.add_entity(state.bytes()).map_err(|error| Mismatch::new(error.message()))?;
        self.staging.nursery[kind].push(Scripted(state));
        Ok(())
    }

    /// Lists an entity whose state is in the nursery.
    pub fn enrol(&mut self, kind: usize, name: Name, origin: Origin, options: &EntityOptions) -> u32 {
        let mut last = self.mark_now();
        let mut flags = 0;
        if options.tier != Tier::High || options.sort.is_some() {
            flags = flag::OWN_MARK;
        }
        if !options.enabled {
            (flags, last.time) = (flag::OWN_MARK | flag::DISABLED, 0);
        } else if options.tier == Tier::High && self.cursor.task().is_some() {
            // Its own task may yet run in this frame, and then gets the frame's dt, as it would in the list.
            let pending = options.sort.is_some_and(|sort| sort >= self.state.schedule.running_sort());
            last.time -= if pending { self.cursor.dt() } else { 0 };
        }
        let phase = self.next_phase(options.tier);
        self.state.roster.push(kind, Details { name, origin, tier: options.tier, phase, last, task: None }, flags)
    }

    /// Adds an entity at run time. `push` puts its state in the nursery.
    pub fn spawn(
        &mut self,
        me: Me,
        kind: usize,
        options: &EntityOptions,
        push: impl FnOnce(&mut Self) -> Result<(), Mismatch>,
    ) -> Result<EntityId> {
        self.check_room(kind, 1)?;
        options.name.as_deref().map_or(Ok(()), check_name).map_err(Error::input)?;
        if me != Me::Host && self.cursor.timing().hook == Hook::Destroy {
            self.chain()?;
        }
        push(self)?;
        self.note_meddling(me, None);
        let lineage = self.next_lineage(me);
        let name = match &options.name {
            None => lineage.clone(),
            Some(name) if self.state.roster.named(name).is_none() && Builtin::named(name).is_none() => name.clone(),
            Some(taken) => format_smolstr!("{taken}##{lineage}"),
        };
        let position = self.enrol(kind, name, Origin { lineage, ..Origin::default() }, options);
        if let Some(sort) = options.sort {
            self.give_own_task(position, sort)?;
        }
        self.note(|call| {
            let state = self.staging.nursery[kind].value(self.staging.nursery[kind].len() - 1, &[]).unwrap_or_default();
            call.lives.push(Life::Spawned(self.party(Me::Entity(position)), state));
        });
        self.note_occurrence(position, |all| &mut all.spawns);
        Ok(self.state.roster.id(position))
    }

    pub fn give_own_task(&mut self, position: u32, sort: i32) -> Result<()> {
        let options = TaskOptions::new().sort(sort);
        let progress = self.state.schedule.fresh(&options, self.mark_now());
        self.insert_own_task(position, options, progress)
    }

    pub fn insert_own_task(&mut self, position: u32, options: TaskOptions, progress: TaskProgress) -> Result<()> {
        let (id, name) = (self.state.roster.id(position), self.state.roster.details(position).name.clone());
        let slot = Slot::new(EntityId::from_key(mix(id.key, 0)), name, Body::Entity(id), options, progress);
        self.state.roster.details_mut(position).task = Some(self.insert_task(slot)?);
        Ok(())
    }

    pub fn insert_task(&mut self, slot: Slot<Native>) -> Result<u32> {
        if self.state.schedule.len() >= limits::TASKS {
            return Err(past_limit("tasks", limits::TASKS));
        }
        let (index, runs_now) = self.state.schedule.insert(slot);
        if runs_now {
            self.chain()?;
        }
        Ok(index)
    }

    pub fn task_body(&self, kind: usize, state: &Value) -> Result<Body<Native>, Mismatch> {
        Ok(match &self.catalog.kinds()[kind].code {
            Code::Task(make) => Body::Native { kind: kind as u32, state: Some(make(state)?) },
            Code::Script(script) => Body::Scripted { kind: kind as u32, state: script.state(state)? },
            Code::Entity(_) => return Err(Mismatch::new("this is a kind of entity, not of task")),
        })
    }

    /// Adds a task at run time.
    pub fn add_task(&mut self, me: Me, name: &str, body: Body<Native>, options: &TaskOptions) -> Result<()> {
        check_name(name).map_err(Error::input)?;
        if Builtin::named(name).is_some() {
            return Err(Error::input(format!("`{name}` is the name of a built-in task")));
        }
        options.validate()?;
        if let Body::Scripted { state, .. } = &body {
            self.script_usage.resize(0, state.bytes())?;
        }
        let mut progress = self.state.schedule.fresh(options, self.task_mark());
        progress.origin.lineage = self.next_lineage(me);
        self.note_control(name);
        self.insert_task(Slot::new(EntityId::of(&progress.origin.lineage), name.into(), body, *options, progress))?;
        Ok(())
    }

    /// Returns how many tasks had that name.
    pub fn remove_task(&mut self, name: &str) -> Result<usize> {
        let slots = self.state.schedule.named(name);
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

    /// Returns how many tasks have that name.
    pub fn set_sort(&mut self, name: &str, sort: i32) -> usize {
        let slots = self.state.schedule.named(name);
        for &slot in &slots {
            self.state.schedule.reorder(slot, |slot| slot.options.sort = sort);
        }
        self.note_control(name);
        slots.len()
    }

    /// Returns how many tasks have that name. For an entity's own task, it is the entity that changes.
    pub fn set_task_enabled(&mut self, me: Me, name: &str, enabled: bool) -> usize {
        let slots = self.state.schedule.named(name);
        for &slot in &slots {
            match self.state.schedule.slot(slot).body {
                Body::Entity(id) => self.set_enabled(me, id, enabled),
                _ => {
                    self.state.schedule.set_enabled(slot, enabled, self.task_mark());
                }
            }
        }
        self.note_control(name);
        slots.len()
    }

    pub fn kill(&mut self, id: EntityId) {
        let Some(position) = self.state.roster.living(id) else { return };
        self.state.roster.kill(position);
        if let Some(slot) = self.state.roster.details(position).task {
            self.state.schedule.remove(slot);
        }
        self.note(|call| call.lives.push(Life::Killed(self.party(Me::Entity(position)))));
        self.note_occurrence(position, |all| &mut all.kills);
    }

    pub fn set_enabled(&mut self, me: Me, id: EntityId, enabled: bool) {
        let Some(position) =
            self.state.roster.living(id).filter(|at| self.state.roster.has(*at, flag::DISABLED) == enabled)
        else {
            return;
        };
        // One subtraction turns the time of the last update into the time owed, and back.
        let time = (self.state.timers.time() - self.last_update(position, me).time).max(0);
        self.set_mark(position, self.state.input.mark(time));
        self.state.roster.set(position, flag::DISABLED, !enabled);
        self.note_control(&self.state.roster.details(position).name);
    }

    pub fn set_tier(&mut self, me: Me, id: EntityId, tier: Tier) {
        let Some(position) = self.state.roster.living(id).filter(|at| self.state.roster.details(*at).tier != tier)
        else {
            return;
        };
        self.detach(position, me);
        let phase = self.next_phase(tier);
        let details = self.state.roster.details_mut(position);
        (details.tier, details.phase) = (tier, phase);
        if position < self.state.roster.joined() {
            self.caches.forget_plan();
        }
        self.note_control(&self.state.roster.details(position).name);
    }

    /// The next number of `me`'s own stream, from 0 up to 1.
    pub fn random(&mut self, me: Me) -> f64 {
        let stream = mix(self.rules.seed(), self.id_of(me).key);
        let origin = self.origin_mut(me);
        origin.draws = origin.draws.wrapping_add(1);
        let draws = origin.draws;
        self.note(|call| call.draws += 1);
        (mix(stream, draws) >> 11) as f64 / (1_u64 << 53) as f64
    }
}

impl World {
    /// Lets the entities that have been added join the end of the list.
    #[inline]
    pub(in crate::sim) fn join(&mut self) {
        if self.core.state.roster.joined() != self.core.state.roster.len() {
            self.empty_nursery();
        }
    }

    #[inline(never)]
    fn empty_nursery(&mut self) {
        self.core.state.roster.join_all();
        for (column, newcomers) in self.columns.iter_mut().zip(&mut self.core.staging.nursery) {
            column.append(&mut **newcomers);
        }
    }

    /// Ends an entity whose `destroy` has returned.
    pub(in crate::sim) fn bury(&mut self, position: u32) {
        let core = &mut self.core;
        core.state.roster.bury(position);
        let entry = core.state.roster.entry(position);
        if core.caches.is_scripted(entry.kind)
            && let Some(cells) = <dyn Column>::cells::<Scripted>(&*self.columns[entry.kind as usize])
        {
            let state = std::mem::take(&mut cells[entry.row as usize].borrow_mut().0);
            core.script_usage.free(1, state.bytes());
        }
    }

    /// Sweeps out the dead once they are a quarter of the list.
    pub(in crate::sim) fn compact(&mut self) {
        let roster = &self.core.state.roster;
        if roster.gone() * 4 >= roster.len() as usize {
            let order: Vec<u32> = (0..roster.len()).filter(|position| !roster.has(*position, flag::GONE)).collect();
            self.select(&order);
        }
    }

    /// Makes `order`, which lists positions, the entity list.
    pub(in crate::sim) fn select(&mut self, order: &[u32]) {
        let rows = self.core.state.roster.select(order);
        for (column, rows) in self.columns.iter_mut().zip(&rows) {
            column.select(rows);
        }
        self.core.caches.forget_plan();
    }
}
