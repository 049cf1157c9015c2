//! Between state and Rhai's values.

use rhai::{Array, Dynamic, ImmutableString, Map};

use crate::error::{Error, Result};
use crate::limits;
use crate::value::{EntityId, Mismatch, Name, Value};

/// State sits a few levels down in a save, which must stay readable.
const DEEPEST: usize = limits::NESTING - 8;

pub fn number(argument: &Dynamic) -> Result<f64> {
    let float = argument.as_float().or_else(|_| argument.as_int().map(|n| n as f64));
    float.map_err(|_| Error::game(format!("expected a number, found `{argument:?}`")))
}

/// A Rust kind's enum shows as its variant's name, or as a map from that name to its data.
pub fn to_dynamic(value: &Value) -> Dynamic {
    match value {
        Value::Float(n) => (*n).into(),
        Value::Int(n) => (*n).into(),
        Value::Bool(b) => (*b).into(),
        Value::F32(n) => f64::from(*n).into(),
        Value::Big(n) => (*n as f64).into(),
        Value::Str(text) => text.as_str().into(),
        Value::Id(id) => Dynamic::from(*id),
        Value::Unit | Value::None | Value::Blank => Dynamic::UNIT,
        Value::Some(inner) => to_dynamic(inner),
        Value::List(items) | Value::Tuple(items) => items.iter().map(to_dynamic).collect::<Array>().into(),
        Value::Struct(_) | Value::Map(_) => {
            value.children().map(|(name, part)| (name.as_str().into(), to_dynamic(part))).collect::<Map>().into()
        }
        Value::Variant(variant) => {
            let data = match &variant.1 {
                Value::Unit => return variant.0.as_str().into(),
                Value::Tuple(items) if items.len() == 1 => &items[0],
                other => other,
            };
            Map::from([(variant.0.as_str().into(), to_dynamic(data))]).into()
        }
    }
}

/// Rhai sorts a map's keys; `old`, the value being replaced, keeps a struct's fields in their order.
#[inline]
pub fn to_value(dynamic: &Dynamic, old: Option<&Value>) -> Result<Value> {
    dynamic.as_float().map_or_else(|_| nested(dynamic, old, 0), |n| Ok(Value::Float(n)))
}

fn nested(dynamic: &Dynamic, old: Option<&Value>, depth: usize) -> Result<Value> {
    if depth > DEEPEST {
        return Err(Error::game(format!("state nests deeper than the limit of {DEEPEST}")));
    }
    Ok(if let Ok(n) = dynamic.as_float() {
        Value::Float(n)
    } else if let Ok(n) = dynamic.as_int() {
        Value::Int(n)
    } else if let Ok(b) = dynamic.as_bool() {
        Value::Bool(b)
    } else if dynamic.is_unit() {
        Value::None
    } else if let Some(id) = dynamic.read_lock::<EntityId>() {
        Value::Id(*id)
    } else if let Some(text) = dynamic.read_lock::<ImmutableString>() {
        Value::Str(text.as_str().into())
    } else if let Ok(c) = dynamic.as_char() {
        Value::Str(c.to_string().into())
    } else if let Some(items) = dynamic.read_lock::<Array>() {
        let old_item = |index: usize| if let Some(Value::List(old)) = old { old.get(index) } else { None };
        Value::List(
            items
                .iter()
                .enumerate()
                .map(|(index, item)| nested(item, old_item(index), depth + 1))
                .collect::<Result<_>>()?,
        )
    } else if let Some(map) = dynamic.read_lock::<Map>() {
        fields(&map, if let Some(Value::Struct(old)) = old { old } else { &[] }, depth)?
    } else {
        return Err(Error::game(format!(
            "state cannot hold a `{}`: only numbers, booleans, strings, arrays, maps, handles and `()`",
            dynamic.type_name().rsplit("::").next().unwrap_or_default()
        )));
    })
}

fn fields(map: &Map, old: &[(Name, Value)], depth: usize) -> Result<Value> {
    let mut fields = Vec::with_capacity(map.len());
    for (name, old) in old {
        if let Some(part) = map.get(name.as_str()) {
            fields.push((name.clone(), nested(part, Some(old), depth + 1)?));
        }
    }
    if fields.len() < map.len() {
        let known: rustc_hash::FxHashSet<&str> = old.iter().map(|(name, _)| name.as_str()).collect();
        for (name, part) in map.iter().filter(|(name, _)| !known.contains(name.as_str())) {
            fields.push((name.as_str().into(), nested(part, None, depth + 1)?));
        }
    }
    Ok(Value::Struct(fields))
}

/// A whole state, in the one spelling that scripts keep.
pub fn script_state(given: &Value) -> Result<Value, Mismatch> {
    match given {
        Value::None | Value::Blank => Ok(Value::Struct(Vec::new())),
        _ => match plain(given, 0)? {
            state @ Value::Struct(_) => Ok(state),
            other => Err(Mismatch::new(format!("expected fields, as in `(x: 1.0)`, found `{}`", other.brief()))),
        },
    }
}

fn plain(value: &Value, depth: usize) -> Result<Value, Mismatch> {
    if depth > DEEPEST + 1 {
        return Err(Mismatch::new(format!("state nests deeper than the limit of {DEEPEST}")));
    }
    let parts = || {
        value.children().map(|(name, part)| match plain(part, depth + 1) {
            Ok(part) => Ok((name, part)),
            Err(fault) => Err(fault.under(&*name)),
        })
    };
    Ok(match value {
        Value::Unit | Value::Struct(_) | Value::Map(_) => Value::Struct(parts().collect::<Result<_, _>>()?),
        Value::List(_) | Value::Tuple(_) => {
            Value::List(parts().map(|part| Ok(part?.1)).collect::<Result<_, Mismatch>>()?)
        }
        Value::Some(inner) => plain(inner, depth)?,
        Value::Variant(variant) if variant.1 == Value::Unit => match &*variant.0 {
            "True" | "TRUE" => Value::Bool(true),
            "False" | "FALSE" => Value::Bool(false),
            word => Value::Str(word.into()),
        },
        Value::Variant(named) => plain(&named.1, depth)?,
        Value::F32(_) | Value::Blank => Value::Float(value.number().unwrap_or(0.0)),
        Value::Big(n) => return Err(Mismatch::new(format!("{n} is too large for a script's integers; write `{n}.0`"))),
        other => other.clone(),
    })
}
