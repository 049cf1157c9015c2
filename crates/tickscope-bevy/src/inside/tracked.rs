//! Decides which components and resources count as the game's state, and finds the archetypes that hold them. The state
//! mirror and the checksums read only these.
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

/// The components that say where an entity is and whether it shows. They are tracked even if only commands set them.
const ALWAYS: [&str; 2] = ["Transform", "Visibility"];

/// How much of a tracked type's value can be seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// It is registered for reflection, so its fields can be read and set.
    Reflected(TypeId),
    /// A type of size zero.
    Marker,
    /// A type without reflection. Only when it changed, and at which line, is known.
    Unseen,
    /// A resource without `Reflect` whose name suggests a random generator. A change to it counts as drawing a number.
    Generator,
    /// A `Messages<T>` queue. Its contents are not read.
    Messages,
}

/// A type of component or resource that counts as state.
#[derive(Clone)]
pub struct TrackedComponent {
    pub id: ComponentId,
    pub name: Name,
    pub name_hash: u64,
    pub form: Form,
    /// Whether the type belongs to the game, and not to Bevy.
    pub belongs_to_game: bool,
}

impl TrackedComponent {
    /// This component's value on `entity`, or a placeholder if its contents cannot be seen.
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
    /// All of its components, tracked or not.
    pub components: ComponentIdSet,
    /// Its tracked components, sorted by name.
    pub parts: Vec<TrackedComponent>,
    pub is_resource: bool,
}

/// The archetypes that hold state, kept up to date as the world gains new ones.
#[derive(Default)]
pub struct Tracked {
    pub groups: Vec<TrackedArchetype>,
    /// A counter that goes up whenever `groups` may have changed.
    pub revision: u64,
    /// The components that one of the game's systems may write.
    written: ComponentIdSet,
    /// The cached results of `classify`.
    known: FxHashMap<ComponentId, Option<TrackedComponent>>,
    archetypes_seen: usize,
}

impl Tracked {
    /// Notes what one of the game's systems may write. If any of that is new, the next `refresh` starts over.
    pub fn note_writes(&mut self, access: &Access) {
        if let Ok(writes) = access.try_writes()
            && !writes.is_subset(&self.written)
        {
            self.written.union_with(writes);
            self.groups = Vec::new();
            self.archetypes_seen = 0;
        }
    }

    /// Examines the archetypes that the world has gained since the last call.
    pub fn refresh(&mut self, world: &World) {
        if self.archetypes_seen == world.archetypes().len() {
            return;
        }
        let resource = world.component_id::<IsResource>();
        for archetype in world.archetypes().iter().skip(self.archetypes_seen) {
            let is_resource = resource.is_some_and(|resource| archetype.contains(resource));
            let mut parts = Vec::new();
            let mut components = ComponentIdSet::default();
            for &id in archetype.components() {
                components.insert(id);
                let part = self
                    .known
                    .entry(id)
                    .or_insert_with(|| classify(world, world.components().get_info(id)?, is_resource));
                let counts = |part: &TrackedComponent| {
                    part.belongs_to_game || self.written.contains(id) || ALWAYS.contains(&&*part.name)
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
        self.archetypes_seen = world.archetypes().len();
        self.revision += 1;
    }

    /// The tracked components of every archetype, with repeats.
    pub fn parts(&self) -> impl Iterator<Item = &TrackedComponent> {
        self.groups.iter().flat_map(|group| &group.parts)
    }
}

/// Works out the name and form of a component type. Returns `None` for a type that never counts as state.
fn classify(world: &World, info: &ComponentInfo, is_resource: bool) -> Option<TrackedComponent> {
    let whole = info.name().as_string();
    let message =
        whole.strip_prefix("bevy_ecs::message::").and_then(|rest| rest.split_once("Messages<")?.1.strip_suffix('>'));
    let own = message.unwrap_or(&whole);
    let name = names::short(own);
    let belongs_to_game = names::belongs_to_game(own);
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
    let may_count = belongs_to_game
        || (matches!(form, Form::Reflected(_)) && !is_resource && names::crate_of(own) != "bevy_window");
    may_count.then(|| TrackedComponent { id: info.id(), name_hash: hash_text(&name), name, form, belongs_to_game })
}
