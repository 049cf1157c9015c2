//! The plain data with which an engine (tickscope's own loop, or Bevy) describes its game to the editor and the
//! commands, which cannot see the game's Rust types and may be in another process.
//!
//! A *task* is code that the loop runs in each frame, like a Bevy system. A *kind* is the type of an entity or a task:
//! a Rust struct or a Rhai script. A *tier* (High, Medium or Low) is a group of entities that update at one rate.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Place;
use crate::sim::{Actor, Clock, Flicks, Tiers};
use crate::value::{EntityId, Name, Value};

/// Stands for the scripts' shared helper functions in a [`CodeLine`]. No kind has this name.
pub const HELPERS: &str = "";

/// A line of the game's code that the editor can open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CodeLine {
    /// A scripted kind or [`HELPERS`], and a line of its source, counted from 1. The line is 0 if it is not known.
    Script(Name, usize),
    File(Place),
}

/// The game's kinds. An editor that is attached to another process has none of their code, and knows only this.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub kinds: Vec<KindOutline>,
    /// The source of the scripts' helper functions.
    pub helpers: Name,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct KindOutline {
    pub name: Name,
    pub is_task: bool,
    pub is_entity: bool,
    /// The script's source, or `None` for a kind that is written in Rust.
    pub source: Option<Name>,
}

impl Outline {
    pub fn has(&self, name: &str) -> bool {
        self.kinds.iter().any(|kind| kind.name == name)
    }

    /// The name and the source of each scripted kind.
    pub fn scripts(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.kinds.iter().filter_map(|kind| Some((&kind.name, kind.source.as_ref()?)))
    }
}

/// The state of the game's clocks, for the editor's Timers panel.
#[derive(Default, Serialize, Deserialize)]
pub struct Timers {
    pub clock: Clock,
    pub tiers: Tiers,
    /// The kinds whose states are double-buffered.
    pub double_buffer: Vec<Name>,
    /// The fraction of a fixed step that is left in the accumulator.
    pub alpha: f64,
    /// How many fixed steps this frame has run so far.
    pub steps: u32,
    /// The time on each tier's timer, in flicks (1/705,600,000 s).
    pub elapsed: [Flicks; 3],
    /// How many entities each tier has.
    pub members: [usize; 3],
    /// How many fixed steps have been skipped, because a frame was due more of them than the limit allows.
    pub dropped_steps: u64,
}

/// Whether a task, a system or an entity has run yet, while the user steps through a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CallStatus {
    /// No frame is under way, or it has no call in that frame.
    #[default]
    None,
    Waiting,
    Ran,
    Next,
}

/// One system, on an engine that runs systems in schedules.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SystemRow {
    pub actor: Actor,
    pub schedule: Name,
    /// The time that it took in the last frame, or `None` if it did not run.
    pub cost: Option<Duration>,
    /// True for the game's own systems, and false for the engine's.
    pub belongs_to_game: bool,
    /// The systems that have no defined order relative to this one, although their data access conflicts with it.
    pub ambiguous_with: Vec<Name>,
    /// Whether it has run yet in the frame that is stepped through. The engine leaves this for the debugger to fill in.
    pub turn: CallStatus,
}

/// An entity's place in the tree of parents and children.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relation {
    pub id: EntityId,
    pub kind: Name,
    pub parent: Option<EntityId>,
    pub ownership: Ownership,
}

/// Who an entity belongs to. The editor's tree lists the game's own entities first, and folds the rest away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ownership {
    /// The game's code has spawned it, or it has one of the game's components.
    Game,
    Engine,
    Resource,
}

/// Where a replay first differs from the run that was recorded (a desync).
#[derive(Clone, Debug)]
pub struct Departure {
    /// The last frame that is known to agree.
    pub agreed: u64,
    /// The first frame that is known to differ.
    pub differs: u64,
    pub message: String,
}

/// The result of evaluating an expression.
pub enum Evaluation {
    One(Value),
    /// An expression such as `Patrol*.x` has a value for each entity. These are the first few, and the count of all.
    Each(Vec<Value>, usize),
}

impl Evaluation {
    pub fn values(&self) -> &[Value] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Each(values, _) => values,
        }
    }

    /// The lowest, the mean and the highest of its numbers. True counts as 1.
    pub fn spread(&self) -> Option<[f64; 3]> {
        let number = |value: &Value| if let Value::Bool(on) = value { Some(f64::from(*on)) } else { value.number() };
        let numbers = || self.values().iter().filter_map(number);
        let mean = numbers().sum::<f64>() / numbers().count() as f64;
        Some([numbers().reduce(f64::min)?, mean, numbers().reduce(f64::max)?])
    }
}
