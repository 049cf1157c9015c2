//! A `UiAction` is a request from a panel, a menu or a key, which the editor carries out at the end of the UI frame. A
//! `Dialog` is a question that the editor asks the user; its answer is another action.

use std::path::PathBuf;

use super::document::{DocumentSource, Draft, Leaving};
use super::file_choice::{FileChoice, FilePurpose};
use super::layout::{Layout, Pane};
use super::naming::Naming;
use crate::attach::Listening;
use crate::debugger::{Command, FindingCard};
use crate::editor::ui::Level;
use crate::scene::Edit;

#[derive(Clone, Debug)]
pub enum UiAction {
    /// Passes a command to the debugger.
    Send(Command),
    /// Goes to the end of this frame, or of the nearest one that the history holds.
    GoToFrame(u64),
    ToggleRun,
    Restart,
    Undo,
    Redo,
    /// Changes the scene but not the run. The string is the label for undo.
    EditScene(String, Vec<Edit>),
    /// Changes the scene as `EditScene` does, and then runs it from the start.
    ApplyAndRestart(String, Vec<Edit>),
    /// Adds or renames something, with the name that the user typed.
    Name(Naming, String),
    RenameSelection,
    ToggleBookmark,
    /// Closes the document, asking first if it has unsaved changes.
    Leave(Leaving),
    /// Closes the document without asking.
    Discard(Leaving),
    /// Opens the file browser.
    Browse(FilePurpose),
    /// Saves the scene to its own file, and then closes the document if that was asked for.
    Save(Option<Leaving>),
    /// Saves to this path without asking whether to replace a file that is there.
    Write(FilePurpose, PathBuf),
    /// Goes on with a save, once the user has said whether the scene `keeps` the fields changed only in the run.
    SettleTuned {
        keeps: bool,
        path: PathBuf,
        then: Option<Leaving>,
    },
    Ask(Dialog),
    /// Brings a panel to the front, opening it if it is closed.
    Reveal(Pane),
    UseLayout(Layout),
    SaveLayout(String),
    /// Deletes this crash recovery draft.
    ForgetDraft(PathBuf),
    Notify(Level, String),
}

impl From<Command> for UiAction {
    fn from(command: Command) -> Self {
        Self::Send(command)
    }
}

impl UiAction {
    /// Opens another document, after asking about any unsaved changes to this one.
    pub fn open(source: DocumentSource) -> Self {
        Self::Leave(Leaving::Open(source))
    }
}

#[derive(Clone, Debug)]
pub enum Dialog {
    Browse(Box<FileChoice>),
    /// Asks whether to save before closing the document.
    Unsaved(Leaving),
    /// Asks whether to overwrite an existing file.
    Replace(FilePurpose, PathBuf),
    /// Asks what to do when saving over a file that another program has changed.
    ChangedOnDisk(PathBuf, Option<Leaving>),
    /// Offers the unsaved edits that a crashed editor left.
    Recover(Draft),
    /// Asks why a finding is intended. The string is the reason typed so far.
    Intended(Box<FindingCard>, String),
    NameLayout(String),
    ChooseGame(Vec<Listening>),
    /// Asks for a name. The string is the name typed so far.
    Name(Naming, String),
    /// Asks whether a save should include the fields that were changed only in the run.
    KeepTuned(PathBuf, Option<Leaving>),
    Help,
}
