//! Reaching state without knowing its type, as scripts, traces and edits do.

use super::column::{Column, Columns, Scripted};
use super::roster::flag;
use super::schedule::Body;
use super::time::seconds;
use super::world::{Core, Me};
use super::{Builtin, Clock, Cx, EntityOptions, Hook, Line, Source, TaskOptions, World};
use crate::error::{Error, Result};
use crate::value::{EntityId, Mismatch, Name, Value};
use crate::words;

/// The column that holds an entity's current state, and its row there.
#[inline]
fn live<'a>(columns: &'a Columns, core: &'a Core, position: u32) -> (&'a dyn Column, usize) {
    let entry = core.roster.entry(position);
    let (column, row) = (&*columns[entry.kind as usize], entry.row as usize);
    if position < core.roster.joined {
        (column, row)
    } else {
        (&*core.nursery[entry.kind as usize], row - column.len())
    }
}

fn value_of(columns: &Columns, core: &Core, who: Me) -> Result<Value, Mismatch> {
    match who {
        Me::Entity(position) => {
            let (column, row) = live(columns, core, position);
            column.value(row)
        }
        Me::Task(slot) => match &core.schedule.slot(slot).body {
            Body::Native { state: Some(state), .. } => state.value(),
            Body::Scripted { state, .. } => Ok(state.clone()),
            Body::Builtin(Builtin::Input) => Ok(core.input.value()),
            _ => Ok(Value::Unit),
        },
        Me::Host => Ok(Value::Unit),
    }
}

fn field_of<'a>(state: &'a Value, name: &str) -> Option<&'a Value> {
    match state {
        Value::Struct(fields) => fields.iter().find(|(own, _)| own == name).map(|(_, value)| value),
        other => other.at(name),
    }
}

impl World {
    /// A state that cannot be serialized shows as the reason why.
    pub(super) fn value_of(&self, who: Me) -> Value {
        self.try_value_of(who).unwrap_or_else(|fault| Value::Str(fault.to_string().into()))
    }

    pub(super) fn try_value_of(&self, who: Me) -> Result<Value, Mismatch> {
        value_of(&self.columns, &self.core, who)
    }

    /// Replaces a whole state.
    pub(super) fn set_value_of(&mut self, who: Me, value: &Value) -> Result<()> {
        let kind =
            self.core.kind_of(who).ok_or_else(|| Error::input("a built-in task has no state to change"))? as usize;
        let converted = self.core.catalog.kinds()[kind].script().map(|script| script.state(value)).transpose()?;
        if let Some(new) = &converted {
            self.core.resize_script_state(self.value_of(who).bytes(), new.bytes())?;
        }
        let value = converted.as_ref().unwrap_or(value);
        match who {
            Me::Entity(position) => {
                let (column, row) = live(&self.columns, &self.core, position);
                column.set_value(row, value)?;
            }
            Me::Task(slot) => self.core.schedule.slot_mut(slot).body = self.core.task_body(kind, value)?,
            Me::Host => {}
        }
        Ok(())
    }

    pub(super) fn typed<T: super::Entity>(&self, position: u32) -> Option<std::cell::Ref<'_, T>> {
        let (column, row) = live(&self.columns, &self.core, position);
        column.cells::<T>()?[row].try_borrow().ok()
    }
}

impl Cx<'_> {
    /// The position of an entity whose fields can be read.
    #[inline]
    pub(super) fn reachable(&self, id: EntityId) -> Result<u32> {
        let roster = &self.core.roster;
        roster.position(id).filter(|position| !roster.has(*position, flag::GONE)).ok_or_else(|| self.gone(id))
    }

    #[cold]
    fn gone(&self, id: EntityId) -> Error {
        let caller = self.core.name_of(self.me);
        Error::lookup(match self.core.roster.position(id) {
            Some(_) => format!("`{caller}` used `{}`, which has been destroyed", self.describe(id)),
            None => format!("`{caller}` used an entity that has been destroyed, or never existed ({id:?})"),
        })
    }

    /// An entity's name, or its id if that has been forgotten.
    pub(crate) fn describe(&self, id: EntityId) -> Name {
        let position = self.core.roster.position(id);
        position.map_or_else(|| format!("{id:?}").into(), |position| self.core.name_of(Me::Entity(position)))
    }

    /// The column and row at which the running code sees an entity, and whether that is the double buffer.
    #[inline]
    pub(super) fn locate(&self, position: u32) -> (&dyn Column, usize, bool) {
        let core = &*self.core;
        if core.buffering && self.me != Me::Entity(position) && position < core.roster.joined {
            let entry = core.roster.entry(position);
            let buffer = core.double_buffer.iter().position(|kind| *kind == entry.kind).map(|at| &*core.buffers[at]);
            if let Some(buffer) = buffer.filter(|buffer| (entry.row as usize) < buffer.len()) {
                return (buffer, entry.row as usize, true);
            }
        }
        let (column, row) = live(self.columns, core, position);
        (column, row, false)
    }

    #[cold]
    pub(super) fn refuse_buffered_write(&self, position: u32) -> Error {
        let party = self.core.party(Me::Entity(position));
        let error = Error::game(format!(
            "`{}` cannot be written by another entity during a pass, since `{}` is double-buffered; \
             let it read what it needs, or write to it from a task",
            party.name, party.kind
        ));
        self.fail(error.clone());
        error
    }

    pub(super) fn members_of(&self, kind: usize) -> impl Iterator<Item = EntityId> {
        self.core.note_read(|| Source::Members(self.core.catalog.kinds()[kind].name.clone()), false, None);
        self.core.roster.members(kind).map(|position| self.core.roster.id(position))
    }

    /// The running task, if `id` is its own, or else an entity.
    #[inline]
    fn holder(&self, id: EntityId) -> Result<Me> {
        if id == self.me() { Ok(self.me) } else { self.reachable(id).map(Me::Entity) }
    }

    /// Calls `look` with a state as the running code sees it, and whether that is the double buffer.
    #[inline]
    fn with_state<T>(&self, who: Me, look: impl FnOnce(&Value, bool) -> T) -> Result<T> {
        match who {
            Me::Entity(position) => {
                let (column, row, buffered) = self.locate(position);
                Ok(match column.cells::<Scripted>() {
                    Some(cells) => look(&cells[row].borrow().0, buffered),
                    None => look(&column.value(row)?, buffered),
                })
            }
            Me::Task(slot) if let Body::Scripted { state, .. } = &self.core.schedule.slot(slot).body => {
                Ok(look(state, false))
            }
            _ => Ok(look(&Value::Unit, false)),
        }
    }

    /// Calls `look` with a top-level field.
    #[inline]
    pub(crate) fn read_field<T>(
        &self,
        id: EntityId,
        name: &str,
        line: Option<Line>,
        look: impl FnOnce(&Value) -> T,
    ) -> Result<T> {
        let who = self.holder(id)?;
        self.with_state(who, |state, buffered| {
            self.core.note_read(|| Source::Field(id, name.into()), buffered, line);
            field_of(state, name).map(look).ok_or_else(|| self.no_field(who, state, name))
        })?
    }

    #[cold]
    fn no_field(&self, who: Me, state: &Value, name: &str) -> Error {
        let known: Vec<Name> = state.children().map(|(label, _)| label).collect();
        let hint = words::suggestion(name, known.iter().map(Name::as_str));
        Error::lookup(format!("`{}` has no field `{name}`{hint}", self.core.name_of(who)))
    }

    pub(crate) fn has_field(&self, id: EntityId, name: &str) -> Result<bool> {
        self.with_state(self.holder(id)?, |state, _| field_of(state, name).is_some())
    }

    /// Assigns a top-level field. `make` is given the old value, and returns `None` if the new one is the same.
    pub(crate) fn write_field(
        &mut self,
        id: EntityId,
        name: &str,
        line: Option<Line>,
        make: impl FnOnce(Option<&Value>) -> Result<Option<Value>>,
    ) -> Result<()> {
        let who = self.holder(id)?;
        let (new, old_bytes, buffered) = self.with_state(who, |state, buffered| {
            let old = field_of(state, name);
            (make(old), old.map_or(0, Value::bytes), buffered)
        })?;
        let new = new?;
        if !buffered && self.core.timing.hook != Hook::Draw {
            self.core.note_touch(who, name, line, || value_of(self.columns, self.core, who).unwrap_or_default());
        }
        let Some(new) = new else { return Ok(()) };
        self.check_may_change("change state")?;
        let assign = |state: &mut Value, new: Value| {
            if let Value::Struct(fields) = state {
                match fields.iter_mut().find(|(own, _)| own == name) {
                    Some((_, value)) => *value = new,
                    None => fields.push((name.into(), new)),
                }
            }
        };
        let new_bytes = new.bytes();
        match who {
            Me::Entity(position) if buffered => return Err(self.refuse_buffered_write(position)),
            Me::Entity(position) => {
                let (column, row) = live(self.columns, self.core, position);
                let Some(cells) = column.cells::<Scripted>() else {
                    let mut state = column.value(row)?;
                    state.set(name, new);
                    return Ok(column.set_value(row, &state)?);
                };
                assign(&mut cells[row].borrow_mut().0, new);
            }
            Me::Task(slot) if let Body::Scripted { state, .. } = &mut self.core.schedule.slot_mut(slot).body => {
                assign(state, new);
            }
            _ => {}
        }
        self.core.resize_script_state(old_bytes, new_bytes)
    }

    /// `action` completes "`draw` cannot …".
    pub(crate) fn check_may_change(&self, action: &str) -> Result<()> {
        if self.me == Me::Host {
            return Err(Error::game(format!("no game is running, so this cannot {action}")));
        }
        if self.core.timing.hook == Hook::Draw {
            return Err(Error::game(format!("`draw` cannot {action}, since it runs only when somebody looks")));
        }
        Ok(())
    }

    /// A line of the running script.
    #[inline]
    pub(crate) fn script_line(&self, line: impl FnOnce() -> Option<usize>) -> Option<Line> {
        if !self.core.is_probed() {
            return None;
        }
        Some(Line::Script { kind: self.core.kind_of(self.me)?, line: line()? as u32 })
    }

    pub(crate) fn all(&self, kind: &str) -> Result<Vec<EntityId>> {
        Ok(self.members_of(self.core.catalog.find(kind).map_err(Error::input)?).collect())
    }

    pub(crate) fn spawn_value(&mut self, kind: &str, state: &Value, options: &EntityOptions) -> Result<EntityId> {
        let kind = self.core.catalog.entity_kind(kind).map_err(Error::input)?;
        self.core.spawn(self.me, kind, options, |core| core.push_state(kind, state))
    }

    pub(crate) fn add_task_value(
        &mut self,
        name: &str,
        kind: &str,
        state: &Value,
        options: &TaskOptions,
    ) -> Result<()> {
        let body = self.core.task_body(self.core.catalog.task_kind(kind).map_err(Error::input)?, state)?;
        self.core.add_task(self.me, name, body, options)
    }

    pub(crate) fn try_remove_task(&mut self, name: &str) -> Result<usize> {
        self.core.remove_task(name)
    }

    pub(crate) fn try_set_sort(&mut self, name: &str, sort: i32) -> Result<()> {
        if self.core.set_sort(name, sort) == 0 && self.core.roster.named(name).is_some() {
            return Err(Error::input(format!("`{name}` has no task of its own; give it a `sort` when it is added")));
        }
        Ok(())
    }

    pub(crate) fn try_set_time_scale(&mut self, time_scale: f64) -> Result<()> {
        let clock = Clock { time_scale, ..self.core.clock };
        clock.validate()?;
        self.core.clock = clock;
        self.core.note_control("time_scale");
        Ok(())
    }

    #[inline]
    pub(crate) fn precise_dt(&self) -> f64 {
        seconds(self.core.timing.dt)
    }

    pub(crate) fn precise_real_dt(&self) -> f64 {
        seconds(self.core.real_dt)
    }

    pub(crate) fn precise_alpha(&self) -> f64 {
        self.core.alpha()
    }

    pub(crate) fn precise_axis(&self, name: &str) -> f64 {
        self.control(name).map_or(0.0, |(control, _)| control.value)
    }

    pub(crate) fn precise_rand(&mut self) -> f64 {
        self.core.random(self.me)
    }
}
