//! The *ghost* is a second run that the debugger keeps in step with the real one, and that the editor draws over it,
//! like the ghost car in a racing game. It shows what happened before the user edited the past, or what would happen
//! with two calls in the other order, or at another *pace* (other frame lengths, such as 30 fps).
//!
//! The ghost has its own history, which is fed the real run's input. Times are in `Flicks`, an integer unit.

use crate::check::OtherPace;
use crate::debugger::GhostKind;
use crate::engine::{History, Journal, Retimer, Simulation};
use crate::error::Result;
use crate::scene::Edit;
use crate::sim::{Flicks, SECOND};

/// A ghost's memory budget is the real run's divided by this, and comes on top of it.
const BUDGET_SHARE: usize = 4;

pub struct Ghost {
    pub kind: GhostKind,
    /// The last frame that both runs share.
    pub from: u64,
    pub history: History,
    pub world: Simulation,
    /// The frame of the real run that `world` goes with.
    pub beside: u64,
    /// Present if the ghost runs at another frame rate.
    pub pace: Option<GhostPace>,
    /// The last frame that the ghost can reach, because the next one fails. It is `u64::MAX` until one has.
    ends: u64,
}

/// The timing of a ghost whose frames have other lengths. Times are clamped real time since the frame `from`.
pub struct GhostPace {
    pub other: OtherPace,
    /// When each of the real run's frames ends, from `from` on.
    real_ends: Vec<Flicks>,
    /// When each of the ghost's frames ends, from `from` on.
    ghost_ends: Vec<Flicks>,
    retimer: Retimer,
}

fn inputs(journal: &Journal, frame: u64) -> impl Iterator<Item = &Edit> {
    journal.edits(frame).iter().filter(|edit| edit.is_input())
}

impl Ghost {
    /// Makes a ghost from a copy of `history`. It stands at `from`, the last frame that both runs will share.
    pub fn new(kind: GhostKind, history: &History, from: u64) -> Result<Self> {
        let mut world = history.world_at(from)?;
        world.set_drawing(true);
        world.render();
        let mut history = history.clone();
        history.set_budget(history.budget() / BUDGET_SHARE, world.frame());
        Ok(Self { kind, from: world.frame(), beside: world.frame(), history, world, pace: None, ends: u64::MAX })
    }

    /// Makes a ghost that plays the real run's input with the dts of `other`.
    pub fn at_pace(history: &History, other: OtherPace) -> Result<Self> {
        let mut ghost = Self::new(GhostKind::Pace, history, other.start)?;
        if let Some(salt) = other.reseed {
            ghost.world.reseed(salt);
        }
        ghost.history = History::new(&ghost.world, ghost.history.budget());
        let retimer = Retimer::for_game(&ghost.world, history.journal());
        ghost.pace = Some(GhostPace { other, real_ends: vec![0], ghost_ends: vec![0], retimer });
        Ok(ghost)
    }

    /// Moves the ghost to the time of the real run's `frame`. `real` is that run's journal.
    pub fn follow(&mut self, real: &Journal, frame: u64) {
        let target = if self.pace.is_some() { self.keep_time(real, frame) } else { Some(self.keep_step(real, frame)) };
        let Some(target) = target.filter(|target| (self.from..=self.ends).contains(target)) else { return };
        // Landing on a keyframe would draw nothing, so the last frame is always run.
        let mut go_to = |to: u64| self.history.seek(&mut self.world, to).is_ok();
        if self.beside == frame || [target.saturating_sub(1), target].into_iter().all(&mut go_to) {
            self.beside = frame;
        } else {
            self.ends = self.world.frame();
        }
    }

    /// For a ghost at the same frame rate: extends its history with the real run's newer dts and input, and returns
    /// `frame` unchanged.
    fn keep_step(&mut self, real: &Journal, frame: u64) -> u64 {
        while let Some(real_dt) = real.real_dt(self.history.last() + 1) {
            let last = self.history.last();
            // The ghost may have some of this frame's input already, so only the rest is added.
            for input in inputs(real, last).skip(inputs(self.history.journal(), last).count()) {
                if self.world.frame() == last {
                    let _ = self.world.apply(input);
                }
                self.history.note_edit(last, input.clone());
            }
            self.history.extend(real_dt);
        }
        frame
    }

    /// For a ghost at another frame rate: runs as far as the real run's `frame`, with that run's input at the same
    /// times. Returns the ghost's nearest frame.
    fn keep_time(&mut self, real: &Journal, frame: u64) -> Option<u64> {
        /// Runs at two frame rates drift apart anyway, so there is little to learn from following for longer.
        const LONGEST: Flicks = 30 * SECOND;
        let pace = self.pace.as_mut()?;
        let clock = self.world.clock();
        let index = usize::try_from(frame.checked_sub(self.from)?).ok()?;
        while pace.real_ends.len() <= index {
            let dt = real.real_dt(self.from + pace.real_ends.len() as u64)?;
            pace.real_ends.push(pace.real_ends.last()? + clock.clamp(dt));
        }
        let target = Some(pace.real_ends[index]).filter(|target| *target <= LONGEST)?;
        while *pace.ghost_ends.last()? < target && self.history.last() < self.ends {
            let now = *pace.ghost_ends.last()?;
            let last = self.history.last();
            // Once the listed dts run out, the last one repeats.
            let dt = *pace.other.dts.get(pace.ghost_ends.len() - 1).or(pace.other.dts.last())?;
            self.history.seek(&mut self.world, last).ok()?;
            for edit in pace.retimer.next_frame(real, dt) {
                let _ = self.history.edit(&mut self.world, edit);
            }
            self.history.extend(dt);
            // A frame of no length still has to count, or this loop would never end.
            pace.ghost_ends.push(now + clock.clamp(dt).max(1));
            if self.history.replay(&mut self.world, None).is_err() {
                self.ends = last;
            }
        }
        let after = pace.ghost_ends.partition_point(|end| *end < target);
        let nearest = (after.saturating_sub(1)..=after)
            .min_by_key(|at| pace.ghost_ends.get(*at).map_or(Flicks::MAX, |end| (end - target).abs()))?;
        Some(self.from + nearest as u64)
    }

    /// Converts a frame of the ghost to a frame of the real run, with a fraction. `None` past the frames followed so
    /// far.
    pub fn among_real_frames(&self, ghost_frame: f64) -> Option<f64> {
        let Some(pace) = &self.pace else { return Some(ghost_frame) };
        let end = *pace.ghost_ends.get((ghost_frame as u64).checked_sub(self.from)? as usize)?;
        let after = pace.real_ends.partition_point(|real| *real < end).max(1);
        let earlier = pace.real_ends[after - 1];
        let later = *pace.real_ends.get(after)?;
        Some((self.from + after as u64 - 1) as f64 + (end - earlier) as f64 / (later - earlier).max(1) as f64)
    }
}
