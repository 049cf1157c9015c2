//! `Snapshot`: all that the editor shows of one *moment* (a point on the timeline, which may be inside a frame). The
//! simulation thread builds it, and the editor draws its panels from it without touching the game. It is plain data,
//! since the game may be in another process.
//!
//! An *actor* is an entity, a task or a system, and its *kind* is its type. Its *title* is its name, with the kind in
//! front if the name was generated, as in `Rock wave#3`. An *attached* game runs in a process of its own, which the
//! editor has connected to. The *ghost* is a second run, such as one at another frame rate, that is drawn over the real
//! one. `Flicks` are an integer unit of time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::debugger::panels::causes::ValueRead;
use crate::debugger::panels::compare::Divergence;
use crate::debugger::panels::handles::named;
use crate::debugger::{
    Breakpoint, Causes, Chart, CodeLine, Costs, Difference, Findings, Moment, Outline, Plot, Query, Table,
};
use crate::engine::{Abilities, CallStatus, Picture, Simulation, SystemRow, Timers};
use crate::error::Error;
use crate::sim::{Actor, EntityInfo, Flicks, FrameStats, Occurrences, Shape, TaskInfo};
use crate::value::{EntityId, Name, Value};

/// Shapes, each with whoever drew it.
pub type Drawing = Vec<(EntityId, Shape)>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    #[default]
    Paused,
    Running,
    /// The run is on its way to a frame or a breakpoint, as fast as it can go.
    Seeking,
}

/// One moment of the run. It holds only what the visible panels have asked for. A newer one replaces an unread one.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub status: RunStatus,
    pub position: RunPosition,
    pub game: GameOverview,
    pub selection: SelectionDetails,
    pub viewport: ViewportContents,
    pub panels: PanelContents,
}

/// What the transport bar and the banners show.
#[derive(Default, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is independent of the others")]
pub struct RunStatus {
    /// How many commands had been carried out when the snapshot was made.
    pub handled: u64,
    /// Whether a background thread is still working on something that belongs in the snapshot.
    pub incomplete: bool,
    pub activity: Activity,
    /// An attached game is running and not paused, so the snapshot is of the latest frame that it has reported.
    pub is_live: bool,
    /// The game was started with `TICKSCOPE="play FILE"`, so its own window shows this run too.
    pub has_a_window: bool,
    /// Whether earlier frames may be edited. It is false for an attached game that could not resume from the result.
    pub can_be_rewritten: bool,
    /// Why an attached game cannot be replayed, and how to mend that.
    pub unreplayable: Option<String>,
    /// The game's tasks, entities or settings have been edited since the frame that is shown ran.
    pub is_outdated: bool,
    /// How far a search for an earlier breakpoint hit has come, from 0 to 1.
    pub searching: Option<f32>,
    /// The breakpoint that stopped the run here, in words.
    pub hit: Option<String>,
    /// Why the next frame fails.
    pub fault: Option<Fault>,
}

/// Where on the timeline the run stands.
#[derive(Default, Serialize, Deserialize)]
pub struct RunPosition {
    pub moment: Moment,
    pub time: Flicks,
    /// The history's last frame when the snapshot was made. The editor's copy of the history may be further on.
    pub last_frame: u64,
    /// Inside a frame, this is the call that comes next, in words.
    pub next_call: Option<String>,
    /// Inside a script, this is the line that comes next.
    pub next_line: Option<NextLine>,
}

/// What the game is made of, for the Tasks, Entities and Timers panels.
#[derive(Default, Serialize, Deserialize)]
pub struct GameOverview {
    /// What the engine can do, so that the editor can hide the rest.
    pub abilities: Abilities,
    /// The names of the kinds, and the source of those that are scripts.
    pub outline: Arc<Outline>,
    pub timers: Timers,
    pub tasks: Vec<TaskRow>,
    /// An engine that runs systems in schedules has these in place of `tasks`.
    pub systems: Option<Vec<SystemRow>>,
    pub entities: Entities,
    /// The kinds of the entities that the editor knows only by name: those that are selected, plotted or named by a
    /// breakpoint, and those with a task of their own.
    pub kinds: BTreeMap<Name, Name>,
}

/// What the Inspector and "Who changed" show.
#[derive(Default, Serialize, Deserialize)]
pub struct SelectionDetails {
    /// The name that the editor has asked for.
    pub selected: Option<Name>,
    /// The entity or task that has that name at this moment.
    pub inspected: Option<Inspected>,
    /// The writes to the field that was asked about.
    pub causes: Option<Arc<Causes>>,
    /// What the code behind the selected write had read.
    pub reads: Option<Arc<Vec<ValueRead>>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ViewportContents {
    #[serde(with = "super::shapes")]
    pub drawing: Drawing,
    pub picture: Option<Arc<Picture>>,
    /// Why a part of the drawing is missing.
    pub draw_fault: Option<Fault>,
    pub ghost: Option<GhostView>,
    /// The entity under the pointer, with its state.
    pub pointed: Option<(Actor, Value)>,
}

/// The contents of the other panels. Each is empty unless its panel is in sight.
#[derive(Default, Serialize, Deserialize)]
pub struct PanelContents {
    /// The Frame panel's table of calls and fields.
    pub chart: Option<Arc<Chart>>,
    pub plots: Arc<Vec<Plot>>,
    /// Each watch with its value in words, or with why it has none.
    pub watches: Vec<(Query, Result<String, String>)>,
    pub table: Option<Table>,
    pub costs: Option<Arc<Costs>>,
    pub findings: Arc<Findings>,
    /// How far the check that is under way has come, from 0 to 1.
    pub checking: Option<f32>,
}

impl Snapshot {
    pub fn is_paused(&self) -> bool {
        self.status.activity == Activity::Paused
    }

    /// The frame that is under way, or else the one that has just ended.
    pub fn frame(&self) -> u64 {
        self.position.moment.shown_frame()
    }

    /// The kind of the entity `name`, or empty if it is not in `game.kinds`.
    pub fn kind_of(&self, name: &str) -> &str {
        self.game.kinds.get(name).map_or("", Name::as_str)
    }

    pub fn title(&self, name: &str) -> String {
        crate::words::titled(self.kind_of(name), name)
    }

    /// The frame, with a fraction, at which a ghost at another frame rate first differs in a plot.
    pub fn paces_diverge_at(&self) -> Option<f64> {
        self.panels.plots.iter().filter_map(|plot| plot.diverges_at).reduce(f64::min)
    }

    pub fn query_title(&self, query: &Query) -> String {
        crate::words::titled(self.kind_of(&query.field().owner), &query.0)
    }

    pub fn describe(&self, Breakpoint { condition, only_if, .. }: &Breakpoint) -> String {
        let words = condition.in_words(condition.subject().map_or("", |name| self.kind_of(name)));
        only_if.as_ref().map_or(words.clone(), |only_if| format!("{words}, if {}", only_if.0))
    }
}

/// An error in game code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// The message with its place in the code. `message` is without it.
    pub whole: String,
    pub message: String,
    pub line_of_code: Option<CodeLine>,
}

impl Fault {
    pub fn of(error: &Error, world: &Simulation) -> Self {
        Self {
            whole: error.to_string(),
            message: error.message().into(),
            line_of_code: error.place().map(|place| world.code_line_at(place)),
        }
    }
}

/// The line of a script that is about to run.
#[derive(Serialize, Deserialize)]
pub struct NextLine {
    pub line_of_code: CodeLine,
    /// The title of whoever runs it.
    pub who: String,
    /// The variables, and then the fields of `this`, with their values in words.
    pub locals: Vec<(String, String)>,
}

/// The visible part of the entity list.
#[derive(Default, Serialize, Deserialize)]
pub struct Entities {
    /// How many entities are alive, whether or not they pass the filter.
    pub living: usize,
    /// How many rows there are: those that pass the filter, or those of a tree that are not folded away.
    pub matching: usize,
    /// The index of the first of `rows` among those that pass the filter.
    pub first_row: usize,
    pub rows: Vec<EntityRow>,
    pub selected_row: Option<usize>,
    /// The folded nodes of the tree that hide the selection.
    pub hiding_the_selection: Vec<EntityId>,
    /// What is wrong with the filter.
    pub filter_error: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct TaskRow {
    pub info: TaskInfo,
    /// The time that the task took in the last whole frame, if it ran.
    pub cost: Option<Duration>,
    /// Tasks run by rising sort number, and their priority breaks a tie. This is true if another task has the same of
    /// both, so that only the order in which they were added decides.
    pub tied: bool,
    pub turn: CallStatus,
}

#[derive(Serialize, Deserialize)]
pub struct EntityRow {
    /// A row may be a *heading* that groups entities in the tree. Then only its id and its name mean anything.
    pub info: EntityInfo,
    pub turn: CallStatus,
    /// For a heading, how many entities it has.
    pub count: Option<usize>,
    pub depth: usize,
    /// Whether it is unfolded, or `None` if it has nothing under it.
    pub is_open: Option<bool>,
}

/// The selected entity or task.
#[derive(Serialize, Deserialize)]
pub struct Inspected {
    pub actor: Actor,
    pub entity: Option<EntityInfo>,
    pub task: Option<TaskInfo>,
    pub state: Value,
    /// The entities that its state refers to.
    pub names: BTreeMap<EntityId, Actor>,
    /// Its children, and theirs in turn.
    pub descendants: BTreeSet<EntityId>,
    /// The recent values of its first few numeric fields, by path.
    pub recent: Vec<(Name, Vec<f64>)>,
    /// The paths that have changed since the frame began.
    pub changed: Vec<Name>,
    /// The variants that each of its enum fields could have. Look them up with [`Inspected::variants_of`].
    pub variants: BTreeMap<String, Vec<String>>,
}

impl Inspected {
    /// Formats a part of the state briefly, with names in place of entity ids.
    pub fn brief(&self, value: &Value) -> String {
        named(value, |id| self.names.get(&id).map(Actor::title)).brief()
    }

    /// The variants that the enum at `path` could have. `present` is the one that it has now, which is part of the key.
    pub fn variants_of(&self, path: &str, present: &str) -> &[String] {
        self.variants.get(&crate::debugger::panels::defaults::key(path, present)).map_or(&[], Vec::as_slice)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GhostKind {
    /// The run as it went before its past was changed.
    WhatIf,
    /// The run as it would go if its tasks or systems ran in another order.
    Preview,
    /// The run as it would go at another frame rate.
    Pace,
}

/// The ghost: a second run that is shown beside the real one, with another outcome.
#[derive(Serialize, Deserialize)]
pub struct GhostView {
    pub kind: GhostKind,
    /// What it is the outcome of, as in "at 72 fps".
    pub label: String,
    /// The last frame that both runs share.
    pub from: u64,
    #[serde(with = "super::shapes")]
    pub drawing: Drawing,
    pub picture: Option<Arc<Picture>>,
    /// Where the two runs first diverge, or `None` until the search is done.
    pub divergence: Option<Arc<Divergence>>,
    pub differences: Option<Arc<Vec<Difference>>>,
}

/// A frame's statistics. These are sent beside the snapshots, since the timeline needs them for every frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameRecord {
    pub stats: FrameStats,
    /// The costliest tasks, with those of one name added up, in the order in which they ran.
    pub costs: Box<[(Name, Duration)]>,
    /// The frame's input, spawns and kills, or `None` if there were none.
    pub occurrences: Option<Box<Occurrences>>,
}

impl FrameRecord {
    /// Takes the statistics of the frame that `world` has just run.
    pub fn of(world: &Simulation) -> Self {
        /// Only so many tasks are kept, since thousands of frames have a record.
        const KEPT: usize = 8;
        let mut totals: BTreeMap<&Name, (usize, Duration)> = BTreeMap::new();
        // The time of a fixed task is already part of that of the task which drives the fixed steps.
        for (order, task) in world.output().costs.iter().flatten().filter(|task| !task.fixed).enumerate() {
            totals.entry(&task.name).or_insert((order, Duration::ZERO)).1 += task.cost;
        }
        let mut costs: Vec<_> = totals.into_iter().collect();
        costs.sort_unstable_by_key(|(_, (_, cost))| std::cmp::Reverse(*cost));
        costs.truncate(KEPT);
        costs.sort_unstable_by_key(|(_, (order, _))| *order);
        let costs = costs.into_iter().map(|(name, (_, cost))| (name.clone(), cost)).collect();
        let all = &world.output().occurrences;
        let occurrences = (all.input.count + all.spawns.count + all.kills.count > 0).then(|| Box::new(all.clone()));
        Self { stats: world.output().stats, costs, occurrences }
    }
}
