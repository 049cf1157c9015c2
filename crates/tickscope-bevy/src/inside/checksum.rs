//! What one call wrote, as a number that is the same in a live game and in its replay. Entities differ between the two
//! in id and in order, so neither has a part in it.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Access;
use tickscope::seam::EntityId;

use super::tracked::Tracked;

/// Of what has changed since `since`. `scope` is all that can have.
pub fn of_changes(world: &World, tracked: &Tracked, scope: Option<&Access>, since: Tick) -> u64 {
    let (now, mut sum) = (world.read_change_tick(), 0_u64);
    for group in &tracked.groups {
        for part in group.parts.iter().filter(|part| scope.is_none_or(|scope| scope.has_write(part.id))) {
            for entity in
                world.archetypes()[group.archetype].entities().iter().map(bevy_ecs::archetype::ArchetypeEntity::id)
            {
                if world
                    .entity(entity)
                    .get_change_ticks_by_id(part.id)
                    .is_some_and(|ticks| ticks.is_changed(since, now))
                {
                    sum = sum.wrapping_add(part.value(world, entity, &|_| EntityId::default()).hash(part.name_hash));
                }
            }
        }
    }
    sum
}
