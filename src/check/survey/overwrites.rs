//! Collects writes to a numeric field that follow other code's write with no known read between them. The survey, which
//! is the one traced replay of the whole play, feeds it each frame, and the `lost-write` test takes its suspects from
//! here. A *site* is a piece of code: one hook of one kind of entity, or one task.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::graph::Site;
use super::samples::Samples;
use crate::check::replay::top;
use crate::subject::{Call, Source};
use crate::value::{EntityId, Name};

/// How many frames apart the two writes may be. A slow tier's call comes within this.
const REACH: u64 = 40;

/// A field's owner and its path.
type OverwrittenField = (EntityId, Name);

/// A frame and a call's index in it.
type OverwriteMoment = (u64, usize);

/// The latest write to a field.
struct Last {
    at: OverwriteMoment,
    site: Site,
    actor: EntityId,
    read_since: bool,
    /// More than one piece of code writes the field.
    contested: bool,
}

/// A suspected lost write: `field` is written at `change`, and written again by another at `loss`.
pub struct Overwrite {
    pub field: OverwrittenField,
    pub change: OverwriteMoment,
    pub loss: OverwriteMoment,
}

/// How the writes of one site to one field have fared.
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
    last: FxHashMap<OverwrittenField, Last>,
    /// The counts for each field that has several writers, and each of those.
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
        // Fields that are long dead would otherwise pile up over a long recording.
        if frame.is_multiple_of(10 * REACH) {
            self.last.retain(|_, last| last.contested || last.at.0 + REACH >= frame);
        }
    }

    /// Records one write, and a suspect if it replaces another's recent write that nobody has read.
    fn note(&mut self, at: OverwriteMoment, site: Site, actor: EntityId, field: OverwrittenField) {
        let new = Last { at, site, actor, read_since: false, contested: false };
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
        *last = Last { contested: last.contested || is_another, ..new };
        if last.contested {
            let counts = self.counts.entry((field, site)).or_default();
            counts.frames += usize::from(counts.last_frame != at.0);
            counts.last_frame = at.0;
        }
    }
}
