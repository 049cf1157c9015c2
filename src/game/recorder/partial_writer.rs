//! The flight recorder's background thread that keeps `PATH.partial` up to date, so that a recording survives even if
//! the game aborts, hangs or is killed. It appends what is new in the buffer, and rewrites the file when much of it has
//! become too old. The file is removed when the game ends normally.
//!
//! The buffer's *journal* holds each frame's dt and the input and other *edits* between frames, and its *checkpoints*
//! are hashes of the state. A `Claim` reserves one partial file's name, since several games may record to one path.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use super::buffer::{RecorderBuffer, lock};
use super::folder::Claim;
use crate::engine::{Checkpoint, Journal};
use crate::error::{Error, Result};
use crate::own_loop;
use crate::{files, words};

/// How often the file is brought up to date.
const PERIOD: Duration = Duration::from_millis(50);
/// The first write comes sooner, so that a game which dies at once still leaves a file.
const FIRST_PERIOD: Duration = Duration::from_millis(5);
/// After a failure, a whole new file must be written, so that is tried only this often.
const RETRY_PERIOD: Duration = Duration::from_secs(5);

/// The game thread's handle on the background thread and its file.
pub struct PartialWriter {
    /// Dropping the sender stops the thread.
    thread: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    partial_file: Arc<Mutex<PartialFile>>,
    /// Shared with `PartialFile::is_open`.
    is_open: Arc<AtomicBool>,
}

impl PartialWriter {
    pub fn start(path: &Path, buffer: &Arc<Mutex<RecorderBuffer>>) -> Result<Self> {
        files::check_writable(path)?;
        let claim = Claim::first_free(path)?;
        let is_open = Arc::<AtomicBool>::default();
        let partial_file =
            PartialFile { claim, buffer: buffer.clone(), open: None, is_open: is_open.clone(), is_kept: false };
        let partial_file = Arc::new(Mutex::new(partial_file));
        let (stop, stopped) = mpsc::channel();
        let shared = partial_file.clone();
        let thread = std::thread::Builder::new().name("tickscope partial".into()).spawn(move || {
            let mut period = FIRST_PERIOD;
            while stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                let mut partial_file = lock(&shared);
                partial_file.move_to_the_unnumbered_name();
                let outcome = partial_file.catch_up();
                // Only the first of a series of failures is reported.
                if let Err(error) = &outcome
                    && period != RETRY_PERIOD
                {
                    words::warn(error);
                }
                period = if outcome.is_ok() { PERIOD } else { RETRY_PERIOD };
            }
        });
        let thread = thread.map_err(|cause| Error::io("write", path, cause))?;
        Ok(Self { thread: Some((stop, thread)), partial_file, is_open })
    }

    /// Appends to the file at once, on the game's thread. It does nothing while a whole new file is being written, so
    /// that the game does not wait for that.
    pub fn write_ahead(&self) {
        if self.is_open.load(Ordering::Relaxed) {
            // After a failure the other thread begins a new file, and warns if that fails too.
            let _ = lock(&self.partial_file).append();
        }
    }

    /// Brings the file up to date if it can, and leaves it on disk for good. `None` if there is no file.
    pub fn keep_file(&self) -> Option<PathBuf> {
        let mut partial_file = lock(&self.partial_file);
        partial_file.is_kept = true;
        // The caller is already reporting a failure to write, and what the file has is better than nothing.
        let _ = partial_file.catch_up();
        Some(partial_file.claim.partial()).filter(|partial| partial.exists())
    }
}

impl Drop for PartialWriter {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
        let mut partial_file = lock(&self.partial_file);
        if partial_file.is_kept {
            let _ = partial_file.catch_up();
        } else {
            let _ = fs::remove_file(partial_file.claim.partial());
        }
    }
}

/// The state of the partial file. Whichever thread holds its lock does the writing.
struct PartialFile {
    claim: Claim,
    buffer: Arc<Mutex<RecorderBuffer>>,
    /// The open file. `None` if a new one must be written.
    open: Option<OpenPartial>,
    /// Whether a file is open for appending. The game's thread reads this without taking the lock.
    is_open: Arc<AtomicBool>,
    /// Whether the file must stay on disk under its present name, because an error message has named it.
    is_kept: bool,
}

/// The open file, and how much of the buffer it has.
struct OpenPartial {
    file: File,
    /// The frame that the file begins at.
    first: u64,
    /// How many times the buffer had undone frames when the file was begun. If that changes, the file may have them.
    cuts: usize,
    /// The last frame in the file.
    last: u64,
    /// How many of the edits after that frame are in the file.
    edits: usize,
    /// The frame of the last checkpoint in the file.
    checked: u64,
}

impl OpenPartial {
    /// Notes that the file now has all of `journal` and `checkpoints`.
    fn note(&mut self, journal: &Journal, checkpoints: &[Checkpoint]) {
        self.last = journal.last();
        self.edits = journal.edits(self.last).len();
        self.checked = checkpoints.last().map_or(self.checked, |checkpoint| checkpoint.frame);
    }
}

impl PartialFile {
    /// Renames a numbered partial file to `PATH.partial` once that name is free. This happens when a program starts the
    /// `Game` for its next level before it drops the last one.
    fn move_to_the_unnumbered_name(&mut self) {
        if self.is_kept {
            return;
        }
        let Some(unnumbered) = self.claim.try_unnumbered() else { return };
        match files::rename(&self.claim.partial(), &unnumbered.partial()) {
            Ok(()) => self.claim = unnumbered,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                self.claim = unnumbered;
                self.open = None;
            }
            // The numbered name serves as well.
            Err(_) => {}
        }
    }

    /// Brings the file up to date, by appending if possible and otherwise by writing a new one.
    fn catch_up(&mut self) -> Result<()> {
        self.append()?;
        if self.open.is_none() {
            self.is_open.store(false, Ordering::Relaxed);
            self.rewrite()?;
        }
        self.is_open.store(self.open.is_some(), Ordering::Relaxed);
        Ok(())
    }

    fn rewrite(&mut self) -> Result<()> {
        let buffer = lock(&self.buffer);
        // Until the first save is made there is nothing to write.
        let Ok(copy) = buffer.copy() else { return Ok(()) };
        let cuts = buffer.cuts;
        drop(buffer);
        let file = files::write_with(&self.claim.partial(), |file| copy.write(file, true))?;
        let open =
            self.open.insert(OpenPartial { file, first: copy.journal.first(), cuts, last: 0, edits: 0, checked: 0 });
        open.note(&copy.journal, &copy.checkpoints);
        Ok(())
    }

    /// Appends what is new in the buffer to the open file. If that fails, or the file must be rewritten, it closes the
    /// file.
    fn append(&mut self) -> Result<()> {
        let buffer = lock(&self.buffer);
        let first = buffer.journal.first();
        let last = buffer.journal.last();
        // The file must be rewritten if it has frames that were undone, if the buffer has forgotten frames that it
        // lacks, or if more than half of it is older than the buffer.
        let can_append =
            |open: &OpenPartial| open.cuts == buffer.cuts && open.last >= first && first - open.first <= last - first;
        let Some(mut open) = self.open.take().filter(can_append) else { return Ok(()) };
        let journal = buffer.journal.tail(open.last);
        let written = buffer.checkpoints.partition_point(|checkpoint| checkpoint.frame <= open.checked);
        let checkpoints = buffer.checkpoints[written..].to_vec();
        drop(buffer);
        let records = own_loop::records(&journal, open.edits, &checkpoints, false)?;
        open.file.write_all(records.as_bytes()).map_err(|cause| Error::io("write", &self.claim.partial(), cause))?;
        open.note(&journal, &checkpoints);
        self.open = Some(open);
        Ok(())
    }
}
