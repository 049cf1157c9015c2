//! Exports what the package of another engine, such as `tickscope-bevy`, needs of this one. It is no part of the public
//! API, and may change in any release, so the two packages' versions go together. The functions here give that package
//! the constructors which the public types keep private. The shapes stand for entities whose look is unknown.

pub use crate::check::Progress;
pub use crate::engine::*;
pub use crate::error::{Error, Place, Result};
pub use crate::explore::{edits_of, fix_all, shrink};
pub use crate::file_type::FileType;
pub use crate::files::{read as read_file, write_with as write_file};
pub use crate::guard::guarded;
pub use crate::limits::HISTORY_BYTES;
pub use crate::memory::AddressRange;
pub use crate::outside::{
    Answer, Answers, Asking, FrameStart, enter_sandbox, enter_sandbox_with_a_window, with_real_sockets,
};
pub use crate::scene::Edit;
pub use crate::sim::{Action, EntityInfo, FrameOutput, FrameStats, Probe, TaskCost};
pub use crate::stock::with_stock_kinds;
pub use crate::subject::*;
pub use crate::value::{EntityId, Name, Value, hash_text, join, mix};
pub use crate::words::warn;
#[cfg(all(windows, target_pointer_width = "64"))]
pub use crate::{outside::imports, windows::Module};

use crate::value::to_value;

/// Marks the position of an entity that draws nothing.
pub fn dot(center: [f32; 2], label: &str) -> Shape {
    Shape::Dot { center, label: label.into() }
}

/// Stands for something that is drawn, where only its place and rough size are known.
pub fn square(center: [f32; 2], size: f32) -> Shape {
    Shape::Rect { center, size: [size; 2], filled: true, color: Color::WHITE }
}

/// Stands for a camera that sees a square of this size.
pub fn camera(center: [f32; 2], size: f32) -> Shape {
    Shape::Camera { center, size: [size; 2] }
}

/// Serializes a change to a game for a [`Patch`], which is a fix that `check` can try out in a replay.
pub fn patch_edit(edit: &Edit) -> Value {
    to_value(edit).unwrap_or_default()
}

/// Reads a value from the text that it prints as.
pub fn parse_value(text: &str) -> Result<Value, String> {
    crate::value::parse(text, 0).map(|(value, _)| value).map_err(|error| error.message)
}
