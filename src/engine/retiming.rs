//! This file feeds recorded input to frames of other lengths, so that each event comes at the time at which it was
//! played. Checks, the debugger and the commands use it to replay a recording at another frame rate.
//!
//! Time here is the *clock* of a replay: real time, less what the dt clamp has cut. Unlike game time, it goes on in a
//! pause.

use std::collections::VecDeque;

use super::Journal;
use crate::scene::Edit;
use crate::sim::{Action, Flicks};
use crate::subject::{Shift, Shifter};

/// Hands out a journal's edits by time, to frames of any length.
pub struct Retimer {
    /// The clock at the start of the next frame.
    now: Flicks,
    /// The game's limit on a dt. A longer frame moves the clock only this far.
    longest_frame: Flicks,
    /// The last recorded frame whose edits have been taken, and the clock at its end.
    taken_frame: u64,
    taken_clock: Flicks,
    /// Edits that have been taken and are not due yet, in the order of their clocks.
    upcoming: VecDeque<(Flicks, Edit)>,
    /// Present if input is to come earlier or later than it was played.
    shifter: Option<Shifter>,
    /// True if the input that follows `taken_frame` is yet to be scheduled again.
    repeats_input: bool,
}

impl Retimer {
    /// Starts for a game that stands after `frame` at `clock`, and has been given the edits that follow that frame.
    pub fn new(frame: u64, clock: Flicks, longest_frame: Option<Flicks>) -> Self {
        Self {
            now: clock,
            longest_frame: longest_frame.unwrap_or(Flicks::MAX),
            taken_frame: frame,
            taken_clock: clock,
            upcoming: VecDeque::new(),
            shifter: None,
            repeats_input: false,
        }
    }

    /// Schedules the input that follows the starting frame too, so that it can be shifted. The game must have undone
    /// that input.
    pub fn feed_this_frames_input_again(&mut self) {
        self.repeats_input = true;
    }

    /// From now on, input comes earlier or later than it was played.
    pub fn shift_input(&mut self, rule: &Shift) -> &mut Shifter {
        self.shifter.insert(Shifter::new(rule))
    }

    /// Moves the clock on by a frame of `real_dt`, and returns the edits to make before that frame. Input is among them
    /// if it comes within the frame.
    pub fn next_frame(&mut self, journal: &Journal, real_dt: Flicks) -> Vec<Edit> {
        let frame_length = real_dt.min(self.longest_frame);
        let start = self.now;
        let end = start + frame_length;
        // A shift can bring an event forward from later frames.
        self.take_edits(journal, end + self.shifter.as_ref().map_or(0, |shifter| shifter.rule.most()));
        self.now = end;
        let due = self.upcoming.partition_point(|(clock, _)| *clock < end);
        let timed = |(clock, edit): (Flicks, Edit)| match edit {
            Edit::Input(action) | Edit::InputWithinFrame { action, .. } => {
                Edit::InputWithinFrame { action, after: (clock - start).max(0), frame_length }
            }
            other => other,
        };
        self.upcoming.drain(..due).map(timed).collect()
    }

    /// Schedules the edits of each recorded frame that ends by the clock `until`.
    fn take_edits(&mut self, journal: &Journal, until: Flicks) {
        if std::mem::take(&mut self.repeats_input) {
            journal.edits(self.taken_frame).iter().filter(|edit| edit.is_input()).for_each(|edit| self.schedule(edit));
        }
        while let Some(real_dt) = journal.real_dt(self.taken_frame + 1) {
            let frame_end = self.taken_clock + real_dt.min(self.longest_frame);
            if frame_end > until {
                return;
            }
            self.taken_frame += 1;
            self.taken_clock = frame_end;
            journal.edits(self.taken_frame).iter().for_each(|edit| self.schedule(edit));
        }
    }

    /// Queues an edit that follows `taken_frame`, at the time when it was played or is shifted to.
    fn schedule(&mut self, edit: &Edit) {
        let played_at = self.taken_clock + if let Edit::InputWithinFrame { after, .. } = edit { *after } else { 0 };
        let clock = match (&mut self.shifter, edit.action()) {
            (Some(shifter), Some(action)) => {
                shifter.shift(played_at, action.name(), matches!(action, Action::Release(_)), self.now)
            }
            _ => played_at,
        };
        let index = self.upcoming.partition_point(|(other, _)| *other <= clock);
        self.upcoming.insert(index, (clock, edit.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_press_comes_once_and_at_its_time_in_longer_and_in_shorter_frames() {
        let mut journal = Journal::new(0);
        (0..10).for_each(|_| journal.push(100));
        journal.add_edit(5, Edit::Input(Action::Press("jump".into())));
        for (dt, frame, after) in [(300, 1, 200), (30, 16, 20), (100, 5, 0)] {
            let mut retimer = Retimer::new(0, 0, None);
            let made: Vec<(usize, Edit)> = (0..40)
                .flat_map(|frame| retimer.next_frame(&journal, dt).into_iter().map(move |edit| (frame, edit)))
                .collect();
            let press = Edit::InputWithinFrame { action: Action::Press("jump".into()), after, frame_length: dt };
            assert_eq!(made, [(frame, press)], "dt {dt}");
        }
    }
}
