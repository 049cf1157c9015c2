//! A script's change to one part of a state.

use super::fields::field_of;
use crate::error::Result;
use crate::sim::cursor::Me;
use crate::sim::tasks::Body;
use crate::sim::world::{Cx, Scripted, live, value_of};
use crate::subject::{Actor, Hook, Line};
use crate::value::{EntityId, Name, Value, join};

/// A top-level field, or something inside it.
#[derive(Clone)]
pub struct Part {
    pub id: EntityId,
    pub field: Name,
    /// At each level, the index of a child.
    pub inner: Vec<usize>,
}

impl Part {
    #[inline]
    pub fn field(id: EntityId, field: Name) -> Self {
        Self { id, field, inner: Vec::new() }
    }

    pub fn child(&self, index: usize) -> Self {
        Self { inner: [&self.inner[..], &[index]].concat(), field: self.field.clone(), id: self.id }
    }

    #[inline]
    pub fn within<'a>(&self, field: &'a Value) -> Option<&'a Value> {
        self.inner.iter().try_fold(field, |value, index| value.child(*index))
    }

    fn path(&self, mut value: &Value) -> Name {
        let mut path = self.field.clone();
        for &index in &self.inner {
            let label = match value.contents() {
                Value::Struct(fields) => fields[index].0.to_string(),
                _ => index.to_string(),
            };
            (path, value) = (join(&path, &label), value.child(index).unwrap_or(value));
        }
        path
    }

    #[inline]
    fn apply(&self, state: &mut Value, assignment: Assignment) -> Option<()> {
        let top = match &*state {
            Value::Struct(fields) => fields.iter().position(|(own, _)| *own == self.field),
            other => other.children().position(|(own, _)| own == self.field),
        };
        let (holder, index) = match (top, self.inner.split_last()) {
            (Some(top), Some((last, outer))) => {
                (outer.iter().try_fold(state.child_mut(top)?, |value, index| value.child_mut(*index))?, Some(*last))
            }
            _ => (state, top),
        };
        match (assignment, index) {
            (Assignment::Replace(new), Some(index)) => *holder.child_mut(index)? = new,
            (Assignment::Replace(new), None) => add(holder, Some(self.field.clone()), new),
            (Assignment::Add(name, new), _) => add(holder.child_mut(index?)?, name, new),
            (Assignment::Remove, _) => match holder.contents_mut() {
                Value::Struct(fields) => drop(fields.remove(index?)),
                Value::List(items) => drop(items.remove(index?)),
                Value::Map(entries) => drop(entries.remove(index?)),
                _ => {}
            },
        }
        Some(())
    }
}

fn add(holder: &mut Value, name: Option<Name>, new: Value) {
    match (holder.contents_mut(), name) {
        (Value::Struct(fields), Some(name)) => fields.push((name, new)),
        (Value::Map(entries), Some(name)) => entries.push((Value::Str(name), new)),
        (Value::List(items), None) => items.push(new),
        _ => {}
    }
}

pub enum Assignment {
    /// It also adds a top-level field.
    Replace(Value),
    /// A new last child: of a map with its key, or of a list.
    Add(Option<Name>, Value),
    Remove,
}

impl Cx<'_> {
    /// Its owner and its path.
    pub(crate) fn name_part(&self, part: &Part) -> Option<(Actor, Name)> {
        let who = self.holder(part.id).ok()?;
        let path = self.with_state(who, |state, _| Some(part.path(field_of(state, &part.field)?))).ok()??;
        Some((self.core.actor(who), path))
    }

    /// `change` is given the part as it is. Returns the bytes that were converted.
    #[inline]
    pub(crate) fn assign(
        &mut self,
        part: &Part,
        line: Option<Line>,
        change: impl FnOnce(Option<&Value>) -> Result<Assignment>,
    ) -> Result<usize> {
        let who = self.holder(part.id)?;
        let (assignment, [old_bytes, new_bytes], is_the_same, seen) = self.with_state(who, |state, seen| {
            let old = field_of(state, &part.field).and_then(|field| part.within(field));
            let (assignment, old_bytes) = (change(old)?, || old.map_or(0, Value::bytes));
            let (bytes, is_the_same) = match &assignment {
                Assignment::Replace(new) => ([old_bytes(), new.bytes()], old == Some(new)),
                Assignment::Add(_, new) => ([0, new.bytes()], false),
                Assignment::Remove => ([old_bytes(), 0], old.is_none()),
            };
            Ok::<_, crate::Error>((assignment, bytes, is_the_same, seen))
        })??;
        if !seen.is_buffered && self.core.cursor.timing().hook != Hook::Draw && self.core.is_probed() {
            self.note_assignment(who, part, line.filter(|_| !is_the_same), &assignment)?;
        }
        // Rhai also assigns a field back after calling a method on it, which must not count as a write.
        if is_the_same {
            return Ok(new_bytes);
        }
        self.check_may_change("change state")?;
        match who {
            Me::Entity(position) if seen.is_buffered => return Err(self.refuse_buffered_write(position)),
            Me::Entity(position) => {
                let (column, row) = live(&self.columns, self.core, position);
                let Some(cells) = column.cells::<Scripted>(true) else {
                    let mut state = column.value(row, &[])?;
                    part.apply(&mut state, assignment);
                    column.set_value(row, &state)?;
                    return Ok(3 * state.bytes());
                };
                part.apply(&mut cells.row(row).borrow_mut().0, assignment);
            }
            Me::Task(slot) if let Body::Scripted { state, .. } = &mut self.core.state.schedule.slot_mut(slot).body => {
                part.apply(state, assignment);
            }
            _ => {}
        }
        self.core.script_usage.resize(old_bytes, new_bytes).map(|()| new_bytes)
    }

    /// Tells the probe of the field, and which parts of it a line changes by how much.
    fn note_assignment(&self, who: Me, part: &Part, line: Option<Line>, assignment: &Assignment) -> Result<()> {
        self.core.note_meddling(self.me, Some(who));
        self.core
            .note_touch(who, &part.field, |still| value_of(&self.columns, self.core, who, still).unwrap_or_default());
        let Some(line) = line else { return Ok(()) };
        self.with_state(who, |state, _| {
            self.core.recording(|probe| {
                let field = field_of(state, &part.field).unwrap_or(&Value::None);
                let (path, old) = (part.path(field), part.within(field).unwrap_or(&Value::None));
                let Assignment::Replace(new) = assignment else { return probe.note_line(part.id, path, line, 1.0) };
                for change in old.diff(new) {
                    let amount = change.to.number().zip(change.from.number()).map_or(1.0, |(to, from)| to - from);
                    probe.note_line(part.id, join(&path, &change.path), line, amount);
                }
            });
        })
    }
}
