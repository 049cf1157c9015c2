//! The crate's one error type, `Error`, which every module returns and users see. It holds a message, a broad cause
//! and, where that is known, the place in a file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::words;

#[doc(hidden)]
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong and where. Its text is a complete message on one line, safe to print to a terminal.
///
/// ```
/// use tickscope::{ErrorKind, Kinds, Scene};
///
/// let error = Scene::parse("Scene(entitys: [])", &Kinds::new()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Input);
/// assert_eq!(error.to_string(), "scene:1:7: unknown field `entitys`; did you mean `entities`?");
/// ```
#[derive(Clone, PartialEq)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, PartialEq)]
struct ErrorDetails {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A scene, a setting or an argument is not valid.
    Input,
    /// A file could not be read or written.
    Io,
    /// Game code failed: a script error, a panic, or growth past a limit.
    Game,
    /// An entity could not be reached: it is gone, of another kind, or already borrowed.
    Lookup,
}

/// A position in a file. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
    pub column: usize,
}

impl Place {
    /// The place of byte `offset` in `text`.
    pub fn of(file: &Arc<str>, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            file: file.clone(),
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

// These are public only for the packages of other engines.
#[doc(hidden)]
impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails { kind, message: message.into(), place: None }))
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn game(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Game, message)
    }

    pub(crate) fn lookup(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Lookup, message)
    }

    /// Makes the error "cannot `action` `path`: `cause`". `action` is a verb, such as "read".
    pub(crate) fn io(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Sets the place, unless a more exact one is known already.
    #[must_use]
    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.0.place = self.0.place.take().or(place.into());
        self
    }

    /// Puts `context` before the message.
    pub(crate) fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// The message without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{}: ", words::printable(&place.to_string()))?;
        }
        f.write_str(&words::printable(self.message()))
    }
}

/// The same text as `Display`, so that `unwrap` and `?` in `main` print a readable message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
