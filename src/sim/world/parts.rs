//! A world, its parts by how long they last, and the borrow of it that game code is given.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::panic::Location;
use std::sync::Arc;

use super::cells::{AnyColumn, Columns, Lender};
use super::column::Staging;
use super::kinds::{Catalog, TaskState};
use super::pending::Pending;
use super::rules::{Rules, ScriptUsage};
use crate::error::{Error, Result};
use crate::outside::Answers;
use crate::sim::cursor::{Cursor, Me};
use crate::sim::entities::{Caches, Plan, Roster};
use crate::sim::observe::Watch;
use crate::sim::spec::{Hook, Origin};
use crate::sim::tasks::Schedule;
use crate::sim::time::{Flicks, Input, InputEvent, Mark, Timers, period};

/// A clone is a keyframe: it has all of the state and none of the [`Watch`].
#[derive(Clone, Default)]
pub struct World {
    /// One for each kind. They are apart from the rest so that a running entity can change that.
    pub(in crate::sim) columns: Vec<AnyColumn>,
    pub(in crate::sim) core: Core,
}

/// All of a world but its entities' states. Each part keeps its own fields.
#[derive(Clone, Default)]
pub struct Core {
    /// The game's code, and its settings. They last until an edit.
    pub catalog: Arc<Catalog>,
    pub rules: Rules,
    /// What goes from frame to frame.
    pub state: State,
    /// What can be worked out from those.
    pub caches: Caches,
    pub script_usage: ScriptUsage,
    /// What lasts for part of a frame.
    pub cursor: Cursor,
    pub staging: Staging,
    pub pending: Pending,
    /// Whoever is watching.
    pub watch: Watch,
}

pub type Native = Box<dyn TaskState>;

#[derive(Clone)]
pub struct State {
    pub timers: Timers,
    pub roster: Roster,
    pub schedule: Schedule<Native>,
    pub input: Input,
    /// The program's own, which counts what has been added from outside the game's code.
    pub host: Origin,
    /// What `ask` was told. Like a dt, it comes from outside, so it is no part of the hash.
    pub answers: Answers,
}

impl Default for State {
    fn default() -> Self {
        let (timers, roster, input, host) = Default::default();
        Self { timers, roster, schedule: Schedule::new(0), input, host, answers: Answers::default() }
    }
}

impl Core {
    /// The game time that running code sees: inside a step, the step's end.
    #[inline]
    pub fn now(&self) -> Flicks {
        self.cursor.step().map_or(self.state.timers.time(), |step| step.end)
    }

    /// This moment as a task marks it: inside a step, the step's end.
    #[inline]
    pub fn task_mark(&self) -> Mark {
        self.state.input.mark(self.now())
    }

    pub fn alpha(&self) -> f64 {
        let step = period(self.rules.clock().fixed_hz);
        (self.state.timers.accumulator() % step) as f64 / step as f64
    }

    pub fn plan(&mut self) -> Arc<Plan> {
        self.state.roster.prepare_shortcuts();
        self.caches.plan(&self.state.roster, self.rules.tiers().stagger)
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

    pub fn watch(&self) -> &Watch {
        &self.core.watch
    }

    pub fn watch_mut(&mut self) -> &mut Watch {
        &mut self.core.watch
    }

    /// Says whether anybody looks. If not, `render` and debug drawing do nothing.
    pub fn set_drawing(&mut self, on: bool) {
        self.core.watch.set_drawing(on);
    }

    /// Takes the state of `other`, and keeps its own watchers.
    pub fn restore(&mut self, other: &Self) {
        let watch = std::mem::take(&mut self.core.watch);
        *self = other.clone();
        self.core.watch = watch;
    }

    /// A clone to keep. What has changed since `earlier` is likely to change again, so it is copied now and not shared:
    /// otherwise the next frame would have to allocate the copy.
    pub fn keyframe_after(&self, earlier: &Self) -> Self {
        let mut keyframe = self.clone();
        keyframe.core.state.roster.unshare_if_changed(&earlier.core.state.roster);
        keyframe
    }

    /// An estimate of the memory that a clone holds, less what it shares with `neighbour`.
    pub fn bytes_beyond(&self, neighbour: Option<&Self>) -> usize {
        let (core, columns) = (&self.core, self.columns.iter());
        size_of::<Self>()
            + columns
                .chain(core.staging.buffers().map(|(_, buffer)| buffer))
                .map(|column| column.bytes() + 128)
                .sum::<usize>()
            + core.state.roster.bytes_beyond(neighbour.map(|world| &world.core.state.roster))
            + core.caches.bytes_beyond(neighbour.map(|world| &world.core.caches))
            + core.state.schedule.bytes()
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
    pub(in crate::sim) me: Me,
    pub(in crate::sim) dt: f32,
    pub(in crate::sim) precise_dt: f64,
    /// Where the code last asked for dt. Only a recorded call reads it, so a plain pass drops the store.
    pub(in crate::sim) asked_dt: Cell<Option<&'static Location<'static>>>,
    /// The bits of [`alert`].
    alerts: Cell<u8>,
}

/// What a pass must see to after a call, before it goes on.
pub mod alert {
    /// The call has failed the frame, or may have changed which entities are due.
    pub const DISTURBED: u8 = 1;
    /// It has left something pending.
    pub const UNSETTLED: u8 = 2;
}

/// A pass keeps `me` in a register. Writing it back on the way out lets a panic be blamed on the right entity.
impl Drop for Cx<'_> {
    #[inline]
    fn drop(&mut self) {
        self.core.cursor.enter(self.me);
    }
}

impl<'a> Cx<'a> {
    #[inline]
    pub(in crate::sim) fn new(columns: &'a Columns, core: &'a mut Core) -> Self {
        Self::lent(Lender::new(columns), core)
    }

    #[inline]
    pub(super) fn lent(columns: Lender<'a>, core: &'a mut Core) -> Self {
        Self {
            columns,
            me: core.cursor.me(),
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

    /// Ends a call, and settles what it has left pending. False if it has disturbed its pass.
    #[expect(clippy::inline_always, reason = "as a call, it doubles the cost of a small update")]
    #[inline(always)]
    pub(crate) fn settle(&mut self) -> bool {
        self.alerts.get() == 0 || self.core.see_to(self.alerts.take(), self.me)
    }

    /// The same in the middle of a call, before something that needs all of the world.
    pub(in crate::sim) fn catch_up(&mut self) {
        if !self.settle() {
            self.alert(alert::DISTURBED);
        }
    }

    /// Called by the default hooks, which is how the loop learns to skip them.
    /// The type is compared because a kind may pass a call on to another entity type that it holds.
    #[inline]
    pub(in crate::sim) fn note_undefined<T: Any>(&mut self, hook: Hook) {
        let Me::Entity(position) = self.me else { return };
        let kind = self.core.state.roster.entry(position).kind;
        if self.core.caches.defines(kind, hook) {
            self.learn_undefined(kind as usize, TypeId::of::<T>(), hook);
        }
    }

    #[cold]
    fn learn_undefined(&mut self, kind: usize, type_id: TypeId, hook: Hook) {
        if self.core.catalog.kinds()[kind].type_id == type_id && self.core.cursor.timing().hook == hook {
            self.core.caches.learn_undefined(kind, hook);
            self.alert(alert::DISTURBED);
        }
    }

    /// Tells the probe where the call that has just returned asked for dt.
    #[inline]
    pub(in crate::sim) fn note_dt_line(&self) {
        self.core.note(|call| call.lines.dt = self.asked_dt.get().map(crate::subject::Line::Rust));
    }

    /// Fails the frame when the running call returns.
    pub(in crate::sim) fn fail(&self, error: Error) {
        self.core.watch.fail(error);
        self.alert(alert::DISTURBED);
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
