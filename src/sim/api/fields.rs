//! Finds the state that running code should see for an id, and reads its fields by name, for Rust and scripted kinds
//! alike. These are the shared internals of `Cx`, the context that game code is given: `cx.get::<Player>(id)` and a
//! script's `player.x` both come here.
//!
//! A *kind* is the type of an entity or a task: a Rust struct or a script. Each kind's states lie in one *column*, at a
//! *row* each. An entity's *position* is its index in the entity list (the `Roster`), and a new one *joins* that list
//! only when the task that spawned it ends. A *pass* updates all entities in turn. During one, others see a
//! *double-buffered* kind as it was before the pass, so that update order does not matter.

use std::borrow::Cow;

use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::tasks::Body;
use crate::sim::world::{AnyColumn, Cx, Scripted, column_and_row};
use crate::subject::Source;
use crate::value::{EntityId, Name, Value};
use crate::words;

pub(super) fn field_of<'a>(state: &'a Value, name: &str) -> Option<&'a Value> {
    match state {
        Value::Struct(fields) => fields.iter().find(|(field, _)| field == name).map(|(_, value)| value),
        other => other.at(name),
    }
}

impl Cx<'_> {
    /// The position of an entity whose fields can be read, which they can until its `destroy` has run.
    #[inline]
    pub(super) fn readable_position(&self, id: EntityId) -> Result<u32> {
        self.core.state.roster.readable(id).ok_or_else(|| self.gone(id))
    }

    #[cold]
    fn gone(&self, id: EntityId) -> Error {
        let caller = self.core.actor(self.me).label();
        Error::lookup(match self.core.state.roster.position(id) {
            Some(position) => {
                let label = self.core.actor(ActorRef::Entity(position)).label();
                format!("{caller} used {label}, which has been destroyed")
            }
            None => format!("{caller} used an entity that has been destroyed, or never existed ({id:?})"),
        })
    }

    /// The column and row at which the running code sees an entity, and whether that is the double buffer.
    #[inline]
    pub(super) fn locate(&self, position: u32) -> (&AnyColumn, usize, bool) {
        let core = &*self.core;
        if core.staging.is_buffering() && self.me != ActorRef::Entity(position) && position < core.state.roster.joined()
        {
            let entry = core.state.roster.entry(position);
            let buffer = core.staging.buffers().find(|(kind, _)| *kind == entry.kind);
            if let Some((_, buffer)) = buffer.filter(|(_, buffer)| (entry.row as usize) < buffer.len()) {
                return (buffer, entry.row as usize, true);
            }
        }
        let (column, row) = column_and_row(&self.columns, core, position);
        (column, row, false)
    }

    /// Fails the frame for a write to a double-buffered entity during a pass, and returns the same error.
    #[cold]
    pub(super) fn refuse_buffered_write(&self, position: u32) -> Error {
        let actor = self.core.actor(ActorRef::Entity(position));
        let error = Error::game(format!(
            "{} cannot be written by another entity during a pass, since its kind is double-buffered; \
             let it read what it needs, or write to it from a task",
            actor.label()
        ));
        self.fail(error.clone());
        error
    }

    /// The ids of a kind's living entities that have joined the list. A trace records this as a read of its members.
    pub(super) fn members_of(&self, kind: usize) -> impl Iterator<Item = EntityId> {
        self.core.note_read(self.me, || Source::Members(self.core.catalog.kinds()[kind].name.clone()), false, None);
        let roster = &self.core.state.roster;
        let rows = roster.rows_of(kind);
        let joined = rows.partition_point(|position| *position < roster.joined());
        rows[..joined].iter().copied().filter_map(roster.living_ids())
    }

    /// Resolves `id` to the owner of a state: the running entity or task, or any entity that has not been destroyed,
    /// even one that this call has just spawned.
    #[inline]
    pub(super) fn state_owner(&self, id: EntityId) -> Result<ActorRef> {
        if id == self.me() {
            return Ok(self.me);
        }
        self.readable_position(id)
            .or_else(|error| self.core.pending_spawn(id).map(|spawn| spawn.id.hint).ok_or(error))
            .map(ActorRef::Entity)
    }

    /// Calls `look` with a state as the running code sees it, and with whether that is the double buffer's copy. A
    /// scripted state is already a `Value` and is borrowed, whereas a Rust one is serialized first.
    #[inline]
    pub(super) fn with_state<T>(&self, who: ActorRef, look: impl FnOnce(Cow<Value>, bool) -> T) -> Result<T> {
        match who {
            ActorRef::Entity(position) if let Some(spawn) = self.core.pending_spawn_at(position) => {
                let state = self.core.staging.spawned_states[spawn.kind].pending_value(spawn.index)?;
                Ok(look(Cow::Owned(state), false))
            }
            ActorRef::Entity(position) => {
                let (column, row, is_buffered) = self.locate(position);
                Ok(match column.cells::<Scripted>(false) {
                    Some(cells) => look(Cow::Borrowed(&cells.row(row).borrow().0), is_buffered),
                    None => look(Cow::Owned(column.value(row, &[])?), is_buffered),
                })
            }
            ActorRef::Task(slot) if let Body::Scripted { state, .. } = &self.core.state.schedule.slot(slot).body => {
                Ok(look(Cow::Borrowed(state), false))
            }
            _ => Ok(look(Cow::Borrowed(&Value::Unit), false)),
        }
    }

    pub(crate) fn field_names(&self, id: EntityId) -> Result<Vec<Name>> {
        self.with_state(self.state_owner(id)?, |state, _| state.children().map(|(name, _)| name).collect())
    }

    /// The error for a field that `id` lacks, with a suggestion if it has a similar one.
    #[cold]
    pub(crate) fn no_such_field(&self, id: EntityId, name: &str) -> Error {
        match (self.state_owner(id), self.field_names(id)) {
            (Ok(who), Ok(known)) => {
                let hint = words::suggestion(name, known.iter().map(Name::as_str));
                Error::lookup(format!("{} has no field `{name}`{hint}", self.core.actor(who).label()))
            }
            (Err(error), _) | (_, Err(error)) => error,
        }
    }
}
