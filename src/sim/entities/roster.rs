//! Defines `Roster`, the entity list, which has each entity's id, name, kind and flags but not its state. It fixes the
//! order in which entities are updated, and resolves ids and names for every lookup.
//!
//! An entity's *position* is its index in the list. It is *living* until it is killed, then *dying* until its `destroy`
//! hook has run at the end of the frame, and then *gone*. Gone entities keep their positions until there are enough to
//! be worth compacting the list, so a kill costs constant time on average and the order never changes.
//!
//! A *kind* is an entity's type, given here by its index. The states of each kind lie in one *column*, and an entity's
//! *row* is its index there. An id holds a *key*, which is the hash of the entity's *lineage* (a unique name such as
//! `gun#3`), and a *hint*, which is the position that it had when the id was made. A *pass* calls one hook on all
//! entities, and a *tier* is a group of them that are updated equally often.

use std::cell::{Cell, Ref, RefCell};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use super::copy_on_write::CopyOnWriteList;
use crate::sim::spec::Origin;
use crate::sim::time::{Mark, Tier};
use crate::value::{EntityId, Name};

/// The bits of an entity's flag byte.
pub mod flag {
    pub const DISABLED: u8 = 1;
    /// Killed. Its fields can still be read until it is `GONE`.
    pub const KILLED: u8 = 2;
    /// Its `destroy` has run, and it only holds a position until the list is compacted.
    pub const GONE: u8 = 4;
    /// The time of its last update is in `Details::last`, and is not shared with its tier.
    pub const OWN_MARK: u8 = 8;
    /// Passes skip an entity that has either of these bits.
    pub const SKIPPED: u8 = DISABLED | KILLED;
}

/// The little that a lookup needs to know of an entity: the key of its id, and where its state is.
#[derive(Clone, Copy)]
pub struct Entry {
    pub key: u64,
    pub kind: u32,
    /// Its index in its kind's column.
    pub row: u32,
}

impl Entry {
    #[inline]
    pub fn location(self) -> StateLocation {
        StateLocation { kind: self.kind, row: self.row }
    }
}

/// Where a state is: in which column, and at which row.
#[derive(Clone, Copy, PartialEq)]
pub struct StateLocation {
    pub kind: u32,
    pub row: u32,
}

impl StateLocation {
    pub const NOWHERE: Self = Self { kind: u32::MAX, row: u32::MAX };
}

/// The data about an entity that lookups and most passes do not need.
#[derive(Clone, Default)]
pub struct Details {
    pub name: Name,
    pub origin: Origin,
    pub tier: Tier,
    /// Where in its tier's interval it is updated, out of 2^32, if the tier is staggered.
    pub phase: u32,
    /// Its last update, if it has `OWN_MARK`. While it is disabled, `time` is instead the time that had passed since
    /// that update, which its next dt will include.
    pub last: Mark,
    /// If a task of its own updates it, that task's index in the schedule.
    pub task: Option<u32>,
}

/// The part of the list that most frames leave alone, and that keyframes (clones of the world) therefore share.
#[derive(Clone, Default)]
struct Listing {
    entries: Vec<Entry>,
    /// For each position, the index of its `Details`. Those are large, so compacting the list leaves them where they
    /// are, and the indexes of removed entities are reused.
    detail_indexes: Vec<u32>,
    /// The indexes of `Details` that are free for reuse.
    vacant: Vec<u32>,
    /// For each kind, the position of the entity in each row of its column.
    members: Vec<Vec<u32>>,
    /// Finds a position by id key. It stores only positions, so that a large game's table fits in the CPU caches. A key
    /// is its own hash.
    by_key: HashTable<u32>,
    /// The id keys of entities whose name is not their lineage. Any other name hashes to its entity's key.
    by_name: FxHashMap<Name, u64>,
}

impl Listing {
    #[inline]
    fn find(&self, key: u64) -> Option<u32> {
        self.by_key.find(key, |position| self.entries[*position as usize].key == key).copied()
    }

    #[expect(clippy::inline_always, reason = "in a loop, the cache misses of neighbours overlap")]
    #[inline(always)]
    fn push(&mut self, key: u64, kind: usize) {
        let position = self.entries.len() as u32;
        if self.members.len() <= kind {
            self.members.resize(kind + 1, Vec::new());
        }
        self.entries.push(Entry { key, kind: kind as u32, row: self.members[kind].len() as u32 });
        self.members[kind].push(position);
        let key_at = |position: &u32| self.entries[*position as usize].key;
        self.by_key.entry(key, |position| key_at(position) == key, key_at).insert(position);
    }

    /// Rebuilds `by_key`, which is quicker than updating it. If a key has been reused, the living entity gets it.
    fn index_keys(&mut self, flags: &[Cell<u8>]) {
        self.by_key.clear();
        let key_at = |position: &u32| self.entries[*position as usize].key;
        for (position, Entry { key, .. }) in (0..).zip(&self.entries) {
            let held = self.by_key.entry(*key, |other| key_at(other) == *key, key_at).or_insert(position).into_mut();
            if flags[position as usize].get() & flag::KILLED == 0 {
                *held = position;
            }
        }
    }
}

/// Stands for the new position of an entity that `Roster::select` has removed.
pub const DROPPED: u32 = u32::MAX;

/// Keeps the items at the indexes in `order`.
fn gather<T: Clone>(items: &mut Vec<T>, order: &[u32], is_sorted: bool) {
    if is_sorted {
        for (new, old) in order.iter().enumerate() {
            items[new] = items[*old as usize].clone();
        }
        items.truncate(order.len());
    } else {
        *items = order.iter().map(|old| items[*old as usize].clone()).collect();
    }
}

/// A lookup cache with one entry for each entity: the last one that it had to search for, because the position hint in
/// the id was stale, as it is after a load or a compaction. Most entities look up the same one in every frame, which
/// then needs no hashing. A clone is empty.
#[derive(Default)]
struct LookupCache {
    list: Vec<Cell<Entry>>,
    /// Whether any lookup has had to search. Until then, `list` is left empty.
    is_needed: Cell<bool>,
}

impl Clone for LookupCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// The entity list. Most of its methods take a position, and panic if that is out of range.
#[derive(Clone, Default)]
pub struct Roster {
    listing: Arc<Listing>,
    details: CopyOnWriteList<Details>,
    flags: Vec<Cell<u8>>,
    joined: u32,
    /// The killed entities that wait for `destroy`.
    dying: RefCell<Vec<u32>>,
    gone: usize,
    /// How often `details` has been changed.
    revision: u64,
    lookup_cache: LookupCache,
}

impl Roster {
    /// The number of positions in use, including those of dead entities and of those that have yet to join.
    #[inline]
    pub fn len(&self) -> u32 {
        self.flags.len() as u32
    }

    /// How many entities have joined the list. Those at later positions have been spawned, but no pass sees them yet.
    pub fn joined(&self) -> u32 {
        self.joined
    }

    pub fn join_all(&mut self) {
        self.joined = self.len();
    }

    /// The positions of the dying entities, in the order in which they were killed.
    pub fn dying(&self) -> Ref<'_, Vec<u32>> {
        self.dying.borrow()
    }

    /// How many gone entities still hold a position.
    pub fn gone(&self) -> usize {
        self.gone
    }

    #[inline]
    pub fn kill(&self, position: u32) {
        self.flags[position as usize].update(|flags| flags | flag::KILLED);
        self.note_dying(position);
    }

    #[inline]
    pub fn note_dying(&self, position: u32) {
        self.dying.borrow_mut().push(position);
    }

    /// Marks an entity as gone, after its `destroy`.
    #[inline]
    pub fn mark_gone(&mut self, position: u32) {
        self.set(position, flag::GONE, true);
        self.gone += 1;
    }

    pub fn forget_dying(&mut self) {
        self.dying.get_mut().clear();
    }

    #[inline]
    pub fn flags(&self, position: u32) -> u8 {
        self.flags[position as usize].get()
    }

    #[inline]
    pub fn entry(&self, position: u32) -> Entry {
        self.listing.entries[position as usize]
    }

    #[inline]
    pub fn id(&self, position: u32) -> EntityId {
        EntityId { key: self.entry(position).key, hint: position }
    }

    #[inline]
    pub fn details(&self, position: u32) -> &Details {
        &self.details.get()[self.listing.detail_indexes[position as usize] as usize]
    }

    #[inline]
    pub fn details_mut(&mut self, position: u32) -> &mut Details {
        self.revision = self.revision.wrapping_add(1);
        &mut self.details.get_mut()[self.listing.detail_indexes[position as usize] as usize]
    }

    /// Stops sharing the details with other clones, if they have changed since `earlier`.
    pub fn unshare_if_changed(&mut self, earlier: &Self) {
        if self.revision != earlier.revision {
            self.details.unshare();
        }
    }

    /// Makes the details shareable again after changes. Until this is called, a clone copies them.
    #[inline]
    pub fn share(&mut self) {
        self.details.put_back();
    }

    /// Whether the entity has any of `flags`.
    #[inline]
    pub fn has(&self, position: u32, flags: u8) -> bool {
        self.flags(position) & flags != 0
    }

    /// How many consecutive entities have no flag at all, from `position` on and up to `most`.
    #[inline]
    pub fn unflagged(&self, position: u32, most: u32) -> u32 {
        /// The compiler tests a block of this many with a few vector instructions.
        const BLOCK: usize = 64;
        let flags = &self.flags[position as usize..][..most as usize];
        let is_clear = |block: &&[Cell<u8>; BLOCK]| block.iter().fold(0, |all, flags| all | flags.get()) == 0;
        let in_clear_blocks = BLOCK * flags.as_chunks().0.iter().take_while(is_clear).count();
        (in_clear_blocks + flags[in_clear_blocks..].iter().take_while(|flags| flags.get() == 0).count()) as u32
    }

    /// How many consecutive entities are disabled or killed, from `position` on and up to `most`.
    #[inline]
    pub fn skipped(&self, position: u32, most: u32) -> u32 {
        let flags = &self.flags[position as usize..][..most as usize];
        flags.iter().take_while(|flags| flags.get() & flag::SKIPPED != 0).count() as u32
    }

    #[inline]
    pub fn set(&mut self, position: u32, flags: u8, on: bool) {
        let bits = self.flags[position as usize].get_mut();
        *bits = if on { *bits | flags } else { *bits & !flags };
    }

    /// The position of `id`, even if it is gone. The hint in the id is tried before the hash table.
    #[inline]
    pub fn position(&self, id: EntityId) -> Option<u32> {
        match self.listing.entries.get(id.hint as usize) {
            Some(entry) if entry.key == id.key => Some(id.hint),
            _ => self.listing.find(id.key),
        }
    }

    /// The column and row of the state of `id`, unless it is gone. It tries the cached lookup of the entity at position
    /// `asker`, then the hint in the id, and then, only if `may_search` is true, the hash table.
    #[inline]
    pub fn find_state(&self, id: EntityId, asker: Option<u32>, may_search: bool) -> Option<StateLocation> {
        let cached = asker.and_then(|asker| self.lookup_cache.list.get(asker as usize));
        let entry = match cached.map(Cell::get) {
            Some(entry) if entry.key == id.key => entry,
            _ => match self.listing.entries.get(id.hint as usize) {
                Some(entry) if entry.key == id.key => *entry,
                _ if may_search => self.search(id, cached)?,
                _ => return None,
            },
        };
        let position = || self.listing.members.get(entry.kind as usize)?.get(entry.row as usize);
        (self.gone == 0 || !self.has(*position()?, flag::GONE)).then_some(entry.location())
    }

    fn search(&self, id: EntityId, cached: Option<&Cell<Entry>>) -> Option<Entry> {
        let entry = self.entry(self.listing.find(id.key)?);
        cached.inspect(|cached| cached.set(entry));
        self.lookup_cache.is_needed.set(true);
        Some(entry)
    }

    /// Gives every entity a lookup cache entry, once any has had to search. Without this, lookups are only slower.
    pub fn prepare_lookup_cache(&mut self) {
        const NOWHERE: Entry = Entry { key: 0, kind: u32::MAX, row: 0 };
        if self.lookup_cache.is_needed.get() {
            self.lookup_cache.list.resize(self.flags.len(), Cell::new(NOWHERE));
        }
    }

    /// The position of `id`, if it is living or dying.
    #[inline]
    pub fn readable(&self, id: EntityId) -> Option<u32> {
        self.position(id).filter(|position| !self.has(*position, flag::GONE))
    }

    /// The position of `id`, unless it has been killed.
    #[inline]
    pub fn living(&self, id: EntityId) -> Option<u32> {
        self.position(id).filter(|position| !self.has(*position, flag::KILLED))
    }

    pub fn living_name(&self, id: EntityId) -> Option<&str> {
        self.living(id).map(|position| self.details(position).name.as_str())
    }

    /// The id that `name` has or last had.
    pub fn id_of(&self, name: &str) -> EntityId {
        self.listing.by_name.get(name).map_or_else(|| EntityId::of(name), |key| EntityId::from_key(*key))
    }

    /// The position of the living entity with this name.
    pub fn named(&self, name: &str) -> Option<u32> {
        self.living(self.id_of(name)).filter(|position| self.details(*position).name == name)
    }

    /// The positions of the living entities that have joined the list, in order.
    pub fn positions(&self) -> impl Iterator<Item = u32> {
        (0..self.joined).filter(|position| !self.has(*position, flag::KILLED))
    }

    /// The positions of the living and the dying entities, in order.
    pub fn readable_positions(&self) -> impl Iterator<Item = u32> {
        (0..self.len()).filter(|position| !self.has(*position, flag::GONE))
    }

    /// The positions of the living entities of one kind that have joined the list, in order.
    #[inline]
    pub fn members(&self, kind: usize) -> impl Iterator<Item = u32> {
        let is_member = |position: &u32| *position < self.joined && !self.has(*position, flag::KILLED);
        self.rows_of(kind).iter().copied().filter(is_member)
    }

    /// The positions of all of a kind's rows.
    #[inline]
    pub fn rows_of(&self, kind: usize) -> &[u32] {
        self.listing.members.get(kind).map_or(&[], Vec::as_slice)
    }

    /// Gives the id at a position unless it has been killed, in a way that suits a tight loop.
    #[inline]
    pub fn living_ids(&self) -> impl Fn(u32) -> Option<EntityId> {
        let flags = &self.flags[..];
        let entries = &self.listing.entries[..self.flags.len()];
        move |hint| {
            (flags.get(hint as usize)?.get() & flag::KILLED == 0)
                .then(|| EntityId { key: entries[hint as usize].key, hint })
        }
    }

    /// Collects `readable_positions`, in a way that is fast enough to do whenever the list is compacted.
    pub fn remaining(&self) -> Vec<u32> {
        // This loop has no branch, since scattered dead entities would make one unpredictable.
        let mut positions = vec![0; self.flags.len() - self.gone + 1];
        let mut count = 0;
        for (position, flags) in (0..).zip(&self.flags) {
            positions[count] = position;
            count += usize::from(flags.get() & flag::GONE == 0);
        }
        positions.truncate(count);
        positions
    }

    /// Gives positions to entities, by kind and id. [`Self::describe_next`] must follow for each. It takes many at once
    /// because the atomic operation in `Arc::make_mut` waits for all earlier writes, which miss the CPU caches.
    #[inline]
    pub fn reserve(&mut self, entities: impl IntoIterator<Item = (usize, EntityId)>) {
        let listing = Arc::make_mut(&mut self.listing);
        let mut end = self.details.get().len() as u32..;
        for (kind, id) in entities {
            listing.detail_indexes.extend(listing.vacant.pop().or_else(|| end.next()));
            listing.push(id.key, kind);
        }
    }

    /// Supplies the details and flags of the first entity that `reserve` has added without them, and returns its
    /// position.
    #[inline]
    pub fn describe_next(&mut self, details: Details, flags: u8) -> u32 {
        let position = self.len();
        if details.name != details.origin.lineage && flags & flag::KILLED == 0 {
            let key = self.entry(position).key;
            Arc::make_mut(&mut self.listing).by_name.insert(details.name.clone(), key);
        }
        let all = self.details.get_mut();
        match all.get_mut(self.listing.detail_indexes[position as usize] as usize) {
            Some(vacant) => *vacant = details,
            None => all.push(details),
        }
        self.flags.push(Cell::new(flags));
        position
    }

    /// Keeps only the positions in `order`, in that order. Returns the old rows that each kind's column must select,
    /// and the new position for each old one.
    pub fn select(&mut self, order: &[u32]) -> (Vec<Vec<u32>>, Vec<u32>) {
        let mut moved_to = vec![DROPPED; self.flags.len()];
        for (new, old) in (0..).zip(order) {
            moved_to[*old as usize] = new;
        }
        let listing = Arc::make_mut(&mut self.listing);
        let dropped = listing.detail_indexes.iter().zip(&moved_to).rev().filter(|(_, new)| **new == DROPPED);
        listing.vacant.extend(dropped.map(|(index, _)| index));
        let is_sorted = order.is_sorted();
        gather(&mut listing.entries, order, is_sorted);
        gather(&mut listing.detail_indexes, order, is_sorted);
        gather(&mut self.flags, order, is_sorted);

        let mut rows: Vec<Vec<u32>> =
            listing.members.iter().map(|members| Vec::with_capacity(members.len().min(order.len()))).collect();
        listing.members.iter_mut().for_each(Vec::clear);
        for (new, entry) in (0..).zip(&mut listing.entries) {
            let members = &mut listing.members[entry.kind as usize];
            rows[entry.kind as usize].push(std::mem::replace(&mut entry.row, members.len() as u32));
            members.push(new);
        }
        listing.index_keys(&self.flags);
        let mut by_name = std::mem::take(&mut listing.by_name);
        by_name.retain(|_, key| listing.find(*key).is_some());
        listing.by_name = by_name;
        // The details are moved only once most of their list is unused.
        if listing.vacant.len() > 2 * order.len() {
            gather(self.details.get_mut(), &listing.detail_indexes, false);
            listing.detail_indexes = (0..order.len() as u32).collect();
            listing.vacant = Vec::new();
        }

        self.dying.get_mut().iter_mut().for_each(|position| *position = moved_to[*position as usize]);
        self.lookup_cache.list.clear();
        self.joined = self.len();
        self.gone = self.flags.iter().filter(|flags| flags.get() & flag::GONE != 0).count();
        (rows, moved_to)
    }

    /// An estimate of the memory held, less what is shared with `other`.
    pub fn bytes_beyond(&self, other: Option<&Self>) -> usize {
        /// Each entity has an `Entry`, an index in each of two lists, and its share of the hash table.
        const LISTING: usize = size_of::<Entry>() + 8 + 9;
        let listing = other.is_none_or(|other| !Arc::ptr_eq(&self.listing, &other.listing));
        let details = other.is_none_or(|other| !self.details.is_shared_with(&other.details));
        self.flags.len() * (1 + usize::from(listing) * LISTING) + usize::from(details) * size_of_val(self.details.get())
    }
}
