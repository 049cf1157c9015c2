//! Finds and reads a Rust source file by the path that the compiler recorded, for the Script panel to show read-only.

use std::path::Path;

use crate::error::{Error, Place, Result};
use crate::files;

pub struct SourceFile {
    pub place: Place,
    pub text: Result<String>,
}

impl SourceFile {
    /// Reads the file that `place` (a path and a line) refers to. The path is relative to some workspace, so it is
    /// sought in the folders above the working folder, the `scene` file and the program.
    pub fn at(place: Place, scene: Option<&Path>) -> Self {
        let advice = "Start the editor in the game's workspace to see its source.";
        let missing = || Error::input(format!("`{}` is not here. {advice}", place.file));
        let path = files::find_source(&place.file, scene).ok_or_else(missing);
        Self { text: path.and_then(|path| Ok(files::read(&path)?.text.replace('\r', ""))), place }
    }
}
