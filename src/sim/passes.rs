//! The passes over the entity list: `update` by tier, `fixed_update`, and `draw`.

use super::call::Ran;
use super::plan::{List, Plan, Run};
use super::roster::flag;
use super::time::{Flicks, Mark, seconds};
use super::world::{Me, Timing};
use super::{Canvas, Cx, Hook, Source, Tier, TierDt, World, guarded};
use crate::error::Result;

impl World {
    /// The `entityUpdate` task. A change of tier within it shows from the next frame, so that nobody runs twice.
    pub(super) fn update_tiers(&mut self) -> Ran {
        let plan = self.core.plan();
        self.set_buffering(true);
        for tier in Tier::ALL {
            self.core.pass = Some(tier);
            if self.core.is_staggered(tier) {
                self.update_staggered(&plan, tier)?;
            } else if self.core.due[tier as usize].fired {
                self.update_list(&plan.tiers[tier as usize], tier)?;
                self.core.timers[tier as usize].last = self.core.mark_now();
            }
        }
        self.core.pass = None;
        self.set_buffering(false);
        Ok(())
    }

    fn update_timing(&self, last: Mark) -> Timing {
        let dt = if self.core.tiers.dt == TierDt::Frame { self.core.dt } else { (self.core.time - last.time).max(0) };
        Timing { hook: Hook::Update, dt, seen: last.input }
    }

    /// Whether the entities of `run` must be called one at a time.
    #[inline]
    fn needs_single_calls(&self, run: Run) -> bool {
        self.core.watch.follows_calls() || run.kind.is_some_and(|kind| self.core.is_scripted(kind))
    }

    /// Whether the entities of `run` are known to lack `hook`.
    #[inline]
    fn lacks(&self, run: Run, hook: Hook) -> bool {
        run.kind.is_some_and(|kind| !self.core.defines(kind, hook))
    }

    /// Calls `update` or `fixed_update` on a run of Rust kinds until something needs attention. Returns how many
    /// entities it passed.
    #[inline(never)]
    fn call_run(&mut self, list: &List, run: Run, hook: Hook) -> Ran<u32> {
        let (columns, cx) = (&self.columns[..], Cx::new(&self.columns, &mut self.core));
        let passed = match (run.kind, hook) {
            (Some(kind), Hook::Update) => columns[kind as usize].update_run(run, cx),
            (Some(kind), _) => columns[kind as usize].fixed_update_run(run, cx),
            (None, Hook::Update) => run
                .each(&list.mixed, flag::OWN_MARK, cx, |seat, cx| columns[seat.kind as usize].update_one(seat.row, cx)),
            (None, _) => {
                run.each(&list.mixed, 0, cx, |seat, cx| columns[seat.kind as usize].call(seat.row as usize, hook, cx))
            }
        };
        self.raise_fault().map(|()| passed)
    }

    fn update_list(&mut self, list: &List, tier: Tier) -> Ran {
        let shared = self.update_timing(self.core.timers[tier as usize].last);
        self.core.set_timing(shared);
        list.runs.iter().try_for_each(|run| self.update_run(list, *run, tier, shared))
    }

    fn update_run(&mut self, list: &List, mut run: Run, tier: Tier, shared: Timing) -> Ran {
        let single = self.needs_single_calls(run);
        while run.len > 0 {
            let flags = self.core.roster.flags[run.position as usize];
            let mut passed = 1;
            if flags == flag::OWN_MARK {
                self.update_apart(run.position)?;
                // It is back in step with its tier, unless the call has just changed that.
                let roster = &mut self.core.roster;
                if roster.details(run.position).tier == tier && !roster.has(run.position, flag::DISABLED) {
                    roster.set(run.position, flag::OWN_MARK, false);
                }
                self.core.set_timing(shared);
            } else if self.lacks(run, Hook::Update) {
                passed = self.core.roster.unflagged(run.position, run.len).max(1);
            } else if !single {
                passed = self.call_run(list, run, Hook::Update)?;
            } else if flags == 0 {
                self.call(Me::Entity(run.position), shared)?;
            }
            run = run.after(passed);
        }
        Ok(())
    }

    /// Updates an entity that keeps its own mark.
    pub(super) fn update_apart(&mut self, position: u32) -> Ran {
        let timing = self.update_timing(self.core.roster.details(position).last);
        self.core.set_mark(position, self.core.mark_now());
        self.call(Me::Entity(position), timing).map(drop)
    }

    fn update_staggered(&mut self, plan: &Plan, tier: Tier) -> Ran {
        let mut due = std::mem::take(&mut self.core.scratch);
        due.clear();
        for phases in self.core.due[tier as usize].phases.iter().filter(|phases| !phases.is_empty()) {
            let range = (phases.start as u32, 0)..=((phases.end - 1) as u32, u32::MAX);
            due.extend(plan.staggered[tier as usize].range(range).map(|(_, position)| position));
        }
        due.sort_unstable();
        due.dedup();
        for &position in &due {
            if !self.core.roster.has(position, flag::SKIPPED) {
                self.update_apart(position)?;
            }
        }
        self.core.scratch = due;
        Ok(())
    }

    /// One step's calls to `fixed_update`.
    pub(super) fn fixed_update_all(&mut self, step: Flicks) -> Ran {
        let plan = self.core.plan();
        if plan.fixed.runs.is_empty() {
            return Ok(());
        }
        let timing = Timing { hook: Hook::FixedUpdate, dt: step, seen: 0 };
        self.set_buffering(true);
        self.core.set_timing(timing);
        for &run in &plan.fixed.runs {
            let (single, mut left) = (self.needs_single_calls(run), run);
            while left.len > 0 && !self.lacks(run, Hook::FixedUpdate) {
                let mut passed = 1;
                if !single {
                    passed = self.call_run(&plan.fixed, left, Hook::FixedUpdate)?;
                } else if !self.core.roster.has(left.position, flag::SKIPPED) {
                    self.call(Me::Entity(left.position), timing)?;
                }
                left = left.after(passed);
            }
        }
        self.set_buffering(false);
        Ok(())
    }

    /// Starts or ends a pass, for the double-buffered kinds.
    pub(super) fn set_buffering(&mut self, on: bool) {
        let core = &mut self.core;
        core.buffering = on && !core.double_buffer.is_empty();
        if core.buffering {
            for (buffer, kind) in core.buffers.iter_mut().zip(&core.double_buffer) {
                buffer.copy_from(&*self.columns[*kind as usize]);
            }
        }
    }

    /// The `render` task. It can also be called at any other moment, to draw the state as it stands.
    pub fn render(&mut self) {
        let core = &mut self.core;
        if !core.watch.drawing.on {
            return;
        }
        let (me, timing) = (core.me, core.timing);
        core.set_timing(Timing { hook: Hook::Draw, dt: core.dt, seen: core.input.progress.runs.saturating_sub(1) });
        (core.watch.drawing.alpha, core.watch.drawing.time) = (core.alpha() as f32, seconds(core.time));
        core.watch.drawing.shapes.clear();
        let mut next = 0;
        while let Err(error) = guarded(|| self.draw_from(&mut next)).flatten() {
            let error = self.blame(error);
            let watch = &mut self.core.watch;
            watch.fault.take();
            watch.draw_fault.get_or_insert(error);
        }
        self.core.me = me;
        self.core.set_timing(timing);
    }

    /// Draws the entities from position `next` on. After an error, `next` is past the kind that failed.
    fn draw_from(&mut self, next: &mut u32) -> Result<()> {
        let failed = (*next > 0).then(|| self.core.roster.entry(*next - 1).kind);
        while *next < self.core.roster.joined {
            let (position, core) = (*next, &mut self.core);
            *next += 1;
            let entry = core.roster.entry(position);
            if core.roster.has(position, flag::SKIPPED) || failed == Some(entry.kind) {
                continue;
            }
            let (id, name) = (core.roster.id(position), &core.roster.details(position).name);
            core.me = Me::Entity(position);
            core.watch.drawing.owner = id;
            core.watch.drawing.owner_name.clone_from(name);
            if let Some(beacon) = &core.watch.beacon {
                beacon.enter_entity(name);
            }
            if !core.is_scripted(entry.kind) {
                core.note_read(|| Source::Whole(id), false, None);
                self.columns[entry.kind as usize].draw(entry.row as usize, &mut core.watch.drawing);
            } else if core.defines(entry.kind, Hook::Draw) {
                self.invoke_script(entry.kind, Hook::Draw).transpose()?;
            } else {
                self.draw_dot(position);
            }
        }
        Ok(())
    }

    fn draw_dot(&mut self, position: u32) {
        let state = self.value_of(Me::Entity(position));
        for path in Canvas::position_paths(&state).into_iter().flatten().filter(|path| state.at(path).is_some()) {
            let field = path.split('.').next().unwrap_or(path);
            self.core.note_read(|| Source::Field(self.core.roster.id(position), field.into()), false, None);
        }
        self.core.watch.drawing.default_dot(&state);
    }
}
