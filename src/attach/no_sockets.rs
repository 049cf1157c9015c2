//! Takes the place of `sockets` in WebAssembly builds. The real module makes and finds the local sockets through which
//! the editor attaches to a running game. The web has none, so listening (`bind`), listing games (`living`) and
//! connecting (`dial`) all fail here, and the user gets an error that says so.
//!
//! The other functions, and the TCP types, exist only so that the server and the client compile. No socket is ever
//! made.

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
