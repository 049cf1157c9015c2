//! Converts between `Value`, in which entities' state is kept, and Rhai's `Dynamic`, which scripts work with. The
//! getters and setters use it on every read and write, and `script_state` prepares the state that a scene gives a
//! scripted *kind* (a type of entity).
//!
//! A `Value` is a tree that keeps serde's forms, such as tuples, variants and `Some`. Scripts see only numbers,
//! strings, arrays and maps, so a write takes the rest from the old value: `[1, 2]` written over `Some((0, 0))` is
//! stored as `Some((1, 2))`. `Variant` and `Named` hold a name and its data, and `Big` is an integer above `i64::MAX`.

use std::cell::RefCell;

use rhai::{Array, Dynamic, ImmutableString, Map};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::limits::STATE_NESTING;
use crate::value::{EntityId, Mismatch, Name, Value, hash_text};

// The casts in this module compile with any width of number, so that this is the only error that a user sees.
const _: () = assert!(
    size_of::<rhai::FLOAT>() == 8 && size_of::<rhai::INT>() == 8,
    "tickscope's scripts need 64-bit numbers: turn off Rhai's `f32_float` and `only_i32`, or tickscope's `script`"
);

thread_local! {
    /// The names of named maps and arrays, by Rhai tag. A value carries the hash of its name as its tag, which copies
    /// keep and `keys()` does not show.
    static NAMES: RefCell<FxHashMap<i64, Name>> = RefCell::default();
}

/// The name that a map or an array was written with, as `Chase` in `Chase(speed: 2)`.
pub fn name_of(dynamic: &Dynamic) -> Option<Name> {
    let tag = dynamic.read_lock::<Dynamic>()?.tag();
    if tag == 0 { None } else { NAMES.with_borrow(|names| names.get(&tag.into()).cloned()) }
}

/// The value if it is a float. `None` for anything else, including an integer.
#[inline]
#[expect(clippy::unnecessary_cast, reason = "see the assertion")]
pub fn float(dynamic: &Dynamic) -> Option<f64> {
    dynamic.as_float().ok().map(|n: rhai::FLOAT| n as f64)
}

/// The value as a float, whether it is a float or an integer.
#[inline]
pub fn as_number(dynamic: &Dynamic) -> Option<f64> {
    float(dynamic).or_else(|| dynamic.as_int().ok().map(|n| n as f64))
}

/// An argument that must be a number.
pub fn number(argument: &Dynamic) -> Result<f64> {
    as_number(argument).ok_or_else(|| Error::game(format!("expected a number, found `{argument:?}`")))
}

/// Copies a value for a script. A Rust kind's enum shows as its variant's name, or as a map from that name to its data.
pub fn to_dynamic(value: &Value) -> Dynamic {
    match value {
        Value::Float(n) => Dynamic::from_float(*n as rhai::FLOAT),
        Value::Int(n) => Dynamic::from_int(*n as rhai::INT),
        Value::Bool(b) => (*b).into(),
        Value::F32(_) | Value::Big(_) | Value::Written(_) => Dynamic::from(value.number().unwrap_or(f64::NAN)),
        Value::Str(text) => text.as_str().into(),
        Value::Id(id) => Dynamic::from(*id),
        Value::Unit | Value::None | Value::Blank => Dynamic::UNIT,
        Value::Some(inner) => to_dynamic(inner),
        Value::List(items) | Value::Tuple(items) => items.iter().map(to_dynamic).collect::<Array>().into(),
        Value::Struct(_) | Value::Map(_) => {
            value.children().map(|(name, part)| (name.as_str().into(), to_dynamic(part))).collect::<Map>().into()
        }
        Value::Named(named) => {
            let mut dynamic = to_dynamic(&named.1);
            // The low bit is set because the tag 0 means that there is no name.
            dynamic.set_tag((hash_text(&named.0) | 1) as _);
            NAMES.with_borrow_mut(|names| names.insert(dynamic.tag().into(), named.0.clone()));
            dynamic
        }
        Value::Variant(variant) => match &variant.1 {
            Value::Unit => variant.0.as_str().into(),
            payload => Map::from([(variant.0.as_str().into(), to_dynamic(payload.data()))]).into(),
        },
    }
}

/// Converts a script's value to state. `old` is the value being replaced, `depth` levels inside a field. What a script
/// cannot see of it, such as the order of fields and the Rust types, is kept, so that `to_value(to_dynamic(old), old)`
/// is `old`.
#[inline]
pub fn to_value(dynamic: &Dynamic, old: Option<&Value>, depth: usize) -> Result<Value> {
    match (float(dynamic), old) {
        (Some(n), Some(Value::Float(_)) | None) => Ok(Value::Float(n)),
        _ => convert_nested(dynamic, old, depth),
    }
}

/// The general, recursive case of `to_value`.
fn convert_nested(dynamic: &Dynamic, old: Option<&Value>, depth: usize) -> Result<Value> {
    if depth > STATE_NESTING {
        return Err(Error::game(format!("state nests deeper than the limit of {STATE_NESTING}")));
    }
    // If the script has written back what it saw, keep the old value, whose type may be more exact.
    let or_old =
        |new: Value, looks_alike: &dyn Fn(&Value) -> bool| old.filter(|old| looks_alike(old)).cloned().unwrap_or(new);
    let value = if dynamic.is_unit() {
        or_old(Value::None, &|old| matches!(old.bare(), Value::Unit | Value::None))
    } else if let Some(Value::Some(inner)) = old {
        Value::Some(convert_nested(dynamic, Some(inner), depth)?.into())
    } else if let Some(n) = float(dynamic) {
        or_old(Value::Float(n), &|old| is_rounded_to(old, n))
    } else if let Ok(n) = dynamic.as_int() {
        Value::Int(n as _)
    } else if let Ok(b) = dynamic.as_bool() {
        Value::Bool(b)
    } else if let Some(id) = dynamic.read_lock::<EntityId>() {
        Value::Id(*id)
    } else if let Some(text) = dynamic.read_lock::<ImmutableString>() {
        or_old(Value::Str(text.as_str().into()), &|old| old.text().is_some_and(|old| old == text.as_str()))
    } else if let Ok(c) = dynamic.as_char() {
        Value::Str(c.to_string().into())
    } else if let Some(array) = dynamic.read_lock::<Array>() {
        convert_array(&array, old.map(Value::bare), depth)?
    } else if let Some(map) = dynamic.read_lock::<Map>() {
        convert_map(&map, old.map(Value::bare), depth)?
    } else {
        return Err(Error::game(format!(
            "state cannot hold a `{}`: only numbers, booleans, strings, arrays, maps, handles and `()`",
            dynamic.type_name().rsplit("::").next().unwrap_or_default()
        )));
    };
    let name = if matches!(value, Value::List(_) | Value::Struct(_)) { name_of(dynamic) } else { None };
    Ok(match name.filter(|_| value.children().len() > 0) {
        Some(name) => Value::Named((name, value).into()),
        None => value,
    })
}

/// Whether `old` is an `f32` or a large `u64` that a script sees as the float `n`.
fn is_rounded_to(old: &Value, n: f64) -> bool {
    matches!(old, Value::F32(_) | Value::Big(_)) && old.number().is_some_and(|old| Value::Float(old) == Value::Float(n))
}

/// Converts an array. It stays a tuple if `old` was one.
fn convert_array(array: &Array, old: Option<&Value>, depth: usize) -> Result<Value> {
    let before = if let Some(Value::List(items) | Value::Tuple(items)) = old { &items[..] } else { &[] };
    let item = |(index, item): (usize, &Dynamic)| {
        // A script sees a large `u64` as a rounded float. Find the original even if it has moved within the list, so
        // that it keeps its exact digits.
        let huge = float(item).filter(|n| *n >= i64::MAX as f64);
        let moved = huge.and_then(|n| before.get(index).into_iter().chain(before).find(|old| is_rounded_to(old, n)));
        convert_nested(item, moved.or(before.get(index)), depth + 1)
    };
    let items = array.iter().enumerate().map(item).collect::<Result<_>>()?;
    Ok(if let Some(Value::Tuple(_)) = old { Value::Tuple(items) } else { Value::List(items) })
}

/// Converts a map. It keeps the form of `old` (variant, map or struct) and the order of its fields; new fields go last.
fn convert_map(map: &Map, old: Option<&Value>, depth: usize) -> Result<Value> {
    if let Some(Value::Variant(variant)) = old
        && let Some(part) = map.get(variant.0.as_str()).filter(|_| map.len() == 1)
    {
        let old = variant.1.data();
        let new = convert_nested(part, Some(old), depth + 1)?;
        // `data` looks inside a tuple of one, which must then be put back.
        let is_wrapped = !std::ptr::eq(old, &raw const variant.1);
        return Ok(Value::variant(variant.0.clone(), if is_wrapped { Value::Tuple(vec![new]) } else { new }));
    }
    let old = old.filter(|old| matches!(old, Value::Struct(_) | Value::Map(_))).unwrap_or(&Value::Unit);
    let mut parts = Vec::with_capacity(map.len());
    for (name, old) in old.children() {
        if let Some(part) = map.get(name.as_str()) {
            parts.push((name, convert_nested(part, Some(old), depth + 1)?));
        }
    }
    if parts.len() < map.len() {
        let known: FxHashSet<Name> = old.children().map(|(name, _)| name).collect();
        for (name, part) in map.iter().filter(|(name, _)| !known.contains(name.as_str())) {
            parts.push((name.as_str().into(), convert_nested(part, None, depth + 1)?));
        }
    }
    let Value::Map(entries) = old else { return Ok(Value::Struct(parts)) };
    // Scripts see every key as a string, so restore the keys that had another type.
    let keys: FxHashMap<Name, &Value> = entries.iter().map(|(key, _)| (key.label(), key)).collect();
    let entry = |(name, part): (Name, Value)| (keys.get(&name).map_or(Value::Str(name), |key| (*key).clone()), part);
    Ok(Value::Map(parts.into_iter().map(entry).collect()))
}

/// Converts a whole state, as a scene or a spawn gives it, to the form that scripted kinds store: a struct that has
/// only the types of scripts.
pub fn script_state(given: &Value) -> Result<Value, Mismatch> {
    match given {
        Value::None | Value::Blank => Ok(Value::Struct(Vec::new())),
        _ => match to_script_types(given, 0)? {
            state @ Value::Struct(_) => Ok(state),
            Value::Named(named) if matches!(named.1, Value::Struct(_)) => Ok(named.1),
            other => Err(Mismatch::new(format!("expected fields, as in `(x: 1.0)`, found `{}`", other.brief()))),
        },
    }
}

/// Reduces a value to the types that scripts have: tuples become lists, maps become structs, bare words become strings,
/// and `Some` is dropped.
fn to_script_types(value: &Value, depth: usize) -> Result<Value, Mismatch> {
    if depth > STATE_NESTING + 1 {
        return Err(Mismatch::new(format!("state nests deeper than the limit of {STATE_NESTING}")));
    }
    let parts = || {
        value.children().map(|(name, part)| match to_script_types(part, depth + 1) {
            Ok(part) => Ok((name, part)),
            Err(fault) => Err(fault.under(&*name)),
        })
    };
    Ok(match value {
        Value::Unit | Value::Struct(_) | Value::Map(_) => Value::Struct(parts().collect::<Result<_, _>>()?),
        Value::List(_) | Value::Tuple(_) => {
            Value::List(parts().map(|part| Ok(part?.1)).collect::<Result<_, Mismatch>>()?)
        }
        Value::Some(inner) => to_script_types(inner, depth)?,
        Value::Variant(variant) if variant.1.is_empty() => match &*variant.0 {
            "True" | "TRUE" => Value::Bool(true),
            "False" | "FALSE" => Value::Bool(false),
            word => Value::Str(word.into()),
        },
        Value::Variant(named) | Value::Named(named) => match to_script_types(&named.1, depth)? {
            empty if empty.children().len() == 0 => empty,
            parts => Value::Named((named.0.clone(), parts).into()),
        },
        Value::F32(_) | Value::Written(_) | Value::Blank => Value::Float(value.number().unwrap_or(0.0)),
        Value::Big(n) => return Err(Mismatch::new(format!("{n} is too large for a script's integers; write `{n}.0`"))),
        other => other.clone(),
    })
}
