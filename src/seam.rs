//! What `tickscope-bevy` needs of this package. It is no part of the public API: the two versions go together.

#![allow(missing_docs, reason = "it is no API")]

pub use crate::attach::Server;
pub use crate::cli::guest::{Reel, command, fail};
pub use crate::error::{Error, Place, Result};
pub use crate::files::{read as read_file, write_with as write_file};
pub use crate::guard::guarded;
pub use crate::outside::{Answer, Answers, Asking, FrameStart, enter_sandbox, with_real_sockets};
pub use crate::subject::*;
pub use crate::value::{EntityId, Name, Value, hash_text, join, mix};
pub use crate::words::{count, warn};

use crate::scene::Edit;
use crate::value::{from_value, to_value};

pub fn bad_input(message: String, place: Option<Place>) -> Error {
    Error::input(message).at(place)
}

pub fn game_error(message: String, place: Option<Place>) -> Error {
    Error::game(message).at(place)
}

/// The message and the place, to be sent to another process.
pub fn error_parts(error: &Error) -> (String, Option<Place>) {
    (error.message().into(), error.place().cloned())
}

pub fn untested(what: String, why: String) -> Untested {
    Untested::new(what, why)
}

pub fn dot(center: [f32; 2], label: &str) -> Shape {
    Shape::Dot { center, label: label.into() }
}

/// The edit of a [`Patch`] by which one system runs just before another.
pub fn order_edit([first, second]: [&Name; 2]) -> Value {
    to_value(&Edit::Move { names: vec![first.clone()], before: Some(second.clone()) }).unwrap_or_default()
}

/// The pairs of all such edits.
pub fn orders_of(patch: &Patch) -> Vec<[Name; 2]> {
    let pair = |edit: &Value| match from_value(edit) {
        Ok(Edit::Move { mut names, before }) => Some([names.pop()?, before?]),
        _ => None,
    };
    patch.edits.iter().filter_map(pair).collect()
}

/// Reads a value from the text that it prints as.
pub fn parse_value(text: &str) -> Result<Value, String> {
    crate::value::parse(text, 0).map(|(value, _)| value).map_err(|error| error.message)
}
