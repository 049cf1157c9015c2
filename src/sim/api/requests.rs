//! Implements the methods with which game code adds, changes and removes entities and tasks, and sends effects, log
//! lines and debug drawing. `Cx` is the context that game code is given, and a *task* is code that runs at a place in
//! the frame that its *sort* gives. The public methods fail the frame on an error. The crate-private ones at the end
//! return it, for scripts and for edits between frames.
//!
//! The methods that take `&self` can be called while other entities are borrowed. They only queue their request, and
//! set an *alert* bit so that the loop applies it when the call returns. Those that take `&mut self` first apply what
//! is queued, so that requests take effect in order. The `note_` calls matter only while a replay is being traced.

use std::any::Any;
use std::panic::Location;

use crate::error::{Error, Result};
use crate::limits;
use crate::sim::observe::{Canvas, LogLine};
use crate::sim::spec::{EntityOptions, Hook, TaskOptions};
use crate::sim::tasks::Body;
use crate::sim::time::Tier;
use crate::sim::world::{Cx, Entity, SingleCell, Task, alert};
use crate::subject::Line;
use crate::value::{EntityId, Value};

/// Adding and changing entities.
impl Cx<'_> {
    /// Adds an entity. Its id works at once; it joins the list when the running task or fixed step ends.
    #[track_caller]
    pub fn spawn<T: Entity>(&self, state: T) -> EntityId {
        self.spawn_with(state, &EntityOptions::new())
    }

    /// Adds an entity with a name, a tier or a task of its own.
    #[track_caller]
    pub fn spawn_with<T: Entity>(&self, state: T, options: &EntityOptions) -> EntityId {
        let outcome = self.core.catalog.entity_kind_of::<T>().map_err(Error::input).and_then(|kind| {
            self.core.check_spawn(kind, options)?;
            let spawned_states = &self.core.staging.spawned_states[kind];
            let index = spawned_states.pending_states().map_or(0, |pending| pending.push(SingleCell::new(state)));
            let value = || spawned_states.pending_value(index).unwrap_or_default();
            Ok(self.core.queue_spawn(self.me, kind, index, options, value))
        });
        self.alert(alert::HAS_REQUESTS);
        self.note_spawn_or_kill_line();
        self.or_fail(outcome)
    }

    /// Records the source line of the running call's first spawn or kill in the trace.
    #[inline]
    #[track_caller]
    fn note_spawn_or_kill_line(&self) {
        let line = Line::Rust(Location::caller());
        self.core.note_on_call(|call| call.lines.life = call.lines.life.or(Some(line)));
    }

    /// Ends the entity's updates at once, and runs its `destroy` at the end of the frame. Does nothing if it has
    /// already been killed.
    #[inline]
    #[track_caller]
    pub fn kill(&self, id: EntityId) {
        if self.core.is_probed() {
            self.core.note_untraced_write(self.me, (id == self.me()).then_some(self.me));
            self.note_spawn_or_kill_line();
        }
        self.core.flag_killed(id);
        self.alert(alert::HAS_REQUESTS | alert::BREAKS_PASS);
    }

    /// Stops or resumes a living entity's calls. The time that it spends disabled is not added to its next dt.
    pub fn set_enabled(&mut self, id: EntityId, enabled: bool) {
        self.apply_requests_now();
        self.core.set_enabled(self.me, id, enabled);
        self.alert(alert::BREAKS_PASS);
    }

    /// Changes how often a living entity is updated. The time since its last update carries over.
    pub fn set_tier(&mut self, id: EntityId, tier: Tier) {
        self.apply_requests_now();
        self.core.set_tier(self.me, id, tier);
        self.alert(alert::BREAKS_PASS);
    }
}

/// Tasks and outputs.
impl Cx<'_> {
    /// Adds a task. Without a delay it runs in this frame if its sort is at least the running task's.
    /// Tasks may share a name.
    #[track_caller]
    pub fn add_task<T: Task>(&mut self, name: &str, task: T, options: &TaskOptions) {
        self.apply_requests_now();
        let outcome = self.core.catalog.task_kind_of::<T>().map_err(Error::input).and_then(|kind| {
            self.core.add_task(self.me, name, Body::Rust { kind: kind as u32, state: Some(Box::new(task)) }, options)
        });
        self.or_fail(outcome);
    }

    /// Removes every task of that name at once. Removing a built-in task fails the frame.
    #[track_caller]
    pub fn remove_task(&mut self, name: &str) {
        self.apply_requests_now();
        let outcome = self.try_remove_task(name);
        self.or_fail(outcome);
    }

    /// Changes the sort of every task of that name, from the next frame. Naming an entity that has no task of its
    /// own fails the frame.
    #[track_caller]
    pub fn set_sort(&mut self, name: &str, sort: i32) {
        self.apply_requests_now();
        let outcome = self.try_set_sort(name, sort);
        self.or_fail(outcome);
    }

    /// Pauses every task of that name at once, or resumes it from the next frame. A paused countdown stands still.
    pub fn set_task_enabled(&mut self, name: &str, enabled: bool) {
        self.apply_requests_now();
        self.core.set_task_enabled(self.me, name, enabled);
        self.alert(alert::BREAKS_PASS);
    }

    /// Sends a sound or any other effect to the program, which takes it with [`Game::effects`](crate::Game::effects).
    /// Replays discard it, so that rewinding plays nothing twice.
    pub fn emit(&self, effect: impl Any + Send) {
        self.core.emit(Box::new(effect));
        self.alert(alert::HAS_REQUESTS);
    }

    /// Writes a line to the editor's log, or else to standard error. Replays discard it. A frame keeps at most 10,000
    /// lines, of 10,000 characters each.
    pub fn log(&mut self, text: impl Into<String>) {
        const LONGEST: usize = 10_000;
        let core = &mut *self.core;
        if core.output.log.len() < limits::LOG_LINES_PER_FRAME {
            let text = crate::words::shorten(&text.into(), LONGEST).into_owned();
            core.output.log.push(LogLine { frame: core.state.timers.frame, from: core.actor(self.me).title(), text });
        }
    }

    /// A canvas for debug drawing, which the viewport shows over this frame. It does nothing while drawing is off.
    pub fn debug(&mut self) -> &mut Canvas {
        let owner = self.me();
        let alpha = self.alpha();
        let time = self.time();
        let output = &mut self.core.output;
        let canvas = if self.core.cursor.timing().hook == Hook::Draw { &mut output.drawing } else { &mut output.debug };
        canvas.owner = owner;
        canvas.alpha = alpha;
        canvas.time = time;
        canvas
    }

    /// Spawns an entity from the name of its kind and its state as a `Value`.
    pub(crate) fn spawn_value(&mut self, kind: &str, state: &Value, options: &EntityOptions) -> Result<EntityId> {
        let kind = self.core.catalog.entity_kind(kind).map_err(Error::input)?;
        self.core.spawn(self.me, kind, options, state)
    }

    pub(crate) fn add_task_value(
        &mut self,
        name: &str,
        kind: &str,
        state: &Value,
        options: &TaskOptions,
    ) -> Result<()> {
        let body = self.core.task_body(self.core.catalog.task_kind(kind).map_err(Error::input)?, state)?;
        self.core.add_task(self.me, name, body, options)
    }

    pub(crate) fn try_remove_task(&mut self, name: &str) -> Result<usize> {
        self.core.remove_task(name)
    }

    pub(crate) fn try_set_sort(&mut self, name: &str, sort: i32) -> Result<()> {
        if self.core.set_sort(name, sort) == 0 && self.core.state.roster.named(name).is_some() {
            return Err(Error::input(format!("`{name}` has no task of its own; give it a `sort` when it is added")));
        }
        Ok(())
    }
}
