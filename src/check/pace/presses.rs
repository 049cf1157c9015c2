//! Finds button presses that are lost or taken twice, depending on the frame rate. Both happen when a fixed step reads
//! `just_pressed`: a short frame may run no step, and a long one may run several.
//!
//! `check` finds lost presses. What a press does at a low rate, wherever in a frame it comes, it must also do at a high
//! one. Each run is compared with one that has the same frames but lacks the press, so whatever differs is the press's
//! doing, however chaotic the game. `blame` then finds the code. `check_fixed_steps` finds the systems that act on one
//! press in every fixed step of its frame.
//!
//! Both take their suspects from the *survey*, a traced replay of the whole recording. `Err(Cleared)` means that a
//! suspect is innocent, and a *clock* is the time since the checked stretch began.

use std::collections::BTreeMap;

use super::blame;
use super::fault::{KnownFaults, OTHER_PACES, RateFault};
use super::paced_run::{FASTEST, FramePacing, PacedRun, SLOWEST};
use super::proof::{FaultyRun, Proof, Symptom};
use crate::check::replay::{ALIVE, Context, Field, Key, Replayer, SuspectedBug, compare};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Cause, Replayed, Tested, any_of};
use crate::check::survey::{Site, Survey, in_turns};
use crate::error::Result;
use crate::subject::{Call, Change, Flicks, SECOND, Shift, TraceLevel, Write};
use crate::value::Name;
use crate::words;

/// The share of the check's budget for each of the two tests.
const BUDGET_SHARE: f64 = 0.08;
/// A press has shown what it does within this time.
const LENGTH: Flicks = SECOND / 4;
/// How many presses of each button are tried.
const PRESSES: usize = 8;
/// The presses of each button and the share of the budget, for an engine whose replays are costly.
const WHEN_COSTLY: (usize, f64) = (3, 0.25);
/// Each press is tried at this many times around the recorded one. At 360 fps, they span a fixed step of 60 Hz.
const MOMENTS: Flicks = 6;

/// A run for each moment, and the fields that the press changed in it.
type Effects = Vec<(PacedRun<'static>, BTreeMap<Key, Field>)>;

/// Plays `base` once for each time of the press, and finds what the press changes. Those times are `apart` from each
/// other. The runs are compared at their end and at each `interval` before that, so `Flicks::MAX` means only at the
/// end.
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
        paced_run.states(replayer, |clock| (end - clock) % interval < base.dts[0]).map(|log| (paced_run, log))
    };
    // A press that comes after the run's end is as good as none.
    let (_, without) = with(2 * base.length())?;
    let effect = |nth: Flicks| {
        let (paced_run, log) = with((nth - MOMENTS / 2) * apart)?;
        let fields = log.0.iter().zip(&without.0).flat_map(|((_, pressed), (_, idle))| {
            let spawned = pressed.iter().filter(|(actor, _)| !compare::is_alive(idle, actor));
            let spawned = spawned.map(|(actor, _)| Field::new(actor, ALIVE));
            compare::differing_fields(pressed, idle).map(|difference| difference.field).chain(spawned)
        });
        let fields = fields.filter(|field| !replayer.is_unstable(field));
        Ok((paced_run, fields.map(|field| (field.key(), field)).collect()))
    };
    (0..MOMENTS).map(effect).collect()
}

/// A press that does nothing at the high rate.
struct LostPress {
    /// A field that it changes at the low rate.
    field: Field,
    /// The run in which it does that, and the one in which it does nothing.
    runs: [PacedRun<'static>; 2],
    /// The clock by which the difference has shown.
    clock: Flicks,
    sentence: String,
}

impl LostPress {
    /// Has `blame` find the code. That takes a `Symptom` (a field that differs at another rate) and its `Proof`, so
    /// both are built from the two runs.
    fn add_fault(self, context: &Context, survey: &Survey, known: &mut KnownFaults) -> Replayed<()> {
        let Self { field, runs: [steady_run, run], clock, sentence } = self;
        let replayer = context.replayer(0.0);
        let [steady, other] = [SLOWEST, FASTEST].map(|fps| FramePacing::at(context.play, fps));
        let start = run.start;
        let length = clock - context.play.clock_at(start);
        let symptom =
            Symptom { field: &field, start, steady, other, length, lasting: 0, fraction: 0.0, outlasts_the_pace: true };
        let reference = steady_run.track(&replayer, &field, 0)?;
        let point = run.track(&replayer, &field, 0)?.point(clock);
        let faulty_runs = vec![FaultyRun { gap: reference.gap(point, 0), run, points: [point; 2], is_stuck: false }];
        let tolerance = symptom.tolerance(&replayer, survey, &field);
        let proof = Proof { steady_run, reference, faulty_runs, tolerance, sentence, may_be_a_tie: false };
        blame::add_fault_behind(context, survey, &symptom, &proof, known);
        Ok(())
    }
}

/// Tests the press of `button` in the played `frame`.
fn prove(replayer: &Replayer, (button, frame): (&Name, u64)) -> Tested<LostPress> {
    let [slow, fast] = [SLOWEST, FASTEST].map(|fps| FramePacing::at(replayer.play, fps));
    // The runs start this long before the press, so that it can come sooner too.
    let lead_in = 2 * slow.usual();
    let start = replayer.play.frame_at(replayer.play.clock_at(frame - 1) - lead_in);
    let base = |pacing: FramePacing, more: Flicks| PacedRun::from(start).then(pacing, lead_in + LENGTH + more);
    let mut at_slow_rate = effects(replayer, button, &base(slow, 0), slow.usual() / 2, Flicks::MAX)?;
    let (steady, mut always_changed) = at_slow_rate.swap_remove(MOMENTS as usize / 2);
    always_changed.retain(|key, _| at_slow_rate.iter().all(|(_, fields)| fields.contains_key(key)));
    if always_changed.is_empty() {
        return Err(Cleared);
    }

    // A press whose effect is only late, or is undone by the end, is not lost. So the fast runs are longer, and are
    // compared along the way too.
    let mut fast_run = base(fast, lead_in);
    if !replayer.abilities.replays_cheaply {
        // Short frames are costly on this engine, so the run slows down again soon after the press.
        fast_run = PacedRun::from(start).then(fast, lead_in + slow.usual()).then(slow, LENGTH + slow.usual());
    }
    let mut at_fast_rate = effects(replayer, button, &fast_run, fast.usual(), lead_in)?;
    at_fast_rate.retain(|(_, fields)| !always_changed.keys().any(|key| fields.contains_key(key)));
    let lost = at_fast_rate.len();
    let (other, _) = at_fast_rate.pop().ok_or(Cleared)?;
    let (_, field) = always_changed.pop_first().ok_or(Cleared)?;
    let sentence = format!(
        "The press of `{button}` in frame {frame} changes {} at {}, even if it comes a frame sooner or later. At {} it \
         does nothing, at {lost} of {MOMENTS} moments.",
        field.label(),
        slow.label(),
        fast.label()
    );
    let clock = replayer.play.clock_at(start) + lead_in + LENGTH;
    Ok(LostPress { field, runs: [steady, other], clock, sentence })
}

/// Tests some presses of each button.
pub fn check(context: &Context, survey: &Survey, known: &mut KnownFaults) -> Result<()> {
    let (each, share) = if context.abilities.replays_cheaply { (PRESSES, BUDGET_SHARE) } else { WHEN_COSTLY };
    // Where systems read the input themselves, only a fixed step can miss a frame's press.
    let may_lose = context.abilities.entities_have_code || !survey.fixed_sites.is_empty();
    let suspects = survey.presses.iter().filter(|_| may_lose).map(|(button, frames)| {
        SuspectedBug::new(format!("presses of `{button}`"), frames.iter().take(each).map(|frame| (button, *frame)))
    });
    for verdict in context.judge(suspects, share, prove)? {
        if let Some(lost) = known.verdicts.proof(verdict) {
            let outcome = lost.add_fault(context, survey, known);
            known.verdicts.unless_halted(OTHER_PACES, outcome);
        }
    }
    Ok(())
}

/// What a call changed: each field that it wrote, and one placeholder key if it spawned, killed or gave the loop a
/// command.
fn acts(call: &Call) -> impl Iterator<Item = Key> {
    let lifecycle = (!call.lifecycle.is_empty()).then(|| (Name::default(), ALIVE.into()));
    call.writes.iter().map(Write::key).chain(lifecycle)
}

/// Tests a call of a fixed step that does something only now and then. If it acts on a signal that lasts one frame, as
/// `just_pressed` does, then it acts once more for each step that is added to that frame.
fn prove_doubled(replayer: &Replayer, &(frame, index): &(u64, usize)) -> Tested<RateFault> {
    /// How many steps are added to the frame, and how many frames of one step follow it.
    const STEPS: usize = 2;
    /// A replay with so many frames to a step is likely to lose the signal.
    const FRAMES_PER_STEP: Flicks = 5;
    let play = replayer.play;
    let traced = replayer.trace(frame)?;
    let call = traced.call(index)?;
    let calls_by_frame = |paced_run: PacedRun| -> Replayed<Vec<Vec<Call>>> {
        let mut frames = Vec::new();
        paced_run.play(replayer, TraceLevel::At(call.actor().id), |_, ran| frames.push(ran.calls))?;
        Ok(frames.split_off(1))
    };
    let with_steps = |steps: usize| {
        let dts = [steps as Flicks * play.fixed_step].into_iter().chain([play.fixed_step; STEPS]).collect();
        PacedRun { dts, ..PacedRun::from(frame - 1) }
    };
    // A timer in game time crosses its limit only in a frame that is as long as the played one.
    let played_steps = ((play.clock_at(frame) - play.clock_at(frame - 1)) / play.fixed_step + 1) as usize;
    let usual_steps =
        played_steps.min(((super::long_frame(play) / play.fixed_step) as usize).saturating_sub(STEPS)).max(1);
    let longer = with_steps(usual_steps + STEPS);
    let runs = [calls_by_frame(with_steps(usual_steps))?, calls_by_frame(longer.clone())?];
    let count = |calls: &[Call], act: &Key| calls.iter().filter(|call| acts(call).any(|made| made == *act)).count();
    // In both runs, it happens in every step of the first frame, and never in the two frames after that.
    let repeats_in_that_frame_only = |act: &Key| {
        let counts = |run: &[Vec<Call>]| run.iter().map(|calls| count(calls, act)).collect::<Vec<usize>>();
        [counts(&runs[0]), counts(&runs[1])] == [usual_steps, usual_steps + STEPS].map(|steps| vec![steps, 0, 0])
    };
    let act = acts(call).find(repeats_in_that_frame_only).ok_or(Cleared)?;
    // A value that per-frame code has set for just one frame's time does the same, but is not lost in short frames.
    let reads_input = call.reads.iter().any(|read| read.source.is_input());
    let is_lost = || {
        let start = frame.saturating_sub(3).max(play.first);
        let length = play.clock_at(frame) - play.clock_at(start) + STEPS as Flicks * play.fixed_step;
        any_of(FRAMES_PER_STEP..FRAMES_PER_STEP + 2, |frames| {
            let short = PacedRun::from(start).then(FramePacing::Steady(play.fixed_step / frames), length);
            Ok(calls_by_frame(short)?.iter().all(|calls| count(calls, &act) == 0))
        })
    };
    if !reads_input && !is_lost()? {
        return Err(Cleared);
    }
    let field = call.writes.iter().find(|write| write.key() == act).map(Field::of);
    let pacing = FramePacing::Long(play.fixed_step, longer.dts[0]);
    let mut fault = RateFault::new(Cause::LostInput, call, field.as_ref(), frame, pacing);
    fault.line = fault.line.or(call.lines.life);
    fault.ghost = Some(longer.as_ghost(pacing));
    fault.evidence.push(format!(
        "It acts in every fixed step of frame {frame}, and in none after: {} if that frame holds {usual_steps}, and {} if \
         it holds {}. A frame with no step would lose it.",
        words::count(usual_steps, "time"),
        words::count(usual_steps + STEPS, "time"),
        usual_steps + STEPS
    ));
    Ok(fault)
}

/// Finds the systems of a fixed step that act on a press, or on any other signal that lasts one frame, whoever sends
/// it. Our own loop of entities is skipped (`entities_have_code`), since it hands each press to exactly one step.
pub fn check_fixed_steps(context: &Context, survey: &Survey, known: &mut KnownFaults) -> Result<()> {
    /// What a system does in at most one frame in this many is an event.
    const RARE: usize = 3;
    /// The most calls that are tried for one system.
    const EXAMPLES: usize = 4;
    let suspect = |site: &Site| {
        let rare = in_turns(survey.changing_calls(*site).filter(|calls| calls.frames * RARE <= survey.frames));
        let what = format!("whether `{}` takes each press once", survey.graph.name(site.0));
        (!rare.is_empty()).then(|| SuspectedBug::new(what, rare.into_iter().take(EXAMPLES)))
    };
    let sites = survey.fixed_sites.iter().filter(|_| !context.abilities.entities_have_code);
    let verdicts = context.judge(sites.filter_map(suspect), BUDGET_SHARE, prove_doubled)?;
    let mut faults: Vec<RateFault> = verdicts.into_iter().filter_map(|verdict| known.verdicts.proof(verdict)).collect();
    faults.sort_by_key(|fault| (fault.onset, fault.call.index));
    let earlier = known.faults.len();
    for fault in faults {
        // A system that only passes on what an earlier one of the same step has done acts as often as that one.
        let feeds_it = |other: &RateFault| {
            other.onset == fault.onset && other.call.writes.iter().any(|write| fault.call.may_read(write))
        };
        if !known.faults[earlier..].iter().any(feeds_it) {
            known.add(context, fault);
        }
    }
    Ok(())
}
