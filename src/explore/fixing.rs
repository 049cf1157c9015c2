//! This file applies to a scene every fix that a check has confirmed, for `tickscope check --fix`.

use crate::check::{Progress, Report};
use crate::engine::Case;
use crate::error::Result;
use crate::scene::Edit;
use crate::subject::Patch;
use crate::value::from_value;

/// The edits that make up a fix. They apply to a running game and to its scene alike.
pub fn edits_of(patch: &Patch) -> Vec<Edit> {
    patch.edits.iter().filter_map(|edit| from_value(edit).ok()).collect()
}

/// Returns `case` with every confirmed fix made, and those fixes. `report` must be the result of checking `case`.
///
/// One fix can cure, uncover or undo another, so they are made one at a time, with a new check after each.
pub fn fix_all(case: &Case, report: &Report, threads: usize, progress: &Progress) -> Result<(Case, Vec<Patch>)> {
    /// Two fixes can undo each other for ever, so there has to be an end.
    const MOST: usize = 24;
    // A new check does not repeat the bot's plays, so their findings are carried along.
    let explored: Vec<_> = report.findings.iter().filter(|finding| finding.bot.is_some()).collect();
    let mut case = case.clone();
    let mut report = report.clone();
    let mut made = Vec::new();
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
        report = case.examine(threads, progress)?;
    }
    Ok((case, made))
}
