//! `flicker`: a value that is drawn, or that other code uses, flips in every frame for half a second, at two rates.

use std::collections::BTreeMap;

use super::picture;
use crate::check::pace::{FASTEST, FramePacing, PacedRun};
use crate::check::replay::{Context, Key, Replayer, Traced, Trial};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, FindingKind, Tested, Verdicts, any_of};
use crate::check::survey::{Flip, Flips, Survey};
use crate::error::Result;
use crate::subject::{Actor, Call, Role, SECOND, TraceLevel, Write};

/// Of a shape's size. A smaller change is not seen.
const VISIBLE: f32 = 0.03;
const EXAMPLES: usize = 3;

/// Who shows the flipping field, or acts on it.
fn witness(
    replayer: &Replayer,
    frames: &[Traced; 3],
    writer: &Call,
    write: &Write,
    is_a_switch: bool,
) -> Tested<(Option<Actor>, String)> {
    let [first, second, third] = frames;
    let readers = second.calls.iter().filter(|call| call.actor().id != writer.actor().id && call.may_read(write));
    let uses = |call: &Call| Trial::new(replayer, second, call).uses(write);
    let flickers = |(owner, _): &(_, _)| {
        let [a, b, c] = [first, second, third].map(|frame| picture::of(&frame.drawing, *owner));
        picture::distance(&a, &b) > VISIBLE && picture::distance(&a, &c) < picture::distance(&a, &b) / 2.0
    };
    let is_seen = first.drawing.iter().chain(&second.drawing).take(2000).any(flickers);
    if is_seen && any_of(readers.clone(), uses)? {
        return Ok((None, "The picture flips with it.".into()));
    }
    // A tiny shiver matters only where it is seen.
    for reader in readers.filter(|call| is_a_switch && call.role == Role::Game) {
        if uses(reader)? {
            let evidence = format!("What {} does depends on it.", replayer.subject.title(reader, true));
            return Ok((Some(reader.actor().clone()), evidence));
        }
    }
    Err(Cleared)
}

fn prove(replayer: &Replayer, Flip { field, since, size }: &Flip) -> Tested<Finding> {
    let (onset, played) = (replayer.play.frame_at(*since), FramePacing::played(replayer.play));
    let frames = [replayer.trace(onset + 1)?, replayer.trace(onset + 2)?, replayer.trace(onset + 3)?];
    let [_, second, _] = &frames;
    let (call, write) = second
        .calls
        .iter()
        .rev()
        .find_map(|call| Some((call, call.write_to(field.owner.id, &field.path)?)))
        .ok_or(Cleared)?;
    let faster = SECOND as f64 / replayer.play.period as f64 * 2.4;
    let other = FramePacing::at(replayer.play, if faster <= FASTEST { faster } else { FASTEST / 4.0 });
    let (mut flips, apart) =
        (Flips::default(), other.usual().max(if call.step.is_some() { call.dt } else { 0 }) * 3 / 2);
    PacedRun::from(onset)
        .then(other, SECOND)
        .play(replayer, TraceLevel::Calls, |run, frame| flips.frame(run.clock(), apart, &frame.calls))?;
    let again = flips.found.into_iter().find(|flip| flip.field == *field).ok_or(Cleared)?;
    let is_a_switch = size.zip(again.size).is_none_or(|(own, other)| (own / other - 1.0).abs() < 0.01);
    let (reader, evidence) = witness(replayer, &frames, call, write, is_a_switch)?;

    let mut hint = Finding::new(FindingKind::Flicker, onset, format!("{} flips in every frame", field.label()));
    hint.involve([call.actor(), &field.owner].into_iter().chain(&reader));
    let (from, to, rates) =
        (write.from.brief(), write.to.brief(), [played, other].map(FramePacing::label).join(" and at "));
    hint.details = vec![format!("It goes between {from} and {to} for half a second or more, at {rates}."), evidence];
    hint.advice = "make each state keep itself going: use `<=` at a contact, stop at a target, or switch on and off at two different thresholds".into();
    (hint.field, hint.place, hint.call_ids) = (field.address(), replayer.place(write.line, call), vec![call.id()]);
    Ok(hint)
}

pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    let (mut places, mut suspects) = (BTreeMap::<Key, usize>::new(), Vec::<Vec<&Flip>>::new());
    for flip in &survey.flips.found {
        let place = *places.entry(flip.field.key()).or_insert(suspects.len());
        suspects.resize_with(suspects.len().max(place + 1), Vec::new);
        if suspects[place].len() < EXAMPLES {
            suspects[place].push(flip);
        }
    }
    let what = |flips: &Vec<&Flip>| format!("whether {} flickers", flips[0].field.label());
    let verdicts = context.judge(&suspects, 0.04, what, |replayer, _, flip| prove(replayer, flip))?;
    let mut roots = Vec::new();
    for (flips, verdict) in suspects.iter().zip(verdicts) {
        // What follows a flipping field flips with it.
        let group = flips[0].field.owner.group();
        if !roots.iter().any(|root| survey.graph.reaches(root, group))
            && let Some(hint) = hints.proof(verdict)
        {
            roots.push(group.clone());
            hints.findings.push(hint);
        }
    }
    Ok(())
}
