//! Turns a world back into plain data (a `Setup`) for saves, and hashes its state so that a replay can be compared with
//! the run that was recorded.
//!
//! The `running` fields are those that a save has and a scene (a level file) lacks. A *task* is code that runs at a set
//! place in the frame, and a *slot* is its index in the schedule. An *origin* holds the unique name (the *lineage*)
//! from which an entity's or a task's id is made, and its counts of spawns and random numbers.

use crate::error::{Error, Result};
use crate::sim::cursor::ActorRef;
use crate::sim::entities::flag;
use crate::sim::spec::{EntityProgress, EntitySpec, Origin, Running, Setup, TaskProgress, TaskSpec};
use crate::sim::tasks::Body;
use crate::sim::world::World;
use crate::value::{Name, SerializeMode, Value, mix, to_value};

/// An origin as a save holds it, with the lineage left empty where it equals the name.
fn saved_origin(origin: &Origin, name: &Name) -> Origin {
    Origin { lineage: if origin.lineage == *name { Name::default() } else { origin.lineage.clone() }, ..*origin }
}

impl World {
    /// Everything needed to resume from here. Only between frames.
    pub fn setup(&self) -> Result<Setup> {
        Ok(Setup { entities: self.entity_specs().collect::<Result<_>>()?, ..self.setup_without_entities()? })
    }

    fn state_for_saving(&self, who: ActorRef) -> Result<Value> {
        self.try_value_of(who)
            .map_err(|fault| Error::game(format!("{} cannot be saved: {fault}", self.core.actor(who).label())))
    }

    pub fn setup_without_entities(&self) -> Result<Setup> {
        let core = &self.core;
        let mut slots: Vec<u32> = core.state.schedule.living().collect();
        // A task that only updates one entity is saved with that entity.
        slots.retain(|slot| !matches!(core.state.schedule.slot(*slot).body, Body::Entity(_)));
        slots.sort_by_key(|slot| core.state.schedule.slot(*slot).progress.serial);
        let task = |index: u32| {
            let slot = core.state.schedule.slot(index);
            let actor = core.actor(ActorRef::Task(index));
            let state = if slot.kind().is_some() { self.state_for_saving(ActorRef::Task(index))? } else { Value::Unit };
            let progress = TaskProgress { origin: saved_origin(&slot.progress.origin, &slot.name), ..slot.progress };
            Ok(TaskSpec {
                running: Some(Box::new(progress)),
                ..TaskSpec::new(&actor.name, &actor.kind, state, &slot.options)
            })
        };
        Ok(Setup {
            seed: core.settings.seed(),
            clock: *core.settings.clock(),
            tiers: *core.settings.tiers(),
            double_buffer: self.double_buffer(),
            tasks: slots.into_iter().map(task).collect::<Result<_>>()?,
            entities: Vec::new(),
            input: core.state.input.queue().iter().cloned().collect(),
            running: Some(Running {
                frame: core.state.timers.frame,
                time: core.state.timers.time,
                accumulator: core.state.timers.accumulator,
                dropped_steps: core.state.timers.dropped_steps,
                tiers: core.state.timers.tiers,
                tasks_added: core.state.schedule.added(),
                host_children: core.state.host.children,
                input: core.state.input.progress().clone(),
                answers: core.state.answers.latest(core.state.timers.frame),
                state: self.plain_value()?,
            }),
        })
    }

    /// The entities as a save holds them, in list order, including those that wait for `destroy`.
    pub fn entity_specs(&self) -> impl Iterator<Item = Result<EntitySpec>> {
        let core = &self.core;
        let roster = &core.state.roster;
        let kill_order: rustc_hash::FxHashMap<u32, usize> = roster.dying().iter().copied().zip(0..).collect();
        // The entities of a game of plain functions (`plain`) are only views of its one state, which is saved whole.
        let are_saved = self.plain().is_none();
        roster.readable_positions().take_while(move |_| are_saved).map(move |position| {
            let details = roster.details(position);
            let killed = kill_order.get(&position).copied();
            let task = details.task.filter(|_| killed.is_none()).map(|slot| core.state.schedule.slot(slot));
            let progress = EntityProgress {
                origin: saved_origin(&details.origin, &details.name),
                last: roster.has(position, flag::OWN_MARK).then_some(details.last),
                phase: details.phase,
                killed,
                task: task.map(|task| task.progress.clone()),
            };
            Ok(EntitySpec {
                name: details.name.clone(),
                kind: core.catalog.kinds()[roster.entry(position).kind as usize].name.clone(),
                tier: details.tier,
                sort: task.map(|task| task.options.sort),
                enabled: !roster.has(position, flag::DISABLED),
                count: 1,
                state: self.state_for_saving(ActorRef::Entity(position))?,
                running: (progress != EntityProgress::default()).then(|| Box::new(progress)),
            })
        })
    }

    /// A hash of all that a save holds, except the code, the scene's description and what the game has read from
    /// outside through `ask`. Files store it, so it must stay the same between releases.
    pub fn hash(&self) -> Result<u64> {
        SerializeMode::Pinned.during(|| {
            let start = self.setup_without_entities()?.hash_without_entities()?;
            self.entity_specs().try_fold(start, |hash, spec| {
                let mut spec = spec?;
                let hash = std::mem::take(&mut spec.state).hash(hash);
                Ok(to_value(&spec)?.hash(hash))
            })
        })
    }

    /// A cheaper hash, of only the fields of the living entities and tasks. It may change between releases.
    pub fn digest(&self) -> u64 {
        let hash = |who: ActorRef| self.value_of(who).hash(mix(0, self.core.id_of(who).key));
        self.core.living_actors().map(hash).fold(0, u64::wrapping_add)
    }
}
