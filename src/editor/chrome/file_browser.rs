//! Draws the dialog that chooses a file to open or save. The editor has its own browser because on Linux the native
//! dialog never appears without a desktop portal. A button offers the native one too.

use std::ffi::OsStr;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::time::{Duration, Instant};

use egui::text::CCursor;
use egui::{RichText, ScrollArea, TextEdit, Ui};

use crate::editor::model::{Dialog, DocumentSource, FileChoice, FilePurpose, UiAction, file_name, folder_of};
use crate::editor::ui::{Palette, widgets};

/// The extensions of the files that can be opened. The last two are recordings that a game was still writing, or left
/// when it crashed.
const EXTENSIONS: [&str; 3] = ["ron", "partial", "crashed"];

/// The names to list for `folder`: its subfolders and then the files that can be opened, without hidden ones.
fn list(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_known = |end: &OsStr| EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known));
    // The flag is true for a file, so that folders sort first.
    let shown = |path: PathBuf| match file_name(&path) {
        name if name.starts_with('.') => None,
        name if path.is_dir() => Some((false, format!("{name}{MAIN_SEPARATOR}"))),
        name => path.extension().is_some_and(is_known).then_some((true, name)),
    };
    let mut names: Vec<(bool, String)> = entries.filter_map(shown).collect();
    names.sort();
    names.into_iter().map(|(_, name)| name).collect()
}

/// Draws the dialog, and returns the action to take once a file is chosen.
pub fn show(choice: &mut FileChoice, ui: &mut Ui) -> Option<UiAction> {
    let (title, about, verb) = match choice.purpose {
        FilePurpose::Open => ("Open a file", "A scene, a saved moment or a recording.", "Open"),
        FilePurpose::SaveScene(_) => ("Save the scene", "What the game starts from, with your edits.", "Save"),
        FilePurpose::SaveRepro(_) => {
            ("Save a repro", "The shortest recording that shows this, for a bug report or a test.", "Save")
        }
        FilePurpose::SaveMoment => ("Save this moment", "The whole state of the run at this frame.", "Save"),
        FilePurpose::SaveRecording => ("Save a recording", "Every frame in the history, with its input.", "Save"),
    };
    ui.heading(title);
    let refusal = choice.refusal.as_ref().map(|text| RichText::new(text).color(Palette::of(ui).amber));
    ui.add(egui::Label::new(refusal.unwrap_or_else(|| RichText::new(about).weak())).truncate());
    let mut chosen = folder_list(choice, ui);
    let field = ui.add(TextEdit::singleline(&mut choice.typed).desired_width(f32::INFINITY)).accessible_name("Path");
    if std::mem::take(&mut choice.needs_focus) {
        widgets::select(ui, field.id, choice.selection().map(CCursor::new));
        field.request_focus();
    }
    chosen |= widgets::entered(&field);
    choice.refusal.take_if(|_| field.changed());

    widgets::button_row(ui, |ui| {
        chosen |= ui.add(widgets::primary(ui, verb, Palette::of(ui).blue)).clicked();
        if ui.button("Cancel").clicked() {
            ui.close();
        }
        if ui.button("System dialog…").on_hover_text("On Linux, this needs a desktop portal").clicked()
            && let Some(path) = native_dialog(choice, title)
        {
            choice.put(&path);
            chosen = true;
        }
    });
    chosen.then(|| choose(choice)).flatten()
}

/// Lists the present folder and handles clicks in it. Returns true if a file was double-clicked.
fn folder_list(choice: &mut FileChoice, ui: &mut Ui) -> bool {
    let path = choice.path();
    let folder = folder_of(&path);
    if choice.listed.0 != folder {
        choice.listed = (folder.into(), list(folder));
    }
    let mut clicked = None;
    let mut chosen = false;
    egui::Frame::group(ui.style()).show(ui, |ui| {
        ui.set_height(230.0);
        ui.spacing_mut().item_spacing.y = 1.0;
        ScrollArea::vertical().auto_shrink(false).show_rows(ui, 21.0, choice.listed.1.len() + 1, |ui, rows| {
            ui.with_layout(egui::Layout::top_down_justified(egui::Align::Min), |ui| {
                for row in rows {
                    // Row 0 leads to the parent folder.
                    let name = row.checked_sub(1).map(|index| choice.listed.1[index].as_str());
                    let target =
                        name.map_or_else(|| folder.parent().unwrap_or(folder).into(), |name| folder.join(name));
                    let entry = ui.selectable_label(name.is_some() && target == path, name.unwrap_or("↑ Up a folder"));
                    chosen |= entry.double_clicked() && target == path && target.is_file();
                    clicked = entry.clicked().then_some(target).or(clicked.take());
                }
            });
        });
    });
    if let Some(target) = clicked {
        // When saving, the typed file name is kept on moving to another folder.
        let keeps_name = target.is_dir() && !path.is_dir() && !matches!(choice.purpose, FilePurpose::Open);
        choice.put(&if keeps_name { target.join(file_name(&path)) } else { target });
    }
    chosen
}

/// Shows the operating system's file dialog, and blocks until it closes.
fn native_dialog(choice: &mut FileChoice, title: &str) -> Option<PathBuf> {
    /// A dialog that fails to appear looks cancelled, so one that returns faster than this is taken to have failed.
    const AT_ONCE: Duration = Duration::from_millis(400);
    let dialog = rfd::FileDialog::new().set_title(title).set_directory(&choice.listed.0).add_filter("RON", &EXTENSIONS);
    let asked = Instant::now();
    let path = match choice.purpose {
        FilePurpose::Open => dialog.pick_file(),
        _ => dialog.set_file_name(file_name(&choice.path())).save_file(),
    };
    choice.refusal =
        (asked.elapsed() < AT_ONCE).then(|| "The system did not show a dialog. Choose the file here.".into());
    path
}

/// Accepts the typed path, adding `.ron` if it has no extension. Returns `None` if the dialog stays open, because the
/// path is a folder or does not exist.
fn choose(choice: &mut FileChoice) -> Option<UiAction> {
    let mut path = choice.path();
    let opens = matches!(choice.purpose, FilePurpose::Open);
    if path.is_dir() {
        choice.put(&path);
        return None;
    }
    if path.extension().is_none() && !(opens && path.exists()) {
        path.set_extension("ron");
    }
    let (what, needed) = if opens { ("file", &*path) } else { ("folder", folder_of(&path)) };
    if !needed.exists() {
        choice.refusal = Some(format!("There is no {what} named “{}”.", file_name(needed)));
        choice.needs_focus = true;
        return None;
    }
    Some(match choice.purpose.clone() {
        FilePurpose::Open => UiAction::open(DocumentSource::File(path)),
        purpose if path.exists() => UiAction::OpenDialog(Dialog::Replace(purpose, path)),
        purpose => UiAction::Write(purpose, path),
    })
}
