//! Fields that tick, as a count of shots does. A timer that drops its remainder puts them out by only a tick or two
//! in a second, which is no more than harmless changes do; but it makes them tick evenly at another interval.

use super::series::{Series, Slack, TOLERANCE};
use super::track::{Field, Track};
use crate::sim::Flicks;

/// Whether the field ticks evenly in both runs, at intervals that add up to more than the slack apart.
pub fn differs(own: &Track, other: &Track, field: &Field, slack: Slack) -> bool {
    /// A ball at rest hops every few frames, by next to nothing.
    const TREMBLING: usize = 4;
    let cadence = |track: &Track| cadence(&track.series(field.owner.id, &field.path)?);
    let is_count = own.series(field.owner.id, &field.path).is_some_and(|series| series.is_count());
    cadence(own).zip(cadence(other)).is_some_and(|(own, other)| {
        let gap = (own.interval - other.interval).abs();
        gap > TOLERANCE * own.interval
            && gap * own.count.min(other.count) as f64 > slack.event as f64
            && (is_count || (own.frames != other.frames && own.frames.max(other.frames) > TREMBLING))
    })
}

pub fn ticks(track: &Track, field: &Field) -> bool {
    track.series(field.owner.id, &field.path).is_some_and(|series| cadence(&series).is_some())
}

struct Cadence {
    /// The mean time between ticks, and the fewest frames.
    interval: f64,
    frames: usize,
    /// How many such intervals there were.
    count: usize,
}

/// `None` unless the intervals are all alike.
fn cadence(series: &Series) -> Option<Cadence> {
    const FEWEST: usize = 4;
    let steps: Vec<_> = series.values.windows(2).map(|pair| pair[1].partial_cmp(&pair[0])).collect();
    // A count rests between its ticks, and a timer runs one way between them.
    let usual = *steps.iter().max_by_key(|step| steps.iter().filter(|other| other == step).count())?;
    let ticks: Vec<usize> = (0..steps.len()).filter(|at| steps[*at] != usual).collect();
    let gaps: Vec<usize> = ticks.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let (least, most) = (*gaps.iter().min()?, *gaps.iter().max()?);
    let span: Flicks = series.times[ticks.last()? + 1] - series.times[ticks[0] + 1];
    (gaps.len() >= FEWEST && least > 1 && most <= least + 1).then(|| Cadence {
        interval: span as f64 / gaps.len() as f64,
        frames: least,
        count: gaps.len(),
    })
}
