//! The flight recorder. The game's thread only notes dts and edits, and copies what has changed now and then. One thread
//! turns those copies into text and hashes, and another keeps the file that outlives a crash.

// Each uses only those above it.
mod tape;

mod archivist;
mod scribe;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::history::{Checkpoint, Journal};
use crate::scene::{Edit, Scene};
use crate::sim::{Flicks, Frozen, World};
use crate::{files, words};
use archivist::Archivist;
use scribe::Scribe;
use tape::Tape;

/// Frames between copies of the world: few enough to roll a failed frame back quickly.
const STRIDE: u64 = 80;

pub struct Recorder {
    tape: Arc<Tape>,
    archivist: Archivist,
    scribe: Option<Scribe>,
    recent: Frozen,
    /// Whether `recent` is a copy of the very world that the game runs, so that it can follow that.
    follows: bool,
    /// `None` while the game only listens.
    path: Option<PathBuf>,
    /// The last frame failed, and its recording has been written.
    pub written: bool,
}

impl Recorder {
    pub fn new(scene: &Scene, world: &World) -> Self {
        let (began, frozen) = (Instant::now(), Frozen::of(world));
        Self::starting(scene, Journal::new(world.frame()), frozen, began.elapsed())
    }

    fn starting(scene: &Scene, journal: Journal, start: Frozen, took: Duration) -> Self {
        let tape = Arc::new(Tape::new(journal));
        let mut archivist = Archivist::start(scene, &tape);
        archivist.offer(&start, took);
        Self { tape, archivist, scribe: None, recent: start, follows: true, path: None, written: false }
    }

    pub fn set_path(&mut self, path: &Path) {
        if self.path.as_deref() != Some(path) || self.scribe.is_none() {
            (self.path, self.scribe) = (Some(path.to_owned()), None);
            self.scribe = Scribe::start(path, &self.tape).inspect_err(words::warn).ok();
        }
    }

    pub fn has_path(&self) -> bool {
        self.path.is_some()
    }

    pub fn note_edit(&self, frame: u64, edit: Edit) {
        self.tape.lock().journal.add_edit(frame, edit);
    }

    /// Runs a frame. If it fails, the world is put back and the recording is written.
    pub fn advance(&mut self, world: &mut World, real_dt: Flicks) -> Result<()> {
        let outcome = world.step(real_dt);
        self.written = outcome.is_err();
        if self.written {
            self.roll_back(world);
            self.write_last_words(world, Some(real_dt));
            self.tape.lock().cut_after(world.frame());
            return outcome;
        }
        self.tape.lock().journal.push(real_dt);
        if world.frame().is_multiple_of(STRIDE) {
            let began = Instant::now();
            if std::mem::replace(&mut self.follows, true) {
                self.recent.follow(world);
            } else {
                self.recent = Frozen::of(world);
            }
            self.archivist.offer(&self.recent, began.elapsed());
            self.tape.lock().journal.reserve(STRIDE);
        }
        Ok(())
    }

    fn roll_back(&self, world: &mut World) {
        // What the failed frame logged is the best clue to why it failed.
        let (log, journal) =
            (std::mem::take(&mut world.watch_mut().log), self.tape.lock().journal.tail(self.recent.frame()));
        let restore = |world: &mut World| {
            world.restore(&self.recent.thaw());
            journal.apply_edits(world);
        };
        restore(world);
        // Code that is not deterministic may fail sooner this time.
        if (journal.first()..journal.last()).any(|_| journal.replay(world, None).is_err()) {
            restore(world);
        }
        world.watch_mut().log = log;
    }

    /// `failing` is the dt of a frame that failed, which a replay then runs into as well.
    pub fn write(&self, world: &World, failing: Option<Flicks>) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        self.archivist.wait();
        let mut copy = self.tape.lock().copy()?;
        copy.checkpoints.push(Checkpoint::of(world, copy.journal.edits(world.frame()).len())?);
        copy.checkpoints.dedup();
        failing.inspect(|real_dt| copy.journal.push(*real_dt));
        files::write_with(path, |file| copy.write(file, false)).map(drop)
    }

    /// Nobody is left to return an error to, so the outcome goes to standard error. False if it failed.
    pub fn write_last_words(&self, world: &World, failing: Option<Flicks>) -> bool {
        let Some(path) = &self.path else { return true };
        let said = self.write(world, failing).map(|()| format!("wrote the recording to {}", path.display()));
        said.inspect(words::warn).inspect_err(words::warn).is_ok()
    }

    /// Leaves the partial file on disk, as a crash would.
    pub fn keep_partial(&mut self) {
        self.scribe.iter_mut().for_each(Scribe::keep_file);
    }
}

#[cfg(feature = "attach")]
impl Recorder {
    pub fn recent(&self) -> &Frozen {
        &self.recent
    }

    /// Takes another history in place of its own. `start` and `recent` are before their frames' edits.
    pub fn rewrite(&mut self, scene: &Scene, journal: Journal, start: &Frozen, recent: Frozen) {
        let path = self.path.take();
        *self = Self { recent, follows: false, ..Self::starting(scene, journal, start.clone(), Duration::ZERO) };
        path.inspect(|path| self.set_path(path));
    }

    /// What another thread can make a history from: all that is held, and a world at its latest keyframe.
    pub fn past(&self, scene: &Scene) -> impl FnOnce() -> (World, crate::history::History) + Send + use<> {
        use crate::history::History;
        let (held, recent, kinds) = (self.tape.lock(), self.recent.clone(), scene.kinds.clone());
        let (save, journal) = (held.first_save().filter(|save| save.frame < recent.frame()), held.journal.clone());
        move || {
            let (world, budget) = (recent.thaw(), crate::limits::HISTORY_BYTES);
            let start = save.and_then(|save| Scene::parse(&save.read().ok()?, &kinds).ok()?.start().ok());
            let mut history = match start {
                Some(start) => History::with_journal(&start, journal, budget),
                None => History::with_journal(&world, journal.tail(world.frame()), budget),
            };
            history.add_keyframe(&world, history.first());
            (world, history)
        }
    }
}
