//! Makes a replay's archetypes get the ids that they had in live play.
//!
//! A query that meets several new archetypes takes them in the order of a hash map of their ids, and goes through its
//! entities in that order from then on. Each resource has an archetype, so those of the window and the devices would
//! shift every later id in a replay. The recording therefore says how many archetypes there were, and a replay makes up
//! the number with empty ones.

use bevy_ecs::prelude::*;

#[derive(Component)]
struct Filler<const BIT: usize>;

macro_rules! fillers {
    ($($bit:literal)*) => {
        [$(|entity: &mut EntityWorldMut| _ = entity.insert(Filler::<$bit>)),*]
    };
}

/// Each set of these components is an archetype of its own.
const FILLERS: [fn(&mut EntityWorldMut); 12] = fillers!(0 1 2 3 4 5 6 7 8 9 10 11);

/// Makes empty archetypes.
#[derive(Default)]
pub struct ArchetypeFiller {
    /// How many it has made. The bits of this number are the last one's components.
    made: usize,
}

impl ArchetypeFiller {
    /// Adds archetypes until the world has `count` of them.
    pub fn fill_up_to(&mut self, world: &mut World, count: usize) {
        while world.archetypes().len() < count && self.made + 1 < 1 << FILLERS.len() {
            self.made += 1;
            let mut entity = world.spawn_empty();
            // With the highest bit first, each archetype on the way stands for a lower number, and is there already.
            for (_, insert) in FILLERS.iter().enumerate().rev().filter(|(bit, _)| self.made >> bit & 1 == 1) {
                insert(&mut entity);
            }
            entity.despawn();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_makes_exactly_as_many_as_are_missing() {
        let (mut world, mut filler) = (World::new(), ArchetypeFiller::default());
        let entities = world.entities().count_spawned();
        for count in [40, 41, 41, 300] {
            filler.fill_up_to(&mut world, count);
            assert_eq!((world.archetypes().len(), world.entities().count_spawned()), (count, entities));
        }
    }
}
