//! Converts a value that has Bevy's `Reflect` into tickscope's `Value`, a tree of named fields, and writes a changed
//! `Value` back. Traces, checksums and the editor read components through this.

use std::borrow::Cow;
use std::time::Duration;

use bevy_ecs::entity::Entity;
use bevy_reflect::enums::{DynamicEnum, DynamicVariant, Enum, VariantType};
use bevy_reflect::{PartialReflect, ReflectMut, ReflectRef};
use tickscope::engine_api::{EntityId, Value};

/// Maps a Bevy entity to the id that tickscope uses for it.
pub type Ids<'a> = &'a dyn Fn(Entity) -> EntityId;

macro_rules! integers {
    ($each:ident) => {
        $each!(u32 i32 usize u8 u64 i64 u16 i16 i8 isize)
    };
}

/// Converts a reflected value. Maps and sets are sorted, so that their iteration order does not matter. An opaque value
/// of an unknown type, such as the inside of a handle, becomes `()`.
#[allow(clippy::match_wildcard_for_single_variants, reason = "a feature of Bevy's adds functions")]
pub fn to_value(value: &dyn PartialReflect, ids: Ids) -> Value {
    let part = |part: &dyn PartialReflect| to_value(part, ids);
    let sort_key = |value: &Value| value.hash(0);
    match value.reflect_ref() {
        ReflectRef::Struct(it) => Value::Struct(it.iter_fields().map(|(name, it)| (name.into(), part(it))).collect()),
        ReflectRef::TupleStruct(it) => Value::Tuple(it.iter_fields().map(part).collect()),
        ReflectRef::Tuple(it) => Value::Tuple(it.iter_fields().map(part).collect()),
        ReflectRef::List(it) => Value::List(it.iter().map(part).collect()),
        ReflectRef::Array(it) => Value::List(it.iter().map(part).collect()),
        ReflectRef::Map(it) => {
            let mut entries: Vec<(Value, Value)> = it.iter().map(|(key, item)| (part(key), part(item))).collect();
            entries.sort_by_cached_key(|(key, item)| (sort_key(key), sort_key(item)));
            Value::Map(entries)
        }
        ReflectRef::Set(it) => {
            let mut items: Vec<Value> = it.iter().map(part).collect();
            items.sort_by_cached_key(sort_key);
            Value::List(items)
        }
        ReflectRef::Enum(it) => variant(it, ids),
        _ => scalar(value, ids).unwrap_or_default(),
    }
}

fn variant(value: &dyn Enum, ids: Ids) -> Value {
    let mut parts =
        value.iter_fields().map(|field| (field.name().unwrap_or_default().into(), to_value(field.value(), ids)));
    if value.reflect_type_ident() == Some("Option") {
        return parts.next().map_or(Value::None, |(_, inner)| Value::Some(Box::new(inner)));
    }
    let payload = match value.variant_type() {
        VariantType::Unit => Value::Unit,
        VariantType::Tuple => Value::Tuple(parts.map(|(_, part)| part).collect()),
        VariantType::Struct => Value::Struct(parts.collect()),
    };
    Value::variant(value.variant_name(), payload)
}

fn scalar(value: &dyn PartialReflect, ids: Ids) -> Option<Value> {
    let any = value.try_as_reflect()?.as_any();
    if let Some(n) = any.downcast_ref() {
        return Some(Value::F32(*n));
    }
    macro_rules! read {
        ($($integer:ty)*) => {$(
            if let Some(n) = any.downcast_ref::<$integer>() {
                return Some(i64::try_from(*n).map_or_else(|_| Value::Big(u64::try_from(*n).unwrap_or(0)), Value::Int));
            }
        )*};
    }
    integers!(read);
    let text = (any.downcast_ref::<String>().map(String::as_str))
        .or_else(|| any.downcast_ref::<&str>().copied())
        .or_else(|| any.downcast_ref::<Cow<str>>().map(|text| &**text));
    (text.map(|text| Value::Str(text.into())))
        .or_else(|| any.downcast_ref().copied().map(Value::Bool))
        .or_else(|| any.downcast_ref().copied().map(Value::Float))
        .or_else(|| any.downcast_ref::<Duration>().map(|time| Value::Float(time.as_secs_f64())))
        .or_else(|| any.downcast_ref::<char>().map(|c| Value::Str(c.to_string().into())))
        .or_else(|| any.downcast_ref().map(|entity| Value::Id(ids(*entity))))
}

/// The addresses of the field at a dotted `path` of `value`. They are watched to find the statement that writes it.
pub fn memory_of(value: &dyn PartialReflect, path: &str) -> Option<tickscope::engine_api::AddressRange> {
    if path.is_empty() {
        let start = std::ptr::from_ref(value).addr();
        return Some(start..start + size_of_val(value));
    }
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let index = step.parse::<usize>().ok();
    let part = match value.reflect_ref() {
        ReflectRef::Struct(it) => it.field(step),
        ReflectRef::TupleStruct(it) => it.field(index?),
        ReflectRef::Tuple(it) => it.field(index?),
        ReflectRef::List(it) => it.get(index?),
        ReflectRef::Array(it) => it.get(index?),
        ReflectRef::Map(it) => {
            it.iter().find(|(key, _)| to_value(*key, &|_| EntityId::default()).label() == step).map(|entry| entry.1)
        }
        // `Some` is no step of a path.
        ReflectRef::Enum(it) if it.reflect_type_ident() == Some("Option") => return memory_of(it.field_at(0)?, path),
        ReflectRef::Enum(it) => index.map_or_else(|| it.field(step), |index| it.field_at(index)),
        _ => None,
    };
    memory_of(part?, rest)
}

/// Writes into `target` the parts in which `new` differs from `old`, which is what `target` holds now. Returns `None`
/// if a part cannot be written, as when a list would have to grow.
pub fn assign(target: &mut dyn PartialReflect, old: &Value, new: &Value) -> Option<()> {
    if old == new {
        return Some(());
    }
    let name = |value: &Value| if let Value::Variant(variant) = value { Some(variant.0.clone()) } else { None };
    match (target.reflect_mut(), old, new) {
        (ReflectMut::Opaque(it), ..) => assign_scalar(it, new),
        (ReflectMut::Enum(it), _, Value::None) => it.try_apply(&DynamicEnum::new("None", DynamicVariant::Unit)).ok(),
        (ReflectMut::Enum(it), Value::Some(old), Value::Some(new)) => assign(it.field_at_mut(0)?, old, new),
        (ReflectMut::Enum(it), _, Value::Variant(variant)) if variant.1 == Value::Unit => {
            it.try_apply(&DynamicEnum::new(variant.0.as_str(), DynamicVariant::Unit)).ok()
        }
        (mut whole, ..) => {
            let length = new.children().len();
            // Reflection cannot make up the fields of another variant, or new items of a list.
            if !(name(old) == name(new) && length <= old.children().len()) {
                return None;
            }
            while let ReflectMut::List(list) = &mut whole
                && list.len() > length
            {
                list.pop();
            }
            (0..length).try_for_each(|nth| {
                let part = match &mut whole {
                    ReflectMut::Struct(it) => it.field_at_mut(nth),
                    ReflectMut::TupleStruct(it) => it.field_mut(nth),
                    ReflectMut::Tuple(it) => it.field_mut(nth),
                    ReflectMut::List(it) => it.get_mut(nth),
                    ReflectMut::Array(it) => it.get_mut(nth),
                    ReflectMut::Enum(it) => it.field_at_mut(nth),
                    _ => None,
                };
                assign(part?, old.child(nth)?, new.child(nth)?)
            })
        }
    }
}

fn assign_scalar(target: &mut dyn PartialReflect, new: &Value) -> Option<()> {
    macro_rules! write {
        ($($integer:ty)*) => {$(
            if let (Some(slot), Value::Int(n)) = (target.try_downcast_mut::<$integer>(), new) {
                return <$integer>::try_from(*n).map(|n| *slot = n).ok();
            }
        )*};
    }
    integers!(write);
    match new {
        Value::F32(n) => target.try_apply(n).ok(),
        Value::Bool(on) => target.try_apply(on).ok(),
        Value::Str(text) => target.try_apply(&text.to_string()).ok(),
        Value::Float(n) if target.represents::<Duration>() => {
            target.try_apply(&Duration::try_from_secs_f64(*n).ok()?).ok()
        }
        Value::Float(n) => target.try_apply(n).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use bevy_reflect::Reflect;

    use super::*;

    #[derive(Reflect, Debug, PartialEq)]
    enum Mode {
        Idle,
        Chasing { speed: f32 },
    }

    #[derive(Reflect, Debug, PartialEq)]
    struct Enemy {
        lives: u8,
        mode: Mode,
        rest: Option<Duration>,
        path: Vec<(i32, bool)>,
    }

    fn enemy() -> Enemy {
        Enemy {
            lives: 3,
            mode: Mode::Chasing { speed: 2.0 },
            rest: Some(Duration::from_secs(1)),
            path: vec![(1, true), (2, false)],
        }
    }

    fn with(path: &str, value: Value) -> Option<Enemy> {
        let mut enemy = enemy();
        let old = to_value(&enemy, &|_| EntityId::default());
        let mut new = old.clone();
        *new.at_mut(path)? = value;
        assign(&mut enemy, &old, &new).map(|()| enemy)
    }

    #[test]
    fn a_part_at_any_depth_can_be_set() {
        assert_eq!(with("lives", Value::Int(9)), Some(Enemy { lives: 9, ..enemy() }));
        assert_eq!(with("mode.speed", Value::F32(5.0)).unwrap().mode, Mode::Chasing { speed: 5.0 });
        assert_eq!(with("mode", Value::variant("Idle", Value::Unit)).unwrap().mode, Mode::Idle);
        assert_eq!(
            with("rest", Value::Some(Box::new(Value::Float(0.5)))).unwrap().rest,
            Some(Duration::from_millis(500))
        );
        assert_eq!(with("rest", Value::None).unwrap().rest, None);
        assert_eq!(with("path.1.1", Value::Bool(true)).unwrap().path, [(1, true), (2, true)]);
        assert_eq!(with("path", Value::List(Vec::new())).unwrap().path, []);
    }

    #[test]
    fn a_value_that_the_type_cannot_hold_is_refused() {
        assert_eq!(with("lives", Value::Int(-1)), None);
        assert_eq!(with("rest", Value::Some(Box::new(Value::Float(-1.0)))), None);
    }
}
