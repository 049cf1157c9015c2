//! Runs `check` in the background on what has just been played, and gathers what it finds.

use std::sync::Arc;

use super::worker::{Urgency, Worker, WorkerSetup};
use crate::check::{Finding, Progress, Report};
use crate::debugger::run::session::Session;
use crate::debugger::{Card, Findings, Tried};
use crate::engine::Case;
use crate::engine::Simulation;
use crate::error::{Error, Result};
use crate::explore::explore;
use crate::scene::Scene;

const SECONDS: f64 = 5.0;
const MOST_FRAMES: u64 = 1500;

pub struct Checks {
    pub automatic: bool,
    worker: Worker<u64, Report>,
    findings: Arc<Findings>,
    /// Those of the cards, by number.
    found: Vec<(usize, Finding)>,
    numbered: usize,
    /// The session's revision that `findings` is about.
    revision: u64,
    /// The last frame that has been checked, or is being.
    checked_to: Option<u64>,
    asked: bool,
    explores: bool,
    started: u64,
}

impl Checks {
    pub fn new(workers: &WorkerSetup) -> Self {
        let (worker, findings) = (Worker::new("check", workers), Arc::default());
        Self {
            automatic: true,
            worker,
            findings,
            found: Vec::new(),
            numbered: 0,
            revision: 0,
            checked_to: None,
            asked: false,
            explores: false,
            started: 0,
        }
    }

    pub fn findings(&self) -> Arc<Findings> {
        self.findings.clone()
    }

    pub fn progress(&self) -> Option<f32> {
        self.worker.progress().map(|progress| progress.fraction())
    }

    pub fn finding(&self, number: usize) -> Result<&Finding> {
        let found = self.found.iter().find(|(own, _)| *own == number);
        found.map(|(_, finding)| finding).ok_or_else(|| Error::input("that finding is out of date; check again"))
    }

    /// The last frame that a finding can be in.
    pub fn furthest(&self) -> u64 {
        self.findings.list.iter().map(|card| card.frame).max().unwrap_or(0)
    }

    pub fn ask(&mut self, explores: bool) {
        self.start_afresh();
        (self.asked, self.explores) = (true, explores);
    }

    /// The past has been replaced by a play that they are about.
    pub fn keep_findings(&mut self, session: &Session) {
        self.worker.reset();
        (self.revision, self.checked_to) = (session.revision, Some(session.history.last()));
    }

    pub fn start_afresh(&mut self) {
        self.worker.reset();
        self.checked_to = None;
        Arc::make_mut(&mut self.findings).outdated = true;
    }

    pub fn update(&mut self, session: &Session, scene: &Arc<Scene>) {
        if std::mem::replace(&mut self.revision, session.revision) != session.revision {
            self.start_afresh();
        }
        if self.worker.collect()
            && let Some(result) = self.worker.result().cloned()
        {
            self.take_in(result, &session.world);
        }
        let frames = ((SECONDS * session.fps.unwrap_or(session.world.clock().fps)) as u64).clamp(2, MOST_FRAMES);
        let (now, history) = (session.world.frame(), &session.history);
        let due = self.checked_to.is_none_or(|last| now >= last + frames);
        if self.worker.is_busy() || !(self.asked || self.automatic && due) || session.fault.is_some() {
            return;
        }
        // Frames before an edit ran another game. Where too few have run since, the check runs on by itself.
        let earliest = now.saturating_sub(frames).max(history.first());
        let edited = (earliest..=now).rfind(|frame| session.own_edits(*frame).iter().any(|edit| !edit.is_input()));
        let (first, pace) = (edited.unwrap_or(earliest), session.pace());
        let last = first + frames;
        let urgency = if self.checked_to.is_none() { Urgency::Now } else { Urgency::Patient };
        self.worker.want(self.started, urgency, || {
            (self.started, self.checked_to, self.asked) = (self.started + 1, Some(last), false);
            let (history, scene) = (history.clone(), scene.clone());
            let examine = if std::mem::take(&mut self.explores) { explore } else { Case::examine };
            move |progress: &Progress| {
                let mut journal = history.journal().clone();
                (journal.last() + 1..=last).for_each(|frame| journal.push(pace.dt(frame, 0)));
                let case = Case {
                    scene: Scene::clone(&scene),
                    start: history.world_at(first)?,
                    journal,
                    last,
                    departure: None,
                    more_allowed: Vec::new(),
                };
                // The game and the window each keep a core, where there are that many.
                let spare = crate::threads::all_cores().saturating_sub(2);
                examine(&case, spare.max(1), progress)
            }
        });
    }

    fn take_in(&mut self, result: Result<Arc<Report>>, world: &Simulation) {
        let findings = Arc::make_mut(&mut self.findings);
        if findings.outdated {
            (*findings, self.found) = (Findings::default(), Vec::new());
        }
        findings.error = result.as_ref().err().map(ToString::to_string);
        let Ok(report) = result else { return };
        // A cause that is known keeps its card, so that nothing moves under the pointer.
        let known = self.found.len();
        for new in report.findings.iter().chain(&report.hints) {
            if !self.found[..known].iter().any(|(_, known)| known.is_like(new)) {
                self.numbered += 1;
                findings.list.push(Card::of(new, self.numbered, world));
                self.found.push((self.numbered, new.clone()));
            }
        }
        findings.list.sort_by_key(|card| card.kind);
        findings.last_check = Some(Tried::of(&report));
    }
}
