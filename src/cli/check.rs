//! Carries out `tickscope check`, which looks for update-order and frame-rate bugs, such as a camera that reads the
//! player's position before the player moves. This file opens each scene or recording as a `Case` (the frames to test),
//! has that examined by replay, prints the report, and writes the files that `--fix` and `--repro` ask for.
//!
//! The report has findings and hints. Both are proved by replay, but a hint may be intended, so only findings change
//! the exit status.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::GameFiles;
use super::arguments::CheckArguments;
use super::early_end::EarlyEnd;
use super::exit::{FINDINGS_OR_FAILURE, Stop};
use super::output::{self, Out, ProgressLine};
use super::overwrite::require_distinct;
use crate::check::{Finding, Progress, Report, Summary};
use crate::engine::{Case, Checkpoint, Recording, unreplayable};
use crate::error::{Error, Result};
use crate::{explore, files, threads};

/// Checks each file and returns the worst exit status. One faulty file does not keep the others from being checked.
pub fn check(arguments: &CheckArguments, game: &GameFiles) -> Result<u8, Stop> {
    check_outputs(arguments, game)?;
    // The cores are counted first, since an engine may later tie the threads of a check to one core each.
    let threads = threads::all_cores();
    let early_end = EarlyEnd::new(arguments.time_limit);
    if arguments.scenes.is_empty() {
        return check_file(None, 0, arguments, game, threads, &early_end);
    }
    let mut status = 0;
    for (nth, path) in arguments.scenes.iter().enumerate() {
        status = status.max(match check_file(Some(path), nth, arguments, game, threads, &early_end) {
            Err(Stop::Failed(error)) => super::fail(&error),
            other => other?,
        });
    }
    Ok(status)
}

/// Refuses, before any work is done, a `--fix` or `--repro` that would overwrite a file that it should not.
fn check_outputs(arguments: &CheckArguments, game: &GameFiles) -> Result<()> {
    let fix = arguments.fix.as_deref();
    let repro = arguments.repro.as_deref();
    let overwrite = arguments.overwrite;
    let only_scene = |flag: &str| match &arguments.scenes[..] {
        // The game is checked as it starts by itself, and no file matches the empty path.
        [] => Ok(Path::new("")),
        [scene] => Ok(scene.as_path()),
        _ => Err(Error::input(format!("`{flag}` writes one file, so it takes one scene"))),
    };
    require_distinct(("--fix", fix), ("--repro", repro))?;
    if let Some(out) = fix {
        overwrite.only_input("--fix", out, only_scene("--fix")?)?;
    }
    if let Some(out) = repro {
        if files::is_same_file(out, only_scene("--repro")?) {
            overwrite.refuse("--repro", out, "is the file that is checked")?;
        }
        overwrite.only_type("--repro", out, game.recording_type)?;
    }
    Ok(())
}

/// Runs `work` on `case` while another thread shows how far it has come, and calls `meanwhile` ten times a second.
fn with_progress<T: Send>(
    what: &str,
    case: &mut Case,
    mut meanwhile: impl FnMut(&Progress, &ProgressLine) + Send,
    work: impl FnOnce(&Case, &Progress) -> Result<T> + Send,
) -> Result<T> {
    let progress = &Progress::default();
    let (done, wait) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut bar = ProgressLine::new(what, 1000, true);
            while wait.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                bar.set((progress.fraction() * 1000.0) as u64);
                meanwhile(progress, &bar);
            }
        });
        // Dropping this at the end of the work, or in a panic, ends the other thread.
        let _done = done;
        case.replaying(|case| work(case, progress))
    })
}

/// Checks the `nth` file, or with no file the game as it starts by itself, and returns the exit status.
fn check_file(
    file: Option<&Path>,
    nth: usize,
    arguments: &CheckArguments,
    game: &GameFiles,
    threads: usize,
    early_end: &EarlyEnd,
) -> Result<u8, Stop> {
    let path = file.unwrap_or(Path::new(""));
    let stamp = files::stamp(path);
    let opened = game.open_with_warnings(file)?;
    let abilities = opened.world.abilities();
    if arguments.fix.is_some() && !abilities.edits_setup {
        return Err(Error::input("this game has no scene for `--fix` to write; make each fix in its code").into());
    }
    let fixes_in_place = arguments.fix.as_ref().is_some_and(|out| files::is_same_file(out, path));
    if fixes_in_place && opened.damage.is_some() {
        arguments.overwrite.refuse("--fix", path, "is damaged, and would lose all that follows the damage")?;
    }
    let is_recording = opened.is_recording;
    let checkpoints = opened.recording.checkpoints.clone();
    let mut case = abilities.replaying(|| Case::of_file(opened, arguments.from, arguments.seconds))?;
    case.more_allowed.clone_from(&arguments.allow);
    let examine = if arguments.explore { explore::explore } else { Case::examine };
    // A slow check prints each finding as soon as it is proved. A quick one is better read sorted by rank, and with
    // `--explore`, where a bot plays, the findings are merged only at the end.
    let prints_as_proved = !abilities.replays_cheaply && !arguments.json && !arguments.explore;
    let mut readable = ReadableReport { heading: heading(path, nth, arguments.scenes.len()), printed: Vec::new() };
    let meanwhile = |progress: &Progress, bar: &ProgressLine| {
        if early_end.has_come() {
            progress.cancel();
        }
        for finding in progress.take_proved().into_iter().filter(|_| prints_as_proved) {
            // If the output fails, printing the rest of the report says so.
            let _ = bar.above(|| readable.print_finding(&finding));
        }
    };
    let report = early_end.during(|| {
        with_progress("checking", &mut case, meanwhile, |case, progress| examine(case, threads, progress))
    })?;
    // A departure is where the replay stopped matching the recording.
    if let Some(message) = case.departure.clone().or_else(|| Some(case.start.departure()?.message)) {
        output::note("warning", message);
    }
    // Files are written before anything is printed, so that a closed pipe cannot prevent that.
    let recorded = is_recording.then_some(checkpoints);
    // A check can take minutes, in which the user may well have gone on editing.
    let may_write = || {
        if fixes_in_place && files::stamp(path) != stamp {
            return arguments.overwrite.refuse("--fix", path, "has changed during the check");
        }
        Ok(())
    };
    let out = arguments.fix.as_ref().filter(|_| report.failure.is_none() && !report.was_stopped);
    let fixed = out.map(|out| fix(&mut case, &report, recorded, out, threads, may_write));
    let shrunk =
        arguments.repro.as_ref().filter(|_| !report.was_stopped).map(|out| repro(&mut case, &report, out, threads));

    match if arguments.json { print_json(&report, path) } else { readable.print_the_rest(&report) } {
        // The exit status still tells of the findings.
        Err(Stop::PipeClosed) => {}
        other => other?,
    }
    if report.was_stopped && (arguments.fix.is_some() || arguments.repro.is_some()) {
        output::note("warning", "the check was stopped, so no file was written");
    }
    fixed.transpose()?.into_iter().flatten().for_each(output::say);
    shrunk.transpose()?.into_iter().for_each(output::say);
    let Some(failure) = report.failure else {
        return Ok(if report.findings.is_empty() { 0 } else { FINDINGS_OR_FAILURE });
    };
    // A replay may fail only because game code reads the window, a clock or a file. That is worth diagnosing for a
    // recording, or for a game without a scene, if the replay runs in this process, where a backtrace can be taken.
    if abilities.runs_in_this_process
        && (is_recording || !abilities.edits_setup)
        && let Some(help) = case.replaying(|case| Ok(unreplayable_call(case, is_recording)))?
    {
        output::note("help", help);
    }
    Err(failure.into())
}

/// Advice for a replay that fails in a frame which live play got through. `None` if it fails only in the last frame,
/// since that is where a recording of a real crash ends.
fn unreplayable_call(case: &Case, is_recording: bool) -> Option<String> {
    let mut world = case.start.clone();
    while case.journal.replay(&mut world, None) == Ok(true) {}
    let failing = Some(world.frame()).filter(|frame| *frame < case.journal.last())?;
    world = case.start.clone();
    while world.frame() + 1 < failing && case.journal.replay(&mut world, None).ok()? {}
    let (call, remedy) = unreplayable::explain(world, case.journal.real_dt(failing)?);
    let verdict = if is_recording { "works in play but not in a replay" } else { "fails in a replay" };
    Some(format!("{call} {verdict}. If it reads the window, a clock or a file, write `{remedy}`"))
}

/// The lines that come before the report of file number `nth`, out of `file_count`.
fn heading(path: &Path, nth: usize, file_count: usize) -> Vec<String> {
    let blank_line = (nth > 0).then(String::new);
    let name = (file_count > 1).then(|| format!("{}:", path.display()));
    blank_line.into_iter().chain(name).collect()
}

/// Prints one file's readable report, a part at a time.
struct ReadableReport {
    /// It is emptied when it has been printed.
    heading: Vec<String>,
    /// The messages of the findings that have been printed.
    printed: Vec<String>,
}

impl ReadableReport {
    fn print(&mut self, text: impl std::fmt::Display) -> Result<(), Stop> {
        let mut out = Out::lock();
        self.heading.drain(..).try_for_each(|line| out.line(line))?;
        out.lines(text)?;
        out.finish()
    }

    fn print_finding(&mut self, finding: &Finding) -> Result<(), Stop> {
        self.printed.push(finding.message.clone());
        self.print(with_its_source(finding))
    }

    fn print_the_rest(&mut self, report: &Report) -> Result<(), Stop> {
        for finding in report.findings.iter().chain(&report.hints) {
            match self.printed.iter().position(|message| *message == finding.message) {
                Some(nth) => drop(self.printed.remove(nth)),
                None => self.print(with_its_source(finding))?,
            }
        }
        self.print(Summary(report))
    }
}

/// A finding's text, with the lines of Rust around its source location.
fn with_its_source(finding: &Finding) -> String {
    /// The message and the place come first.
    const HEADING: usize = 2;
    let mut lines: Vec<String> = finding.to_string().lines().map(String::from).collect();
    if let Some(place) = &finding.place {
        lines.splice(HEADING..HEADING, super::snippet::around(place));
    }
    lines.join("\n") + "\n\n"
}

fn print_json(report: &Report, path: &Path) -> Result<(), Stop> {
    let untested = report.untested.iter().map(|item| json!({ "what": item.what(), "why": item.why() }));
    let mut whole = json!({
        "scene": path.display().to_string(),
        "findings": report.findings.iter().map(as_json).collect::<Json>(),
        "hints": report.hints.iter().map(as_json).collect::<Json>(),
        "untested": untested.collect::<Json>(),
        "allowed": report.allowed,
        "stopped": report.was_stopped,
        "tried": report.tried,
        "notes": report.last_lines(),
        "error": report.failure.as_ref().map(Error::to_string),
    });
    if let Some(pairs) = report.harmless {
        whole["harmless_pairs"] = pairs.into();
    }
    let mut out = Out::lock();
    out.json(&whole)?;
    out.finish()
}

/// Writes the scene with its confirmed fixes, and returns lines that say what they were. If the file was a recording,
/// `recorded` has its checkpoints (hashes of the state, which verify a replay), and a recording is written.
fn fix(
    case: &mut Case,
    report: &Report,
    recorded: Option<Vec<Checkpoint>>,
    out: &Path,
    threads: usize,
    may_write: impl FnOnce() -> Result<()>,
) -> Result<Vec<String>> {
    let (fixed, made) =
        with_progress("fixing", case, |_, _| {}, |case, progress| explore::fix_all(case, report, threads, progress))?;
    may_write()?;
    if let Some(mut checkpoints) = recorded {
        // The checkpoints describe the unfixed game, so any fix makes them wrong.
        checkpoints.retain(|_| made.is_empty());
        let text =
            fixed.start.write_recording(&Recording { start: fixed.scene, journal: fixed.journal, checkpoints })?;
        files::write(out, text.as_bytes())?;
    } else {
        fixed.scene.save(out)?;
    }
    let lines = made.iter().map(|fix| format!("  {}", fix.sentence.as_deref().unwrap_or_default()));
    let count = if made.len() == 1 { "1 fix".to_owned() } else { format!("{} fixes", made.len()) };
    Ok(std::iter::once(format!("Wrote {} with {count}.", out.display())).chain(lines).collect())
}

/// Writes a small recording of the first finding, or else of the first hint, and says what is in it.
fn repro(case: &mut Case, report: &Report, out: &Path, threads: usize) -> Result<String> {
    let Some(first) = report.findings.first().or(report.hints.first()) else {
        return Ok(format!("Nothing was found, so {} was not written.", out.display()));
    };
    let repro =
        with_progress("shrinking", case, |_, _| {}, |case, progress| explore::shrink(case, first, threads, progress))?;
    files::write(out, repro.text.as_bytes())?;
    Ok(format!("Wrote {} with {repro}, which show the {}.", out.display(), first.kind()))
}

fn as_json(finding: &Finding) -> Json {
    // These are the distinct types of the entities and tasks involved. Built-in tasks have none.
    let mut kinds = Vec::new();
    for kind in &finding.kinds {
        if !kind.is_empty() && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    json!({
        "finding": finding.kind,
        "cause": finding.cause(),
        "frame": finding.frame,
        "names": finding.names,
        "kinds": kinds,
        "field": finding.field,
        "message": finding.message,
        "fix": finding.fix(),
        "details": finding.details,
        "help": finding.fix.is_none().then_some(&finding.advice),
        "place": finding.place.as_ref().map(ToString::to_string),
    })
}
