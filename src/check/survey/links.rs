//! Finds, within one traced frame, which call reads what another writes, and which calls touch the same thing. A *call*
//! is one run of an entity's or a task's code. A read is *stale* if the field is written later in the same frame. The
//! survey of the play uses this to collect suspects, and the `stale-read` test to see what a new order has changed.

use rustc_hash::FxHashMap;

use crate::subject::{Abilities, Actor, Call, Hook, Read, Role, Source, Write};
use crate::value::{EntityId, Name};

/// A read of a field that another entity or task changes in the same frame. The numbers index calls and their parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub reader: usize,
    pub read: usize,
    pub writer: usize,
    pub write: usize,
}

/// The reader, the writer, and the field's owner and path. Unlike a link's indexes, these stay the same when the frame
/// is replayed in another order.
pub type LinkIdentity = (EntityId, EntityId, EntityId, Name);

impl Link {
    pub fn read<'a>(&self, calls: &'a [Call]) -> &'a Read {
        &calls[self.reader].reads[self.read]
    }

    pub fn write<'a>(&self, calls: &'a [Call]) -> &'a Write {
        &calls[self.writer].writes[self.write]
    }

    /// The reading call, the writing call, and its write.
    pub fn parts<'a>(&self, calls: &'a [Call]) -> (&'a Call, &'a Call, &'a Write) {
        (&calls[self.reader], &calls[self.writer], self.write(calls))
    }

    /// Whether the read is known to be of this very field. Otherwise only a replay with the field changed can tell.
    pub fn is_exact(&self, calls: &[Call]) -> bool {
        matches!(&self.read(calls).source, Source::Field(_, field) if *field == self.write(calls).path)
    }

    pub fn identity(&self, calls: &[Call]) -> LinkIdentity {
        let write = self.write(calls);
        (calls[self.reader].actor().id, calls[self.writer].actor().id, write.owner.id, write.path.clone())
    }

    /// Whether a system in a fixed step reads what a per-frame system writes in a frame in which a button changes. That
    /// is how input reaches a fixed step in an engine that does not hand it over itself.
    pub fn relays_input(&self, calls: &[Call], abilities: Abilities) -> bool {
        let has_a_press =
            |call: &Call| call.role == Role::Input && call.writes.iter().any(|write| write.amount().is_none());
        !abilities.entities_have_code
            && calls[self.reader].step.is_some()
            && calls[self.writer].step.is_none()
            && calls.first().is_some_and(has_a_press)
    }

    /// Whether the reader is a frame or a step late for the write, in a way that order could change.
    pub fn is_stale(&self, calls: &[Call]) -> bool {
        let (reader, writer, write) = self.parts(calls);
        self.reader < self.writer && same_step_or_frame(reader, writer) && reader.write_to_same(write).is_none()
    }
}

/// How many of an entity's writes on either side of a call are looked at, so that a field which thousands of calls
/// share costs linear time.
const NEAREST: usize = 24;

/// All writes as the owner's key, the call's index and the write's index, sorted so that they can be searched.
fn writes_by_owner(calls: &[Call]) -> Vec<(u64, u32, u32)> {
    let mut writes = Vec::new();
    for call in calls {
        writes.extend((0..).zip(&call.writes).map(|(nth, write)| (write.owner.id.key, call.index as u32, nth)));
    }
    writes.sort_unstable();
    writes
}

fn owner(source: &Source) -> Option<EntityId> {
    if let Source::Field(id, _) | Source::Whole(id) = source { Some(*id) } else { None }
}

/// Links each read to the nearest earlier and the last later write of each field that it covers. If that last write
/// undoes another, as when a flag is raised and cleared, the undone write is linked too.
pub fn links(calls: &[Call]) -> Vec<Link> {
    let has_foreign_writes = calls.iter().any(Call::writes_to_others);
    // The built-in `render` reads everything, but matters only if something changes after it.
    let last_write = calls.iter().rposition(|call| !call.writes.is_empty() && call.hook != Hook::Destroy);
    let mut writes = None;
    let mut links = Vec::new();
    let matters =
        |call: &&Call| call.role != Role::Render || !call.task.kind.is_empty() || Some(call.index) < last_write;
    for call in calls.iter().filter(matters) {
        for (nth, read) in call.reads.iter().enumerate().filter(|(_, read)| !read.buffered) {
            let Some(id) = owner(&read.source).filter(|id| has_foreign_writes || *id != call.actor().id) else {
                continue;
            };
            let writes = writes.get_or_insert_with(|| writes_by_owner(calls));
            let middle = writes.partition_point(|write| *write < (id.key, call.index as u32, 0));
            let earlier = writes[..middle].iter().rev().take_while(|write| write.0 == id.key).take(NEAREST);
            let later = writes[middle..].iter().take_while(|write| write.0 == id.key).take(NEAREST);
            let later: Vec<_> = later.filter(|write| same_step_or_frame(call, &calls[write.1 as usize])).collect();
            for side in [&mut { earlier } as &mut dyn Iterator<Item = _>, &mut later.into_iter().rev()] {
                let first = links.len();
                for &(_, writer, write) in side {
                    let link = Link { reader: call.index, read: nth, writer: writer as usize, write: write as usize };
                    let path = &link.write(calls).path;
                    let is_new = || {
                        let mut known = links[first..].iter().filter(|other: &&Link| other.write(calls).path == *path);
                        known.next().is_none_or(|last| {
                            last.writer > link.writer
                                && link.writer > call.index
                                && last.write(calls).to == link.write(calls).from
                                && known.next().is_none()
                        })
                    };
                    if calls[link.writer].actor().id != call.actor().id && read.source.covers(id, path) && is_new() {
                        links.push(link);
                    }
                }
            }
        }
    }
    links
}

/// Whether a change of order could put the writer first: it is no `destroy`, and not in another fixed step.
fn same_step_or_frame(reader: &Call, writer: &Call) -> bool {
    writer.hook != Hook::Destroy && reader.step.zip(writer.step).is_none_or(|(a, b)| a == b)
}

/// The other entities of its own kind that an entity's call kills.
pub fn killed_of_its_kind(call: &Call) -> impl Iterator<Item = EntityId> {
    let is_kin = |victim: &&Actor| {
        call.entity.as_ref().is_some_and(|killer| victim.kind == killer.kind && victim.id != killer.id)
    };
    call.killed().filter(is_kin).map(|victim| victim.id)
}

/// The writes by which a call takes a number of another entity, such as its health, down to 0.
pub fn lethal_writes(call: &Call) -> impl Iterator<Item = &Write> {
    let is_lethal = |write: &&Write| write.from.number() > Some(0.0) && write.to.number().is_some_and(|to| to <= 0.0);
    call.writes.iter().filter(is_lethal).filter(|write| write.owner.id != call.actor().id)
}

/// Pairs of calls, earlier first, that write one field, or where one looks for what the other kills or
/// what the other, a task, spawns.
pub fn clashes(calls: &[Call]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    if calls.iter().any(Call::writes_to_others) {
        let mut last: FxHashMap<(EntityId, &str), usize> = FxHashMap::default();
        for call in calls {
            for write in &call.writes {
                if let Some(earlier) = last.insert((write.owner.id, &write.path), call.index) {
                    pairs.push((earlier, call.index));
                }
            }
        }
    }
    let mut changers: FxHashMap<Source, usize> = FxHashMap::default();
    for call in calls {
        if !changers.is_empty() {
            pairs.extend(call.reads.iter().filter_map(|read| Some((*changers.get(&read.source)?, call.index))));
        }
        for actor in call.killed().chain(call.spawned().filter(|_| call.entity.is_none())) {
            changers.insert(Source::Alive(actor.id), call.index);
            changers.insert(Source::Members(actor.kind.clone()), call.index);
        }
    }
    pairs
}
