//! Tests *ambiguous pairs*: systems that share data and have no declared order, so that an engine such as Bevy may run
//! either first. Most are harmless, so each pair that no other test has blamed is replayed in both orders. That clears
//! the pair, or finds a race that the other tests missed: one over unseen state, or one that makes the game fail.
//!
//! A write is *unseen* if the engine knows that it was made but not its value, as for a Bevy component without
//! `Reflect`. The *survey* is the traced replay of the recorded play, and supplies the frames to try.

use rustc_hash::FxHashSet;

use super::race::{self, BothOrders, Clash, Ending};
use crate::check::replay::compare::{self, StateDifference};
use crate::check::replay::{Context, Field, Replayer};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, Tested, Verdict, Verdicts, first_proof};
use crate::check::survey::{Pair, Survey, in_turns};
use crate::error::Result;
use crate::subject::{Actor, Call, Flicks, SECOND, Tie, Untested, seconds};
use crate::words;

/// This test's share of the check's budget. It is large, since every pair is replayed twice at several frames.
const BUDGET_SHARE: f64 = 0.4;
/// The orders are first compared after this many frames: that of the swap, and one for its effect to be read.
const FIRST_FRAMES: usize = 2;

/// How long both orders are played on, so that a difference in hidden state can reach state that is seen.
const LENGTH: Flicks = SECOND * 3 / 10;
/// Something that merely happens up to this many frames sooner or later is not a difference.
const SLACK: usize = 3;

/// At how many frames each pair is tried. Every pair gets its first round before any gets its second.
const ROUNDS: usize = 4;

/// Plays on from `frame` in both orders, and returns a difference that lasts and is more than a few frames' delay would
/// explain. Equal states after the first frames clear the pair, unless `may_be_unseen` says that both write the same
/// unseen field.
fn lasting_difference(
    replayer: &Replayer,
    survey: &Survey,
    frame: u64,
    tie: Tie,
    may_be_unseen: bool,
) -> Tested<Ending> {
    let frames = (replayer.play.frame_at(replayer.play.clock_at(frame) + LENGTH) + 1 - frame) as usize;
    let mut runs = BothOrders::before(replayer, frame, None, tie)?;
    let start = runs.usual_states();
    if let Some(failure) = runs.advance(FIRST_FRAMES)? {
        return Ok(Ending::Fails(failure));
    }
    let [usual, swapped] = runs.states();
    if !may_be_unseen && usual == swapped {
        return Err(Cleared);
    }
    // The states are taken twice, `SLACK` frames apart, and a difference must show both times.
    let mut ends = Vec::new();
    for frames in [frames, SLACK] {
        if let Some(failure) = runs.advance(frames)? {
            return Ok(Ending::Fails(failure));
        }
        ends.push(runs.states());
    }
    let lateness = SLACK as f64 * seconds(replayer.play.period.max(replayer.play.fixed_step));
    let is_significant = |difference: &StateDifference| {
        let field = &difference.field;
        compare::is_alive(&start, &field.owner)
            && !replayer.is_unstable(field)
            && difference.gap().is_none_or(|gap| gap > lateness * survey.speeds.of(field))
    };
    let differences = |nth: usize| compare::differing_fields(&ends[nth][0], &ends[nth][1]).filter(is_significant);
    let sooner: Vec<StateDifference> = differences(0).collect();
    if let Some(later) = differences(1).find(|later| sooner.iter().any(|other| other.field == later.field)) {
        return Ok(Ending::Differs(later.sentence(), Some(later.field)));
    }
    let lifecycle = |nth: usize| compare::differing_lives(&start, &ends[nth][0], &ends[nth][1]);
    let sentence = lifecycle(0).filter(|sooner| lifecycle(1).as_ref() == Some(sooner)).ok_or(Cleared)?;
    Ok(Ending::Differs(sentence, None))
}

/// Tests the pair at one frame, which differs for each round. Returns `None` if the two do not both run, in an
/// undeclared order, in any of this round's frames.
fn judge(replayer: &Replayer, survey: &Survey, pair: &[Actor; 2], round: usize) -> Option<Tested<Finding>> {
    /// How many frames are candidates. Each round has a few, in case the two do not both run in the first.
    const LOOKED_AT: usize = 4 * ROUNDS;
    let groups = pair.each_ref().map(|actor| survey.graph.group(actor));
    let behaviours = survey.calls.iter().filter(|(site, _)| groups.contains(&Some(site.0)));
    let is_this_pair = |(a, b, _): &Pair| [a, b].iter().all(|site| groups.contains(&Some(site.0)));
    // The frames in which the survey saw the two touch the same thing come first.
    let touching = survey.tied.iter().filter(|(sites, _)| is_this_pair(sites));
    let touching: Vec<u64> =
        touching.flat_map(|(_, examples)| examples.pick(ROUNDS - 1)).map(|(frame, ..)| *frame).collect();
    let others = in_turns(behaviours.flat_map(|(_, behaviours)| behaviours.values()));
    let frames = touching.iter().chain(others.into_iter().map(|(frame, _)| frame)).copied();
    // If the survey saw the two share a field, other tests have judged that. And if both draw random numbers, a swap
    // gives each the other's, which changes the outcome but is no bug.
    let is_accounted_for = !touching.is_empty()
        || groups.iter().all(|group| group.is_some_and(|group| survey.random_users.contains(&group)));
    let mut seen = FxHashSet::default();
    for frame in frames.filter(|frame| seen.insert(*frame)).take(LOOKED_AT).skip(round).step_by(ROUNDS) {
        let traced = match replayer.trace(frame) {
            Ok(traced) => traced,
            Err(halt) => return Some(Err(halt.into())),
        };
        let calls: Vec<&Call> = traced.calls.iter().filter(|call| pair.contains(call.actor())).collect();
        let tied = calls.array_windows().find_map(|&[a, b]| Some((a, b, replayer.subject.tie(a, b, &traced.calls)?)));
        let Some((first, second, tie)) = tied else { continue };
        let mut unseen = first.writes.iter().filter(|write| write.is_unseen());
        let contested = unseen.find(|write| second.write_to_same(write).is_some()).map(Field::of);
        let ending = match lasting_difference(replayer, survey, frame, tie, contested.is_some()) {
            Ok(Ending::Differs(..)) if contested.is_none() && is_accounted_for => Err(Cleared),
            ending => ending,
        };
        let clash = contested.map_or(Clash::BothChange(None), Clash::OneField);
        return Some(ending.map(|ending| race::describe(replayer, &traced, [first, second], tie, &clash, &ending)));
    }
    None
}

/// Returns the races that are not among the `known` findings, with the number of pairs that were harmless or could not
/// be tested.
pub fn check(context: &Context, survey: &Survey, known: &Verdicts) -> Result<Verdicts> {
    let mut verdicts = Verdicts::default();
    let mut pairs = context.subject.ambiguities();
    pairs.retain(|pair| {
        // Only a finding about frame rate has a `cause`, and that says nothing about order.
        let is_blamed =
            |finding: &Finding| finding.cause.is_none() && pair.iter().all(|actor| finding.names.contains(&actor.name));
        !known.findings.iter().any(is_blamed)
    });
    let tries: Vec<(usize, usize)> =
        (0..ROUNDS).flat_map(|round| (0..pairs.len()).map(move |nth| (nth, round))).collect();
    let mut rounds: Vec<Vec<Option<Tested<Finding>>>> = vec![Vec::new(); pairs.len()];
    let tests = context.within_budget(&tries, BUDGET_SHARE, |replayer, &(nth, round)| {
        (nth, judge(replayer, survey, &pairs[nth], round))
    })?;
    for (nth, test) in tests {
        rounds[nth].push(test);
    }
    let mut over_budget = 0;
    let mut harmless = 0;
    let mut never_met = 0;
    for (pair, rounds) in pairs.iter().zip(rounds) {
        if rounds.is_empty() {
            over_budget += 1;
        } else if rounds.iter().all(Option::is_none) {
            never_met += 1;
        } else {
            let what = format!("the order of {} and {}", pair[0].label(), pair[1].label());
            let verdict = Verdict::new(&what, first_proof(rounds.into_iter().flatten()));
            // These replays do not clear a pair on which another test got no verdict.
            let names_both = |entry: &Untested| pair.iter().all(|actor| entry.what().contains(&actor.label()));
            harmless += usize::from(matches!(verdict, Verdict::Cleared) && !known.untested.iter().any(names_both));
            if let Some(race) = verdicts.proof(verdict)
                && (race.field.is_none()
                    || known.findings.iter().chain(&verdicts.findings).all(|other| other.field != race.field))
            {
                verdicts.findings.push(race);
            }
        }
    }
    let gaps =
        [(never_met, "the two were not seen to run in one frame"), (over_budget, "replaying them would take too long")];
    for (count, why) in gaps.into_iter().filter(|(count, _)| *count > 0) {
        verdicts.untested.push(Untested::new(words::count(count, "ambiguous pair"), why));
    }
    verdicts.harmless = Some(harmless);
    Ok(verdicts)
}
