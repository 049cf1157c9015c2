//! Makes a replay's entities get the ids that they had in live play.
//!
//! A live game has entities that a replay lacks: monitors, gamepads, and the resources of the window and of sound,
//! since resources are entities too. Each would shift every later id, and with it the order of maps that have entities
//! for keys. So the game's frames take their ids from an allocator of their own, which starts at a round number, and
//! all that needs a device takes its ids from the world's first allocator.

use bevy_ecs::entity::EntityAllocator;
use bevy_ecs::prelude::World;

/// Ranges of ids start at a multiple of this. A live game and a replay differ by far fewer entities.
const RANGE: u32 = 8192;

/// The start of the first range that leaves `allocator` room to go on.
fn next_range(allocator: &EntityAllocator) -> u32 {
    const ROOM: u32 = 1024;
    (next_new_index(allocator) + ROOM).next_multiple_of(RANGE)
}

/// Uses up the recycled ids and one fresh one, which has the first generation, and returns the index after that.
fn next_new_index(allocator: &EntityAllocator) -> u32 {
    loop {
        let entity = allocator.alloc();
        if entity.generation() == bevy_ecs::entity::EntityGeneration::FIRST {
            return entity.index_u32() + 1;
        }
    }
}

fn starting_at(index: u32) -> EntityAllocator {
    let allocator = EntityAllocator::default();
    allocator.alloc_many(index).for_each(drop);
    allocator
}

/// Moves on to a new range, once Bevy's plugins are built, for what the game's own plugins spawn.
pub fn start_a_new_range(world: &mut World) {
    *world.entity_allocator_mut() = starting_at(next_range(world.entity_allocator()));
}

/// Holds whichever of the two allocators the world is not using.
#[derive(Default)]
pub struct SpareAllocator(Option<EntityAllocator>);

impl SpareAllocator {
    /// Gives the world the other allocator. The first call makes the one for the game's frames.
    pub fn swap(&mut self, world: &mut World) {
        let spare = self.0.get_or_insert_with(|| starting_at(next_range(world.entity_allocator())));
        std::mem::swap(spare, world.entity_allocator_mut());
    }
}
