//! The entity list: who is where, under which name, and in what condition.
//!
//! An entity's *position* is its index in the list. The dead keep theirs until enough have gathered to be worth a
//! sweep, so a kill costs constant time on average and the order never changes.

use std::cell::Cell;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use crate::sim::spec::Origin;
use crate::sim::time::{Mark, Tier};
use crate::value::{EntityId, Name};

pub mod flag {
    pub const DISABLED: u8 = 1;
    /// Killed. Its fields can still be read until it is `GONE`.
    pub const KILLED: u8 = 2;
    pub const GONE: u8 = 4;
    /// Its last update is in `Details::last`, and is not its tier's.
    pub const OWN_MARK: u8 = 8;
    pub const SKIPPED: u8 = DISABLED | KILLED;
}

/// What a lookup needs.
#[derive(Clone, Copy)]
pub struct Entry {
    pub key: u64,
    pub kind: u32,
    /// Its index in its kind's column.
    pub row: u32,
}

impl Entry {
    #[inline]
    pub fn seat(self) -> Seat {
        Seat { kind: self.kind, row: self.row }
    }
}

/// Where a state is: in which column, and at which row.
#[derive(Clone, Copy)]
pub struct Seat {
    pub kind: u32,
    pub row: u32,
}

#[derive(Clone, Default)]
pub struct Details {
    pub name: Name,
    pub origin: Origin,
    pub tier: Tier,
    pub phase: u32,
    /// While it is disabled, `time` is the time that it is owed.
    pub last: Mark,
    /// The slot of its own task.
    pub task: Option<u32>,
}

/// The part that most frames leave alone, and that keyframes therefore share.
#[derive(Clone, Default)]
struct Listing {
    entries: Vec<Entry>,
    /// The positions of each kind's rows.
    members: Vec<Vec<u32>>,
    /// Positions alone, so that the table of a large game stays in the caches. A key is its own hash.
    by_key: HashTable<u32>,
    /// Only the names that are not their entity's lineage; the others hash to its key.
    by_name: FxHashMap<Name, u64>,
}

impl Listing {
    #[inline]
    fn find(&self, key: u64) -> Option<u32> {
        self.by_key.find(key, |position| self.entries[*position as usize].key == key).copied()
    }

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
}

/// For each position, the entry that that entity last found for an id with a stale hint, as ids have after a load or a
/// sweep. Most look up the same one in every frame, which then needs no hashing. A clone starts without any.
#[derive(Default)]
struct Shortcuts(Vec<Cell<Entry>>);

impl Clone for Shortcuts {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone, Default)]
pub struct Roster {
    listing: Arc<Listing>,
    details: Arc<Vec<Details>>,
    flags: Vec<u8>,
    joined: u32,
    dying: Vec<u32>,
    gone: usize,
    /// How often `details` has been changed.
    revision: u64,
    shortcuts: Shortcuts,
}

impl Roster {
    #[inline]
    pub fn len(&self) -> u32 {
        self.flags.len() as u32
    }

    /// How many have joined the list. The positions after them have been added, and wait to.
    pub fn joined(&self) -> u32 {
        self.joined
    }

    pub fn join_all(&mut self) {
        self.joined = self.len();
    }

    /// The positions of those that wait for `destroy`, in kill order.
    pub fn dying(&self) -> &[u32] {
        &self.dying
    }

    /// How many positions are held by the destroyed.
    pub fn gone(&self) -> usize {
        self.gone
    }

    pub fn kill(&mut self, position: u32) {
        self.set(position, flag::KILLED, true);
        self.dying.push(position);
    }

    pub fn bury(&mut self, position: u32) {
        self.set(position, flag::GONE, true);
        self.gone += 1;
    }

    pub fn forget_dying(&mut self) {
        self.dying.clear();
    }

    #[inline]
    pub fn flags(&self, position: u32) -> u8 {
        self.flags[position as usize]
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
        &self.details[position as usize]
    }

    #[inline]
    pub fn details_mut(&mut self, position: u32) -> &mut Details {
        self.revision = self.revision.wrapping_add(1);
        &mut Arc::make_mut(&mut self.details)[position as usize]
    }

    /// Takes a copy of the details of its own, if they have changed since `earlier`.
    pub fn unshare_if_changed(&mut self, earlier: &Self) {
        if self.revision != earlier.revision {
            Arc::make_mut(&mut self.details);
        }
    }

    #[inline]
    pub fn has(&self, position: u32, flags: u8) -> bool {
        self.flags[position as usize] & flags != 0
    }

    /// How many entities in a row have no flag at all, from `position` on and up to `most`.
    #[inline]
    pub fn unflagged(&self, position: u32, most: u32) -> u32 {
        let flags = &self.flags[position as usize..][..most as usize];
        let words = flags.as_chunks::<16>().0.iter().take_while(|word| u128::from_ne_bytes(**word) == 0).count();
        (16 * words + flags[16 * words..].iter().take_while(|flags| **flags == 0).count()) as u32
    }

    /// How many in a row are disabled or dead.
    #[inline]
    pub fn skipped(&self, position: u32, most: u32) -> u32 {
        let flags = &self.flags[position as usize..][..most as usize];
        flags.iter().take_while(|flags| **flags & flag::SKIPPED != 0).count() as u32
    }

    #[inline]
    pub fn set(&mut self, position: u32, flags: u8, on: bool) {
        let own = &mut self.flags[position as usize];
        *own = if on { *own | flags } else { *own & !flags };
    }

    /// Where `id` is, even if it is dead.
    #[inline]
    pub fn position(&self, id: EntityId) -> Option<u32> {
        match self.listing.entries.get(id.hint as usize) {
            Some(entry) if entry.key == id.key => Some(id.hint),
            _ => self.listing.find(id.key),
        }
    }

    /// Where the state of `id` is, unless it is gone. The entity at position `asker`, if any, keeps a shortcut to it.
    #[inline]
    pub fn seat(&self, id: EntityId, asker: Option<u32>) -> Option<Seat> {
        let shortcut = asker.and_then(|asker| self.shortcuts.0.get(asker as usize));
        let entry = match shortcut.map(Cell::get) {
            Some(entry) if entry.key == id.key => entry,
            _ => match self.listing.entries.get(id.hint as usize) {
                Some(entry) if entry.key == id.key => *entry,
                _ => self.search(id, shortcut)?,
            },
        };
        let position = || self.listing.members.get(entry.kind as usize)?.get(entry.row as usize);
        (self.gone == 0 || !self.has(*position()?, flag::GONE)).then_some(entry.seat())
    }

    fn search(&self, id: EntityId, shortcut: Option<&Cell<Entry>>) -> Option<Entry> {
        let entry = self.entry(self.listing.find(id.key)?);
        shortcut.inspect(|shortcut| shortcut.set(entry));
        Some(entry)
    }

    /// Gives every entity a shortcut. Lookups are right without this, but slower.
    pub fn prepare_shortcuts(&mut self) {
        const NOWHERE: Entry = Entry { key: 0, kind: u32::MAX, row: 0 };
        self.shortcuts.0.resize(self.flags.len(), Cell::new(NOWHERE));
    }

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

    pub fn named(&self, name: &str) -> Option<u32> {
        self.living(self.id_of(name)).filter(|position| self.details(*position).name == name)
    }

    /// The living entities that have joined the list, in order.
    pub fn positions(&self) -> impl Iterator<Item = u32> {
        (0..self.joined).filter(|position| !self.has(*position, flag::KILLED))
    }

    /// Those of one kind.
    pub fn members(&self, kind: usize) -> impl Iterator<Item = u32> {
        let members = self.listing.members.get(kind).map_or(&[][..], Vec::as_slice);
        members.iter().copied().filter(|position| *position < self.joined && !self.has(*position, flag::KILLED))
    }

    pub fn push(&mut self, kind: usize, details: Details, flags: u8) -> u32 {
        let (position, key) = (self.len(), EntityId::of(&details.origin.lineage).key);
        let listing = Arc::make_mut(&mut self.listing);
        if details.name != details.origin.lineage && flags & flag::KILLED == 0 {
            listing.by_name.insert(details.name.clone(), key);
        }
        Arc::make_mut(&mut self.details).push(details);
        listing.push(key, kind);
        self.flags.push(flags);
        position
    }

    /// Keeps only the positions in `order`, in that order. Returns the old rows that each kind's column must select.
    pub fn select(&mut self, order: &[u32]) -> Vec<Vec<u32>> {
        const DROPPED: u32 = u32::MAX;
        let mut moved_to = vec![DROPPED; self.flags.len()];
        for (new, old) in (0..).zip(order) {
            moved_to[*old as usize] = new;
        }
        let listing = Arc::make_mut(&mut self.listing);
        listing.by_key.retain(|position| {
            *position = moved_to[*position as usize];
            *position != DROPPED
        });
        listing.members.iter_mut().for_each(Vec::clear);
        let mut rows = vec![Vec::new(); listing.members.len()];
        listing.entries = (0..)
            .zip(order)
            .map(|(new, old)| {
                let entry = listing.entries[*old as usize];
                let members = &mut listing.members[entry.kind as usize];
                rows[entry.kind as usize].push(entry.row);
                members.push(new);
                Entry { row: members.len() as u32 - 1, ..entry }
            })
            .collect();
        let mut by_name = std::mem::take(&mut listing.by_name);
        by_name.retain(|_, key| listing.find(*key).is_some());
        listing.by_name = by_name;
        let details = Arc::make_mut(&mut self.details);
        if order.is_sorted() {
            let mut kept = moved_to.iter();
            details.retain(|_| kept.next() != Some(&DROPPED));
        } else {
            *details = order.iter().map(|old| std::mem::take(&mut details[*old as usize])).collect();
        }
        self.flags = order.iter().map(|old| self.flags[*old as usize]).collect();
        self.dying.iter_mut().for_each(|position| *position = moved_to[*position as usize]);
        self.shortcuts.0.clear();
        self.joined = self.len();
        self.gone = self.flags.iter().filter(|flags| **flags & flag::GONE != 0).count();
        rows
    }

    /// An estimate of the memory held, less what is shared with `other`.
    pub fn bytes_beyond(&self, other: Option<&Self>) -> usize {
        const LISTING: usize = size_of::<Entry>() + 4 + 9;
        let listing = other.is_none_or(|other| !Arc::ptr_eq(&self.listing, &other.listing));
        let details = other.is_none_or(|other| !Arc::ptr_eq(&self.details, &other.details));
        self.flags.len() * (1 + usize::from(listing) * LISTING + usize::from(details) * size_of::<Details>())
    }
}
