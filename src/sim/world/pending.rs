//! What a call asks for through a shared borrow of its `Cx`, perhaps while it holds other entities.
//!
//! To that call it is all done at once: lookups see a newcomer and a kill. The rest of the world *settles* when the call
//! returns, or next asks for something that needs all of the world.

use std::any::Any;
use std::cell::{Cell, RefCell};

use smol_str::{SmolStrBuilder, format_smolstr};

use super::parts::{Core, alert};
use super::shelf::Shelf;
use crate::error::{Error, Result};
use crate::sim::cursor::Me;
use crate::sim::entities::flag;
use crate::sim::spec::{Builtin, EntityOptions, Hook, Origin, check_name};
use crate::sim::time::Tier;
use crate::subject::{Actor, Life};
use crate::value::{EntityId, Name, Value, mix};

/// An entity that has been spawned, and is not in the roster yet. The hint of its id is the position that it will have.
pub struct Newcomer {
    pub id: EntityId,
    pub kind: usize,
    /// Of its state, on the shelf of its kind's nursery.
    pub index: usize,
    lineage: Name,
    /// Where that is not its lineage.
    name: Option<Name>,
    tier: Tier,
    sort: Option<i32>,
    enabled: bool,
    pub is_killed: Cell<bool>,
}

impl Newcomer {
    pub fn name(&self) -> &Name {
        self.name.as_ref().unwrap_or(&self.lineage)
    }
}

/// It is empty between calls, and so is a clone.
#[derive(Default)]
pub struct Pending {
    newcomers: Shelf<Newcomer>,
    draws: Cell<u64>,
    /// The positions of those of the killed for whom there is more to do than to flag them.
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
    fn origin(&self, me: Me) -> &Origin {
        match me {
            Me::Host => &self.state.host,
            Me::Entity(position) => &self.state.roster.details(position).origin,
            Me::Task(slot) => &self.state.schedule.slot(slot).progress.origin,
        }
    }

    #[inline]
    pub(super) fn origin_mut(&mut self, me: Me) -> &mut Origin {
        match me {
            Me::Host => &mut self.state.host,
            Me::Entity(position) => &mut self.state.roster.details_mut(position).origin,
            Me::Task(slot) => &mut self.state.schedule.slot_mut(slot).progress.origin,
        }
    }

    /// The lineage of the next thing that `me` adds: its own, and its count.
    pub(super) fn next_lineage(&self, me: Me) -> Name {
        /// Past this, a line of descent is replaced by its hash.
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

    /// The next number of `me`'s own stream, from 0 up to 1.
    #[inline]
    pub fn random(&self, me: Me) -> f64 {
        self.pending.draws.update(|draws| draws + 1);
        let (stream, draws) =
            (mix(self.rules.seed(), self.id_of(me).key), self.origin(me).draws.wrapping_add(self.pending.draws.get()));
        self.note(|call| call.draws += 1);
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

    /// Adds an entity whose state is in the nursery, or at `index` on its shelf.
    pub fn announce(
        &self,
        me: Me,
        (kind, index): (usize, usize),
        options: &EntityOptions,
        state: impl FnOnce() -> Value,
    ) -> EntityId {
        self.note_meddling(me, None);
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
        let newcomer = Newcomer { id, kind, index, lineage, name, tier, sort, enabled, is_killed: Cell::new(false) };
        self.note(|call| call.lives.push(Life::Spawned(self.actor_of(&newcomer), state())));
        self.pending.newcomers.push(newcomer);
        id
    }

    #[inline]
    pub fn newcomer_at(&self, position: u32) -> Option<&Newcomer> {
        self.pending.newcomers.get(position.checked_sub(self.state.roster.len())? as usize)
    }

    #[cold]
    pub fn newcomer(&self, id: EntityId) -> Option<&Newcomer> {
        let (all, hinted) = (&self.pending.newcomers, self.newcomer_at(id.hint));
        // Only an id that has been through serde has no hint.
        hinted
            .filter(|newcomer| newcomer.id == id)
            .or_else(|| all.iter().take_while(|_| id.hint == 0).find(|newcomer| newcomer.id == id))
    }

    pub fn living_newcomer(&self, id: EntityId) -> Option<&Newcomer> {
        self.newcomer(id).filter(|newcomer| !newcomer.is_killed.get())
    }

    pub fn newcomer_named(&self, name: &str) -> Option<&Newcomer> {
        self.pending.newcomers.iter().rfind(|newcomer| newcomer.name() == name && !newcomer.is_killed.get())
    }

    pub(super) fn actor_of(&self, newcomer: &Newcomer) -> Actor {
        Actor {
            id: newcomer.id,
            name: newcomer.name().clone(),
            kind: self.catalog.kinds()[newcomer.kind].name.clone(),
            is_task: false,
        }
    }

    #[inline]
    pub fn flag_killed(&self, id: EntityId) {
        let roster = &self.state.roster;
        let Some(position) = roster.living(id) else { return self.flag_newcomer_killed(id) };
        roster.kill(position);
        self.note(|call| call.lives.push(Life::Killed(self.actor(Me::Entity(position)))));
        // One with a task of its own always has a mark of its own.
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

    /// Does the rest of what `me` has asked for. That is done even if a limit has been passed.
    pub fn settle(&mut self, me: Me) -> Result<()> {
        let (draws, children) = (self.pending.draws.take(), self.pending.newcomers.len() as u64);
        if draws + children > 0 {
            let origin = self.origin_mut(me);
            (origin.draws, origin.children) =
                (origin.draws.wrapping_add(draws), origin.children.wrapping_add(children));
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

    /// False if the call has disturbed its pass.
    #[cold]
    pub(super) fn see_to(&mut self, alerts: u8, me: Me) -> bool {
        let is_settled =
            alerts & alert::UNSETTLED == 0 || self.settle(me).map_err(|error| self.watch.fail(error)).is_ok();
        is_settled && alerts & alert::DISTURBED == 0
    }

    fn enrol_newcomers(&mut self, me: Me) -> Result<()> {
        let (mut newcomers, mut outcome, mut emptied) =
            (std::mem::take(&mut self.pending.newcomers), Ok(()), usize::MAX);
        let is_chained = me != Me::Host && self.cursor.timing().hook == Hook::Destroy;
        self.state.roster.reserve(newcomers.iter().map(|newcomer| (newcomer.kind, newcomer.id)));
        newcomers.drain().for_each(|Newcomer { kind, lineage, name, tier, sort, enabled, .. }| {
            if std::mem::replace(&mut emptied, kind) != kind {
                self.staging.nursery[kind].empty_shelf();
            }
            let (name, options) =
                (name.unwrap_or_else(|| lineage.clone()), EntityOptions { name: None, tier, sort, enabled });
            let position = self.enrol(name, Origin { lineage, draws: 0, children: 0 }, &options);
            let refusal = sort.and_then(|sort| self.give_own_task(position, sort).err());
            if let Some(error) = refusal.or_else(|| is_chained.then(|| self.chain().err()).flatten()) {
                outcome = Err(error);
            }
            self.note_occurrence(position, |all| &mut all.spawns);
        });
        self.pending.newcomers = newcomers;
        outcome
    }
}
