//! The probe does the work before and after each system: it seeds the random numbers, captures input, makes checksums,
//! and in a replay traces what the system wrote. The system wrappers call `enter` and `leave`. The host, live or
//! replay, calls `begin_frame` and collects the `FrameObservation` after the frame.

use std::time::{Duration, Instant};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::World;
use bevy_time::Time;
use rustc_hash::FxHashMap;
use tickscope::seam::{
    Actor, Call, Change, EntityId, Flow, Hook, Life, Lines, Read, Role, Source, TraceLevel, Value, Write, flicks,
    hash_text, mix,
};

use super::checksum;
use super::mirror::{Lives, Mirror};
use super::roster::{SystemList, SystemRole};
use super::tracked::Tracked;
use crate::recording::{Capture, ControlState, InputMessage};

/// What to observe in one frame, and the results as they come in.
#[derive(Default)]
pub struct FrameObservation {
    /// The trace level. With `None`, no calls are traced.
    pub level: Option<TraceLevel>,
    /// The experiments for this frame. The probe makes [`Change::SetBefore`] and [`Change::Skip`], and ignores the
    /// rest.
    pub changes: Vec<Change>,
    /// The trace of the frame so far.
    pub calls: Vec<Call>,
    /// A system index and a checksum for each call of the game's systems. They are made only if this is `Some`.
    pub sums: Option<Vec<(usize, u16)>>,
    /// A system index and the time taken, for each call. They are measured only if this is `Some`.
    pub costs: Option<Vec<(usize, Duration)>>,
    /// The time spent on making checksums.
    pub summing: Duration,
    /// The input sent by the gamepad systems, and that sent by the window systems.
    pub captured: [Vec<InputMessage>; 2],
    pub systems_run: u32,
    /// How many fixed steps have begun.
    pub steps: u32,
    /// Whether a field could not be set as `changes` asked, which makes the frame's results useless.
    pub set_failed: bool,
}

/// The two parts of a system's work: running its function, and applying its commands later.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Body,
    Commands,
}

/// A call of a system that is under way. `enter` returns it, and `leave` takes it back.
pub struct OpenCall {
    index: usize,
    phase: Phase,
    is_notable: bool,
    /// The change tick at the start of the call.
    since: Tick,
    began: Option<Instant>,
}

/// All that the instrumentation knows about the game. One probe is shared by all the wrappers.
#[derive(Default)]
pub struct SystemProbe {
    pub roster: SystemList,
    pub tracked: Tracked,
    /// A copy of the game's state, for finding writes. Only a replay has one.
    pub mirror: Option<Mirror>,
    /// The reader of input messages. Only a live game has one.
    pub capture: Option<Capture>,
    pub seed: u64,
    pub watching: FrameObservation,
    /// The index of the game's system that is running. After a panic, it is the system that failed.
    pub running: Option<usize>,
    /// The number of the fixed step that is under way, from 1.
    step: Option<u32>,
    frame: u64,
    /// Whether an entity may have been spawned or despawned since the mirror was last updated.
    is_uncounted: bool,
    /// Whether a value may have changed since the mirror was last updated.
    is_unscanned: bool,
    /// By system index, the place in the trace of its last call in this frame. What its commands do is added there.
    last_calls: FxHashMap<usize, usize>,
}

/// An actor for what no traced system did, such as `input` or `bevy`.
fn stand_in(name: &str) -> Actor {
    Actor { id: EntityId::declared(name), name: name.into(), kind: "".into(), is_task: true }
}

impl SystemProbe {
    /// Starts observing a frame. In a full trace, `input` becomes the first call, as writes to an actor of that name.
    pub fn begin_frame(&mut self, world: &mut World, watching: FrameObservation, input: &[InputMessage]) {
        self.watching = watching;
        self.step = None;
        self.running = None;
        self.last_calls.clear();
        self.frame += 1;
        self.is_uncounted = true;
        self.is_unscanned = true;
        if self.watching.level.is_some() {
            self.look_at_all(world);
        }
        if self.records_all() {
            let owner = stand_in("input");
            let write = |(path, position)| {
                let (from, to) = match position {
                    ControlState::Button(down) => (Value::Bool(!down), Value::Bool(down)),
                    ControlState::Axis(to) => (Value::F32(0.0), Value::F32(to)),
                    ControlState::Repeat => return None,
                };
                Some(Write { owner: owner.clone(), path, from, to, line: None, shares: Vec::new() })
            };
            let writes = input.iter().filter_map(InputMessage::control).filter_map(write).collect();
            self.watching.calls.push(Call { writes, ..self.blank_call(world, owner, Role::Input) });
        }
    }

    pub fn end_frame(&mut self, world: &mut World) {
        self.catch_up(world, self.records_all());
    }

    /// Brings the mirror up to date without attributing the changes to any system.
    pub fn look_at_all(&mut self, world: &mut World) {
        self.tracked.refresh(world);
        if let Some(mirror) = &mut self.mirror {
            mirror.count(world, &self.tracked, &"bevy".into());
            mirror.scan(world, &self.tracked, None);
        }
        self.is_uncounted = false;
        self.is_unscanned = false;
    }

    /// Whether this frame traces every system, and not one or none.
    fn records_all(&self) -> bool {
        matches!(self.watching.level, Some(TraceLevel::Order | TraceLevel::Calls | TraceLevel::CallsAndDrawing))
    }

    /// Whether this frame traces the system at `index`.
    fn records(&self, index: usize) -> bool {
        self.records_all() || self.watching.level == Some(TraceLevel::At(self.roster.entries[index].facts.actor.id))
    }

    fn blank_call(&self, world: &World, task: Actor, role: Role) -> Call {
        Call {
            index: self.watching.calls.len(),
            task,
            entity: None,
            hook: Hook::Run,
            role,
            dt: world.get_resource::<Time>().map_or(0, |time| flicks(time.delta_secs_f64())),
            step: self.step,
            sort: 0,
            priority: 0,
            list: None,
            flow: Flow::Cont,
            reads: Vec::new(),
            writes: Vec::new(),
            lives: Vec::new(),
            draws: 0,
            effects: 0,
            lines: Lines::default(),
        }
    }

    /// Updates the mirror with what has happened outside the individually observed systems. A full trace attributes
    /// that to the game's exclusive system if one is running, and otherwise to `bevy`. Unless `scans` is set, only
    /// spawns and despawns are looked for.
    fn catch_up(&mut self, world: &mut World, scans: bool) {
        if self.mirror.is_none() || !(self.is_uncounted || (scans && self.is_unscanned)) {
            return;
        }
        let who = self.running.map_or_else(|| stand_in("bevy"), |index| self.roster.entries[index].facts.actor.clone());
        let mut call = self.blank_call(world, who, Role::Game);
        self.level(world, &mut call, None, scans);
        // Bevy updates every message queue, which shows as a write that changes nothing.
        call.writes.retain(|write| write.from != write.to);
        if self.records_all() && !(call.writes.is_empty() && call.lives.is_empty()) {
            self.watching.calls.push(call);
        }
    }

    /// Updates the mirror and adds what has changed to `call`. With `within`, only what that system may write is
    /// examined. Unless `scans` is set, entities are only counted and named, and `call` is left as it is.
    fn level(&mut self, world: &mut World, call: &mut Call, within: Option<usize>, scans: bool) {
        self.tracked.refresh(world);
        let Some(mirror) = &mut self.mirror else { return };
        let scope = within.and_then(|index| self.roster.entries[index].scope());
        let mut lives =
            if scope.is_none() { mirror.count(world, &self.tracked, &call.task.name) } else { Lives::default() };
        self.is_uncounted = false;
        self.is_unscanned = !scans;
        if !scans {
            return;
        }
        let mut changes = mirror.scan(world, &self.tracked, scope);
        for life in &mut lives.all {
            if let Life::Spawned(actor, state) = life {
                *state = mirror.state(actor.id).unwrap_or_default();
                changes.writes.retain(|write| write.owner.id != actor.id);
            }
        }
        let (own, more) = (call.writes.len(), changes.writes);
        for write in more {
            match call.writes[..own]
                .iter_mut()
                .find(|other| other.owner.id == write.owner.id && other.path == write.path)
            {
                Some(other) => (other.to, other.line) = (write.to, write.line),
                None => call.writes.push(write),
            }
        }
        (call.lines.life, call.draws) = (call.lines.life.or(lives.line), call.draws + u32::from(changes.has_drawn));
        call.lives.append(&mut lives.all);
    }

    /// Whether this call is observed individually. That holds for the game's systems, and in a replay for Bevy's
    /// systems that propagate transforms or may write tracked state. It must not depend on the trace level, because new
    /// entities get their ids whenever such a call is observed.
    fn is_notable(&mut self, index: usize, phase: Phase) -> bool {
        let entry = &mut self.roster.entries[index];
        match entry.facts.duty() {
            SystemRole::Game => true,
            _ if phase == Phase::Commands || self.mirror.is_none() => false,
            SystemRole::Propagation => true,
            _ => {
                if entry.writes_state.0 != self.tracked.revision {
                    let writes =
                        entry.scope().is_some_and(|scope| self.tracked.parts().any(|part| scope.has_write(part.id)));
                    entry.writes_state = (self.tracked.revision, writes);
                }
                entry.writes_state.1
            }
        }
    }

    pub fn has_run_in_this_frame(&self, index: usize) -> bool {
        self.roster.entries[index].last_frame == self.frame
    }

    /// Whether this frame's experiments leave out the system at `index`.
    pub fn skips(&self, index: usize) -> bool {
        let id = self.roster.entries[index].facts.actor.id;
        self.watching.changes.iter().any(|change| matches!(change, Change::Skip(own) if *own == id))
    }

    /// Prepares for a system's body or commands to run.
    pub fn enter(&mut self, world: &mut World, index: usize, phase: Phase) -> OpenCall {
        let is_notable = self.is_notable(index, phase);
        let duty = self.roster.entries[index].facts.duty();
        let mut since = Tick::default();
        if is_notable {
            self.catch_up(world, self.records(index));
            self.set_fields(world, index, phase);
            since = world.increment_change_tick();
        }
        let entry = &mut self.roster.entries[index];
        match duty {
            SystemRole::Game => {
                self.running = Some(index);
                entry.dice[phase as usize].seed_call(mix(self.seed, hash_text(&entry.facts.actor.name) ^ phase as u64));
            }
            SystemRole::FixedStep if phase == Phase::Body => {
                self.watching.steps += 1;
                self.step = Some(self.watching.steps);
            }
            // Discard the messages that the game itself has sent so far, since it sends them again in a replay.
            SystemRole::Pads | SystemRole::Window => drop(self.capture.as_mut().map(|capture| capture.messages(world))),
            _ => {}
        }
        // An exclusive system may spawn or despawn, and then run other systems before it returns.
        self.is_uncounted |= entry.access.is_none();
        let began = (self.watching.costs.is_some() && phase == Phase::Body).then(Instant::now);
        OpenCall { index, phase, is_notable, since, began }
    }

    /// Makes the `Change::SetBefore` experiments that are due just before this call.
    fn set_fields(&mut self, world: &mut World, index: usize, phase: Phase) {
        let id = self.roster.entries[index].facts.actor.id;
        let is_due = |change: &Change| matches!(change, Change::SetBefore { call, .. } if (call.actor, call.step) == (id, self.step));
        while let Some(nth) = self.watching.changes.iter().position(is_due).filter(|_| phase == Phase::Body)
            && let (Change::SetBefore { owner, path, value, .. }, Some(mirror)) =
                (self.watching.changes.remove(nth), &mut self.mirror)
        {
            self.watching.set_failed |= mirror.set(world, owner, &path, &value).is_none();
            mirror.scan(world, &self.tracked, None);
        }
    }

    /// Finishes the call that `enter` began. `has_run` is false if Bevy skipped the system because one of its
    /// parameters, such as a `Single`, was missing.
    pub fn leave(&mut self, world: &mut World, ticket: &OpenCall, has_run: bool) {
        let &OpenCall { index, phase, is_notable, since, began } = ticket;
        self.watching
            .costs
            .iter_mut()
            .zip(began.filter(|_| has_run))
            .for_each(|(costs, began)| costs.push((index, began.elapsed())));
        let entry = &mut self.roster.entries[index];
        let duty = entry.facts.duty();
        let within = (phase == Phase::Body).then_some(index);
        entry.facts.has_run |= has_run && phase == Phase::Body;
        entry.last_frame = self.frame;
        self.watching.systems_run += 1;
        let has_drawn = duty == SystemRole::Game && entry.dice[phase as usize].finish_call();
        match (duty, &mut self.capture) {
            (SystemRole::FixedStep, _) => self.step = None,
            (SystemRole::Pads | SystemRole::Window, Some(capture)) => {
                self.watching.captured[usize::from(duty == SystemRole::Window)].extend(capture.messages(world));
            }
            _ => {}
        }
        if !is_notable {
            self.is_uncounted |= phase == Phase::Commands || entry.access.is_none();
            return;
        }
        if let (SystemRole::Game, Some(sums)) = (duty, &mut self.watching.sums) {
            let began = Instant::now();
            self.tracked.refresh(world);
            let sum = checksum::of_changes(world, &self.tracked, within.and(entry.scope()), since);
            sums.push((index, mix(sum, hash_text(&entry.facts.actor.name)) as u16));
            self.watching.summing += began.elapsed();
        }
        if self.mirror.is_some() && has_run {
            self.note_call(world, index, phase, has_drawn);
        }
        self.running = None;
    }

    /// Updates the mirror after a call, and adds the call to the trace if it is traced. The effects of commands are
    /// merged into the call that queued them.
    fn note_call(&mut self, world: &mut World, index: usize, phase: Phase, has_drawn: bool) {
        let records = self.records(index);
        let facts = &self.roster.entries[index].facts;
        let duty = facts.duty();
        let role = if facts.is_propagation() { Role::Render } else { Role::Game };
        let mut call = self.blank_call(world, facts.actor.clone(), role);
        let earlier = self.last_calls.get(&index).copied().filter(|_| phase == Phase::Commands);
        earlier.inspect(|nth| std::mem::swap(&mut call, &mut self.watching.calls[*nth]));
        call.draws += u32::from(has_drawn);
        self.level(world, &mut call, (phase == Phase::Body).then_some(index), records);
        if let Some(nth) = earlier {
            self.watching.calls[nth] = call;
        } else if records && phase == Phase::Body && (duty != SystemRole::Engine || !call.writes.is_empty()) {
            let entry = &self.roster.entries[index];
            let line = call.writes.iter().find_map(|write| write.line);
            call.lines.dt = line.filter(|_| entry.reads_time);
            if let Some(mirror) = self.mirror.as_ref().filter(|_| self.watching.level != Some(TraceLevel::Order)) {
                let devices =
                    entry.devices.iter().map(|device| Source::Field(EntityId::declared("input"), device.clone()));
                let sources = mirror.readable(world, &self.tracked, entry.access.as_ref()).into_iter().chain(devices);
                // The line of a read cannot be known, so that of the system's first write is given instead.
                call.reads = sources.map(|source| Read { source, buffered: false, line }).collect();
            }
            self.last_calls.insert(index, call.index);
            self.watching.calls.push(call);
        }
    }
}
