//! Points a finding about Rust code at the statement that writes its field, since a trace shows only which hook or
//! system did. The engine finds the statements by an *inspection*: it makes the call once more with a watchpoint on the
//! field's memory. `wording` does this last, since it takes more replays.
//!
//! If several statements write the field and one lacks dt, that one is found in a *still frame*, which is so short that
//! the others change almost nothing.

use super::replay::Context;
use super::report::{Cause, Finding, FindingKind};
use crate::subject::{
    CallId, CallInspection, Change, Flicks, Focus, InspectionResult, Line, SECOND, Statement, TraceLevel, Write,
};
use crate::value::{Value, covers};

/// A frame so short that only what lacks dt moves in it.
const STILL: Flicks = SECOND / 1_000_000;

/// Inspects the first write by `call` that `is_wanted`, in `frame` or soon after. With `is_still`, it looks instead at
/// the second of two still frames after `frame`, by which time whatever happens only once has happened.
fn inspection(
    context: &Context,
    frame: u64,
    is_still: bool,
    call: CallId,
    is_wanted: &dyn Fn(&Write) -> bool,
) -> Option<(Write, InspectionResult)> {
    /// A finding's frame is where a difference begins, which may be a little before the write that shows it.
    const FRAMES: u64 = 8;
    let dt = is_still.then_some(STILL);
    let start = |frame: u64| {
        let mut run = context.subject.run_from(frame - u64::from(!is_still), &Focus::default(), None).ok()?;
        if is_still {
            run.step(dt, &[], TraceLevel::Nothing).ok()?;
        }
        Some(run)
    };
    let frame = frame.max(1);
    let mut run = start(frame)?;
    for frame in frame..=context.play.last().min(frame + if is_still { 0 } else { FRAMES }) {
        let calls = run.step(dt, &[], TraceLevel::At(call.actor)).unwrap_or_else(|failed| failed.so_far).calls;
        let same_hook = calls.iter().filter(|made| made.hook == call.hook && !made.is_the_engines());
        let mut writes = same_hook.flat_map(|made| made.writes.iter().map(|write| (made.id(), write)));
        if let Some((call, write)) = writes.find(|(_, write)| is_wanted(write)) {
            let inspection = Change::Inspect(Box::new(CallInspection::at_write(call, write)?));
            let ran = start(frame)?.step(dt, &[inspection], TraceLevel::At(call.actor));
            return Some((write.clone(), ran.unwrap_or_else(|failed| failed.so_far).inspection_result?));
        }
    }
    None
}

/// Which of the statements behind `write` to blame: the first whose change is NaN or infinite, or else the one that
/// changes the field most.
fn culprit<'a>(write: &Write, statements: &'a [Statement]) -> Option<&'a Statement> {
    let mut before = write.from.number();
    let changes = statements.iter().map(|statement| {
        let after = statement.value.as_ref().and_then(Value::number);
        let change = std::mem::replace(&mut before, after).zip(after).map(|(before, after)| (after - before).abs());
        (statement, change.unwrap_or(0.0))
    });
    let changes: Vec<(&Statement, f64)> = changes.collect();
    let not_finite = changes.iter().find(|(_, change)| !change.is_finite());
    not_finite.or(changes.iter().max_by(|a, b| a.1.total_cmp(&b.1))).map(|(statement, _)| *statement)
}

/// Sets the finding's place to the statement that writes its field, and adds the functions that led there. If the
/// inspection finds no statement, the finding says that its place is approximate.
pub fn point_at_the_statement(context: &Context, finding: &mut Finding) {
    let is_rust = |file: &str| std::path::Path::new(file).extension() == Some("rs".as_ref());
    let is_in_rust = finding.place.as_ref().is_none_or(|place| is_rust(&place.file));
    let Some(field) = finding.field.clone().filter(|_| is_in_rust) else { return };
    let is_to_the_field = |write: &Write| covers(&write.field(), &field) || covers(&field, &write.field());
    let inspect = |is_still: bool| {
        let mut latest_first = finding.call_ids.iter().rev();
        latest_first.find_map(|call| inspection(context, finding.frame, is_still, *call, &is_to_the_field))
    };
    // Still frames are tried only for a missing dt, and the played frames otherwise or if those show no write.
    let when_still = if finding.cause == Some(Cause::MissingDt) { inspect(true) } else { None };
    let Some((write, inspection_result)) = when_still.clone().or_else(|| inspect(false)) else { return };
    let statements = inspection_result.statements();
    let is_a_late_read = matches!(finding.kind, FindingKind::StaleRead | FindingKind::LateMessage);
    // A late read is better shown at the read than at the write, and an exact place cannot be improved.
    let keeps_its_place = is_a_late_read || finding.has_exact_place;
    let Some(statement) = culprit(&write, statements) else {
        let is_exact = finding.has_exact_place || (is_a_late_read && context.abilities.traces_reads);
        // Bevy knows the line at which a component was borrowed, which is all that there is to know of one without
        // fields.
        let has_a_line = write.is_unseen() && matches!(write.line, Some(Line::Numbered(_)));
        finding.details.extend(inspection_result.caveat().filter(|_| !is_exact && !has_a_line).map(String::from));
        return;
    };
    if statements.len() > 1 || keeps_its_place {
        let when = if when_still.is_some() { " in a frame of a microsecond" } else { "" };
        for (nth, statement) in statements.iter().enumerate() {
            let start = if nth == 0 { format!("{}{when} is", write.label()) } else { "It is then".into() };
            finding.details.push(format!("{start} set {}.", statement.phrase()));
        }
    } else {
        finding.details.extend(statement.path().map(|path| format!("The statement is {path}.")));
    }
    if !keeps_its_place {
        finding.place = Some(statement.place.clone());
    } else if is_a_late_read && !context.abilities.traces_reads {
        // This engine does not trace reads, so the reader's first write stands in for the place of the read.
        let used =
            finding.call_ids.first().and_then(|reader| inspection(context, finding.frame, false, *reader, &|_| true));
        let used = used.and_then(|(_, inspection_result)| Some(inspection_result.statements().first()?.place.clone()));
        finding.place = used.or(finding.place.take());
    }
}
