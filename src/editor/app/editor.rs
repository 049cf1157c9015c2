//! The `Editor` holds all of the window's state. In each UI frame eframe calls `tick`, which takes in the debugger's
//! events and latest snapshot, and then `show`, which draws the panels and carries out the actions that they ask for.
//! The other files of this folder add methods for files, naming and attaching.
//!
//! The *scene* is what the game starts from, and the *run* is the game as the debugger plays it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Context, Margin, Ui, ViewportCommand};
use egui_tiles::Tree;

use super::attaching::Attachment;
use super::keys;
use crate::check::OtherPace;
use crate::debugger::{Command, Debugger, Event, Host, Moment, Options, RunSource, Snapshot, View};
use crate::editor::chrome::{banners, dialogs, dock, menus, transport};
use crate::editor::model::{
    AfterUndo, ConfigFolder, Dialog, Document, DocumentSource, FilePurpose, FileWatch, Layout, Leaving, Loaded, Pane,
    PendingScripts, Recovery, Settings, Theme, UiAction, recovery,
};
use crate::editor::panels::{AppContext, PanelFocus, Panels};
use crate::editor::ui::{Level, Notices, Palette, theme, widgets};
use crate::engine::{History, Journal, Simulation};
use crate::error::{Error, Result};
use crate::scene::{Edit, Scene};
use crate::sim::{Kinds, World, guarded};
use crate::threads;

/// What the debugger and the window system were last told, so that each hears only of changes.
#[derive(Default)]
struct LastSent {
    view: View,
    options: Option<Options>,
    scene: Option<Arc<Scene>>,
    title: String,
}

/// A save of the scene that is waiting for the debugger to apply the edits that were sent before it.
pub struct PendingSave {
    pub path: PathBuf,
    /// What to do once the scene is saved, such as quitting.
    pub then: Option<Leaving>,
    /// When the save was asked for, so that the wait can time out.
    pub asked: Instant,
}

/// The whole editor: the open scene, the debugger that runs it, and the state of the window.
pub struct Editor {
    pub ctx: Context,
    /// The entity and task types that the program has registered.
    pub kinds: Kinds,
    pub document: Document,
    pub debugger: Debugger,
    /// The debugger's options, such as pacing and breakpoints. Changes are sent at the end of each UI frame.
    pub options: Options,
    /// The selection, plots and other state that the panels share.
    pub focus: PanelFocus,
    pub pending_scripts: PendingScripts,
    pub panels: Panels,
    /// The present arrangement of the docked panels.
    pub tree: Tree<Pane>,
    /// The built-in and saved layouts that the View menu offers.
    pub layouts: Vec<Layout>,
    pub dialog: Option<Dialog>,
    pub notices: Notices,
    pub config: ConfigFolder,
    pub settings: Settings,
    pub recovery: Recovery,
    /// Watches the open file for saves by other programs.
    pub watch: Option<FileWatch>,
    pub pending_save: Option<PendingSave>,
    /// Set once quitting is decided, so that closing the window does not ask about unsaved changes again.
    pub may_close: bool,
    /// The folder in which running games put the sockets that the editor attaches to.
    pub sockets: PathBuf,
    /// Set while the editor is attached to a game, or is looking for one.
    pub attachment: Option<Attachment>,
    /// Field changes made only in the run that the user chose not to save. Saving does not ask about them again.
    pub declined_edits: Vec<Edit>,
    /// The debugger's latest report of the game, which is all that the panels see of it. After a restart the old one
    /// stays until a new one comes, so that the window does not flash.
    pub snapshot: Arc<Snapshot>,
    /// The settings as they were last read or written, to tell when they need saving.
    saved_settings: Settings,
    last_sent: LastSent,
}

/// Starts a debugger thread that runs `document` from `world`. A recording's frames become the run's history.
pub(super) fn start(ctx: &Context, document: &Document, world: World, options: &Options) -> Result<Debugger> {
    let recorded = document.recording.as_ref().map(|recording| recording.journal.clone());
    let journal = recorded.unwrap_or_else(|| Journal::new(world.frame()));
    let ctx = ctx.clone();
    // egui draws twice for a request without a delay, and once is enough to show a new snapshot.
    let wake = move || ctx.request_repaint_after(Duration::from_nanos(1));
    let world = Simulation::new(world);
    let history = guarded(|| History::with_journal(&world, journal, options.history_bytes))?;
    Host::start(document.scene().clone(), (world, history), options, RunSource::Document, wake).map(Debugger::new)
}

impl Editor {
    /// Reads the user's settings and layouts, and starts running `loaded`. Offers to recover edits left by a crash.
    pub fn new(ctx: &Context, kinds: &Kinds, config: ConfigFolder, loaded: Loaded, paused: bool) -> Result<Self> {
        theme::install(ctx);
        let mut notices = Notices::default();
        let mut warn = |what: &str, error| notices.tell(Level::Warning, &format!("{what}. {error}"));
        let settings = config.settings().map_err(|error| warn("The settings are back at their defaults", error));
        let settings = settings.ok().flatten().unwrap_or_default();
        let layout = config.last_layout().map_err(|error| warn("The default layout is used", error));
        let saved = config.user_layouts().into_iter();
        let saved = saved.filter_map(|layout| layout.map_err(|error| warn("A layout cannot be read", error)).ok());
        let Loaded { document, world, warnings } = loaded;
        // The first UI frame switches background checks on, if the settings ask for them.
        let options = Options { keeps_checking: false, ..Options::default() };
        let mut editor = Self {
            ctx: ctx.clone(),
            kinds: kinds.clone(),
            debugger: start(ctx, &document, world, &options)?,
            document,
            options,
            focus: PanelFocus::default(),
            pending_scripts: PendingScripts::default(),
            panels: Panels::default(),
            tree: layout.ok().flatten().unwrap_or_default().to_tree(),
            layouts: Layout::built_in().chain(saved).collect(),
            dialog: recovery::orphan(&config.recovery_folder()).map(Dialog::Recover),
            notices,
            saved_settings: settings.clone(),
            settings,
            recovery: Recovery::new(&config.recovery_folder()),
            config,
            watch: None,
            pending_save: None,
            may_close: false,
            sockets: crate::attach::folder_of_user(),
            attachment: None,
            declined_edits: Vec::new(),
            snapshot: Arc::default(),
            last_sent: LastSent::default(),
        };
        editor.apply_theme();
        editor.begin_document(&warnings, paused);
        Ok(editor)
    }

    /// Switches to a new run, and forgets what referred to the old one, such as the selected bug report.
    pub(super) fn replace_debugger(&mut self, debugger: Debugger) {
        self.debugger = debugger;
        self.last_sent.options = None;
        self.focus.finding = None;
        self.focus.pace = None;
        self.focus.reads_at = None;
        self.debugger.send(Command::SetView(Box::new(self.last_sent.view.clone())));
    }

    /// Handles the debugger's events and takes its latest snapshot. Then it finishes any waiting save, reloads the file
    /// if it has changed, and keeps up the connection to an attached game.
    pub fn poll_debugger(&mut self) {
        for event in self.debugger.poll() {
            match event {
                Event::Logged(line) => self.notices.write_output(&line),
                Event::Fault(frame, error) => self.notices.write(Level::Error, Some(frame), &error),
                Event::Changed(frame, change) => {
                    if !self.document.note_change(frame, change) {
                        self.notices
                            .tell(Level::Note, "The scene does not list that by name, so only this run changes.");
                    }
                }
                Event::Refused(error) => self.notices.tell(Level::Error, &error),
                Event::Gone(why) => self.lose_the_game(&why),
                Event::Saved(path) => self.note_saved(&path),
                Event::Note(text) => self.notices.tell(Level::Note, &text),
                Event::Warning(text) => self.notices.tell(Level::Warning, &text),
            }
        }
        if let Some(snapshot) = self.debugger.snapshot() {
            self.snapshot = snapshot.clone();
            self.pending_scripts.forget_applied(&snapshot.game.outline);
        }
        if let Err(error) = self.finish_saving() {
            self.notices.tell(Level::Error, &error.to_string());
        }
        self.follow_the_file();
        self.keep_attached();
    }

    /// Draws one UI frame, and then carries out the actions that its keys, menus and panels asked for.
    pub fn show(&mut self, ui: &mut Ui) {
        let mut app = AppContext {
            snapshot: &self.snapshot,
            debugger: &self.debugger,
            document: &self.document,
            notices: &self.notices,
            absence: self.attachment.as_ref().and_then(Attachment::absence),
            options: &mut self.options,
            focus: &mut self.focus,
            pending_scripts: &mut self.pending_scripts,
            view: View::default(),
            actions: Vec::new(),
        };
        if self.dialog.is_none() {
            keys::dispatch(ui, &mut app, &mut self.panels);
        }
        let backdrop = egui::Frame::NONE.fill(Palette::of(ui).backdrop);
        let bars = backdrop.inner_margin(Margin { left: 5, right: 5, top: 3, bottom: 2 });
        egui::Panel::top("bars").frame(bars).show_separator_line(false).show(ui, |ui| {
            menus::show(ui, &mut app, &mut self.settings, &self.layouts);
            transport::show(ui, &mut app);
        });
        egui::CentralPanel::no_frame().frame(backdrop.inner_margin(4)).show(ui, |ui| {
            dock::show(ui, &mut self.tree, &mut self.panels, &mut app);
        });
        self.panels.finish(ui, &mut app);
        banners::show(ui, &mut app, dock::floor(&self.tree, ui.content_rect()));
        dialogs::show(ui, &mut self.dialog, &mut app);
        let AppContext { view, mut actions, .. } = app;
        self.notices.show(ui, dock::quiet_corner(&self.tree, ui.content_rect()));
        let dropped = self.ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()));
        actions.extend(dropped.map(|path| UiAction::open(DocumentSource::File(path))));
        self.tell_debugger(view);
        for action in actions {
            if let Err(error) = self.carry_out(action) {
                self.notices.tell(Level::Error, &error.to_string());
            }
            ui.request_repaint();
        }
        self.sync_title_and_config();
    }

    /// Takes in the debugger's events and handles a request to close the window. eframe calls this even while the
    /// window is covered or minimised, when it does not call [`Self::show`].
    pub fn tick(&mut self) {
        self.poll_debugger();
        if self.ctx.input(|input| input.viewport().close_requested()) && !self.may_close {
            if self.document.has_unsaved(&self.pending_scripts) {
                self.dialog = Some(Dialog::Unsaved(Leaving::Quit));
                self.ctx.send_viewport_cmd(ViewportCommand::CancelClose);
                self.ctx.send_viewport_cmd(ViewportCommand::Minimized(false));
                self.ctx.send_viewport_cmd(ViewportCommand::Focus);
            } else {
                self.quit();
            }
        }
    }

    /// Sends the debugger the view (the data that the visible panels need), the options and the scene, each only if it
    /// has changed.
    fn tell_debugger(&mut self, mut view: View) {
        view.selected.clone_from(&self.focus.selected);
        if view != self.last_sent.view {
            self.last_sent.view = view.clone();
            self.debugger.send(Command::SetView(Box::new(view)));
        }
        self.options.history_bytes = (self.settings.history_mb.max(1) as usize).saturating_mul(1 << 20);
        self.options.keeps_checking = self.settings.keeps_checking;
        if self.last_sent.options.as_ref() != Some(&self.options) {
            self.last_sent.options = Some(self.options.clone());
            self.debugger.send(Command::SetOptions(self.options.clone()));
        }
        let scene = self.document.scene();
        if self.last_sent.scene.replace(scene.clone()).is_none_or(|old| !Arc::ptr_eq(&old, scene)) {
            self.debugger.send(Command::SetScene(scene.clone()));
        }
    }

    fn carry_out(&mut self, action: UiAction) -> Result<()> {
        match action {
            UiAction::Restart | UiAction::ApplyAndRestart(..) | UiAction::RenameSelection
                if self.document.is_attached =>
            {
                return Err(Error::input(
                    "an attached game starts from its own code; start it again, and the editor attaches to it",
                ));
            }
            UiAction::Save { .. } | UiAction::Browse(FilePurpose::SaveScene(_)) if self.document.is_attached => {
                return Err(Error::input(
                    "an attached game's scene is not the editor's to save; save this moment or a recording instead",
                ));
            }
            UiAction::Send(command) => self.debugger.send(command),
            UiAction::GoToFrame(frame) => {
                self.debugger.send(Command::Seek(Moment::end_of(frame.min(self.debugger.history.last()))));
            }
            UiAction::ToggleRun => {
                self.debugger.send(if self.snapshot.is_paused() { Command::Run } else { Command::Pause });
            }
            UiAction::Restart => self.restart()?,
            UiAction::Undo | UiAction::Redo => {
                let undoing = matches!(action, UiAction::Undo);
                match if undoing { self.document.undo() } else { self.document.redo() } {
                    Some(AfterUndo::Rewrite(edits)) if edits.is_empty() => {}
                    Some(AfterUndo::Rewrite(edits)) if undoing => self.debugger.send(Command::Retract(edits)),
                    Some(AfterUndo::Rewrite(edits)) => self.debugger.send(Command::Reinstate(edits)),
                    Some(AfterUndo::Restart) => self.restart()?,
                    None => {}
                }
            }
            UiAction::EditScene(label, edits) => {
                if !self.document.edit_scene(label, edits) {
                    self.notices.tell(Level::Warning, "The scene has no place for that.");
                }
            }
            UiAction::ApplyAndRestart(label, edits) => self.apply_and_restart(label, edits)?,
            UiAction::Name(naming, name) => self.name(naming, &name)?,
            UiAction::RenameSelection => self.ask_to_rename()?,
            UiAction::ToggleBookmark => widgets::toggle(&mut self.focus.bookmarks, self.snapshot.frame()),
            UiAction::SettleTuned { keeps, path, then } => self.settle_tuned(keeps, path, then)?,
            UiAction::Leave(leaving) if self.document.has_unsaved(&self.pending_scripts) => {
                self.dialog = Some(Dialog::Unsaved(leaving));
            }
            UiAction::Leave(leaving) | UiAction::Discard(leaving) => self.leave(leaving)?,
            UiAction::Browse(purpose) => self.browse(purpose),
            UiAction::Save { then } => self.save(then)?,
            UiAction::Write(purpose, path) => self.write(purpose, path)?,
            UiAction::OpenDialog(dialog) => self.dialog = Some(dialog),
            UiAction::Reveal(pane) => dock::reveal(&mut self.tree, pane),
            UiAction::UseLayout(layout) => self.tree = layout.to_tree(),
            UiAction::SaveLayout(name) => self.save_layout(&name)?,
            UiAction::ForgetDraft(file) => recovery::forget(&file),
            UiAction::Notify(level, text) => self.notices.tell(level, &text),
        }
        Ok(())
    }

    /// Edits the scene and runs it from the start. If a second run at another frame rate was being shown, it is shown
    /// again, so that the user can see whether the edit has fixed the difference.
    fn apply_and_restart(&mut self, label: String, edits: Vec<Edit>) -> Result<()> {
        if !self.document.edit_scene(label, edits) {
            return Err(Error::input("the scene does not list all of that by name, so a restart would lose it"));
        }
        let shown = self.focus.pace.take();
        self.restart()?;
        self.focus.pace = shown.map(|(pace, last)| (OtherPace { start: self.document.first_frame(), ..pace }, last));
        self.debugger.send(self.focus.pace.clone().map_or(Command::Run, |(pace, last)| Command::ShowPace(pace, last)));
        Ok(())
    }

    /// Starts the scene again on a new debugger thread. That works even if the old thread is stuck in game code.
    pub(super) fn restart(&mut self) -> Result<()> {
        let was_running = !self.snapshot.is_paused() && self.debugger.stuck.is_none();
        let world = threads::on_large_stack(|| self.document.scene().start())?;
        self.replace_debugger(start(&self.ctx, &self.document, world, &self.options)?);
        self.document.note_restart();
        if was_running {
            self.debugger.send(Command::Run);
        }
        Ok(())
    }

    fn apply_theme(&self) {
        self.ctx.set_theme(match self.settings.theme {
            Theme::Dark => egui::ThemePreference::Dark,
            Theme::Light => egui::ThemePreference::Light,
            Theme::System => egui::ThemePreference::System,
        });
    }

    /// Brings the window's title, the settings file and the crash recovery draft up to date.
    fn sync_title_and_config(&mut self) {
        let mark = if self.document.has_unsaved(&self.pending_scripts) { " •" } else { "" };
        let title = format!("{}{mark} - tickscope", self.document.title);
        if title != self.last_sent.title {
            self.last_sent.title.clone_from(&title);
            self.ctx.send_viewport_cmd(ViewportCommand::Title(title));
        }
        let mut outcome = Ok(());
        if self.settings != self.saved_settings {
            self.saved_settings = self.settings.clone();
            self.apply_theme();
            outcome = self.config.save_settings(&self.settings);
        }
        // A drag may change the scene in every frame, so the draft waits until it ends.
        if !self.may_close && self.ctx.dragged_id().is_none() {
            outcome = outcome.and(self.recovery.update(&self.ctx, &self.document, &self.pending_scripts));
        }
        if let Err(error) = outcome {
            self.notices.tell(Level::Warning, &error.to_string());
        }
        // A stuck thread sends no events, so the window must wake by itself to notice the hang.
        if self.debugger.is_working() {
            self.ctx.request_repaint_after(Duration::from_millis(500));
        }
    }
}
