//! Which components and resources count as the game's state, and in which archetypes they are.
//!
//! That is every type of the game's own, and of Bevy's those that one of the game's systems may write. What Bevy works
//! out from them is left out: it is large, and much of it differs with no window.

use std::any::TypeId;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::component::{ComponentId, ComponentInfo};
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Access, ComponentIdSet};
use bevy_ecs::reflect::AppTypeRegistry;
use bevy_ecs::resource::IsResource;
use bevy_reflect::ReflectFromPtr;
use rustc_hash::FxHashMap;
use tickscope::seam::{Name, Value, hash_text};

use super::reflected::{self, Ids};
use crate::names;

/// These two say where a thing is and whether it shows, so they count even if only commands set them.
const ALWAYS: [&str; 2] = ["Transform", "Visibility"];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Reflected(TypeId),
    /// It has no size.
    Marker,
    /// Only its change ticks and lines are known.
    Unseen,
    /// A resource without `Reflect` that is called a random generator. Changing it is drawing a number.
    Generator,
    Messages,
}

#[derive(Clone)]
pub struct TrackedComponent {
    pub id: ComponentId,
    pub name: Name,
    pub name_hash: u64,
    pub form: Form,
    pub is_games: bool,
}

impl TrackedComponent {
    pub fn value(&self, world: &World, entity: Entity, ids: Ids) -> Value {
        match self.form {
            Form::Reflected(of) => world
                .get_reflect(entity, of)
                .map_or(Value::Blank, |it| reflected::to_value(it.as_partial_reflect(), ids)),
            Form::Unseen | Form::Generator => Value::Blank,
            Form::Marker | Form::Messages => Value::Unit,
        }
    }
}

/// An archetype that holds state.
pub struct TrackedArchetype {
    pub archetype: ArchetypeId,
    pub components: ComponentIdSet,
    /// By name.
    pub parts: Vec<TrackedComponent>,
    pub is_resource: bool,
}

#[derive(Default)]
pub struct Tracked {
    pub groups: Vec<TrackedArchetype>,
    /// Goes up when the groups change.
    pub revision: u64,
    written: ComponentIdSet,
    known: FxHashMap<ComponentId, Option<TrackedComponent>>,
    archetypes_seen: usize,
}

impl Tracked {
    /// `access` is that of one of the game's systems.
    pub fn note_writes(&mut self, access: &Access) {
        if let Ok(writes) = access.try_writes()
            && !writes.is_subset(&self.written)
        {
            self.written.union_with(writes);
            (self.groups, self.archetypes_seen) = (Vec::new(), 0);
        }
    }

    pub fn refresh(&mut self, world: &World) {
        if self.archetypes_seen == world.archetypes().len() {
            return;
        }
        let resource = world.component_id::<IsResource>();
        for archetype in world.archetypes().iter().skip(self.archetypes_seen) {
            let is_resource = resource.is_some_and(|resource| archetype.contains(resource));
            let (mut parts, mut components) = (Vec::new(), ComponentIdSet::default());
            for &id in archetype.components() {
                components.insert(id);
                let part = self
                    .known
                    .entry(id)
                    .or_insert_with(|| classify(world, world.components().get_info(id)?, is_resource));
                let counts = |part: &TrackedComponent| {
                    part.is_games || self.written.contains(id) || ALWAYS.contains(&&*part.name)
                };
                parts.extend(part.clone().filter(counts));
            }
            parts.sort_by(|a, b| a.name.cmp(&b.name));
            self.groups.extend((!parts.is_empty()).then(|| TrackedArchetype {
                archetype: archetype.id(),
                components,
                parts,
                is_resource,
            }));
        }
        (self.archetypes_seen, self.revision) = (world.archetypes().len(), self.revision + 1);
    }

    pub fn parts(&self) -> impl Iterator<Item = &TrackedComponent> {
        self.groups.iter().flat_map(|group| &group.parts)
    }
}

/// `None` for what never counts.
fn classify(world: &World, info: &ComponentInfo, is_resource: bool) -> Option<TrackedComponent> {
    let whole = info.name().as_string();
    let message =
        whole.strip_prefix("bevy_ecs::message::").and_then(|rest| rest.split_once("Messages<")?.1.strip_suffix('>'));
    let own = message.unwrap_or(&whole);
    let (name, is_games) = (names::short(own), names::is_games(own));
    let is_registered = |of: &TypeId| {
        world
            .get_resource::<AppTypeRegistry>()
            .is_some_and(|types| types.read().get_type_data::<ReflectFromPtr>(*of).is_some())
    };
    let form = match info.type_id().filter(is_registered) {
        _ if message.is_some() => Form::Messages,
        _ if info.layout().size() == 0 => Form::Marker,
        Some(of) => Form::Reflected(of),
        None if is_resource && ["Rng", "RNG", "Random"].iter().any(|word| name.contains(word)) => Form::Generator,
        None => Form::Unseen,
    };
    let may_count =
        is_games || (matches!(form, Form::Reflected(_)) && !is_resource && names::crate_of(own) != "bevy_window");
    may_count.then(|| TrackedComponent { id: info.id(), name_hash: hash_text(&name), name, form, is_games })
}
