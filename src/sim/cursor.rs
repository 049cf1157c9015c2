//! Where the frame that is under way stands. Each frame sets it anew.

use super::spec::Hook;
use super::time::{Due, Flicks, Tier, seconds};

/// Whose code is running.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Me {
    /// Nobody's: the program or the editor acts between frames.
    #[default]
    Host,
    /// By position.
    Entity(u32),
    /// By slot.
    Task(u32),
}

/// What a call is told.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    pub hook: Hook,
    pub dt: Flicks,
    /// The runs of `input` that the caller has seen before.
    pub seen: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FixedStep {
    /// Within the frame, from 1.
    pub number: u32,
    pub end: Flicks,
}

#[derive(Clone, Default)]
pub struct Cursor {
    dt: Flicks,
    real_dt: Flicks,
    due: [Due; 3],
    step: Option<FixedStep>,
    pass: Option<Tier>,
    task: Option<u32>,
    me: Me,
    timing: Timing,
    /// The dt of `timing` in seconds, kept so that no call has to divide.
    precise_call_seconds: f64,
    call_seconds: f32,
    chained: usize,
}

impl Cursor {
    pub fn begin_frame(&mut self, real_dt: Flicks, dt: Flicks, due: [Due; 3]) {
        (self.real_dt, self.dt, self.due, self.chained) = (real_dt, dt, due, 0);
    }

    pub fn enter_step(&mut self, step: Option<FixedStep>) {
        self.step = step;
    }

    pub fn enter_pass(&mut self, tier: Option<Tier>) {
        self.pass = tier;
    }

    pub fn enter_task(&mut self, slot: Option<u32>) {
        self.task = slot;
    }

    pub fn enter(&mut self, me: Me) {
        self.me = me;
    }

    #[inline]
    pub fn set_timing(&mut self, timing: Timing) {
        if timing.dt != self.timing.dt {
            self.precise_call_seconds = seconds(timing.dt);
            self.call_seconds = self.precise_call_seconds as f32;
        }
        self.timing = timing;
    }

    /// Counts work that the frame adds to itself, and returns the total.
    pub fn chain(&mut self) -> usize {
        self.chained += 1;
        self.chained
    }

    pub fn dt(&self) -> Flicks {
        self.dt
    }

    pub fn real_dt(&self) -> Flicks {
        self.real_dt
    }

    pub fn step(&self) -> Option<FixedStep> {
        self.step
    }

    /// The tier whose list is being updated.
    pub fn pass(&self) -> Option<Tier> {
        self.pass
    }

    /// The slot of the running task.
    pub fn task(&self) -> Option<u32> {
        self.task
    }

    pub fn me(&self) -> Me {
        self.me
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// The running call's dt.
    pub fn call_seconds(&self) -> f32 {
        self.call_seconds
    }

    #[inline]
    pub fn precise_call_seconds(&self) -> f64 {
        self.precise_call_seconds
    }

    pub fn due(&self, tier: Tier) -> &Due {
        &self.due[tier as usize]
    }
}
