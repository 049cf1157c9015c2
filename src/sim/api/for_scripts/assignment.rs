//! Applies a script's assignment, such as `enemy.pos.x = 3.0`, to an entity's or a task's state. The script engine
//! holds only the address of a field (a `Part`), and calls `assign` on `Cx`, the running code's context, to change it.
//!
//! A scripted state is stored as a `Value`, a tree of named fields, and is changed in place. A Rust state is serialized
//! to one, changed, and read back. If the debugger or the bug finder is tracing the frame, the assignment is also
//! reported to their *probe*, so that they can say which line changed a value.

use crate::error::Result;
use crate::sim::api::fields::field_of;
use crate::sim::cursor::ActorRef;
use crate::sim::tasks::Body;
use crate::sim::world::{Cx, Scripted, column_and_row};
use crate::subject::{Actor, Hook, Line};
use crate::value::{EntityId, Name, Value, join};

/// The address of a top-level field of the entity or task `id`, or of something inside that field.
#[derive(Clone)]
pub struct Part {
    pub id: EntityId,
    pub field: Name,
    /// The way down from the field, as the index of a child at each level. It is empty for the field itself.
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

    /// Finds this part, given the value of its top-level field.
    #[inline]
    pub fn within<'a>(&self, field: &'a Value) -> Option<&'a Value> {
        self.inner.iter().try_fold(field, |value, index| value.child(*index))
    }

    /// This part's dotted path, such as `pos.x`, given the value of its top-level field.
    fn path(&self, mut value: &Value) -> Name {
        let mut path = self.field.clone();
        for &index in &self.inner {
            let label = match value.contents() {
                Value::Struct(fields) => fields[index].0.to_string(),
                _ => index.to_string(),
            };
            path = join(&path, &label);
            value = value.child(index).unwrap_or(value);
        }
        path
    }

    /// Makes the assignment in `state`. Returns `None` if the part does not exist.
    #[inline]
    fn apply(&self, state: &mut Value, assignment: Assignment) -> Option<()> {
        let top = match &*state {
            Value::Struct(fields) => fields.iter().position(|(name, _)| *name == self.field),
            other => other.children().position(|(name, _)| name == self.field),
        };
        // `top` is the index of the top-level field. From it, find the part's parent and the part's index there.
        let (parent, index) = match (top, self.inner.split_last()) {
            (Some(top), Some((last, outer))) => {
                (outer.iter().try_fold(state.child_mut(top)?, |value, index| value.child_mut(*index))?, Some(*last))
            }
            _ => (state, top),
        };
        match (assignment, index) {
            (Assignment::Replace(new), Some(index)) => *parent.child_mut(index)? = new,
            (Assignment::Replace(new), None) => add(parent, Some(self.field.clone()), new),
            (Assignment::Add(name, new), _) => add(parent.child_mut(index?)?, name, new),
            (Assignment::Remove, _) => match parent.contents_mut() {
                Value::Struct(fields) => drop(fields.remove(index?)),
                Value::List(items) => drop(items.remove(index?)),
                Value::Map(entries) => drop(entries.remove(index?)),
                _ => {}
            },
        }
        Some(())
    }
}

fn add(parent: &mut Value, name: Option<Name>, new: Value) {
    match (parent.contents_mut(), name) {
        (Value::Struct(fields), Some(name)) => fields.push((name, new)),
        (Value::Map(entries), Some(name)) => entries.push((Value::Str(name), new)),
        (Value::List(items), None) => items.push(new),
        _ => {}
    }
}

/// What to do to a `Part`.
pub enum Assignment {
    /// Replaces the part. A top-level field that does not exist is added.
    Replace(Value),
    /// Appends a child to the part: with a key to a struct or a map, or without one to a list.
    Add(Option<Name>, Value),
    Remove,
}

impl Cx<'_> {
    /// The entity or task that owns `part`, and the part's path in its state.
    pub(crate) fn name_part(&self, part: &Part) -> Option<(Actor, Name)> {
        let who = self.state_owner(part.id).ok()?;
        let path = self.with_state(who, |state, _| Some(part.path(field_of(&state, &part.field)?))).ok()??;
        Some((self.core.actor(who), path))
    }

    /// Makes the assignment that `change` returns, given the part's current value. Returns the cost as a number of
    /// bytes converted, which is higher for a Rust entity since its whole state is serialized and read back.
    #[inline]
    pub(crate) fn assign(
        &mut self,
        part: &Part,
        line: Option<Line>,
        change: impl FnOnce(Option<&Value>) -> Result<Assignment>,
    ) -> Result<usize> {
        let who = self.state_owner(part.id)?;
        let (assignment, [old_bytes, new_bytes], is_the_same, is_buffered) =
            self.with_state(who, |state, is_buffered| {
                let old = field_of(&state, &part.field).and_then(|field| part.within(field));
                let assignment = change(old)?;
                let old_bytes = || old.map_or(0, Value::bytes);
                let (bytes, is_the_same) = match &assignment {
                    Assignment::Replace(new) => ([old_bytes(), new.bytes()], old == Some(new)),
                    Assignment::Add(_, new) => ([0, new.bytes()], false),
                    Assignment::Remove => ([old_bytes(), 0], old.is_none()),
                };
                Ok::<_, crate::Error>((assignment, bytes, is_the_same, is_buffered))
            })??;
        if !is_buffered && self.core.cursor.timing().hook != Hook::Draw && self.core.is_probed() {
            self.note_assignment(who, part, line.filter(|_| !is_the_same), &assignment)?;
        }
        // Rhai also assigns a field back after calling a method on it, which must not count as a write.
        if is_the_same {
            return Ok(new_bytes);
        }
        self.check_may_change("change state")?;
        match who {
            ActorRef::Entity(position) if is_buffered => return Err(self.refuse_buffered_write(position)),
            ActorRef::Entity(position) => {
                let (column, row) = column_and_row(&self.columns, self.core, position);
                let Some(cells) = column.cells::<Scripted>(true) else {
                    let mut state = column.value(row, &[])?;
                    part.apply(&mut state, assignment);
                    column.set_value(row, &state)?;
                    // The cost covers serializing it twice, here and in `with_state`, and reading it back.
                    return Ok(3 * state.bytes());
                };
                part.apply(&mut cells.row(row).borrow_mut().0, assignment);
            }
            ActorRef::Task(slot)
                if let Body::Scripted { state, .. } = &mut self.core.state.schedule.slot_mut(slot).body =>
            {
                part.apply(state, assignment);
            }
            _ => {}
        }
        self.core.script_usage.resize(old_bytes, new_bytes)?;
        Ok(new_bytes)
    }

    /// Tells the probe that the field is about to change, and which paths in it `line` changes by how much. A change
    /// that is not from one number to another counts as an amount of 1.
    fn note_assignment(&self, who: ActorRef, part: &Part, line: Option<Line>, assignment: &Assignment) -> Result<()> {
        self.core.note_untraced_write(self.me, Some(who));
        let before = |skipped: &[Name]| self.core.value_of(&self.columns, who, skipped).unwrap_or_default();
        self.core.note_touch(who, &part.field, before);
        let Some(line) = line else { return Ok(()) };
        self.with_state(who, |state, _| {
            self.core.note_on_probe(|probe| {
                let field = field_of(&state, &part.field).unwrap_or(&Value::None);
                let path = part.path(field);
                let old = part.within(field).unwrap_or(&Value::None);
                let Assignment::Replace(new) = assignment else { return probe.note_line(part.id, path, line, 1.0) };
                for change in old.diff(new) {
                    let amount = change.to.number().zip(change.from.number()).map_or(1.0, |(to, from)| to - from);
                    probe.note_line(part.id, join(&path, &change.path), line, amount);
                }
            });
        })
    }
}
