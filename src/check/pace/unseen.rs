//! Finds a missing dt in state that cannot be read, such as a Bevy component without `Reflect`. Such state can be
//! judged only by its effects. So this inserts *still frames*, whose dt is almost 0, and then runs a few ordinary ones.
//! If the visible state ends differently, something hidden counts frames, like a cooldown that does `ticks -= 1`. The
//! system at fault is the one that makes the difference go away when it is skipped in the inserted frames.
//!
//! In a `StateDifference` here, `got` is from the run without those frames, and `other` is from the run with them. The
//! path `ALIVE` stands for whether an entity exists.

use std::collections::BTreeSet;

use super::fault::{KnownFaults, RateFault};
use super::paced_run::FramePacing;
use super::still::{SHORTER_INSTANT, SHOWN_AT};
use crate::check::replay::compare::{self, StateDifference, States, gap, is_alive};
use crate::check::replay::{ALIVE, Context, Field, Key, Replayer};
use crate::check::report::{Cause, Replayed};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Actor, Call, Change, Flicks, Role, TraceLevel, Write};
use crate::value::Value;

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.08;
/// Each run begins with this many still frames, in which copies of values catch up.
const SETTLING: usize = 4;
/// How many more are inserted, which is a third of a second's worth at 60 fps.
const INSERTED: usize = 20;
/// How many ordinary frames follow, in which a hidden change shows.
const SHOWING: usize = 3;
/// A field differs if it is off by this fraction of what it does in those frames.
const NOTICEABLE: f64 = 0.1;
/// It must be off by this much too, in case it does next to nothing.
const LEAST_DIFFERENCE: f64 = 1e-3;
/// A difference is gone if less than this fraction of it is left.
const GONE: f64 = 0.1;

/// The states at the end of a run after the played `frame`. `delay` lengthens its first frame. `inserted` is the number
/// of extra still frames, and `changes` are made in each of those.
fn end_states(
    replayer: &Replayer,
    frame: u64,
    delay: Flicks,
    inserted: usize,
    changes: &[Change],
) -> Replayed<Vec<(Actor, Value)>> {
    let mut run = replayer.run(frame, None)?;
    let still = Some(SHORTER_INSTANT);
    run.step(Some(SHORTER_INSTANT + delay), &[], TraceLevel::Nothing)?;
    run.advance(SETTLING - 1, still)?;
    for _ in 0..inserted {
        run.step(still, changes, TraceLevel::Nothing)?;
    }
    run.advance(SHOWING, Some(replayer.play.period.max(replayer.play.fixed_step)))?;
    Ok(run.states())
}

/// The field's value in `states`, if it has one.
fn value_in<'a>(states: &'a States, field: &Field) -> Option<&'a Value> {
    compare::state_of(states, field.owner.id)?.at(&field.path)
}

/// Whether the difference is gone in `states`: the field ends there about as it does without the inserted frames.
fn is_gone(difference: &StateDifference, states: &States) -> bool {
    let StateDifference { field, got, .. } = difference;
    if field.path == ALIVE {
        return *got == Value::Bool(is_alive(states, &field.owner));
    }
    let left = value_in(states, field).and_then(|value| gap(value, got));
    left.is_some_and(|left| Some(left / GONE) < difference.gap())
}

/// Whether the difference is what a missing dt predicts: it grows with the number of frames that are put in, or it is
/// an event that they bring forward. Other random numbers give a difference too, but one with no such trend.
fn grows_with_the_frames(difference: &StateDifference, start: &States, [fewer, more]: [&States; 2]) -> bool {
    let StateDifference { field, got, other } = difference;
    if field.path == ALIVE {
        let alive_in = |states| Value::Bool(is_alive(states, &field.owner));
        return *other != alive_in(start) && *other == alive_in(more);
    }
    let values = [value_in(fewer, field), Some(other), value_in(more, field)];
    let changes = values.map(|value| Some(value?.number()? - got.number()?));
    let [Some(small), Some(middle), Some(large)] = changes else { return false };
    (0.0..=1.0).contains(&(small / middle)) && large / middle >= 1.0 && small != large
}

/// The entities that live in just one of the two, as after a timer that has run out.
fn differing_lives<'a>(usual: &'a States, other: &'a States) -> impl Iterator<Item = StateDifference> + 'a {
    let alive_in = |states: &States, actor: &Actor| Value::Bool(compare::is_alive(states, actor));
    let each = move |(actor, _): &(Actor, Value)| StateDifference {
        field: Field::new(actor, ALIVE),
        got: alive_in(usual, actor),
        other: alive_in(other, actor),
    };
    usual.iter().chain(other).map(each).filter(|difference| difference.got != difference.other)
}

/// A fault, with the fields that it accounts for.
type Explained = (RateFault, Vec<Key>);

/// Tests the systems that write hidden state after the played `frame`.
fn test_frame(replayer: &Replayer, known: &KnownFaults, frame: u64) -> Replayed<Vec<Replayed<Explained>>> {
    let mut run = replayer.run(frame, None)?;
    let start = run.states();
    run.step(Some(SHORTER_INSTANT), &[], TraceLevel::Nothing)?;
    let calls = run.step(Some(SHORTER_INSTANT), &[], TraceLevel::Order)?.calls;
    // Code that draws random numbers is left out, since extra frames rightly change which numbers it gets.
    let is_a_suspect =
        |call: &&Call| call.role == Role::Game && call.draws == 0 && call.writes.iter().any(Write::is_unseen);
    let suspects: Vec<&Call> = calls.iter().filter(is_a_suspect).collect();
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    let (usual, longer) = (end_states(replayer, frame, 0, 0, &[])?, end_states(replayer, frame, 0, INSERTED, &[])?);
    let is_noticeable = |difference: &StateDifference| {
        let change = value_in(&start, &difference.field).and_then(|began| gap(began, &difference.got));
        change.zip(difference.gap()).is_some_and(|(change, apart)| apart > (NOTICEABLE * change).max(LEAST_DIFFERENCE))
    };
    let mut differences: Vec<StateDifference> = compare::differing_fields(&usual, &longer)
        .filter(is_noticeable)
        .chain(differing_lives(&usual, &longer))
        .filter(|difference| !known.has(replayer, &difference.field) && !replayer.is_unstable(&difference.field))
        .collect();
    if differences.is_empty() {
        return Ok(Vec::new());
    }
    // The inserted frames also take a little time, which can tip a close call. A plain delay would do that too, so only
    // the differences that a delay does not cause are kept.
    let delayed = end_states(replayer, frame, 2 * INSERTED as Flicks * SHORTER_INSTANT, 0, &[])?;
    differences.retain(|difference| is_gone(difference, &delayed));
    if !differences.is_empty() {
        let [fewer, more] = [INSERTED / 2, 2 * INSERTED].map(|inserted| end_states(replayer, frame, 0, inserted, &[]));
        let (fewer, more) = (fewer?, more?);
        differences.retain(|difference| grows_with_the_frames(difference, &start, [&fewer, &more]));
    }
    if differences.is_empty() {
        return Ok(Vec::new());
    }
    let prove = |call: &Call| {
        let without = match end_states(replayer, frame, 0, INSERTED, &[Change::Skip(call.actor().id)]) {
            Ok(without) => without,
            Err(halt) => return Some(Err(halt)),
        };
        let effects: Vec<&StateDifference> =
            differences.iter().filter(|difference| is_gone(difference, &without)).collect();
        let shown = effects.first()?;
        let unseen = call.writes.iter().filter(|write| write.is_unseen());
        let write = unseen.min_by_key(|write| write.owner.id != shown.field.owner.id)?;
        let pacing = FramePacing::at(replayer.play, SHOWN_AT);
        let mut fault = RateFault::new(Cause::MissingDt, call, Some(&Field::of(write)), frame, pacing);
        fault.evidence.push(format!(
            "What it holds cannot be seen. With {INSERTED} frames of a microsecond put in after frame {frame}, {} soon \
             after; and not if this code is left out of them.",
            shown.sentence()
        ));
        Some(Ok((fault, effects.iter().map(|difference| difference.field.key()).collect())))
    };
    Ok(suspects.into_iter().filter_map(prove).collect())
}

/// Tests as many recorded frames as the budget allows, and adds one fault for each system to `known`.
pub fn check(context: &Context, survey: &Survey, known: &mut KnownFaults) -> Result<()> {
    let moments = if context.abilities.shows_all_state { &[] } else { &survey.moments[..] };
    let found = context.within_budget(moments, BUDGET_SHARE, |replayer, frame| test_frame(replayer, known, *frame))?;
    let what = "whether state that cannot be seen goes by the frame, at some moments";
    let found = known.verdicts.completed(what, found);
    let mut found = known.verdicts.completed(what, found.into_iter().flatten());
    found.sort_by_key(|(fault, _)| fault.onset);
    for (fault, effects) in found {
        for key in BTreeSet::from_iter(effects) {
            known.add_key(key, false);
        }
        if known.faults.iter().all(|other| other.call.actor() != fault.call.actor()) {
            known.add(context, fault);
        }
    }
    Ok(())
}
