//! Compares the states, calls and drawings of two replays, and puts the differences into words, as in "`camera.x` is
//! 1060, not 1055". The tests use it to decide whether an experiment, such as swapping two systems, changed anything.
//! Throughout, `got` is from the replay as played and `other` is from the experiment. Values are *unequal* if any bit
//! differs, *alike* if only the rounding of floats does, and *differing* if they are not alike.
//!
//! A `Call` is one run of an entity's or a task's code. Its *lives* are its lifecycle events: spawns, kills and
//! commands to the game loop.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::field::{ALIVE, Field};
use crate::subject::{Actor, Call, LifecycleEvent, Shape, Write};
use crate::value::{EntityId, Name, Value};
use crate::words;

/// The relative difference up to which two `f32` values are alike. It leaves room for many rounding errors to add up.
const F32_PRECISION: f64 = 2e-5;
/// The same for `f64` values, which round far more finely.
const F64_PRECISION: f64 = 1e-9;
/// Smaller numbers are compared as if they had this size, since a relative tolerance vanishes near 0.
const LEAST_SCALE: f64 = 1e-3;

/// Entities and tasks with their states, in the order of their ids.
pub type States = [(Actor, Value)];

/// Whether two numbers agree but for rounding, in sums whose terms are as large as `scale`. `is_f32` says that they
/// were computed as `f32`.
pub fn near(a: f64, b: f64, scale: f64, is_f32: bool) -> bool {
    let precision = if is_f32 { F32_PRECISION } else { F64_PRECISION };
    a == b
        || (a.is_nan() && b.is_nan())
        || (a - b).abs() <= precision * a.abs().max(b.abs()).max(scale).clamp(LEAST_SCALE, f64::MAX)
}

/// Whether two values are equal but for the rounding of floats.
pub fn alike(a: &Value, b: &Value) -> bool {
    alike_at(a, b, 0.0)
}

/// The same, for values that come from sums whose terms are as large as `scale`.
pub fn alike_at(a: &Value, b: &Value, scale: f64) -> bool {
    a.diff(b).iter().all(|change| match (&change.from, &change.to) {
        (Value::Int(_) | Value::Big(_), Value::Int(_) | Value::Big(_)) => false,
        (from, to) => {
            from.number().zip(to.number()).is_some_and(|(x, y)| near(x, y, scale, matches!(from, Value::F32(_))))
        }
    })
}

/// How far apart two values are, if both are numbers.
pub fn gap(a: &Value, b: &Value) -> Option<f64> {
    Some((a.number()? - b.number()?).abs())
}

pub fn holds_nan(value: &Value) -> bool {
    value.holds(&|part| part.number().is_some_and(f64::is_nan))
}

/// What a field came to in one replay and in the other.
#[derive(Clone, Debug)]
pub struct StateDifference {
    pub field: Field,
    pub got: Value,
    pub other: Value,
}

impl StateDifference {
    /// How far apart the two values are, if they are numbers.
    pub fn gap(&self) -> Option<f64> {
        gap(&self.got, &self.other)
    }

    /// The relative difference, from 0 for none to 1 for opposite signs or for values that are not numbers.
    pub fn size(&self) -> f64 {
        let numbers = self.got.number().zip(self.other.number());
        numbers.map_or(1.0, |(a, b)| ((a - b).abs() / (a.abs() + b.abs())).min(1.0))
    }

    /// As in "`camera.x` is 1060, not 1055", seen from the other replay.
    pub fn sentence(&self) -> String {
        if self.field.path == ALIVE {
            let fate = if self.other == Value::Bool(true) { "is already there" } else { "is gone" };
            return format!("{} {fate}", self.field.owner.label());
        }
        let (other, got) = tell_apart(&self.other, &self.got);
        format!("{} is {other}, not {got}", self.field.label())
    }
}

/// Formats both values briefly. If they would then look the same, it gives the part of their full text where they
/// differ.
pub fn tell_apart(a: &Value, b: &Value) -> (String, String) {
    /// How many characters are shown before the first that differs, and in all.
    const BEFORE: usize = 40;
    const SHOWN: usize = 200;
    if a.brief() != b.brief() {
        return (a.brief(), b.brief());
    }
    let [a, b] = [a, b].map(Value::to_string);
    let skipped = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count().saturating_sub(BEFORE);
    let part = |text: &str| {
        let rest: String = text.chars().skip(skipped).collect();
        format!("{}{}", if skipped > 0 { "…" } else { "" }, words::shorten(&rest, SHOWN))
    };
    (part(&a), part(&b))
}

/// Whether two writes set the same value, or add the same amount.
fn same_change(a: &Write, b: &Write) -> bool {
    let numbers = |write: &Write| write.from.number().zip(write.to.number());
    let same_amount = numbers(a).zip(numbers(b)).is_some_and(|((a_from, a_to), (b_from, b_to))| {
        let are_integers = matches!((&a.to, &b.to), (Value::Int(_), Value::Int(_)));
        let (first, second) = (a_to - a_from, b_to - b_from);
        let scale = a_to.abs().max(b_to.abs());
        if are_integers { first == second } else { near(first, second, scale, matches!(a.to, Value::F32(_))) }
    });
    same_amount || alike(&a.to, &b.to)
}

/// The call's writes, by owner and path.
pub fn index(call: &Call) -> FxHashMap<(EntityId, &str), &Write> {
    call.writes.iter().map(|write| ((write.owner.id, &*write.path), write)).collect()
}

/// The first field that two replays of one call changed differently.
pub fn differing_write(got: &Call, other: &Call) -> Option<StateDifference> {
    differing_write_among(got, other, |_| true)
}

/// The same, among the writes that `counts` accepts.
pub fn differing_write_among(got: &Call, other: &Call, counts: impl Fn(&Write) -> bool) -> Option<StateDifference> {
    let (in_got, in_other) = (index(got), index(other));
    got.writes.iter().chain(&other.writes).filter(|write| counts(write)).find_map(|write| {
        let key = (write.owner.id, &*write.path);
        let (a, b) = (in_got.get(&key).copied(), in_other.get(&key).copied());
        // A write that only one of the two makes is no difference if it changes the field by mere rounding.
        let same = a.zip(b).map_or_else(|| alike(&write.from, &write.to), |(a, b)| same_change(a, b));
        let value = |made: Option<&Write>| made.map_or(&write.from, |made| &made.to).clone();
        (!same).then(|| StateDifference { field: Field::of(write), got: value(a), other: value(b) })
    })
}

/// Whether both calls spawn the same kinds, kill and command the same things, send as many sounds and other effects,
/// and agree on whether their task goes on.
pub fn same_lives(a: &Call, b: &Call) -> bool {
    let same = |(a, b): (&LifecycleEvent, &LifecycleEvent)| match (a, b) {
        (LifecycleEvent::Spawned(a, _), LifecycleEvent::Spawned(b, _)) => a.kind == b.kind,
        _ => a == b,
    };
    (a.flow, a.effects) == (b.flow, b.effects)
        && a.lifecycle.len() == b.lifecycle.len()
        && a.lifecycle.iter().zip(&b.lifecycle).all(same)
}

/// The first field that two replays of one call wrote differently, among the writes that `counts` accepts; or else the
/// first that differs in an entity that both spawned.
pub fn differing_result(got: &Call, other: &Call, counts: impl Fn(&Write) -> bool) -> Option<StateDifference> {
    let in_a_spawn = |pair: (&LifecycleEvent, &LifecycleEvent)| match pair {
        (LifecycleEvent::Spawned(actor, a), LifecycleEvent::Spawned(_, b)) => {
            unequal_parts(actor, a, b).find(|part| !alike(&part.got, &part.other))
        }
        _ => None,
    };
    differing_write_among(got, other, counts)
        .or_else(|| got.lifecycle.iter().zip(&other.lifecycle).find_map(in_a_spawn))
}

/// The smallest parts in which two states differ. A top-level field that only one has, such as a component, is one
/// part.
fn unequal_parts(owner: &Actor, got: &Value, other: &Value) -> impl Iterator<Item = StateDifference> {
    let mut changes = got.diff(other);
    // Structs with different fields are diffed as one whole, so each is padded with the fields that it lacks.
    if let (Value::Struct(fields), Value::Struct(others), [whole]) = (got, other, &changes[..])
        && whole.path.is_empty()
    {
        let names: BTreeSet<&Name> = fields.iter().chain(others).map(|(name, _)| name).collect();
        let with_every_field = |state: &Value| {
            Value::Struct(
                names.iter().map(|name| ((*name).clone(), state.at(name).cloned().unwrap_or(Value::None))).collect(),
            )
        };
        changes = with_every_field(got).diff(&with_every_field(other));
    }
    let field = |path| Field::new(owner, path);
    changes.into_iter().map(move |part| StateDifference { field: field(part.path), got: part.from, other: part.to })
}

pub fn state_of(states: &States, id: EntityId) -> Option<&Value> {
    states.binary_search_by_key(&id, |(actor, _)| actor.id).ok().map(|index| &states[index].1)
}

pub fn is_alive(states: &States, actor: &Actor) -> bool {
    state_of(states, actor.id).is_some()
}

/// The fields that differ in any bit, of the entities and tasks that both have.
pub fn unequal_fields<'a>(got: &'a States, other: &'a States) -> impl Iterator<Item = StateDifference> + 'a {
    got.iter().filter_map(|(actor, state)| Some(unequal_parts(actor, state, state_of(other, actor.id)?))).flatten()
}

/// The fields that differ by more than rounding, of the entities and tasks that both have.
pub fn differing_fields<'a>(got: &'a States, other: &'a States) -> impl Iterator<Item = StateDifference> + 'a {
    unequal_fields(got, other).filter(|difference| !alike(&difference.got, &difference.other))
}

/// A sentence on how two replays from `start` differ in which entities are alive. Those spawned since are only counted,
/// because their ids may differ.
pub fn differing_lives(start: &States, got: &States, other: &States) -> Option<String> {
    if let Some((actor, _)) = start.iter().find(|(actor, _)| is_alive(got, actor) != is_alive(other, actor)) {
        let fate = if is_alive(other, actor) { "lives, where it died" } else { "dies, where it lived" };
        return Some(format!("{} {fate}", actor.label()));
    }
    let mut counts: BTreeMap<&Name, [usize; 2]> = BTreeMap::new();
    for (side, states) in [got, other].into_iter().enumerate() {
        for (actor, _) in states.iter().filter(|(actor, _)| !is_alive(start, actor)) {
            counts.entry(&actor.kind).or_default()[side] += 1;
        }
    }
    let (kind, [got, other]) = counts.into_iter().find(|(_, [got, other])| got != other)?;
    Some(format!("the new entities of kind `{kind}` number {other}, not {got}"))
}

/// The numbers that place and size a shape. The first two are always a position.
pub fn coordinates(shape: &Shape) -> Vec<f32> {
    match shape {
        Shape::Circle { center, radius, .. } => vec![center[0], center[1], *radius],
        Shape::Rect { center, size, .. } | Shape::Camera { center, size } | Shape::Image { center, size, .. } => {
            [*center, *size].concat()
        }
        Shape::Triangle { corners, .. } => corners.concat(),
        Shape::Line { from, to, .. } => [*from, *to].concat(),
        Shape::Text { center, .. } | Shape::Dot { center, .. } => center.to_vec(),
    }
}

pub fn position(shape: &Shape) -> [f32; 2] {
    let numbers = coordinates(shape);
    [numbers[0], numbers[1]]
}

pub fn distance(a: [f32; 2], b: [f32; 2]) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// The first entity that is drawn differently, and words for how. The entities must be in the same order in both.
pub fn differing_drawing(a: &[(EntityId, Shape)], b: &[(EntityId, Shape)]) -> Option<(EntityId, String)> {
    let moved = |a: &Shape, b: &Shape| {
        coordinates(a).into_iter().zip(coordinates(b)).any(|(x, y)| !near(x.into(), y.into(), 0.0, true))
    };
    // NaN is unequal to itself, so shapes that hold it are compared as text.
    let restyled = |a: &Shape, b: &Shape| coordinates(a) == coordinates(b) && format!("{a:?}") != format!("{b:?}");
    let Some(((owner, a), (_, b))) =
        a.iter().zip(b).find(|(a, b)| a != b && (moved(&a.1, &b.1) || restyled(&a.1, &b.1)))
    else {
        // The shapes that both have agree, so only an extra one at the end can differ.
        let (owner, _) = a.get(b.len()).or(b.get(a.len()))?;
        return Some((*owner, "with other shapes".into()));
    };
    let at = |shape: &Shape| {
        let [x, y] = position(shape).map(|n| words::number(n.into()));
        format!("({x}, {y})")
    };
    let how = if at(a) == at(b) { "differently".to_owned() } else { format!("at {}, not at {}", at(b), at(a)) };
    Some((*owner, how))
}
