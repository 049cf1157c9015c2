//! Computes a checksum of what a system wrote in one call. The probe stores these while recording, and a replay
//! compares its own with them to find where it diverges. Entities differ between a live game and its replay in id and
//! in order, so neither affects the checksum.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::query::Access;
use tickscope::seam::EntityId;

use super::tracked::Tracked;

/// The checksum of the tracked components that have changed since the tick `since`. With a `scope`, only the components
/// that it can write are examined.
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
