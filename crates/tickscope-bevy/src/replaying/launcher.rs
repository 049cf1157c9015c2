//! Starts this program again as a windowless replay of the game, and accepts the connections of replays and of their
//! forks on a local socket. Each sends a *token* first, which says whose connection it is. All the replays of one
//! recording share one `Launcher`.

use std::fs::File;
use std::io::{self, Read, Seek};
#[cfg(unix)]
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
#[cfg(windows)]
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{Listener, ListenerNonblockingMode, ListenerOptions};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tickscope::engine_api::{Answer, Error, Result};

use crate::libraries;
use crate::protocol::{Connection, ReplayTicket};

/// A replay that is silent for this long is taken to hang. It reports a hanging system by itself much sooner, so this
/// limit is for work between systems, such as decoding a large asset in a debug build.
pub const PATIENCE: Duration = Duration::from_mins(2);

/// This many bytes of standard error are enough for the message of a panic.
const MOST_PRINTED: usize = 2000;

pub struct Launcher {
    listener: Listener,
    socket: PathBuf,
    /// The connections that have been accepted and not yet claimed, by token.
    unclaimed: Mutex<FxHashMap<u64, Connection>>,
    /// The next token to give out.
    tokens: AtomicU64,
    /// The folder that holds the socket. Only its owner can enter it, so no other user can connect.
    _folder: tempfile::TempDir,
}

pub fn cannot_replay(cause: &io::Error) -> Error {
    Error::game(format!("cannot run a replay: {cause}"))
}

impl Launcher {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("tickscope-replay-").tempdir()?;
        // On Windows the socket is a named pipe, which takes the last part of this path for its name.
        let socket =
            folder.path().join(folder.path().file_name().filter(|_| cfg!(windows)).unwrap_or("socket".as_ref()));
        let listener =
            tickscope::attach::listen(&socket, ListenerOptions::new().nonblocking(ListenerNonblockingMode::Accept))?;
        Ok(Self { listener, socket, unclaimed: Mutex::default(), tokens: 1.into(), _folder: folder })
    }

    /// A number by which a new replay will identify its connection, or a new snapshot is known. It is never 0.
    pub fn new_token(&self) -> u64 {
        self.tokens.fetch_add(1, Ordering::Relaxed)
    }

    /// Takes the connection of the replay with this token. `None` if it has not connected yet.
    pub fn connection_of(&self, token: u64) -> Option<Connection> {
        let mut unclaimed = self.unclaimed.lock();
        while !unclaimed.contains_key(&token) {
            let stream = self.listener.accept().ok()?;
            // On macOS the stream inherits the listener's non-blocking mode.
            stream.set_nonblocking(false).ok()?;
            let _ = stream.set_recv_timeout(Some(PATIENCE));
            let mut connection = Connection::new(stream);
            unclaimed.extend(connection.receive::<u64>().ok().map(|token| (token, connection)));
        }
        unclaimed.remove(&token)
    }

    /// Starts a replay and waits for it to connect. What the game prints is discarded, since every replay would print
    /// it again. If it fails to start, the error includes the end of its standard error.
    pub fn start(
        &self,
        seed: u64,
        patience: Duration,
        draws: bool,
        startup_answers: &[Answer],
    ) -> Result<(Child, Connection)> {
        let ticket = ReplayTicket { seed, token: self.new_token(), patience, draws, socket: self.socket.clone() };
        let spawn = || -> io::Result<(Child, File)> {
            let errors = tempfile::tempfile()?;
            let mut command = Command::new(libraries::this_program());
            // Ctrl+C is for the command, which then still needs its replays to finish the report.
            #[cfg(unix)]
            command.process_group(0).arg0(std::env::args_os().next().unwrap_or_default());
            #[cfg(windows)]
            command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP);
            command.args(std::env::args_os().skip(1)).envs([ticket.variable()]).env("NO_COLOR", "1");
            command.stdin(ReplayTicket::startup_input(startup_answers)?);
            Ok((command.stdout(Stdio::null()).stderr(errors.try_clone()?).spawn()?, errors))
        };
        let (mut child, mut errors) = spawn().map_err(|cause| cannot_replay(&cause))?;
        let began = Instant::now();
        while matches!(child.try_wait(), Ok(None)) && began.elapsed() < PATIENCE {
            if let Some(connection) = self.connection_of(ticket.token) {
                return Ok((child, connection));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = (child.kill(), child.wait());
        let mut printed = Vec::new();
        let _ = errors.rewind().and_then(|()| errors.read_to_end(&mut printed));
        let printed = String::from_utf8_lossy(&printed[printed.len().saturating_sub(MOST_PRINTED)..]);
        let hint = if cfg!(feature = "window") {
            ""
        } else {
            "; if it has a window, tickscope-bevy needs its feature `window`"
        };
        let message = format!("with no window, the game does not come to its first frame{hint}\n{}", printed.trim());
        Err(Error::game(message.trim_end()))
    }
}
