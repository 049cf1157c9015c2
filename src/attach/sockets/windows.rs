//! How the named pipes that games listen on are kept to one user on Windows, where an empty file stands for each.

use std::io;
use std::path::Path;

use interprocess::local_socket::prelude::*;

use super::Stream;

/// The temporary folder is the user's own already, so no user id is needed in the folder's name.
pub fn user() -> u32 {
    0
}

pub fn make_private(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}

pub fn is_same_user(stream: &Stream) -> bool {
    let user_of = |process: u32| crate::windows::user_of(process).ok();
    let peer = stream.peer_creds().ok().and_then(|peer| user_of(peer.pid()?));
    peer.is_some() && peer == user_of(std::process::id())
}

pub fn is_socket(file: &std::fs::Metadata) -> bool {
    file.is_file() && file.len() == 0
}
