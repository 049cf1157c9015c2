//! Runs a frame from start to end: its tasks in order, its fixed steps, and then `destroy` for killed entities.
//! `World::play` and `World::replay` are how the rest of the crate advances a game.
//!
//! A *task* is code that runs at a set place in the frame, given by a number called its *sort*, and a *slot* is its
//! index in the schedule. There are two queues of tasks: one for each frame, and one for each fixed step. Entities are
//! updated by the built-in tasks `entityUpdate` and `fixedUpdate`, unless they have a task of their own. After each
//! task, the entities that it spawned *join* the entity list.
//!
//! Game code reads files, clocks and the like through `ask`, whose answers are recorded in live play and given again in
//! a replay. A *probe* records a replay's calls, reads and writes. Times are in *flicks*, of which a second has
//! 705,600,000.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use super::call::{FrameResult, Interruption};
use crate::error::{Error, Result};
use crate::guard::guarded;
use crate::limits;
use crate::outside::{Answer, Asking, FrameStart, sandboxed};
use crate::sim::cursor::{ActorRef, FixedStep, Timing};
use crate::sim::entities::flag;
use crate::sim::observe::{CurrentCall, FrameStats, Probe, TaskCost};
use crate::sim::spec::{Builtin, Flow, Hook};
use crate::sim::tasks::Body;
use crate::sim::time::{Flicks, Tier, flicks, period};
use crate::sim::world::{Core, Cx, World};

/// The values of the `fixed` parameters, which choose one of the two task queues.
const PER_FRAME: bool = false;
const PER_STEP: bool = true;

impl World {
    /// Plays one frame live, so its code may reach the outside world. Returns the answers to `ask` that a recording
    /// must keep, even if the frame fails. After an error the state is half updated, and must be restored before it
    /// runs again.
    pub fn play(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> (Vec<Answer>, Result<()>) {
        let start = self.next_frame_start();
        let asking = Asking::live();
        let outcome = self.run_guarded_frame(real_dt, probe);
        (asking.finish(&mut self.core.state.answers, start), outcome)
    }

    /// Replays one frame. It runs in the sandbox, whichever thread asks, so no replay can change anything outside.
    pub fn step(&mut self, real_dt: Flicks) -> Result<()> {
        self.replay(real_dt, None)
    }

    /// Replays one frame in the sandbox, with `ask` answered from the recording, and under `probe` if there is one.
    pub fn replay(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> Result<()> {
        sandboxed(|| {
            let _asking = Asking::replay(&self.core.state.answers, self.next_frame_start());
            self.run_guarded_frame(real_dt, probe)
        })
    }

    fn next_frame_start(&self) -> FrameStart {
        FrameStart { ticks: self.time(), frame: self.frame() + 1 }
    }

    /// Runs a frame under `probe`, and turns a fault or a panic into an error that names the call. If threads are
    /// watched for hangs and the world has no `CurrentCall` of its own, it uses this thread's for the frame.
    fn run_guarded_frame(&mut self, real_dt: Flicks, mut probe: Option<&mut Probe>) -> Result<()> {
        let uses_the_thread_call = self.core.output.current_call.is_none();
        if uses_the_thread_call {
            self.core.output.current_call = CurrentCall::for_frame(self.frame() + 1, real_dt, || self.entity_count());
        }
        if let Some(probe) = &mut probe {
            probe.count = 0;
            self.core.output.probe = Some(Box::new(RefCell::new(std::mem::take(*probe))));
        }
        let outcome = guarded(|| self.run_frame(real_dt));
        if let (Some(probe), Some(used)) = (probe, self.core.output.probe.take()) {
            *probe = used.into_inner();
            probe.unfinished = probe.open.take().map(|open| open.call);
        }
        if uses_the_thread_call && let Some(current_call) = self.core.output.current_call.take() {
            current_call.clear();
        }
        match outcome {
            Ok(Ok(()) | Err(Interruption::Stop)) => Ok(()),
            Ok(Err(Interruption::Fault(error))) | Err(error) => {
                self.core.output.fault.take();
                Err(self.name_the_running_call(error))
            }
        }
    }

    fn run_frame(&mut self, real_dt: Flicks) -> FrameResult {
        self.begin_frame(real_dt)?;
        self.core.state.schedule.begin(PER_FRAME, self.core.state.timers.time);
        self.run_tasks(PER_FRAME, i64::MAX)?;
        self.core.state.schedule.set_running_sort(PER_FRAME, None);
        self.core.cursor.task = None;
        self.destroy_killed()?;
        self.end_frame();
        Ok(())
    }

    fn begin_frame(&mut self, real_dt: Flicks) -> Result<()> {
        let core = &mut self.core;
        let dt = core.settings.clock().game_dt(real_dt);
        core.cursor.begin_frame(real_dt, dt, core.state.timers.advance(dt, core.settings.tiers()));
        if core.state.timers.time > flicks(limits::GAME_SECONDS) {
            return Err(Error::game(format!("game time passed the limit of {} seconds", limits::GAME_SECONDS)));
        }
        core.output.begin_frame();
        core.output.stats = FrameStats {
            frame: core.state.timers.frame,
            time: core.state.timers.time,
            real_dt,
            clamped_dt: core.settings.clock().clamp(real_dt),
            dt,
            fired: [Tier::Medium, Tier::Low].map(|tier| core.cursor.due(tier).fired),
            ..FrameStats::default()
        };
        Ok(())
    }

    fn end_frame(&mut self) {
        let core = &mut self.core;
        core.cursor.me = ActorRef::Host;
        core.state.roster.share();
        core.script_usage.free(0, core.state.schedule.free_removed());
        if !core.is_enabled(Builtin::EntityUpdate) {
            core.leave_this_frame_out_of_dts();
        }
        if !core.is_enabled(Builtin::FixedUpdate) {
            core.state.input.skip_steps(core.state.timers.time);
        }
        core.output.enter_task("");
    }

    /// Runs the remaining tasks whose sort is below `limit`: those of the fixed step if `fixed`, else the frame's.
    fn run_tasks(&mut self, fixed: bool, limit: i64) -> FrameResult {
        let output = &self.core.output;
        let observed = output.costs.is_some() || output.current_call.is_some();
        let probed = output.probe.is_some();
        while let Some(slot) = self.core.state.schedule.next(fixed, limit) {
            self.core.cursor.task = Some(slot);
            if observed {
                self.run_task_observed(slot, fixed)?;
            } else if !probed && matches!(self.core.state.schedule.slot(slot).body, Body::Rust { .. }) {
                // This is a fast path for what `run_task` would do, since a game may have thousands of these.
                self.core.cursor.set_timing(self.core.task_timing(slot, fixed));
                self.core.cursor.me = ActorRef::Task(slot);
                let flow = self.invoke_rust_task(slot, false);
                self.raise_fault()?;
                self.finish_task(slot, flow);
            } else if probed || !self.update_in_own_task(slot)? {
                self.run_task(slot, fixed)?;
            }
        }
        Ok(())
    }

    /// A fast path of `run_task` for the own task of a Rust entity on the High tier. For any other task, it does
    /// nothing and returns false.
    #[expect(clippy::inline_always, reason = "as a call, it adds a fifth to the cost of a small task")]
    #[inline(always)]
    fn update_in_own_task(&mut self, slot: u32) -> FrameResult<bool> {
        let core = &mut self.core;
        let Body::Entity(id) = core.state.schedule.slot(slot).body else { return Ok(false) };
        let roster = &core.state.roster;
        let Some(position) = roster.position(id).filter(|at| roster.flags(*at) == flag::OWN_MARK) else {
            return Ok(false);
        };
        let entry = roster.entry(position);
        let now = core.mark_now();
        let details = core.state.roster.details_mut(position);
        if details.tier != Tier::High || core.caches.is_scripted(entry.kind) {
            return Ok(false);
        }
        let last = std::mem::replace(&mut details.last, now);
        core.cursor.me = ActorRef::Entity(position);
        core.cursor.set_timing(core.update_timing(last));
        let mut cx = ManuallyDrop::new(Cx::new(&self.columns, core));
        self.columns[entry.kind as usize].update_one(entry.row, &mut cx);
        if !cx.finish_call() {
            self.raise_fault()?;
        }
        self.finish_task(slot, Flow::Cont);
        Ok(true)
    }

    /// Runs a task, publishing its name for hang reports and timing it, if those are turned on.
    fn run_task_observed(&mut self, slot: u32, fixed: bool) -> FrameResult {
        let task = self.core.state.schedule.slot(slot);
        let output = &mut self.core.output;
        output.enter_task(&task.name);
        let Some(costs) = &mut output.costs else { return self.run_task(slot, fixed) };
        let index = costs.len();
        costs.push(TaskCost { id: task.id, name: task.name.clone(), fixed, cost: Duration::ZERO });
        let began = Instant::now();
        self.run_task(slot, fixed)?;
        if let Some(costs) = &mut self.core.output.costs {
            costs[index].cost = began.elapsed();
        }
        Ok(())
    }

    fn run_task(&mut self, slot: u32, fixed: bool) -> FrameResult {
        let core = &self.core;
        let timing = core.task_timing(slot, fixed);
        let flow = match core.state.schedule.slot(slot).body {
            Body::Entity(id) => {
                let position = core.state.roster.position(id).filter(|at| !core.state.roster.has(*at, flag::SKIPPED));
                if let Some(position) = position.filter(|position| core.is_due(*position)) {
                    self.update_with_own_dt(position)?;
                }
                Flow::Cont
            }
            Body::Builtin(builtin) => {
                self.call(ActorRef::Task(slot), timing)?;
                match builtin {
                    Builtin::FixedUpdate => self.run_steps(timing.dt)?,
                    Builtin::EntityUpdate => self.update_tiers()?,
                    Builtin::Input | Builtin::Render => {}
                }
                Flow::Cont
            }
            _ => self.call(ActorRef::Task(slot), timing)?,
        };
        self.finish_task(slot, flow);
        Ok(())
    }

    /// Reschedules or removes a task according to `flow`, and lets the entities that it spawned join the list.
    #[expect(clippy::inline_always, reason = "as a call, it adds a fifth to the cost of a small task")]
    #[inline(always)]
    fn finish_task(&mut self, slot: u32, flow: Flow) {
        self.core.state.schedule.finish(slot, flow, self.core.task_mark());
        self.join();
    }

    /// The `fixedUpdate` task, which runs as many fixed steps as the accumulator holds, up to the step limit. Each step
    /// runs the fixed tasks that sort before `fixedUpdate`, then the entities, and then the other fixed tasks.
    fn run_steps(&mut self, dt: Flicks) -> FrameResult {
        let core = &mut self.core;
        let step = period(core.settings.clock().fixed_hz);
        let sort = core.state.schedule.running_sort();
        let fixed_update_slot = core.cursor.task;
        let steps = core.state.timers.accumulate(dt, step).min(core.settings.clock().step_limit().into()) as u32;
        let is_delayed = |probe: &RefCell<Probe>| {
            probe.borrow().delays.delayed.iter().any(|name| name == Builtin::FixedUpdate.name())
        };
        if core.output.probe.as_deref().is_some_and(is_delayed) {
            // The time stays in the accumulator for a later frame.
            return Ok(());
        }
        for number in 1..=steps {
            let core = &mut self.core;
            let end = core.state.timers.take_step(step);
            core.cursor.step = Some(FixedStep { number, end });
            core.output.stats.steps = number;
            if core.is_enabled(Builtin::Input) {
                core.state.input.take_for_step(end);
            }
            core.state.schedule.begin(PER_STEP, end);
            self.run_tasks(PER_STEP, sort.into())?;
            self.core.state.schedule.set_running_sort(PER_STEP, Some(sort));
            self.core.cursor.task = fixed_update_slot;
            self.core.output.enter_task(Builtin::FixedUpdate.name());
            self.fixed_update_all(step)?;
            self.join();
            self.run_tasks(PER_STEP, i64::MAX)?;
            self.core.state.schedule.set_running_sort(PER_STEP, None);
        }
        let core = &mut self.core;
        core.cursor.step = None;
        core.output.stats.dropped_steps = core.state.timers.drop_steps(step);
        Ok(())
    }

    /// Runs `destroy` for the killed entities, including any that a `destroy` kills in turn.
    fn destroy_killed(&mut self) -> FrameResult {
        if self.core.state.roster.dying().is_empty() {
            return Ok(());
        }
        self.core.output.enter_task(Hook::Destroy.name());
        let timing =
            Timing { hook: Hook::Destroy, dt: self.core.cursor.dt, seen: self.core.state.input.progress().runs };
        let mut next = 0;
        let dying = |world: &Self, nth: usize| world.core.state.roster.dying().get(nth).copied();
        while let Some(position) = dying(self, next) {
            next += 1;
            if self.core.caches.defines(self.core.state.roster.entry(position).kind, Hook::Destroy) {
                self.call(ActorRef::Entity(position), timing)?;
                self.join();
            }
            self.mark_gone(position);
        }
        self.core.state.roster.forget_dying();
        self.compact();
        Ok(())
    }
}

impl Core {
    /// The timing of a task's run. Its dt is the time since its last run if it slept, or else the step's or frame's.
    #[inline]
    fn task_timing(&self, slot: u32, fixed: bool) -> Timing {
        let progress = &self.state.schedule.slot(slot).progress;
        let dt = match (progress.asleep, fixed) {
            (true, _) => (self.now() - progress.last.time).max(0),
            (false, true) => period(self.settings.clock().fixed_hz),
            (false, false) => self.cursor.dt,
        };
        Timing { hook: Hook::Run, dt, seen: progress.last.input }
    }

    fn is_enabled(&self, builtin: Builtin) -> bool {
        self.state.schedule.slot(builtin as u32).options.enabled
    }
}
