//! The flight recorder.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Game;
use crate::error::{Error, Result};
use crate::history::History;
use crate::scene::Scene;
use crate::sim::{Flicks, SECOND, World};

const WINDOW: Flicks = 5 * 60 * SECOND;
const BUDGET: usize = 64 << 20;

pub struct Recorder {
    pub history: History,
    path: PathBuf,
    /// The last frame failed, and its recording has been written.
    written: bool,
}

impl Recorder {
    pub fn advance(&mut self, scene: &Scene, world: &mut World, real_dt: Flicks) -> Result<()> {
        let outcome = self.history.advance(world, real_dt);
        self.written = outcome.is_err();
        if self.written {
            self.write_last_words(scene, world, Some(real_dt));
        }
        outcome
    }

    /// `failing` is the dt of a frame that failed, which a replay then runs into as well.
    fn write(&self, scene: &Scene, world: &World, failing: Option<Flicks>) -> Result<()> {
        let mut recording = self.history.recording(scene, Some(world))?;
        failing.inspect(|real_dt| recording.journal.push(*real_dt));
        recording.save(&self.path)
    }

    /// Nobody is left to return an error to, so the outcome goes to standard error.
    fn write_last_words(&self, scene: &Scene, world: &World, failing: Option<Flicks>) {
        let _ = match self.write(scene, world, failing) {
            Ok(()) => writeln!(std::io::stderr(), "tickscope: wrote the recording to {}", self.path.display()),
            Err(error) => writeln!(std::io::stderr(), "tickscope: {error}"),
        };
    }
}

/// The flight recorder.
impl Game {
    /// From now on keeps the last five minutes, within about 64 MB, and writes them to `path` if a frame fails, if a
    /// panic unwinds through the game's owner, or on [`save_recording`](Self::save_recording).
    ///
    /// The file opens wherever a scene does. It holds dts, input and changes, not states, so it is small.
    ///
    /// ```no_run
    /// # let mut game = tickscope::Game::load("level.ron", &tickscope::Kinds::new())?;
    /// game.record("last-run.ron");
    /// # let f9_pressed = true;
    /// if f9_pressed {
    ///     game.save_recording()?;
    /// }
    /// # Ok::<(), tickscope::Error>(())
    /// ```
    pub fn record(&mut self, path: impl AsRef<Path>) {
        let history =
            self.recorder.take().map_or_else(|| History::new(&self.world, BUDGET), |recorder| recorder.history);
        let recorder = self.recorder.insert(Recorder { history, path: path.as_ref().to_owned(), written: false });
        recorder.history.set_window(WINDOW);
    }

    /// Writes what the recorder holds. It goes on recording.
    ///
    /// # Errors
    /// If [`record`](Self::record) was not called, or the file cannot be written. The old file is then unchanged.
    pub fn save_recording(&self) -> Result<()> {
        self.check_whole()?;
        let recorder =
            self.recorder.as_ref().ok_or_else(|| Error::input("nothing is recorded; call `Game::record` first"))?;
        recorder.write(&self.scene, &self.world, None)
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        if let Some(recorder) = self.recorder.as_ref().filter(|recorder| std::thread::panicking() && !recorder.written)
        {
            recorder.write_last_words(&self.scene, &self.world, None);
        }
    }
}
