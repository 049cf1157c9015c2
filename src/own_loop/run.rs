//! Implements `Run` for tickscope's own loop: one replay that `check` steps frame by frame, with the recorded dts or
//! with others, and with experiments such as swapping two calls. `subject.rs` creates these from the baseline. Each run
//! also estimates its own cost, which `check` charges to its budget. It is never timed, so that a report is the same on
//! every machine.
//!
//! The *baseline* is the first play of the checked frames, and its *journal* has their dts and input. A *probe* records
//! a frame's calls, and a *kind* is an entity's type. In a game of plain functions (from `tickscope::watch`), the
//! *objects* are the parts of its one state that are shown as entities. Tracking them is slow, so it is paused where
//! nothing looks at them. Times are in `Flicks` (1/705,600,000 s).

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::baseline::Baseline;
use crate::engine::Retimer;
use crate::error::{Error, ErrorKind, Result};
use crate::files::LineEnds;
use crate::scene::Scene;
use crate::sim::{Action, Actor, Builtin, Delays, Flicks, PlainGame, Probe, TraceFilter, World, guarded};
use crate::subject::{Change, FailedFrame, Failure, Frame, LifecycleEvent, RuleResult, Run, TraceLevel};
use crate::value::{EntityId, Name, Value};

/// Estimated costs in nanoseconds, from profiles of the example games.
mod cost {
    pub const FRAME: u64 = 2000;
    pub const ENTITY: u64 = 4;
    pub const SCRIPT_CALL: u64 = 1500;
    pub const SCRIPT_ACCESS: u64 = 700;
    pub const RUST_ACCESS: u64 = 20;
    pub const RECORD: u64 = 600;
    pub const SHAPE: u64 = 20;
    /// The cost for each byte of a `Value` that is made or read, and compared.
    pub const VALUE_BYTE: u64 = 3;
    /// Bytes per nanosecond. The work of Rust code cannot be counted, so it is assumed to go through its state at this
    /// rate.
    pub const RUST_BYTES: u64 = 3;
    /// Bytes of `Value` per nanosecond, for finding the objects of a game of plain functions.
    pub const OBJECT_BYTES: u64 = 1;
    /// Bytes per nanosecond, for cloning a world.
    pub const CLONE_BYTES: u64 = 4;
    /// The cost for each byte of a save that is written and parsed again.
    pub const SAVE_BYTE: u64 = 100;
    /// This many recorded reads cost as much as one `RECORD`.
    pub const READS_PER_RECORD: usize = 4;
}

/// One replay of a `World`.
pub struct WorldRun<'a> {
    baseline: &'a Baseline<'a>,
    /// Reading a state may have to bring the objects of a game of plain functions up to date.
    world: RefCell<World>,
    /// If the tracking of those objects is paused, the clock at which they were up to date.
    objects_as_of: Cell<Option<Flicks>>,
    trace_filter: Arc<TraceFilter>,
    /// The real time that has been played, with each frame's dt clamped.
    clock: Flicks,
    /// Feeds the recorded input at other dts. `None` while every frame has been as it was recorded.
    retimer: Option<Retimer>,
    /// Whether the next frame is an extra one, which gets no input and does not advance `clock`.
    is_extra_frame: bool,
    /// The cache of large states in [`Probe::known`], carried from one fully traced frame to the next.
    known: FxHashMap<EntityId, Value>,
    /// The time and input that the calls postponed by `Change::Delay` have missed so far.
    delays: Delays,
    /// What a frame costs apart from what the probe counts.
    frame_work: u64,
    /// The estimated nanoseconds that this run has cost.
    work: Cell<u64>,
    /// By kind, why a state could not be serialized.
    unreadable: RefCell<BTreeMap<Name, Error>>,
}

impl<'a> WorldRun<'a> {
    pub fn new(baseline: &'a Baseline<'a>, world: World, trace_filter: Arc<TraceFilter>) -> Self {
        let kinds = baseline.play.populations.iter().zip(&baseline.skipped_fields.bytes).enumerate();
        let costs = kinds.map(|(kind, ((_, count), (_, watched)))| {
            let is_rust =
                world.catalog().kinds().get(kind).is_some_and(|code| code.script().is_none() && world.has_code(kind));
            // Going through a smaller state costs too little to count.
            let is_large = *watched as u64 > cost::SCRIPT_CALL;
            *count as u64 * (cost::ENTITY + if is_rust && is_large { *watched as u64 / cost::RUST_BYTES } else { 0 })
        });
        let frame = world.frame();
        let frame_work = cost::FRAME + costs.sum::<u64>();
        let seeking_work = frame_work + baseline.object_bytes as u64 / cost::OBJECT_BYTES;
        let work = Cell::new(baseline.bytes as u64 / cost::CLONE_BYTES + baseline.distance_to(frame) * seeking_work);
        let clock = baseline.play.clock_at(frame);
        Self {
            baseline,
            world: RefCell::new(world),
            objects_as_of: Cell::new(None),
            trace_filter,
            clock,
            retimer: None,
            is_extra_frame: false,
            known: FxHashMap::default(),
            delays: Delays::default(),
            frame_work,
            work,
            unreadable: RefCell::default(),
        }
    }

    fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    /// Brings the objects of a game of plain functions up to date, if their tracking has been paused.
    fn update_objects(&self) {
        if self.objects_as_of.take().is_some() {
            let mut world = self.world.borrow_mut();
            // A state that cannot be serialized fails the next traced frame.
            let _ = guarded(|| world.show_objects());
            self.spend(world.plain().map_or(0, PlainGame::bytes) as u64 / cost::OBJECT_BYTES);
        }
    }

    /// Notes whether `state` could not be serialized, for the report. The world gives such a state as the text of the
    /// error, which would look like a state that never changes. So every state that this run returns is passed here.
    fn note_if_unreadable(&self, id: EntityId, state: &Value) {
        if matches!(state, Value::Str(_))
            && let Some(actor) = self.world.borrow().actor(id)
            && !self.unreadable.borrow().contains_key(&actor.kind)
            && let Some(fault) = self.world.borrow().state_fault(id)
        {
            let error = Error::game(format!("{} cannot be serialized: {fault}", actor.label()));
            self.unreadable.borrow_mut().insert(actor.kind, error);
        }
    }

    /// Charges the cost of serializing an entity's state and reading it back.
    fn spend_on_setting(&self, id: EntityId) {
        let world = self.world.borrow();
        let kind = world.actor(id).and_then(|actor| world.catalog().index_of(&actor.kind));
        let bytes = kind.and_then(|kind| self.baseline.skipped_fields.bytes.get(kind)).map_or(0, |(whole, _)| *whole);
        let bytes = if world.plain().is_some() { self.baseline.bytes } else { bytes };
        self.spend(cost::RECORD + 2 * cost::VALUE_BYTE * bytes as u64);
    }

    /// Stops following the recording frame by frame, and returns the retimer that supplies the input from now on.
    fn leave_the_journal(&mut self) -> &mut Retimer {
        self.retimer.get_or_insert_with(|| {
            Retimer::new(self.world.borrow().frame(), self.clock, self.baseline.play.longest_frame)
                .with_sampling(self.baseline.sampling.clone())
        })
    }

    /// Makes one of the experiments that `check` has asked for, before the frame runs.
    fn apply_change(&mut self, change: &Change, probe: &mut Probe) -> Result<()> {
        match change {
            Change::Before(first, second) => {
                self.spend(self.baseline.bytes as u64);
                if !self.world.get_mut().put_before(*first, *second) {
                    return Err(Error::lookup("one of the two is not in this frame"));
                }
            }
            Change::Set { owner, fields } => {
                self.spend_on_setting(*owner);
                let world = self.world.get_mut();
                let state = world.filtered_state(*owner, &self.trace_filter).unwrap_or_default();
                let _ = world.set_fields(*owner, fields.iter().filter(|(path, _)| state.at(path).is_some()).cloned());
            }
            Change::SetBefore { call, owner, path, value } => {
                self.spend_on_setting(*owner);
                probe.set_before(*call, *owner, path, value);
            }
            Change::Inspect(inspection) => probe.inspection = Some((**inspection).clone()),
            Change::Skip(id) => probe.delays.skipped.push(*id),
            Change::Delay(name) => probe.delays.delayed.push(name.clone()),
            Change::Reseed(salt) => self.world.get_mut().reseed(*salt),
            Change::ShiftInput(rule) => {
                self.leave_the_journal();
                let Some(shifter) = self.retimer.as_mut().map(|retimer| retimer.shift_input(rule)) else {
                    return Ok(());
                };
                // The world's input queue is in game time, and the shifter works in the time of `self.clock`.
                let now = self.clock;
                let offset = self.clock - self.world.get_mut().time();
                // In a game of plain functions, the retimer expects the queued input to stay at its recorded time.
                let keeps_times = self.baseline.is_plain_functions();
                self.world.get_mut().shift_input(|event| {
                    if keeps_times {
                        return event.at;
                    }
                    let is_release = matches!(event.action, Action::Release(_));
                    shifter.shift(event.at + offset, event.action.name(), is_release, now) - offset
                });
            }
            Change::Button(name, down) => {
                let world = self.world.get_mut();
                world.queue_input(world.time(), if *down { Action::Press } else { Action::Release }(name.clone()));
            }
            Change::ExtraFrame => {
                self.leave_the_journal();
                self.is_extra_frame = true;
            }
            Change::Reload | Change::SaveAndLoad if let Ok(Some(state)) = self.world.get_mut().plain_value() => {
                self.spend(2 * cost::VALUE_BYTE * state.bytes() as u64);
                self.world.get_mut().set_plain_value(&state)?;
            }
            Change::Reload => {
                for id in self.world.get_mut().filtered_rust_ids(&self.trace_filter) {
                    self.spend_on_setting(id);
                    // A state that cannot be written at all is listed as untested.
                    if self.world.get_mut().state_fault(id).is_none() {
                        // Setting no fields still sends the state through serde and back.
                        self.world.get_mut().set_fields(id, [])?;
                    }
                }
            }
            Change::SaveAndLoad => {
                let scene = self.baseline.scene;
                let Ok(saved) = scene.with_state_of(self.world.get_mut()) else { return Ok(()) };
                let text = saved.to_text()?;
                self.spend(cost::SAVE_BYTE * text.len() as u64);
                let world = self.world.get_mut();
                let answers = world.answers_mut().clone();
                *world = Scene::read("the save", text, LineEnds::default(), &scene.kinds)?.start()?;
                *world.answers_mut() = answers;
            }
        }
        Ok(())
    }

    /// After a failed frame, finds out whether the cause was a `Change::SetBefore` whose field refused its value. The
    /// frame would otherwise blame the call that came next, whose code is not at fault.
    fn refusal(&mut self, changes: &[Change]) -> Option<Error> {
        changes.iter().find_map(|change| {
            let Change::SetBefore { owner, path, value, .. } = change else { return None };
            let set = guarded(|| self.world.get_mut().set_fields(*owner, [(path.clone(), value.clone())])).flatten();
            set.err().map(|error| error.with_kind(ErrorKind::Input))
        })
    }

    /// Runs one frame with `dt`, or with the recorded dt if that is `None` and the run still follows the recording.
    fn run_frame(&mut self, dt: Option<Flicks>, level: TraceLevel, probe: &mut Probe) -> Result<()> {
        let baseline = self.baseline;
        let next = self.world.get_mut().frame() + 1;
        let is_as_recorded = dt.is_none() && self.retimer.is_none() && next <= baseline.play.last();
        let recorded_dt = baseline.journal.real_dt(next).filter(|_| is_as_recorded);
        let real_dt = recorded_dt.or(dt).unwrap_or(baseline.play.period);
        let dt = self.world.get_mut().clock().clamp(real_dt);
        if !std::mem::take(&mut self.is_extra_frame) {
            if !is_as_recorded {
                for edit in self.leave_the_journal().next_frame(baseline.journal, real_dt) {
                    // An edit that no longer applies is skipped: its entity may be dead by now.
                    let _ = edit.apply(self.world.get_mut());
                }
            }
            self.clock += dt;
        }
        let world = self.world.get_mut();
        world
            .output_mut()
            .set_drawing(level == TraceLevel::CallsAndDrawing || level == TraceLevel::At(Builtin::Render.id()));
        world.replay(real_dt, Some(probe))?;
        if is_as_recorded {
            baseline.journal.apply_edits(world);
        }
        Ok(())
    }
}

impl Run for WorldRun<'_> {
    fn step(&mut self, dt: Option<Flicks>, changes: &[Change], level: TraceLevel) -> Result<Frame, Box<FailedFrame>> {
        let level = if level == TraceLevel::Drawing { TraceLevel::At(Builtin::Render.id()) } else { level };
        // Tracking objects through each call costs far more than the calls. In an untraced frame that is not a recorded
        // one, it is enough to update them once per recorded frame's length.
        let is_unwatched = level == TraceLevel::Nothing && (dt.is_some() || self.retimer.is_some());
        let is_behind = self.objects_as_of.get().is_some_and(|since| self.clock - since >= self.baseline.play.period);
        if is_behind || !is_unwatched || changes.iter().any(|change| !matches!(change, Change::Delay(_))) {
            self.update_objects();
        }
        let pauses_objects = is_unwatched && self.baseline.is_plain_functions();
        if !pauses_objects {
            self.spend(self.baseline.object_bytes as u64 / cost::OBJECT_BYTES);
        }
        let caller = if let TraceLevel::At(id) = level { Some(id) } else { None };
        let mut probe = Probe::filtering(&self.trace_filter, level != TraceLevel::Nothing, caller);
        probe.ignores_reads = level == TraceLevel::Order;
        probe.delays = std::mem::take(&mut self.delays);
        // The cached states stay valid only if every call is traced, and nothing else changes a state.
        let can_cache =
            matches!(level, TraceLevel::Calls | TraceLevel::CallsAndDrawing) && !self.baseline.has_state_edits;
        if can_cache && changes.is_empty() {
            probe.known = std::mem::take(&mut self.known);
        }
        let applied = changes.iter().try_for_each(|change| guarded(|| self.apply_change(change, &mut probe)).flatten());
        if pauses_objects {
            self.world.get_mut().pause_object_tracking();
            self.objects_as_of.update(|since| since.or(Some(self.clock)));
        }
        // A delayed call must later get the mouse movement that it missed, so the probe needs those axes.
        let movements = self.baseline.sampling.iter().flat_map(|sampling| sampling.movements_after(0));
        probe.delays.movements = movements.map(|(axis, _)| axis.clone()).collect();
        let failure = applied.and_then(|()| self.run_frame(dt, level, &mut probe)).err().map(|error| {
            let (actor, hook) = self.world.get_mut().culprit();
            Failure { error: self.refusal(changes).unwrap_or(error), actor, hook }
        });
        let output = self.world.get_mut().output_mut();
        let drawing = std::mem::take(&mut output.drawing.shapes);
        let draw_fault = output.draw_fault.take();
        let Probe { calls, untraced_accessors, tally, known, delays, inspection_result, .. } = probe;
        self.delays = delays.carried_over();
        self.known = if can_cache { known } else { FxHashMap::default() };
        let records: usize =
            calls.iter().map(|call| 1 + call.writes.len() + call.reads.len() / cost::READS_PER_RECORD).sum();
        self.spend(
            self.frame_work
                + cost::SCRIPT_CALL * tally.script_calls
                + cost::SCRIPT_ACCESS * tally.script_accesses
                + cost::RUST_ACCESS * tally.rust_accesses
                + cost::VALUE_BYTE * tally.bytes_compared
                + cost::RECORD * records as u64
                + cost::SHAPE * drawing.len() as u64,
        );
        for call in calls.iter().filter(|_| failure.is_none()) {
            // A state that cannot be serialized shows as a write to the empty path, which is the whole state.
            for write in call.writes.iter().filter(|write| write.path.is_empty()) {
                self.note_if_unreadable(write.owner.id, &write.to);
            }
            for life in &call.lifecycle {
                if let LifecycleEvent::Spawned(actor, state) = life {
                    self.note_if_unreadable(actor.id, state);
                }
            }
        }
        Frame { calls, untraced_accessors, drawing, draw_fault, inspection_result }.unless(failure)
    }

    fn clock(&self) -> Flicks {
        self.clock
    }

    fn state(&self, id: EntityId) -> Option<Value> {
        self.update_objects();
        // An object that has been removed from its list lingers as a dying entity, but the game no longer has it.
        if self.baseline.is_plain_functions() && self.world.borrow().entity(id).is_some_and(|entity| entity.dying) {
            return None;
        }
        let state = self.world.borrow().filtered_state(id, &self.trace_filter)?;
        self.note_if_unreadable(id, &state);
        self.spend(cost::VALUE_BYTE * state.bytes() as u64);
        Some(state)
    }

    fn states(&self) -> Vec<(Actor, Value)> {
        self.update_objects();
        let states = self.world.borrow().filtered_states(&self.trace_filter);
        let bytes: usize = states.iter().map(|(_, state)| state.bytes()).sum();
        self.spend(cost::ENTITY * self.world.borrow().entity_count() as u64 + cost::VALUE_BYTE * bytes as u64);
        for (actor, state) in &states {
            self.note_if_unreadable(actor.id, state);
        }
        states
    }

    fn unreadable(&self) -> Vec<(String, Error)> {
        self.unreadable.borrow().iter().map(|(kind, error)| (format!("the state of `{kind}`"), error.clone())).collect()
    }

    fn rule(&mut self, nth: usize) -> RuleResult {
        let (rule_result, operations) = self.baseline.scene.about.rules[nth].evaluate(self.world.get_mut());
        self.spend(cost::SCRIPT_CALL + cost::SCRIPT_ACCESS * operations);
        rule_result
    }

    fn work(&self) -> u64 {
        self.work.get()
    }
}
