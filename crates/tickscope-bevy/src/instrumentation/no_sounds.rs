//! Takes the place of `sounds.rs` in a build without the feature `audio`, in which no entity has a sound.

use bevy_ecs::prelude::{Entity, World};

pub fn playing(_: &World) -> Vec<Entity> {
    Vec::new()
}

pub fn end_sound(_: &mut World, _: Entity) {}
