//! Implements the methods that give game code its time, input and random numbers. `Cx` is the context that game code is
//! given, and taking all three from it is what makes a frame replayable. The `precise_` methods return the same values
//! as `f64`, for scripts and the crate's own entity types.
//!
//! A *call* is one run of an entity's hook, such as `update`, or of a *task*, which is code that runs at a set place in
//! the frame. The `note_` methods record what the call has read, while the debugger or the bug finder traces a replay.
//! They do nothing in ordinary play.

use std::panic::Location;

use crate::error::Result;
use crate::sim::spec::Builtin;
use crate::sim::time::{Clock, Control, POINTER_AXES, seconds};
use crate::sim::world::{Cx, alert};
use crate::subject::{Line, Source};

/// Time and input.
impl Cx<'_> {
    /// The seconds of game time that this call covers: the step, the time since the entity's last update, or the
    /// time that the task slept.
    #[inline]
    #[track_caller]
    pub fn dt(&self) -> f32 {
        self.asked_dt.set(Some(Location::caller()));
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
        self.core.note_read(self.me, || Source::FrameNumber, false, None);
        self.core.state.timers.frame
    }

    /// The fraction of a fixed step left over, from 0 up to 1, for interpolation.
    pub fn alpha(&self) -> f32 {
        self.precise_alpha() as f32
    }

    /// The game seconds per real second, as last set.
    pub fn time_scale(&self) -> f64 {
        self.core.settings.clock().time_scale
    }

    /// Sets the game seconds per real second, from the next frame. At 0, frames go on with a dt of 0.
    #[track_caller]
    pub fn set_time_scale(&mut self, scale: f64) {
        let outcome = self.try_set_time_scale(scale);
        self.or_fail(outcome);
    }

    /// The button or axis as this call sees it, and a threshold: a press or release is new to the caller if the
    /// control's `pressed` or `released` is above it.
    pub(in crate::sim) fn control(&self, name: &str) -> Option<(&Control, u64)> {
        let input = self.core.state.input.progress();
        // Fixed steps have their own view of the input, which the `input` task does not write. So the trace marks a
        // read in a step as buffered.
        let in_a_step = self.core.cursor.step.is_some();
        self.core.note_read(self.me, || Source::Field(Builtin::Input.id(), name.into()), in_a_step, None);
        if in_a_step {
            return Some((input.steps.controls.get(name)?, 0));
        }
        Some((input.frames.controls.get(name)?, self.core.cursor.timing().seen))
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
        POINTER_AXES.map(|axis| self.axis(axis))
    }

    /// A number from 0 up to 1, from this entity's or task's own stream, so that update order does not change it.
    #[track_caller]
    pub fn rand(&self) -> f32 {
        let line = Line::Rust(Location::caller());
        self.core.note_on_call(|call| call.lines.rand = call.lines.rand.or(Some(line)));
        // Rounding to `f32` could otherwise give exactly 1.
        (self.precise_rand() as f32).min(1.0_f32.next_down())
    }

    pub(crate) fn try_set_time_scale(&mut self, time_scale: f64) -> Result<()> {
        self.core.settings.set_clock(Clock { time_scale, ..*self.core.settings.clock() })?;
        self.core.note_control("time_scale");
        Ok(())
    }

    #[inline]
    pub(crate) fn precise_dt(&self) -> f64 {
        self.precise_dt
    }

    pub(crate) fn precise_real_dt(&self) -> f64 {
        seconds(self.core.cursor.real_dt)
    }

    pub(crate) fn precise_alpha(&self) -> f64 {
        self.core.alpha()
    }

    pub(crate) fn precise_axis(&self, name: &str) -> f64 {
        self.core.note_on_probe(|probe| _ = probe.axes.insert(name.into()));
        self.control(name).map_or(0.0, |(control, _)| control.value)
    }

    #[inline]
    pub(crate) fn precise_rand(&self) -> f64 {
        self.random_stream()()
    }

    /// A function that draws the caller's random numbers. It holds no pointer to this `Cx`, so the compiler can keep
    /// the `Cx` in registers wherever the function is passed.
    #[inline]
    pub(crate) fn random_stream(&self) -> impl Fn() -> f64 {
        self.alert(alert::HAS_REQUESTS);
        let (core, me) = (&*self.core, self.me);
        move || core.random(me)
    }
}
