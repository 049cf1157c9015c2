//! `Serialize` and `Deserialize` for `Value`, the untyped tree of data, so that a typed struct can hold one as a field.
//! An entity in a scene file holds its state that way, since only the game knows the type.
//!
//! Serde's data model has no room for field names made at run time. So with `to_value` and `from_value`, the
//! value is handed over in a thread-local, and serde sees only a marker. A binary format, such as the CBOR that goes to
//! an attached editor, gets it as an ordinary enum.

use std::cell::Cell;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Value;

/// The name of the marker, a unit struct. It tells `ser` to take the value from `HELD`, and `de` to put it there.
pub const TOKEN: &str = "$tickscope::Value";

// The value that is being handed over.
thread_local!(pub static HELD: Cell<Value> = const { Cell::new(Value::Unit) });

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            // This is the function that `Value` derives with `remote = "Self"`, and not this method again.
            return Self::serialize(self, serializer);
        }
        HELD.set(self.clone());
        serializer.serialize_unit_struct(TOKEN)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Self::deserialize(deserializer);
        }
        deserializer.deserialize_unit_struct(TOKEN, IgnoredAny)?;
        Ok(HELD.take())
    }
}
