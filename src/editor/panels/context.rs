//! What the app lends a panel, a menu or a dialog for one frame.

use std::collections::BTreeSet;

use crate::check::OtherPace;
use crate::debugger::{
    Card, CodeLine, Command, Condition, Debugger, EditGroup, EditScope, FieldAddress, Moment, Options, Query, Snapshot,
    View,
};
use crate::editor::model::{Action, Document, Pane, PendingScripts};
use crate::editor::ui::{Level, Notices, Palette};
use crate::scene::Edit;
use crate::sim::Builtin;
use crate::value::{Name, hash_text};

/// What the user is looking into. Several panels share it.
#[derive(Default)]
pub struct Focus {
    pub selected: Option<Name>,
    /// The path, in the selected one's state, whose writes are listed.
    pub question: Option<Name>,
    /// The moment before the call whose reads are listed.
    pub reads_at: Option<Moment>,
    pub plots: Vec<Query>,
    pub watches: Vec<Query>,
    pub bookmarks: BTreeSet<u64>,
    /// The finding that is marked in the other panels.
    pub finding: Option<Card>,
    /// The other pace that is played as a ghost, and the frame at which that pauses.
    pub pace: Option<(OtherPace, u64)>,
    /// The line that the Script panel is to open.
    pub spot: Option<CodeLine>,
    /// The kind that the Table panel lists.
    pub table: Option<Name>,
    /// The frame whose long dt was clicked.
    pub spike: Option<u64>,
}

impl Focus {
    pub fn select(&mut self, name: &str) {
        if self.selected.as_deref() != Some(name) {
            (self.selected, self.question, self.reads_at) = (Some(name.into()), None, None);
        }
    }

    pub fn suspects(&self) -> &[Name] {
        self.finding.as_ref().map_or(&[], |finding| &finding.suspects)
    }
}

pub struct AppContext<'a> {
    pub snapshot: &'a Snapshot,
    pub debugger: &'a Debugger,
    pub document: &'a Document,
    pub notices: &'a Notices,
    /// Why there is no game, while the editor is to be attached to one.
    pub absence: Option<String>,
    pub options: &'a mut Options,
    pub focus: &'a mut Focus,
    pub pending_scripts: &'a mut PendingScripts,
    /// Each panel in sight fills in its part.
    pub view: View,
    pub actions: Vec<Action>,
}

impl AppContext<'_> {
    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn send(&mut self, command: Command) {
        self.act(Action::Send(command));
    }

    /// Whether frames are recorded after this one.
    pub fn is_in_the_past(&self) -> bool {
        !self.snapshot.status.is_live && self.snapshot.position.moment.shown_frame() < self.snapshot.position.last_frame
    }

    /// The rate of new frames.
    pub fn fps(&self) -> f64 {
        self.options.pacing.fps.unwrap_or(self.snapshot.game.timers.clock.fps)
    }

    /// Changes how the game is put together, in the run and in the scene.
    pub fn change(&mut self, label: impl Into<String>, edit: Edit) {
        self.send(Command::Change(EditGroup::new(label, vec![edit], EditScope::RunAndScene)));
    }

    /// A change of state. Only before the first frame is that also what the scene declares.
    pub fn tuning(&self, label: impl Into<String>, edits: Vec<Edit>) -> EditGroup {
        let at_start = self.snapshot.is_paused() && self.snapshot.position.moment.frame == self.document.first_frame();
        EditGroup::new(label, edits, if at_start { EditScope::RunAndScene } else { EditScope::Run })
    }

    pub fn tune(&mut self, label: impl Into<String>, edits: Vec<Edit>, gesture: Option<u64>) {
        self.send(Command::Change(EditGroup { gesture, ..self.tuning(label, edits) }));
    }

    /// Passes on what was typed, or says what is wrong with it.
    pub fn accept<T>(&mut self, typed: Option<Result<T, String>>) -> Option<T> {
        typed?.map_err(|message| self.act(Action::Notify(Level::Warning, message))).ok()
    }

    pub fn select(&mut self, name: &Name) {
        self.focus.select(name);
    }

    pub fn is_selected(&self, name: &Name) -> bool {
        self.focus.selected.as_ref() == Some(name)
    }

    /// Lists the writes to a field in the inspector.
    pub fn ask_who_changed(&mut self, field: &FieldAddress) {
        self.select(&field.owner);
        (self.focus.question, self.focus.reads_at) = (Some(field.path.clone()), None);
        self.act(Action::Reveal(Pane::Inspector));
    }

    pub fn open(&mut self, spot: CodeLine) {
        self.focus.spot = Some(spot);
        self.act(Action::Reveal(Pane::Script));
    }

    pub fn open_table(&mut self, kind: &str) {
        self.focus.table = Some(kind.into());
        self.act(Action::Reveal(Pane::Table));
    }

    pub fn drop_ghost(&mut self) {
        self.focus.pace = None;
        self.send(Command::DropGhost);
    }

    pub fn watch(&mut self, query: Query) {
        if !self.focus.watches.contains(&query) {
            self.focus.watches.push(query);
        }
        self.act(Action::Reveal(Pane::Watch));
    }

    /// Goes to a frame that came late, and shows what the frame before it had to do.
    pub fn look_into_spike(&mut self, frame: u64) {
        self.focus.spike = Some(frame);
        self.actions.extend([Action::GoToFrame(frame), Action::Reveal(Pane::Cost)]);
    }

    /// Goes to a frame, and shows what its own calls cost.
    pub fn look_into_cost(&mut self, frame: u64) {
        self.look_into_spike(frame);
        self.focus.spike = None;
    }

    /// The colour of a name in a list. `idle` is for what does not run, or has yet to.
    pub fn ink(&self, colors: &Palette, name: &Name, idle: bool) -> egui::Color32 {
        match idle {
            _ if self.focus.suspects().contains(name) => colors.red,
            true => colors.weak,
            false => colors.text,
        }
    }

    /// A task has the same colour in every panel. Those that the scene declares take the colours in turn, and those
    /// added by the game share the rest.
    pub fn task_color(&self, colors: &Palette, name: &Name) -> egui::Color32 {
        let all = colors.own_tasks().len();
        let declared = || self.document.scene().setup.tasks.iter().filter(|task| Builtin::named(&task.name).is_none());
        let nth = declared().position(|task| task.name == *name).unwrap_or_else(|| {
            let taken = Some(declared().count()).filter(|taken| *taken < all).unwrap_or(0);
            taken + (hash_text(name) % (all - taken) as u64) as usize
        });
        colors.task(name, nth)
    }

    pub fn toggle_plot(&mut self, query: Query) {
        if let Some(index) = self.focus.plots.iter().position(|other| *other == query) {
            self.focus.plots.remove(index);
        } else {
            self.focus.plots.push(query);
            self.act(Action::Reveal(Pane::Plots));
        }
    }

    pub fn has_breakpoint(&self, condition: &Condition) -> bool {
        self.options.breakpoints.iter().any(|breakpoint| breakpoint.condition == *condition)
    }

    pub fn toggle_breakpoint(&mut self, condition: Condition) {
        if self.has_breakpoint(&condition) {
            self.options.breakpoints.retain(|breakpoint| breakpoint.condition != condition);
        } else {
            self.options.breakpoints.push(condition.into());
        }
    }

    /// A menu entry that sets or clears a breakpoint.
    pub fn breakpoint_entry(&mut self, ui: &mut egui::Ui, label: &str, condition: Condition) {
        if ui.checkbox(&mut self.has_breakpoint(&condition), label).changed() {
            self.toggle_breakpoint(condition);
        }
    }
}
