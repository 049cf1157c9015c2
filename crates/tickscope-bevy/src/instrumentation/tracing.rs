//! Traces a replay's frame, which tells `check` and the editor which system wrote which field. This is the part of the
//! probe, the hook around each system, that updates the *mirror*: a copy of the game's state as plain values. What has
//! changed in it becomes a `Call`, the record of one run of a system, which is its `task`. This also makes the
//! experiments that set a field just before a call.
//!
//! The mirror *counts* to find spawns and despawns, and *scans* to find changed values.

use bevy_ecs::prelude::World;
use bevy_time::{Time, Virtual};
use tickscope::engine_api::{
    Actor, Call, CallInspection, Change, EntityId, LifecycleEvent, Read, Role, Source, TraceLevel, Value, Write, flicks,
};

use super::mirror::Lifecycle;
use super::probe::{CallPhase, ENGINE, SystemProbe};
use crate::bevy_version::SystemRole;
use crate::recording::{ControlState, InputMessage};

/// An actor for what no traced system did, such as `input` or `bevy`.
fn pseudo_actor(name: &str) -> Actor {
    Actor { id: EntityId::declared(name), name: name.into(), kind: "".into(), is_task: true }
}

/// The game seconds per real second from the next frame on.
fn time_scale(world: &World) -> f64 {
    world
        .get_resource::<Time<Virtual>>()
        .map_or(1.0, |time| if time.is_paused() { 0.0 } else { time.relative_speed_f64() })
}

impl SystemProbe {
    /// In a full trace, `input` becomes the first call, as writes to an actor of that name.
    pub(super) fn begin_trace(&mut self, world: &mut World, input: &[InputMessage]) {
        self.last_calls.clear();
        self.time_scale = time_scale(world);
        self.is_uncounted = true;
        self.is_unscanned = true;
        if self.observation.level.is_some() {
            self.update_whole_mirror(world);
        }
        if self.traces_all() {
            let owner = pseudo_actor("input");
            let write = |(path, state)| {
                let (from, to) = match state {
                    ControlState::Button(down) => (Value::Bool(!down), Value::Bool(down)),
                    ControlState::Axis(to) => (Value::F32(0.0), Value::F32(to)),
                    ControlState::Repeat => return None,
                };
                Some(Write { owner: owner.clone(), path, from, to, line: None, shares: Vec::new() })
            };
            let writes = input.iter().filter_map(InputMessage::control).filter_map(write).collect();
            self.observation.calls.push(Call { writes, ..self.blank_call(world, owner, Role::Input) });
        }
    }

    pub(super) fn end_trace(&mut self, world: &mut World) {
        self.catch_up(world, self.traces_all());
    }

    /// Brings the mirror up to date without attributing the changes to any system.
    pub fn update_whole_mirror(&mut self, world: &mut World) {
        self.tracked.refresh(world);
        self.mirror.count(world, &self.tracked, &ENGINE);
        self.mirror.scan(world, &self.tracked, None);
        self.is_uncounted = false;
        self.is_unscanned = false;
    }

    /// Whether this frame traces every system, and not one or none.
    fn traces_all(&self) -> bool {
        matches!(self.observation.level, Some(TraceLevel::Order | TraceLevel::Calls | TraceLevel::CallsAndDrawing))
    }

    /// Whether this frame traces the system at `index`.
    fn traces(&self, index: usize) -> bool {
        self.traces_all() || self.observation.level == Some(TraceLevel::At(self.systems.entries[index].facts.actor.id))
    }

    /// A call with no reads or writes yet. `sort`, `priority`, `list` and `flow` mean something only in tickscope's own
    /// loop.
    fn blank_call(&self, world: &World, task: Actor, role: Role) -> Call {
        Call {
            index: self.observation.calls.len(),
            task,
            role,
            dt: world.get_resource::<Time>().map_or(0, |time| flicks(time.delta_secs_f64())),
            step: self.step,
            ..Call::default()
        }
    }

    /// Updates the mirror with what has happened outside the individually observed systems. A full trace attributes
    /// that to the game's exclusive system if one is running, and otherwise to `bevy`. Unless `scans` is set, only
    /// spawns and despawns are looked for.
    fn catch_up(&mut self, world: &mut World, scans: bool) {
        if self.systems.is_live || !(self.is_uncounted || (scans && self.is_unscanned)) {
            return;
        }
        let mut call = match self.running {
            Some(index) => self.blank_call(world, self.systems.entries[index].facts.actor.clone(), Role::Game),
            None => self.blank_call(world, pseudo_actor(&ENGINE), Role::Engine),
        };
        self.update_mirror(world, &mut call, None, scans);
        // Bevy updates every message queue, which shows as a write that changes nothing.
        call.writes.retain(|write| !write.is_message());
        if self.traces_all() && !(call.writes.is_empty() && call.lifecycle.is_empty()) {
            self.add_call(call);
        }
    }

    /// Adds a call to the trace. What the game's own code has written inside one of the engine's calls is the work of
    /// the game's observers, and becomes a call of its own.
    fn add_call(&mut self, mut call: Call) {
        let is_the_games = |write: &mut Write| {
            call.role == Role::Engine && write.line.is_some_and(|line| self.mirror.places.is_the_games(line))
        };
        let writes: Vec<Write> = call.writes.extract_if(.., is_the_games).collect();
        if !writes.is_empty() {
            let task = Actor { kind: "observers".into(), ..pseudo_actor("observers") };
            let (reads, lifecycle) = (Vec::new(), Vec::new());
            self.observation.calls.push(Call { task, role: Role::Game, writes, reads, lifecycle, ..call.clone() });
        }
        self.observation.calls.push(Call { index: self.observation.calls.len(), ..call });
    }

    /// Updates the mirror and adds what has changed to `call`. With `within`, only what that system may write is
    /// examined. Unless `scans` is set, entities are only counted and named, and `call` is left as it is.
    fn update_mirror(&mut self, world: &mut World, call: &mut Call, within: Option<usize>, scans: bool) {
        self.tracked.refresh(world);
        let mirror = &mut self.mirror;
        let scope = within.and_then(|index| self.systems.entries[index].scope());
        let mut lifecycle =
            if scope.is_none() { mirror.count(world, &self.tracked, &call.task.name) } else { Lifecycle::default() };
        self.is_uncounted = false;
        self.is_unscanned = !scans;
        if !scans {
            return;
        }
        let mut changes = mirror.scan(world, &self.tracked, scope);
        for life in &mut lifecycle.all {
            if let LifecycleEvent::Spawned(actor, state) = life {
                *state = mirror.state(actor.id).unwrap_or_default();
                changes.writes.retain(|write| write.owner.id != actor.id);
            }
        }
        // A command may write a field that the system's body wrote too. The two become one write.
        let earlier = call.writes.len();
        for write in changes.writes {
            let is_the_same = |other: &&mut Write| other.owner.id == write.owner.id && other.path == write.path;
            match call.writes[..earlier].iter_mut().find(is_the_same) {
                Some(other) => {
                    other.to = write.to;
                    other.line = write.line;
                }
                None => call.writes.push(write),
            }
        }
        call.lines.life = call.lines.life.or(lifecycle.line);
        call.draws += u32::from(changes.used_rng);
        call.lifecycle.append(&mut lifecycle.all);
    }

    /// Whether this call is observed individually. That holds for the game's systems, and in a replay for the engine's
    /// that propagate transforms or may write tracked state. It must not depend on the trace level, because new
    /// entities get their ids whenever such a call is observed.
    pub(super) fn is_observed(&mut self, index: usize, phase: CallPhase) -> bool {
        let entry = &mut self.systems.entries[index];
        match entry.facts.role {
            SystemRole::Game => true,
            _ if phase == CallPhase::Commands || self.systems.is_live || self.library_loop.is_some() => false,
            SystemRole::Propagation => true,
            SystemRole::Library if entry.access.is_none() => true,
            _ => {
                // `writes_state` caches the answer, with the revision of the tracked types that it holds for.
                if entry.writes_state.0 != self.tracked.revision {
                    let mut components = self.tracked.components();
                    let writes = entry.scope().is_some_and(|scope| components.any(|it| scope.has_write(it.id)));
                    entry.writes_state = (self.tracked.revision, writes);
                }
                entry.writes_state.1
            }
        }
    }

    /// Brings the mirror up to the start of a call that is observed, and makes the experiments that are due then.
    pub(super) fn before_call(&mut self, world: &mut World, index: usize, phase: CallPhase) {
        // The systems that a library runs inside its own have not been observed.
        self.is_uncounted |= self.library_loop.is_some();
        self.catch_up(world, self.traces(index));
        let now = (self.systems.entries[index].facts.actor.id, self.step);
        let is_due = |it: &Change| matches!(it, Change::SetBefore { call, .. } if (call.actor, call.step) == now);
        while let Some(nth) = self.observation.changes.iter().position(is_due).filter(|_| phase == CallPhase::Body)
            && let Change::SetBefore { owner, path, value, .. } = self.observation.changes.remove(nth)
        {
            self.observation.set_failed |= self.mirror.set(world, owner, &path, &value).is_none();
            self.mirror.scan(world, &self.tracked, None);
        }
    }

    /// Takes the request, if there is one, to find the statements by which the system at `index` writes a field.
    pub(super) fn take_due_inspection(&mut self, index: usize) -> Option<Box<CallInspection>> {
        let now = (self.systems.entries[index].facts.actor.id, self.step);
        let is_due = |change: &Change| matches!(change, Change::Inspect(it) if (it.call.actor, it.call.step) == now);
        let nth = self.observation.changes.iter().position(is_due)?;
        if let Change::Inspect(inspection) = self.observation.changes.remove(nth) { Some(inspection) } else { None }
    }

    /// Updates the mirror after a call, and adds the call to the trace if it is traced. The effects of commands are
    /// merged into the call that queued them.
    pub(super) fn note_call(&mut self, world: &mut World, index: usize, phase: CallPhase, used_rng: bool) {
        let traces = self.traces(index);
        let facts = &self.systems.entries[index].facts;
        let role = match facts.role {
            SystemRole::Game => Role::Game,
            SystemRole::Propagation => Role::Render,
            _ => Role::Engine,
        };
        let mut call = self.blank_call(world, facts.actor.clone(), role);
        let earlier = self.last_calls.get(&index).copied().filter(|_| phase == CallPhase::Commands);
        if let Some(nth) = earlier {
            std::mem::swap(&mut call, &mut self.observation.calls[nth]);
        }
        call.draws += u32::from(used_rng);
        if std::mem::replace(&mut self.time_scale, time_scale(world)).to_bits() != self.time_scale.to_bits() {
            call.lifecycle.push(LifecycleEvent::Controlled("time_scale".into()));
        }
        self.update_mirror(world, &mut call, (phase == CallPhase::Body).then_some(index), traces);
        if let Some(nth) = earlier {
            self.observation.calls[nth] = call;
        } else if traces && phase == CallPhase::Body && (role != Role::Engine || !call.writes.is_empty()) {
            let entry = &self.systems.entries[index];
            let line = call.writes.iter().find_map(|write| write.line);
            call.lines.dt = line.filter(|_| entry.reads_time);
            if self.observation.level != Some(TraceLevel::Order) {
                let devices =
                    entry.devices.iter().map(|device| Source::Field(EntityId::declared("input"), device.clone()));
                let sources =
                    self.mirror.readable(world, &self.tracked, entry.access.as_ref()).into_iter().chain(devices);
                // The line of a read cannot be known, so that of the system's first write is given instead.
                call.reads = sources.map(|source| Read { source, buffered: false, line }).collect();
            }
            self.add_call(call);
            self.last_calls.insert(index, self.observation.calls.len() - 1);
        }
    }
}
