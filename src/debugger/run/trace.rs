//! Lists the *calls* of one frame (each run of a task's, a system's or an entity's code) by replaying it, and finds
//! where among them a debugger step stops: after the next call, task, fixed step or script line. A stop is a `Moment`,
//! which is a frame and a position among its calls. The editor's Frame panel shows the same list.

use crate::debugger::{Direction, Moment, Unit};
use crate::engine::{History, Simulation};
use crate::sim::{Builtin, Call, seconds};
use crate::subject::Hook;

pub struct Trace {
    pub frame: u64,
    /// The frame's calls in order. If the frame fails, these are the calls before the one that fails.
    pub calls: Vec<Call>,
    fails: bool,
    /// Whether the accumulator fills up in this frame, so that a fixed step is due even if it calls no game code.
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

    /// The moment once `calls` calls have been made. After the last, that is the frame's end.
    pub fn moment(&self, calls: usize) -> Moment {
        if calls >= self.calls.len() && !self.fails {
            return Moment::end_of(self.frame);
        }
        Moment::before_call(self.frame, calls.min(self.calls.len()))
    }

    /// The nearest moment from `origin` at which a step by line stops: before a line of a script, or after its last.
    /// Finding the lines of a call takes a replay, so calls are examined lazily.
    pub fn line_stop(
        &self,
        history: &History,
        before: &Simulation,
        origin: Moment,
        direction: Direction,
    ) -> Option<Moment> {
        let outline = before.outline();
        // Rendering runs the scripts' `draw`. The index past the last call is the call that fails, if one does.
        let has_lines = |index: &usize| {
            let is_scripted = |call: &Call| outline.scripts().any(|(kind, _)| *kind == call.actor().kind);
            self.calls
                .get(*index)
                .map_or(self.fails, |call| is_scripted(call) || call.builtin() == Some(Builtin::Render))
        };
        let stops = |index: usize| {
            // Running the call to its end tells how many lines it visits.
            let (_, line_stepper) = history.view_at_line(before, index, usize::MAX);
            let last = line_stepper.latest.filter(|last| last.call == index);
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
        // In these closures, `made` is how many calls have been made so far.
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
            // The fixed step ran no game code, so the stop is just after the built-in task that drives the steps.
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
