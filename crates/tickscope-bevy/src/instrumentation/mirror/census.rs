//! Notices spawned and despawned entities for the *mirror*, which is a replay's copy of the game's state, and gives
//! each a kind, a name and an id for reports. A *kind* is the closest thing to an entity's type, such as `Bullet`, and
//! a name is like `Bullet#3`. In a large game only a sample of entities is *watched*.
//!
//! Bevy's entity ids change with the order of systems, so two replays could not be compared by them. Our id is made
//! from the system that spawned the entity, its kind, and how many of that kind the system had spawned before.

use bevy_ecs::archetype::ArchetypeEntity;
use bevy_ecs::prelude::{ChildOf, Entity, Name as NameComponent, World};
use rustc_hash::FxHashMap;
use tickscope::engine_api::{Actor, EntityId, LifecycleEvent, Line, Name, Ownership, Value};

use super::{Mirror, MirrorEntry};
use crate::instrumentation::tracked::{Form, Tracked, TrackedArchetype};

/// The kinds for an entity that has no `Name` and no component of the game's own. The first that it has is used.
const ENGINE_KINDS: [&str; 8] = ["Camera", "Text", "Text2d", "TextSpan", "Node", "Sprite", "Mesh2d", "Mesh3d"];

/// The counts from which spawns are detected and new entities are named.
#[derive(Default)]
pub struct Census {
    /// By archetype index, how many entities it had and which was last. A new entity is added at the end, so comparing
    /// these shows a change without a search.
    ends: Vec<(usize, Option<Entity>)>,
    /// How many entities have been spawned, by spawning system and kind.
    spawned: FxHashMap<(Name, Name), u64>,
    /// For each name without its `#` suffix: how many entities have had it, and which one has it with no suffix.
    named: FxHashMap<Name, (u64, Entity)>,
    /// For each kind: how many are alive, and the most that ever were at once.
    populations: FxHashMap<Name, (usize, usize)>,
    pub has_3d_camera: bool,
}

/// The spawns and despawns that one call of `Mirror::count` has found.
#[derive(Default)]
pub struct Lifecycle {
    /// Those of watched entities. The state of a spawned entity is left for the caller to fill in.
    pub all: Vec<LifecycleEvent>,
    /// The line of code behind the first of them that has one.
    pub line: Option<Line>,
}

/// The kind of an archetype's entities: the name of the game's rarest marker on them, or else of its rarest component.
/// `None` if they have no component of the game's own.
fn kind_of(world: &World, tracked: &Tracked, archetype: &TrackedArchetype) -> Option<Name> {
    let entities_with = |id| {
        let having = tracked.archetypes.iter().filter(|other| other.all_ids.contains(id));
        having.map(|other| other.entities(world).len()).sum::<usize>()
    };
    let candidates = archetype.components.iter().filter(|component| component.belongs_to_game || archetype.is_resource);
    let rarest = candidates.min_by_key(|component| (component.form != Form::Marker, entities_with(component.id)))?;
    Some(rarest.name.clone())
}

impl Mirror {
    /// Adds the entities that have appeared since the last call, as spawned by `spawner`, and removes those that are
    /// gone.
    pub fn count(&mut self, world: &World, tracked: &Tracked, spawner: &Name) -> Lifecycle {
        let mut lifecycle = Lifecycle::default();
        let mut changed = Vec::new();
        self.census.ends.resize(world.archetypes().len(), (0, None));
        for archetype in &tracked.archetypes {
            let entities = world.archetypes()[archetype.id].entities();
            let end = (entities.len(), entities.last().map(ArchetypeEntity::id));
            if std::mem::replace(&mut self.census.ends[archetype.id.index()], end) != end {
                changed.push(archetype);
            }
        }
        if !changed.is_empty() {
            self.remove_despawned(world, tracked, &mut lifecycle);
        }
        for archetype in changed {
            let new: Vec<Entity> = archetype.entities(world).filter(|entity| !self.ids.contains_key(entity)).collect();
            if !new.is_empty() {
                self.add_entities(world, tracked, archetype, spawner, &new, &mut lifecycle);
            }
        }
        lifecycle
    }

    /// Removes the entities that have been despawned, or that no longer have any tracked component.
    fn remove_despawned(&mut self, world: &World, tracked: &Tracked, lifecycle: &mut Lifecycle) {
        let is_alive = |entity: &Entity| {
            let archetype = world.get_entity(*entity).map(|it| it.archetype().id());
            archetype.is_ok_and(|id| tracked.archetypes.binary_search_by_key(&id, |archetype| archetype.id).is_ok())
        };
        let mut dead: Vec<(Entity, MirrorEntry)> = self.entries.extract_if(|entity, _| !is_alive(entity)).collect();
        dead.sort_unstable_by_key(|(_, entry)| entry.actor.id);
        for (entity, MirrorEntry { actor, is_watched, .. }) in dead {
            self.ids.remove(&entity);
            self.entities.remove(&actor.id);
            self.gone.push(actor.id);
            self.census.populations.entry(actor.kind.clone()).or_default().0 -= 1;
            if is_watched {
                lifecycle.line = lifecycle.line.or_else(|| self.lifecycle_line(world, entity));
                lifecycle.all.push(LifecycleEvent::Killed(actor));
            }
        }
    }

    /// Adds the `new` entities, which are all in one archetype.
    fn add_entities(
        &mut self,
        world: &World,
        tracked: &Tracked,
        archetype: &TrackedArchetype,
        spawner: &Name,
        new: &[Entity],
        lifecycle: &mut Lifecycle,
    ) {
        self.census.has_3d_camera |= archetype.names.iter().any(|name| name == "Camera3d");
        // An entity of none of `ENGINE_KINDS` goes by what the game writes to it, as a tile of a map does.
        let mut tracked_names = archetype.components.iter().map(|component| &*component.name);
        let written = tracked_names.find(|name| !name.ends_with("Transform") && *name != "Visibility");
        let engine_kind = ENGINE_KINDS.into_iter().find(|kind| archetype.names.iter().any(|name| name == kind));
        let engine_kind = engine_kind.or(written).unwrap_or("Entity");
        let own_kind = kind_of(world, tracked, archetype);
        for &entity in new {
            let given = world.get::<NameComponent>(entity).filter(|name| !name.is_empty());
            // A dot would begin the path in a field's address.
            let given = given.map(|name| Name::from(name.replace(['.', '#'], "_")));
            let stem =
                given.as_ref().map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit() || "_ ".contains(c)));
            // An entity with nothing of the game's on it is best known by its parent, as a button's label is.
            let by_parent = || {
                let parent = self.entries.get(&world.get::<ChildOf>(entity)?.parent())?;
                Some(format!("{}/{}", parent.actor.kind.split('/').next()?, engine_kind).into())
            };
            let kind = (own_kind.clone())
                .or(stem.filter(|stem| !stem.is_empty()).map(Name::from))
                .or_else(by_parent)
                .unwrap_or_else(|| engine_kind.into());
            let actor = self.name(entity, kind, given, Some(spawner).filter(|_| !archetype.is_resource));
            let (alive, most) = self.census.populations.entry(actor.kind.clone()).or_default();
            *alive += 1;
            *most = (*most).max(*alive);
            let is_watched = self.focus.watches(&actor);
            if is_watched {
                lifecycle.line = lifecycle.line.or_else(|| self.lifecycle_line(world, entity));
                lifecycle.all.push(LifecycleEvent::Spawned(actor.clone(), Value::Unit));
            }
            self.ids.insert(entity, actor.id);
            self.entities.insert(actor.id, entity);
            let is_the_games = own_kind.is_some()
                || self.lifecycle_line(world, entity).is_some_and(|line| self.places.is_the_games(line));
            let of_an_entity = if is_the_games { Ownership::Game } else { Ownership::Engine };
            let entry = MirrorEntry {
                actor,
                archetype: None,
                ownership: if archetype.is_resource { Ownership::Resource } else { of_an_entity },
                appearance: archetype.appearance,
                components: Vec::new(),
                is_watched,
                is_sent: false,
            };
            self.entries.insert(entity, entry);
        }
    }

    /// Gives a new entity its id and name. `given` is from its `Name` component. A resource has no `spawner`, since it
    /// is the same resource whichever system inserts it.
    fn name(&mut self, entity: Entity, kind: Name, given: Option<Name>, spawner: Option<&Name>) -> Actor {
        let lineage = spawner.map(|spawner| {
            let count = self.census.spawned.entry((spawner.clone(), kind.clone())).or_default();
            *count += 1;
            format!("{spawner} {count}")
        });
        let id = EntityId::declared(&format!("{kind} of {}", lineage.unwrap_or_default()));
        // A resource or an entity with a `Name` gets its old name back if the last holder is gone, as a respawned
        // player does. Any other gets a number, as a second bullet does.
        let is_reused = given.is_some() || spawner.is_none();
        let stem = given.unwrap_or_else(|| kind.clone());
        let (count, holder) = self.census.named.entry(stem.clone()).or_insert((0, entity));
        *count += 1;
        let name = if *count == 1 || (is_reused && !self.ids.contains_key(holder)) {
            *holder = entity;
            stem
        } else {
            format!("{stem}#{count}").into()
        };
        Actor { id, name, kind, is_task: false }
    }

    /// The most of each kind that were ever alive at once.
    pub fn populations(&self) -> Vec<(Name, usize)> {
        let mut all: Vec<(Name, usize)> =
            self.census.populations.iter().map(|(kind, (_, most))| (kind.clone(), *most)).collect();
        all.sort();
        all
    }
}
