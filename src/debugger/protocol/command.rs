//! What the window tells the simulation thread.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Frame,
    FixedStep,
    Task,
    Call,
    /// Of a script.
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Back,
    Forward,
}

/// What a change is meant to last for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EditScope {
    Run,
    RunAndScene,
}

/// Edits that are made, and undone, together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditGroup {
    /// Completes "Undo …".
    pub label: String,
    pub edits: Vec<Edit>,
    pub reach: EditScope,
    /// Changes that follow each other with the same gesture are one drag.
    pub gesture: Option<u64>,
}

impl EditGroup {
    pub fn new(label: impl Into<String>, edits: Vec<Edit>, reach: EditScope) -> Self {
        Self { label: label.into(), edits, reach, gesture: None }
    }
}

/// How new frames come. Recorded ones keep their dts, and only the speed applies to them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pacing {
    /// Frames come this many times as fast. Their dts stay, so the game does the same at any speed.
    pub speed: f64,
    /// `None` is the scene's own rate.
    pub fps: Option<f64>,
    /// The share of a period by which a dt may be longer or shorter.
    pub jitter: f64,
}

/// What outlasts a run.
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
pub struct Selection {
    /// `None` is every kind.
    pub kind: Option<Name>,
    /// Words to look for, or an expression.
    pub filter: String,
    /// A field's path, or the empty one for the name; and whether the highest comes first.
    pub sort: Option<(Name, bool)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableView {
    pub selection: Selection,
    pub rows: Range<usize>,
}

/// What the window is showing. A snapshot holds only that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub filter: String,
    pub rows: Range<usize>,
    pub selected: Option<Name>,
    /// Whoever drew the shape under the pointer.
    pub pointed: Option<EntityId>,
    /// The field whose writes are listed.
    pub question: Option<FieldAddress>,
    /// The moment before the call whose reads are listed.
    pub reads_at: Option<Moment>,
    pub plots: Vec<Query>,
    pub watches: Vec<Query>,
    pub table: Option<TableView>,
    /// With the Cost panel in sight: whether it is about the frame before the one that is shown.
    pub costs: Option<bool>,
    /// With the Frame panel in sight: those that keep a column of their own.
    pub chart: Option<Vec<Name>>,
    pub compare: bool,
    /// Inside a frame, draw the state as it stands, and not what `render` last saw.
    pub half_updated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Run,
    Pause,
    Step(Unit, Direction),
    Seek(Moment),
    /// To the end of a frame, which may be yet to run.
    RunTo(u64),
    /// As fast as it can, to the next breakpoint hit.
    RunToHit(Direction),
    /// Makes the next frame a long one, in place of any that are recorded.
    LongFrame,
    /// Forgets the frames after this one, so that the game takes live input again.
    DropFuture,
    /// Passed over while recorded frames are replayed.
    Input(Action),
    Change(EditGroup),
    /// Makes the first of its edits whose value, which may be partial or blank, its kind can fill in.
    FillIn(EditGroup),
    /// Takes edits out of the history, each from after its frame.
    Retract(Vec<(u64, Edit)>),
    /// Puts them back.
    Reinstate(Vec<(u64, Edit)>),
    /// Shows as a ghost how the run goes with these edits, from shortly before this frame on.
    Preview(u64, Vec<Edit>),
    /// Shows as a ghost how the run goes at another pace, and plays both up to this frame.
    ShowPace(crate::check::OtherPace, u64),
    DropGhost,
    Check,
    /// Checks what a bot plays, too.
    Explore,
    /// Puts the bot's play for the finding of this number in place of the frames after its start.
    Adopt(usize),
    SaveMoment(PathBuf),
    SaveRecording(PathBuf),
    /// Of the finding of this number.
    SaveRepro(usize, PathBuf),
    /// Replays the recording that the run was started from. An attached game has none.
    #[serde(skip)]
    Verify(Arc<Recording>),
    /// An attached game is sent its text.
    #[serde(skip)]
    SetScene(Arc<Scene>),
    SetOptions(Options),
    SetView(Box<View>),
}

impl Command {
    /// Whether it makes the history differ from what was played.
    pub fn rewrites_history(&self) -> bool {
        match self {
            Self::Change(change) | Self::FillIn(change) => {
                !change.edits.iter().all(|edit| matches!(edit, Edit::Allow(_)))
            }
            other => matches!(other, Self::LongFrame | Self::DropFuture | Self::Adopt(_)),
        }
    }

    /// Whether a game that runs by itself must stand still for it.
    pub fn takes_the_lead(&self) -> bool {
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
