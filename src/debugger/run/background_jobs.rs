//! The debugger's long jobs: saving a recording, shrinking a *finding* (a bug that a check has proved) to a small
//! recording that reproduces it, and verifying that a recording still replays as it was played. Each runs on a thread
//! of its own with a copy of the history, so that the game and the editor go on meanwhile, and reports with an event.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use crate::check::{Finding, Progress};
use crate::debugger::protocol::client::RECORDS;
use crate::debugger::protocol::news::Outbox;
use crate::debugger::{Event, FrameRecord, News};
use crate::engine::{Case, History, Recording, Verifier};
use crate::explore::shrink;
use crate::scene::Scene;
use crate::sim::guarded;
use crate::{files, threads};

fn spawn(name: &str, history: &History, outbox: &Outbox, work: impl FnOnce(&History, &Outbox) + Send + 'static) {
    let history = history.clone();
    let job_outbox = outbox.clone();
    if let Err(cause) = threads::builder(name).spawn(move || work(&history, &job_outbox)) {
        outbox.tell(Event::Refused(format!("cannot start a thread: {cause}")));
    }
}

/// Writes the history as a recording. `is_stuck` says that its last frame hangs, and so must not be replayed.
pub fn save_recording(history: &History, scene: &Arc<Scene>, is_stuck: bool, path: PathBuf, outbox: &Outbox) {
    let scene = scene.clone();
    spawn("recording", history, outbox, move |history, outbox| {
        let saved = guarded(|| {
            // The last frame may fail or never end, and then there is no state after it to take a hash of.
            let end = if is_stuck { None } else { history.world_at(history.last()).ok() };
            let text = history.keyframe(history.first()).write_recording(&history.recording(&scene, end.as_ref())?)?;
            files::write(&path, text.as_bytes())
        });
        outbox.tell(Event::of_saving(saved.flatten(), path));
    });
}

/// Writes the shortest recording that can be found to reproduce `finding`.
pub fn save_repro(history: &History, scene: &Scene, finding: Finding, path: PathBuf, outbox: &Outbox) {
    /// A check covers this many seconds, so the bug may take as long to show after its frame.
    const SECONDS_AFTER: f64 = 5.0;
    outbox.tell(Event::Note("Looking for the shortest stretch that shows it…".into()));
    let scene = scene.clone();
    spawn("repro", history, outbox, move |history, outbox| {
        let write = || {
            // If the bot (which plays with random input) found it, the replay starts where the bot did.
            let start = history.world_at(finding.bot.as_ref().map_or(history.first(), |play| play.first))?;
            // The check may have looked further than the run has come.
            let mut journal = history.journal().clone();
            let fps = start.clock().fps;
            let last = journal.last().max(finding.frame() + (SECONDS_AFTER * fps) as u64);
            journal.extend_to(last, fps);
            let mut case = Case::new(scene, start, journal, last);
            let repro = case.replaying(|case| shrink(case, &finding, 1, &Progress::default()))?;
            files::write(&path, repro.text.as_bytes())
        };
        outbox.tell(Event::of_saving(guarded(write).flatten(), path));
    });
}

/// Replays a recording, to fill in its frames' statistics and to warn if it no longer matches its state hashes. It
/// stops early once the owner of `wanted` has been dropped.
pub fn verify(history: &History, recording: &Recording, wanted: Weak<()>, outbox: &Outbox) {
    let mut verifier = Verifier::new(recording);
    spawn("verify", history, outbox, move |history, outbox| {
        let departure = history.abilities().replaying(|| {
            let journal = history.journal();
            let mut world = history.keyframe(history.first());
            // An empty list turns on the timing of tasks.
            world.output_mut().costs = Some(Vec::new());
            verifier.apply_edits(journal, &mut world);
            while wanted.strong_count() > 0 && verifier.replay(journal, &mut world) == Ok(true) {
                if world.frame() - journal.first() <= RECORDS as u64 {
                    outbox.post(News::Ran(FrameRecord::of(&world)));
                }
            }
            Ok(verifier.departure(&*world))
        });
        match departure {
            Ok(Some(departure)) => outbox.tell(Event::Warning(departure.message)),
            _ => (outbox.wake)(),
        }
    });
}
