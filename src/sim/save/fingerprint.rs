//! Computes a hash for each field of each kind, so that a replay can be compared with its recording after the game's
//! structs have gained, lost or reordered fields. One hash of the whole state would differ as soon as `Player` got a
//! new field, whereas here only the fields that both sides have are compared. Recordings store these hashes, so the
//! exact bits must not change.
//!
//! A *kind* is the type of an entity or a task: a Rust struct or a script. A `Value` is a state as a tree of named
//! fields. Hashes are summed, so that the order of fields does not matter.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use crate::error::Result;
use crate::sim::world::World;
use crate::value::{SerializeMode, Value, hash_text, mix, to_value};

/// Maps the hash of a kind and a field path to the hash of that field's values in all entities or tasks of the kind.
/// The key 0 stands for the loop's own state.
#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint(BTreeMap<u32, u32>);

impl Fingerprint {
    /// Whether the fields that both have are alike.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.0.iter().all(|(field, hash)| other.0.get(field).is_none_or(|other| other == hash))
    }

    /// Reads the text that `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let pair = |word: &str| u64::from_str_radix(word, 16).ok().map(|both| ((both >> 32) as u32, both as u32));
        text.split(' ').map(pair).collect::<Option<_>>().map(Self)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<String> = self.0.iter().map(|(field, hash)| format!("{field:08x}{hash:08x}")).collect();
        f.write_str(&words.join(" "))
    }
}

/// For each field's key, the sum of the hashes of its values so far.
#[derive(Default)]
struct Sums(FxHashMap<u64, u64>);

impl Sums {
    fn note(&mut self, field: u64, hash: u64) {
        let sum = self.0.entry(field).or_default();
        *sum = sum.wrapping_add(hash);
    }

    /// Adds the hash of each leaf of `value` to the sum of its field. `field` is the hash of the path so far, and
    /// `place` tells apart the entities and list items that share a field.
    fn add(&mut self, value: &Value, field: u64, place: u64) {
        match value {
            Value::Struct(fields) => {
                for (name, part) in fields {
                    self.add(part, mix(field, hash_text(name)), place);
                }
            }
            Value::List(items) | Value::Tuple(items) => self.add_each(items.iter().zip(0..), field, place),
            Value::Map(entries) => self.add_each(entries.iter().map(|(key, part)| (part, key.hash(0))), field, place),
            Value::Some(inner) => self.add_each([(&**inner, 0)].into_iter(), field, place),
            Value::Variant(variant) => self.add_each([(&variant.1, hash_text(&variant.0))].into_iter(), field, place),
            leaf => self.note(field, leaf.hash(place)),
        }
    }

    /// Adds the items of a collection, which all count as one field, and a hash of their keys.
    fn add_each<'a>(&mut self, parts: impl Iterator<Item = (&'a Value, u64)>, field: u64, place: u64) {
        let mut keys = place;
        for (part, key) in parts {
            keys = mix(keys, key);
            self.add(part, mix(field, 1), mix(place, key));
        }
        self.note(field, mix(keys, 1));
    }

    /// Reduces a stretch of a long list to its sums while it is serialized, so that a large state takes little memory.
    fn fold(items: &[Value]) -> Value {
        let mut sums = Self::default();
        sums.add_each(items.iter().zip(0..), 0, 0);
        Value::Struct(sums.0.into_iter().map(|(field, sum)| (format_smolstr!("{field:x}"), Value::Big(sum))).collect())
    }
}

impl World {
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let mut sums = Sums::default();
        let mut add = |kind: &str, state: &Value, nth: usize| {
            let is_script = self.catalog().get(kind).is_some_and(|kind| kind.script().is_some());
            let kind = hash_text(kind);
            let place = nth as u64;
            match state {
                // A script's field is hashed whole, since the names inside it may be data, and so unlimited in number.
                Value::Struct(_) | Value::Map(_) => state.children().for_each(|(name, part)| {
                    let field = mix(kind, hash_text(&name));
                    if is_script { sums.note(field, part.hash(place)) } else { sums.add(part, field, place) }
                }),
                other => sums.add(other, kind, place),
            }
        };
        let folded = SerializeMode::Folded(Sums::fold);
        let mut setup = folded.during(|| self.setup_without_entities())?;
        for (nth, task) in setup.tasks.iter_mut().enumerate() {
            add(&task.kind, &std::mem::take(&mut task.state), nth);
        }
        // A game of plain functions has one state struct in place of entities, and that belongs to no kind.
        if let Some(plain_state) = setup.running.as_mut().and_then(|running| running.state.take()) {
            add("", &plain_state, 0);
        }
        // With the game's states taken out, what is left is the loop's own: its clocks, task queues and so on.
        let mut loop_hash = setup.hash_without_entities()?;
        folded.during(|| {
            self.entity_specs().enumerate().try_for_each(|(nth, spec)| -> Result<()> {
                let mut spec = spec?;
                add(&spec.kind, &std::mem::take(&mut spec.state), nth);
                loop_hash = to_value(&spec)?.hash(loop_hash);
                Ok(())
            })
        })?;
        let mut hashes = BTreeMap::from([(0, loop_hash as u32)]);
        for (field, sum) in sums.0 {
            // The lowest bit is set so that no field gets the key 0.
            let hash: &mut u32 = hashes.entry(field as u32 | 1).or_default();
            *hash = hash.wrapping_add(mix(0, sum) as u32);
        }
        Ok(Fingerprint(hashes))
    }
}
