//! Finds a file that the compiler has named, to be shown read-only.

use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::files;

pub struct SourceFile {
    pub place: Place,
    pub text: Result<String>,
}

impl SourceFile {
    /// The compiler's paths start at a workspace, which is likely to hold the working folder, the `scene` or the program.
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
