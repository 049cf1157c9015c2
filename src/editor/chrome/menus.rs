//! Draws the menu bar at the top of the window, with the document's title and the state of the game beside it. An entry
//! only queues an action, or changes a setting. The *scene* is what the game starts from, and the *run* is the game as
//! it is being played. An attached game, which runs in its own process, has no scene to save or rename things in.

use egui::{Button, Response, Ui, vec2};

use crate::debugger::{Activity, Command};
use crate::editor::model::{
    Dialog, DocumentSource, EXAMPLES, Layout, Leaving, Pane, Settings, Shortcut, Theme, UiAction, file_name, shortcuts,
};
use crate::editor::panels::AppContext;
use crate::editor::ui::{Palette, paint, theme};
use crate::scene::Edit;
use crate::sim::seconds;

pub fn show(ui: &mut Ui, app: &mut AppContext, settings: &mut Settings, layouts: &[Layout]) {
    let roomy = |style: &mut egui::Style| {
        egui::containers::menu::menu_style(style);
        style.spacing.button_padding.x = 7.0;
    };
    egui::MenuBar::new().style(roomy).config(egui::containers::menu::MenuConfig::new().style(roomy)).ui(ui, |ui| {
        ui.menu_button("File", |ui| file(ui, app, settings));
        ui.menu_button("Edit", |ui| edit(ui, app, settings));
        ui.menu_button("View", |ui| view(ui, app, settings, layouts));
        ui.menu_button("Examples", |ui| examples(ui, app));
        ui.menu_button("Help", |ui| entry(ui, app, &shortcuts::HELP));
        let room = ui.available_rect_before_wrap().shrink2(vec2(6.0, 0.0));
        let colors = Palette::of(ui);
        let title =
            format!("{}{}", app.document.title, if app.document.has_unsaved(app.pending_scripts) { "  •" } else { "" });
        let at = room.left_center() + vec2(20.0, 0.0);
        let title = paint::left(ui.painter(), at, &title, (theme::BODY, colors.weak), 260.0);
        let color = match &app.debugger.stuck {
            Some(_) => colors.red,
            None if app.absence.is_some() => colors.weak,
            None if app.snapshot.is_paused() => colors.amber,
            None => colors.green,
        };
        let width = room.right() - title.right() - 20.0;
        paint::right(ui.painter(), room.right_center(), &status(app), (theme::MONO, color), width);
    });
}

/// The text at the right of the bar: what the run is doing, its frame and its game time. "Live" means that an attached
/// game is running by itself.
fn status(app: &AppContext) -> String {
    let snapshot = app.snapshot;
    let state = match (snapshot.status.activity, &snapshot.status.hit, &snapshot.position.next_call) {
        _ if app.absence.is_some() => "Not attached".into(),
        _ if snapshot.status.is_live => "Live".into(),
        _ if app.debugger.stuck.is_some() => "Stuck".into(),
        (Activity::Running, ..) if app.is_in_the_past() => "Replaying".into(),
        (Activity::Running, ..) => "Running".into(),
        (Activity::Seeking, ..) => "Seeking…".into(),
        (Activity::Paused, Some(hit), _) => format!("Breakpoint: {hit}"),
        (Activity::Paused, None, Some(call)) => format!("Paused before {call}"),
        (Activity::Paused, None, None) => "Paused".to_owned(),
    };
    format!("{state}   frame {:<5} {:>8.3} s", snapshot.frame(), seconds(snapshot.position.time))
}

/// Adds a menu entry that shows a shortcut's label and keys, and triggers its action.
fn entry(ui: &mut Ui, app: &mut AppContext, shortcut: &Shortcut) -> Response {
    labelled_entry(ui, app, shortcut, shortcut.label, true)
}

fn labelled_entry(ui: &mut Ui, app: &mut AppContext, shortcut: &Shortcut, label: &str, enabled: bool) -> Response {
    let response = ui.add_enabled(enabled, Button::new(label).shortcut_text(ui.format_shortcut(&shortcut.keys)));
    app.on_click(&response, (shortcut.action)());
    response
}

fn file(ui: &mut Ui, app: &mut AppContext, settings: &Settings) {
    entry(ui, app, &shortcuts::NEW);
    entry(ui, app, &shortcuts::OPEN);
    ui.add_enabled_ui(!settings.recent.is_empty(), |ui| {
        ui.menu_button("Open recent", |ui| {
            for path in &settings.recent {
                if ui.button(file_name(path)).on_hover_text(path.display().to_string()).clicked() {
                    app.act(UiAction::open(DocumentSource::File(path.clone())));
                }
            }
        });
    });
    let help = "One that is running, and has called game.listen()";
    app.on_click(&ui.button("Attach to a game").on_hover_text(help), UiAction::Leave(Leaving::Attach(None)));
    ui.separator();
    if !app.document.is_attached {
        entry(ui, app, &shortcuts::SAVE).on_hover_text("What the game starts from, with your edits");
        entry(ui, app, &shortcuts::SAVE_AS);
        ui.separator();
    }
    entry(ui, app, &shortcuts::SAVE_MOMENT).on_hover_text("The whole state of the run at this frame, to resume from");
    entry(ui, app, &shortcuts::SAVE_RECORDING).on_hover_text("Every frame in the history, to replay and check");
    ui.separator();
    entry(ui, app, &shortcuts::QUIT);
}

fn edit(ui: &mut Ui, app: &mut AppContext, settings: &mut Settings) {
    for (shortcut, what) in [shortcuts::UNDO, shortcuts::REDO].iter().zip(app.document.undoable()) {
        let label = format!("{} {}", shortcut.label, what.unwrap_or_default());
        labelled_entry(ui, app, shortcut, label.trim_end(), what.is_some());
    }
    ui.separator();
    if !app.document.is_attached {
        labelled_entry(ui, app, &shortcuts::RENAME, shortcuts::RENAME.label, app.focus.selected.is_some());
    }
    entry(ui, app, &shortcuts::BOOKMARK);
    // A tuned value is a field that was edited in the run but not in the scene.
    let tuned: Vec<Edit> = app.document.tuned().into_iter().map(|(_, edit)| edit.clone()).collect();
    if ui.add_enabled(!tuned.is_empty(), Button::new("Write tuned values to the scene")).clicked() {
        app.act(UiAction::EditScene("writing tuned values to the scene".into(), tuned));
    }
    let forget = ui.add_enabled(app.is_in_the_past(), Button::new("Forget the frames after this one"));
    app.on_click(&forget, Command::DropFuture);
    if ui.add_enabled(app.abilities().edits_setup, Button::new("Kill every entity")).clicked() {
        app.tune("killing every entity", vec![Edit::Clear], None);
    }
    ui.separator();
    ui.checkbox(&mut settings.keeps_checking, "Check in the background");
    ui.menu_button("Memory for history", |ui| {
        for megabytes in [16, 64, 256, 1024, 4096] {
            ui.radio_value(&mut settings.history_mb, megabytes, format!("{megabytes} MB"));
        }
    });
}

fn view(ui: &mut Ui, app: &mut AppContext, settings: &mut Settings, layouts: &[Layout]) {
    ui.weak("Layouts");
    for layout in layouts {
        app.on_click(&ui.button(&layout.name), UiAction::UseLayout(layout.clone()));
    }
    app.on_click(&ui.button("Save layout as…"), UiAction::OpenDialog(Dialog::NameLayout(String::new())));
    ui.separator();
    ui.menu_button("Panels", |ui| {
        for pane in Pane::ALL {
            app.on_click(&ui.button(pane.title()), UiAction::Reveal(pane));
        }
    });
    ui.separator();
    for (theme, name) in [(Theme::Dark, "Dark theme"), (Theme::Light, "Light theme"), (Theme::System, "System theme")] {
        ui.radio_value(&mut settings.theme, theme, name);
    }
}

fn examples(ui: &mut Ui, app: &mut AppContext) {
    let mut list = |ui: &mut Ui, in_gallery: bool| {
        for (index, example) in EXAMPLES.iter().enumerate().filter(|(_, example)| example.is_in_gallery() == in_gallery)
        {
            app.on_click(&ui.button(example.title), UiAction::open(DocumentSource::Example(index)));
        }
    };
    list(ui, false);
    ui.separator();
    ui.menu_button("Gallery of bugs", |ui| list(ui, true));
}
