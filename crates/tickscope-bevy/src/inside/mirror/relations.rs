//! Says which entity is whose child, and which are the game's own, for the editor's tree and for its picture.

use bevy_ecs::prelude::{Entity, World};
use tickscope::seam::{EntityId, Ownership};

use super::positions::ancestors;
use super::{Member, Mirror};

impl Mirror {
    /// Each entity and resource, with its nearest ancestor that is tracked.
    pub fn relations(&self, world: &World) -> Vec<(EntityId, Option<EntityId>, Ownership)> {
        let relation = |(entity, member): (&Entity, &Member)| {
            let parent = ancestors(world, *entity).skip(1).find_map(|ancestor| self.ids.get(&ancestor)).copied();
            (member.actor.id, parent, member.ownership)
        };
        self.members.iter().map(relation).collect()
    }

    /// Who is meant by a click on what `entity` draws. A part of a loaded model stands for the game's entity above it.
    #[cfg(feature = "picture")]
    pub fn owner_of(&self, world: &World, entity: Entity) -> EntityId {
        let members = || ancestors(world, entity).filter_map(|own| self.members.get(&own));
        members()
            .find(|member| member.ownership == Ownership::Game)
            .or_else(|| members().next())
            .map(|member| member.actor.id)
            .unwrap_or_default()
    }
}
