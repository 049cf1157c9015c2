//! Queues the spawns, kills, random draws and effects that game code requests. A bullet may call `cx.kill` and
//! `cx.spawn` while it iterates over the enemies, so these have only a shared borrow of the world, and cannot change it
//! yet.
//!
//! To the caller they take effect at once: its lookups see the new entity and the kill. `Core::apply_requests` applies
//! them to the rest of the world when the call returns, or earlier if the call needs the world up to date, as
//! `set_tier` does.
//!
//! `me` is the entity or task whose call is running. Its *origin* holds its counts of spawns and random numbers, and
//! its *lineage*, a unique name such as `gun#3`. An entity's *kind* is its type, and its *position* is its index in the
//! entity list (the `Roster`). The `note_` calls only keep records for the debugger and the bug finder.

use std::any::Any;
use std::cell::{Cell, RefCell};

use smol_str::{SmolStrBuilder, format_smolstr};

use super::append_list::AppendList;
use super::parts::{Core, alert};
use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::entities::flag;
use crate::sim::spec::{Builtin, EntityOptions, Hook, Origin, check_name};
use crate::subject::{Actor, LifecycleEvent};
use crate::value::{EntityId, Name, Value, mix};

/// An entity that the running call has spawned, and that is not in the entity list (`Roster`) yet. The hint in its id
/// is the position that it will have there.
pub struct PendingSpawn {
    pub id: EntityId,
    pub kind: usize,
    /// The index of its state on the `AppendList` of its kind's staging column.
    pub index: usize,
    /// Its spawner's lineage and a count, as in `gun#3`. Its id is the hash of this.
    lineage: Name,
    /// Any name in these has been made unique. Without one, its lineage is its name.
    options: EntityOptions,
    pub is_killed: Cell<bool>,
}

impl PendingSpawn {
    pub fn name(&self) -> &Name {
        self.options.name.as_ref().unwrap_or(&self.lineage)
    }
}

/// The running call's requests that are not applied yet. It is empty between calls, and so is a clone.
#[derive(Default)]
pub struct Pending {
    spawns: AppendList<PendingSpawn>,
    /// How many random numbers the call has drawn.
    draws: Cell<u64>,
    /// The positions of killed entities that need more than their flag set, such as their own task removed.
    killed: RefCell<Vec<u32>>,
    effects: RefCell<Vec<Box<dyn Any + Send>>>,
}

impl Clone for Pending {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Core {
    #[inline]
    fn origin(&self, me: ActorRef) -> &Origin {
        match me {
            ActorRef::Host => &self.state.host,
            ActorRef::Entity(position) => &self.state.roster.details(position).origin,
            ActorRef::Task(slot) => &self.state.schedule.slot(slot).progress.origin,
        }
    }

    #[inline]
    pub(super) fn origin_mut(&mut self, me: ActorRef) -> &mut Origin {
        match me {
            ActorRef::Host => &mut self.state.host,
            ActorRef::Entity(position) => &mut self.state.roster.details_mut(position).origin,
            ActorRef::Task(slot) => &mut self.state.schedule.slot_mut(slot).progress.origin,
        }
    }

    /// The lineage for the next entity or task that `me` adds: its own lineage, `#`, and a count from 1.
    pub(super) fn next_lineage(&self, me: ActorRef) -> Name {
        /// A longer lineage is replaced by its hash, so that names do not grow with each generation.
        const LONGEST: usize = 40;
        let origin = self.origin(me);
        let number = origin.children.wrapping_add(self.pending.spawns.len() as u64 + 1);
        if origin.lineage.len() > LONGEST {
            return format_smolstr!("#x{:x}#{number}", self.id_of(me).key);
        }
        let mut lineage = SmolStrBuilder::new();
        for part in [&origin.lineage, "#", itoa::Buffer::new().format(number)] {
            lineage.push_str(part);
        }
        lineage.finish()
    }

    /// The next number of `me`'s own random stream, from 0 up to 1. It depends only on the seed, the id of `me` and how
    /// many numbers `me` has drawn.
    #[inline]
    pub fn random(&self, me: ActorRef) -> f64 {
        self.pending.draws.update(|draws| draws + 1);
        let stream = mix(self.settings.seed(), self.id_of(me).key);
        let draws = self.origin(me).draws.wrapping_add(self.pending.draws.get());
        self.note_on_call(|call| call.draws += 1);
        // An `f64` has room for the top 53 bits.
        (mix(stream, draws) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn emit(&self, effect: Box<dyn Any + Send>) {
        self.note_on_call(|call| call.effects += 1);
        self.pending.effects.borrow_mut().push(effect);
    }

    #[inline]
    pub fn check_spawn(&self, kind: usize, options: &EntityOptions) -> Result<()> {
        self.check_room(kind, self.pending.spawns.len() + 1)?;
        options.name.as_deref().map_or(Ok(()), check_name).map_err(Error::input)
    }

    /// Queues a spawn by `me` and returns the new entity's id. Its state must already be in its kind's staging column,
    /// or at `index` among that column's pending states. `state` is called only if the call is being traced.
    pub fn queue_spawn(
        &self,
        me: ActorRef,
        kind: usize,
        index: usize,
        options: &EntityOptions,
        state: impl FnOnce() -> Value,
    ) -> EntityId {
        self.note_untraced_write(me, None);
        let lineage = self.next_lineage(me);
        let name = options.name.as_ref().map(|name| {
            let is_taken = self.state.roster.named(name).is_some()
                || self.pending_spawn_named(name).is_some()
                || Builtin::named(name).is_some();
            if is_taken { format_smolstr!("{name}##{lineage}") } else { name.clone() }
        });
        let id =
            EntityId { hint: self.state.roster.len() + self.pending.spawns.len() as u32, ..EntityId::of(&lineage) };
        let options = EntityOptions { name, ..*options };
        let spawn = PendingSpawn { id, kind, index, lineage, options, is_killed: Cell::new(false) };
        self.note_on_call(|call| call.lifecycle.push(LifecycleEvent::Spawned(self.actor_of(&spawn), state())));
        self.pending.spawns.push(spawn);
        id
    }

    /// The queued entity that will have `position` in the entity list.
    #[inline]
    pub fn pending_spawn_at(&self, position: u32) -> Option<&PendingSpawn> {
        self.pending.spawns.get(position.checked_sub(self.state.roster.len())? as usize)
    }

    #[cold]
    pub fn pending_spawn(&self, id: EntityId) -> Option<&PendingSpawn> {
        let all = &self.pending.spawns;
        let hinted = self.pending_spawn_at(id.hint);
        // An id that has been through serde has lost its hint, which is then 0, and only such an id needs a search.
        hinted
            .filter(|spawn| spawn.id == id)
            .or_else(|| all.iter().take_while(|_| id.hint == 0).find(|spawn| spawn.id == id))
    }

    pub fn living_pending_spawn(&self, id: EntityId) -> Option<&PendingSpawn> {
        self.pending_spawn(id).filter(|spawn| !spawn.is_killed.get())
    }

    pub fn pending_spawn_named(&self, name: &str) -> Option<&PendingSpawn> {
        self.pending.spawns.iter().rfind(|spawn| spawn.name() == name && !spawn.is_killed.get())
    }

    pub(super) fn actor_of(&self, spawn: &PendingSpawn) -> Actor {
        let kind = self.catalog.kinds()[spawn.kind].name.clone();
        Actor { id: spawn.id, name: spawn.name().clone(), kind, is_task: false }
    }

    /// Marks an entity as killed, which lookups see at once, and queues the rest of the work for `apply_requests`.
    #[inline]
    pub fn flag_killed(&self, id: EntityId) {
        let roster = &self.state.roster;
        let Some(position) = roster.living(id) else { return self.kill_pending_spawn(id) };
        roster.kill(position);
        self.note_on_call(|call| call.lifecycle.push(LifecycleEvent::Killed(self.actor(ActorRef::Entity(position)))));
        // `apply_requests` must remove an entity's own task, and such an entity always has `OWN_MARK`. It also lists
        // the frame's kills while tasks are timed.
        if roster.has(position, flag::OWN_MARK) || self.output.costs.is_some() {
            self.pending.killed.borrow_mut().push(position);
        }
    }

    fn kill_pending_spawn(&self, id: EntityId) {
        if let Some(spawn) = self.living_pending_spawn(id) {
            spawn.is_killed.set(true);
            self.state.roster.note_dying(spawn.id.hint);
            self.note_on_call(|call| call.lifecycle.push(LifecycleEvent::Killed(self.actor_of(spawn))));
            self.pending.killed.borrow_mut().push(spawn.id.hint);
        }
    }

    /// Applies the requests that `me` has queued. All of them are applied even if it returns an error for a limit.
    pub fn apply_requests(&mut self, me: ActorRef) -> Result<()> {
        let draws = self.pending.draws.take();
        let children = self.pending.spawns.len() as u64;
        if draws + children > 0 {
            let origin = self.origin_mut(me);
            origin.draws = origin.draws.wrapping_add(draws);
            origin.children = origin.children.wrapping_add(children);
        }
        let outcome = if children > 0 { self.apply_spawns(me) } else { Ok(()) };
        for nth in 0..self.pending.killed.get_mut().len() {
            let position = self.pending.killed.get_mut()[nth];
            self.state.roster.set(position, flag::KILLED, true);
            if let Some(slot) = self.state.roster.details(position).task {
                self.state.schedule.remove(slot);
            }
            self.note_occurrence(position, |all| &mut all.kills);
        }
        self.pending.killed.get_mut().clear();
        if !self.pending.effects.get_mut().is_empty() {
            self.output.effects.append(self.pending.effects.get_mut());
        }
        outcome
    }

    /// Handles the alerts that a call has set. Returns false if the call failed or set `BREAKS_PASS`, so that the pass
    /// over the entities must stop and check.
    #[cold]
    pub(super) fn handle_alerts(&mut self, alerts: u8, me: ActorRef) -> bool {
        if alerts & alert::HAS_REQUESTS != 0
            && let Err(error) = self.apply_requests(me)
        {
            self.output.fail(error);
            return false;
        }
        alerts & alert::BREAKS_PASS == 0
    }

    /// Moves the queued entities into the entity list. Spawns from `destroy` count towards the limit on work that a
    /// frame adds to itself, since they could otherwise go on for ever.
    fn apply_spawns(&mut self, me: ActorRef) -> Result<()> {
        let mut spawns = std::mem::take(&mut self.pending.spawns);
        let mut outcome = Ok(());
        let mut previous_kind = usize::MAX;
        let is_in_destroy = me != ActorRef::Host && self.cursor.timing().hook == Hook::Destroy;
        self.state.roster.reserve(spawns.iter().map(|spawn| (spawn.kind, spawn.id)));
        spawns.drain().for_each(|PendingSpawn { kind, lineage, mut options, .. }| {
            // This moves all pending states of the kind at once, so a series of spawns of one kind needs it only once.
            if std::mem::replace(&mut previous_kind, kind) != kind {
                self.staging.spawned_states[kind].take_in_pending();
            }
            let name = options.name.take().unwrap_or_else(|| lineage.clone());
            let position = self.add_to_roster(name, Origin { lineage, draws: 0, children: 0 }, &options);
            if let Some(Err(error)) = options.sort.map(|sort| self.give_own_task(position, sort)) {
                outcome = Err(error);
            } else if is_in_destroy && let Err(error) = self.count_added_work() {
                outcome = Err(error);
            }
            self.note_occurrence(position, |all| &mut all.spawns);
        });
        self.pending.spawns = spawns;
        outcome
    }
}
