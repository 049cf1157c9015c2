//! Describes a world as plain data. A scene declares the settings, tasks and entities, and a save adds the `running`
//! fields, which say how far the game has got. `World::new` builds a world from this, and `World::setup` does the
//! reverse.
//!
//! A *kind* is the type of an entity or a task: a Rust struct or a script. A *sort* orders a task within the frame, and
//! a *tier* says how often an entity is updated. The names and the order of the serde fields here are a file format.

use serde::{Deserialize, Serialize};

use super::builtin::default_sort;
use super::options::{EntityOptions, TaskOptions};
use crate::outside::Answer;
use crate::sim::time::{Clock, Flicks, InputEvent, InputProgress, Mark, Tier, TierProgress, Tiers, as_seconds};
use crate::value::{Mismatch, Name, Value, is_default, to_value};

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_true(value: &bool) -> bool {
    *value
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_one(value: &u64) -> bool {
    *value == 1
}

fn yes() -> bool {
    true
}

fn one() -> u64 {
    1
}

/// Everything that a world is built from, except the code of its kinds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    pub seed: u64,
    pub clock: Clock,
    pub tiers: Tiers,
    /// The kinds whose entities others see as they were before the current round of updates, so that update order does
    /// not matter.
    pub double_buffer: Vec<Name>,
    pub tasks: Vec<TaskSpec>,
    pub entities: Vec<EntitySpec>,
    pub input: Vec<InputEvent>,
    /// The loop's own state, which only a save has.
    pub running: Option<Running>,
}

impl Setup {
    /// The name, the kind and the state of each entity, and then of each task.
    pub fn declared(&self) -> impl Iterator<Item = (&Name, &Name, &Value)> {
        let entities = self.entities.iter().map(|entity| (&entity.name, &entity.kind, &entity.state));
        entities.chain(self.tasks.iter().map(|task| (&task.name, &task.kind, &task.state)))
    }

    /// A hash of everything but the entities and the answers to `ask`, which come from outside the game. Files store
    /// hashes that begin with this one, so its bits must not change.
    pub fn hash_without_entities(self) -> Result<u64, Mismatch> {
        let Self { seed, clock, tiers, double_buffer, tasks, input, running, .. } = self;
        let running = running.map(|running| Running { answers: Vec::new(), ..running });
        Ok(to_value(&(seed, clock, tiers, double_buffer, tasks, input, running))?.hash(0))
    }
}

/// An entity as a scene or a save declares it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Entity")]
pub struct EntitySpec {
    pub name: Name,
    pub kind: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tier: Tier,
    /// If set, the entity is updated in a task of its own at this sort.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sort: Option<i32>,
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub enabled: bool,
    /// How many copies to make. Several are named `name#1`, `name#2` and so on.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub count: u64,
    #[serde(default, skip_serializing_if = "Value::is_empty")]
    pub state: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running: Option<Box<EntityProgress>>,
}

impl EntitySpec {
    pub fn new(name: &str, kind: &str, state: Value, options: &EntityOptions) -> Self {
        let EntityOptions { tier, sort, enabled, .. } = *options;
        Self { name: name.into(), kind: kind.into(), tier, sort, enabled, count: 1, state, running: None }
    }

    /// The options to add it with. An empty name asks for the default one.
    pub fn options(&self) -> EntityOptions {
        let name = Some(self.name.clone()).filter(|name| !name.is_empty());
        EntityOptions { name, tier: self.tier, sort: self.sort, enabled: self.enabled }
    }
}

/// A task as a scene or a save declares it. The scheduling fields are those of `TaskOptions`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Task")]
pub struct TaskSpec {
    pub name: Name,
    /// Empty for a built-in task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Name,
    /// By default 0, or a built-in task's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sort: Option<i32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: i32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub every: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixed: bool,
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub enabled: bool,
    #[serde(default, skip_serializing_if = "Value::is_empty")]
    pub state: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running: Option<Box<TaskProgress>>,
}

impl TaskSpec {
    pub fn new(name: &str, kind: &str, state: Value, options: &TaskOptions) -> Self {
        let TaskOptions { sort, priority, delay, every, fixed, enabled } = *options;
        let name = name.into();
        let kind = kind.into();
        Self { name, kind, sort: Some(sort), priority, delay, every, fixed, enabled, state, running: None }
    }

    pub fn options(&self) -> TaskOptions {
        let Self { priority, delay, every, fixed, enabled, .. } = *self;
        TaskOptions { sort: self.sort.unwrap_or(default_sort(&self.name)), priority, delay, every, fixed, enabled }
    }
}

/// The data from which an entity's or a task's id, its random numbers and its children's names are derived.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// Its declared name, or its spawner's lineage and a count, as in `gun#3`. The id is the hash of this. A save
    /// leaves it empty where it equals the name.
    #[serde(skip_serializing_if = "is_default")]
    pub lineage: Name,
    /// How many random numbers it has drawn.
    #[serde(skip_serializing_if = "is_default")]
    pub draws: u64,
    /// How many entities and tasks it has added.
    #[serde(skip_serializing_if = "is_default")]
    pub children: u64,
}

/// What a save holds about an entity besides its options and its state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EntityProgress {
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// Its last update, unless it shares its tier's. While it is disabled, `time` is instead the time that had passed
    /// since that update, which its next dt will include.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<Mark>,
    /// Where in its tier's interval it is updated, out of 2^32, if the tier spreads its updates.
    #[serde(skip_serializing_if = "is_default")]
    pub phase: u32,
    /// Its place in the order of kills, if it waits for `destroy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub killed: Option<usize>,
    /// The progress of its own task, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskProgress>,
}

/// A task's scheduling state, which a save holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskProgress {
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// Its number in the order in which tasks were added, which is the last tie-breaker of their order.
    pub serial: u64,
    /// When it was added or last returned `Flow::Again`, plus its delay. Of tasks with the same sort and priority, the
    /// one that started earlier runs first.
    #[serde(with = "as_seconds")]
    pub start: Flicks,
    /// Whether it has gone to sleep and has not run since.
    #[serde(skip_serializing_if = "is_default")]
    pub asleep: bool,
    /// When the sleep ends, or last ended.
    #[serde(with = "as_seconds", skip_serializing_if = "is_default")]
    pub wake: Flicks,
    /// The game time at which it was disabled, or 0 while it is enabled.
    #[serde(with = "as_seconds", skip_serializing_if = "is_default")]
    pub paused: Flicks,
    /// When it last ran, or was added if it has not run yet.
    pub last: Mark,
}

/// The state of the loop itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Running {
    pub frame: u64,
    #[serde(with = "as_seconds")]
    pub time: Flicks,
    #[serde(with = "as_seconds")]
    pub accumulator: Flicks,
    pub dropped_steps: u64,
    /// High, Medium and Low.
    pub tiers: [TierProgress; 3],
    pub tasks_added: u64,
    /// How many entities and tasks the program or the editor has added between frames.
    pub host_children: u64,
    pub input: InputProgress,
    /// The latest answer to each question of `ask`, through which a game reads files, clocks and the like. Later frames
    /// of a recording may not repeat them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Answer>,
    /// The state of a game that is one struct and some plain functions, and so has no entities to save.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
}
