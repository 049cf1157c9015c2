//! The flight recorder's history of the last five minutes, shared by the game's thread and two background threads. It
//! forgets the oldest part to stay within limits of time and size.
//!
//! The *journal* has each frame's dt, and the input and other changes between frames. A recording is one *save* of the
//! whole state, and the journal from there on. A *checkpoint* is a hash of the state at one frame, by which a replay
//! can tell that it still matches. Times are in `Flicks` (1/705,600,000 s).

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::engine::{Checkpoint, Journal};
use crate::error::{Error, Result};
use crate::own_loop;
use crate::sim::{Flicks, SECOND, seconds};

/// How much real time the recorder keeps.
const WINDOW: Flicks = 5 * 60 * SECOND;
/// The bytes allowed for the journal. The saves are allowed as many again.
const BUDGET: usize = 32 << 20;

/// The whole state at one frame, as the text of a save. A recording can begin at any of these.
pub struct Save {
    pub frame: u64,
    /// The length of the text.
    pub bytes: usize,
    /// Its text, which lies in a temporary file if it is large.
    pub text: Mutex<SpooledTempFile>,
}

/// Takes one of the recorder's locks. A panic on another thread is no reason to lose the recording.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The shared history. No thread holds its lock for longer than it takes to copy the journal.
pub struct RecorderBuffer {
    pub journal: Journal,
    /// The saves, oldest first. The journal begins at the first.
    pub saves: VecDeque<Arc<Save>>,
    pub checkpoints: Vec<Checkpoint>,
    /// Why the last save could not be made.
    pub fault: Option<Error>,
    /// How many times frames have been removed from the journal's end. The partial file is rewritten after each.
    pub cuts: usize,
}

impl RecorderBuffer {
    pub fn new(journal: Journal) -> Self {
        Self { journal, saves: VecDeque::new(), checkpoints: Vec::new(), fault: None, cuts: 0 }
    }

    /// Removes the frames after `frame`. That is needed when the rollback of a failed frame ends at an earlier one.
    pub fn cut_after(&mut self, frame: u64) {
        self.cuts += usize::from(frame < self.journal.last());
        self.journal.truncate(frame);
    }

    /// Whether a save should be made at `frame`. As many saves as fit the budget, and at least one, are spread evenly
    /// over the window. A recording can be longer than the window by the time between two saves.
    pub fn wants_save_of(&self, frame: u64) -> bool {
        let Some(last) = self.saves.back() else { return true };
        let age = self.journal.real_time_after(last.frame) - self.journal.real_time_after(frame);
        age >= WINDOW / (BUDGET / last.bytes).max(1) as Flicks || self.journal.bytes() > BUDGET
    }

    pub fn add(&mut self, save: Save) {
        self.saves.push_back(Arc::new(save));
        self.begin_at_the_first_save();
    }

    fn begin_at_the_first_save(&mut self) {
        let first = self.saves[0].frame;
        self.journal.forget_before(first);
        self.checkpoints.retain(|checkpoint| checkpoint.frame > first);
    }

    /// Forgets what is older than the window or over the budget. If the budget has cut into the window, it returns the
    /// seconds of play that are left.
    pub fn trim(&mut self) -> Option<f64> {
        let mut seconds_left = None;
        // `remaining` is the play that would still be covered without the oldest save.
        while let Some(remaining) = self.saves.get(1).map(|second| self.journal.real_time_after(second.frame))
            && (remaining >= WINDOW || self.journal.bytes() > BUDGET)
        {
            seconds_left = (remaining < WINDOW).then(|| seconds(remaining));
            self.saves.pop_front();
            self.begin_at_the_first_save();
        }
        seconds_left
    }

    /// Copies what a recording needs. It fails if there is no save to start from.
    pub fn copy(&self) -> Result<RecordingParts> {
        let missing = || self.fault.clone().unwrap_or_else(|| Error::input("the recorder has no state to start from"));
        let start = self.saves.front().ok_or_else(missing)?.clone();
        Ok(RecordingParts { start, journal: self.journal.clone(), checkpoints: self.checkpoints.clone() })
    }
}

/// The contents of a recording, copied out of the buffer so that they can be written without holding its lock.
pub struct RecordingParts {
    start: Arc<Save>,
    pub journal: Journal,
    pub checkpoints: Vec<Checkpoint>,
}

impl RecordingParts {
    /// Writes the recording. A `partial` one gets no end record, so that more can be appended.
    pub fn write(&self, file: &mut File, partial: bool) -> io::Result<()> {
        file.write_all(own_loop::header(partial).as_bytes())?;
        let mut start = lock(&self.start.text);
        start.rewind()?;
        io::copy(&mut *start, file)?;
        let records = own_loop::records(&self.journal, 0, &self.checkpoints, !partial).map_err(io::Error::other)?;
        file.write_all(records.as_bytes())
    }
}
