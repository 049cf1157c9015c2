//! Computes checksums of what one run of a system wrote to the *tracked* components, which are those that count as the
//! game's state. A recording stores these, and a replay compares its own with them to find the system and the field
//! where it first diverges. Entity references are all hashed alike, and hashes are added up, so neither ids nor query
//! order matter.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use tickscope::engine_api::{EntityId, Name, Value, hash_text, join, mix};

use super::tracked::{Form, Tracked, TrackedArchetype, TrackedComponent};
use crate::recording::Checksum;

/// The values of the components that have changed since the tick `since`, among those that `includes` accepts.
fn changed<'a>(
    world: &'a World,
    tracked: &'a Tracked,
    since: Tick,
    includes: impl Fn(&TrackedArchetype, &TrackedComponent) -> bool,
) -> Vec<(&'a TrackedComponent, Value)> {
    let now = world.read_change_tick();
    let mut values = Vec::new();
    for archetype in tracked.occupied(world) {
        for component in archetype.components.iter().filter(|component| includes(archetype, component)) {
            for entity in archetype.entities(world) {
                let ticks = world.entity(entity).get_change_ticks_by_id(component.id);
                if ticks.is_some_and(|ticks| ticks.is_changed(since, now)) {
                    values.push((component, component.value(world, entity, &|_| EntityId::default())));
                }
            }
        }
    }
    values
}

/// One checksum for each top-level field, such as `Transform.translation`, of each type that has changed.
pub fn by_field(
    world: &World,
    tracked: &Tracked,
    system: &Name,
    since: Tick,
    includes: impl Fn(&TrackedArchetype, &TrackedComponent) -> bool,
) -> Vec<Checksum> {
    // Each has a type's name, a field's name, and the sum of that field's hashes over all entities.
    let mut sums: Vec<(&Name, Name, u64)> = Vec::new();
    // A transform can be read even in a build that does not register its type.
    let is_summed = |component: &TrackedComponent| component.is_summed || component.form == Form::Transform;
    let values = changed(world, tracked, since, |archetype, it| is_summed(it) && includes(archetype, it));
    for (component, value) in values {
        let mut add = |field: &Name, value: &Value| {
            let known = sums.iter().position(|(name, other, _)| **name == component.name && other == field);
            let nth = known.unwrap_or_else(|| {
                sums.push((&component.name, field.clone(), 0));
                sums.len() - 1
            });
            sums[nth].2 = sums[nth].2.wrapping_add(value.hash(component.name_hash));
        };
        match &value {
            Value::Struct(fields) => fields.iter().for_each(|(field, value)| add(field, value)),
            whole => add(&Name::default(), whole),
        }
    }
    sums.sort();
    let checksum = |(name, field, sum): (&Name, Name, u64)| Checksum {
        system: system.clone(),
        value: mix(sum, hash_text(&field)) as u16,
        field: join(name, &field),
    };
    sums.into_iter().map(checksum).collect()
}

/// One checksum for the whole call, as recordings of version 1 have it.
pub fn by_call(
    world: &World,
    tracked: &Tracked,
    system: &Name,
    since: Tick,
    includes: impl Fn(&TrackedArchetype, &TrackedComponent) -> bool,
) -> Checksum {
    let values = changed(world, tracked, since, |archetype, it| it.is_summed && includes(archetype, it));
    let hashes = values.into_iter().map(|(component, value)| value.hash(component.name_hash));
    let value = mix(hashes.fold(0, u64::wrapping_add), hash_text(system)) as u16;
    Checksum { system: system.clone(), field: Name::default(), value }
}
