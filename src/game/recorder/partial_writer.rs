//! The flight recorder's background thread that keeps `PATH.partial` up to date, so that a recording survives even if
//! the game aborts, hangs or is killed. It appends what is new in the buffer, and rewrites the file when much of it has
//! become too old. The file is removed when the game ends normally.
//!
//! The buffer's *journal* holds each frame's dt and the input and other *edits* between frames, and its *checkpoints*
//! are hashes of the state. A `Claim` is the sole use of one partial file's name.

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
                partial_file.move_to_the_plain_name();
                let outcome = partial_file.catch_up();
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
            // After a failure the other thread begins a new file, and says so if that fails too.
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
    /// The buffer's count of cuts when the file was begun. If that changes, the file has frames that were undone.
    cuts: usize,
    /// The last frame in the file, and how many of the edits after that frame are in it.
    written: (u64, usize),
    /// The frame of the last checkpoint in the file.
    checked: u64,
}

impl OpenPartial {
    /// Notes that the file now has all of `journal` and `checkpoints`.
    fn note(&mut self, journal: &Journal, checkpoints: &[Checkpoint]) {
        self.written = (journal.last(), journal.edits(journal.last()).len());
        self.checked = checkpoints.last().map_or(self.checked, |checkpoint| checkpoint.frame);
    }
}

impl PartialFile {
    /// Renames a numbered partial file to `PATH.partial` once that name is free. This happens when a program starts the
    /// `Game` for its next level before it drops the last one.
    fn move_to_the_plain_name(&mut self) {
        if self.is_kept {
            return;
        }
        let Some(plain) = self.claim.plain_instead() else { return };
        match files::rename(&self.claim.partial(), &plain.partial()) {
            Ok(()) => self.claim = plain,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                self.claim = plain;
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
            self.begin_anew()?;
        }
        self.is_open.store(self.open.is_some(), Ordering::Relaxed);
        Ok(())
    }

    fn begin_anew(&mut self) -> Result<()> {
        let held = lock(&self.buffer);
        // Until the first save is made there is nothing to write.
        let Ok(copy) = held.copy() else { return Ok(()) };
        let cuts = held.cuts;
        drop(held);
        let file = files::write_with(&self.claim.partial(), |file| copy.write(file, true))?;
        let open =
            self.open.insert(OpenPartial { file, first: copy.journal.first(), cuts, written: (0, 0), checked: 0 });
        open.note(&copy.journal, &copy.checkpoints);
        Ok(())
    }

    /// Appends what is new in the buffer to the open file. If that fails, or the file must be rewritten, it closes the
    /// file.
    fn append(&mut self) -> Result<()> {
        let held = lock(&self.buffer);
        let first = held.journal.first();
        let last = held.journal.last();
        let cuts = held.cuts;
        // The file is begun anew once half of it is older than the buffer.
        let fits =
            |open: &OpenPartial| open.cuts == cuts && open.written.0 >= first && first - open.first <= last - first;
        let Some(mut open) = self.open.take().filter(fits) else { return Ok(()) };
        let journal = held.journal.tail(open.written.0);
        let checkpoints =
            held.checkpoints[held.checkpoints.partition_point(|own| own.frame <= open.checked)..].to_vec();
        drop(held);
        let records = own_loop::records(&journal, open.written.1, &checkpoints, false)?;
        open.file.write_all(records.as_bytes()).map_err(|cause| Error::io("write", &self.claim.partial(), cause))?;
        open.note(&journal, &checkpoints);
        self.open = Some(open);
        Ok(())
    }
}
