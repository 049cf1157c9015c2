//! Traces the calls of one frame (each run of a task's, a system's or an entity's code), and finds the moments among
//! them at which a step of the debugger stops. The session uses it for stepping, and the Frame panel for its table.

use crate::debugger::{Direction, Moment, Unit};
use crate::engine::{History, Simulation};
use crate::sim::{Builtin, Call, seconds};
use crate::subject::Hook;

pub struct Trace {
    pub frame: u64,
    /// The frame's calls in order. If the frame fails, these are the calls before the one that fails.
    pub calls: Vec<Call>,
    fails: bool,
    has_fixed_step: bool,
}

impl Trace {
    /// Traces the recorded frame after `before`, by replaying it on a copy.
    pub fn of(history: &History, before: &Simulation) -> Self {
        let (calls, outcome) = history.trace(before);
        let frame = before.frame() + 1;
        let clock = before.clock();
        let dt = clock.game_dt(history.journal().real_dt(frame).unwrap_or(0));
        let has_fixed_step = before.timers().alpha + seconds(dt) * clock.fixed_hz >= 1.0 - 1e-9;
        Self { frame, calls, fails: outcome.is_err(), has_fixed_step }
    }

    /// The moment once so many calls have been made. After the last, that is the frame's end.
    pub fn moment(&self, calls: usize) -> Moment {
        if calls >= self.calls.len() && !self.fails {
            return Moment::end_of(self.frame);
        }
        Moment::before_call(self.frame, calls.min(self.calls.len()))
    }

    /// The nearest moment from `origin` at which a step by line stops: before a line of a script, or after its last.
    /// Each call that is looked into takes a replay.
    pub fn line_stop(
        &self,
        history: &History,
        before: &Simulation,
        origin: Moment,
        direction: Direction,
    ) -> Option<Moment> {
        let outline = before.outline();
        let has_lines = |index: &usize| {
            let is_scripted = |call: &Call| outline.scripts().any(|(kind, _)| *kind == call.actor().kind);
            self.calls
                .get(*index)
                .map_or(self.fails, |call| is_scripted(call) || call.builtin() == Some(Builtin::Render))
        };
        let stops = |index: usize| {
            let last = history.view_at_line(before, index, usize::MAX).1.latest.filter(|last| last.call == index);
            let lines = (1..=last.map_or(0, |last| last.nth))
                .map(move |lines| Moment { lines, ..Moment::before_call(self.frame, index) });
            lines.chain(last.filter(|_| index < self.calls.len()).map(|_| self.moment(index + 1)))
        };
        let calls = (0..=self.calls.len()).filter(has_lines);
        let start = |index: usize| Moment::before_call(self.frame, index);
        match direction {
            Direction::Forward => {
                calls.filter(|index| start(index + 1) > origin).flat_map(stops).find(|stop| *stop > origin)
            }
            Direction::Back => {
                calls.filter(|index| start(*index) < origin).flat_map(stops).rfind(|stop| *stop < origin)
            }
        }
    }

    /// Where steps of `unit` stop, in order.
    pub fn stops(&self, unit: Unit) -> Vec<Moment> {
        let count = self.calls.len();
        let at_an_end = |made: usize| made == 0 || made == count;
        let ends_a_step = |made: usize| {
            let step = made.checked_sub(1).and_then(|last| self.calls[last].step);
            step.is_some() && step != self.calls.get(made).and_then(|call| call.step)
        };
        let stops_at = |made: &usize| match unit {
            Unit::Frame => at_an_end(*made),
            Unit::FixedStep => ends_a_step(*made),
            Unit::Task => at_an_end(*made) || self.calls[made - 1].task != self.calls[*made].task,
            Unit::Call | Unit::Line => true,
        };
        let mut stops: Vec<usize> = (0..=count).filter(stops_at).collect();
        if stops.is_empty() && self.has_fixed_step {
            // The step called nobody, so it is over once the accumulator has run.
            let accumulator = self.calls.iter().find(|call| call.builtin() == Some(Builtin::FixedUpdate));
            stops.extend(accumulator.map(|call| call.index + 1));
        }
        stops.into_iter().map(|made| self.moment(made)).collect()
    }
}

/// Describes a call for the user, as in "follow" or "update of player".
pub fn describe(call: &Call) -> String {
    let step = call.step.map(|step| format!(", step {step}")).unwrap_or_default();
    match call.hook {
        Hook::Run => format!("{}{step}", call.task.name),
        hook => format!("{} of {}{step}", hook.name(), call.actor().title()),
    }
}
