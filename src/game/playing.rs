//! Has a `Game` show a recording in place of playing, as `TICKSCOPE="play FILE"` asks. The program's own loop goes on
//! as ever, and draws whatever the game reads as. A `Playback` replays the recording on another thread, and
//! `Game::step` takes its frames.

use std::path::Path;
use std::sync::OnceLock;

use super::Game;
use crate::cli::GameFiles;
use crate::cli::variable::{self, Launch};
use crate::engine::{Opened, Playback};
use crate::error::Result;
use crate::file_type::FileType;

impl Game {
    /// From now on the game shows `playback`. This thread runs the program's own code, which may save a best score when
    /// it sees one, so it enters the sandbox.
    pub(crate) fn show_playback(&mut self, playback: Playback) -> Result<()> {
        crate::outside::enter_sandbox_with_a_window()?;
        playback.show_again();
        self.playback = Some(playback);
        self.advance_playback(0);
        Ok(())
    }

    /// Shows the recording that `TICKSCOPE` names, if that holds the command `play`. A program may make a game for each
    /// level, and they all show the same playback.
    pub(super) fn or_playback(mut self) -> Result<Self> {
        static PLAYBACK: OnceLock<Playback> = OnceLock::new();
        let Some(command) = variable::text().filter(|text| variable::is_command(text, "play")) else { return Ok(self) };
        let open = |path: Option<&Path>| {
            crate::own_loop::open(path.unwrap_or(Path::new("")), &self.scene.kinds).map(Opened::into_any_engine)
        };
        let files = GameFiles { open: &open, recording_type: FileType::Recording };
        let playback = PLAYBACK.get_or_init(|| match variable::command(&command, &files) {
            Ok(Launch::Play(playback)) => playback,
            other => std::process::exit(other.err().unwrap_or(0).into()),
        });
        self.show_playback(playback.clone())?;
        Ok(self)
    }
}
