//! A recording as it is held in memory: a scene to start from, a journal of dts and edits (input, and changes from
//! outside), and checkpoints, which are hashes of the state as it was played. `Verifier` compares a replay with those
//! to find its *departure*: the frame at which it desyncs, as when the game's code has changed since it was recorded.
//!
//! Each engine (tickscope's own loop, or Bevy) has its own file format, and gives the commands and the editor these
//! types.

use std::collections::VecDeque;

use super::{Departure, Engine, Journal, Simulation};
use crate::error::{Error, Result};
use crate::guard::guarded;
use crate::scene::Scene;
use crate::sim::Fingerprint;

/// A hash of the recorded run's state after `frame` and the first `edits` of that frame's edits.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub frame: u64,
    pub edits: usize,
    pub evidence: StateHash,
}

/// The hash in a checkpoint.
#[derive(Clone, Debug, PartialEq)]
pub enum StateHash {
    /// One hash of all the state, as in recordings of format 1. Any change to the game's structs changes it.
    Hash(u64),
    /// A hash for each field.
    Fields(Fingerprint),
}

impl Checkpoint {
    /// Takes a checkpoint of `world`, or gives `None` if the engine's recordings have none.
    pub fn of(world: &dyn Engine, edits: usize) -> Result<Option<Self>> {
        let fingerprint = guarded(|| world.fingerprint())?.transpose()?;
        Ok(fingerprint.map(|fields| Self { frame: world.frame(), edits, evidence: StateHash::Fields(fields) }))
    }

    /// Whether `world` has the recorded state. A panic in the game's `Serialize` counts as a mismatch.
    fn holds_for(&self, world: &dyn Engine) -> bool {
        let compare = || match &self.evidence {
            StateHash::Hash(hash) => world.hash() == Ok(*hash),
            StateHash::Fields(fields) => matches!(world.fingerprint(), Some(Ok(actual)) if actual.agrees_with(fields)),
        };
        guarded(compare) == Ok(true)
    }
}

#[derive(Clone, Debug)]
pub struct Recording {
    pub start: Scene,
    pub journal: Journal,
    /// The checkpoints, in the order of their frames.
    pub checkpoints: Vec<Checkpoint>,
}

/// A scene, a save or a recording that has been opened. A scene or a save is held as a recording with an empty journal.
pub struct Opened<W = Simulation> {
    pub recording: Recording,
    pub is_recording: bool,
    /// The game at its start, before the edits that follow its frame.
    pub world: W,
    /// Why a recording ends sooner than it should.
    pub damage: Option<Error>,
    /// A warning about the fields in the file that the game's types no longer have.
    pub drops: Option<Error>,
}

impl<W: Engine> Opened<W> {
    /// Boxes the world, so that the type no longer names its engine.
    pub fn into_any_engine(self) -> Opened {
        let Self { recording, is_recording, world, damage, drops } = self;
        Opened { recording, is_recording, world: Simulation::new(world), damage, drops }
    }
}

impl<W> Opened<W> {
    pub fn warnings(&self) -> Vec<Error> {
        self.drops.iter().chain(&self.damage).cloned().collect()
    }

    /// Prints the warning about dropped fields, and fails if the file is damaged. The library's API uses this, so that
    /// a program never gets half a recording unawares.
    pub fn whole(self) -> Result<Self> {
        self.drops.iter().for_each(crate::words::warn);
        self.damage.clone().map_or(Ok(self), Err)
    }
}

/// Compares a replay with a recording's checkpoints.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    checkpoints: VecDeque<Checkpoint>,
    /// The frame of the last checkpoint that agreed.
    agreed: u64,
    /// The last frame known to agree, and the first known to differ.
    departure: Option<(u64, u64)>,
    /// The first edit that could not be applied since the last matching checkpoint, and the frame that it follows. It
    /// is only offered as the cause of a departure. It is not one in itself, since a recording whose past was changed
    /// in the editor may hold edits that failed there too.
    refused: Option<(u64, Error)>,
}

impl Verifier {
    pub fn new(recording: &Recording) -> Self {
        let checkpoints = recording.checkpoints.iter().cloned().collect();
        Self { checkpoints, agreed: recording.journal.first(), ..Self::default() }
    }

    /// Applies the edits that follow the world's frame, and compares each checkpoint among them.
    pub fn apply_edits(&mut self, journal: &Journal, world: &mut impl AsMut<dyn Engine>) {
        let world = world.as_mut();
        let edits = journal.edits(world.frame());
        for applied in 0..=edits.len() {
            while let Some(checkpoint) =
                self.checkpoints.pop_front_if(|next| (next.frame, next.edits) <= (world.frame(), applied))
            {
                self.compare(&checkpoint, world);
            }
            if let Some(Err(error)) = edits.get(applied).map(|edit| world.apply(edit))
                && self.departure.is_none()
            {
                self.refused.get_or_insert((world.frame(), error));
            }
        }
    }

    /// Replays the recorded frame after the world's, and then does as `apply_edits`. False if there is no such frame.
    pub fn replay(&mut self, journal: &Journal, world: &mut impl AsMut<dyn Engine>) -> Result<bool> {
        let has_run = journal.replay_frame(world.as_mut(), None)?;
        if has_run {
            self.apply_edits(journal, world);
        }
        Ok(has_run)
    }

    /// Like `apply_edits`, for a world whose edits have been applied already. Checkpoints from before those are
    /// skipped.
    pub fn compare_after_edits(&mut self, journal: &Journal, world: &dyn Engine) {
        let now = (world.frame(), journal.edits(world.frame()).len());
        while let Some(checkpoint) = self.checkpoints.pop_front_if(|next| (next.frame, next.edits) <= now) {
            if (checkpoint.frame, checkpoint.edits) == now {
                self.compare(&checkpoint, world);
            }
        }
    }

    fn compare(&mut self, checkpoint: &Checkpoint, world: &dyn Engine) {
        if checkpoint.holds_for(world) {
            self.agreed = checkpoint.frame;
            self.refused = None;
        } else {
            self.departure = Some((self.agreed, checkpoint.frame));
            self.checkpoints.clear();
        }
    }

    /// Where the replay in `world` has departed from the recording, by these checkpoints or by its engine's own.
    pub fn departure(&self, world: &dyn Engine) -> Option<Departure> {
        let Some((agreed, differs)) = self.departure else { return world.departure() };
        let cause = match &self.refused {
            Some((frame, error)) => format!("the change recorded after frame {frame} cannot be made: {error}"),
            None => "the game's code has changed, or is not deterministic".to_owned(),
        };
        let message =
            format!("the replay departs from the recording after frame {agreed}, and by frame {differs}; {cause}");
        Some(Departure { agreed, differs, message })
    }
}
