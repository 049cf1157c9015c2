//! The Unix half of the sockets on which games listen for an editor. An attached editor can read and change the game,
//! so only the user who runs it may connect. That is enforced by the owner and mode of the sockets' folder, and by the
//! user id of the process at the other end.

use std::fs::{self, DirBuilder, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt};
use std::path::Path;

use interprocess::local_socket::prelude::*;

use super::{FOLDER_VARIABLE, Stream};

pub fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Creates the folder if need be. It fails if another user owns the folder or can write to it.
pub fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = fs::metadata(folder)?;
    if found.uid() != user() || fs::symlink_metadata(folder)?.uid() != user() || found.mode() & 0o022 != 0 {
        let advice = format!("another user can write there; set {FOLDER_VARIABLE} to a folder that is yours alone");
        return Err(io::Error::other(advice));
    }
    Ok(())
}

pub fn is_same_user(stream: &Stream) -> bool {
    stream.peer_creds().is_ok_and(|peer| peer.euid() == Some(user()))
}

pub fn is_socket(file: &Metadata) -> bool {
    file.file_type().is_socket()
}
