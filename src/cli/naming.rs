//! What a report needs to know of a game, whichever engine runs it.

use std::collections::BTreeMap;

use crate::error::Place;
use crate::sim::World;
use crate::subject::{Guest, Line, Party};
use crate::value::EntityId;

pub trait Naming {
    /// `None` once it is gone.
    fn entity(&self, id: EntityId) -> Option<Party>;

    fn place(&self, line: Line) -> Option<Place>;
}

impl Naming for World {
    fn entity(&self, id: EntityId) -> Option<Party> {
        World::entity(self, id).map(|info| info.party)
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.catalog().place(line)
    }
}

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
