//! Finds the *meters*: fields and drawn text that show the frame rate, such as an fps counter. They are meant to depend
//! on it, so they are found first, and the frame-rate tests then leave them alone. To recognise one, the game is run at
//! several rates. A meter is a number that matches the rate each time, in fps or as a frame time in seconds or
//! milliseconds.

use std::collections::BTreeMap;

use super::paced_run::{FramePacing, PacedRun, SLOWEST};
use crate::check::replay::{Context, Key, Replayer, pattern};
use crate::check::report::{Halt, Replayed};
use crate::subject::{Flicks, SECOND, Shape, TraceLevel, seconds};
use crate::value::{EntityId, Name, Value, join};

/// The share of the check's budget for finding them.
const BUDGET_SHARE: f64 = 0.01;
/// A meter that averages has settled on a new rate within this time.
const LENGTH: Flicks = 5 * SECOND;

/// The numbers in each field, and in the text that each entity draws, by owner and path. The `Key` names the same field
/// for all entities of the owner's type.
type Readings = BTreeMap<(EntityId, Name), (Key, Vec<f64>)>;

/// The fields that show the frame rate.
#[derive(Default)]
pub struct FpsMeters {
    pub keys: Vec<Key>,
    /// Each of them as it is at the end of a run at the other rate.
    shown: Readings,
}

fn numbers_in(text: &str) -> impl Iterator<Item = f64> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').filter_map(|word| word.parse().ok())
}

/// The numbers that the game holds and draws at the end of a run.
fn readings(replayer: &Replayer, paced_run: &PacedRun) -> Replayed<Readings> {
    let mut readings = Readings::new();
    let mut states = Vec::new();
    let mut drawing = Vec::new();
    let end = replayer.play.clock_at(paced_run.start) + paced_run.length();
    let paced_run = PacedRun { draws_its_last_frame: true, ..paced_run.clone() };
    paced_run.play(replayer, TraceLevel::Nothing, |run, frame| {
        if run.clock() >= end {
            states = run.states();
            drawing = frame.drawing;
        }
    })?;
    for (actor, state) in states {
        let mut add = |path: Name, numbers: &mut dyn Iterator<Item = f64>| {
            let key = (actor.group().clone(), pattern(&path));
            readings.entry((actor.id, path)).or_insert((key, Vec::new())).1.extend(numbers);
        };
        state.leaves("", &mut |path, value| match value {
            Value::Str(text) => add(path.into(), &mut numbers_in(text)),
            other => add(path.into(), &mut other.number().into_iter()),
        });
        for (_, shape) in drawing.iter().filter(|(owner, _)| *owner == actor.id) {
            if let Shape::Text { text, .. } = shape {
                // Drawn text gets a made-up path, which no real field has.
                add(join("#", "text"), &mut numbers_in(text));
            }
        }
    }
    Ok(readings)
}

/// The units in which one of `numbers` matches this pacing, as a bit set: fps, seconds and milliseconds.
fn units(numbers: &[f64], pacing: FramePacing) -> u8 {
    /// A meter may round, or lag a little.
    const NEAR: std::ops::Range<f64> = 0.85..1.18;
    let dt = seconds(pacing.usual());
    let shows = |expected: f64| numbers.iter().any(|n| NEAR.contains(&(n / expected)));
    [1.0 / dt, dt, 1000.0 * dt].into_iter().fold(0, |bits, expected| bits << 1 | u8::from(shows(expected)))
}

/// A rate that is far from the played one.
fn other_pacing(replayer: &Replayer) -> FramePacing {
    let slow = FramePacing::at(replayer.play, SLOWEST);
    if slow.usual() > replayer.play.period * 3 / 2 { slow } else { FramePacing::Steady(replayer.play.period / 2) }
}

/// Finds the numbers that match the rate, in the same unit, in each of four runs. Two are at the played rate and differ
/// in length, since a counter may pass that value but does not stay there. A run that does not reach its end finds no
/// meters, and so excuses no field.
pub fn find(context: &Context) -> FpsMeters {
    let replayer = context.replayer(BUDGET_SHARE);
    let played = FramePacing::played(replayer.play);
    let other = other_pacing(&replayer);
    let start = PacedRun::from(replayer.play.first);
    let mut shown = readings(&replayer, &start.clone().then(other, LENGTH)).unwrap_or_default();
    shown.retain(|_, (_, numbers)| units(numbers, other) != 0);
    // Among many numbers, one may fit two rates by chance, and it would then excuse every fault that changes it.
    let third = FramePacing::Steady(replayer.play.period * 2 / 3);
    for (pacing, length) in [(played, LENGTH * 2 / 5), (played, LENGTH), (third, LENGTH)] {
        if shown.is_empty() {
            break;
        }
        let usual = readings(&replayer, &start.clone().then(pacing, length)).unwrap_or_default();
        shown.retain(|field, (_, numbers)| {
            usual.get(field).is_some_and(|reading| units(&reading.1, pacing) & units(numbers, other) != 0)
        });
    }
    FpsMeters { keys: shown.values().map(|(key, _)| key.clone()).collect(), shown }
}

impl FpsMeters {
    /// Whether a meter is computed from this field, such as a count of frames. It is if holding the field still changes
    /// what a meter shows.
    pub fn are_fed_by(&self, replayer: &Replayer, key: &Key) -> bool {
        let paced_run = PacedRun { held: std::slice::from_ref(key), ..PacedRun::from(replayer.play.first) }
            .then(other_pacing(replayer), LENGTH);
        // A meter that divides by its count fails when that is held at 0.
        let differs = |held: Readings| self.shown.iter().any(|(field, shown)| held.get(field) != Some(shown));
        !self.shown.is_empty()
            && readings(replayer, &paced_run).map_or_else(|halt| matches!(halt, Halt::Failed(_)), differs)
    }
}
