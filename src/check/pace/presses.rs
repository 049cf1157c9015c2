//! Presses: what a press does at a low rate, wherever in a frame it comes, it must also do at a high one.
//!
//! Each run is compared with one that has the same frames and lacks the press, so whatever differs is its doing.

use std::collections::BTreeMap;

use super::diagnosis;
use super::fault::Known;
use super::paced_run::{FASTEST, FramePacing, PacedRun, SLOWEST};
use super::proof::{Proof, Symptom};
use super::reel::Reel;
use crate::check::replay::{ALIVE, Context, Field, Key, Replayer, compare};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Replayed, Tested};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Change, Flicks, SECOND, Shift};
use crate::value::Name;

/// A press has shown what it does by then.
const LENGTH: Flicks = SECOND / 4;
/// So many presses of each button are tried, each at so many moments near its own.
const PRESSES: usize = 8;
const MOMENTS: Flicks = 6;

/// A run for each moment, and the fields that the press changed in it.
type Effects = Vec<(PacedRun<'static>, BTreeMap<Key, Field>)>;

/// The moments are `apart`, and the runs are compared at their end and at each `interval` before that.
fn effects(
    replayer: &Replayer,
    button: &Name,
    base: &PacedRun<'static>,
    apart: Flicks,
    interval: Flicks,
) -> Replayed<Effects> {
    let end = replayer.play.clock_at(base.start) + base.length();
    let with = |later: Flicks| {
        let paced_run =
            PacedRun { changes: vec![Change::ShiftInput(Shift::Button(button.clone(), later))], ..base.clone() };
        Reel::of(replayer, &paced_run, |clock| (end - clock) % interval < base.dts[0]).map(|reel| (paced_run, reel))
    };
    let (_, without) = with(2 * base.length())?;
    let effect = |nth: Flicks| {
        let (paced_run, reel) = with((nth - MOMENTS / 2) * apart)?;
        let fields = reel.0.iter().zip(&without.0).flat_map(|((_, pressed), (_, idle))| {
            let spawned = pressed.iter().filter(|(actor, _)| compare::state_of(idle, actor.id).is_none());
            let spawned = spawned.map(|(actor, _)| Field { owner: actor.clone(), path: ALIVE.into() });
            compare::differing_fields(pressed, idle).map(|difference| difference.field).chain(spawned)
        });
        let fields = fields.filter(|field| !replayer.unstable.contains(&field.key()));
        Ok((paced_run, fields.map(|field| (field.key(), field)).collect()))
    };
    (0..MOMENTS).map(effect).collect()
}

struct Loss {
    field: Field,
    pacings: [FramePacing; 2],
    proof: Proof,
}

fn prove(replayer: &Replayer, button: &Name, frame: u64) -> Tested<Loss> {
    let pacings @ [slow, fast] = [SLOWEST, FASTEST].map(|fps| FramePacing::at(replayer.play, fps));
    let (pressed, frames) = (replayer.play.clock_at(frame - 1), 2 * slow.usual());
    let start = replayer.play.frame_at(pressed - frames);
    let base = |pacing: FramePacing, more: Flicks| PacedRun::from(start).then(pacing, frames + LENGTH + more);
    let mut reliable = effects(replayer, button, &base(slow, 0), slow.usual() / 2, Flicks::MAX)?;
    let (steady, mut always) = reliable.swap_remove(MOMENTS as usize / 2);
    always.retain(|key, _| reliable.iter().all(|(_, fields)| fields.contains_key(key)));
    if always.is_empty() {
        return Err(Cleared);
    }

    // What is only late, or is undone by the end, is not lost.
    let mut whole = base(fast, frames);
    if !replayer.subject.abilities().replays_cheaply {
        // Its frames cost too much to stay short for long after the press.
        whole = PacedRun::from(start).then(fast, frames + slow.usual()).then(slow, LENGTH + slow.usual());
    }
    let mut tried = effects(replayer, button, &whole, fast.usual(), frames)?;
    tried.retain(|(_, fields)| !always.keys().any(|key| fields.contains_key(key)));
    let (lost, (other, _), (_, field)) = (tried.len(), tried.pop().ok_or(Cleared)?, always.pop_first().ok_or(Cleared)?);
    let sentence = format!(
        "The press of `{button}` in frame {frame} changes {} at {}, even if it comes a frame sooner or later. At {} it \
         does nothing, at {lost} of {MOMENTS} moments.",
        field.label(),
        slow.label(),
        fast.label()
    );
    let clock = replayer.play.clock_at(start) + frames + LENGTH;
    Ok(Loss { field, pacings, proof: Proof { paced_runs: [steady, other], clock, sentence, may_be_a_tie: false } })
}

pub fn check(context: &Context, survey: &Survey, known: &mut Known) -> Result<()> {
    let (each, share) = if context.subject.abilities().replays_cheaply { (PRESSES, 0.08) } else { (3, 0.25) };
    let presses: Vec<Vec<(&Name, u64)>> = (survey.presses.iter())
        .map(|(button, frames)| frames.iter().take(each).map(|frame| (button, *frame)).collect())
        .collect();
    let what = |presses: &Vec<(&Name, u64)>| format!("presses of `{}`", presses[0].0);
    let verdicts =
        context.judge(&presses, share, what, |replayer, _, (button, frame)| prove(replayer, button, *frame))?;
    let replayer = context.replayer(0.01);
    for verdict in verdicts {
        let Some(Loss { field, pacings: [steady, other], proof }) = known.verdicts.proof(verdict) else { continue };
        if !known.has(context, &field) && !known.explains(&replayer, survey, &field, proof.paced_runs.each_ref()) {
            let start = proof.paced_runs[0].start;
            let length = proof.clock - context.play.clock_at(start);
            let symptom = Symptom { field: &field, start, steady, other, length, lasting: 0, share: 0.0 };
            diagnosis::settle(&replayer, survey, &symptom, proof, false, known);
        }
    }
    Ok(())
}
