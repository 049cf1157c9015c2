//! The flight recorder's background thread that turns copies of the world into saves and checkpoints, and adds them to
//! the buffer. The game's thread offers it copies, and so never has to serialize the world during play.
//!
//! A *save* is the whole state as text, from which a recording can start. A *checkpoint* is a hash of the state, by
//! which a replay can tell that it still matches.

use std::io::{BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use tempfile::SpooledTempFile;

use super::buffer::{RecorderBuffer, Save, lock};
use crate::engine::Checkpoint;
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::sim::{Frozen, World, guarded};
use crate::{threads, words};

/// Limits the memory of the queue: the copies in it may have taken this long to make in all, though a single copy is
/// always allowed. Time stands for size because serde cannot measure the fields that it skips.
const MOST_WAITING: Duration = Duration::from_millis(2);

enum SaveJob {
    /// A copy of the world to process, and the nanoseconds that it took to make.
    Archive(Frozen, u64),
    /// Asks for a reply, which shows that all earlier jobs are done.
    Flush(mpsc::Sender<()>),
}

/// The game thread's handle on the background thread.
pub struct SaveMaker {
    jobs: mpsc::Sender<SaveJob>,
    /// The nanoseconds that it took to make the copies which are still in the queue.
    waiting: Arc<AtomicU64>,
    /// How long the previous copy took to make.
    last_took: Duration,
}

impl SaveMaker {
    pub fn start(scene: &Scene, buffer: &Arc<Mutex<RecorderBuffer>>) -> Self {
        let (jobs, queue) = mpsc::channel();
        let waiting = Arc::<AtomicU64>::default();
        let mut worker =
            SaveWorker { scene: scene.clone(), buffer: buffer.clone(), rests_until: Instant::now(), has_warned: false };
        let still_waiting = waiting.clone();
        let thread = threads::builder("tickscope recorder").spawn(move || {
            for job in queue {
                match job {
                    SaveJob::Archive(frozen, weight) => {
                        worker.archive(frozen);
                        still_waiting.fetch_sub(weight, Ordering::Relaxed);
                    }
                    SaveJob::Flush(reply) => _ = reply.send(()),
                }
            }
        });
        lock(buffer).fault = thread.err().map(|cause| Error::input(format!("the recorder has no thread: {cause}")));
        Self { jobs, waiting, last_took: Duration::MAX }
    }

    /// Queues a copy of the world, unless the queue is full. `took` is the time that making the copy took.
    pub fn offer(&mut self, frozen: &Frozen, took: Duration) {
        // Use the shorter of the last two times, since the game's thread may have been interrupted during one.
        let took = took.min(std::mem::replace(&mut self.last_took, took));
        let waiting = self.waiting.load(Ordering::Relaxed);
        // The 1 ensures that `waiting` is 0 only when the queue is empty.
        let weight = took.as_nanos() as u64 + 1;
        if waiting == 0 || Duration::from_nanos(waiting + weight) <= MOST_WAITING {
            self.waiting.fetch_add(weight, Ordering::Relaxed);
            let _ = self.jobs.send(SaveJob::Archive(frozen.clone(), weight));
        }
    }

    /// Blocks until every queued copy has been processed.
    pub fn wait(&self) {
        let (reply, done) = mpsc::channel();
        let _ = self.jobs.send(SaveJob::Flush(reply));
        let _ = done.recv();
    }
}

/// The state of the background thread.
struct SaveWorker {
    scene: Scene,
    buffer: Arc<Mutex<RecorderBuffer>>,
    /// No checkpoint is made before this time. It spaces out the checkpoints of a large world, so that they take at
    /// most about a tenth of a core.
    rests_until: Instant,
    has_warned: bool,
}

impl SaveWorker {
    /// Makes a save and a checkpoint from a copy of the world, each only if one is due.
    fn archive(&mut self, frozen: Frozen) {
        /// A checkpoint that takes less than this needs no rest after it.
        const QUICK: Duration = Duration::from_millis(5);
        self.trim();
        let wants_save = lock(&self.buffer).wants_save_of(frozen.frame());
        let began = Instant::now();
        if !wants_save && began < self.rests_until {
            return;
        }
        // An entity's `Clone` and `Serialize` are game code, so a panic in them is caught.
        let outcome = guarded(|| {
            let world = frozen.thaw();
            drop(frozen);
            if wants_save {
                let save = self.save(&world)?;
                lock(&self.buffer).add(save);
            }
            if began >= self.rests_until {
                let checkpoint = Checkpoint::of(&world, 0)?;
                lock(&self.buffer).checkpoints.extend(checkpoint);
                self.rests_until = began + 10 * began.elapsed().saturating_sub(QUICK);
            }
            Ok(())
        });
        if let Err(error) = outcome.flatten() {
            self.warn(&format!("the recorder cannot keep this state: {error}"));
            lock(&self.buffer).fault = Some(error);
        }
        self.trim();
    }

    fn trim(&mut self) {
        let seconds_left = lock(&self.buffer).trim();
        if let Some(seconds) = seconds_left {
            let kept = words::number(seconds.round());
            self.warn(&format!(
                "the recorder keeps only about {kept} s, since the changes made between frames are so large"
            ));
        }
    }

    /// Prints a warning, unless this thread has already printed one.
    fn warn(&mut self, text: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            words::warn(&text);
        }
    }

    fn save(&self, world: &World) -> Result<Save> {
        /// A longer text goes to a temporary file.
        const IN_MEMORY: usize = 4 << 20;
        let failed = |cause: std::io::Error| Error::io("write", &std::env::temp_dir(), cause);
        let mut text = BufWriter::new(SpooledTempFile::new(IN_MEMORY));
        let mut bytes = 0;
        self.scene.write_state_of(world, |piece| {
            bytes += piece.len();
            text.write_all(piece.as_bytes()).map_err(failed)
        })?;
        let text = text.into_inner().map_err(|cause| failed(cause.into_error()))?;
        Ok(Save { frame: world.frame(), bytes, text: Mutex::new(text) })
    }
}
