//! Runs the *passes*, each of which calls one hook on the whole entity list: `update`, `fixed_update` or `draw`. The
//! loop's built-in tasks `entityUpdate`, `fixedUpdate` and `render` start them. For speed, adjacent Rust entities (a
//! *run*) are called in one tight loop, unless something observes each call.
//!
//! A *kind* is an entity's type, and its *tier* says how often it gets `update`. Most entities get the dt since their
//! tier's last pass. Those flagged `OWN_MARK` are out of step with it, for example after being disabled, and keep the
//! time of their own last update. The *probe* records a replay for the debugger or the bug finder, and its *trace
//! filter* picks a sample of a large game.

use super::call::FrameResult;
use crate::error::Result;
use crate::guard::guarded;
use crate::sim::cursor::{ActorRef, Timing};
use crate::sim::entities::{KindRun, PassList, Plan, flag};
use crate::sim::observe::Canvas;
use crate::sim::spec::Hook;
use crate::sim::time::{Flicks, Tier, seconds};
use crate::sim::world::{Cx, World, mixed_pass};
use crate::subject::Source;
use crate::value::Name;

/// How to handle the next entities of a run.
enum Batch {
    /// The first entity must be called on its own, because it is scripted or is being observed.
    Single,
    /// This many entities can be called in one loop.
    Together(u32),
    /// This many entities are left out of this replay by the trace filter.
    Omitted(u32),
}

impl World {
    /// The `entityUpdate` task. A change of tier within it shows from the next frame, so that nobody runs twice.
    pub(super) fn update_tiers(&mut self) -> FrameResult {
        let plan = self.core.plan();
        self.set_buffering(true);
        for tier in Tier::ALL {
            self.core.cursor.pass = Some(tier);
            if self.core.settings.is_staggered(tier) {
                self.update_staggered(&plan, tier)?;
            } else if self.core.cursor.due(tier).fired {
                self.update_list(&plan.tiers[tier as usize], tier)?;
                self.core.state.timers.tiers[tier as usize].last = self.core.mark_now();
            }
        }
        self.core.cursor.pass = None;
        self.set_buffering(false);
        Ok(())
    }

    /// Decides how to handle the first entities of `run`.
    #[inline]
    fn next_batch(&self, run: KindRun) -> Batch {
        if self.core.output.follows_calls() {
            return self.next_observed_batch(run);
        }
        if run.kind.is_some_and(|kind| self.core.caches.is_scripted(kind)) {
            Batch::Single
        } else {
            Batch::Together(run.len)
        }
    }

    /// Does the work of `next_batch` while a probe traces the frame or a `CurrentCall` names each entity.
    #[inline(never)]
    fn next_observed_batch(&self, run: KindRun) -> Batch {
        /// Limiting the look-ahead keeps the cost of a pass linear, however often its loop is interrupted.
        const AHEAD: u32 = 256;
        let Some(probe) = self.core.output.probe.as_ref().map(|probe| probe.borrow()) else { return Batch::Single };
        let Some(filter) = probe.trace_filter.as_ref().filter(|_| probe.delays.is_empty()) else {
            return Batch::Single;
        };
        let ahead = || (run.position..run.position + run.len.min(AHEAD)).map(|at| self.core.state.roster.entry(at));
        let omitted = ahead().take_while(|entry| filter.omits(entry.kind, entry.key)).count() as u32;
        if omitted > 0 {
            return Batch::Omitted(omitted);
        }
        if run.kind.is_some_and(|kind| self.core.caches.is_scripted(kind)) {
            return Batch::Single;
        }
        if !probe.is_recording && !filter.omitted.contains(&true) {
            return Batch::Together(run.len);
        }
        let untraced = ahead()
            .take_while(|entry| !probe.records(Some(entry.kind), entry.key) && !filter.omits(entry.kind, entry.key));
        match untraced.count() {
            0 => Batch::Single,
            count => Batch::Together(count as u32),
        }
    }

    /// Whether the entities of `run` are known to lack `hook`.
    #[inline]
    fn lacks(&self, run: KindRun, hook: Hook) -> bool {
        run.kind.is_some_and(|kind| !self.core.caches.defines(kind, hook))
    }

    /// Calls `update` or `fixed_update` on a run of Rust entities, until one needs its own dt or a call may have
    /// changed which are due. Returns how many entities it got past.
    #[inline(never)]
    fn call_run(&mut self, list: &PassList, run: KindRun, hook: Hook) -> FrameResult<u32> {
        let passed = if let Some(kind) = run.kind {
            self.columns[kind as usize].pass(hook)(&mut self.columns, &mut self.core, run)
        } else if hook == Hook::Update {
            mixed_pass(&mut self.columns, &mut self.core, run, &list.mixed, flag::OWN_MARK)
        } else {
            let columns = &self.columns[..];
            let cx = Cx::new(&self.columns, &mut self.core);
            run.each(&list.mixed, 0, cx, |at, _, cx| columns[at.kind as usize].call(at.row as usize, hook, cx))
        };
        self.raise_fault().map(|()| passed)
    }

    fn update_list(&mut self, list: &PassList, tier: Tier) -> FrameResult {
        let shared = self.core.update_timing(self.core.state.timers.tiers[tier as usize].last);
        self.core.cursor.set_timing(shared);
        list.runs.iter().try_for_each(|run| self.update_run(list, *run, tier, shared))
    }

    /// Updates the entities of one run. `shared` is the timing of those that were last updated with their tier.
    fn update_run(&mut self, list: &PassList, mut run: KindRun, tier: Tier, shared: Timing) -> FrameResult {
        while run.len > 0 {
            let flags = self.core.state.roster.flags(run.position);
            let mut passed = 1;
            if flags == flag::OWN_MARK {
                self.update_with_own_dt(run.position)?;
                // It is back in step with its tier, unless the call has just changed that.
                let roster = &mut self.core.state.roster;
                if roster.details(run.position).tier == tier && !roster.has(run.position, flag::DISABLED) {
                    roster.set(run.position, flag::OWN_MARK, false);
                }
                self.core.cursor.set_timing(shared);
            } else if self.lacks(run, Hook::Update) {
                passed = self.core.state.roster.unflagged(run.position, run.len).max(1);
            } else {
                match self.next_batch(run) {
                    Batch::Together(len) => passed = self.call_run(list, KindRun { len, ..run }, Hook::Update)?,
                    Batch::Omitted(len) => passed = len,
                    Batch::Single if flags == 0 => drop(self.call(ActorRef::Entity(run.position), shared)?),
                    Batch::Single => {}
                }
            }
            run = run.after(passed);
        }
        Ok(())
    }

    /// Updates one entity with a dt that counts from its own last update, and not from its tier's.
    #[inline]
    pub(super) fn update_with_own_dt(&mut self, position: u32) -> FrameResult {
        let now = self.core.mark_now();
        let last = std::mem::replace(&mut self.core.state.roster.details_mut(position).last, now);
        self.core.state.roster.set(position, flag::OWN_MARK, true);
        self.call(ActorRef::Entity(position), self.core.update_timing(last)).map(drop)
    }

    /// Updates, in list order, the entities of a staggered tier whose phase the tier's timer passed in this frame.
    fn update_staggered(&mut self, plan: &Plan, tier: Tier) -> FrameResult {
        let mut due = std::mem::take(&mut self.core.caches.scratch);
        due.clear();
        for phases in self.core.cursor.due(tier).phases.iter().filter(|phases| !phases.is_empty()) {
            let range = (phases.start as u32, 0)..=((phases.end - 1) as u32, u32::MAX);
            due.extend(plan.staggered[tier as usize].range(range).map(|(_, position)| position));
        }
        due.sort_unstable();
        due.dedup();
        for &position in &due {
            if !self.core.state.roster.has(position, flag::SKIPPED) {
                self.update_with_own_dt(position)?;
            }
        }
        self.core.caches.scratch = due;
        Ok(())
    }

    /// One step's calls to `fixed_update`.
    pub(super) fn fixed_update_all(&mut self, step: Flicks) -> FrameResult {
        let plan = self.core.plan();
        if plan.fixed.runs.is_empty() {
            return Ok(());
        }
        let timing = Timing { hook: Hook::FixedUpdate, dt: step, seen: 0 };
        self.set_buffering(true);
        self.core.cursor.set_timing(timing);
        for &run in &plan.fixed.runs {
            let mut left = run;
            while left.len > 0 && !self.lacks(run, Hook::FixedUpdate) {
                let mut passed = 1;
                match self.next_batch(left) {
                    Batch::Together(len) => {
                        passed = self.call_run(&plan.fixed, KindRun { len, ..left }, Hook::FixedUpdate)?;
                    }
                    Batch::Omitted(len) => passed = len,
                    Batch::Single if self.core.state.roster.has(left.position, flag::SKIPPED) => {}
                    Batch::Single => drop(self.call(ActorRef::Entity(left.position), timing)?),
                }
                left = left.after(passed);
            }
        }
        self.set_buffering(false);
        Ok(())
    }

    /// Cleans up after a frame that was stopped early, so that its state reads as it would between frames.
    pub fn abandon_frame(&mut self) {
        self.set_buffering(false);
        self.core.cursor.me = ActorRef::Host;
    }

    /// Starts or ends a pass. During one, other entities see the double-buffered kinds as they were at its start.
    pub(super) fn set_buffering(&mut self, on: bool) {
        self.core.staging.set_buffering(on, &self.columns);
    }

    /// The `render` task. It can also be called at any other time, to draw the state as it stands. A `draw` that fails
    /// is reported but does not fail the frame.
    pub fn render(&mut self) {
        let core = &mut self.core;
        if !core.output.drawing.on {
            return;
        }
        let (me, timing) = (core.cursor.me, core.cursor.timing());
        core.cursor.set_timing(Timing {
            hook: Hook::Draw,
            dt: core.cursor.dt,
            seen: core.state.input.progress().runs.saturating_sub(1),
        });
        core.output.drawing.alpha = core.alpha() as f32;
        core.output.drawing.time = seconds(core.state.timers.time);
        core.output.drawing.shapes.clear();
        let mut next = 0;
        while let Err(error) = guarded(|| self.draw_from(&mut next)).flatten() {
            let error = self.name_the_running_call(error);
            let output = &mut self.core.output;
            output.fault.take();
            output.draw_fault.get_or_insert(error);
        }
        self.core.cursor.me = me;
        self.core.cursor.set_timing(timing);
    }

    /// Draws the entities from position `next` on. After an error, `next` is just past the entity that failed, and
    /// calling this again skips the other entities of that kind.
    fn draw_from(&mut self, next: &mut u32) -> Result<()> {
        // A game of plain functions has no `draw` hooks, so whatever has a position is shown as a dot.
        if self.plain().is_some() {
            self.draw_objects();
            return Ok(());
        }
        let failed_kind = (*next > 0).then(|| self.core.state.roster.entry(*next - 1).kind);
        let filter = self.core.trace_filter();
        while *next < self.core.state.roster.joined() {
            let core = &mut self.core;
            let position = *next;
            *next += 1;
            let entry = core.state.roster.entry(position);
            let is_filtered_out = filter.as_ref().is_some_and(|filter| !filter.passes(entry.kind, entry.key));
            if is_filtered_out || core.state.roster.has(position, flag::SKIPPED) || failed_kind == Some(entry.kind) {
                continue;
            }
            let id = core.state.roster.id(position);
            let name = &core.state.roster.details(position).name;
            core.cursor.me = ActorRef::Entity(position);
            core.output.drawing.owner = id;
            core.output.drawing.owner_name.clone_from(name);
            if let Some(current_call) = &core.output.current_call {
                current_call.enter_entity(name, &core.catalog.kinds()[entry.kind as usize].name);
            }
            if !core.caches.is_scripted(entry.kind) {
                core.note_read(ActorRef::Entity(position), || Source::Whole(id), false, None);
                self.columns[entry.kind as usize].draw(entry.row as usize, &mut core.output.drawing);
            } else if core.caches.defines(entry.kind, Hook::Draw) {
                self.invoke_script(entry.kind, Hook::Draw)?;
            } else {
                self.draw_dot(position, filter.as_ref().map_or(&[], |filter| filter.skipped_in(Some(entry.kind))));
            }
        }
        Ok(())
    }

    /// Draws a scripted entity that has no `draw` as a dot, and records the reads of its position. `skipped` names the
    /// fields that the trace filter leaves out.
    fn draw_dot(&mut self, position: u32, skipped: &[Name]) {
        let me = ActorRef::Entity(position);
        let state = self.value_without(me, skipped);
        for path in Canvas::position_paths(&state).into_iter().flatten().filter(|path| state.at(path).is_some()) {
            let field = path.split('.').next().unwrap_or(path);
            self.core.note_read(me, || Source::Field(self.core.id_of(me), field.into()), false, None);
        }
        self.core.output.drawing.default_dot(&state);
    }
}
