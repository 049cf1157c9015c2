//! Each pair of systems that nothing orders, and that no other test has blamed, is played in both orders. That clears
//! it, or finds a race over what cannot be seen.

use super::race::{self, Clash};
use crate::check::replay::compare::{self, Difference};
use crate::check::replay::{Context, Field, Lab, Runner};
use crate::check::report::{Finding, Verdicts};
use crate::check::survey::{Survey, in_turns};
use crate::error::Result;
use crate::subject::{Call, Flicks, Look, Party, SECOND, Tie, Untested, seconds};
use crate::words;

const LENGTH: Flicks = SECOND * 3 / 10;
/// What comes this many frames sooner or later is the same.
const SLACK: usize = 3;

const ROUNDS: usize = 4;

enum Outcome {
    Harmless,
    NeverMet,
    Race(Box<Finding>),
}

/// What differs after a while in each order, by more than a few frames' lateness would give. Unless the two may leave
/// something unseen behind, two frames that end alike settle that nothing does.
fn lasting_difference(
    lab: &Lab,
    survey: &Survey,
    frame: u64,
    tie: Tie,
    may_be_unseen: bool,
) -> Option<(String, Option<Field>)> {
    let frames = (lab.play.frame_at(lab.play.clock_at(frame) + LENGTH) + 1 - frame) as usize;
    let mut runs = [lab.run(frame - 1, None)?, lab.run(frame - 1, None)?];
    let start = runs[0].states();
    runs.iter_mut()
        .zip(race::orders(tie))
        .try_for_each(|(run, changes)| run.step(None, &changes, Look::Nothing).map(drop))?;
    let mut after = |frames: usize| {
        runs.iter_mut()
            .try_for_each(|run| (0..frames).try_for_each(|_| run.step(None, &[], Look::Nothing).map(drop)))?;
        Some(runs.each_ref().map(Runner::states))
    };
    after(1).filter(|[usual, swapped]| may_be_unseen || usual != swapped)?;
    let ends = [after(frames)?, after(SLACK)?];
    let lateness = SLACK as f64 * seconds(lab.play.period.max(lab.play.fixed_step));
    let counts = |own: &Difference| {
        let apart = own.got.number().zip(own.other.number()).map(|(a, b)| (a - b).abs());
        compare::state_of(&start, own.field.owner.id).is_some()
            && !lab.unstable.contains(&own.field.key())
            && apart.is_none_or(|apart| apart > lateness * survey.speeds.of(&own.field))
    };
    let [sooner, later] =
        ends.each_ref().map(|[usual, swapped]| compare::differing_fields(usual, swapped).filter(counts));
    let sooner: Vec<Difference> = sooner.collect();
    let mut later = later.filter(|own| sooner.iter().any(|other| other.field == own.field));
    later.next().map(|own| (own.sentence(), Some(own.field))).or_else(|| {
        let lives = |nth: usize| compare::differing_lives(&start, &ends[nth][0], &ends[nth][1]);
        lives(0).filter(|sooner| lives(1).as_ref() == Some(sooner)).map(|sentence| (sentence, None))
    })
}

/// Each round is at another moment.
fn judge(lab: &Lab, survey: &Survey, pair: &[Party; 2], round: usize) -> Outcome {
    const LOOKED_AT: usize = 4 * ROUNDS;
    let groups = pair.each_ref().map(|party| survey.graph.group(party));
    let behaviours = survey.calls.iter().filter(|(site, _)| groups.contains(&Some(site.0)));
    let mut frames: Vec<u64> = Vec::new();
    for (frame, _) in in_turns(behaviours.flat_map(|(_, behaviours)| behaviours.values())) {
        frames.extend((frames.len() < LOOKED_AT && !frames.contains(frame)).then_some(*frame));
    }
    // What the survey saw pass between the two has had its own tests.
    let was_suspected = survey.tied.keys().any(|(a, b, _)| [a, b].iter().all(|site| groups.contains(&Some(site.0))));
    for frame in frames.into_iter().skip(round).step_by(ROUNDS) {
        let Some(traced) = lab.trace(frame) else { continue };
        let calls: Vec<&Call> = traced.calls.iter().filter(|call| pair.contains(call.actor())).collect();
        let tied = |[a, b]: &[&Call; 2]| Some((a.index, b.index, lab.subject.tie(a, b, &traced.calls)?));
        let Some((first, second, tie)) = calls.array_windows().find_map(tied) else { continue };
        let (first, second) = (&traced.calls[first], &traced.calls[second]);
        let mut unseen = first.writes.iter().filter(|write| write.is_unseen());
        let contested = unseen.find(|write| second.write_to(write.owner.id, &write.path).is_some()).map(Field::of);
        if let Some(result) = lasting_difference(lab, survey, frame, tie, contested.is_some())
            && (contested.is_some() || !was_suspected)
        {
            let clash = contested.map_or(Clash::BothChange(None), Clash::OneField);
            return Outcome::Race(Box::new(race::describe(lab, &traced, [first, second], tie, &clash, result)));
        }
        return Outcome::Harmless;
    }
    Outcome::NeverMet
}

pub fn check(context: &Context, survey: &Survey, verdicts: &mut Verdicts) -> Result<()> {
    let mut pairs = context.subject.ambiguities();
    pairs.retain(|pair| {
        let is_named = |party: &Party, text: &str| text.contains(&party.label());
        let is_blamed = |finding: &Finding| pair.iter().all(|party| finding.names.contains(&party.name));
        !verdicts.findings.iter().any(is_blamed)
            && !verdicts.untested.iter().any(|own| pair.iter().all(|party| is_named(party, own.what())))
    });
    let tries: Vec<(usize, usize)> =
        (0..ROUNDS).flat_map(|round| (0..pairs.len()).map(move |nth| (nth, round))).collect();
    let mut outcomes: Vec<Option<Outcome>> = pairs.iter().map(|_| None).collect();
    for (nth, outcome) in
        context.most(&tries, 0.4, |lab, (nth, round)| (*nth, judge(lab, survey, &pairs[*nth], *round)))?
    {
        if matches!(
            (&outcomes[nth], &outcome),
            (None | Some(Outcome::NeverMet), _) | (Some(Outcome::Harmless), Outcome::Race(_))
        ) {
            outcomes[nth] = Some(outcome);
        }
    }
    let (mut left, mut harmless, mut never_met) = (0, 0, 0);
    for outcome in outcomes {
        match outcome {
            None => left += 1,
            Some(Outcome::Harmless) => harmless += 1,
            Some(Outcome::NeverMet) => never_met += 1,
            Some(Outcome::Race(race)) => {
                let is_known = race.field.is_some() && verdicts.findings.iter().any(|own| own.field == race.field);
                verdicts.findings.extend((!is_known).then_some(*race));
            }
        }
    }
    let gaps = [(never_met, "the two were not seen to run in one frame"), (left, "replaying them would take too long")];
    for (count, why) in gaps.into_iter().filter(|(count, _)| *count > 0) {
        verdicts.untested.push(Untested::new(words::count(count, "ambiguous pair"), why));
    }
    verdicts.harmless = Some(harmless);
    Ok(())
}
