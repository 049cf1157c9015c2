//! What running game code can ask and do.

use std::any::{Any, TypeId};
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::panic::Location;

use super::column::Columns;
use super::input::Control;
use super::kinds::short_type_name;
use super::schedule::Body;
use super::time::seconds;
use super::world::{Core, Me};
use super::{Builtin, Canvas, Entity, EntityOptions, Hook, Line, LogLine, Source, Task, TaskOptions, Tier};
use crate::error::{Error, Result};
use crate::limits;
use crate::value::{EntityId, from_value, to_value};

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
///         let hit = cx.iter::<Enemy>().find(|(_, enemy)| (enemy.x - self.x).abs() < 0.5).map(|(id, _)| id);
///         if let Some(id) = hit {
///             if let Ok(mut enemy) = cx.get_mut::<Enemy>(id) {
///                 enemy.hp -= 1;
///             }
///             cx.kill(cx.me());
///         }
///     }
/// }
/// ```
pub struct Cx<'a> {
    pub(super) columns: &'a Columns,
    pub(super) core: &'a mut Core,
    pub(super) me: Me,
    dt: f32,
    /// A call has failed the frame, or may have changed which entities are due. A pass must look before it goes on.
    pub(super) disturbed: Cell<bool>,
}

/// A pass keeps `me` in a register. Writing it back on the way out lets a panic be blamed on the right entity.
impl Drop for Cx<'_> {
    #[inline]
    fn drop(&mut self) {
        self.core.me = self.me;
    }
}

impl<'a> Cx<'a> {
    #[inline]
    pub(super) fn new(columns: &'a Columns, core: &'a mut Core) -> Self {
        Self { columns, me: core.me, dt: core.dt_seconds, core, disturbed: Cell::new(false) }
    }

    /// Called by the default hooks, which is how the loop learns to skip them.
    /// The type is compared because a kind may pass a call on to another entity type that it holds.
    #[inline]
    pub(super) fn note_undefined<T: Any>(&mut self, hook: Hook) {
        let Me::Entity(position) = self.me else { return };
        let kind = self.core.roster.entry(position).kind;
        if self.core.defines(kind, hook) {
            self.learn_undefined(kind as usize, TypeId::of::<T>(), hook);
        }
    }

    #[cold]
    fn learn_undefined(&mut self, kind: usize, type_id: TypeId, hook: Hook) {
        if self.core.catalog.kinds()[kind].type_id == type_id && self.core.timing.hook == hook {
            self.core.undefined[kind] |= hook.bit();
            self.disturbed.set(true);
            if hook == Hook::FixedUpdate {
                self.core.plan = None;
            }
        }
    }

    /// Fails the frame when the running call returns.
    pub(super) fn fail(&self, error: Error) {
        self.core.watch.fail(error);
        self.disturbed.set(true);
    }

    /// Fails the frame if `outcome` is an error.
    #[track_caller]
    fn or_fail<T: Default>(&self, outcome: Result<T>) -> T {
        let location = Location::caller();
        outcome.unwrap_or_else(|error| {
            self.fail(error.at(crate::error::Place::from(location)));
            T::default()
        })
    }
}

/// Time and input.
impl Cx<'_> {
    /// The seconds of game time that this call covers: the step, the time since the entity's last update, or the
    /// time that the task slept.
    #[inline]
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// The frame's real duration in seconds, before the clamp and the time scale. For menus that move while paused.
    pub fn real_dt(&self) -> f32 {
        self.precise_real_dt() as f32
    }

    /// The game time in seconds. Inside a fixed step, it is the time at the step's end.
    pub fn time(&self) -> f64 {
        seconds(self.core.now())
    }

    /// The frame's number, from 1.
    pub fn frame(&self) -> u64 {
        self.core.frame
    }

    /// The fraction of a fixed step left over, from 0 up to 1, for interpolation.
    pub fn alpha(&self) -> f32 {
        self.precise_alpha() as f32
    }

    /// The game seconds per real second, as last set.
    pub fn time_scale(&self) -> f64 {
        self.core.clock.time_scale
    }

    /// Sets the game seconds per real second, from the next frame. At 0, frames go on with a dt of 0.
    #[track_caller]
    pub fn set_time_scale(&mut self, scale: f64) {
        let outcome = self.try_set_time_scale(scale);
        self.or_fail(outcome);
    }

    /// The button or axis as this call sees it, and the count that a new press or release exceeds.
    pub(super) fn control(&self, name: &str) -> Option<(&Control, u64)> {
        let input = &self.core.input.progress;
        if self.core.step.is_some() {
            return Some((input.steps.controls.get(name)?, 0));
        }
        self.core.note_read(|| Source::Field(Builtin::Input.id(), name.into()), false, None);
        Some((input.frames.controls.get(name)?, self.core.timing.seen))
    }

    /// Whether the button is down.
    pub fn held(&self, button: &str) -> bool {
        self.control(button).is_some_and(|(control, _)| control.value != 0.0)
    }

    /// Whether the button went down since this caller's previous call. In fixed steps, each press shows in one step.
    pub fn pressed(&self, button: &str) -> bool {
        self.control(button).is_some_and(|(control, seen)| control.pressed > seen)
    }

    /// Whether the button came up, in the same way as [`pressed`](Self::pressed).
    pub fn released(&self, button: &str) -> bool {
        self.control(button).is_some_and(|(control, seen)| control.released > seen)
    }

    /// An analog value, such as a stick's. It is 0 until set.
    pub fn axis(&self, name: &str) -> f32 {
        self.precise_axis(name) as f32
    }

    /// The pointer's position in the game's units: the axes `pointer_x` and `pointer_y`.
    pub fn pointer(&self) -> [f32; 2] {
        super::POINTER_AXES.map(|axis| self.axis(axis))
    }

    /// A number from 0 up to 1, from this entity's or task's own stream, so that update order does not change it.
    pub fn rand(&mut self) -> f32 {
        (self.precise_rand() as f32).min(1.0_f32.next_down())
    }
}

/// Entities.
impl Cx<'_> {
    /// The running entity. In a task, it is an id that refers to no entity.
    #[inline]
    pub fn me(&self) -> EntityId {
        self.core.id_of(self.me)
    }

    /// The living entity with this name.
    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.core.note_read(|| Source::Alive(self.core.roster.id_of(name)), false, None);
        self.core.roster.named(name).map(|position| self.core.roster.id(position))
    }

    /// Whether the entity exists and has not been killed.
    #[inline]
    pub fn is_alive(&self, id: EntityId) -> bool {
        self.core.note_read(|| Source::Alive(id), false, None);
        self.core.roster.living(id).is_some()
    }

    /// A living entity's name, as findings and the editor give it. For the log.
    pub fn name(&self, id: EntityId) -> Option<&str> {
        self.core.note_read(|| Source::Alive(id), false, None);
        self.core.roster.living_name(id)
    }

    /// The usual case of [`Self::cell`], with none of its other work.
    #[inline]
    fn plain_cell<T: Entity>(&self, id: EntityId) -> Option<&RefCell<T>> {
        let core = &*self.core;
        if core.buffering || core.is_probed() {
            return None;
        }
        let asker = if let Me::Entity(position) = self.me { Some(position) } else { None };
        let seat = core.roster.seat(id, asker)?;
        self.columns.get(seat.kind as usize)?.cells()?.get(seat.row as usize)
    }

    fn cell<T: Entity>(&self, id: EntityId, writing: bool) -> Result<(&RefCell<T>, u32, bool)> {
        let position = self.reachable(id)?;
        let (column, row, buffered) = self.locate(position);
        match column.cells::<T>() {
            Some(_) if buffered && writing => Err(self.refuse_buffered_write(position)),
            Some(cells) => Ok((&cells[row], position, buffered)),
            None => Err(self.wrong_type(position, short_type_name::<T>())),
        }
    }

    #[cold]
    fn wrong_type(&self, position: u32, wanted: &str) -> Error {
        let party = self.core.party(Me::Entity(position));
        Error::lookup(format!("`{}` is a `{}`, not a `{wanted}`", party.name, party.kind))
    }

    #[cold]
    fn borrowed(&self, position: u32) -> Error {
        let name = self.core.name_of(Me::Entity(position));
        Error::lookup(if self.me == Me::Entity(position) {
            format!("`{name}` cannot borrow itself; use `self`")
        } else {
            format!("`{name}` is already borrowed; drop the earlier `get` or `get_mut` first")
        })
    }

    /// Borrows another entity. One that has been killed can be read until its `destroy` has run.
    ///
    /// # Errors
    /// If it is gone, is not a `T`, is the running entity, or is borrowed for writing.
    #[inline]
    #[track_caller]
    pub fn get<T: Entity>(&self, id: EntityId) -> Result<Ref<'_, T>> {
        match self.plain_cell(id).and_then(|cell| cell.try_borrow().ok()) {
            Some(state) => Ok(state),
            None => self.get_in_full(id),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn get_in_full<T: Entity>(&self, id: EntityId) -> Result<Ref<'_, T>> {
        let (cell, position, buffered) = self.cell(id, false)?;
        self.core.note_read(|| Source::Whole(id), buffered, Some(Line::Rust(Location::caller())));
        cell.try_borrow().map_err(|_| self.borrowed(position))
    }

    /// Borrows another entity for writing.
    ///
    /// # Errors
    /// As for [`get`](Self::get), or if it is borrowed at all. Asking for a double-buffered entity during a pass
    /// also fails the frame, so that the write is not lost in silence.
    #[inline]
    #[track_caller]
    pub fn get_mut<T: Entity>(&self, id: EntityId) -> Result<RefMut<'_, T>> {
        match self.plain_cell(id).and_then(|cell| cell.try_borrow_mut().ok()) {
            Some(state) => Ok(state),
            None => self.get_mut_in_full(id),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn get_mut_in_full<T: Entity>(&self, id: EntityId) -> Result<RefMut<'_, T>> {
        let (cell, position, _) = self.cell(id, true)?;
        let state = cell.try_borrow_mut().map_err(|_| self.borrowed(position))?;
        if self.core.is_probed() {
            let line = Some(Line::Rust(Location::caller()));
            self.core.note_read(|| Source::Whole(id), false, line);
            self.core.note_touch(Me::Entity(position), "", line, || to_value(&*state).unwrap_or_default());
        }
        Ok(state)
    }

    fn members<T: Entity>(&self) -> impl Iterator<Item = EntityId> {
        self.core.catalog.of::<T>(false).into_iter().flat_map(|kind| self.members_of(kind))
    }

    /// The ids of the living entities of type `T`, in list order. Loop over these to change or kill them.
    pub fn ids<T: Entity>(&self) -> Vec<EntityId> {
        self.members::<T>().collect()
    }

    /// The living entities of type `T` in list order, without the running one or any that is borrowed for writing.
    #[track_caller]
    pub fn iter<T: Entity>(&self) -> impl Iterator<Item = (EntityId, Ref<'_, T>)> {
        let line = Some(Line::Rust(Location::caller()));
        self.members::<T>().filter_map(move |id| {
            let (column, row, buffered) = self.locate(id.hint);
            let state = column.cells::<T>()?[row].try_borrow().ok()?;
            self.core.note_read(|| Source::Whole(id), buffered, line);
            Some((id, state))
        })
    }

    fn first<T: Entity>(&self) -> Result<EntityId> {
        self.members::<T>().next().ok_or_else(|| Error::lookup(format!("no `{}` is alive", short_type_name::<T>())))
    }

    /// Borrows the first living `T`. Game-wide state, such as the score, is an entity that there is one of.
    ///
    /// # Errors
    /// If there is none, or as for [`get`](Self::get).
    #[track_caller]
    pub fn single<T: Entity>(&self) -> Result<Ref<'_, T>> {
        self.get(self.first::<T>()?)
    }

    /// Borrows the first living `T` for writing.
    ///
    /// # Errors
    /// If there is none, or as for [`get_mut`](Self::get_mut).
    #[track_caller]
    pub fn single_mut<T: Entity>(&self) -> Result<RefMut<'_, T>> {
        self.get_mut(self.first::<T>()?)
    }

    /// Reads one top-level field of an entity of any kind, which is how Rust code reads a scripted one.
    ///
    /// # Errors
    /// If the entity is gone or borrowed, or has no such field of type `T`.
    #[track_caller]
    pub fn field<T: serde::de::DeserializeOwned>(&self, id: EntityId, name: &str) -> Result<T> {
        let read = self.read_field(id, name, Some(Line::Rust(Location::caller())), from_value)?;
        read.map_err(|fault| Error::lookup(format!("`{}.{name}`: {fault}", self.describe(id))))
    }

    /// Adds an entity. Its id works at once; it joins the list when the running task or fixed step ends.
    #[track_caller]
    pub fn spawn<T: Entity>(&mut self, state: T) -> EntityId {
        self.spawn_with(state, &EntityOptions::new())
    }

    /// Adds an entity with a name, a tier or a task of its own.
    #[track_caller]
    pub fn spawn_with<T: Entity>(&mut self, state: T, options: &EntityOptions) -> EntityId {
        let outcome = self.core.catalog.of::<T>(false).map_err(Error::input).and_then(|kind| {
            self.core.spawn(self.me, kind, options, |core| {
                core.nursery[kind].push(state);
                Ok(())
            })
        });
        self.or_fail(outcome)
    }

    /// Ends the entity's updates at once, and runs its `destroy` at the end of the frame. Does nothing to the dead.
    pub fn kill(&mut self, id: EntityId) {
        self.core.kill(id);
        self.disturbed.set(true);
    }

    /// Stops or resumes an entity's calls. Time spent disabled is not delivered. Does nothing to the dead.
    pub fn set_enabled(&mut self, id: EntityId, enabled: bool) {
        self.core.set_enabled(self.me, id, enabled);
        self.disturbed.set(true);
    }

    /// Moves an entity to another tier. The time since its last update carries over. Does nothing to the dead.
    pub fn set_tier(&mut self, id: EntityId, tier: Tier) {
        self.core.set_tier(self.me, id, tier);
        self.disturbed.set(true);
    }
}

/// Tasks and outputs.
impl Cx<'_> {
    /// Adds a task. Without a delay it runs in this frame if its sort is at least the running task's.
    /// Tasks may share a name.
    #[track_caller]
    pub fn add_task<T: Task>(&mut self, name: &str, task: T, options: &TaskOptions) {
        let outcome = self.core.catalog.of::<T>(true).map_err(Error::input).and_then(|kind| {
            self.core.add_task(self.me, name, Body::Native { kind: kind as u32, state: Some(Box::new(task)) }, options)
        });
        self.or_fail(outcome);
    }

    /// Removes every task of that name at once. Removing a built-in task fails the frame.
    #[track_caller]
    pub fn remove_task(&mut self, name: &str) {
        let outcome = self.try_remove_task(name);
        self.or_fail(outcome);
    }

    /// Changes the sort of every task of that name, from the next frame. Naming an entity that has no task of its
    /// own fails the frame.
    #[track_caller]
    pub fn set_sort(&mut self, name: &str, sort: i32) {
        let outcome = self.try_set_sort(name, sort);
        self.or_fail(outcome);
    }

    /// Pauses every task of that name at once, or resumes it from the next frame. A paused countdown stands still.
    pub fn set_task_enabled(&mut self, name: &str, enabled: bool) {
        self.core.set_task_enabled(self.me, name, enabled);
        self.disturbed.set(true);
    }

    /// Sends a sound or any other effect to the program, which takes it with [`Game::effects`](crate::Game::effects).
    /// Replays discard it, so that rewinding plays nothing twice.
    pub fn emit(&mut self, effect: impl Any + Send) {
        self.core.watch.effects.push(Box::new(effect));
    }

    /// Writes a line to the editor's log, or else to standard error. Replays discard it.
    pub fn log(&mut self, text: impl Into<String>) {
        const LONGEST: usize = 10_000;
        let core = &mut *self.core;
        if core.watch.log.len() < limits::LOG_LINES_PER_FRAME {
            let text = crate::words::shorten(&text.into(), LONGEST).into_owned();
            core.watch.log.push(LogLine { frame: core.frame, from: core.name_of(self.me), text });
        }
    }

    /// A canvas for debug drawing, which the viewport shows over this frame. It does nothing when nobody looks.
    pub fn debug(&mut self) -> &mut Canvas {
        let (owner, alpha, time) = (self.me(), self.alpha(), self.time());
        let watch = &mut self.core.watch;
        let canvas = if self.core.timing.hook == Hook::Draw { &mut watch.drawing } else { &mut watch.debug };
        (canvas.owner, canvas.alpha, canvas.time) = (owner, alpha, time);
        canvas
    }
}
