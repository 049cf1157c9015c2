//! From the tests' verdicts to the whole report.

use std::fmt;

use super::allow::{self, Allow};
use super::finding::Finding;
use crate::error::Error;
use crate::subject::{Play, Untested, seconds};
use crate::words;

/// What came of one suspect.
pub enum Verdict<T = Finding> {
    Proved(T),
    Cleared,
    Untested(Untested),
}

impl<T> Verdict<T> {
    pub fn too_costly(what: String) -> Self {
        Self::Untested(Untested::new(what, "replaying more of it would take too long"))
    }

    /// Tries `examples` in turn until one proves the fault. If `is_spent` stops that before a fair number have been
    /// tried, nothing is known.
    pub fn of<E>(
        what: impl FnOnce() -> String,
        examples: impl IntoIterator<Item = E>,
        is_spent: impl Fn() -> bool,
        mut prove: impl FnMut(E) -> Option<T>,
    ) -> Self {
        const FAIR: usize = 3;
        for (nth, example) in examples.into_iter().enumerate() {
            match nth {
                _ if nth == 0 || !is_spent() => {}
                ..FAIR => return Self::too_costly(what()),
                _ => break,
            }
            if let Some(proof) = prove(example) {
                return Self::Proved(proof);
            }
        }
        Self::Cleared
    }
}

#[derive(Default)]
pub struct Verdicts {
    pub findings: Vec<Finding>,
    pub untested: Vec<Untested>,
    /// What was only sampled: a sentence each.
    pub notes: Vec<String>,
    /// How many ambiguous pairs were replayed and found harmless, if the engine has such pairs.
    pub harmless: Option<usize>,
}

impl Verdicts {
    pub fn extend(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.untested.extend(other.untested);
        self.notes.extend(other.notes);
        self.harmless = self.harmless.or(other.harmless);
    }

    /// Gives the proof, if there is one, and keeps the reason if there was no test.
    pub fn proof<T>(&mut self, verdict: Verdict<T>) -> Option<T> {
        match verdict {
            Verdict::Proved(proof) => return Some(proof),
            Verdict::Untested(untested) if !self.untested.contains(&untested) => self.untested.push(untested),
            Verdict::Untested(_) | Verdict::Cleared => {}
        }
        None
    }
}

/// The findings, most serious first, and what was tried. Its `Display` is the readable report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub(crate) findings: Vec<Finding>,
    pub(crate) hints: Vec<Finding>,
    pub(crate) untested: Vec<Untested>,
    /// How many findings `allow` silenced.
    pub(crate) allowed: usize,
    /// As in "5 s (300 frames), with 14 replays in another order and 7 at another pace".
    pub(crate) tried: String,
    /// What was only sampled: a sentence each.
    pub(crate) notes: Vec<String>,
    /// See [`Verdicts::harmless`].
    pub(crate) harmless: Option<usize>,
    /// Game code failed, and only the frames before that were checked; or a `draw` failed.
    pub(crate) failure: Option<Error>,
}

impl Report {
    /// Ranks the findings that are not allowed by kind, and then by how often they show.
    pub(crate) fn new(play: &Play, verdicts: Verdicts, allows: &[Allow], [orders, paces]: [usize; 2]) -> Self {
        let Verdicts { mut findings, mut untested, notes, harmless } = verdicts;
        let found = findings.len();
        findings.retain(|finding| !allow::covers_finding(allows, finding));
        findings.sort_by(|a, b| a.kind.cmp(&b.kind).then(b.weight.total_cmp(&a.weight)));
        if let Some(failure) = &play.failure {
            let why = format!("the game failed: {}", failure.message());
            untested.insert(0, Untested::new(format!("everything after frame {}", play.last()), why));
        }
        let tried = format!(
            "{} s ({}), with {} in another order and {paces} at another pace",
            words::number((seconds(play.length()) * 100.0).round() / 100.0),
            words::count(play.frames(), "frame"),
            words::count(orders, "replay"),
        );
        let (allowed, hints) = (found - findings.len(), findings.extract_if(.., |own| own.kind.is_hint()).collect());
        Self { findings, hints, untested, allowed, tried, notes, harmless, failure: play.failure.clone() }
    }

    /// Takes in the report of another play of the same game. What either has tested is tested.
    pub(crate) fn merge(&mut self, other: Self) {
        for (own, new) in [(&mut self.findings, other.findings), (&mut self.hints, other.hints)] {
            let known = own.len();
            for new in new {
                own.extend((!own[..known].iter().any(|own| own.is_like(&new))).then_some(new));
            }
            own.sort_by_key(Finding::kind);
        }
        self.untested.retain(|own| other.untested.iter().any(|other| other.what() == own.what()));
        (self.allowed, self.failure) = (self.allowed.max(other.allowed), self.failure.take().or(other.failure));
    }

    /// What was only sampled, and then what was not tested: a sentence each.
    pub(crate) fn last_lines(&self) -> Vec<String> {
        const LISTED: usize = 12;
        let more =
            (self.untested.len() > LISTED).then(|| format!("Not tested: {} more.", self.untested.len() - LISTED));
        self.notes
            .iter()
            .cloned()
            .chain(self.untested.iter().take(LISTED).map(Untested::to_string))
            .chain(more)
            .chain(self.harmless_pairs())
            .collect()
    }

    pub(crate) fn harmless_pairs(&self) -> Option<String> {
        let pairs = words::count(self.harmless?, "ambiguous pair");
        Some(format!(
            "{pairs} {} replayed in both orders and found harmless.",
            if self.harmless == Some(1) { "was" } else { "were" }
        ))
    }

    /// What is as real as a finding, but may be meant. It fails no test and changes no exit status.
    pub fn hints(&self) -> &[Finding] {
        &self.hints
    }

    /// The findings, most serious first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What was played but could not be judged. "No findings" says nothing about these.
    pub fn untested(&self) -> &[Untested] {
        &self.untested
    }

    /// The script error or panic that ended the check early, or that a `draw` met. The findings are of what ran.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().chain(&self.hints).try_for_each(|finding| writeln!(f, "{finding}"))?;
        let count =
            if self.findings.is_empty() { "No findings".into() } else { words::count(self.findings.len(), "finding") };
        let allowed = if self.allowed == 0 { String::new() } else { format!(", and {} allowed", self.allowed) };
        let hints =
            if self.hints.is_empty() { String::new() } else { format!(", {}", words::count(self.hints.len(), "hint")) };
        write!(f, "{count}{hints}{allowed}. Checked {}.", self.tried)?;
        self.last_lines().iter().try_for_each(|note| write!(f, "\n{}", words::printable(&words::one_line(note))))
    }
}
