//! Replaces the entity handles (ids) in a value with the entities' names, since an id tells a reader nothing. The
//! editor's panels use it wherever they show a value, so that a missile's target reads `<player>`. A null handle reads
//! `<nobody>`, and one whose entity can no longer be named reads `<gone>`.

use crate::engine::Simulation;
use crate::value::{EntityId, Value};

/// `value` with names in place of the handles in it.
pub fn named(value: &Value, name_of: impl Fn(EntityId) -> Option<String>) -> Value {
    fn replace(value: &mut Value, name_of: &dyn Fn(EntityId) -> Option<String>) {
        if let Value::Id(id) = *value.contents() {
            let missing = if id == EntityId::default() { "nobody" } else { "gone" };
            *value = Value::Written(format!("<{}>", name_of(id).as_deref().unwrap_or(missing)).into());
        }
        // A map's keys are not among its children, and may be handles too.
        if let Value::Map(entries) = value {
            for (key, _) in entries {
                replace(key, name_of);
            }
        }
        let parts = value.children().len();
        for index in 0..parts {
            value.child_mut(index).into_iter().for_each(|part| replace(part, name_of));
        }
    }
    let mut value = value.clone();
    replace(&mut value, &name_of);
    value
}

/// The name to show for the entity `id`, which is alive or has died lately.
pub fn name_in(world: &Simulation, id: EntityId) -> Option<String> {
    world.remembered(id).map(|actor| actor.title())
}

/// `value` with the names that its handles have in `world`.
pub fn named_in(value: &Value, world: &Simulation) -> Value {
    named(value, |id| name_in(world, id))
}

/// Formats `value` briefly, with its handles named, for a table cell or a line of a list.
pub fn in_brief(value: &Value, world: &Simulation) -> String {
    named_in(value, world).brief()
}
