//! Implements [`Engine`] for a `GameCopy`, so that the commands and the editor can step and inspect a Bevy game as they
//! do a game on tickscope's own loop. A `GameCopy` is the game at one frame, in a replay process. `open` is where a
//! command gets its first.
//!
//! The trait's words are those of that loop: a *task* is a system here, a *call* is one run of it, and a *probe*
//! collects the calls of a frame. An `Actor` names an entity, a resource or a system. What Bevy lacks, such as scenes
//! and update tiers, gets a neutral value. A state is an `(Actor, Value)` pair.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use tickscope::engine_api::{
    self, Abilities, Actor, Call, CallStatus, Case, Departure, Edit, Engine, EntityId, EntityInfo, Flicks, FrameOutput,
    FrameStats, KindOutline, LifecycleEvent, Line, Name, Opened, Outline, Ownership, Picture, Place, Probe, Progress,
    Relation, Result, Simulation, Subject, SystemRow, TaskCost, Timers, TraceLevel, Value, hash_text, mix, seconds,
};
use tickscope::{Clock, Kinds, Scene, Tier};

use super::copy::{GameCopy, Measure, SortedStates};
use super::cost;
use super::game::RecordedGame;
use super::journal::{journal_of, recording_of};
use super::running::StatesById;
use super::subject::BevySubject;
use crate::instrumentation::{Placed, SystemFacts};
use crate::protocol::{ReplayEdit, ReplayRequest};
use crate::recording::{self, BevyRecording};

/// Opens a recording. Without one, the game starts by itself and gets no input.
pub fn open(path: Option<&Path>) -> Result<Opened> {
    match path {
        Some(path) => opened(recording::read(path)?, true),
        None => opened(BevyRecording::new(0), false),
    }
}

fn opened(recording: BevyRecording, is_recording: bool) -> Result<Opened> {
    let journal = journal_of(&recording, recording.last());
    let world = Simulation::new(GameCopy::start(RecordedGame::new(Arc::new(RwLock::new(recording))))?);
    // A Bevy game has no scene. An empty one carries the findings that are allowed.
    let recording = engine_api::Recording { start: Scene::new(&Kinds::new()), journal, checkpoints: Vec::new() };
    Ok(Opened { recording, is_recording, world, damage: None, drops: None })
}

impl GameCopy {
    /// Fills in what the editor's graphs show of the frame that has just run.
    fn note_statistics(&mut self, real_dt: Flicks) {
        let timing = self.timing;
        self.output.stats = FrameStats {
            frame: self.frame,
            time: timing.time,
            real_dt,
            clamped_dt: real_dt.min(timing.longest_frame),
            dt: timing.dt,
            steps: timing.steps,
            ..FrameStats::default()
        };
        let systems =
            self.costs.iter().filter_map(|(index, cost)| Some((self.description.systems.get(*index)?, *cost)));
        self.origin.game.note_schedules(self.frame, systems.clone().map(|(system, _)| &system.schedule));
        if let Some(costs) = &mut self.output.costs {
            costs.clear();
            for (SystemFacts { actor, .. }, cost) in systems.filter(|(system, _)| system.belongs_to_game()) {
                costs.push(TaskCost { id: actor.id, name: actor.name.clone(), fixed: false, cost });
            }
        }
    }

    /// The time that each of `calls`, from the last frame, took.
    fn times_of(&self, calls: &[Call]) -> Vec<(Actor, engine_api::Hook, Duration)> {
        let id_of = |index: usize| self.description.systems.get(index).map(|system| system.actor.id);
        let mut unclaimed = self.costs.clone();
        let time = |call: &Call| {
            let place = unclaimed.iter().position(|(index, _)| id_of(*index) == Some(call.task.id));
            (call.task.clone(), call.hook, place.map_or(Duration::ZERO, |place| unclaimed.remove(place).1))
        };
        calls.iter().map(time).collect()
    }
}

/// Applies the writes, spawns and despawns of `calls` to `states`. A replay cannot stop between two systems, so this is
/// how the state partway through a frame is shown.
fn states_after(mut states: StatesById, calls: &[Call]) -> StatesById {
    for call in calls {
        for life in &call.lifecycle {
            match life {
                LifecycleEvent::Spawned(actor, state) => {
                    states.insert(actor.id, Arc::new((actor.clone(), state.clone())));
                }
                LifecycleEvent::Killed(actor) => drop(states.remove(&actor.id)),
                LifecycleEvent::Controlled(_) => {}
            }
        }
        // Writes whose values cannot be seen, as to a type without `Reflect`, are left out.
        for write in call.writes.iter().filter(|write| write.unseen_words().is_none()) {
            if let Some(state) = states.get_mut(&write.owner.id) {
                Arc::make_mut(state).1.set(&write.path, write.to.clone());
            }
        }
    }
    states
}

impl AsMut<dyn Engine> for GameCopy {
    fn as_mut(&mut self) -> &mut dyn Engine {
        self
    }
}

impl Engine for GameCopy {
    fn abilities(&self) -> Abilities {
        Abilities {
            copies_quickly: !self.game().has_refused_to_copy.load(Ordering::Relaxed),
            has_ambiguous_order: true,
            has_pictures: true,
            ..Abilities::default()
        }
    }

    fn copy(&self) -> Simulation {
        Simulation::new(self.clone())
    }

    fn bytes_beyond(&self, _: Option<&Simulation>) -> usize {
        /// The bytes that a fork is assumed to take. It holds the pages written since the last fork, which in Bevy's
        /// examples come to about this much.
        const OF_A_FORK: usize = 2 << 20;
        OF_A_FORK
    }

    fn apply(&mut self, edit: &Edit) -> Result<()> {
        self.take_edit(edit)
    }

    fn replay(&mut self, real_dt: Flicks, probe: Option<&mut Probe>) -> Result<()> {
        let level = probe.as_ref().map_or(TraceLevel::Nothing, |probe| {
            if probe.wants_reads() { TraceLevel::Calls } else { TraceLevel::Order }
        });
        let is_timed = probe.as_ref().is_some_and(|probe| probe.times.is_some());
        // The debugger may want to stop after some calls. The whole frame runs anyway, so the earlier states are kept.
        let stop = probe.as_ref().and_then(|probe| probe.stop_at()).map(|calls| (calls, self.listing().by_id.clone()));
        let measure = if is_timed || self.output.costs.is_some() { Measure::Costs } else { Measure::Nothing };
        let inspection = probe
            .as_ref()
            .and_then(|probe| probe.inspection.clone())
            .map(|inspection| engine_api::Change::Inspect(Box::new(inspection)));
        let mut reply = self.run_frame(real_dt, inspection.as_slice(), level, measure);
        self.note_statistics(real_dt);
        // A stop after the last call is just the frame's end, unless the frame failed there.
        let stop = stop
            .filter(|(calls, _)| *calls < reply.calls.len() || (*calls == reply.calls.len() && self.failure.is_some()));
        if let Some((calls, before)) = &stop {
            reply.calls.truncate(*calls);
            self.listing = SortedStates::new(states_after(before.clone(), &reply.calls)).into();
        }
        if let Some(probe) = probe {
            probe.times = is_timed.then(|| self.times_of(&reply.calls));
            probe.tally.nanoseconds_elsewhere += cost::of_frame(&reply, level);
            probe.inspection_result = reply.inspection_result;
            probe.take_in(reply.calls);
        }
        if stop.is_some() {
            return Ok(());
        }
        if let Some(failure) = &self.failure {
            return Err(failure.error.clone());
        }
        self.render();
        Ok(())
    }

    fn reseed(&mut self, salt: u64) {
        // If the process has died or hung, the next frame reports that.
        let _ = self.change(ReplayEdit::Reseed(salt));
    }

    fn render(&mut self) {
        let mut output = std::mem::take(&mut self.output);
        output.draw_with(|| {
            let positions: Vec<Placed> = self.ask(&ReplayRequest::Positions).unwrap_or_default();
            positions.into_iter().map(|Placed { actor, at, .. }| (actor.id, engine_api::dot(at, &actor.name))).collect()
        });
        self.output = output;
    }

    fn picture(&self) -> Option<Arc<Picture>> {
        self.picture.get_or_init(|| self.with_replay(|replay| replay.picture()).flatten().ok().map(Arc::new)).clone()
    }

    fn output(&self) -> &FrameOutput {
        &self.output
    }

    fn output_mut(&mut self) -> &mut FrameOutput {
        &mut self.output
    }

    fn culprit(&self) -> Option<Actor> {
        self.failure.as_ref()?.actor.clone()
    }

    fn departure(&self) -> Option<Departure> {
        self.game().departure.lock().clone()
    }

    fn frame(&self) -> u64 {
        self.frame
    }

    fn time(&self) -> Flicks {
        self.timing.time
    }

    fn clock(&self) -> Clock {
        let mut clock = Clock::default();
        clock.fps = self.game().usual_fps;
        clock.fixed_hz = 1.0 / seconds(self.timing.fixed_step);
        clock.max_dt = Some(seconds(self.timing.longest_frame));
        clock.time_scale = self.timing.time_scale;
        clock
    }

    fn timers(&self) -> Timers {
        Timers { clock: self.clock(), alpha: self.timing.alpha, steps: self.timing.steps, ..Timers::default() }
    }

    fn outline(&self) -> Outline {
        let names: BTreeSet<&Name> = self.listing().by_id.values().map(|state| &state.0.kind).collect();
        let kind = |name: &Name| KindOutline { name: name.clone(), is_task: false, is_entity: true, source: None };
        Outline { kinds: names.into_iter().map(kind).collect(), helpers: Name::default() }
    }

    fn entity_count(&self) -> usize {
        self.listing().order.len()
    }

    fn ids(&self) -> Vec<EntityId> {
        self.listing().order.clone()
    }

    fn named(&self, name: &str) -> Option<EntityId> {
        let entities = self.listing().by_id.values().map(|state| &state.0);
        let mut all = entities.chain(self.description.systems.iter().map(|system| &system.actor));
        all.find(|actor| actor.name == name).map(|actor| actor.id)
    }

    fn members(&self, stem: &str) -> Vec<EntityId> {
        let SortedStates { by_id, order } = self.listing();
        let pattern = format!("{stem}*");
        order.iter().copied().filter(|id| by_id[id].0.answers_to(&pattern)).collect()
    }

    fn actor(&self, id: EntityId) -> Option<Actor> {
        let system = || self.description.systems.iter().map(|system| &system.actor).find(|actor| actor.id == id);
        self.listing().by_id.get(&id).map(|state| &state.0).or_else(system).cloned()
    }

    fn entity(&self, id: EntityId) -> Option<EntityInfo> {
        let actor = self.listing().by_id.get(&id)?.0.clone();
        Some(EntityInfo { actor, tier: Tier::High, sort: None, enabled: true, dying: false })
    }

    /// A system's `Local`s are private, so it shows no fields.
    fn state(&self, id: EntityId) -> Option<Value> {
        let of_a_system = || self.actor(id).map(|_| Value::Struct(Vec::new()));
        self.listing().by_id.get(&id).map(|state| state.1.clone()).or_else(of_a_system)
    }

    fn states(&self) -> Box<dyn Iterator<Item = (Actor, Value)> + '_> {
        let SortedStates { by_id, order } = self.listing();
        Box::new(order.iter().map(|id| (*by_id[id]).clone()))
    }

    fn relations(&self) -> Option<Arc<[Relation]>> {
        let fetch = || {
            let told: FxHashMap<EntityId, (Option<EntityId>, Ownership)> =
                self.ask(&ReplayRequest::Relations).unwrap_or_default();
            let SortedStates { by_id, order } = self.listing();
            // Partway through a frame, or once the process has died, the listing is not what the process has.
            let relation = |id: &EntityId| {
                let (parent, ownership) = told.get(id).copied().unwrap_or((None, Ownership::Game));
                let parent = parent.filter(|parent| by_id.contains_key(parent));
                Relation { id: *id, kind: by_id[id].0.kind.clone(), parent, ownership }
            };
            order.iter().map(relation).collect()
        };
        Some(self.relations.get_or_init(fetch).clone())
    }

    fn systems(&self) -> Option<Vec<SystemRow>> {
        let description = &*self.description;
        let systems = &description.systems;
        let mut costs = FxHashMap::<usize, Duration>::default();
        for (index, cost) in &self.costs {
            *costs.entry(*index).or_default() += *cost;
        }
        let row = |index: &usize| {
            let pairs = description.ambiguous.iter().filter(|pair| pair.contains(index));
            let others = pairs.map(|[first, second]| if first == index { second } else { first });
            SystemRow {
                actor: systems[*index].actor.clone(),
                schedule: systems[*index].schedule.clone(),
                cost: costs.get(index).copied(),
                belongs_to_game: systems[*index].belongs_to_game(),
                ambiguous_with: others.map(|other| systems[*other].actor.name.clone()).collect(),
                turn: CallStatus::None,
            }
        };
        let order_of = |schedule: Name| {
            let is_in_schedule =
                |order: &&Vec<usize>| order.first().is_some_and(|first| systems[*first].schedule == schedule);
            description.schedule_orders.iter().find(is_in_schedule)
        };
        Some(self.game().schedules_near(self.frame).into_iter().filter_map(order_of).flatten().map(row).collect())
    }

    fn hash(&self) -> Result<u64> {
        let mut states: Vec<&(Actor, Value)> = self.listing().by_id.values().map(|state| &**state).collect();
        states.sort_by_key(|(actor, _)| &actor.name);
        Ok(states.into_iter().fold(0, |hash, (actor, state)| state.hash(mix(hash, hash_text(&actor.name)))))
    }

    fn place(&self, line: Line) -> Option<Place> {
        self.game().places.lock().get(&line).cloned()
    }

    fn subject<'a>(&self, case: &'a Case, progress: &Progress) -> Result<Box<dyn Subject + 'a>> {
        Ok(Box::new(BevySubject::play(self.clone(), case, progress)?))
    }

    /// The buttons for the bot of `--explore` to press. A system reads a whole device, so these are the ones that the
    /// player used, and those that most games use.
    fn buttons_behind(&self, device: &Name) -> Vec<Name> {
        self.game().likely_buttons(device)
    }

    fn start_over(&self, _: &Scene) -> Result<Simulation> {
        Ok(Simulation::new(Self::before_the_first_frame(self.origin.clone())))
    }

    fn write_recording(&self, recording: &engine_api::Recording) -> Result<String> {
        recording::to_text(&recording_of(&recording.journal, self.game())?)
    }

    fn read_recording(&self, text: &str, _: &Scene) -> Result<Opened> {
        opened(recording::parse("", text)?, true)
    }
}
