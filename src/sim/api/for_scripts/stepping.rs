//! Connects the script interpreter to the debugger's line breakpoints and stepping by line.
//!
//! The debugger stops at a line by replaying the frame with a *probe*, an observer that here holds a `LineStepper`.
//! Before each statement, the interpreter calls `enter_statement` on `Cx`, the running script's context. The stepper
//! counts the lines visited, and says when the chosen one is reached. The interpreter then aborts the script, which
//! leaves the world as it was just before that line.

use crate::sim::world::Cx;
use crate::value::{Name, Value};

impl Cx<'_> {
    /// Whether this replay has a `LineStepper`. Only then are statements reported, since that is slow.
    pub(crate) fn is_stepping_lines(&self) -> bool {
        self.core.output.probe.as_ref().is_some_and(|probe| probe.borrow().line_stepper.is_some())
    }

    /// Reports that the running script is about to execute the statement at `line` and `column`. Returns true to go on,
    /// or false to stop before it. `locals` lists the variables in scope, and is called only at a stop.
    pub(crate) fn enter_statement(
        &self,
        line: usize,
        column: usize,
        locals: impl FnOnce() -> Vec<(Name, Value)>,
    ) -> bool {
        // This pairs the line number with the script that is running, of which `me()` is the entity or the task.
        let (Some(line), Some(probe)) = (self.script_line(|| Some(line)), &self.core.output.probe) else { return true };
        let mut probe = probe.borrow_mut();
        // The number of calls (runs of a hook or a task) finished in this frame is the index of the running one.
        let call_index = probe.count;
        probe.line_stepper.as_mut().is_none_or(|stepper| stepper.enter(call_index, self.me(), line, column, locals))
    }
}
