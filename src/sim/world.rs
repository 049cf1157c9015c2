//! All of a game's state.

use std::sync::Arc;

use super::column::Column;
use super::input::Input;
use super::plan::Plan;
use super::roster::Roster;
use super::schedule::Schedule;
use super::spec::TierProgress;
use super::tiers::Due;
use super::time::{Flicks, Mark, period, seconds};
use super::watch::Watch;
use super::{Catalog, Clock, Cx, Hook, Tier, Tiers};

/// A clone is a keyframe: it has all of the state and none of the [`Watch`].
#[derive(Clone, Default)]
pub struct World {
    /// One for each kind. They are apart from the rest so that a running entity can change that.
    pub(super) columns: Vec<Box<dyn Column>>,
    pub(super) core: Core,
}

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
pub struct Core {
    pub catalog: Arc<Catalog>,
    /// For each kind, a bit for each hook that it lacks.
    pub undefined: Vec<u8>,
    pub seed: u64,
    pub clock: Clock,
    pub tiers: Tiers,
    /// Kinds, in the order given.
    pub double_buffer: Vec<u32>,

    pub frame: u64,
    pub time: Flicks,
    pub accumulator: Flicks,
    pub dropped_steps: u64,
    pub timers: [TierProgress; 3],
    pub host_children: u64,
    pub roster: Roster,
    pub schedule: Schedule,
    pub input: Input,

    /// `None` when it must be made anew.
    pub plan: Option<Arc<Plan>>,
    /// For each kind, the states of the entities that have not joined the list yet.
    pub nursery: Vec<Box<dyn Column>>,
    /// For each double-buffered kind, its column as the pass found it.
    pub buffers: Vec<Box<dyn Column>>,
    pub scripted_entities: usize,
    pub script_bytes: usize,

    // The frame that is under way.
    pub dt: Flicks,
    pub real_dt: Flicks,
    pub due: [Due; 3],
    pub step: Option<FixedStep>,
    /// The tier whose list is being updated.
    pub pass: Option<Tier>,
    pub buffering: bool,
    /// The slot of the running task.
    pub task: Option<u32>,
    pub me: Me,
    pub timing: Timing,
    /// `timing.dt` in seconds.
    pub dt_seconds: f32,
    /// How much work this frame has added to itself.
    pub chained: usize,
    pub scratch: Vec<u32>,

    pub watch: Watch,
}

impl Core {
    /// The game time that running code sees: inside a step, the step's end.
    #[inline]
    pub fn now(&self) -> Flicks {
        self.step.map_or(self.time, |step| step.end)
    }

    /// This moment as a task marks it: inside a step, the step's end.
    #[inline]
    pub fn task_mark(&self) -> Mark {
        Mark { time: self.now(), input: self.input.progress.runs }
    }

    pub fn alpha(&self) -> f64 {
        let step = period(self.clock.fixed_hz);
        (self.accumulator % step) as f64 / step as f64
    }

    #[inline]
    pub fn set_timing(&mut self, timing: Timing) {
        if timing.dt != self.timing.dt {
            self.dt_seconds = seconds(timing.dt) as f32;
        }
        self.timing = timing;
    }
}

impl World {
    /// The context of whichever call is running, or of the host between frames.
    #[inline]
    pub fn cx(&mut self) -> Cx<'_> {
        Cx::new(&self.columns, &mut self.core)
    }

    pub fn watch(&self) -> &Watch {
        &self.core.watch
    }

    pub fn watch_mut(&mut self) -> &mut Watch {
        &mut self.core.watch
    }

    /// Says whether anybody looks. If not, `render` and debug drawing do nothing.
    pub fn set_drawing(&mut self, on: bool) {
        self.core.watch.drawing.on = on;
        self.core.watch.debug.on = on;
    }

    /// Takes the state of `other`, and keeps its own watchers.
    pub fn restore(&mut self, other: &Self) {
        let watch = std::mem::take(&mut self.core.watch);
        *self = other.clone();
        self.core.watch = watch;
    }

    /// A clone to keep. What has changed since `earlier` is likely to change again, so it is copied now and not shared:
    /// otherwise the next frame would have to allocate the copy.
    pub fn keyframe_after(&self, earlier: &Self) -> Self {
        let mut keyframe = self.clone();
        keyframe.core.roster.unshare_if_changed(&earlier.core.roster);
        keyframe
    }

    /// An estimate of the memory that a clone holds, less what it shares with `neighbour`.
    pub fn bytes_beyond(&self, neighbour: Option<&Self>) -> usize {
        let core = &self.core;
        let shared =
            |plan: &Arc<Plan>| neighbour.and_then(|n| n.core.plan.as_ref()).is_some_and(|p| Arc::ptr_eq(p, plan));
        size_of::<Self>()
            + self.columns.iter().chain(&core.buffers).map(|column| column.bytes() + 128).sum::<usize>()
            + core.roster.bytes_beyond(neighbour.map(|world| &world.core.roster))
            + core.plan.as_ref().filter(|plan| !shared(plan)).map_or(0, |plan| plan.bytes())
            + core.schedule.bytes()
            + core.input.queue.len() * size_of::<super::InputEvent>()
    }
}
