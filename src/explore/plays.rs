//! The search behind `check --explore`, which finds bugs that the recorded input never triggers. A seeded bot makes up
//! many *plays* (runs of the game with random input), and builds on those that reach something new, as a
//! coverage-guided fuzzer does. A full check is slow, so only the few plays that cover the most get one.
//!
//! A `Case` is a scene with the stretch of recorded play that is checked, and `Case::examine` runs the check.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::bot::Bot;
use super::coverage::{Controls, Coverage};
use crate::check::{BotPlay, Progress, Report};
use crate::engine::Case;
use crate::error::Result;
use crate::subject::Untested;
use crate::words;

const MOST_PLAYS: usize = 300;
/// The budget for all the plays. It is counted in recorded calls, not time, so that the plays are the same on any
/// machine.
const MOST_WORK: usize = 1_200_000;
/// The fewest and the most plays that are checked. The minimum is checked even if those reach nothing new, since a bug
/// may need only the right timing.
const CHECKED: std::ops::RangeInclusive<usize> = 4..=8;
/// The same for an engine whose replays are slow, where each check takes many seconds.
const CHECKED_IF_SLOW: std::ops::RangeInclusive<usize> = 2..=4;

/// A play that is worth building on, and perhaps checking.
struct KeptPlay {
    play: BotPlay,
    coverage: Coverage,
    /// The last frame in which it reached something new.
    last_new: u64,
}

/// Checks `case` with its own input and then with the best of the bot's, and merges the reports.
pub fn explore(case: &Case, threads: usize, progress: &Progress) -> Result<Report> {
    let mut report = case.examine(threads, progress)?;
    let to_check = if case.start.abilities().replays_cheaply { CHECKED } else { CHECKED_IF_SLOW };
    let mut controls = Controls::default();
    let mut bot = Bot::new(case);
    let baseline = Coverage::of(case, &mut controls);
    let mut seen: BTreeSet<u64> = baseline.keys().collect();
    let mut work = baseline.work;
    let mut made = 0;
    let mut kept: Vec<KeptPlay> = Vec::new();
    while !controls.is_empty()
        && made < MOST_PLAYS
        && (made < *to_check.start() || work < MOST_WORK)
        && !progress.is_cancelled()
    {
        // Every second play builds on a kept one, more likely a recent one.
        let parent = (made % 2 == 1 && !kept.is_empty())
            .then(|| &kept[kept.len() - 1 - bot.below(kept.len()).min(bot.below(kept.len()))]);
        let play = bot.play(&controls, parent.map(|parent| (&parent.play, parent.last_new)));
        let coverage = Coverage::of(&case.played_by(&play), &mut controls);
        let last_new = coverage.behaviours.iter().filter(|(key, _)| seen.insert(**key)).map(|(_, new)| new.frame).max();
        work += coverage.work;
        made += 1;
        if last_new.is_some() || kept.len() < *to_check.start() {
            kept.push(KeptPlay { last_new: last_new.unwrap_or(play.first), play, coverage });
        }
    }
    // The summary lists only what the bot reached and the original input did not.
    let mut reached: BTreeSet<&str> = kept.iter().flat_map(|kept| kept.coverage.words()).collect();
    reached.retain(|words| baseline.words().all(|known| known != *words));
    for axis in controls.axes.extract_if(.., |axis| bot.leaves_alone(axis)) {
        let why = "the bot cannot tell a position from a movement; record a play that uses it, or list it with `.held` or `.movement`";
        report.untested.push(Untested::new(format!("other values of the input `{axis}`"), why));
    }
    for choice in case.start.sampling(&case.journal).iter().flat_map(|sampling| &sampling.unseen_choices) {
        let why = "the bot tries only values that it has seen; give it a recording that has some";
        report.untested.push(Untested::new(format!("other values of the input `{choice}`"), why));
    }
    let summary = summary(&controls, made, &reached);

    // The plays to check are picked one at a time, each for the most coverage that it adds.
    let mut covered: BTreeSet<u64> = baseline.keys().collect();
    let mut checked = 0;
    while checked < *to_check.end() && !progress.is_cancelled() {
        let gain = |nth: usize| kept[nth].coverage.keys().filter(|key| !covered.contains(key)).count();
        let best = (0..kept.len()).rev().max_by_key(|nth| (gain(*nth), kept[*nth].coverage.behaviours.len()));
        let Some(best) = best.filter(|best| checked < *to_check.start() || gain(*best) > 0) else { break };
        let KeptPlay { play, coverage, .. } = kept.remove(best);
        covered.extend(coverage.keys());
        checked += 1;
        progress.restart();
        let mut found = case.played_by(&play).examine(threads, progress)?;
        let play = Arc::new(play);
        for finding in found.findings.iter_mut().chain(&mut found.hints) {
            finding.details.push("The bot's play shows it, and the frames above are of that.".into());
            finding.bot = Some(play.clone());
        }
        if let Some(error) = found.failure.take().filter(|_| report.failure.is_none()) {
            found.findings.push(coverage.crash(&error, &play));
        }
        report.merge(found);
    }
    // The game may have failed before it read any input, so the note that it asks for none would mislead.
    if controls.is_empty() && report.failure.is_some() {
        return Ok(report);
    }
    report.notes.insert(0, if checked == 0 { summary } else { format!("{summary} The best {checked} were checked.") });
    Ok(report)
}

fn summary(controls: &Controls, plays: usize, reached: &BTreeSet<&str>) -> String {
    const LISTED: usize = 10;
    if controls.is_empty() {
        return "The game asks for no input, so there was nothing to explore.".into();
    }
    let names: Vec<String> = controls.buttons.iter().chain(&controls.axes).map(|name| format!("`{name}`")).collect();
    let listed = reached.iter().take(LISTED).copied().collect::<Vec<_>>().join(", ");
    let behaviours = match reached.len() {
        0 => "nothing new".into(),
        1..=LISTED => listed,
        all => format!("{listed}, and {} more", all - LISTED),
    };
    format!("In {} with {}, the bot reached {behaviours}.", words::count(plays, "play"), names.join(", "))
}
