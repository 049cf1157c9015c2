//! Lets the debugger step through a script by line. The script engine reports each statement here, and this passes it
//! to the `LineStepper` in the frame's probe, which says whether the script must stop.

use crate::sim::world::Cx;
use crate::value::{Name, Value};

impl Cx<'_> {
    /// Whether the probe follows scripts line by line.
    pub(crate) fn is_stepping_lines(&self) -> bool {
        self.core.output.probe.as_ref().is_some_and(|probe| probe.borrow().line_stepper.is_some())
    }

    /// Tells the probe that the running script has come to a statement. Returns false if that must not run.
    pub(crate) fn enter_statement(
        &self,
        line: usize,
        column: usize,
        locals: impl FnOnce() -> Vec<(Name, Value)>,
    ) -> bool {
        let (Some(line), Some(probe)) = (self.script_line(|| Some(line)), &self.core.output.probe) else { return true };
        let mut probe = probe.borrow_mut();
        let call = probe.count;
        probe.line_stepper.as_mut().is_none_or(|line_stepper| line_stepper.enter(call, self.me(), line, column, locals))
    }
}
