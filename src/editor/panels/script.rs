//! The scripts: read, edit, and reload with the state kept.

use std::collections::BTreeMap;

use egui::{Align2, Button, Key, Modifiers, Rect, ScrollArea, TextEdit, Ui, pos2, vec2};

use super::highlight::highlight;
use crate::debugger::Snapshot;
use crate::editor::desk::Desk;
use crate::editor::theme::{self, Palette};
use crate::editor::widgets;
use crate::error::{Error, Place};
use crate::scene::{Edit, Scene};
use crate::threads;
use crate::value::Name;

/// The helpers go by a name that no kind is given.
const HELPERS: &str = "";
const GUTTER: f32 = 30.0;

struct Draft {
    text: String,
    /// Why it does not compile.
    error: Option<Error>,
}

#[derive(Default)]
pub struct Script {
    open: Option<Name>,
    /// Text that has not been applied, by kind.
    drafts: BTreeMap<Name, Draft>,
    /// The line that was last scrolled to.
    revealed: Option<(Name, usize)>,
}

/// The script that holds `place`, and the line there, from 0.
pub fn script_at(snapshot: &Snapshot, place: &Place) -> Option<(Name, usize)> {
    snapshot.catalog.scripts().find_map(|(kind, script)| {
        let is_there =
            |line: &usize| script.place(line + 1).is_some_and(|own| own.file == place.file && own.line == place.line);
        Some((kind.clone(), (0..script.source().lines().count()).find(is_there)?))
    })
}

/// The script in which the next frame fails.
pub fn failing_script(snapshot: &Snapshot) -> Option<Name> {
    Some(script_at(snapshot, snapshot.fault.as_ref()?.place()?)?.0)
}

/// Adds a kind with a script to start from, and returns its name.
pub fn new_kind(desk: &mut Desk, is_task: bool) -> Name {
    const TASK: &str = "fn run(dt) {\n    \n}\n";
    const ENTITY: &str = "fn defaults() { #{ x: 0.0, y: 0.0 } }\n\nfn update(dt) {\n    \n}\n\n\
                          fn draw() {\n    circle(this.x, this.y, 0.5, \"blue\");\n}\n";
    let (stem, source) = if is_task { ("Job", TASK) } else { ("Thing", ENTITY) };
    let mut names = (1..u32::MAX).map(|number| if number == 1 { stem.into() } else { format!("{stem}{number}") });
    let kind: Name = names.find(|name: &String| desk.snapshot.catalog.find(name).is_err()).unwrap_or_default().into();
    desk.change(format!("adding the script {kind}"), Edit::SetScript { kind: kind.clone(), source: source.into() });
    kind
}

/// The indentation that a script has from standing in a scene file. It is hidden while editing, and put back.
struct Margin<'a> {
    opening: &'a str,
    indent: &'a str,
    closing: &'a str,
}

impl<'a> Margin<'a> {
    fn of(source: &'a str) -> Self {
        let opening = if source.starts_with('\n') { "\n" } else { "" };
        let indents = source
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| &line[..line.len() - line.trim_start_matches(' ').len()]);
        Self {
            opening,
            indent: indents.min().unwrap_or_default(),
            closing: &source[source.trim_end().len().max(opening.len())..],
        }
    }

    fn strip(&self, source: &str) -> String {
        let body = &source[self.opening.len()..source.len() - self.closing.len()];
        body.split('\n').map(|line| line.strip_prefix(self.indent).unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }

    fn restore(&self, text: &str) -> String {
        let lines =
            text.split('\n').map(|line| if line.is_empty() { String::new() } else { [self.indent, line].concat() });
        [self.opening, &lines.collect::<Vec<_>>().join("\n"), self.closing].concat()
    }
}

fn edit_for(kind: &Name, source: &str) -> Edit {
    if kind == HELPERS {
        Edit::SetHelpers(source.into())
    } else {
        Edit::SetScript { kind: kind.clone(), source: source.into() }
    }
}

/// Compiles a script by itself, in a scene that holds nothing else.
fn compile_error(desk: &Desk, kind: &Name, text: &str) -> Option<Error> {
    let mut scene = Scene::new(&desk.document.scene().kinds);
    scene.about.helpers = desk.snapshot.catalog.helpers.clone();
    edit_for(kind, text).apply_to_scene(&mut scene);
    threads::on_large_stack(|| scene.start().err())
}

impl Script {
    /// Whether any script has been typed into and not applied.
    pub fn has_drafts(&self) -> bool {
        !self.drafts.is_empty()
    }

    pub fn show(&mut self, ui: &mut Ui, desk: &mut Desk) {
        let catalog = &desk.snapshot.catalog;
        let scripts = catalog.scripts().map(|(kind, script)| (kind.as_str(), script.source()));
        let sources: Vec<(&str, &str)> = scripts.chain([(HELPERS, catalog.helpers.as_str())]).collect();
        if sources.len() == 1 {
            return widgets::placeholder(ui, "This scene has no scripts. Add, in Tasks or Entities, starts a new one.");
        }
        self.open = desk.focus.script.take().or(self.open.take());
        let index = sources.iter().position(|(kind, _)| self.open.as_deref() == Some(kind)).unwrap_or(0);
        let (kind, source) = (Name::from(sources[index].0), sources[index].1);
        let margin = Margin::of(source);
        let applied = margin.strip(source);
        if self.drafts.get(&kind).is_some_and(|draft| margin.restore(&draft.text) == source || draft.text == applied) {
            self.drafts.remove(&kind);
        }
        ui.horizontal(|ui| {
            let mark = |kind: &str| if self.drafts.contains_key(kind) { " •" } else { "" };
            let titles: Vec<String> = sources
                .iter()
                .map(|(kind, _)| format!("{}{}", if *kind == HELPERS { "Shared helpers" } else { kind }, mark(kind)))
                .collect();
            let choices: Vec<(usize, &str)> = titles.iter().map(String::as_str).enumerate().collect();
            if let Some(chosen) = widgets::choice(ui, "Script to edit", index, &choices) {
                self.open = Some(sources[chosen].0.into());
            }
            self.buttons(ui, desk, &kind, &margin);
        });
        let draft = self.drafts.get(&kind);
        let at = |place: Option<&Place>| {
            let (_, line) = script_at(desk.snapshot, place?).filter(|(own, _)| *own == kind && draft.is_none())?;
            Some(line.saturating_sub(margin.opening.len()))
        };
        let unfit = draft.and_then(|draft| draft.error.as_ref());
        let unfit = unfit.map(|error| (error.place().map_or(0, |place| place.line.saturating_sub(1)), error.message()));
        let failing = desk.snapshot.fault.as_ref().and_then(|fault| Some((at(fault.place())?, fault.message())));
        let found =
            desk.focus.finding.as_ref().and_then(|finding| Some((at(finding.place.as_ref())?, finding.message())));
        let trouble =
            unfit.or(failing).or(found).map(|(line, message)| (line, format!("Line {}: {message}", line + 1)));
        if let Some((_, message)) = &trouble {
            egui::Panel::bottom("trouble").frame(egui::Frame::NONE.inner_margin(3)).show(ui, |ui| {
                ui.label(widgets::prose(message, &theme::BODY, Palette::of(ui).red));
            });
        }
        let mut text = draft.map_or(applied, |draft| draft.text.clone());
        let scroll = ScrollArea::both().id_salt(&kind).auto_shrink(false);
        if scroll.show(ui, |ui| self.editor(ui, &kind, &mut text, trouble.map(|(line, _)| line))).inner {
            self.drafts.insert(kind.clone(), Draft { error: compile_error(desk, &kind, &text), text });
        }
    }

    fn buttons(&mut self, ui: &mut Ui, desk: &mut Desk, kind: &Name, margin: &Margin) {
        let fit = self.drafts.get(kind).filter(|draft| draft.error.is_none());
        let apply = ui
            .add_enabled(fit.is_some(), Button::new("Apply script"))
            .on_hover_text("Reload the code and keep the state (Ctrl+Enter)");
        let pressed = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::Enter));
        if let Some(draft) = fit.filter(|_| apply.clicked() || pressed) {
            desk.change("the change to a script", edit_for(kind, &margin.restore(&draft.text)));
        }
        if ui.add_enabled(self.drafts.contains_key(kind), Button::new("Revert")).clicked() {
            self.drafts.remove(kind);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_edited_without_its_files_indentation_and_gets_it_back() {
        let source = "\n        fn run(dt) {\n            go();\n\n        }\n    ";
        assert_eq!(Margin::of(source).strip(source), "fn run(dt) {\n    go();\n\n}");
        for source in [source, "", "\n", " \n ", "fn draw() {}", "  a\nb\n"] {
            let margin = Margin::of(source);
            assert_eq!(margin.restore(&margin.strip(source)), source);
        }
    }
}
