//! The editor's data: the document, layouts, settings, actions, dialogs and keyboard shortcuts, with the reading and
//! writing of their files. It draws nothing, and of the editor's other folders it may use only `ui`.

mod action;
mod config_folder;
mod document;
mod examples;
mod file_choice;
mod file_watch;
mod game_search;
mod layout;
pub mod naming;
pub mod pending_scripts;
pub mod recovery;
mod ron_file;
pub mod shortcuts;

pub use action::{Dialog, UiAction};
pub use config_folder::{ConfigFolder, Settings, Theme};
pub use document::{AfterUndo, Document, DocumentSource, Leaving, Loaded, file_name};
pub use examples::EXAMPLES;
pub use file_choice::{FileChoice, FilePurpose, folder_of};
pub use file_watch::FileWatch;
pub use game_search::{Found, GameSearch, WantedGame};
pub use layout::{Layout, Pane};
pub use naming::Naming;
pub use pending_scripts::{PendingScripts, code_line_title};
pub use recovery::Recovery;
pub use shortcuts::Shortcut;
