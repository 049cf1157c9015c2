//! The editor's methods for adding and renaming entities, tasks (code that runs in each frame) and scripted kinds (a
//! *kind* is an entity's or a task's type). Most of them run once the user has typed a name into the naming dialog. The
//! *scene* is what the game starts from, and the *run* is the game as it is being played.

use super::editor::Editor;
use crate::debugger::{CodeLine, Command, EditGroup, EditScope};
use crate::editor::chrome::dock;
use crate::editor::model::naming::{free_name, scripts_using};
use crate::editor::model::{Dialog, Naming, Pane};
use crate::editor::ui::Level;
use crate::error::{Error, Result};
use crate::scene::Edit;
use crate::sim::{Builtin, EntityOptions, EntitySpec, TaskOptions, TaskSpec};
use crate::value::{Name, Value};
use crate::words;

/// A task's *sort* is its place in the frame. This one is after the entities have updated, and before they are drawn.
const NEW_TASK_SORT: i32 = 20;
/// The script that a new task kind starts with.
const NEW_TASK: &str = "fn run(dt) {\n    \n}\n";
/// The script that a new entity kind starts with.
const NEW_ENTITY: &str = "fn defaults() { #{ x: 0.0, y: 0.0 } }\n\nfn update(dt) {\n    \n}\n\n\
                          fn draw() {\n    circle(this.x, this.y, 0.5, \"blue\");\n}\n";

impl Editor {
    /// Opens the rename dialog for the selection, if the scene declares it. For a copy such as `rock#3`, it is the
    /// declaration `rock` that is renamed.
    pub(super) fn ask_to_rename(&mut self) -> Result<()> {
        let selected =
            self.focus.selected.clone().ok_or_else(|| Error::input("select an entity or a task to rename"))?;
        let from: Name = selected.split_once('#').map_or(selected.as_str(), |(stem, _)| stem).into();
        let scene = self.document.scene();
        // The scene declares either a group of numbered copies, or this very name. Anything else was spawned by code.
        let is_declared = scene.setup.entities.iter().any(|entity| entity.name == from && entity.count > 1)
            || (from == selected && scene.declares(&from));
        if !is_declared || Builtin::named(&from).is_some() {
            return Err(Error::input(format!("`{selected}` has its name from code, so it cannot be renamed here")));
        }
        self.dialog = Some(Dialog::Name(Naming::Rename { from: from.clone(), is_kind: false }, from.into()));
        Ok(())
    }

    /// Carries out the addition or the renaming for which the user has typed `name`.
    pub(super) fn name(&mut self, naming: Naming, name: &str) -> Result<()> {
        match naming {
            Naming::Script { is_task } => {
                let script =
                    Edit::SetScript { kind: name.into(), source: if is_task { NEW_TASK } else { NEW_ENTITY }.into() };
                let member = free_name(self.document.scene(), &name.to_lowercase());
                self.add(vec![script], &member, name, Value::default(), is_task);
                self.open(CodeLine::Script(name.into(), 0));
            }
            Naming::Member { kind, state, is_task } => self.add(Vec::new(), name, &kind, state, is_task),
            Naming::Rename { from, is_kind } => return self.rename(&from, name, is_kind),
        }
        Ok(())
    }

    /// Brings the Script panel to the front, at the line `line_of_code`.
    pub(super) fn open(&mut self, line_of_code: CodeLine) {
        self.focus.line_of_code = Some(line_of_code);
        dock::reveal(&mut self.tree, Pane::Script);
    }

    /// Adds an entity or a task to the run and the scene, and selects it. `edits` first defines its script, if that is
    /// new.
    fn add(&mut self, mut edits: Vec<Edit>, name: &str, kind: &str, state: Value, is_task: bool) {
        let has_new_script = !edits.is_empty();
        edits.push(if is_task {
            Edit::AddTask(Box::new(TaskSpec::new(name, kind, state, &TaskOptions::new().sort(NEW_TASK_SORT))))
        } else {
            Edit::AddEntity(Box::new(EntitySpec::new(name, kind, state, &EntityOptions::new())))
        });
        self.focus.select(name);
        // A new script supplies its own default state. For an existing kind, the debugger fills in missing fields.
        let command = if has_new_script { Command::Change } else { Command::FillIn };
        self.debugger.send(command(EditGroup::new(format!("adding {name}"), edits, EditScope::RunAndScene)));
    }

    /// Renames in the scene and restarts the run. Scripts are not rewritten, so it warns if they use the old name.
    fn rename(&mut self, from: &Name, to: &str, is_kind: bool) -> Result<()> {
        // Only a scene that was saved in the middle of a run has `running`.
        if self.document.recording.is_some() || (!is_kind && self.document.scene().setup.running.is_some()) {
            return Err(Error::input(
                "a save or a recording depends on its names; rename in the scene that it came from",
            ));
        }
        let edit = Edit::Rename { from: from.clone(), to: to.into(), is_kind };
        if !self.document.edit_scene(format!("renaming {from}"), vec![edit]) {
            return Err(Error::input(format!("`{from}` has its name from Rust code, so it cannot be renamed here")));
        }
        self.restart()?;
        if is_kind {
            self.pending_scripts.rename(from, to);
            self.focus.line_of_code = Some(CodeLine::Script(to.into(), 0));
        } else if let Some(suffix) = self.focus.selected.as_ref().and_then(|name| name.strip_prefix(from.as_str())) {
            self.focus.select(&format!("{to}{suffix}"));
        }
        let users = scripts_using(self.document.scene(), from);
        if let Some(first) = users.first() {
            let lines = words::count(users.len(), "line");
            self.notices.tell(Level::Warning, &format!("The old name `{from}` is still in {lines} of script."));
            self.open(first.clone());
        }
        Ok(())
    }
}
