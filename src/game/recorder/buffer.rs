//! What the recorder holds, shared between its threads.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::engine::{Checkpoint, Journal};
use crate::error::{Error, Result};
use crate::own_loop;
use crate::sim::{Flicks, SECOND, seconds};

const WINDOW: Flicks = 5 * 60 * SECOND;
/// For the journal, and again for the saves.
const BUDGET: usize = 32 << 20;

/// A moment that a recording can begin at.
pub struct Save {
    pub frame: u64,
    pub bytes: usize,
    /// Its text, which lies in a temporary file if it is large.
    pub text: Mutex<SpooledTempFile>,
}

/// No thread holds the lock for longer than it takes to copy the journal.
pub struct RecorderBuffer(Mutex<Buffered>);

impl RecorderBuffer {
    pub fn new(journal: Journal) -> Self {
        let (saves, checkpoints) = (VecDeque::new(), Vec::new());
        Self(Mutex::new(Buffered { journal, saves, checkpoints, fault: None, cuts: 0 }))
    }

    pub fn lock(&self) -> MutexGuard<'_, Buffered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Buffered {
    pub journal: Journal,
    /// The first is where the journal begins.
    pub saves: VecDeque<Arc<Save>>,
    pub checkpoints: Vec<Checkpoint>,
    /// Why the last save could not be made.
    pub fault: Option<Error>,
    /// How often frames have been taken back.
    pub cuts: usize,
}

impl Buffered {
    pub fn cut_after(&mut self, frame: u64) {
        self.cuts += usize::from(frame < self.journal.last());
        self.journal.truncate(frame);
    }

    /// As many as the budget holds are spread over the window, and one at the least. A recording is longer than the window
    /// by up to the time between two.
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

    /// Forgets what is too old or does not fit. In that case it returns the seconds that are left.
    pub fn trim(&mut self) -> Option<f64> {
        let mut left = None;
        while let Some(after) = self.saves.get(1).map(|second| self.journal.real_time_after(second.frame))
            && (after >= WINDOW || self.journal.bytes() > BUDGET)
        {
            left = (after < WINDOW).then(|| seconds(after));
            self.saves.pop_front();
            self.begin_at_the_first_save();
        }
        left
    }

    pub fn copy(&self) -> Result<Copy> {
        let missing = || self.fault.clone().unwrap_or_else(|| Error::input("the recorder has no state to start from"));
        let start = self.saves.front().ok_or_else(missing)?.clone();
        Ok(Copy { start, journal: self.journal.clone(), checkpoints: self.checkpoints.clone() })
    }
}

pub struct Copy {
    start: Arc<Save>,
    pub journal: Journal,
    pub checkpoints: Vec<Checkpoint>,
}

impl Copy {
    pub fn write(&self, file: &mut File, partial: bool) -> io::Result<()> {
        file.write_all(own_loop::header(partial).as_bytes())?;
        let mut start = self.start.text.lock().unwrap_or_else(PoisonError::into_inner);
        start.rewind()?;
        io::copy(&mut *start, file)?;
        let records = own_loop::records(&self.journal, 0, &self.checkpoints, !partial).map_err(io::Error::other)?;
        file.write_all(records.as_bytes())
    }
}
