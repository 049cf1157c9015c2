//! Tracks where the running frame is: in which fixed step, task and call, and with which dt. The frame loop moves the
//! cursor. `Cx`, the context that game code is given, reads it to answer questions such as `cx.dt()`, and an error
//! reads it to name the code that failed. Each frame sets it anew, so it is not saved.
//!
//! A *task* is code that the loop runs at a set place in the frame. A *call* is one run of a task, or of an entity's
//! *hook*, such as `update`. A *tier* is a group of entities that are updated equally often. Times are in *flicks*, of
//! which a second has 705,600,000.

use super::spec::Hook;
use super::time::{Due, Flicks, Tier, seconds};

/// Whose code is running.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ActorRef {
    /// No game code is running: the program or the editor is acting between frames.
    #[default]
    Host,
    /// The entity at this position in the entity list.
    Entity(u32),
    /// The task in this slot of the schedule.
    Task(u32),
}

/// Which hook a call runs, and the time and input that it covers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    pub hook: Hook,
    pub dt: Flicks,
    /// How many times the `input` task had run at the caller's previous call. `pressed` reports the presses since then.
    pub seen: u64,
}

/// The fixed step that is running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FixedStep {
    /// The step's number within the frame, from 1.
    pub number: u32,
    /// The game time at the end of the step.
    pub end: Flicks,
}

/// The frame's dts, and the step, tier, task and call that are running.
#[derive(Clone, Default)]
pub struct Cursor {
    /// The game time that the frame covers, which is `real_dt` after the clamp and the time scale.
    pub dt: Flicks,
    pub real_dt: Flicks,
    /// For each tier, which of its entities are updated in this frame.
    due: [Due; 3],
    pub step: Option<FixedStep>,
    /// The tier whose list is being updated.
    pub pass: Option<Tier>,
    /// The slot of the running task.
    pub task: Option<u32>,
    pub me: ActorRef,
    timing: Timing,
    /// The dt of `timing` in seconds, kept so that no call has to divide.
    precise_call_seconds: f64,
    call_seconds: f32,
    /// How many tasks and spawns this frame has added to its own work.
    added_work: usize,
}

impl Cursor {
    pub fn begin_frame(&mut self, real_dt: Flicks, dt: Flicks, due: [Due; 3]) {
        self.real_dt = real_dt;
        self.dt = dt;
        self.due = due;
        self.added_work = 0;
    }

    #[inline]
    pub fn set_timing(&mut self, timing: Timing) {
        if timing.dt != self.timing.dt {
            self.precise_call_seconds = seconds(timing.dt);
            self.call_seconds = self.precise_call_seconds as f32;
        }
        self.timing = timing;
    }

    /// Counts one task or spawn that the frame adds to its own work, and returns the total so far. The caller limits
    /// that, to catch a frame that would never end.
    pub fn count_added_work(&mut self) -> usize {
        self.added_work += 1;
        self.added_work
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// The running call's dt in seconds.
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
