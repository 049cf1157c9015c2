//! Keeps the clocks that run on from frame to frame: game time, the fixed-step accumulator, and a timer for each update
//! tier. The frame loop advances them to learn how many fixed steps to run and which entities are due.
//!
//! A *tier* is a group of entities that are updated equally often: High in every frame, and Medium and Low at
//! intervals. A *staggered* tier spreads that work over its interval: each entity has a *phase*, and is updated in the
//! frame in which the timer passes it. Times are in *flicks*, of which a second has 705,600,000.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::flicks::{Flicks, Mark, as_seconds, flicks};
use super::settings::{Tier, TierTimer, Tiers};

/// A phase is a fraction of the tier's interval, out of this many.
pub const PHASES: u64 = 1 << 32;

/// The state of one tier's timer, which a save holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TierProgress {
    /// How much of the current interval has passed.
    #[serde(with = "as_seconds")]
    pub timer: Flicks,
    /// The last time that the tier's entities were updated.
    pub last: Mark,
    /// How many entities have been given a phase.
    pub phases: u32,
}

/// Which entities of a tier are due in this frame.
#[derive(Clone, Default)]
pub struct Due {
    /// The timer reached its interval.
    pub fired: bool,
    /// The phases that the timer passed, before and after it wrapped round.
    pub phases: [Range<u64>; 2],
}

/// How far the game has got in time.
#[derive(Clone, Default)]
pub struct TimerState {
    pub frame: u64,
    pub time: Flicks,
    /// The game time that no fixed step has covered yet.
    pub accumulator: Flicks,
    /// How many steps the limit on steps per frame has dropped since frame 0.
    pub dropped_steps: u64,
    pub tiers: [TierProgress; 3],
}

impl TimerState {
    /// Begins a frame of `dt`, and returns for each tier which of its entities are due.
    pub fn advance(&mut self, dt: Flicks, settings: &Tiers) -> [Due; 3] {
        self.frame = self.frame.saturating_add(1);
        self.time = self.time.saturating_add(dt);
        let mut advance = |tier: Tier| {
            let interval = flicks(settings.interval(tier));
            let phase = |time: i64| (i128::from(time.min(interval)) * i128::from(PHASES) / i128::from(interval)) as u64;
            let timer = &mut self.tiers[tier as usize].timer;
            let before = *timer;
            let reached = before + dt;
            let fired = reached >= interval;
            *timer = match settings.timer {
                TierTimer::Carry => reached % interval,
                TierTimer::Reset if fired => 0,
                TierTimer::Reset => reached,
            };
            let phases = match (settings.stagger, fired) {
                (false, _) => [0..0, 0..0],
                _ if dt >= interval => [0..PHASES, 0..0],
                (_, true) => [phase(before)..PHASES, 0..phase(*timer)],
                (_, false) => [phase(before)..phase(reached), 0..0],
            };
            Due { fired, phases }
        };
        [Due { fired: true, ..Due::default() }, advance(Tier::Medium), advance(Tier::Low)]
    }

    /// Adds `dt` to the accumulator, and returns how many whole steps it holds.
    pub fn accumulate(&mut self, dt: Flicks, step: Flicks) -> i64 {
        self.accumulator += dt;
        self.accumulator / step
    }

    /// Takes one step from the accumulator, and returns the time at its end.
    pub fn take_step(&mut self, step: Flicks) -> Flicks {
        self.accumulator -= step;
        (self.time - self.accumulator).max(0)
    }

    /// Drops the whole steps that are left, and returns how many.
    pub fn drop_steps(&mut self, step: Flicks) -> u64 {
        let dropped = (self.accumulator / step) as u64;
        self.accumulator %= step;
        self.dropped_steps = self.dropped_steps.saturating_add(dropped);
        dropped
    }

    /// The phase for the next entity that joins `tier`. Stepping by the golden ratio keeps the phases evenly spread,
    /// however many entities join.
    pub fn next_phase(&mut self, tier: Tier) -> u32 {
        let given = &mut self.tiers[tier as usize].phases;
        *given = given.wrapping_add(1);
        given.wrapping_mul(0x9e37_79b9)
    }
}
