//! Defines `World`, with its parts grouped by how long they last, and `Cx`, the borrow of a world that game code is
//! given. The methods that run frames are in `frame`, and those that game code calls on `Cx` are in `api`.
//!
//! A *kind* is the type of an entity or a task: a Rust struct or a script. A *call* is one run of a task or of an
//! entity's hook, such as `update`, and a *pass* calls one hook on many entities in a tight loop.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::panic::Location;
use std::sync::Arc;

use super::cells::{AnyColumn, Columns, Lender};
use super::column::Staging;
use super::kinds::{Catalog, TaskState};
use super::pending::Pending;
use super::plain::PlainGame;
use super::script_usage::ScriptUsage;
use super::settings::LoopSettings;
use crate::error::{Error, Result};
use crate::outside::Answers;
use crate::sim::cursor::{ActorRef, Cursor};
use crate::sim::entities::{Caches, Plan, Roster};
use crate::sim::observe::FrameOutput;
use crate::sim::spec::{Hook, Origin};
use crate::sim::tasks::Schedule;
use crate::sim::time::{Flicks, Input, InputEvent, Mark, TimerState, period};

/// A running game: its code, its settings and its state. A clone serves as a keyframe, from which later frames can be
/// replayed. It has all of the state, but none of the outputs and observers in the [`FrameOutput`].
#[derive(Clone, Default)]
pub struct World {
    /// The entities' states, in one column for each kind. They are kept outside `core` so that an entity can change
    /// `core` while its own state is borrowed.
    pub(in crate::sim) columns: Vec<AnyColumn>,
    pub(in crate::sim) core: Core,
}

/// Everything in a world except the columns of entity states.
#[derive(Clone, Default)]
pub struct Core {
    /// The game's code, as a list of kinds.
    pub catalog: Arc<Catalog>,
    /// The random seed and the settings of the clock and the tiers.
    pub settings: LoopSettings,
    /// The loop's own state, which carries over from frame to frame.
    pub state: State,
    /// Data that is derived from the fields above, and kept for speed.
    pub caches: Caches,
    /// How much scripted state exists, for enforcing its limits.
    pub script_usage: ScriptUsage,
    /// Which step, task and call of the current frame is running.
    pub cursor: Cursor,
    /// The states of newly spawned entities, and the double buffers.
    pub staging: Staging,
    /// The running call's requests that have not been applied yet.
    pub pending: Pending,
    /// The frame's outputs and observers, none of which is game state.
    pub output: FrameOutput,
}

/// The state and code of a task that is written in Rust.
pub type RustTask = Box<dyn TaskState>;

/// The part of the loop's state that carries over from frame to frame.
#[derive(Clone, Default)]
pub struct State {
    pub timers: TimerState,
    /// The entity list, without the entities' states.
    pub roster: Roster,
    pub schedule: Schedule<RustTask>,
    pub input: Input,
    /// The spawn count and random stream of the host, which is the program or the editor acting between frames.
    pub host: Origin,
    /// What the game has read from files, clocks and the like through `ask`. Like a dt it comes from outside, so the
    /// state hash leaves it out.
    pub answers: Answers,
    /// Set only for a game that is one state struct and some plain functions. Any other game keeps its state in
    /// entities and tasks.
    pub plain: Option<Box<PlainGame>>,
}

impl Core {
    /// The game time that running code sees: inside a step, the step's end.
    #[inline]
    pub fn now(&self) -> Flicks {
        self.cursor.step.map_or(self.state.timers.time, |step| step.end)
    }

    /// The current time and input count, as a task records them for its last run. Inside a fixed step, the time is the
    /// step's end.
    #[inline]
    pub fn task_mark(&self) -> Mark {
        self.state.input.mark(self.now())
    }

    /// The fraction of a fixed step that is left in the accumulator, from 0 up to 1.
    pub fn alpha(&self) -> f64 {
        let step = period(self.settings.clock().fixed_hz);
        (self.state.timers.accumulator % step) as f64 / step as f64
    }

    /// Brings the lists of entities to update, and the lookup caches, up to date before a pass over the entities.
    pub fn plan(&mut self) -> Arc<Plan> {
        self.state.roster.prepare_lookup_cache();
        self.caches.plan(&self.state.roster, self.settings.tiers().stagger)
    }
}

impl World {
    /// The context of whichever call is running, or of the host between frames.
    #[inline]
    pub fn cx(&mut self) -> Cx<'_> {
        Cx::new(&self.columns, &mut self.core)
    }

    pub fn answers_mut(&mut self) -> &mut Answers {
        &mut self.core.state.answers
    }

    pub fn output(&self) -> &FrameOutput {
        &self.core.output
    }

    pub fn output_mut(&mut self) -> &mut FrameOutput {
        &mut self.core.output
    }

    /// Replaces this world with `other`, but keeps this one's outputs and observers. Returns the old world.
    pub fn exchange(&mut self, mut other: Self) -> Self {
        std::mem::swap(&mut self.core.output, &mut other.core.output);
        std::mem::replace(self, other)
    }

    /// Clones the world as the keyframe that follows `earlier`. Entity details that have changed since then are likely
    /// to change again, so they are copied now and not shared: otherwise the next frame would have to allocate the
    /// copy.
    pub fn keyframe_after(&self, earlier: &Self) -> Self {
        let mut keyframe = self.clone();
        keyframe.core.state.roster.unshare_if_changed(&earlier.core.state.roster);
        keyframe
    }

    /// An estimate of the memory that a clone holds, less what it shares with `neighbour`.
    pub fn bytes_beyond(&self, neighbour: Option<&Self>) -> usize {
        /// About what a column takes besides its states.
        const EMPTY_COLUMN: usize = 128;
        let core = &self.core;
        let columns = self.columns.iter().chain(core.staging.buffers().map(|(_, buffer)| buffer));
        size_of::<Self>()
            + columns.map(|column| column.bytes() + EMPTY_COLUMN).sum::<usize>()
            + core.state.roster.bytes_beyond(neighbour.map(|world| &world.core.state.roster))
            + core.caches.bytes_beyond(neighbour.map(|world| &world.core.caches))
            + core.state.schedule.bytes()
            + core.state.plain.as_ref().map_or(0, |game| game.bytes())
            + core.state.input.queue().len() * size_of::<InputEvent>()
    }
}

/// The game, as the running entity or task sees it: time, input, other entities, tasks and outputs.
///
/// Lookups that can miss return an `Option` or an [`Error`] that names the entity. A request that cannot be met,
/// such as spawning a type that is not registered, fails the frame when the call returns.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// # use tickscope::{Cx, Entity};
/// # #[derive(Clone, Serialize, Deserialize)]
/// # struct Enemy { x: f32, hp: i32 }
/// # impl Entity for Enemy {}
/// #[derive(Clone, Serialize, Deserialize)]
/// struct Bullet { x: f32 }
///
/// impl Entity for Bullet {
///     fn fixed_update(&mut self, cx: &mut Cx) {
///         self.x += 20.0 * cx.dt();
///         for (id, enemy) in cx.iter::<Enemy>() {
///             if (enemy.x - self.x).abs() < 0.5 {
///                 cx.kill(id);
///                 cx.spawn(Bullet { x: enemy.x + cx.rand() });
///             }
///         }
///     }
/// }
/// ```
pub struct Cx<'a> {
    pub(in crate::sim) columns: Lender<'a>,
    pub(in crate::sim) core: &'a mut Core,
    /// The entity or task whose code is running.
    pub(in crate::sim) me: ActorRef,
    pub(in crate::sim) dt: f32,
    pub(in crate::sim) precise_dt: f64,
    /// The source line that last asked for dt. Only a traced call reads it, so in an untraced pass the compiler can
    /// remove the write.
    pub(in crate::sim) asked_dt: Cell<Option<&'static Location<'static>>>,
    /// The bits of [`alert`].
    alerts: Cell<u8>,
}

/// Bits that a call sets on its `Cx` to tell the loop that there is work to do before the next call.
pub mod alert {
    /// The call has failed the frame, or may have changed which entities are due.
    pub const BREAKS_PASS: u8 = 1;
    /// The call has left spawns, kills, random draws or effects in `Pending`, which must be applied.
    pub const HAS_REQUESTS: u8 = 2;
}

/// For speed, a pass over entities updates `me` only in the `Cx`. Writing it back to the cursor on drop lets a panic be
/// blamed on the right entity.
impl Drop for Cx<'_> {
    #[inline]
    fn drop(&mut self) {
        self.core.cursor.me = self.me;
    }
}

impl<'a> Cx<'a> {
    #[inline]
    pub(in crate::sim) fn new(columns: &'a Columns, core: &'a mut Core) -> Self {
        Self::lent(Lender::new(columns), core)
    }

    /// Makes the context of the call that the cursor points at, with access to the columns through `columns`.
    #[inline]
    pub(super) fn lent(columns: Lender<'a>, core: &'a mut Core) -> Self {
        Self {
            columns,
            me: core.cursor.me,
            dt: core.cursor.call_seconds(),
            precise_dt: core.cursor.precise_call_seconds(),
            core,
            asked_dt: Cell::new(None),
            alerts: Cell::new(0),
        }
    }

    #[inline]
    pub(in crate::sim) fn alert(&self, bits: u8) {
        self.alerts.update(|alerts| alerts | bits);
    }

    /// Ends a call by applying its pending requests. Returns false if the call failed the frame or may have changed
    /// which entities are due, in which case the pass must stop and check.
    #[expect(clippy::inline_always, reason = "as a call, it doubles the cost of a small update")]
    #[inline(always)]
    pub(crate) fn finish_call(&mut self) -> bool {
        self.alerts.get() == 0 || self.core.handle_alerts(self.alerts.take(), self.me)
    }

    /// Applies pending requests in the middle of a call, before an operation that needs the world to be up to date. The
    /// `BREAKS_PASS` alert is kept for the end of the call.
    pub(in crate::sim) fn apply_requests_now(&mut self) {
        if !self.finish_call() {
            self.alert(alert::BREAKS_PASS);
        }
    }

    /// Called by the default methods of `Entity`, which is how the loop learns to skip a hook that a kind lacks. The
    /// type is compared because an entity may forward a call to another entity type that it contains.
    #[inline]
    pub(in crate::sim) fn note_undefined<T: Any>(&mut self, hook: Hook) {
        let ActorRef::Entity(position) = self.me else { return };
        let kind = self.core.state.roster.entry(position).kind;
        if self.core.caches.defines(kind, hook) {
            self.learn_undefined(kind as usize, TypeId::of::<T>(), hook);
        }
    }

    #[cold]
    fn learn_undefined(&mut self, kind: usize, type_id: TypeId, hook: Hook) {
        if self.core.catalog.kinds()[kind].type_id == type_id && self.core.cursor.timing().hook == hook {
            self.core.caches.learn_undefined(kind, hook);
            self.alert(alert::BREAKS_PASS);
        }
    }

    /// If the call that has just returned is being traced, records the line on which it asked for dt.
    #[inline]
    pub(in crate::sim) fn note_dt_line(&self) {
        self.core.note_on_call(|call| call.lines.dt = self.asked_dt.get().map(crate::subject::Line::Rust));
    }

    /// Fails the frame when the running call returns.
    pub(in crate::sim) fn fail(&self, error: Error) {
        self.core.output.fail(error);
        self.alert(alert::BREAKS_PASS);
    }

    /// Fails the frame if `outcome` is an error.
    #[track_caller]
    pub(in crate::sim) fn or_fail<T: Default>(&self, outcome: Result<T>) -> T {
        let location = Location::caller();
        outcome.unwrap_or_else(|error| {
            self.fail(error.at(crate::error::Place::from(location)));
            T::default()
        })
    }
}
