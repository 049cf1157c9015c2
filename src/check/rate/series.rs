//! One field over a run, and how far a value from another run strays from it.

use crate::sim::{Flicks, seconds};

/// A field strays by more than this share of its change within the window.
pub const TOLERANCE: f64 = 0.05;

/// A leaf as a number. What is no quantity goes by its hash, and is only ever the same or not.
#[derive(Clone, Copy)]
pub struct Level {
    pub value: f64,
    pub is_quantity: bool,
}

/// In game time: how much earlier or later an event may land, and the longest frame.
#[derive(Clone, Copy)]
pub struct Slack {
    pub event: Flicks,
    pub frame: Flicks,
}

/// The samples of a run that a moment of another run is compared with.
#[derive(Clone, Copy)]
pub struct Moment {
    /// The first and last within an event's slack, and within a frame less.
    pub outer: (usize, usize),
    inner: (usize, usize),
    /// The slack, in seconds.
    event: f64,
    frame: f64,
}

impl Moment {
    /// `None` if the run, whose samples are at `times`, ends too soon.
    pub fn new(times: &[Flicks], time: Flicks, slack: Slack) -> Option<Self> {
        let around = |slack: Flicks| {
            let last = times.partition_point(|own| *own < time + slack);
            (last < times.len()).then(|| (times.partition_point(|own| *own <= time - slack).saturating_sub(1), last))
        };
        Some(Self {
            outer: around(slack.event)?,
            inner: around(slack.event - slack.frame)?,
            event: seconds(slack.event),
            frame: seconds(slack.frame),
        })
    }
}

pub struct Series<'a> {
    /// The game time of each sample. There may be more of these than of values.
    pub times: &'a [Flicks],
    pub values: Vec<f64>,
    pub is_quantity: bool,
}

fn bounds(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), own| (least.min(*own), most.max(*own)))
}

impl Series<'_> {
    pub fn range(&self) -> f64 {
        let (least, most) = bounds(&self.values);
        if (most - least).is_finite() { most - least } else { 0.0 }
    }

    pub fn is_count(&self) -> bool {
        self.is_quantity && self.values.iter().all(|value| value.fract() == 0.0)
    }

    pub fn points(&self) -> impl Iterator<Item = (Flicks, Level)> {
        self.times
            .iter()
            .zip(&self.values)
            .map(|(time, value)| (*time, Level { value: *value, is_quantity: self.is_quantity }))
    }

    /// The value at `time`, between the samples on either side.
    pub fn at(&self, time: Flicks) -> Option<f64> {
        let next = self.times.partition_point(|own| *own < time).max(1);
        let (from, to) = (*self.values.get(next - 1)?, *self.values.get(next)?);
        Some(
            from + (to - from) * (time - self.times[next - 1]) as f64
                / (self.times[next] - self.times[next - 1]) as f64,
        )
    }

    /// The highest speed that it keeps up for three samples, which leaves out jumps.
    pub fn top_speed(&self) -> f64 {
        let speed = |at: usize| (self.values[at] - self.values[at - 1]) / seconds(self.times[at] - self.times[at - 1]);
        let kept = |at: usize| {
            let (least, most) = bounds(&[at - 2, at - 1, at].map(speed));
            least.max(-most)
        };
        (3..self.values.len()).map(kept).fold(0.0, f64::max)
    }

    /// The share of its samples that have a new value.
    pub fn activity(&self) -> f64 {
        self.speeds().len() as f64 / self.values.len().max(1) as f64
    }

    /// Each sample with a new value, and the change per second since the one before.
    fn speeds(&self) -> Vec<(usize, f64)> {
        let mut last = 0;
        let changes = (1..self.values.len()).filter(|at| self.values[*at] != self.values[at - 1]);
        let speed = |at: usize| {
            let since = std::mem::replace(&mut last, at);
            (at, (self.values[at] - self.values[since]).abs() / seconds(self.times[at] - self.times[since]))
        };
        changes.map(speed).filter(|(_, speed)| speed.is_finite()).collect()
    }

    /// How fast it changes per second when it first does. The very first change may follow a wait, and is left out.
    pub fn first_speed(&self) -> Option<f64> {
        let speeds = self.speeds();
        (self.is_quantity && speeds.len() > 2).then(|| typical(&speeds[1..speeds.len().min(6)]))
    }

    /// The most speed that it has lost at once from a steady motion, up to a sample. When a dash ends a frame late,
    /// the extra distance is kept for good.
    fn sharpest_stop(&self, until: usize) -> f64 {
        let speed =
            |at: usize| ((self.values[at] - self.values[at - 1]) / seconds(self.times[at] - self.times[at - 1])).abs();
        let stop = |at: usize| {
            // The sample at which it slows has some of each speed.
            let (earlier, before, after) = (speed(at - 2), speed(at - 1), speed(at + 1));
            let is_a_stop = (earlier - before).abs() <= 0.2 * before && after < 0.5 * before;
            if is_a_stop { before - after } else { 0.0 }
        };
        (3..(until + 1).min(self.values.len().saturating_sub(1))).map(stop).fold(0.0, f64::max)
    }

    /// How far `level` is above or below all that the field holds around `moment`, in tolerances.
    ///
    /// A run has only the values that its frames ended on. Another run's frames end between them, and may catch
    /// a timer nearer its peak, or a slow tier a little later; so the field's usual change in one frame is allowed too.
    pub fn ratio(&self, moment: Moment, level: Level) -> f64 {
        /// For what is not a quantity.
        const UNLIKE: f64 = 10.0;
        let Moment { outer, inner, event, frame } = moment;
        let Some(around) = self.values.get(outer.0..=outer.1).filter(|_| self.is_quantity == level.is_quantity) else {
            return 0.0;
        };
        if around.iter().any(|own| *own == level.value || own.is_nan()) {
            return 0.0;
        }
        if !self.is_quantity || !level.value.is_finite() {
            return UNLIKE;
        }
        let (least, most) = bounds(around);
        if (least..=most).contains(&level.value) {
            return 0.0;
        }
        // The changes around the moment, and one on either side.
        let speeds = self.speeds();
        let [from, to] = [outer.0, outer.1].map(|sample| speeds.partition_point(|(at, _)| *at <= sample));
        let usual = &speeds[from.saturating_sub(1)..speeds.len().min(to + 1)];
        // One step alone, such as a hit, is no speed.
        let pad = if self.is_count() && speeds.len() < 2 { 0.0 } else { frame * typical(usual) };
        // A count has nothing between its steps.
        let pad = if self.is_count() { pad.floor() } else { pad };
        let inner = bounds(&self.values[inner.0..=inner.1]);
        let kept = event * self.sharpest_stop(outer.1);
        let (least, most) = (least.min(inner.0 - pad) - kept, most.max(inner.1 + pad) + kept);
        let excess = (level.value - most).max(0.0) + (level.value - least).min(0.0);
        // Neither a count nor an even motion is rounding, however far from zero it is.
        let (slowest, fastest) = bounds(&speeds.iter().map(|(_, speed)| *speed).collect::<Vec<f64>>());
        let is_even = speeds.len() + 1 == self.values.len() && fastest <= 1.001 * slowest;
        let rounding = if is_even { 1e-9 } else { 1e-4 } * level.value.abs().max(1e-2);
        let rounding = if self.is_count() && level.value.fract() == 0.0 { rounding.min(0.1) } else { rounding };
        (excess / (TOLERANCE * self.range()).max(rounding)).clamp(-1e6, 1e6)
    }
}

/// The lower median, so that a timer's jump back to zero does not count.
fn typical(speeds: &[(usize, f64)]) -> f64 {
    let mut speeds: Vec<f64> = speeds.iter().map(|(_, speed)| *speed).collect();
    speeds.sort_by(f64::total_cmp);
    speeds.get(speeds.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}
