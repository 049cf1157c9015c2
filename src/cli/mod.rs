//! This module carries out the commands `run`, `trace`, `why`, `check` and `debug`. They work on a game of any engine: the
//! caller passes in a `GameFiles`, which opens that engine's files.

pub mod arguments;
mod check;
mod debug;
mod exit;
pub mod hangs;
mod json;
pub mod output;
mod overwrite;
mod play;
mod playback;
mod run;
mod snippet;
pub mod splitting;
mod trace;
pub mod variable;
mod why;

use std::path::Path;

use arguments::FileCommand;
pub use exit::Stop;
use exit::{BAD_INPUT, FINDINGS_OR_FAILURE};

use crate::engine::Opened;
use crate::error::{Error, ErrorKind, Result};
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

/// Reports the error if there is one, and returns the exit status.
pub fn status(outcome: Result<u8, Stop>) -> u8 {
    match outcome {
        Ok(status) => status,
        Err(Stop::PipeClosed) => 0,
        Err(Stop::Failed(error)) => fail(&error),
    }
}

/// Reports an error, and returns the exit status for it.
pub fn fail(error: &Error) -> u8 {
    output::note("error", error);
    if error.kind() == ErrorKind::Game { FINDINGS_OR_FAILURE } else { BAD_INPUT }
}
