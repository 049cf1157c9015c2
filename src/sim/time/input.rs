//! Queues timed input events and turns them into the state of buttons and axes, which game code reads with
//! `cx.pressed("jump")` and the like. Events carry a game time and not a frame number, so the same input can be
//! replayed at another frame rate.
//!
//! A frame may have no fixed step or several, and a press must be neither lost nor seen twice. So there are two *views*
//! of the one queue, each with its own read position. The loop's built-in `input` task advances the view for per-frame
//! code once a frame, and each fixed step advances the other up to its own end time. Times are in *flicks*, of which a
//! second has 705,600,000.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::flicks::{Flicks, Mark, checked_seconds, seconds};
use crate::value::{Name, Value, is_default};

pub const POINTER_AXES: [&str; 2] = ["pointer_x", "pointer_y"];

/// A change to a named button or axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[doc(hidden)]
pub enum Action {
    Press(Name),
    Release(Name),
    Axis(Name, f64),
}

#[doc(hidden)]
impl Action {
    pub fn name(&self) -> &Name {
        let (Self::Press(name) | Self::Release(name) | Self::Axis(name, _)) = self;
        name
    }

    /// The value that it gives its button or axis. A button is 1 while it is held.
    pub(crate) fn value(&self) -> f64 {
        match self {
            Self::Press(_) => 1.0,
            Self::Release(_) => 0.0,
            Self::Axis(_, value) => *value,
        }
    }
}

/// An action, and the game time at which it happens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WrittenEvent", into = "WrittenEvent")]
pub struct InputEvent {
    pub at: Flicks,
    pub action: Action,
}

/// An `InputEvent` as files hold it, with its time in seconds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename = "Input")]
struct WrittenEvent {
    at: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    press: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    release: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    axis: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<f64>,
}

impl TryFrom<WrittenEvent> for InputEvent {
    type Error = String;

    fn try_from(written: WrittenEvent) -> Result<Self, String> {
        let action = match (written.press, written.release, written.axis, written.value) {
            (Some(button), None, None, None) => Action::Press(button),
            (None, Some(button), None, None) => Action::Release(button),
            (None, None, Some(axis), Some(value)) if value.is_finite() => Action::Axis(axis, value),
            _ => return Err("an event needs just one of `press`, `release`, or `axis` with a finite `value`".into()),
        };
        Ok(Self { at: checked_seconds("at", written.at)?, action })
    }
}

impl From<InputEvent> for WrittenEvent {
    fn from(event: InputEvent) -> Self {
        let empty = Self { at: seconds(event.at), ..Self::default() };
        match event.action {
            Action::Press(button) => Self { press: Some(button), ..empty },
            Action::Release(button) => Self { release: Some(button), ..empty },
            Action::Axis(axis, value) => Self { axis: Some(axis), value: Some(value), ..empty },
        }
    }
}

/// A button or an axis, as one of the two views has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Control {
    /// For a button, 1 while it is held.
    #[serde(skip_serializing_if = "is_default")]
    pub value: f64,
    /// In the per-frame view, the number of the run of `input` that took the last press. In the steps' view, how many
    /// presses are left to show, at one per step.
    #[serde(skip_serializing_if = "is_default")]
    pub pressed: u64,
    /// The same as `pressed`, for releases.
    #[serde(skip_serializing_if = "is_default")]
    pub released: u64,
}

/// The buttons and axes as per-frame code or fixed steps see them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputView {
    /// How many of the queued events it has taken.
    #[serde(skip_serializing_if = "is_default")]
    taken: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub controls: BTreeMap<Name, Control>,
}

impl InputView {
    /// Applies the events up to `time`. `count` gives a control's new press or release count from the old one.
    fn take(&mut self, queue: &VecDeque<InputEvent>, time: Flicks, count: impl Fn(u64) -> u64) {
        while let Some(event) = queue.get(self.taken).filter(|event| event.at <= time) {
            self.taken += 1;
            let control = self.controls.entry(event.action.name().clone()).or_default();
            match event.action {
                Action::Press(_) if control.value == 0.0 => {
                    control.value = 1.0;
                    control.pressed = count(control.pressed);
                }
                Action::Release(_) if control.value != 0.0 => {
                    control.value = 0.0;
                    control.released = count(control.released);
                }
                Action::Axis(_, value) => control.value = value,
                Action::Press(_) | Action::Release(_) => {}
            }
        }
    }
}

/// How far both views have got, which a save holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InputProgress {
    /// How many times the `input` task has run.
    pub runs: u64,
    pub frames: InputView,
    pub steps: InputView,
}

/// The queue of input events, and the two views that take them.
#[derive(Clone, Default)]
pub struct Input {
    /// In time order. An event leaves when both views have taken it.
    queue: VecDeque<InputEvent>,
    progress: InputProgress,
}

impl Input {
    pub fn new(events: &[InputEvent], mut progress: InputProgress) -> Self {
        let mut queue = events.to_vec();
        queue.sort_by_key(|event| event.at);
        for view in [&mut progress.frames, &mut progress.steps] {
            view.taken = view.taken.min(queue.len());
        }
        Self { queue: queue.into(), progress }
    }

    pub fn queue(&self) -> &VecDeque<InputEvent> {
        &self.queue
    }

    pub fn progress(&self) -> &InputProgress {
        &self.progress
    }

    /// Pairs `time` with the number of runs of `input` so far, from which later presses count as new.
    pub fn mark(&self, time: Flicks) -> Mark {
        Mark { time, input: self.progress.runs }
    }

    /// Queues an event in time order, but never before one that a view has already taken.
    pub fn push(&mut self, event: InputEvent) {
        let taken = self.progress.frames.taken.max(self.progress.steps.taken);
        let index = self.queue.partition_point(|queued| queued.at <= event.at).max(taken);
        self.queue.insert(index, event);
    }

    /// Gives each event that neither view has taken the time that `shift` returns.
    pub fn shift(&mut self, mut shift: impl FnMut(&InputEvent) -> Flicks) {
        let waiting = &mut self.queue.make_contiguous()[self.progress.frames.taken.max(self.progress.steps.taken)..];
        for event in &mut *waiting {
            event.at = shift(event);
        }
        waiting.sort_by_key(|event| event.at);
    }

    /// The value that a button or an axis will have in the per-frame view once the events up to `time` are taken.
    pub fn latest(&self, name: &str, time: Flicks) -> f64 {
        match self.due(time).filter(|action| action.name() == name).last() {
            Some(action) => action.value(),
            None => self.progress.frames.controls.get(name).map_or(0.0, |control| control.value),
        }
    }

    /// The actions that the `input` task would apply if it ran at `time`.
    pub fn due(&self, time: Flicks) -> impl Iterator<Item = &Action> {
        let waiting = self.queue.iter().skip(self.progress.frames.taken);
        waiting.take_while(move |event| event.at <= time).map(|event| &event.action)
    }

    /// Does the work of the `input` task: applies the events up to `time` to the per-frame view.
    pub fn take_for_frame(&mut self, time: Flicks) {
        let runs = self.progress.runs.wrapping_add(1);
        self.progress.runs = runs;
        self.progress.frames.take(&self.queue, time, |_| runs);
        self.drop_taken();
    }

    /// Starts a step that ends at `time`. Each step uses up one press and one release of a button.
    pub fn take_for_step(&mut self, time: Flicks) {
        for control in self.progress.steps.controls.values_mut() {
            control.pressed = control.pressed.saturating_sub(1);
            control.released = control.released.saturating_sub(1);
        }
        self.progress.steps.take(&self.queue, time, |waiting| waiting.saturating_add(1));
        self.drop_taken();
    }

    /// Keeps the steps' view current while no steps run, so that old presses do not pile up for them.
    pub fn skip_steps(&mut self, time: Flicks) {
        self.progress.steps.take(&self.queue, time, |_| 0);
        self.drop_taken();
    }

    fn drop_taken(&mut self) {
        let done = self.progress.frames.taken.min(self.progress.steps.taken);
        self.queue.drain(..done);
        self.progress.frames.taken -= done;
        self.progress.steps.taken -= done;
    }

    /// The per-frame view as the state of the `input` task, so that traces and the inspector can show it.
    /// A tap that begins and ends between two frames changes no value.
    pub fn value(&self) -> Value {
        let controls = self.progress.frames.controls.iter();
        Value::Struct(controls.map(|(name, control)| (name.clone(), Value::Float(control.value))).collect())
    }
}
