//! Finds fields whose speed depends on the frame rate, as when dt is applied twice or each frame's move is rounded. It
//! runs the time of one slow frame as 1, 3, 5, 8 and 15 frames, and compares how far each field gets. So little time
//! passes that chaos cannot act, which lets this see a difference of a few percent.
//!
//! In n steps, correct code changes a field by `exact + error / n`, where the second term is its small integration
//! error. A field that keeps deviating from that form is a suspect, or *symptom*. `proof` then confirms it over a
//! longer time, and `blame` finds its code. Samples are taken at the `moments`, which are recorded frames picked by the
//! *survey*, a traced replay of the whole recording.

use std::collections::BTreeMap;

use super::blame;
use super::fault::{KnownFaults, is_field_allowed, spread};
use super::paced_run::{FASTEST, FramePacing, PacedRun, SLOWEST};
use super::proof::{Doubt, Proof, Symptom};
use super::track::TrackedValue;
use crate::check::replay::{Context, Field, Replayer, SuspectedBug, compare, without_axis};
use crate::check::report::Unproved::{self, Cleared};
use crate::check::report::{Replayed, Tested, Verdict, first_proof};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Flicks, SECOND};
use crate::value::{EntityId, Name};

/// The share of the check's budget for finding suspects, and as much again for proving them.
const BUDGET_SHARE: f64 = 0.1;
/// The numbers of frames into which the time is divided. They give 24, 72, 120, 192 and 360 fps.
const PARTS: [Flicks; 5] = [1, 3, 5, 8, 15];
/// A smaller difference in speed goes unnoticed.
const NOTICEABLE: f64 = 0.04;
/// The same for a difference that only slow frames bring, where the error of a step is larger.
const NOTICEABLE_WHEN_SLOW: f64 = 0.15;
/// How long a suspect is followed at two rates. A fault may take long to add up, or be over soon.
const LENGTHS: [Flicks; 3] = [SECOND * 4 / 10, SECOND, SECOND / 8];
/// The most moments that are tried for one suspect.
const EXAMPLES: usize = 4;

/// How a field's change departs from what correct code gives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deviation {
    /// The exact part is about 0, so the change vanishes as frames get shorter, as it does if dt is applied twice.
    Vanishes,
    /// The short frames do not converge as the form says. This holds `true` if the shortest change it less than
    /// predicted.
    Unsettled(bool),
    /// The short frames agree exactly, and the slow one does not.
    OnlyWhenSlow,
}

impl Deviation {
    /// Judges a field's change in each number of `PARTS`. `rounding` is the most that floats can add to one.
    fn of(changes: [f64; 5], rounding: f64) -> Option<Self> {
        /// The fraction of the error by which a change may miss the form, if the error is to be all there is.
        const MOST_MISS: f64 = 0.1;
        /// The largest that the exact part may then be, as a fraction of the error.
        const MOST_EXACT: f64 = 0.3;
        let parts = PARTS.map(|parts| parts as f64);
        let size = changes[1..].iter().fold(0.0, |most: f64, change| change.abs().max(most));
        // The form is fitted to the first two of the short frames, and tested on the other two.
        let error = (changes[1] - changes[2]) / (1.0 / parts[1] - 1.0 / parts[2]);
        let exact = changes[1] - error / parts[1];
        let misses = [3, 4].map(|nth| changes[nth] - exact - error / parts[nth]);
        let miss = if misses[0].abs() > misses[1].abs() { misses[0] } else { misses[1] };
        let first_error = (error / parts[1]).abs();
        if first_error > rounding && miss.abs() <= MOST_MISS * first_error && exact.abs() <= MOST_EXACT * first_error {
            Some(Self::Vanishes)
        } else if miss.abs() > NOTICEABLE * size + rounding {
            Some(Self::Unsettled(miss * changes.iter().sum::<f64>() < 0.0))
        } else {
            let is_flat = (changes[3] - changes[4]).abs() <= rounding;
            (is_flat && (changes[0] - changes[4]).abs() > NOTICEABLE_WHEN_SLOW * size + rounding)
                .then_some(Self::OnlyWhenSlow)
        }
    }
}

/// By how much a field changes in each number of `PARTS`.
struct FieldChanges {
    field: Field,
    amounts: [f64; 5],
    rounding: f64,
    /// Whether it only ever holds whole numbers.
    is_whole: bool,
}

/// What one field did at one moment.
struct Sample {
    frame: u64,
    field: Field,
    /// How much it changed when the time was divided into three frames.
    size: f64,
    deviation: Option<Deviation>,
}

/// The fields that change in the time of one slow frame, which begins where the played `frame` does.
fn samples(replayer: &Replayer, frame: u64) -> Replayed<Vec<Sample>> {
    /// `TrackedValue` gives the rounding error of a whole second. A sample has that divided by this.
    const ROUNDINGS_DIVISOR: f64 = 10.0;
    let whole = FramePacing::at(replayer.play, SLOWEST).usual();
    let mut start = None;
    let mut all = BTreeMap::<(EntityId, Name), FieldChanges>::new();
    for (nth, parts) in PARTS.into_iter().enumerate() {
        let mut run = replayer.run(frame - 1, None)?;
        let start = start.get_or_insert_with(|| run.states());
        run.advance(parts as usize, Some(whole / parts))?;
        for change in compare::unequal_fields(start, &run.states()) {
            // `got` is the value at the start, and `other` is the one after the run.
            let Some(from) = change.got.number() else { continue };
            let Some(TrackedValue::Number(to, rounding)) = TrackedValue::of(&change.other) else { continue };
            let field = change.field;
            let rounding = rounding / ROUNDINGS_DIVISOR;
            let entry = all.entry((field.owner.id, field.path.clone()));
            let changes = entry.or_insert(FieldChanges { field, amounts: [0.0; 5], rounding, is_whole: true });
            changes.amounts[nth] = to - from;
            changes.is_whole &= to.fract() == 0.0 && from.fract() == 0.0;
        }
    }
    let sample = |FieldChanges { field, amounts, rounding, is_whole }: FieldChanges| {
        // A count of what a frame holds, such as its steps, is the same in all short frames.
        let deviation =
            Deviation::of(amounts, rounding).filter(|deviation| !is_whole || *deviation != Deviation::OnlyWhenSlow);
        Sample { frame, field, size: amounts[1].abs(), deviation }
    };
    Ok(all.into_values().map(sample).collect())
}

/// The samples of one field that show a fault, if any do. Any field deviates now and then, at a bounce or at the top of
/// a jump, whereas a fault accounts for much of what the field does.
fn faulty_samples(samples: Vec<Sample>) -> Option<Vec<Sample>> {
    /// What vanishes must be this fraction of all the field's change. It can be a single impulse.
    const LEAST_VANISHING: f64 = 0.15;
    /// Any other deviation must come this many times, and in one of three samples.
    const FEWEST: usize = 5;
    let count = samples.len();
    let size = |samples: &[Sample]| samples.iter().map(|sample| sample.size).sum::<f64>();
    let whole_size = size(&samples);
    let mut by_deviation = BTreeMap::<Deviation, Vec<Sample>>::new();
    for sample in samples {
        if let Some(deviation) = sample.deviation {
            by_deviation.entry(deviation).or_default().push(sample);
        }
    }
    let unsettled = [true, false].map(|is_short| by_deviation.get(&Deviation::Unsettled(is_short)).map_or(0, Vec::len));
    let shows_a_fault = |(deviation, alike): &(Deviation, Vec<Sample>)| match deviation {
        Deviation::Vanishes => size(alike) > LEAST_VANISHING * whole_size,
        // Random numbers miss in both directions alike, so three in four misses must be in one direction.
        Deviation::Unsettled(_) if 4 * alike.len() < 3 * (unsettled[0] + unsettled[1]) => false,
        Deviation::Unsettled(_) | Deviation::OnlyWhenSlow => alike.len() >= FEWEST && 3 * alike.len() >= count,
    };
    by_deviation.into_iter().find(shows_a_fault).map(|(_, samples)| samples)
}

/// Looks for a pair of rates and a length of time at which a player could tell.
fn prove<'a>(replayer: &Replayer, survey: &Survey, sample: &'a Sample) -> Tested<(Symptom<'a>, Proof)> {
    /// The most symptoms that are put to the proof for one sample.
    const MOST_PROOFS: usize = 2;
    /// A difference must last this long, which is a few frames at a usual rate.
    const LASTING: Flicks = SECOND / 20;
    // Each pair is the rate that should be right, and one at which this kind of deviation is large.
    let (rates, fraction, doubt): (&[[f64; 2]], f64, Doubt) = match sample.deviation {
        Some(Deviation::Vanishes) => (&[[144.0, SLOWEST]], 2.0 * NOTICEABLE_WHEN_SLOW, Doubt::Timing),
        Some(Deviation::OnlyWhenSlow) => (&[[144.0, SLOWEST]], NOTICEABLE_WHEN_SLOW, Doubt::Luck),
        _ => (&[[120.0, FASTEST], [60.0, FASTEST], [60.0, 144.0]], NOTICEABLE, Doubt::Luck),
    };
    let symptoms = rates.iter().flat_map(|rates| {
        let [steady, other] = rates.map(|fps| FramePacing::at(replayer.play, fps));
        // What is the same in all short frames is meant to be the same in any, so it need not outlast the pace.
        let outlasts_the_pace = sample.deviation != Some(Deviation::OnlyWhenSlow);
        let field = &sample.field;
        let start = sample.frame - 1;
        LENGTHS.map(|length| Symptom {
            field,
            start,
            steady,
            other,
            length,
            lasting: LASTING,
            fraction,
            outlasts_the_pace,
        })
    });
    let prove = |symptom: Symptom<'a>| {
        let proof = symptom.prove(replayer, survey, doubt)?;
        // A close call proves nothing. A field that is already stuck, reversing in every frame, is left to `ladder`,
        // which finds out how it got there.
        if proof.may_be_a_tie || proof.faulty_runs[0].is_stuck { Err(Cleared) } else { Ok((symptom, proof)) }
    };
    let showing = symptoms.filter_map(|symptom| {
        match replayer.check_budget().and_then(|()| symptom.shows(replayer, survey, None)) {
            Ok(shows) => shows.then(|| prove(symptom)),
            Err(halt) => Some(Err(Unproved::Halted(halt))),
        }
    });
    first_proof(showing.take(MOST_PROOFS))
}

/// Samples as many moments as the budget allows, and adds the faults behind the fields that keep deviating.
pub fn check(context: &Context, survey: &Survey, known: &mut KnownFaults) -> Result<()> {
    let scans = context.within_budget(&survey.moments, BUDGET_SHARE, |replayer, frame| samples(replayer, *frame))?;
    let mut fields = BTreeMap::<(EntityId, Name), Vec<Sample>>::new();
    for sample in known.verdicts.completed("shorter frames, at some moments", scans).into_iter().flatten() {
        fields.entry((sample.field.owner.id, sample.field.path.clone())).or_default().push(sample);
    }
    let mut groups = BTreeMap::<(Option<Deviation>, Name, Name, bool), Vec<Sample>>::new();
    for samples in fields.into_values().filter_map(faulty_samples) {
        let Sample { field, deviation, .. } = &samples[0];
        if !known.has(context, field) && survey.can_be_at_fault(context, &field.key()) {
            let group =
                (*deviation, field.owner.group().clone(), without_axis(&field.path), is_field_allowed(context, field));
            groups.entry(group).or_default().extend(samples);
        }
    }
    let examples: Vec<Vec<Sample>> =
        groups.into_values().map(|samples| spread(samples, EXAMPLES, |sample| sample.frame)).collect();
    let suspects = examples.iter().map(|samples| SuspectedBug::new(samples[0].field.label(), samples));
    let verdicts = context.judge(suspects, BUDGET_SHARE, |replayer, sample| prove(replayer, survey, sample))?;
    let mut proved = Vec::new();
    let mut untested = Vec::new();
    for (samples, verdict) in examples.iter().zip(verdicts) {
        match verdict {
            Verdict::Proved(proof) => proved.push(proof),
            Verdict::Untested(why) => untested.push((&samples[0], why)),
            Verdict::Cleared => {}
        }
    }
    proved.sort_by_key(|(symptom, _)| symptom.start);
    for (symptom, proof) in proved {
        blame::add_fault_behind(context, survey, &symptom, &proof, known);
    }
    // A suspect without a verdict is not worth listing if a known fault explains it.
    let replayer = context.replayer(0.0);
    for (Sample { field, frame, .. }, why) in untested {
        let run = PacedRun::from(frame - 1).then(FramePacing::played(context.play), LENGTHS[0]);
        if !known.has(context, field) && !known.explains(&replayer, survey, field, [&run; 2]) {
            known.verdicts.add_untested(why);
        }
    }
    Ok(())
}
