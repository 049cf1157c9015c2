//! Keeps the values of queries (fields or expressions, such as `player.pos.y`) over a range of frames, for the editor's
//! plots and inspector. Values are sampled as frames run, and a worker thread replays the frames that were missed, so a
//! plot that is added late still covers the past. A query such as `Patrol*.x` has a value for each of many entities,
//! which is why a sample is a lowest, a mean and a highest value.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::worker::{Urgency, Worker};
use crate::check::Progress;
use crate::debugger::Query;
use crate::debugger::run::session::Session;
use crate::engine::{History, Simulation};

/// By frame, for each query: its lowest, mean and highest value, or NaN where it has none.
type SampledValues = BTreeMap<u64, Box<[[f64; 3]]>>;

const MISSING: [f64; 3] = [f64::NAN; 3];
/// The indices of a sample's three parts.
pub const LOWEST: usize = 0;
pub const MEAN: usize = 1;
pub const HIGHEST: usize = 2;

#[derive(Default)]
pub struct Sampler {
    queries: Vec<Query>,
    samples: SampledValues,
    worker: Worker<(), SampledValues>,
}

fn sample(queries: &[Query], world: &mut Simulation) -> Box<[[f64; 3]]> {
    let answers = Query::answer_all(queries, world).into_iter();
    answers.map(|answer| answer.ok().and_then(|answer| answer.spread()).unwrap_or(MISSING)).collect()
}

/// Replays `frames` and samples each. A frame that cannot be reached gets NaN.
fn replay(history: &History, queries: &[Query], frames: RangeInclusive<u64>, progress: &Progress) -> SampledValues {
    let mut world = history.world_at(*frames.start()).ok();
    let mut samples = SampledValues::new();
    for frame in frames.take_while(|_| !progress.is_cancelled()) {
        // The world is advanced by one frame. If that fails it is dropped, so all later frames get NaN.
        world.take_if(|world| world.frame() < frame && history.journal().replay(world, None) != Ok(true));
        let values = world.as_mut().map(|world| sample(queries, world));
        samples.insert(frame, values.unwrap_or_else(|| vec![MISSING; queries.len()].into()));
    }
    samples
}

impl Sampler {
    pub fn set_queries(&mut self, queries: &[Query]) {
        if self.queries != queries {
            self.queries = queries.to_vec();
            self.forget_from(0);
        }
    }

    pub fn forget_from(&mut self, frame: u64) {
        self.samples.split_off(&frame);
        self.worker.reset();
    }

    /// Samples the frame that `world` has just run.
    pub fn note(&mut self, world: &mut Simulation) {
        if !self.queries.is_empty() {
            self.samples.insert(world.frame(), sample(&self.queries, world));
        }
    }

    pub fn is_busy(&self) -> bool {
        self.worker.is_busy()
    }

    /// Drops the samples outside `frames`, and starts a replay of `history` for any that are missing. A later call
    /// takes those in. `history` is the session's or its ghost's.
    pub fn cover(&mut self, session: &Session, history: &History, frames: RangeInclusive<u64>) {
        if self.worker.collect() {
            self.samples.extend(self.worker.value_if(|()| true).iter().flat_map(|found| SampledValues::clone(found)));
            self.worker.reset();
        }
        self.samples = self.samples.split_off(frames.start());
        self.samples.split_off(&(frames.end() + 1));
        let is_complete = self.samples.len() as u64 >= (frames.end() + 1).saturating_sub(*frames.start());
        if self.queries.is_empty() || is_complete || self.worker.is_busy() {
            return;
        }
        let mut missing = frames.filter(|frame| !self.samples.contains_key(frame));
        let Some(first) = missing.next() else { return };
        let gap = first..=missing.next_back().unwrap_or(first);
        self.worker.want(session, (), Urgency::Now, || {
            let history = history.clone();
            let queries = self.queries.clone();
            move |progress: &Progress| Ok(replay(&history, &queries, gap, progress))
        });
    }

    /// The mean of query number `query` in each sampled frame, in order.
    pub fn values(&self, query: usize) -> impl Iterator<Item = f64> {
        self.samples.values().map(move |sample| sample[query][MEAN])
    }

    /// The `[frame, value]` points of query number `query`. `part` is `LOWEST`, `MEAN` or `HIGHEST`. A long line is
    /// thinned to the extremes of each stretch, so that spikes stay.
    pub fn line(&self, query: usize, part: usize) -> Vec<[f64; 2]> {
        const MOST_STRETCHES: usize = 2000;
        let points: Vec<[f64; 2]> =
            self.samples.iter().map(|(frame, sample)| [*frame as f64, sample[query][part]]).collect();
        if points.len() <= 2 * MOST_STRETCHES {
            return points;
        }
        let extremes = |stretch: &[[f64; 2]]| {
            let pick = |sign: f64| stretch.iter().copied().reduce(|a, b| if sign * b[1] > sign * a[1] { b } else { a });
            let low = pick(-1.0).unwrap_or_default();
            let high = pick(1.0).unwrap_or_default();
            if low[0] < high[0] { [low, high] } else { [high, low] }
        };
        points.chunks(points.len().div_ceil(MOST_STRETCHES)).flat_map(extremes).collect()
    }
}
