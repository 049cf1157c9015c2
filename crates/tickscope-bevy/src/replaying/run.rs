//! Implements `Run` for Bevy: one experiment of `check`, which steps a copy of the game frame by frame, with the
//! recorded dts or with others, such as those of 30 fps. Each run also estimates its own cost, or *work*, which `check`
//! charges to its budget.
//!
//! The *journal* has the recorded dts and input, and the *play* their times, in integer `Flicks`. The *focus* says
//! which entities are watched, since a check of a large game watches only a sample.

use std::cell::Cell;

use tickscope::engine_api::{
    self, Action, Actor, Change, Edit, EntityId, Error, FailedFrame, Flicks, Focus, Frame, Journal, Play, Result,
    Retimer, RuleResult, Run, Shape, TraceLevel, Value,
};

use super::copy::{GameCopy, Measure};
use super::cost;
use super::running::RunningReplay;
use crate::instrumentation::{Appearance, Placed};
use crate::protocol::ReplayRequest;

/// The shape that stands for an entity when `check` judges what a player would see, as it does for stutter.
fn shape_of(Placed { actor, at, appearance, size }: &Placed) -> Shape {
    /// How many typical objects fit on the screen, from top to bottom.
    const SCREEN: f32 = 20.0;
    match appearance {
        Appearance::None => engine_api::dot(*at, &actor.name),
        Appearance::Drawn => engine_api::square(*at, *size),
        Appearance::Camera => engine_api::camera(*at, SCREEN * size),
    }
}

pub struct CheckedRun<'a> {
    copy: GameCopy,
    journal: &'a Journal,
    play: &'a Play,
    focus: Focus,
    /// The real time that has been played, with each frame's dt clamped.
    clock: Flicks,
    /// Feeds the recorded input at other dts. `None` while every frame has been as it was recorded.
    retimer: Option<Retimer>,
    /// The estimated nanoseconds that this run has cost.
    work: Cell<u64>,
}

impl<'a> CheckedRun<'a> {
    /// `work` is what it has cost to bring `copy` to its frame.
    pub fn new(copy: GameCopy, journal: &'a Journal, play: &'a Play, focus: Focus, work: u64) -> Result<Self> {
        copy.with_replay(|replay| {
            // `one_in` lists the kinds of entity that are sampled. Without any, all are watched, which is the default.
            if !focus.one_in.is_empty() {
                replay.process.tell(&ReplayRequest::Focus(focus.clone()));
            }
        })?;
        Ok(Self { clock: play.clock_at(copy.frame), copy, journal, play, focus, retimer: None, work: work.into() })
    }

    fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    fn is_lost(&self) -> bool {
        self.copy.with_replay(|replay| replay.process.is_lost()).unwrap_or(true)
    }

    /// Stops following the recording frame by frame, and returns the retimer that supplies the input from now on.
    fn leave_the_journal(&mut self) -> &mut Retimer {
        self.retimer.get_or_insert_with(|| {
            let mut retimer = Retimer::new(self.copy.frame, self.clock, self.play.longest_frame);
            self.copy.input.clear();
            retimer.feed_this_frames_input_again();
            retimer
        })
    }

    /// Gives the copy its input for the next frame, and returns that frame's dt. A `dt` of `None` asks for the recorded
    /// one. An extra frame lies between two recorded ones, so it gets no input and leaves `clock` as it is.
    fn prepare_frame(&mut self, dt: Option<Flicks>, changes: &[Change]) -> Flicks {
        let is_extra_frame = changes.iter().any(|change| matches!(change, Change::ExtraFrame));
        for change in changes {
            if let Change::ShiftInput(rule) = change {
                self.leave_the_journal().shift_input(rule);
            }
        }
        let is_as_played = dt.is_none() && self.retimer.is_none() && !is_extra_frame;
        let played = self.journal.real_dt(self.copy.frame + 1).filter(|_| is_as_played);
        let real_dt = played.or(dt).unwrap_or(self.play.period);
        let mut edits = Vec::new();
        if played.is_none() {
            let journal = self.journal;
            let retimer = self.leave_the_journal();
            if !is_extra_frame {
                edits = retimer.next_frame(journal, real_dt);
            }
        }
        if !is_extra_frame {
            self.clock += real_dt.min(self.play.longest_frame.unwrap_or(Flicks::MAX));
        }
        for change in changes {
            if let Change::Button(name, is_down) = change {
                edits.push(Edit::Input(if *is_down { Action::Press } else { Action::Release }(name.clone())));
            }
        }
        for edit in &edits {
            // An edit that no longer applies is skipped: its entity may be gone by now.
            let _ = self.copy.take_edit(edit);
        }
        real_dt
    }
}

impl Run for CheckedRun<'_> {
    fn step(&mut self, dt: Option<Flicks>, changes: &[Change], level: TraceLevel) -> Result<Frame, Box<FailedFrame>> {
        /// The cost charged when the process hangs or dies, so that the check does not wait for that again and again.
        const COST_OF_A_HANG: u64 = 1_000_000_000;
        let real_dt = self.prepare_frame(dt, changes);
        let reply = self.copy.run_frame(real_dt, changes, level, Measure::Nothing);
        if self.retimer.is_none() {
            self.journal.apply_edits(&mut self.copy);
        }
        self.spend(cost::of_frame(&reply, level) + if self.is_lost() { COST_OF_A_HANG } else { 0 });
        let drawing = reply.positions.into_iter().map(|placed| (placed.actor.id, shape_of(&placed))).collect();
        Frame { calls: reply.calls, drawing, inspection_result: reply.inspection_result, ..Frame::default() }
            .unless(self.copy.failure.clone())
    }

    fn clock(&self) -> Flicks {
        self.clock
    }

    fn state(&self, id: EntityId) -> Option<Value> {
        self.spend(cost::MESSAGE);
        self.copy.with_replay(|replay| Some(replay.states().get(&id)?.1.clone())).ok()?
    }

    fn states(&self) -> Vec<(Actor, Value)> {
        let in_focus = |replay: &mut RunningReplay| {
            let watched = replay.states().values().filter(|state| self.focus.watches(&state.0));
            watched.map(|state| (**state).clone()).collect()
        };
        let states: Vec<(Actor, Value)> = self.copy.with_replay(in_focus).unwrap_or_default();
        self.spend(cost::MESSAGE + cost::STATE * states.len() as u64);
        states
    }

    /// Reports a process that hung or died with no failed frame. That happened while its states were read, so the
    /// states that this run returned were out of date.
    fn unreadable(&self) -> Vec<(String, Error)> {
        if self.copy.failure.is_some() || !self.is_lost() {
            return Vec::new();
        }
        let why = "the game ended or hung while its components were read";
        vec![("the state of the game in some replays".into(), Error::game(why))]
    }

    /// Rules are assertions in a scene file, and a Bevy game has none.
    fn rule(&mut self, _: usize) -> RuleResult {
        RuleResult::Holds
    }

    fn work(&self) -> u64 {
        self.work.get()
    }
}
