//! What a report needs to know of a game, whichever engine runs it.

use crate::error::Place;
use crate::sim::World;
use crate::subject::{Line, Party};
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
