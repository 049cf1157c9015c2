//! Draws the editor's modal dialogs, of which one at most is open. A dialog changes nothing in the document itself: its
//! answer is a `UiAction` for the editor to carry out.

use egui::{Context, Event, Id, Key, Ui};

use super::file_browser;
use crate::check::Allow;
use crate::editor::model::naming::{rules_using, scripts_using};
use crate::editor::model::{Dialog, DocumentSource, FilePurpose, Leaving, Naming, UiAction, file_name, shortcuts};
use crate::editor::panels::AppContext;
use crate::editor::ui::{Palette, theme, widgets};
use crate::scene::Edit;

/// The mouse gestures and panel keys that Help lists after the global shortcuts.
const MOUSE: [(&str, &str); 13] = [
    ("Drag a task or an entity", "Reorder"),
    ("Right-click a row or a tab", "More commands"),
    ("Click a field's name", "Who changed it"),
    ("Click or drag its value", "Edit"),
    ("Drag on the timeline", "Scrub"),
    ("Wheel, right-drag", "Zoom, pan"),
    ("Drag in the viewport", "Move, or pan"),
    ("Click the viewport", "Keys go to the game"),
    ("Ctrl+click in it", "Select, while playing"),
    ("Escape", "Keys come back"),
    ("Click a line's number", "Breakpoint"),
    ("Ctrl+F", "Find in the script"),
    ("Ctrl+Space", "Complete a name"),
];

/// Shows the open dialog, and closes it once it is answered.
pub fn show(ctx: &Context, open: &mut Option<Dialog>, app: &mut AppContext) {
    let Some(dialog) = open else { return };
    let frame = egui::Frame::popup(&ctx.global_style()).inner_margin(16);
    let id = Id::unique(("dialog", std::mem::discriminant(dialog)));
    let modal = egui::Modal::new(id).frame(frame).show(ctx, |ui| {
        ui.set_width(if matches!(dialog, Dialog::Help) { 720.0 } else { 480.0 });
        ui.spacing_mut().item_spacing.y = 8.0;
        contents(dialog, ui, app)
    });
    if modal.should_close() || modal.inner.is_some() {
        *open = None;
    }
    app.actions.extend(modal.inner);
}

/// Shows a dialog's buttons, and returns the action of the one clicked. The first answer is highlighted as the default.
/// `dismiss` labels the button that only closes the dialog.
fn answers(ui: &mut Ui, dismiss: &str, answers: Vec<(&str, UiAction)>) -> Option<UiAction> {
    let mut chosen = None;
    widgets::button_row(ui, |ui| {
        for (index, (label, action)) in answers.into_iter().enumerate() {
            let button =
                if index == 0 { widgets::primary(ui, label, Palette::of(ui).blue) } else { egui::Button::new(label) };
            if ui.add(button).clicked() {
                chosen = Some(action);
            }
        }
        if ui.button(dismiss).clicked() {
            ui.close();
        }
    });
    chosen
}

/// Like `answers`, but Enter also chooses the first answer, which must therefore be one that loses no work.
fn answers_or_enter(ui: &mut Ui, dismiss: &str, choices: Vec<(&str, UiAction)>) -> Option<UiAction> {
    // The Enter that opened the dialog may still be held.
    let is_enter = |event: &Event| matches!(event, Event::Key { key: Key::Enter, pressed: true, repeat: false, .. });
    let entered = ui.memory(|memory| memory.focused().is_none()) && ui.input(|input| input.events.iter().any(is_enter));
    let default_answer = choices.first().filter(|_| entered).map(|(_, action)| action.clone());
    answers(ui, dismiss, choices).or(default_answer)
}

/// Asks for a line of text, which Enter or the button `verb` accepts once it is not empty.
fn ask_for_text(
    ui: &mut Ui,
    name: &str,
    text: &mut String,
    verb: &str,
    accept: impl FnOnce(&str) -> UiAction,
) -> Option<UiAction> {
    let field = widgets::text_field(ui, text, name, name, f32::INFINITY);
    let entered = widgets::entered(&field);
    if ui.memory(|memory| memory.focused().is_none()) {
        widgets::select(ui, field.id, [0, text.chars().count()].map(egui::text::CCursor::new));
        field.request_focus();
    }
    let action = accept(text.trim());
    answers(ui, "Cancel", vec![(verb, action.clone())])
        .or(entered.then_some(action))
        .filter(|_| !text.trim().is_empty())
}

/// Draws the dialog that names or renames something. For a rename, it lists the code that uses the old name.
fn name(ui: &mut Ui, app: &AppContext, naming: &Naming, typed: &mut String) -> Option<UiAction> {
    let scene = app.document.scene();
    let colors = Palette::of(ui);
    ui.heading(naming.title());
    let mut objection = naming.objection(typed.trim(), scene, app.outline());
    let is_refused = objection.is_some();
    let (verb, about) = if let Naming::Rename { from, .. } = naming {
        // The dialog opens with the old name, which is refused as taken, but should not be shown as an error.
        objection.take_if(|_| from == typed.trim());
        let lines = scripts_using(scene, from).into_iter().map(|line| format!("`{}`", app.line_title(&line)));
        let users: Vec<String> =
            lines.chain(rules_using(scene, from).map(|rule| format!("the rule `{rule}`"))).take(12).collect();
        if !users.is_empty() {
            let text = format!("Code is not changed, and `{from}` is used in {}.", users.join(", "));
            widgets::paragraph(ui, &text, &theme::BODY, colors.amber);
        }
        ("Rename", "The scene's data takes the new name, and the run starts again.")
    } else {
        ("Add", "Scripts find it by this name.")
    };
    let color = if objection.is_some() { colors.red } else { colors.weak };
    widgets::paragraph(ui, objection.as_deref().unwrap_or(about), &theme::BODY, color);
    ask_for_text(ui, "Name", typed, verb, |name| UiAction::Name(naming.clone(), name.into())).filter(|_| !is_refused)
}

/// Draws the inside of `dialog`, and returns the user's answer once there is one. `Intended` silences a *finding*, a
/// bug that a check has reported. `KeepTuned` is about fields that were edited in the running game but not in the scene
/// that it starts from.
fn contents(dialog: &mut Dialog, ui: &mut Ui, app: &AppContext) -> Option<UiAction> {
    let title = &app.document.title;
    match dialog {
        Dialog::Browse(choice) => file_browser::show(choice, ui),
        Dialog::Unsaved(leaving) => {
            ui.heading(format!("Save the changes to {title}?"));
            ui.label("They are lost if you go on without saving.");
            let save = UiAction::Save { then: Some(leaving.clone()) };
            let discard = UiAction::Discard(leaving.clone());
            answers_or_enter(ui, "Cancel", vec![("Save", save), ("Don't save", discard)])
        }
        Dialog::Replace(purpose, path) => {
            ui.heading(format!("Replace {}?", file_name(path)));
            ui.label(format!("{} is there already.", path.display()));
            answers(ui, "Cancel", vec![("Replace", UiAction::Write(purpose.clone(), path.clone()))])
        }
        Dialog::ChangedOnDisk(path, then) => {
            ui.heading(format!("{title} has changed on disk"));
            ui.label("Another program has saved it since it was opened here. Overwriting loses those changes.");
            let purpose = FilePurpose::SaveScene(then.clone());
            let reload = UiAction::Discard(Leaving::Open(DocumentSource::File(path.clone())));
            let elsewhere = UiAction::Browse(purpose.clone());
            let overwrite = UiAction::Write(purpose, path.clone());
            let choices = vec![("Save as…", elsewhere), ("Overwrite", overwrite), ("Drop my changes", reload)];
            answers_or_enter(ui, "Cancel", choices)
        }
        Dialog::Recover(draft) => {
            ui.heading(format!("Recover the changes to {}?", draft.title));
            ui.label("The editor ended before they were saved.");
            let recover = UiAction::open(DocumentSource::Draft(draft.clone()));
            let discard = UiAction::ForgetDraft(draft.file.clone());
            answers_or_enter(ui, "Later", vec![("Recover", recover), ("Discard", discard)])
        }
        Dialog::Intended(finding, why) => {
            ui.heading("Why is this intended?");
            widgets::paragraph(ui, &widgets::sentence(&finding.message), &theme::BODY, Palette::of(ui).text);
            ui.weak(if app.document.is_attached {
                "The finding is not reported while the editor stays attached. The game's own files do not change."
            } else {
                "The reason goes into the scene's allow list, and the finding is no longer reported."
            });
            ask_for_text(ui, "Reason", why, "Allow", |why| {
                let allow = Allow { why: why.into(), ..finding.allow.clone() };
                UiAction::EditScene("allowing a finding".into(), vec![Edit::Allow(allow)])
            })
        }
        Dialog::NameLayout(name) => {
            ui.heading("Save this layout");
            ui.weak("It is listed in the View menu, and replaces a layout of yours that has the same name.");
            ask_for_text(ui, "Name", name, "Save", |name| UiAction::SaveLayout(name.into()))
        }
        Dialog::Name(naming, typed) => name(ui, app, naming, typed),
        Dialog::KeepTuned(path, then) => {
            ui.heading("Keep the values tuned in this run?");
            let fields: Vec<String> = app.document.tuned().iter().map(|(field, _)| format!("`{field}`")).collect();
            let fields = fields.join(", ");
            let text =
                format!("So far only this run has the change to {fields}. Keeping makes the scene start with it.");
            widgets::paragraph(ui, &crate::words::shorten(&text, 600), &theme::BODY, Palette::of(ui).text);
            let settle = |keeps: bool| UiAction::SettleTuned { keeps, path: path.clone(), then: then.clone() };
            answers_or_enter(ui, "Cancel", vec![("Keep and save", settle(true)), ("Save without", settle(false))])
        }
        Dialog::ChooseGame(games) => {
            ui.heading("Attach to which game?");
            let mut chosen = None;
            for game in games {
                if ui.button(format!("{}, process {}", game.status.game, game.status.pid)).clicked() {
                    chosen = Some(UiAction::Leave(Leaving::Attach(Some(game.socket.display().to_string()))));
                }
            }
            answers(ui, "Cancel", Vec::new()).or(chosen)
        }
        Dialog::Help => {
            help(ui);
            answers(ui, "Close", Vec::new())
        }
    }
}

fn help(ui: &mut Ui) {
    ui.heading(format!("tickscope {}: keys and mouse", env!("CARGO_PKG_VERSION")));
    let keys = shortcuts::all().map(|shortcut| (ui.format_shortcut(&shortcut.keys), shortcut.label));
    let all: Vec<(String, &str)> = keys.chain(MOUSE.map(|(gesture, what)| (gesture.into(), what))).collect();
    ui.spacing_mut().interact_size.y = 16.0;
    ui.columns(2, |columns| {
        for (index, (ui, part)) in columns.iter_mut().zip(all.chunks(all.len().div_ceil(2))).enumerate() {
            egui::Grid::new(("keys", index)).spacing([14.0, 4.0]).show(ui, |ui| {
                for (keys, what) in part {
                    ui.colored_label(Palette::of(ui).blue, keys);
                    ui.label(what.trim_end_matches('…'));
                    ui.end_row();
                }
            });
        }
    });
}
