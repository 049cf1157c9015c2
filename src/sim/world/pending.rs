//! Queues the spawns, kills, random draws and effects that a call requests through a shared borrow of its `Cx`, perhaps
//! while it has other entities borrowed.
//!
//! To the caller they take effect at once: its lookups see the new entity and the kill. `Core::settle` applies them to
//! the rest of the world when the call returns, or earlier if the call needs the world up to date, as `set_tier` does.

use std::any::Any;
use std::cell::{Cell, RefCell};

use smol_str::{SmolStrBuilder, format_smolstr};

use super::parts::{Core, alert};
use super::shelf::AppendList;
use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::entities::flag;
use crate::sim::spec::{Builtin, EntityOptions, Hook, Origin, check_name};
use crate::sim::time::Tier;
use crate::subject::{Actor, Life};
use crate::value::{EntityId, Name, Value, mix};

/// An entity that the running call has spawned, and that is not in the entity list (`Roster`) yet. The hint in its id
/// is the position that it will have there.
pub struct PendingSpawn {
    pub id: EntityId,
    pub kind: usize,
    /// The index of its state on the `AppendList` of its kind's nursery column.
    pub index: usize,
    /// Its spawner's lineage and a count, as in `gun#3`. Its id is the hash of this.
    lineage: Name,
    /// The name that it was given, if any. Otherwise its lineage is its name.
    name: Option<Name>,
    tier: Tier,
    sort: Option<i32>,
    enabled: bool,
    pub is_killed: Cell<bool>,
}

impl PendingSpawn {
    pub fn name(&self) -> &Name {
        self.name.as_ref().unwrap_or(&self.lineage)
    }
}

/// The running call's requests that are not applied yet. It is empty between calls, and so is a clone.
#[derive(Default)]
pub struct Pending {
    newcomers: AppendList<PendingSpawn>,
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
        let number = origin.children.wrapping_add(self.pending.newcomers.len() as u64 + 1);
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
        let stream = mix(self.rules.seed(), self.id_of(me).key);
        let draws = self.origin(me).draws.wrapping_add(self.pending.draws.get());
        self.note(|call| call.draws += 1);
        // An `f64` has room for the top 53 bits.
        (mix(stream, draws) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn emit(&self, effect: Box<dyn Any + Send>) {
        self.note(|call| call.effects += 1);
        self.pending.effects.borrow_mut().push(effect);
    }

    #[inline]
    pub fn check_spawn(&self, kind: usize, options: &EntityOptions) -> Result<()> {
        self.check_room(kind, self.pending.newcomers.len() + 1)?;
        options.name.as_deref().map_or(Ok(()), check_name).map_err(Error::input)
    }

    /// Queues a spawn by `me` and returns the new entity's id. Its state must already be in its kind's nursery column,
    /// or at `index` on that column's shelf. `state` is called only if the call is being traced.
    pub fn announce(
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
                || self.newcomer_named(name).is_some()
                || Builtin::named(name).is_some();
            if is_taken { format_smolstr!("{name}##{lineage}") } else { name.clone() }
        });
        let id =
            EntityId { hint: self.state.roster.len() + self.pending.newcomers.len() as u32, ..EntityId::of(&lineage) };
        let &EntityOptions { tier, sort, enabled, .. } = options;
        let newcomer =
            PendingSpawn { id, kind, index, lineage, name, tier, sort, enabled, is_killed: Cell::new(false) };
        self.note(|call| call.lives.push(Life::Spawned(self.actor_of(&newcomer), state())));
        self.pending.newcomers.push(newcomer);
        id
    }

    /// The queued entity that will have `position` in the entity list.
    #[inline]
    pub fn newcomer_at(&self, position: u32) -> Option<&PendingSpawn> {
        self.pending.newcomers.get(position.checked_sub(self.state.roster.len())? as usize)
    }

    #[cold]
    pub fn newcomer(&self, id: EntityId) -> Option<&PendingSpawn> {
        let all = &self.pending.newcomers;
        let hinted = self.newcomer_at(id.hint);
        // Only an id that has been through serde has no hint.
        hinted
            .filter(|newcomer| newcomer.id == id)
            .or_else(|| all.iter().take_while(|_| id.hint == 0).find(|newcomer| newcomer.id == id))
    }

    pub fn living_newcomer(&self, id: EntityId) -> Option<&PendingSpawn> {
        self.newcomer(id).filter(|newcomer| !newcomer.is_killed.get())
    }

    pub fn newcomer_named(&self, name: &str) -> Option<&PendingSpawn> {
        self.pending.newcomers.iter().rfind(|newcomer| newcomer.name() == name && !newcomer.is_killed.get())
    }

    pub(super) fn actor_of(&self, newcomer: &PendingSpawn) -> Actor {
        let kind = self.catalog.kinds()[newcomer.kind].name.clone();
        Actor { id: newcomer.id, name: newcomer.name().clone(), kind, is_task: false }
    }

    /// Marks an entity as killed, which lookups see at once, and queues the rest of the work for `settle`.
    #[inline]
    pub fn flag_killed(&self, id: EntityId) {
        let roster = &self.state.roster;
        let Some(position) = roster.living(id) else { return self.flag_newcomer_killed(id) };
        roster.kill(position);
        self.note(|call| call.lives.push(Life::Killed(self.actor(ActorRef::Entity(position)))));
        // `settle` must remove an entity's own task, and such an entity always has `OWN_MARK`. It also lists the
        // frame's kills while tasks are timed.
        if roster.has(position, flag::OWN_MARK) || self.watch.costs.is_some() {
            self.pending.killed.borrow_mut().push(position);
        }
    }

    fn flag_newcomer_killed(&self, id: EntityId) {
        if let Some(newcomer) = self.living_newcomer(id) {
            newcomer.is_killed.set(true);
            self.state.roster.note_dying(newcomer.id.hint);
            self.note(|call| call.lives.push(Life::Killed(self.actor_of(newcomer))));
            self.pending.killed.borrow_mut().push(newcomer.id.hint);
        }
    }

    /// Applies the requests that `me` has queued. All of them are applied even if it returns an error for a limit.
    pub fn settle(&mut self, me: ActorRef) -> Result<()> {
        let draws = self.pending.draws.take();
        let children = self.pending.newcomers.len() as u64;
        if draws + children > 0 {
            let origin = self.origin_mut(me);
            origin.draws = origin.draws.wrapping_add(draws);
            origin.children = origin.children.wrapping_add(children);
        }
        let outcome = if children > 0 { self.enrol_newcomers(me) } else { Ok(()) };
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
            self.watch.effects.append(self.pending.effects.get_mut());
        }
        outcome
    }

    /// Handles the alerts that a call has set. Returns false if the call failed or set `DISTURBED`, so that the pass
    /// over the entities must stop and check.
    #[cold]
    pub(super) fn handle_alerts(&mut self, alerts: u8, me: ActorRef) -> bool {
        if alerts & alert::UNSETTLED != 0
            && let Err(error) = self.settle(me)
        {
            self.watch.fail(error);
            return false;
        }
        alerts & alert::DISTURBED == 0
    }

    /// Moves the queued entities into the entity list. Spawns from `destroy` count towards the limit on work that a
    /// frame adds to itself, since they could otherwise go on for ever.
    fn enrol_newcomers(&mut self, me: ActorRef) -> Result<()> {
        let mut newcomers = std::mem::take(&mut self.pending.newcomers);
        let mut outcome = Ok(());
        let mut emptied = usize::MAX;
        let is_chained = me != ActorRef::Host && self.cursor.timing().hook == Hook::Destroy;
        self.state.roster.reserve(newcomers.iter().map(|newcomer| (newcomer.kind, newcomer.id)));
        newcomers.drain().for_each(|PendingSpawn { kind, lineage, name, tier, sort, enabled, .. }| {
            if std::mem::replace(&mut emptied, kind) != kind {
                self.staging.spawned_states[kind].empty_shelf();
            }
            let name = name.unwrap_or_else(|| lineage.clone());
            let options = EntityOptions { name: None, tier, sort, enabled };
            let position = self.add_to_roster(name, Origin { lineage, draws: 0, children: 0 }, &options);
            if let Some(Err(error)) = sort.map(|sort| self.give_own_task(position, sort)) {
                outcome = Err(error);
            } else if is_chained && let Err(error) = self.chain() {
                outcome = Err(error);
            }
            self.note_occurrence(position, |all| &mut all.spawns);
        });
        self.pending.newcomers = newcomers;
        outcome
    }
}
