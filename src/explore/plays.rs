//! A seeded bot plays the game, builds on the plays that reach something new, and the best of those are checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::bot::Bot;
use super::reach::{Controls, Coverage};
use crate::check::{BotPlay, Progress, Report};
use crate::engine::Case;
use crate::error::Result;
use crate::words;

const MOST_PLAYS: usize = 300;
/// Counted in recorded calls, so that the plays are the same on any machine.
const MOST_WORK: usize = 1_200_000;
/// So many are checked in any case, since a fault may need the right timing and reach nothing new.
const CHECKED: std::ops::RangeInclusive<usize> = 4..=8;

/// Checks the stretch as it is, and then as the bot plays it.
pub fn explore(case: &Case, threads: usize, progress: &Progress) -> Result<Report> {
    let mut report = case.examine(threads, progress)?;
    let (mut controls, mut bot) = (Controls::default(), Bot::new(case));
    let own = Coverage::of(case, &mut controls);
    let (mut seen, mut work, mut made) = (own.keys().collect::<BTreeSet<u64>>(), own.work, 0);
    // Each with the frame of the last new thing in it.
    let mut kept: Vec<(BotPlay, Coverage, u64)> = Vec::new();
    while !controls.is_empty()
        && made < MOST_PLAYS
        && (made < *CHECKED.start() || work < MOST_WORK)
        && !progress.is_cancelled()
    {
        let parent = (made % 2 == 1 && !kept.is_empty())
            .then(|| &kept[kept.len() - 1 - bot.below(kept.len()).min(bot.below(kept.len()))]);
        let play = bot.play(&controls, parent.map(|(play, _, frame)| (play, *frame)));
        let reach = Coverage::of(&case.played_by(&play), &mut controls);
        let newest = reach.things.iter().filter(|(key, _)| seen.insert(**key)).map(|(_, thing)| thing.frame).max();
        (work, made) = (work + reach.work, made + 1);
        kept.extend(newest.or((kept.len() < *CHECKED.start()).then_some(play.first)).map(|frame| (play, reach, frame)));
    }
    let reached: BTreeSet<&str> = (kept.iter().flat_map(|(_, reach, _)| reach.words()))
        .filter(|words| own.words().all(|own| own != *words))
        .collect();
    let summary = summary(&controls, made, &reached);

    let (mut covered, mut checked) = (own.keys().collect::<BTreeSet<u64>>(), 0);
    while checked < *CHECKED.end() && !progress.is_cancelled() {
        let gain = |reach: &Coverage| reach.keys().filter(|key| !covered.contains(key)).count();
        let best = (0..kept.len()).rev().max_by_key(|nth| (gain(&kept[*nth].1), kept[*nth].1.things.len()));
        let Some(best) = best.filter(|best| checked < *CHECKED.start() || gain(&kept[*best].1) > 0) else { break };
        let (play, reach, _) = kept.remove(best);
        covered.extend(reach.keys());
        checked += 1;
        progress.restart();
        let (mut found, play) = (case.played_by(&play).examine(threads, progress)?, Arc::new(play));
        for finding in found.findings.iter_mut().chain(&mut found.hints) {
            finding.details.push("The bot's play shows it, and the frames above are of that.".into());
            finding.bot = Some(play.clone());
        }
        found
            .findings
            .extend(found.failure.take().filter(|_| report.failure.is_none()).map(|error| reach.crash(&error, &play)));
        report.merge(found);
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
