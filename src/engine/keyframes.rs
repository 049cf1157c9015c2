//! Decides which keyframes (copies of a game) to keep, so that any frame is a short replay away within a memory budget.
//!
//! The rewind history keeps [`Keyframes`], which thin out with age, since users mostly rewind to what has just
//! happened. The `check` command visits all of its frames equally often, and keeps [`EvenKeyframes`].

use std::sync::{Arc, Mutex, PoisonError};

use super::Simulation;

/// The frames between new keyframes: few enough for a quick seek, and enough that cloning adds little to a frame.
pub const STRIDE: u64 = 80;
/// Keyframes within this many frames (a minute at 60 fps) of the frame in view, or of the newest, are thinned last.
const RECENT: u64 = 3600;
/// How much wider an old gap may be than a recent one.
const OLD_GAP_FACTOR: u64 = 11;

/// How hard to thin. Each value is the widest gap that it may leave among old keyframes.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Thinning {
    /// Thins only where a seek stays quick.
    Light = 4 * STRIDE,
    /// Thins until it would be better to forget the oldest frames than to widen the gaps.
    Heavy = 4 * STRIDE * OLD_GAP_FACTOR,
    /// Removes any keyframe but the first.
    Forced = u64::MAX,
}

/// The world just after a frame, before that frame's edits.
#[derive(Clone)]
struct Keyframe {
    frame: u64,
    /// A world is `Send` but not `Sync`. The lock only lets histories on several threads share it, and clone it.
    world: Arc<Mutex<Simulation>>,
    /// The estimated memory that it takes, less what it shares with the keyframe before it.
    bytes: usize,
}

impl Keyframe {
    fn with<T>(&self, look: impl FnOnce(&Simulation) -> T) -> T {
        look(&self.world.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A history's keyframes, in frame order. There is always at least one.
#[derive(Clone)]
pub struct Keyframes {
    list: Vec<Keyframe>,
    bytes: usize,
}

impl Keyframes {
    pub fn new(world: &Simulation) -> Self {
        let mut keyframes = Self { list: Vec::new(), bytes: 0 };
        keyframes.insert(world);
        keyframes
    }

    pub fn frames(&self) -> impl Iterator<Item = u64> {
        self.list.iter().map(|keyframe| keyframe.frame)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn index(&self, frame: u64) -> usize {
        self.list.partition_point(|keyframe| keyframe.frame <= frame).saturating_sub(1)
    }

    pub fn at_or_before(&self, frame: u64) -> u64 {
        self.list[self.index(frame)].frame
    }

    /// Calls `look` with the last keyframe at or before `frame`.
    pub fn with<T>(&self, frame: u64, look: impl FnOnce(&Simulation) -> T) -> T {
        self.list[self.index(frame)].with(look)
    }

    #[inline]
    pub fn is_due(&self, frame: u64) -> bool {
        frame.is_multiple_of(STRIDE) && self.at_or_before(frame) < frame
    }

    pub fn insert(&mut self, world: &Simulation) {
        let index = self.list.partition_point(|keyframe| keyframe.frame < world.frame());
        let earlier = self.list[..index].last();
        let copy =
            earlier.map_or_else(|| world.clone(), |earlier| earlier.with(|earlier| world.keyframe_after(earlier)));
        self.list.insert(index, Keyframe { frame: world.frame(), world: Arc::new(Mutex::new(copy)), bytes: 0 });
        self.measure(index);
        self.measure(index + 1);
    }

    /// Estimates the size of the keyframe at `index` anew, which is needed whenever the one before it changes.
    fn measure(&mut self, index: usize) {
        let Some(keyframe) = self.list.get(index) else { return };
        // Locks are taken in frame order, so that two threads cannot wait for each other.
        let bytes = match index.checked_sub(1) {
            Some(before) => self.list[before].with(|before| keyframe.with(|world| world.bytes_beyond(Some(before)))),
            None => keyframe.with(|world| world.bytes_beyond(None)),
        };
        // A quarter is added for spare capacity and the allocator's rounding, as measured on a game that keeps
        // spawning.
        let bytes = bytes + bytes / 4;
        self.bytes = self.bytes + bytes - std::mem::replace(&mut self.list[index].bytes, bytes);
    }

    fn remove(&mut self, index: usize) {
        self.bytes -= self.list.remove(index).bytes;
        self.measure(index);
    }

    pub fn drop_first(&mut self) {
        self.remove(0);
    }

    pub fn drop_after(&mut self, frame: u64) {
        while self.list.len() > 1 && self.list[self.list.len() - 1].frame > frame {
            self.remove(self.list.len() - 1);
        }
    }

    /// Removes the keyframe that leaves the smallest gap. Gaps near `now` or the newest keyframe count as wider than
    /// they are. False if `thinning` allows none to go.
    pub fn thin(&mut self, now: u64, thinning: Thinning) -> bool {
        let newest = self.list[self.list.len() - 1].frame;
        let is_recent = |frame: u64| now.abs_diff(frame) <= RECENT || newest - frame <= RECENT;
        let weighted_gap = |index: usize| {
            // The newest keyframe goes last, and only under `Thinning::Forced`.
            let Some(next) = self.list.get(index + 1) else { return u64::MAX };
            let gap = next.frame - self.list[index - 1].frame;
            if is_recent(next.frame) { gap * OLD_GAP_FACTOR } else { gap }
        };
        let cheapest = (1..self.list.len()).min_by_key(|index| weighted_gap(*index));
        let Some(index) = cheapest.filter(|index| weighted_gap(*index) <= thinning as u64) else { return false };
        self.remove(index);
        true
    }
}

/// Copies that are spread evenly over a stretch of play.
pub struct EvenKeyframes<T> {
    first: u64,
    frames: u64,
    /// The frames from one keyframe to the next. It only ever doubles, so that those kept stay evenly spaced.
    stride: u64,
    /// A copy of a game is not `Sync`, and the threads of a check share these.
    list: Vec<(u64, Mutex<T>)>,
}

impl<T: Clone> EvenKeyframes<T> {
    /// Prepares for a stretch of `frames` frames. `start` is the game after frame `first`.
    pub fn new(first: u64, frames: u64, start: &T) -> Self {
        Self { first, frames, stride: 1, list: vec![(first, Mutex::new(start.clone()))] }
    }

    /// Keeps a copy of `game`, which stands after `frame`, if one is due, and returns whether it did. The whole stretch
    /// gets about `most` of them.
    pub fn offer(&mut self, frame: u64, game: &T, most: usize) -> bool {
        while self.frames / self.stride > most as u64 {
            self.stride *= 2;
            self.list.retain(|(frame, _)| (frame - self.first).is_multiple_of(self.stride));
        }
        let is_due = (frame - self.first).is_multiple_of(self.stride);
        if is_due {
            self.list.push((frame, Mutex::new(game.clone())));
        }
        is_due
    }

    fn at_or_before(&self, frame: u64) -> &(u64, Mutex<T>) {
        &self.list[self.list.partition_point(|(kept_at, _)| *kept_at <= frame).saturating_sub(1)]
    }

    /// How many frames lie between `frame` and the last keyframe up to it.
    pub fn distance_to(&self, frame: u64) -> u64 {
        frame.saturating_sub(self.at_or_before(frame).0)
    }

    /// A copy of the last keyframe at or before `frame`.
    pub fn copy_for(&self, frame: u64) -> T {
        self.at_or_before(frame).1.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::{RECENT, STRIDE};
    use crate::engine::{History, Simulation};
    use crate::sim::{Kinds, SECOND};

    #[test]
    fn old_keyframes_thin_early_and_a_look_far_back_leaves_the_last_minute_dense() {
        const LAST: u64 = 10 * RECENT;
        let mut world = Simulation::new(crate::Scene::new(&Kinds::new()).start().unwrap());
        let mut history = History::new(&world, usize::MAX);
        for _ in 0..LAST {
            world.replay(SECOND / 60, None).unwrap();
            history.note_frame(&world, SECOND / 60);
        }
        let all = history.bytes();
        history.set_budget(all, LAST);
        (0..RECENT).step_by(89).for_each(|frame| history.reload(&mut world, frame).unwrap());
        let replayed = |from: u64| (from..=LAST).map(|frame| frame - history.keyframe_for(frame)).max().unwrap();
        assert_eq!((replayed(LAST - RECENT), replayed(0)), (STRIDE - 1, 4 * STRIDE - 1));
        assert!(history.first() == 0 && history.bytes() < all);
    }
}
