//! Finds and reads a Rust source file by the path that the compiler recorded, for the Script panel to show read-only.

use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::files;

pub struct SourceFile {
    pub place: Place,
    pub text: Result<String>,
}

impl SourceFile {
    /// Reads the file of `place`. The compiler's paths are relative to a workspace, so this looks in every folder at or
    /// above the working folder, the `scene` and the program.
    pub fn at(place: Place, scene: Option<&Path>) -> Self {
        let starts: Vec<PathBuf> =
            [std::env::current_dir().ok(), scene.map(Path::to_owned), std::env::current_exe().ok()]
                .into_iter()
                .flatten()
                .collect();
        let mut paths = starts.iter().flat_map(|start| start.ancestors()).map(|folder| folder.join(&*place.file));
        let missing = || {
            Error::input(format!(
                "`{}` is not here. Start the editor in the game's workspace to see its source.",
                place.file
            ))
        };
        let path = paths.find(|path| path.is_file()).ok_or_else(missing);
        Self { text: path.and_then(|path| Ok(files::read(&path)?.text.replace('\r', ""))), place }
    }
}
