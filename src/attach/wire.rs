//! The messages between the editor and a running game that it has attached to, and how they are encoded on the local
//! socket. Each side begins with a line such as `tickscope attach 0004`, whose form never changes, so that different
//! releases can tell that they do not match. After that, a message is its length in four little-endian bytes, and then
//! CBOR.

use std::io::{Read, Write};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::debugger::{Command, News};
use crate::error::{Error, ErrorKind, Result};

/// The protocol's version. Raise it with any change to a type that is sent, except a new field that has a default.
const VERSION: u32 = 4;
const GREETING: &str = "tickscope attach ";
const VERSION_DIGITS: usize = 4;

/// The sizes of the largest messages in each direction, in bytes.
pub const MOST_TO_A_GAME: usize = 16 << 20;
pub const MOST_TO_AN_EDITOR: usize = 256 << 20;

/// An editor that sends nothing for this long is disconnected.
pub const PATIENCE: Duration = crate::debugger::Gate::PATIENCE;

/// A message from the editor to the game. The first on a connection must be `Status` or `Attach`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Asks for the game's status, after which the connection ends.
    Status,
    Attach,
    Command(Box<Command>),
    /// A scene as text, which stands for [`Command::SetScene`].
    Scene(String),
    /// The editor is alive, and can take more news. The game sends one batch for each of these, so that a slow editor
    /// is never flooded.
    Ready,
    /// The editor is detaching, and sends nothing more.
    Leave,
}

/// A message from the game to the editor.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Status(Status),
    /// Accepts `Request::Attach`, with the text of the game's scene without its state.
    Attached(String),
    /// Snapshots and events from the debugger, which runs in the game's process.
    News(Vec<News>),
    /// The game ends the connection for this reason.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub game: String,
    pub pid: u32,
    pub frame: u64,
    pub paused: bool,
}

#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
fn connection_error(cause: std::io::Error) -> Error {
    use std::io::ErrorKind::{TimedOut, WouldBlock};
    match cause.kind() {
        TimedOut | WouldBlock => Error::new(ErrorKind::Io, "the other side has not answered in time"),
        _ => Error::new(ErrorKind::Io, "the connection has closed"),
    }
}

/// Exchanges greetings, and fails unless the versions match. `other` names the other side in errors: "game" or
/// "editor".
pub fn greet(mut stream: impl Read + Write, other: &str) -> Result<()> {
    let greeting = format!("{GREETING}{VERSION:0VERSION_DIGITS$}\n");
    stream.write_all(greeting.as_bytes()).map_err(connection_error)?;
    let mut heard = vec![0; greeting.len()];
    stream.read_exact(&mut heard).map_err(connection_error)?;
    let version =
        String::from_utf8_lossy(&heard).strip_prefix(GREETING).and_then(|rest| rest.trim_end().parse::<u32>().ok());
    match version {
        Some(VERSION) => Ok(()),
        Some(version) => Err(Error::input(format!(
            "the {other} speaks version {version} of the protocol, and this program version {VERSION}; build both with the same release of tickscope"
        ))),
        None => Err(Error::input(format!("that is not the greeting of a tickscope {other}"))),
    }
}

fn checked_length(length: usize, most: usize) -> Result<usize> {
    if length > most {
        return Err(Error::input(format!("a message of {length} bytes is past the limit of {} MB", most >> 20)));
    }
    Ok(length)
}

pub fn write(mut stream: impl Write, message: &impl Serialize, most: usize) -> Result<()> {
    let mut bytes = vec![0; 4];
    ciborium::into_writer(message, &mut bytes)
        .map_err(|cause| Error::input(format!("a message cannot be sent: {cause}")))?;
    let length = checked_length(bytes.len() - 4, most)? as u32;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    stream.write_all(&bytes).map_err(connection_error)
}

/// Reads one message of at most `most` bytes. Decoding is recursive, so call it on a thread with a large stack.
pub fn read<T: DeserializeOwned>(mut stream: impl Read, most: usize) -> Result<T> {
    const MESSAGE_NESTING: usize = 1000;
    let mut length = [0; 4];
    stream.read_exact(&mut length).map_err(connection_error)?;
    let mut bytes = vec![0; checked_length(u32::from_le_bytes(length) as usize, most)?];
    stream.read_exact(&mut bytes).map_err(connection_error)?;
    ciborium::de::from_reader_with_recursion_limit(&bytes[..], MESSAGE_NESTING)
        .map_err(|cause| Error::input(format!("a message makes no sense: {cause}")))
}
