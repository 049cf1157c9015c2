//! Implements line breakpoints and stepping by line for scripts. The debugger never suspends a script. It replays the
//! frame with a `LineStepper`, to which the script engine reports each statement, and abandons the replay at the chosen
//! one. Each step is another replay that stops at another visit.
//!
//! A *call* is one run of a task or of an entity's hook, such as `update`. A *visit* is one arrival at a line, so a
//! line in a loop has many.

use crate::subject::Line;
use crate::value::{EntityId, Name, Value};

/// One visit of a call to a script line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LineVisit {
    /// The index of the call within the frame.
    pub call: usize,
    /// The number of this visit among the call's visits to any line, from 1.
    pub nth: usize,
    pub line: Line,
    /// The entity or task whose code it is. All drawing counts as one call, so there it changes within the call.
    pub who: EntityId,
}

/// Which script lines to list or stop at during a replay, and the results.
#[derive(Default)]
pub struct LineStepper {
    /// The lines whose visits are to be listed, such as those with a breakpoint.
    pub marked: Vec<Line>,
    /// The visits to the `marked` lines, in order.
    pub passages: Vec<LineVisit>,
    /// The `call` and the `nth` of the visit to stop at.
    pub stop: Option<(usize, usize)>,
    /// The latest visit to any line. After a stop, that line has not run yet.
    pub latest: Option<LineVisit>,
    /// The variables in scope at the stop. Being `Some` is also what says that it has stopped.
    pub locals: Option<Vec<(Name, Value)>>,
    /// The column of the last statement. A statement further right on the same line is part of the same visit.
    column: usize,
}

impl LineStepper {
    pub fn stopping_at(call: usize, nth: usize) -> Self {
        Self { stop: Some((call, nth)), ..Self::default() }
    }

    pub fn marking(marked: Vec<Line>) -> Self {
        Self { marked, ..Self::default() }
    }

    /// Notes that a statement is about to run. Returns false if the script must stop before it.
    pub fn enter(
        &mut self,
        call: usize,
        who: EntityId,
        line: Line,
        column: usize,
        locals: impl FnOnce() -> Vec<(Name, Value)>,
    ) -> bool {
        const MOST_LISTED: usize = 100_000;
        if self.locals.is_some() {
            return false;
        }
        let previous = self.latest.filter(|latest| latest.call == call);
        let is_further_right = std::mem::replace(&mut self.column, column) < column;
        if is_further_right && previous.is_some_and(|previous| previous.line == line) {
            return true;
        }
        let visit = LineVisit { call, nth: previous.map_or(1, |previous| previous.nth + 1), line, who };
        self.latest = Some(visit);
        if self.marked.contains(&line) && self.passages.len() < MOST_LISTED {
            self.passages.push(visit);
        }
        self.locals = (self.stop == Some((call, visit.nth))).then(locals);
        self.locals.is_none()
    }
}
