//! The commands that the editor sends to the simulation thread, which runs the game, and the data in them.
//! They are serializable, since that thread may be in the process of a game that the editor has attached to.
//!
//! A `Moment` is a point on the timeline. A *ghost* is a second run that is drawn over the real one, to compare the
//! two. A *check* replays the run in other ways to find order and frame-rate bugs, which are its *findings*.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::debugger::{Breakpoint, FieldAddress, Moment, Query};
use crate::engine::Recording;
use crate::limits;
use crate::scene::{Edit, Scene};
use crate::sim::Action;
use crate::value::{EntityId, Name};

/// How far one step of the debugger goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Frame,
    FixedStep,
    /// One task or system, with all the entities that it updates.
    Task,
    /// One run of one entity's, task's or system's code.
    Call,
    /// One line of a script.
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Back,
    Forward,
}

/// Whether a change applies only to this run, or to the scene (the level file) as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EditScope {
    Run,
    RunAndScene,
}

/// Edits that are made, and undone, together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditGroup {
    /// The words that follow "Undo" in the editor.
    pub label: String,
    pub edits: Vec<Edit>,
    pub scope: EditScope,
    /// Identifies a drag. Consecutive changes with the same gesture are undone together.
    pub gesture: Option<u64>,
}

impl EditGroup {
    pub fn new(label: impl Into<String>, edits: Vec<Edit>, scope: EditScope) -> Self {
        Self { label: label.into(), edits, scope, gesture: None }
    }
}

/// The timing of new frames. Recorded frames keep their dts, and only the speed applies to them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pacing {
    /// Frames come this many times as fast. Their dts stay, so the game does the same at any speed.
    pub speed: f64,
    /// The frame rate, or `None` for the scene's own.
    pub fps: Option<f64>,
    /// The fraction of a frame's length by which its dt may be randomly longer or shorter.
    pub jitter: f64,
}

/// The editor's settings, which carry over from one run to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub pacing: Pacing,
    pub breakpoints: Vec<Breakpoint>,
    pub history_bytes: usize,
    /// Whether checks start by themselves.
    pub keeps_checking: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            pacing: Pacing { speed: 1.0, fps: None, jitter: 0.0 },
            breakpoints: Vec::new(),
            history_bytes: limits::HISTORY_BYTES,
            keeps_checking: true,
        }
    }
}

/// Which entities are listed, and in what order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EntityListQuery {
    /// The entity type to list, or `None` for all.
    pub kind: Option<Name>,
    /// Words to look for, or an expression.
    pub filter: String,
    /// The path of the field to sort by (empty for the name), and whether the highest comes first.
    pub sort: Option<(Name, bool)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableView {
    pub selection: EntityListQuery,
    pub rows: Range<usize>,
}

/// What the editor is showing. A snapshot holds only that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The filter of the entity list.
    pub filter: String,
    /// The visible rows of the entity list.
    pub rows: Range<usize>,
    /// The nodes of the entity tree that the user has toggled from their default of folded or unfolded.
    pub toggled: BTreeSet<EntityId>,
    pub selected: Option<Name>,
    /// The entity or task that drew the shape under the pointer.
    pub pointed: Option<EntityId>,
    /// The field whose writes are listed under "Who changed".
    pub question: Option<FieldAddress>,
    /// The moment before the call whose reads are listed.
    pub reads_at: Option<Moment>,
    pub plots: Vec<Query>,
    pub watches: Vec<Query>,
    pub table: Option<TableView>,
    /// `None` if the Cost panel is hidden. Otherwise, whether it measures the frame before the one that is shown, as it
    /// does for a spike in dt, which the work of the frame before has caused.
    pub costs: Option<bool>,
    /// `None` if the Frame panel is hidden. Otherwise, the entities and tasks that get a column of their own.
    pub chart: Option<Vec<Name>>,
    /// Whether to compare the real run with the ghost.
    pub compare: bool,
    /// Whether to draw the half-updated state while stepping through a frame, instead of the last finished drawing.
    pub half_updated: bool,
    /// Whether the game's own window shows the ghost, and not the real run.
    pub plays_the_ghost: bool,
}

/// An instruction to the simulation thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Run,
    Pause,
    Step(Unit, Direction),
    Seek(Moment),
    /// Runs to the end of this frame, which may be one that has not been played yet.
    RunTo(u64),
    /// Runs as fast as it can to the next breakpoint hit, or searches back for the previous one.
    RunToHit(Direction),
    /// Makes the next frame a long one, in place of any that are recorded.
    LongFrame,
    /// Forgets the frames after this one, so that the game takes live input again.
    DropFuture,
    /// Gives the game live input. It is ignored while recorded frames are replayed.
    Input(Action),
    Change(EditGroup),
    /// Treats the edits as alternatives, and makes the first whose partial or blank value can be completed with
    /// defaults.
    FillIn(EditGroup),
    /// Takes edits out of the history, for undo. Each comes with the frame that it follows.
    Retract(Vec<(u64, Edit)>),
    /// Puts retracted edits back, for redo.
    Reinstate(Vec<(u64, Edit)>),
    /// Shows as a ghost how the run would go if these edits were made just before this frame.
    Preview(u64, Vec<Edit>),
    /// Shows as a ghost how the run goes at other frame lengths, and plays both up to this frame.
    ShowPace(crate::check::OtherPace, u64),
    DropGhost,
    Check,
    /// Like `Check`, but a bot also plays with random input, to reach bugs that the user's input does not.
    Explore,
    /// Replaces the run, from where the bot started, with the bot's input that shows the finding of this number.
    Adopt(usize),
    SaveMoment(PathBuf),
    SaveRecording(PathBuf),
    /// Writes a small recording that shows the finding of this number.
    SaveRepro(usize, PathBuf),
    /// Replays the recording that the run was started from. An attached game has none.
    #[serde(skip)]
    Verify(Arc<Recording>),
    /// Replaces the thread's copy of the scene. An attached game is sent the scene's text instead.
    #[serde(skip)]
    SetScene(Arc<Scene>),
    SetOptions(Options),
    SetView(Box<View>),
}

impl Command {
    /// Whether it makes the history differ from what was played.
    pub fn rewrites_history(&self) -> bool {
        matches!(self, Self::Change(_) | Self::FillIn(_) | Self::LongFrame | Self::DropFuture | Self::Adopt(_))
    }

    /// Whether an attached game that is running by itself must be paused before this is carried out.
    pub fn needs_the_game_paused(&self) -> bool {
        matches!(
            self,
            Self::Pause
                | Self::Step(..)
                | Self::Seek(_)
                | Self::RunTo(_)
                | Self::RunToHit(Direction::Back)
                | Self::LongFrame
                | Self::Retract(_)
                | Self::Reinstate(_)
                | Self::ShowPace(..)
                | Self::Adopt(_)
        )
    }
}
