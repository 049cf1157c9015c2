//! Presents a game that is one state struct and some plain functions as entities, so that the debugger and `check` (the
//! bug finder) need no second way to look at a game. An *object* is a top-level field of that state, or an item of one
//! of its lists. After each call of a function, this serializes the state, spawns an entity for each new object and
//! kills those of the objects that have gone. The entities hold nothing themselves: reading or setting the state of one
//! goes to its part of the game's state.
//!
//! The items of a list are numbered in order of arrival and keep their number, so `missiles.2` is the same missile for
//! as long as it lives.
//!
//! Serializing costs far more than the call, so two things are skipped where possible: lists that the function is known
//! to leave alone, and *bulk*, which is a large list of things that are not objects, such as a tile map. `Value::Blank`
//! stands for a part that is left out.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use super::PlainGame;
use super::generators::each_generator;
use super::lists::{self, FoundList, FoundObject, Splitter};
use crate::error::{Error, Result};
use crate::memory::AddressRange;
use crate::sim::cursor::ActorRef;
use crate::sim::spec::{EntityOptions, Origin};
use crate::sim::world::{Catalog, Core, World};
use crate::subject::{LifecycleEvent, Shape, Source};
use crate::value::{EntityId, Mismatch, Name, SerializeMode, Step, Value, hash_text, join, mix, span_in, steps};

/// One collection of objects. The top-level fields count as one, which has no name.
#[derive(Clone, Default)]
struct ObjectList {
    name: Name,
    /// The entity of each item.
    ids: Vec<EntityId>,
    /// The items as the last call left them. Keyframes share these.
    items: Arc<Vec<FoundObject>>,
    /// How many items of each shape have arrived. An item's id is made from that count, so that replays agree on it
    /// even if a bullet and a rock arrive in another order.
    arrivals: FxHashMap<u64, u64>,
}

/// The objects of a game, as of the last look at its state.
#[derive(Clone, Default)]
pub struct Objects {
    /// The top-level fields, and then each collection.
    lists: Vec<ObjectList>,
    /// For each living object, the index of its list and its index there.
    places: Arc<FxHashMap<EntityId, (usize, usize)>>,
    /// The objects that the last call removed, as they were before it.
    removed: FxHashMap<EntityId, Value>,
    /// The names of the fields that hold bulk, which `lists` lacks.
    bulk: Vec<Name>,
    /// A hash of the game's random generators, which changes when a call draws from one.
    generators: u64,
    /// Each list that a function has changed so far.
    changers: ListChangers,
    /// Whether `changers` covers the whole recorded run. A list is then looked at only after the functions that change
    /// it.
    knows_all_changers: bool,
    /// Whether calls leave the objects as they were, until [`World::show_objects`] is called.
    are_paused: bool,
}

/// Which functions change which lists, as pairs of the id of a function's task and the name of a list.
pub type ListChangers = Arc<FxHashSet<(EntityId, Name)>>;

/// An object that has just appeared.
struct NewObject {
    kind: Name,
    name: Name,
    /// Its id is the hash of this.
    lineage: Name,
}

/// A hash of an item's *shape*: which fields it has that are not `None`, and which variants it and they are.
fn shape(item: &Value) -> u64 {
    let variant = |value: &Value| if let Value::Variant(named) = value.bare() { hash_text(&named.0) } else { 0 };
    let present = item.children().filter(|(_, part)| !matches!(part, Value::None));
    present.fold(variant(item), |hash, (name, part)| mix(mix(hash, hash_text(&name)), variant(part)))
}

impl ObjectList {
    fn bytes(&self) -> usize {
        self.items.iter().map(|item| item.value.bytes()).sum()
    }

    /// For each of the `found` items, its index in this list, or `None` if it is new.
    fn origins(&self, found: &[FoundObject]) -> Vec<Option<usize>> {
        if found.iter().all(|item| item.key.is_none()) {
            let [old, new] =
                [&self.items[..], found].map(|items| items.iter().map(|item| &item.value).collect::<Vec<_>>());
            return super::matching::origins(&old, &new);
        }
        if found.iter().map(|item| &item.key).eq(self.items.iter().map(|item| &item.key)) {
            return (0..found.len()).map(Some).collect();
        }
        let hash = |item: &FoundObject| item.key.as_ref().map(|key| key.hash(0));
        let old: FxHashMap<Option<u64>, usize> = self.items.iter().map(hash).zip(0..).collect();
        found.iter().map(|item| old.get(&hash(item)).copied()).collect()
    }

    /// Names an item that has just been added.
    fn name_new_item(&mut self, item: &FoundObject, is_named: bool) -> NewObject {
        let shape = shape(&item.value);
        let number: u64 = self.arrivals.values().sum();
        let count = self.arrivals.entry(shape).or_default();
        *count += 1;
        let label = item.key.as_ref().filter(|_| is_named).map(Value::label);
        let label = label.map_or_else(|| number.to_string(), |label| label.replace(['.', ' '], "_"));
        let name = join(&self.name, &label);
        let kind = if self.name.is_empty() { name.clone() } else { self.name.clone() };
        NewObject { kind, name, lineage: format_smolstr!("{}#{shape:x}#{count}", self.name) }
    }
}

impl Objects {
    /// Whether the function with this id changes a list that must be followed through every call. If one call removes a
    /// list's only item and another adds one, nothing else shows that they are two.
    fn has_a_short_list_changed_by(&self, caller: EntityId) -> bool {
        /// A longer list is unlikely to be emptied and filled again between two looks.
        const SHORT: usize = 4;
        self.lists[1..].iter().any(|list| {
            let has_no_keys = list.items.first().is_some_and(|item| item.key.is_none());
            has_no_keys && list.items.len() <= SHORT && self.changers.contains(&(caller, list.name.clone()))
        })
    }

    /// The names of the top-level fields that are lists, and that the function with this id is known to leave alone.
    /// The default id stands for an edit from outside the game, which may change any.
    fn left_alone_by(&self, caller: EntityId) -> Vec<Name> {
        if !self.knows_all_changers || caller == EntityId::default() {
            return Vec::new();
        }
        // Fields are skipped by their name at any depth, so the name must be no other field's.
        let is_unique = |name: &Name| {
            let has_it = |part: &Value| matches!(part, Value::Struct(all) if all.iter().any(|(key, _)| key == name));
            let first_items = self.lists[1..].iter().filter_map(|list| list.items.first());
            !name.contains('.') && !self.lists[0].items.iter().chain(first_items).any(|item| item.value.holds(&has_it))
        };
        let lists = self.lists[1..].iter().filter(|list| !self.changers.contains(&(caller, list.name.clone())));
        lists.map(|list| list.name.clone()).filter(is_unique).collect()
    }

    /// Takes in the state after a call by `caller`, which lacks the lists that it has `left_alone`. Returns the objects
    /// that have appeared.
    fn update(&mut self, state: Value, caller: EntityId, left_alone: &[Name]) -> Vec<NewObject> {
        let is_known = |name: &str| self.lists.iter().any(|list| list.name == name);
        let mut found = Splitter { is_known: &is_known, bulk: &mut self.bulk, lists: Vec::new() }.split(state);
        found[0].items.retain(|field| field.name().is_none_or(|name| !left_alone.contains(name)));
        // A list is missing while the `Option` or the variant that holds it is.
        for list in self.lists.iter().filter(|list| !left_alone.contains(&list.name)) {
            if found.iter().all(|found| found.name != list.name) {
                found.push(FoundList { name: list.name.clone(), is_named: false, items: Vec::new() });
            }
        }
        self.generators = 0;
        for FoundObject { key, value, .. } in &mut found[0].items {
            let name = key.as_ref().and_then(Value::text).map_or("", Name::as_str);
            each_generator(name, value, &mut |_, generator| self.generators = generator.hash(self.generators));
        }
        self.removed.clear();
        let mut arrivals = Vec::new();
        let mut has_changed = false;
        for FoundList { name, is_named, items } in found {
            let index = self.lists.iter().position(|list| list.name == name).unwrap_or_else(|| {
                self.lists.push(ObjectList { name, ..ObjectList::default() });
                self.lists.len() - 1
            });
            let list = &mut self.lists[index];
            let changer = (caller, list.name.clone());
            if !self.knows_all_changers && !self.changers.contains(&changer) && *list.items != items {
                Arc::make_mut(&mut self.changers).insert(changer);
            }
            let origins = list.origins(&items);
            if !origins.iter().copied().eq((0..list.ids.len()).map(Some)) {
                has_changed = true;
                let mut unclaimed: Vec<Option<EntityId>> = list.ids.iter().copied().map(Some).collect();
                let mut ids = Vec::with_capacity(items.len());
                for (origin, item) in origins.into_iter().zip(&items) {
                    ids.push(origin.and_then(|origin| unclaimed[origin].take()).unwrap_or_else(|| {
                        let arrival = list.name_new_item(item, is_named);
                        EntityId::of(&arrivals.push_mut(arrival).lineage)
                    }));
                }
                let gone = unclaimed.into_iter().zip(&*list.items);
                self.removed.extend(gone.filter_map(|(id, item)| Some((id?, item.value.clone()))));
                list.ids = ids;
            }
            list.items = Arc::new(items);
        }
        if has_changed {
            let places = self.lists.iter().enumerate().flat_map(|(list, ObjectList { ids, .. })| {
                ids.iter().enumerate().map(move |(index, id)| (*id, (list, index)))
            });
            self.places = Arc::new(places.collect());
        }
        arrivals
    }

    /// The name of a living object's list, and the object.
    fn get(&self, id: EntityId) -> Option<(&Name, &FoundObject)> {
        let (list, index) = self.places.get(&id)?;
        Some((&self.lists[*list].name, &self.lists[*list].items[*index]))
    }
}

impl PlainGame {
    /// The state of an object, without the fields of the `skipped` names.
    pub(in crate::sim) fn object(&self, id: EntityId, skipped: &[Name]) -> Result<Value, Mismatch> {
        let Some(objects) = &self.objects else { return Ok(Value::Unit) };
        // An empty name skips the whole state.
        if skipped.iter().any(Name::is_empty) {
            return Ok(Value::Blank);
        }
        let Some((list, found)) = objects.get(id) else {
            return Ok(objects.removed.get(&id).map_or(Value::Unit, |value| value.without(skipped)));
        };
        let is_wanted = |name: &Name| objects.bulk.contains(name) && !skipped.contains(name);
        let has_bulk = |part: &Value| matches!(part, Value::Struct(all) if all.iter().any(|(name, _)| is_wanted(name)));
        let is_bulk = list.is_empty() && found.name().is_some_and(is_wanted);
        if !is_bulk && (objects.bulk.is_empty() || !found.value.holds(&has_bulk)) {
            return Ok(found.value.without(skipped));
        }
        // The stored copy lacks the bulk that is wanted, so the game's state is serialized afresh.
        let mut state = SerializeMode::Seconds.during(|| self.state.value(&[]))?;
        for list in objects.lists.iter().skip(1).filter(|_| list.is_empty()) {
            if let Some(items) = state.at_mut(&list.name) {
                *items.contents_mut() = Value::Blank;
            }
        }
        Ok(lists::locate(&mut state, list, found).map_or(Value::Unit, |value| value.without(skipped)))
    }

    /// Where in memory the field at `path` of an object is. Values must be serialized with their addresses.
    pub(in crate::sim) fn memory_of(&self, id: EntityId, path: &str) -> Option<AddressRange> {
        let objects = self.objects.as_ref()?;
        let (list, found) = objects.get(id)?;
        let tree = self.state.value(if list.is_empty() { &[] } else { &objects.bulk }).ok()?;
        // With addresses, each value comes wrapped as (address, size, value).
        let is_a_struct = matches!(tree.child(2), Some(Value::Struct(_)));
        let index = (is_a_struct || !list.is_empty()).then_some(Step::Index(found.index));
        let to_the_list = steps(list).skip(usize::from(!is_a_struct));
        span_in(&tree, to_the_list.chain(index).chain(steps(found.within)).chain(steps(path)))
    }

    /// Which functions have changed which lists so far.
    pub fn list_changers(&self) -> ListChangers {
        self.objects.as_ref().map(|objects| objects.changers.clone()).unwrap_or_default()
    }

    /// An estimate of the bytes that are serialized in a frame, if each top-level list is looked at only after the
    /// functions that have changed it so far.
    pub fn bytes_per_frame(&self) -> usize {
        let Some(objects) = &self.objects else { return 0 };
        let times = |list: &Name| {
            let is_a_top_level_list = !list.is_empty() && !list.contains('.');
            if is_a_top_level_list {
                objects.changers.iter().filter(|(_, changed)| changed == list).count()
            } else {
                self.program.functions.len()
            }
        };
        objects.lists.iter().map(|list| times(&list.name) * list.bytes()).sum()
    }

    /// An estimate of the memory that a copy takes.
    pub fn bytes(&self) -> usize {
        self.objects.iter().flat_map(|objects| &objects.lists).map(ObjectList::bytes).sum()
    }

    /// The length of the part of `address` that names an item, living or not, as `missiles.2` does in
    /// `missiles.2.speed`.
    pub fn item_name_length(&self, address: &str) -> Option<usize> {
        self.objects.as_ref()?.lists.iter().skip(1).find_map(|list| {
            let rest = address.strip_prefix(list.name.as_str())?;
            let rest = rest.strip_prefix('.').or(rest.starts_with('*').then_some(rest))?;
            Some(address.len() - rest.len() + rest.find('.').unwrap_or(rest.len()))
        })
    }
}

/// Puts `new` in place of `old`, but for the lists of objects inside, which `new` has as `Blank`.
fn replace_around_lists(old: &mut Value, new: &Value) {
    if matches!(new.contents(), Value::Blank) {
        return;
    }
    if !new.holds(&|part| matches!(part, Value::Blank)) {
        return old.clone_from(new);
    }
    for (label, part) in new.children() {
        if let Some(old_part) = old.at_mut(&label) {
            replace_around_lists(old_part, part);
        }
    }
}

impl World {
    fn objects_mut(&mut self) -> Option<&mut Objects> {
        self.core.state.plain.as_mut()?.objects.as_mut()
    }

    /// Stops tracking the objects until [`Self::show_objects`] is called, which must be soon enough for items to be
    /// recognised.
    pub fn pause_object_tracking(&mut self) {
        if let Some(objects) = self.objects_mut() {
            objects.are_paused = true;
        }
    }

    /// From now on, the objects of a game of plain functions are entities, and are up to date after each call.
    pub fn show_objects(&mut self) -> Result<()> {
        if let Some(game) = &mut self.core.state.plain {
            game.objects.get_or_insert_default().are_paused = false;
        }
        self.update_objects(ActorRef::Host)
    }

    /// Takes the complete record of which functions change which lists, from an earlier replay of the whole run.
    /// Looking through the lists is most of what a replay costs, and few functions change any one.
    pub fn learn_who_changes_lists(&mut self, changers: &ListChangers) {
        if let Some(objects) = self.objects_mut() {
            objects.changers = changers.clone();
            objects.knows_all_changers = true;
        }
    }

    /// Brings the entities up to date with the state, which `caller` may have changed.
    pub(super) fn update_objects(&mut self, caller: ActorRef) -> Result<()> {
        let caller = self.core.id_of(caller);
        let Some(PlainGame { state, objects: Some(objects), .. }) = self.core.state.plain.as_deref_mut() else {
            return Ok(());
        };
        if objects.are_paused && !objects.has_a_short_list_changed_by(caller) {
            return Ok(());
        }
        let unreadable = |fault: Mismatch| Error::game(format!("the game's state cannot be serialized: {fault}"));
        let generators = objects.generators;
        let left_alone = objects.left_alone_by(caller);
        let skipped = [&objects.bulk[..], &left_alone].concat();
        let state = SerializeMode::Seconds.during(|| state.value(&skipped)).map_err(unreadable)?;
        let arrivals = objects.update(state, caller, &left_alone);
        let has_drawn = objects.generators != generators;
        let mut removed: Vec<EntityId> = objects.removed.keys().copied().collect();
        self.core.note_on_call(|call| call.draws += u32::from(has_drawn));
        removed.sort_by_key(|id| self.core.state.roster.position(*id));
        for id in removed {
            let is_a_field = self.actor(id).is_some_and(|actor| actor.name == actor.kind);
            if !is_a_field {
                self.core.kill(id);
            } else if let Some(position) = self.core.state.roster.living(id) {
                // An empty list counts as a field until it gets an object. The game has killed nothing, so this is not
                // traced.
                self.core.state.roster.kill(position);
            }
        }
        arrivals.into_iter().try_for_each(|arrival| self.add_object(arrival))?;
        self.join();
        Ok(())
    }

    fn add_object(&mut self, NewObject { kind, name, lineage }: NewObject) -> Result<()> {
        let kind = self.core.catalog.index_of(&kind).unwrap_or_else(|| {
            self.set_catalog(Arc::new(Catalog::clone(&self.core.catalog).with_object_kind(&kind)));
            self.columns.len() - 1
        });
        let id = EntityId::of(&lineage);
        self.core.check_room(kind, 1)?;
        self.core.push_state(kind, &Value::Unit)?;
        self.core.state.roster.reserve([(kind, id)]);
        let position = self.core.add_to_roster(name, Origin { lineage, ..Origin::default() }, &EntityOptions::new());
        let who = ActorRef::Entity(position);
        self.core.note_on_call(|call| {
            call.lifecycle.push(LifecycleEvent::Spawned(self.core.actor(who), self.value_of(who)));
        });
        self.core.note_occurrence(position, |all| &mut all.spawns);
        Ok(())
    }

    /// Replaces the state of an object.
    pub(in crate::sim) fn set_object(&mut self, id: EntityId, value: &Value) -> Result<()> {
        let mut state = self.plain_value()?.unwrap_or_default();
        let Some(objects) = self.objects_mut() else { return Ok(()) };
        let place = objects.get(id).and_then(|(list, found)| lists::locate(&mut state, list, found));
        replace_around_lists(place.ok_or_else(|| Error::lookup("it is gone"))?, value);
        let earlier = objects.clone();
        // However much it has changed, it must be taken for the same object.
        if let Some(&(list, index)) = objects.places.get(&id) {
            Arc::make_mut(&mut objects.lists[list].items)[index].value.clone_from(value);
        }
        let outcome = self.set_plain_value(&state);
        if outcome.is_err()
            && let Some(objects) = self.objects_mut()
        {
            *objects = earlier;
        }
        outcome
    }

    /// The objects that the probe traces.
    fn traced_objects(&self) -> Vec<ActorRef> {
        let filter = self.core.trace_filter();
        let roster = &self.core.state.roster;
        let is_traced = |position: &u32| {
            let entry = roster.entry(*position);
            filter.as_ref().is_none_or(|filter| filter.passes(entry.kind, entry.key))
        };
        roster.positions().filter(is_traced).map(ActorRef::Entity).collect()
    }

    /// Tells the probe that the function `me` may read and change every object.
    pub(in crate::sim) fn note_access_to_objects(&self, me: ActorRef) {
        // `check`, whose probes have a filter, finds out by replay which of these reads are real. The editor would show
        // them all.
        let wants_reads = self.core.trace_filter().is_some();
        for who in self.traced_objects() {
            self.core.note_touch(who, Core::ALL_FIELDS, |skipped| self.value_without(who, skipped));
            if wants_reads {
                self.core.note_read(me, || Source::Whole(self.core.id_of(who)), false, None);
            }
        }
    }

    /// Draws a dot for each object that has a position.
    pub(in crate::sim) fn draw_objects(&mut self) {
        for who in self.traced_objects() {
            let id = self.core.id_of(who);
            let found = self.plain().and_then(|game| game.objects.as_ref()?.get(id));
            if let Some(center) = found.and_then(|(_, found)| lists::position(&found.value)) {
                let label = self.core.name_of(who).as_str().into();
                self.core.output.drawing.owner = id;
                self.core.output.drawing.push(Shape::Dot { center, label });
            }
        }
    }
}
