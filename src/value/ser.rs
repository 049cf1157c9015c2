//! The serde serializer that turns any Rust value into a [`Value`]. State passes through it to be saved, hashed,
//! compared or shown. Hash maps and hash sets are sorted, so that equal states give equal values.
//!
//! It is a hot path: the debugger finds what game code wrote by serializing the state before and after each call.

use std::cell::Cell;
use std::cmp::Ordering;

use serde::{Serialize, ser};

use super::{EntityId, Mismatch, Name, Value, passthrough};
use crate::limits::STATE_NESTING;

type WriteResult<T = Value> = Result<T, Mismatch>;

/// The names given to the parts of a vector, which glam and its like serialize as a tuple.
pub const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// A setting for how this thread serializes values. `during` puts it in force.
#[derive(Clone, Copy)]
pub enum SerializeMode {
    /// The default: everything is kept.
    Whole,
    /// For the state hash that recordings store, which must not change: a JSON object is sorted by key like other maps,
    /// where it would otherwise keep its order.
    Pinned,
    /// Each run of 64 items in a list is replaced by what the function makes of it, so that a large state takes little
    /// memory.
    Folded(fn(&[Value]) -> Value),
    /// Each part is wrapped with its address, for [`span_in`](super::span_in).
    Addresses,
    /// A `Duration` is one number of seconds, like any other timer, and not its whole seconds and nanoseconds.
    Seconds,
}

thread_local!(static MODE: Cell<SerializeMode> = const { Cell::new(SerializeMode::Whole) });

impl SerializeMode {
    /// Runs `work` with this setting in force on this thread, and then restores the previous one.
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(SerializeMode);
        impl Drop for Restore {
            fn drop(&mut self) {
                MODE.set(self.0);
            }
        }
        let _restore = Restore(MODE.replace(self));
        work()
    }
}

/// Serializes `value`. It fails if that nests too deep, or if its own `Serialize` fails.
pub fn to_value<T: Serialize + ?Sized>(value: &T) -> WriteResult {
    ValueSerializer::new(None).part(value)
}

/// Like `to_value`, with `Blank` for the struct fields of these names, at any depth. The empty name skips the whole
/// value.
pub fn to_value_without<T: Serialize + ?Sized>(value: &T, skipped: &[Name]) -> WriteResult {
    match skipped {
        [] => to_value(value),
        _ if skipped.iter().any(Name::is_empty) => Ok(Value::Blank),
        _ => ValueSerializer::new(Some(&|_, name| skipped.iter().any(|field| field == name))).part(value),
    }
}

/// Like `to_value`, but of a struct's top-level fields only those named are serialized. The others become `Blank`.
pub fn to_value_of_fields<T: Serialize + ?Sized>(value: &T, fields: &[&str]) -> WriteResult {
    ValueSerializer::new(Some(&|depth, name| depth == 1 && !fields.contains(&name))).part(value)
}

/// Says whether to skip a struct field, given its depth and name.
type Skips<'a> = &'a dyn Fn(usize, &str) -> bool;

/// The serializer, for one level of nesting.
#[derive(Clone, Copy)]
struct ValueSerializer<'a> {
    depth: usize,
    skips: Option<Skips<'a>>,
    /// Whether the mode is `SerializeMode::Addresses`.
    gives_addresses: bool,
}

impl<'a> ValueSerializer<'a> {
    fn new(skips: Option<Skips<'a>>) -> Self {
        Self { depth: 0, skips, gives_addresses: matches!(MODE.get(), SerializeMode::Addresses) }
    }

    /// Serializes a field, an item or the whole value.
    ///
    /// Generic code is compiled with the game, which is often not optimised. So this and the writers' methods do as
    /// little as they can, and leave the rest to functions that are compiled here.
    #[inline]
    fn part<T: Serialize + ?Sized>(self, part: &T) -> WriteResult {
        if self.gives_addresses {
            return part.serialize(self).map(|serialized| super::address::with_address(part, serialized));
        }
        part.serialize(self)
    }

    /// The serializer for one level further in, or an error past the limit.
    fn inner(self) -> WriteResult<Self> {
        if self.depth >= STATE_NESTING {
            return Err(Mismatch::new(format!("state nests deeper than the limit of {STATE_NESTING}")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn items(self, form: CompoundForm, len: usize) -> WriteResult<ItemWriter<'a>> {
        let fold = match (MODE.get(), &form) {
            (SerializeMode::Folded(fold), CompoundForm::List) => Some(fold),
            _ => None,
        };
        let parts = Vec::with_capacity(if fold.is_some() { len.min(ItemWriter::RUN) } else { len });
        Ok(ItemWriter { serializer: self.inner()?, form, parts, fold, folded: 0 })
    }

    fn fields(self, variant: Option<&'static str>, len: usize) -> WriteResult<FieldWriter<'a>> {
        Ok(FieldWriter { serializer: self.inner()?, variant, parts: Vec::with_capacity(len), is_in_seconds: false })
    }
}

/// Whether a tuple struct of this name and length is a maths vector or quaternion, such as glam's `Vec3A`.
fn is_vector_type(name: &str, len: usize) -> bool {
    let name = name.strip_suffix('A').unwrap_or(name);
    (2..=4).contains(&len) && ["Vec2", "Vec3", "Vec4", "Quat"].iter().any(|end| name.ends_with(end))
}

/// A total order on keys that reads naturally for numbers and strings.
fn by_key(a: &Value, b: &Value) -> Ordering {
    fn text(value: &Value) -> Option<&str> {
        match value {
            Value::Str(text) => Some(text),
            Value::Variant(variant) => Some(&variant.0),
            _ => None,
        }
    }
    let number = |value: &Value| value.number().unwrap_or(f64::INFINITY);
    number(a).total_cmp(&number(b)).then_with(|| text(a).cmp(&text(b))).then_with(|| a.hash(0).cmp(&b.hash(0)))
}

/// Whether the name of the type `T`, without its generic arguments, ends with `ending`.
fn is_called<T: ?Sized>(ending: &str) -> bool {
    std::any::type_name::<T>().split('<').next().is_some_and(|name| name.ends_with(ending))
}

/// Defines a `serialize_…` method for each `method(type) => function;`, where the function makes the `Value`.
macro_rules! scalars {
    ($($method:ident($type:ty) => $make:expr;)*) => {
        $(fn $method(self, value: $type) -> WriteResult { Ok($make(value)) })*
    };
}

fn int(n: impl Into<i64>) -> Value {
    Value::Int(n.into())
}

/// Converts a 128-bit integer. One that does not fit an `i64` is kept as a string of digits.
fn wide(n: impl TryInto<i64> + ToString + Copy) -> Value {
    n.try_into().map_or_else(|_| Value::Str(n.to_string().into()), Value::Int)
}

impl<'a> ser::Serializer for ValueSerializer<'a> {
    type Ok = Value;
    type Error = Mismatch;
    type SerializeSeq = ItemWriter<'a>;
    type SerializeTuple = ItemWriter<'a>;
    type SerializeTupleStruct = ItemWriter<'a>;
    type SerializeTupleVariant = ItemWriter<'a>;
    type SerializeMap = MapWriter<'a>;
    type SerializeStruct = FieldWriter<'a>;
    type SerializeStructVariant = FieldWriter<'a>;

    scalars! {
        serialize_bool(bool) => Value::Bool;
        serialize_i8(i8) => int;
        serialize_i16(i16) => int;
        serialize_i32(i32) => int;
        serialize_i64(i64) => int;
        serialize_i128(i128) => wide;
        serialize_u8(u8) => int;
        serialize_u16(u16) => int;
        serialize_u32(u32) => int;
        serialize_u64(u64) => Value::from;
        serialize_u128(u128) => wide;
        serialize_f32(f32) => Value::F32;
        serialize_f64(f64) => Value::Float;
    }

    fn serialize_char(self, c: char) -> WriteResult {
        self.serialize_str(c.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> WriteResult {
        Ok(Value::Str(text.into()))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> WriteResult {
        Ok(Value::List(bytes.iter().copied().map(int).collect()))
    }

    fn serialize_none(self) -> WriteResult {
        Ok(Value::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> WriteResult {
        Ok(Value::Some(Box::new(value.serialize(self)?)))
    }

    fn serialize_unit(self) -> WriteResult {
        Ok(Value::Unit)
    }

    fn serialize_unit_struct(self, name: &'static str) -> WriteResult {
        Ok(if name == passthrough::TOKEN { passthrough::HELD.take() } else { Value::Unit })
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> WriteResult {
        Ok(Value::variant(Name::new_static(variant), Value::Unit))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> WriteResult {
        Ok(match (name, value.serialize(self)?) {
            (EntityId::TAG, Value::Int(key)) => Value::Id(EntityId::from_key(key as u64)),
            (EntityId::TAG, Value::Big(key)) => Value::Id(EntityId::from_key(key)),
            // Alone, `Weapon(1)` would read as the newtype `Weapon` around 1, and not as its enum's variant.
            (_, Value::Variant(variant))
                if variant.0.eq_ignore_ascii_case(name)
                    && matches!(&variant.1, Value::Tuple(items) if items.len() == 1) =>
            {
                Value::variant(Name::new_static(name), Value::Tuple(vec![Value::Variant(variant)]))
            }
            (_, inner) => inner,
        })
    }

    fn serialize_newtype_variant<T>(self, _: &'static str, _: u32, variant: &'static str, value: &T) -> WriteResult
    where
        T: Serialize + ?Sized,
    {
        Ok(Value::variant(Name::new_static(variant), Value::Tuple(vec![self.inner()?.part(value)?])))
    }

    fn serialize_seq(self, len: Option<usize>) -> WriteResult<ItemWriter<'a>> {
        self.items(CompoundForm::List, len.unwrap_or(0))
    }

    /// Serde presents a hash set as a plain sequence; only its type's name tells that the order means nothing.
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> WriteResult {
        if is_called::<I>("HashSet") {
            let serializer = self.inner()?;
            let mut items =
                items.into_iter().map(|item| item.serialize(serializer)).collect::<WriteResult<Vec<Value>>>()?;
            items.sort_by(by_key);
            return Ok(Value::List(items));
        }
        let mut items = items.into_iter();
        let mut list = self.items(CompoundForm::List, items.size_hint().0)?;
        items.try_for_each(|item| list.add(&item))?;
        Ok(list.finish())
    }

    fn serialize_tuple(self, len: usize) -> WriteResult<ItemWriter<'a>> {
        // `(a)` is how RON writes a newtype, so a tuple of one becomes a list.
        self.items(if len < 2 { CompoundForm::List } else { CompoundForm::Tuple }, len)
    }

    fn serialize_tuple_struct(self, name: &'static str, len: usize) -> WriteResult<ItemWriter<'a>> {
        if is_vector_type(name, len) { self.items(CompoundForm::Vector, len) } else { self.serialize_tuple(len) }
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> WriteResult<ItemWriter<'a>> {
        self.items(CompoundForm::Variant(variant), len)
    }

    fn serialize_map(self, len: Option<usize>) -> WriteResult<MapWriter<'a>> {
        Ok(MapWriter {
            serializer: self.inner()?,
            key: Value::Unit,
            pairs: Vec::with_capacity(len.unwrap_or(0)),
            keeps_order: len.is_some() && !matches!(MODE.get(), SerializeMode::Pinned),
        })
    }

    /// A map that keeps its order of insertion is not sorted, since that order is part of its state.
    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(self, entries: I) -> WriteResult {
        let serializer = self.inner()?;
        let pairs = entries.into_iter().map(|(key, value)| {
            Ok((key.serialize(ValueSerializer { gives_addresses: false, ..serializer })?, serializer.part(&value)?))
        });
        let mut pairs = pairs.collect::<WriteResult<Vec<(Value, Value)>>>()?;
        if !is_called::<I>("IndexMap") && !is_called::<I>("LinkedHashMap") {
            pairs.sort_by(|a, b| by_key(&a.0, &b.0));
        }
        Ok(Value::Map(pairs))
    }

    fn serialize_struct(self, name: &'static str, len: usize) -> WriteResult<FieldWriter<'a>> {
        let mut writer = self.fields(None, len)?;
        writer.is_in_seconds = name == "Duration" && matches!(MODE.get(), SerializeMode::Seconds);
        Ok(writer)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> WriteResult<FieldWriter<'a>> {
        self.fields(Some(variant), len)
    }
}

/// What an `ItemWriter` builds. A `Vector` becomes a struct with the fields `x`, `y` and so on.
enum CompoundForm {
    List,
    Tuple,
    Vector,
    Variant(&'static str),
}

/// Collects the items of a sequence, a tuple or a tuple variant.
struct ItemWriter<'a> {
    serializer: ValueSerializer<'a>,
    form: CompoundForm,
    parts: Vec<Value>,
    fold: Option<fn(&[Value]) -> Value>,
    /// How many of the first `parts` each stand for a run of items that `fold` has replaced.
    folded: usize,
}

impl ItemWriter<'_> {
    /// How many items are folded into one.
    const RUN: usize = 64;

    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, item: &T) -> WriteResult<()> {
        self.push(self.serializer.part(item))
    }

    fn push(&mut self, item: WriteResult) -> WriteResult<()> {
        self.parts.push(item?);
        if let Some(fold) = self.fold.filter(|_| self.parts.len() == self.folded + Self::RUN) {
            let run = fold(&self.parts[self.folded..]);
            self.parts.truncate(self.folded);
            self.parts.push(run);
            self.folded += 1;
        }
        Ok(())
    }

    fn finish(self) -> Value {
        match self.form {
            CompoundForm::List => Value::List(self.parts),
            CompoundForm::Tuple => Value::Tuple(self.parts),
            CompoundForm::Vector => Value::Struct(AXES.into_iter().map(Name::new_static).zip(self.parts).collect()),
            CompoundForm::Variant(name) => Value::variant(Name::new_static(name), Value::Tuple(self.parts)),
        }
    }
}

/// Implements serde's four traits for sequences, which differ only in the name of a method.
macro_rules! sequences {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for ItemWriter<'_> {
            type Ok = Value;
            type Error = Mismatch;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> WriteResult<()> {
                self.add(item)
            }

            fn end(self) -> WriteResult {
                Ok(self.finish())
            }
        }
    )*};
}

sequences!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

/// Collects the fields of a struct or a struct variant.
struct FieldWriter<'a> {
    serializer: ValueSerializer<'a>,
    variant: Option<&'static str>,
    parts: Vec<(Name, Value)>,
    /// Whether this is a `Duration` under `SerializeMode::Seconds`.
    is_in_seconds: bool,
}

impl FieldWriter<'_> {
    fn skips(&self, name: &str) -> bool {
        self.serializer.skips.is_some_and(|skips| skips(self.serializer.depth, name))
    }

    fn push(&mut self, name: &'static str, value: WriteResult) -> WriteResult<()> {
        self.parts.push((Name::new_static(name), value?));
        Ok(())
    }
}

/// Implements serde's two traits for structs, which are the same.
macro_rules! structs {
    ($($trait:ident),*) => {$(
        impl ser::$trait for FieldWriter<'_> {
            type Ok = Value;
            type Error = Mismatch;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> WriteResult<()> {
                self.push(name, if self.skips(name) { Ok(Value::Blank) } else { self.serializer.part(value) })
            }

            fn end(self) -> WriteResult {
                if self.is_in_seconds && let [(_, Value::Int(seconds)), (_, Value::Int(nanos))] = &self.parts[..] {
                    return Ok(Value::Float(*seconds as f64 + *nanos as f64 / 1e9));
                }
                let fields = Value::Struct(self.parts);
                Ok(match self.variant {
                    Some(name) => Value::variant(Name::new_static(name), fields),
                    None => fields,
                })
            }
        }
    )*};
}

structs!(SerializeStruct, SerializeStructVariant);

/// Collects the entries of a map that is serialized one entry at a time.
struct MapWriter<'a> {
    serializer: ValueSerializer<'a>,
    key: Value,
    pairs: Vec<(Value, Value)>,
    /// Whether to leave the entries unsorted. Only a JSON object's order is known to be part of its state. A flattened
    /// map, which gives no length, may be a hash map, and so is sorted.
    keeps_order: bool,
}

impl ser::SerializeMap for MapWriter<'_> {
    type Ok = Value;
    type Error = Mismatch;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> WriteResult<()> {
        self.key = key.serialize(ValueSerializer { gives_addresses: false, ..self.serializer })?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> WriteResult<()> {
        self.keeps_order &= is_called::<T>("serde_json::value::Value");
        self.pairs.push((std::mem::take(&mut self.key), self.serializer.part(value)?));
        Ok(())
    }

    fn end(mut self) -> WriteResult {
        if !self.keeps_order {
            self.pairs.sort_by(|a, b| by_key(&a.0, &b.0));
        }
        Ok(Value::Map(self.pairs))
    }
}
