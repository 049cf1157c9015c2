//! Tests for `not-finite`: finds the first call into game code that stores NaN, as by normalising a zero vector. NaN
//! spreads to whatever reads it, so the calls that only pass it on are not blamed. A `NanWatch` is shown the traced
//! frames of the recorded play, and those of replays at other frame rates. A *call* is one run of an entity's or a
//! task's code.

use super::replay::{Context, Field, Trial, compare};
use super::report::{Finding, FindingKind, allow};
use super::survey::Taint;
use crate::subject::{Actor, Call, LifecycleEvent, Source, Write};
use crate::value::{Name, Value, join};

/// The share of the check's budget for choosing which field to name. That takes only a few replays of one frame.
const ORIGIN_SHARE: f64 = 0.001;

/// The path within `value` of its first NaN.
fn nan_in(value: &Value) -> Option<Name> {
    if let Some(n) = value.number() {
        return n.is_nan().then(Name::default);
    }
    if !compare::holds_nan(value) {
        return None;
    }
    value.children().find_map(|(label, part)| Some(join(&label, &nan_in(part)?)))
}

/// Follows the frames of one run, and collects a finding for each kind or task that makes a NaN.
#[derive(Default)]
pub struct NanWatch {
    pub found: Vec<Finding>,
    /// For each finding, the kind or task that it blames, and whether `allow` covers it.
    blamed: Vec<(Name, bool)>,
    /// The fields that are known to hold NaN. A call that reads one is not blamed.
    taint: Taint,
}

impl NanWatch {
    /// Notes the NaNs that are there already.
    pub fn start_from(&mut self, states: &[(Actor, Value)]) {
        for (actor, state) in states {
            for (field, _) in state.children().filter(|(_, part)| nan_in(part).is_some()) {
                self.taint.add(actor.id, &field);
            }
        }
    }

    /// Looks for new NaNs in the calls of one frame.
    pub fn frame(&mut self, context: &Context, frame: u64, calls: &[Call]) {
        for call in calls {
            let nans: Vec<_> = new_nans(call).collect();
            if !nans.is_empty() && !self.taint.reaches(call) && !call.is_the_engines() {
                let actors = [call.actor(), nans[0].0, &call.task];
                let is_allowed = allow::covers_actors(context.allows, FindingKind::NotFinite, &actors);
                let blamed = (call.actor().group().clone(), is_allowed);
                if !self.blamed.contains(&blamed) {
                    let (owner, path, write) = &nans[origin(context, frame, call, &nans).unwrap_or(0)];
                    self.found.push(describe(context, frame, call, &Field::new(owner, path.clone()), *write));
                    self.blamed.push(blamed);
                }
            }
            for (owner, path, _) in &nans {
                self.taint.add(owner.id, path);
            }
        }
    }
}

/// Of several fields that turn NaN in one call, the index of the likeliest origin. Each is set to NaN before the same
/// call in the previous frame, and the one that spreads to the most fields wins. This only chooses which field to name,
/// so the finding stands if its replays fail.
fn origin(context: &Context, frame: u64, call: &Call, nans: &[(&Actor, Name, Option<&Write>)]) -> Option<usize> {
    /// The most fields that are tried, at one replay each.
    const TRIED: usize = 12;
    let replayer = context.replayer(ORIGIN_SHARE);
    if nans.len() < 2 {
        return None;
    }
    let traced = replayer.trace(frame - 1).ok()?;
    let trial = Trial::new(&replayer, &traced, traced.counterpart(call)?);
    let spread = |write: &Write| Some(new_nans(&trial.with(write, &write.to).ok()?.call).count());
    // `max_by_key` takes the last of equals, so the order is reversed to prefer the first.
    (0..nans.len().min(TRIED)).rev().max_by_key(|nth| nans[*nth].2.and_then(spread))
}

pub fn stores_nan(call: &Call) -> bool {
    new_nans(call).next().is_some()
}

/// The fields that the call turns into NaN or spawns as NaN, the likeliest origin first. Each has its owner, its path,
/// and its write unless it was spawned.
fn new_nans(call: &Call) -> impl Iterator<Item = (&Actor, Name, Option<&Write>)> {
    let mut written: Vec<_> =
        call.writes.iter().filter(|write| nan_in(&write.to).is_some() && nan_in(&write.from).is_none()).collect();
    // A field that is added to has usually caught its NaN from one that is assigned.
    written.sort_by_key(|write| {
        call.reads.iter().any(|read| read.source == Source::Field(write.owner.id, write.path.clone()))
    });
    let written = written
        .into_iter()
        .filter_map(|write| Some((&write.owner, join(&write.path, &nan_in(&write.to)?), Some(write))));
    written.chain(call.lifecycle.iter().filter_map(|life| match life {
        LifecycleEvent::Spawned(actor, state) => Some((actor, nan_in(state)?, None)),
        _ => None,
    }))
}

fn describe(context: &Context, frame: u64, call: &Call, field: &Field, write: Option<&Write>) -> Finding {
    let message = format!("{} stores NaN in {}", call.actor().label(), field.label());
    let mut finding = Finding::new(FindingKind::NotFinite, frame, message);
    finding.involve([call.actor(), &field.owner, &call.task]);
    finding.details.push(format!("In frame {frame}, {} is the first call to store it.", context.title(call)));
    finding.details.extend(write.map(|write| format!("It was {} before.", write.from.brief())));
    finding.advice =
        "guard the arithmetic: dividing 0 by 0, as in normalising a zero distance, is the usual cause".into();
    // Of several lines that assign it, the first that added NaN is to blame.
    let line = write.map_or(call.lines.life, |write| {
        write.amounts().find(|(_, amount)| amount.is_nan()).map_or(write.line, |(line, _)| line)
    });
    finding.field = field.address();
    finding.call_ids = vec![call.id()];
    finding.place = context.place(line, call);
    finding
}
