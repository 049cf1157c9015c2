//! Describes an experiment as data: what a replay does differently from the recorded run (`Change`, `Patch`), and how
//! much of it is traced (`Focus`, `TraceLevel`). To test whether a camera lags, for example, `check` asks for a frame
//! with `Change::Before(player, camera)`, and the engine carries that out.
//!
//! A *task* is a function that the loop runs, such as a Bevy system, and a *kind* is an entity's type. A *clock* is the
//! time since the checked stretch of play began, in `Flicks`, which are integer ticks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::call::{Actor, CallId};
use super::time::Flicks;
use crate::value::{EntityId, Name, Value, hash_text, mix};

/// One thing that a replay does differently. It takes effect before the frame that it is given with, unless it says
/// otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// From now on the first runs just before the second. Both come from one [`Tie`](super::Tie).
    Before(EntityId, EntityId),
    /// Sets fields of `owner`, each given by its path. Fields that it no longer has are ignored.
    Set { owner: EntityId, fields: Vec<(Name, Value)> },
    /// Sets a field just before a call, and fails the frame if it cannot.
    SetBefore { call: CallId, owner: EntityId, path: Name, value: Value },
    /// Inspects one call without changing the game. The result is in `Frame::inspection_result`.
    Inspect(Box<super::CallInspection>),
    /// An entity or task does not run in this frame.
    Skip(EntityId),
    /// The code of the kind, entity or task with this name is left out of this frame, if it runs once in every frame.
    /// Its next call gets the time and the presses that it has missed, as if its frame had been longer.
    Delay(Name),
    /// The game gets other random numbers from now on, from this seed.
    Reseed(u64),
    /// Input comes at other times from now on.
    ShiftInput(Shift),
    /// A button is pressed (`true`) or released (`false`).
    Button(Name, bool),
    /// This frame is an extra one between two played frames: the replay's clock stands still, and no input comes.
    ExtraFrame,
    /// Each state in focus is written out and read back, as a save would do it.
    Reload,
    /// The whole game goes through the text of a save.
    SaveAndLoad,
}

impl Change {
    /// Replaces one field of `owner`.
    pub fn set(owner: &Actor, path: &Name, value: Value) -> Self {
        Self::Set { owner: owner.id, fields: vec![(path.clone(), value)] }
    }
}

/// A rule by which a replay's input comes earlier or later than it was played.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shift {
    /// Each button and axis acts up to `most` earlier or later, and presses last up to that much longer. `salt` seeds
    /// the amounts.
    Randomly { salt: u64, most: Flicks },
    /// Input between two of these clocks comes at the earlier one, as a game with those frames would take it.
    BackTo(Vec<Flicks>),
    /// One button acts this much later, or earlier if the time is negative.
    Button(Name, Flicks),
}

impl Shift {
    /// How much earlier an event can come.
    pub fn most(&self) -> Flicks {
        match self {
            Self::Randomly { most, .. } => *most,
            Self::Button(_, later) => (-later).max(0),
            Self::BackTo(clocks) => clocks.array_windows().map(|[a, b]| b - a).max().unwrap_or(0),
        }
    }
}

/// Applies a `Shift` to input events, which must be given in order.
pub struct Shifter {
    pub rule: Shift,
    /// Each control's last event: the clock at which it was played, and the clock that it was moved to.
    last: BTreeMap<Name, (Flicks, Flicks)>,
}

impl Shifter {
    pub fn new(rule: &Shift) -> Self {
        Self { rule: rule.clone(), last: BTreeMap::new() }
    }

    /// The new clock of an event that was played at `at`. `control` is its button or axis, and `now` is the earliest
    /// clock to which a control's first event can move.
    pub fn shift(&mut self, at: Flicks, control: &Name, is_release: bool, now: Flicks) -> Flicks {
        let (salt, most) = match &self.rule {
            &Shift::Randomly { salt, most } => (salt, most),
            Shift::Button(name, later) => return if name == control { (at + later).max(now) } else { at },
            Shift::BackTo(clocks) => {
                let passed = clocks.partition_point(|clock| *clock <= at);
                return if (1..clocks.len()).contains(&passed) { clocks[passed - 1].max(now) } else { at };
            }
        };
        let amount = |key: u64| (either_way(salt, key) * most as f64) as Flicks;
        let longer = if is_release { amount(at as u64).max(0) } else { 0 };
        // Two events of one control stay as far apart as they were played, or `most` apart if that is less.
        let earliest = self.last.get(control).map_or(now, |(played, moved)| moved + (at - played).min(most));
        let shifted = (at + amount(hash_text(control)) + longer).max(earliest);
        self.last.insert(control.clone(), (at, shifted));
        shifted
    }
}

/// The entities and tasks that a run traces. The default is all of them, and a large game is sampled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Focus {
    /// Kinds of which only about one entity in n is watched, each with its n, which is a power of two.
    pub one_in: Vec<(Name, u64)>,
    /// Entities that are watched even if `one_in` would leave them out.
    pub also: Vec<EntityId>,
    /// Kinds whose unwatched members affect nothing, and need not run.
    pub bystanders: Vec<Name>,
}

impl Focus {
    pub fn watches(&self, actor: &Actor) -> bool {
        let one_in = self.one_in.iter().find(|(kind, _)| *kind == actor.kind);
        one_in.is_none_or(|(_, one_in)| actor.id.key.is_multiple_of(*one_in)) || self.also.contains(&actor.id)
    }
}

/// How much a frame records about the entities and tasks in focus.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TraceLevel {
    Nothing,
    /// The calls of one entity or task.
    At(EntityId),
    /// The calls without what they read, which in a crowd can be millions of things.
    Order,
    /// The shapes that are drawn, without the calls that update the game.
    Drawing,
    /// The calls, with their reads and writes.
    Calls,
    CallsAndDrawing,
}

/// A change to the game's settings or order, in its engine's own terms.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    /// The edits, which only the engine that made them can interpret.
    pub edits: Vec<Value>,
    /// Its description for the user, such as "move `follow` to sort 11". `None` if it cannot be written into the scene,
    /// because what it moves is spawned at run time.
    pub sentence: Option<String>,
    /// How much it touches, for choosing the smallest.
    pub size: usize,
}

/// A repeatable pseudo-random factor for a disturbance. Its size is between 1/3 and 1, so it is never negligible, and
/// it has either sign.
pub fn either_way(salt: u64, key: u64) -> f64 {
    let hash = mix(mix(1, salt), key);
    let fraction = (hash >> 11) as f64 / (1_u64 << 53) as f64;
    (1.0 + 2.0 * fraction) / if hash.is_multiple_of(2) { 3.0 } else { -3.0 }
}
