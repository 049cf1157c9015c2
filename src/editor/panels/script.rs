//! The Script panel shows the game's code. The script of a *kind* (a type of entity or task) can be edited, stepped
//! through by line, and applied to the running game with its state kept. Rust source opens read-only, when the user
//! follows a link from a field's write, a finding (a reported bug) or an error.

use egui::{Button, Id, Key, Modifiers, RichText, ScrollArea, Ui, vec2};

use super::code_view::{self, Marks, TypingAids};
use super::completion;
use super::context::AppContext;
use super::find::Find;
use super::source_file::SourceFile;
use crate::debugger::{CodeLine, Condition, Fault, HELPERS, Moment, NextLine};
use crate::editor::model::{Dialog, Naming, UiAction, pending_scripts, shortcuts};
use crate::editor::ui::{Palette, paint, theme, widgets};
use crate::error::Error;
use crate::value::Name;

#[derive(Default)]
pub struct ScriptPanel {
    /// The kind whose script is shown.
    open: Option<Name>,
    /// A Rust source file. While there is one, it is shown in place of the script.
    file: Option<SourceFile>,
    /// The line that was last opened, and whether it is yet to be scrolled to.
    opened: Option<(CodeLine, bool)>,
    /// The selection that the panel last followed, so that it switches script only when the selection changes.
    followed: Option<Name>,
    /// The moment at which the run is stopped inside a script, so that each stop opens its line only once.
    stop: Option<Moment>,
    /// The kind and the text that were last compiled, with any error, so that unchanged text is not compiled again.
    compiled: Option<(Name, String, Option<Error>)>,
    find: Find,
    typing: TypingAids,
}

/// A button that opens the line of `fault`, if it has one.
pub fn link_to_fault(ui: &mut Ui, app: &mut AppContext, fault: &Fault) {
    if let Some(line_of_code) = &fault.line_of_code
        && ui.button("Show the line").clicked()
    {
        app.open(line_of_code.clone());
    }
}

/// Draws the Apply, Revert, Rename and line step buttons for the script of `kind`, and handles the keys that apply and
/// rename.
fn buttons(ui: &mut Ui, app: &mut AppContext, kind: &Name, compiles: bool) {
    const LABEL: &str = "the change to a script";
    let is_typed = app.pending_scripts.text(kind).is_some();
    let mut button = |label: &str, help: &str| {
        let button = ui.add_enabled(is_typed && compiles, Button::new(label));
        button.accessible_name(label.replace("Apply", "Apply script")).on_hover_text(help).clicked()
    };
    let applies = button("Apply", "Reload the code and keep the state (Ctrl+Enter)");
    let restarts = !app.document.is_attached
        && button("Apply and restart", "Run from the start with this code (Ctrl+Shift+Enter)");
    let pressed = |modifiers: Modifiers| ui.input_mut(|input| input.consume_key(modifiers, Key::Enter));
    let restarts = restarts || pressed(Modifiers::COMMAND | Modifiers::SHIFT);
    let applies = applies || pressed(Modifiers::COMMAND);
    match (restarts || applies).then(|| app.pending_scripts.edit(app.outline(), kind)).flatten() {
        Some(edit) if restarts => app.act(UiAction::ApplyAndRestart(LABEL.into(), vec![edit])),
        Some(edit) => app.change(LABEL, edit),
        None => {}
    }
    if ui.add_enabled(is_typed, Button::new("Revert")).clicked() {
        app.pending_scripts.revert(kind);
    }
    if !app.document.is_attached {
        let is_pressed = ui.memory(|memory| memory.has_focus(text_id(kind)))
            && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::F2));
        let rename = ui.add_enabled(kind != HELPERS, Button::new("Rename…")).accessible_name("Rename the kind");
        if rename.clicked() || (is_pressed && rename.enabled()) {
            let naming = Naming::Rename { from: kind.clone(), is_kind: true };
            app.act(UiAction::OpenDialog(Dialog::Name(naming, kind.to_string())));
        }
    }
    for (glyph, step) in ["◀ Line", "Line ▶"].into_iter().zip(&shortcuts::LINE_STEPS) {
        app.shortcut_button(ui, Button::new(glyph), step.label, step);
    }
}

fn text_id(kind: &str) -> Id {
    Id::unique(("script", kind))
}

/// Lists the local variables at the line where the run has stopped.
fn locals(ui: &mut Ui, next: &NextLine) {
    let colors = Palette::of(ui);
    ui.add(egui::Label::new(RichText::new(format!("In {}", next.who)).color(colors.amber)).truncate());
    ui.spacing_mut().item_spacing.y = 0.0;
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        for (index, (name, value)) in next.locals.iter().enumerate() {
            let row = widgets::row(ui, index, &format!("Local {name} = {value}"), false);
            let rect = row.rect.shrink2(vec2(3.0, 0.0)).with_max_x(row.rect.right() - 8.0);
            let [weak, plain] = [colors.weak, colors.text].map(|color| (theme::SMALL_MONO, color));
            let name = paint::left(ui.painter(), rect.left_center(), name, weak, rect.width() * 0.6);
            paint::right(ui.painter(), rect.right_center(), value, plain, rect.right() - name.right() - 6.0);
            row.on_hover_text(value);
        }
    });
}

impl ScriptPanel {
    /// Opens the line at which the run has stopped, whether or not the panel is in sight.
    pub fn follow_the_run(&mut self, app: &mut AppContext) {
        let stop = app.snapshot.position.next_line.as_ref().map(|_| app.snapshot.position.moment);
        if std::mem::replace(&mut self.stop, stop) != stop {
            self.opened = None;
            app.snapshot.position.next_line.iter().for_each(|next| app.open(next.line_of_code.clone()));
        }
    }

    /// Switches to a line that was asked for, or else to the script of a new selection.
    fn choose_what_to_show(&mut self, app: &mut AppContext) {
        if let Some(line_of_code) = app.focus.line_of_code.take() {
            self.followed.clone_from(&app.focus.selected);
            match &line_of_code {
                CodeLine::Script(kind, _) => {
                    self.open = Some(kind.clone());
                    self.file = None;
                }
                CodeLine::File(place) => self.file = Some(SourceFile::at(place.clone(), app.document.path.as_deref())),
            }
            self.opened = Some((line_of_code, true));
        } else if let Some(actor) = app.inspected().map(|it| &it.actor).filter(|actor| app.is_selected(&actor.name))
            && self.followed.replace(actor.name.clone()) != self.followed
            && app.outline().scripts().any(|(kind, _)| *kind == actor.kind)
        {
            self.open = Some(actor.kind.clone());
            self.file = None;
            self.opened = None;
        }
    }

    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        self.choose_what_to_show(app);
        let mut kinds: Vec<Name> = app.outline().scripts().map(|(kind, _)| kind.clone()).collect();
        // Typed text stays reachable even if its kind has gone, as after an undo. `HELPERS` stands for the functions
        // that all scripts share.
        let orphaned = app.pending_scripts.kinds().filter(|kind| *kind != HELPERS && !kinds.contains(kind));
        kinds.extend(orphaned.cloned().collect::<Vec<Name>>());
        if self.file.is_some() {
            return self.show_file(ui, !kinds.is_empty());
        }
        if kinds.is_empty() && app.pending_scripts.is_empty() {
            let hint = "This scene has no scripts. Add, in Tasks or Entities, starts a new one. Rust opens here from a write or a finding.";
            let without_scripts = "The game's code opens here, from a write or a finding.";
            return widgets::placeholder(ui, if app.abilities().edits_setup { hint } else { without_scripts });
        }
        kinds.push(HELPERS.into());
        let index = kinds.iter().position(|kind| self.open.as_ref() == Some(kind)).unwrap_or(0);
        let kind = &kinds[index];
        let typed = app.pending_scripts.text(kind).map(str::to_owned);
        let typed_error = typed.as_ref().and_then(|text| self.compile_error(app, kind, text));
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            self.chooser(ui, app, &kinds, index);
            buttons(ui, app, kind, typed_error.is_none());
        });
        self.show_script(ui, app, kind, typed, typed_error.as_ref());
    }

    /// Shows the open Rust file, read-only.
    fn show_file(&mut self, ui: &mut Ui, has_scripts: bool) {
        let Some(SourceFile { place, text }) = &self.file else { return };
        let header = ui.horizontal(|ui| {
            let leaves = has_scripts && ui.button("Back to the scripts").clicked();
            let title = format!("{}:{}, read-only", place.file, place.line);
            ui.add(egui::Label::new(RichText::new(title).weak()).truncate());
            leaves
        });
        match text {
            Err(error) => widgets::paragraph(ui, error.message(), &theme::BODY, Palette::of(ui).amber),
            Ok(text) => {
                let line = place.line.saturating_sub(1);
                let scroll_to = self.opened.take().map(|_| line);
                let found = self.find.show(ui, text);
                let marks = Marks { bands: vec![(line, Palette::of(ui).blue)], scroll_to, breakpoints: None, found };
                ScrollArea::both().id_salt(&place.file).auto_shrink(false).show(ui, |ui| {
                    let (output, _) = code_view::show(ui, text_id(&place.file), &mut text.as_str(), &marks, false);
                    egui::Response::clone(&output.response).accessible_name("Source text");
                });
            }
        }
        self.file.take_if(|_| header.inner);
    }

    /// Shows the script of `kind` for editing, with its breakpoints and marked lines. `typed` is its unapplied text, if
    /// there is any, and `typed_error` is the error from compiling that.
    fn show_script(
        &mut self,
        ui: &mut Ui,
        app: &mut AppContext,
        kind: &Name,
        typed: Option<String>,
        typed_error: Option<&Error>,
    ) {
        let snapshot = app.snapshot;
        let colors = Palette::of(ui);
        let is_typed = typed.is_some();
        let (applied, hidden_lines) = pending_scripts::applied(&snapshot.game.outline, kind);
        // This maps a line of the running script, counted from 1, to a line on screen, counted from 0. The panel hides
        // a leading blank line. Unapplied text may have moved the lines, so it gets no such marks.
        let line_of = |line_of_code: &CodeLine| match line_of_code {
            CodeLine::Script(script, line @ 1..) if script == kind && !is_typed => {
                Some((line - 1).saturating_sub(hidden_lines))
            }
            _ => None,
        };

        // One message is shown: a compile error, or else a runtime error in this script, or else the selected
        // finding's.
        let error_line = |error: &Error| error.place().map_or(0, |place| place.line.saturating_sub(1));
        let invalid = typed_error.map(|error| (error_line(error), error.message()));
        let mut faults = snapshot.status.fault.iter().chain(&snapshot.viewport.draw_fault);
        let failing = faults.find_map(|fault| Some((line_of(fault.line_of_code.as_ref()?)?, fault.message.as_str())));
        let finding = app.focus.finding.as_ref();
        let found = finding.and_then(|card| Some((line_of(card.line_of_code.as_ref()?)?, card.message.as_str())));
        let fault =
            invalid.or(failing).or(found).map(|(line, message)| (line, format!("Line {}: {message}", line + 1)));
        if let Some((_, message)) = &fault {
            egui::Panel::bottom("fault").frame(egui::Frame::NONE.inner_margin(3)).show(ui, |ui| {
                widgets::paragraph(ui, message, &theme::BODY, colors.red);
            });
        }
        if let Some(next) = &snapshot.position.next_line {
            let frame = egui::Frame::NONE.inner_margin(egui::Margin { left: 6, ..egui::Margin::ZERO });
            egui::Panel::right("locals").frame(frame).default_size(170.0).show(ui, |ui| locals(ui, next));
        }
        let opened = self.opened.as_ref().and_then(|(line_of_code, _)| line_of(line_of_code));
        let bands = [
            (snapshot.position.next_line.as_ref().and_then(|next| line_of(&next.line_of_code)), colors.amber),
            (fault.map(|(line, _)| line), colors.red),
            (opened, colors.blue),
        ];
        let breakpoints = app.options.breakpoints.iter().filter_map(|point| match &point.condition {
            Condition::Line(line_of_code, _) => line_of(line_of_code),
            _ => None,
        });
        let id = text_id(kind);
        let shown = typed.unwrap_or(applied);
        let marks = Marks {
            bands: bands.into_iter().filter_map(|(line, color)| Some((line?, color))).collect(),
            scroll_to: opened.filter(|_| self.opened.as_mut().is_some_and(|(_, is_new)| std::mem::take(is_new))),
            breakpoints: (!is_typed).then(|| breakpoints.collect()),
            found: self.find.show(ui, &shown),
        };
        let mut text = shown.clone();
        self.typing.before(ui, id, &mut text);
        ScrollArea::both().id_salt(kind).auto_shrink(false).show(ui, |ui| {
            let (output, clicked) = code_view::show(ui, id, &mut text, &marks, self.typing.has_offers());
            self.typing
                .after(ui, &output, &mut text, |text, at, is_asked| completion::offers(app, kind, text, at, is_asked));
            egui::Response::clone(&output.response).accessible_name("Script text");
            if let Some(line) = clicked {
                let line_of_code = CodeLine::Script(kind.clone(), line + 1 + hidden_lines);
                app.toggle_breakpoint(Condition::Line(line_of_code, line + 1));
            }
        });
        if text != shown {
            app.pending_scripts.set(kind, text);
            self.opened = None;
            ui.request_repaint();
        }
    }

    fn compile_error(&mut self, app: &AppContext, kind: &Name, text: &str) -> Option<Error> {
        self.compiled.take_if(|(old_kind, old_text, _)| old_kind != kind || old_text != text);
        let compile = || (kind.clone(), text.into(), pending_scripts::compile_error(app.outline(), kind, text));
        self.compiled.get_or_insert_with(compile).2.clone()
    }

    /// Draws the drop-down that chooses a script. A dot marks those with unapplied text.
    fn chooser(&mut self, ui: &mut Ui, app: &AppContext, kinds: &[Name], present: usize) {
        let title = |kind: &Name| {
            let mark = if app.pending_scripts.text(kind).is_some() { " •" } else { "" };
            format!("{}{mark}", if kind == HELPERS { "Shared helpers" } else { kind })
        };
        let titles: Vec<String> = kinds.iter().map(title).collect();
        let choices: Vec<(usize, &str)> = titles.iter().map(String::as_str).enumerate().collect();
        // A fixed width keeps the buttons beside it in place when the dot comes and goes.
        ui.spacing_mut().combo_width = 130.0;
        if let Some(chosen) = widgets::choice(ui, "Script to edit", present, &choices) {
            self.open = Some(kinds[chosen].clone());
        }
    }
}
