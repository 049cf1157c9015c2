//! The observer of a frame: it counts calls, records what they read and write, and can stop before any of them.

use std::panic::Location;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::sim::cursor::{FixedStep, Me, Timing};
use crate::sim::spec::{Builtin, Flow, Hook};
use crate::sim::time::Tier;
use crate::value::{EntityId, Name, Value, covers, mix};

/// An entity or a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Party {
    pub id: EntityId,
    pub name: Name,
    /// Empty for a built-in task.
    pub kind: Name,
    pub is_task: bool,
}

/// Where in the game's code something happened. `World::place` gives the file and line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    #[cfg_attr(not(feature = "script"), expect(dead_code, reason = "only scripts make one"))]
    Script {
        kind: u32,
        line: u32,
    },
    Rust(&'static Location<'static>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A top-level field, as a script reads it; or a button, as a field of the `input` task.
    Field(EntityId, Name),
    /// Any of an entity's fields, as Rust code may read them.
    Whole(EntityId),
    /// Whether an entity is alive.
    Alive(EntityId),
    /// Which entities of a kind are alive.
    Members(Name),
}

impl Source {
    /// Whether this read may have seen the field at `path` of `owner`.
    pub fn covers(&self, owner: EntityId, path: &str) -> bool {
        match self {
            Self::Field(id, field) => *id == owner && (covers(field, path) || covers(path, field)),
            Self::Whole(id) => *id == owner,
            Self::Alive(_) | Self::Members(_) => false,
        }
    }
}

/// A read of a value from before the call. Reading back what the call has assigned itself is not one.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub source: Source,
    /// It saw the double buffer, and so the value from when the pass began.
    pub buffered: bool,
    pub line: Option<Line>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub owner: Party,
    pub path: Name,
    pub from: Value,
    pub to: Value,
    pub line: Option<Line>,
}

impl Write {
    /// As in `player.pos.x`.
    pub fn field(&self) -> Name {
        crate::value::join(&self.owner.name, &self.path)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Life {
    /// With the state that it was given.
    Spawned(Party, Value),
    Killed(Party),
    /// Something else was told to change: a task added or removed, a tier set, and the like.
    Controlled(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// How many calls of the frame came before it.
    pub index: usize,
    /// For `destroy`, which runs after all tasks, a task of that name stands in.
    pub task: Party,
    /// `None` in a task's own call.
    pub entity: Option<Party>,
    pub sort: i32,
    pub priority: i32,
    /// The tier whose list it ran in.
    pub tier: Option<Tier>,
    pub flow: Flow,
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    pub lives: Vec<Life>,
    /// How many random numbers it drew.
    pub draws: u32,
    pub(in crate::sim) timing: Timing,
    pub(in crate::sim) step: Option<FixedStep>,
    pub(in crate::sim) buffering: bool,
}

impl Call {
    /// Whose code ran.
    pub fn actor(&self) -> &Party {
        self.entity.as_ref().unwrap_or(&self.task)
    }

    pub fn hook(&self) -> Hook {
        self.timing.hook
    }

    #[cfg(feature = "cli")]
    pub fn dt(&self) -> crate::sim::Flicks {
        self.timing.dt
    }

    /// The fixed step of the frame that it ran in, from 1.
    pub fn step(&self) -> Option<u32> {
        self.step.map(|step| step.number)
    }

    /// The built-in task that it ran in.
    pub fn builtin(&self) -> Option<Builtin> {
        Builtin::named(&self.task.name).filter(|_| self.task.kind.is_empty())
    }
}

/// What to do while a frame runs. The default only counts calls.
#[derive(Default)]
pub struct Probe {
    /// The calls recorded, in order.
    pub calls: Vec<Call>,
    /// How many calls have been made. Those to hooks that a kind lacks do not count, nor do single draws.
    pub count: usize,
    pub(in crate::sim) stop_at: Option<usize>,
    records: bool,
    /// Records only the calls that change, spawn or kill whatever has this name, and no other writes.
    only: Option<Name>,
    stall: Option<Stall>,
    pub(in crate::sim) open: Option<Open>,
    /// Kept between calls for their memory.
    seen: FxHashSet<Source>,
    touched: FxHashMap<EntityId, usize>,
}

/// Makes each entity and task miss a few calls early on, which puts each a little behind the others.
struct Stall {
    salt: u64,
    most: u64,
    frame: u64,
    /// The calls missed so far, and the frame of the last call.
    missed: FxHashMap<(EntityId, Hook), (u64, u64)>,
}

/// The call that is being recorded.
pub struct Open {
    pub call: Call,
    pub touched: Vec<Touched>,
}

/// Something that the open call may have written.
pub struct Touched {
    pub who: Me,
    pub before: Value,
    /// The paths assigned, where known; an empty path stands for any.
    pub lines: Vec<(Name, Line)>,
}

impl Probe {
    pub fn recording() -> Self {
        Self { records: true, ..Self::default() }
    }

    /// Much cheaper than recording everything.
    pub fn following(name: &str) -> Self {
        Self { only: Some(name.into()), ..Self::recording() }
    }

    pub(in crate::sim) fn close(&mut self, call: Call) {
        let concerns = |name: &Name| {
            !call.writes.is_empty()
                || call
                    .lives
                    .iter()
                    .any(|life| matches!(life, Life::Spawned(party, _) | Life::Killed(party) if party.name == *name))
        };
        if self.only.as_ref().is_none_or(concerns) {
            self.calls.push(Call { index: self.count, ..call });
        }
    }

    /// Ends the frame early, once `calls` calls have been made. The world is then only good for looking at.
    #[must_use]
    pub fn stopping_at(self, calls: usize) -> Self {
        Self { stop_at: Some(calls), ..self }
    }

    /// Has each entity and task that runs every frame miss up to `most` calls; `salt` chooses how many.
    /// [`Self::begin_frame`] must come before each frame.
    pub fn stalling(salt: u64, most: u64) -> Self {
        Self { stall: Some(Stall { salt, most, frame: 0, missed: FxHashMap::default() }), ..Self::default() }
    }

    pub fn begin_frame(&mut self) {
        self.stall.iter_mut().for_each(|stall| stall.frame += 1);
    }

    /// A slow caller misses nothing, since one of its calls is worth many frames.
    pub(in crate::sim) fn stalls(&mut self, id: EntityId, hook: Hook) -> bool {
        let Some(stall) = &mut self.stall else { return false };
        let (missed, last) = stall.missed.entry((id, hook)).or_default();
        let is_frequent = *last > 0 && *last + 1 >= stall.frame;
        let stalls = is_frequent && *missed < mix(stall.salt, id.key) % (stall.most + 1);
        (*missed, *last) = (*missed + u64::from(stalls), stall.frame);
        stalls
    }

    pub(in crate::sim) fn note_read(&mut self, read: Read) {
        if self.seen.insert(read.source.clone())
            && let Some(open) = &mut self.open
        {
            open.call.reads.push(read);
        }
    }

    pub(in crate::sim) fn note_touch(
        &mut self,
        party: &Party,
        who: Me,
        path: &str,
        line: Option<Line>,
        before: impl FnOnce() -> Value,
    ) {
        let Some(open) = self.open.as_mut().filter(|_| self.only.as_ref().is_none_or(|only| *only == party.name))
        else {
            return;
        };
        let index = *self.touched.entry(party.id).or_insert_with(|| {
            open.touched.push(Touched { who, before: before(), lines: Vec::new() });
            open.touched.len() - 1
        });
        let lines = &mut open.touched[index].lines;
        lines.retain(|(earlier, _)| earlier != path);
        lines.extend(line.map(|line| (path.into(), line)));
        if !path.is_empty() {
            self.seen.insert(Source::Field(party.id, path.into()));
        }
    }

    pub(in crate::sim) fn records(&self) -> bool {
        self.records
    }

    pub(in crate::sim) fn open(&mut self, call: Call) {
        // Clearing takes time in proportion to the capacity, which one call that reads everything makes huge.
        const KEPT: usize = 64;
        self.seen.clear();
        self.seen.shrink_to(KEPT);
        self.touched.clear();
        self.touched.shrink_to(KEPT);
        self.open = Some(Open { call, touched: Vec::new() });
    }
}
