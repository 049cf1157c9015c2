//! Collects suspects for the `lost-write` test: changes to a numeric field that other code overwrites with no known
//! read in between, such as a knockback to `vx` that the player's controller then sets outright. The survey (the traced
//! replay that collects suspected bugs) feeds it each frame.
//!
//! A *site* is a piece of code: one hook of one kind of entity, or one task. Only a read that names the field counts
//! here, and the test rules out other reads by replay.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::graph::Site;
use super::samples::Samples;
use crate::check::replay::top;
use crate::subject::{Call, Source};
use crate::value::{EntityId, Name};

/// How many frames apart the two writes may be. It allows for entities that are updated only a few times a second.
const REACH: u64 = 40;

/// A field's owner and its path.
type OverwrittenField = (EntityId, Name);

/// A frame's number, and the index of a call in that frame.
type CallPosition = (u64, usize);

/// The latest write to a field.
struct LastWrite {
    at: CallPosition,
    site: Site,
    actor: EntityId,
    read_since: bool,
    /// Whether more than one site or entity has written the field.
    contested: bool,
}

/// A suspected lost write: one call writes `field` at `change`, and another overwrites it at `loss`.
pub struct Overwrite {
    pub field: OverwrittenField,
    pub change: CallPosition,
    pub loss: CallPosition,
}

/// How often one site has written one field, and how often that was overwritten unread.
#[derive(Clone, Copy, Default)]
pub struct WriteCounts {
    /// The number of frames in which it wrote.
    pub frames: usize,
    last_frame: u64,
    pub overwritten: usize,
}

/// The suspected lost writes so far, and how often they happen.
#[derive(Default)]
pub struct Overwrites {
    last: FxHashMap<OverwrittenField, LastWrite>,
    /// The counts for each writer of each field that has several.
    pub counts: FxHashMap<(OverwrittenField, Site), WriteCounts>,
    /// Examples by the site that changes, the site that overwrites, and the top-level field.
    pub examples: BTreeMap<(Site, Site, Name), Samples<Overwrite>>,
}

impl Overwrites {
    /// Takes in the calls of one frame.
    pub fn frame(&mut self, frame: u64, calls: &[Call], site_of: impl Fn(&Call) -> Site) {
        for call in calls {
            for read in &call.reads {
                if let Source::Field(id, name) = &read.source
                    && let Some(last) = self.last.get_mut(&(*id, name.clone()))
                {
                    last.read_since = true;
                }
            }
            for write in call.writes.iter().filter(|write| write.to.number().is_some()) {
                let field = (write.owner.id, write.path.clone());
                if call.is_the_engines() {
                    // The engine may have taken the value into state of its own first, which no trace shows.
                    self.last.remove(&field);
                } else {
                    self.note((frame, call.index), site_of(call), call.actor().id, field);
                }
            }
        }
        // The fields of dead entities would otherwise pile up over a long recording.
        if frame.is_multiple_of(10 * REACH) {
            self.last.retain(|_, last| last.contested || last.at.0 + REACH >= frame);
        }
    }

    /// Records one write, and a suspect if it replaces another's recent write that nobody has read.
    fn note(&mut self, at: CallPosition, site: Site, actor: EntityId, field: OverwrittenField) {
        let new = LastWrite { at, site, actor, read_since: false, contested: false };
        let Some(last) = self.last.get_mut(&field) else {
            self.last.insert(field, new);
            return;
        };
        let is_another = last.site != site || last.actor != actor;
        if is_another && !last.read_since && last.at.0 + REACH >= at.0 {
            let first = WriteCounts { frames: 1, last_frame: last.at.0, overwritten: 0 };
            self.counts.entry((field.clone(), last.site)).or_insert(first).overwritten += 1;
            let example = || Overwrite { field: field.clone(), change: last.at, loss: at };
            self.examples.entry((last.site, site, top(&field.1))).or_default().offer(last.at.0, example);
        }
        *last = LastWrite { contested: last.contested || is_another, ..new };
        if last.contested {
            let counts = self.counts.entry((field, site)).or_default();
            counts.frames += usize::from(counts.last_frame != at.0);
            counts.last_frame = at.0;
        }
    }
}
