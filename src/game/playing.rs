//! Has a `Game` show a recording in place of playing, as `TICKSCOPE="play FILE"` asks. The program's own loop goes on as
//! ever, and draws whatever the game reads as.

use super::Game;
use crate::error::Result;
use crate::sim::{Flicks, World};

impl Game {
    /// From now on the game shows `playback`. This thread runs the program's own code, which may save a best score when it
    /// sees one, so it enters the sandbox.
    #[cfg(feature = "cli")]
    pub(crate) fn show_playback(&mut self, playback: crate::engine::Playback) -> Result<()> {
        crate::outside::enter_sandbox_with_a_window()?;
        playback.show_again();
        self.playback = Some(playback);
        self.advance_playback(0);
        Ok(())
    }

    /// Makes the game read as the playback does after `elapsed` more real time. False if it shows none.
    pub(super) fn advance_playback(&mut self, elapsed: Flicks) -> bool {
        let Some(playback) = &self.playback else { return false };
        self.world.watch_mut().effects.clear();
        playback.advance(elapsed, |shown| {
            if let Some(world) = shown.downcast_ref::<World>() {
                self.world.exchange(world.clone());
                self.world.watch_mut().take_output_of(shown.watch_mut());
            }
        });
        true
    }

    /// Shows the recording that `TICKSCOPE` names, if that holds the command `play`. A program may make a game for each
    /// level, and they all show the same playback.
    #[cfg(feature = "cli")]
    pub(super) fn or_playback(mut self) -> Result<Self> {
        use std::path::Path;
        use std::sync::OnceLock;

        use crate::cli::GameFiles;
        use crate::cli::variable::{self, Launch};
        use crate::engine::{Opened, Playback};
        use crate::file_type::FileType;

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

    /// Without the commands, playing on would look as if the recording were being shown, and might replace it.
    #[cfg(not(feature = "cli"))]
    pub(super) fn or_playback(self) -> Result<Self> {
        if std::env::var("TICKSCOPE").is_ok_and(|command| command.starts_with("play ")) {
            return Err(crate::Error::input(
                "`play` needs tickscope's feature `cli`, which this game was built without",
            ));
        }
        Ok(self)
    }
}
