//! Takes the place of `sockets` on the web, where no editor can reach a game. The standard library's sockets stand in
//! for the types, and none is ever made.

use std::io;
use std::net::TcpListener;
pub use std::net::TcpStream as Stream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};

pub fn folder_of_user() -> PathBuf {
    PathBuf::new()
}

pub fn is_same_user(_: &Stream) -> bool {
    false
}

pub fn limit_waiting(_: &Stream, _: Option<Duration>) {}

pub fn dial(_: &Path) -> io::Result<Stream> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn living(_: &Path) -> Result<Vec<PathBuf>> {
    Err(Error::input("there are no local sockets on the web"))
}

pub fn bind(_: &Path) -> Result<(TcpListener, PathBuf)> {
    Err(Error::input("there are no local sockets on the web"))
}

pub fn callers(listener: &TcpListener) -> impl Iterator<Item = io::Result<Stream>> {
    listener.incoming()
}
