//! Turns the outcome of a `tickscope` command into an error message and an exit status. Scripts and CI can tell a bug
//! in the game (1) from a mistake in the command or its files (2). A closed pipe is no failure.

use std::io;
use std::path::Path;

use super::output;
use crate::error::{Error, ErrorKind};

/// `check` has found a bug, or game code has failed.
pub const FINDINGS_OR_FAILURE: u8 = 1;
/// A file or an argument is at fault.
pub const BAD_INPUT: u8 = 2;

/// Why a command stopped.
pub enum Stop {
    Failed(Error),
    /// The program that reads the output has closed the pipe, as `head` does.
    PipeClosed,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Failed(Error::io("write", Path::new("the output"), cause)),
        }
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
