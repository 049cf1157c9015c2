//! Handles, for showing: an id tells a reader nothing, so it gives way to its entity's title.

use crate::sim::World;
use crate::value::{EntityId, Value};

/// `value` as it is, unless it is a handle.
pub fn named(value: &Value, name_of: impl FnOnce(EntityId) -> Option<String>) -> Value {
    match value {
        Value::Id(id) => Value::Str(format!("<{}>", name_of(*id).as_deref().unwrap_or("gone")).into()),
        Value::Some(held) if matches!(**held, Value::Id(_)) => named(held, name_of),
        other => other.clone(),
    }
}

pub fn name_in(world: &World, id: EntityId) -> Option<String> {
    world.party(id).map(|party| party.title())
}
