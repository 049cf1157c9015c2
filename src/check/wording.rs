//! Completes the text of a finding (a proved bug) for the user. The tests know no engine, so this puts in the engine's
//! own advice, such as Bevy's, and replaces entity ids with names. `examine` does that for the final report. Findings
//! are also *announced* as soon as they are proved, so that they can be shown while the check goes on.

use super::replay::Context;
use super::report::Finding;
use crate::subject::{Fit, Focus};
use crate::value::Value;

/// How an entity id begins when a value that holds one is printed.
const RAW_ID: &str = "EntityId(";

/// Completes the finding's text. With `wants_statement`, it is also pointed at the statement that writes its field.
pub fn finish(context: &Context, finding: &mut Finding, wants_statement: bool) {
    if wants_statement {
        super::statements::point_at_the_statement(context, finding);
    }
    let topic = finding.cause().map_or_else(|| finding.kind.to_string(), Into::into);
    if let Some(advice) = context.subject.advice(&topic) {
        finding.advice = advice.into();
    }
    if let Some(code) = finding.cured_in_fixed_step.take() {
        let place = context.subject.advice("fixed-step").unwrap_or("`fixed_update`, or for a task with `fixed: true`");
        finding.advice =
            format!("{}; or run the code of {code} in {place}, which cures it in a replay", finding.advice);
    }
    // A fix that contradicts an order which the game declares becomes advice, since only the author knows which matters
    // more.
    let reversal = finding.fix.take_if(|fix| context.subject.fit(&[], fix) == Fit::Contradicts);
    if let Some(sentence) = reversal.and_then(|fix| fix.sentence) {
        finding.advice =
            format!("the game declares the opposite order; if that is not meant, take it out, and {sentence}");
    }
    if finding.details.iter().any(|detail| detail.contains(RAW_ID)) {
        name_entities(context, finding);
    }
}

/// Replaces each id in the finding's details by the name of the entity that had it around that frame.
fn name_entities(context: &Context, finding: &mut Finding) {
    let runs = [finding.frame.saturating_sub(1), finding.frame]
        .map(|frame| context.subject.run_from(frame, &Focus::default(), None));
    for (actor, _) in runs.iter().flatten().flat_map(|run| run.states()) {
        let raw = Value::Id(actor.id).to_string();
        finding.details.iter_mut().for_each(|detail| *detail = detail.replace(&raw, &actor.label()));
    }
}

/// Hands findings that are proved, and that will be in the report, to whoever shows them while the check goes on.
pub fn announce<'a>(context: &Context, findings: impl IntoIterator<Item = &'a Finding>) {
    for finding in findings {
        if !super::report::allow::covers_finding(context.allows, finding) {
            let mut finding = finding.clone();
            // Finding the statement takes more replays. If replays are cheap, the final report will soon have it
            // anyway.
            finish(context, &mut finding, !context.abilities.replays_cheaply);
            context.progress.announce(finding);
        }
    }
}
