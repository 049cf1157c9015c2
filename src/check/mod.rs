//! Finds update-order and frame-rate bugs, such as a camera that lags a frame or a gun that fires slower at 72 fps,
//! proves each by replay, and tries fixes. It reaches the game only through the traits of `subject`, so it works with
//! any engine. One traced replay, the *survey*, collects suspects, and each kind of finding then has a test that proves
//! or clears them. Effort is counted in calls and bytes, never in seconds, so that a report is the same on any machine.
//!
//! The *play* is the recorded stretch that is checked. A *pace* is the lengths of a run's frames: a steady rate,
//! jitter, or one long frame. A *hint* is a finding that may be what the author meant.

// Each module uses only those that are declared above it.
mod report;

mod replay;

mod survey;

mod statements;

mod wording;

mod determinism;
mod not_finite;

mod order;
mod pace;

mod hints;
mod rules;

pub use replay::{Progress, pattern};
#[cfg(feature = "cli")]
pub use report::Summary;
pub use report::{Allow, BotPlay, ControlPosition, Finding, FindingKind, Report};
#[cfg(feature = "attach")]
pub use report::{Curve, OtherPace};

use crate::error::Result;
use crate::subject::{Focus, Subject, TraceLevel, Untested};
use replay::Context;
use report::Verdicts;
use survey::Survey;

/// Checks a stretch of play on up to `threads` threads, the caller's among them.
///
/// Findings that `allows` covers are only counted. If one kind is `sought`, slow tests that cannot give it are skipped.
pub fn examine(
    subject: &dyn Subject,
    allows: &[Allow],
    sought: Option<FindingKind>,
    threads: usize,
    progress: &Progress,
) -> Result<Report> {
    let play = subject.play();
    let mut all = Verdicts::default();
    if play.frames() == 0 || progress.is_cancelled() {
        let why = if progress.is_cancelled() { STOPPED } else { "the stretch has no frames" };
        all.untested.push(Untested::new("the whole game", why));
        return Ok(Report { was_stopped: progress.is_cancelled(), ..Report::new(play, all, allows, [0, 0]) });
    }
    let mut context = Context::new(subject, allows, threads, progress);
    let mut stages = Stages { progress, stopped: Vec::new() };
    stages.run("determinism", &mut all, |all| {
        context.focus = survey::choose_focus(&context, all);
        let (verdicts, unstable) = determinism::check(&context);
        context.unstable = unstable;
        wording::announce(&context, &verdicts.findings);
        all.extend(verdicts);
        Ok(())
    })?;

    let mut nans = not_finite::NanWatch::default();
    let survey = Survey::of(&context, |frame, calls| nans.frame(&context, frame, calls));
    wording::announce(&context, &nans.found);
    // Only played frames have been replayed so far, so this is a fault of the play and not of an experiment.
    let unreadable_as_played = context.unreadable().into_values().next();
    let gaps = if progress.is_cancelled() { Verdicts::default() } else { survey.gaps(&context) };

    let seeks_order = sought.is_none_or(|kind| kind.is_about_order() || kind.is_hint());
    let before_orders = context.replays();
    stages.run("order", &mut all, |all| {
        if seeks_order {
            let ordered = order::check(&context, &survey)?;
            add_findings_of_order(&context, ordered, &nans.found, all);
        }
        Ok(())
    })?;
    let before_paces = context.replays();
    stages.run("frame rate", &mut all, |all| {
        if !sought.is_some_and(FindingKind::is_about_order) {
            all.extend(pace::check(&context, &survey, &nans.found)?);
        }
        Ok(())
    })?;
    let paces = context.replays() - before_paces;
    // This takes the longest and finds the least, so it comes after the tests of frame rate.
    if seeks_order && subject.abilities().has_ambiguous_order {
        stages.run("ambiguous pairs", &mut all, |all| {
            let races = order::check_ambiguous_pairs(&context, &survey, all)?;
            add_findings_of_order(&context, races, &nans.found, all);
            Ok(())
        })?;
    }
    let orders = context.replays() - before_orders - paces;
    all.findings.append(&mut nans.found);
    stages.run("hints", &mut all, |all| {
        let known = all.findings.len();
        rules::check(&context, &survey, all)?;
        hints::check(&context, &survey, all)?;
        wording::announce(&context, all.findings.iter().skip(known));
        Ok(())
    })?;

    all.extend(gaps);
    for (what, error) in context.unreadable() {
        all.untested.push(Untested::new(what, format!("it cannot be seen: {}", error.message())));
    }
    if !stages.stopped.is_empty() {
        all.untested.insert(0, Untested::new(format!("the rest of the game ({})", stages.stopped.join(", ")), STOPPED));
    }
    for finding in &mut all.findings {
        find_calls(&context, finding);
        wording::finish(&context, finding, sought.is_none());
    }
    let mut report = Report::new(play, all, allows, [orders, paces]);
    report.was_stopped = !stages.stopped.is_empty();
    report.failure = report.failure.or(survey.draw_fault).or(unreadable_as_played);
    Ok(report)
}

const STOPPED: &str = "the check was stopped first";

/// Runs the stages of a check until it is cancelled.
struct Stages<'a> {
    progress: &'a Progress,
    /// The names of the stages that did not reach their end.
    stopped: Vec<&'static str>,
}

impl Stages<'_> {
    /// Runs `stage` unless the check is cancelled. If that happens partway, its findings are kept, and its name
    /// replaces all that it listed as untested.
    fn run(
        &mut self,
        name: &'static str,
        all: &mut Verdicts,
        stage: impl FnOnce(&mut Verdicts) -> Result<()>,
    ) -> Result<()> {
        let untested = all.untested.len();
        if !self.progress.is_cancelled() {
            stage(all)?;
        }
        if self.progress.is_cancelled() {
            all.untested.truncate(untested);
            self.stopped.push(name);
        }
        Ok(())
    }
}

/// Adds what a test of order has found, except what other findings account for.
fn add_findings_of_order(context: &Context, mut ordered: Verdicts, nans: &[Finding], all: &mut Verdicts) {
    // Findings of order about an entity that already holds NaN cannot be trusted, so they are listed as untested.
    let is_after_nan = |finding: &mut Finding| {
        let owner = |finding: &Finding| Some(finding.owner_and_path()?.0.to_owned());
        nans.iter().any(|nan| nan.frame <= finding.frame && owner(nan) == owner(finding))
    };
    let withheld = ordered.findings.extract_if(.., is_after_nan).filter_map(|finding| finding.field);
    ordered.untested.extend(
        withheld.map(|field| Untested::new(format!("the order of writes to `{field}`"), "its owner holds NaN")),
    );
    ordered.findings = order::combine_fixes(context, &all.findings, ordered.findings);
    wording::announce(context, ordered.findings.iter().filter(|finding| !finding.kind.is_hint()));
    all.extend(ordered);
}

/// Fills in the indexes of the finding's calls among all those of its frame, unless the game is too large.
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
