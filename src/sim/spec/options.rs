//! Defines the public options for adding an entity or a task, which game code passes to `Cx::spawn_with` and
//! `Cx::add_task`, and the rule for valid names.
//!
//! A *task* is code that runs at a set place in the frame, given by a number called its *sort*.

use crate::sim::time::{Tier, checked_seconds, field_error, interval};
use crate::value::{Mismatch, Name};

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

    /// Sets its name, which must not hold `.` or `#`. If the name is taken, the default one is appended, as in
    /// `boss##gun#3`.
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

    /// Repeats at this interval without drifting. Its dt is the time since its last run.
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
            checked_seconds("delay", delay).map_err(|message| field_error("delay", message))?;
        }
        self.every.map_or(Ok(()), |every| interval("every", every).map(drop))
    }
}

/// Refuses a name that would be ambiguous in a field's address, such as `player.x`, or could clash with a default name,
/// such as `gun#3`.
pub fn check_name(name: &str) -> Result<(), String> {
    match name.chars().find(|c| matches!(c, '.' | '#')) {
        Some(c) => Err(format!("the name `{name}` holds `{c}`, which names cannot")),
        None if name.is_empty() => Err("a name cannot be empty".into()),
        None => Ok(()),
    }
}
