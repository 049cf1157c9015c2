//! Each pair of systems that nothing orders, and that no other test has blamed, is played in both orders. That clears
//! it, or finds a race over what cannot be seen.

use super::race::{self, Clash};
use crate::check::replay::compare::{self, Difference};
use crate::check::replay::{Context, Field, Lab};
use crate::check::report::{Finding, Verdicts};
use crate::check::survey::{Survey, in_turns};
use crate::error::Result;
use crate::subject::{Call, Flicks, Look, Party, SECOND, Tie, Untested, seconds};
use crate::words;

const LENGTH: Flicks = SECOND * 3 / 10;
/// What comes this many frames sooner or later is the same.
const SLACK: usize = 3;

enum Outcome {
    Harmless,
    NeverMet,
    Race(Box<Finding>),
}

/// What differs after a while in each order, by more than a few frames' lateness would give.
fn lasting_difference(lab: &Lab, survey: &Survey, frame: u64, tie: Tie) -> Option<(String, Option<Field>)> {
    let frames = (lab.play.frame_at(lab.play.clock_at(frame) + LENGTH) + 1 - frame) as usize;
    let start = lab.run(frame - 1, None)?.states();
    let [usual, swapped] = race::orders(tie).map(|changes| {
        let mut run = lab.run(frame - 1, None)?;
        run.step(None, &changes, Look::Nothing)?;
        let after = |frames: usize| {
            (0..frames).try_for_each(|_| run.step(None, &[], Look::Nothing).map(drop)).map(|()| run.states())
        };
        [frames, SLACK].into_iter().map(after).collect::<Option<Vec<_>>>()
    });
    let (usual, swapped) = (usual?, swapped?);
    let lateness = SLACK as f64 * seconds(lab.play.period.max(lab.play.fixed_step));
    let counts = |own: &Difference| {
        let apart = own.got.number().zip(own.other.number()).map(|(a, b)| (a - b).abs());
        compare::state_of(&start, own.field.owner.id).is_some()
            && !lab.unstable.contains(&own.field.key())
            && apart.is_none_or(|apart| apart > lateness * survey.speeds.of(&own.field))
    };
    let [sooner, later] = [0, 1].map(|nth| compare::differing_fields(&usual[nth], &swapped[nth]).filter(counts));
    let sooner: Vec<Difference> = sooner.collect();
    let mut later = later.filter(|own| sooner.iter().any(|other| other.field == own.field));
    later.next().map(|own| (own.sentence(), Some(own.field))).or_else(|| {
        let lives = |nth: usize| compare::differing_lives(&start, &usual[nth], &swapped[nth]);
        lives(0).filter(|sooner| lives(1).as_ref() == Some(sooner)).map(|sentence| (sentence, None))
    })
}

fn judge(lab: &Lab, survey: &Survey, pair: &[Party; 2]) -> Outcome {
    const LOOKED_AT: usize = 16;
    const REPLAYED: usize = 4;
    let groups = pair.each_ref().map(|party| survey.graph.group(party));
    let behaviours = survey.calls.iter().filter(|(site, _)| groups.contains(&Some(site.0)));
    let mut frames: Vec<u64> = Vec::new();
    for (frame, _) in in_turns(behaviours.flat_map(|(_, behaviours)| behaviours.values())) {
        frames.extend((frames.len() < LOOKED_AT && !frames.contains(frame)).then_some(*frame));
    }
    // What the survey saw pass between the two has had its own tests.
    let was_suspected = survey.tied.keys().any(|(a, b, _)| [a, b].iter().all(|site| groups.contains(&Some(site.0))));
    let mut replayed = 0;
    for frame in frames {
        let Some(traced) = lab.trace(frame) else { continue };
        let calls: Vec<&Call> = traced.calls.iter().filter(|call| pair.contains(call.actor())).collect();
        let tied = |[a, b]: &[&Call; 2]| Some((a.index, b.index, lab.subject.tie(a, b, &traced.calls)?));
        let Some((first, second, tie)) = calls.array_windows().find_map(tied) else { continue };
        let (first, second) = (&traced.calls[first], &traced.calls[second]);
        let mut unseen = first.writes.iter().filter(|write| write.is_unseen());
        let contested = unseen.find(|write| second.write_to(write.owner.id, &write.path).is_some()).map(Field::of);
        if let Some(result) = lasting_difference(lab, survey, frame, tie)
            && (contested.is_some() || !was_suspected)
        {
            let clash = contested.map_or(Clash::BothChange(None), Clash::OneField);
            return Outcome::Race(Box::new(race::describe(lab, &traced, [first, second], tie, &clash, result)));
        }
        replayed += 1;
        if replayed == REPLAYED {
            break;
        }
    }
    if replayed == 0 { Outcome::NeverMet } else { Outcome::Harmless }
}

pub fn check(context: &Context, survey: &Survey, verdicts: &mut Verdicts) -> Result<()> {
    let mut pairs = context.subject.ambiguities();
    pairs.retain(|pair| {
        let is_named = |party: &Party, text: &str| text.contains(&party.label());
        let is_blamed = |finding: &Finding| pair.iter().all(|party| finding.names.contains(&party.name));
        !verdicts.findings.iter().any(is_blamed)
            && !verdicts.untested.iter().any(|own| pair.iter().all(|party| is_named(party, own.what())))
    });
    let outcomes = context.most(&pairs, 0.25, |lab, pair| judge(lab, survey, pair))?;
    let (left, mut harmless, mut never_met) = (pairs.len() - outcomes.len(), 0, 0);
    for outcome in outcomes {
        match outcome {
            Outcome::Harmless => harmless += 1,
            Outcome::NeverMet => never_met += 1,
            Outcome::Race(race) => {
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
