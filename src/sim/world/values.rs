//! Reads and replaces the state of any entity or task as a [`Value`], without knowing its Rust type. Tracing, saving,
//! scripts and the editor all reach states this way.
//!
//! A `Value` is a tree of named fields. An `ActorRef` refers to an entity by its *position* in the entity list, or to a
//! task by its *slot* in the schedule. A *column* holds the states of all entities of one type (a *kind*).

use super::cells::{AnyColumn, Columns};
use super::kinds::Entity;
use super::parts::{Core, World};
use crate::error::{Error, Result};
use crate::memory::AddressRange;
use crate::sim::cursor::ActorRef;
use crate::sim::entities::flag;
use crate::sim::spec::Builtin;
use crate::sim::tasks::Body;
use crate::value::{EntityId, Mismatch, Name, SerializeMode, Value, span_in, steps};

/// The column that holds an entity's current state, and its row there. For an entity that has not joined the list yet,
/// that is its kind's staging column. It is never a double buffer.
#[inline]
pub fn column_and_row<'a>(columns: &'a Columns, core: &'a Core, position: u32) -> (&'a AnyColumn, usize) {
    let entry = core.state.roster.entry(position);
    let column = &columns[entry.kind as usize];
    let row = entry.row as usize;
    if position < core.state.roster.joined() {
        (column, row)
    } else {
        (&core.staging.spawned_states[entry.kind as usize], row - column.len())
    }
}

impl Core {
    /// Serializes the state of `who` without the fields in `skipped`. The state of the `input` task is its buttons and
    /// axes. Anything else without a state, including a Rust task that is running, gives `Value::Unit`.
    pub fn value_of(&self, columns: &Columns, who: ActorRef, skipped: &[Name]) -> Result<Value, Mismatch> {
        match who {
            // In a game of plain functions (`plain`), an entity is only a view of a part of the one state struct.
            ActorRef::Entity(_) if let Some(game) = &self.state.plain => game.object(self.id_of(who), skipped),
            ActorRef::Entity(position) => {
                let (column, row) = column_and_row(columns, self, position);
                column.value(row, skipped)
            }
            ActorRef::Task(slot) => match &self.state.schedule.slot(slot).body {
                Body::Rust { state: Some(state), .. } => state.value(skipped),
                Body::Scripted { state, .. } => Ok(state.without(skipped)),
                Body::Builtin(Builtin::Input) => Ok(self.state.input.value()),
                _ => Ok(Value::Unit),
            },
            ActorRef::Host => Ok(Value::Unit),
        }
    }
}

impl World {
    /// The state of `who`. If it cannot be serialized, the result is the error message as a string.
    pub(in crate::sim) fn value_of(&self, who: ActorRef) -> Value {
        self.value_without(who, &[])
    }

    /// Like `value_of`, but leaves out the fields in `skipped`.
    pub(in crate::sim) fn value_without(&self, who: ActorRef, skipped: &[Name]) -> Value {
        self.core.value_of(&self.columns, who, skipped).unwrap_or_else(|fault| Value::Str(fault.to_string().into()))
    }

    pub(in crate::sim) fn try_value_of(&self, who: ActorRef) -> Result<Value, Mismatch> {
        self.core.value_of(&self.columns, who, &[])
    }

    /// The addresses of the field at `path` of `owner`, so that the debugger can trap the stores to it.
    pub(in crate::sim) fn memory_of(&self, owner: EntityId, path: &str) -> Option<AddressRange> {
        SerializeMode::Addresses.during(|| match self.plain() {
            Some(game) => game.memory_of(owner, path),
            None => span_in(&self.try_value_of(self.actor_ref(owner)?).ok()?, steps(path)),
        })
    }

    /// Resolves `id` to an entity that has not been destroyed, or else to a task.
    pub(in crate::sim) fn actor_ref(&self, id: EntityId) -> Option<ActorRef> {
        let roster = &self.core.state.roster;
        match roster.position(id) {
            Some(position) => (!roster.has(position, flag::GONE)).then_some(ActorRef::Entity(position)),
            None => self.core.state.schedule.find(id).map(ActorRef::Task),
        }
    }

    /// Replaces the parts of a state at some paths; the empty path is all of it. It also works inside a frame.
    pub fn set_fields(&mut self, id: EntityId, fields: impl IntoIterator<Item = (Name, Value)>) -> Result<()> {
        let who = self.actor_ref(id).ok_or_else(|| Error::lookup(format!("{id:?} is gone")))?;
        let actor = self.core.actor(who);
        let mut state = self.try_value_of(who)?;
        for (path, value) in fields {
            if !state.set(&path, value) {
                return Err(Error::input(format!("{} has no field `{path}`", actor.label())));
            }
        }
        self.set_value_of(who, &state).map_err(|error| error.within(actor.label()))
    }

    /// Replaces a whole state.
    fn set_value_of(&mut self, who: ActorRef, value: &Value) -> Result<()> {
        let kind =
            self.core.kind_of(who).ok_or_else(|| Error::input("a built-in task has no state to change"))? as usize;
        let converted = self.core.catalog.kinds()[kind].script().map(|script| script.state(value)).transpose()?;
        if let Some(new) = &converted {
            self.core.script_usage.resize(self.value_of(who).bytes(), new.bytes())?;
        }
        let value = converted.as_ref().unwrap_or(value);
        match who {
            ActorRef::Entity(_) if self.plain().is_some() => self.set_object(self.core.id_of(who), value)?,
            ActorRef::Entity(position) => {
                let (column, row) = column_and_row(&self.columns, &self.core, position);
                column.set_value(row, value)?;
            }
            ActorRef::Task(slot) => self.core.state.schedule.slot_mut(slot).body = self.core.task_body(kind, value)?,
            ActorRef::Host => {}
        }
        Ok(())
    }

    /// Borrows an entity's state, unless it is not a `T` or is being written.
    pub(in crate::sim) fn typed<T: Entity>(&self, position: u32) -> Option<std::cell::Ref<'_, T>> {
        let (column, row) = column_and_row(&self.columns, &self.core, position);
        column.cells(false)?.get(row)?.try_borrow()
    }
}
