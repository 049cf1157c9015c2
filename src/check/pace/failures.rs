//! `crash`, and `not-finite` at a pace other than the played one.

use super::OTHER_PACES;
use super::fault::Known;
use super::outing::{Gait, Outing};
use crate::check::not_finite;
use crate::check::replay::{Context, Lab};
use crate::check::report::{Finding, FindingKind, Halt, Replayed, allow};
use crate::subject::{Failure, Flicks, Focus, Look};

/// Plays again, with care, the runs in which something went wrong. `nans` were found at the played pace.
pub fn check(context: &Context, troubled: &[(Gait, Outing)], nans: &[Finding], known: &mut Known) {
    let (lab, mut found) = (context.lab(0.02), Vec::<Finding>::new());
    let mut troubled: Vec<_> = troubled.iter().collect();
    // The rate nearest to the played one is the likeliest to be met.
    troubled.sort_by_key(|(gait, outing)| {
        (outing.start, !matches!(gait, Gait::Steady(_)), gait.usual().abs_diff(context.play.period))
    });
    for (nth, (gait, outing)) in troubled.into_iter().enumerate() {
        if nth >= 4 && lab.is_spent() {
            // With a finding, the other runs most likely went wrong for the same reason.
            if found.is_empty() && nans.is_empty() {
                known.verdicts.halted(OTHER_PACES, &Halt::OverBudget);
            }
            break;
        }
        for finding in known.verdicts.completed(OTHER_PACES, [retrace(&lab, *gait, outing)]).into_iter().flatten() {
            let blame =
                |own: &Finding| (own.kind, own.kinds.first().cloned(), allow::covers_finding(context.allows, own));
            if nans.iter().chain(&found).all(|other| blame(other) != blame(&finding)) {
                found.push(finding);
            }
        }
    }
    for finding in &found {
        known.add_failure(finding);
    }
    known.verdicts.findings.extend(found);
}

fn retrace(lab: &Lab, gait: Gait, outing: &Outing) -> Replayed<Vec<Finding>> {
    let (mut watch, mut findings) = (not_finite::Watch::default(), Vec::new());
    let mut run = lab.run_with(outing.start, &Focus { bystanders: Vec::new(), ..lab.focus.clone() }, None)?;
    watch.start_from(&run.states());
    // What ended the play comes a little sooner at some paces, and what follows its end was never played.
    let end: Flicks =
        lab.play.length() - if lab.play.failure.is_some() { 3 * gait.longest().max(lab.play.period) } else { 0 };
    // A short first frame only shifts the phase, and may be shorter than any rate that a game must bear.
    let first = if let Gait::Steady(usual) = gait { Some(usual) } else { outing.dts.first().copied() };
    for dt in first.iter().chain(outing.dts.iter().skip(1)) {
        let frame = lab.play.frame_at(run.clock() + 1);
        let (ran, failure) = run.attempt(Some(*dt), &[], Look::Calls);
        if run.clock() > end {
            break;
        }
        match run.afford() {
            Ok(()) => {}
            Err(halt) if watch.found.is_empty() => return Err(halt),
            Err(_) => break,
        }
        watch.frame(lab, frame, &ran.calls);
        if let Some(failure) = failure {
            let is_the_played_one =
                lab.play.failure.as_ref().is_some_and(|played| played.place() == failure.error.place());
            findings.extend((!is_the_played_one).then(|| crash(lab, frame, gait, &failure)));
            break;
        }
    }
    for mut finding in watch.found {
        finding.message = format!("{} at {}", finding.message, gait.label());
        findings.push(finding);
    }
    Ok(findings)
}

fn crash(lab: &Lab, frame: u64, gait: Gait, failure @ Failure { error, party, hook }: &Failure) -> Finding {
    let who = party.as_ref().map_or("the game".into(), crate::subject::Party::label);
    let mut finding = Finding::new(FindingKind::Crash, frame, format!("{who} fails at {}", gait.label()));
    finding.involve(party);
    let cause = failure.cause();
    let code = if lab.subject.is_made_of_systems() { "it".into() } else { format!("its `{}`", hook.name()) };
    finding.details.push(format!("At the time of frame {frame}, {code} stops with: {cause}"));
    finding.place = error.place().cloned().or_else(|| lab.subject.home(&party.as_ref()?.kind, *hook));
    finding.advice =
        "make this hold for any dt: a count of steps can be 0, and a long frame can carry a value past its limit"
            .into();
    finding
}
