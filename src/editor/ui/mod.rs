//! The editor's theme, and widgets that any part of the editor may use. Nothing here knows the open document or can ask
//! for an action, and nothing here uses another folder of the editor.

pub mod notices;
pub mod paint;
pub mod theme;
pub mod typing;
mod value_box;
pub mod widgets;

pub use notices::{Level, Notices};
pub use theme::{DARK, Palette, ROW};
pub use value_box::{Entered, ValueBox, setting_line, typed_box};
