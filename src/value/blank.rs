//! Fills in the required fields that a value lacks, so that the editor can add an entity or choose an enum variant
//! without knowing the game's types. Each such field is given `Value::Blank`, which deserializes as the simplest value
//! of any type: 0, `false`, `None` or an empty list.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Mismatch, Value, covers, read_state};

/// Reads `value` as a `T`, with every required field that it lacks at its simplest value.
///
/// Fields are added one at a time as serde misses them, so that the type's own defaults apply wherever it has any.
pub fn complete<T: Serialize + DeserializeOwned>(value: &Value) -> Result<T, Mismatch> {
    /// A recursive type would otherwise be filled in for ever.
    const MOST_FIELDS: usize = 1000;
    let mut value = value.clone();
    for _ in 0..MOST_FIELDS {
        let fault = match read_state(&value) {
            Ok(whole) => return Ok(whole),
            Err(fault) => fault,
        };
        // Serde took the field that was just added to a blank enum for a variant's name, and `fault.variants` lists the
        // real ones. The first that needs no data is chosen, or else the very first, with blank data.
        let path = fault.dotted_path();
        let is_filled_in =
            |part: &Value| matches!(part, Value::Struct(fields) if matches!(fields[..], [(_, Value::Blank)]));
        if let Some(first) = fault.variants.first().filter(|_| value.at(&path).is_some_and(is_filled_in)) {
            let with = |name: &str, payload: Value| {
                let mut value = value.clone();
                value.set(&path, Value::variant(name, payload));
                value
            };
            let fits =
                |value: &Value| read_state::<T>(value).err().is_none_or(|error| !covers(&path, &error.dotted_path()));
            let mut units = fault.variants.iter().map(|name| with(name, Value::Unit));
            value = units.find(fits).unwrap_or_else(|| with(first, Value::Blank));
            continue;
        }
        let (Some(missing), Some(part)) = (fault.missing, value.at_mut(&path)) else {
            return Err(fault);
        };
        match part.contents_mut() {
            Value::Struct(fields) => fields.push((missing.into(), Value::Blank)),
            Value::Map(entries) => entries.push((Value::Str(missing.into()), Value::Blank)),
            empty => *empty = Value::Struct(vec![(missing.into(), Value::Blank)]),
        }
    }
    read_state(&value)
}
