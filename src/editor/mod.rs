//! The editor window.

use std::path::Path;

use crate::error::{Error, Result};
use crate::sim::Kinds;

/// Opens the window on `scene`, or on the default example, and returns when it closes.
pub fn open(_kinds: &Kinds, _scene: Option<&Path>, _paused: bool) -> Result<()> {
    Err(Error::input("the editor is not built yet"))
}
