//! The places at which the loop calls game code, and the tasks that it has built in.

use crate::value::EntityId;

/// What a task does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// Runs again in the next frame, or at its next interval, and keeps its place.
    Cont,
    /// Ends.
    Done,
    /// Sleeps for its delay, counted from now. That drifts by part of a frame each time; `every` does not.
    Again,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hook {
    Update,
    FixedUpdate,
    Draw,
    Destroy,
    #[default]
    Run,
}

impl Hook {
    pub const ALL: [Self; 5] = [Self::Update, Self::FixedUpdate, Self::Draw, Self::Destroy, Self::Run];

    pub fn name(self) -> &'static str {
        ["update", "fixed_update", "draw", "destroy", "run"][self as usize]
    }

    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
