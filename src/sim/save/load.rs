//! Builds a world from a [`Setup`], the plain data of a scene (a level file) or a save. An invalid one is refused with
//! a `Mismatch`, to which each `under` adds a step of the path to the field at fault, so that the error can point into
//! the file.
//!
//! A save differs from a scene by its `running` fields, which say how far the game had got. A *task* is code that runs
//! at a set place in the frame, and four are built into the loop, such as `entityUpdate`. An entity with a `sort` gets
//! a task of its own. A *kind* is the type of an entity or a task: a Rust struct or a script. The `Catalog` has the
//! code of each. A *lineage* is the unique name, such as `gun#3`, whose hash is an id. An entity's *tier* says how
//! often it is updated, and a *staggered* tier spreads those updates over its interval, each at its own *phase*.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::format_smolstr;

use crate::error::Error;
use crate::limits;
use crate::sim::entities::{Caches, flag};
use crate::sim::spec::{
    Builtin, EntityProgress, EntitySpec, Hook, Origin, Setup, TaskOptions, TaskProgress, TaskSpec, check_name,
};
use crate::sim::tasks::{Body, Schedule, Slot};
use crate::sim::time::{Input, Tier, TimerState, field_error};
use crate::sim::world::{Catalog, LoopSettings, Script, State, World};
use crate::value::{EntityId, Mismatch, Name, Value};
use crate::words;

/// Converts an error, such as a limit being passed, to a load error with the same message.
#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn load_error(error: Error) -> Mismatch {
    Mismatch { points_at_the_name: true, ..Mismatch::new(error.message()) }
}

/// Adds tasks and entities to a new world, and checks that their names and serial numbers are unique.
#[derive(Default)]
struct Loader {
    world: World,
    /// Whether this is a save. Its names come from the run: they may hold `#`, and tasks may share one.
    resuming: bool,
    lineages: FxHashSet<Name>,
    serials: FxHashSet<u64>,
    /// An estimate of how many values the extra copies from `count` hold, which is limited.
    values: usize,
    /// The entities that wait for `destroy`, each as its place in the order of kills and its position.
    killed: Vec<(usize, u32)>,
}

impl World {
    pub fn new(setup: &Setup, catalog: Arc<Catalog>) -> Result<Self, Mismatch> {
        // Only a game that was set up with `tickscope::watch` saves a `state`, and only it has the code to read that.
        if catalog.program().is_none() && setup.running.as_ref().is_some_and(|running| running.state.is_some()) {
            let message = "only the game of plain functions that made this file can open it; run that game with a \
                command such as `TICKSCOPE=\"check run.ron\"`";
            return Err(Mismatch::new(message));
        }
        let mut world = Self::default();
        let running = setup.running.clone().unwrap_or_default();
        let tasks = setup.tasks.iter().filter_map(|task| task.running.as_deref());
        let own_tasks = setup.entities.iter().filter_map(|entity| entity.running.as_ref()?.task.as_ref());
        world.core.settings = LoopSettings::new(setup.seed, setup.clock, setup.tiers)?;
        // The frame and the accumulator are clamped, so that no value in a file can overflow later sums.
        world.core.state = State {
            timers: TimerState {
                frame: running.frame.min(i64::MAX as u64),
                time: running.time,
                accumulator: running.accumulator.min(running.time),
                dropped_steps: running.dropped_steps,
                tiers: running.tiers,
            },
            schedule: Schedule::new(tasks.chain(own_tasks).map(|task| task.serial).fold(running.tasks_added, u64::max)),
            input: Input::new(&setup.input, running.input),
            // The host is the program itself, whose spawns are numbered like those of an entity.
            host: Origin { children: running.host_children, ..Origin::default() },
            ..State::default()
        };
        // These are the recorded results of `tickscope::ask`, by which game code reads a clock or a file.
        world.answers_mut().preload(&running.answers);
        world.set_catalog(catalog);
        world.set_double_buffer(&setup.double_buffer).map_err(|fault| fault.under("double_buffer"))?;

        let mut loader = Loader { world, resuming: setup.running.is_some(), ..Loader::default() };
        loader.tasks(&setup.tasks).map_err(|fault| fault.under("tasks"))?;
        for (index, spec) in setup.entities.iter().enumerate() {
            loader.entity(spec).map_err(|fault| fault.under(index).under("entities"))?;
        }
        let mut world = loader.finish(running.tiers.map(|tier| tier.phases));
        world.load_plain_state(running.state.as_ref()).map_err(|fault| fault.under("state").under("running"))?;
        Ok(world)
    }

    /// Replaces the game's code, as after a script is edited. `catalog` must hold the old kinds at their old indexes,
    /// and may add more.
    pub fn set_catalog(&mut self, catalog: Arc<Catalog>) {
        let core = &mut self.core;
        for kind in &catalog.kinds()[self.columns.len()..] {
            self.columns.push(kind.new_column());
            core.staging.spawned_states.push(kind.new_column());
        }
        let lacking = |script: &Arc<dyn Script>| {
            Hook::ALL.iter().filter(|hook| !script.defines(**hook)).fold(0, |bits, hook| bits | hook.bit())
        };
        core.caches = Caches::new(catalog.kinds().iter().map(|kind| kind.script().map(lacking)));
        core.catalog = catalog;
    }

    /// Chooses the kinds whose entities are seen by others as they were before the frame updated any of them.
    pub fn set_double_buffer(&mut self, kinds: &[Name]) -> Result<(), Mismatch> {
        let core = &mut self.core;
        let find = |(index, name): (usize, &Name)| match core.catalog.entity_kind(name) {
            Ok(kind) => Ok(kind as u32),
            Err(message) => Err(Mismatch::new(message).under(index)),
        };
        let mut kinds = kinds.iter().enumerate().map(find).collect::<Result<Vec<u32>, _>>()?;
        let mut seen = FxHashSet::default();
        kinds.retain(|kind| seen.insert(*kind));
        let buffer = |kind: u32| (kind, core.catalog.kinds()[kind as usize].new_column());
        core.staging.set_buffers(kinds.into_iter().map(buffer).collect());
        Ok(())
    }
}

impl Loader {
    /// Checks a name, and returns its origin: the saved one or a new one. The origin's lineage, of which the id is a
    /// hash, must not be in use.
    fn claim(&mut self, name: &Name, saved: Option<&Origin>) -> Result<Origin, Mismatch> {
        // A save's names may hold `#`, which `check_name` refuses. So there it rejects only empty names and dots.
        if !self.resuming || name.is_empty() || name.contains('.') {
            check_name(name).map_err(|message| field_error("name", message))?;
        }
        let mut origin = saved.cloned().unwrap_or_default();
        if origin.lineage.is_empty() {
            origin.lineage = name.clone();
        }
        if !self.lineages.insert(origin.lineage.clone()) {
            let owner = if Builtin::named(name).is_some() { "a built-in task" } else { "another task or entity" };
            return Err(field_error("name", format!("the name `{name}` is taken by {owner}")));
        }
        Ok(origin)
    }

    /// A task's saved scheduling state, or a new one. Its serial number must not be in use.
    fn progress(&mut self, saved: Option<&TaskProgress>, options: &TaskOptions) -> Result<TaskProgress, Mismatch> {
        let core = &mut self.world.core;
        let now = core.mark_now();
        let progress = saved.cloned().unwrap_or_else(|| core.state.schedule.new_progress(options, now));
        if !self.serials.insert(progress.serial) {
            return Err(field_error("running", format!("two tasks have the serial {}", progress.serial)));
        }
        Ok(progress)
    }

    /// Adds the built-in tasks first, whether or not `specs` lists them, so that their slots are fixed; then the rest.
    fn tasks(&mut self, specs: &[TaskSpec]) -> Result<(), Mismatch> {
        let mut listed = [None; 4];
        for builtin in Builtin::ALL {
            let usual = TaskSpec::new(builtin.name(), "", Value::Unit, &TaskOptions::new().sort(builtin.sort()));
            let index = specs.iter().position(|spec| spec.name == builtin.name());
            listed[builtin as usize] = index;
            self.task(index.map_or(&usual, |index| &specs[index])).map_err(|fault| fault.under(index.unwrap_or(0)))?;
        }
        for (index, spec) in specs.iter().enumerate().filter(|(index, _)| !listed.contains(&Some(*index))) {
            self.task(spec).map_err(|fault| fault.under(index))?;
        }
        Ok(())
    }

    fn task(&mut self, spec: &TaskSpec) -> Result<(), Mismatch> {
        let options = spec.options();
        options.validate()?;
        let origin = self.claim(&spec.name, spec.running.as_ref().map(|saved| &saved.origin))?;
        let core = &mut self.world.core;
        let body = match Builtin::named(&spec.name) {
            Some(builtin) => {
                let given = [("kind", !spec.kind.is_empty()), ("fixed", spec.fixed), ("state", !spec.state.is_empty())];
                if let Some((field, _)) = given.iter().find(|(_, given)| *given) {
                    let message = format!("`{}` is a built-in task, which takes no `{field}`", spec.name);
                    return Err(field_error(field, message));
                }
                Body::Builtin(builtin)
            }
            None if spec.kind.is_empty() => {
                let near = words::nearest(&spec.name, Builtin::ALL.map(Builtin::name));
                let hint =
                    near.map(|near| format!("; or did you mean the built-in task `{near}`?")).unwrap_or_default();
                return Err(field_error("name", format!("the task `{}` needs a `kind`{hint}", spec.name)));
            }
            None => {
                let kind = core.catalog.task_kind(&spec.kind).map_err(|message| field_error("kind", message))?;
                core.task_body(kind, &spec.state).map_err(|fault| fault.under("state"))?
            }
        };
        if let Body::Scripted { state, .. } = &body {
            // This counts the state, which grows from no bytes, against the limit on the memory of scripts.
            core.script_usage.resize(0, state.bytes()).map_err(load_error)?;
        }
        let id = EntityId::of(&origin.lineage);
        let progress = TaskProgress { origin, ..self.progress(spec.running.as_deref(), &options)? };
        let slot = Slot::new(id, spec.name.clone(), body, options, progress);
        self.world.core.insert_task(slot).map(drop).map_err(load_error)
    }

    fn entity(&mut self, spec: &EntitySpec) -> Result<(), Mismatch> {
        let origin = self.claim(&spec.name, spec.running.as_ref().map(|saved| &saved.origin))?;
        let core = &mut self.world.core;
        let kind = core.catalog.entity_kind(&spec.kind).map_err(|message| field_error("kind", message))?;
        let count = usize::try_from(spec.count).unwrap_or(usize::MAX);
        let too_many = |cause: &str| field_error("count", format!("`count` is too large: {cause}"));
        core.check_room(kind, count)
            .map_err(|error| if count > 1 { too_many(error.message()) } else { load_error(error) })?;
        self.values += count.saturating_sub(1) * spec.state.bytes().div_ceil(size_of::<(Name, Value)>());
        if self.values > limits::VALUES {
            return Err(too_many(&format!("the copies would hold more than the limit of {} values", limits::VALUES)));
        }
        if count == 1 {
            return self.add_copy(spec, kind, spec.name.clone(), origin);
        }
        for number in 1..=count {
            let name = format_smolstr!("{}#{number}", spec.name);
            let origin =
                if self.resuming { self.claim(&name, None)? } else { Origin { lineage: name.clone(), ..origin } };
            self.add_copy(spec, kind, name, origin)?;
        }
        Ok(())
    }

    /// Adds one of the `count` entities that `spec` declares.
    fn add_copy(&mut self, spec: &EntitySpec, kind: usize, name: Name, origin: Origin) -> Result<(), Mismatch> {
        let core = &mut self.world.core;
        let saved = spec.running.as_deref().filter(|_| self.resuming && spec.count == 1);
        let killed = saved.and_then(|saved| saved.killed);
        if self.resuming && killed.is_none() && core.state.roster.named(&name).is_some() {
            return Err(field_error("name", format!("the name `{name}` is taken by another entity")));
        }
        core.push_state(kind, &spec.state).map_err(|fault| fault.under("state"))?;
        core.state.roster.reserve([(kind, EntityId::of(&origin.lineage))]);
        let position = core.add_to_roster(name, origin, &spec.options());
        // An entity that is updated together with its whole tier needs no record (mark) of its own last update.
        let shares_mark = spec.enabled && spec.sort.is_none() && !core.settings.is_staggered(spec.tier);
        core.state.roster.set(position, flag::OWN_MARK, !shares_mark);
        if let Some(EntityProgress { last, phase, .. }) = saved {
            if let Some(last) = last {
                core.set_mark(position, *last);
            }
            core.state.roster.details_mut(position).phase = *phase;
        }
        if let Some(order) = killed {
            core.state.roster.set(position, flag::KILLED, true);
            self.killed.push((order, position));
        } else if let Some(sort) = spec.sort {
            let options = TaskOptions::new().sort(sort);
            let progress = self.progress(saved.and_then(|saved| saved.task.as_ref()), &options)?;
            self.world.core.insert_own_task(position, options, progress).map_err(load_error)?;
        }
        Ok(())
    }

    /// Completes the world. `phases_given` restores each tier's count of stagger phases, which loading has advanced.
    fn finish(mut self, phases_given: [u32; 3]) -> World {
        // Loaded entities count as new until they join the list that is updated.
        self.world.join();
        let core = &mut self.world.core;
        self.killed.sort_unstable();
        self.killed.iter().for_each(|(_, position)| core.state.roster.kill(*position));

        for (tier, given) in Tier::ALL.into_iter().zip(phases_given) {
            core.state.timers.tiers[tier as usize].phases = given;
        }
        if !self.resuming {
            core.spread_phases();
        }
        core.state.roster.share();
        self.world
    }
}
