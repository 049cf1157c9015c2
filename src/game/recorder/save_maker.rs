//! The thread that turns copies of the world into saves and checkpoints.

use std::io::{BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use tempfile::SpooledTempFile;

use super::buffer::{RecorderBuffer, Save};
use crate::engine::Checkpoint;
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::sim::{Frozen, World, guarded};
use crate::{threads, words};

/// Serde does not show the fields that it skips, so a copy's size is judged by how long it took to make. Copies that took
/// this long together may wait their turn, or else a single one.
const MOST_WAITING: Duration = Duration::from_millis(2);

enum ArchiveJob {
    Archive(Frozen, u64),
    Answer(mpsc::Sender<()>),
}

pub struct SaveMaker {
    jobs: mpsc::Sender<ArchiveJob>,
    /// In nanoseconds of copying.
    waiting: Arc<AtomicU64>,
    last_took: Duration,
}

impl SaveMaker {
    pub fn start(scene: &Scene, buffer: &Arc<RecorderBuffer>) -> Self {
        let ((jobs, queue), waiting) = (mpsc::channel(), Arc::<AtomicU64>::default());
        let mut desk =
            Desk { scene: scene.clone(), buffer: buffer.clone(), rests_until: Instant::now(), has_warned: false };
        let left = waiting.clone();
        let thread = threads::builder("tickscope recorder").spawn(move || {
            for job in queue {
                match job {
                    ArchiveJob::Archive(frozen, weight) => {
                        desk.archive(frozen);
                        left.fetch_sub(weight, Ordering::Relaxed);
                    }
                    ArchiveJob::Answer(asker) => _ = asker.send(()),
                }
            }
        });
        buffer.lock().fault = thread.err().map(|cause| Error::input(format!("the recorder has no thread: {cause}")));
        Self { jobs, waiting, last_took: Duration::MAX }
    }

    /// The copy is passed over if too much is waiting already.
    pub fn offer(&mut self, frozen: &Frozen, took: Duration) {
        // The thread may have been interrupted once.
        let took = took.min(std::mem::replace(&mut self.last_took, took));
        let (waiting, weight) = (self.waiting.load(Ordering::Relaxed), took.as_nanos() as u64 + 1);
        if waiting == 0 || Duration::from_nanos(waiting + weight) <= MOST_WAITING {
            self.waiting.fetch_add(weight, Ordering::Relaxed);
            let _ = self.jobs.send(ArchiveJob::Archive(frozen.clone(), weight));
        }
    }

    /// Returns once all that has been offered is on the buffer.
    pub fn wait(&self) {
        let (asker, answer) = mpsc::channel();
        let _ = self.jobs.send(ArchiveJob::Answer(asker));
        let _ = answer.recv();
    }
}

struct Desk {
    scene: Scene,
    buffer: Arc<RecorderBuffer>,
    /// A large world gets fewer checkpoints, so that they take no more than a tenth of a core.
    rests_until: Instant,
    has_warned: bool,
}

impl Desk {
    fn archive(&mut self, frozen: Frozen) {
        const QUICK: Duration = Duration::from_millis(5);
        self.trim();
        let (wants_save, began) = (self.buffer.lock().wants_save_of(frozen.frame()), Instant::now());
        if !wants_save && began < self.rests_until {
            return;
        }
        // A kind's own `Clone` and `Serialize` are game code too.
        let outcome = guarded(|| {
            let world = frozen.thaw();
            drop(frozen);
            if wants_save {
                let save = self.save(&world)?;
                self.buffer.lock().add(save);
            }
            if began >= self.rests_until {
                let checkpoint = Checkpoint::of(&world, 0)?;
                self.buffer.lock().checkpoints.extend(checkpoint);
                self.rests_until = began + 10 * began.elapsed().saturating_sub(QUICK);
            }
            Ok(())
        });
        if let Err(error) = outcome.flatten() {
            self.warn(&format!("the recorder cannot keep this state: {error}"));
            self.buffer.lock().fault = Some(error);
        }
        self.trim();
    }

    fn trim(&mut self) {
        let left = self.buffer.lock().trim();
        if let Some(seconds) = left {
            let kept = words::number(seconds.round());
            self.warn(&format!(
                "the recorder keeps only about {kept} s, since the changes made between frames are so large"
            ));
        }
    }

    fn warn(&mut self, text: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            words::warn(&text);
        }
    }

    fn save(&self, world: &World) -> Result<Save> {
        const IN_MEMORY: usize = 4 << 20;
        let failed = |cause: std::io::Error| Error::io("write", &std::env::temp_dir(), cause);
        let (mut text, mut bytes) = (BufWriter::new(SpooledTempFile::new(IN_MEMORY)), 0);
        self.scene.write_state_of(world, |piece| {
            bytes += piece.len();
            text.write_all(piece.as_bytes()).map_err(failed)
        })?;
        let text = text.into_inner().map_err(|cause| failed(cause.into_error()))?;
        Ok(Save { frame: world.frame(), bytes, text: Mutex::new(text) })
    }
}
