//! Reads and writes the editor's own RON files: settings, layouts and crash recovery drafts.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::files;
use crate::scene::{SceneText, check_version};
use crate::value::{expect_end, from_value};

/// Parses `text` with the scene parser, which forgives such things as the case of a name, since users edit these files
/// by hand. An error gives `file`, the line and the column.
pub fn read_text<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    let (source, value) = SceneText::parse(file, text.into(), 0, files::LineEnds::default())?;
    expect_end(text, source.end).map_err(|error| source.syntax(&error))?;
    check_version(&value, crate::scene::VERSION)
        .and_then(|()| from_value(&value))
        .map_err(|fault| source.locate(&fault))
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    read_text(&path.display().to_string(), &files::read(path)?.whole()?.0)
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(|cause| Error::io("make the folder", folder, cause))?;
    }
    let style = ron::ser::PrettyConfig::new().struct_names(true).depth_limit(4);
    let text = ron::ser::to_string_pretty(value, style).map_err(|cause| Error::io("write", path, cause))?;
    files::write(path, (text + "\n").as_bytes())
}

/// The RON files in a folder, in order of name.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|end| end == "ron")).collect();
    paths.sort();
    paths
}
