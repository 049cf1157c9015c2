//! Makes the suggested fixes for order bugs agree with each other, in an engine such as Bevy, where each fix declares
//! that one system runs before another. A user applies them all, so together they must form no cycle, and none may undo
//! another.
//!
//! `examine` calls this on the findings of each test of order. A fix is a `Patch`. A *lag* is a `stale-read` finding,
//! such as a camera that runs before the player moves, and a *race* is two systems whose undeclared order decides the
//! outcome.

use crate::check::replay::{Context, Replayer};
use crate::check::report::{Finding, FindingKind};
use crate::subject::{Call, Fit, Patch};

/// The share of the check's budget for replaying the fixes together, at one frame each.
const BUDGET_SHARE: f64 = 0.01;

/// Whether the finding's fix puts its two calls in the same order together with the `accepted` fixes as it does alone.
fn holds_beside(replayer: &Replayer, finding: &Finding, fix: &Patch, accepted: &[Patch]) -> bool {
    let edits = accepted.iter().chain([fix]).flat_map(|patch| patch.edits.iter().cloned()).collect();
    let order = |patch: &Patch| {
        let calls = replayer.trace_with(finding.frame, Some(patch), &[]).ok()?.calls;
        Some(calls.iter().map(Call::id).filter(|id| finding.call_ids.contains(id)).collect::<Vec<_>>())
    };
    order(&Patch { edits, ..Patch::default() }) == order(fix)
}

/// Returns the `new` findings that still need fixing once the fixes of the `earlier` ones, and of each other, are
/// applied. A finding whose fix stops working among the others loses that fix.
pub fn combine_fixes(context: &Context, earlier: &[Finding], mut new: Vec<Finding>) -> Vec<Finding> {
    let subject = context.subject;
    if !subject.abilities().has_ambiguous_order {
        return new;
    }
    // A fix that reverses a declared order is shown only as help, so the others do not count on it.
    let offered = |finding: &Finding| finding.fix.clone().filter(|fix| subject.fit(&[], fix) != Fit::Contradicts);
    let mut accepted: Vec<Patch> = earlier.iter().filter_map(offered).collect();
    // Either order ends a race, and only one ends a lag, so the lags choose first.
    new.sort_by_key(|finding| finding.kind == FindingKind::OrderRace);
    let replayer = context.replayer(BUDGET_SHARE);
    let mut kept: Vec<Finding> = Vec::new();
    for mut finding in new {
        let Some(fix) = offered(&finding) else {
            kept.push(finding);
            continue;
        };
        let fit = subject.fit(&accepted, &fix);
        if fit == Fit::Independent {
            if accepted.is_empty() || holds_beside(&replayer, &finding, &fix, &accepted) {
                accepted.push(fix);
            } else {
                finding.fix = None;
            }
            kept.push(finding);
        } else if fit == Fit::Implied || finding.kind == FindingKind::OrderRace {
            let shares_a_system = |other: &&mut Finding| finding.names.iter().any(|name| other.names.contains(name));
            if let Some(other) = kept.iter_mut().find(shares_a_system) {
                other.details.push(format!("The same change settles this too: {}.", finding.message));
            }
        }
        // Any other finding is a lag whose fix would close a cycle. It is dropped, since some read must be late.
    }
    kept
}
