//! The scripts: read, edit, and reload with the state kept.

use egui::{Align2, Button, Key, Modifiers, Rect, ScrollArea, TextEdit, Ui, pos2, vec2};

use super::context::AppContext;
use super::highlight::highlight;
use crate::debugger::Snapshot;
use crate::editor::model::{HELPERS, pending_scripts};
use crate::editor::ui::{Palette, theme, widgets};
use crate::error::{Error, Place};
use crate::scene::Edit;
use crate::value::Name;

const GUTTER: f32 = 30.0;

#[derive(Default)]
pub struct Script {
    open: Option<Name>,
    /// The kind and the text that were last compiled, and why that failed.
    compiled: Option<(Name, String, Option<Error>)>,
    /// The line that was last scrolled to.
    revealed: Option<(Name, usize)>,
}

/// The script that holds `place`, and the line there, from 0. In a string with escapes, all lines have one place.
pub fn script_at(snapshot: &Snapshot, place: &Place) -> Option<(Name, Option<usize>)> {
    snapshot.catalog.scripts().find_map(|(kind, script)| {
        let is_there =
            |line: &usize| script.place(line + 1).is_some_and(|own| own.file == place.file && own.line == place.line);
        let mut lines = (0..script.source().lines().count()).filter(is_there).peekable();
        // The hidden opening line can share its place with the first one that is shown.
        let hidden = lines.next_if(|line| *line == 0 && script.source().starts_with('\n'));
        let first = lines.next().or(hidden)?;
        Some((kind.clone(), lines.next().is_none().then_some(first)))
    })
}

/// A button that opens the script in which `fault` is, if it is in any.
pub fn link_to_fault(ui: &mut Ui, app: &mut AppContext, fault: &Error) {
    if let Some((kind, _)) = fault.place().and_then(|place| script_at(app.snapshot, place))
        && ui.button("Show the line").clicked()
    {
        app.open_script(kind);
    }
}

/// Adds a kind with a script to start from, and returns its name.
pub fn new_kind(app: &mut AppContext, is_task: bool) -> Name {
    const TASK: &str = "fn run(dt) {\n    \n}\n";
    const ENTITY: &str = "fn defaults() { #{ x: 0.0, y: 0.0 } }\n\nfn update(dt) {\n    \n}\n\n\
                          fn draw() {\n    circle(this.x, this.y, 0.5, \"blue\");\n}\n";
    let (stem, source) = if is_task { ("Job", TASK) } else { ("Thing", ENTITY) };
    let mut names = (1..u32::MAX).map(|number| if number == 1 { stem.into() } else { format!("{stem}{number}") });
    let kind: Name = names.find(|name: &String| app.snapshot.catalog.find(name).is_err()).unwrap_or_default().into();
    app.change(format!("adding the script {kind}"), Edit::SetScript { kind: kind.clone(), source: source.into() });
    kind
}

fn buttons(ui: &mut Ui, app: &mut AppContext, kind: &Name, compiles: bool) {
    let is_typed = app.pending_scripts.text(kind).is_some();
    let apply = ui
        .add_enabled(is_typed && compiles, Button::new("Apply script"))
        .on_hover_text("Reload the code and keep the state (Ctrl+Enter)");
    let pressed = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Enter));
    if (apply.clicked() || pressed)
        && let Some(edit) = app.pending_scripts.edit(&app.snapshot.catalog, kind)
    {
        app.change("the change to a script", edit);
    }
    if ui.add_enabled(is_typed, Button::new("Revert")).clicked() {
        app.pending_scripts.revert(kind);
    }
}

impl Script {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext) {
        let catalog = &app.snapshot.catalog;
        let mut kinds: Vec<Name> = catalog.scripts().map(|(kind, _)| kind.clone()).collect();
        let gone = app.pending_scripts.kinds().filter(|kind| *kind != HELPERS && !kinds.contains(kind));
        kinds.extend(gone.cloned().collect::<Vec<Name>>());
        if kinds.is_empty() && app.pending_scripts.is_empty() {
            return widgets::placeholder(ui, "This scene has no scripts. Add, in Tasks or Entities, starts a new one.");
        }
        kinds.push(HELPERS.into());
        let selected = || Some(app.snapshot.inspected.as_ref()?.party.kind.clone()).filter(|kind| kind != HELPERS);
        self.open = app.focus.script.take().or(self.open.take()).or_else(selected);
        let index = kinds.iter().position(|kind| self.open.as_ref() == Some(kind)).unwrap_or(0);
        let (kind, (applied, hidden_lines)) = (&kinds[index], pending_scripts::applied(catalog, &kinds[index]));
        self.open.get_or_insert_with(|| kind.clone());
        let typed = app.pending_scripts.text(kind).map(str::to_owned);
        let unfit = typed.as_ref().and_then(|text| self.compile_error(app, kind, text));
        ui.horizontal(|ui| {
            self.chooser(ui, app, &kinds, index);
            buttons(ui, app, kind, unfit.is_none());
        });
        let at = |place: Option<&Place>| {
            let (_, line) = script_at(app.snapshot, place?).filter(|(own, _)| own == kind && typed.is_none())?;
            Some(line?.saturating_sub(hidden_lines))
        };
        let unfit = unfit
            .as_ref()
            .map(|error| (error.place().map_or(0, |place| place.line.saturating_sub(1)), error.message()));
        let failing = app
            .snapshot
            .fault
            .iter()
            .chain(&app.snapshot.draw_fault)
            .find_map(|fault| Some((at(fault.place())?, fault.message())));
        let found =
            app.focus.finding.as_ref().and_then(|finding| Some((at(finding.place.as_ref())?, finding.message())));
        let fault = unfit.or(failing).or(found).map(|(line, message)| (line, format!("Line {}: {message}", line + 1)));
        if let Some((_, message)) = &fault {
            egui::Panel::bottom("fault").frame(egui::Frame::NONE.inner_margin(3)).show(ui, |ui| {
                ui.label(widgets::prose(message, &theme::BODY, Palette::of(ui).red));
            });
        }
        let mut text = typed.unwrap_or(applied);
        let scroll = ScrollArea::both().id_salt(kind).auto_shrink(false);
        if scroll.show(ui, |ui| self.editor(ui, kind, &mut text, fault.map(|(line, _)| line))).inner {
            app.pending_scripts.set(kind, text);
            ui.request_repaint();
        }
    }

    fn compile_error(&mut self, app: &AppContext, kind: &Name, text: &str) -> Option<Error> {
        self.compiled.take_if(|(own, compiled, _)| own != kind || compiled != text);
        let compile = || (kind.clone(), text.into(), pending_scripts::compile_error(&app.snapshot.catalog, kind, text));
        self.compiled.get_or_insert_with(compile).2.clone()
    }

    fn chooser(&mut self, ui: &mut Ui, app: &AppContext, kinds: &[Name], present: usize) {
        let title = |kind: &Name| {
            let mark = if app.pending_scripts.text(kind).is_some() { " •" } else { "" };
            format!("{}{mark}", if kind == HELPERS { "Shared helpers" } else { kind })
        };
        let titles: Vec<String> = kinds.iter().map(title).collect();
        let choices: Vec<(usize, &str)> = titles.iter().map(String::as_str).enumerate().collect();
        // The buttons beside it stay where they are when the mark comes and goes.
        ui.spacing_mut().combo_width = 150.0;
        if let Some(chosen) = widgets::choice(ui, "Script to edit", present, &choices) {
            self.open = Some(kinds[chosen].clone());
        }
    }

    /// True if the text was changed.
    fn editor(&mut self, ui: &mut Ui, kind: &Name, text: &mut String, marked: Option<usize>) -> bool {
        let (colors, backdrop, room) = (Palette::of(ui), ui.painter().add(egui::Shape::Noop), ui.available_size());
        let mut layouter =
            |ui: &Ui, text: &dyn egui::TextBuffer, _: f32| ui.painter().layout_job(highlight(text.as_str(), colors));
        let frame = egui::Frame::NONE.inner_margin(egui::Margin { left: GUTTER as i8 + 8, ..egui::Margin::same(2) });
        let editor = TextEdit::multiline(text).id_salt(kind).code_editor().frame(frame).layouter(&mut layouter);
        let output = editor.desired_width(f32::INFINITY).min_size(room - vec2(0.0, 4.0)).show(ui);
        for (index, row) in output.galley.rows.iter().enumerate() {
            let rect = row.rect().translate(output.galley_pos.to_vec2());
            let band = Rect::from_x_y_ranges(ui.clip_rect().x_range(), rect.y_range());
            if ui.is_rect_visible(band) {
                let at = pos2(output.galley_pos.x - 10.0, rect.center().y);
                ui.painter().text(at, Align2::RIGHT_CENTER, index + 1, theme::SMALL_MONO, colors.weak);
            }
            if marked.map(|line| line.min(output.galley.rows.len() - 1)) == Some(index) {
                ui.painter().set(backdrop, egui::Shape::rect_filled(band, 0, colors.red.gamma_multiply(0.22)));
                if self.revealed.replace((kind.clone(), index)) != self.revealed && !output.response.has_focus() {
                    ui.scroll_to_rect(rect.with_max_x(rect.left()).expand(GUTTER + 10.0), None);
                }
            }
        }
        egui::Response::clone(&output.response).accessible_name("Script text").changed()
    }
}
