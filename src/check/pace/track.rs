//! One field through time, and when two runs of it differ by more than timing.

use crate::subject::Flicks;
use crate::value::{Value, hash_text};
use crate::words;

/// A value as far as it can be compared. A list counts by its length, and an enum by its variant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldLevel {
    /// With the most that rounding can add to it in a second.
    Number(f64, f64),
    Other(u64),
}

impl FieldLevel {
    pub fn alive(is_alive: bool) -> Self {
        Self::Other(is_alive.into())
    }

    /// `None` for NaN, which has a finding of its own.
    pub fn of(value: &Value) -> Option<Self> {
        const ROUNDINGS: f64 = 400.0;
        let rounding = |epsilon: f64, n: f64| ROUNDINGS * epsilon * n.abs().max(1e-3);
        Some(match (value.bare(), value.number()) {
            (_, Some(n)) if n.is_nan() => return None,
            (Value::F32(_), Some(n)) if n.is_finite() => Self::Number(n, rounding(f32::EPSILON.into(), n)),
            (_, Some(n)) if n.is_finite() => Self::Number(n, rounding(1e-13, n)),
            (Value::List(_) | Value::Map(_), _) => Self::Number(value.children().len() as f64, 0.0),
            (Value::Variant(variant), _) => Self::Other(hash_text(&variant.0)),
            // Text is compared without its digits, which show numbers that are judged where they are kept.
            (Value::Str(text), _) => Self::Other(hash_text(&text.replace(|c: char| !c.is_alphabetic(), ""))),
            // Which new entity got which id is no difference.
            (Value::Struct(_) | Value::Tuple(_) | Value::Id(_), _) => Self::Other(0),
            (other, _) => Self::Other(other.hash(0)),
        })
    }

    pub fn at(state: Option<&Value>, path: &str) -> Option<Self> {
        Self::of(state?.at(path)?)
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(n, _) = self { Some(n) } else { None }
    }
}

/// How far apart two runs may be and still be the same to a player.
#[derive(Clone, Copy)]
pub struct Leeway {
    /// Whatever the other run has within this time is no difference.
    pub time: Flicks,
    /// Nor is this much beyond that.
    pub amount: f64,
    /// Nor is this share of how far the field has come.
    pub share: f64,
}

/// Clocks and levels. A level is `None` while there is no such field.
#[derive(Clone, Default)]
pub struct Track(pub Vec<(Flicks, Option<FieldLevel>)>);

impl Track {
    /// The last point up to `clock`.
    pub fn point(&self, clock: Flicks) -> (Flicks, Option<FieldLevel>) {
        self.0[self.0.partition_point(|(own, _)| *own <= clock).saturating_sub(1)]
    }

    /// How far `level` is above or below all that the field is within `time` of `clock`.
    pub fn gap(&self, (clock, level): (Flicks, Option<FieldLevel>), time: Flicks) -> f64 {
        let first = self.0.partition_point(|(own, _)| *own <= clock - time).saturating_sub(1);
        let last = self.0.partition_point(|(own, _)| *own < clock + time).min(self.0.len() - 1);
        let near = self.0[first..=last].iter().map(|(_, level)| *level);
        if level.is_none() || near.clone().any(|own| own.is_none() || own == level) {
            return 0.0;
        }
        let numbers = near.filter_map(|own| own?.number());
        let Some((FieldLevel::Number(n, rounding), (low, high))) =
            level.zip(numbers.clone().reduce(f64::min).zip(numbers.reduce(f64::max)))
        else {
            return 1.0;
        };
        Some(n - n.clamp(low, high)).filter(|gap| gap.abs() > rounding).unwrap_or(0.0)
    }

    /// The gap of another run's point, if it is beyond the leeway.
    pub fn stray(&self, point: (Flicks, Option<FieldLevel>), leeway: Leeway) -> Option<f64> {
        let (gap, number) = (self.gap(point, leeway.time), |level: Option<FieldLevel>| level?.number());
        let Some((own, other)) = number(self.point(point.0).1).zip(number(point.1)) else {
            return (gap != 0.0).then_some(gap);
        };
        let come = number(self.0[0].1).map_or(own.abs(), |start| (own - start).abs().max((other - start).abs()));
        (gap.abs() > leeway.amount && gap.abs() > leeway.share * come).then_some(gap)
    }

    /// The first point of `other` that strays, of those that this track lasts long enough to judge.
    pub fn first_stray(&self, other: &Self, leeway: Leeway) -> Option<(Flicks, Option<FieldLevel>)> {
        let end = self.0.last()?.0 - leeway.time;
        other.0.iter().copied().find(|point| point.0 <= end && self.stray(*point, leeway).is_some())
    }

    /// For each frame after the first, whether it goes the other way than in the one before.
    pub fn turns(&self) -> Vec<bool> {
        let turns = |[a, b, c]: &[(Flicks, Option<FieldLevel>); 3]| {
            let [a, b, c] = [a.1?.number()?, b.1?.number()?, c.1?.number()?];
            Some((b - a) * (c - b) < 0.0)
        };
        self.0.array_windows().map(|points| turns(points).unwrap_or(false)).collect()
    }

    /// As in "it is 5 at 24 fps, and 7 at 60 fps".
    pub fn contrast(&self, own_pace: &str, (clock, level): (Flicks, Option<FieldLevel>), pace: &str) -> String {
        match self.point(clock).1.and_then(FieldLevel::number).zip(level.and_then(FieldLevel::number)) {
            Some((own, other)) => {
                format!("it is {} at {pace}, and {} at {own_pace}", words::number(other), words::number(own))
            }
            None => format!("it is not the same at {pace} as at {own_pace}"),
        }
    }
}
