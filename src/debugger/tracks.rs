//! Numeric fields over a range of frames: noted as frames run, and found by replay where they were not.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crossbeam_channel::Sender;

use super::Field;
use super::worker::{Urgency, Worker};
use crate::check::Progress;
use crate::history::History;
use crate::sim::World;
use crate::value::Value;

/// By frame, a value for each field: NaN where it is missing.
type Samples = BTreeMap<u64, Box<[f64]>>;

pub struct Tracks {
    fields: Vec<Field>,
    samples: Samples,
    worker: Worker<(), Samples>,
}

fn sample(fields: &[Field], world: &World) -> Box<[f64]> {
    let number = |value: &Value| if let Value::Bool(on) = value { Some(f64::from(*on)) } else { value.number() };
    let of_one_owner = |fields: &[Field]| {
        let state = fields[0].state_of_owner(world);
        let value = |field: &Field| state.as_ref().and_then(|state| number(state.at(&field.path)?));
        fields.iter().map(|field| value(field).unwrap_or(f64::NAN)).collect::<Vec<f64>>()
    };
    fields.chunk_by(|a, b| a.owner == b.owner).flat_map(of_one_owner).collect()
}

fn replay(history: &History, fields: &[Field], frames: RangeInclusive<u64>, progress: &Progress) -> Samples {
    let mut world = history.world_at(*frames.start()).ok();
    let mut samples = Samples::new();
    for frame in frames.take_while(|_| !progress.is_cancelled()) {
        world.take_if(|world| world.frame() < frame && history.journal().replay(world, None) != Ok(true));
        samples
            .insert(frame, world.as_ref().map_or_else(|| vec![f64::NAN; fields.len()].into(), |w| sample(fields, w)));
    }
    samples
}

impl Tracks {
    pub fn new(finished: &Sender<()>) -> Self {
        Self { fields: Vec::new(), samples: Samples::new(), worker: Worker::new("tracks", finished) }
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn set_fields(&mut self, fields: &[Field]) {
        if self.fields != fields {
            self.fields = fields.to_vec();
            self.forget_from(0);
        }
    }

    pub fn forget_from(&mut self, frame: u64) {
        self.samples.split_off(&frame);
        self.worker.reset();
    }

    pub fn note(&mut self, world: &World) {
        if !self.fields.is_empty() {
            self.samples.insert(world.frame(), sample(&self.fields, world));
        }
    }

    pub fn is_busy(&self) -> bool {
        self.worker.is_busy()
    }

    /// Holds `frames` and no others, as soon as a replay has filled the gaps.
    pub fn cover(&mut self, history: &History, frames: RangeInclusive<u64>) {
        if self.worker.collect() {
            self.samples.extend(self.worker.value_if(|()| true).iter().flat_map(|found| Samples::clone(found)));
            self.worker.reset();
        }
        self.samples = self.samples.split_off(frames.start());
        self.samples.split_off(&(frames.end() + 1));
        let whole = self.samples.len() as u64 >= (frames.end() + 1).saturating_sub(*frames.start());
        if self.fields.is_empty() || whole || self.worker.is_busy() {
            return;
        }
        let mut missing = frames.filter(|frame| !self.samples.contains_key(frame));
        let Some(first) = missing.next() else { return };
        let gap = first..=missing.next_back().unwrap_or(first);
        self.worker.want((), Urgency::Now, || {
            let (history, fields) = (history.clone(), self.fields.clone());
            move |progress: &Progress| Ok(replay(&history, &fields, gap, progress))
        });
    }

    pub fn values(&self, field: usize) -> impl Iterator<Item = f64> {
        self.samples.values().map(move |sample| sample[field])
    }

    /// Frames and values. A long line is thinned to the lowest and the highest of each stretch, so spikes stay.
    pub fn line(&self, field: usize) -> Vec<[f64; 2]> {
        const MOST_STRETCHES: usize = 2000;
        let points: Vec<[f64; 2]> = self.samples.iter().map(|(frame, sample)| [*frame as f64, sample[field]]).collect();
        if points.len() <= 2 * MOST_STRETCHES {
            return points;
        }
        let extremes = |stretch: &[[f64; 2]]| {
            let pick = |sign: f64| stretch.iter().copied().reduce(|a, b| if sign * b[1] > sign * a[1] { b } else { a });
            let (low, high) = (pick(-1.0).unwrap_or_default(), pick(1.0).unwrap_or_default());
            if low[0] < high[0] { [low, high] } else { [high, low] }
        };
        points.chunks(points.len().div_ceil(MOST_STRETCHES)).flat_map(extremes).collect()
    }
}
