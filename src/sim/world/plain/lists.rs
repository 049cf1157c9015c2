//! Takes the state of a game of plain functions apart into its *objects*: the top-level fields, and the items of each
//! list, map or slot map that holds structs. For example, `World { player, missiles: Vec<Missile> }` gives `player` and
//! one object for each missile, which the debugger can then treat as entities. It also finds where an object is, for
//! drawing.
//!
//! A *game of plain functions* is one that `tickscope::watch` sets up: one state struct, and functions that change it.
//! Its state comes here as a `Value`, a tree of named fields, in which `Blank` stands for a part that is left out.

use crate::value::{Name, Value, join};

/// A collection that holds no objects and has more bytes than this is *bulk*, which is too costly to look at after
/// every call. This is about 100 numbers.
const BULK_BYTES: usize = 3 << 10;
/// In a longer list, structs that have no position are not taken for objects. They may be the tiles of a map.
const MOST_WITHOUT_A_POSITION: usize = 512;
/// The name of a state that is no struct, and so has no fields to name its objects after.
const WHOLE_STATE: &str = "state";

/// One object, as the state holds it.
#[derive(Clone, PartialEq)]
pub struct FoundObject {
    /// What identifies it, if the collection says: a field's name, a map's key, or a slot with its version.
    pub key: Option<Value>,
    /// Its index in the collection.
    pub index: usize,
    /// The path from the item at `index` to the object. It is empty unless a slot wraps the object.
    pub within: &'static str,
    pub value: Value,
}

impl FoundObject {
    /// Its key, if that is text, as a top-level field's is.
    pub fn name(&self) -> Option<&Name> {
        self.key.as_ref()?.text()
    }
}

/// The objects of one collection.
pub struct FoundList {
    /// The collection's name in reports. It is empty for the top-level fields.
    pub name: Name,
    /// Whether the keys are the game's own, and so worth showing.
    pub is_named: bool,
    pub items: Vec<FoundObject>,
}

/// Looks into one item of a list, which may be a slot that wraps an object. Returns `None` for a free slot, and
/// otherwise the path to the object and the slot's version, if it is a slot. The forms recognised are `{ value, version
/// }` from `slotmap`, `Some((generation, value))` from `generational-arena`, and a plain `Option`, whose version is
/// always `Unit`.
fn occupant(place: &Value) -> Option<(&'static str, Option<&Value>)> {
    match place {
        Value::None => None,
        Value::Struct(slot) if matches!(&slot[..], [(a, _), (b, _)] if a == "value" && b == "version") => {
            (slot[0].1 != Value::None).then(|| ("value", Some(&slot[1].1)))
        }
        Value::Some(inner) => match &**inner {
            Value::Tuple(pair) if matches!(pair[..], [Value::Int(_), _]) => Some(("1", pair.first())),
            _ => Some(("", Some(&Value::Unit))),
        },
        _ => Some(("", None)),
    }
}

/// Whether an item is a thing in the game, and not a number, a name or a message.
fn is_an_object(item: &Value) -> bool {
    match item.bare() {
        Value::Struct(_) | Value::Map(_) => item.children().len() > 0,
        // The components of an entity, where an ECS is saved as a tuple for each.
        Value::Tuple(parts) => parts.iter().any(|part| matches!(part, Value::Some(_) | Value::Struct(_))),
        other => matches!(other, Value::Variant(_)) && position(other).is_some(),
    }
}

/// The first object in a list or a map, if it is a collection of those.
fn first_object(collection: &Value) -> Option<&Value> {
    match collection {
        Value::List(items) => items.iter().find_map(|item| item.at(occupant(item)?.0)),
        Value::Map(entries) => entries.first().map(|(_, value)| value),
        _ => None,
    }
    .filter(|item| is_an_object(item))
}

fn items_of(collection: Value) -> Vec<FoundObject> {
    let in_a_list = |(index, mut place): (usize, Value)| {
        let (within, version) = occupant(&place)?;
        let key = version.map(|version| Value::Tuple(vec![Value::Int(index as i64), version.clone()]));
        Some(FoundObject { key, index, within, value: std::mem::take(place.at_mut(within)?) })
    };
    let in_a_map =
        |(index, (key, value)): (usize, (Value, Value))| FoundObject { key: Some(key), index, within: "", value };
    match collection {
        Value::List(items) => items.into_iter().enumerate().filter_map(in_a_list).collect(),
        Value::Map(entries) => entries.into_iter().enumerate().map(in_a_map).collect(),
        _ => Vec::new(),
    }
}

/// Takes a state apart.
pub struct Splitter<'a> {
    /// Whether the collection of this name has held objects before. An empty one does not show what it is for.
    pub is_known: &'a dyn Fn(&str) -> bool,
    /// The names of the fields that hold bulk. Those that are met are added.
    pub bulk: &'a mut Vec<Name>,
    pub lists: Vec<FoundList>,
}

impl Splitter<'_> {
    /// Returns the top-level fields first, and then each collection. What is left of a field has `Blank` in place of
    /// its collections.
    pub fn split(mut self, state: Value) -> Vec<FoundList> {
        let fields = if let Value::Struct(fields) = state { fields } else { vec![(WHOLE_STATE.into(), state)] };
        let mut items = Vec::with_capacity(fields.len());
        for (index, (name, mut value)) in fields.into_iter().enumerate() {
            let is_a_collection = self.take_lists(&mut value, &name, &name);
            if !is_a_collection {
                items.push(FoundObject { key: Some(Value::Str(name)), index, within: "", value });
            }
        }
        self.lists.insert(0, FoundList { name: Name::default(), is_named: true, items });
        self.lists
    }

    /// Moves the collections of objects out of `value`, which is in the struct field called `field`. Returns whether it
    /// was one itself.
    fn take_lists(&mut self, value: &mut Value, path: &Name, field: &Name) -> bool {
        let contents = value.contents_mut();
        match contents {
            Value::Struct(fields) => {
                for (name, part) in fields.iter_mut().filter(|(_, part)| part.number().is_none()) {
                    self.take_lists(part, &join(path, name), name);
                }
            }
            Value::Tuple(parts) => {
                for (index, part) in parts.iter_mut().enumerate().filter(|(_, part)| part.number().is_none()) {
                    self.take_lists(part, &join(path, itoa::Buffer::new().format(index)), &Name::default());
                }
            }
            Value::List(_) | Value::Map(_) => {
                let is_few = contents.children().len() <= MOST_WITHOUT_A_POSITION;
                let are_objects = |first: &Value| is_few || position(first).is_some();
                if (self.is_known)(path) || first_object(contents).is_some_and(are_objects) {
                    let is_named = matches!(contents, Value::Map(_));
                    let items = items_of(std::mem::replace(contents, Value::Blank));
                    self.lists.push(FoundList { name: path.clone(), is_named, items });
                    return true;
                }
                if !field.is_empty() && field != WHOLE_STATE && contents.bytes() > BULK_BYTES {
                    self.bulk.push(field.clone());
                    *value = Value::Blank;
                }
            }
            _ => {}
        }
        false
    }
}

/// The part of the whole `state` that an object stands for. `list` is the name of its collection.
pub fn locate<'a>(state: &'a mut Value, list: &str, found: &FoundObject) -> Option<&'a mut Value> {
    let is_a_struct = matches!(state, Value::Struct(_));
    if list.is_empty() && !is_a_struct {
        return Some(state);
    }
    let path = if is_a_struct { list } else { list.strip_prefix(WHOLE_STATE)?.trim_start_matches('.') };
    state.at_mut(path)?.child_mut(found.index)?.at_mut(found.within)
}

/// Where an object is: at its own `x` and `y`, or at those of a field with one of the usual names.
pub fn position(object: &Value) -> Option<[f32; 2]> {
    /// In order of preference. `0` is what an enum's variant or a wrapper holds.
    const NAMES: [&str; 11] =
        ["position", "pos", "center", "centre", "location", "loc", "translation", "transform", "rect", "body", "0"];
    let pair = |value: &Value, names: [&str; 2]| {
        let [x, y] = names.map(|name| value.at(name).and_then(Value::number));
        Some([x? as f32, y? as f32])
    };
    pair(object, ["x", "y"]).or_else(|| {
        NAMES.iter().find_map(|name| {
            let (_, part) = object.children().find(|(field, _)| field.eq_ignore_ascii_case(name))?;
            position(part).or_else(|| pair(part, ["0", "1"]).filter(|_| *name != "0"))
        })
    })
}
