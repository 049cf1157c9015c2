//! Every field of a world, or of one entity, over a run.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::series::{Level, Moment, Series, Slack};
use crate::check::graph::{ALIVE, Graph, Group, SPAWNED, Slot, top};
use crate::sim::{Flicks, Party, World};
use crate::value::{EntityId, Name, Value, hash_text, join, mix};

/// The fields that one track holds, which bounds its memory at some hundreds of megabytes.
pub const MOST_FIELDS: usize = 500_000;
/// The step of a path that stands for a list's length.
const LENGTH: &str = "len()";

/// A leaf of some state; or how many entities a kind has ([`ALIVE`]); or how many the owner has [`SPAWNED`].
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub owner: Party,
    pub path: Name,
    pub slot: Slot,
}

impl Field {
    pub fn is_count(&self) -> bool {
        self.path == ALIVE
    }

    /// The path of the state's own part, where this is a list's length.
    pub fn real_path(&self) -> &str {
        self.path.strip_suffix(LENGTH).map_or(&self.path, |list| list.trim_end_matches('.'))
    }

    pub fn value(&self, world: &World) -> Option<Value> {
        if self.is_count() {
            return Some(Value::Int(world.count_of(&self.owner.kind) as i64));
        }
        if self.path == SPAWNED {
            return world.children_of(self.owner.id).map(Value::from);
        }
        let value = world.state(self.owner.id)?.at(self.real_path())?.clone();
        Some(if self.real_path() == self.path { value } else { Value::Int(value.children().len() as i64) })
    }
}

/// Handles are left out: which new entity got which id is no difference.
fn levels(value: &Value, path: &str, visit: &mut impl FnMut(&str, Level)) {
    if let Some(value) = value.number() {
        return visit(path, Level { value, is_quantity: true });
    }
    match value.contents() {
        Value::Id(_) => {}
        Value::List(_) | Value::Map(_) => {
            visit(&join(path, LENGTH), Level { value: value.children().len() as f64, is_quantity: true });
        }
        _ if value.children().len() == 0 => {
            visit(path, Level { value: (value.hash(0) >> 12) as f64, is_quantity: false });
        }
        _ => {}
    }
    for (label, part) in value.children() {
        if path.is_empty() { levels(part, &label, visit) } else { levels(part, &join(path, &label), visit) }
    }
}

struct Column {
    /// An index into the owners.
    owner: usize,
    path: Name,
    is_quantity: bool,
}

/// The fields that a run starts with, sampled after every frame. What is spawned later is only counted: when and
/// where it appears follows from its spawner, and its own code is judged in a window that starts with it alive.
#[derive(Default)]
pub struct Track {
    only: Option<Field>,
    /// The kinds and tasks whose spawns are counted.
    spawners: Vec<Name>,
    /// The game time of each sample, and its value in each column.
    times: Vec<Flicks>,
    rows: Vec<Vec<f64>>,
    owners: Vec<(Party, Group)>,
    columns: Vec<Column>,
    keys: Vec<u64>,
    index: FxHashMap<u64, usize>,
}

/// The bits that stand in a row for a field which is gone: a NaN that no arithmetic makes.
const ABSENT: u64 = u64::MAX;

fn key(owner: EntityId, path: &str) -> u64 {
    mix(owner.key, hash_text(path))
}

/// What stands in for the owner of a kind's count.
fn population(kind: &Name) -> Party {
    Party { id: EntityId::of(&format!("{ALIVE}{kind}")), name: kind.clone(), kind: kind.clone(), is_task: false }
}

fn each_level(only: Option<&Field>, spawners: &[Name], world: &World, mut visit: impl FnMut(&Party, &str, Level)) {
    let kinds = world.catalog().kinds().iter().map(|kind| &kind.name);
    for kind in kinds.filter(|kind| only.is_none_or(|field| field.is_count() && field.owner.kind == **kind)) {
        visit(&population(kind), ALIVE, Level { value: world.count_of(kind) as f64, is_quantity: true });
    }
    let mut state = |party: &Party, state: &Value| {
        levels(state, "", &mut |path, level| visit(party, path, level));
        if spawners.contains(if party.is_task { &party.name } else { &party.kind }) {
            visit(party, SPAWNED, Level { value: world.children_of(party.id).unwrap_or(0) as f64, is_quantity: true });
        }
    };
    match only {
        Some(field) if field.is_count() => {}
        Some(field) => world.state(field.owner.id).iter().for_each(|own| state(&field.owner, own)),
        None => world.states().for_each(|(party, own)| state(&party, &own)),
    }
}

impl Track {
    /// Of the owner of `field` alone.
    pub fn of_one(field: &Field) -> Self {
        Self { only: Some(field.clone()), ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        self.columns.len() == MOST_FIELDS
    }

    fn add_columns(&mut self, world: &World, graph: &Graph) {
        self.spawners = graph.spawners();
        each_level(self.only.as_ref(), &self.spawners, world, |owner, path, level| {
            if self.owners.last().is_none_or(|(last, _)| last.id != owner.id) {
                // Nothing ever touches what the graph does not know.
                let Some(group) = graph.group(owner).filter(|_| self.columns.len() < MOST_FIELDS) else { return };
                self.owners.push((owner.clone(), group));
            }
            if self.columns.len() < MOST_FIELDS {
                self.index.insert(key(owner.id, path), self.keys.len());
                self.keys.push(key(owner.id, path));
                self.columns.push(Column {
                    owner: self.owners.len() - 1,
                    path: path.into(),
                    is_quantity: level.is_quantity,
                });
            }
        });
    }

    /// Calls `visit` with each level of `world` that has a column.
    fn each_column(&self, world: &World, mut visit: impl FnMut(usize, Level)) {
        // Fields mostly come in the order of the columns, and a lookup in a large table misses the cache.
        let mut next = 0;
        each_level(self.only.as_ref(), &self.spawners, world, |owner, path, level| {
            let key = key(owner.id, path);
            let found = if self.keys.get(next) == Some(&key) { Some(next) } else { self.index.get(&key).copied() };
            if let Some(at) = found.filter(|at| self.columns[*at].is_quantity == level.is_quantity) {
                next = at + 1;
                visit(at, level);
            }
        });
    }

    pub fn sample(&mut self, world: &World, graph: &Graph) {
        if self.rows.is_empty() {
            self.add_columns(world, graph);
        }
        let mut row = vec![f64::from_bits(ABSENT); self.columns.len()];
        self.each_column(world, |at, level| row[at] = level.value);
        self.rows.push(row);
        self.times.push(world.time());
    }

    /// Up to the first sample that lacks it.
    fn column(&self, at: usize) -> Series<'_> {
        let values = self.rows.iter().map(|row| row[at]).take_while(|value| value.to_bits() != ABSENT);
        Series { times: &self.times, values: values.collect(), is_quantity: self.columns[at].is_quantity }
    }

    pub fn series(&self, owner: EntityId, path: &str) -> Option<Series<'_>> {
        self.index.get(&key(owner, path)).map(|at| self.column(*at))
    }

    pub fn field(&self, at: usize) -> Field {
        let Column { owner, path, .. } = &self.columns[at];
        let (owner, group) = &self.owners[*owner];
        Field { owner: owner.clone(), path: path.clone(), slot: (*group, top(path)) }
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        (0..self.columns.len()).map(|at| self.field(at))
    }

    /// Calls `found` with the column of each field of `world` that strays, and how far.
    pub fn strays(&self, world: &World, slack: Slack, mut found: impl FnMut(usize, f64)) {
        let Some(moment) = Moment::new(&self.times, world.time(), slack) else { return };
        let around = &self.rows[moment.outer.0..=moment.outer.1];
        self.each_column(world, |at, level| {
            let (first, last) = (around[0][at], around[around.len() - 1][at]);
            let is_between = level.is_quantity && (first.min(last)..=first.max(last)).contains(&level.value);
            if !is_between && first != level.value && last.to_bits() != ABSENT {
                let ratio = self.column(at).ratio(moment, level);
                if ratio.abs() > 1.0 {
                    found(at, ratio);
                }
            }
        });
    }

    /// How far `other` strays in one field after each of its frames, by game time.
    pub fn ratios(&self, other: &Self, field: &Field, slack: Slack) -> BTreeMap<Flicks, f64> {
        let [Some(own), Some(other)] = [self, other].map(|track| track.series(field.owner.id, &field.path)) else {
            return BTreeMap::new();
        };
        other
            .points()
            .filter_map(|(time, level)| Some((time, own.ratio(Moment::new(&self.times, time, slack)?, level))))
            .collect()
    }
}
