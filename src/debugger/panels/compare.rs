//! Compares the real run with the *ghost*, a second run with another outcome, such as the one from before the user
//! edited the past. To show the user where a change first mattered, it replays both side by side and finds the first
//! call (one run of a task's, a system's or an entity's code) that does something different. It also lists the fields
//! that differ now, and finds where two plotted curves part.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::handles::named_in;
use crate::check::Progress;
use crate::debugger::run::trace::describe;
use crate::debugger::{FieldAddress, Moment};
use crate::engine::{History, Simulation};
use crate::error::Result;
use crate::sim::{Actor, Builtin, Call, LifecycleEvent, Write};
use crate::value::{EntityId, Name, Value};

/// The field path that stands for all of a state, for an entity that was spawned or killed in only one run.
const WHOLE: &str = "";

/// A field's value in both runs. A value is `None` if the owner is missing there, or the call does not write it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Difference {
    pub field: FieldAddress,
    /// The type of the field's owner.
    pub kind: Name,
    pub real: Option<Value>,
    pub ghost: Option<Value>,
}

impl Difference {
    fn new(owner: &Actor, path: &str, [real, ghost]: [Option<Value>; 2]) -> Self {
        Self { field: FieldAddress::new(&owner.name, path), kind: owner.kind.clone(), real, ghost }
    }
}

/// Where the real run and the ghost first do something different.
#[derive(Debug, Serialize, Deserialize)]
pub enum Divergence {
    /// Every call does the same, up to this frame.
    NoneUpTo(u64),
    At {
        frame: u64,
        /// The moment just after the call, or the frame's end if only the ghost makes the change.
        moment: Moment,
        call: String,
        /// `None` if it is the drawing that differs.
        difference: Option<Difference>,
    },
}

/// Finds the first write, spawn or kill by one of `calls` that the matching call in `others` does not make. The value
/// from `calls` is put in `real`, and the one from `others` in `ghost`.
fn first_unmatched<'a>(calls: &'a [Call], others: &[Call]) -> Option<(&'a Call, Difference)> {
    let key = |call: &Call| (call.actor().id, call.hook, call.step);
    let others: FxHashMap<_, &Call> = others.iter().map(|call| (key(call), call)).collect();
    calls.iter().find_map(|call| {
        let other = others.get(&key(call));
        let other_value = |write: &Write| {
            let same = other?.writes.iter().find(|its| its.owner.id == write.owner.id && its.path == write.path)?;
            Some(same.to.clone())
        };
        let written = call
            .writes
            .iter()
            .find(|write| other_value(write).as_ref() != Some(&write.to))
            .map(|write| Difference::new(&write.owner, &write.path, [Some(write.to.clone()), other_value(write)]));
        let mut lifecycle =
            call.lifecycle.iter().filter(|event| other.is_none_or(|other| !other.lifecycle.contains(event)));
        let begun_or_ended = lifecycle.find_map(|event| match event {
            LifecycleEvent::Spawned(actor, state) => Some(Difference::new(actor, WHOLE, [Some(state.clone()), None])),
            LifecycleEvent::Killed(actor) => {
                Some(Difference::new(actor, WHOLE, [Some(Value::variant("killed", Value::Unit)), None]))
            }
            LifecycleEvent::Controlled(_) => None,
        });
        written.or(begun_or_ended).map(|difference| (call, difference))
    })
}

/// Finds the first difference between the two runs' calls in one frame, or else blames `render` if the drawings differ.
fn divergence_in(frame: u64, real: &[Call], ghost: &[Call], drawn_alike: bool) -> Option<Divergence> {
    let at = |moment, call: &Call, difference| Divergence::At { frame, moment, call: describe(call), difference };
    if let Some((call, difference)) = first_unmatched(real, ghost) {
        return Some(at(Moment::after_call(frame, call.index), call, Some(difference)));
    }
    // The runs are passed the other way round here, so the two values are swapped back.
    if let Some((call, Difference { field, kind, real: ghost, ghost: real })) = first_unmatched(ghost, real) {
        return Some(at(Moment::end_of(frame), call, Some(Difference { field, kind, real, ghost })));
    }
    let render = real.iter().find(|call| !drawn_alike && call.builtin() == Some(Builtin::Render))?;
    Some(at(Moment::after_call(frame, render.index), render, None))
}

/// Replays both runs after frame `from`, and finds the first call that changes the state differently. If there is none,
/// it gives the first call that draws differently.
pub fn divergence(real: &History, ghost: &History, from: u64, progress: &Progress) -> Result<Divergence> {
    let from = from.max(real.first()).max(ghost.first());
    let last = real.last().min(ghost.last());
    let mut real_world = real.world_at(from)?;
    let mut ghost_world = ghost.world_at(from)?;
    real_world.set_drawing(true);
    ghost_world.set_drawing(true);
    // A difference in the drawing alone is kept as a fallback, while the search goes on for one in the state.
    let mut only_drawn = None;
    while real_world.frame() < last && !progress.is_cancelled() {
        let before = [real_world.clone(), ghost_world.clone()];
        let ran = [real.journal().replay(&mut real_world, None), ghost.journal().replay(&mut ghost_world, None)];
        let failed = ran.iter().any(Result::is_err);
        let drawn_alike = real_world.output().drawing.shapes == ghost_world.output().drawing.shapes;
        // Tracing is slow, so it is done only for a frame whose outcomes differ.
        if failed || (!drawn_alike && only_drawn.is_none()) || real_world.digest() != ghost_world.digest() {
            let real_calls = real.trace(&before[0]).0;
            let ghost_calls = ghost.trace(&before[1]).0;
            if let Some(mut divergence) = divergence_in(before[0].frame() + 1, &real_calls, &ghost_calls, drawn_alike) {
                if let Divergence::At { difference: Some(Difference { real, ghost, .. }), .. } = &mut divergence {
                    for (value, world) in [(real, &real_world), (ghost, &ghost_world)] {
                        *value = value.as_ref().map(|value| named_in(value, world));
                    }
                    return Ok(divergence);
                }
                only_drawn = only_drawn.or(Some(divergence));
            }
        }
        if failed {
            return Ok(only_drawn.unwrap_or(Divergence::NoneUpTo(before[0].frame())));
        }
    }
    Ok(only_drawn.unwrap_or(Divergence::NoneUpTo(real_world.frame())))
}

/// Finds the first x at which two curves differ by more than their different sampling rates explain. Points are
/// `[x, y]`, in the order of x.
pub fn first_departure(a: &[[f64; 2]], b: &[[f64; 2]]) -> Option<f64> {
    /// A difference below this fraction of the curves' range is too small to see in a plot.
    const TOLERANCE: f64 = 0.01;
    let from = a.first()?[0].max(b.first()?[0]);
    let to = a.last()?[0].min(b.last()?[0]);
    let shared = || a.iter().chain(b).filter(|[x, y]| (from..=to).contains(x) && y.is_finite()).map(|[_, y]| *y);
    let slack = (shared().reduce(f64::max)? - shared().reduce(f64::min)?) * TOLERANCE;
    let first_outside = |curve: &[[f64; 2]], other: &[[f64; 2]]| {
        let mut triples = curve.array_windows().filter(|[[left, _], _, [right, _]]| *left >= from && *right <= to);
        triples.find_map(|&[[left, _], [x, y], [right, _]]| {
            // The point must lie within the other curve's range, from the sample before it to the one after.
            let start = other.partition_point(|[x, _]| *x <= left).saturating_sub(1);
            let around = other.get(start..=other.partition_point(|[x, _]| *x < right))?.iter().map(|[_, y]| *y);
            (y < around.clone().reduce(f64::min)? - slack || y > around.reduce(f64::max)? + slack).then_some(x)
        })
    };
    [first_outside(a, b), first_outside(b, a)].into_iter().flatten().reduce(f64::min)
}

/// The first fields that differ between two worlds, in list order.
pub fn differences(real: &Simulation, ghost: &Simulation) -> Vec<Difference> {
    const LISTED: usize = 200;
    let mut others: FxHashMap<EntityId, _> = ghost.states().map(|(actor, state)| (actor.id, (actor, state))).collect();
    let mut found = Vec::new();
    for (actor, state) in real.states() {
        match others.remove(&actor.id) {
            _ if found.len() >= LISTED => {}
            Some((_, other)) => found.extend(other.diff(&state).into_iter().map(|change| {
                let values =
                    [(&change.to, real), (&change.from, ghost)].map(|(value, world)| Some(named_in(value, world)));
                Difference::new(&actor, &change.path, values)
            })),
            None => found.push(Difference::new(&actor, WHOLE, [Some(named_in(&state, real)), None])),
        }
    }
    // What is left exists only in the ghost.
    let mut extra: Vec<_> = others.into_values().collect();
    extra.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    let extra =
        extra.into_iter().map(|(actor, state)| Difference::new(&actor, WHOLE, [None, Some(named_in(&state, ghost))]));
    found.into_iter().chain(extra).take(LISTED).collect()
}
