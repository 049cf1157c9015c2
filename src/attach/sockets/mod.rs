//! Makes and finds the sockets on which games listen for an editor. Each game has one, in a folder that only its user
//! can write to, so `tickscope attach` finds the running games by listing that folder.
//!
//! On Windows the folder holds empty files, each of which stands for the named pipe of that name.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

pub use interprocess::local_socket::Stream;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, GenericNamespaced, Listener, ListenerOptions, Name};

pub use self::os::is_same_user;
use super::wire::PATIENCE;
use crate::error::{Error, Result};

const FOLDER_VARIABLE: &str = "TICKSCOPE_SOCKETS";
/// A socket is named `game-PID-N.sock`, where N counts that process's sockets.
const PREFIX: &str = "game-";
const SUFFIX: &str = ".sock";

/// The folder for this user's sockets: `TICKSCOPE_SOCKETS`, or else one in the runtime or the temporary folder.
pub fn folder_of_user() -> PathBuf {
    let named = |variable: &str| std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let runtime = || named("XDG_RUNTIME_DIR").filter(|folder| folder.is_dir()).map(|folder| folder.join("tickscope"));
    named(FOLDER_VARIABLE)
        .or_else(runtime)
        .unwrap_or_else(|| std::env::temp_dir().join(format!("tickscope-{}", os::user())))
}

/// Listens at `socket`. On Unix its folder keeps other users out, and on Windows the pipe itself does.
pub fn listen<'a>(socket: &'a Path, options: ListenerOptions<'a>) -> io::Result<Listener> {
    let options = options.name(name(socket)?);
    #[cfg(windows)]
    let options = crate::windows::for_this_user_alone(options)?;
    options.create_sync()
}

fn name(path: &Path) -> io::Result<Name<'_>> {
    if cfg!(unix) {
        path.to_fs_name::<GenericFilePath>()
    } else {
        path.file_name().unwrap_or_default().to_ns_name::<GenericNamespaced>()
    }
}

/// Sets time limits on reads and writes. Not every platform has them, and the game does not depend on them.
pub fn limit_waiting(stream: &Stream, limit: Option<Duration>) {
    let _ = stream.set_recv_timeout(limit);
    let _ = stream.set_send_timeout(limit);
}

pub fn callers(listener: &Listener) -> impl Iterator<Item = io::Result<Stream>> {
    listener.incoming()
}

pub fn dial(socket: &Path) -> io::Result<Stream> {
    let options = ConnectOptions::new().name(name(socket)?);
    let stream = options.wait_mode(interprocess::ConnectWaitMode::Timeout(PATIENCE)).connect_sync()?;
    // Any user can create a pipe of any name, so another user could have taken this one.
    if cfg!(windows) && !is_same_user(&stream) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user listens there"));
    }
    Ok(stream)
}

/// Whether [`bind`] made this. The folder may hold other programs' files, which are neither connected to nor removed.
fn is_a_games_socket(path: &Path) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let name = path.file_name().and_then(|name| name.to_str());
    let numbers = name.and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?.split_once('-'));
    numbers.is_some_and(|(process, count)| is_number(process) && is_number(count))
        && path.symlink_metadata().is_ok_and(|file| os::is_socket(&file))
}

/// Lists the games' sockets in `folder`, and removes those on which nothing listens any more.
pub fn living(folder: &Path) -> Result<Vec<PathBuf>> {
    let failed = |cause: io::Error| Error::io("keep sockets in", folder, cause);
    os::make_private(folder).map_err(failed)?;
    let paths = std::fs::read_dir(folder).map_err(failed)?.flatten().map(|entry| entry.path());
    let mut sockets: Vec<PathBuf> = paths.filter(|path| is_a_games_socket(path)).collect();
    sockets.retain(|socket| {
        let is_dead = dial(socket)
            .is_err_and(|cause| matches!(cause.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound));
        if is_dead {
            let _ = std::fs::remove_file(socket);
        }
        !is_dead
    });
    sockets.sort();
    Ok(sockets)
}

/// Makes a socket with a new name in `folder`, and listens on it.
pub fn bind(folder: &Path) -> Result<(Listener, PathBuf)> {
    static BOUND: AtomicU32 = AtomicU32::new(0);
    living(folder)?;
    // A name may be taken by another program's file, or by a game that has the same process id in another container.
    let (socket, staging) = loop {
        let count = BOUND.fetch_add(1, Ordering::Relaxed) + 1;
        let socket = folder.join(format!("{PREFIX}{}-{count}{SUFFIX}", std::process::id()));
        // It is made under another name and renamed once it listens, or `living` could remove it as a dead game's.
        let staging = if cfg!(unix) { socket.with_extension("new") } else { socket.clone() };
        if socket.symlink_metadata().is_err() && staging.symlink_metadata().is_err() {
            break (socket, staging);
        }
    };
    let announce = || {
        let listener = listen(&staging, ListenerOptions::new().reclaim_name(false))?;
        if cfg!(unix) { std::fs::rename(&staging, &socket) } else { std::fs::write(&socket, "") }.map(|()| listener)
    };
    let listener = announce().map_err(|cause| Error::io("listen at", &socket, cause))?;
    Ok((listener, socket))
}
