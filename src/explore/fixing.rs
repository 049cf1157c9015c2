//! Applies to a scene every fix that a check has confirmed by replay, for `tickscope check --fix`. A fix is a `Patch`,
//! which holds edits such as "run the camera's task after the player's". A `Case` is a scene with the stretch of
//! recorded play that is checked.

use crate::check::{Finding, Progress, Report};
use crate::engine::Case;
use crate::error::Result;
use crate::scene::Edit;
use crate::subject::Patch;
use crate::value::{Name, from_value};

/// The edits that make up a fix. They apply to a running game and to its scene alike.
pub fn edits_of(patch: &Patch) -> Vec<Edit> {
    patch.edits.iter().filter_map(|edit| from_value(edit).ok()).collect()
}

/// The first fix that has not been `made`, and the later ones that can be made with it.
fn independent_fixes<'a>(findings: impl Iterator<Item = &'a Finding>, made: &[Patch]) -> Vec<Patch> {
    let mut fixes: Vec<Patch> = Vec::new();
    let mut concerned: Vec<&Name> = Vec::new();
    for finding in findings {
        let Some(fix) = finding.fix.as_ref().filter(|fix| !made.contains(fix) && !fixes.contains(fix)) else {
            continue;
        };
        // Fixes share a round only if each just moves one task or entity within the frame, and their findings are about
        // different ones. Any other fix may have wider effects.
        let is_a_move = |fix: &Patch| matches!(edits_of(fix)[..], [Edit::SetSort { .. } | Edit::Move { .. }]);
        let shares_a_name = finding.main_names().iter().any(|name| concerned.contains(&name));
        if fixes.is_empty() || (is_a_move(fix) && is_a_move(&fixes[0]) && !shares_a_name) {
            fixes.push(fix.clone());
            concerned.extend(finding.main_names());
        }
    }
    fixes
}

/// Returns `case` with every confirmed fix made, and those fixes. `report` must be the result of checking `case`.
///
/// One fix can cure, uncover or undo another. So they are made in rounds, with a new check after each, and a round has
/// only fixes that concern different entities and tasks.
pub fn fix_all(case: &Case, report: &Report, threads: usize, progress: &Progress) -> Result<(Case, Vec<Patch>)> {
    /// Two fixes can undo each other for ever, so there has to be an end.
    const MOST_ROUNDS: usize = 24;
    // A new check does not repeat the bot's plays, so their findings are carried along.
    let bot_findings: Vec<_> = report.findings.iter().filter(|finding| finding.bot.is_some()).collect();
    let mut case = case.clone();
    let mut report = report.clone();
    let mut made = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let fixes = independent_fixes(report.findings.iter().chain(bot_findings.iter().copied()), &made);
        if fixes.is_empty() {
            break;
        }
        for edit in fixes.iter().flat_map(edits_of) {
            edit.apply_to_scene(&mut case.scene);
        }
        case.restart()?;
        made.extend(fixes);
        report = case.examine(threads, progress)?;
    }
    Ok((case, made))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::FindingKind;

    #[test]
    fn moves_of_different_readers_share_a_round_and_those_of_one_chain_do_not() {
        let lag = |names: [&str; 2]| {
            let edit = crate::value::to_value(&Edit::SetSort { name: names[0].into(), sort: Some(11) }).unwrap();
            let mut finding = Finding::new(FindingKind::StaleRead, 1, String::new());
            finding.names = names.map(Name::from).to_vec();
            finding.fix = Some(Patch { edits: vec![edit], ..Patch::default() });
            finding
        };
        let findings = [lag(["camera", "player"]), lag(["hat", "camera"]), lag(["shadow", "tree"])];
        let fix = |nth: usize| findings[nth].fix.clone().unwrap();
        assert_eq!(independent_fixes(findings.iter(), &[]), [fix(0), fix(2)]);
        assert_eq!(independent_fixes(findings.iter(), &[fix(0), fix(2)]), [fix(1)]);
    }
}
