//! The part of the state mirror that notices spawned and despawned entities, and gives each a kind, a name and an id.
//! Bevy's entity ids change with the order of systems, so the id is made from the system that spawned the entity, its
//! kind, and how many of that kind the system had spawned before.

use bevy_ecs::archetype::ArchetypeEntity;
use bevy_ecs::prelude::{ChildOf, Entity, Name as NameComponent, World};
use rustc_hash::FxHashMap;
use tickscope::seam::{Actor, EntityId, Life, Line, Name, Ownership, Value};

use super::{Member, Mirror, entities_of};
use crate::inside::tracked::{Form, Tracked, TrackedArchetype};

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
    populations: FxHashMap<Name, [usize; 2]>,
    pub has_3d_camera: bool,
}

/// The spawns and despawns that one call of `Mirror::count` has found.
#[derive(Default)]
pub struct Lives {
    /// Those of watched entities. The state of a spawned entity is left for the caller to fill in.
    pub all: Vec<Life>,
    /// The line of code behind the first of them that has one.
    pub line: Option<Line>,
}

/// The kind of an archetype's entities: the name of the game's rarest marker on them, or else of its rarest component.
/// `None` if they have no component of the game's own.
fn kind_of(world: &World, tracked: &Tracked, group: &TrackedArchetype) -> Option<Name> {
    let spread = |id| {
        tracked
            .groups
            .iter()
            .filter(|other| other.components.contains(id))
            .map(|other| entities_of(world, other).count())
            .sum::<usize>()
    };
    let own = group.parts.iter().filter(|part| part.belongs_to_game || group.is_resource);
    own.min_by_key(|part| (part.form != Form::Marker, spread(part.id))).map(|part| part.name.clone())
}

impl Mirror {
    /// Adds the entities that have appeared since the last call, as spawned by `spawner`, and removes those that are
    /// gone.
    pub fn count(&mut self, world: &World, tracked: &Tracked, spawner: &Name) -> Lives {
        let mut lives = Lives::default();
        let mut changed = Vec::new();
        self.census.ends.resize(world.archetypes().len(), (0, None));
        for group in &tracked.groups {
            let entities = world.archetypes()[group.archetype].entities();
            let end = (entities.len(), entities.last().map(ArchetypeEntity::id));
            if std::mem::replace(&mut self.census.ends[group.archetype.index()], end) != end {
                changed.push(group);
            }
        }
        if !changed.is_empty() {
            self.drop_the_dead(world, tracked, &mut lives);
        }
        for group in changed {
            let new: Vec<Entity> = entities_of(world, group).filter(|entity| !self.ids.contains_key(entity)).collect();
            if !new.is_empty() {
                self.admit(world, (tracked, group), spawner, &new, &mut lives);
            }
        }
        lives
    }

    /// Removes the members that have been despawned, or that no longer have any tracked component.
    fn drop_the_dead(&mut self, world: &World, tracked: &Tracked, lives: &mut Lives) {
        let is_alive = |entity: &Entity| {
            let archetype = world.get_entity(*entity).map(|it| it.archetype().id());
            archetype.is_ok_and(|id| tracked.groups.binary_search_by_key(&id, |group| group.archetype).is_ok())
        };
        let mut dead: Vec<(Entity, Member)> = self.members.extract_if(|entity, _| !is_alive(entity)).collect();
        dead.sort_unstable_by_key(|(_, member)| member.actor.id);
        for (entity, Member { actor, is_watched, .. }) in dead {
            self.ids.remove(&entity);
            self.entities.remove(&actor.id);
            self.gone.push(actor.id);
            self.census.populations.entry(actor.kind.clone()).or_default()[0] -= 1;
            if is_watched {
                lives.line = lives.line.or_else(|| self.line_of_life(world, entity));
                lives.all.push(Life::Killed(actor));
            }
        }
    }

    /// Makes members of the `new` entities, which are all in one archetype.
    fn admit(
        &mut self,
        world: &World,
        (tracked, group): (&Tracked, &TrackedArchetype),
        spawner: &Name,
        new: &[Entity],
        lives: &mut Lives,
    ) {
        let components = &group.names;
        self.census.has_3d_camera |= components.iter().any(|name| name == "Camera3d");
        // Failing those, it goes by what the game does to it, as a tile of a map does.
        let written = group
            .parts
            .iter()
            .map(|part| &*part.name)
            .find(|name| !name.ends_with("Transform") && *name != "Visibility");
        let engine_kind = ENGINE_KINDS.into_iter().find(|kind| components.iter().any(|name| name == kind));
        let engine_kind = engine_kind.or(written).unwrap_or("Entity");
        let own_kind = kind_of(world, tracked, group);
        for &entity in new {
            let given = world.get::<NameComponent>(entity).filter(|name| !name.is_empty());
            // A dot would begin the path in a field's address.
            let given = given.map(|name| Name::from(name.replace(['.', '#'], "_")));
            let stem =
                given.as_ref().map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit() || "_ ".contains(c)));
            // An entity with nothing of the game's on it is best known by its parent, as a button's label is.
            let by_parent = || {
                let parent = self.members.get(&world.get::<ChildOf>(entity)?.parent())?;
                Some(format!("{}/{}", parent.actor.kind.split('/').next()?, engine_kind).into())
            };
            let kind = (own_kind.clone())
                .or(stem.filter(|stem| !stem.is_empty()).map(Name::from))
                .or_else(by_parent)
                .unwrap_or_else(|| engine_kind.into());
            let actor = self.name(entity, kind, given, Some(spawner).filter(|_| !group.is_resource));
            let population = self.census.populations.entry(actor.kind.clone()).or_default();
            *population = [population[0] + 1, population[1].max(population[0] + 1)];
            let is_watched = self.focus.watches(&actor);
            if is_watched {
                lives.line = lives.line.or_else(|| self.line_of_life(world, entity));
                lives.all.push(Life::Spawned(actor.clone(), Value::Unit));
            }
            self.ids.insert(entity, actor.id);
            self.entities.insert(actor.id, entity);
            let is_the_games = own_kind.is_some()
                || self.line_of_life(world, entity).is_some_and(|line| self.places.is_the_games(line));
            let of_an_entity = if is_the_games { Ownership::Game } else { Ownership::Engine };
            let member = Member {
                actor,
                archetype: None,
                ownership: if group.is_resource { Ownership::Resource } else { of_an_entity },
                appearance: group.appearance,
                parts: Vec::new(),
                is_watched,
                is_told: false,
            };
            self.members.insert(entity, member);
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
        // A player who is spawned again has the old name, and a second bullet has a number.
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
            self.census.populations.iter().map(|(kind, [_, most])| (kind.clone(), *most)).collect();
        all.sort();
        all
    }
}
