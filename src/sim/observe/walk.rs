//! Follows scripts line by line, and can stop before any line.

use crate::subject::Line;
use crate::value::{EntityId, Name, Value};

/// A line that a call has come to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Passage {
    pub call: usize,
    /// How many lines the call has come to, with this one.
    pub nth: usize,
    pub line: Line,
    /// Whose code it is. In `render`, that changes within the call.
    pub who: EntityId,
}

#[derive(Default)]
pub struct Walk {
    /// The lines whose passages are listed.
    pub marked: Vec<Line>,
    pub passages: Vec<Passage>,
    /// The call and the `nth` to stop at.
    pub stop: Option<(usize, usize)>,
    /// The last one, which after a stop has not run.
    pub latest: Option<Passage>,
    /// The variables in scope, once it has stopped.
    pub locals: Option<Vec<(Name, Value)>>,
    /// Of the last statement. One further right on the same line is part of the same passage.
    column: usize,
}

impl Walk {
    pub fn stopping_at(call: usize, nth: usize) -> Self {
        Self { stop: Some((call, nth)), ..Self::default() }
    }

    pub fn marking(marked: Vec<Line>) -> Self {
        Self { marked, ..Self::default() }
    }

    /// Notes that a statement is about to run. False if it must not.
    pub fn enter(
        &mut self,
        (call, who): (usize, EntityId),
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
        let passage = Passage { call, nth: previous.map_or(1, |previous| previous.nth + 1), line, who };
        self.latest = Some(passage);
        if self.marked.contains(&line) && self.passages.len() < MOST_LISTED {
            self.passages.push(passage);
        }
        self.locals = (self.stop == Some((call, passage.nth))).then(locals);
        self.locals.is_none()
    }
}
