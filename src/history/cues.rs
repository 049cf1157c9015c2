//! A journal's edits by game time, so that they can be played at another pace.

use crate::error::Result;
use crate::outside::sandboxed;
use crate::scene::Edit;
use crate::sim::{Flicks, InputEvent, World};

use super::Journal;

#[derive(Clone, Debug, Default)]
pub struct Cues {
    /// In order: the game time of the frame that an edit followed.
    list: Vec<(Flicks, Edit)>,
}

impl Cues {
    /// Finds the times by replaying the journal from `start`, whose own edits have been applied.
    pub fn of(journal: &Journal, start: &World) -> Result<Self> {
        let (mut cues, mut world) = (Self::default(), start.clone());
        sandboxed(move || {
            while journal.replay(&mut world, None)? {
                cues.list.extend(journal.edits(world.frame()).iter().map(|edit| (world.time(), edit.clone())));
            }
            Ok(cues)
        })
    }

    /// Plays the cues from `cursor` on that are due before the world runs a frame of `real_dt`.
    ///
    /// Input is queued just after its time: the frames and steps that ended then had already run, and the next see it.
    /// Returns the edits made, for a journal of the new run.
    pub fn play(&self, cursor: &mut usize, world: &mut World, real_dt: Flicks) -> Vec<Edit> {
        let mut made = Vec::new();
        let (now, end) = (world.time(), world.time() + world.clock().game_dt(real_dt));
        while let Some((time, edit)) = self.list.get(*cursor).filter(|(time, _)| *time <= now || *time < end) {
            *cursor += 1;
            let edit = match edit {
                Edit::Input(action) => Edit::QueueInput(InputEvent { at: (time + 1).min(end), action: action.clone() }),
                other => other.clone(),
            };
            made.extend(edit.apply(world).is_ok().then_some(edit));
        }
        made
    }
}
