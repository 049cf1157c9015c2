//! `Value` is a tree of data that converts to and from any serde type and RON text. It is how the rest of the crate
//! saves, compares, shows and edits a game's state without knowing its types. Entities that are written as Rhai scripts
//! store their state in it directly.
//!
//! `ron::Value` drops variant names, field order and number types, so it cannot hold state. This one keeps them.

mod address;
mod blank;
mod de;
mod hash;
mod id;
mod ignored;
mod mismatch;
mod number;
mod parse;
mod passthrough;
mod path;
mod print;
mod ser;
mod state;
mod syntax;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub use address::span_in;
pub use blank::complete;
pub use de::from_value;
pub use hash::{hash_text, mix};
pub use id::EntityId;
pub use mismatch::Mismatch;
pub use number::parse_typed_number;
pub use parse::{Span, SyntaxError, expect_end, parse, parse_next, skip_trivia};
pub use path::{Step, ValueChange, covers, join, steps};
pub use print::is_identifier;
pub use ser::{SerializeMode, to_value, to_value_of_fields, to_value_without};
pub use state::{dropping_unknown_fields, read_state};

/// A short string that is cheap to clone.
pub type Name = SmolStr;

/// For serde's `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Any data, in a form that does not depend on its Rust type. Equality is exact, to the bit for floats, except that all
/// NaNs are equal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
// This derives inherent functions, which the trait impls in `passthrough` call.
#[serde(remote = "Self")]
pub enum Value {
    #[default]
    Unit,
    Bool(bool),
    Int(i64),
    /// An integer above `i64::MAX`.
    Big(u64),
    /// RON that is printed as it stands: an integer beyond 64 bits, or a run of list items that `SerializeMode::Folded`
    /// replaced.
    Written(Name),
    Float(f64),
    F32(f32),
    Str(Name),
    Id(EntityId),
    None,
    Some(Box<Value>),
    List(Vec<Value>),
    Tuple(Vec<Value>),
    Struct(Vec<(Name, Value)>),
    /// Sorted by key when it comes from a Rust map that keeps no order of its own, so that a hash map's order never
    /// shows.
    Map(Vec<(Value, Value)>),
    /// An enum variant: its name, and a payload that is `Unit`, a `Tuple` or a `Struct`. In parsed text it may also be
    /// a struct written with its name, since the syntax is the same.
    Variant(Box<(Name, Value)>),
    /// A `Struct` or `List` in a script's state, with the name that it was written with, as in `Chase(speed: 2)`. It is
    /// never empty, and apart from the name it acts as the plain struct or list.
    Named(Box<(Name, Value)>),
    /// A placeholder that deserializes as the simplest value of any type, such as 0 or `None`; see `complete`. It
    /// also stands for a field that was skipped in serializing.
    Blank,
}

impl Value {
    pub fn variant(name: impl Into<Name>, payload: Value) -> Self {
        Self::Variant(Box::new((name.into(), payload)))
    }

    /// The value as an `f64`, if it is a number of any type or `Some` of one.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(n) => Some(*n as f64),
            Self::Big(n) => Some(*n as f64),
            Self::Written(digits) => digits.parse().ok(),
            Self::Float(n) => Some(*n),
            Self::F32(n) => Some(f64::from(*n)),
            Self::Some(inner) => inner.number(),
            _ => None,
        }
    }

    /// The text of a string, or of a bare word (which parses as a variant without data).
    pub fn text(&self) -> Option<&Name> {
        match self {
            Self::Str(text) => Some(text),
            Self::Variant(variant) if variant.1.is_empty() => Some(&variant.0),
            _ => None,
        }
    }

    /// The value inside any `Some(…)` or `Named`. People also write `Some` around values that are not optional.
    pub fn bare(&self) -> &Self {
        match self {
            Self::Some(inner) => inner.bare(),
            Self::Named(named) => &named.1,
            other => other,
        }
    }

    /// For a variant's payload, the form that JSON and scripts show: a tuple of one item becomes that item.
    pub fn data(&self) -> &Self {
        match self {
            Self::Tuple(items) if items.len() == 1 => &items[0],
            other => other,
        }
    }

    /// Whether this value, or a part or a key at any depth, passes `test`.
    pub fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self.bare())
            || match self.contents() {
                Self::List(items) | Self::Tuple(items) => items.iter().any(|item| item.holds(test)),
                Self::Struct(fields) => fields.iter().any(|(_, value)| value.holds(test)),
                Self::Map(entries) => entries.iter().any(|(key, value)| key.holds(test) || value.holds(test)),
                _ => false,
            }
    }

    /// A number of this one's type, as near to `n` as that type allows.
    pub fn with_number(&self, n: f64) -> Self {
        match self {
            Self::Int(_) | Self::Big(_) => Self::Int(n.round() as i64),
            Self::F32(_) => Self::F32(n as f32),
            Self::Some(inner) => Self::Some(Box::new(inner.with_number(n))),
            _ => Self::Float(n),
        }
    }

    /// Whether this is `()`, or a struct without fields.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Unit) || matches!(self, Self::Struct(fields) if fields.is_empty())
    }

    /// An estimate of the memory that this value holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Str(text) | Self::Written(text) if text.is_heap_allocated() => text.len(),
                Self::Some(inner) => inner.bytes(),
                Self::Variant(variant) | Self::Named(variant) => size_of::<Name>() + variant.1.bytes(),
                Self::List(items) | Self::Tuple(items) => items.iter().map(Self::bytes).sum(),
                Self::Struct(fields) => fields.iter().map(|(_, value)| size_of::<Name>() + value.bytes()).sum(),
                Self::Map(entries) => entries.iter().map(|(key, value)| key.bytes() + value.bytes()).sum(),
                _ => 0,
            }
    }

    /// Appends the fields of `defaults` that this struct lacks, at every depth.
    pub fn fill_from(&mut self, defaults: &Self) {
        let (Self::Struct(fields), Self::Struct(defaults)) = (self.contents_mut(), defaults) else { return };
        for (name, default) in defaults {
            match fields.iter_mut().find(|(field, _)| field == name) {
                Some((_, value)) => value.fill_from(default),
                None => fields.push((name.clone(), default.clone())),
            }
        }
    }

    /// Mixes this value into the running hash `state`, with all NaNs alike. Recordings store the result, so it must not
    /// change.
    pub fn hash(&self, state: u64) -> u64 {
        let tagged = |tag: u64, word: u64| mix(state ^ tag, word);
        let float = |n: f64| tagged(3, if n.is_nan() { u64::MAX } else { n.to_bits() });
        match self {
            Self::Unit | Self::Blank => tagged(0, 0),
            Self::None => tagged(0, 1),
            Self::Bool(b) => tagged(1, u64::from(*b)),
            Self::Int(n) => tagged(2, *n as u64),
            Self::Float(n) => float(*n),
            Self::F32(n) => float(f64::from(*n)),
            Self::Big(n) => tagged(4, *n),
            Self::Str(text) | Self::Written(text) => tagged(5, hash_text(text)),
            Self::Id(id) => tagged(6, id.key),
            Self::Some(inner) => inner.hash(tagged(0, 2)),
            Self::List(items) | Self::Tuple(items) => {
                items.iter().fold(tagged(7, items.len() as u64), |state, item| item.hash(state))
            }
            Self::Struct(fields) => fields
                .iter()
                .fold(tagged(8, fields.len() as u64), |state, (name, value)| value.hash(mix(state, hash_text(name)))),
            Self::Map(entries) => {
                entries.iter().fold(tagged(9, entries.len() as u64), |state, (key, value)| value.hash(key.hash(state)))
            }
            Self::Variant(variant) | Self::Named(variant) => variant.1.hash(tagged(10, hash_text(&variant.0))),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
        match (self, other) {
            (Self::Unit, Self::Unit) | (Self::None, Self::None) | (Self::Blank, Self::Blank) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Big(a), Self::Big(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => same(*a, *b),
            (Self::F32(a), Self::F32(b)) => same(f64::from(*a), f64::from(*b)),
            (Self::Str(a), Self::Str(b)) | (Self::Written(a), Self::Written(b)) => a == b,
            (Self::Id(a), Self::Id(b)) => a == b,
            (Self::Some(a), Self::Some(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => a == b,
            (Self::Struct(a), Self::Struct(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Variant(a), Self::Variant(b)) | (Self::Named(a), Self::Named(b)) => a == b,
            _ => false,
        }
    }
}

impl From<u64> for Value {
    fn from(n: u64) -> Self {
        i64::try_from(n).map_or(Self::Big(n), Self::Int)
    }
}
