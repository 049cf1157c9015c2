//! The editor: it draws the window, takes in the debugger's news, and carries out what the panels ask for.

use std::sync::Arc;
use std::time::Duration;

use egui::{Context, Margin, Ui, ViewportCommand};
use egui_tiles::Tree;

use super::desk::{Action, Desk, Focus, Leaving};
use super::dialogs::{self, Dialog};
use super::disk::FileWatch;
use super::document::{Document, Follow, Loaded, Source};
use super::filing::PendingSave;
use super::layout::{Layout, Pane};
use super::notices::{Level, Notices};
use super::panels::Panels;
use super::recovery::{self, Recovery};
use super::store::{Settings, Store, Theme};
use super::theme::{self, Palette};
use super::unapplied::Unapplied;
use super::{dock, menus, shortcuts, transport, trouble};
use crate::debugger::{Command, Debugger, Event, Moment, Options, Snapshot, View};
use crate::error::Result;
use crate::history::Journal;
use crate::scene::Scene;
use crate::sim::{Kinds, World};
use crate::threads;

/// What the debugger and the window system were last told, so that each hears only of changes.
#[derive(Default)]
struct Told {
    view: View,
    options: Option<Options>,
    scene: Option<Arc<Scene>>,
    title: String,
}

pub struct Editor {
    pub(super) ctx: Context,
    pub(super) kinds: Kinds,
    pub(super) document: Document,
    pub(super) debugger: Debugger,
    pub(super) options: Options,
    pub(super) focus: Focus,
    pub(super) unapplied: Unapplied,
    pub(super) panels: Panels,
    pub(super) tree: Tree<Pane>,
    pub(super) layouts: Vec<Layout>,
    pub(super) dialog: Option<Dialog>,
    pub(super) notices: Notices,
    pub(super) store: Store,
    pub(super) settings: Settings,
    pub(super) recovery: Recovery,
    pub(super) watch: Option<FileWatch>,
    pub(super) pending_save: Option<PendingSave>,
    pub(super) may_close: bool,
    /// Shown until a run's first snapshot comes, so that a restart does not flash.
    pub(super) snapshot: Arc<Snapshot>,
    saved_settings: Settings,
    told: Told,
}

/// Starts a run of `document` from `world`.
pub(super) fn start(ctx: &Context, document: &Document, world: World, options: &Options) -> Result<Debugger> {
    let recorded = document.recording.as_ref().map(|recording| recording.journal.clone());
    let (journal, ctx) = (recorded.unwrap_or_else(|| Journal::new(world.frame())), ctx.clone());
    // A request without a delay draws twice, which news does not need.
    let wake = move || ctx.request_repaint_after(Duration::from_nanos(1));
    Debugger::start(document.scene().clone(), world, journal, options, wake)
}

impl Editor {
    pub fn new(ctx: &Context, kinds: &Kinds, store: Store, loaded: Loaded, paused: bool) -> Result<Self> {
        theme::install(ctx);
        let mut notices = Notices::default();
        let mut warn = |what: &str, error| notices.tell(Level::Warning, &format!("{what}. {error}"));
        let settings = store.settings().map_err(|error| warn("The settings are back at their defaults", error));
        let settings = settings.ok().flatten().unwrap_or_default();
        let layout = store.last_layout().map_err(|error| warn("The default layout is used", error));
        let own = store.user_layouts().into_iter();
        let own = own.filter_map(|layout| layout.map_err(|error| warn("A layout cannot be read", error)).ok());
        let Loaded { document, world, damage } = loaded;
        let options = Options { keeps_checking: false, ..Options::default() };
        let mut editor = Self {
            ctx: ctx.clone(),
            kinds: kinds.clone(),
            debugger: start(ctx, &document, world, &options)?,
            document,
            options,
            focus: Focus::default(),
            unapplied: Unapplied::default(),
            panels: Panels::default(),
            tree: layout.ok().flatten().unwrap_or_default().to_tree(),
            layouts: Layout::built_in().chain(own).collect(),
            dialog: recovery::orphan(&store.recovery_folder()).map(Dialog::Recover),
            notices,
            saved_settings: settings.clone(),
            settings,
            recovery: Recovery::new(&store.recovery_folder()),
            store,
            watch: None,
            pending_save: None,
            may_close: false,
            snapshot: Arc::default(),
            told: Told::default(),
        };
        editor.apply_theme();
        editor.greet(damage.as_ref(), paused)?;
        Ok(editor)
    }

    /// Takes a new run in place of the old one.
    pub(super) fn replace_debugger(&mut self, debugger: Debugger) {
        self.debugger = debugger;
        self.focus.finding = None;
        self.focus.reads_at = None;
        self.debugger.send(Command::SetView(Box::new(self.told.view.clone())));
    }

    pub fn take_in_news(&mut self) {
        for event in self.debugger.poll() {
            match event {
                Event::Logged(line) => self.notices.write_output(&line),
                Event::Fault(frame, error) => self.notices.write(Level::Error, Some(frame), &error.to_string()),
                Event::Changed(frame, change) => {
                    if !self.document.note_change(frame, change) {
                        self.notices
                            .tell(Level::Note, "The scene does not list that by name, so only this run changes.");
                    }
                }
                Event::Refused(error) => self.notices.tell(Level::Error, &error.to_string()),
                Event::Saved(path) => self.note_saved(&path),
                Event::Note(text) => self.notices.tell(Level::Note, &text),
                Event::Warning(text) => self.notices.tell(Level::Warning, &text),
            }
        }
        if let Some(snapshot) = self.debugger.snapshot() {
            self.snapshot = snapshot.clone();
            self.unapplied.forget_applied(&snapshot.catalog);
        }
        if let Err(error) = self.finish_saving() {
            self.notices.tell(Level::Error, &error.to_string());
        }
        self.follow_the_file();
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let mut desk = Desk {
            snapshot: &self.snapshot,
            debugger: &self.debugger,
            document: &self.document,
            notices: &self.notices,
            options: &mut self.options,
            focus: &mut self.focus,
            unapplied: &mut self.unapplied,
            view: View::default(),
            actions: Vec::new(),
        };
        if self.dialog.is_none() {
            shortcuts::obey(ui, &mut desk, &mut self.panels);
        }
        let backdrop = egui::Frame::NONE.fill(Palette::of(ui).backdrop);
        let bars = backdrop.inner_margin(Margin { left: 5, right: 5, top: 3, bottom: 2 });
        egui::Panel::top("bars").frame(bars).show_separator_line(false).show(ui, |ui| {
            menus::show(ui, &mut desk, &mut self.settings, &self.layouts);
            transport::show(ui, &mut desk);
        });
        egui::CentralPanel::no_frame().frame(backdrop.inner_margin(4)).show(ui, |ui| {
            dock::show(ui, &mut self.tree, &mut self.panels, &mut desk);
        });
        self.panels.finish(ui, &mut desk);
        trouble::show(ui, &mut desk);
        dialogs::show(ui, &mut self.dialog, &mut desk);
        let Desk { view, mut actions, .. } = desk;
        self.notices.show(ui);
        actions.extend(self.window_actions());
        self.tell_debugger(view);
        for action in actions {
            if let Err(error) = self.carry_out(action) {
                self.notices.tell(Level::Error, &error.to_string());
            }
            ui.request_repaint();
        }
        self.keep_house();
    }

    /// What the window system asks for: opening a dropped file, or closing.
    fn window_actions(&self) -> Vec<Action> {
        let dropped = self.ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()));
        let closing = self.ctx.input(|input| input.viewport().close_requested()) && !self.may_close;
        if closing {
            self.ctx.send_viewport_cmd(ViewportCommand::CancelClose);
        }
        let leaving = dropped.map(|path| Leaving::Open(Source::File(path))).into_iter();
        leaving.chain(closing.then_some(Leaving::Quit)).map(Action::Leave).collect()
    }

    fn tell_debugger(&mut self, mut view: View) {
        view.selected.clone_from(&self.focus.selected);
        if view != self.told.view {
            self.told.view = view.clone();
            self.debugger.send(Command::SetView(Box::new(view)));
        }
        self.options.history_bytes = (self.settings.history_mb.max(1) as usize).saturating_mul(1 << 20);
        self.options.keeps_checking = self.settings.keeps_checking;
        if self.told.options.as_ref() != Some(&self.options) {
            self.told.options = Some(self.options.clone());
            self.debugger.send(Command::SetOptions(self.options.clone()));
        }
        let scene = self.document.scene();
        if self.told.scene.replace(scene.clone()).is_none_or(|told| !Arc::ptr_eq(&told, scene)) {
            self.debugger.send(Command::SetScene(scene.clone()));
        }
    }

    fn carry_out(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Send(command) => self.debugger.send(command),
            Action::GoToFrame(frame) => {
                self.debugger.send(Command::Seek(Moment::end_of(frame.min(self.debugger.history().last()))));
            }
            Action::ToggleRun => {
                self.debugger.send(if self.snapshot.is_paused() { Command::Run } else { Command::Pause });
            }
            Action::Restart => self.restart()?,
            Action::Undo | Action::Redo => {
                let undoing = matches!(action, Action::Undo);
                match if undoing { self.document.undo() } else { self.document.redo() } {
                    Some(Follow::Rewrite(edits)) if edits.is_empty() => {}
                    Some(Follow::Rewrite(edits)) if undoing => self.debugger.send(Command::Retract(edits)),
                    Some(Follow::Rewrite(edits)) => self.debugger.send(Command::Reinstate(edits)),
                    Some(Follow::Restart) => self.restart()?,
                    None => {}
                }
            }
            Action::EditScene(label, edits) => {
                if !self.document.edit_scene(label, edits) {
                    self.notices.tell(Level::Warning, "The scene has no place for that.");
                }
            }
            Action::Leave(leaving) if self.document.has_unsaved(&self.unapplied) => {
                self.dialog = Some(Dialog::Unsaved(leaving));
            }
            Action::Leave(leaving) | Action::Discard(leaving) => self.leave(leaving)?,
            Action::Browse(purpose) => self.browse(purpose),
            Action::Save(then) => self.save(then)?,
            Action::Write(purpose, path) => self.write(purpose, path)?,
            Action::Ask(dialog) => self.dialog = Some(dialog),
            Action::Reveal(pane) => dock::reveal(&mut self.tree, pane),
            Action::UseLayout(layout) => self.tree = layout.to_tree(),
            Action::SaveLayout(name) => self.save_layout(&name)?,
            Action::ForgetDraft(file) => recovery::forget(&file),
            Action::Notify(level, text) => self.notices.tell(level, &text),
        }
        Ok(())
    }

    /// A new thread takes over, so this also leaves behind one that is stuck.
    fn restart(&mut self) -> Result<()> {
        let runs = !self.snapshot.is_paused() && self.debugger.stuck().is_none();
        let world = threads::on_large_stack(|| self.document.scene().start())?;
        self.replace_debugger(start(&self.ctx, &self.document, world, &self.options)?);
        self.document.note_restart();
        if runs {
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

    fn keep_house(&mut self) {
        let mark = if self.document.has_unsaved(&self.unapplied) { " •" } else { "" };
        let title = format!("{}{mark} - tickscope", self.document.title);
        if title != self.told.title {
            self.told.title.clone_from(&title);
            self.ctx.send_viewport_cmd(ViewportCommand::Title(title));
        }
        let mut outcome = Ok(());
        if self.settings != self.saved_settings {
            self.saved_settings = self.settings.clone();
            self.apply_theme();
            outcome = self.store.save_settings(&self.settings);
        }
        if !self.may_close && self.ctx.dragged_id().is_none() {
            outcome = outcome.and(self.recovery.update(&self.ctx, &self.document, &self.unapplied));
        }
        if let Err(error) = outcome {
            self.notices.tell(Level::Warning, &error.to_string());
        }
        // A thread that is stuck sends no news, so the window must look for itself.
        if self.debugger.is_working() {
            self.ctx.request_repaint_after(Duration::from_millis(500));
        }
    }
}
