//! Names a field of one entity (`Field`), and the same field in every entity of its kind (`Key`). The tests group what
//! they see by key, so that a fault in the `pos.x` of a hundred enemies is reported once. A *path* is dotted, as in
//! `pos.x`, and its owner is an `Actor`: an entity, or a task such as a Bevy system.

use crate::subject::{Actor, Call, Write};
use crate::value::{Name, join};

/// The path that stands for whether an entity is alive.
pub const ALIVE: &str = "#";
/// The path of an entity's whole state.
pub const WHOLE: &str = "";

/// An entity's kind or a task's name, and the [`pattern`] of a path.
pub type Key = (Name, Name);

/// A part of the state of one entity or task, by its dotted path.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub owner: Actor,
    pub path: Name,
}

impl Field {
    pub fn new(owner: &Actor, path: impl Into<Name>) -> Self {
        Self { owner: owner.clone(), path: path.into() }
    }

    pub fn of(write: &Write) -> Self {
        Self::new(&write.owner, write.path.clone())
    }

    /// The call's write to this field, if it has one.
    pub fn write_by<'a>(&self, call: &'a Call) -> Option<&'a Write> {
        call.write_to(self.owner.id, &self.path)
    }

    /// What identifies this field across all entities of the kind.
    pub fn key(&self) -> Key {
        (self.owner.group().clone(), pattern(&self.path))
    }

    /// The full name, as in `player.pos.x`. `None` if the path is `ALIVE`.
    pub fn address(&self) -> Option<Name> {
        (self.path != ALIVE).then(|| join(&self.owner.name, &self.path))
    }

    /// The field as a report's sentences name it.
    pub fn label(&self) -> String {
        if self.path == ALIVE {
            format!("whether {} is alive", self.owner.label())
        } else {
            self.owner.label_field(&self.path)
        }
    }
}

#[doc(hidden)]
impl Write {
    /// What identifies the written field across all entities of the kind.
    pub fn key(&self) -> Key {
        (self.owner.group().clone(), pattern(&self.path))
    }
}

/// The path with `*` for each step that is a number or a tuple, such as a list index, as in `enemies.*.hp`.
pub fn pattern(path: &Name) -> Name {
    let is_index = |step: &str| step.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '(');
    if !path.split('.').any(is_index) {
        return path.clone();
    }
    path.split('.').map(|step| if is_index(step) { "*" } else { step }).collect::<Vec<&str>>().join(".").into()
}

/// The top-level field that a path lies in: `pos` for `pos.x`.
pub fn top(path: &str) -> Name {
    path.split('.').next().unwrap_or(path).into()
}

/// The pattern without its axis letter, so that `pos.x` and `pos.y`, or `vx` and `vy`, count as one field.
pub fn without_axis(path: &Name) -> Name {
    let whole = pattern(path);
    // The letter is an axis in `pos.x`, `vx` and `speed_x`, but not in `max`.
    let is_vector = |stem: &&str| stem.rsplit('.').next().is_some_and(|last| last.len() <= 1 || last.ends_with('_'));
    // A `w` at the top is a width, and one inside is part of a quaternion.
    let fourth = whole.strip_suffix('w').filter(|stem| stem.ends_with('.'));
    whole.strip_suffix(['x', 'y', 'z']).filter(is_vector).or(fourth).map_or_else(|| whole.clone(), Name::from)
}
