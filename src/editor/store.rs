//! What the editor keeps between sessions, in the user's config folder.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::error::{Error, Result};
use crate::scene::{Source, VERSION, check_version};
use crate::value::{expect_end, from_value};
use crate::{files, limits};

const FOLDER_VARIABLE: &str = "TICKSCOPE_CONFIG";
const SETTINGS: &str = "settings.ron";
const LAST_LAYOUT: &str = "layout.ron";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Theme {
    Dark,
    Light,
    System,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    version: u32,
    pub theme: Theme,
    pub history_mb: u32,
    pub keeps_checking: bool,
    /// Latest first.
    pub recent: Vec<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let history_mb = (limits::HISTORY_BYTES >> 20) as u32;
        Self { version: VERSION, theme: Theme::Dark, history_mb, keeps_checking: true, recent: Vec::new() }
    }
}

impl Settings {
    pub fn note_recent(&mut self, path: &Path) {
        const KEPT: usize = 10;
        // RON can hold only a path that is text.
        let Some(path) = std::path::absolute(path).ok().filter(|path| path.to_str().is_some()) else { return };
        self.recent.retain(|other| *other != path);
        self.recent.insert(0, path);
        self.recent.truncate(KEPT);
    }
}

/// Reads RON as leniently as a scene is read, with errors at their line and column.
pub fn read_text<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    let (source, value) = Source::parse(file, text.into(), 0, files::Spelling::default())?;
    expect_end(text, source.end).map_err(|error| source.syntax(&error))?;
    check_version(&value).and_then(|()| from_value(&value)).map_err(|fault| source.locate(&fault))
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
pub fn ron_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|end| end == "ron")).collect();
    paths.sort();
    paths
}

pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn of_user() -> Self {
        let usual = || dirs::config_dir().map_or_else(|| ".tickscope".into(), |folder| folder.join("tickscope"));
        Self::at(
            std::env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()).map_or_else(usual, PathBuf::from),
        )
    }

    pub fn recovery_folder(&self) -> PathBuf {
        self.folder.join("recovery")
    }

    /// `None` if there is no such file. One that cannot be read is put aside, so that its owner can still mend it.
    fn read_own<T>(&self, name: &str, read: impl FnOnce(&Path) -> Result<T>) -> Result<Option<T>> {
        let path = self.folder.join(name);
        path.exists().then(|| read(&path)).transpose().inspect_err(|_| {
            let _ = std::fs::rename(&path, path.with_extension("ron.broken"));
        })
    }

    pub fn settings(&self) -> Result<Option<Settings>> {
        self.read_own(SETTINGS, read)
    }

    pub fn save_settings(&self, settings: &Settings) -> Result<()> {
        write(&self.folder.join(SETTINGS), settings)
    }

    pub fn last_layout(&self) -> Result<Option<Layout>> {
        self.read_own(LAST_LAYOUT, Layout::read)
    }

    pub fn save_last_layout(&self, layout: &Layout) -> Result<()> {
        write(&self.folder.join(LAST_LAYOUT), layout)
    }

    pub fn user_layouts(&self) -> Vec<Result<Layout>> {
        ron_files(&self.folder.join("layouts")).iter().map(|path| Layout::read(path)).collect()
    }

    pub fn save_user_layout(&self, layout: &Layout) -> Result<PathBuf> {
        let stem: String = layout.name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        let path = self.folder.join("layouts").join(stem + ".ron");
        write(&path, layout).map(|()| path)
    }
}
