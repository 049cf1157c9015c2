//! Converts between a game's own input type and the loop's named buttons and axes. Recordings, replays at other frame
//! rates and the bot all work on those, so they need not know the type.
//!
//! A `bool` is a button and a number is an axis, each named by its path, such as `mouse.x`. Any other value, such as an
//! enum, an `Option` or a list, is a *choice*: a button whose name holds the value, as in `direction=Left`. The numbers
//! inside a choice are axes too, so that `Some(position)` does not make a new button for every position.
//!
//! A *game of plain functions* is one that `tickscope::watch` sets up: one state struct, and functions that change it.
//! The *bot* is the part of `check` that plays by itself.

use std::collections::BTreeMap;
use std::ops::Bound;

use smol_str::format_smolstr;

use crate::sim::time::{Action, Control, period};
use crate::sim::world::Cx;
use crate::value::{Name, Value, join, parse};

/// What is between a choice's path and its value, in the name of its button.
const CHOICE: char = '=';

/// One value of the input type, as buttons and axes.
#[derive(Default)]
pub struct InputControls {
    /// The buttons that are down.
    buttons: Vec<Name>,
    axes: Vec<(Name, f64)>,
}

impl InputControls {
    /// The input events that turn `earlier` into this. Every held button and every axis is sent again.
    pub fn actions_since(&self, earlier: &Self) -> Vec<Action> {
        let released = earlier.buttons.iter().filter(|name| !self.buttons.contains(name)).cloned().map(Action::Release);
        let pressed = self.buttons.iter().cloned().map(Action::Press);
        let axes = self.axes.iter().map(|(name, value)| Action::Axis(name.clone(), *value));
        released.chain(pressed).chain(axes).collect()
    }
}

/// A part of the input type that every value has: a `bool`, a number or a choice.
struct InputPart {
    path: Name,
    /// The name of its button or axis. That is its path, unless it is the whole input.
    name: Name,
    /// The lower bound of a number: 0 if its type is unsigned, since the bot may push an axis below that.
    least: f64,
}

/// The parts of an input type.
pub struct InputLayout {
    /// The input when nothing is touched.
    at_rest: Value,
    parts: Vec<InputPart>,
    /// The names that the game has declared to be held buttons, and to be movements since the last frame, such as the
    /// mouse's.
    pub held: Vec<Name>,
    pub movements: Vec<Name>,
}

/// Whether an axis can hold this value exactly.
fn fits_an_axis(value: &Value) -> bool {
    match value {
        Value::Int(n) => n.unsigned_abs() < 1 << f64::MANTISSA_DIGITS,
        Value::Float(_) | Value::F32(_) => value.number().is_some_and(f64::is_finite),
        _ => false,
    }
}

/// Calls `visit` with each number inside `value` that an axis can hold, and with its path.
fn each_number(value: &mut Value, path: &str, visit: &mut impl FnMut(&str, &mut Value)) {
    if fits_an_axis(value.contents()) {
        return visit(path, value.contents_mut());
    }
    let labels: Vec<Name> = value.children().map(|(label, _)| label).collect();
    for (index, label) in labels.iter().enumerate() {
        if let Some(child) = value.child_mut(index) {
            each_number(child, &join(path, label), visit);
        }
    }
}

impl InputLayout {
    /// `is_valid` says whether a value can be read as the input type.
    pub fn new(at_rest: Value, is_valid: impl Fn(&Value) -> bool) -> Self {
        fn find_paths(value: &Value, path: Name, found: &mut Vec<Name>) {
            match value {
                Value::Struct(_) | Value::Tuple(_) | Value::Unit => {
                    value.children().for_each(|(label, child)| find_paths(child, join(&path, &label), found));
                }
                _ => found.push(path),
            }
        }
        let mut paths = Vec::new();
        find_paths(&at_rest, Name::default(), &mut paths);
        let part = |path: Name| {
            let mut negative = at_rest.clone();
            let is_unsigned = matches!(at_rest.at(&path), Some(Value::Int(_)))
                && negative.set(&path, Value::Int(-1))
                && !is_valid(&negative);
            let name = if path.is_empty() { "input".into() } else { path.clone() };
            InputPart { path, name, least: if is_unsigned { 0.0 } else { f64::NEG_INFINITY } }
        };
        let parts = paths.into_iter().map(part).collect();
        Self { at_rest, parts, held: Vec::new(), movements: Vec::new() }
    }

    /// The names of the `bool`s, the numbers and the choices.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.parts.iter().map(|part| &part.name)
    }

    /// Whether the part of this name is neither a `bool` nor a number.
    pub fn is_a_choice(&self, name: &str) -> bool {
        let value = self.parts.iter().find(|part| part.name == name).and_then(|part| self.at_rest.at(&part.path));
        value.is_some_and(|value| !fits_an_axis(value) && !matches!(value, Value::Bool(_)))
    }

    /// The buttons and axes that stand for `input`.
    pub fn controls(&self, input: &Value) -> InputControls {
        let mut controls = InputControls::default();
        for InputPart { path, name, .. } in &self.parts {
            match (input.at(path), self.at_rest.at(path)) {
                (None, _) | (Some(Value::Bool(false)), Some(Value::Bool(_))) => {}
                (Some(Value::Bool(true)), Some(Value::Bool(_))) => controls.buttons.push(name.clone()),
                (Some(number), Some(at_rest)) if fits_an_axis(number) && fits_an_axis(at_rest) => {
                    controls.axes.extend(number.number().map(|value| (name.clone(), value)));
                }
                (Some(choice), _) => {
                    let mut choice = choice.clone();
                    each_number(&mut choice, name, &mut |axis, number| {
                        controls.axes.extend(number.number().map(|value| (axis.into(), value)));
                        *number = number.with_number(0.0);
                    });
                    controls.buttons.push(format_smolstr!("{name}{CHOICE}{choice}"));
                }
            }
        }
        controls
    }

    /// The input that the running call is to be given.
    pub(in crate::sim) fn read(&self, cx: &Cx) -> Value {
        let view = CallersInput::of(cx);
        let mut input = self.at_rest.clone();
        for InputPart { path, name, least } in &self.parts {
            let Some(value) = input.at_mut(path) else { continue };
            if matches!(value, Value::Bool(_)) {
                // This only records the read in a trace.
                cx.control(name);
                *value = Value::Bool(view.controls.get(name).is_some_and(|control| view.is_down(control)));
            } else if fits_an_axis(value) {
                // This notes the axis for the bot. Its value is the frame's, even in a fixed step.
                cx.precise_axis(name);
                *value = view.chosen(cx, name, false).unwrap_or_else(|| value.with_number(view.axis(name).max(*least)));
            } else if let Some(choice) = view.chosen(cx, name, true) {
                *value = choice;
            }
        }
        input
    }
}

/// The frame's buttons and axes, as one call sees them.
struct CallersInput<'a> {
    controls: &'a BTreeMap<Name, Control>,
    /// A `Control` stamps each press and release with the number of the input poll that saw it. `now` is this frame's
    /// number, and `seen` is that of the caller's previous call.
    now: u64,
    seen: u64,
    /// Whether this is a fixed step that another will follow in the same frame.
    is_an_early_step: bool,
}

impl<'a> CallersInput<'a> {
    fn of(cx: &'a Cx) -> Self {
        let core = &*cx.core;
        let input = core.state.input.progress();
        let next_step_ends = core.cursor.step.map(|step| step.end + period(core.settings.clock().fixed_hz));
        Self {
            controls: &input.frames.controls,
            now: input.runs,
            seen: core.cursor.timing().seen,
            is_an_early_step: next_step_ends.is_some_and(|end| end <= core.state.timers.time),
        }
    }

    /// Whether the caller sees the button as down. A button that went down in this frame may be a tap or the start of a
    /// hold. Showing it only to the frame's last fixed step is right either way: a tap is seen once, and a hold has no
    /// gap. If the frame has no step, the next step sees it.
    fn is_down(&self, control: &Control) -> bool {
        if control.pressed == self.now && self.now > 0 {
            return !self.is_an_early_step;
        }
        control.value != 0.0 || control.pressed > self.seen
    }

    fn axis(&self, name: &str) -> f64 {
        self.controls.get(name).map_or(0.0, |control| control.value)
    }

    /// The value of the choice called `name`. In a replay at another frame rate, several of its buttons may be down in
    /// one frame, or none. If none is and `lingers` is true, the last value that was held for more than a frame is
    /// used.
    fn chosen(&self, cx: &Cx, name: &str, lingers: bool) -> Option<Value> {
        let prefix = format_smolstr!("{name}{CHOICE}");
        let buttons = self.controls.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        let buttons = buttons.take_while(|(button, _)| button.starts_with(prefix.as_str()));
        let was_held = |control: &Control| control.released > control.pressed + 1;
        let value_of = |(button, _): (&Name, &Control)| {
            cx.control(button);
            let (mut value, _) = parse(&button[prefix.len()..], 0).ok()?;
            each_number(&mut value, name, &mut |axis, number| *number = number.with_number(self.axis(axis)));
            Some(value)
        };
        let down = buttons.clone().filter(|(_, control)| self.is_down(control));
        // A value that has come and gone since the caller's previous call would otherwise be lost, so it wins. Several
        // lists, such as of events, are joined.
        let brief = down.clone().filter(|(_, control)| control.value == 0.0).filter_map(value_of);
        let brief = brief.reduce(|first, second| match (first, second) {
            (Value::List(first), Value::List(second)) => Value::List([first, second].concat()),
            (Value::None, second) => second,
            (first, _) => first,
        });
        brief.or_else(|| {
            let held = down.max_by_key(|(_, control)| control.pressed);
            let lingering = buttons.filter(|(_, control)| lingers && was_held(control));
            value_of(held.or_else(|| lingering.max_by_key(|(_, control)| control.released))?)
        })
    }
}
