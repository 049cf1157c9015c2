//! Reports crashes and NaNs that happen only at another *pace*, which means with frames of other lengths. An example is
//! a division by a count of steps that is 0 in a short frame. The other frame-rate tests only note the runs in which
//! the game failed or made NaN. This plays those again with every call traced, to find the code that is responsible.

use super::fault::{KnownFaults, OTHER_PACES};
use super::paced_run::{FramePacing, PacedRun};
use crate::check::not_finite;
use crate::check::replay::{Context, Replayer};
use crate::check::report::{Finding, FindingKind, Halt, Replayed, allow};
use crate::subject::{Failure, Flicks, Focus, TraceLevel};

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.02;
/// This many runs are played again even if that share is spent.
const LEAST_RUNS: usize = 4;

/// Plays again the runs in which something went wrong. `nans` were found at the played pace.
pub fn check(context: &Context, nans: &[Finding], known: &mut KnownFaults) {
    let replayer = context.replayer(BUDGET_SHARE);
    let mut found = Vec::<Finding>::new();
    let mut runs = std::mem::take(&mut known.failed_runs);
    runs.sort_by_key(|(pacing, paced_run)| (paced_run.start, pacing.distance_from(context.play)));
    for (nth, (pacing, paced_run)) in runs.iter().enumerate() {
        if nth >= LEAST_RUNS && replayer.is_spent() {
            // With a finding, the other runs most likely went wrong for the same reason.
            if found.is_empty() && nans.is_empty() {
                known.verdicts.halted(OTHER_PACES, &Halt::OverBudget);
            }
            break;
        }
        let findings = known.verdicts.unless_halted(OTHER_PACES, retrace(&replayer, *pacing, paced_run));
        for finding in findings.unwrap_or_default() {
            // Findings are duplicates if they are the same problem in the same type of entity or task, and the user's
            // `allow` list treats them alike.
            let identity = |finding: &Finding| {
                (finding.kind, finding.kinds.first().cloned(), allow::covers_finding(context.allows, finding))
            };
            if nans.iter().chain(&found).all(|other| identity(other) != identity(&finding)) {
                found.push(finding);
            }
        }
    }
    for finding in &found {
        known.add_failure(finding);
    }
    known.verdicts.findings.extend(found);
}

/// The crash and the NaNs of one run.
fn retrace(replayer: &Replayer, pacing: FramePacing, paced_run: &PacedRun) -> Replayed<Vec<Finding>> {
    /// If the recording ends in a crash, that can come up to this many frames sooner at another pace. It is reported
    /// already, so those frames are left out.
    const FRAMES_SOONER: Flicks = 3;
    let mut watch = not_finite::NanWatch::default();
    let mut findings = Vec::new();
    // Other replays skip the `bystanders`, which are entities that affect nothing. Here they run, since one may crash.
    let mut run =
        replayer.run_with(paced_run.start, &Focus { bystanders: Vec::new(), ..replayer.focus.clone() }, None)?;
    watch.start_from(&run.states());
    // The recording has no input past its end, so what goes wrong there does not count.
    let mut end = replayer.play.length();
    if replayer.play.failure.is_some() {
        end -= FRAMES_SOONER * pacing.longest().max(replayer.play.period);
    }
    // A steady run may start with a shortened frame, which could be shorter than any that a game must cope with. It
    // gets its full length here.
    let first = if let FramePacing::Steady(usual) = pacing { Some(usual) } else { paced_run.dts.first().copied() };
    for dt in first.iter().chain(paced_run.dts.iter().skip(1)) {
        let frame = replayer.play.frame_at(run.clock() + 1);
        let (ran, failure) = run.attempt(Some(*dt), &[], TraceLevel::Calls);
        if run.clock() > end {
            break;
        }
        match run.check_cost() {
            Ok(()) => {}
            Err(halt) if watch.found.is_empty() => return Err(halt),
            Err(_) => break,
        }
        watch.frame(replayer, frame, &ran.calls);
        if let Some(failure) = failure {
            if replayer.play.failure.as_ref().is_none_or(|played| played.place() != failure.error.place()) {
                findings.push(crash(replayer, frame, pacing, &failure));
            }
            break;
        }
    }
    for mut finding in watch.found {
        finding.message = format!("{} at {}", finding.message, pacing.label());
        findings.push(finding);
    }
    Ok(findings)
}

fn crash(replayer: &Replayer, frame: u64, pacing: FramePacing, failure: &Failure) -> Finding {
    let Failure { error, actor, hook } = failure;
    let mut finding = Finding::new(FindingKind::Crash, frame, format!("{} fails at {}", failure.who(), pacing.label()));
    finding.involve(actor);
    let cause = failure.cause();
    let code = if replayer.abilities.entities_have_code { format!("its `{}`", hook.name()) } else { "it".into() };
    finding.details.push(format!("At the time of frame {frame}, {code} stops with: {cause}"));
    finding.place = error.place().cloned().or_else(|| replayer.subject.home(&actor.as_ref()?.kind, *hook));
    finding.advice =
        "make this hold for any dt: a count of steps can be 0, and a long frame can carry a value past its limit"
            .into();
    finding
}
