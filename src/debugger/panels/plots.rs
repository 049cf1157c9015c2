//! Builds the lines of the editor's plots, each of which shows a query, such as `player.pos.y`, over the whole history.
//! If there is a *ghost* (a second run with another outcome, as at another frame rate), each plot gets its line too, on
//! the real run's frame axis, so that the user can see where the two part.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::compare::first_departure;
use super::samples::{HIGHEST, LOWEST, MEAN, Sampler};
use super::worker::Urgency;
use crate::debugger::Query;
use crate::debugger::run::session::Session;

/// The lines for one plotted query. Each point is a frame and a value, which is NaN where there is none.
#[derive(Serialize, Deserialize)]
pub struct Plot {
    pub query: Query,
    /// The value in the real run. For several entities, it is their mean.
    pub points: Vec<[f64; 2]>,
    /// For several entities, the line of their lowest value and the line of their highest.
    pub bounds: Vec<Vec<[f64; 2]>>,
    pub ghost: Vec<[f64; 2]>,
    /// The frame at which the line of a ghost at another frame rate first differs from the real one.
    pub diverges_at: Option<f64>,
}

/// Keeps the samples behind the plots.
#[derive(Default)]
pub struct PlotTracker {
    pub real: Sampler,
    pub ghost: Sampler,
    /// The plots that were last built, and when. While the game runs, they are reused for a short time.
    latest: Option<(Instant, Arc<Vec<Plot>>)>,
}

impl PlotTracker {
    pub fn update(&mut self, session: &Session, queries: &[Query], urgency: Urgency) -> Arc<Vec<Plot>> {
        const REFRESH: Duration = Duration::from_millis(50);
        if let Some((built, plots)) = &self.latest
            && urgency == Urgency::Patient
            && built.elapsed() < REFRESH
        {
            return plots.clone();
        }
        let history = &session.history;
        let ghost = session.ghost.as_ref();
        self.real.set_queries(queries);
        self.real.cover(session, history, history.first()..=history.last());
        // With no ghost, its sampler is given no queries, so it does nothing with the history that stands in.
        let (ghost_history, from) = ghost.map_or((history, 0), |ghost| (&ghost.history, ghost.from));
        self.ghost.set_queries(if ghost.is_some() { queries } else { &[] });
        self.ghost.cover(session, ghost_history, from.max(ghost_history.first())..=ghost_history.last());
        let plot = |(index, query): (usize, &Query)| {
            let placed = |[frame, value]: [f64; 2]| Some([ghost?.among_real_frames(frame)?, value]);
            let points = self.real.line(index, MEAN);
            let ghost_points: Vec<[f64; 2]> = self.ghost.line(index, MEAN).into_iter().filter_map(placed).collect();
            let has_other_rate = ghost.is_some_and(|ghost| ghost.pace.is_some());
            let bounds: &[usize] = if query.is_plural() { &[LOWEST, HIGHEST] } else { &[] };
            Plot {
                query: query.clone(),
                bounds: bounds.iter().map(|part| self.real.line(index, *part)).collect(),
                diverges_at: if has_other_rate { first_departure(&points, &ghost_points) } else { None },
                points,
                ghost: ghost_points,
            }
        };
        self.latest.insert((Instant::now(), Arc::new(queries.iter().enumerate().map(plot).collect()))).1.clone()
    }
}
