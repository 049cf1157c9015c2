//! Long work on a copy of the history. Each has a thread of its own, and reports with an event.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use super::handle::RECORDS;
use super::news::{Message, Outbox};
use super::{Event, FrameRecord};
use crate::check::{Finding, Progress};
use crate::history::{History, Recording, Verifier};
use crate::outside::{enter_sandbox, sandboxed};
use crate::played::{self, Case};
use crate::scene::Scene;
use crate::sim::{Pace, guarded};
use crate::threads;

fn spawn(name: &str, history: &History, outbox: &Outbox, work: impl FnOnce(&History, &Outbox) + Send + 'static) {
    let (history, own) = (history.clone(), outbox.clone());
    if let Err(cause) = threads::builder(name).spawn(move || work(&history, &own)) {
        outbox.tell(Event::Refused(format!("cannot start a thread: {cause}")));
    }
}

pub fn save_recording(history: &History, scene: &Arc<Scene>, is_stuck: bool, path: PathBuf, outbox: &Outbox) {
    let scene = scene.clone();
    spawn("recording", history, outbox, move |history, outbox| {
        let saved = guarded(|| {
            // The last frame may fail or never end, and then there is no state after it to take a hash of.
            let end = if is_stuck { None } else { history.world_at(history.last()).ok() };
            history.recording(&scene, end.as_ref())?.save(&path)
        });
        outbox.tell(Event::of_saving(saved.flatten(), path));
    });
}

/// Writes a small recording of a finding.
pub fn save_repro(history: &History, scene: &Scene, finding: Finding, path: PathBuf, outbox: &Outbox) {
    outbox.tell(Event::Note("Looking for the shortest stretch that shows it…".into()));
    let scene = scene.clone();
    spawn("repro", history, outbox, move |history, outbox| {
        let shrink = || {
            let start = history.world_at(finding.bot.as_ref().map_or(history.first(), |play| play.first))?;
            // The check may have looked further than the run has come.
            let (mut journal, fps) = (history.journal().clone(), start.clock().fps);
            let last = journal.last().max(finding.frame() + (5.0 * fps) as u64);
            (journal.last() + 1..=last).for_each(|frame| journal.push(Pace::Fps(fps).dt(frame, 0)));
            let case = Case { scene, start, journal, last, departure: None };
            let repro = sandboxed(move || played::shrink(&case, &finding, 1, &Progress::default()))?;
            crate::files::write(&path, repro.text.as_bytes())
        };
        outbox.tell(Event::of_saving(guarded(shrink).flatten(), path));
    });
}

/// Replays a recording while it is `wanted`, to fill in its statistics and to warn if it departs from its hashes.
pub fn verify(history: &History, recording: &Recording, wanted: Weak<()>, outbox: &Outbox) {
    let (mut verifier, start) = (Verifier::new(recording), recording.start.clone());
    spawn("verify", history, outbox, move |history, outbox| {
        let (journal, Ok(mut world)) = (history.journal(), enter_sandbox().and_then(|()| start.start())) else {
            return;
        };
        world.watch_mut().costs = Some(Vec::new());
        verifier.apply_edits(journal, &mut world);
        while let Some(real_dt) = journal.real_dt(world.frame() + 1)
            && wanted.strong_count() > 0
            && world.step(real_dt).is_ok()
        {
            if world.frame() - journal.first() <= RECORDS as u64 {
                outbox.post(Message::Ran(FrameRecord::of(&world)));
            }
            verifier.apply_edits(journal, &mut world);
        }
        match verifier.message() {
            Some(message) => outbox.tell(Event::Warning(message)),
            None => (outbox.wake)(),
        }
    });
}
