//! Says where the entities are, and which of them a player sees. A replay draws nothing, so `check` judges a lagging
//! camera or stutter by the transforms of what is visible. The entities are those of the *mirror*, which is a replay's
//! copy of the game's state, and which in a large game watches only a sample.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::{GlobalTransform, Transform};
use serde::{Deserialize, Serialize};
use tickscope::engine_api::{Actor, EntityId, Ownership, Value};

use super::{Mirror, MirrorEntry};

/// How an entity shows on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Appearance {
    #[default]
    None,
    Drawn,
    Camera,
}

/// Where an entity is. A 3D game is seen from above.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placed {
    pub actor: Actor,
    pub at: [f32; 2],
    pub appearance: Appearance,
    /// The size of a typical object in the game's units, against which a move counts as visible or not.
    pub size: f32,
}

impl Mirror {
    /// Where an entity is in the world. If `is_flat`, a 3D game is seen from above.
    fn position(&self, world: &World, entity: Entity, is_flat: bool) -> Option<[f32; 3]> {
        let global = world.get::<GlobalTransform>(entity).filter(|_| self.are_transforms_propagated);
        let at =
            global.map(GlobalTransform::translation).or_else(|| Some(world.get::<Transform>(entity)?.translation))?;
        Some(if is_flat && self.census.has_3d_camera { [at.x, -at.z, at.y] } else { at.to_array() })
    }

    /// The positions of the game's own entities that are `wanted` and not hidden, for the editor's viewport to mark.
    pub fn origins(&self, world: &World, is_flat: bool, wanted: impl Fn(Entity) -> bool) -> Vec<(EntityId, [f32; 3])> {
        let shown = self.entries.iter().filter(|(entity, entry)| {
            entry.ownership == Ownership::Game && wanted(**entity) && !self.is_hidden(world, **entity)
        });
        let mut origins: Vec<_> = shown
            .filter_map(|(entity, entry)| Some((entry.actor.id, self.position(world, *entity, is_flat)?)))
            .collect();
        origins.sort_unstable_by_key(|(id, _)| *id);
        origins
    }

    /// The position and appearance of each watched entity that has a transform, in two dimensions.
    pub fn positions(&self, world: &World) -> Vec<Placed> {
        /// A typical object is a sprite of so many pixels, or a body of one metre.
        const SIZE_IN_2D: f32 = 32.0;
        const SIZE_IN_3D: f32 = 1.0;
        let size = if self.census.has_3d_camera { SIZE_IN_3D } else { SIZE_IN_2D };
        let place = |(entity, entry): (&Entity, &MirrorEntry)| {
            let [x, y, _] = self.position(world, *entity, true)?;
            let appearance = if self.is_hidden(world, *entity) { Appearance::None } else { entry.appearance };
            Some(Placed { actor: entry.actor.clone(), at: [x, y], appearance, size })
        };
        let mut positions: Vec<Placed> =
            self.entries.iter().filter(|(_, entry)| entry.is_watched).filter_map(place).collect();
        positions.sort_unstable_by_key(|placed| placed.actor.id);
        positions
    }

    /// Whether the entity's `Visibility`, or one that it inherits, was `Hidden` at the last scan.
    fn is_hidden(&self, world: &World, entity: Entity) -> bool {
        let visibility = |entity: Entity| {
            let (_, value) = self.entries.get(&entity)?.components.iter().find(|(it, _)| it.name == "Visibility")?;
            if let Value::Variant(variant) = value { Some(variant.0.as_str()) } else { None }
        };
        let mut settings = ancestors(world, entity).filter_map(visibility);
        settings.find(|setting| *setting != "Inherited") == Some("Hidden")
    }
}

/// The entity, its parent, and so on. It ends even if the game has made a loop of parents.
pub fn ancestors(world: &World, entity: Entity) -> impl Iterator<Item = Entity> {
    const DEEPEST_TREE: usize = 256;
    std::iter::successors(Some(entity), |child| Some(world.get::<ChildOf>(*child)?.parent())).take(DEEPEST_TREE)
}

/// Brings every `GlobalTransform` up to date, which gives a system what `TransformHelper` would.
pub fn propagate_now(world: &mut World) {
    let entities: Vec<Entity> =
        world.query_filtered::<Entity, (With<Transform>, With<GlobalTransform>)>().iter(world).collect();
    for entity in entities {
        let transforms = ancestors(world, entity).map_while(|ancestor| world.get::<Transform>(ancestor));
        let global = transforms.fold(GlobalTransform::IDENTITY, |inner, outer| *outer * inner);
        if let Some(mut current) = world.get_mut::<GlobalTransform>(entity) {
            current.set_if_neq(global);
        }
    }
}
