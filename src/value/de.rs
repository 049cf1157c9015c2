//! The serde deserializer that turns a [`Value`] into any Rust type; scenes, settings and states are read through it.
//! Since people write these by hand, it accepts every unambiguous spelling, such as `3` for a float or a variant in the
//! wrong case. Unlike serde's default, it refuses a struct's unknown fields.
//!
//! `Value::Blank` reads as the simplest value of any type. An error is a [`Mismatch`], which gathers the path to the
//! faulty part on its way up. The calls into `state` serve `read_state`, which reads a game's types in several
//! attempts.

use std::time::Duration;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Visitor};

use super::ser::AXES;
use super::{EntityId, Mismatch, Name, Step, Value, parse_typed_number, passthrough, state};

type ReadResult<T> = Result<T, Mismatch>;

static BLANK: Value = Value::Blank;

/// Deserializes a `T`. For a game's own types use `read_state`, which also catches the fields that serde ignores.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> ReadResult<T> {
    T::deserialize(value)
}

/// The error "expected `what`, found …".
fn expected(what: &str, found: &Value) -> Mismatch {
    let means_none = found.text().is_some_and(|word| ["none", "nil", "off"].contains(&&*word.to_lowercase()));
    let hint = if means_none { "; if it is optional, write `None`" } else { "" };
    Mismatch::new(format!("expected {what}, found `{}`{hint}", found.brief()))
}

impl Value {
    /// Looks through a type's own name, as in `Vec2(1, 2)`.
    fn without_type_name(&self, name: &str) -> &Self {
        match self.bare() {
            Self::Variant(variant) if variant.0.eq_ignore_ascii_case(name) => &variant.1,
            other => other,
        }
    }

    fn float(&self) -> ReadResult<f64> {
        match self.bare() {
            Self::Blank => Some(0.0),
            Self::Str(text) => parse_typed_number(text).ok().and_then(|value| value.number()),
            other => other.number(),
        }
        .ok_or_else(|| expected("a number", self))
    }

    /// Reads a whole number, which may be written as a float or as text. `range` words the limits of `N` for the error.
    fn integer<N: TryFrom<i128>>(&self, range: impl FnOnce() -> String) -> ReadResult<N> {
        let exact = match self.bare() {
            Self::Int(n) => Some(i128::from(*n)),
            Self::Big(n) => Some(i128::from(*n)),
            Self::Str(text) | Self::Written(text) => text.trim().parse().ok(),
            _ => None,
        };
        let whole = exact.or_else(|| self.float().ok().filter(|n| n.fract() == 0.0).map(|n| n as i128));
        let whole = whole.ok_or_else(|| expected("a whole number", self))?;
        N::try_from(whole).map_err(|_| expected(&format!("a whole number {}", range()), self))
    }
}

/// Whether the fields are `x` and `y`, and perhaps `z` and `w`, in that order.
pub(super) fn is_vector(fields: &[(Name, Value)]) -> bool {
    (2..=AXES.len()).contains(&fields.len()) && fields.iter().zip(AXES).all(|((name, _), axis)| name == axis)
}

fn visit_items<'de, V: Visitor<'de>>(items: impl Iterator<Item = &'de Value>, visitor: V) -> ReadResult<V::Value> {
    visitor.visit_seq(ItemReader(items.enumerate()))
}

/// Gives serde the items of a list, and adds the index to the path of any error.
struct ItemReader<I>(I);

impl<'de, I: Iterator<Item = (usize, &'de Value)>> de::SeqAccess<'de> for ItemReader<I> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> ReadResult<Option<S::Value>> {
        self.0.next().map(|(index, item)| seed.deserialize(item).map_err(|fault| fault.under(index))).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        self.0.size_hint().1
    }
}

/// A struct's field name, or a map's key.
#[derive(Clone, Copy)]
enum MapKey<'de> {
    Name(&'de Name),
    Value(&'de Value),
}

impl MapKey<'_> {
    fn label(self) -> Name {
        match self {
            MapKey::Name(name) => name.clone(),
            MapKey::Value(key) => key.label(),
        }
    }
}

/// Gives serde the fields of a struct or the entries of a map, and adds the key to the path of any error.
struct PairReader<'de, I> {
    rest: I,
    /// The pair whose key was read last, and whose value serde asks for next.
    current: (MapKey<'de>, &'de Value),
    /// A struct's field names, or `None` for a map. Any other field is refused, where serde would silently skip it.
    allowed: Option<&'static [&'static str]>,
}

fn visit_pairs<'de, V: Visitor<'de>>(
    value: &'de Value,
    allowed: Option<&'static [&'static str]>,
    visitor: V,
) -> ReadResult<V::Value> {
    let (fields, entries) = match value {
        Value::Struct(fields) => (&fields[..], &[][..]),
        Value::Map(entries) => (&[][..], &entries[..]),
        Value::Unit | Value::Blank => (&[][..], &[][..]),
        other => return Err(expected(if allowed.is_some() { "fields, as in `(x: 1)`" } else { "a map" }, other)),
    };
    let pairs = (fields.iter().map(|(name, value)| (MapKey::Name(name), value)))
        .chain(entries.iter().map(|(key, value)| (MapKey::Value(key), value)));
    visitor.visit_map(PairReader { rest: pairs, current: (MapKey::Value(&BLANK), &BLANK), allowed })
}

impl<'de, I: Iterator<Item = (MapKey<'de>, &'de Value)>> de::MapAccess<'de> for PairReader<'de, I> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> ReadResult<Option<S::Value>> {
        for (key, value) in &mut self.rest {
            self.current = (key, value);
            let outcome = if let (MapKey::Value(key), None) = (key, self.allowed) {
                seed.deserialize(key)
            } else {
                let name = key.label();
                match self.allowed.filter(|allowed| !allowed.contains(&name.as_str())) {
                    Some(_) if state::is_skipped(&name) => continue,
                    Some(allowed) => Err(Mismatch::unknown_field(&name, allowed)),
                    None => seed.deserialize(StrDeserializer::new(&name)),
                }
            };
            return outcome.map(Some).map_err(|fault| fault.under(Step::Field(key.label())));
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> ReadResult<S::Value> {
        seed.deserialize(self.current.1).map_err(|fault| fault.under(Step::Field(self.current.0.label())))
    }
}

/// Gives serde an enum's variant and its data.
struct VariantReader<'de> {
    name: &'de str,
    payload: &'de Value,
}

impl<'de> de::EnumAccess<'de> for VariantReader<'de> {
    type Error = Mismatch;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> ReadResult<(S::Value, Self)> {
        Ok((seed.deserialize(StrDeserializer::<Mismatch>::new(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for VariantReader<'de> {
    type Error = Mismatch;

    fn unit_variant(self) -> ReadResult<()> {
        de::Deserialize::deserialize(self.payload)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> ReadResult<S::Value> {
        match self.payload {
            Value::Tuple(items) if items.len() == 1 => seed.deserialize(&items[0]).map_err(|fault| fault.under(0)),
            unwrapped => seed.deserialize(unwrapped),
        }
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> ReadResult<V::Value> {
        de::Deserializer::deserialize_tuple(self.payload, len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> ReadResult<V::Value> {
        de::Deserializer::deserialize_struct(self.payload, "", fields, visitor)
    }
}

/// Defines a `deserialize_…` method for each line, which has its name, the visitor's method and the integer type.
macro_rules! integers {
    ($($method:ident $visit:ident $type:ty;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
            visitor.$visit(self.integer(|| format!("from {} to at most {}", <$type>::MIN, <$type>::MAX))?)
        }
    )*};
}

/// Defines `deserialize_…` methods that only call another.
macro_rules! same_as {
    ($($method:ident => $target:ident;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> { self.$target(visitor) }
    )*};
}

impl<'de> de::Deserializer<'de> for &'de Value {
    type Error = Mismatch;

    integers! {
        deserialize_i8 visit_i8 i8;
        deserialize_i16 visit_i16 i16;
        deserialize_i32 visit_i32 i32;
        deserialize_i64 visit_i64 i64;
        deserialize_i128 visit_i128 i128;
        deserialize_u8 visit_u8 u8;
        deserialize_u16 visit_u16 u16;
        deserialize_u32 visit_u32 u32;
        deserialize_u64 visit_u64 u64;
    }

    same_as! {
        deserialize_char => deserialize_str;
        deserialize_string => deserialize_str;
        deserialize_identifier => deserialize_any;
        deserialize_bytes => deserialize_byte_buf;
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_byte_buf(from_value(self)?)
    }

    fn deserialize_u128<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        let written = if let Value::Str(text) | Value::Written(text) = self.bare() { text.parse().ok() } else { None };
        visitor.visit_u128(written.map_or_else(|| self.integer(|| "that is not negative".into()), Ok)?)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        state::note_untyped(self);
        match self {
            Value::Unit | Value::Blank => visitor.visit_unit(),
            Value::Bool(b) => visitor.visit_bool(*b),
            Value::Int(n) => visitor.visit_i64(*n),
            Value::Big(n) => visitor.visit_u64(*n),
            Value::Float(n) => visitor.visit_f64(*n),
            Value::Written(_) => visitor.visit_f64(self.float()?),
            Value::F32(n) => visitor.visit_f32(*n),
            Value::Str(text) => visitor.visit_str(text),
            Value::Id(id) if state::keeps_ids_apart() => visitor.visit_bytes(&id.to_marked_bytes()),
            Value::Id(id) => visitor.visit_u64(id.key),
            Value::None => visitor.visit_none(),
            Value::Some(inner) => visitor.visit_some(&**inner),
            Value::Named(named) if named.0 == state::BYTES => self.deserialize_byte_buf(visitor),
            Value::Named(named) => named.1.deserialize_any(visitor),
            Value::List(items) | Value::Tuple(items) => visit_items(items.iter(), visitor),
            // Serde buffers `flatten` and tagged enums without their types, so a vector must look like a tuple again. A
            // derived struct can be read from a sequence too. The exception is a struct variant of an adjacently tagged
            // enum, whose derived `__Visitor` calls this method itself and needs a map.
            Value::Struct(fields) if is_vector(fields) && !std::any::type_name::<V>().contains("__Visitor") => {
                visit_items(fields.iter().map(|(_, value)| value), visitor)
            }
            Value::Struct(_) | Value::Map(_) => visit_pairs(self, None, visitor),
            Value::Variant(variant) => {
                let payload = match &variant.1 {
                    Value::Unit => return visitor.visit_str(&variant.0),
                    other => other.data(),
                };
                let current = (MapKey::Name(&variant.0), payload);
                visitor.visit_map(PairReader { rest: std::iter::once(current), current, allowed: None })
            }
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.bare() {
            Value::Bool(b) => visitor.visit_bool(*b),
            Value::Blank => visitor.visit_bool(false),
            other => match other.label().to_lowercase().parse() {
                Ok(b) => visitor.visit_bool(b),
                Err(_) => Err(expected("`true` or `false`", self)),
            },
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_f32(self.float()? as f32)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_f64(self.float()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.bare() {
            word if let Some(text) = word.text() => visitor.visit_str(text),
            Value::Blank => visitor.visit_str(""),
            other => Err(expected("text in quotes", other)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self {
            Value::None | Value::Blank => visitor.visit_none(),
            Value::Some(inner) => visitor.visit_some(&**inner),
            implicit => visitor.visit_some(implicit),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self {
            Value::None | Value::Blank => visitor.visit_unit(),
            Value::Map(entries) if entries.is_empty() => visitor.visit_unit(),
            Value::Tuple(items) if items.is_empty() => visitor.visit_unit(),
            empty if empty.is_empty() => visitor.visit_unit(),
            other => Err(expected("`()`", other)),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> ReadResult<V::Value> {
        if name == passthrough::TOKEN {
            passthrough::HELD.set(self.clone());
            return visitor.visit_unit();
        }
        self.without_type_name(name).deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> ReadResult<V::Value> {
        if name == EntityId::TAG {
            return match self.bare() {
                Value::Blank => visitor.visit_u64(0),
                Value::Id(EntityId { key, .. }) | Value::Big(key) => visitor.visit_u64(*key),
                Value::Int(key) => visitor.visit_i64(*key),
                word if let Some(name) = word.text() => visitor.visit_str(name),
                // The ron crate writes an id as a newtype around its key.
                other
                    if let Value::Tuple(key) = other.without_type_name(name)
                        && let [key] = &key[..] =>
                {
                    key.deserialize_newtype_struct(name, visitor)
                }
                other => Err(expected("an entity, as in `EntityId(\"player\")`", other)),
            };
        }
        let unwrapped = if matches!(self, Value::Variant(_)) { self.without_type_name(name) } else { self };
        match unwrapped {
            Value::Tuple(items) if items.len() == 1 => visitor.visit_newtype_struct(&items[0]),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.bare() {
            Value::List(items) | Value::Tuple(items) => visit_items(items.iter(), visitor),
            empty if empty.is_empty() || *empty == Value::Blank => visit_items([].iter(), visitor),
            other => Err(expected("a list in `[…]`", other)),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> ReadResult<V::Value> {
        let value = self.bare();
        // A vector may be written with its axes' names, as in `(x: 1, y: 2)`.
        let axes: Option<Vec<&Value>> = match value {
            Value::List(items) | Value::Tuple(items) if items.len() == len => {
                return visit_items(items.iter(), visitor);
            }
            Value::Blank => return visit_items(std::iter::repeat_n(&BLANK, len), visitor),
            empty if len == 0 && empty.is_empty() => Some(Vec::new()),
            Value::Struct(_) | Value::Map(_) if value.children().len() == len && len <= AXES.len() => {
                AXES[..len].iter().map(|axis| value.at(axis)).collect()
            }
            _ => None,
        };
        visit_items(axes.ok_or_else(|| expected(&format!("{len} values"), value))?.into_iter(), visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> ReadResult<V::Value> {
        self.without_type_name(name).deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.bare() {
            Value::List(items) if items.is_empty() => visit_pairs(&BLANK, None, visitor),
            Value::Variant(named) if matches!(named.1, Value::Struct(_)) => visit_pairs(&named.1, None, visitor),
            other => visit_pairs(other, None, visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> ReadResult<V::Value> {
        match self.without_type_name(name) {
            // A `Duration` may be written as a number of seconds.
            Value::Float(seconds) if name == "Duration" => {
                let time = Duration::try_from_secs_f64(*seconds).map_err(|_| expected("a duration", self))?;
                let parts = [time.as_secs(), time.subsec_nanos().into()];
                visitor.visit_seq(de::value::SeqDeserializer::new(parts.into_iter()))
            }
            Value::Tuple(items) if items.is_empty() => visit_pairs(&BLANK, Some(fields), visitor),
            // A struct may be written without field names only if it is a vector, whose order is obvious.
            Value::List(items) | Value::Tuple(items) if items.len() == fields.len() && AXES.starts_with(fields) => {
                visit_items(items.iter(), visitor)
            }
            Value::Variant(named) if matches!(named.1, Value::Struct(_)) => {
                Err(Mismatch::new(format!("expected `{name}(…)` or plain `(…)`, found `{}(…)`", named.0)))
            }
            other => visit_pairs(other, Some(fields), visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> ReadResult<V::Value> {
        static NOTHING: Value = Value::Unit;
        let (name, payload): (&str, &Value) = match self {
            Value::Variant(variant) | Value::Named(variant) => (&variant.0, &variant.1),
            Value::Str(name) => (name.trim(), &NOTHING),
            Value::None => ("None", &NOTHING),
            Value::Some(inner) if variants.contains(&"Some") => ("Some", inner),
            Value::Some(inner) => return inner.deserialize_enum("", variants, visitor),
            // The simplest variant is one that means "nothing is happening", or else the first.
            Value::Blank => {
                let is_at_rest = |name: &&&str| ["None", "Nothing", "Idle", "Neutral"].contains(name);
                (variants.iter().find(is_at_rest).or(variants.first()).copied().unwrap_or_default(), &BLANK)
            }
            Value::Struct(fields) if fields.len() == 1 => (&fields[0].0, &fields[0].1),
            Value::Map(entries) if let [(Value::Str(name), payload)] = &entries[..] => (name, payload),
            other => return Err(Mismatch::unknown_variant(&other.brief(), variants)),
        };
        // A name in the wrong case is accepted if only one variant matches it.
        let mut alike = variants.iter().filter(|variant| variant.eq_ignore_ascii_case(name));
        let name = match (alike.next(), alike.next()) {
            (Some(only), None) => only,
            _ => name,
        };
        visitor.visit_enum(VariantReader { name, payload })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_unit()
    }
}
