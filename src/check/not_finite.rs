//! `not-finite`: the first call that stores NaN. Everything after it is an effect.

use rustc_hash::FxHashSet;

use super::graph::top;
use super::{Finding, allow, trial};
use crate::scene::{Allow, FindingKind};
use crate::sim::{Call, Life, Party, Source, World, Write};
use crate::value::{EntityId, Name, Value, join};

/// The path within `value` of its first NaN.
fn nan_in(value: &Value) -> Option<Name> {
    if let Some(n) = value.number() {
        return n.is_nan().then(Name::default);
    }
    value.children().find_map(|(label, part)| Some(join(&label, &nan_in(part)?)))
}

#[derive(Default)]
pub struct Watch {
    /// At most one that is allowed, and then one that is not.
    pub found: Vec<Finding>,
    /// The reads that may meet an allowed NaN, or one that came of it.
    tainted: FxHashSet<Source>,
}

impl Watch {
    /// Notes this frame's first new NaN, unless one that is not allowed is known already.
    pub fn frame(&mut self, frame: u64, calls: &[Call], world: &World, allows: &[Allow]) {
        if self.found.last().is_some_and(|finding| !allow::covers_finding(allows, finding)) {
            return;
        }
        for call in calls {
            let is_effect =
                !self.tainted.is_empty() && call.reads.iter().any(|read| self.tainted.contains(&read.source));
            for (owner, path, write) in new_nans(call) {
                self.taint(owner.id, &path);
                if is_effect {
                    continue;
                }
                let mut finding = describe(frame, call, owner, &path);
                finding.place = write.and_then(|write| world.place(write.line?));
                finding.details.extend(write.map(|write| format!("It was {} before.", write.from.brief())));
                let allowed = allow::covers_finding(allows, &finding);
                if !allowed || self.found.is_empty() {
                    self.found.push(finding);
                }
                if !allowed {
                    return;
                }
            }
        }
    }

    fn taint(&mut self, owner: EntityId, path: &str) {
        self.tainted.extend([Source::Field(owner, top(path)), Source::Whole(owner)]);
    }
}

/// The fields that the call turns into NaN, or spawns as NaN; the likeliest origin first.
fn new_nans(call: &Call) -> impl Iterator<Item = (&Party, Name, Option<&Write>)> {
    let mut written: Vec<_> =
        call.writes.iter().filter(|write| nan_in(&write.to).is_some() && nan_in(&write.from).is_none()).collect();
    // A field that is added to has usually caught its NaN from one that is assigned.
    written.sort_by_key(|write| {
        call.reads.iter().any(|read| read.source == Source::Field(write.owner.id, write.path.clone()))
    });
    let written = written
        .into_iter()
        .filter_map(|write| Some((&write.owner, join(&write.path, &nan_in(&write.to)?), Some(write))));
    written.chain(call.lives.iter().filter_map(|life| match life {
        Life::Spawned(party, state) => Some((party, nan_in(state)?, None)),
        _ => None,
    }))
}

fn describe(frame: u64, call: &Call, owner: &Party, path: &str) -> Finding {
    let field = join(&owner.name, path);
    let mut finding =
        Finding::new(FindingKind::NotFinite, frame, format!("`{}` stores NaN in `{field}`", call.actor().name));
    finding.involve([call.actor(), owner, &call.task]);
    finding.details.push(format!("In frame {frame}, {} is the first call to store it.", trial::full_title(call)));
    finding.advice =
        "guard the arithmetic: dividing 0 by 0, as in normalising a zero distance, is the usual cause".into();
    (finding.field, finding.calls) = (Some(field), vec![call.index]);
    finding
}
