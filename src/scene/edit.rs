//! `Edit`, a change to a game that comes from outside its code, such as input or a value set in the editor. An edit can
//! be applied to a running world between frames, or to a scene. A recording keeps the edits, so that a replay can
//! repeat them.
//!
//! A *task* is code that runs each frame, in the order of a number called its *sort*. An entity's *tier* is how often
//! it updates. A *kind* is the type of either, in Rust or as a Rhai script. `Flicks` are the loop's unit of time.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smol_str::format_smolstr;

use super::scripts::compile_into;
use super::{Allow, Scene};
use crate::error::{Error, Result};
use crate::outside::Answer;
use crate::sim::{
    Action, Builtin, Catalog, Clock, EntitySpec, Flicks, InputEvent, TaskOptions, TaskSpec, Tier, Tiers, World,
    as_seconds, guarded,
};
use crate::value::{Name, Value};

/// One change from outside the game's code. It refers to entities and tasks by name, as a scene does.
///
/// If a spawned entity has the same name as a task, the entity is meant, except in the edits that are for tasks alone.
/// The name of an entity with a `count` means all its copies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[doc(hidden)]
pub enum Edit {
    /// Input that happens at the present game time.
    Input(Action),
    /// Input that happens at the game time which the event gives.
    QueueInput(InputEvent),
    /// Input that happens partway through the next frame: `after` its start, in real time. The frame lasts
    /// `frame_length`.
    InputWithinFrame {
        action: Action,
        #[serde(with = "as_seconds")]
        after: Flicks,
        #[serde(with = "as_seconds")]
        frame_length: Flicks,
    },
    /// An input event that only another engine, such as Bevy, can read. `frame` and `index` locate it in that engine's
    /// own recording. `action` is what it does to a button or an axis, if anything.
    EngineEvent {
        frame: u64,
        index: usize,
        action: Option<Action>,
    },
    /// A result that `ask` gets in the next frame, such as a clock reading, kept so that a replay gets the same.
    Answer(Box<Answer>),
    /// Sets the part of a state at a dotted path. The empty path is the whole state.
    SetField {
        name: Name,
        path: Name,
        value: Value,
    },
    SetTier {
        name: Name,
        tier: Tier,
    },
    SetEnabled {
        name: Name,
        enabled: bool,
    },
    /// Sets a task's sort, or gives an entity a task of its own at that sort. `None` returns an entity to the entity
    /// list, and a task to its usual sort.
    SetSort {
        name: Name,
        sort: Option<i32>,
    },
    SetPriority {
        name: Name,
        priority: i32,
    },
    SetTiming {
        name: Name,
        delay: Option<f64>,
        every: Option<f64>,
        fixed: bool,
    },
    /// Puts entities, in this order, just before another or at the end of the list.
    Move {
        names: Vec<Name>,
        before: Option<Name>,
    },
    AddEntity(Box<EntitySpec>),
    AddTask(Box<TaskSpec>),
    /// Kills an entity, or removes every task of that name.
    Remove(Name),
    /// Removes every task of that name. Like `SetTaskEnabled` and `SetTaskSort`, it never applies to an entity.
    RemoveTask(Name),
    SetTaskEnabled {
        name: Name,
        enabled: bool,
    },
    SetTaskSort {
        name: Name,
        sort: i32,
    },
    /// Kills every entity.
    Clear,
    SetClock(Clock),
    SetTiers(Tiers),
    /// Sets the kinds whose entities others see as they were before this round of updates.
    SetDoubleBuffer(Vec<Name>),
    /// Replaces a kind's code or adds a kind. States stay, and gain any new defaults.
    SetScript {
        kind: Name,
        source: Name,
    },
    /// Replaces the Rhai code that all scripts share, and recompiles them.
    SetHelpers(Name),
    /// Silences a finding. It changes only a scene, and does nothing to a running world.
    Allow(Allow),
    /// Renames an entity or a task, or with `is_kind` a scripted kind, which may have the same name as an entity. It
    /// changes only a scene, and does nothing to a running world.
    Rename {
        from: Name,
        to: Name,
        is_kind: bool,
    },
}

/// The living entities or tasks that `name` stands for: itself, or else its copies `name#1`, `name#2` and so on.
fn copies(world: &World, name: &Name) -> Vec<Name> {
    if world.find(name).is_some() || world.task(name).is_some() {
        return vec![name.clone()];
    }
    let prefix = format_smolstr!("{name}#");
    let is_copy = |other: &Name| other.strip_prefix(&*prefix).is_some_and(|number| number.parse::<u64>().is_ok());
    let copies: Vec<Name> =
        world.entities().filter(|info| !info.dying).map(|info| info.actor.name).filter(is_copy).collect();
    // If nothing matches, return the name itself, so that the caller's lookup reports it as unknown.
    if copies.is_empty() { vec![name.clone()] } else { copies }
}

/// Compiles `scripts` into a running world, and sets the states of their kinds again so that they gain any new
/// defaults.
fn recompile(world: &mut World, helpers: &Name, scripts: &[(Name, Name)]) -> Result<()> {
    let mut catalog = Catalog::clone(world.catalog());
    compile_into(&mut catalog, helpers, scripts.iter().map(|(kind, code)| (kind, code)), None)?;
    world.set_catalog(Arc::new(catalog));
    let affected: Vec<_> =
        world.states().filter(|(actor, _)| scripts.iter().any(|(kind, _)| *kind == actor.kind)).collect();
    affected.into_iter().try_for_each(|(actor, state)| world.set_fields(actor.id, [(Name::default(), state)]))
}

#[doc(hidden)]
impl Edit {
    pub fn answer(answer: Answer) -> Self {
        Self::Answer(Box::new(answer))
    }

    /// Whether it is input or an answer to `ask`, as opposed to a change to the game's state or settings.
    pub fn is_input(&self) -> bool {
        self.action().is_some() || matches!(self, Self::QueueInput(_) | Self::EngineEvent { .. } | Self::Answer(_))
    }

    /// What it does to a button or an axis in the next frame.
    pub fn action(&self) -> Option<&Action> {
        match self {
            Self::Input(action) | Self::InputWithinFrame { action, .. } => Some(action),
            Self::EngineEvent { action, .. } => action.as_ref(),
            _ => None,
        }
    }

    /// Changes a world between frames.
    pub fn apply(&self, world: &mut World) -> Result<()> {
        // An edit may run a kind's `Deserialize`, which is game code and may panic.
        let mut apply = || guarded(|| self.apply_unguarded(world)).flatten();
        // A whole state is never typed by hand, but a recording may have it from an earlier build. So its unknown
        // fields are dropped, and not refused as typos.
        let is_whole = matches!(self, Self::AddEntity(_) | Self::AddTask(_))
            || matches!(self, Self::SetField { path, .. } if path.is_empty());
        if is_whole { crate::value::dropping_unknown_fields(apply).0 } else { apply() }
    }

    fn apply_unguarded(&self, world: &mut World) -> Result<()> {
        // In a game from `tickscope::watch`, entities only mirror the parts of its one state struct.
        if world.plain().is_some() && matches!(self, Self::AddEntity(_) | Self::Remove(_) | Self::Clear) {
            return Err(Error::input("only the code of a game of plain functions can add or remove its objects"));
        }
        let mut each = |name: &Name, change: &dyn Fn(&mut World, &str) -> Result<()>| {
            copies(world, name).iter().try_for_each(|name| change(world, name))
        };
        match self {
            Self::SetField { name, path, value } => {
                each(name, &|world, name| world.set_fields(world.resolve(name)?, [(path.clone(), value.clone())]))?;
            }
            Self::SetTier { name, tier } => each(name, &|world, name| world.set_tier(name, *tier))?,
            Self::SetEnabled { name, enabled } => each(name, &|world, name| world.set_enabled(name, *enabled))?,
            Self::SetSort { name, sort } => each(name, &|world, name| world.set_sort(name, *sort))?,
            Self::Remove(name) => world.remove(name)?,
            Self::RemoveTask(name) => world.remove_task(name)?,
            Self::SetTaskEnabled { name, enabled } => world.set_task_enabled(name, *enabled)?,
            Self::SetTaskSort { name, sort } => world.set_task_sort(name, *sort)?,
            Self::SetPriority { name, priority } => world.set_priority(name, *priority)?,
            Self::SetTiming { name, delay, every, fixed } => world.set_timing(name, *delay, *every, *fixed)?,
            Self::Move { names, before } => {
                let names: Vec<Name> = names.iter().flat_map(|name| copies(world, name)).collect();
                let before = before.as_ref().map(|name| copies(world, name).swap_remove(0));
                world.move_entities(&names, before.as_deref())?;
            }
            _ if let Some(Action::Axis(name, value)) = self.action()
                && !value.is_finite() =>
            {
                return Err(Error::input(format!("the axis `{name}` must be finite, not {value}")));
            }
            Self::Input(action) => world.queue_input(world.time(), action.clone()),
            Self::QueueInput(event) => world.queue_input(event.at, event.action.clone()),
            Self::InputWithinFrame { action, after, frame_length } => {
                // A fixed step that ends at exactly that time ran before the event, so one flick is added to hide it.
                let delay = (world.clock().game_dt(*after) + 1).min(world.clock().game_dt(*frame_length));
                world.queue_input(world.time() + delay, action.clone());
            }
            Self::EngineEvent { .. } => return Err(Error::input("this event is another engine's")),
            Self::Answer(answer) => world.answers_mut().learn(answer),
            Self::AddEntity(spec) => world.add_entity(spec).map(drop)?,
            Self::AddTask(spec) => world.add_task(spec)?,
            Self::Clear => world.clear(),
            Self::SetClock(clock) => world.set_clock(*clock)?,
            Self::SetTiers(tiers) => world.set_tiers(*tiers)?,
            Self::SetDoubleBuffer(kinds) => world.set_double_buffer(kinds)?,
            Self::SetScript { kind, source } => {
                let existing = world.catalog().kinds().iter().rfind(|known| known.name == *kind);
                if existing.is_some_and(|known| known.script().is_none()) {
                    let message = format!("`{kind}` is a Rust kind, which a script cannot replace while it runs");
                    return Err(Error::input(message));
                }
                recompile(world, &world.catalog().helpers.clone(), &[(kind.clone(), source.clone())])?;
            }
            Self::SetHelpers(helpers) => {
                let scripts: Vec<(Name, Name)> =
                    world.catalog().scripts().map(|(kind, script)| (kind.clone(), script.source().into())).collect();
                recompile(world, helpers, &scripts)?;
            }
            Self::Allow(_) | Self::Rename { .. } => {}
        }
        Ok(())
    }

    /// Makes the same change to what a scene declares. False if it concerns only the run: input, something spawned,
    /// or a single one of the copies that a `count` makes. The scene is not checked; [`Scene::start`] does that.
    pub fn apply_to_scene(&self, scene: &mut Scene) -> bool {
        self.change_scene(scene).is_some()
    }

    fn change_scene(&self, scene: &mut Scene) -> Option<()> {
        match self {
            Self::Input(_)
            | Self::QueueInput(_)
            | Self::InputWithinFrame { .. }
            | Self::EngineEvent { .. }
            | Self::Answer(_) => return None,
            Self::SetField { name, path, value } => scene.set_declared_field(name, path, value)?,
            Self::SetTier { name, tier } => scene.entity(name)?.tier = *tier,
            Self::SetEnabled { name, enabled } => match scene.entity(name) {
                Some(entity) => entity.enabled = *enabled,
                None => scene.task(name)?.enabled = *enabled,
            },
            Self::SetSort { name, sort } => match scene.entity(name) {
                Some(entity) => entity.sort = *sort,
                None => scene.task(name)?.sort = *sort,
            },
            Self::SetPriority { name, priority } => scene.task(name)?.priority = *priority,
            Self::SetTiming { name, delay, every, fixed } => {
                let task = scene.task(name)?;
                task.delay = *delay;
                task.every = *every;
                task.fixed = *fixed;
            }
            Self::Move { names, before } => scene.move_entities(names, before.as_ref())?,
            Self::AddEntity(spec) if spec.name.is_empty() || scene.declares(&spec.name) => return None,
            Self::AddEntity(spec) => scene.setup.entities.push((**spec).clone()),
            Self::AddTask(spec) if scene.declares(&spec.name) => return None,
            Self::AddTask(spec) => scene.setup.tasks.push((**spec).clone()),
            Self::Remove(name) if Builtin::named(name).is_some() || !scene.declares(name) => return None,
            Self::Remove(name) => {
                scene.setup.entities.retain(|entity| entity.name != *name);
                scene.setup.tasks.retain(|task| task.name != *name);
            }
            Self::RemoveTask(name) if Builtin::named(name).is_some() => return None,
            Self::RemoveTask(name) => {
                let index = scene.setup.tasks.iter().position(|task| task.name == *name)?;
                scene.setup.tasks.remove(index);
            }
            Self::SetTaskEnabled { name, enabled } => scene.task(name)?.enabled = *enabled,
            Self::SetTaskSort { name, sort } => scene.task(name)?.sort = Some(*sort),
            Self::Clear => scene.setup.entities.clear(),
            Self::SetClock(clock) => scene.setup.clock = *clock,
            Self::SetTiers(tiers) => scene.setup.tiers = *tiers,
            Self::SetDoubleBuffer(kinds) => scene.setup.double_buffer.clone_from(kinds),
            Self::SetScript { kind, source } => drop(scene.about.scripts.insert(kind.clone(), source.clone())),
            Self::SetHelpers(helpers) => scene.about.helpers = helpers.clone(),
            Self::Allow(allow) => scene.about.allow.push(allow.clone()),
            Self::Rename { from, to, is_kind } => scene.rename(from, to, *is_kind)?,
        }
        Some(())
    }
}

impl Scene {
    /// Whether `name` is an entity or a task of the scene, or a built-in task.
    pub(crate) fn declares(&self, name: &str) -> bool {
        Builtin::named(name).is_some() || self.setup.declared().any(|(declared, ..)| declared == name)
    }

    fn entity(&mut self, name: &str) -> Option<&mut EntitySpec> {
        self.setup.entities.iter_mut().find(|entity| entity.name == name)
    }

    /// Finds a task in order to change it. A built-in task that the scene does not list yet is added to the list.
    fn task(&mut self, name: &str) -> Option<&mut TaskSpec> {
        let tasks = &mut self.setup.tasks;
        if Builtin::named(name).is_some() && tasks.iter().all(|task| task.name != name) {
            tasks.push(TaskSpec { sort: None, ..TaskSpec::new(name, "", Value::Unit, &TaskOptions::new()) });
        }
        tasks.iter_mut().find(|task| task.name == name)
    }

    /// Sets part of the state that the scene declares for an entity or a task. Other fields that are left to their
    /// defaults stay unwritten where possible.
    fn set_declared_field(&mut self, name: &str, path: &str, value: &Value) -> Option<()> {
        let (_, kind, declared) = self.setup.declared().find(|(other, ..)| *other == name)?;
        let mut state = if declared.is_empty() { Value::Struct(Vec::new()) } else { declared.clone() };
        if !state.set(path, value.clone()) {
            // The scene leaves this part to defaults, or spells it another way; take the kind's own form of it.
            let (top, _) = path.split_once('.').unwrap_or((path, ""));
            let mut catalog = Catalog::new(&self.kinds);
            compile_into(&mut catalog, &self.about.helpers, self.about.scripts.get_key_value(kind).into_iter(), None)
                .ok()?;
            let mut whole = catalog.kinds()[catalog.find(kind).ok()?].complete(&state).ok()?;
            if !whole.set(path, value.clone()) {
                return None;
            }
            if !state.set(top, whole.at(top)?.clone()) {
                state = whole;
            }
        }
        match self.entity(name) {
            Some(entity) => entity.state = state,
            None => self.task(name)?.state = state,
        }
        Some(())
    }

    /// Moves the entities `names`, in that order, to just before `before` or to the end. `None` if one is not declared.
    fn move_entities(&mut self, names: &[Name], before: Option<&Name>) -> Option<()> {
        let entities = &mut self.setup.entities;
        let index: FxHashMap<Name, usize> = entities.iter().map(|entity| entity.name.clone()).zip(0..).collect();
        let rank: FxHashMap<&Name, usize> = names.iter().zip(0..).collect();
        let first_copy = |name: &Name| index.get(name.strip_suffix("#1")?);
        let anchor =
            before.map_or(Some(entities.len()), |name| index.get(name).or_else(|| first_copy(name)).copied())?;
        if !names.iter().all(|name| index.contains_key(name)) {
            return None;
        }
        // The moved entities take the anchor's index, and sort before the anchor itself by their rank.
        entities.sort_by_cached_key(|entity| {
            rank.get(&entity.name).map_or((index[&entity.name], usize::MAX), |rank| (anchor, *rank))
        });
        Some(())
    }
}
