//! A `UiAction` is a request from a panel, a menu or a key. Drawing code only borrows the editor's state, so it queues
//! these, and the editor carries them out at the end of the UI frame. A `Dialog` is a question that the editor asks the
//! user; its answer is another action.
//!
//! The *scene* is what the game starts from, and the *document* is the open scene with its file. The *run* is the game
//! as it is being played.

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
    /// Saves the scene to its own file. `then` is what the user was doing when asked to save, such as quitting.
    Save {
        then: Option<Leaving>,
    },
    /// Saves to this path without asking whether to replace a file that is there.
    Write(FilePurpose, PathBuf),
    /// Resumes a save, once the user has said whether the scene `keeps` the *tuned* fields: those edited only in the
    /// run.
    SettleTuned {
        keeps: bool,
        path: PathBuf,
        then: Option<Leaving>,
    },
    OpenDialog(Dialog),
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
    /// Asks why a finding (a bug that a check has reported) is intended. The string is the reason typed so far.
    Intended(Box<FindingCard>, String),
    /// Asks for a name under which to save the arrangement of the panels.
    NameLayout(String),
    /// Asks which of several running games to attach to.
    ChooseGame(Vec<Listening>),
    /// Asks for a name. The string is the name typed so far.
    Name(Naming, String),
    /// Asks whether a save should include the fields that were changed only in the run.
    KeepTuned(PathBuf, Option<Leaving>),
    /// Lists the keyboard shortcuts and the mouse gestures.
    Help,
}
