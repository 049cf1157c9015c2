//! What the editor keeps between sessions, in the user's config folder.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::ron_file;
use crate::error::Result;
use crate::limits;
use crate::scene::VERSION;

const FOLDER_VARIABLE: &str = "TICKSCOPE_CONFIG";
const SETTINGS: &str = "settings.ron";
const LAST_LAYOUT: &str = "layout.ron";
const WINDOW: &str = "window.ron";

#[derive(Serialize, Deserialize)]
struct Window {
    version: u32,
    size: (u16, u16),
}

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

pub struct ConfigFolder {
    folder: PathBuf,
}

impl ConfigFolder {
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
        self.read_own(SETTINGS, ron_file::read)
    }

    pub fn save_settings(&self, settings: &Settings) -> Result<()> {
        ron_file::write(&self.folder.join(SETTINGS), settings)
    }

    pub fn last_layout(&self) -> Result<Option<Layout>> {
        self.read_own(LAST_LAYOUT, Layout::read)
    }

    pub fn save_last_layout(&self, layout: &Layout) -> Result<()> {
        ron_file::write(&self.folder.join(LAST_LAYOUT), layout)
    }

    /// In points. Nothing but the size is lost if it cannot be read.
    pub fn window_size(&self) -> Option<[f32; 2]> {
        let Window { size: (width, height), .. } = ron_file::read(&self.folder.join(WINDOW)).ok()?;
        Some([width, height].map(f32::from))
    }

    pub fn save_window_size(&self, size: egui::Vec2) -> Result<()> {
        ron_file::write(&self.folder.join(WINDOW), &Window { version: VERSION, size: (size.x as u16, size.y as u16) })
    }

    pub fn user_layouts(&self) -> Vec<Result<Layout>> {
        ron_file::list(&self.folder.join("layouts")).iter().map(|path| Layout::read(path)).collect()
    }

    pub fn save_user_layout(&self, layout: &Layout) -> Result<PathBuf> {
        let stem: String = layout.name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        let path = self.folder.join("layouts").join(stem + ".ron");
        ron_file::write(&path, layout).map(|()| path)
    }
}
