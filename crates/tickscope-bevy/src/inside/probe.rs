//! What is done before and after each system: seeding it, and noting what it wrote.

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

/// What a frame is asked for, and what it gives.
#[derive(Default)]
pub struct FrameObservation {
    /// `None` records no call.
    pub look: Option<TraceLevel>,
    /// [`Change::SetBefore`] and [`Change::Skip`].
    pub changes: Vec<Change>,
    pub calls: Vec<Call>,
    /// Each is made only if it is there. The numbers are those of the roster.
    pub sums: Option<Vec<(usize, u16)>>,
    pub costs: Option<Vec<(usize, Duration)>>,
    /// The time that the sums took.
    pub summing: Duration,
    /// What the pads' systems sent, and what the window's did.
    pub captured: [Vec<InputMessage>; 2],
    pub systems_run: u32,
    pub steps: u32,
    /// A field could not be set as it was asked.
    pub is_spoilt: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Body,
    Commands,
}

/// A call that is under way.
pub struct OpenCall {
    index: usize,
    phase: Phase,
    is_notable: bool,
    since: Tick,
    began: Option<Instant>,
}

#[derive(Default)]
pub struct SystemProbe {
    pub roster: SystemList,
    pub tracked: Tracked,
    /// Only a replay has the first, and only a live game the second.
    pub mirror: Option<Mirror>,
    pub capture: Option<Capture>,
    pub seed: u64,
    pub watching: FrameObservation,
    /// The game's system that is running, or that failed.
    pub running: Option<usize>,
    step: Option<u32>,
    frame: u64,
    /// Since the mirror last looked, an entity may have come or gone; a value may have changed.
    is_uncounted: bool,
    is_unscanned: bool,
    /// Each system's last call in this frame, to which its commands belong.
    last_calls: FxHashMap<usize, usize>,
}

fn stand_in(name: &str) -> Actor {
    Actor { id: EntityId::declared(name), name: name.into(), kind: "".into(), is_task: true }
}

impl SystemProbe {
    pub fn begin_frame(&mut self, world: &mut World, watching: FrameObservation, input: &[InputMessage]) {
        (self.watching, self.step, self.running) = (watching, None, None);
        self.last_calls.clear();
        self.frame += 1;
        (self.is_uncounted, self.is_unscanned) = (true, true);
        if self.watching.look.is_some() {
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

    /// Brings the mirror up to date, and puts nothing down to anyone.
    pub fn look_at_all(&mut self, world: &mut World) {
        self.tracked.refresh(world);
        if let Some(mirror) = &mut self.mirror {
            mirror.count(world, &self.tracked, &"bevy".into());
            mirror.scan(world, &self.tracked, None);
        }
        (self.is_uncounted, self.is_unscanned) = (false, false);
    }

    fn records_all(&self) -> bool {
        matches!(self.watching.look, Some(TraceLevel::Order | TraceLevel::Calls | TraceLevel::CallsAndDrawing))
    }

    fn records(&self, index: usize) -> bool {
        self.records_all() || self.watching.look == Some(TraceLevel::At(self.roster.entries[index].facts.actor.id))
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

    /// Takes in what has happened outside the systems that are looked at one by one. That is the doing of Bevy's own
    /// commands and exclusive systems, or of the game's exclusive system that is running.
    fn catch_up(&mut self, world: &mut World, scans: bool) {
        if self.mirror.is_none() || !(self.is_uncounted || (scans && self.is_unscanned)) {
            return;
        }
        let who = self.running.map_or_else(|| stand_in("bevy"), |index| self.roster.entries[index].facts.actor.clone());
        let mut call = self.blank_call(world, who, Role::Game);
        self.look(world, &mut call, None, scans);
        // Bevy ages every message queue.
        call.writes.retain(|write| write.from != write.to);
        if self.records_all() && !(call.writes.is_empty() && call.lives.is_empty()) {
            self.watching.calls.push(call);
        }
    }

    /// Adds what has changed to `call`. Only what the system `within` may write is looked at.
    fn look(&mut self, world: &mut World, call: &mut Call, within: Option<usize>, scans: bool) {
        self.tracked.refresh(world);
        let Some(mirror) = &mut self.mirror else { return };
        let scope = within.and_then(|index| self.roster.entries[index].scope());
        let mut lives =
            if scope.is_none() { mirror.count(world, &self.tracked, &call.task.name) } else { Lives::default() };
        (self.is_uncounted, self.is_unscanned) = (false, !scans);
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

    /// Whether it is looked at by itself. That must not depend on what a frame is asked for, since entities are named
    /// whenever one is.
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

    pub fn skips(&self, index: usize) -> bool {
        let id = self.roster.entries[index].facts.actor.id;
        self.watching.changes.iter().any(|change| matches!(change, Change::Skip(own) if *own == id))
    }

    pub fn enter(&mut self, world: &mut World, index: usize, phase: Phase) -> OpenCall {
        let (is_notable, duty) = (self.is_notable(index, phase), self.roster.entries[index].facts.duty());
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
                entry.dice[phase as usize].deal(mix(self.seed, hash_text(&entry.facts.actor.name) ^ phase as u64));
            }
            SystemRole::FixedStep if phase == Phase::Body => {
                self.watching.steps += 1;
                self.step = Some(self.watching.steps);
            }
            // What the game has sent itself, it sends again in a replay.
            SystemRole::Pads | SystemRole::Window => drop(self.capture.as_mut().map(|capture| capture.messages(world))),
            _ => {}
        }
        // It may run other systems, after changes of its own.
        self.is_uncounted |= entry.access.is_none();
        let began = (self.watching.costs.is_some() && phase == Phase::Body).then(Instant::now);
        OpenCall { index, phase, is_notable, since, began }
    }

    fn set_fields(&mut self, world: &mut World, index: usize, phase: Phase) {
        let id = self.roster.entries[index].facts.actor.id;
        let is_due = |change: &Change| matches!(change, Change::SetBefore { call, .. } if (call.actor, call.step) == (id, self.step));
        while let Some(nth) = self.watching.changes.iter().position(is_due).filter(|_| phase == Phase::Body)
            && let (Change::SetBefore { owner, path, value, .. }, Some(mirror)) =
                (self.watching.changes.remove(nth), &mut self.mirror)
        {
            self.watching.is_spoilt |= mirror.set(world, owner, &path, &value).is_none();
            mirror.scan(world, &self.tracked, None);
        }
    }

    /// A system has not run if one of its parameters, such as a `Single`, was missing.
    pub fn leave(&mut self, world: &mut World, ticket: &OpenCall, has_run: bool) {
        let &OpenCall { index, phase, is_notable, since, began } = ticket;
        self.watching
            .costs
            .iter_mut()
            .zip(began.filter(|_| has_run))
            .for_each(|(costs, began)| costs.push((index, began.elapsed())));
        let entry = &mut self.roster.entries[index];
        let (duty, within) = (entry.facts.duty(), (phase == Phase::Body).then_some(index));
        entry.facts.has_run |= has_run && phase == Phase::Body;
        entry.last_frame = self.frame;
        self.watching.systems_run += 1;
        let has_drawn = duty == SystemRole::Game && entry.dice[phase as usize].collect();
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

    fn note_call(&mut self, world: &mut World, index: usize, phase: Phase, has_drawn: bool) {
        let (records, facts) = (self.records(index), &self.roster.entries[index].facts);
        let (duty, role) = (facts.duty(), if facts.is_propagation() { Role::Render } else { Role::Game });
        let mut call = self.blank_call(world, facts.actor.clone(), role);
        let earlier = self.last_calls.get(&index).copied().filter(|_| phase == Phase::Commands);
        earlier.inspect(|nth| std::mem::swap(&mut call, &mut self.watching.calls[*nth]));
        call.draws += u32::from(has_drawn);
        self.look(world, &mut call, (phase == Phase::Body).then_some(index), records);
        if let Some(nth) = earlier {
            self.watching.calls[nth] = call;
        } else if records && phase == Phase::Body && (duty != SystemRole::Engine || !call.writes.is_empty()) {
            let (entry, line) = (&self.roster.entries[index], call.writes.iter().find_map(|write| write.line));
            call.lines.dt = line.filter(|_| entry.reads_time);
            if let Some(mirror) = self.mirror.as_ref().filter(|_| self.watching.look != Some(TraceLevel::Order)) {
                let devices =
                    entry.devices.iter().map(|device| Source::Field(EntityId::declared("input"), device.clone()));
                let sources = mirror.readable(world, &self.tracked, entry.access.as_ref()).into_iter().chain(devices);
                // A read leaves no trace, so the system's first write stands for its place.
                call.reads = sources.map(|source| Read { source, buffered: false, line }).collect();
            }
            self.last_calls.insert(index, call.index);
            self.watching.calls.push(call);
        }
    }
}
