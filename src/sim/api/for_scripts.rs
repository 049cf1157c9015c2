//! Writing fields by name, and the rest of what only scripts ask.

use super::fields::field_of;
use crate::error::{Error, Result};
use crate::sim::cursor::Me;
use crate::sim::spec::Hook;
use crate::sim::tasks::Body;
use crate::sim::world::{Cx, Scripted, live, value_of};
use crate::subject::{Line, Lines};
use crate::value::{EntityId, Value, join};

impl Cx<'_> {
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
            let old = field_of(state, name).inspect(|old| self.core.note_converted(old));
            (make(old), old.map_or(0, Value::bytes), buffered)
        })?;
        let new = new?;
        if !buffered && self.core.cursor.timing().hook != Hook::Draw {
            self.core.note_meddling(self.me, Some(who));
            self.core.note_touch(who, name, |still| value_of(self.columns, self.core, who, still).unwrap_or_default());
            if let Some((line, new)) = line.zip(new.as_ref()) {
                self.note_assignment(who, name, line, new)?;
            }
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
                    let mut state = column.value(row, &[])?;
                    state.set(name, new);
                    return Ok(column.set_value(row, &state)?);
                };
                assign(&mut cells[row].borrow_mut().0, new);
            }
            Me::Task(slot) if let Body::Scripted { state, .. } = &mut self.core.state.schedule.slot_mut(slot).body => {
                assign(state, new);
            }
            _ => {}
        }
        self.core.script_usage.resize(old_bytes, new_bytes)
    }

    /// Tells the probe which parts of a field a line changes, and by how much.
    fn note_assignment(&self, who: Me, name: &str, line: Line, new: &Value) -> Result<()> {
        self.with_state(who, |state, _| {
            self.core.recording(|probe| {
                for change in field_of(state, name).unwrap_or(&Value::None).diff(new) {
                    let amount = change.to.number().zip(change.from.number()).map_or(1.0, |(to, from)| to - from);
                    probe.note_line(self.core.id_of(who), join(name, &change.path), line, amount);
                }
            });
        })
    }

    /// Notes the line of the first call to `rand`, or of the first spawn or kill, in place of ours.
    pub(crate) fn note_script_line(
        &self,
        line: impl FnOnce() -> Option<usize>,
        slot: fn(&mut Lines) -> &mut Option<Line>,
    ) {
        if let Some(line) = self.script_line(line) {
            self.core.note(|call| {
                slot(&mut call.lines).take_if(|line| matches!(line, Line::Rust(_)));
                slot(&mut call.lines).get_or_insert(line);
            });
        }
    }

    /// `action` completes "`draw` cannot …".
    pub(crate) fn check_may_change(&self, action: &str) -> Result<()> {
        if self.me == Me::Host {
            return Err(Error::game(format!("no game is running, so this cannot {action}")));
        }
        if self.core.cursor.timing().hook == Hook::Draw {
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
}
