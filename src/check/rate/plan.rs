//! Chooses the windows and their paces: all of them for a small game, and a sample for a large one.

use std::collections::BTreeSet;

use super::gait::Gait;
use super::window::{AFTERMATH, LENGTH};
use crate::check::Context;
use crate::check::samples::Samples;
use crate::sim::Hook;

/// Real seconds between the starts of windows.
const SPACING: f64 = 0.5;

/// These are rough nanoseconds, as `Survey::frame_cost` is. This one is to sample every field of one entity.
pub const SAMPLE_COST: u64 = 200;
const WINDOWS_BUDGET: u64 = 3_000_000_000;
const LONG_FRAMES_BUDGET: u64 = 1_000_000_000;

pub struct Plan {
    /// The frame of the baseline that it starts from.
    pub start: u64,
    pub gaits: Vec<Gait>,
    /// The window's frames, from 0, that are each made long in one run.
    pub long: BTreeSet<u64>,
}

/// The plans, and sentences on what they leave out.
pub fn plan(context: &Context) -> (Vec<Plan>, Vec<String>) {
    /// Fewer would leave gaps in five seconds, whatever the budget says.
    const FEWEST_WINDOWS: usize = 5;
    const FEWEST_GAITS: usize = 2;
    let Context { baseline, survey } = *context;
    let fps = baseline.world(baseline.first).clock().fps;
    let frames = |seconds: f64| ((seconds * fps).round() as u64).max(1);
    let sample = SAMPLE_COST * baseline.entities as u64;
    let reference_cost = frames(1.2 * LENGTH) * (survey.frame_cost + sample);
    let gait_cost = (60.0 * LENGTH) as u64 * survey.frame_cost + 8 * sample;
    let all_gaits = Gait::others(fps, 0).count();

    let all: Vec<u64> = (baseline.first..baseline.last).step_by(frames(SPACING) as usize).collect();
    let windows = ((WINDOWS_BUDGET / (reference_cost + 4 * gait_cost)) as usize).clamp(FEWEST_WINDOWS, 200);
    let mut starts: BTreeSet<u64> = spread(&all, windows).collect();
    let each = (WINDOWS_BUDGET / starts.len().max(1) as u64).saturating_sub(reference_cost);
    let gaits = ((each / gait_cost) as usize).clamp(FEWEST_GAITS, all_gaits);
    let mut notes = Vec::new();
    if starts.len() < all.len() || gaits < all_gaits {
        notes.push(format!(
            "Paces were sampled: {gaits} of {all_gaits} in turn, from {} of {} half seconds.",
            starts.len(),
            all.len()
        ));
    }

    // Only what is alive when a window starts is compared in it, so each piece of code gets one that it runs in.
    let code = survey.calls.iter().filter(|(site, _)| site.1 != Hook::Destroy);
    let firsts = code.filter_map(|(_, by)| by.values().filter_map(|samples| samples.iter().next()).min());
    starts.extend(
        firsts.map(|(frame, _)| *frame).filter(|frame| *frame > baseline.first + frames(SPACING) / 4).take(windows / 2),
    );

    let moments = (LONG_FRAMES_BUDGET / (frames(AFTERMATH) * survey.frame_cost + 5 * sample)).clamp(12, 2000) as usize;
    let mut long: BTreeSet<u64> = BTreeSet::new();
    let (reach, most_starts) = (frames(SPACING), starts.len() + windows / 2);
    for frame in events(context).into_iter().take(moments * 2 / 3) {
        if starts.range(frame.saturating_sub(reach)..frame).next().is_none() && starts.len() < most_starts {
            starts.insert(frame.saturating_sub(8).max(baseline.first));
        }
        long.insert(frame);
    }
    let every: Vec<u64> = starts.iter().flat_map(|start| start + 1..=(start + reach).min(baseline.last)).collect();
    long.extend(spread(&every, moments - long.len()));

    let ends = starts.iter().skip(1).copied().chain([u64::MAX]);
    let plan = |(nth, (&start, next)): (usize, (&u64, u64))| Plan {
        start,
        gaits: Gait::others(fps, start).cycle().skip(nth * gaits % all_gaits).take(gaits).collect(),
        long: long.range(start + 1..=next.min(start + reach)).map(|frame| frame - start - 1).collect(),
    };
    let plans: Vec<Plan> = starts.iter().zip(ends).enumerate().map(plan).collect();
    let tried: usize = plans.iter().map(|plan| plan.long.len()).sum();
    if tried < baseline.frames() {
        notes.push(format!("A long frame was tried at {tried} of {} moments, rare events first.", baseline.frames()));
    }
    (plans, notes)
}

fn spread(all: &[u64], most: usize) -> impl Iterator<Item = u64> {
    let count = most.min(all.len());
    (0..count).map(move |nth| all[nth * all.len() / count])
}

/// The frames in which per-frame code did something unusual, such as turning or hitting, and those just before.
fn events(context: &Context) -> Vec<u64> {
    let mut rare: Vec<&Samples<(u64, usize)>> = Vec::new();
    for (_, behaviours) in context.survey.calls.iter().filter(|(site, _)| matches!(site.1, Hook::Update | Hook::Run)) {
        let usual = behaviours.values().map(|samples| samples.seen).max().unwrap_or(0);
        rare.extend(behaviours.values().filter(|samples| samples.seen < usual));
    }
    rare.sort_by_key(|samples| samples.seen);
    let mut seen = BTreeSet::new();
    let frames =
        crate::check::samples::in_turns(rare).into_iter().flat_map(|(frame, _)| [*frame, frame.saturating_sub(1)]);
    frames.filter(|frame| *frame > context.baseline.first && seen.insert(*frame)).collect()
}
