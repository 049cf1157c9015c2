//! `Serialize` and `Deserialize` for `Value` itself, so that a serde type such as a scene's entity can hold one.
//!
//! Serde's data model has no room for field names made at run time. So with this module's own serializer and
//! deserializer, the value is handed over in a thread-local, and serde sees only a marker. A binary format gets it as
//! an ordinary enum.

use std::cell::Cell;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{EntityId, Name, Value};

/// The name of the marker, a unit struct. It tells `ser` to take the value from `HELD`, and `de` to put it there.
pub const TOKEN: &str = "$tickscope::Value";

// The value that is being handed over.
thread_local!(pub static HELD: Cell<Value> = const { Cell::new(Value::Unit) });

/// A mirror of `Value`, from which serde derives the code for binary formats.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum Plain {
    Unit,
    Bool(bool),
    Int(i64),
    Big(u64),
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
    Map(Vec<(Value, Value)>),
    Variant(Box<(Name, Value)>),
    Named(Box<(Name, Value)>),
    Blank,
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return Plain::serialize(self, serializer);
        }
        HELD.set(self.clone());
        serializer.serialize_unit_struct(TOKEN)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Plain::deserialize(deserializer);
        }
        deserializer.deserialize_unit_struct(TOKEN, IgnoredAny)?;
        Ok(HELD.take())
    }
}
