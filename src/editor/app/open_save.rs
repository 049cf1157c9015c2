//! The editor's methods for opening and saving files, and for reloading the scene when another program changes it. They
//! run for the actions of the File menu and its dialogs. A *tuned* value is a field that was changed in the running
//! game but not in the scene that it starts from.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::ViewportCommand;

use super::editor::{Editor, PendingSave, start};
use crate::debugger::{CodeLine, Command, EditGroup, EditScope, Options};
use crate::editor::model::{
    Dialog, DocumentSource, FileChoice, FilePurpose, FileWatch, Layout, Leaving, Loaded, PendingScripts, recovery,
};
use crate::editor::panels::{PanelFocus, Panels};
use crate::editor::ui::Level;
use crate::error::{Error, Result};
use crate::scene::{Edit, Scene};

/// The edits that load the new or changed scripts of `new` into a run of `old`.
fn code_changes(old: &Scene, new: &Scene) -> Vec<Edit> {
    let helpers = (old.about.helpers != new.about.helpers).then(|| Edit::SetHelpers(new.about.helpers.clone()));
    let changed = new.about.scripts.iter().filter(|(kind, source)| old.about.scripts.get(*kind) != Some(source));
    let scripts = changed.map(|(kind, source)| Edit::SetScript { kind: kind.clone(), source: source.clone() });
    helpers.into_iter().chain(scripts).collect()
}

impl Editor {
    /// Sets up a newly opened document: shows its warnings, checks that a recording still replays the same, selects the
    /// first entity that has state, and runs unless `paused`.
    pub(super) fn begin_document(&mut self, warnings: &[Error], paused: bool) {
        for warning in warnings {
            self.notices.tell(Level::Warning, &warning.to_string());
        }
        if let Some(recording) = &self.document.recording {
            self.debugger.send(Command::Verify(std::sync::Arc::new(recording.clone())));
        }
        if let Some(path) = &self.document.path {
            self.settings.note_recent(path);
        }
        let entities = &self.document.scene().setup.entities;
        let first = entities.iter().find(|entity| !entity.state.is_empty());
        self.focus.selected =
            first.map(|first| if first.count > 1 { format!("{}#1", first.name).into() } else { first.name.clone() });
        if !paused {
            self.debugger.send(Command::Run);
        }
    }

    pub(super) fn quit(&mut self) {
        self.may_close = true;
        self.recovery.clear();
        self.ctx.send_viewport_cmd(ViewportCommand::Close);
    }

    /// Closes the open document to open another, attach or quit. It does not ask about unsaved changes.
    pub(super) fn leave(&mut self, leaving: Leaving) -> Result<()> {
        match leaving {
            Leaving::Open(source) => self.open_source(&source)?,
            Leaving::Attach(game) => self.open_source(&DocumentSource::Empty).map(|()| self.look_for_a_game(game))?,
            Leaving::Quit => self.quit(),
        }
        Ok(())
    }

    fn open_source(&mut self, source: &DocumentSource) -> Result<()> {
        // Nothing is dropped until the new scene is known to start.
        let Loaded { document, world, warnings } = Loaded::from(source, &self.kinds)?;
        let Options { history_bytes, keeps_checking, .. } = self.options;
        let options = Options { history_bytes, keeps_checking, ..Options::default() };
        self.replace_debugger(start(&self.ctx, &document, world, &options)?);
        self.document = document;
        self.options = options;
        self.focus = PanelFocus::default();
        self.panels = Panels::default();
        self.pending_scripts = PendingScripts::default();
        self.pending_save = None;
        self.attachment = None;
        self.notices.log.clear();
        self.declined_edits.clear();
        match source {
            DocumentSource::File(path) => self.settings.note_recent(path),
            DocumentSource::Draft(draft) => {
                self.pending_scripts = draft.pending_scripts.clone();
                let first = self.pending_scripts.kinds().next().cloned();
                if let Some(kind) = first {
                    self.open(CodeLine::Script(kind, 0));
                }
                // This editor writes its own draft before it deletes the recovered one, so a second crash loses
                // nothing.
                self.recovery.update(&self.ctx, &self.document, &self.pending_scripts)?;
                recovery::forget(&draft.file);
            }
            DocumentSource::Empty | DocumentSource::Example(_) => {}
        }
        self.begin_document(&warnings, matches!(source, DocumentSource::Empty));
        Ok(())
    }

    pub(super) fn browse(&mut self, purpose: FilePurpose) {
        let choice = FileChoice::new(purpose, &self.document, self.snapshot.position.moment.frame);
        self.dialog = Some(Dialog::Browse(Box::new(choice)));
    }

    /// Saves the scene to its own file, and then does `then`. It asks first if there is no file yet, or if another
    /// program has changed it.
    pub(super) fn save(&mut self, then: Option<Leaving>) -> Result<()> {
        match self.document.path.clone() {
            Some(path) if self.document.is_changed_on_disk() => self.dialog = Some(Dialog::ChangedOnDisk(path, then)),
            Some(path) => self.write(FilePurpose::SaveScene(then), path)?,
            None => self.browse(FilePurpose::SaveScene(then)),
        }
        Ok(())
    }

    /// Opens `path` or saves to it, as `purpose` says. Saving a scene takes several steps: the user is asked about
    /// fields that were changed only in the run, typed scripts are applied, and then `finish_saving` writes the file.
    pub(super) fn write(&mut self, purpose: FilePurpose, path: PathBuf) -> Result<()> {
        match purpose {
            FilePurpose::SaveScene(then)
                if self.document.tuned().iter().any(|(_, edit)| !self.declined_edits.contains(edit)) =>
            {
                self.dialog = Some(Dialog::KeepTuned(path, then));
            }
            FilePurpose::SaveScene(then) => {
                let scripts = &self.pending_scripts;
                for edit in scripts.kinds().filter_map(|kind| scripts.edit(&self.snapshot.game.outline, kind)) {
                    let change = EditGroup::new("the change to a script", vec![edit], EditScope::RunAndScene);
                    self.debugger.send(Command::Change(change));
                }
                self.pending_save = Some(PendingSave { path, then, asked: Instant::now() });
            }
            FilePurpose::Open => return self.open_source(&DocumentSource::File(path)),
            // The other files are made from the run's history, which is lost along with an attached game.
            _ if self.attachment.as_ref().is_some_and(|attachment| attachment.absence().is_some()) => {
                return Err(Error::input(
                    "the history was in the game's process; what its flight recorder has left opens with File > Open",
                ));
            }
            FilePurpose::SaveMoment if self.debugger.stuck.is_some() => {
                return Err(Error::game("this moment cannot be saved while the game is stuck, but a recording can"));
            }
            FilePurpose::SaveMoment => self.debugger.send(Command::SaveMoment(path)),
            FilePurpose::SaveRecording => self.debugger.send(Command::SaveRecording(path)),
            FilePurpose::SaveRepro(finding) => self.debugger.send(Command::SaveRepro(finding.number, path)),
        }
        Ok(())
    }

    /// Goes on with a save once the user has said whether the scene `keeps` the fields that were changed only in the
    /// run.
    pub(super) fn settle_tuned(&mut self, keeps: bool, path: PathBuf, then: Option<Leaving>) -> Result<()> {
        // They count as declined unless the scene takes them, so that `write` does not ask again.
        self.declined_edits = self.document.tuned().into_iter().map(|(_, edit)| edit.clone()).collect();
        if keeps && self.document.edit_scene("writing tuned values to the scene".into(), self.declined_edits.clone()) {
            self.declined_edits.clear();
        }
        self.write(FilePurpose::SaveScene(then), path)
    }

    /// Writes the scene that is waiting to be saved, once the debugger has handled every command or the wait times out.
    /// If a typed script could not be applied, the document stays open so that its text is not lost.
    pub(super) fn finish_saving(&mut self) -> Result<()> {
        /// The wait needs a limit because a run that is stuck never answers.
        const LONGEST_WAIT: Duration = Duration::from_secs(3);
        let is_due = |save: &mut PendingSave| self.debugger.is_current() || save.asked.elapsed() > LONGEST_WAIT;
        let Some(PendingSave { path, then, .. }) = self.pending_save.take_if(is_due) else { return Ok(()) };
        self.document.save(&path)?;
        self.note_saved(&path);
        let Some(kind) = self.pending_scripts.kinds().next().cloned() else {
            return then.map_or(Ok(()), |leaving| self.leave(leaving));
        };
        self.open(CodeLine::Script(kind, 0));
        self.notices
            .tell(Level::Warning, "The scene is saved without this script's new text, which could not be applied.");
        Ok(())
    }

    pub(super) fn note_saved(&mut self, path: &Path) {
        self.settings.note_recent(path);
        self.notices.tell(Level::Note, &format!("Saved {}", path.display()));
    }

    /// Reloads the open file if another program has saved it. Changed scripts go into the run at once. The rest of the
    /// scene is replaced only if the editor has no unsaved edits to it.
    pub(super) fn follow_the_file(&mut self) {
        const NOT_RELOADED: &str = "The file was not reloaded.";
        if self.watch.as_ref().map(|watch| &watch.path) != self.document.path.as_ref() {
            self.watch = self.document.path.as_ref().map(|path| FileWatch::new(path, &self.ctx));
        }
        let Some(watch) = self.watch.as_ref().filter(|watch| watch.take_change()) else { return };
        self.notices.withdraw(NOT_RELOADED);
        if !self.document.is_changed_on_disk() {
            return;
        }
        let newer = match Loaded::from(&DocumentSource::File(watch.path.clone()), &self.kinds) {
            Ok(loaded) => loaded.document,
            Err(error) => return self.notices.tell(Level::Error, &format!("{NOT_RELOADED} {error}")),
        };
        let old = self.document.saved().unwrap_or(self.document.scene());
        let edits = code_changes(old, newer.scene());
        let same_setup = old.setup == newer.scene().setup;
        let (level, text) = match (self.document.is_dirty(), same_setup) {
            (true, _) => {
                (Level::Warning, "has changed on disk. Its scripts are reloaded; saving will ask about the rest")
            }
            (false, true) => (Level::Note, "is reloaded, and the state is kept"),
            (false, false) => (Level::Note, "is reloaded. Its scripts run now, and the rest from the next restart"),
        };
        self.notices.tell(level, &format!("{} {text}.", self.document.title));
        if !self.document.is_dirty() {
            self.document.adopt(&newer);
        }
        if !edits.is_empty() {
            self.debugger.send(Command::Change(EditGroup::new("reloading the scripts", edits, EditScope::RunAndScene)));
        }
    }

    pub(super) fn save_layout(&mut self, name: &str) -> Result<()> {
        let path = self.config.save_user_layout(&Layout::of(&self.tree, name))?;
        self.layouts = Layout::built_in().chain(self.config.user_layouts().into_iter().flatten()).collect();
        self.notices.tell(Level::Note, &format!("Saved {}", path.display()));
        Ok(())
    }

    /// Saves the panel layout and the window's size for the next start.
    pub fn remember_layout(&self) {
        // The window is closing, so there is nowhere left to report a failure, and only the layout is lost.
        let _ = self.config.save_last_layout(&Layout::of(&self.tree, ""));
        let _ = self.config.save_window_size(self.ctx.content_rect().size() * self.ctx.zoom_factor());
    }
}
