//! The menu bar, with the file's name and the state of the run.

use egui::{Align2, Button, Ui, vec2};

use super::desk::{Action, Desk, Leaving};
use super::dialogs::Dialog;
use super::document::{Source, file_name};
use super::examples::EXAMPLES;
use super::layout::{Layout, Pane};
use super::shortcuts::{self, Shortcut};
use super::store::{Settings, Theme};
use super::theme::{self, Palette};
use super::widgets;
use crate::debugger::{Activity, Command};
use crate::scene::Edit;
use crate::sim::seconds;

pub fn show(ui: &mut Ui, desk: &mut Desk, settings: &mut Settings, layouts: &[Layout]) {
    let roomy = |style: &mut egui::Style| {
        egui::containers::menu::menu_style(style);
        style.spacing.button_padding.x = 7.0;
    };
    egui::MenuBar::new().style(roomy).config(egui::containers::menu::MenuConfig::new().style(roomy)).ui(ui, |ui| {
        ui.menu_button("File", |ui| file(ui, desk, settings));
        ui.menu_button("Edit", |ui| edit(ui, desk, settings));
        ui.menu_button("View", |ui| view(ui, desk, settings, layouts));
        ui.menu_button("Examples", |ui| examples(ui, desk));
        ui.menu_button("Help", |ui| entry(ui, desk, &shortcuts::HELP));
        let (room, colors) = (ui.available_rect_before_wrap().shrink2(vec2(6.0, 0.0)), Palette::of(ui));
        let title =
            format!("{}{}", desk.document.title, if desk.document.has_unsaved(desk.unapplied) { "  •" } else { "" });
        let at = room.left_center() + vec2(20.0, 0.0);
        let title = widgets::text(ui.painter(), at, Align2::LEFT_CENTER, &title, (theme::BODY, colors.weak), 260.0);
        let color = match desk.debugger.stuck() {
            Some(_) => colors.red,
            None if desk.snapshot.is_paused() => colors.amber,
            None => colors.green,
        };
        let width = room.right() - title.right() - 20.0;
        widgets::text(
            ui.painter(),
            room.right_center(),
            Align2::RIGHT_CENTER,
            &status(desk),
            (theme::MONO, color),
            width,
        );
    });
}

fn status(desk: &Desk) -> String {
    let snapshot = desk.snapshot;
    let state = match (snapshot.activity, &snapshot.hit, &snapshot.next_call) {
        _ if desk.debugger.stuck().is_some() => "Stuck".into(),
        (Activity::Running, ..) if desk.is_in_the_past() => "Replaying".into(),
        (Activity::Running, ..) => "Running".into(),
        (Activity::Seeking, ..) => "Seeking…".into(),
        (Activity::Paused, Some(hit), _) => format!("Breakpoint: {hit}"),
        (Activity::Paused, None, Some(call)) => format!("Paused before {call}"),
        (Activity::Paused, None, None) => "Paused".to_owned(),
    };
    format!("{state}   frame {:<5} {:>8.3} s", snapshot.moment.shown_frame(), seconds(snapshot.time))
}

fn entry(ui: &mut Ui, desk: &mut Desk, shortcut: &Shortcut) -> egui::Response {
    labelled_entry(ui, desk, shortcut, shortcut.label, true)
}

fn labelled_entry(ui: &mut Ui, desk: &mut Desk, shortcut: &Shortcut, label: &str, enabled: bool) -> egui::Response {
    let response = ui.add_enabled(enabled, Button::new(label).shortcut_text(ui.format_shortcut(&shortcut.keys)));
    if response.clicked() {
        desk.act((shortcut.action)());
    }
    response
}

fn file(ui: &mut Ui, desk: &mut Desk, settings: &Settings) {
    entry(ui, desk, &shortcuts::NEW);
    entry(ui, desk, &shortcuts::OPEN);
    ui.add_enabled_ui(!settings.recent.is_empty(), |ui| {
        ui.menu_button("Open recent", |ui| {
            for path in &settings.recent {
                if ui.button(file_name(path)).on_hover_text(path.display().to_string()).clicked() {
                    desk.act(Action::Leave(Leaving::Open(Source::File(path.clone()))));
                }
            }
        });
    });
    ui.separator();
    entry(ui, desk, &shortcuts::SAVE).on_hover_text("What the game starts from, with your edits");
    entry(ui, desk, &shortcuts::SAVE_AS);
    ui.separator();
    entry(ui, desk, &shortcuts::SAVE_MOMENT).on_hover_text("The whole state of the run at this frame, to resume from");
    entry(ui, desk, &shortcuts::SAVE_RECORDING).on_hover_text("Every frame in the history, to replay and check");
    ui.separator();
    entry(ui, desk, &shortcuts::QUIT);
}

fn edit(ui: &mut Ui, desk: &mut Desk, settings: &mut Settings) {
    for (shortcut, what) in [shortcuts::UNDO, shortcuts::REDO].iter().zip(desk.document.undoable()) {
        let label = format!("{} {}", shortcut.label, what.unwrap_or_default());
        labelled_entry(ui, desk, shortcut, label.trim_end(), what.is_some());
    }
    ui.separator();
    let tuned: Vec<Edit> = desk.document.tuned().into_iter().map(|(_, edit)| edit.clone()).collect();
    if ui.add_enabled(!tuned.is_empty(), Button::new("Write tuned values to the scene")).clicked() {
        desk.act(Action::EditScene("writing tuned values to the scene".into(), tuned));
    }
    if ui.add_enabled(desk.is_in_the_past(), Button::new("Forget the frames after this one")).clicked() {
        desk.send(Command::DropFuture);
    }
    if ui.button("Kill every entity").clicked() {
        desk.tune("killing every entity", vec![Edit::Clear], None);
    }
    ui.separator();
    ui.checkbox(&mut settings.keeps_checking, "Check in the background");
    ui.menu_button("Memory for history", |ui| {
        for megabytes in [16, 64, 256, 1024, 4096] {
            ui.radio_value(&mut settings.history_mb, megabytes, format!("{megabytes} MB"));
        }
    });
}

fn view(ui: &mut Ui, desk: &mut Desk, settings: &mut Settings, layouts: &[Layout]) {
    ui.weak("Layouts");
    for layout in layouts {
        if ui.button(&layout.name).clicked() {
            desk.act(Action::UseLayout(layout.clone()));
        }
    }
    if ui.button("Save layout as…").clicked() {
        desk.act(Action::Ask(Dialog::NameLayout(String::new())));
    }
    ui.separator();
    ui.menu_button("Panels", |ui| {
        for pane in Pane::ALL {
            if ui.button(pane.title()).clicked() {
                desk.act(Action::Reveal(pane));
            }
        }
    });
    ui.separator();
    for (theme, name) in [(Theme::Dark, "Dark theme"), (Theme::Light, "Light theme"), (Theme::System, "System theme")] {
        ui.radio_value(&mut settings.theme, theme, name);
    }
}

fn examples(ui: &mut Ui, desk: &mut Desk) {
    let gallery = EXAMPLES.iter().position(super::examples::Example::is_in_gallery);
    for (index, example) in EXAMPLES.iter().enumerate() {
        if Some(index) == gallery {
            ui.separator();
            ui.weak("Gallery of bugs");
        }
        if ui.button(example.title).clicked() {
            desk.act(Action::Leave(Leaving::Open(Source::Example(index))));
        }
    }
}
