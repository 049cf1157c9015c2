//! A `Document` is the scene that is being edited, with its file, its unsaved state and its undo history. The scene is
//! what the game starts from, and the run is the game as it is being played; an edit can change either or both. The
//! editor loads a document from a `DocumentSource`, and records here each change that the debugger reports.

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

/// How many changes the undo history keeps.
const UNDO_LIMIT: usize = 200;

/// Where a document is loaded from.
#[derive(Clone, Debug)]
pub enum DocumentSource {
    Empty,
    /// A built-in scene, by its index in `EXAMPLES`.
    Example(usize),
    File(PathBuf),
    Draft(Draft),
}

/// Unsaved edits, as they are kept on disk to be recovered after a crash.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub version: u32,
    pub title: String,
    pub path: Option<PathBuf>,
    /// The hash of the file that the edits were made to.
    pub on_disk: u64,
    /// The edited scene, as RON.
    pub text: String,
    /// Script text that was typed but not yet applied.
    #[serde(default, rename = "unapplied")]
    pub pending_scripts: PendingScripts,
    /// The path of the draft's own file, in the recovery folder.
    #[serde(skip)]
    pub file: PathBuf,
}

/// A request that closes the open document, so the user is asked first if there are unsaved changes.
#[derive(Clone, Debug)]
pub enum Leaving {
    Open(DocumentSource),
    /// Attaches to the game with this name, process id or socket, or to any game.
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
    /// Reads `source` and builds its world. `kinds` holds the entity and task types that the program has registered.
    pub fn from(source: &DocumentSource, kinds: &Kinds) -> Result<Self> {
        let text = |text: &str| files::decode("", text.as_bytes());
        let (title, path, decoded) = match source {
            DocumentSource::Empty => ("untitled.ron".into(), None, text("Scene(\n    version: 1,\n)\n")),
            DocumentSource::Example(index) => (EXAMPLES[*index].file_name().into(), None, text(EXAMPLES[*index].text)),
            DocumentSource::File(path) => (file_name(path), Some(path.clone()), files::read(path)?),
            DocumentSource::Draft(draft) => (draft.title.clone(), draft.path.clone(), text(&draft.text)),
        };
        let on_disk = if let DocumentSource::Draft(draft) = source { draft.on_disk } else { hash_text(&decoded.text) };
        let file = path.as_ref().map_or_else(|| String::clone(&title), |path| path.display().to_string());
        // Opening runs scripts, and the script engine recurses deeply.
        let opened = threads::on_large_stack(|| own_loop::open_text(&file, decoded, kinds))?;
        let warnings = opened.warnings();
        let Opened { recording, is_recording, world, .. } = opened;
        let scene = Arc::new(recording.start.clone());
        let recovered = matches!(source, DocumentSource::Draft(_));
        let document = Document {
            // A scene is never saved over the recording that it came from.
            path: path.filter(|_| !is_recording).map(|path| std::path::absolute(&path).unwrap_or(path)),
            on_disk,
            saved: (!recovered).then(|| scene.clone()),
            dirty: recovered,
            recording: is_recording.then_some(recording),
            ..Document::new(title, scene)
        };
        Ok(Self { document, world, warnings })
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// One change in the undo or redo history.
struct UndoEntry {
    label: String,
    /// The scene to swap in: the one from before the change for an undo, and from after it for a redo.
    other_scene: Arc<Scene>,
    /// The edits that were made to the run, each with the frame after which it was made.
    in_run: Vec<(u64, Edit)>,
    /// The edits that were made to the scene.
    in_scene: Vec<Edit>,
    /// Identifies the drag that made the change. All changes of one drag share an entry.
    gesture: Option<u64>,
    /// The run in which the change was made, as `Document::run` numbers it.
    run: u64,
}

/// What the run must do to follow an undo or a redo.
pub enum AfterUndo {
    /// Take these edits out of the run's history, or put them back. Each has the frame after which it was made.
    Rewrite(Vec<(u64, Edit)>),
    /// Restart, because the change was made in an earlier run and so is part of the scene that this run started from.
    Restart,
}

pub struct Document {
    pub title: String,
    pub path: Option<PathBuf>,
    /// The hash of the file's text when it was last read or written.
    pub on_disk: u64,
    /// The recording that was opened, if the file was one.
    pub recording: Option<Recording>,
    /// Whether the game runs in another process. Its own code then sets it up, so there is no scene to edit or save.
    pub is_attached: bool,
    scene: Arc<Scene>,
    /// The scene as its file has it. It is `None` for a recovered draft and for an attached game.
    saved: Option<Arc<Scene>>,
    dirty: bool,
    undo: Vec<UndoEntry>,
    redo: Vec<UndoEntry>,
    /// The number of restarts so far, which identifies the current run.
    run: u64,
}

impl Document {
    /// A document that has no file and no changes.
    fn new(title: String, scene: Arc<Scene>) -> Self {
        Self {
            title,
            path: None,
            on_disk: 0,
            recording: None,
            is_attached: false,
            scene,
            saved: None,
            dirty: false,
            undo: Vec::new(),
            redo: Vec::new(),
            run: 0,
        }
    }

    /// The document for an attached game, which has no file.
    pub fn of_a_game(title: String, scene: Scene) -> Self {
        Self { is_attached: true, ..Self::new(title, Arc::new(scene)) }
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

    /// Whether closing the document would lose scene edits or typed script text.
    pub fn has_unsaved(&self, pending_scripts: &PendingScripts) -> bool {
        !self.is_attached && (self.dirty || !pending_scripts.is_empty())
    }

    /// The frame that the run starts at, which is 0 unless the scene was saved in the middle of a run.
    pub fn first_frame(&self) -> u64 {
        self.scene.setup.running.as_ref().map_or(0, |running| running.frame)
    }

    /// Swaps in `scene`, updates the dirty flag, and returns the old scene.
    fn replace_scene(&mut self, scene: Arc<Scene>) -> Arc<Scene> {
        self.dirty = self.saved.as_ref() != Some(&scene);
        std::mem::replace(&mut self.scene, scene)
    }

    /// Records a change that the debugger made to the run after `frame`, and applies it to the scene if it was meant
    /// for both. Returns false if the scene could not take all of it.
    pub fn note_change(&mut self, frame: u64, change: EditGroup) -> bool {
        let in_run = change.edits.iter().map(|edit| (frame, edit.clone())).collect();
        let for_scene =
            if change.scope == EditScope::RunAndScene && !self.is_attached { change.edits } else { Vec::new() };
        self.push(change.label, in_run, for_scene, change.gesture)
    }

    /// Edits the scene but not the run, as one undo step. Returns false if any of the edits could not be applied.
    pub fn edit_scene(&mut self, label: String, edits: Vec<Edit>) -> bool {
        self.push(label, Vec::new(), edits, None)
    }

    /// Applies `in_scene` to the scene and adds an undo entry, or extends the last entry if it is of the same drag.
    /// Returns whether every scene edit could be applied.
    fn push(&mut self, label: String, in_run: Vec<(u64, Edit)>, mut in_scene: Vec<Edit>, gesture: Option<u64>) -> bool {
        let mut other_scene = self.scene.clone();
        let requested = in_scene.len();
        if requested > 0 {
            let mut scene = Scene::clone(&self.scene);
            in_scene.retain(|edit| edit.apply_to_scene(&mut scene));
            other_scene = self.replace_scene(Arc::new(scene));
        }
        let all_applied = in_scene.len() == requested;
        self.redo.clear();
        match self.undo.last_mut().filter(|last| gesture.is_some() && last.gesture == gesture) {
            Some(last) => {
                last.in_run.extend(in_run);
                // Each step of a drag sets the same fields, so the latest edits supersede the earlier ones.
                last.in_scene = in_scene;
            }
            None => self.undo.push(UndoEntry { label, other_scene, in_run, in_scene, gesture, run: self.run }),
        }
        self.undo.drain(..self.undo.len().saturating_sub(UNDO_LIMIT));
        all_applied
    }

    /// The labels of what undo and redo would do.
    pub fn undoable(&self) -> [Option<&str>; 2] {
        [&self.undo, &self.redo].map(|entries| entries.last().map(|entry| entry.label.as_str()))
    }

    pub fn undo(&mut self) -> Option<AfterUndo> {
        let mut entry = self.undo.pop()?;
        let follow = self.swap_scenes(&mut entry);
        self.redo.push(entry);
        Some(follow)
    }

    pub fn redo(&mut self) -> Option<AfterUndo> {
        let mut entry = self.redo.pop()?;
        let follow = self.swap_scenes(&mut entry);
        self.undo.push(entry);
        Some(follow)
    }

    /// Undoes or redoes `entry` by swapping its scene with the present one, and returns what the run must do.
    fn swap_scenes(&mut self, entry: &mut UndoEntry) -> AfterUndo {
        entry.other_scene = self.replace_scene(entry.other_scene.clone());
        if entry.run == self.run { AfterUndo::Rewrite(entry.in_run.clone()) } else { AfterUndo::Restart }
    }

    /// Counts a restart, and drops the undo and redo entries that changed only the old run.
    pub fn note_restart(&mut self) {
        self.run += 1;
        self.undo.retain(|entry| !entry.in_scene.is_empty());
        self.redo.retain(|entry| !entry.in_scene.is_empty());
    }

    /// The "tuned" values: the latest edit of each field that was changed in this run but not in the scene. Only
    /// entities and tasks that the scene declares count, since it cannot store the fields of others.
    pub fn tuned(&self) -> Vec<(FieldAddress, &Edit)> {
        let field = |edit: &Edit| match edit {
            Edit::SetField { name, path, .. } => Some(FieldAddress::new(name, path)),
            _ => None,
        };
        let mut tuned = Vec::new();
        // Going from the latest change back, only the first edit of a field counts. One that reached the scene is not
        // tuned.
        let mut seen = Vec::new();
        for entry in self.undo.iter().rev().filter(|entry| entry.run == self.run) {
            seen.extend(entry.in_scene.iter().filter_map(field));
            for (field, edit) in entry.in_run.iter().rev().filter_map(|(_, edit)| Some((field(edit)?, edit))) {
                if !seen.contains(&field) {
                    tuned.extend(self.scene.declares(&field.owner).then(|| (field.clone(), edit)));
                    seen.push(field);
                }
            }
        }
        tuned.reverse();
        tuned
    }

    /// Whether somebody else has changed the file since it was read or written.
    pub fn is_changed_on_disk(&self) -> bool {
        let Some(path) = self.path.as_ref().filter(|path| path.is_file()) else { return false };
        // The file was readable when it was opened or saved, so if it is unreadable now, it has changed.
        !files::read(path).and_then(files::Decoded::whole).is_ok_and(|(text, _)| hash_text(&text) == self.on_disk)
    }

    pub fn save(&mut self, path: &Path) -> Result<()> {
        self.scene.save(path)?;
        self.on_disk = files::read(path).map_or(0, |decoded| hash_text(&decoded.text));
        self.title = file_name(path);
        self.path = Some(std::path::absolute(path).unwrap_or_else(|_| path.into()));
        self.saved = Some(self.scene.clone());
        self.dirty = false;
        Ok(())
    }

    /// Takes the scene of `newer`, which was reloaded from the file. The undo history is cleared, because undoing past
    /// the reload would drop the other program's changes.
    pub fn adopt(&mut self, newer: &Self) {
        self.scene = newer.scene.clone();
        self.saved.clone_from(&newer.saved);
        self.on_disk = newer.on_disk;
        self.dirty = false;
        self.undo.clear();
        self.redo.clear();
    }
}
