//! The probe is the hook that runs before and after each system: it seeds the random numbers, captures input and makes
//! checksums. In a replay it also traces what the system wrote (see `tracing.rs`), and skips or moves systems for the
//! experiments of `check`. The wrapper around each system calls `take_turn`, `enter` and `leave`. Whoever runs the
//! frame calls `begin_frame`, and collects the `FrameObservation` afterwards.
//!
//! *Tracked* components are those that count as the game's state, and the *mirror* is a copy of them as plain values. A
//! replay that is *learning* notes which of Bevy's systems the game needs, so that later replays can skip the rest.

use std::time::{Duration, Instant};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::{Entity, World};
use rustc_hash::FxHashMap;
use tickscope::engine_api::{Call, Change, Name, TraceLevel, hash_text, mix};

use super::delays::Elapsed;
use super::entity_ids::SpareAllocator;
use super::generators::GeneratorSearch;
use super::mirror::{self, Mirror};
use super::pruning::{self, ReplayPlan};
use super::systems::SystemList;
use super::tracked::{Form, Tracked, TrackedArchetype, TrackedComponent};
use super::{checksum, randomness, sounds};
use crate::bevy_version::SystemRole;
use crate::recording::{Capture, Checksum, ChecksumsOf, ControlState, InputMessage};

/// The name that stands for Bevy and the libraries, where none of their systems is singled out.
pub const ENGINE: Name = Name::new_static("bevy");

/// What to observe in one frame, and the results as they come in.
#[derive(Default)]
pub struct FrameObservation {
    /// The trace level. With `None`, no calls are traced.
    pub level: Option<TraceLevel>,
    /// The experiments for this frame. The probe makes [`Change::SetBefore`], [`Change::Skip`] and
    /// [`Change::Delay`], and ignores the rest.
    pub changes: Vec<Change>,
    /// Whether the game has exited, so that only Bevy's own systems run.
    pub is_after_exit: bool,
    /// The trace of the frame so far.
    pub calls: Vec<Call>,
    /// What to make checksums of, if any are wanted.
    pub sums_of: Option<ChecksumsOf>,
    pub sums: Vec<Checksum>,
    /// A system index and the time taken, for each call. They are measured only if this is `Some`.
    pub costs: Option<Vec<(usize, Duration)>>,
    /// The time spent on making checksums.
    pub checksum_time: Duration,
    /// The input that gamepads have sent.
    pub input_of_this_frame: Vec<InputMessage>,
    /// The input that the window has sent, and the sounds that have ended. The game sees these a frame later.
    pub input_of_the_next: Vec<InputMessage>,
    pub systems_run: u32,
    /// How many fixed steps have begun.
    pub steps: u32,
    /// Whether a field could not be set as `changes` asked, which makes the frame's results useless.
    pub set_failed: bool,
    /// The statements that wrote a field, if a `Change::Inspect` asked for them.
    pub inspection_result: Option<tickscope::engine_api::InspectionResult>,
}

/// The two parts of a system's work: running its function, and applying its commands later.
#[derive(Clone, Copy, PartialEq)]
pub enum CallPhase {
    Body,
    Commands,
}

/// What a system does when its place in its schedule comes.
pub enum TurnAction {
    Skip,
    /// It is postponed until the system with this index, in a later schedule, has run.
    WaitFor(usize),
    Run {
        /// The systems of later schedules that are to run now, ahead of it.
        preceded_by: Vec<usize>,
        /// Whether another system is declared to follow it, and must see its commands applied.
        is_awaited: bool,
    },
}

/// A call of a system that is under way. `enter` returns it, and `leave` takes it back.
pub struct OpenCall {
    index: usize,
    phase: CallPhase,
    /// Whether its writes are attributed to it, as `SystemProbe::is_observed` decides.
    is_observed: bool,
    /// Whether the system has blocked on an async task before, so that pending tasks should run first.
    pub waits_for_tasks: bool,
    /// When the system last ran, if it is to make up for frames that it was left out of.
    pub delayed_since: Option<Elapsed>,
    /// The change tick at the start of the call.
    since: Tick,
    began: Option<Instant>,
    /// The call that this one runs inside.
    outer: Option<usize>,
    /// For one of Bevy's systems, while a plan is being made: the world's `entity_summary` before the call.
    entity_summary: Option<(u32, u64)>,
    /// For the commands of a sound system: the entities that had a sound before them.
    sounds: Vec<Entity>,
}

/// All that the instrumentation knows about the game. One probe is shared by all the wrappers.
#[derive(Default)]
pub struct SystemProbe {
    pub systems: SystemList,
    pub tracked: Tracked,
    /// A copy of the game's state, for finding writes. In a live game it stays empty.
    pub mirror: Mirror,
    /// The reader of input messages. Only a live game uses it.
    pub capture: Capture,
    /// Present while a replay is learning what goes into a `ReplayPlan`.
    pub learning: Option<GeneratorSearch>,
    pub seed: u64,
    pub observation: FrameObservation,
    /// The index of the game's system that is running. After a panic, it is the system that failed.
    pub running: Option<usize>,
    /// The index of the innermost system that is running, whoever's it is.
    pub innermost: Option<usize>,
    pub frame: u64,
    /// The last frame that was run with checksums. Systems start to be skipped only in such frames, which prove that
    /// harmless.
    pub verified_frame: u64,
    /// The number of the fixed step that is under way, from 1.
    pub(super) step: Option<u32>,
    /// The exclusive system of a library that is running. The schedules that it runs count as part of its call.
    pub(super) library_loop: Option<usize>,
    /// The change tick at the start of the frame.
    frame_began: Tick,
    /// The clocks at the start of the frame.
    elapsed: Elapsed,
    /// The speed of game time after the last traced call, to see which system pauses the game.
    pub(super) time_scale: f64,
    /// Swapped in for systems that need a device, so that their entities do not shift the ids of the game's.
    spare_allocator: SpareAllocator,
    /// While learning: Bevy's systems whose commands were applied in this frame, by the change tick at that time.
    commands_applied: FxHashMap<u32, usize>,
    /// Whether an entity may have been spawned or despawned since the mirror was last updated.
    pub(super) is_uncounted: bool,
    /// Whether a value may have changed since the mirror was last updated.
    pub(super) is_unscanned: bool,
    /// By system index, the place in the trace of its last call in this frame. What its commands do is added there.
    pub(super) last_calls: FxHashMap<usize, usize>,
}

impl SystemProbe {
    /// Starts observing a frame, which has been given `input`.
    pub fn begin_frame(&mut self, world: &mut World, observation: FrameObservation, input: &[InputMessage]) {
        self.observation = observation;
        self.elapsed = Elapsed::of(world);
        // `just_pressed` lasts for one frame, so no system can be left out of a frame that has a press.
        if input.iter().filter_map(InputMessage::control).any(|(_, state)| matches!(state, ControlState::Button(_))) {
            self.observation.changes.retain(|change| !matches!(change, Change::Delay(_)));
        }
        self.step = None;
        self.running = None;
        self.innermost = None;
        self.library_loop = None;
        self.frame += 1;
        self.spare_allocator.swap(world);
        self.frame_began = world.increment_change_tick();
        randomness::seed_this_thread(mix(self.seed, self.frame));
        self.begin_trace(world, input);
    }

    pub fn end_frame(&mut self, world: &mut World) {
        self.end_trace(world);
        self.spare_allocator.swap(world);
        // Only the game's systems get checksums, so add one for what physics and animation have moved.
        if self.observation.sums_of == Some(ChecksumsOf::Fields) {
            let began = Instant::now();
            self.tracked.refresh(world);
            let is_a_transform = |_: &TrackedArchetype, component: &TrackedComponent| component.form == Form::Transform;
            let sums = checksum::by_field(world, &self.tracked, &ENGINE, self.frame_began, is_a_transform);
            self.observation.sums.extend(sums);
            self.observation.checksum_time += began.elapsed();
        }
        if let Some(search) = &mut self.learning {
            search.sample(world, &self.tracked);
            pruning::note_insertions(world, &mut self.systems, &std::mem::take(&mut self.commands_applied));
        }
    }

    /// Stops learning, and returns what the frames so far have taught.
    pub fn plan(&mut self, world: &World) -> ReplayPlan {
        let is_drawless = |index: &usize| {
            let entry = &self.systems.entries[*index];
            entry.facts.has_run && entry.randomness.iter().all(|stream| stream.calls_that_drew == 0)
        };
        ReplayPlan {
            needed_until: pruning::needed_until(world, &self.systems, &self.tracked),
            drawless: (0..self.systems.entries.len()).filter(is_drawless).collect(),
            generators: self.learning.take().unwrap_or_default().found(),
        }
    }

    /// Applies what an earlier replay has learned: which systems to skip, and which never use random numbers.
    pub fn follow(&mut self, plan: ReplayPlan) {
        for (index, entry) in self.systems.entries.iter_mut().enumerate() {
            entry.needed_until = plan.needed_until.get(index).copied().unwrap_or(pruning::ALWAYS);
            entry.randomness.iter_mut().for_each(|stream| stream.is_drawless = plan.drawless.contains(&index));
        }
        self.verified_frame = self.frame;
        self.tracked.set_generators(plan.generators);
    }

    /// Decides what the system at `index` does, now that its place in its schedule has come.
    pub fn take_turn(&mut self, index: usize) -> TurnAction {
        let entry = &mut self.systems.entries[index];
        if entry.needed_until < self.verified_frame {
            return TurnAction::Skip;
        }
        let (id, role) = (entry.facts.actor.id, entry.facts.role);
        let runs_in_every_frame =
            std::mem::replace(&mut entry.last_turn, self.frame) + 1 == self.frame && self.step.is_none();
        let delays_it = |change: &Change| matches!(change, Change::Delay(name) if *name == entry.facts.actor.name);
        if runs_in_every_frame && self.observation.changes.iter().any(delays_it) {
            entry.delayed_since.get_or_insert(self.elapsed);
            return TurnAction::Skip;
        }
        let is_over = self.observation.is_after_exit && matches!(role, SystemRole::Game | SystemRole::Library);
        if is_over || self.observation.changes.iter().any(|change| matches!(change, Change::Skip(it) if *it == id)) {
            return TurnAction::Skip;
        }
        let entries = &self.systems.entries;
        let has_run = |system: usize| {
            let (frame, step) = entries[system].last_call;
            frame == self.frame && (self.step.is_none() || step == self.step)
        };
        let mut preceded_by = Vec::new();
        let mut is_awaited = false;
        // An order that spans two schedules cannot be built into either, so it is kept here, by moving a call.
        for [first, second] in self.systems.declared_moves() {
            is_awaited |= first == index;
            // A system that must precede a fixed one runs just before the fixed loop, and not at its own place.
            if entries[second].facts.is_fixed() && !entries[first].facts.is_fixed() {
                if first == index && has_run(index) {
                    return TurnAction::Skip;
                }
                // Its run conditions cannot be asked here, so it runs if they held in the last frame.
                let is_due = entries[first].last_turn + 1 == self.frame && !preceded_by.contains(&first);
                if role == SystemRole::FixedLoop && is_due {
                    preceded_by.push(first);
                }
            } else if second == index && entries[first].label != entries[index].label && !has_run(first) {
                return TurnAction::WaitFor(first);
            }
        }
        TurnAction::Run { preceded_by, is_awaited }
    }

    /// How many tracked entities there are, and a number that changes when one of them gains or loses a component.
    fn entity_summary(&mut self, world: &World) -> (u32, u64) {
        self.tracked.refresh(world);
        let sizes = self.tracked.archetypes.iter().map(|archetype| world.archetypes()[archetype.id].len());
        sizes.fold((0, 0), |(count, hash), size| (count + size, mix(hash, size.into())))
    }

    /// Learns from a call of one of Bevy's systems, which began when the world had this `entity_summary`.
    fn learn_from(&mut self, world: &mut World, call: &OpenCall, (count_before, shape_before): (u32, u64)) {
        let (count, shape) = self.entity_summary(world);
        // Commands that run no observer leave the change tick as it is, and write nothing that the game's code does.
        let may_have_written = call.is_observed || world.read_change_tick().get() != call.since.get() + 1;
        let entry = &mut self.systems.entries[call.index];
        if count != count_before || (may_have_written && self.tracked.has_changed(world, call.since)) {
            entry.last_changed_the_game = self.frame;
        }
        if call.phase == CallPhase::Commands {
            entry.has_touched_the_game |= shape != shape_before || entry.last_changed_the_game > 0;
            let ticks = call.since.get() + 1..=world.increment_change_tick().get();
            self.commands_applied.extend(ticks.map(|tick| (tick, call.index)));
        }
    }

    /// Prepares for a system's body or commands to run.
    pub fn enter(&mut self, world: &mut World, index: usize, phase: CallPhase) -> OpenCall {
        let is_observed = self.is_observed(index, phase);
        let role = self.systems.entries[index].facts.role;
        if phase == CallPhase::Body && self.systems.entries[index].gets_fresh_transforms {
            mirror::propagate_now(world);
            self.is_unscanned = true;
        }
        if is_observed {
            self.before_call(world, index, phase);
        }
        let is_learning =
            self.learning.is_some() && role == SystemRole::Engine && (is_observed || phase == CallPhase::Commands);
        let entity_summary = is_learning.then(|| self.entity_summary(world));
        let since = if is_observed || is_learning { world.increment_change_tick() } else { Tick::default() };
        let entry = &mut self.systems.entries[index];
        let mut sounds = Vec::new();
        match role {
            SystemRole::Game => {
                self.running = Some(index);
                let stream = mix(self.seed, hash_text(&entry.facts.actor.name) ^ phase as u64);
                entry.randomness[phase as usize].seed_call(stream);
            }
            // A system with no declared access is exclusive, as is the one in which a physics plugin runs its schedule.
            SystemRole::Library if is_observed && entry.access.is_none() => self.library_loop = Some(index),
            SystemRole::FixedStep if phase == CallPhase::Body => {
                self.observation.steps += 1;
                self.step = Some(self.observation.steps);
            }
            // Discard the messages that the game itself has sent so far, since it sends them again in a replay.
            SystemRole::Pads | SystemRole::Window if self.systems.is_live => drop(self.capture.messages(world)),
            SystemRole::Audio if phase == CallPhase::Commands => sounds = sounds::playing(world),
            _ => {}
        }
        if role.needs_a_device() {
            self.spare_allocator.swap(world);
        }
        // An exclusive system may spawn or despawn, and then run other systems before it returns.
        self.is_uncounted |= entry.access.is_none();
        OpenCall {
            index,
            phase,
            is_observed,
            waits_for_tasks: entry.waits_for_tasks,
            delayed_since: entry.delayed_since.take_if(|_| phase == CallPhase::Body),
            since,
            began: (self.observation.costs.is_some() && phase == CallPhase::Body).then(Instant::now),
            outer: self.innermost.replace(index),
            entity_summary,
            sounds,
        }
    }

    /// Finishes the call that `enter` began. `has_run` is false if Bevy skipped the system because one of its
    /// parameters, such as a `Single`, was missing.
    pub fn leave(&mut self, world: &mut World, call: &OpenCall, has_run: bool) {
        let &OpenCall { index, phase, is_observed, since, began, outer, entity_summary, .. } = call;
        if let Some((costs, began)) = self.observation.costs.as_mut().zip(began.filter(|_| has_run)) {
            costs.push((index, began.elapsed()));
        }
        self.innermost = outer;
        self.library_loop.take_if(|system| *system == index);
        self.observation.systems_run += 1;
        if let Some(entity_summary) = entity_summary {
            self.learn_from(world, call, entity_summary);
        }
        let entry = &mut self.systems.entries[index];
        let role = entry.facts.role;
        entry.facts.has_run |= has_run && phase == CallPhase::Body;
        entry.last_call = (self.frame, self.step);
        if role.needs_a_device() {
            self.spare_allocator.swap(world);
        }
        let mut used_rng = false;
        match role {
            SystemRole::Game => {
                used_rng = entry.randomness[phase as usize].finish_call();
                // Run conditions, observers and libraries draw from what is left, which must not repeat.
                let stream = hash_text(&entry.facts.actor.name) ^ phase as u64 ^ u64::from(self.observation.steps) << 1;
                randomness::seed_this_thread(mix(mix(self.seed, self.frame), stream));
            }
            SystemRole::FixedStep => self.step = None,
            SystemRole::Pads if self.systems.is_live => {
                self.observation.input_of_this_frame.extend(self.capture.messages(world));
            }
            SystemRole::Window if self.systems.is_live => {
                self.observation.input_of_the_next.extend(self.capture.messages(world));
            }
            SystemRole::Audio if !call.sounds.is_empty() => {
                let left = sounds::playing(world);
                let ended = call.sounds.iter().filter(|entity| !left.contains(entity));
                self.observation.input_of_the_next.extend(ended.map(|entity| InputMessage::SoundEnded(*entity)));
            }
            _ => {}
        }
        if !is_observed {
            self.is_uncounted |= phase == CallPhase::Commands || entry.access.is_none();
            self.is_unscanned |= self.is_uncounted;
            return;
        }
        if role == SystemRole::Game {
            self.add_checksums(world, index, phase, since);
        }
        if !self.systems.is_live && has_run {
            self.note_call(world, index, phase, used_rng);
        }
        self.running = None;
    }

    /// Adds the checksums of what one of the game's systems has written since the tick `since`, if any are wanted.
    fn add_checksums(&mut self, world: &World, index: usize, phase: CallPhase, since: Tick) {
        let Some(sums_of) = self.observation.sums_of else { return };
        let began = Instant::now();
        self.tracked.refresh(world);
        let entry = &self.systems.entries[index];
        let scope = entry.scope().filter(|_| phase == CallPhase::Body);
        let name = &entry.facts.actor.name;
        let may_write = |_: &TrackedArchetype, it: &TrackedComponent| scope.is_none_or(|scope| scope.has_write(it.id));
        // A resource that only this system touches may hold a timing, and shows in its other writes anyway.
        let includes = |archetype: &TrackedArchetype, it: &TrackedComponent| {
            may_write(archetype, it) && !(archetype.is_resource && scope.is_some() && self.systems.is_unshared(it.id))
        };
        let sums = &mut self.observation.sums;
        match sums_of {
            ChecksumsOf::Calls => sums.push(checksum::by_call(world, &self.tracked, name, since, may_write)),
            ChecksumsOf::Fields => sums.extend(checksum::by_field(world, &self.tracked, name, since, includes)),
        }
        self.observation.checksum_time += began.elapsed();
    }
}
