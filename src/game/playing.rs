//! Makes a `Game` show a recording instead of live play, when it is started with `TICKSCOPE="play FILE"`. That lets a
//! developer watch a recorded bug with the game's own graphics. The program's loop runs as usual, but `Game::step`
//! takes each frame from a `Playback`, which replays the recording on another thread.

use std::path::Path;
use std::sync::OnceLock;

use super::Game;
use crate::cli::GameFiles;
use crate::cli::variable::{self, Launch};
use crate::engine::{Opened, Playback};
use crate::error::Result;
use crate::file_type::FileType;

impl Game {
    /// Switches the game to showing `playback`. The program's own code still runs on this thread, and might save a high
    /// score that it sees in the replay, so the thread enters the sandbox that blocks such writes.
    pub(crate) fn show_playback(&mut self, playback: Playback) -> Result<()> {
        crate::outside::enter_sandbox_with_a_window()?;
        playback.show_again();
        self.playback = Some(playback);
        self.advance_playback(0);
        Ok(())
    }

    /// Returns the game unchanged, or showing a recording if `TICKSCOPE` holds the command `play`. A program may make a
    /// game for each level, and they all share one playback.
    pub(super) fn or_playback(mut self) -> Result<Self> {
        static PLAYBACK: OnceLock<Playback> = OnceLock::new();
        let Some(command) = variable::text().filter(|text| variable::is_command(text, "play")) else { return Ok(self) };
        let open = |path: Option<&Path>| {
            crate::own_loop::open(path.unwrap_or(Path::new("")), &self.scene.kinds).map(Opened::into_any_engine)
        };
        let files = GameFiles { open: &open, recording_type: FileType::Recording };
        let playback = PLAYBACK.get_or_init(|| match variable::command(&command, &files) {
            Ok(Launch::Play(playback)) => playback,
            // The command has printed its error or its help already, and gives the exit status.
            other => std::process::exit(other.err().unwrap_or(0).into()),
        });
        self.show_playback(playback.clone())?;
        Ok(self)
    }
}
