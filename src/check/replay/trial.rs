//! Replays one call (one run of an entity's or a task's code) with one field changed just before it, to learn whether
//! the call uses, overwrites or adds to that field. A trace cannot tell: it shows only that Rust code borrowed an
//! entity, and `vx = 3` looks the same in it as `vx += 1` from 2. Starting from another `vx` tells them apart. To
//! *nudge* a field is to give it such a made-up value.

use super::compare;
use super::replayer::{Replayer, Traced};
use crate::check::report::{Halt, Replayed, any_of};
use crate::subject::{Call, Change, LifecycleEvent, Role, Shape, TraceLevel, Write};
use crate::value::{EntityId, Value, covers};

/// A far nudge is this many times the value's size, so that it is likely to cross any threshold that the code tests.
const FAR_NUDGE: f64 = 100.0;
/// `Trial::follows` moves a float's old value by the write's change divided by this, to stay near what was played.
const FOLLOW_STEP_DIVISOR: f64 = 4.0;

/// A call of a traced frame, ready to be replayed with a field changed. Methods name the field by a `Write` to it.
pub struct Trial<'a> {
    replayer: &'a Replayer<'a>,
    traced: &'a Traced,
    call: &'a Call,
}

/// What the call did when it was replayed with a field changed.
pub struct Outcome {
    pub call: Call,
    /// What the changed field held after the call.
    pub value: Value,
    drawing: Vec<(EntityId, Shape)>,
}

/// How a call's result changed with a field.
#[derive(PartialEq)]
pub enum Effect {
    None,
    /// It differed in its spawns, kills or commands to the loop, in the effects that it sent, or in whether it goes on.
    Lifecycle,
    /// It wrote, spawned or drew other values.
    Values,
}

/// Values near to and far from `value`, on both sides, and 0. If it is not a number, they are the old and new values of
/// `field`.
fn nudges(value: &Value, field: &Write) -> Vec<Value> {
    let Some(n) = value.number() else { return vec![field.from.clone(), field.to.clone()] };
    let far = FAR_NUDGE * n.abs().max(1.0);
    [n + 1.0, n - 1.0, n + far, n - far, 0.0].map(|n| value.with_number(n)).to_vec()
}

/// The rest of `path` if it lies within `outer`: `x` for `pos.x` in `pos`.
fn inside<'a>(outer: &str, path: &'a str) -> Option<&'a str> {
    covers(outer, path).then(|| path[outer.len()..].trim_start_matches('.'))
}

/// Turns a failure of the game into a replay that could not be made. The game is not to blame for failing on a made-up
/// value, such as an index out of range.
fn excuse_failure(halt: Halt) -> Halt {
    if let Halt::Failed(failure) = halt { Halt::Impossible(failure.error) } else { halt }
}

/// The last value that any of `calls` gave the field, by a write or by spawning its owner.
fn last_value(calls: &[Call], field: &Write) -> Option<Value> {
    calls.iter().rev().find_map(|call| {
        let mut writes = call.writes.iter().filter(|write| write.owner.id == field.owner.id);
        let spawned = call.lifecycle.iter().find_map(|life| match life {
            LifecycleEvent::Spawned(actor, state) if actor.id == field.owner.id => state.at(&field.path),
            _ => None,
        });
        writes.find_map(|write| write.to.at(inside(&write.path, &field.path)?)).or(spawned).cloned()
    })
}

impl<'a> Trial<'a> {
    pub fn new(replayer: &'a Replayer<'a>, traced: &'a Traced, call: &'a Call) -> Self {
        Self { replayer, traced, call }
    }

    /// The field's value before the call. `None` if there was no such field then.
    pub fn before(&self, field: &Write) -> Replayed<Option<Value>> {
        let (earlier, later) = self.traced.calls.split_at(self.call.index);
        let next = || later.iter().find_map(|call| Some(call.write_to_same(field)?.from.clone()));
        match last_value(earlier, field).or_else(next) {
            Some(value) => Ok(Some(value)),
            None => Ok(self.replayer.run(self.traced.frame - 1, None)?.value(field.owner.id, &field.path)),
        }
    }

    /// Replays the call with the field set to `value`. The error is [`Halt::Failed`] only if the call itself then
    /// fails.
    pub fn with(&self, field: &Write, value: &Value) -> Replayed<Outcome> {
        let id = self.call.id();
        let change =
            Change::SetBefore { call: id, owner: field.owner.id, path: field.path.clone(), value: value.clone() };
        // What comes of the change later in the frame does not matter, a failure included.
        let mut run = self.replayer.run(self.traced.frame - 1, self.traced.patch.as_ref())?;
        let (frame, failure) = run.attempt(None, &[change], TraceLevel::At(id.actor));
        let Some(call) = frame.calls.into_iter().find(|call| call.id() == id) else {
            return Err(match failure {
                Some(failure) if failure.actor.as_ref() == Some(self.call.actor()) => failure.into(),
                Some(failure) => Halt::Impossible(failure.error),
                None => Halt::impossible(format!("{} does not run again", self.call.actor().label())),
            });
        };
        let value = last_value(std::slice::from_ref(&call), field).unwrap_or_else(|| value.clone());
        Ok(Outcome { call, value, drawing: frame.drawing })
    }

    /// How `changed` differs from `base`, or from the call as played if that is `None`. The field itself is not
    /// compared.
    pub fn effect(&self, field: &Write, base: Option<&Outcome>, changed: &Outcome) -> Effect {
        let (usual, drawing) = base.map_or((self.call, &self.traced.drawing), |base| (&base.call, &base.drawing));
        let is_another = |write: &Write| !write.overlaps(field.owner.id, &field.path);
        if !compare::same_lives(usual, &changed.call) {
            Effect::Lifecycle
        } else if compare::differing_result(usual, &changed.call, is_another).is_some()
            || (usual.role == Role::Render && compare::differing_drawing(drawing, &changed.drawing).is_some())
        {
            Effect::Values
        } else {
            Effect::None
        }
    }

    /// Whether anything else that the call does depends on the field, judging by its old and new value and by nudges.
    pub fn uses(&self, field: &Write) -> Replayed<bool> {
        let Some(before) = self.before(field)? else { return Ok(false) };
        let values = [field.to.clone(), field.from.clone()].into_iter().chain(nudges(&before, field));
        any_of(values.filter(|value| *value != before), |value| match self.with(field, &value) {
            Ok(changed) => Ok(self.effect(field, None, &changed) != Effect::None),
            // It did not fail with the value that it had, so it depends on the field.
            Err(Halt::Failed(_)) => Ok(true),
            Err(halt) => Err(halt),
        })
    }

    /// Whether the call leaves the field at one value, whatever it held before.
    pub fn overwrites(&self, field: &Write) -> Replayed<bool> {
        // A message, or a field that the engine cannot read, has no value to set or to compare.
        if field.is_unseen() || field.is_message() {
            return Ok(false);
        }
        let Some(before) = self.before(field)? else { return Ok(false) };
        let usual = last_value(std::slice::from_ref(self.call), field).unwrap_or_else(|| before.clone());
        let varies = any_of(nudges(&before, field), |value| {
            Ok(!compare::alike(&self.with(field, &value).map_err(excuse_failure)?.value, &usual))
        });
        Ok(!varies?)
    }

    /// Whether the call's result follows the field's old value both ways, as with `+=` and unlike a clamp.
    pub fn follows(&self, write: &Write) -> Replayed<bool> {
        let Some((from, to)) = write.from.number().zip(write.to.number()) else { return Ok(false) };
        let step = if matches!(write.from, Value::Int(_)) { 1.0 } else { (to - from).abs() / FOLLOW_STEP_DIVISOR };
        let stays = any_of([step, -step], |step| {
            let start = write.from.with_number(from + step);
            let result = self.with(write, &start).map_err(excuse_failure)?.value;
            Ok(compare::alike(&result, &write.to) || compare::alike(&result, &start))
        });
        Ok(!stays?)
    }
}
