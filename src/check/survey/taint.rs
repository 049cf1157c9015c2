//! Tracks which state a fault may have spread to. If the player's position becomes NaN, so does that of the camera
//! which follows it, but only the first is a bug. The tests for NaN and for determinism therefore mark such fields as
//! *tainted*, and do not blame a call (one run of an entity's or a task's code) that reads one.

use rustc_hash::FxHashSet;

use crate::check::replay::{WHOLE, top};
use crate::subject::{Call, Source};
use crate::value::EntityId;

/// The tainted state, in each form in which a trace may record a read of it.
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

    /// Taints all that the call changes. It also taints reads of the caller's whole state, which may hold more than the
    /// trace shows.
    pub fn spread(&mut self, call: &Call) {
        self.add(call.actor().id, WHOLE);
        call.writes.iter().for_each(|write| self.add(write.owner.id, &write.path));
        for actor in call.spawned().chain(call.killed()) {
            self.0.extend([Source::Whole(actor.id), Source::Alive(actor.id), Source::Members(actor.kind.clone())]);
        }
    }
}
