//! Tests for the `flicker` hint: a value that is drawn, or that other code uses, flips back and forth in every frame
//! for half a second. An example is an `on_ground` flag that is set by landing and cleared again in the next frame.
//!
//! The suspects are the flips seen by the *survey*, a traced replay of the whole recording. Each must flip in every
//! frame at a second frame rate too, which a deliberate blink on a timer does not. A test returns `Err(Cleared)` if the
//! suspect is innocent.

use super::picture;
use crate::check::pace::{FASTEST, FramePacing, PacedRun};
use crate::check::replay::{Context, Key, Replayer, SuspectedBug, Traced, Trial};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, FindingKind, Tested, Verdicts, any_of};
use crate::check::survey::{Flip, Flips, Survey};
use crate::error::Result;
use crate::subject::{Actor, Call, Flicks, Role, SECOND, TraceLevel, Write};

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.04;
/// The most shapes that are searched for a visible flicker. Each costs a pass over the whole drawing.
const MOST_SHAPES: usize = 2000;
/// A picture has flipped back if two frames change it by less than one frame's change divided by this.
const RETURN_DIVISOR: f32 = 2.0;
/// The second frame rate is this many times the played one, as 144 fps is to 60: far off, and no whole multiple.
const FASTER_BY: f64 = 2.4;
/// The second frame rate if `FASTER_BY` would put it above `FASTEST`. It is well below any played rate for which that
/// happens.
const FALLBACK_RATE: f64 = FASTEST / 4.0;
/// Two changes count as consecutive if they are at most this many half frames, or half fixed steps, apart.
const GAP_HALF_FRAMES: Flicks = 3;
/// A flip whose size agrees within this fraction at both rates is a switch between two values, not a jitter by dt.
const SAME_SIZE_TOLERANCE: f64 = 0.01;

/// The smallest change that a player would see, as a fraction of the shape's size.
const VISIBLE: f32 = 0.03;
/// The most entities of one type that are tried for one field.
const EXAMPLES: usize = 3;

/// Looks in three consecutive frames for a sign that the flip matters: the picture flips too, or other code acts on it.
/// Returns that code's actor, if any, and a sentence for the hint. `is_a_switch` says that the field alternates between
/// two fixed values, rather than jittering by an amount that depends on dt.
fn witness(
    replayer: &Replayer,
    frames: &[Traced; 3],
    writer: &Call,
    write: &Write,
    is_a_switch: bool,
) -> Tested<(Option<Actor>, String)> {
    let [first, second, third] = frames;
    let readers = second.calls.iter().filter(|call| call.actor().id != writer.actor().id && call.may_read(write));
    // This replays the call with the field changed, to see whether it then does something else.
    let uses = |call: &Call| Trial::new(replayer, second, call).uses(write);
    let flickers = |(owner, _): &(_, _)| {
        let [a, b, c] = [first, second, third].map(|frame| picture::of(&frame.drawing, *owner));
        let change = picture::difference(&a, &b);
        change > VISIBLE && picture::difference(&a, &c) < change / RETURN_DIVISOR
    };
    let is_seen = first.drawing.iter().chain(&second.drawing).take(MOST_SHAPES).any(flickers);
    if is_seen && any_of(readers.clone(), uses)? {
        return Ok((None, "The picture flips with it.".into()));
    }
    // A jitter whose size depends on dt matters only if it is drawn, so only a switch is tested on other readers.
    for reader in readers.filter(|call| is_a_switch && call.role == Role::Game) {
        if uses(reader)? {
            let evidence = format!("What {} does depends on it.", replayer.title(reader));
            return Ok((Some(reader.actor().clone()), evidence));
        }
    }
    Err(Cleared)
}

/// Confirms the flip at another frame rate, and that it matters.
fn prove(replayer: &Replayer, Flip { field, since, size }: &Flip) -> Tested<Finding> {
    let onset = replayer.play.frame_at(*since);
    let played = FramePacing::played(replayer.play);
    let frames = [replayer.trace(onset + 1)?, replayer.trace(onset + 2)?, replayer.trace(onset + 3)?];
    let [_, second, _] = &frames;
    let (call, write) =
        second.calls.iter().rev().find_map(|call| Some((call, field.write_by(call)?))).ok_or(Cleared)?;
    let faster = SECOND as f64 / replayer.play.period as f64 * FASTER_BY;
    let other_rate = FramePacing::at(replayer.play, if faster <= FASTEST { faster } else { FALLBACK_RATE });
    let mut flips = Flips::default();
    let longest_gap = other_rate.usual().max(if call.step.is_some() { call.dt } else { 0 }) * GAP_HALF_FRAMES / 2;
    PacedRun::from(onset)
        .then(other_rate, SECOND)
        .play(replayer, TraceLevel::Calls, |run, frame| flips.frame(run.clock(), longest_gap, &frame.calls))?;
    let again = flips.found.into_iter().find(|flip| flip.field == *field).ok_or(Cleared)?;
    let is_a_switch =
        size.zip(again.size).is_none_or(|(played, other)| (played / other - 1.0).abs() < SAME_SIZE_TOLERANCE);
    let (reader, evidence) = witness(replayer, &frames, call, write, is_a_switch)?;

    let mut hint = Finding::new(FindingKind::Flicker, onset, format!("{} flips in every frame", field.label()));
    hint.involve([call.actor(), &field.owner].into_iter().chain(&reader));
    let from = write.from.brief();
    let to = write.to.brief();
    let rates = [played, other_rate].map(FramePacing::label).join(" and at ");
    hint.details = vec![format!("It goes between {from} and {to} for half a second or more, at {rates}."), evidence];
    hint.advice = "make each state keep itself going: use `<=` at a contact, stop at a target, or switch on and off at two different thresholds".into();
    replayer.point_at_write(&mut hint, call, write);
    Ok(hint)
}

/// Adds a hint for each flickering field, unless an entity type or a task that already has a hint may be causing it.
pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    // The flips of each field of a kind, in the order in which the first of each was seen.
    let mut by_field = Vec::<(Key, Vec<&Flip>)>::new();
    for flip in &survey.flips.found {
        let key = flip.field.key();
        match by_field.iter_mut().find(|(known, _)| *known == key) {
            Some((_, flips)) => flips.push(flip),
            None => by_field.push((key, vec![flip])),
        }
    }
    let suspects = by_field.iter().map(|(_, flips)| {
        SuspectedBug::new(format!("whether {} flickers", flips[0].field.label()), flips.iter().copied().take(EXAMPLES))
    });
    let verdicts = context.judge(suspects, BUDGET_SHARE, prove)?;
    let mut hinted = Vec::new();
    for (((group, _), _), verdict) in by_field.iter().zip(verdicts) {
        // What follows a flipping field flips with it.
        if !hinted.iter().any(|root| survey.graph.reaches(root, group))
            && let Some(hint) = hints.proof(verdict)
        {
            hinted.push(group.clone());
            hints.findings.push(hint);
        }
    }
    Ok(())
}
