//! Finds, within one traced frame, which call reads what another writes, and which calls touch the same thing. The
//! survey uses this to collect suspects, and the `stale-read` test to see what a new order has changed.

use rustc_hash::FxHashMap;

use crate::subject::{Abilities, Call, Hook, Life, Read, Role, Source, Write};
use crate::value::{EntityId, Name};

/// A read of a field that another entity or task changes in the same frame. The numbers index calls and their parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub reader: usize,
    pub read: usize,
    pub writer: usize,
    pub write: usize,
}

impl Link {
    pub fn read<'a>(&self, calls: &'a [Call]) -> &'a Read {
        &calls[self.reader].reads[self.read]
    }

    pub fn write<'a>(&self, calls: &'a [Call]) -> &'a Write {
        &calls[self.writer].writes[self.write]
    }

    /// The read is known to be of this very field. Otherwise only a replay with the field changed can tell.
    pub fn is_exact(&self, calls: &[Call]) -> bool {
        matches!(&self.read(calls).source, Source::Field(_, field) if *field == self.write(calls).path)
    }

    /// The reader, the writer, and the field's owner and path. Unlike the indexes, these stay the same when the frame
    /// is replayed in another order.
    pub fn identity(&self, calls: &[Call]) -> (EntityId, EntityId, EntityId, Name) {
        let write = self.write(calls);
        (calls[self.reader].actor().id, calls[self.writer].actor().id, write.owner.id, write.path.clone())
    }

    /// Whether a system in a fixed step reads what a per-frame system writes in a frame in which a button changes. That
    /// is how input reaches a fixed step in an engine that does not hand it over itself.
    pub fn relays_input(&self, calls: &[Call], abilities: Abilities) -> bool {
        let has_a_press =
            |call: &Call| call.role == Role::Input && call.writes.iter().any(|own| own.amount().is_none());
        !abilities.entities_have_code
            && calls[self.reader].step.is_some()
            && calls[self.writer].step.is_none()
            && calls.first().is_some_and(has_a_press)
    }

    /// Whether the reader is a frame or a step late for the write, in a way that order could change.
    pub fn is_stale(&self, calls: &[Call]) -> bool {
        let (reader, writer, write) = (&calls[self.reader], &calls[self.writer], self.write(calls));
        let in_a_later_step = reader.step.zip(writer.step).is_some_and(|(read, written)| read != written);
        self.reader < self.writer
            && writer.hook != Hook::Destroy
            && !in_a_later_step
            && reader.write_to(write.owner.id, &write.path).is_none()
    }
}

/// How many of an entity's writes on either side of a call are looked at, so that a field which thousands of calls
/// share costs linear time.
const NEAREST: usize = 24;

/// All writes as the owner's key, the call's index and the write's index, sorted so that they can be searched.
fn writes_by_owner(calls: &[Call]) -> Vec<(u64, u32, u32)> {
    let each = calls
        .iter()
        .flat_map(|call| (0..).zip(&call.writes).map(|(nth, write)| (write.owner.id.key, call.index as u32, nth)));
    let mut writes: Vec<(u64, u32, u32)> = each.collect();
    writes.sort_unstable();
    writes
}

fn owner(source: &Source) -> Option<EntityId> {
    if let Source::Field(id, _) | Source::Whole(id) = source { Some(*id) } else { None }
}

/// Links each read to the nearest earlier and the last later write of each field that it covers. If that last write
/// undoes another, as when a flag is raised and cleared, the undone write is linked too.
pub fn links(calls: &[Call]) -> Vec<Link> {
    let has_foreign_writes = calls.iter().any(|call| call.writes.iter().any(|write| write.owner.id != call.actor().id));
    // The built-in `render` reads everything, but matters only if something changes after it.
    let last_write = calls.iter().rposition(|call| !call.writes.is_empty() && call.hook != Hook::Destroy);
    let mut writes = None;
    let mut links = Vec::new();
    for call in calls
        .iter()
        .filter(|call| call.role != Role::Render || !call.task.kind.is_empty() || Some(call.index) < last_write)
    {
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
pub fn kin_killed(call: &Call) -> impl Iterator<Item = EntityId> {
    call.lives.iter().filter_map(|life| match (life, &call.entity) {
        (Life::Killed(actor), Some(own)) if actor.kind == own.kind && actor.id != own.id => Some(actor.id),
        _ => None,
    })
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
    if calls.iter().any(|call| call.writes.iter().any(|write| write.owner.id != call.actor().id)) {
        let mut last: FxHashMap<(EntityId, &str), usize> = FxHashMap::default();
        for call in calls {
            pairs.extend(
                call.writes
                    .iter()
                    .filter_map(|write| Some((last.insert((write.owner.id, &write.path), call.index)?, call.index))),
            );
        }
    }
    let mut changers: FxHashMap<Source, usize> = FxHashMap::default();
    for call in calls {
        if !changers.is_empty() {
            pairs.extend(call.reads.iter().filter_map(|read| Some((*changers.get(&read.source)?, call.index))));
        }
        for life in &call.lives {
            let actor = match life {
                Life::Killed(actor) => actor,
                Life::Spawned(actor, _) if call.entity.is_none() => actor,
                Life::Spawned(..) | Life::Controlled(_) => continue,
            };
            changers.extend(
                [Source::Alive(actor.id), Source::Members(actor.kind.clone())].map(|source| (source, call.index)),
            );
        }
    }
    pairs
}
