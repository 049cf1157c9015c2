//! Makes one call into game code: an entity's hook, such as `update`, or a task's `run`, in Rust or in a script. In
//! ordinary play that takes only `call` and the `invoke` methods.
//!
//! The rest of the file serves the `Probe`, which the debugger or `check` (the bug finder) hands to a replay. It may
//! stop before a call, leave it out, or record it. A recorded call's writes are found by comparing states before and
//! after it.
//!
//! A *task* is code that runs at a set place in the frame, and a *slot* is its index in the schedule. A *kind* is the
//! type of an entity or a task: a Rust struct or a script. An `ActorRef` says whose code runs, and `Cx` is the context
//! that the code is given.

use std::mem::ManuallyDrop;

use crate::error::{Error, ErrorKind, Result};
use crate::sim::cursor::{ActorRef, Timing};
use crate::sim::observe::{CallInProgress, Probe};
use crate::sim::spec::{Builtin, Flow, Hook};
use crate::sim::tasks::Body;
use crate::sim::time::{Tier, seconds};
use crate::sim::world::{Core, Cx, World};
use crate::subject::{Actor, Call, CallId, Role, Source};
use crate::value::{EntityId, Name, Value};

/// Why a frame ended early.
pub enum Interruption {
    Fault(Error),
    /// The probe has reached the call that it was told to stop at.
    Stop,
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

/// The result of running part of a frame.
pub type FrameResult<T = ()> = Result<T, Interruption>;

impl World {
    /// Calls one entity's hook or one task.
    #[inline]
    pub(super) fn call(&mut self, me: ActorRef, timing: Timing) -> FrameResult<Flow> {
        self.core.cursor.me = me;
        self.core.cursor.set_timing(timing);
        if self.core.output.follows_calls() {
            self.call_unless_delayed(me, timing)
        } else {
            self.invoke(me, timing.hook)
        }
    }

    /// Makes the call without tracing it.
    #[inline]
    fn invoke(&mut self, me: ActorRef, hook: Hook) -> FrameResult<Flow> {
        let flow = match me {
            ActorRef::Entity(position) => self.invoke_entity(position, hook)?,
            ActorRef::Task(slot) => self.invoke_task(slot)?,
            ActorRef::Host => Flow::Cont,
        };
        self.raise_fault()?;
        Ok(flow)
    }

    /// Returns the error that the last call left through its `Cx`, if any, which ends the frame.
    #[inline]
    pub(super) fn raise_fault(&mut self) -> FrameResult {
        self.core.output.fault.get_mut().take().map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// Calls `hook` of a scripted kind for the running entity or task. It does nothing for a Rust kind.
    pub(super) fn invoke_script(&mut self, kind: u32, hook: Hook) -> Result<Flow> {
        let Some(script) = self.core.catalog.kinds()[kind as usize].script().cloned() else { return Ok(Flow::Cont) };
        if let Some(probe) = self.probe_mut() {
            probe.tally.script_calls += 1;
        }
        script.call(self, hook, seconds(self.core.cursor.timing().dt))
    }

    #[inline]
    fn invoke_entity(&mut self, position: u32, hook: Hook) -> Result<Flow> {
        let entry = self.core.state.roster.entry(position);
        if !self.core.caches.defines(entry.kind, hook) {
            return Ok(Flow::Cont);
        }
        if self.core.caches.is_scripted(entry.kind) {
            return self.invoke_script(entry.kind, hook);
        }
        // Dropping the `Cx` would only write the unchanged `me` back to the cursor, so that is skipped.
        let mut cx = ManuallyDrop::new(Cx::new(&self.columns, &mut self.core));
        self.columns[entry.kind as usize].call(entry.row as usize, hook, &mut cx);
        cx.finish_call();
        cx.note_dt_line();
        Ok(Flow::Cont)
    }

    /// Runs a task that is written in Rust, for a caller that has set `me` and the timing.
    #[expect(clippy::inline_always, reason = "as a call, it adds a fifth to the cost of a small task")]
    #[inline(always)]
    pub(super) fn invoke_rust_task(&mut self, slot: u32, may_be_probed: bool) -> Flow {
        let Body::Rust { state, .. } = &mut self.core.state.schedule.slot_mut(slot).body else { return Flow::Cont };
        let Some(mut task) = state.take() else { return Flow::Cont };
        // Dropping it would only write back the `me` that it was made from, at a third of a small task's cost.
        let mut cx = ManuallyDrop::new(self.cx());
        let flow = task.run(&mut cx);
        cx.finish_call();
        if may_be_probed {
            cx.note_dt_line();
        }
        if let Body::Rust { state: state @ None, .. } = &mut self.core.state.schedule.slot_mut(slot).body {
            *state = Some(task);
        }
        flow
    }

    /// Runs a task's own code. For `fixedUpdate`, `entityUpdate` and an entity's own task, `run_task` does the work.
    fn invoke_task(&mut self, slot: u32) -> Result<Flow> {
        match &mut self.core.state.schedule.slot_mut(slot).body {
            Body::Rust { .. } => return Ok(self.invoke_rust_task(slot, true)),
            &mut Body::Scripted { kind, .. } if self.core.caches.defines(kind, Hook::Run) => {
                return self.invoke_script(kind, Hook::Run);
            }
            &mut Body::Function { index, .. } => return self.call_function(index as usize),
            Body::Builtin(Builtin::Input) => {
                let state = &mut self.core.state;
                let output = &mut self.core.output;
                if output.costs.is_some() {
                    state.input.due(state.timers.time).for_each(|action| output.occurrences.note_input(action));
                }
                state.input.take_for_frame(state.timers.time);
            }
            Body::Builtin(Builtin::Render) => self.render(),
            _ => {}
        }
        Ok(Flow::Cont)
    }

    /// Makes a call that is being observed, unless the probe leaves it out of this frame. One that has been put off
    /// gets the time that it has missed.
    fn call_unless_delayed(&mut self, me: ActorRef, timing: Timing) -> FrameResult<Flow> {
        if self.probe_mut().is_none_or(|probe| probe.delays.is_empty()) {
            return self.call_observed(me, timing.hook);
        }
        let core = &self.core;
        let runs_in_every_frame = core.cursor.step.is_none()
            && match me {
                ActorRef::Entity(at) => timing.hook == Hook::Update && core.state.roster.details(at).tier == Tier::High,
                ActorRef::Task(slot) => !core.state.schedule.slot(slot).progress.asleep,
                ActorRef::Host => false,
            };
        let actor = core.actor(me);
        let real_dt = core.cursor.real_dt;
        let due = self.probe_mut().filter(|probe| !probe.delays.skipped.contains(&actor.id)).and_then(|probe| {
            if runs_in_every_frame { probe.delays.catch_up(&actor, timing, real_dt) } else { Some((timing, real_dt)) }
        });
        let Some((caught_up, caught_up_real_dt)) = due else {
            if let Some(probe) = &mut self.core.output.probe {
                probe.get_mut().delays.note_missed_movements(actor.id, &self.core.state.input);
            }
            return Ok(Flow::Cont);
        };
        self.core.cursor.set_timing(caught_up);
        self.core.cursor.real_dt = caught_up_real_dt;
        let flow = self.call_observed(me, timing.hook);
        self.core.cursor.set_timing(timing);
        self.core.cursor.real_dt = real_dt;
        flow
    }

    /// Makes a call that is being observed. It publishes the entity's name for hang reports, and does what the probe
    /// asks: stop here, skip the call, replace a field first, or record, time and count the call.
    fn call_observed(&mut self, me: ActorRef, hook: Hook) -> FrameResult<Flow> {
        let core = &self.core;
        if core.lacks_hook(me, hook) {
            return Ok(Flow::Cont);
        }
        if let (Some(current_call), ActorRef::Entity(position)) = (&core.output.current_call, me) {
            let kind = &core.catalog.kinds()[core.state.roster.entry(position).kind as usize];
            current_call.enter_entity(&core.state.roster.details(position).name, &kind.name);
        }
        let Some(probe) = &core.output.probe else { return self.invoke(me, hook) };
        let (kind, id) = (core.kind_of(me), core.id_of(me));
        let (records, field_override, inspection) = {
            let mut probe = probe.borrow_mut();
            if probe.stop_at == Some(probe.count) {
                return Err(Interruption::Stop);
            }
            if probe.trace_filter.as_ref().zip(kind).is_some_and(|(filter, kind)| filter.omits(kind, id.key)) {
                return Ok(Flow::Cont);
            }
            let call = CallId { actor: id, hook, step: core.cursor.step.map(|step| step.number) };
            let field_override = probe.field_override.take_if(|field| field.call == call);
            if let Some(field) = &field_override {
                probe.known.remove(&field.owner);
            }
            (probe.records(kind, id.key), field_override, probe.inspection.take_if(|wanted| wanted.call == call))
        };
        if let Some(field) = field_override {
            self.set_fields(field.owner, [(field.path, field.value)])?;
        }
        // An inspection finds the Rust statement behind a write, or holds the call for a native debugger.
        if let Some(inspection) = inspection.filter(|_| kind.is_some_and(|kind| !self.core.caches.is_scripted(kind))) {
            let inspection_result = inspection.take(self, Self::memory_of, |world| drop(world.invoke(me, hook)));
            if let Some(probe) = self.probe_mut() {
                probe.inspection_result = Some(inspection_result);
            }
        }
        if records {
            self.open_call(me);
        }
        let began = self.probe_mut().and_then(|probe| probe.times.as_ref().map(|_| std::time::Instant::now()));
        let flow = self.invoke(me, hook)?;
        let took = began.map(|began| began.elapsed());
        // A Rust kind is known to lack a hook only once the trait's default has run, which may have been just now.
        let has_hook = !self.core.lacks_hook(me, hook);
        let time = took.filter(|_| has_hook).map(|took| (self.core.actor(me), hook, took));
        let open = self.probe_mut().and_then(|probe| probe.open.take()).filter(|_| has_hook);
        let call = open.map(|open| self.close_call(open, flow));
        if let Some(probe) = self.probe_mut() {
            if let Some(call) = call {
                probe.close(call);
            }
            if let Some(times) = &mut probe.times {
                times.extend(time);
            }
            probe.count += usize::from(has_hook && (records || probe.trace_filter.is_none()));
        }
        Ok(flow)
    }

    fn probe_mut(&mut self) -> Option<&mut Probe> {
        self.core.output.probe.as_mut().map(|probe| probe.get_mut())
    }

    /// Starts the probe's record of a call. Rust code uses its own fields unobserved, so it counts as reading its whole
    /// state, and that state is saved for comparison afterwards.
    fn open_call(&mut self, me: ActorRef) {
        let core = &self.core;
        // `destroy` runs in no task, so the trace shows one of that name, which sorts after all others.
        let name = Name::new_static(Hook::Destroy.name());
        let stand_in = || Actor { id: EntityId::default(), name, kind: Name::default(), is_task: true };
        let options = core.cursor.task.map(|slot| core.state.schedule.slot(slot).options);
        let call = Call {
            task: core.cursor.task.map_or_else(stand_in, |slot| core.actor(ActorRef::Task(slot))),
            entity: matches!(me, ActorRef::Entity(_)).then(|| core.actor(me)),
            hook: core.cursor.timing().hook,
            role: match me {
                ActorRef::Task(slot) if slot == Builtin::Input as u32 => Role::Input,
                ActorRef::Task(slot) if slot == Builtin::Render as u32 => Role::Render,
                _ => Role::Game,
            },
            dt: core.cursor.timing().dt,
            step: core.cursor.step.map(|step| step.number),
            sort: options.map_or(i32::MAX, |options| options.sort),
            priority: options.map_or(0, |options| options.priority),
            list: core.cursor.pass.map(|tier| tier as u8),
            ..Call::default()
        };
        if let Some(probe) = self.probe_mut() {
            probe.open(call);
        }
        let kind = self.core.kind_of(me).map(|kind| &self.core.catalog.kinds()[kind as usize]);
        // In a game of plain functions (`plain`), a function may change anything. A script reports each access itself.
        if kind.is_some() && self.plain().is_some() {
            self.note_access_to_objects(me);
        } else if kind.is_none_or(|kind| kind.script().is_none()) {
            self.core.note_touch(me, Core::ALL_FIELDS, |skipped| self.value_without(me, skipped));
            if kind.is_some() {
                self.core.note_read(me, || Source::Whole(self.core.id_of(me)), false, None);
            }
        }
    }

    /// Finishes the record of a call. Its writes are the differences in each state that it may have changed.
    fn close_call(&mut self, CallInProgress { mut call, touched }: CallInProgress, flow: Flow) -> Call {
        /// A state of more bytes than this takes longer to serialize again than to keep for its next call.
        const LARGE: usize = 2000;
        call.flow = flow;
        let filter = self.core.trace_filter();
        for mut touched in touched {
            let kind = self.core.kind_of(touched.who);
            let after = self.value_without(touched.who, filter.as_ref().map_or(&[], |filter| filter.skipped_in(kind)));
            if let (Role::Input, Value::Struct(controls)) = (call.role, &after) {
                // A control that has never been used is at 0, so its first press is a write like any other.
                let before_or_zero = |(name, _): &(Name, Value)| {
                    let before = touched.before.children().find(|(control, _)| control == name);
                    (name.clone(), before.map_or(Value::Float(0.0), |(_, value)| value.clone()))
                };
                touched.before = Value::Struct(controls.iter().map(before_or_zero).collect());
            }
            // In a game of plain functions, an empty list turns `Blank` when its first item becomes an entity. That
            // shows as a spawn, and is no write.
            let writes = touched.writes(|| self.core.actor(touched.who), &after);
            call.writes.extend(writes.filter(|write| !matches!(write.to, Value::Blank)));
            let bytes = after.bytes();
            let id = self.core.id_of(touched.who);
            if let Some(probe) = self.probe_mut() {
                probe.tally.bytes_compared += bytes as u64;
                if bytes > LARGE && filter.is_some() && kind.is_some() && probe.records(kind, id.key) {
                    probe.known.insert(id, after);
                }
            }
        }
        call
    }

    /// Adds the frame number and the running call to `error`, and marks it as the game's fault.
    pub(super) fn name_the_running_call(&self, error: Error) -> Error {
        let core = &self.core;
        let call = match core.cursor.me {
            ActorRef::Host => String::new(),
            ActorRef::Task(_) => format!(", task `{}`", core.name_of(core.cursor.me)),
            ActorRef::Entity(_) => {
                format!(", {} of {}", core.cursor.timing().hook.name(), core.actor(core.cursor.me).label())
            }
        };
        error.within(format_args!("frame {}{call}", core.state.timers.frame)).with_kind(ErrorKind::Game)
    }
}

impl Core {
    /// Whether `me` is an entity whose kind is known to have no code for `hook`.
    fn lacks_hook(&self, me: ActorRef, hook: Hook) -> bool {
        matches!(me, ActorRef::Entity(at) if !self.caches.defines(self.state.roster.entry(at).kind, hook))
    }
}
