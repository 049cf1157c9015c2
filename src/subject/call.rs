//! The trace of one call into game code: who ran, and what it read, wrote, spawned and killed. An engine records a
//! `Call` for each system or entity method that runs in a traced frame. `check` finds its suspects in these, such as a
//! camera's call that reads `player.pos.x` before the player's call writes it.
//!
//! A *task* is a function that the game loop runs, such as a Bevy system. A *kind* is the type of an entity or a task.
//! A field is named by its owner and a dotted path, such as `pos.x`.

use std::panic::Location;

use serde::{Deserialize, Serialize};

use super::time::Flicks;
use crate::value::{EntityId, Name, Value, covers};

/// What a task does next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// Runs again in the next frame, or at its next interval, and keeps its place.
    #[default]
    Cont,
    /// Ends.
    Done,
    /// Sleeps for its delay, counted from now. That drifts by part of a frame each time; `every` does not.
    Again,
}

/// Which function of an entity or task is called. `Run` is a task's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Hook {
    Update,
    FixedUpdate,
    Draw,
    Destroy,
    #[default]
    Run,
}

impl Hook {
    pub const ALL: [Self; 5] = [Self::Update, Self::FixedUpdate, Self::Draw, Self::Destroy, Self::Run];

    pub fn name(self) -> &'static str {
        ["update", "fixed_update", "draw", "destroy", "run"][self as usize]
    }

    /// The hook's bit in a set of hooks.
    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Anything that has a name and either code or state: an entity, a task or a Bevy resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Actor {
    pub id: EntityId,
    pub name: Name,
    /// Its type. This is empty for a task that is built into the engine, such as `input`.
    pub kind: Name,
    pub is_task: bool,
}

impl Actor {
    /// The name that it shares with others that run the same code: an entity's kind, or a task's name.
    pub fn group(&self) -> &Name {
        if self.is_task { &self.name } else { &self.kind }
    }

    /// Whether it matches `pattern`, which is an exact name, `Kind*` for any actor of a kind, or `name*` for any whose
    /// name was generated from that one, such as `name#3`.
    pub fn answers_to(&self, pattern: &str) -> bool {
        let is_in_family =
            |stem: &str| self.kind == stem || self.name.strip_prefix(stem).is_some_and(|rest| rest.starts_with('#'));
        self.name == pattern || pattern.strip_suffix('*').is_some_and(is_in_family)
    }

    /// Its name in backquotes, for a message. A generated name, such as `waves#1#3`, has the kind put before it.
    pub fn label(&self) -> String {
        self.label_field("")
    }

    /// Its label without the backquotes, for lists and headings.
    pub fn title(&self) -> String {
        crate::words::titled(&self.kind, &self.name)
    }

    /// Like `label`, for the actor's field at `path`.
    pub fn label_field(&self, path: &str) -> String {
        let field = crate::value::join(&self.name, path);
        if crate::words::needs_its_kind(&self.kind, &self.name) {
            format!("{} `{field}`", self.kind)
        } else {
            format!("`{field}`")
        }
    }
}

/// Where in the game's code something happened. Its engine gives the file and line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Line {
    /// A line in the script of the kind with this number.
    Script { kind: u32, line: u32 },
    /// A place in another process, by a number that its engine can look up.
    Numbered(u64),
    #[serde(skip)]
    Rust(&'static Location<'static>),
}

/// What a call read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    /// A top-level field, as a script reads it; or a button, as a field of the `input` task.
    Field(EntityId, Name),
    /// Any of an entity's fields, as Rust code may read them.
    Whole(EntityId),
    /// Whether an entity is alive.
    Alive(EntityId),
    /// Which entities of a kind are alive.
    Members(Name),
    /// The number of the frame.
    FrameNumber,
}

impl Source {
    /// The one entity or task that was read, if the read is of one.
    pub fn entity(&self) -> Option<EntityId> {
        match self {
            Self::Field(id, _) | Self::Whole(id) | Self::Alive(id) => Some(*id),
            Self::Members(_) | Self::FrameNumber => None,
        }
    }

    /// Whether it is a button or an axis.
    pub fn is_input(&self) -> bool {
        matches!(self, Self::Field(id, _) if *id == EntityId::declared("input"))
    }

    /// Whether this read may have seen the field at `path` of `owner`.
    pub fn covers(&self, owner: EntityId, path: &str) -> bool {
        match self {
            Self::Field(id, field) => *id == owner && (covers(field, path) || covers(path, field)),
            Self::Whole(id) => *id == owner,
            Self::Alive(_) | Self::Members(_) | Self::FrameNumber => false,
        }
    }
}

/// A read of a value from before the call. Reading back what the call has assigned itself is not one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Read {
    pub source: Source,
    /// Whether it read the double buffer, and so got the value from before this pass over the entities began.
    pub buffered: bool,
    pub line: Option<Line>,
}

/// A change that a call made to one field: its value before the call, and after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub owner: Actor,
    pub path: Name,
    pub from: Value,
    pub to: Value,
    /// The line of the last assignment.
    pub line: Option<Line>,
    /// If several lines assigned to a numeric field, what each of them added to it. Otherwise this is empty.
    pub shares: Vec<(Line, f64)>,
}

impl Write {
    /// The field's full name, as in `player.pos.x`.
    pub fn field(&self) -> Name {
        crate::value::join(&self.owner.name, &self.path)
    }

    pub fn label(&self) -> String {
        self.owner.label_field(&self.path)
    }

    /// Whether the engine knows only that the field was written, and not what it holds. Both values are then `Blank`.
    pub fn is_unseen(&self) -> bool {
        matches!((&self.from, &self.to), (Value::Blank, Value::Blank))
    }

    /// Whether it sends a message, which its readers get once. Both values are then `Unit`.
    pub fn is_message(&self) -> bool {
        matches!((&self.from, &self.to), (Value::Unit, Value::Unit))
    }

    /// The word that a report shows in place of the two values, if this is an unseen write or a message.
    pub fn unseen_words(&self) -> Option<&'static str> {
        match (&self.from, &self.to) {
            (Value::Blank, Value::Blank) => Some("written"),
            (Value::Unit, Value::Unit) => Some("sent"),
            _ => None,
        }
    }

    /// Whether it is to this field, to a part of it, or to something that contains it.
    pub fn overlaps(&self, owner: EntityId, path: &str) -> bool {
        self.owner.id == owner && (covers(&self.path, path) || covers(path, &self.path))
    }

    /// What it added, if the field is a number.
    pub fn amount(&self) -> Option<f64> {
        Some(self.to.number()? - self.from.number()?)
    }

    /// What each line added. A change to a field that is not a number counts as 1.
    pub fn amounts(&self) -> impl Iterator<Item = (Option<Line>, f64)> {
        let whole = self.shares.is_empty().then(|| (self.line, self.amount().unwrap_or(1.0)));
        self.shares.iter().map(|(line, amount)| (Some(*line), *amount)).chain(whole)
    }
}

/// Something that a call did other than writing a field: a spawn, a kill, or a command to the loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LifecycleEvent {
    /// A new entity, with the state that it was given.
    Spawned(Actor, Value),
    Killed(Actor),
    /// Something else was told to change: a task added or removed, a tier set, and the like.
    Controlled(Name),
}

/// A call's part in the frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Game,
    /// It polls the input, which is traced as writes to the buttons and axes.
    Input,
    /// It draws the game, which is traced as reads of what is drawn.
    Render,
    /// It is the code of the engine or of a library, which a finding never blames.
    Engine,
}

/// The lines at which a call asked the loop for something. A finding points at one of these if the line of a write is
/// not known, as when Rust code assigns to `self`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    /// Where it asked for dt.
    pub dt: Option<Line>,
    /// Where it drew a random number.
    pub rand: Option<Line>,
    /// Where it first spawned or killed.
    pub life: Option<Line>,
}

/// Identifies a call within its frame, even when the frame is replayed in another order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallId {
    pub actor: EntityId,
    pub hook: Hook,
    pub step: Option<u32>,
}

/// One call into game code, and all that it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// How many of the frame's calls were watched before it.
    pub index: usize,
    /// The task that made the call. The `destroy` hook runs after all tasks, so its calls get a placeholder task.
    pub task: Actor,
    /// The entity whose hook ran, or `None` in a task's own call.
    pub entity: Option<Actor>,
    pub hook: Hook,
    pub role: Role,
    pub dt: Flicks,
    /// Which of the frame's fixed steps it ran in, counted from 1, or `None` if it ran outside them.
    pub step: Option<u32>,
    /// Its task's place in the frame: the lowest `sort` runs first, and among equals the highest `priority`.
    pub sort: i32,
    pub priority: i32,
    /// The update tier that it ran in, if its task has tiers. Tier 0 runs in every frame, and the others less often.
    pub list: Option<u8>,
    #[serde(skip)]
    pub flow: Flow,
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    pub lifecycle: Vec<LifecycleEvent>,
    /// How many random numbers it drew.
    pub draws: u32,
    /// How many sounds and other effects it sent.
    pub effects: u32,
    pub lines: Lines,
}

impl Call {
    /// Whose code ran.
    pub fn actor(&self) -> &Actor {
        self.entity.as_ref().unwrap_or(&self.task)
    }

    pub fn id(&self) -> CallId {
        CallId { actor: self.actor().id, hook: self.hook, step: self.step }
    }

    /// Whether the code is not the user's, and so not theirs to fix.
    pub fn is_the_engines(&self) -> bool {
        matches!(self.role, Role::Engine | Role::Render)
    }

    /// Whether it polls the input, and a button or an axis has changed.
    pub fn brings_input(&self) -> bool {
        self.role == Role::Input && !self.writes.is_empty()
    }

    /// Whether both are entities' calls in one pass over one list.
    pub fn shares_a_list(&self, other: &Self) -> bool {
        let pass = |call: &Self| (call.task.id, call.step, call.list);
        self.entity.is_some() && other.entity.is_some() && pass(self) == pass(other)
    }

    pub fn write_to(&self, owner: EntityId, path: &str) -> Option<&Write> {
        self.writes.iter().find(|write| write.owner.id == owner && write.path == path)
    }

    /// This call's write to the field that `other` is a write to.
    pub fn write_to_same(&self, other: &Write) -> Option<&Write> {
        self.write_to(other.owner.id, &other.path)
    }

    /// Whether it writes a field that belongs to another actor.
    pub fn writes_to_others(&self) -> bool {
        self.writes.iter().any(|write| write.owner.id != self.actor().id)
    }

    /// The other actors whose state it reads.
    pub fn others_read(&self) -> impl Iterator<Item = EntityId> {
        self.reads.iter().filter_map(|read| read.source.entity()).filter(|id| *id != self.actor().id)
    }

    pub fn reads_frame_number(&self) -> bool {
        self.reads.iter().any(|read| read.source == Source::FrameNumber)
    }

    pub fn spawned(&self) -> impl Iterator<Item = &Actor> {
        self.lifecycle
            .iter()
            .filter_map(|event| if let LifecycleEvent::Spawned(actor, _) = event { Some(actor) } else { None })
    }

    pub fn killed(&self) -> impl Iterator<Item = &Actor> {
        self.lifecycle
            .iter()
            .filter_map(|event| if let LifecycleEvent::Killed(actor) = event { Some(actor) } else { None })
    }

    /// Whether both are calls of one hook of one entity or task.
    pub fn is_same_caller(&self, other: &Self) -> bool {
        self.actor().id == other.actor().id && self.hook == other.hook
    }

    /// Whether any of the call's reads may have seen the field of this write.
    pub fn may_read(&self, field: &Write) -> bool {
        self.reads.iter().any(|read| read.source.covers(field.owner.id, &field.path))
    }
}
