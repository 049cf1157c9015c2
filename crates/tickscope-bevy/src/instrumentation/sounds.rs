//! Lets a recording note when a sound ends, and a replay repeat that. Bevy then despawns the sound's entity, or removes
//! its player, and a replay has no audio device to say when. A live game compares `playing` before and after the
//! commands of Bevy's audio systems, and a replay calls `end_sound` for each entity that dropped out.

use bevy_audio::{AudioPlayer, PlaybackMode, PlaybackSettings};
use bevy_ecs::archetype::{Archetype, ArchetypeEntity};
use bevy_ecs::prelude::{Entity, World};

/// The entities that have a sound.
pub fn playing(world: &World) -> Vec<Entity> {
    let settings = world.component_id::<PlaybackSettings>();
    let archetypes = world.archetypes().iter().filter(|archetype| settings.is_some_and(|id| archetype.contains(id)));
    archetypes.flat_map(Archetype::entities).map(ArchetypeEntity::id).collect()
}

/// Does what Bevy does when the entity's sound ends. At another frame rate the id may be another entity's, which
/// is left alone unless it has such a sound too.
pub fn end_sound(world: &mut World, entity: Entity) {
    match world.get::<PlaybackSettings>(entity).map(|settings| settings.mode) {
        Some(PlaybackMode::Despawn) => drop(world.despawn(entity)),
        Some(PlaybackMode::Remove) => drop(world.entity_mut(entity).remove::<(AudioPlayer, PlaybackSettings)>()),
        _ => {}
    }
}
