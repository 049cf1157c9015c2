//! The thread that keeps `PATH.partial` up to date, so that a recording survives any death of the game.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use super::tape::Tape;
use crate::error::{Error, Result};
use crate::history::{self, Checkpoint, Journal};
use crate::{files, words};

const PERIOD: Duration = Duration::from_millis(50);

pub struct Scribe {
    /// Dropping the sender stops the thread.
    thread: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    /// To remove at the end.
    partial: Option<PathBuf>,
}

impl Scribe {
    pub fn start(path: &Path, tape: &Arc<Tape>) -> Result<Self> {
        // The game may change its folder later.
        let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let (partial, crashed) = (whole.with_added_extension("partial"), whole.with_added_extension("crashed"));
        files::check_writable(path)?;
        if let Ok(left) = File::open(&partial) {
            if let Err(TryLockError::WouldBlock) = left.try_lock() {
                return Err(Error::io("write", &partial, "another running game records there"));
            }
            fs::rename(&partial, &crashed).map_err(|cause| Error::io("write", &crashed, cause))?;
            words::warn(&format_args!("the last run did not end cleanly; its recording is now {}", crashed.display()));
        }
        let (stop, stopped) = mpsc::channel();
        let mut pen = Pen { path: partial.clone(), tape: tape.clone(), page: None };
        let thread = std::thread::Builder::new().name("tickscope partial".into()).spawn(move || {
            // After a failure it starts a new file, but seldom, and it says so only once.
            let (mut period, mut goes_on) = (PERIOD / 10, true);
            while goes_on {
                goes_on = stopped.recv_timeout(period) == Err(RecvTimeoutError::Timeout);
                let outcome = pen.catch_up().inspect_err(|error| {
                    if period <= PERIOD {
                        words::warn(error);
                    }
                });
                period = if outcome.is_ok() { PERIOD } else { 100 * PERIOD };
            }
        });
        let thread = thread.map_err(|cause| Error::io("write", &partial, cause))?;
        Ok(Self { thread: Some((stop, thread)), partial: Some(partial) })
    }

    pub fn keep_file(&mut self) {
        self.partial = None;
    }
}

impl Drop for Scribe {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
        let _ = self.partial.as_ref().map(fs::remove_file);
    }
}

struct Pen {
    path: PathBuf,
    tape: Arc<Tape>,
    page: Option<Page>,
}

/// The open file, and how much of the tape it has.
struct Page {
    file: File,
    first: u64,
    cuts: usize,
    /// The last frame and how many of its edits; and the frame of the last checkpoint.
    written: (u64, usize),
    checked: u64,
}

impl Page {
    fn note(&mut self, journal: &Journal, checkpoints: &[Checkpoint]) {
        self.written = (journal.last(), journal.edits(journal.last()).len());
        self.checked = checkpoints.last().map_or(self.checked, |checkpoint| checkpoint.frame);
    }
}

impl Pen {
    fn catch_up(&mut self) -> Result<()> {
        let held = self.tape.lock();
        let (first, last, cuts) = (held.journal.first(), held.journal.last(), held.cuts);
        // The file is begun anew once half of it is older than the tape.
        let fits = |page: &Page| page.cuts == cuts && page.written.0 >= first && first - page.first <= last - first;
        let Some(mut page) = self.page.take().filter(fits) else {
            // Until the first save is made there is nothing to write.
            let Ok(copy) = held.copy() else { return Ok(()) };
            drop(held);
            let file = files::write_with(&self.path, |file| {
                // It tells another start of the game that this one is alive. On Windows a lock would forbid writing.
                let _ = cfg!(unix).then(|| file.try_lock());
                copy.write(file, true)
            })?;
            let page = self.page.insert(Page { file, first, cuts, written: (0, 0), checked: 0 });
            page.note(&copy.journal, &copy.checkpoints);
            return Ok(());
        };
        let journal = held.journal.tail(page.written.0);
        let checkpoints =
            held.checkpoints[held.checkpoints.partition_point(|own| own.frame <= page.checked)..].to_vec();
        drop(held);
        let records = history::records(&journal, page.written.1, &checkpoints, false)?;
        page.file.write_all(records.as_bytes()).map_err(|cause| Error::io("write", &self.path, cause))?;
        page.note(&journal, &checkpoints);
        self.page = Some(page);
        Ok(())
    }
}
