//! The plotted numbers over the whole history, in the real run and in the ghost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::compare::first_departure;
use super::samples::{MEAN, Sampler};
use super::worker::{Urgency, WorkerSetup};
use crate::debugger::Query;
use crate::debugger::run::session::Session;

/// Points are a frame and a value, which is NaN where there is none.
#[derive(Serialize, Deserialize)]
pub struct Plot {
    pub query: Query,
    /// For several entities, their mean.
    pub points: Vec<[f64; 2]>,
    /// For several entities, the lowest and the highest.
    pub bounds: Vec<Vec<[f64; 2]>>,
    pub ghost: Vec<[f64; 2]>,
    /// Where a ghost at another pace first differs.
    pub parts_at: Option<f64>,
}

pub struct PlotTracker {
    pub real: Sampler,
    pub ghost: Sampler,
    latest: (Instant, Arc<Vec<Plot>>),
}

impl PlotTracker {
    pub fn new(workers: &WorkerSetup) -> Self {
        Self { real: Sampler::new(workers), ghost: Sampler::new(workers), latest: (Instant::now(), Arc::default()) }
    }

    pub fn update(&mut self, session: &Session, queries: &[Query], urgency: Urgency) -> Arc<Vec<Plot>> {
        const REFRESH: Duration = Duration::from_millis(50);
        if urgency == Urgency::Patient && self.latest.0.elapsed() < REFRESH {
            return self.latest.1.clone();
        }
        let (history, ghost) = (&session.history, session.ghost.as_ref());
        self.real.set_queries(queries);
        self.real.cover(history, history.first()..=history.last());
        let (other, from) = ghost.map_or((history, 0), |ghost| (&ghost.history, ghost.from));
        self.ghost.set_queries(if ghost.is_some() { queries } else { &[] });
        self.ghost.cover(other, from.max(other.first())..=other.last());
        let plot = |(index, query): (usize, &Query)| {
            let placed = |[frame, value]: [f64; 2]| Some([ghost?.among_real_frames(frame)?, value]);
            let (points, other) = (self.real.line(index, MEAN), self.ghost.line(index, MEAN));
            let other: Vec<[f64; 2]> = other.into_iter().filter_map(placed).collect();
            Plot {
                query: query.clone(),
                bounds: [0, 2]
                    .into_iter()
                    .filter(|_| query.is_plural())
                    .map(|part| self.real.line(index, part))
                    .collect(),
                parts_at: ghost.and_then(|ghost| ghost.pace.as_ref()).and_then(|_| first_departure(&points, &other)),
                points,
                ghost: other,
            }
        };
        self.latest = (Instant::now(), Arc::new(queries.iter().enumerate().map(plot).collect()));
        self.latest.1.clone()
    }
}
