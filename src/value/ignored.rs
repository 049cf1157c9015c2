//! Finds the fields of a game's state that serde silently ignored, so that `helth: 5` in a scene file is reported as a
//! typo. Under `flatten`, `tag` and `untagged`, serde does not say which fields it expects, so a misspelt one cannot be
//! refused while it is read. Instead, the result is serialized again and compared with the input.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Mismatch, Name, Value, hash_text, mix};
use crate::words;

/// Returns an error for each field of `given` that had no effect on the state deserialized from it. `written` is that
/// state serialized again, and `reread` makes the same round trip with another value.
///
/// A field that `written` lacks may still have been read, under an alias or with `skip_serializing_if`. So it is given
/// a second time, with nonsense in it: a type that knows the field refuses that.
pub fn ignored_fields(given: &Value, written: &Value, reread: impl Fn(&Value) -> Option<Value>) -> Vec<Mismatch> {
    let mut search = Search::default();
    search.compare(given, written);
    let is_ignored =
        |suspect: &Suspect| suspect.repeated_in(given).and_then(|copy| reread(&copy)).as_ref() == Some(written);
    search.suspects.into_iter().filter(is_ignored).map(|suspect| suspect.fault(given)).collect()
}

/// A field that is in the input but not in the serialized state, and so may have been ignored.
struct Suspect<'a> {
    /// The path to the struct or map that holds the field, as the index of a child at each level.
    holder: Vec<usize>,
    name: Name,
    /// That struct or map in the serialized state. Its field names are offered as corrections.
    written: &'a Value,
}

/// A walk over the input and the serialized state side by side, which collects suspects.
#[derive(Default)]
struct Search<'a> {
    path: Vec<usize>,
    suspects: Vec<Suspect<'a>>,
    /// Hashes of the suspects so far. Testing one deserializes the whole state, so where many items of a list have the
    /// same fields, only the first is tested.
    seen: FxHashSet<u64>,
}

fn has_fields(value: &Value) -> bool {
    matches!(value.contents(), Value::Struct(_) | Value::Map(_))
}

impl<'a> Search<'a> {
    /// Notes the fields of `given` that `written` lacks, at any depth. Where the two are spelt too differently to be
    /// matched, all fields become suspects, which costs only time.
    fn compare(&mut self, given: &Value, written: &'a Value) {
        static NOTHING: Value = Value::Unit;
        if given.children().len() == 0 || given == written {
            return;
        }
        let mut parts: FxHashMap<Name, &Value> = written.children().collect();
        // A variant may be given as a map from its name to its data.
        if let Value::Variant(variant) = written.bare() {
            parts.entry(variant.0.clone()).or_insert(variant.1.data());
        }
        // `shape` hashes the field names on both sides, so that alike items of a list share their suspects.
        let labels = given.children().chain(written.children()).map(|(label, _)| hash_text(&label));
        let shape = if has_fields(given) { labels.fold(0, mix) } else { 0 };
        for (index, (name, part)) in given.children().enumerate() {
            let counterpart = parts.get(&name).copied();
            if counterpart.is_none() && has_fields(given) && self.seen.insert(mix(shape, index as u64)) {
                self.suspects.push(Suspect { holder: self.path.clone(), name, written });
            }
            self.path.push(index);
            self.compare(part, counterpart.unwrap_or(&NOTHING));
            self.path.pop();
        }
    }
}

impl Suspect<'_> {
    /// A copy of `given` in which this field appears a second time, with a nonsense value.
    fn repeated_in(&self, given: &Value) -> Option<Value> {
        let nonsense = Value::List(vec![Value::Bool(true), Value::Str("?".into())]);
        let mut copy = given.clone();
        match self.holder.iter().try_fold(&mut copy, |value, index| value.child_mut(*index))?.contents_mut() {
            Value::Struct(fields) => fields.push((self.name.clone(), nonsense)),
            Value::Map(entries) => {
                let key = entries.iter().find(|(key, _)| key.label() == self.name)?.0.clone();
                entries.push((key, nonsense));
            }
            _ => return None,
        }
        Some(copy)
    }

    /// The "unknown field" error for this field.
    fn fault(self, given: &Value) -> Mismatch {
        let mut path = Vec::new();
        let mut value = given;
        for index in self.holder {
            let Some((label, part)) = value.children().nth(index) else { break };
            path.push(if has_fields(value) { label.as_str().into() } else { index.into() });
            value = part;
        }
        path.push(self.name.as_str().into());
        let known: Vec<Name> = self.written.children().map(|(label, _)| label).collect();
        let message = words::unknown("field", &self.name, known.iter().map(Name::as_str));
        Mismatch { path, points_at_the_name: true, unknown: Some(self.name), ..Mismatch::new(message) }
    }
}
