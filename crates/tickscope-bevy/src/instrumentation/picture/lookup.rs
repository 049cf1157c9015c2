//! Finds the components that the editor's viewport draws, without a query, and reads by reflection those whose crates
//! this one does not depend on. A query would register its components, and so change the ids of the game's own.

use std::any::TypeId;

use bevy_ecs::archetype::ArchetypeEntity;
use bevy_ecs::component::{ComponentId, ComponentInfo};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::{Component, Entity, World};
use bevy_reflect::{PartialReflect, ReflectRef};

fn entities_with_id(world: &World, id: Option<ComponentId>) -> impl Iterator<Item = Entity> {
    let disabled = world.component_id::<Disabled>();
    let having = world.archetypes().iter().filter(move |archetype| {
        id.is_some_and(|id| archetype.contains(id)) && disabled.is_none_or(|id| !archetype.contains(id))
    });
    having.flat_map(|archetype| archetype.entities().iter().map(ArchetypeEntity::id))
}

pub fn entities_with<T: Component>(world: &World) -> impl Iterator<Item = Entity> {
    entities_with_id(world, world.component_id::<T>())
}

/// A type of component that is known only by its name.
#[derive(Clone, Copy)]
pub struct Reflected<'w> {
    world: &'w World,
    ids: Option<(ComponentId, TypeId)>,
}

impl<'w> Reflected<'w> {
    /// Each of Bevy's components that has this name, with whatever type arguments.
    pub fn all(world: &'w World, name: &str) -> Vec<Self> {
        let has_the_name = |info: &&ComponentInfo| {
            let whole = info.name().as_string();
            whole.starts_with("bevy_")
                && whole.split('<').next().and_then(|path| path.rsplit("::").next()) == Some(name)
        };
        let found = world.components().iter_registered().filter(has_the_name);
        found.map(|info| Self { world, ids: info.type_id().map(|of| (info.id(), of)) }).collect()
    }

    /// If the game has no such component, no entity has this one.
    pub fn named(world: &'w World, name: &str) -> Self {
        Self::all(world, name).pop().unwrap_or(Self { world, ids: None })
    }

    pub fn entities(self) -> impl Iterator<Item = Entity> {
        entities_with_id(self.world, self.ids.map(|(id, _)| id))
    }

    pub fn of(self, entity: Entity) -> Option<&'w dyn PartialReflect> {
        Some(self.world.get_reflect(entity, self.ids?.1).ok()?.as_partial_reflect())
    }

    /// The field at a dotted `path` of the entity's component.
    pub fn get<T: 'static>(self, entity: Entity, path: &str) -> Option<&'w T> {
        field(self.of(entity)?, path)
    }
}

/// The part of `value` at a dotted `path` of names and numbers.
pub fn part<'a>(value: &'a dyn PartialReflect, path: &str) -> Option<&'a dyn PartialReflect> {
    path.split('.').try_fold(value, |value, step| match value.reflect_ref() {
        ReflectRef::Struct(it) => it.field(step),
        ReflectRef::TupleStruct(it) => it.field(step.parse().ok()?),
        ReflectRef::List(it) => it.get(step.parse().ok()?),
        _ => None,
    })
}

pub fn field<'a, T: 'static>(value: &'a dyn PartialReflect, path: &str) -> Option<&'a T> {
    part(value, path)?.try_downcast_ref()
}
