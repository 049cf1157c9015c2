//! One call, made again with one field changed: how reads are confirmed by field, for Rust kinds too.

use super::baseline::Traced;
use super::compare;
use crate::sim::{Builtin, Call, World, Write};
use crate::value::{EntityId, Value, covers};

/// A call, and the world just before it.
pub struct Trial<'a> {
    stopped: World,
    call: &'a Call,
    usual: Outcome,
}

pub struct Outcome {
    pub call: Call,
    pub world: World,
}

impl Outcome {
    pub fn value(&self, field: &Write) -> Option<Value> {
        self.world.state(field.owner.id)?.at(&field.path).cloned()
    }
}

/// How a call's result changed with a field.
pub enum Effect {
    None,
    /// It spawned, killed or ended differently.
    Lives,
    /// It wrote, spawned or drew something else.
    Result,
}

fn make(stopped: &World, call: &Call, change: Option<(EntityId, &str, &Value)>) -> Option<Outcome> {
    let mut world = stopped.clone();
    world.set_drawing(call.builtin() == Some(Builtin::Render));
    change.map_or(Ok(()), |(id, path, value)| world.set_field(id, path, value.clone())).ok()?;
    Some(Outcome { call: world.redo(call)?, world })
}

/// Values far from and near to `value`, on both sides, to see whether anything depends on it.
pub fn nudges(value: &Value) -> Vec<Value> {
    match (value, value.number()) {
        (Value::Bool(b), _) => vec![Value::Bool(!b)],
        (_, Some(n)) => {
            let far = 100.0 * n.abs().max(1.0);
            [n + 1.0, n - 1.0, n + far, n - far, 0.0].map(|n| value.with_number(n)).to_vec()
        }
        _ => Vec::new(),
    }
}

impl<'a> Trial<'a> {
    pub fn new(traced: &Traced, call: &'a Call) -> Option<Self> {
        let stopped = traced.stopped_at(call.index)?;
        Some(Self { usual: make(&stopped, call, None)?, stopped, call })
    }

    /// The field's value before the call.
    pub fn before(&self, field: &Write) -> Option<Value> {
        self.stopped.state(field.owner.id)?.at(&field.path).cloned()
    }

    /// `None` if the field cannot take the value, or the call then fails.
    pub fn with(&self, field: &Write, value: &Value) -> Option<Outcome> {
        make(&self.stopped, self.call, Some((field.owner.id, &field.path, value)))
    }

    /// What differs in `changed`, other than the field itself.
    pub fn effect(&self, field: &Write, changed: &Outcome) -> Effect {
        let (usual, other) = (&self.usual.call, &changed.call);
        let is_another = |write: &Write| {
            write.owner.id != field.owner.id || !(covers(&write.path, &field.path) || covers(&field.path, &write.path))
        };
        if !compare::same_lives(usual, other) {
            Effect::Lives
        } else if compare::differing_write(usual, other, is_another).is_some()
            || compare::differing_spawn(usual, other).is_some()
            || compare::differing_drawing(&self.usual.world, &changed.world).is_some()
        {
            Effect::Result
        } else {
            Effect::None
        }
    }

    /// Whether anything else that the call does depends on the field, judging by its old and new value and by nudges.
    pub fn uses(&self, field: &Write) -> bool {
        let Some(before) = self.before(field) else { return false };
        let mut values = [field.from.clone(), field.to.clone()].into_iter().chain(nudges(&before));
        values.any(|value| {
            self.with(field, &value).is_some_and(|changed| !matches!(self.effect(field, &changed), Effect::None))
        })
    }

    /// Whether the call leaves the field at one value, whatever it held before.
    pub fn overwrites(&self, field: &Write) -> bool {
        let (Some(before), Some(usual)) = (self.before(field), self.usual.value(field)) else { return false };
        let results: Vec<Value> =
            nudges(&before).iter().filter_map(|value| self.with(field, value)?.value(field)).collect();
        !results.is_empty() && results.iter().all(|result| compare::alike(result, &usual))
    }

    /// Whether the call's result follows the field's old value both ways, as with `+=` and unlike a clamp.
    pub fn adjusts(&self, write: &Write) -> bool {
        let Some((from, to)) = write.from.number().zip(write.to.number()) else { return false };
        let step = if matches!(write.from, Value::Int(_)) { 1.0 } else { (to - from).abs() / 4.0 };
        let follows = |step: f64| {
            let start = write.from.with_number(from + step);
            // An unsigned field at 0 cannot go lower.
            let Some(changed) = self.with(write, &start) else { return step < 0.0 };
            let moved = changed
                .value(write)
                .is_some_and(|value| !compare::alike(&value, &write.to) && !compare::alike(&value, &start));
            moved && matches!(self.effect(write, &changed), Effect::None)
        };
        follows(step) && follows(-step)
    }
}

/// As in "`follow` (sort 8)" or "`fixed_update` of `player`".
pub fn title(call: &Call) -> String {
    match &call.entity {
        Some(entity) if entity.name == call.task.name => {
            format!("`{}` (its own task, sort {})", entity.name, call.sort)
        }
        Some(entity) => format!("`{}` of `{}`", call.hook().name(), entity.name),
        None => format!("`{}` (sort {})", call.task.name, call.sort),
    }
}

/// The same, with the task that an entity's call ran in.
pub fn full_title(call: &Call) -> String {
    match call.builtin() {
        Some(builtin) if call.entity.is_some() => {
            format!("{} (in `{}`, sort {})", title(call), builtin.name(), call.sort)
        }
        _ => title(call),
    }
}

/// "Seen in 3 of 300 frames."
pub fn how_often(frames: usize, of: usize) -> String {
    format!("Seen in {frames} of {}.", crate::words::count(of, "frame"))
}
