//! Shrinks a recorded run to a short stretch with few inputs that still shows a finding, as a property-testing library
//! shrinks a failing case. `check --repro` and the editor save the result as a recording for a bug report.
//!
//! A `Case` is a scene with the stretch of recorded play that is checked. Input comes from two places. The scene has a
//! queue of timed events. The *journal* has each frame's dt and the *edits* (presses, or changes from outside the game)
//! that came after that frame.

use std::collections::BTreeMap;

use crate::check::{Finding, Progress};
use crate::engine::{Case, Journal, Recording, Simulation};
use crate::error::{Error, Result};
use crate::scene::Edit;
use crate::sim::Action;
use crate::value::Name;
use crate::words;

/// The most checks to spend on shortening the stretch, and again on removing inputs.
const MOST_TRIES: usize = 40;
/// That limit for an engine whose recordings cannot start mid-game, where each check must cover all that came before
/// the finding.
const MOST_SLOW_TRIES: usize = 6;

/// An input or another edit: in the scene's queue by its index, or in the journal by its frame and index.
#[derive(Clone, Copy, PartialEq)]
enum InputRef {
    Queued(usize),
    Journaled(u64, usize),
}

struct Shrinker<'a> {
    case: &'a Case,
    finding: &'a Finding,
    threads: usize,
    progress: &'a Progress,
}

/// The text of a shrunk recording, with its counts of frames and inputs.
pub struct Repro {
    pub text: String,
    frames: u64,
    inputs: usize,
}

impl std::fmt::Display for Repro {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} and {}", words::count(self.frames as usize, "frame"), words::count(self.inputs, "input"))
    }
}

impl Shrinker<'_> {
    /// The game as it stood after `frame`.
    fn world(&self, frame: u64) -> Result<Simulation> {
        let mut world = self.case.start.clone();
        while world.frame() < frame && self.case.journal.replay(&mut world, None)? {}
        Ok(world)
    }

    /// The inputs after `start` and up to frame `last`, in groups that are kept or removed whole: a press goes with its
    /// release.
    fn input_groups(&self, start: &Simulation, last: u64) -> Result<Vec<Vec<InputRef>>> {
        // The last frame may be one that fails.
        let end = self.world(last).map_or(i64::MAX, |world| world.time());
        let queue = start.as_scene(&self.case.scene)?.setup.input;
        let queued = queue.iter().enumerate().filter(|(_, event)| event.at > start.time() && event.at <= end);
        let queued = queued.map(|(index, event)| (InputRef::Queued(index), Some(&event.action)));
        let journaled = self.edits(start, last).filter(|(_, edit)| !matches!(edit, Edit::Answer(_)));
        let journaled = journaled.map(|((frame, index), edit)| (InputRef::Journaled(frame, index), edit.action()));
        let mut groups = Vec::<Vec<InputRef>>::new();
        // The group of each button that is down.
        let mut pressed = BTreeMap::<&Name, usize>::new();
        for (input, action) in queued.chain(journaled) {
            match action {
                Some(Action::Release(button)) if let Some(press) = pressed.remove(button) => groups[press].push(input),
                Some(Action::Press(button)) => {
                    pressed.insert(button, groups.len());
                    groups.push(vec![input]);
                }
                _ => groups.push(vec![input]),
            }
        }
        Ok(groups)
    }

    /// The journal's edits that a play from `start` to `last` needs, each with its frame and its index in that.
    fn edits(&self, start: &Simulation, last: u64) -> impl Iterator<Item = ((u64, usize), &Edit)> {
        // If the recording starts from a save, the edits that follow the saved frame are already part of that.
        let first = start.frame() + u64::from(start.abilities().saves_state);
        (first..last).flat_map(|frame| {
            self.case.journal.edits(frame).iter().enumerate().map(move |(index, edit)| ((frame, index), edit))
        })
    }

    /// Writes a recording of these frames with only these inputs, and returns it if a check of that text shows the
    /// finding.
    fn attempt(&self, start: &Simulation, last: u64, groups: &[Vec<InputRef>]) -> Option<Repro> {
        let kept = groups.concat();
        let mut journal = Journal::new(start.frame());
        let mut scene = start.as_scene(&self.case.scene).ok()?;
        let queue = std::mem::take(&mut scene.setup.input).into_iter().enumerate();
        scene.setup.input = queue
            .filter(|(index, event)| event.at <= start.time() || kept.contains(&InputRef::Queued(*index)))
            .map(|(_, event)| event)
            .collect();
        for frame in start.frame() + 1..=last {
            journal.push(self.case.journal.real_dt(frame)?);
        }
        for ((frame, index), edit) in self.edits(start, last) {
            // An answer is what the game read from outside, such as a file or the time. It is always kept, or the
            // recording would depend on the machine that replays it.
            if matches!(edit, Edit::Answer(_)) || kept.contains(&InputRef::Journaled(frame, index)) {
                journal.add_edit(frame, edit.clone());
            }
        }
        // Checkpoints are hashes of the state. They are left out, so that the recording still replays once the bug is
        // fixed.
        let text = start.write_recording(&Recording { start: scene, journal, checkpoints: Vec::new() }).ok()?;
        let opened = start.read_recording(&text, &self.case.scene).ok()?;
        self.progress.restart();
        let case = Case::of_file(opened, None, None).ok()?;
        let report = case.examine_for(Some(self.finding.kind()), self.threads, self.progress).ok()?;
        let is_the_crash = report.failure.is_some() && self.finding.kind() == crate::FindingKind::Crash;
        let shows =
            is_the_crash || report.findings.iter().chain(&report.hints).any(|found| found.is_like(self.finding));
        shows.then(|| Repro { text, frames: last - start.frame(), inputs: kept.len() })
    }

    /// Tries the frames after `first` and up to `last`, with all of their input.
    fn try_stretch(&self, [first, last]: [u64; 2]) -> Option<Repro> {
        let start = self.world(first).ok()?;
        self.attempt(&start, last, &self.input_groups(&start, last).ok()?)
    }
}

/// Finds a small recording that shows `finding`. It widens a stretch around the finding's frame until that shows it,
/// trims both ends, and then removes inputs.
pub fn shrink(case: &Case, finding: &Finding, threads: usize, progress: &Progress) -> Result<Repro> {
    let can_start_late = case.start.abilities().saves_state;
    let mut played = finding.bot.as_ref().map_or_else(|| case.clone(), |play| case.played_by(play));
    // Without saves, the recording has to begin at the game's very first frame.
    if !can_start_late {
        played.journal = case.journal.followed_by(&played.journal);
        played.start = case.start.start_over(&case.scene)?;
        played.journal.apply_edits(&mut played.start);
    }
    let case = &played;
    let most_tries = if can_start_late { MOST_TRIES } else { MOST_SLOW_TRIES };
    let shrinker = Shrinker { case, finding, threads, progress };
    let earliest = case.start.frame();
    let frame = finding.frame().clamp(case.start.frame(), case.last);
    let around = |reach: u64| {
        let first = if can_start_late { frame.saturating_sub(reach).max(earliest) } else { earliest };
        [first, (frame + reach - 1).min(case.last)]
    };
    let reaches = std::iter::successors(Some(1), |reach| (*reach <= case.last - earliest).then_some(reach * 4));
    let found = reaches.map(around).find_map(|ends| Some((ends, shrinker.try_stretch(ends)?)));
    let (mut ends, mut best) = found.ok_or_else(|| {
        Error::input("this finding does not show in a saved copy of the play, so it has no small file")
    })?;

    // Each end is moved inwards by ever smaller steps: the last frame (`ends[1]`), and then the first (`ends[0]`).
    for end in [1, 0].into_iter().filter(|end| *end == 1 || can_start_late) {
        let mut step = (ends[1] - ends[0]).div_ceil(2);
        for _ in 0..most_tries / 2 {
            let mut nearer = ends;
            nearer[end] = if end == 0 { ends[0] + step } else { ends[1].saturating_sub(step) };
            if step > 0
                && nearer[0] < nearer[1]
                && let Some(repro) = shrinker.try_stretch(nearer)
            {
                ends = nearer;
                best = repro;
            } else {
                step /= 2;
            }
        }
    }
    let start = shrinker.world(ends[0])?;
    let mut groups = shrinker.input_groups(&start, ends[1])?;
    // Runs of inputs are removed where the finding still shows without them, in ever shorter runs.
    let mut size = groups.len();
    let mut at = 0;
    for _ in 0..most_tries {
        if at >= groups.len() {
            size = if size > 1 { size.div_ceil(2) } else { 0 };
            at = 0;
        }
        if size == 0 || groups.is_empty() {
            break;
        }
        let fewer = [&groups[..at], &groups[(at + size).min(groups.len())..]].concat();
        if let Some(repro) = shrinker.attempt(&start, ends[1], &fewer) {
            groups = fewer;
            best = repro;
        } else {
            at += size;
        }
    }
    Ok(best)
}
