//! How far the user has come in choosing a file to open or to save.

use std::path::{Path, PathBuf};

use super::document::{Document, Leaving};

#[derive(Clone, Debug)]
pub enum FilePurpose {
    Open,
    /// With what to do once it is saved.
    SaveScene(Option<Leaving>),
    SaveMoment,
    SaveRecording,
    SaveRepro(Box<crate::debugger::Card>),
}

#[derive(Clone, Debug)]
pub struct FileChoice {
    pub purpose: FilePurpose,
    pub typed: String,
    /// What a bare name is in: the folder that the dialog opened on, or that was last clicked.
    pub folder: PathBuf,
    /// Why the last try led nowhere.
    pub complaint: Option<String>,
    /// The folder that was last listed, and the folders and RON files in it.
    pub listed: (PathBuf, Vec<String>),
    /// The text has been put there, and the field is yet to take the keyboard.
    pub fresh: bool,
}

pub fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

impl FileChoice {
    pub fn new(purpose: FilePurpose, document: &Document, frame: u64) -> Self {
        let beside = document.path.as_ref().and_then(|path| path.parent()).map(Path::to_owned);
        let folder = beside.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let stem = document.title.strip_suffix(".ron").unwrap_or(&document.title);
        let name = match &purpose {
            FilePurpose::Open => String::new(),
            FilePurpose::SaveScene(_) if document.recording.is_some() => format!("{stem}-scene.ron"),
            FilePurpose::SaveScene(_) => format!("{stem}.ron"),
            FilePurpose::SaveMoment => format!("{stem}-frame-{frame}.ron"),
            FilePurpose::SaveRecording => format!("{stem}-recording.ron"),
            FilePurpose::SaveRepro(finding) => format!("{stem}-{}.ron", finding.kind),
        };
        let typed = folder.join(name).display().to_string();
        Self { purpose, typed, folder, complaint: None, listed: Default::default(), fresh: true }
    }

    pub fn path(&self) -> PathBuf {
        let typed = self.typed.trim().trim_matches(['"', '\'']);
        let at_home = typed.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        at_home.unwrap_or_else(|| self.folder.join(typed))
    }

    pub fn put(&mut self, path: &Path) {
        self.typed = if path.is_dir() { path.join("") } else { path.to_owned() }.display().to_string();
        self.folder = folder_of(path).into();
        (self.fresh, self.complaint) = (true, None);
    }

    /// In characters: the part of the text that typing replaces, which is the name to save under.
    pub fn selection(&self) -> [usize; 2] {
        let name = self.typed.rfind(std::path::is_separator).map_or(0, |at| at + 1);
        let stem = self.typed.strip_suffix(".ron").filter(|_| !matches!(self.purpose, FilePurpose::Open));
        stem.map_or([self.typed.len(); 2], |stem| [name, stem.len()]).map(|at| self.typed[..at].chars().count())
    }
}
