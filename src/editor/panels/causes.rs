//! Draws the inspector's "Who changed" list: the writes to one field, latest first. Each was made by a *call*, one run
//! of a task's, a system's or an entity's code. A write can be expanded to show what its call had read, so that a wrong
//! value can be followed back to its source.

use egui::{Align2, ScrollArea, Ui, pos2, vec2};

use super::context::AppContext;
use crate::debugger::{CauseRow, Command, FieldAddress, LIFE, Moment};
use crate::editor::ui::{Palette, paint, theme, widgets};

/// Asks the debugger for the writes to `field`, and lists them once it has found them by replaying.
pub fn show(ui: &mut Ui, app: &mut AppContext, field: &FieldAddress) {
    app.view.question = Some(field.clone());
    app.view.reads_at = app.focus.reads_at;
    widgets::from_the_right(ui, |ui| {
        if app.focus.question.is_some() && ui.small_button("×").accessible_name("Close the list of writes").clicked() {
            app.focus.question = None;
        }
        ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
            // `LIFE` is a special path that asks about spawning and killing, and an empty path means every field.
            let title = match field.path.as_str() {
                LIFE => "Who spawned or killed it".into(),
                "" => "Who changed it".into(),
                path => format!("Who changed {path}"),
            };
            ui.add(egui::Label::new(title).wrap());
        });
    });
    let Some(causes) = app.snapshot.selection.causes.as_ref().filter(|causes| causes.field == *field) else {
        ui.weak(if app.snapshot.is_paused() { "Replaying…" } else { "Pause to find out." });
        return;
    };
    ScrollArea::vertical().id_salt("causes").auto_shrink(false).min_scrolled_height(30.0).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (index, entry) in causes.list.iter().enumerate() {
            ui.push_id(index, |ui| row(ui, app, entry));
        }
        match causes.stopped_at {
            Some(frame) => drop(ui.weak(format!("Pause to look before frame {frame}."))),
            None if causes.list.is_empty() => drop(ui.weak("Nobody, as far back as the history goes.")),
            None => {}
        }
    });
}

/// Draws one write, with buttons that go to it in time and open its line. A click on the row lists the call's reads. A
/// write with no call was an edit from outside the game.
fn row(ui: &mut Ui, app: &mut AppContext, entry: &CauseRow) {
    let colors = Palette::of(ui);
    let who = entry.call.as_ref().map_or("an edit", |(call, _)| call);
    let before = entry.call.as_ref().map(|(_, index)| Moment::before_call(entry.frame, *index));
    let open = before.is_some() && app.focus.reads_at == before;
    let what = &entry.what;
    let label = format!("Frame {}, {who}: {what}", entry.frame);
    let row = widgets::row(ui, "row", &label, open);
    let rect = row.rect;
    let painter = ui.painter();
    let y = row.rect.center().y;
    let frame =
        painter.text(pos2(rect.left() + 3.0, y), Align2::LEFT_CENTER, entry.frame, theme::SMALL_MONO, colors.weak);
    let left = frame.right() + 7.0;
    let right = rect.right() - 44.0;
    let style = (theme::SMALL_MONO, colors.text);
    let change = paint::path(painter, pos2(right, y), Align2::RIGHT_CENTER, what, style, (right - left) * 0.62);
    paint::left(painter, pos2(left, y), who, (theme::SMALL, colors.text), change.left() - left - 4.0);
    let icon = |ui: &Ui, inset: f32, glyph: &str, label: &str| {
        widgets::icon(ui, rect.right_center() - vec2(inset, 0.0), glyph, label, Some(colors.blue)).clicked()
    };
    if icon(ui, 14.0, "→", &format!("Go to frame {}", entry.frame)) {
        app.send(Command::Seek(entry.moment()));
        app.focus.line_of_code.clone_from(&entry.line_of_code);
    }
    if let Some(line_of_code) = &entry.line_of_code
        && icon(ui, 32.0, "{}", &format!("Open {}", app.line_title(line_of_code)))
    {
        app.open(line_of_code.clone());
    }
    if row.on_hover_text(format!("{label}\nClick for its statements and what it read")).clicked() {
        app.focus.reads_at = before.filter(|_| !open);
        app.send(Command::Pause);
    }
    if let Some(before) = before.filter(|_| open) {
        ui.indent("reads", |ui| {
            ui.spacing_mut().interact_size.y = 18.0;
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            statements(ui, app, entry);
            reads(ui, app, before);
        });
    }
}

/// Lists the Rust statements behind a write, and offers the command that opens its call in gdb.
fn statements(ui: &mut Ui, app: &mut AppContext, entry: &CauseRow) {
    for (words, line_of_code) in &entry.statements {
        if ui.link(egui::RichText::new(format!("set {words}")).font(theme::SMALL_MONO)).clicked() {
            app.open(line_of_code.clone());
        }
    }
    if let Some(caveat) = &entry.caveat {
        ui.add(egui::Label::new(egui::RichText::new(caveat).weak()).wrap());
    }
    let Some(arguments) = &entry.debug_arguments else { return };
    let file = app.document.path.as_ref().map_or("run.ron".into(), |path| path.display().to_string());
    // A game on tickscope's own loop, whose setup can be edited, takes commands as arguments. Others take them from an
    // environment variable.
    let command = if app.abilities().edits_setup {
        format!("cargo run -- debug '{file}' {arguments}")
    } else {
        format!("TICKSCOPE=\"debug '{file}' {arguments}\" cargo run")
    };
    if ui.small_button("Copy the command for gdb").on_hover_text(&command).clicked() {
        ui.ctx().copy_text(command);
    }
}

/// Lists what a call read. `moment` is the point in the run just before that call. A click on a value goes there, and
/// asks who had changed the value.
fn reads(ui: &mut Ui, app: &mut AppContext, moment: Moment) {
    match app.snapshot.selection.reads.as_deref().map(Vec::as_slice) {
        None => drop(ui.weak("Replaying…")),
        Some([]) => drop(ui.weak("It read no field.")),
        Some(reads) => {
            for seen in reads {
                let text =
                    egui::RichText::new(format!("read {} = {}", seen.field.title(&seen.kind), seen.value.brief()));
                if ui.link(text.font(theme::SMALL_MONO)).on_hover_text("Go there, and ask who changed it").clicked() {
                    app.send(Command::Seek(moment));
                    app.ask_who_changed(&seen.field);
                }
            }
        }
    }
}
