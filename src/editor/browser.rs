//! Chooses a file. The system's dialog is only a button here, since without a desktop portal it never appears.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::time::{Duration, Instant};

use egui::text::{CCursor, CCursorRange};
use egui::{RichText, ScrollArea, TextEdit, Ui};

use super::desk::{Action, Leaving};
use super::dialogs::{Dialog, buttons};
use super::document::{Document, Source, file_name};
use super::theme::Palette;
use super::widgets;

#[derive(Clone, Debug)]
pub enum Purpose {
    Open,
    /// With what to do once it is saved.
    SaveScene(Option<Leaving>),
    SaveMoment,
    SaveRecording,
}

#[derive(Clone, Debug)]
pub struct Browser {
    purpose: Purpose,
    typed: String,
    /// What a bare name is in: the folder that the dialog opened on, or that was last clicked.
    folder: PathBuf,
    /// Why the last try led nowhere.
    complaint: Option<String>,
    /// The folder that was last listed, and the folders and RON files in it.
    listed: (PathBuf, Vec<String>),
    /// The text has been put there, and the field is yet to take the keyboard.
    fresh: bool,
}

fn list(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let shown = |path: PathBuf| match file_name(&path) {
        name if name.starts_with('.') => None,
        name if path.is_dir() => Some((false, format!("{name}{MAIN_SEPARATOR}"))),
        name => path.extension().is_some_and(|end| end.eq_ignore_ascii_case("ron")).then_some((true, name)),
    };
    let mut names: Vec<(bool, String)> = entries.filter_map(shown).collect();
    names.sort();
    names.into_iter().map(|(_, name)| name).collect()
}

fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

impl Browser {
    pub fn new(purpose: Purpose, document: &Document, frame: u64) -> Self {
        let beside = document.path.as_ref().and_then(|path| path.parent()).map(Path::to_owned);
        let folder = beside.or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let stem = document.title.strip_suffix(".ron").unwrap_or(&document.title);
        let name = match purpose {
            Purpose::Open => String::new(),
            Purpose::SaveScene(_) if document.recording.is_some() => format!("{stem}-scene.ron"),
            Purpose::SaveScene(_) => format!("{stem}.ron"),
            Purpose::SaveMoment => format!("{stem}-frame-{frame}.ron"),
            Purpose::SaveRecording => format!("{stem}-recording.ron"),
        };
        let typed = folder.join(name).display().to_string();
        Self { purpose, typed, folder, complaint: None, listed: Default::default(), fresh: true }
    }

    fn path(&self) -> PathBuf {
        let typed = self.typed.trim().trim_matches(['"', '\'']);
        let at_home = typed.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        at_home.unwrap_or_else(|| self.folder.join(typed))
    }

    fn put(&mut self, path: &Path) {
        self.typed = if path.is_dir() { path.join("") } else { path.to_owned() }.display().to_string();
        self.folder = folder_of(path).into();
        (self.fresh, self.complaint) = (true, None);
    }

    /// In characters: the part of the text that typing replaces, which is the name to save under.
    fn selection(&self) -> [usize; 2] {
        let name = self.typed.rfind(std::path::is_separator).map_or(0, |at| at + 1);
        let stem = self.typed.strip_suffix(".ron").filter(|_| !matches!(self.purpose, Purpose::Open));
        stem.map_or([self.typed.len(); 2], |stem| [name, stem.len()]).map(|at| self.typed[..at].chars().count())
    }

    /// Returns what to do, once a file is chosen.
    pub fn show(&mut self, ui: &mut Ui) -> Option<Action> {
        let (title, about, verb) = match self.purpose {
            Purpose::Open => ("Open a file", "A scene, a saved moment or a recording.", "Open"),
            Purpose::SaveScene(_) => ("Save the scene", "What the game starts from, with your edits.", "Save"),
            Purpose::SaveMoment => ("Save this moment", "The whole state of the run at this frame.", "Save"),
            Purpose::SaveRecording => ("Save a recording", "Every frame in the history, with its input.", "Save"),
        };
        ui.heading(title);
        let complaint = self.complaint.as_ref().map(|text| RichText::new(text).color(Palette::of(ui).amber));
        ui.add(egui::Label::new(complaint.unwrap_or_else(|| RichText::new(about).weak())).truncate());
        let mut chosen = self.folder_list(ui);
        let mut field = TextEdit::singleline(&mut self.typed).desired_width(f32::INFINITY).show(ui);
        if std::mem::take(&mut self.fresh) {
            let [from, to] = self.selection().map(CCursor::new);
            field.state.cursor.set_char_range(Some(CCursorRange::two(from, to)));
            field.state.store(ui, field.response.id);
            field.response.request_focus();
        }
        chosen |= widgets::entered(&field.response);
        egui::Response::clone(&field.response).accessible_name("Path");
        self.complaint.take_if(|_| field.response.changed());

        buttons(ui, |ui| {
            chosen |= ui.add(widgets::primary(ui, verb, Palette::of(ui).blue)).clicked();
            if ui.button("Cancel").clicked() {
                ui.close();
            }
            if ui.button("System dialog…").on_hover_text("On Linux, this needs a desktop portal").clicked()
                && let Some(path) = self.ask_the_system(title)
            {
                self.put(&path);
                chosen = true;
            }
        });
        chosen.then(|| self.choose()).flatten()
    }

    /// True if a file was double-clicked.
    fn folder_list(&mut self, ui: &mut Ui) -> bool {
        let path = self.path();
        let folder = folder_of(&path);
        if self.listed.0 != folder {
            self.listed = (folder.into(), list(folder));
        }
        let (mut clicked, mut chosen) = (None, false);
        egui::Frame::group(ui.style()).show(ui, |ui| {
            ui.set_height(230.0);
            ui.spacing_mut().item_spacing.y = 1.0;
            ScrollArea::vertical().auto_shrink(false).show_rows(ui, 21.0, self.listed.1.len() + 1, |ui, rows| {
                ui.with_layout(egui::Layout::top_down_justified(egui::Align::Min), |ui| {
                    for row in rows {
                        let name = row.checked_sub(1).map(|index| self.listed.1[index].as_str());
                        let target =
                            name.map_or_else(|| folder.parent().unwrap_or(folder).into(), |name| folder.join(name));
                        let entry =
                            ui.selectable_label(name.is_some() && target == path, name.unwrap_or("↑ Up a folder"));
                        chosen |= entry.double_clicked() && target == path && target.is_file();
                        clicked = entry.clicked().then_some(target).or(clicked.take());
                    }
                });
            });
        });
        if let Some(target) = clicked {
            // A name that is to be saved under goes along into the next folder.
            let keeps_name = target.is_dir() && !path.is_dir() && !matches!(self.purpose, Purpose::Open);
            self.put(&if keeps_name { target.join(file_name(&path)) } else { target });
        }
        chosen
    }

    fn ask_the_system(&mut self, title: &str) -> Option<PathBuf> {
        /// A dialog that fails looks like one that is cancelled, but nobody cancels this fast.
        const AT_ONCE: Duration = Duration::from_millis(400);
        let dialog = rfd::FileDialog::new().set_title(title).set_directory(&self.listed.0).add_filter("RON", &["ron"]);
        let asked = Instant::now();
        let path = match self.purpose {
            Purpose::Open => dialog.pick_file(),
            _ => dialog.set_file_name(file_name(&self.path())).save_file(),
        };
        self.complaint =
            (asked.elapsed() < AT_ONCE).then(|| "The system did not show a dialog. Choose the file here.".into());
        path
    }

    fn choose(&mut self) -> Option<Action> {
        let (mut path, opens) = (self.path(), matches!(self.purpose, Purpose::Open));
        if path.is_dir() {
            self.put(&path);
            return None;
        }
        if path.extension().is_none() && !(opens && path.exists()) {
            path.set_extension("ron");
        }
        let (what, needed) = if opens { ("file", &*path) } else { ("folder", folder_of(&path)) };
        if !needed.exists() {
            (self.complaint, self.fresh) = (Some(format!("There is no {what} named “{}”.", file_name(needed))), true);
            return None;
        }
        Some(match self.purpose.clone() {
            Purpose::Open => Action::Leave(Leaving::Open(Source::File(path))),
            purpose if path.exists() => Action::Ask(Dialog::Replace(purpose, path)),
            purpose => Action::Write(purpose, path),
        })
    }
}
