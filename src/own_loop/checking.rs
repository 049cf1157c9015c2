//! The public functions with which a game's own tests run `check`, on a scene, a save or a recording. It replays the
//! game in other ways, such as at another frame rate or in another order, and reports what differs as *findings*. The
//! game runs in a sandbox, so that the replays cannot touch real files or the network.

use std::path::Path;

use super::recording_file;
use crate::check::{Progress, Report};
use crate::engine::{Case, Simulation};
use crate::error::{Error, Result};
use crate::outside::sandboxed;
use crate::scene::Scene;
use crate::sim::{Kinds, checked_seconds};
use crate::threads::all_cores;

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
    sandboxed(|| check_case(&case_of(scene, seconds)?))
}

/// [`check`], and then the same for the best plays of a seeded bot, which presses the buttons and moves the axes that
/// the game asks about. It finds bugs that need input which nobody has written down, and takes several times as long.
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
    sandboxed(|| {
        let case = case_of(scene, seconds)?;
        reject_bare_failure(crate::explore::explore(&case, all_cores(), &Progress::default())?)
    })
}

/// Checks five seconds of a scene or a save, or all of a recording.
///
/// # Errors
/// If the file cannot be read or is faulty, or game code fails with nothing found before it, as for [`check`].
pub fn check_file(path: impl AsRef<Path>, kinds: &Kinds) -> Result<Report> {
    let path = path.as_ref();
    sandboxed(|| {
        let opened = recording_file::open(path, kinds)?.whole()?;
        check_case(&Case::of_file(opened.into_any_engine(), None, None)?)
    })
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

/// The first `seconds` of `scene`, as a stretch of play to check.
fn case_of(scene: &Scene, seconds: f64) -> Result<Case> {
    checked_seconds("seconds", seconds).map_err(Error::input)?;
    Case::of_scene(scene.clone(), Simulation::new(scene.start()?), seconds)
}

fn check_case(case: &Case) -> Result<Report> {
    reject_bare_failure(case.examine(all_cores(), &Progress::default())?)
}

/// Turns a report that has a failure and no findings into an error, since a test would take it for a pass.
fn reject_bare_failure(report: Report) -> Result<Report> {
    report.failure.clone().filter(|_| report.findings.is_empty()).map_or(Ok(report), Err)
}
