//! Lets the debugger step through a script by line. The script engine reports each statement here, and this passes it
//! to the `Walk` in the frame's probe, which says whether the script must stop.

use crate::sim::world::Cx;
use crate::value::{Name, Value};

impl Cx<'_> {
    /// Whether the probe follows scripts line by line.
    pub(crate) fn is_walked(&self) -> bool {
        self.core.watch.probe.as_ref().is_some_and(|probe| probe.borrow().walk.is_some())
    }

    /// Tells the probe that the running script has come to a statement. Returns false if that must not run.
    pub(crate) fn enter_statement(
        &self,
        line: usize,
        column: usize,
        locals: impl FnOnce() -> Vec<(Name, Value)>,
    ) -> bool {
        let (Some(line), Some(probe)) = (self.script_line(|| Some(line)), &self.core.watch.probe) else { return true };
        let mut probe = probe.borrow_mut();
        let call = probe.count;
        probe.walk.as_mut().is_none_or(|walk| walk.enter(call, self.me(), line, column, locals))
    }
}
