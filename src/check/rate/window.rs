//! Short runs from a state of the baseline.

use std::collections::BTreeMap;

use super::gait::Gait;
use super::track::{Field, Track};
use crate::check::Context;
use crate::check::graph::{Group, top};
use crate::error::Error;
use crate::scene::Edit;
use crate::sim::{Flicks, Party, Probe, World, flicks, period};
use crate::value::{Value, hash_text, mix};

/// In real seconds: how long runs are compared, and how long a long frame is followed.
pub const LENGTH: f64 = 1.25;
pub const AFTERMATH: f64 = 0.6;
/// The long frames tried where no clamp shortens them.
const LONG_FRAMES: [f64; 2] = [0.25, 0.5];

/// Harmless changes to a run. The default is none.
#[derive(Clone, Copy, Default)]
pub struct Wobble {
    pub salt: u64,
    /// Each entity and task falls behind by up to this many calls, and timers move by as many frames.
    pub stall: u64,
    /// The frame of the window from which the calls are missed.
    pub from: u64,
    /// The first frame is cut short, so that all later ones end at other times.
    pub phase: bool,
    pub reseed: bool,
    /// The floats that game code changes are moved a little.
    pub drift: bool,
}

pub struct Window<'a> {
    pub context: &'a Context<'a>,
    pub start: u64,
    pub world: World,
    pub fps: f64,
    /// The first of the baseline's cues that is still to come.
    cursor: usize,
    /// More real time by which an event may land earlier or later, for a field of a slow tier.
    pub patience: Flicks,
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
        Some(Self {
            context,
            start,
            fps: world.clock().fps,
            world,
            cursor: context.baseline.cues.after(start),
            patience: 0,
        })
    }

    /// A window for following `field` alone, in which the crowds that affect nothing stand still.
    pub fn around(context: &'a Context<'a>, start: u64, edits: &[Edit], field: &Field) -> Option<Self> {
        /// A few entities cost little, and may be those that touch something only at another pace.
        const CROWD: usize = 50;
        let (mut window, graph) = (Self::new(context, start, edits)?, &context.survey.graph);
        let mut idle: BTreeMap<Group, bool> = BTreeMap::new();
        let others = window.world.entities().map(|info| info.party).filter(|party| party.id != field.owner.id);
        let is_idle = |party: &Party| {
            let is_a_crowd = || window.world.count_of(&party.kind) > CROWD;
            let group = graph.group(party).filter(|group| !field.is_count() || *group != field.slot.0);
            group
                .is_some_and(|group| *idle.entry(group).or_insert_with(|| is_a_crowd() && graph.keeps_to_itself(group)))
        };
        for party in others.filter(is_idle).collect::<Vec<Party>>() {
            window.world.set_enabled(&party.name, false).ok()?;
        }
        Some(window)
    }

    /// The window that starts once `wobble` has had its effect.
    pub fn after(&self, wobble: Wobble) -> Option<Self> {
        let end = (wobble.stall + 1) as Flicks * period(self.fps);
        let Runner { world, cursor, .. } = self.play(self.own_gait(), wobble, end, |_| ()).ok()?;
        Some(Self { world, cursor, ..*self })
    }

    pub fn with_world(&self, world: World) -> Self {
        Self { world, ..*self }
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
        gaits.iter().map(|gait| self.end(*gait) + 2 * gait.slack(self.fps).0 + self.patience).max().unwrap_or(0)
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
        if wobble.stall > 0 {
            let most = runner.world.clock().game_dt(period(self.fps)) * wobble.stall as Flicks;
            runner.world.shift_timers(wobble.salt, most);
        }
        if wobble.drift {
            self.drift(&mut runner.world, wobble.salt);
        }
        let mut probe = (wobble.stall > 0).then(|| Probe::stalling(wobble.salt, wobble.stall));
        each(&runner);
        while runner.real_time < end {
            let mut real_dt = gait.dt(self.fps, runner.nth);
            if wobble.phase && runner.nth == 0 {
                real_dt = real_dt * (1 + mix(wobble.salt, 0) % 15) as Flicks / 16;
            }
            let mut probe = probe.as_mut().filter(|_| runner.nth >= wobble.from);
            if let Some(probe) = &mut probe {
                probe.begin_frame();
            }
            if !self.step(&mut runner, real_dt, probe)? {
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

    /// Moves what is in motion by up to a frame's worth, and what merely changes now and then by up to 2%.
    fn drift(&self, world: &mut World, salt: u64) {
        const MOST_ENTITIES: usize = 2000;
        let (graph, mut next) = (&self.context.survey.graph, self.runner());
        if self.step(&mut next, period(self.fps), None).is_err() {
            return;
        }
        let moving = next.world.states().take(MOST_ENTITIES);
        for (party, later, group) in
            moving.filter_map(|(party, state)| graph.group(&party).map(|group| (party, state, group)))
        {
            let Some(state) = world.state(party.id) else { continue };
            let mut moved = state.clone();
            state.leaves("", &mut |path, value| {
                let (Value::Float(_) | Value::F32(_), Some(n)) = (value, value.number()) else { return };
                let step = later.at(path).and_then(Value::number).map_or(0.0, |later| later - n);
                // A direction of 1 or -1 may be compared exactly, and a constant is no state.
                let is_state = n.abs() != 1.0 && graph.writers_of(&(group, top(path))).next().is_some();
                let share = (mix(salt ^ party.id.key, hash_text(path)) % 201) as f64 / 100.0 - 1.0;
                if is_state && step.is_finite() {
                    moved.set(path, value.with_number(n + share * if step == 0.0 { 0.02 * n } else { step }));
                }
            });
            // A state that refuses the values just stays.
            let _ = world.set_field(party.id, "", moved);
        }
    }
}
