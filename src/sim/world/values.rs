//! The state of an entity or a task as a [`Value`], whatever its type.

use super::cells::{AnyColumn, Columns};
use super::kinds::Entity;
use super::parts::{Core, World};
use crate::error::{Error, Result};
use crate::sim::cursor::Me;
use crate::sim::entities::flag;
use crate::sim::spec::Builtin;
use crate::sim::tasks::Body;
use crate::value::{EntityId, Mismatch, Name, Value};

/// The column that holds an entity's current state, and its row there.
#[inline]
pub fn live<'a>(columns: &'a Columns, core: &'a Core, position: u32) -> (&'a AnyColumn, usize) {
    let entry = core.state.roster.entry(position);
    let (column, row) = (&columns[entry.kind as usize], entry.row as usize);
    if position < core.state.roster.joined() {
        (column, row)
    } else {
        (&core.staging.nursery[entry.kind as usize], row - column.len())
    }
}

pub fn value_of(columns: &Columns, core: &Core, who: Me, skipped: &[Name]) -> Result<Value, Mismatch> {
    match who {
        Me::Entity(position) => {
            let (column, row) = live(columns, core, position);
            column.value(row, skipped)
        }
        Me::Task(slot) => match &core.state.schedule.slot(slot).body {
            Body::Native { state: Some(state), .. } => state.value(skipped),
            Body::Scripted { state, .. } => Ok(state.without(skipped)),
            Body::Builtin(Builtin::Input) => Ok(core.state.input.value()),
            _ => Ok(Value::Unit),
        },
        Me::Host => Ok(Value::Unit),
    }
}

impl World {
    /// A state that cannot be serialized shows as the reason why.
    pub(in crate::sim) fn value_of(&self, who: Me) -> Value {
        self.value_without(who, &[])
    }

    pub(in crate::sim) fn value_without(&self, who: Me, skipped: &[Name]) -> Value {
        value_of(&self.columns, &self.core, who, skipped).unwrap_or_else(|fault| Value::Str(fault.to_string().into()))
    }

    pub(in crate::sim) fn try_value_of(&self, who: Me) -> Result<Value, Mismatch> {
        value_of(&self.columns, &self.core, who, &[])
    }

    /// An entity whose fields can be read, or else a task.
    pub(in crate::sim) fn who(&self, id: EntityId) -> Option<Me> {
        let roster = &self.core.state.roster;
        match roster.position(id) {
            Some(position) => (!roster.has(position, flag::GONE)).then_some(Me::Entity(position)),
            None => self.core.state.schedule.find(id).map(Me::Task),
        }
    }

    /// Replaces the parts of a state at some paths; the empty path is all of it. It also works inside a frame.
    pub fn set_fields(&mut self, id: EntityId, fields: impl IntoIterator<Item = (Name, Value)>) -> Result<()> {
        let who = self.who(id).ok_or_else(|| Error::lookup(format!("{id:?} is gone")))?;
        let (actor, mut state) = (self.core.actor(who), self.try_value_of(who)?);
        for (path, value) in fields {
            if !state.set(&path, value) {
                return Err(Error::input(format!("{} has no field `{path}`", actor.label())));
            }
        }
        self.set_value_of(who, &state).map_err(|error| error.within(actor.label()))
    }

    /// Replaces a whole state.
    pub(in crate::sim) fn set_value_of(&mut self, who: Me, value: &Value) -> Result<()> {
        let kind =
            self.core.kind_of(who).ok_or_else(|| Error::input("a built-in task has no state to change"))? as usize;
        let converted = self.core.catalog.kinds()[kind].script().map(|script| script.state(value)).transpose()?;
        if let Some(new) = &converted {
            self.core.script_usage.resize(self.value_of(who).bytes(), new.bytes())?;
        }
        let value = converted.as_ref().unwrap_or(value);
        match who {
            Me::Entity(position) => {
                let (column, row) = live(&self.columns, &self.core, position);
                column.set_value(row, value)?;
            }
            Me::Task(slot) => self.core.state.schedule.slot_mut(slot).body = self.core.task_body(kind, value)?,
            Me::Host => {}
        }
        Ok(())
    }

    pub(in crate::sim) fn typed<T: Entity>(&self, position: u32) -> Option<std::cell::Ref<'_, T>> {
        let (column, row) = live(&self.columns, &self.core, position);
        column.cells(false)?.get(row)?.try_borrow()
    }
}
