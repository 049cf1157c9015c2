//! The stub for `sounds.rs`, in a build without the Cargo feature `audio`. Bevy may despawn an entity when its sound
//! ends, and a replay has no audio device to say when. So the real module records those endings, and repeats them. A
//! game that has `bevy_audio` cannot be replayed without the feature, and is told to turn it on.

use bevy_ecs::prelude::{Entity, World};

/// Always empty. The real one lists the entities that have a sound.
pub fn playing(_: &World) -> Vec<Entity> {
    Vec::new()
}

/// Does nothing. The real one despawns the entity or removes its player, as its `PlaybackMode` says.
pub fn end_sound(_: &mut World, _: Entity) {}
