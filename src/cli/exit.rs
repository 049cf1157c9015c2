//! This file has the exit statuses of the commands, and the error type with which a command stops early.

use std::io;
use std::path::Path;

use crate::error::Error;

pub const FINDINGS_OR_FAILURE: u8 = 1;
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
