//! The tasks that the loop has built in.

use serde::{Deserialize, Serialize};

use crate::subject::Call;
use crate::value::EntityId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Builtin {
    Input,
    FixedUpdate,
    EntityUpdate,
    Render,
}

impl Builtin {
    /// In the order of adding, which is also that of their slots.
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

impl Call {
    /// The built-in task that it ran in.
    pub fn builtin(&self) -> Option<Builtin> {
        Builtin::named(&self.task.name).filter(|_| self.task.kind.is_empty())
    }
}
