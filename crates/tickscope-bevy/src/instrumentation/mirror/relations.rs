//! Says which entity is whose child, and which are the game's own, for the editor's tree and for its picture. It goes
//! by the *mirror*, which is a replay's copy of the game's state, and so leaves out entities that have no state.

use bevy_ecs::prelude::{Entity, World};
use rustc_hash::FxHashMap;
use tickscope::engine_api::{EntityId, Ownership};

use super::positions::ancestors;
use super::{Mirror, MirrorEntry};

impl Mirror {
    /// Each entity and resource, with its nearest ancestor that is tracked.
    pub fn relations(&self, world: &World) -> FxHashMap<EntityId, (Option<EntityId>, Ownership)> {
        let relation = |(entity, entry): (&Entity, &MirrorEntry)| {
            let parent = ancestors(world, *entity).skip(1).find_map(|ancestor| self.ids.get(&ancestor)).copied();
            (entry.actor.id, (parent, entry.ownership))
        };
        self.entries.iter().map(relation).collect()
    }

    /// The entity that a click on `entity` selects. A part of a loaded model stands for the game's entity above it.
    #[cfg(feature = "picture")]
    pub fn owner_of(&self, world: &World, entity: Entity) -> EntityId {
        let entries = || ancestors(world, entity).filter_map(|ancestor| self.entries.get(&ancestor));
        let owner = entries().find(|entry| entry.ownership == Ownership::Game).or_else(|| entries().next());
        owner.map(|entry| entry.actor.id).unwrap_or_default()
    }
}
