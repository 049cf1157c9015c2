//! The Windows half of the sockets on which games listen for an editor, which are named pipes here. An attached editor
//! can read and change the game, so the process at the other end must belong to the same user.
//!
//! So that the editor can find the games by listing a folder, as on Unix, each game puts an empty file with its pipe's
//! name there.

use std::io;
use std::path::Path;

use interprocess::local_socket::prelude::*;

use super::Stream;

/// The number in the name of the sockets' folder. It can be constant, since each user has their own temporary folder.
pub fn user() -> u32 {
    0
}

/// Only creates the folder. Its files give no access, because each pipe keeps other users out by itself.
pub fn make_private(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}

pub fn is_same_user(stream: &Stream) -> bool {
    let user_of = |process: u32| crate::windows::user_of(process).ok();
    let peer = stream.peer_creds().ok().and_then(|peer| user_of(peer.pid()?));
    peer.is_some() && peer == user_of(std::process::id())
}

/// Whether this could be the empty file that stands for a pipe.
pub fn is_socket(file: &std::fs::Metadata) -> bool {
    file.is_file() && file.len() == 0
}
