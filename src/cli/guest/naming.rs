//! Names and places in another engine's game.

use std::collections::BTreeMap;

use crate::cli::naming::Naming;
use crate::error::Place;
use crate::subject::{Guest, Line, Party};
use crate::value::EntityId;

pub struct GuestNaming<'a> {
    pub guest: &'a dyn Guest,
    pub living: BTreeMap<EntityId, Party>,
}

impl Naming for GuestNaming<'_> {
    fn entity(&self, id: EntityId) -> Option<Party> {
        self.living.get(&id).cloned()
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.guest.place(line)
    }
}
