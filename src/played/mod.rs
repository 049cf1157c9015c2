//! A stretch of play on this project's own loop, as a subject for `check`; and the functions that check one.

mod baseline;
mod bulk;
mod case;
mod explore;
mod moves;
mod order;
mod remedies;
#[cfg(any(feature = "cli", feature = "attach"))]
mod repro;
mod run;
mod subject;

use std::path::Path;

#[cfg(any(feature = "cli", feature = "attach"))]
pub use baseline::edits_of;
pub use case::Case;
#[cfg(feature = "attach")]
pub use case::action;
pub use explore::explore as explore_case;
#[cfg(any(feature = "cli", feature = "attach"))]
pub use repro::shrink;

use crate::check::{Progress, Report};
use crate::error::{Error, Result};
use crate::history;
use crate::outside::sandboxed;
use crate::scene::Scene;
use crate::sim::{Kinds, checked_seconds, guarded};
use baseline::Baseline;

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
    sandboxed(|| whole_report(&Case::of_scene(scene.clone(), scene.start()?, seconds)?))
}

/// [`check`], and then the same for the best plays of a seeded bot, which presses the buttons and moves the axes that the
/// game asks about. It finds bugs that need input which nobody has written down, and takes several times as long.
///
/// ```no_run
/// # let scene = tickscope::Scene::new(&tickscope::Kinds::new());
/// let report = tickscope::explore(&scene, 5.0)?;
/// assert!(report.findings().is_empty(), "{report}");
/// # Ok::<(), tickscope::Error>(())
/// ```
///
/// # Errors
/// As for [`check`]. Game code that fails only for the bot is a `crash` finding.
pub fn explore(scene: &Scene, seconds: f64) -> Result<Report> {
    checked_seconds("seconds", seconds).map_err(Error::input)?;
    sandboxed(|| {
        let case = Case::of_scene(scene.clone(), scene.start()?, seconds)?;
        unless_it_only_failed(explore_case(&case, all_cores(), &Progress::default())?)
    })
}

/// Checks five seconds of a scene or a save, or all of a recording.
///
/// # Errors
/// If the file cannot be read or is faulty, or game code fails with nothing found before it, as for [`check`].
pub fn check_file(path: impl AsRef<Path>, kinds: &Kinds) -> Result<Report> {
    let path = path.as_ref();
    sandboxed(|| whole_report(&Case::of_file(history::open(path, kinds)?.whole()?, None, None)?))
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

fn whole_report(case: &Case) -> Result<Report> {
    unless_it_only_failed(examine(case, all_cores(), &Progress::default())?)
}

/// A game that failed never gets a report without findings, which a test would take for a pass.
fn unless_it_only_failed(report: Report) -> Result<Report> {
    report.failure.clone().filter(|_| report.findings.is_empty()).map_or(Ok(report), Err)
}

/// Checks a stretch of play on up to `threads` threads, the caller's among them.
///
/// If game code fails, the frames before that are checked, and the report carries the failure.
pub fn examine(case: &Case, threads: usize, progress: &Progress) -> Result<Report> {
    // A kind's own `Clone` and `Serialize` are game code too.
    guarded(|| crate::check::examine(&Baseline::run(case, progress), &case.scene.about.allow, threads, progress))?
}

/// `case` with every confirmed fix made, and those fixes. `report` is its own.
///
/// One fix can cure, uncover or undo another, so they are made one at a time, with a new check after each.
#[cfg(any(feature = "cli", feature = "attach"))]
pub fn fix_all(
    case: &Case,
    report: &Report,
    threads: usize,
    progress: &Progress,
) -> Result<(Case, Vec<crate::subject::Patch>)> {
    const MOST: usize = 24;
    // A new check does not repeat the bot's plays.
    let explored: Vec<_> = report.findings.iter().filter(|finding| finding.bot.is_some()).collect();
    let (mut case, mut report, mut made) = (case.clone(), report.clone(), Vec::new());
    while made.len() < MOST
        && let Some(fix) = report
            .findings
            .iter()
            .chain(explored.iter().copied())
            .filter_map(|finding| finding.fix.clone())
            .find(|fix| !made.contains(fix))
    {
        for edit in edits_of(&fix) {
            edit.apply_to_scene(&mut case.scene);
        }
        case.restart()?;
        made.push(fix);
        report = examine(&case, threads, progress)?;
    }
    Ok((case, made))
}
