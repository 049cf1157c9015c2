//! The scene that is being edited: where it came from, whether it is saved, and how to undo it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::examples::EXAMPLES;
use super::pending_scripts::PendingScripts;
use crate::debugger::{EditGroup, EditScope, FieldAddress};
use crate::engine::{Opened, Recording};
use crate::error::{Error, Result};
use crate::own_loop;
use crate::scene::{Edit, Scene};
use crate::sim::{Kinds, World};
use crate::value::hash_text;
use crate::{files, threads};

const MOST_UNDONE: usize = 200;

#[derive(Clone, Debug)]
pub enum Source {
    Empty,
    Example(usize),
    File(PathBuf),
    Draft(Draft),
}

/// Unsaved edits, as `recovery` keeps them on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub version: u32,
    pub title: String,
    pub path: Option<PathBuf>,
    /// The hash of the file that the edits were made to.
    pub on_disk: u64,
    pub text: String,
    #[serde(default, rename = "unapplied")]
    pub pending_scripts: PendingScripts,
    /// Where the draft itself is.
    #[serde(skip)]
    pub file: PathBuf,
}

/// What would drop the open scene, and so asks first if that has unsaved changes.
#[derive(Clone, Debug)]
pub enum Leaving {
    Open(Source),
    /// To the game of this name, process id or socket, or to any.
    Attach(Option<String>),
    Quit,
}

/// A document, and the world that its run starts from.
pub struct Loaded {
    pub document: Document,
    pub world: World,
    pub warnings: Vec<Error>,
}

impl Loaded {
    pub fn from(source: &Source, kinds: &Kinds) -> Result<Self> {
        let text = |text: &str| files::decode("", text.as_bytes());
        let (title, path, decoded) = match source {
            Source::Empty => ("untitled.ron".into(), None, text("Scene(\n    version: 1,\n)\n")),
            Source::Example(index) => (EXAMPLES[*index].file_name().into(), None, text(EXAMPLES[*index].text)),
            Source::File(path) => (file_name(path), Some(path.clone()), files::read(path)?),
            Source::Draft(draft) => (draft.title.clone(), draft.path.clone(), text(&draft.text)),
        };
        let on_disk = if let Source::Draft(draft) = source { draft.on_disk } else { hash_text(&decoded.text) };
        let file = path.as_ref().map_or_else(|| String::clone(&title), |path| path.display().to_string());
        let opened = threads::on_large_stack(|| own_loop::open_text(&file, decoded, kinds))?;
        let (warnings, Opened { recording, is_recording, world, .. }) = (opened.warnings(), opened);
        let scene = Arc::new(recording.start.clone());
        let recovered = matches!(source, Source::Draft(_));
        let document = Document {
            title,
            // A scene is never saved over the recording that it came from.
            path: path.filter(|_| !is_recording).map(|path| std::path::absolute(&path).unwrap_or(path)),
            on_disk,
            saved: (!recovered).then(|| scene.clone()),
            dirty: recovered,
            scene,
            recording: is_recording.then_some(recording),
            is_attached: false,
            undo: Vec::new(),
            redo: Vec::new(),
            run: 0,
        };
        Ok(Self { document, world, warnings })
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// One thing to undo.
struct Entry {
    label: String,
    /// The scene on the other side of it: before it while it is done, and after it once it is undone.
    other_scene: Arc<Scene>,
    /// Each with the frame that it followed.
    in_run: Vec<(u64, Edit)>,
    in_scene: Vec<Edit>,
    gesture: Option<u64>,
    run: u64,
}

/// What the run must do to follow an undo or a redo.
pub enum AfterUndo {
    /// Take these edits out of its history, or put them back.
    Rewrite(Vec<(u64, Edit)>),
    /// The change was made in an earlier run, so this one began with it.
    Restart,
}

pub struct Document {
    pub title: String,
    pub path: Option<PathBuf>,
    /// The hash of the file's text when it was last read or written.
    pub on_disk: u64,
    pub recording: Option<Recording>,
    /// The run is that of a game in another process, whose own code says what it starts from.
    pub is_attached: bool,
    scene: Arc<Scene>,
    saved: Option<Arc<Scene>>,
    dirty: bool,
    undo: Vec<Entry>,
    redo: Vec<Entry>,
    /// Counts restarts.
    run: u64,
}

impl Document {
    pub fn of_a_game(title: String, scene: Scene) -> Self {
        let (scene, undo, redo) = (Arc::new(scene), Vec::new(), Vec::new());
        Self {
            title,
            path: None,
            on_disk: 0,
            recording: None,
            is_attached: true,
            scene,
            saved: None,
            dirty: false,
            undo,
            redo,
            run: 0,
        }
    }

    pub fn scene(&self) -> &Arc<Scene> {
        &self.scene
    }

    /// The scene as its file has it.
    pub fn saved(&self) -> Option<&Arc<Scene>> {
        self.saved.as_ref()
    }

    pub fn is_dirty(&self) -> bool {
        self.dirty
    }

    /// Whether leaving it would lose anything.
    pub fn has_unsaved(&self, pending_scripts: &PendingScripts) -> bool {
        !self.is_attached && (self.dirty || !pending_scripts.is_empty())
    }

    pub fn first_frame(&self) -> u64 {
        self.scene.setup.running.as_ref().map_or(0, |running| running.frame)
    }

    fn replace_scene(&mut self, scene: Arc<Scene>) -> Arc<Scene> {
        self.dirty = self.saved.as_ref() != Some(&scene);
        std::mem::replace(&mut self.scene, scene)
    }

    /// Notes a change that the run has taken after `frame`. False if it was meant for the scene and does not fit it.
    pub fn note_change(&mut self, frame: u64, change: EditGroup) -> bool {
        let in_run = change.edits.iter().map(|edit| (frame, edit.clone())).collect();
        let for_scene =
            if change.reach == EditScope::RunAndScene && !self.is_attached { change.edits } else { Vec::new() };
        self.push(change.label, in_run, for_scene, change.gesture)
    }

    pub fn edit_scene(&mut self, label: String, edits: Vec<Edit>) -> bool {
        self.push(label, Vec::new(), edits, None)
    }

    fn push(&mut self, label: String, in_run: Vec<(u64, Edit)>, mut in_scene: Vec<Edit>, gesture: Option<u64>) -> bool {
        let (mut other_scene, wanted) = (self.scene.clone(), in_scene.len());
        if wanted > 0 {
            let mut scene = Scene::clone(&self.scene);
            in_scene.retain(|edit| edit.apply_to_scene(&mut scene));
            other_scene = self.replace_scene(Arc::new(scene));
        }
        let fits = in_scene.len() == wanted;
        self.redo.clear();
        match self.undo.last_mut().filter(|last| gesture.is_some() && last.gesture == gesture) {
            Some(last) => {
                last.in_run.extend(in_run);
                last.in_scene = in_scene;
            }
            None => self.undo.push(Entry { label, other_scene, in_run, in_scene, gesture, run: self.run }),
        }
        self.undo.drain(..self.undo.len().saturating_sub(MOST_UNDONE));
        fits
    }

    /// The labels of what undo and redo would do.
    pub fn undoable(&self) -> [Option<&str>; 2] {
        [&self.undo, &self.redo].map(|entries| entries.last().map(|entry| entry.label.as_str()))
    }

    pub fn undo(&mut self) -> Option<AfterUndo> {
        let mut entry = self.undo.pop()?;
        let follow = self.cross(&mut entry);
        self.redo.push(entry);
        Some(follow)
    }

    pub fn redo(&mut self) -> Option<AfterUndo> {
        let mut entry = self.redo.pop()?;
        let follow = self.cross(&mut entry);
        self.undo.push(entry);
        Some(follow)
    }

    fn cross(&mut self, entry: &mut Entry) -> AfterUndo {
        entry.other_scene = self.replace_scene(entry.other_scene.clone());
        if entry.run == self.run { AfterUndo::Rewrite(entry.in_run.clone()) } else { AfterUndo::Restart }
    }

    /// What changed only the last run is gone with it.
    pub fn note_restart(&mut self) {
        self.run += 1;
        self.undo.retain(|entry| !entry.in_scene.is_empty());
        self.redo.retain(|entry| !entry.in_scene.is_empty());
    }

    /// The last value given to each field that was changed in this run alone, and that the scene could hold.
    pub fn tuned(&self) -> Vec<(FieldAddress, &Edit)> {
        let field = |edit: &Edit| match edit {
            Edit::SetField { name, path, .. } => Some(FieldAddress::new(name, path)),
            _ => None,
        };
        let (mut tuned, mut settled) = (Vec::new(), Vec::new());
        for entry in self.undo.iter().rev().filter(|entry| entry.run == self.run) {
            settled.extend(entry.in_scene.iter().filter_map(field));
            for (field, edit) in entry.in_run.iter().rev().filter_map(|(_, edit)| Some((field(edit)?, edit))) {
                if !settled.contains(&field) {
                    tuned.extend(self.scene.declares(&field.owner).then(|| (field.clone(), edit)));
                    settled.push(field);
                }
            }
        }
        tuned.reverse();
        tuned
    }

    /// Whether somebody else has changed the file since it was read or written.
    pub fn is_changed_on_disk(&self) -> bool {
        let Some(path) = self.path.as_ref().filter(|path| path.is_file()) else { return false };
        // It could be read then, so one that cannot be now has changed too.
        !files::read(path).and_then(files::Decoded::whole).is_ok_and(|(text, _)| hash_text(&text) == self.on_disk)
    }

    pub fn save(&mut self, path: &Path) -> Result<()> {
        self.scene.save(path)?;
        self.on_disk = files::read(path).map_or(0, |decoded| hash_text(&decoded.text));
        (self.title, self.path) = (file_name(path), Some(std::path::absolute(path).unwrap_or_else(|_| path.into())));
        (self.saved, self.dirty) = (Some(self.scene.clone()), false);
        Ok(())
    }

    /// Takes the scene that the file now holds. Undoing past this would drop somebody else's changes, so it cannot be.
    pub fn adopt(&mut self, newer: &Self) {
        (self.scene, self.saved) = (newer.scene.clone(), newer.saved.clone());
        (self.on_disk, self.dirty) = (newer.on_disk, false);
        self.undo.clear();
        self.redo.clear();
    }
}
