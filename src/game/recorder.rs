//! The flight recorder.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::history::History;
use crate::scene::Scene;
use crate::sim::{Flicks, SECOND, World};

const WINDOW: Flicks = 5 * 60 * SECOND;
const BUDGET: usize = 64 << 20;

pub struct Recorder {
    pub history: History,
    path: PathBuf,
    /// The last frame failed, and its recording has been written.
    pub written: bool,
}

impl Recorder {
    /// Goes on with what `earlier` holds, if there is one.
    pub fn new(earlier: Option<Self>, world: &World, path: &Path) -> Self {
        let mut history = earlier.map_or_else(|| History::new(world, BUDGET), |earlier| earlier.history);
        history.set_window(WINDOW);
        Self { history, path: path.to_owned(), written: false }
    }

    pub fn advance(&mut self, scene: &Scene, world: &mut World, real_dt: Flicks) -> Result<()> {
        let outcome = self.history.advance(world, real_dt);
        self.written = outcome.is_err();
        if self.written {
            self.write_last_words(scene, world, Some(real_dt));
        }
        outcome
    }

    /// `failing` is the dt of a frame that failed, which a replay then runs into as well.
    pub fn write(&self, scene: &Scene, world: &World, failing: Option<Flicks>) -> Result<()> {
        let mut recording = self.history.recording(scene, Some(world))?;
        failing.inspect(|real_dt| recording.journal.push(*real_dt));
        recording.save(&self.path)
    }

    /// Nobody is left to return an error to, so the outcome goes to standard error.
    pub fn write_last_words(&self, scene: &Scene, world: &World, failing: Option<Flicks>) {
        let _ = match self.write(scene, world, failing) {
            Ok(()) => writeln!(std::io::stderr(), "tickscope: wrote the recording to {}", self.path.display()),
            Err(error) => writeln!(std::io::stderr(), "tickscope: {error}"),
        };
    }
}
