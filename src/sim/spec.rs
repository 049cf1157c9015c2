//! A world as plain data: what a scene declares, and what a save adds to it.

use serde::{Deserialize, Serialize};

use super::input::{InputEvent, InputProgress};
use super::settings::{Clock, Tier, Tiers, interval, named};
use super::time::{Flicks, Mark, as_seconds, checked_seconds};
use crate::value::{Mismatch, Name, Value};

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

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

/// Everything that a world is built from, but the code of its kinds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    pub seed: u64,
    pub clock: Clock,
    pub tiers: Tiers,
    pub double_buffer: Vec<Name>,
    pub tasks: Vec<TaskSpec>,
    pub entities: Vec<EntitySpec>,
    pub input: Vec<InputEvent>,
    /// Present in a save.
    pub running: Option<Running>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Entity")]
pub struct EntitySpec {
    pub name: Name,
    pub kind: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tier: Tier,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sort: Option<i32>,
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub enabled: bool,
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

    /// An empty name asks for the default one.
    pub fn options(&self) -> EntityOptions {
        let name = Some(self.name.clone()).filter(|name| !name.is_empty());
        EntityOptions { name, tier: self.tier, sort: self.sort, enabled: self.enabled }
    }
}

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
        let (name, kind) = (name.into(), kind.into());
        Self { name, kind, sort: Some(sort), priority, delay, every, fixed, enabled, state, running: None }
    }

    pub fn options(&self) -> TaskOptions {
        let Self { priority, delay, every, fixed, enabled, .. } = *self;
        let usual = super::Builtin::named(&self.name).map_or(0, super::Builtin::sort);
        TaskOptions { sort: self.sort.unwrap_or(usual), priority, delay, every, fixed, enabled }
    }
}

/// How an entity is added.
///
/// ```
/// use tickscope::{EntityOptions, Tier};
///
/// let boss = EntityOptions::new().name("boss").tier(Tier::Medium);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct EntityOptions {
    pub(crate) name: Option<Name>,
    pub(crate) tier: Tier,
    pub(crate) sort: Option<i32>,
    pub(crate) enabled: bool,
}

impl Default for EntityOptions {
    fn default() -> Self {
        Self { name: None, tier: Tier::High, sort: None, enabled: true }
    }
}

impl EntityOptions {
    /// Enabled, on the High tier, in the update list, and named after its spawner, as in `gun#3`.
    pub fn new() -> Self {
        Self::default()
    }

    /// A name without `.` or `#`. If a living entity has it already, the default name is added to it.
    pub fn name(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// How often `update` runs.
    pub fn tier(mut self, tier: Tier) -> Self {
        self.tier = tier;
        self
    }

    /// Updates it in a task of its own at this sort, in place of its turn in the list. The tier still applies.
    pub fn sort(mut self, sort: i32) -> Self {
        self.sort = Some(sort);
        self
    }

    /// A disabled entity can be looked up, but gets no call except `destroy`.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }
}

/// When a task runs.
///
/// ```
/// use tickscope::TaskOptions;
///
/// // After the entities (sort 10), every two seconds, starting in half a second.
/// let waves = TaskOptions::new().sort(20).delay(0.5).every(2.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct TaskOptions {
    pub(crate) sort: i32,
    pub(crate) priority: i32,
    pub(crate) delay: Option<f64>,
    pub(crate) every: Option<f64>,
    pub(crate) fixed: bool,
    pub(crate) enabled: bool,
}

impl Default for TaskOptions {
    fn default() -> Self {
        Self { sort: 0, priority: 0, delay: None, every: None, fixed: false, enabled: true }
    }
}

impl TaskOptions {
    /// Every frame, at sort 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lower sorts run first. `input` is at 0, `fixedUpdate` at 5, `entityUpdate` at 10 and `render` at 50.
    pub fn sort(mut self, sort: i32) -> Self {
        self.sort = sort;
        self
    }

    /// Within a sort, higher priorities run first.
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// Sleeps this long before the first run, and again whenever it returns [`Flow::Again`](crate::Flow::Again).
    pub fn delay(mut self, seconds: f64) -> Self {
        self.delay = Some(seconds);
        self
    }

    /// Repeats at this interval without drifting, and is given the time that has passed.
    pub fn every(mut self, seconds: f64) -> Self {
        self.every = Some(seconds);
        self
    }

    /// Runs once in every fixed step: before the entities if its sort is below `fixedUpdate`'s, else after them.
    pub fn fixed(mut self, fixed: bool) -> Self {
        self.fixed = fixed;
        self
    }

    /// A disabled task does not run, and its countdown stands still.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }

    pub(crate) fn validate(&self) -> Result<(), Mismatch> {
        if let Some(delay) = self.delay {
            checked_seconds("delay", delay).map_err(|message| named("delay", message))?;
        }
        self.every.map_or(Ok(()), |every| interval("every", every).map(drop))
    }
}

/// Refuses a name that would be ambiguous in a field's address, or could clash with a default name.
pub fn check_name(name: &str) -> Result<(), String> {
    match name.chars().find(|c| matches!(c, '.' | '#')) {
        Some(c) => Err(format!("the name `{name}` holds `{c}`, which names cannot")),
        None if name.is_empty() => Err("a name cannot be empty".into()),
        None => Ok(()),
    }
}

/// What makes an entity or a task itself: the source of its id, its random stream and its children's names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// Its declared name, or its spawner's lineage and that spawner's count. Empty in a save where it is the name.
    #[serde(skip_serializing_if = "is_default")]
    pub lineage: Name,
    /// Random numbers drawn.
    #[serde(skip_serializing_if = "is_default")]
    pub draws: u64,
    /// Entities and tasks added.
    #[serde(skip_serializing_if = "is_default")]
    pub children: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EntityProgress {
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// Its last update, where that is not its tier's. While it is disabled, `time` is the time that it is owed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<Mark>,
    /// Its place in a staggered interval, out of 2^32.
    #[serde(skip_serializing_if = "is_default")]
    pub phase: u32,
    /// Its place in the order of kills, if it waits for `destroy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub killed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskProgress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskProgress {
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// The order of adding.
    pub serial: u64,
    #[serde(with = "as_seconds")]
    pub start: Flicks,
    /// Its next run ends a sleep.
    #[serde(skip_serializing_if = "is_default")]
    pub asleep: bool,
    /// When the sleep ends, or last ended.
    #[serde(with = "as_seconds", skip_serializing_if = "is_default")]
    pub wake: Flicks,
    /// When it was last disabled.
    #[serde(with = "as_seconds", skip_serializing_if = "is_default")]
    pub paused: Flicks,
    pub last: Mark,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TierProgress {
    #[serde(with = "as_seconds")]
    pub timer: Flicks,
    /// The last time that the tier's entities were updated.
    pub last: Mark,
    /// How many entities have been given a phase.
    pub phases: u32,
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
    /// Entities and tasks added from outside the game's code.
    pub host_children: u64,
    pub input: InputProgress,
}
