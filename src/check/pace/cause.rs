//! Names the mistake behind a frame-rate fault, once `blame` has found its code, so that the report can say how to fix
//! it. Each cause makes a prediction, which is tested by replaying at several rates. For example, a change per second
//! that is proportional to 1/dt means that dt is missing, and one that is proportional to dt means that it is applied
//! twice. If no prediction holds, the report says `other` and just gives the measured values.
//!
//! A *symptom* is a field that differs between a *steady* run, which is taken to be right, and a *faulty* one, whose
//! frames have other lengths. A *clock* is the time since the checked stretch began.

use super::paced_run::{FramePacing, PacedRun};
use super::proof::{Symptom, answers_input};
use super::track::{Track, TrackPoint, TrackedValue};
use crate::check::replay::{Field, Replayer, compare};
use crate::check::report::{Cause, Halt, Replayed, in_seconds};
use crate::subject::{Call, Flicks, Line, SECOND, TraceLevel, seconds};
use crate::value::Value;
use crate::words;

/// The rates at which the code is measured. Their dts are not round numbers, so that no value looks rounded by
/// accident.
const RATES: [f64; 4] = [26.0, 61.0, 149.0, 359.0];
/// A speed is measured over this long, so that the runs have not drifted apart much by its end.
const SPEED_WINDOW: Flicks = SECOND / 8;
/// Measures agree with a prediction if they lie within this factor of each other. The rates span a factor of 14.
const AGREEMENT: f64 = 1.4;

/// Where and how a field first went wrong.
pub struct Onset<'a> {
    pub clock: Flicks,
    pub field: &'a Field,
    /// A call of the code that is blamed, and its line.
    pub call: &'a Call,
    pub line: Option<Line>,
    /// The field in the steady run and in the faulty one.
    pub tracks: [Track; 2],
    /// Whether the faulty run ends with something that turns back and forth in every frame.
    pub is_stuck: bool,
    /// The calls of those runs, by frame.
    pub frames: &'a [Vec<Vec<Call>>; 2],
}

/// What the blamed line added to the field in one frame.
struct AddedAmount {
    frame: usize,
    amount: f64,
    /// The value that it left, and the most by which a float's rounding can have moved that.
    result: f64,
    rounding: f64,
}

/// What the blamed line does at one frame rate.
struct RateMeasure {
    pacing: FramePacing,
    additions: Vec<AddedAmount>,
    /// The field at the end of the stretch.
    end: Option<Value>,
}

impl RateMeasure {
    fn at(replayer: &Replayer, symptom: &Symptom, onset: &Onset, fps: f64) -> Replayed<Self> {
        /// A line of code is taken to round its result this many times.
        const ROUNDINGS: f64 = 4.0;
        let Onset { field, call, line, .. } = *onset;
        let pacing = FramePacing::at(replayer.play, fps);
        let run = PacedRun::from(symptom.start).then(pacing, symptom.length);
        let mut measure = Self { pacing, additions: Vec::new(), end: None };
        let mut frame = 0;
        run.play(replayer, TraceLevel::At(call.actor().id), |runner, ran| {
            let calls = ran.calls.iter().filter(|other| other.hook == call.hook);
            let writes: Vec<_> = calls.filter_map(|other| field.write_by(other)).collect();
            let shares = writes.iter().flat_map(|write| {
                write.amounts().filter(|share| share.0 == line || write.shares.is_empty() && line.is_none())
            });
            let amount: f64 = shares.map(|(_, amount)| amount).sum();
            if let Some(write) = writes.last().filter(|_| amount != 0.0)
                && let Some(result) = write.to.number()
            {
                let precision = if matches!(write.to, Value::F32(_)) { f32::EPSILON.into() } else { f64::EPSILON };
                let rounding = ROUNDINGS * precision * result.abs().max(1.0);
                measure.additions.push(AddedAmount { frame, amount, result, rounding });
            }
            if frame == run.dts.len() {
                measure.end = runner.value(field.owner.id, &field.path);
            }
            frame += 1;
        })?;
        Ok(measure)
    }

    fn dt(&self) -> f64 {
        seconds(self.pacing.usual())
    }

    /// How much it adds in all.
    fn total(&self) -> f64 {
        self.additions.iter().map(|added| added.amount.abs()).sum()
    }

    /// How much it adds in a second, soon after it begins. The first frame is left out, since it may still use a value
    /// that was worked out at the played rate.
    fn speed(&self) -> f64 {
        let Some((first, later)) = self.additions.split_first() else { return 0.0 };
        let frames = (SPEED_WINDOW / self.pacing.usual()).max(1) as usize;
        let soon = later.iter().take_while(|added| added.frame <= first.frame + frames);
        let (sum, last) = soon.fold((0.0, first.frame), |(sum, _), added| (sum + added.amount.abs(), added.frame));
        sum / ((last - first.frame).max(1) as f64 * self.dt())
    }

    /// Whether it adds something in frame after frame, and not only now and then.
    fn is_continual(&self) -> bool {
        let in_a_row = self.additions.array_windows().filter(|[a, b]| a.frame + 1 == b.frame).count();
        2 * in_a_row > self.additions.len()
    }
}

/// Whether `value_of` is proportional to this power of dt across the rates.
fn scales_with_dt(measures: &[RateMeasure], power: i32, value_of: fn(&RateMeasure) -> f64) -> bool {
    let quotients = measures.iter().map(|measure| value_of(measure) / measure.dt().powi(power));
    let (least, most) = (quotients.clone().fold(f64::MAX, f64::min), quotients.fold(0.0, f64::max));
    least > 0.0 && most < AGREEMENT * least
}

/// The prediction of rounding: at each rate the code acts in every frame or hardly at all, and what it adds, or what it
/// leaves, always lies on one grid.
fn is_rounded(measures: &[RateMeasure]) -> bool {
    /// Any usual grid is a multiple of one of these, or else of the smallest amount that is added.
    const UNITS: [f64; 3] = [1.0, 1.0 / 256.0, 1e-3];
    /// A unit must be this many times a float's own rounding, or any value would seem to lie on its grid.
    const LEAST_UNIT: f64 = 8.0;
    /// At a rate where the change mostly rounds to nothing, the code acts at most this often.
    const HARDLY: usize = 2;
    let all = || measures.iter().flat_map(|measure| &measure.additions);
    let smallest = all().map(|added| added.amount.abs()).fold(f64::MAX, f64::min);
    let has_multiples = all().any(|added| (added.amount.abs() / smallest).round() > 1.0);
    let is_a_grid = |unit: f64, value: fn(&AddedAmount) -> f64| {
        all().all(|added| {
            let off = (value(added) - (value(added) / unit).round() * unit).abs();
            unit > LEAST_UNIT * added.rounding
                && off <= added.rounding * (1.0 + (added.amount / unit).abs().min(LEAST_UNIT))
        })
    };
    let mut units = UNITS.into_iter().chain(has_multiples.then_some(smallest));
    measures.iter().any(RateMeasure::is_continual)
        && measures.iter().all(|measure| measure.is_continual() || measure.additions.len() <= HARDLY)
        && units.any(|unit| is_a_grid(unit, |added| added.amount) || is_a_grid(unit, |added| added.result))
}

/// The cause whose prediction the measures bear out, if there is one.
fn by_scaling(measures: &[RateMeasure], call: &Call) -> Option<Cause> {
    // The rates must be far enough apart to tell one power of dt from another.
    let fastest = measures.last().filter(|fastest| fastest.dt() * AGREEMENT * AGREEMENT < measures[0].dt())?;
    if scales_with_dt(measures, 1, RateMeasure::speed) || scales_with_dt(measures, 1, RateMeasure::total) {
        // The change shrinks as frames get shorter. In a fixed step, or in a tier that skips frames (`list` above 0),
        // that means that the code uses the frame's dt in place of its own.
        return Some(match call {
            Call { step: Some(_), .. } => Cause::WrongClock,
            Call { list: Some(1..), .. } => Cause::TierDt,
            _ if fastest.is_continual() => Cause::DtTwice,
            _ => Cause::DtOnADistance,
        });
    }
    if call.step.is_none()
        && measures.iter().all(RateMeasure::is_continual)
        && scales_with_dt(measures, -1, RateMeasure::speed)
    {
        return Some(Cause::MissingDt);
    }
    // A timer that can fire only once in a frame does so in every slow one, and adds the same each time at any rate.
    let mut amounts = measures.iter().flat_map(|measure| &measure.additions).map(|added| added.amount);
    let is_constant = amounts.next().is_some_and(|first| amounts.all(|amount| compare::near(amount, first, 0.0, true)));
    if is_constant
        && measures[0].is_continual()
        && !fastest.is_continual()
        && fastest.additions.len() > measures[0].additions.len()
    {
        return Some(Cause::DroppedRemainder);
    }
    is_rounded(measures).then_some(Cause::Rounding)
}

/// The prediction of an unstable step: the field swings to and fro, over a wider range than in the steady run.
fn swings_wider([steady, faulty]: &[Track; 2]) -> bool {
    /// Fewer turns than this can be a bounce or two.
    const LEAST_TURNS: usize = 4;
    /// The error of a stable step does not widen the range by this factor.
    const WIDER: f64 = 1.5;
    let range = |track: &Track| track.numbers().fold(f64::MIN, f64::max) - track.numbers().fold(f64::MAX, f64::min);
    faulty.turns().into_iter().filter(|turns| *turns).count() >= LEAST_TURNS && range(faulty) > WIDER * range(steady)
}

/// The prediction of a skipped test, as in tunnelling: the runs agree until the field changes suddenly in the steady
/// one. The faulty run lacks that change, and is not merely late with it.
fn lacks_an_event(symptom: &Symptom, Onset { clock, tracks: [steady, faulty], .. }: &Onset) -> bool {
    /// A difference counts only once it has lasted two frames, so the event lies within this many of its onset.
    const FRAMES: Flicks = 4;
    let gap = steady.gap(faulty.point(*clock), 0).abs();
    let events = |track: &Track, until: Flicks| {
        let near =
            track.0.array_windows().filter(|[_, b]| (b.0 - clock).abs() <= FRAMES * symptom.coarse() && b.0 <= until);
        // A change is sudden if one frame makes more than half of the gap between the runs.
        let is_an_event = |[a, b]: &&[TrackPoint; 2]| match (a.1, b.1) {
            (Some(TrackedValue::Number(a, _)), Some(TrackedValue::Number(b, _))) => 2.0 * (b - a).abs() > gap,
            (a, b) => a != b,
        };
        near.filter(is_an_event).count()
    };
    // The faulty run may make up for it once its pace has ended.
    let pace_ends = faulty.0[0].0 + symptom.length;
    // What changes by that much in frame after frame is only moving.
    events(faulty, pace_ends) == 0 && (1..FRAMES as usize).contains(&events(steady, Flicks::MAX))
}

/// The cause, and a sentence with the field's values across the rates if it is a number.
pub fn of(replayer: &Replayer, symptom: &Symptom, onset: &Onset) -> Replayed<(Cause, Option<String>)> {
    let mut measures = Vec::new();
    for fps in RATES {
        match RateMeasure::at(replayer, symptom, onset, fps) {
            Ok(measure) => measures.push(measure),
            // A game that fails at some rate is reported for that.
            Err(Halt::Failed(_) | Halt::OverBudget) => {}
            Err(halt) => return Err(halt),
        }
    }
    measures.dedup_by_key(|measure| measure.pacing);
    let is_coarser = symptom.other.longest() > symptom.steady.longest();
    let cause = by_scaling(&measures, onset.call).unwrap_or_else(|| match (symptom.steady, symptom.other) {
        (FramePacing::Offset(_), _) => Cause::SkippedTest,
        (_, FramePacing::Long(..) | FramePacing::Jitter(_)) => Cause::LongFrame,
        _ if is_coarser && answers_input(&onset.frames[0], onset.field) => Cause::LostInput,
        _ if is_coarser && swings_wider(&onset.tracks) => Cause::UnstableStep,
        _ if is_coarser && lacks_an_event(symptom, onset) => Cause::SkippedTest,
        // What a longer frame has carried past a limit, a shorter one cannot bring back.
        _ if onset.is_stuck && is_coarser => Cause::LongFrame,
        _ if onset.is_stuck => Cause::Sticking,
        _ => Cause::Other,
    });
    let values = measures
        .iter()
        .filter_map(|measure| Some(format!("{} at {}", measure.end.as_ref()?.brief(), measure.pacing.label())));
    let varies_with_rate = symptom.other.is_steady() && measures.array_windows().any(|[a, b]| a.end != b.end);
    let sentence = format!("After {}, {} is {}.", in_seconds(symptom.length), onset.field.label(), words::list(values));
    Ok((cause, varies_with_rate.then_some(sentence)))
}
