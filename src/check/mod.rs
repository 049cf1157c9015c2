//! Finds update-order and frame-rate bugs, proves each by replay, and tries fixes.
//!
//! One traced run, the [`survey`], says which calls touch which fields. That only chooses the replays to try; each
//! kind of finding then has a module that proves or dismisses its candidates. Effort is counted in calls, never in
//! seconds, so that a report is the same on any machine.

mod allow;
mod baseline;
mod case;
mod compare;
mod determinism;
mod finding;
mod graph;
mod links;
mod lost_write;
mod not_finite;
mod order_race;
mod parallel;
mod rate;
mod samples;
mod stale;
mod summary;
mod survey;
mod trial;

use std::path::Path;

pub use case::{Case, Progress};
pub use finding::{Curve, Finding, Fix, Report};

use crate::error::{Error, Result};
use crate::history;
use crate::scene::Scene;
use crate::sim::{Kinds, checked_seconds};
use baseline::Baseline;
use survey::Survey;

/// How long a scene is played for, unless asked otherwise.
pub const SECONDS: f64 = 5.0;

/// Plays a scene or a save for `seconds`, and looks for bugs in what happened. It uses every core.
///
/// It can only find what happens, so give the scene some [input](Scene::hold).
///
/// ```
/// # #[cfg(feature = "script")] {
/// use tickscope::{FindingKind, Kinds, Scene};
///
/// let scene = Scene::parse(
///     r#"(scripts: {"Ship": "fn update(dt) { this.x += 0.1; }"},
///         entities: [(name: "ship", kind: "Ship", state: (x: 0.0))])"#,
///     &Kinds::new(),
/// )?;
/// let report = tickscope::check(&scene, 2.0)?;
/// assert_eq!(report.findings()[0].kind(), FindingKind::RateDependent);
/// assert_eq!(report.findings()[0].field(), Some("ship.x"));
/// # }
/// # Ok::<(), tickscope::Error>(())
/// ```
///
/// # Errors
/// If the scene is faulty, `seconds` is not a time, or game code fails with nothing found before it. Findings made
/// before a failure often explain it, so they are returned, with [`Report::failure`].
pub fn check(scene: &Scene, seconds: f64) -> Result<Report> {
    checked_seconds("seconds", seconds).map_err(Error::input)?;
    whole_report(&Case::of_scene(scene.clone(), scene.start()?, seconds)?)
}

/// Checks five seconds of a scene or a save, or all of a recording.
///
/// # Errors
/// If the file cannot be read or is faulty, or game code fails with nothing found before it, as for [`check`].
pub fn check_file(path: impl AsRef<Path>, kinds: &Kinds) -> Result<Report> {
    let mut opened = history::open(path.as_ref(), kinds)?;
    opened.damage.take().map_or(Ok(()), Err)?;
    whole_report(&Case::of_file(opened, None)?)
}

/// [`check_file`] for a game's own tests.
///
/// ```no_run
/// # fn kinds() -> tickscope::Kinds { tickscope::Kinds::new() }
/// // In a #[test] function:
/// tickscope::assert_no_findings("levels/first.ron", &kinds());
/// ```
///
/// # Panics
/// With the readable report if there are findings, or with the error.
#[track_caller]
pub fn assert_no_findings(path: impl AsRef<Path>, kinds: &Kinds) {
    match check_file(&path, kinds) {
        Ok(report) => {
            let failure = report.failure().map_or(String::new(), |failure| format!("{failure}\n"));
            assert!(report.findings.is_empty(), "{} has findings:\n\n{report}\n{failure}", path.as_ref().display());
        }
        Err(error) => panic!("{error}"),
    }
}

pub fn all_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A game that failed never gets a report without findings, which a test would take for a pass.
fn whole_report(case: &Case) -> Result<Report> {
    let report = examine(case, all_cores(), &Progress::default())?;
    report.failure.clone().filter(|_| report.findings.is_empty()).map_or(Ok(report), Err)
}

/// What every kind of check works from.
struct Context<'a> {
    baseline: &'a Baseline<'a>,
    survey: &'a Survey,
}

/// What one kind of check came to.
#[derive(Default)]
struct Verdicts {
    findings: Vec<Finding>,
    /// How many replays it made in another order or at another pace.
    replays: usize,
    notes: Vec<String>,
}

/// Checks a stretch of play on up to `threads` threads, the caller's among them.
///
/// If game code fails, the frames before that are checked, and the report carries the failure.
pub fn examine(case: &Case, threads: usize, progress: &Progress) -> Result<Report> {
    // A kind's own `Clone` and `Serialize` are game code too.
    let baseline = crate::sim::guarded(|| Baseline::run(case, threads, progress))?;
    let (survey, unstable) = parallel::both(threads, || Survey::of(&baseline), || determinism::check(&baseline))?;
    let mut report = Report { failure: baseline.failure.clone().or(survey.draw_fault.clone()), ..Report::default() };
    if let Some(finding) = unstable {
        report.tried = summary::tried(&baseline, 0, 0);
        report.notes.push("Every other verdict is withheld, since each rests on replays.".into());
        allow::sort_out(vec![finding], &case.scene.about.allow, &mut report);
        return Ok(report);
    }

    let context = Context { baseline: &baseline, survey: &survey };
    let lost = lost_write::check(&context)?;
    let races = order_race::check(&context, &lost.findings)?;
    let explained: Vec<&Finding> = lost.findings.iter().chain(&races.findings).collect();
    let stale = stale::check(&context, &explained)?;
    let paces = rate::check(&context)?;
    report.tried = summary::tried(&baseline, lost.replays + races.replays + stale.replays, paces.replays);
    let mut findings = survey.not_finite.found.clone();
    for verdicts in [lost, races, stale, paces] {
        findings.extend(verdicts.findings);
        report.notes.extend(verdicts.notes);
    }
    report.notes.extend(summary::gaps(&baseline, &survey));
    allow::sort_out(findings, &case.scene.about.allow, &mut report);
    Ok(report)
}

/// `case` with every confirmed fix made, and those fixes. `report` is its own.
///
/// One fix can cure, uncover or undo another, so they are made one at a time, with a new check after each.
#[cfg(feature = "cli")]
pub fn fix_all(case: &Case, report: &Report, threads: usize, progress: &Progress) -> Result<(Case, Vec<Fix>)> {
    const MOST: usize = 24;
    let (mut case, mut report, mut made) = (case.clone(), report.clone(), Vec::new());
    while made.len() < MOST
        && let Some(fix) =
            report.findings.iter().filter_map(|finding| finding.fix.clone()).find(|fix| !made.contains(fix))
    {
        for edit in &fix.edits {
            edit.apply_to_scene(&mut case.scene);
        }
        case.start = case.scene.start()?;
        case.journal.apply_edits(&mut case.start);
        made.push(fix);
        report = examine(&case, threads, progress)?;
    }
    Ok((case, made))
}
