//! Implements the methods of `Cx` and `World` that only the script engine calls. A script has no Rust types to borrow,
//! so these read fields by name. They also check at run time what Rust's signatures would, such as that `draw` changes
//! nothing.
//!
//! `Cx` is the context that running game code is given. The *host* is the program or the editor, acting while no game
//! code runs. While the debugger or the bug finder traces a replay, its *probe* is told of each read and its script
//! line.

mod assignment;
#[cfg(feature = "attach")]
mod stepping;

use std::borrow::Cow;
use std::cell::RefMut;

pub use assignment::{Assignment, Part};

use super::fields::field_of;
use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::world::{Cx, Scripted, World};
use crate::subject::{Hook, Line, Lines, Source};
use crate::value::{EntityId, Name, Value};

impl World {
    /// The fast path for a script's access to one of its own float fields. Returns `None` if `id` is not the running
    /// entity or the field is no float, and also during tracing or `draw`, which need the full path.
    #[inline]
    pub(crate) fn own_float(&self, id: EntityId, name: &str, writing: bool) -> Option<RefMut<'_, Value>> {
        let ActorRef::Entity(position) = self.core.cursor.me else { return None };
        let entry = self.core.state.roster.entry(position);
        if entry.key != id.key || self.core.is_probed() || self.core.cursor.timing().hook == Hook::Draw {
            return None;
        }
        let state = self.columns[entry.kind as usize].cells(writing)?.get(entry.row as usize)?.try_borrow_mut()?;
        RefMut::filter_map(state, |Scripted(state)| {
            let Value::Struct(fields) = state else { return None };
            let (_, value) = fields.iter_mut().find(|(field, _)| field == name)?;
            matches!(value, Value::Float(_)).then_some(value)
        })
        .ok()
    }
}

impl Cx<'_> {
    pub(crate) fn has_field(&self, id: EntityId, name: &str) -> Result<bool> {
        self.with_state(self.state_owner(id)?, |state, _| field_of(&state, name).is_some())
    }

    /// Whether the script is being evaluated outside any hook or task, as a constant or a rule is.
    #[inline]
    pub(crate) fn is_host(&self) -> bool {
        self.me == ActorRef::Host
    }

    /// Calls `look` with a top-level field, if there is one, and records the read. `look` is also given the cost: the
    /// size of the state in bytes if a Rust state had to be serialized, and otherwise 0.
    #[inline]
    pub(crate) fn script_read<T>(
        &self,
        id: EntityId,
        name: &str,
        line: Option<Line>,
        look: impl FnOnce(Option<&Value>, usize) -> T,
    ) -> Result<T> {
        let who = self.state_owner(id)?;
        self.with_state(who, |state, is_buffered| {
            self.core.note_read(self.me, || Source::Field(id, name.into()), is_buffered, line);
            look(field_of(&state, name), if matches!(state, Cow::Owned(_)) { state.bytes() } else { 0 })
        })
    }

    /// Adds the bytes that a script is given or assigns to the probe's estimate of what the frame costs.
    #[inline]
    pub(crate) fn note_converted(&self, bytes: usize) {
        self.core.note_converted(bytes);
    }

    /// Records the script line of the call's first `rand`, or of its first spawn or kill, in the field that `slot`
    /// picks. It replaces any Rust line there, which would point into this crate.
    pub(crate) fn note_script_line(
        &self,
        line: impl FnOnce() -> Option<usize>,
        slot: fn(&mut Lines) -> &mut Option<Line>,
    ) {
        if let Some(line) = self.script_line(line) {
            self.core.note_on_call(|call| {
                let recorded = slot(&mut call.lines);
                if matches!(recorded, None | Some(Line::Rust(_))) {
                    *recorded = Some(line);
                }
            });
        }
    }

    /// Fails if the script may not change the game now: outside a hook, or in `draw`. `action` completes the message
    /// "`draw` cannot …".
    pub(crate) fn check_may_change(&self, action: &str) -> Result<()> {
        if self.is_host() {
            return Err(Error::game(format!("only a hook can {action}, and not a constant, `defaults` or a rule")));
        }
        if self.core.cursor.timing().hook == Hook::Draw {
            return Err(Error::game(format!("`draw` cannot {action}, since it runs only when somebody looks")));
        }
        Ok(())
    }

    /// Makes a trace's reference to a line of the running script. It is `None` unless the frame is traced.
    #[inline]
    pub(crate) fn script_line(&self, line: impl FnOnce() -> Option<usize>) -> Option<Line> {
        if !self.core.is_probed() {
            return None;
        }
        Some(Line::Script { kind: self.core.kind_of(self.me)?, line: line()? as u32 })
    }

    /// An entity's name, or its id if it is no longer in the entity list.
    pub(crate) fn describe(&self, id: EntityId) -> Name {
        let position = self.core.state.roster.position(id);
        position.map_or_else(|| format!("{id:?}").into(), |position| self.core.name_of(ActorRef::Entity(position)))
    }

    /// The ids of the living entities of the named kind, in list order.
    pub(crate) fn all(&self, kind: &str) -> Result<Vec<EntityId>> {
        Ok(self.members_of(self.core.catalog.find(kind).map_err(Error::input)?).collect())
    }
}
