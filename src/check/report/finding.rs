//! A `Finding` is one bug that a replay has proved, such as a camera that lags a frame, with its evidence, its place in
//! the code and its fix. The tests in `check` build findings, and the report, the editor and the JSON output show them.
//!
//! A *call* is one run of an entity's or a task's code, and a *kind* is an entity's type. A *pace* is the lengths of a
//! run's frames: a steady rate, jitter, or one long frame.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::kind::FindingKind;
use crate::error::Place;
use crate::subject::{Actor, CallId, Flicks, Patch};
use crate::value::Name;
use crate::words;

/// One fault, proved by a replay. Its `Display` is the readable message.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub(crate) kind: FindingKind,
    /// The diagnosis, for a finding about frame rate.
    pub(crate) cause: Option<Cause>,
    pub(crate) frame: u64,
    /// The tasks and entities involved, the most telling first.
    pub(crate) names: Vec<Name>,
    /// Their kinds, which `allow` matches too.
    pub(crate) kinds: Vec<Name>,
    pub(crate) field: Option<Name>,
    pub(crate) message: String,
    /// The calls, the values in both replays, and how often it happened: a sentence each.
    pub(crate) details: Vec<String>,
    pub(crate) place: Option<Place>,
    /// Whether `place` is the very code at fault, and is not to be replaced by that of a write.
    pub(crate) has_exact_place: bool,
    /// The calls of `frame` that are involved, in the order in which they ran.
    pub(crate) call_ids: Vec<CallId>,
    /// The indexes of those calls among all the calls of the frame. It is empty in a very large game.
    pub(crate) calls: Vec<usize>,
    /// A change that replay has confirmed.
    pub(crate) fix: Option<Patch>,
    /// What to change by hand, if there is no `fix`.
    pub(crate) advice: String,
    /// Names the code that stopped showing the bug when a replay ran it in the fixed step. The advice then suggests
    /// that too.
    pub(crate) cured_in_fixed_step: Option<String>,
    /// For a finding about order, the patch that gives the other outcome: its fix, or the swap that proved it.
    pub(crate) other_order: Option<Patch>,
    /// For a rate finding: the field at each pace, from one shared state. The first is the scene's own rate.
    pub(crate) curves: Vec<Curve>,
    /// The pace at which it shows, if that is not the one that was played.
    pub(crate) pace: Option<OtherPace>,
    /// The share of the frames or windows tried in which it showed, for ranking.
    pub(crate) weight: f64,
    /// The name of the rule that is broken.
    pub(crate) rule: Option<Name>,
    /// The input with which it shows, if the bot of `--explore` made that up.
    pub(crate) bot: Option<Arc<BotPlay>>,
}

/// The frame lengths at which a finding shows, in place of the played frames after `start`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherPace {
    /// As in "72 fps".
    pub label: String,
    pub start: u64,
    /// The frames' lengths in real time. The last one repeats.
    pub dts: Arc<[Flicks]>,
    /// Set if the run had other random numbers than the play.
    pub reseed: Option<u64>,
}

/// The input that the bot of `--explore` made up, for some frames at the game's own rate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BotPlay {
    /// The frame that it starts after.
    pub first: u64,
    /// Its last frame.
    pub last: u64,
    /// In order: the frame that it follows, the control, and its new position.
    pub inputs: Vec<(u64, Name, ControlPosition)>,
}

/// The state of a control: whether a button is down, or where an axis stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ControlPosition {
    Button(bool),
    Axis(f64),
}

/// How a field changes over time at one pace, for plotting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// As in "72 fps".
    pub pace: String,
    /// Game time in seconds, and value.
    pub points: Vec<[f64; 2]>,
}

impl Finding {
    /// How many of `names` and `kinds`, from the front, identify a finding, as a reader and its writer do.
    pub(crate) const MAIN_ACTORS: usize = 2;

    pub(crate) fn new(kind: FindingKind, frame: u64, message: String) -> Self {
        Self {
            kind,
            cause: None,
            frame,
            names: Vec::new(),
            kinds: Vec::new(),
            field: None,
            message,
            details: Vec::new(),
            place: None,
            has_exact_place: false,
            call_ids: Vec::new(),
            calls: Vec::new(),
            fix: None,
            advice: String::new(),
            cured_in_fixed_step: None,
            other_order: None,
            curves: Vec::new(),
            pace: None,
            weight: 1.0,
            rule: None,
            bot: None,
        }
    }

    /// The names that identify the finding.
    pub(crate) fn main_names(&self) -> &[Name] {
        &self.names[..self.names.len().min(Self::MAIN_ACTORS)]
    }

    /// The kinds of those.
    pub(crate) fn main_kinds(&self) -> &[Name] {
        &self.kinds[..self.kinds.len().min(Self::MAIN_ACTORS)]
    }

    /// Adds these entities and tasks to the finding's names, unless they are there already.
    pub(crate) fn involve<'a>(&mut self, actors: impl IntoIterator<Item = &'a Actor>) {
        /// The most names that a finding lists, so that one about a crowd stays readable.
        const MOST: usize = 12;
        for actor in actors {
            if self.names.len() < MOST && !self.names.contains(&actor.name) {
                self.names.push(actor.name.clone());
                self.kinds.push(actor.kind.clone());
            }
        }
    }

    /// Splits `field` into its owner's name and the path within that owner. A name may contain a dot, so the longest of
    /// `names` that fits is taken.
    pub(crate) fn owner_and_path(&self) -> Option<(&str, &str)> {
        let field = self.field()?;
        let owners = self.names.iter().filter(|name| !name.is_empty() && crate::value::covers(name, field));
        let length = owners.map(Name::len).max().or(field.find('.')).unwrap_or(field.len());
        Some((&field[..length], field[length..].trim_start_matches('.')))
    }

    /// Whether both are the same thing to fix, although they come from different stretches of play.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let identity = |finding: &Self| {
            let mut kinds = finding.main_kinds().to_vec();
            kinds.sort();
            kinds.dedup();
            let path = finding.owner_and_path().map(|(_, path)| Name::from(path.split('.').next().unwrap_or(path)));
            // A broken rule is identified by its name alone.
            (finding.kind, finding.rule.clone().ok_or((kinds, path)))
        };
        identity(self) == identity(other)
    }

    /// The kind of fault.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// For a rate-dependent finding, the cause as the JSON names it, such as `missing-dt`.
    pub fn cause(&self) -> Option<&'static str> {
        self.cause.map(|cause| cause.words()[0])
    }

    /// The frame in which it first shows.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The tasks and entities involved.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(Name::as_str)
    }

    /// The field concerned, as in `player.pos.x`.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// What is wrong, in one sentence.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// A change to the scene that a replay has confirmed, in words.
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_ref()?.sentence.as_deref()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |start: &str, text: &str| writeln!(f, "{start}{}", words::printable(&words::one_line(text)));
        line(&format!("{}{}: ", self.kind, if self.kind.is_hint() { " (hint)" } else { "" }), &self.message)?;
        if let Some(place) = &self.place {
            line("  --> ", &place.to_string())?;
        }
        self.details.iter().try_for_each(|detail| line("   | ", detail))?;
        match self.fix() {
            Some(fix) => line("   = fix: ", fix),
            None => line("   = help: ", &self.advice),
        }
    }
}
