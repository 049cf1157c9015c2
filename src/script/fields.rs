//! The getters, setters and methods that let a Rhai script use a handle (an `EntityId`, such as `this`) as a map of
//! that entity's fields, as in `this.hp -= 1` or `other.items.push(key)`. The state stays in the world, where each
//! access can be traced. The functions are registered with Rhai here, and `access` does the reading and writing.
//!
//! A `Part` is the address of a field or of something inside one, and a `FieldRef` stands for an array or a map there,
//! without a copy. A `Usage` says what the script does next with what it reads. `At` is Rhai's call context.

use std::any::TypeId;

use rhai::{Array, Dynamic, Engine, EvalAltResult, ImmutableString, Map, Position};

use super::access::{self, FieldRef};
use super::convert::{float, name_of, to_dynamic, to_value};
use super::loan::{At, ScriptResult, with_cx};
use super::usage::{End, Usage};
use crate::error::{Error, Result};
use crate::limits::script as limit;
use crate::sim::{Assignment, Part};
use crate::value::{EntityId, Name, Value};

/// Searching this many of a map's keys takes about as long as one Rhai operation.
const KEYS_PER_OPERATION: usize = 32;

/// One step into a map or an array.
#[derive(Clone, Copy)]
enum FieldKey<'a> {
    Name(&'a str),
    Index(i64),
}

impl FieldKey<'_> {
    /// The index of this key among `holder`'s children. `None` for a key that a map lacks. A negative index counts from
    /// the end.
    fn find(self, holder: &Value) -> Result<Option<usize>> {
        match (self, holder.bare()) {
            (Self::Name(name), Value::Struct(fields)) => {
                let _ = access::spend(fields.len() / KEYS_PER_OPERATION);
                Ok(fields.iter().position(|(key, _)| key == name))
            }
            (Self::Index(index), Value::List(items) | Value::Tuple(items)) => {
                let from_start = if index < 0 { index + items.len() as i64 } else { index };
                let outside = || {
                    Error::game(EvalAltResult::ErrorArrayBounds(items.len(), index as _, Position::NONE).to_string())
                };
                usize::try_from(from_start).ok().filter(|index| *index < items.len()).map(Some).ok_or_else(outside)
            }
            (Self::Name(name), _) => Err(Error::game(format!("an array has no field `{name}`"))),
            (Self::Index(index), _) => Err(Error::game(format!("a map's keys are strings, and `{index}` is a number"))),
        }
    }
}

/// Reads a top-level field, trying first the fast path for a float of the running entity.
#[inline]
fn get_field(id: EntityId, field: &str, usage: Usage, position: Position) -> ScriptResult<Dynamic> {
    if usage.end != End::ScriptMethod
        && let Some(number) = access::own_float(id, field, false, |value| to_dynamic(value))
    {
        return Ok(number);
    }
    get_any_field(id, field, usage, position)
}

/// The general path of `get_field`, kept out of line so that the fast path stays small.
#[inline(never)]
fn get_any_field(id: EntityId, field: &str, usage: Usage, position: Position) -> ScriptResult<Dynamic> {
    let part = Part::field(id, field.into());
    access::read_part(&part, position, |cx, value| match value {
        Some(value) => Ok(access::getter_result(cx, &part, value, usage, position)),
        None if usage.is_optional => Ok(Dynamic::UNIT),
        None => Err(cx.no_such_field(id, &part.field)),
    })
}

/// Writes a top-level field, trying first the fast path for a float of the running entity.
#[inline]
fn set_field(id: EntityId, field: &str, new: &Dynamic, position: Position) -> ScriptResult<()> {
    let number = float(new).filter(|number| !number.is_nan());
    let is_done = number.and_then(|number| access::own_float(id, field, true, |value| *value = Value::Float(number)));
    // After `this.pos.x = 1`, Rhai also assigns `pos` back. That is a `FieldRef`, whose change is already made.
    if is_done.is_some() || new.is::<FieldRef>() {
        return Ok(());
    }
    access::write_back_copies()?;
    access::replace(&Part::field(id, field.into()), position, new)
}

/// Reads an element of an array, or an entry of a map, that is inside a state.
fn get_inner(FieldRef { part, usage }: &FieldRef, key: FieldKey, position: Position) -> ScriptResult<Dynamic> {
    access::read_part(part, position, |cx, holder| {
        let holder = holder.unwrap_or(&Value::Unit);
        match (key, holder.bare()) {
            (FieldKey::Name("len"), Value::List(items) | Value::Tuple(items)) => Ok(Dynamic::from(items.len() as i64)),
            (FieldKey::Name("is_empty"), Value::List(items) | Value::Tuple(items)) => Ok(items.is_empty().into()),
            _ if let Some(index) = key.find(holder)?
                && let Some(value) = holder.child(index) =>
            {
                let usage = Usage { steps: usage.steps.saturating_sub(1), ..*usage };
                Ok(access::getter_result(cx, &part.child(index), value, usage, position))
            }
            _ => Ok(Dynamic::UNIT),
        }
    })
}

/// Writes an element of an array, or an entry of a map, that is inside a state. Assigning to a new key adds it.
fn set_inner(holder: &FieldRef, key: FieldKey, new: &Dynamic, position: Position) -> ScriptResult<()> {
    let FieldRef { part, usage } = holder;
    if new.is::<FieldRef>() {
        return Ok(());
    }
    // After a method call, Rhai assigns back what it read, which may be a length or the `()` of a missing key. That
    // must neither fail nor add a key.
    let is_assignment = usage.end == End::Value;
    let found = access::read_part(part, position, |_, holder| {
        key.find(holder.unwrap_or(&Value::Unit)).or_else(|error| if is_assignment { Err(error) } else { Ok(None) })
    })?;
    match (found, key) {
        (Some(index), _) => access::replace(&part.child(index), position, new),
        (None, FieldKey::Name(name)) if is_assignment => access::assign(part, position, |holder| {
            check_room(holder)?;
            Ok(Assignment::Add(Some(name.into()), to_value(new, None, part.inner.len() + 1)?))
        }),
        _ => Ok(()),
    }
}

/// Refuses to add to an array or a map that has reached the limit on items.
fn check_room(holder: Option<&Value>) -> Result<()> {
    let is_full = holder.is_some_and(|holder| holder.children().len() >= limit::ITEMS);
    if is_full { Err(Error::game(format!("this would pass the limit of {} items", limit::ITEMS))) } else { Ok(()) }
}

/// Registers a getter and a setter for one field name, on handles and on the maps inside a state.
pub fn register_field(engine: &mut Engine, field: &str) {
    let id = |handle: &Dynamic| handle.read_lock::<EntityId>().map(|id| *id).unwrap_or_default();
    let handle = TypeId::of::<EntityId>();
    let any = TypeId::of::<Dynamic>();
    // These are the names under which Rhai looks for a getter and a setter.
    let getter = format!("get${field}");
    let setter = format!("set${field}");
    let name = Name::from(field);
    let field_name = name.clone();
    engine.register_raw_fn(&getter, [handle], move |at, arguments| {
        get_field(id(arguments[0]), &field_name, access::usage(at.call_position(), false), at.call_position())
    });
    // A setter for any type is found only after a search, so floats get one of their own.
    for value_type in [TypeId::of::<f64>(), any] {
        let field_name = name.clone();
        engine.register_raw_fn(&setter, [handle, value_type], move |at, arguments| {
            set_field(id(arguments[0]), &field_name, arguments[1], at.call_position())
        });
    }
    let field_name = name.clone();
    engine.register_fn(&getter, move |at: At, field_ref: &mut FieldRef| {
        get_inner(field_ref, FieldKey::Name(&field_name), at.call_position())
    });
    engine.register_raw_fn(&setter, [TypeId::of::<FieldRef>(), any], move |at, arguments| {
        let field_ref = arguments[0].read_lock::<FieldRef>();
        field_ref
            .map_or(Ok(()), |field_ref| set_inner(&field_ref, FieldKey::Name(&name), arguments[1], at.call_position()))
    });
}

pub fn register(engine: &mut Engine) {
    indexers(engine);
    list_methods(engine);
    map_methods(engine);
    names(engine);
}

/// Registers `x[key]` for handles, and for the arrays and maps inside a state.
fn indexers(engine: &mut Engine) {
    engine
        .register_type_with_name::<FieldRef>("array or map")
        .register_indexer_get(|at: At, id: &mut EntityId, field: &str| {
            get_field(*id, field, access::usage(at.call_position(), true), at.call_position())
        })
        .register_indexer_set(|at: At, id: &mut EntityId, field: &str, new: Dynamic| {
            set_field(*id, field, &new, at.call_position())
        })
        .register_indexer_get(|at: At, field_ref: &mut FieldRef, name: &str| {
            get_inner(field_ref, FieldKey::Name(name), at.call_position())
        })
        .register_indexer_get(|at: At, field_ref: &mut FieldRef, index: i64| {
            get_inner(field_ref, FieldKey::Index(index), at.call_position())
        })
        .register_indexer_set(|at: At, field_ref: &mut FieldRef, name: &str, new: Dynamic| {
            set_inner(field_ref, FieldKey::Name(name), &new, at.call_position())
        })
        .register_indexer_set(|at: At, field_ref: &mut FieldRef, index: i64, new: Dynamic| {
            set_inner(field_ref, FieldKey::Index(index), &new, at.call_position())
        });
}

/// Registers the methods that work on an array in the state without copying it.
fn list_methods(engine: &mut Engine) {
    fn len(at: &At, field_ref: &FieldRef) -> ScriptResult<usize> {
        access::read_part(&field_ref.part, at.call_position(), |_, list| {
            Ok(list.map_or(0, |list| list.children().len()))
        })
    }
    engine
        .register_fn("len", |at: At, field_ref: &mut FieldRef| len(&at, field_ref).map(|len| len as i64))
        .register_fn("is_empty", |at: At, field_ref: &mut FieldRef| len(&at, field_ref).map(|len| len == 0))
        .register_fn("push", |at: At, FieldRef { part, .. }: &mut FieldRef, item: Dynamic| {
            access::assign(part, at.call_position(), |list| {
                check_room(list)?;
                Ok(Assignment::Add(None, to_value(&item, None, part.inner.len() + 1)?))
            })
        })
        .register_fn("pop", |at: At, field_ref: &mut FieldRef| -> ScriptResult<Dynamic> {
            let Some(last) = len(&at, field_ref)?.checked_sub(1) else { return Ok(Dynamic::UNIT) };
            let to_copy = FieldRef { usage: Usage::default(), ..field_ref.clone() };
            let item = get_inner(&to_copy, FieldKey::Index(last as i64), at.call_position())?;
            access::assign(&field_ref.part.child(last), at.call_position(), |_| Ok(Assignment::Remove)).map(|()| item)
        });
}

/// The names of an entity's fields, sorted as a Rhai map's keys are.
fn keys(id: EntityId) -> ScriptResult<Vec<Name>> {
    access::write_back_copies()?;
    let mut keys = with_cx(|cx| cx.field_names(id))?;
    keys.sort();
    access::spend(keys.len()).map(|()| keys)
}

/// A copy of a field, or `()` if there is no such field.
fn copy(id: EntityId, field: &str, position: Position) -> ScriptResult<Dynamic> {
    get_field(id, field, Usage { is_optional: true, ..Usage::default() }, position)
}

fn remove(id: EntityId, field: &str, position: Position) -> ScriptResult<Dynamic> {
    let old = copy(id, field, position)?;
    access::assign(&Part::field(id, field.into()), position, |_| Ok(Assignment::Remove)).map(|()| old)
}

fn mix_in(id: EntityId, fields: &Map, position: Position) -> ScriptResult<()> {
    fields.iter().try_for_each(|(field, value)| set_field(id, field, value, position))
}

/// Replaces an entity's whole state with `fields`, as `this = #{…}` does.
pub fn replace_state(id: EntityId, fields: &Map, position: Position) -> ScriptResult<()> {
    for field in keys(id)?.iter().filter(|field| !fields.contains_key(field.as_str())) {
        access::assign(&Part::field(id, field.clone()), position, |_| Ok(Assignment::Remove))?;
    }
    mix_in(id, fields, position)
}

/// Gives handles the methods of Rhai's maps.
fn map_methods(engine: &mut Engine) {
    engine
        .register_fn("contains", |id: EntityId, field: &str| {
            access::write_back_copies().and_then(|()| with_cx(|cx| cx.has_field(id, field)))
        })
        .register_fn("len", |id: EntityId| keys(id).map(|keys| keys.len() as i64))
        .register_fn("is_empty", |id: EntityId| keys(id).map(|keys| keys.is_empty()))
        .register_fn("keys", |id: EntityId| {
            keys(id).map(|keys| keys.iter().map(|key| key.as_str().into()).collect::<Array>())
        })
        .register_fn("values", |at: At, id: EntityId| -> ScriptResult<Array> {
            keys(id)?.iter().map(|field| copy(id, field, at.call_position())).collect()
        })
        .register_fn("get", |at: At, id: EntityId, field: &str| copy(id, field, at.call_position()))
        .register_fn("set", |at: At, id: EntityId, field: &str, new: Dynamic| {
            set_field(id, field, &new, at.call_position())
        })
        .register_fn("remove", |at: At, id: EntityId, field: &str| remove(id, field, at.call_position()))
        .register_fn("clear", |at: At, id: EntityId| replace_state(id, &Map::new(), at.call_position()))
        .register_fn("fill_with", |at: At, id: EntityId, mut fields: Map| {
            keys(id)?.iter().for_each(|field| _ = fields.remove(field.as_str()));
            mix_in(id, &fields, at.call_position())
        });
    for name in ["mixin", "+="] {
        engine.register_fn(name, |at: At, id: &mut EntityId, fields: Map| mix_in(*id, &fields, at.call_position()));
    }
}

/// Whether two maps or two arrays are equal. Their names, as `Chase` in `Chase(speed: 2)`, count only if both have one.
fn are_equal(at: &At, a: &Dynamic, b: &Dynamic) -> ScriptResult<bool> {
    let all_equal = |pairs: &mut dyn Iterator<Item = (&Dynamic, &Dynamic)>| {
        for (a, b) in pairs {
            let is_equal = match at.call_native_fn_raw("==", true, &mut [&mut a.clone(), &mut b.clone()]) {
                // Rhai has no `==` for most pairs of different types.
                Err(_) if a.type_id() != b.type_id() => false,
                result => result?.as_bool().unwrap_or(false),
            };
            if !is_equal {
                return Ok(false);
            }
        }
        Ok(true)
    };
    if name_of(a).zip(name_of(b)).is_some_and(|(a, b)| a != b) {
        Ok(false)
    } else if let Some((a, b)) = a.read_lock::<Map>().zip(b.read_lock::<Map>()) {
        if a.keys().eq(b.keys()) { all_equal(&mut a.values().zip(b.values())) } else { Ok(false) }
    } else if let Some((a, b)) = a.read_lock::<Array>().zip(b.read_lock::<Array>()).filter(|(a, b)| a.len() == b.len())
    {
        all_equal(&mut a.iter().zip(b.iter()))
    } else {
        Ok(false)
    }
}

/// Registers `variant`, which gives the name that a value was written with, and `==` and `!=` that compare such names.
fn names(engine: &mut Engine) {
    engine.register_fn("variant", |value: Dynamic| -> ImmutableString {
        name_of(&value).map_or_else(|| value.into_immutable_string().unwrap_or_default(), |name| name.as_str().into())
    });
    for container in [TypeId::of::<Map>(), TypeId::of::<Array>()] {
        for (operator, wanted) in [("==", true), ("!=", false)] {
            engine.register_raw_fn(operator, [container; 2], move |at, arguments| {
                Ok(are_equal(&at, arguments[0], arguments[1])? == wanted)
            });
        }
    }
}
