//! Which kinds and tasks affect which, over a whole run.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::sim::{Hook, Party};
use crate::value::Name;

/// A kind of entity, or the tasks of one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group(u32);

/// A piece of code: one hook of a group.
pub type Site = (Group, Hook);

/// A top-level field of a group. The empty name stands for any field, and [`ALIVE`] for which members there are.
pub type Slot = (Group, Name);

pub const ALIVE: &str = "#";
/// Stands for how much a member has spawned.
pub const SPAWNED: &str = "#spawned";

/// The top-level field that a path lies in.
pub fn top(path: &str) -> Name {
    path.split('.').next().unwrap_or(path).into()
}

#[derive(Default)]
pub struct Graph {
    groups: FxHashMap<(Name, bool), Group>,
    names: Vec<Name>,
    /// Who changed each slot.
    pub writers: BTreeMap<Slot, BTreeSet<Site>>,
    /// Who read each slot, and whether of an entity other than itself.
    pub readers: BTreeMap<Slot, BTreeSet<(Group, bool)>>,
    /// The slots that have parts which change.
    pub nested: BTreeSet<Slot>,
    /// From spawner or killer to kind.
    pub spawns: BTreeSet<(Group, Group)>,
    pub kills: BTreeSet<(Group, Group)>,
    /// Those that wrote a field of an entity other than themselves, and whose.
    pub foreign_writes: BTreeSet<(Group, Group)>,
    /// Those that add tasks, set tiers or the time scale, and the like.
    pub controllers: BTreeSet<Group>,
    /// Those that draw random numbers outside fixed steps, and so more or less often at another rate.
    pub random: BTreeSet<Group>,
}

fn key(party: &Party) -> (Name, bool) {
    (if party.is_task { party.name.clone() } else { party.kind.clone() }, party.is_task)
}

impl Graph {
    pub fn intern(&mut self, party: &Party) -> Group {
        self.intern_name(key(party))
    }

    pub fn intern_name(&mut self, key: (Name, bool)) -> Group {
        *self.groups.entry(key).or_insert_with_key(|(name, _)| {
            self.names.push(name.clone());
            Group(self.names.len() as u32 - 1)
        })
    }

    pub fn group(&self, party: &Party) -> Option<Group> {
        self.groups.get(&key(party)).copied()
    }

    pub fn name(&self, group: Group) -> &Name {
        &self.names[group.0 as usize]
    }

    pub fn writers_of(&self, slot: &Slot) -> impl Iterator<Item = Site> + use<'_> {
        self.writers.get(slot).into_iter().flatten().copied()
    }

    pub fn written_by(&self, group: Group) -> impl Iterator<Item = &Slot> {
        self.writers.iter().filter(move |(_, sites)| sites.iter().any(|site| site.0 == group)).map(|(slot, _)| slot)
    }

    /// Those that read the slot by name, with whether they read another entity's.
    pub fn named_readers(&self, slot: &Slot) -> impl Iterator<Item = (Group, bool)> + use<'_> {
        self.readers.get(slot).into_iter().flatten().copied()
    }

    /// Those that may have read the slot.
    pub fn readers_of(&self, slot: &Slot) -> impl Iterator<Item = (Group, bool)> + use<'_> {
        self.named_readers(slot).chain(self.named_readers(&(slot.0, Name::default())))
    }

    /// The groups that a difference in one entity's `slot` can spread to. Its own is among them only if the
    /// difference can reach another entity of its kind.
    pub fn downstream(&self, slot: &Slot) -> BTreeSet<Group> {
        let mut reached: BTreeSet<Group> =
            self.readers_of(slot).filter(|(_, foreign)| *foreign).map(|(group, _)| group).collect();
        let mut open: Vec<Group> = reached.iter().copied().chain([slot.0]).collect();
        while let Some(group) = open.pop() {
            let readers = self.written_by(group).flat_map(|slot| self.readers_of(slot)).filter(|(_, foreign)| *foreign);
            let acted_on =
                [&self.spawns, &self.kills, &self.foreign_writes].into_iter().flatten().filter(|edge| edge.0 == group);
            let next: Vec<Group> = readers.map(|(reader, _)| reader).chain(acted_on.map(|edge| edge.1)).collect();
            open.extend(next.into_iter().filter(|group| reached.insert(*group)));
        }
        reached
    }

    /// Whether the group's members were never seen to affect anything but themselves.
    pub fn keeps_to_itself(&self, group: Group) -> bool {
        !self.controllers.contains(&group)
            && [&self.spawns, &self.kills, &self.foreign_writes].into_iter().flatten().all(|edge| edge.0 != group)
            && self.written_by(group).flat_map(|slot| self.readers_of(slot)).all(|(_, foreign)| !foreign)
    }

    /// Whether the slot is worked out afresh from other fields: none of those that write it ever read it.
    pub fn is_derived(&self, slot: &Slot) -> bool {
        self.readers_of(slot).all(|(reader, _)| self.writers_of(slot).all(|site| site.0 != reader))
    }

    /// The names of the groups that spawn anything.
    pub fn spawners(&self) -> Vec<Name> {
        self.spawns.iter().map(|(spawner, _)| self.name(*spawner).clone()).collect()
    }

    /// The kinds that `group` spawns, and that those spawn in turn.
    pub fn offspring(&self, group: Group) -> BTreeSet<Group> {
        let (mut found, mut open) = (BTreeSet::new(), vec![group]);
        while let Some(parent) = open.pop() {
            open.extend(self.spawns.iter().filter(|edge| edge.0 == parent && found.insert(edge.1)).map(|edge| edge.1));
        }
        found
    }
}
