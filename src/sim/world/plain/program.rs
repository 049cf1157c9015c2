//! Describes the code of a game of plain functions with its types erased: the functions in their order, and how to read
//! its state and its input. `tickscope::watch` builds this, and the loop makes its tasks from it.
//!
//! A *game of plain functions* is one that `tickscope::watch` sets up: one state struct, and functions that change it.
//! Tasks run in order of a number called their *sort*.

use std::any::Any;
use std::panic::Location;

use serde::Serialize;
use smol_str::format_smolstr;

use super::InputLayout;
use crate::sim::spec::{Builtin, Setup, TaskOptions, TaskSpec};
use crate::sim::time::Clock;
use crate::value::{Mismatch, Name, Value, to_value_without};

/// A game's own state type, erased.
pub trait AnyState: Any + Send {
    /// The state without the fields of the `skipped` names.
    fn value(&self, skipped: &[Name]) -> Result<Value, Mismatch>;
    fn duplicate(&self) -> Box<dyn AnyState>;
}

impl<T: Clone + Serialize + Send + 'static> AnyState for T {
    fn value(&self, skipped: &[Name]) -> Result<Value, Mismatch> {
        to_value_without(self, skipped)
    }

    fn duplicate(&self) -> Box<dyn AnyState> {
        Box::new(self.clone())
    }
}

/// Takes the state, the input and dt. It fails only if the input does not fit its type.
type ErasedFunction = dyn Fn(&mut dyn AnyState, &Value, f32) -> Result<(), Mismatch> + Send + Sync;

/// One of the game's update functions.
pub struct Function {
    pub name: Name,
    /// Its full path in the game's code.
    pub path: &'static str,
    /// Whether it runs in every fixed step, and not once a frame.
    pub is_fixed: bool,
    /// Where the game's `watch` list adds it.
    pub home: &'static Location<'static>,
    pub call: Box<ErasedFunction>,
}

impl Function {
    /// The name of its task's kind. The brackets keep it apart from a field of the same name.
    pub fn kind(&self) -> Name {
        format_smolstr!("{}()", self.name)
    }

    /// The call that adds it to the `watch` list, as in `.update(aim)`, for messages.
    pub fn line(&self) -> String {
        format!("`.{}({})`", if self.is_fixed { "fixed_update" } else { "update" }, self.name)
    }
}

/// All the code of a game of plain functions, and the settings that its `watch` list declares.
pub struct Program {
    pub functions: Vec<Function>,
    pub clock: Clock,
    pub input: InputLayout,
    /// Deserializes the game's own state type.
    pub read_state: fn(&Value) -> Result<Box<dyn AnyState>, Mismatch>,
    /// Whether y grows towards the top of the screen.
    pub y_points_up: bool,
}

impl Program {
    /// Gives `setup` the clock and the tasks that the code declares. A recording therefore replays in the order of the
    /// current code, and so shows whether moving a line has fixed a bug. The saved progress of each task is kept.
    pub fn arrange(&self, setup: &mut Setup) {
        /// The sorts leave room for `check` to try functions in between.
        const APART: i32 = 100;
        let sort = |index: usize| APART * (index as i32 + 1);
        let end = sort(self.functions.len());
        let first_fixed = self.functions.iter().position(|function| function.is_fixed).map_or(end, sort);
        let builtins = Builtin::ALL.map(|builtin| {
            let sort = match builtin {
                Builtin::Input => 0,
                Builtin::FixedUpdate => first_fixed,
                Builtin::EntityUpdate => end + APART,
                Builtin::Render => end + 2 * APART,
            };
            // The entities of such a game have no `update` to call.
            let options = TaskOptions { enabled: builtin != Builtin::EntityUpdate, ..TaskOptions::new().sort(sort) };
            TaskSpec::new(builtin.name(), "", Value::Unit, &options)
        });
        let functions = self.functions.iter().enumerate().map(|(index, function)| {
            let options = TaskOptions { fixed: function.is_fixed, ..TaskOptions::new().sort(sort(index)) };
            TaskSpec::new(&function.name, &function.kind(), Value::Unit, &options)
        });
        let resumed = |task: TaskSpec| {
            let saved = setup.tasks.iter().find(|saved| saved.name == task.name);
            TaskSpec { running: saved.and_then(|saved| saved.running.clone()), ..task }
        };
        setup.tasks = builtins.into_iter().chain(functions).map(resumed).collect();
        setup.clock = self.clock;
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }
}
