//! Holds the state of the file browser dialog, which `chrome::file_browser` draws: why a file is wanted, and the path
//! that is typed so far.

use std::path::{Path, PathBuf};

use super::document::{Document, Leaving};

/// Why a file is being chosen.
#[derive(Clone, Debug)]
pub enum FilePurpose {
    Open,
    /// Saves the scene, and then closes the document if that was asked for.
    SaveScene(Option<Leaving>),
    /// Saves the game's whole state at the current frame, like a save game.
    SaveMoment,
    /// Saves the dt and the input of every frame, so that the run can be replayed.
    SaveRecording,
    /// Saves the shortest recording that reproduces this finding (a bug that a check has reported).
    SaveRepro(Box<crate::debugger::FindingCard>),
}

#[derive(Clone, Debug)]
pub struct FileChoice {
    pub purpose: FilePurpose,
    pub typed: String,
    /// The folder that a relative path is resolved in: the one that the dialog opened on, or that was last clicked.
    pub folder: PathBuf,
    /// Why the last choice was refused, to show to the user.
    pub refusal: Option<String>,
    /// The folder that was last listed, and the folders and RON files in it.
    pub listed: (PathBuf, Vec<String>),
    /// Whether the text field should take the keyboard focus and reset its selection when it is next drawn.
    pub needs_focus: bool,
}

/// `path` itself if it is a folder, or else its parent.
pub fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

impl FileChoice {
    /// Starts in the document's folder, or else the working folder, with a suggested file name for saving.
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
        Self { purpose, typed, folder, refusal: None, listed: Default::default(), needs_focus: true }
    }

    /// The path that the typed text means, with surrounding quotes removed and `~/` expanded.
    pub fn path(&self) -> PathBuf {
        let typed = self.typed.trim().trim_matches(['"', '\'']);
        let at_home = typed.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        at_home.unwrap_or_else(|| self.folder.join(typed))
    }

    /// Replaces the typed text with `path`, and moves to its folder.
    pub fn put(&mut self, path: &Path) {
        self.typed = if path.is_dir() { path.join("") } else { path.to_owned() }.display().to_string();
        self.folder = folder_of(path).into();
        self.needs_focus = true;
        self.refusal = None;
    }

    /// The range of characters to select in the text field. When saving, that is the file's name without `.ron`, so
    /// that typing replaces it. Otherwise it is an empty range at the end.
    pub fn selection(&self) -> [usize; 2] {
        let name = self.typed.rfind(std::path::is_separator).map_or(0, |at| at + 1);
        let stem = self.typed.strip_suffix(".ron").filter(|_| !matches!(self.purpose, FilePurpose::Open));
        stem.map_or([self.typed.len(); 2], |stem| [name, stem.len()]).map(|at| self.typed[..at].chars().count())
    }
}
