//! Follows fields through a run, and says whether two runs at different frame rates really differ. Their frames end at
//! different times, so values cannot be compared one to one: a ball that bounces a frame later is not a bug. Instead, a
//! value is compared with the whole range that the other run covers at about that time, and its *gap* is how far
//! outside that range it lies.
//!
//! A `Track` is one field over time, and a `StateLog` is all of them. A *clock* is the time since the checked stretch
//! of the recording began, in `Flicks`, which are integer ticks.

use crate::check::replay::compare::{self, States, is_alive};
use crate::check::replay::{ALIVE, Field};
use crate::subject::{Actor, Flicks};
use crate::value::{Value, hash_text};
use crate::words;

/// A value as far as it can be compared. A list counts by its length, and an enum by its variant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrackedValue {
    /// A number, and the most that rounding can add to it in a second.
    Number(f64, f64),
    /// A hash of anything else.
    Other(u64),
}

impl TrackedValue {
    /// This gives `None` for NaN, which has a finding of its own.
    pub fn of(value: &Value) -> Option<Self> {
        /// About how many times a number is rounded in a second at the highest frame rate.
        const ROUNDINGS: f64 = 400.0;
        /// The relative error of one rounding of an `f64`, with room for cancellation.
        const F64_ERROR: f64 = 1e-13;
        /// Smaller numbers count as if they had this size, since a relative error vanishes near 0.
        const LEAST_SIZE: f64 = 1e-3;
        let number = |n: f64, error: f64| Self::Number(n, ROUNDINGS * error * n.abs().max(LEAST_SIZE));
        Some(match (value.bare(), value.number()) {
            (_, Some(n)) if n.is_nan() => return None,
            (Value::F32(_), Some(n)) if n.is_finite() => number(n, f32::EPSILON.into()),
            (_, Some(n)) if n.is_finite() => number(n, F64_ERROR),
            (Value::List(_) | Value::Map(_), _) => Self::Number(value.children().len() as f64, 0.0),
            (Value::Variant(variant), _) => Self::Other(hash_text(&variant.0)),
            // Text is compared without its digits, which show numbers that are judged where they are kept.
            (Value::Str(text), _) => Self::Other(hash_text(&text.replace(|c: char| !c.is_alphabetic(), ""))),
            // Which new entity got which id is no difference.
            (Value::Struct(_) | Value::Tuple(_) | Value::Id(_), _) => Self::Other(0),
            (other, _) => Self::Other(other.hash(0)),
        })
    }

    /// The field at `path` in its owner's state, which is `None` if the owner is not alive.
    pub fn at(state: Option<&Value>, path: &str) -> Option<Self> {
        if path == ALIVE {
            return Some(Self::Other(state.is_some().into()));
        }
        // A missing top-level field, such as a removed component, counts as a value. A missing nested one does not,
        // since a missing item shows in the length of its list.
        Self::of(state?.at(path).or((!path.contains('.')).then_some(&Value::None))?)
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(n, _) = self { Some(n) } else { None }
    }

    /// What changing `from` into `to` adds to a number, or to the length of a list.
    pub fn added(from: &Value, to: &Value) -> Option<f64> {
        Some(Self::of(to)?.number()? - Self::of(from)?.number()?)
    }
}

/// How far apart two runs may be and still be the same to a player.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// Any value that the other run has within this time is no difference.
    pub time: Flicks,
    /// A value may lie this far beyond those.
    pub amount: f64,
    /// It may also be off by this fraction of how far the field has moved since the start.
    pub fraction: f64,
}

/// A clock, and the field's value then. The value is `None` while there is no such field.
pub type TrackPoint = (Flicks, Option<TrackedValue>);

/// One field through a run.
#[derive(Clone, Default)]
pub struct Track(pub Vec<TrackPoint>);

impl Track {
    /// The last point up to `clock`.
    pub fn point(&self, clock: Flicks) -> TrackPoint {
        self.0[self.0.partition_point(|(at, _)| *at <= clock).saturating_sub(1)]
    }

    pub fn numbers(&self) -> impl Iterator<Item = f64> + Clone {
        self.0.iter().filter_map(|(_, tracked)| (*tracked)?.number())
    }

    /// How far `tracked` is above or below every value that the field has within `time` of `clock`. For values that are
    /// not numbers, any difference counts as 1. It is 0 if the field is missing from either run.
    pub fn gap(&self, (clock, tracked): TrackPoint, time: Flicks) -> f64 {
        let first = self.0.partition_point(|(at, _)| *at <= clock - time).saturating_sub(1);
        let last = self.0.partition_point(|(at, _)| *at < clock + time).min(self.0.len() - 1);
        let near = self.0[first..=last].iter().map(|(_, tracked)| *tracked);
        if tracked.is_none() || near.clone().any(|nearby| nearby.is_none() || nearby == tracked) {
            return 0.0;
        }
        let numbers = near.filter_map(|nearby| nearby?.number());
        let range = numbers.clone().reduce(f64::min).zip(numbers.reduce(f64::max));
        let Some((TrackedValue::Number(n, rounding), (low, high))) = tracked.zip(range) else { return 1.0 };
        let gap = n - n.clamp(low, high);
        if gap.abs() > rounding { gap } else { 0.0 }
    }

    /// The gap of another run's point, if it is beyond the tolerance.
    pub fn difference(&self, point: TrackPoint, tolerance: Tolerance) -> Option<f64> {
        let gap = self.gap(point, tolerance.time);
        let number = |point: TrackPoint| point.1?.number();
        let Some((here, there)) = number(self.point(point.0)).zip(number(point)) else {
            return (gap != 0.0).then_some(gap);
        };
        let moved = number(self.0[0]).map_or(here.abs(), |start| (here - start).abs().max((there - start).abs()));
        (gap.abs() > tolerance.amount && gap.abs() > tolerance.fraction * moved).then_some(gap)
    }

    /// The first point of `other` that differs, of those that this track lasts long enough to judge.
    pub fn first_difference(&self, other: &Self, tolerance: Tolerance) -> Option<TrackPoint> {
        let end = self.0.last()?.0 - tolerance.time;
        other.0.iter().copied().find(|point| point.0 <= end && self.difference(*point, tolerance).is_some())
    }

    /// For each frame after the first, whether the field goes the other way than in the frame before.
    pub fn turns(&self) -> Vec<bool> {
        let numbers: Vec<f64> = self.numbers().collect();
        numbers.array_windows().map(|[a, b, c]| (b - a) * (c - b) < 0.0).collect()
    }

    /// Whether the field is stuck, like a ball in a wall: in each of its last `frames`, it goes back to about where it
    /// was two frames before.
    pub fn ends_stuck(&self, frames: usize) -> bool {
        /// It may miss that place by this fraction of its move, as when each turn loses some speed.
        const MOST_MISS: f64 = 0.35;
        let numbers: Vec<f64> = self.numbers().collect();
        let goes_back = |[a, b, c]: &[f64; 3]| (c - a).abs() < MOST_MISS * (b - a).abs();
        numbers.array_windows().rev().take_while(|three| goes_back(three)).nth(frames - 1).is_some()
    }

    /// Words for how another run's point differs, as in "it is 5 at 24 fps, and 7 at 60 fps".
    pub fn contrast(&self, own_pace: &str, (clock, tracked): TrackPoint, pace: &str) -> String {
        match self.point(clock).1.and_then(TrackedValue::number).zip(tracked.and_then(TrackedValue::number)) {
            Some((here, there)) => {
                format!("it is {} at {pace}, and {} at {own_pace}", words::number(there), words::number(here))
            }
            None => format!("it is not the same at {pace} as at {own_pace}"),
        }
    }
}

/// A clock, and the watched states then.
pub type TimedStates = (Flicks, Vec<(Actor, Value)>);

/// The watched states at the start of a run, and after some of its frames.
#[derive(Default)]
pub struct StateLog(pub Vec<TimedStates>);

impl StateLog {
    pub fn track(&self, field: &Field) -> Track {
        Track(self.0.iter().map(|(clock, states)| (*clock, value_in(states, field))).collect())
    }

    /// Whether the field lies in a list that grows or shrinks, so that its index may mean another item in each run.
    fn is_in_a_changing_list(&self, field: &Field, other: &States) -> bool {
        field.path.match_indices('.').any(|(end, _)| {
            let list = Field::new(&field.owner, &field.path[..end]);
            let length = value_in(other, &list).filter(|tracked| tracked.number().is_some());
            let has_another_length = |states: &States| value_in(states, &list).is_some_and(|now| Some(now) != length);
            length.is_some() && self.0.iter().any(|(_, states)| has_another_length(states))
        })
    }

    /// The fields that differ in another run's states only because they lag: each still has a value that it had earlier
    /// in this log. That leaves out fields which just store dt, and so rightly differ.
    pub fn left_behind(&self, other: &TimedStates, tolerance: impl Fn(&Field) -> Option<Tolerance>) -> Vec<Field> {
        let earlier = || self.0.iter().take_while(|(clock, _)| *clock < other.0);
        let had_it = |field: &Field| earlier().any(|(_, states)| value_in(states, field) == value_in(&other.1, field));
        self.differences(other, tolerance).into_iter().map(|(field, _)| field).filter(had_it).collect()
    }

    /// The fields that differ in another run's states, with their gaps. Those that are given no tolerance are passed
    /// over.
    pub fn differences(
        &self,
        (clock, other): &TimedStates,
        tolerance: impl Fn(&Field) -> Option<Tolerance>,
    ) -> Vec<(Field, f64)> {
        let start = &self.0[0].1;
        let logged = &self.0[self.0.partition_point(|(at, _)| at <= clock).saturating_sub(1)].1;
        // An entity spawned during the run is compared only by whether it is alive, since its id may belong to a
        // different entity in the other run. The path `ALIVE` stands for that.
        let changed = compare::unequal_fields(logged, other).filter(|change| is_alive(start, &change.field.owner));
        let changed = changed.map(|change| (change.gap(), change.field));
        // These are alive in only one of the two runs.
        let lone = logged.iter().chain(other).filter(|(actor, _)| !is_alive(logged, actor) || !is_alive(other, actor));
        let lifecycle = lone.map(|(actor, _)| (None, Field::new(actor, ALIVE)));
        let differs = |(apart, field): (Option<f64>, Field)| {
            let tolerance = tolerance(&field).filter(|tolerance| apart.is_none_or(|apart| apart > tolerance.amount))?;
            let gap = self.track(&field).difference((*clock, value_in(other, &field)), tolerance)?;
            (!self.is_in_a_changing_list(&field, other)).then_some((field, gap))
        };
        changed.chain(lifecycle).filter_map(differs).collect()
    }
}

fn value_in(states: &States, field: &Field) -> Option<TrackedValue> {
    TrackedValue::at(compare::state_of(states, field.owner.id), &field.path)
}
