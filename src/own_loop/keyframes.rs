//! Decides how many copies of the world (*keyframes*) `check` keeps. Its replays start from the nearest one, so more
//! copies make it faster, but they must fit in a fixed amount of memory. `baseline.rs` offers the world after each
//! frame.
//!
//! A world's size is estimated through serde, which misses *hidden* memory such as a `#[serde(skip)]` cache. That is
//! measured instead, by how much the process grows when a copy is made.

use crate::engine::EvenKeyframes;
use crate::sim::World;

/// The memory that keyframes may take, by the sizes that serde shows.
const KEYFRAME_BYTES: usize = 160 << 20;
/// The memory that they may take beyond that, for what serde skips, such as a cache.
const HIDDEN_BYTES: usize = 24 << 20;
/// A small game needs no more than this many, since replaying from the nearest is then quick.
const MOST_KEYFRAMES: usize = 2000;

/// Copies of the world, spread evenly over the checked frames.
pub struct CheckKeyframes {
    pub kept: EvenKeyframes<World>,
    /// The frames that would have keyframes if no memory were hidden. A check estimates its work from these, since
    /// measurements vary from run to run, and its report must not.
    pub planned: EvenKeyframes<()>,
    /// How much more than expected the process grew for each of the last three copies. Another thread may have
    /// allocated during any one of them, so the smallest is used.
    excess_growth: [usize; 3],
    /// The most hidden memory that a copy has been seen to take.
    hidden: usize,
}

fn memory_in_use() -> usize {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem)
}

impl CheckKeyframes {
    /// Prepares for `frames` frames, with `start` as the first keyframe.
    pub fn new(frames: u64, start: &World) -> Self {
        let kept = EvenKeyframes::new(start.frame(), frames, start);
        Self { kept, planned: EvenKeyframes::new(start.frame(), frames, &()), excess_growth: [0; 3], hidden: 0 }
    }

    /// Keeps a copy of `world` if one is due. `bytes` is its size as far as serde shows it.
    pub fn offer(&mut self, world: &World, bytes: usize) {
        let most = (KEYFRAME_BYTES / bytes).min(MOST_KEYFRAMES);
        if !self.planned.offer(world.frame(), &(), most) {
            return;
        }
        let before = memory_in_use();
        if self.kept.offer(world.frame(), world, most.min(HIDDEN_BYTES / self.hidden.max(1))) {
            self.excess_growth.rotate_left(1);
            // Up to twice the estimated size still counts as expected.
            self.excess_growth[0] = memory_in_use().saturating_sub(before + 2 * bytes);
            self.hidden = self.hidden.max(self.excess_growth.into_iter().min().unwrap_or(0));
        }
    }
}
