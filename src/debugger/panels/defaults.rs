//! Lets the editor offer defaults and enum drop-downs for game types that it knows nothing about, by asking the
//! `Deserialize` of the *kind* (the entity's or task's type). A partial value is deserialized to get its
//! `#[serde(default)]` fields filled in. An unknown variant is deserialized to get serde's list of the valid ones from
//! the error.

use std::collections::BTreeMap;

use crate::engine::Simulation;
use crate::error::{Error, Result};
use crate::scene::Edit;
use crate::value::{Mismatch, Name, Value, join};

/// Puts `partial` at `path` of `state`, lets the kind fill in what is missing, and returns the value at `path`.
fn complete(world: &Simulation, kind: &str, mut state: Value, path: &str, partial: &Value) -> Result<Value, Mismatch> {
    state.set(path, partial.clone());
    let whole = world.complete(kind, &state)?;
    Ok(whole.at(path).unwrap_or(partial).clone())
}

/// Returns `edit` with whatever its value leaves out filled in. It fails if the value does not fit the kind.
pub fn filled_in(world: &Simulation, mut edit: Edit) -> Result<Edit> {
    let (kind, state, path, value) = match &mut edit {
        Edit::SetField { name, path, value } => {
            let id = world.resolve(name)?;
            (world.actor(id).unwrap_or_default().kind, world.state(id).unwrap_or_default(), path.as_str(), value)
        }
        // The empty path stands for the whole state.
        Edit::AddEntity(spec) => (spec.kind.clone(), Value::default(), "", &mut spec.state),
        Edit::AddTask(spec) => (spec.kind.clone(), Value::default(), "", &mut spec.state),
        _ => return Ok(edit),
    };
    *value = complete(world, &kind, state, path, value).map_err(|fault| Error::input(fault.to_string()))?;
    Ok(edit)
}

/// The key under which an enum's variants are kept: its path without list indices, and its present variant. The items
/// of a list are of one type, so they share a key.
pub fn key(path: &str, variant: &str) -> String {
    let parts: Vec<&str> = path.split('.').filter(|part| part.parse::<usize>().is_err()).chain([variant]).collect();
    parts.join(".")
}

/// A cache of the variant names of enum fields, by kind and by the result of `key`.
#[derive(Default)]
pub struct Variants(BTreeMap<(Name, String), Vec<String>>);

impl Variants {
    /// Returns the variant names of each enum in `state`, by the result of `key`.
    pub fn of(&mut self, world: &Simulation, kind: &Name, state: &Value) -> BTreeMap<String, Vec<String>> {
        const MOST: usize = 64;
        let mut found = BTreeMap::new();
        let mut queue = std::collections::VecDeque::from([(Name::default(), state)]);
        while let Some((path, value)) = queue.pop_front().filter(|_| found.len() < MOST) {
            if let Value::Variant(variant) = value.bare() {
                // Serde lists a type's variants when it is given one that it does not know.
                let ask = || {
                    let refusal = complete(world, kind, state.clone(), &path, &Value::variant("?", Value::Unit)).err();
                    refusal.iter().flat_map(|fault| fault.variants).map(ToString::to_string).collect()
                };
                let key = key(&path, &variant.0);
                let names = self.0.entry((kind.clone(), key.clone())).or_insert_with(ask);
                found.entry(key).or_insert_with(|| names.clone());
            }
            let may_hold_an_enum =
                |(_, part): &(Name, &Value)| part.children().len() > 0 || matches!(part.bare(), Value::Variant(_));
            queue.extend(value.children().filter(may_hold_an_enum).map(|(label, part)| (join(&path, &label), part)));
        }
        found
    }
}
