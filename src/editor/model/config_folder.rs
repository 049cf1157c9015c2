//! Reads and writes what the editor keeps in the user's config folder: settings, layouts and the window's size. A file
//! that cannot be parsed is renamed to end in `.broken` and is never overwritten, since the user may have edited it by
//! hand.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::ron_file;
use crate::error::{Error, Result};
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
    /// The memory limit for the rewind history, in megabytes.
    pub history_mb: u32,
    /// Whether the editor keeps replaying the game in the background to look for bugs.
    pub keeps_checking: bool,
    /// The files that were recently opened or saved, latest first.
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
        // RON cannot store a path that is not valid UTF-8.
        let Some(path) = std::path::absolute(path).ok().filter(|path| path.to_str().is_some()) else { return };
        self.recent.retain(|other| *other != path);
        self.recent.insert(0, path);
        self.recent.truncate(KEPT);
    }
}

/// `stem.extension`, or else the first of `stem-2.extension`, `stem-3.extension` and so on that is not in `folder` yet.
fn free_path(folder: &Path, stem: &str, extension: &str) -> PathBuf {
    let mut path = folder.join(format!("{stem}.{extension}"));
    let mut count = 1;
    while path.symlink_metadata().is_ok() {
        count += 1;
        path = folder.join(format!("{stem}-{count}.{extension}"));
    }
    path
}

pub struct ConfigFolder {
    folder: PathBuf,
}

impl ConfigFolder {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The folder that `TICKSCOPE_CONFIG` names, or else `tickscope` in the operating system's config folder.
    pub fn of_user() -> Self {
        let usual = || dirs::config_dir().map_or_else(|| ".tickscope".into(), |folder| folder.join("tickscope"));
        let named = std::env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty());
        Self::at(named.map_or_else(usual, PathBuf::from))
    }

    /// The folder in which unsaved edits are kept, in case the editor crashes.
    pub fn recovery_folder(&self) -> PathBuf {
        self.folder.join("recovery")
    }

    /// Reads the file `name`, or returns `None` if there is none. A file that cannot be read is renamed, so that the
    /// user can still repair it.
    fn read_file<T>(&self, name: &str, read: impl FnOnce(&Path) -> Result<T>) -> Result<Option<T>> {
        let path = self.folder.join(name);
        path.exists().then(|| read(&path)).transpose().inspect_err(|_| {
            // If this fails, `write_file` still does not write over the file.
            let _ = self.put_aside(name);
        })
    }

    /// Writes the file `name`. If the old one does not parse as a `T`, it is renamed first: the user may have edited it
    /// since the editor started.
    fn write_file<T: Serialize + DeserializeOwned>(&self, name: &str, value: &T) -> Result<()> {
        let path = self.folder.join(name);
        if path.is_file() && ron_file::read::<T>(&path).is_err() {
            self.put_aside(name)?;
        }
        ron_file::write(&path, value)
    }

    /// Renames the file `name` to an unused name that ends in `.broken`.
    fn put_aside(&self, name: &str) -> Result<()> {
        let path = self.folder.join(name);
        std::fs::rename(&path, free_path(&self.folder, name, "broken"))
            .map_err(|cause| Error::io("rename", &path, cause))
    }

    pub fn settings(&self) -> Result<Option<Settings>> {
        self.read_file(SETTINGS, ron_file::read)
    }

    pub fn save_settings(&self, settings: &Settings) -> Result<()> {
        self.write_file(SETTINGS, settings)
    }

    pub fn last_layout(&self) -> Result<Option<Layout>> {
        self.read_file(LAST_LAYOUT, Layout::read)
    }

    pub fn save_last_layout(&self, layout: &Layout) -> Result<()> {
        self.write_file(LAST_LAYOUT, layout)
    }

    /// The window's last size in points, or `None` if that cannot be read, which is not worth a warning.
    pub fn window_size(&self) -> Option<[f32; 2]> {
        let Window { size: (width, height), .. } = ron_file::read(&self.folder.join(WINDOW)).ok()?;
        Some([width, height].map(f32::from))
    }

    pub fn save_window_size(&self, size: egui::Vec2) -> Result<()> {
        self.write_file(WINDOW, &Window { version: VERSION, size: (size.x as u16, size.y as u16) })
    }

    pub fn user_layouts(&self) -> Vec<Result<Layout>> {
        ron_file::list(&self.folder.join("layouts")).iter().map(|path| Layout::read(path)).collect()
    }

    /// Saves a layout and returns its path. It replaces only a layout of the same name: different names, such as "a b"
    /// and "a+b", can give one file name, which is then numbered.
    pub fn save_user_layout(&self, layout: &Layout) -> Result<PathBuf> {
        let folder = self.folder.join("layouts");
        let has_the_name = |path: &PathBuf| Layout::read(path).is_ok_and(|old| old.name == layout.name);
        let stem: String = layout.name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        let path = ron_file::list(&folder).into_iter().find(has_the_name);
        let path = path.unwrap_or_else(|| free_path(&folder, &stem, "ron"));
        ron_file::write(&path, layout).map(|()| path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_replaces_only_the_layout_of_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let config = ConfigFolder::at(folder.path());
        let half_written = folder.path().join("layouts/a_b.ron");
        std::fs::create_dir(folder.path().join("layouts")).unwrap();
        std::fs::write(&half_written, "Layout(root:").unwrap();
        for name in ["a b", "a+b", "a b"] {
            config.save_user_layout(&Layout::of(&Layout::default().to_tree(), name)).unwrap();
        }
        let names: Vec<String> = config.user_layouts().into_iter().flatten().map(|layout| layout.name).collect();
        assert_eq!(names, ["a b", "a+b"]);
        assert_eq!(std::fs::read_to_string(half_written).unwrap(), "Layout(root:");
    }

    #[test]
    fn every_file_that_cannot_be_read_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let config = ConfigFolder::at(folder.path());
        for text in ["first", "second"] {
            std::fs::write(folder.path().join(WINDOW), text).unwrap();
            config.save_window_size(egui::vec2(800.0, 600.0)).unwrap();
        }
        let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!([read("window.ron.broken"), read("window.ron-2.broken")], ["first", "second"]);
        assert_eq!(config.window_size(), Some([800.0, 600.0]));
    }
}
