//! The mirror is a replay's copy of the game's state as plain values. The probe updates it around each system: Bevy's
//! change ticks say where to look, and comparing with the old copy says which fields were written. It also answers
//! requests for states and positions, and sets fields.

mod census;
mod places;
mod positions;
mod relations;

use bevy_ecs::archetype::{ArchetypeEntity, ArchetypeId};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{Access, FilteredAccessSet};
use rustc_hash::FxHashMap;
use tickscope::seam::{Actor, EntityId, Focus, Line, Name, Ownership, Source, Value, Write, join};

use super::tracked::{Form, Tracked, TrackedArchetype, TrackedComponent};
use census::Census;
pub use census::Lives;
pub use places::Places;
pub use positions::{Appearance, Placed, propagate_now};

/// An entity or a resource.
struct Member {
    actor: Actor,
    /// Its archetype at the last scan. A different one means that it may have lost components.
    archetype: Option<ArchetypeId>,
    ownership: Ownership,
    appearance: Appearance,
    /// Its tracked components with their last known values, sorted by name.
    parts: Vec<(TrackedComponent, Value)>,
    /// Whether the focus includes it. Only watched members are scanned.
    is_watched: bool,
    /// Whether `Mirror::news` has already returned its present state.
    is_told: bool,
}

impl Member {
    fn is_resource(&self) -> bool {
        self.ownership == Ownership::Resource
    }

    fn state(&self) -> Value {
        match &self.parts[..] {
            [(_, value)] if self.is_resource() => value.clone(),
            parts => Value::Struct(parts.iter().map(|(part, value)| (part.name.clone(), value.clone())).collect()),
        }
    }

    /// The start of the path to a field of `part`: the component's name, or nothing for a resource.
    fn path(&self, part: &TrackedComponent) -> Name {
        if self.is_resource() { Name::default() } else { part.name.clone() }
    }
}

/// What one scan of the world has found.
#[derive(Default)]
pub struct Changes {
    pub writes: Vec<Write>,
    /// Whether a resource that is taken for a random generator has changed.
    pub has_drawn: bool,
}

#[derive(Default)]
pub struct Mirror {
    members: FxHashMap<Entity, Member>,
    /// Each member's id. It is kept apart from `members` so that ids can be looked up while a member is borrowed.
    ids: FxHashMap<Entity, EntityId>,
    entities: FxHashMap<EntityId, Entity>,
    census: Census,
    /// Which entities to watch. A check of a large game watches only a sample.
    focus: Focus,
    /// The entities that have been despawned since the last call of `news`.
    gone: Vec<EntityId>,
    /// The change tick of the last scan.
    since: Tick,
    pub places: Places,
    /// Whether the game keeps each `GlobalTransform` up to date.
    pub are_transforms_propagated: bool,
}

fn entities_of<'a>(world: &'a World, group: &TrackedArchetype) -> impl Iterator<Item = Entity> + use<'a> {
    world.archetypes()[group.archetype].entities().iter().map(ArchetypeEntity::id)
}

impl Mirror {
    pub fn set_focus(&mut self, focus: Focus) {
        self.members.values_mut().for_each(|member| member.is_watched = focus.watches(&member.actor));
        self.focus = focus;
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Brings the watched members up to date, and returns what was written since the last scan. With a `scope`, only
    /// the components that it can write are examined.
    pub fn scan(&mut self, world: &mut World, tracked: &Tracked, scope: Option<&Access>) -> Changes {
        let mut changes = Changes::default();
        let mut sources = Vec::<(Entity, ComponentId)>::new();
        let now = world.change_tick();
        let ids = |entity: Entity| self.ids.get(&entity).copied().unwrap_or_default();
        let is_in_scope = |part: &&TrackedComponent| scope.is_none_or(|scope| scope.has_write(part.id));
        for group in tracked.occupied(world).filter(|group| group.parts.iter().any(|part| is_in_scope(&part))) {
            for entity in entities_of(world, group) {
                let Some(member) = self.members.get_mut(&entity).filter(|member| member.is_watched) else { continue };
                let mut note = |member: &mut Member, part: &TrackedComponent, path: &str, from: Value, to: Value| {
                    member.is_told &= from == to;
                    let owner = member.actor.clone();
                    let path = join(&member.path(part), path);
                    changes.writes.push(Write { owner, path, from, to, line: None, shares: Vec::new() });
                    sources.push((entity, part.id));
                };
                if member.archetype.replace(group.archetype) != Some(group.archetype) {
                    member.appearance = group.appearance;
                    let lost: Vec<_> =
                        member.parts.extract_if(.., |(part, _)| !group.components.contains(part.id)).collect();
                    for (part, value) in lost {
                        note(member, &part, "", value, Value::None);
                    }
                }
                let cell = world.entity(entity);
                for part in group.parts.iter().filter(is_in_scope) {
                    let is_changed =
                        cell.get_change_ticks_by_id(part.id).is_some_and(|ticks| ticks.is_changed(self.since, now));
                    let Some(nth) = member.parts.iter().position(|(own, _)| own.id == part.id) else {
                        let value = part.value(world, entity, &ids);
                        let place = member.parts.partition_point(|own| own.0.name < part.name);
                        member.parts.insert(place, (part.clone(), value.clone()));
                        member.is_told = false;
                        // If it is unchanged, it was there all along and has only now come to be tracked.
                        if is_changed {
                            note(member, part, "", Value::None, value);
                        }
                        continue;
                    };
                    match part.form {
                        _ if !is_changed => {}
                        Form::Marker => {}
                        Form::Generator => changes.has_drawn = true,
                        Form::Unseen => note(member, part, "", Value::Blank, Value::Blank),
                        Form::Messages => note(member, part, "", Value::Unit, Value::Unit),
                        Form::Reflected(_) | Form::Transform | Form::GlobalPosition | Form::Variant => {
                            let old = std::mem::replace(&mut member.parts[nth].1, part.value(world, entity, &ids));
                            for change in old.diff(&member.parts[nth].1) {
                                note(member, part, &change.path, change.from, change.to);
                            }
                        }
                    }
                }
            }
        }
        for (write, (entity, id)) in changes.writes.iter_mut().zip(sources) {
            write.line = world.get_mut_by_id(entity, id).and_then(|own| self.places.line(own.changed_by()));
        }
        self.since = world.increment_change_tick();
        changes
    }

    /// The state of an entity or a resource, as of the last scan.
    pub fn state(&self, id: EntityId) -> Option<Value> {
        Some(self.members.get(self.entities.get(&id)?)?.state())
    }

    /// Returns the watched states that have changed since the last call, and the entities despawned since then.
    pub fn news(&mut self) -> (Vec<(Actor, Value)>, Vec<EntityId>) {
        let untold = self.members.values_mut().filter(|member| member.is_watched && !member.is_told);
        let tell = |member: &mut Member| {
            member.is_told = true;
            (member.actor.clone(), member.state())
        };
        (untold.map(tell).collect(), std::mem::take(&mut self.gone))
    }

    /// The entity and the component that hold the field at `path` of `owner`, and the path within that component.
    fn component_at<'a>(&self, owner: EntityId, path: &'a str) -> Option<(Entity, &TrackedComponent, &'a str)> {
        let entity = *self.entities.get(&owner)?;
        let member = self.members.get(&entity)?;
        let (name, path) = if member.is_resource() { ("", path) } else { path.split_once('.').unwrap_or((path, "")) };
        let (part, _) = member.parts.iter().find(|(part, _)| member.path(part) == name)?;
        Some((entity, part, path))
    }

    /// Where in memory a field is.
    pub fn memory_of(&self, world: &World, owner: EntityId, path: &str) -> Option<tickscope::seam::AddressRange> {
        let (entity, part, path) = self.component_at(owner, path)?;
        part.memory_of(world, entity, path)
    }

    /// Sets a field in the real world. Returns `None` if there is no such field, or it cannot hold that value.
    pub fn set(&self, world: &mut World, owner: EntityId, path: &str, value: &Value) -> Option<()> {
        let (entity, part, path) = self.component_at(owner, path)?;
        let old = part.value(world, entity, &|entity| self.ids.get(&entity).copied().unwrap_or_default());
        let mut new = old.clone();
        *new.at_mut(path)? = value.clone();
        part.assign(world, entity, &old, &new)
    }

    /// All the watched state that a system with this `access` may read; with `None`, that is everything. Bevy does not
    /// track actual reads, so a trace lists these instead.
    pub fn readable(&self, world: &World, tracked: &Tracked, access: Option<&FilteredAccessSet>) -> Vec<Source> {
        let mut sources = Vec::new();
        let mut kinds = rustc_hash::FxHashSet::default();
        for group in tracked.occupied(world) {
            let queries = access.map(|access| {
                let matching = access.filtered_accesses().iter().filter(|query| {
                    let mut filters = query.filter_sets().iter();
                    filters.any(|own| {
                        own.with().is_subset(&group.components) && own.without().is_disjoint(&group.components)
                    })
                });
                matching.collect::<Vec<_>>()
            });
            let is_read = |part: &&TrackedComponent| {
                part.form != Form::Marker
                    && queries.as_ref().is_none_or(|all| all.iter().any(|query| query.access().has_read(part.id)))
            };
            let parts: Vec<&TrackedComponent> = group.parts.iter().filter(is_read).collect();
            let members = entities_of(world, group)
                .take_while(|_| !parts.is_empty())
                .filter_map(|entity| self.members.get(&entity));
            for Member { actor, .. } in members.filter(|member| member.is_watched) {
                if group.is_resource {
                    sources.push(Source::Whole(actor.id));
                } else {
                    sources.extend(kinds.insert(&actor.kind).then(|| Source::Members(actor.kind.clone())));
                    sources.extend(parts.iter().map(|part| Source::Field(actor.id, part.name.clone())));
                }
            }
        }
        sources
    }

    /// The line that last spawned or despawned an entity.
    fn line_of_life(&mut self, world: &World, entity: Entity) -> Option<Line> {
        self.places.line(world.entities().entity_get_spawned_or_despawned_by(entity).transpose()?)
    }
}
