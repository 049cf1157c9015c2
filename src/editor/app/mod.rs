//! The [`Editor`] owns the document and the debugger, draws the window and carries out the actions. It may use every
//! other folder of the editor, and none of them uses it.

mod attaching;
mod editor;
mod keys;
mod names;
mod open_save;

pub use editor::Editor;
