//! Names the four stages of the loop itself: input, fixed steps, updates and drawing. They are scheduled as *tasks*,
//! like the game's own, so that a game can put its code between any two of them or change their order.
//!
//! A task's *sort* is the number that orders it within the frame, lowest first.

use serde::{Deserialize, Serialize};

use crate::subject::Call;
use crate::value::EntityId;

/// A task that is part of the loop itself. It can be moved or disabled, but not removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Builtin {
    /// Takes the input that has come since the last frame.
    Input,
    /// Runs the frame's fixed steps.
    FixedUpdate,
    /// Calls `update` on the entities that are due.
    EntityUpdate,
    /// Calls `draw` on the entities, if drawing is on.
    Render,
}

impl Builtin {
    /// All of them in the order in which they are added, so `builtin as u32` is a task's slot in the schedule.
    pub const ALL: [Self; 4] = [Self::Input, Self::FixedUpdate, Self::EntityUpdate, Self::Render];

    pub fn name(self) -> &'static str {
        ["input", "fixedUpdate", "entityUpdate", "render"][self as usize]
    }

    /// Its sort unless a scene changes it.
    pub fn sort(self) -> i32 {
        [0, 5, 10, 50][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|builtin| builtin.name() == name)
    }

    pub fn id(self) -> EntityId {
        EntityId::of(self.name())
    }
}

/// The sort of the task of this name, unless a scene changes it.
pub fn default_sort(task: &str) -> i32 {
    Builtin::named(task).map_or(0, Builtin::sort)
}

impl Call {
    /// The built-in task that this traced call ran in, if any. Unlike the game's tasks, those have no kind (type).
    pub fn builtin(&self) -> Option<Builtin> {
        Builtin::named(&self.task.name).filter(|_| self.task.kind.is_empty())
    }
}
