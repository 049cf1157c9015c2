//! Compares the real run with the ghost, a second run that shows another outcome. It finds the first call (one run of a
//! task's, a system's or an entity's code) at which they diverge, and the fields that differ now. The snapshot builder
//! runs both on worker threads.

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

/// A field's value in both runs. A value is `None` if the owner is missing there, or the call does not write it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Difference {
    pub field: FieldAddress,
    /// The kind of the field's owner.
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
            let same = other?.writes.iter().find(|own| own.owner.id == write.owner.id && own.path == write.path)?;
            Some(same.to.clone())
        };
        let written = call
            .writes
            .iter()
            .find(|write| other_value(write).as_ref() != Some(&write.to))
            .map(|write| Difference::new(&write.owner, &write.path, [Some(write.to.clone()), other_value(write)]));
        let mut lifecycle =
            call.lifecycle.iter().filter(|life| other.is_none_or(|other| !other.lifecycle.contains(life)));
        let begun_or_ended = lifecycle.find_map(|life| match life {
            LifecycleEvent::Spawned(actor, state) => Some(Difference::new(actor, "", [Some(state.clone()), None])),
            LifecycleEvent::Killed(actor) => {
                Some(Difference::new(actor, "", [Some(Value::variant("killed", Value::Unit)), None]))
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
    let mut ours = real.world_at(from)?;
    let mut theirs = ghost.world_at(from)?;
    ours.set_drawing(true);
    theirs.set_drawing(true);
    let mut only_drawn = None;
    while ours.frame() < last && !progress.is_cancelled() {
        let before = [ours.clone(), theirs.clone()];
        let ran = [real.journal().replay(&mut ours, None), ghost.journal().replay(&mut theirs, None)];
        let failed = ran.iter().any(Result::is_err);
        let drawn_alike = ours.output().drawing.shapes == theirs.output().drawing.shapes;
        if failed || (!drawn_alike && only_drawn.is_none()) || ours.digest() != theirs.digest() {
            let real_calls = real.trace(&before[0]).0;
            let ghost_calls = ghost.trace(&before[1]).0;
            if let Some(mut divergence) = divergence_in(before[0].frame() + 1, &real_calls, &ghost_calls, drawn_alike) {
                if let Divergence::At { difference: Some(Difference { real, ghost, .. }), .. } = &mut divergence {
                    for (value, world) in [(real, &ours), (ghost, &theirs)] {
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
    Ok(only_drawn.unwrap_or(Divergence::NoneUpTo(ours.frame())))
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
    let first_outside = |own: &[[f64; 2]], other: &[[f64; 2]]| {
        own.windows(3).filter(|near| near[0][0] >= from && near[2][0] <= to).find_map(|near| {
            // The point must lie within the other curve's range, from the sample before it to the one after.
            let start = other.partition_point(|[x, _]| *x <= near[0][0]).saturating_sub(1);
            let around = other.get(start..=other.partition_point(|[x, _]| *x < near[2][0]))?.iter().map(|[_, y]| *y);
            let [x, y] = near[1];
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
            None => found.push(Difference::new(&actor, "", [Some(named_in(&state, real)), None])),
        }
    }
    let mut gone: Vec<_> = others.into_values().collect();
    gone.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    let gone =
        gone.into_iter().map(|(actor, state)| Difference::new(&actor, "", [None, Some(named_in(&state, ghost))]));
    found.into_iter().chain(gone).take(LISTED).collect()
}
