//! Finds update-order and frame-rate bugs, proves each by replay, and tries fixes. It reaches the game only through the
//! traits of `subject`, so it works with any engine. One traced run, the survey, chooses the replays to try, and each
//! kind of finding then has a test that proves or clears its suspects. Effort is counted in calls and bytes, never in
//! seconds, so that a report is the same on any machine.

// Each module uses only those that are declared above it.
mod report;

mod replay;

mod survey;

mod determinism;
mod not_finite;

mod order;
mod pace;

mod hints;
mod rules;

pub use replay::{Progress, pattern};
pub use report::{Allow, BotPlay, Finding, FindingKind, Position, Report};
#[cfg(feature = "attach")]
pub use report::{Curve, OtherPace};

use crate::error::Result;
use crate::subject::{Focus, Subject, TraceLevel, Untested};
use replay::Context;
use report::{Halt, Verdicts};
use survey::Survey;

/// Checks a stretch of play on up to `threads` threads, the caller's among them.
///
/// Where only one kind of finding is `sought`, the slow tests that cannot give that kind are left out.
pub fn examine(
    subject: &dyn Subject,
    allows: &[Allow],
    sought: Option<FindingKind>,
    threads: usize,
    progress: &Progress,
) -> Result<Report> {
    let mut context = Context::new(subject, allows, threads, progress);
    let mut all = Verdicts::default();
    if context.play.frames() == 0 {
        all.untested.push(Untested::new("the whole game", "the stretch has no frames"));
        return Ok(Report::new(context.play, all, allows, [0, 0]));
    }
    context.focus = survey::choose_focus(&context, &mut all);
    let (unsteady, unstable) = determinism::check(&context);
    context.unstable = unstable;
    all.extend(unsteady);

    let mut nans = not_finite::NanWatch::default();
    let survey = Survey::of(&context, |frame, calls| nans.frame(&context, frame, calls));
    // Only played frames have been replayed so far, so this is a fault of the play and not of an experiment.
    let unreadable_as_played = context.unreadable().into_values().next();
    let before = context.replays();
    let seeks_order = sought.is_none_or(|kind| kind.is_about_order() || kind.is_hint());
    let mut ordered = if seeks_order { order::check(&context, &survey)? } else { Verdicts::default() };
    // Findings of order about an entity that already holds NaN cannot be trusted, so they are listed as untested.
    let is_after_nan = |finding: &mut Finding| {
        let owner = |finding: &Finding| Some(finding.field()?.split('.').next()?.to_owned());
        nans.found.iter().any(|nan| nan.frame <= finding.frame && owner(nan) == owner(finding))
    };
    let withheld = ordered.findings.extract_if(.., is_after_nan).filter_map(|finding| finding.field);
    ordered.untested.extend(
        withheld.map(|field| Untested::new(format!("the order of writes to `{field}`"), "its owner holds NaN")),
    );
    all.extend(ordered);
    let orders = context.replays() - before;
    if !sought.is_some_and(FindingKind::is_about_order) {
        all.extend(pace::check(&context, &survey, &nans.found)?);
    }
    let paces = context.replays() - before - orders;
    all.findings.append(&mut nans.found);
    rules::check(&context, &survey, &mut all)?;
    hints::check(&context, &survey, &mut all)?;
    all.extend(survey.gaps(&context));
    for (what, error) in context.unreadable() {
        all.untested.push(Untested::new(what, format!("it cannot be seen: {}", error.message())));
    }
    if progress.is_cancelled() {
        all.halted("the rest of the game", &Halt::Cancelled);
    }
    for finding in &mut all.findings {
        find_calls(&context, finding);
        let topic = finding.cause().map_or_else(|| finding.kind.to_string(), Into::into);
        subject.advice(&topic).inspect(|advice| finding.advice = (*advice).into());
    }
    let mut report = Report::new(context.play, all, allows, [orders, paces]);
    report.failure = report.failure.or(survey.draw_fault).or(unreadable_as_played);
    Ok(report)
}

/// Works out where the finding's calls come among all those of its frame, unless they are too many to list.
fn find_calls(context: &Context, finding: &mut Finding) {
    /// The most entities for which a whole frame's calls are listed, since that traces every one of them.
    const MOST: usize = 20_000;
    let population: usize = context.play.populations.iter().map(|(_, count)| count).sum();
    if population <= MOST
        && let Ok(mut run) = context.subject.run_from(finding.frame.saturating_sub(1), &Focus::default(), None)
    {
        let calls = run.step(None, &[], TraceLevel::Order).unwrap_or_else(|failed| failed.so_far).calls;
        finding.calls =
            finding.call_ids.iter().filter_map(|id| calls.iter().position(|call| call.id() == *id)).collect();
    }
}
