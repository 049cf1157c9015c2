//! The mirror is a replay's copy of the game's state as plain values, by which a trace can say that a system changed a
//! field from one value to another. It is updated around each system: Bevy's change ticks say where to look, and
//! comparing with the old copy says which fields were written. It also answers requests for states and positions, and
//! sets fields.
//!
//! It holds the *tracked* components, which are those that count as the game's state. An `Actor` is the id, name and
//! kind by which tickscope knows an entity or a resource.

mod census;
mod places;
mod positions;
mod relations;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Access, FilteredAccessSet};
use rustc_hash::FxHashMap;
use tickscope::engine_api::{Actor, EntityId, Focus, Line, Name, Ownership, Source, Value, Write, join};

use super::tracked::{Form, Tracked, TrackedComponent};
use census::Census;
pub use census::Lifecycle;
pub use places::Places;
pub use positions::{Appearance, Placed, propagate_now};

/// An entity or a resource.
struct MirrorEntry {
    actor: Actor,
    /// Its archetype at the last scan. A different one means that it may have lost components.
    archetype: Option<ArchetypeId>,
    ownership: Ownership,
    appearance: Appearance,
    /// Its tracked components with their last known values, sorted by name.
    components: Vec<(TrackedComponent, Value)>,
    /// Whether the focus includes it. Only watched entities are scanned.
    is_watched: bool,
    /// Whether `Mirror::take_changes` has already returned its present state.
    is_sent: bool,
}

impl MirrorEntry {
    fn is_resource(&self) -> bool {
        self.ownership == Ownership::Resource
    }

    fn state(&self) -> Value {
        match &self.components[..] {
            [(_, value)] if self.is_resource() => value.clone(),
            all => Value::Struct(all.iter().map(|(it, value)| (it.name.clone(), value.clone())).collect()),
        }
    }

    /// The start of the path to a field of `component`: the component's name, or nothing for a resource.
    fn path(&self, component: &TrackedComponent) -> Name {
        if self.is_resource() { Name::default() } else { component.name.clone() }
    }
}

/// What one scan of the world has found.
#[derive(Default)]
pub struct ScanResult {
    pub writes: Vec<Write>,
    /// Whether a resource that is taken for a random generator has changed.
    pub used_rng: bool,
}

#[derive(Default)]
pub struct Mirror {
    entries: FxHashMap<Entity, MirrorEntry>,
    /// Each entity's id. It is kept apart from `entries` so that ids can be looked up while an entry is borrowed.
    ids: FxHashMap<Entity, EntityId>,
    entities: FxHashMap<EntityId, Entity>,
    census: Census,
    /// Which entities to watch. A check of a large game watches only a sample.
    focus: Focus,
    /// The entities that have been despawned since the last call of `take_changes`.
    gone: Vec<EntityId>,
    /// The change tick of the last scan.
    since: Tick,
    pub places: Places,
    /// Whether the game keeps each `GlobalTransform` up to date.
    pub are_transforms_propagated: bool,
}

impl Mirror {
    pub fn set_focus(&mut self, focus: Focus) {
        self.entries.values_mut().for_each(|entry| entry.is_watched = focus.watches(&entry.actor));
        self.focus = focus;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Brings the watched entities up to date, and returns what was written since the last scan. With a `scope`, only
    /// the components that it can write are examined.
    pub fn scan(&mut self, world: &mut World, tracked: &Tracked, scope: Option<&Access>) -> ScanResult {
        let mut changes = ScanResult::default();
        // The entity and component behind each write, for looking up its line afterwards.
        let mut sources = Vec::<(Entity, ComponentId)>::new();
        let now = world.change_tick();
        let ids = |entity: Entity| self.ids.get(&entity).copied().unwrap_or_default();
        let is_in_scope = |component: &&TrackedComponent| scope.is_none_or(|scope| scope.has_write(component.id));
        for archetype in tracked.occupied(world) {
            if !archetype.components.iter().any(|component| is_in_scope(&component)) {
                continue;
            }
            for entity in archetype.entities(world) {
                let Some(entry) = self.entries.get_mut(&entity).filter(|entry| entry.is_watched) else { continue };
                // Adds a write. An empty `path` means the whole component, and `Value::None` that it is absent.
                let mut note = |entry: &mut MirrorEntry, component: &TrackedComponent, path: &str, from, to| {
                    entry.is_sent &= from == to;
                    let owner = entry.actor.clone();
                    let path = join(&entry.path(component), path);
                    changes.writes.push(Write { owner, path, from, to, line: None, shares: Vec::new() });
                    sources.push((entity, component.id));
                };
                if entry.archetype.replace(archetype.id) != Some(archetype.id) {
                    entry.appearance = archetype.appearance;
                    let is_lost = |(known, _): &mut (TrackedComponent, Value)| !archetype.all_ids.contains(known.id);
                    let lost: Vec<_> = entry.components.extract_if(.., is_lost).collect();
                    for (component, value) in lost {
                        note(entry, &component, "", value, Value::None);
                    }
                }
                let cell = world.entity(entity);
                for component in archetype.components.iter().filter(is_in_scope) {
                    let ticks = cell.get_change_ticks_by_id(component.id);
                    let is_changed = ticks.is_some_and(|ticks| ticks.is_changed(self.since, now));
                    let Some(nth) = entry.components.iter().position(|(known, _)| known.id == component.id) else {
                        let value = component.value(world, entity, &ids);
                        let place = entry.components.partition_point(|known| known.0.name < component.name);
                        entry.components.insert(place, (component.clone(), value.clone()));
                        entry.is_sent = false;
                        // If it is unchanged, it was there all along and has only now come to be tracked.
                        if is_changed {
                            note(entry, component, "", Value::None, value);
                        }
                        continue;
                    };
                    match component.form {
                        _ if !is_changed => {}
                        Form::Marker => {}
                        Form::Generator => changes.used_rng = true,
                        // The contents of these cannot be read, so the write only says that they were touched.
                        Form::Opaque => note(entry, component, "", Value::Blank, Value::Blank),
                        Form::Messages => note(entry, component, "", Value::Unit, Value::Unit),
                        Form::Reflected(_) | Form::Transform | Form::GlobalPosition | Form::Variant => {
                            let new = component.value(world, entity, &ids);
                            let old = std::mem::replace(&mut entry.components[nth].1, new);
                            for change in old.diff(&entry.components[nth].1) {
                                note(entry, component, &change.path, change.from, change.to);
                            }
                        }
                    }
                }
            }
        }
        for (write, (entity, id)) in changes.writes.iter_mut().zip(sources) {
            write.line = world.get_mut_by_id(entity, id).and_then(|value| self.places.line(value.changed_by()));
        }
        self.since = world.increment_change_tick();
        changes
    }

    /// The state of an entity or a resource, as of the last scan.
    pub fn state(&self, id: EntityId) -> Option<Value> {
        Some(self.entries.get(self.entities.get(&id)?)?.state())
    }

    /// Returns the watched states that have changed since the last call, and the entities despawned since then.
    pub fn take_changes(&mut self) -> (Vec<(Actor, Value)>, Vec<EntityId>) {
        let unsent = self.entries.values_mut().filter(|entry| entry.is_watched && !entry.is_sent);
        let tell = |entry: &mut MirrorEntry| {
            entry.is_sent = true;
            (entry.actor.clone(), entry.state())
        };
        (unsent.map(tell).collect(), std::mem::take(&mut self.gone))
    }

    /// The entity and the component that hold the field at `path` of `owner`, and the path within that component.
    fn component_at<'a>(&self, owner: EntityId, path: &'a str) -> Option<(Entity, &TrackedComponent, &'a str)> {
        let entity = *self.entities.get(&owner)?;
        let entry = self.entries.get(&entity)?;
        let (name, path) = if entry.is_resource() { ("", path) } else { path.split_once('.').unwrap_or((path, "")) };
        let (component, _) = entry.components.iter().find(|(component, _)| entry.path(component) == name)?;
        Some((entity, component, path))
    }

    /// Where in memory a field is.
    pub fn memory_of(&self, world: &World, owner: EntityId, path: &str) -> Option<tickscope::engine_api::AddressRange> {
        let (entity, component, path) = self.component_at(owner, path)?;
        component.memory_of(world, entity, path)
    }

    /// Sets a field in the real world. Returns `None` if there is no such field, or it cannot hold that value.
    pub fn set(&self, world: &mut World, owner: EntityId, path: &str, value: &Value) -> Option<()> {
        let (entity, component, path) = self.component_at(owner, path)?;
        let old = component.value(world, entity, &|entity| self.ids.get(&entity).copied().unwrap_or_default());
        let mut new = old.clone();
        *new.at_mut(path)? = value.clone();
        component.assign(world, entity, &old, &new)
    }

    /// All the watched state that a system with this `access` may read; with `None`, that is everything. Bevy does not
    /// track actual reads, so a trace lists these instead.
    pub fn readable(&self, world: &World, tracked: &Tracked, access: Option<&FilteredAccessSet>) -> Vec<Source> {
        let mut sources = Vec::new();
        let mut kinds = rustc_hash::FxHashSet::default();
        for archetype in tracked.occupied(world) {
            let queries = access.map(|access| {
                let matching = access.filtered_accesses().iter().filter(|query| {
                    let mut filters = query.filter_sets().iter();
                    filters.any(|filter| {
                        filter.with().is_subset(&archetype.all_ids) && filter.without().is_disjoint(&archetype.all_ids)
                    })
                });
                matching.collect::<Vec<_>>()
            });
            let is_read = |component: &&TrackedComponent| {
                component.form != Form::Marker
                    && queries.as_ref().is_none_or(|all| all.iter().any(|query| query.access().has_read(component.id)))
            };
            let components: Vec<&TrackedComponent> = archetype.components.iter().filter(is_read).collect();
            if components.is_empty() {
                continue;
            }
            let entries = archetype.entities(world).filter_map(|entity| self.entries.get(&entity));
            for MirrorEntry { actor, .. } in entries.filter(|entry| entry.is_watched) {
                if archetype.is_resource {
                    sources.push(Source::Whole(actor.id));
                } else {
                    sources.extend(kinds.insert(&actor.kind).then(|| Source::Members(actor.kind.clone())));
                    sources.extend(components.iter().map(|component| Source::Field(actor.id, component.name.clone())));
                }
            }
        }
        sources
    }

    /// The line that last spawned or despawned an entity.
    fn lifecycle_line(&mut self, world: &World, entity: Entity) -> Option<Line> {
        self.places.line(world.entities().entity_get_spawned_or_despawned_by(entity).transpose()?)
    }
}
