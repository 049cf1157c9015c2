//! Defines `FrameOutput`, the part of a world that holds what a frame produces (drawing, log lines, effects such as
//! sounds, and statistics) and what observes it. The frame fills it in, and the program or the debugger reads it
//! afterwards. It is kept apart from the game's state and is never cloned, so that looking at a game cannot change it.
//!
//! A *task* is code that the loop runs at a set place in the frame, and a *call* is one run of a task or of an entity's
//! hook. The *probe* records the calls, reads and writes of a replay. Times are in *flicks*, of which a second has
//! 705,600,000.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::canvas::Canvas;
use super::current_call::CurrentCall;
use super::probe::Probe;
use crate::error::Error;
use crate::sim::time::{Action, Flicks, POINTER_AXES};
use crate::subject::Shape;
use crate::value::{EntityId, Name};

/// A line that game code has written with `Cx::log`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub frame: u64,
    /// The display name of the entity or task that wrote it.
    pub from: String,
    pub text: String,
}

impl std::fmt::Display for LogLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[frame {}, {}] {}", self.frame, self.from, self.text)
    }
}

/// The real time that one run of a task took.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct TaskCost {
    pub id: EntityId,
    pub name: Name,
    /// A fixed task is listed once for each step, and its cost is also part of `fixedUpdate`'s.
    pub fixed: bool,
    pub cost: Duration,
}

/// The timing of one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct FrameStats {
    pub frame: u64,
    /// The game time at the frame's end.
    pub time: Flicks,
    pub real_dt: Flicks,
    /// The real dt after it is limited to `max_dt`, and before the time scale is applied.
    pub clamped_dt: Flicks,
    pub dt: Flicks,
    pub steps: u32,
    pub dropped_steps: u64,
    /// Whether the timers of the Medium and the Low update tier reached their intervals.
    pub fired: [bool; 2],
}

/// A count of one type of event in a frame, with descriptions of the first few.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listed {
    pub count: usize,
    pub first: Vec<String>,
}

impl Listed {
    pub fn add(&mut self, describe: impl FnOnce() -> String) {
        /// This many fit in a tooltip.
        const KEPT: usize = 3;
        self.count += 1;
        if self.count <= KEPT {
            self.first.push(describe());
        }
    }
}

/// A summary of a frame's input, spawns and kills, for the editor to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Occurrences {
    pub input: Listed,
    pub spawns: Listed,
    pub kills: Listed,
}

impl Occurrences {
    /// Lists an input event. Pointer movement is left out, since it comes in nearly every frame and would hide the
    /// rest.
    pub(in crate::sim) fn note_input(&mut self, action: &Action) {
        match action {
            Action::Press(button) => self.input.add(|| format!("press {button}")),
            Action::Release(button) => self.input.add(|| format!("release {button}")),
            Action::Axis(axis, _) if POINTER_AXES.contains(&axis.as_str()) => {}
            Action::Axis(axis, value) => self.input.add(|| format!("{axis} to {}", crate::words::number(*value))),
        }
    }
}

/// A world's outputs and observers. None of it affects the state, and a clone of the world starts without it.
#[derive(Default)]
#[doc(hidden)]
pub struct FrameOutput {
    /// What the last `render` drew, and the last frame's debug drawing. Turn both on with `set_drawing`.
    pub drawing: Canvas,
    pub debug: Canvas,
    /// The first error of a `draw` in the last frame. It never stops the game, which must run the same whether or not
    /// it is drawn.
    pub draw_fault: Option<Error>,
    /// The lines logged in the last frame. `effects`, `stats` and `costs` also cover only that frame.
    pub log: Vec<LogLine>,
    pub effects: Vec<Box<dyn Any + Send>>,
    pub stats: FrameStats,
    /// Set it to `Some` to have tasks timed. They are listed in the order in which they began.
    pub costs: Option<Vec<TaskCost>>,
    /// Filled in only while `costs` is `Some`.
    pub occurrences: Occurrences,
    /// If set, the running call's name is published here, so that another thread can report a hang.
    pub current_call: Option<Arc<CurrentCall>>,
    pub(in crate::sim) probe: Option<Box<RefCell<Probe>>>,
    /// An error that fails the frame as soon as the running call returns.
    pub(in crate::sim) fault: Cell<Option<Error>>,
}

impl Clone for FrameOutput {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl FrameOutput {
    /// Turns drawing on or off. While it is off, `render` and debug drawing do nothing.
    pub fn set_drawing(&mut self, on: bool) {
        self.drawing.on = on;
        self.debug.on = on;
    }

    /// Sets the shapes for an engine that draws without a [`Canvas`]. `draw` is called only if drawing is on.
    pub fn draw_with(&mut self, draw: impl FnOnce() -> Vec<(EntityId, Shape)>) {
        if self.drawing.on {
            self.drawing.shapes = draw();
        }
    }

    /// Copies what `other` has drawn, if drawing is on here, and takes its effects.
    pub fn take_output_of(&mut self, other: &mut Self) {
        if self.drawing.on {
            self.drawing.shapes.clone_from(&other.drawing.shapes);
            self.debug.shapes.clone_from(&other.debug.shapes);
        }
        self.effects = std::mem::take(&mut other.effects);
    }

    pub(in crate::sim) fn begin_frame(&mut self) {
        self.log.clear();
        self.effects.clear();
        self.debug.shapes.clear();
        self.draw_fault = None;
        if let Some(costs) = &mut self.costs {
            costs.clear();
            self.occurrences = Occurrences::default();
        }
    }

    /// Publishes the name of the task that is about to run, for hang reports. An empty name means that none is.
    #[inline]
    pub(in crate::sim) fn enter_task(&self, name: &str) {
        if let Some(current_call) = &self.current_call {
            current_call.enter_task(name);
        }
    }

    /// Whether something observes each call, so that entities must be called one at a time and not in a tight loop.
    #[inline]
    pub(in crate::sim) fn follows_calls(&self) -> bool {
        self.probe.is_some() || self.current_call.as_ref().is_some_and(|current_call| current_call.names_entities())
    }

    /// Fails the frame when the running call returns. The first error is the one kept.
    pub(in crate::sim) fn fail(&self, error: Error) {
        self.fault.set(self.fault.take().or(Some(error)));
    }
}
