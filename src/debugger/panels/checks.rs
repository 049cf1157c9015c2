//! Runs `check` in the background while the user plays in the editor, so that bugs turn up without being asked for. A
//! check replays a few seconds of the game with its code in another order and at other frame rates, and reports the
//! differences as *findings*. This decides when one is due, and merges the findings into the cards that the editor
//! lists.

use std::sync::Arc;

use super::worker::{Urgency, Worker};
use crate::check::{Finding, Progress, Report};
use crate::debugger::run::session::Session;
use crate::debugger::{CheckSummary, FindingCard, Findings};
use crate::engine::{Case, Simulation};
use crate::error::{Error, Result};
use crate::explore::explore;
use crate::scene::Scene;

/// How many seconds of play one check covers, unless that is more than `MOST_FRAMES`.
const SECONDS: f64 = 5.0;
const MOST_FRAMES: u64 = 1500;

/// Decides when to start a check, and keeps the findings so far.
#[derive(Default)]
pub struct Checks {
    /// Whether checks start without being asked for.
    pub automatic: bool,
    worker: Worker<u64, Report>,
    findings: Arc<Findings>,
    /// The full finding behind each card, with the card's number.
    found: Vec<(usize, Finding)>,
    /// The number of the last card that was made.
    last_number: usize,
    /// The session's revision (its count of changes to the past) that `findings` is about.
    revision: u64,
    /// The last frame that has been checked, or is being.
    checked_to: Option<u64>,
    /// True if the user has asked for a check that has not started yet.
    asked: bool,
    /// True if the next check is to let the bot play too, with random input.
    explores: bool,
    /// How many checks have started. It is the worker's key, so that each check counts as new work.
    started: u64,
}

impl Checks {
    pub fn findings(&self) -> Arc<Findings> {
        self.findings.clone()
    }

    pub fn progress(&self) -> Option<f32> {
        self.worker.progress().map(|progress| progress.fraction())
    }

    pub fn finding(&self, number: usize) -> Result<&Finding> {
        let found = self.found.iter().find(|(card_number, _)| *card_number == number);
        found.map(|(_, finding)| finding).ok_or_else(|| Error::input("that finding is out of date; check again"))
    }

    /// The latest frame that any finding is in. It may lie past the end of the history.
    pub fn furthest(&self) -> u64 {
        self.findings.list.iter().map(|card| card.frame).max().unwrap_or(0)
    }

    /// Asks for a new check. If `explores`, the bot plays too.
    pub fn ask(&mut self, explores: bool) {
        self.start_afresh();
        self.asked = true;
        self.explores = explores;
    }

    /// Keeps the findings although the history has changed, because it now holds the bot's play that they are about.
    pub fn keep_findings(&mut self, session: &Session) {
        self.worker.reset();
        self.revision = session.revision;
        self.checked_to = Some(session.history.last());
    }

    /// Cancels any check under way, and marks the findings as outdated.
    pub fn start_afresh(&mut self) {
        self.worker.reset();
        self.checked_to = None;
        Arc::make_mut(&mut self.findings).outdated = true;
    }

    /// Collects a finished check, and starts the next one if it is due.
    pub fn update(&mut self, session: &Session, scene: &Arc<Scene>) {
        if std::mem::replace(&mut self.revision, session.revision) != session.revision {
            self.start_afresh();
        }
        if self.worker.collect()
            && let Some(result) = self.worker.result().cloned()
        {
            self.take_in(result, &session.world);
        }
        let fps = session.frame_rate();
        let frames = ((SECONDS * fps) as u64).clamp(2, MOST_FRAMES);
        let now = session.world.frame();
        let history = &session.history;
        let due = self.checked_to.is_none_or(|last| now >= last + frames);
        if self.worker.is_busy() || !(self.asked || self.automatic && due) || session.fault.is_some() {
            return;
        }
        // Frames before an edit ran a different game, so the check starts at the last edit. If too few frames have run
        // since then, it adds frames of its own.
        let earliest = now.saturating_sub(frames).max(history.first());
        let edited = (earliest..=now).rfind(|frame| session.was_edited_after(*frame));
        let first = edited.unwrap_or(earliest);
        let last = first + frames;
        let urgency = if self.checked_to.is_none() { Urgency::Now } else { Urgency::Patient };
        self.worker.want(session, self.started, urgency, || {
            self.started += 1;
            self.checked_to = Some(last);
            self.asked = false;
            let history = history.clone();
            let scene = scene.clone();
            let examine = if std::mem::take(&mut self.explores) { explore } else { Case::examine };
            move |progress: &Progress| {
                let mut journal = history.journal().clone();
                journal.extend_to(last, fps);
                let case = Case::new(Scene::clone(&scene), history.world_at(first)?, journal, last);
                // Two cores are left for the game and the editor, if there are enough.
                let spare = crate::threads::all_cores().saturating_sub(2);
                examine(&case, spare.max(1), progress)
            }
        });
    }

    /// Adds a finished check's findings to the list, or replaces the list if that is outdated.
    fn take_in(&mut self, result: Result<Arc<Report>>, world: &Simulation) {
        let findings = Arc::make_mut(&mut self.findings);
        if findings.outdated {
            *findings = Findings::default();
            self.found = Vec::new();
        }
        findings.error = result.as_ref().err().map(ToString::to_string);
        let Ok(report) = result else { return };
        // A bug that is already listed keeps its card, so that nothing moves under the pointer.
        let known = self.found.len();
        for new in report.findings.iter().chain(&report.hints) {
            if !self.found[..known].iter().any(|(_, known)| known.is_like(new)) {
                self.last_number += 1;
                findings.list.push(FindingCard::of(new, self.last_number, world));
                self.found.push((self.last_number, new.clone()));
            }
        }
        findings.list.sort_by_key(|card| card.kind);
        findings.last_check = Some(CheckSummary::of(&report));
    }
}
