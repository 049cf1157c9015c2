//! Tracks which state a fault may have spread to. The tests for NaN and for determinism use it to report only the call
//! where a fault begins, and not every call that reads its result.

use rustc_hash::FxHashSet;

use crate::check::replay::top;
use crate::subject::{Call, Source};
use crate::value::EntityId;

/// The set of things whose reader may be affected by the fault.
#[derive(Default)]
pub struct Taint(FxHashSet<Source>);

impl Taint {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the call reads anything tainted.
    pub fn reaches(&self, call: &Call) -> bool {
        !self.is_empty() && call.reads.iter().any(|read| self.0.contains(&read.source))
    }

    /// Taints the top-level field of `owner` that holds `path`.
    pub fn add(&mut self, owner: EntityId, path: &str) {
        self.0.extend([Source::Field(owner, top(path)), Source::Whole(owner)]);
    }

    /// Taints all that the call changes, and its own state, which may hold more than the trace shows.
    pub fn spread(&mut self, call: &Call) {
        self.add(call.actor().id, "");
        call.writes.iter().for_each(|write| self.add(write.owner.id, &write.path));
        for actor in call.spawned().chain(call.killed()) {
            self.0.extend([Source::Whole(actor.id), Source::Alive(actor.id), Source::Members(actor.kind.clone())]);
        }
    }
}
