//! `AppContext` is what the editor passes to every panel, menu and dialog for one UI frame. Through it they read the
//! debugger's snapshot of the game, change the shared `PanelFocus`, and queue actions for the editor to carry out
//! afterwards. It also has the small widgets that several panels use to do those things.
//!
//! The *scene* is what the game starts from, and the *run* is the game as it is being played.

use std::collections::BTreeSet;

use egui::{Button, Color32, Pos2, Response, Ui};

use crate::check::OtherPace;
use crate::debugger::{
    CodeLine, Command, Condition, Debugger, EditGroup, EditScope, FieldAddress, FindingCard, GhostView, Inspected,
    Moment, Options, Outline, Query, Snapshot, View,
};
use crate::editor::model::{Document, Pane, PendingScripts, Shortcut, UiAction, code_line_title};
use crate::editor::ui::{Level, Notices, Palette, setting_line, widgets};
use crate::engine::Abilities;
use crate::scene::Edit;
use crate::sim::Builtin;
use crate::value::{Name, hash_text};

/// Reads typed text, or says what is wrong with it.
type ParseFn<T> = fn(&str) -> Result<T, String>;

/// What the user is looking into. Several panels share it.
#[derive(Default)]
pub struct PanelFocus {
    /// The name of the selected entity or task.
    pub selected: Option<Name>,
    /// The path of the selection's field whose writes the "Who changed" list shows.
    pub question: Option<Name>,
    /// The point in the run just before the call (one run of some game code) whose reads the inspector lists.
    pub reads_at: Option<Moment>,
    pub plots: Vec<Query>,
    pub watches: Vec<Query>,
    pub bookmarks: BTreeSet<u64>,
    /// The finding (a bug that a check has reported) that the user has selected, which the other panels mark.
    pub finding: Option<FindingCard>,
    /// The other frame pacing that is being played as a ghost (a second run, drawn in outline), and the frame at which
    /// playback pauses.
    pub pace: Option<(OtherPace, u64)>,
    /// The line that the Script panel is to open.
    pub line_of_code: Option<CodeLine>,
    /// The kind (type) of entity that the Table panel lists.
    pub table: Option<Name>,
    /// The frame whose long dt the user clicked. The Cost panel then shows the frame before it.
    pub spike: Option<u64>,
}

impl PanelFocus {
    /// Selects `name`. If that is a new selection, the "Who changed" list closes.
    pub fn select(&mut self, name: &str) {
        if self.selected.as_deref() != Some(name) {
            self.selected = Some(name.into());
            self.question = None;
            self.reads_at = None;
        }
    }

    /// The entities and tasks that the marked finding names.
    pub fn suspects(&self) -> &[Name] {
        self.finding.as_ref().map_or(&[], |finding| &finding.suspects)
    }
}

pub struct AppContext<'a> {
    /// The debugger's latest report of the game, at the point in time that is shown.
    pub snapshot: &'a Snapshot,
    pub debugger: &'a Debugger,
    pub document: &'a Document,
    pub notices: &'a Notices,
    /// Why no game is attached, while the editor is looking for one.
    pub absence: Option<String>,
    pub options: &'a mut Options,
    pub focus: &'a mut PanelFocus,
    pub pending_scripts: &'a mut PendingScripts,
    /// The data to ask the debugger for in later snapshots. It starts empty, and each visible panel fills in its part.
    pub view: View,
    pub actions: Vec<UiAction>,
}

impl<'a> AppContext<'a> {
    /// What the game's engine can do.
    pub fn abilities(&self) -> &'a Abilities {
        &self.snapshot.game.abilities
    }

    /// The game's kinds (its types of entity and task), with their scripts.
    pub fn outline(&self) -> &'a Outline {
        &self.snapshot.game.outline
    }

    /// The selected entity or task, if it is alive at this moment.
    pub fn inspected(&self) -> Option<&'a Inspected> {
        self.snapshot.selection.inspected.as_ref()
    }

    /// The second run that is being compared with the real one, if there is one.
    pub fn ghost(&self) -> Option<&'a GhostView> {
        self.snapshot.viewport.ghost.as_ref()
    }

    /// A short label for a line of code, such as `Creep:7`.
    pub fn line_title(&self, line_of_code: &CodeLine) -> String {
        code_line_title(self.outline(), line_of_code)
    }

    /// Queues an action for the end of this UI frame.
    pub fn act(&mut self, action: UiAction) {
        self.actions.push(action);
    }

    /// Queues a command for the debugger.
    pub fn send(&mut self, command: Command) {
        self.act(UiAction::Send(command));
    }

    /// Queues an action or a command if `widget` has been clicked.
    pub fn on_click(&mut self, widget: &Response, action: impl Into<UiAction>) {
        if widget.clicked() {
            self.act(action.into());
        }
    }

    /// Whether the user has rewound, so that the history holds frames after the one that is shown.
    pub fn is_in_the_past(&self) -> bool {
        !self.snapshot.status.is_live && self.snapshot.frame() < self.snapshot.position.last_frame
    }

    /// The frame rate of new frames: the one chosen in the transport bar, or else the scene's.
    pub fn fps(&self) -> f64 {
        self.options.pacing.fps.unwrap_or(self.snapshot.game.timers.clock.fps)
    }

    /// Makes a change to the game's setup, such as a task's order or a script, in both the run and the scene. `label`
    /// is for undo.
    pub fn change(&mut self, label: impl Into<String>, edit: Edit) {
        self.send_edits(label, vec![edit], EditScope::RunAndScene);
    }

    pub fn send_edits(&mut self, label: impl Into<String>, edits: Vec<Edit>, scope: EditScope) {
        self.send(Command::Change(EditGroup::new(label, edits, scope)));
    }

    /// Groups edits of the game's state, such as a field's value. They go only to the run, unless it is paused before
    /// its first frame, when they go to the scene too.
    pub fn tuning(&self, label: impl Into<String>, edits: Vec<Edit>) -> EditGroup {
        let at_start = self.snapshot.is_paused() && self.snapshot.position.moment.frame == self.document.first_frame();
        EditGroup::new(label, edits, if at_start { EditScope::RunAndScene } else { EditScope::Run })
    }

    /// Sends edits of the game's state, scoped as in `tuning`. Edits with the same `gesture` are one drag, and undo as
    /// one.
    pub fn tune(&mut self, label: impl Into<String>, edits: Vec<Edit>, gesture: Option<u64>) {
        self.send(Command::Change(EditGroup { gesture, ..self.tuning(label, edits) }));
    }

    /// Returns the parsed value of something typed. If parsing failed, it shows the error and returns `None`.
    pub fn accept<T>(&mut self, typed: Option<Result<T, String>>) -> Option<T> {
        typed?.map_err(|message| self.act(UiAction::Notify(Level::Warning, message))).ok()
    }

    /// Shows a labelled setting. Returns its new value, once the user has entered text that `parse` accepts.
    pub fn setting<T>(&mut self, ui: &mut Ui, label: &str, shown: &str, help: &str, parse: ParseFn<T>) -> Option<T> {
        self.accept(setting_line(ui, label, shown, help).map(|text| parse(&text)))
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
        self.focus.question = Some(field.path.clone());
        self.focus.reads_at = None;
        self.act(UiAction::Reveal(Pane::Inspector));
    }

    /// Opens a line of code in the Script panel.
    pub fn open(&mut self, line_of_code: CodeLine) {
        self.focus.line_of_code = Some(line_of_code);
        self.act(UiAction::Reveal(Pane::Script));
    }

    pub fn open_table(&mut self, kind: &str) {
        self.focus.table = Some(kind.into());
        self.act(UiAction::Reveal(Pane::Table));
    }

    /// Ends the comparison with a second run.
    pub fn drop_ghost(&mut self) {
        self.focus.pace = None;
        self.send(Command::DropGhost);
    }

    pub fn watch(&mut self, query: Query) {
        if !self.focus.watches.contains(&query) {
            self.focus.watches.push(query);
        }
        self.act(UiAction::Reveal(Pane::Watch));
    }

    /// Goes to a frame that came late, and shows in the Cost panel what the frame before it spent its time on.
    pub fn look_into_spike(&mut self, frame: u64) {
        self.focus.spike = Some(frame);
        self.actions.extend([UiAction::GoToFrame(frame), UiAction::Reveal(Pane::Cost)]);
    }

    /// Goes to a frame, and shows what its own calls cost.
    pub fn look_into_cost(&mut self, frame: u64) {
        self.look_into_spike(frame);
        self.focus.spike = None;
    }

    /// The colour of a name in a list: red if the marked finding names it, and dim if it is `idle` (not running, or yet
    /// to run in this frame).
    pub fn ink(&self, colors: &Palette, name: &Name, idle: bool) -> Color32 {
        match idle {
            _ if self.focus.suspects().contains(name) => colors.red,
            true => colors.weak,
            false => colors.text,
        }
    }

    /// The colour of a task, which is the same in every panel. Tasks that the scene declares take the palette's colours
    /// in turn. Those that the game adds pick by hash from the colours left over, or from all if none are.
    pub fn task_color(&self, colors: &Palette, name: &Name) -> Color32 {
        let all = colors.game_tasks().len();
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
            self.act(UiAction::Reveal(Pane::Plots));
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

    /// An icon in a row that sets or clears a breakpoint.
    pub fn breakpoint_icon(&mut self, ui: &Ui, at: Pos2, label: &str, condition: Condition) {
        let lit = self.has_breakpoint(&condition).then_some(Palette::of(ui).red);
        if widgets::icon(ui, at, if lit.is_some() { "●" } else { "○" }, label, lit).clicked() {
            self.toggle_breakpoint(condition);
        }
    }

    /// An icon in a row that starts or stops plotting `query`, which the user knows as `title`.
    pub fn plot_icon(&mut self, ui: &Ui, at: Pos2, title: &str, query: Query) {
        let lit = self.focus.plots.contains(&query).then_some(Palette::of(ui).blue);
        if widgets::icon(ui, at, "📈", &format!("Plot {title}"), lit).clicked() {
            self.toggle_plot(query);
        }
    }

    /// A button that does what `shortcut` does, and shows its keys on hover. `name` is for screen readers.
    pub fn shortcut_button(&mut self, ui: &mut Ui, button: Button, name: &str, shortcut: &Shortcut) {
        let help = format!("{} ({})", shortcut.label, ui.format_shortcut(&shortcut.keys));
        self.on_click(&ui.add(button).accessible_name(name).on_hover_text(help), (shortcut.action)());
    }

    /// A menu entry that sets or clears a breakpoint.
    pub fn breakpoint_entry(&mut self, ui: &mut Ui, label: &str, condition: Condition) {
        if ui.checkbox(&mut self.has_breakpoint(&condition), label).changed() {
            self.toggle_breakpoint(condition);
        }
    }
}
