//! What a check reports.

use std::fmt;

use crate::error::{Error, Place};
use crate::scene::{Edit, FindingKind};
use crate::sim::Party;
use crate::value::Name;
use crate::words;

/// One fault, proved by a replay. Its `Display` is the readable message.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub(crate) kind: FindingKind,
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
    /// The indexes in `frame` of the calls involved, in the order in which they ran.
    pub(crate) calls: Vec<usize>,
    /// A change that replay has confirmed.
    pub(crate) fix: Option<Fix>,
    /// What to do by hand, where no setting will do.
    pub(crate) advice: String,
    /// The edits that give the other outcome of an order finding: its fix, or the swap that proved it.
    pub(crate) other_order: Vec<Edit>,
    /// For a rate finding: the field at each pace, from one shared state. The first is the scene's own rate.
    pub(crate) curves: Vec<Curve>,
    /// The share of the frames or windows tried in which it showed, for ranking.
    pub(crate) weight: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    /// As in "move `follow` to sort 11".
    pub sentence: String,
    /// They apply to a running world and to its scene alike.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// As in "72 fps".
    pub pace: String,
    /// Game time in seconds, and value.
    pub points: Vec<[f64; 2]>,
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, frame: u64, message: String) -> Self {
        Self {
            kind,
            frame,
            names: Vec::new(),
            kinds: Vec::new(),
            field: None,
            message,
            details: Vec::new(),
            place: None,
            calls: Vec::new(),
            fix: None,
            advice: String::new(),
            other_order: Vec::new(),
            curves: Vec::new(),
            weight: 1.0,
        }
    }

    /// Adds those that it does not name yet.
    pub(crate) fn involve<'a>(&mut self, parties: impl IntoIterator<Item = &'a Party>) {
        const MOST: usize = 12;
        for party in parties {
            if self.names.len() < MOST && !self.names.contains(&party.name) {
                self.names.push(party.name.clone());
                self.kinds.push(party.kind.clone());
            }
        }
    }

    /// The kind of fault.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// A frame in which it shows.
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
        self.fix.as_ref().map(|fix| fix.sentence.as_str())
    }

    /// The entry that declares this finding intended. Spawned entities and copies go by their kind.
    #[cfg(feature = "editor")]
    pub(crate) fn allow(&self, why: &str) -> crate::scene::Allow {
        let lasting = |(name, kind): (&Name, &Name)| {
            if name.contains('#') && !kind.is_empty() { kind.clone() } else { name.clone() }
        };
        let mut names: Vec<Name> = self.names.iter().zip(&self.kinds).take(2).map(lasting).collect();
        names.dedup();
        crate::scene::Allow { finding: self.kind, names, why: why.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |start: &str, text: &str| writeln!(f, "{start}{}", words::printable(&words::one_line(text)));
        line(&format!("{}: ", self.kind), &self.message)?;
        if let Some(place) = &self.place {
            line("  --> ", &place.to_string())?;
        }
        self.details.iter().try_for_each(|detail| line("   | ", detail))?;
        match &self.fix {
            Some(fix) => line("   = fix: ", &fix.sentence),
            None => line("   = help: ", &self.advice),
        }
    }
}

/// The findings, most serious first, and what was tried. Its `Display` is the readable report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub(crate) findings: Vec<Finding>,
    /// How many findings `allow` silenced.
    pub(crate) allowed: usize,
    /// As in "5 s (300 frames): 14 orders, 7 paces".
    pub(crate) tried: String,
    /// What was only sampled, what never ran, and what was withheld: a sentence each.
    pub(crate) notes: Vec<String>,
    /// Game code failed, and only the frames before that were checked; or a `draw` failed.
    pub(crate) failure: Option<Error>,
}

impl Report {
    /// The findings, most serious first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The script error or panic that ended the check early, or that a `draw` met. The findings are of what ran.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        let count =
            if self.findings.is_empty() { "No findings".into() } else { words::count(self.findings.len(), "finding") };
        let allowed = if self.allowed == 0 { String::new() } else { format!(", and {} allowed", self.allowed) };
        write!(f, "{count}{allowed}. Checked {}.", self.tried)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{}", words::printable(&words::one_line(note))))
    }
}
