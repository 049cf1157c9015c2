//! Records the moment at which a sound ends, and repeats that in a replay. Bevy then despawns the sound's entity, or
//! takes its player off it, and a replay has no loudspeaker to say when.

use bevy_audio::{AudioPlayer, PlaybackMode, PlaybackSettings};
use bevy_ecs::archetype::{Archetype, ArchetypeEntity};
use bevy_ecs::prelude::{Entity, World};

/// The entities that have a sound.
pub fn playing(world: &World) -> Vec<Entity> {
    let settings = world.component_id::<PlaybackSettings>();
    let archetypes = world.archetypes().iter().filter(|own| settings.is_some_and(|id| own.contains(id)));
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
