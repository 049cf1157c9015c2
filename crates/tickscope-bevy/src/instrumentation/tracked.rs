//! Decides which components and resources count as the game's state, and finds the archetypes that hold them. Those are
//! called *tracked*. Traces, checksums and the editor see only these.
//!
//! Tracked are all of the game's own types, and those components of Bevy and of libraries that one of the game's
//! systems may write, such as `Transform`. What the engine derives from them, such as text layout, is left out: it is
//! large, and some of it holds timings, which differ in every replay.

use std::any::TypeId;

use bevy_ecs::archetype::{ArchetypeEntity, ArchetypeId};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::{ComponentId, ComponentInfo};
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Access, ComponentIdSet};
use bevy_ecs::reflect::AppTypeRegistry;
use bevy_ecs::resource::IsResource;
use bevy_reflect::ReflectFromPtr;
use bevy_transform::prelude::{GlobalTransform, Transform};
use rustc_hash::FxHashMap;
use tickscope::engine_api::{Name, Value, hash_text};

use super::bytes;
use super::mirror::Appearance;
use super::reflected::{self, Ids};
use crate::{bevy_version, names};

/// The components that say where an entity is and whether it shows. They are tracked even if only commands set them.
const ALWAYS: [&str; 2] = ["Transform", "Visibility"];

/// How much of a tracked type's value can be seen.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// It is registered for reflection, so its fields can be read and set.
    Reflected(TypeId),
    /// A `Transform`. These are most of what a game writes, so they are read without reflection, which is slow.
    Transform,
    /// A `GlobalTransform`, of which only the translation is shown.
    GlobalPosition,
    /// A `State` without reflection that is one byte, and so an enum without fields. The variant's number is shown.
    Variant,
    /// A type of size zero.
    Marker,
    /// A type without reflection. Only when it changed, and at which line, is known.
    Opaque,
    /// A random generator. A change to it counts as drawing a number.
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
    /// Whether the type belongs to the game, and not to Bevy or a library.
    pub belongs_to_game: bool,
    /// Whether checksums cover it.
    pub is_summed: bool,
}

fn floats(names: &[&'static str], numbers: &[f32]) -> Value {
    Value::Struct(names.iter().zip(numbers).map(|(name, n)| (Name::new_static(name), Value::F32(*n))).collect())
}

impl TrackedComponent {
    /// This component's value on `entity`, or a placeholder if its contents cannot be seen.
    pub fn value(&self, world: &World, entity: Entity, ids: Ids) -> Value {
        const AXES: [&str; 4] = ["x", "y", "z", "w"];
        let vector = |name: &'static str, numbers: &[f32]| (Name::new_static(name), floats(&AXES, numbers));
        let value = match self.form {
            Form::Reflected(of) => {
                world.get_reflect(entity, of).ok().map(|it| reflected::to_value(it.as_partial_reflect(), ids))
            }
            Form::Transform => world.get::<Transform>(entity).map(|it| {
                Value::Struct(vec![
                    vector("translation", &it.translation.to_array()),
                    vector("rotation", &it.rotation.to_array()),
                    vector("scale", &it.scale.to_array()),
                ])
            }),
            Form::GlobalPosition => world
                .get::<GlobalTransform>(entity)
                .map(|it| Value::Struct(vec![vector("translation", &it.translation().to_array())])),
            Form::Variant => bytes::of(world, entity, self.id)
                .map(|bytes| Value::variant(format!("Variant{}", u16::from(bytes[0]) + 1), Value::Unit)),
            Form::Opaque | Form::Generator => None,
            Form::Marker | Form::Messages => Some(Value::Unit),
        };
        value.unwrap_or(Value::Blank)
    }

    /// Changes the component on `entity` from `old`, which it holds now, to `new`. `None` if it cannot hold that.
    pub fn assign(&self, world: &mut World, entity: Entity, old: &Value, new: &Value) -> Option<()> {
        match self.form {
            Form::Reflected(of) => {
                reflected::assign(world.get_reflect_mut(entity, of).ok()?.as_partial_reflect_mut(), old, new)
            }
            Form::Transform => reflected::assign(&mut *world.get_mut::<Transform>(entity)?, old, new),
            Form::GlobalPosition => {
                let mut global = world.get_mut::<GlobalTransform>(entity)?;
                let mut affine = global.affine();
                reflected::assign(&mut affine.translation, old.child(0)?, new.child(0)?)?;
                *global = affine.into();
                Some(())
            }
            _ => None,
        }
    }

    /// Where in memory the field at `path` of this component is. One without reflection is known only as a whole.
    pub fn memory_of(&self, world: &World, entity: Entity, path: &str) -> Option<tickscope::engine_api::AddressRange> {
        match self.form {
            Form::Reflected(of) => reflected::memory_of(world.get_reflect(entity, of).ok()?.as_partial_reflect(), path),
            Form::Transform => reflected::memory_of(world.get::<Transform>(entity)?, path),
            Form::Opaque => {
                let start = world.get_by_id(entity, self.id)?.as_ptr().addr();
                Some(start..start + world.components().get_info(self.id)?.layout().size())
            }
            _ => None,
        }
    }
}

/// An archetype that holds state.
pub struct TrackedArchetype {
    pub id: ArchetypeId,
    /// All of its components, tracked or not.
    pub all_ids: ComponentIdSet,
    /// The short names of those.
    pub names: Vec<Name>,
    /// Its tracked components, sorted by name.
    pub components: Vec<TrackedComponent>,
    pub is_resource: bool,
    pub appearance: Appearance,
}

impl TrackedArchetype {
    pub fn entities<'a>(&self, world: &'a World) -> impl ExactSizeIterator<Item = Entity> + use<'a> {
        world.archetypes()[self.id].entities().iter().map(ArchetypeEntity::id)
    }
}

/// The archetypes that hold state, kept up to date as the world gains new ones.
#[derive(Default)]
pub struct Tracked {
    pub archetypes: Vec<TrackedArchetype>,
    /// A counter that goes up whenever `archetypes` may have changed.
    pub revision: u64,
    /// The engine's components that one of the game's systems may write, and `GlobalTransform` if one may read that.
    wanted: ComponentIdSet,
    /// The names of the types that are known to be random generators.
    generators: Vec<Name>,
    /// For each type: its short name, and how it is tracked if it can count as state.
    known: FxHashMap<ComponentId, (Name, Option<TrackedComponent>)>,
    archetypes_seen: usize,
}

impl Tracked {
    /// Notes what one of the game's systems may touch. If that adds to the state, the next `refresh` starts over.
    pub fn note_access(&mut self, world: &World, access: &Access) {
        let mut more = access.try_writes().cloned().unwrap_or_default();
        let is_named = |id: &ComponentId| access.try_reads_and_writes().is_ok_and(|read| read.contains(*id));
        more.extend(world.component_id::<GlobalTransform>().filter(is_named));
        if !more.is_subset(&self.wanted) {
            self.wanted.union_with(&more);
            self.start_over();
        }
    }

    pub fn set_generators(&mut self, names: Vec<Name>) {
        self.generators = names;
        self.start_over();
    }

    fn start_over(&mut self) {
        self.archetypes = Vec::new();
        self.archetypes_seen = 0;
    }

    /// Examines the archetypes that the world has gained since the last call.
    pub fn refresh(&mut self, world: &World) {
        if self.archetypes_seen == world.archetypes().len() {
            return;
        }
        let resource = world.component_id::<IsResource>();
        for archetype in world.archetypes().iter().skip(self.archetypes_seen) {
            let is_resource = resource.is_some_and(|resource| archetype.contains(resource));
            let mut components = Vec::new();
            let mut names = Vec::new();
            for info in archetype.components().iter().filter_map(|id| world.components().get_info(*id)) {
                let examine = || (names::short(&info.name().as_string()), classify(world, info, is_resource));
                let (name, component) = self.known.entry(info.id()).or_insert_with(examine);
                names.push(name.clone());
                let counts = |component: &TrackedComponent| {
                    component.belongs_to_game
                        || is_resource
                        || self.wanted.contains(component.id)
                        || ALWAYS.contains(&&*component.name)
                };
                components.extend(component.clone().filter(counts));
            }
            if components.is_empty() {
                continue;
            }
            for component in components.iter_mut().filter(|component| self.generators.contains(&component.name)) {
                component.form = Form::Generator;
                component.is_summed = false;
            }
            components.sort_by(|a, b| a.name.cmp(&b.name));
            let appearance = if names.iter().any(|name| name == "Camera") {
                Appearance::Camera
            } else if names.iter().any(|name| bevy_version::DRAWN.contains(&&**name)) {
                Appearance::Drawn
            } else {
                Appearance::None
            };
            let all_ids = archetype.components().iter().copied().collect();
            let id = archetype.id();
            self.archetypes.push(TrackedArchetype { id, all_ids, names, components, is_resource, appearance });
        }
        self.archetypes_seen = world.archetypes().len();
        self.revision += 1;
    }

    /// The tracked archetypes that have entities now. Most have none, since entities only pass through them.
    pub fn occupied<'a>(&'a self, world: &'a World) -> impl Iterator<Item = &'a TrackedArchetype> {
        self.archetypes.iter().filter(|archetype| !world.archetypes()[archetype.id].is_empty())
    }

    /// Whether any tracked component has been written since the tick `since`.
    pub fn has_changed(&self, world: &World, since: Tick) -> bool {
        let now = world.read_change_tick();
        self.occupied(world).any(|archetype| {
            archetype.entities(world).map(|entity| world.entity(entity)).any(|entity| {
                let mut ticks = archetype.components.iter().filter_map(|it| entity.get_change_ticks_by_id(it.id));
                ticks.any(|ticks| ticks.is_changed(since, now))
            })
        })
    }

    /// The tracked components of every archetype, with repeats.
    pub fn components(&self) -> impl Iterator<Item = &TrackedComponent> {
        self.archetypes.iter().flat_map(|archetype| &archetype.components)
    }
}

/// The `T` of a type that Bevy names `wrapper<T>`, in the given crate.
fn type_argument<'a>(name: &'a str, crate_name: &str, wrapper: &str) -> Option<&'a str> {
    let (path, rest) = name.split_once('<')?;
    (names::crate_of(path) == crate_name && path.ends_with(wrapper)).then_some(rest.strip_suffix('>')?)
}

/// Works out the name and form of a component type. Returns `None` for a type that never counts as state.
fn classify(world: &World, info: &ComponentInfo, is_resource: bool) -> Option<TrackedComponent> {
    let full_name = info.name().as_string();
    let message = type_argument(&full_name, "bevy_ecs", "::Messages");
    let state = type_argument(&full_name, "bevy_state", "::State").filter(|it| names::belongs_to_game(it));
    let next_state = type_argument(&full_name, "bevy_state", "::NextState").filter(|it| names::belongs_to_game(it));
    let type_name = message.unwrap_or(&full_name);
    let name = names::short(type_name);
    let belongs_to_game = names::belongs_to_game(type_name);
    let types = world.get_resource::<AppTypeRegistry>();
    let is_registered = |of: &TypeId| types.is_some_and(|it| it.read().get_type_data::<ReflectFromPtr>(*of).is_some());
    let registered = info.type_id().filter(is_registered);
    let form = match registered {
        _ if info.type_id() == Some(TypeId::of::<Transform>()) => Form::Transform,
        _ if info.type_id() == Some(TypeId::of::<GlobalTransform>()) => Form::GlobalPosition,
        _ if message.is_some() => Form::Messages,
        _ if info.layout().size() == 0 => Form::Marker,
        Some(of) => Form::Reflected(of),
        None if state.is_some() && info.layout().size() == 1 => Form::Variant,
        None => Form::Opaque,
    };
    // Of the engine's types only reflected components can count, and not those of the window, whose state is input.
    let is_reflected_component = registered.is_some() && !is_resource && names::crate_of(type_name) != "bevy_window";
    let is_summed = (belongs_to_game || is_reflected_component) && form != Form::GlobalPosition;
    let counts = is_summed || state.or(next_state).is_some() || matches!(form, Form::Transform | Form::GlobalPosition);
    let name_hash = hash_text(&name);
    counts.then_some(TrackedComponent { id: info.id(), name, name_hash, form, belongs_to_game, is_summed })
}
