//! Follows scripts line by line during a replay, and can stop before any line. The debugger puts a `LineStepper` in the probe
//! to step by line, and the script engine reports each statement to it.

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
    /// Whose code it is. In `render`, that changes within the call.
    pub who: EntityId,
}

/// Which script lines to list or stop at during a replay, and the results.
#[derive(Default)]
pub struct LineStepper {
    /// The lines whose visits are listed in `passages`.
    pub marked: Vec<Line>,
    pub passages: Vec<LineVisit>,
    /// The call and the `nth` to stop at.
    pub stop: Option<(usize, usize)>,
    /// The latest visit to any line. After a stop, that line has not run yet.
    pub latest: Option<LineVisit>,
    /// The variables in scope, once it has stopped.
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
        let passage = LineVisit { call, nth: previous.map_or(1, |previous| previous.nth + 1), line, who };
        self.latest = Some(passage);
        if self.marked.contains(&line) && self.passages.len() < MOST_LISTED {
            self.passages.push(passage);
        }
        self.locals = (self.stop == Some((call, passage.nth))).then(locals);
        self.locals.is_none()
    }
}
