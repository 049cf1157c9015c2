//! Records the game's data flow: which kinds of entity and which tasks (such as Bevy systems) read, write, spawn and
//! kill which others. The survey (the traced replay that collects suspected bugs) builds it. Tests ask it whether one
//! piece of code can affect another, so that, for example, a camera that drifts only because the player does is not
//! reported as a second bug.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::check::replay::{WHOLE, top};
use crate::subject::{Actor, Call, Hook};
use crate::value::Name;

/// All entities of one kind, or all tasks of one name. They run the same code, and are one node of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group(u32);

/// A piece of code: one hook of a group, such as the `update` of every `Enemy`.
pub type Site = (Group, Hook);

/// A top-level field of a group. The name `WHOLE` stands for the entire state, and `ALIVE` for which members exist.
pub type GraphSlot = (Group, Name);

/// The data flow between groups.
#[derive(Default)]
pub struct Graph {
    /// Each group, by its name and whether it is a task.
    groups: FxHashMap<(Name, bool), Group>,
    /// The name of each group, by its number.
    names: Vec<Name>,
    /// For each group, those downstream of it.
    reach: Vec<BTreeSet<Group>>,
    /// The code that changed each slot.
    pub writers: BTreeMap<GraphSlot, BTreeSet<Site>>,
    /// The groups that read each slot, each with `true` if it read another entity's field and `false` if its own.
    pub readers: BTreeMap<GraphSlot, BTreeSet<(Group, bool)>>,
    /// The slots that are written in parts, as `pos` is by a write to `pos.x`.
    pub nested: BTreeSet<GraphSlot>,
    /// Pairs of a spawner and the kind that it spawned.
    pub spawns: BTreeSet<(Group, Group)>,
    /// Pairs of a killer and the kind that it killed.
    pub kills: BTreeSet<(Group, Group)>,
    /// Pairs of a group that wrote another entity's field, and that entity's group.
    pub foreign_writes: BTreeSet<(Group, Group)>,
}

fn key(actor: &Actor) -> (Name, bool) {
    (actor.group().clone(), actor.is_task)
}

impl Graph {
    /// The actor's group, which is added if it is new.
    pub fn intern(&mut self, actor: &Actor) -> Group {
        self.intern_name(key(actor))
    }

    /// The same, given the group's name and whether it is a task.
    pub fn intern_name(&mut self, key: (Name, bool)) -> Group {
        *self.groups.entry(key).or_insert_with_key(|(name, _)| {
            self.names.push(name.clone());
            Group(self.names.len() as u32 - 1)
        })
    }

    pub fn group(&self, actor: &Actor) -> Option<Group> {
        self.groups.get(&key(actor)).copied()
    }

    pub fn site(&self, call: &Call) -> Option<Site> {
        Some((self.group(call.actor())?, call.hook))
    }

    pub fn name(&self, group: Group) -> &Name {
        &self.names[group.0 as usize]
    }

    pub fn writers_of(&self, slot: &GraphSlot) -> impl Iterator<Item = Site> + use<'_> {
        self.writers.get(slot).into_iter().flatten().copied()
    }

    /// The slot that holds the field at `path` of `owner`.
    pub fn slot(&self, owner: &Actor, path: &str) -> Option<GraphSlot> {
        Some((self.group(owner)?, top(path)))
    }

    /// Whether any code but that of `call` writes the slot that holds this field.
    pub fn has_another_writer(&self, call: &Call, owner: &Actor, path: &str) -> bool {
        self.slot(owner, path).is_some_and(|slot| self.writers_of(&slot).any(|site| Some(site) != self.site(call)))
    }

    pub fn written_by(&self, group: Group) -> impl Iterator<Item = &GraphSlot> {
        self.writers.iter().filter(move |(_, sites)| sites.iter().any(|site| site.0 == group)).map(|(slot, _)| slot)
    }

    /// The groups that read the slot by name, each with whether it read another entity's.
    pub fn named_readers(&self, slot: &GraphSlot) -> impl Iterator<Item = (Group, bool)> + use<'_> {
        self.readers.get(slot).into_iter().flatten().copied()
    }

    /// The same, plus the groups that borrowed the whole entity and so may have read the slot.
    pub fn readers_of(&self, slot: &GraphSlot) -> impl Iterator<Item = (Group, bool)> + use<'_> {
        self.named_readers(slot).chain(self.named_readers(&(slot.0, WHOLE.into())))
    }

    /// Works out what each group can affect. It must be called before [`Self::reaches`].
    pub fn finish(&mut self) {
        self.reach = (0..self.names.len() as u32).map(|group| self.downstream(Group(group))).collect();
    }

    /// The groups that a difference in what `group` does can spread to.
    fn downstream(&self, group: Group) -> BTreeSet<Group> {
        let mut reached = BTreeSet::new();
        let mut open = vec![group];
        while let Some(group) = open.pop() {
            let own_slots = self.writers.keys().filter(|slot| slot.0 == group);
            let slots = self.written_by(group).chain(own_slots);
            let readers = slots.flat_map(|slot| self.readers_of(slot)).filter(|(_, foreign)| *foreign);
            let acted_on =
                [&self.spawns, &self.kills, &self.foreign_writes].into_iter().flatten().filter(|edge| edge.0 == group);
            let next: Vec<Group> = readers.map(|(reader, _)| reader).chain(acted_on.map(|edge| edge.1)).collect();
            open.extend(next.into_iter().filter(|group| reached.insert(*group)));
        }
        reached
    }

    /// Whether what the group `from` does can change the group `to`. Within one group it can.
    pub fn reaches(&self, from: &Name, to: &Name) -> bool {
        let named = |name: &Name| [false, true].map(|is_task| self.groups.get(&(name.clone(), is_task)).copied());
        let reached = |from: Group| named(to).iter().flatten().any(|to| self.reach[from.0 as usize].contains(to));
        from == to || named(from).into_iter().flatten().any(reached)
    }

    /// Whether one fault could show in both groups: either can change the other, or a third can change both.
    pub fn are_linked(&self, a: &Name, b: &Name) -> bool {
        self.names.iter().any(|cause| self.reaches(cause, a) && self.reaches(cause, b))
    }

    /// The kinds that `group` spawns, and that those spawn in turn.
    pub fn offspring(&self, group: Group) -> BTreeSet<Group> {
        let mut found = BTreeSet::new();
        let mut open = vec![group];
        while let Some(parent) = open.pop() {
            open.extend(self.spawns.iter().filter(|edge| edge.0 == parent && found.insert(edge.1)).map(|edge| edge.1));
        }
        found
    }
}
