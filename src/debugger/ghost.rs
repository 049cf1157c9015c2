//! A second run that is kept at the same frame as the real one: the outcome before a what-if, or a preview.

use super::GhostKind;
use crate::error::Result;
use crate::history::{History, Journal};
use crate::scene::Edit;
use crate::sim::World;

/// A ghost's keyframes get this fraction of the memory that the real run's do, on top of those.
const BUDGET_SHARE: usize = 4;

pub struct Ghost {
    pub kind: GhostKind,
    /// The last frame that both runs share.
    pub from: u64,
    pub history: History,
    pub world: World,
    /// It fails in the frame after this one.
    ends: u64,
}

fn inputs(journal: &Journal, frame: u64) -> impl Iterator<Item = &Edit> {
    journal.edits(frame).iter().filter(|edit| matches!(edit, Edit::Input(_)))
}

impl Ghost {
    /// The run as it stands, parting from the real one after `from`.
    pub fn new(kind: GhostKind, history: &History, from: u64) -> Result<Self> {
        let mut world = history.world_at(from)?;
        world.set_drawing(true);
        world.render();
        let mut history = history.clone();
        history.set_budget(history.budget() / BUDGET_SHARE, world.frame());
        Ok(Self { kind, from: world.frame(), history, world, ends: u64::MAX })
    }

    /// Comes to `frame`. Past its own last frame, it takes the dts and the input of the `real` run.
    pub fn follow(&mut self, real: &Journal, frame: u64) {
        while let Some(real_dt) = real.real_dt(self.history.last() + 1) {
            let last = self.history.last();
            for input in inputs(real, last).skip(inputs(self.history.journal(), last).count()) {
                if self.world.frame() == last {
                    let _ = input.apply(&mut self.world);
                }
                self.history.note_edit(last, input.clone());
            }
            self.history.extend(real_dt);
        }
        if frame != self.world.frame() && (self.from..=self.ends).contains(&frame) {
            // Landing on a keyframe would draw nothing, so the last frame is always run.
            let landed =
                [frame.saturating_sub(1), frame].into_iter().all(|to| self.history.seek(&mut self.world, to).is_ok());
            if !landed {
                self.ends = self.world.frame();
            }
        }
    }
}
