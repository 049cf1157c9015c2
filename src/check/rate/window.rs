//! Short runs from a state of the baseline: where they start, and how they are played.

use std::collections::BTreeSet;

use super::gait::{Gait, RATES};
use super::track::{Field, Track};
use crate::check::Context;
use crate::check::samples::Samples;
use crate::error::Error;
use crate::scene::Edit;
use crate::sim::{Flicks, Hook, Probe, World, flicks, period};
use crate::value::{Value, mix};

/// In real seconds: how long runs are compared, how far apart windows start, and how long a long frame is followed.
const LENGTH: f64 = 1.25;
const SPACING: f64 = 0.5;
const AFTERMATH: f64 = 0.6;
/// The long frames tried where no clamp shortens them.
const LONG_FRAMES: [f64; 2] = [0.25, 0.5];

pub struct Plan {
    /// The frame of the baseline that it starts from.
    pub start: u64,
    /// The window's frames, from 0, that are each made long in one run.
    pub long: BTreeSet<u64>,
}

/// Rough nanoseconds to sample every field of one entity.
pub const SAMPLE_COST: u64 = 300;

pub fn plan(context: &Context) -> (Vec<Plan>, Vec<String>) {
    const WINDOWS_BUDGET: u64 = 5_000_000_000;
    const LONG_FRAMES_BUDGET: u64 = 1_200_000_000;
    let Context { baseline, survey } = *context;
    if baseline.frames() == 0 {
        return (Vec::new(), Vec::new());
    }
    let fps = baseline.world(baseline.first).clock().fps;
    let frames = |seconds: f64| ((seconds * fps).round() as u64).max(1);
    let sample = SAMPLE_COST * baseline.entities as u64;
    let played = ((RATES.iter().sum::<f64>() + 2.0 * fps) * LENGTH) as u64;
    let window_cost = played * survey.frame_cost + (frames(LENGTH) + 80) * sample;
    // Up to ten windows are worth several times the budget, since fewer would leave gaps in five seconds.
    let affordable =
        (WINDOWS_BUDGET / window_cost).min(200).max((8 * WINDOWS_BUDGET / window_cost).clamp(2, 10)) as usize;
    let all: Vec<u64> = (baseline.first..baseline.last).step_by(frames(SPACING) as usize).collect();
    let mut starts: BTreeSet<u64> = spread(&all, affordable).collect();
    let notes = (starts.len() < all.len())
        .then(|| format!("Other paces were tried from {} of {} half seconds.", starts.len(), all.len()));

    // Only what is alive when a window starts is compared in it, so each piece of code gets one that it runs in.
    let is_code = |(site, _): &(&(_, Hook), _)| site.1 != Hook::Destroy;
    let firsts = survey
        .calls
        .iter()
        .filter(is_code)
        .filter_map(|(_, by)| by.values().filter_map(|samples| samples.iter().next()).min());
    starts.extend(firsts.map(|(frame, _)| *frame).filter(|frame| *frame > baseline.first + 1).take(affordable));

    let moments = (LONG_FRAMES_BUDGET / (frames(AFTERMATH) * survey.frame_cost + 6 * sample)).clamp(24, 2000) as usize;
    let mut long: BTreeSet<u64> = events(context).into_iter().take(moments * 2 / 3).collect();
    let reach = frames(SPACING);
    for frame in long.iter().take(3 * affordable) {
        if starts.range(frame.saturating_sub(reach)..*frame).next().is_none() && starts.len() < 3 * affordable {
            starts.insert(frame.saturating_sub(4).max(baseline.first));
        }
    }
    let every: Vec<u64> = starts.iter().flat_map(|start| start + 1..=(start + reach).min(baseline.last)).collect();
    long.extend(spread(&every, moments - long.len()));
    let ends = starts.iter().skip(1).copied().chain([u64::MAX]);
    let plan = |(start, next): (&u64, u64)| Plan {
        start: *start,
        long: long.range(start + 1..=next.min(start + reach)).map(|frame| frame - start - 1).collect(),
    };
    let plans: Vec<Plan> = starts.iter().zip(ends).map(plan).collect();
    let tried: usize = plans.iter().map(|plan| plan.long.len()).sum();
    let sampled = (tried < baseline.frames())
        .then(|| format!("A long frame was tried at {tried} of {} moments, rare events first.", baseline.frames()));
    (plans, notes.into_iter().chain(sampled).collect())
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

/// Harmless changes to a run. The default is none.
#[derive(Clone, Copy, Default)]
pub struct Wobble<'a> {
    pub salt: u64,
    /// Each entity and task falls behind by up to this many calls.
    pub stall: u64,
    /// The first frame is cut short, so that all later ones end at other times.
    pub phase: bool,
    pub reseed: bool,
    /// The floats of this field's owner are moved by a hundredth of their range in the track.
    pub drift: Option<(&'a Field, &'a Track)>,
}

pub struct Window<'a> {
    pub context: &'a Context<'a>,
    pub start: u64,
    pub world: World,
    pub fps: f64,
    /// The first of the baseline's cues that is still to come.
    cursor: usize,
}

/// A run within a window. Real time counts from the window's start.
#[derive(Clone)]
pub struct Runner {
    pub world: World,
    pub nth: u64,
    pub real_time: Flicks,
    cursor: usize,
}

impl<'a> Window<'a> {
    /// `edits` are a fix to try.
    pub fn new(context: &'a Context<'a>, start: u64, edits: &[Edit]) -> Option<Self> {
        let mut world = context.baseline.world(start);
        edits.iter().try_for_each(|edit| edit.apply(&mut world)).ok()?;
        Some(Self { context, start, fps: world.clock().fps, world, cursor: context.baseline.cues.after(start) })
    }

    /// The window that starts once `wobble` has had its effect.
    pub fn after(&self, wobble: Wobble) -> Option<Self> {
        let end = (wobble.stall + 1) as Flicks * period(self.fps);
        let Runner { world, cursor, .. } = self.play(self.own_gait(), wobble, end, |_| ()).ok()?;
        Some(Self { world, cursor, ..*self })
    }

    pub fn own_gait(&self) -> Gait {
        Gait::Steady(self.fps)
    }

    /// The `nth` frame made as long as the clamp lets it be.
    pub fn long_gait(&self, nth: u64) -> Gait {
        Gait::Long { nth, dt: self.world.clock().clamp(flicks(LONG_FRAMES[nth as usize % 2])).max(period(self.fps)) }
    }

    /// The real time up to which a run at `gait` is compared.
    pub fn end(&self, gait: Gait) -> Flicks {
        match gait {
            Gait::Long { nth, dt } => nth as Flicks * period(self.fps) + dt + flicks(AFTERMATH),
            _ => flicks(LENGTH).max(4 * period(self.fps)),
        }
    }

    /// How long the reference must run to judge `gaits`.
    pub fn reference_end(&self, gaits: &[Gait]) -> Flicks {
        gaits.iter().map(|gait| self.end(*gait) + 2 * gait.slack(self.fps).0).max().unwrap_or(0)
    }

    pub fn runner(&self) -> Runner {
        Runner { world: self.world.clone(), nth: 0, real_time: 0, cursor: self.cursor }
    }

    /// Runs one frame. False once game time stands still, when there is no equal time to compare at any more.
    pub fn step(&self, runner: &mut Runner, real_dt: Flicks, probe: Option<&mut Probe>) -> Result<bool, Error> {
        let (baseline, world) = (self.context.baseline, &mut runner.world);
        baseline.cues.play(&mut runner.cursor, world, real_dt);
        if world.clock().game_dt(real_dt) == 0 || baseline.progress.is_cancelled() {
            return Ok(false);
        }
        match probe {
            Some(probe) => world.step_probed(real_dt, probe)?,
            None => world.step(real_dt)?,
        }
        (runner.nth, runner.real_time) = (runner.nth + 1, runner.real_time + real_dt);
        Ok(true)
    }

    /// Plays from the start until real time `end`, and shows `each` the first world and every later one.
    pub fn play(
        &self,
        gait: Gait,
        wobble: Wobble,
        end: Flicks,
        mut each: impl FnMut(&Runner),
    ) -> Result<Runner, Error> {
        let mut runner = self.runner();
        if wobble.reseed {
            runner.world.reseed(wobble.salt);
        }
        if let Some((field, track)) = wobble.drift {
            drift(&mut runner.world, field, track, wobble.salt);
        }
        let mut probe = (wobble.stall > 0).then(|| Probe::stalling(wobble.salt, wobble.stall));
        each(&runner);
        while runner.real_time < end {
            let mut real_dt = gait.dt(self.fps, runner.nth);
            if wobble.phase && runner.nth == 0 {
                real_dt = real_dt * (1 + mix(wobble.salt, 0) % 15) as Flicks / 16;
            }
            probe.iter_mut().for_each(Probe::begin_frame);
            if !self.step(&mut runner, real_dt, probe.as_mut())? {
                break;
            }
            each(&runner);
        }
        Ok(runner)
    }

    /// One field's owner through a run, as far as that gets.
    pub fn follow(&self, field: &Field, gait: Gait, wobble: Wobble, end: Flicks) -> Track {
        let mut track = Track::of_one(field);
        // A run that fails is as good as its track so far.
        let _ = self.play(gait, wobble, end, |runner| track.sample(&runner.world, &self.context.survey.graph));
        track
    }
}

fn drift(world: &mut World, field: &Field, track: &Track, salt: u64) {
    let Some(state) = world.state(field.owner.id) else { return };
    state.leaves("", &mut |path, value| {
        if let (Value::Float(_) | Value::F32(_), Some(n), Some(series)) =
            (value, value.number(), track.series(field.owner.id, path))
        {
            let share = (mix(salt, crate::value::hash_text(path)) % 201) as f64 / 100.0 - 1.0;
            // A field that refuses the value just stays.
            let _ = world.set_field(field.owner.id, path, value.with_number(n + 0.01 * share * series.range()));
        }
    });
}
