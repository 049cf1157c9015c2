//! Plays one window at every pace, and notes the fields that stray.

use std::collections::BTreeMap;

use super::gait::Gait;
use super::plan::{Plan, SAMPLE_COST};
use super::series::Slack;
use super::track::{Field, Track};
use super::window::{Runner, Window, Wobble};
use crate::check::Context;
use crate::error::Error;
use crate::sim::{Flicks, flicks};

/// One run at another pace.
pub struct Scan {
    pub start: u64,
    pub gait: Gait,
    /// The earliest first.
    pub strays: Vec<Stray>,
    pub failure: Option<Error>,
    /// The world has more fields than are compared.
    pub is_partial: bool,
}

pub struct Stray<F = Field> {
    pub field: F,
    /// The game time at which it first strayed, and after how many frames of the window.
    pub time: Flicks,
    pub first: u64,
    /// The farthest that it did, in tolerances, and after how many frames of the window.
    pub ratio: f64,
    pub peak: u64,
}

impl Window<'_> {
    pub fn slack(&self, gait: Gait) -> Slack {
        let (event, frame) = gait.slack(self.fps);
        let scale = |real: Flicks| (real as f64 * self.world.clock().time_scale) as Flicks;
        Slack { event: scale(event + self.patience), frame: scale(frame + self.patience) }
    }
}

pub fn window(context: &Context, plan: &Plan) -> Vec<Scan> {
    /// With more entities than this, other runs are sampled a few times a second and not after every frame.
    const CHEAP_NANOSECONDS: u64 = 30_000;
    let Some(window) = Window::new(context, plan.start, &[]) else { return Vec::new() };
    let gaits: Vec<Gait> =
        plan.gaits.iter().copied().chain(plan.long.iter().map(|nth| window.long_gait(*nth))).collect();
    let (mut reference, mut forks) = (Track::default(), BTreeMap::new());
    // If the game fails past the stretch that is checked, the reference just ends there.
    let _ = window.play(window.own_gait(), Wobble::default(), window.reference_end(&gaits), |runner| {
        reference.sample(&runner.world, &context.survey.graph);
        forks.extend(plan.long.contains(&runner.nth).then(|| (runner.nth, runner.clone())));
    });
    let is_cheap =
        SAMPLE_COST * window.world.entity_count() as u64 <= CHEAP_NANOSECONDS.max(context.survey.frame_cost / 4);
    let interval = if is_cheap { 0 } else { flicks(0.15) };
    let scan = |gait: Gait| {
        let runner = if let Gait::Long { nth, .. } = gait { forks.remove(&nth)? } else { window.runner() };
        Some(run(&window, &reference, runner, gait, interval))
    };
    gaits.into_iter().filter_map(scan).collect()
}

fn run(window: &Window, reference: &Track, mut runner: Runner, gait: Gait, interval: Flicks) -> Scan {
    /// Entities kept for each field of a kind.
    const KEPT: usize = 3;
    let (slack, end) = (window.slack(gait), window.end(gait));
    let mut found: BTreeMap<usize, Stray<()>> = BTreeMap::new();
    let (mut next_sample, mut failure) = (runner.real_time + interval, None);
    while runner.real_time < end {
        let real_dt = gait.dt(window.fps, runner.nth);
        if window.step(&mut runner, real_dt, None).map_err(|error| failure = Some(error)) != Ok(true) {
            break;
        }
        if runner.real_time >= next_sample.min(end) {
            next_sample = runner.real_time + interval;
            let (time, nth) = (runner.world.time(), runner.nth);
            reference.strays(&runner.world, slack, |at, ratio| {
                let stray = found.entry(at).or_insert(Stray { field: (), time, first: nth, ratio: 0.0, peak: nth });
                if ratio.abs() > stray.ratio {
                    (stray.ratio, stray.peak) = (ratio.abs(), nth);
                }
            });
        }
    }
    let named = |(at, Stray { time, first, ratio, peak, .. }): (usize, Stray<()>)| Stray {
        field: reference.field(at),
        time,
        first,
        ratio,
        peak,
    };
    let mut strays: Vec<Stray> = found.into_iter().map(named).collect();
    strays.sort_by(|a, b| a.time.cmp(&b.time).then(b.ratio.total_cmp(&a.ratio)));
    let mut kept = BTreeMap::new();
    strays.retain(|stray| *kept.entry(stray.field.slot.clone()).and_modify(|count| *count += 1).or_insert(1) <= KEPT);
    Scan { start: window.start, gait, strays, failure, is_partial: reference.is_full() }
}
