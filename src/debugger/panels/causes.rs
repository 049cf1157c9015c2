//! Works out the editor's "Who changed" list, with rows such as "update of player: 3 → 2". It finds the *calls* (runs
//! of a task's, a system's or an entity's code) that changed a field before the point on the timeline that is shown. It
//! also lists what one of those calls had read, so that the user can follow a bad value back to its source. Both take
//! replays, so they run on worker threads.

use serde::{Deserialize, Serialize};

use super::handles::{in_brief, name_in, named, named_in};
use crate::check::Progress;
use crate::debugger::run::trace::describe;
use crate::debugger::{CodeLine, FieldAddress, Moment};
use crate::engine::{ChangeKind, FieldChange, History, Simulation};
use crate::error::Result;
use crate::subject::{InspectionResult, Source};
use crate::value::{Name, Value};

/// The path that asks only who spawned or killed the owner. No field has it.
pub const LIFE: &str = "#";

const MOST_CAUSES: usize = 30;
const MOST_READS: usize = 40;

/// The changes to one field that the search has found.
#[derive(Serialize, Deserialize)]
pub struct Causes {
    pub field: FieldAddress,
    /// The type of the field's owner, or empty if that is not known.
    pub kind: Name,
    /// The changes, latest first.
    pub list: Vec<CauseRow>,
    /// The frame at which the search stopped, if the history has earlier frames that it did not search.
    pub stopped_at: Option<u64>,
}

/// One change: a write to the field, or the spawn or kill of its owner.
#[derive(Serialize, Deserialize)]
pub struct CauseRow {
    pub frame: u64,
    /// The call in words, and its index in the frame. It is `None` if an edit made the change.
    pub call: Option<(String, usize)>,
    /// What happened, as in "1 → 2" or "spawned it".
    pub what: String,
    pub line_of_code: Option<CodeLine>,
    /// For a write by Rust code: each statement that made it, in words and with its line. It is empty if there is just
    /// one with no callers to show, since `line_of_code` then says it all.
    pub statements: Vec<(String, CodeLine)>,
    /// Why `line_of_code` is only near the statement, if it is.
    pub caveat: Option<String>,
    /// For Rust code, the arguments with which the command `debug` opens this call in a native debugger.
    pub debug_arguments: Option<String>,
}

impl CauseRow {
    /// The moment just after the change.
    pub fn moment(&self) -> Moment {
        self.call.as_ref().map_or(Moment::end_of(self.frame), |(_, index)| Moment::after_call(self.frame, *index))
    }
}

/// A value that a call read.
#[derive(Serialize, Deserialize)]
pub struct ValueRead {
    pub field: FieldAddress,
    /// The type of the field's owner, or empty if that is not known.
    pub kind: Name,
    pub value: Value,
}

/// Finds the latest changes to `field` before `moment`. The search ends at the first keyframe at or before `earliest`.
pub fn find(
    history: &History,
    field: FieldAddress,
    moment: Moment,
    earliest: u64,
    progress: &Progress,
) -> Result<Causes> {
    let mut stopped_at = None;
    let go_on = |reached: u64| {
        stopped_at = (reached <= earliest && reached > history.first()).then_some(reached);
        stopped_at.is_none() && !progress.is_cancelled()
    };
    let world = history.world_at(moment.frame)?;
    let mut causes = history.why(&field.owner, &field.path, moment.frame, MOST_CAUSES, go_on)?;
    if moment.calls > 0 {
        causes.splice(..0, history.why_within(&world, &field.owner, &field.path, moment.calls)?);
    }
    for cause in causes.iter_mut().take(MOST_CAUSES).take_while(|_| !progress.is_cancelled()) {
        history.find_statements(cause);
        if let ChangeKind::Wrote(write) = &mut cause.what {
            // An entity that the value refers to may be dead by now, so its name is also looked up in that frame.
            let name_then = |id| name_in(&history.world_at(cause.frame.min(history.last())).ok()?, id);
            let name_of = |id| name_in(&world, id).or_else(|| name_then(id));
            write.from = named(&write.from, name_of);
            write.to = named(&write.to, name_of);
        }
    }
    let owner = causes.iter().find_map(|cause| cause.owner(&field.owner));
    let kind = owner.map(|owner| owner.kind.clone()).unwrap_or_default();
    let list = causes.iter().take(MOST_CAUSES).map(|cause| row(cause, &field, &world)).collect();
    Ok(Causes { field, kind, list, stopped_at })
}

/// Puts one change to `field` into words.
fn row(cause: &FieldChange, field: &FieldAddress, world: &Simulation) -> CauseRow {
    let statements = cause.inspection_result.as_ref().map_or(&[][..], InspectionResult::statements);
    let are_listed = statements.len() > 1 || statements.iter().any(|statement| !statement.callers.is_empty());
    let listed = if are_listed { statements } else { &[] };
    CauseRow {
        frame: cause.frame,
        call: cause.call.as_ref().map(|call| (describe(call), call.index)),
        line_of_code: statements.last().map(|last| CodeLine::File(last.place.clone())).or_else(|| {
            let call = cause.call.as_ref()?;
            let line = if let ChangeKind::Wrote(write) = &cause.what { write.line } else { call.lines.life };
            world.code_line_of_call(call, line)
        }),
        statements: listed.iter().map(|each| (each.phrase(), CodeLine::File(each.place.clone()))).collect(),
        caveat: cause.inspection_result.as_ref().and_then(InspectionResult::caveat).map(String::from),
        debug_arguments: cause.call.as_ref().filter(|_| cause.inspection_result.is_some()).map(|call| {
            let step = call.step.map(|step| format!(" --step {step}")).unwrap_or_default();
            format!("'{}' --frame {}{step}", call.actor().name, cause.frame)
        }),
        what: match &cause.what {
            ChangeKind::Wrote(write) => {
                let part = write.path.strip_prefix(&*field.path).unwrap_or_default().trim_start_matches('.');
                let change = || format!("{} → {}", in_brief(&write.from, world), in_brief(&write.to, world));
                format!("{part} {}", write.unseen_words().map_or_else(change, Into::into)).trim_start().to_owned()
            }
            ChangeKind::Spawned => "spawned it".into(),
            ChangeKind::Killed => "killed it".into(),
        },
    }
}

/// Lists the values that the call just after `moment` read, as they were when it read them.
pub fn reads(history: &History, moment: Moment) -> Result<Vec<ValueRead>> {
    let start = history.world_at(moment.frame)?;
    let (calls, _) = history.trace(&start);
    let Some(call) = calls.get(moment.calls) else { return Ok(Vec::new()) };
    let now = history.view_within(&start, moment.calls)?;
    // A double-buffered read sees the state from before the loop began this round of entity updates.
    let pass = calls[..moment.calls].iter().rev().take_while(|other| other.entity.is_some() && other.step == call.step);
    let buffer = history.view_within(&start, moment.calls - pass.count())?;
    let seen = |world: &Simulation, source: &Source| {
        let (id, path) = match source {
            Source::Field(id, path) => (*id, path.as_str()),
            Source::Whole(id) => (*id, ""),
            Source::Alive(_) | Source::Members(_) | Source::FrameNumber => return None,
        };
        let value = world.state(id)?.at(path).map_or(Value::None, |value| named_in(value, world));
        let owner = world.actor(id)?;
        Some(ValueRead { field: FieldAddress::new(&owner.name, path), kind: owner.kind, value })
    };
    let all = call.reads.iter().filter_map(|read| seen(if read.buffered { &buffer } else { &now }, &read.source));
    Ok(all.take(MOST_READS).collect())
}
