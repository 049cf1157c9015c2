//! `Journal`, the log from which a game is replayed: each frame's real dt, and the edits made after it. An edit is
//! input, a change from outside the game, or an answer to `tickscope::ask`, through which game code reads a clock or a
//! file. With a starting state, that is all that a replay needs. The rewind history, recordings and checks each hold
//! one.
//!
//! A real dt is the time that passed, before the game clamps or scales it, in `Flicks` (an integer unit).

use std::collections::{BTreeMap, VecDeque};

use super::{Engine, Simulation};
use crate::error::Result;
use crate::outside::Answer;
use crate::scene::Edit;
use crate::sim::{Flicks, Probe, steady_dt};
use crate::value::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Journal {
    /// The frame that the journal starts after. It may have edits, but has no dt.
    first: u64,
    /// The real dts of the frames after `first`.
    real_dts: VecDeque<Flicks>,
    /// The edits, by the frame that they follow.
    edits: BTreeMap<u64, Vec<Edit>>,
    /// The estimated memory that `edits` takes.
    edit_bytes: usize,
}

/// An estimate of the memory that an edit takes in the journal.
fn bytes(edit: &Edit) -> usize {
    /// A list has spare capacity, and the map that holds it has its own overhead.
    const IN_A_LIST: usize = 2 * size_of::<Edit>() + 32;
    IN_A_LIST
        + match edit {
            Edit::SetField { value, .. } => value.bytes(),
            Edit::Answer(answer) => size_of_val(&**answer) + answer.values.iter().map(Value::bytes).sum::<usize>(),
            Edit::AddEntity(spec) => size_of_val(&**spec) + spec.state.bytes(),
            Edit::AddTask(spec) => size_of_val(&**spec) + spec.state.bytes(),
            Edit::SetScript { source, .. } | Edit::SetHelpers(source) => source.len(),
            Edit::Move { names, .. } => size_of_val(&names[..]),
            _ => 0,
        }
}

impl Journal {
    pub fn new(first: u64) -> Self {
        Self { first, ..Self::default() }
    }

    pub fn first(&self) -> u64 {
        self.first
    }

    pub fn last(&self) -> u64 {
        self.first + self.real_dts.len() as u64
    }

    pub fn real_dt(&self, frame: u64) -> Option<Flicks> {
        self.real_dts.get(usize::try_from(frame.checked_sub(self.first + 1)?).ok()?).copied()
    }

    /// The sum of the real dts of the frames after `frame`.
    pub fn real_time_after(&self, frame: u64) -> Flicks {
        self.real_dts.iter().skip(frame.saturating_sub(self.first) as usize).fold(0, |sum, dt| sum.saturating_add(*dt))
    }

    pub fn edits(&self, frame: u64) -> &[Edit] {
        self.edits.get(&frame).map_or(&[], Vec::as_slice)
    }

    /// The estimated memory in use. The dts count double, for the spare capacity of their queue.
    pub fn bytes(&self) -> usize {
        self.real_dts.len() * 2 * size_of::<Flicks>() + self.edit_bytes
    }

    pub fn push(&mut self, real_dt: Flicks) {
        self.real_dts.push_back(real_dt);
    }

    /// Adds frames at a steady rate, until the last is `last`.
    pub fn extend_to(&mut self, last: u64, fps: f64) {
        self.real_dts.extend((self.last() + 1..=last).map(|frame| steady_dt(fps, frame)));
    }

    pub fn reserve(&mut self, frames: u64) {
        self.real_dts.reserve(frames as usize);
    }

    pub fn add_edit(&mut self, frame: u64, edit: Edit) {
        self.edit_bytes += bytes(&edit);
        self.edits.entry(frame).or_insert_with(|| Vec::with_capacity(2)).push(edit);
    }

    /// Removes the last edit after `frame` that equals `edit`. False if there is none.
    pub fn remove_edit(&mut self, frame: u64, edit: &Edit) -> bool {
        let Some(edits) = self.edits.get_mut(&frame) else { return false };
        let Some(index) = edits.iter().rposition(|other| other == edit) else { return false };
        self.edit_bytes -= bytes(&edits.remove(index));
        true
    }

    /// Forgets the frames after `frame`, and keeps that frame's own edits.
    pub fn truncate(&mut self, frame: u64) {
        self.real_dts.truncate(frame.saturating_sub(self.first) as usize);
        self.edit_bytes -= self.edits.split_off(&(frame + 1)).values().flatten().map(bytes).sum::<usize>();
    }

    /// A copy of what follows `frame`, with that frame's edits.
    #[must_use]
    pub fn tail(&self, frame: u64) -> Self {
        let real_dts = self.real_dts.range((frame - self.first) as usize..).copied().collect();
        let edits: BTreeMap<u64, Vec<Edit>> =
            self.edits.range(frame..).map(|(frame, edits)| (*frame, edits.clone())).collect();
        Self { first: frame, real_dts, edit_bytes: edits.values().flatten().map(bytes).sum(), edits }
    }

    /// A journal with this one's frames up to where `later` begins, and then those of `later`.
    #[must_use]
    pub fn followed_by(&self, later: &Self) -> Self {
        let mut whole = self.clone();
        whole.truncate(later.first);
        for frame in later.first..=later.last() {
            whole.real_dts.extend(later.real_dt(frame));
            for edit in later.edits(frame) {
                // Both journals may hold the edits of the frame at which they meet, and those must not be made twice.
                if frame > later.first || !self.edits(frame).contains(edit) {
                    whole.add_edit(frame, edit.clone());
                }
            }
        }
        whole
    }

    /// Makes `frame` the first, and forgets all that came before it.
    pub fn forget_before(&mut self, frame: u64) {
        self.real_dts.drain(..(frame - self.first) as usize);
        let kept = self.edits.split_off(&frame);
        self.edit_bytes -= std::mem::replace(&mut self.edits, kept).values().flatten().map(bytes).sum::<usize>();
        self.first = frame;
    }

    /// The recorded answers to `ask`, in order.
    pub fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.edits.values().flatten().filter_map(|edit| match edit {
            Edit::Answer(answer) => Some(&**answer),
            _ => None,
        })
    }

    /// Applies the edits that follow the world's frame.
    ///
    /// An edit that fails is skipped: if the past or the code has been changed, its entity may be dead by now.
    pub fn apply_edits(&self, world: &mut impl AsMut<dyn Engine>) {
        let world = world.as_mut();
        for edit in self.edits(world.frame()) {
            let _ = world.apply(edit);
        }
    }

    /// Runs the recorded frame after the world's, and applies the edits after it. Returns false if there is no such
    /// frame. `probe` is an observer that is told what the game's code does in the frame.
    pub fn replay(&self, world: &mut impl AsMut<dyn Engine>, probe: Option<&mut Probe>) -> Result<bool> {
        let has_run = self.replay_frame(world.as_mut(), probe)?;
        if has_run {
            self.apply_edits(world);
        }
        Ok(has_run)
    }

    /// Replays until the world is at `frame`, or the journal ends.
    pub fn replay_to(&self, world: &mut Simulation, frame: u64) -> Result<()> {
        while world.frame() < frame && self.replay(world, None)? {}
        Ok(())
    }

    /// Like `replay_to`, for a world that has been given nothing of this journal yet, such as one fresh from a file.
    pub fn start_and_replay_to(&self, world: &mut Simulation, frame: u64) -> Result<()> {
        world.preload_answers(self);
        self.apply_edits(world);
        self.replay_to(world, frame)
    }

    /// Like `replay`, without the edits after the frame.
    pub fn replay_frame(&self, world: &mut dyn Engine, probe: Option<&mut Probe>) -> Result<bool> {
        self.real_dt(world.frame() + 1).map_or(Ok(false), |real_dt| world.replay(real_dt, probe).map(|()| true))
    }
}
