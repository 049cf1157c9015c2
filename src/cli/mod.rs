//! The commands of `tickscope`, such as `check`, which finds bugs by replay, and `why`, which lists who changed a
//! field. They come from the command line, or from the environment variable `TICKSCOPE` in a game with its own `main`.
//! They work with either engine, tickscope's own loop or Bevy: the caller passes in a `GameFiles` to open its files.

pub mod arguments;
mod check;
mod debug;
mod early_end;
mod exit;
pub mod hangs;
pub mod output;
mod overwrite;
mod playback;
mod player;
mod run;
mod snippet;
pub mod splitting;
mod trace;
mod values;
pub mod variable;
mod why;

use std::path::Path;

use arguments::FileCommand;
pub use exit::{Stop, fail, status};

use crate::engine::Opened;
use crate::error::Result;
use crate::file_type::FileType;

/// How the commands get at a game.
pub struct GameFiles<'a> {
    /// Opens a file. Without a path it gives the game as it starts by itself, which `check` then plays with no input.
    pub open: &'a (dyn Fn(Option<&Path>) -> Result<Opened> + Sync),
    /// The file type of the engine's recordings. A new recording may overwrite only a file of that type.
    pub recording_type: FileType,
}

impl GameFiles<'_> {
    /// Opens a file, and prints the warnings about it.
    fn open_with_warnings(&self, path: Option<&Path>) -> Result<Opened> {
        let opened = (self.open)(path)?;
        for warning in opened.warnings() {
            output::note("warning", warning);
        }
        Ok(opened)
    }
}

/// Carries out a command, and returns its exit status.
pub fn carry_out(command: &FileCommand, files: &GameFiles) -> Result<u8, Stop> {
    match command {
        FileCommand::Run(run) => run::run(run, files).map(|()| 0),
        FileCommand::Trace(trace) => trace::trace(trace, files).map(|()| 0),
        FileCommand::Why(why) => why::why(why, files).map(|()| 0),
        FileCommand::Debug(debug) => debug::debug(debug, files).map(|()| 0),
        FileCommand::Check(check) => check::check(check, files),
    }
}
