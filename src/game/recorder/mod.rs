//! The flight recorder behind `Game::record` and `Game::listen`, which keeps the last five minutes of play and rolls
//! back a frame that fails. The game's thread only notes dts and edits, and copies the world now and then. One
//! background thread (`save_maker`) turns those copies into saves and checkpoints, and another (`partial_writer`) keeps
//! the recording so far in a *partial* file, which survives even an abort.
//!
//! The *journal* holds each frame's dt, and the input and other *edits* between frames. A *checkpoint* is a hash of the
//! state, by which a replay can tell that it still matches. A `Frozen` is a read-only copy of the world that threads
//! can share.

// Each module uses only those above it.
mod buffer;
mod folder;

mod partial_writer;
mod save_maker;

#[cfg(feature = "attach")]
mod sharing;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::engine::{Checkpoint, Journal};
use crate::error::{Error, Place, Result};
use crate::outside::sandboxed;
use crate::scene::{Edit, Scene};
use crate::sim::{Action, Flicks, Frozen, World};
use crate::{files, words};
use buffer::{RecorderBuffer, lock};
use partial_writer::PartialWriter;
use save_maker::SaveMaker;

/// The world is copied this often, so rolling back a failed frame replays at most this many frames.
const FRAMES_PER_COPY: u64 = 80;

/// The part of the recorder that runs on the game's thread. `Game` tells it of each edit and each frame.
pub struct Recorder {
    buffer: Arc<Mutex<RecorderBuffer>>,
    save_maker: SaveMaker,
    partial_writer: Option<PartialWriter>,
    /// The latest copy of the world, from which a failed frame is rolled back.
    recent: Frozen,
    /// Whether `recent` was copied from the world that the game now runs, so that it can be updated by copying only
    /// what has changed. It is false just after an editor has replaced the history.
    can_update_recent: bool,
    /// Where the recording is written. `None` if the game only listens for an editor.
    path: Option<PathBuf>,
    /// The frame and the place in the code at which the last step failed, if it did. The recording of that has been
    /// written already.
    failure: Option<(u64, Option<Place>)>,
    /// Whether a button has gone down or up since the last step.
    has_button_change: bool,
}

impl Recorder {
    pub fn new(scene: &Scene, world: &World) -> Self {
        let began = Instant::now();
        let frozen = Frozen::of(world);
        Self::starting(scene, Journal::new(world.frame()), frozen, began.elapsed())
    }

    /// Makes a recorder whose journal begins at `start`. `took` is the time that it took to make that copy.
    fn starting(scene: &Scene, journal: Journal, start: Frozen, took: Duration) -> Self {
        let buffer = Arc::new(Mutex::new(RecorderBuffer::new(journal)));
        let mut save_maker = SaveMaker::start(scene, &buffer);
        save_maker.offer(&start, took);
        Self {
            buffer,
            save_maker,
            partial_writer: None,
            recent: start,
            can_update_recent: true,
            path: None,
            failure: None,
            has_button_change: false,
        }
    }

    /// Sets where the recording is written, and starts the partial file. Problems are printed as warnings.
    pub fn set_path(&mut self, path: &Path) {
        // The game may change its working directory later.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        if self.path.as_ref() == Some(&path) && self.partial_writer.is_some() {
            return;
        }
        if let Err(error) = folder::check_replaceable(&path) {
            words::warn(&error);
        }
        self.partial_writer = PartialWriter::start(&path, &self.buffer).inspect_err(words::warn).ok();
        self.path = Some(path);
    }

    pub fn has_path(&self) -> bool {
        self.path.is_some()
    }

    pub fn has_just_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn note_edit(&mut self, frame: u64, edit: Edit) {
        self.has_button_change |= matches!(edit, Edit::Input(Action::Press(_) | Action::Release(_)));
        lock(&self.buffer).journal.add_edit(frame, edit);
    }

    /// Called just before a frame runs.
    pub fn begin_frame(&mut self) {
        // If this frame aborts or hangs, the button is the likeliest cause, so it must reach the disk first.
        if std::mem::take(&mut self.has_button_change)
            && let Some(partial_writer) = &self.partial_writer
        {
            partial_writer.write_ahead();
        }
    }

    /// Notes a frame that has run to its end.
    pub fn note_frame(&mut self, world: &World, real_dt: Flicks) {
        self.failure = None;
        lock(&self.buffer).journal.push(real_dt);
        if world.frame().is_multiple_of(FRAMES_PER_COPY) {
            let began = Instant::now();
            if std::mem::replace(&mut self.can_update_recent, true) {
                self.recent.follow(world);
            } else {
                self.recent = Frozen::of(world);
            }
            self.save_maker.offer(&self.recent, began.elapsed());
            lock(&self.buffer).journal.reserve(FRAMES_PER_COPY);
        }
    }

    /// Rolls the world back to the start of the frame that has failed, and writes the recording.
    pub fn note_failure(&mut self, world: &mut World, real_dt: Flicks, error: &Error) {
        let frame = lock(&self.buffer).journal.last();
        // A program that ignores the error hits the same crash in every frame, and one file of it is enough.
        let failure = Some((frame, error.place().cloned()));
        if self.failure != failure {
            // This comes first because the rollback runs game code, which may fail, abort or hang.
            self.keep_crash(Some(real_dt));
        }
        self.failure = failure;
        self.roll_back(world);
        self.write_and_report(world, Some(real_dt));
        if world.frame() < frame {
            words::warn(&format_args!(
                "the frames before the failure did not run the same again, so the game is back at frame {}",
                world.frame()
            ));
        }
        lock(&self.buffer).cut_after(world.frame());
    }

    /// Writes the recording when the `Game` is dropped by a panic.
    pub fn note_panic(&self, world: &World) {
        // After a failed step, the panic is taken to be the unwrapping of that error, which is already recorded.
        if self.failure.is_none() {
            self.keep_crash(None);
            self.write_and_report(world, None);
        }
    }

    /// Restores the latest copy of the world, and replays the journal from there to the last complete frame.
    fn roll_back(&self, world: &mut World) {
        // What the failed frame logged is the best clue to why it failed.
        let log = std::mem::take(&mut world.output_mut().log);
        let journal = lock(&self.buffer).journal.tail(self.recent.frame());
        let recent = &self.recent;
        let restore = |world: &mut World| {
            world.exchange(recent.thaw());
            journal.apply_edits(world);
        };
        let replay = || {
            restore(world);
            while journal.replay(world, None)? {}
            Ok(())
        };
        // Code that is not deterministic may fail sooner this time.
        if sandboxed(replay).is_err() {
            restore(world);
        }
        world.output_mut().log = log;
    }

    /// Writes the recording to its path. If a frame has just failed, `failed_dt` is its dt. That frame is then added,
    /// so that a replay runs into the failure too.
    pub fn write(&self, world: &World, failed_dt: Option<Flicks>) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        self.save_maker.wait();
        let outcome = folder::check_replaceable(path).and_then(|()| self.write_to(path, Some(world), failed_dt));
        outcome.map_err(|error| self.keep_partial(error))
    }

    /// Writes the buffer to `path`. `world` gives a last checkpoint, unless a rollback has left it short of the last
    /// frame.
    fn write_to(&self, path: &Path, world: Option<&World>, failed_dt: Option<Flicks>) -> Result<()> {
        let mut copy = lock(&self.buffer).copy()?;
        if let Some(world) = world.filter(|world| world.frame() == copy.journal.last()) {
            copy.checkpoints.extend(Checkpoint::of(world, copy.journal.edits(world.frame()).len())?);
            copy.checkpoints.dedup();
        }
        if let Some(real_dt) = failed_dt {
            copy.journal.push(real_dt);
        }
        files::write_with(path, |file| copy.write(file, false)).map(drop)
    }

    /// Writes the recording to a new `.crashed` file, since the next crash or `save_recording` replaces the one at
    /// `self.path`.
    fn keep_crash(&self, failed_dt: Option<Flicks>) {
        let Some(path) = &self.path else { return };
        self.save_maker.wait();
        match folder::keep_crash(path, |crashed| self.write_to(crashed, None, failed_dt)) {
            Ok(crashed) => words::warn(&format_args!("this crash is kept in {}", crashed.display())),
            Err(error) => words::warn(&self.keep_partial(error)),
        }
    }

    /// Writes the recording after a failure or a panic. No caller can take an error, so the outcome is printed.
    fn write_and_report(&self, world: &World, failed_dt: Option<Flicks>) {
        let Some(path) = &self.path else { return };
        match self.write(world, failed_dt) {
            Ok(()) => words::warn(&format_args!("wrote the recording to {}", path.display())),
            Err(error) => words::warn(&error),
        }
    }

    /// After a failure to write, the partial file may be the only copy. It stays on disk, and the error names it.
    fn keep_partial(&self, error: Error) -> Error {
        let Some(partial) = self.partial_writer.as_ref().and_then(PartialWriter::keep_file) else { return error };
        let message = format!("{}; the recording so far is kept in {}", error.message(), partial.display());
        Error::new(error.kind(), message).at(error.place().cloned())
    }
}
