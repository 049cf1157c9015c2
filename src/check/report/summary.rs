//! Collects the tests' results in `Verdicts`, and turns them into the `Report` that the user gets. `examine` builds the
//! report at the end of a check, and its `Display` is the text that `tickscope check` prints.
//!
//! A test that could not reach a verdict lists its suspect as *untested*, so that "No findings" never hides a replay
//! that failed. An *ambiguous pair* is two systems that nothing orders, and a *pace* is the lengths of a run's frames.

use std::fmt;

use super::allow::{self, Allow};
use super::finding::Finding;
use super::verdict::{Halt, Replayed, Verdict};
use crate::error::Error;
use crate::subject::{Flicks, Play, Untested, seconds};
use crate::words;

/// A length of time in a report's sentences, to a hundredth of a second, as in "1.25 s".
pub fn in_seconds(length: Flicks) -> String {
    format!("{} s", words::number((seconds(length) * 100.0).round() / 100.0))
}

/// What the tests have found so far, before `allow` is applied and the findings are ranked.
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

    /// Returns the proof, if there is one. If the suspect could not be tested, it is listed as untested.
    pub fn proof<T>(&mut self, verdict: Verdict<T>) -> Option<T> {
        match verdict {
            Verdict::Proved(proof) => return Some(proof),
            Verdict::Untested(untested) => self.add_untested(untested),
            Verdict::Cleared => {}
        }
        None
    }

    /// Adds the proved findings, except any that is the same thing to fix as one that is here already.
    pub fn add_distinct(&mut self, verdicts: impl IntoIterator<Item = Verdict<Finding>>) {
        for verdict in verdicts {
            if let Some(new) = self.proof(verdict)
                && !self.findings.iter().any(|known| known.is_like(&new))
            {
                self.findings.push(new);
            }
        }
    }

    /// Lists something as untested, unless it is listed already for any reason.
    pub fn add_untested(&mut self, untested: Untested) {
        if self.untested.iter().all(|known| known.what() != untested.what()) {
            self.untested.push(untested);
        }
    }

    /// Lists `what` as untested, because a replay of it did not reach its end.
    pub fn halted(&mut self, what: &str, halt: &Halt) {
        self.add_untested(halt.leaves_untested(what));
    }

    /// The result of a replay, if it reached its end. Otherwise `what` is listed as untested.
    pub fn unless_halted<T>(&mut self, what: &str, result: Replayed<T>) -> Option<T> {
        result.inspect_err(|halt| self.halted(what, halt)).ok()
    }

    /// The same for many replays.
    pub fn completed<T>(&mut self, what: &str, results: impl IntoIterator<Item = Replayed<T>>) -> Vec<T> {
        results.into_iter().filter_map(|result| self.unless_halted(what, result)).collect()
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
    /// Whether the check was cancelled before its end.
    pub(crate) was_stopped: bool,
    /// Game code failed, and only the frames before that were checked; or a `draw` failed; or a state could not
    /// be read.
    pub(crate) failure: Option<Error>,
}

impl Report {
    /// Drops the findings that the game allows, and ranks the rest by kind and then by how often they show. `orders`
    /// and `paces` count the replays that were made in another order and at another pace.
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
            "{} ({}), with {} in another order and {paces} at another pace",
            in_seconds(play.length()),
            words::count(play.frames(), "frame"),
            words::count(orders, "replay"),
        );
        let allowed = found - findings.len();
        let hints = findings.extract_if(.., |finding| finding.kind.is_hint()).collect();
        let failure = play.failure.clone();
        Self { findings, hints, untested, allowed, tried, notes, harmless, was_stopped: false, failure }
    }

    /// Takes in the report of another play of the same game. Code that either play reached is no longer listed as
    /// unreached, but a test that got no verdict in one play stays untested.
    pub(crate) fn merge(&mut self, other: Self) {
        for (known, mut new) in [(&mut self.findings, other.findings), (&mut self.hints, other.hints)] {
            new.retain(|new| !known.iter().any(|known| known.is_like(new)));
            known.extend(new);
            known.sort_by_key(Finding::kind);
        }
        self.untested
            .retain(|known| !known.is_unreached() || other.untested.iter().any(|other| other.what() == known.what()));
        for new in other.untested {
            if !new.is_unreached() && self.untested.iter().all(|known| known.what() != new.what()) {
                self.untested.push(new);
            }
        }
        self.was_stopped |= other.was_stopped;
        self.allowed = self.allowed.max(other.allowed);
        self.failure = self.failure.take().or(other.failure);
    }

    /// What was only sampled, and then what was not tested: a sentence each.
    pub(crate) fn last_lines(&self) -> Vec<String> {
        /// The most lines of untested things, and the most things on one of them. The rest are only counted.
        const MOST_LINES: usize = 12;
        const MOST_LISTED: usize = 6;
        /// From this many on, things that are untested for one reason share a line.
        const SHARING: usize = 3;
        let mut lines = Vec::new();
        let mut left: Vec<&Untested> = self.untested.iter().collect();
        while let Some(first) = left.first().copied().filter(|_| lines.len() < MOST_LINES) {
            let is_alike = |entry: &&Untested| entry.why() == first.why();
            if left.iter().copied().filter(is_alike).count() < SHARING {
                lines.push(left.remove(0).to_string());
                continue;
            }
            let alike: Vec<&str> = left.extract_if(.., |entry| is_alike(entry)).map(Untested::what).collect();
            let separator = if alike.iter().any(|what| what.contains(',')) { "; " } else { ", " };
            let mut what = alike[..alike.len().min(MOST_LISTED)].join(separator);
            if alike.len() > MOST_LISTED {
                what = format!("{what}{separator}and {} more", alike.len() - MOST_LISTED);
            }
            lines.push(Untested::new(what, first.why()).to_string());
        }
        if !left.is_empty() {
            lines.push(format!("Not tested: {} more.", left.len()));
        }
        self.notes.iter().cloned().chain(lines).chain(self.harmless_pairs()).collect()
    }

    /// A sentence on how many ambiguous pairs were cleared, if the engine has such pairs.
    pub(crate) fn harmless_pairs(&self) -> Option<String> {
        let pairs = words::count(self.harmless.filter(|pairs| *pairs > 0)?, "ambiguous pair");
        let were = if self.harmless == Some(1) { "was" } else { "were" };
        Some(format!("{pairs} {were} replayed in both orders and found harmless."))
    }

    /// The hints: faults that are proved as findings are, but may be intended. They fail no test and change no exit
    /// status.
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

    /// The script error or panic that ended the check early, or that a `draw` met; or the reason why a state could not
    /// be serialized. The findings are of what ran and could be seen.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().chain(&self.hints).try_for_each(|finding| writeln!(f, "{finding}"))?;
        write!(f, "{}", Summary(self))
    }
}

/// The end of the readable report, which counts the findings and says what was tried.
pub struct Summary<'a>(pub &'a Report);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(report) = self;
        let count = match (report.findings.len(), &report.failure) {
            (0, None) => "No findings".into(),
            (count, None) => words::count(count, "finding"),
            (count, Some(_)) => {
                format!("The game failed, so the check is incomplete: {}", words::count(count, "finding"))
            }
        };
        let allowed = if report.allowed == 0 { String::new() } else { format!(", and {} allowed", report.allowed) };
        let hints = report.hints.len();
        let hints = if hints == 0 { String::new() } else { format!(", {}", words::count(hints, "hint")) };
        let stopped = if report.was_stopped { " before the check was stopped" } else { "" };
        write!(f, "{count}{hints}{allowed}{stopped}. Checked {}.", report.tried)?;
        report.last_lines().iter().try_for_each(|note| write!(f, "\n{}", words::printable(&words::one_line(note))))
    }
}
