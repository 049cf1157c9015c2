//! What takes replays of its own, and so is worked out on other threads: who changed a field, what a call read, and
//! the findings.

use std::sync::Arc;

use crossbeam_channel::Sender;

use super::showing::States;
use crate::check::{Allow, Progress, Report, examine};
use crate::debugger::causes::{MOST_CAUSES, MOST_READS, Seen};
use crate::debugger::chart::Backdrop;
use crate::debugger::worker::{Urgency, Worker};
use crate::debugger::{Card, Causes, Field, Findings, Moment, Snapshot, Tried, View};
use crate::error::Result;
use crate::history::{Cause, Happening, calls_that_change};
use crate::sim::Catalog;
use crate::subject::{Guest, Look, Source};

/// Keys begin with the revision of the game's order.
pub struct Questions {
    causes: Worker<(u64, Field, u64, Urgency), Causes>,
    reads: Worker<(u64, Moment), Vec<Seen>>,
    checks: Worker<u64, Report>,
    findings: Arc<Findings>,
    checks_begun: u64,
    /// The frames to check, until a check of them has begun.
    wanted: Option<[u64; 2]>,
}

impl Questions {
    pub fn new(finished: &Sender<()>) -> Self {
        let (causes, reads) =
            (Worker::outside_the_sandbox("causes", finished), Worker::outside_the_sandbox("reads", finished));
        Self {
            causes,
            reads,
            checks: Worker::outside_the_sandbox("check", finished),
            findings: Arc::default(),
            checks_begun: 0,
            wanted: None,
        }
    }

    pub fn check(&mut self, frames: [u64; 2]) {
        self.outdate();
        self.wanted = Some(frames);
    }

    pub fn outdate(&mut self) {
        self.checks.reset();
        Arc::make_mut(&mut self.findings).outdated = true;
    }

    pub fn is_checking(&self) -> bool {
        self.checks.is_busy()
    }

    /// Starts what the view asks for, and puts what is known into the snapshot.
    pub fn answer(
        &mut self,
        (guest, revision): (&Arc<dyn Guest>, u64),
        allows: &[Allow],
        view: &View,
        snapshot: &mut Snapshot,
    ) {
        self.causes.collect();
        self.reads.collect();
        if self.checks.collect()
            && let Some(result) = self.checks.result()
        {
            self.findings = Arc::new(findings(result));
        }
        let (frame, urgency) =
            (snapshot.moment.frame, if snapshot.is_paused() { Urgency::Now } else { Urgency::Patient });
        if let Some(field) = &view.question {
            self.causes.want((revision, field.clone(), frame, urgency), urgency, || {
                let (guest, field) = (guest.clone(), field.clone());
                move |progress: &Progress| {
                    causes(guest, field, frame, &|| urgency == Urgency::Now && !progress.is_cancelled())
                }
            });
        }
        if let Some(at) = view.reads_at {
            let guest = guest.clone();
            self.reads.want((revision, at), Urgency::Now, || move |_: &Progress| reads(guest, at));
        }
        if let Some([first, last]) = self.wanted.take_if(|_| !self.checks.is_busy()) {
            self.checks_begun += 1;
            let (guest, allows) = (guest.clone(), allows.to_vec());
            // The window keeps a core.
            let threads = crate::played::all_cores().saturating_sub(1).max(1);
            let check = move |progress: &Progress| examine(&*guest.subject(first, last)?, &allows, threads, progress);
            self.checks.want(self.checks_begun, Urgency::Now, || check);
        }
        snapshot.causes = self.causes.value_if(|(_, field, ..)| view.question.as_ref() == Some(field));
        snapshot.reads = self.reads.value_if(|(_, at)| view.reads_at == Some(*at));
        (snapshot.findings, snapshot.checking) =
            (self.findings.clone(), self.checks.progress().map(|own| own.fraction()));
        snapshot.incomplete = self.causes.is_busy() || self.reads.is_busy();
    }
}

fn findings(result: &Result<Arc<Report>>) -> Findings {
    let Ok(report) = result else {
        return Findings { error: result.as_ref().err().map(ToString::to_string), ..Findings::default() };
    };
    // A guest has no ghosts.
    let card =
        |(number, finding)| Card { other_order: None, pace: None, ..Card::of(finding, number, &Catalog::default()) };
    let list = report.findings.iter().chain(&report.hints).enumerate().map(card).collect();
    Findings { list, last_check: Some(Tried::of(report)), ..Findings::default() }
}

/// Goes back a stretch at a time, for as long as it should `go_on`.
fn causes(guest: Arc<dyn Guest>, field: Field, mut end: u64, go_on: &dyn Fn() -> bool) -> Result<Causes> {
    const STRETCH: u64 = 60;
    let mut causes: Vec<Cause> = Vec::new();
    loop {
        let start = end.saturating_sub(STRETCH);
        let (mut run, mut found) = (guest.replay_from(start)?, Vec::new());
        for frame in start + 1..=end {
            for mut call in run.step(None, &[], Look::Order).map_err(|failed| failed.failure.error)?.calls {
                call.writes.retain(|write| write.owner.answers_to(&field.owner));
                calls_that_change(frame, &call, &field.owner, &field.path, &mut found);
            }
        }
        causes.extend(found.into_iter().rev());
        end = start;
        let is_done =
            end == 0 || causes.len() >= MOST_CAUSES || causes.iter().any(|own| own.what == Happening::Spawned);
        if is_done || !go_on() {
            return Ok(Causes::of(field, causes, (!is_done).then_some(end), &States { guest, all: Vec::new() }));
        }
    }
}

/// What the call that follows `moment` may have read, as the calls before it had left that.
fn reads(guest: Arc<dyn Guest>, moment: Moment) -> Result<Vec<Seen>> {
    let mut run = guest.replay_from(moment.frame)?;
    let mut states = States { guest, all: run.states() };
    let calls = run.step(None, &[], Look::Calls).unwrap_or_else(|failed| failed.so_far).calls;
    for write in calls.iter().take(moment.calls).flat_map(|call| &call.writes) {
        let state = states.all.iter_mut().find(|(party, _)| *party == write.owner);
        state.map(|(_, state)| state.set(&write.path, write.to.clone()));
    }
    let seen = |source: &Source| {
        let (id, path) = match source {
            Source::Field(id, path) => (*id, path.as_str()),
            Source::Whole(id) => (*id, ""),
            Source::Alive(_) | Source::Members(_) | Source::FrameNumber => return None,
        };
        let (owner, value) = (states.party(id)?, states.state(id)?.at(path)?.clone());
        Some(Seen { field: Field::new(&owner.name, path), kind: owner.kind, value })
    };
    let reads = calls.get(moment.calls).into_iter().flat_map(|call| &call.reads);
    Ok(reads.filter_map(|read| seen(&read.source)).take(MOST_READS).collect())
}
