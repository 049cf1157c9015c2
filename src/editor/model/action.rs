//! What a panel, a menu or a key can ask of the app, and the dialogs that ask the user in turn.

use std::path::PathBuf;

use super::document::{Draft, Leaving};
use super::file_choice::{FileChoice, FilePurpose};
use super::layout::{Layout, Pane};
use super::naming::Naming;
use crate::attach::Listening;
use crate::debugger::{Card, Command};
use crate::editor::ui::Level;
use crate::scene::Edit;

#[derive(Clone, Debug)]
pub enum Action {
    Send(Command),
    /// To the end of the nearest frame that is held.
    GoToFrame(u64),
    ToggleRun,
    Restart,
    Undo,
    Redo,
    /// Changes the scene and not the run.
    EditScene(String, Vec<Edit>),
    /// The same, and then runs from the start.
    ApplyAndRestart(String, Vec<Edit>),
    /// Adds or renames, with the name that was given.
    Name(Naming, String),
    RenameSelection,
    ToggleBookmark,
    Leave(Leaving),
    /// The same, without asking.
    Discard(Leaving),
    Browse(FilePurpose),
    /// Saves the scene where it came from, and then leaves, if that was asked for.
    Save(Option<Leaving>),
    /// Writes without asking, whatever is there.
    Write(FilePurpose, PathBuf),
    /// Saves the scene once it is settled whether the values tuned in this run are to be in it.
    SettleTuned {
        keeps: bool,
        path: PathBuf,
        then: Option<Leaving>,
    },
    Ask(Dialog),
    Reveal(Pane),
    UseLayout(Layout),
    SaveLayout(String),
    ForgetDraft(PathBuf),
    Notify(Level, String),
}

#[derive(Clone, Debug)]
pub enum Dialog {
    Browse(Box<FileChoice>),
    Unsaved(Leaving),
    Replace(FilePurpose, PathBuf),
    ChangedOnDisk(PathBuf, Option<Leaving>),
    Recover(Draft),
    /// With the reason, as far as it is typed.
    Intended(Box<Card>, String),
    NameLayout(String),
    ChooseGame(Vec<Listening>),
    Name(Naming, String),
    KeepTuned(PathBuf, Option<Leaving>),
    Help,
}
