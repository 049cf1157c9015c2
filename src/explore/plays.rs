//! This file is the search behind `check --explore`. A seeded bot plays the game many times and builds on the plays
//! that reach something new. The plays that cover the most are then checked.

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
/// How many plays are checked. The lower number are checked even if they reach nothing new, since a fault may need only
/// the right timing.
const CHECKED: std::ops::RangeInclusive<usize> = 4..=8;
/// The same for an engine whose replays are slow, where each check takes many seconds.
const CHECKED_IF_SLOW: std::ops::RangeInclusive<usize> = 2..=4;

/// Checks the stretch as it is, and then as the bot plays it.
pub fn explore(case: &Case, threads: usize, progress: &Progress) -> Result<Report> {
    let mut report = case.examine(threads, progress)?;
    let to_check = if case.start.abilities().replays_cheaply { CHECKED } else { CHECKED_IF_SLOW };
    let mut controls = Controls::default();
    let mut bot = Bot::new(case);
    let own = Coverage::of(case, &mut controls);
    let mut seen = own.keys().collect::<BTreeSet<u64>>();
    let mut work = own.work;
    let mut made = 0;
    // The plays worth keeping, each with its coverage and the last frame in which it reached something new.
    let mut kept: Vec<(BotPlay, Coverage, u64)> = Vec::new();
    while !controls.is_empty()
        && made < MOST_PLAYS
        && (made < *to_check.start() || work < MOST_WORK)
        && !progress.is_cancelled()
    {
        // Every second play builds on a kept one, more likely a recent one.
        let parent = (made % 2 == 1 && !kept.is_empty())
            .then(|| &kept[kept.len() - 1 - bot.below(kept.len()).min(bot.below(kept.len()))]);
        let play = bot.play(&controls, parent.map(|(play, _, frame)| (play, *frame)));
        let reach = Coverage::of(&case.played_by(&play), &mut controls);
        let newest = reach.things.iter().filter(|(key, _)| seen.insert(**key)).map(|(_, thing)| thing.frame).max();
        work += reach.work;
        made += 1;
        kept.extend(
            newest.or((kept.len() < *to_check.start()).then_some(play.first)).map(|frame| (play, reach, frame)),
        );
    }
    let reached: BTreeSet<&str> = (kept.iter().flat_map(|(_, reach, _)| reach.words()))
        .filter(|words| own.words().all(|own| own != *words))
        .collect();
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
    let mut covered = own.keys().collect::<BTreeSet<u64>>();
    let mut checked = 0;
    while checked < *to_check.end() && !progress.is_cancelled() {
        let gain = |reach: &Coverage| reach.keys().filter(|key| !covered.contains(key)).count();
        let best = (0..kept.len()).rev().max_by_key(|nth| (gain(&kept[*nth].1), kept[*nth].1.things.len()));
        let Some(best) = best.filter(|best| checked < *to_check.start() || gain(&kept[*best].1) > 0) else { break };
        let (play, reach, _) = kept.remove(best);
        covered.extend(reach.keys());
        checked += 1;
        progress.restart();
        let mut found = case.played_by(&play).examine(threads, progress)?;
        let play = Arc::new(play);
        for finding in found.findings.iter_mut().chain(&mut found.hints) {
            finding.details.push("The bot's play shows it, and the frames above are of that.".into());
            finding.bot = Some(play.clone());
        }
        found
            .findings
            .extend(found.failure.take().filter(|_| report.failure.is_none()).map(|error| reach.crash(&error, &play)));
        report.merge(found);
    }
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
    let mut things: Vec<String> = reached.iter().take(LISTED).map(ToString::to_string).collect();
    things.extend((reached.len() > LISTED).then(|| format!("and {} more", reached.len() - LISTED)));
    let things = if things.is_empty() { "nothing new".into() } else { things.join(", ") };
    format!("In {} with {}, the bot reached {things}.", words::count(plays, "play"), names.join(", "))
}
