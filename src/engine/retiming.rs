//! Feeds recorded input to frames of other lengths, so that each event comes at the time at which it was played: a jump
//! after frame 60 of a 60 fps recording comes after frame 30 at 30 fps. Checks, the debugger and the commands use it to
//! replay at another frame rate. The input comes from a journal, which has the recorded dts, and the edits (input, and
//! changes from outside) that follow each frame.
//!
//! The *clock* here is real time, less what the dt clamp has cut, in `Flicks` (an integer unit). Unlike game time, it
//! goes on in a pause. A *movement* is an axis that holds a change since the last frame, such as a mouse delta.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::sampling::is_released_next;
use super::{Journal, Sampling, Simulation};
use crate::scene::Edit;
use crate::sim::{Action, Flicks, flicks};
use crate::subject::{Shift, Shifter};
use crate::value::Name;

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
    /// Present if the game's input is one value for each frame, in which a press or a movement lasts for just that
    /// frame.
    sampling: Option<Arc<Sampling>>,
    /// The last recorded frame whose presses and movements have been scheduled, if any has.
    sampled_frame: Option<u64>,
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
            sampling: None,
            sampled_frame: None,
        }
    }

    /// Starts at the clock 0 for `world`, with that game's dt clamp and its type of input.
    pub fn for_game(world: &Simulation, journal: &Journal) -> Self {
        Self::new(world.frame(), 0, world.clock().max_dt.map(flicks)).with_sampling(world.sampling(journal))
    }

    /// Sets which inputs last for only one frame, as [`Engine::sampling`](super::Engine::sampling) reports.
    #[must_use]
    pub fn with_sampling(self, sampling: Option<Arc<Sampling>>) -> Self {
        Self { sampling, ..self }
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
        let mut edits: Vec<(Flicks, Edit)> = self.upcoming.drain(..due).collect();
        if let Some(sampling) = &self.sampling {
            // The frame gets the sum of the movements that were played during it. Every movement starts at 0, so that
            // the last frame's value does not linger.
            let mut sums: BTreeMap<Name, f64> =
                sampling.movements_after(0).map(|(name, _)| (name.clone(), 0.0)).collect();
            edits.retain(|(_, edit)| {
                let Some(Action::Axis(name, amount)) = edit.action() else { return true };
                let Some(sum) = sums.get_mut(name) else { return true };
                *sum += amount;
                false
            });
            edits.extend(sums.into_iter().map(|(name, sum)| (start, Edit::Input(Action::Axis(name, sum)))));
        }
        edits.into_iter().map(timed).collect()
    }

    /// Schedules the edits of each recorded frame that ends by the clock `until`.
    fn take_edits(&mut self, journal: &Journal, until: Flicks) {
        if std::mem::take(&mut self.repeats_input) {
            for edit in journal.edits(self.taken_frame).iter().filter(|edit| edit.is_input()) {
                self.schedule(edit);
            }
        }
        self.schedule_samples(journal);
        while let Some(real_dt) = journal.real_dt(self.taken_frame + 1) {
            let frame_end = self.taken_clock + real_dt.min(self.longest_frame);
            if frame_end > until {
                return;
            }
            self.taken_frame += 1;
            self.taken_clock = frame_end;
            journal.edits(self.taken_frame).iter().for_each(|edit| self.schedule(edit));
            self.schedule_samples(journal);
        }
    }

    /// Schedules the input that lasted only for the frame after `taken_frame`, so that it is not repeated in several
    /// shorter frames. A one-frame press is released again at once, and each movement is scheduled once, as an amount.
    fn schedule_samples(&mut self, journal: &Journal) {
        let frame = self.taken_frame;
        let is_new = self.sampled_frame.replace(frame) != Some(frame);
        let Some(sampling) = self.sampling.clone().filter(|_| is_new) else { return };
        for action in journal.edits(frame).iter().filter_map(Edit::action) {
            if matches!(action, Action::Press(button) if is_released_next(journal, frame, button)) {
                let is_the_press = |(_, edit): &(Flicks, Edit)| edit.action() == Some(action);
                let press = self.upcoming.iter().rposition(is_the_press);
                let (index, clock) = press.map_or((0, self.now), |index| (index + 1, self.upcoming[index].0));
                self.upcoming.insert(index, (clock, Edit::Input(Action::Release(action.name().clone()))));
            }
        }
        for (name, amount) in
            sampling.movements_after(frame).filter(|(_, amount)| *amount != 0.0 && frame < journal.last())
        {
            let index = self.upcoming.partition_point(|(other, _)| *other <= self.taken_clock);
            self.upcoming.insert(index, (self.taken_clock, Edit::Input(Action::Axis(name.clone(), amount))));
        }
    }

    /// Queues an edit that follows `taken_frame`, at the time when it was played or is shifted to.
    fn schedule(&mut self, edit: &Edit) {
        // Movements are left to `schedule_samples`.
        if self.sampling.as_ref().zip(edit.action()).is_some_and(|(input, action)| input.is_a_movement(action.name())) {
            return;
        }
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
