//! The Compare panel shows how the run differs from its ghost. The ghost is a second run: the one from before a what-if
//! edit, a preview of another order, or a run at another frame rate. The panel names the first call at which they
//! diverge, and lists the fields that differ at the present frame.

use egui::{Align2, ScrollArea, Ui, pos2};

use super::context::AppContext;
use crate::debugger::{Command, Difference, Divergence, GhostKind};
use crate::editor::model::{Pane, UiAction};
use crate::editor::ui::{Palette, ROW, paint, theme, widgets};
use crate::value::Value;

/// The edges of the three columns, as fractions of the width.
const COLUMNS: [f32; 4] = [0.01, 0.5, 0.75, 1.0];

fn brief(value: Option<&Value>) -> String {
    value.map_or_else(|| "nothing".into(), Value::brief)
}

pub fn show(ui: &mut Ui, app: &mut AppContext) {
    // The debugger compares the runs only while this panel asks it to.
    app.view.compare = true;
    let Some(ghost) = app.ghost() else {
        let hint = "Rewind, change a sort, a tier, a field or a script, and run on. \
                    The old outcome stays as a ghost, and the first difference is named here.";
        return widgets::placeholder(ui, hint);
    };
    let colors = Palette::of(ui);
    let ghost_label = ghost.label.as_str();
    let (title, shared) = match ghost.kind {
        GhostKind::WhatIf => ("What if", "dts and input"),
        GhostKind::Preview => ("Preview", "dts and input"),
        GhostKind::Pace => ("Two paces", "input"),
    };
    ui.horizontal_wrapped(|ui| {
        ui.heading(title);
        ui.weak(format!("Both runs have the same {shared}, from frame {}.", ghost.from));
        if ui.button("Stop comparing").clicked() {
            app.drop_ghost();
        }
    });
    match ghost.divergence.as_deref() {
        None if ghost.kind == GhostKind::Pace => {
            let first = |frame: f64| format!("First difference in what is plotted: frame {}.", frame.ceil());
            let text = app.snapshot.paces_diverge_at().map(first);
            ui.label(text.as_deref().unwrap_or("What is plotted is the same so far."));
        }
        None => drop(ui.weak("Looking for the first difference…")),
        Some(Divergence::NoneUpTo(frame)) => {
            ui.label(format!("Every call does the same in both, up to frame {frame}."));
        }
        Some(Divergence::At { frame, moment, call, difference }) => {
            let what = match difference {
                Some(Difference { field, kind, real, ghost }) => {
                    let field = field.title(kind);
                    format!("gives `{field}` {}, and {} {ghost_label}", brief(real.as_ref()), brief(ghost.as_ref()))
                }
                None => "draws something else".into(),
            };
            let text = format!("First difference: in frame {frame}, `{call}` {what}.");
            widgets::paragraph(ui, &text, &theme::BODY, colors.text);
            if ui.button("Go to that call").clicked() {
                app.send(Command::Seek(*moment));
                app.act(UiAction::Reveal(Pane::Frame));
                difference.as_ref().inspect(|difference| app.ask_who_changed(&difference.field));
            }
        }
    }
    ui.separator();
    let frame = app.snapshot.position.moment.frame;
    let Some(differences) = ghost.differences.as_ref().filter(|differences| !differences.is_empty()) else {
        ui.weak(format!("No field differs at frame {frame}."));
        return;
    };
    ui.spacing_mut().item_spacing.y = 0.0;
    let (_, heading) = ui.allocate_space(egui::vec2(ui.available_width(), ROW));
    let headings: [&str; 3] = [&format!("At frame {frame}"), "Now", &widgets::sentence(ghost_label)];
    cells(ui, heading, headings, &theme::SMALL, [colors.weak; 3]);
    ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW, differences.len(), |ui, rows| {
        for Difference { field, kind, real, ghost } in &differences[rows] {
            let name = field.title(kind);
            let row = widgets::row(ui, &name, &format!("Difference in {name}"), false);
            let [real, ghost] = [real, ghost].map(|value| brief(value.as_ref()));
            cells(ui, row.rect, [&name, &real, &ghost], &theme::MONO, [colors.text, colors.text, colors.purple]);
            if row.on_hover_text("Click to plot both").clicked() {
                app.select(&field.owner);
                app.toggle_plot(field.into());
            }
        }
    });
}

/// Paints the three columns of one row: the field, its value in the real run, and its value in the ghost.
fn cells(ui: &Ui, rect: egui::Rect, texts: [&str; 3], font: &egui::FontId, colors: [egui::Color32; 3]) {
    for ((text, color), column) in texts.into_iter().zip(colors).zip(COLUMNS.windows(2)) {
        let at = pos2(rect.left() + rect.width() * column[0], rect.center().y);
        let width = rect.width() * (column[1] - column[0]);
        paint::path(ui.painter(), at, Align2::LEFT_CENTER, text, (font.clone(), color), width - 6.0);
    }
}
