//! Finds the calls of one traced frame whose order may matter, because one reads what another writes or both change the
//! same thing. A *call* is one run of an entity's hook or of a task, such as a Bevy system, with a record of its reads
//! and writes.
//!
//! If a camera reads `player.x` and the player then moves, the two form a `Link`, and the read is *stale*: the camera
//! lags by a frame. Nothing here proves a bug. The survey collects these pairs from every frame that it traces, for the
//! tests to replay in another order, and the `stale-read` test looks again to see what the new order has changed.

use rustc_hash::FxHashMap;

use crate::subject::{Abilities, Actor, Call, Hook, Read, Role, Source, Write};
use crate::value::{EntityId, Name};

/// A read of a field that another entity or task writes in the same frame. `reader` and `writer` are indexes into the
/// frame's calls, `read` into the reader's reads, and `write` into the writer's writes.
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

    /// Whether the read is known to be of this very field. If the reader borrowed a whole entity or struct, only a
    /// replay with the field changed can tell whether it uses it.
    pub fn is_exact(&self, calls: &[Call]) -> bool {
        matches!(&self.read(calls).source, Source::Field(_, field) if *field == self.write(calls).path)
    }

    pub fn identity(&self, calls: &[Call]) -> LinkIdentity {
        let write = self.write(calls);
        (calls[self.reader].actor().id, calls[self.writer].actor().id, write.owner.id, write.path.clone())
    }

    /// Whether this may be a button press on its way to a fixed step: a button changes in this frame, and a fixed-step
    /// system reads what a per-frame system writes. Games made of systems, as in Bevy, pass input on in that way.
    pub fn relays_input(&self, calls: &[Call], abilities: Abilities) -> bool {
        // An axis is a number, so a write to it has an amount, whereas a write to a button has none.
        let is_button = |write: &Write| write.amount().is_none();
        let has_a_press = |call: &Call| call.role == Role::Input && call.writes.iter().any(is_button);
        !abilities.entities_have_code
            && calls[self.reader].step.is_some()
            && calls[self.writer].step.is_none()
            && calls.first().is_some_and(has_a_press)
    }

    /// Whether the read comes before the write, and another order could change that. A reader that writes the field too
    /// is taking turns with the writer, which does not count.
    pub fn is_stale(&self, calls: &[Call]) -> bool {
        let (reader, writer, write) = self.parts(calls);
        self.reader < self.writer && same_step_or_frame(reader, writer) && reader.write_to_same(write).is_none()
    }
}

/// How many writes to an entity are searched before a read, and how many after it. Without a limit, a field that
/// thousands of calls share would cost quadratic time.
const NEAREST: usize = 24;

/// Every write as (its owner's key, the call's index, its index in that call), sorted for binary search.
fn writes_by_owner(calls: &[Call]) -> Vec<(u64, u32, u32)> {
    let mut writes = Vec::new();
    for call in calls {
        writes.extend((0..).zip(&call.writes).map(|(nth, write)| (write.owner.id.key, call.index as u32, nth)));
    }
    writes.sort_unstable();
    writes
}

/// Links each read to the writes that others make to each field that it may have seen: the last write before the read,
/// and the last one after it. Only the `NEAREST` writes on each side are searched, so the latter need not be the
/// frame's last. If it undoes another write after the read, as when a flag is raised and cleared, that one is linked
/// too.
pub fn links(calls: &[Call]) -> Vec<Link> {
    let has_foreign_writes = calls.iter().any(Call::writes_to_others);
    let last_write = calls.iter().rposition(|call| !call.writes.is_empty() && call.hook != Hook::Destroy);
    // The built-in `render` task, which has no kind, reads everything. It matters only if something is written after
    // it.
    let is_builtin_render = |call: &Call| call.role == Role::Render && call.task.kind.is_empty();
    let mut writes = None;
    let mut links = Vec::new();
    for call in calls.iter().filter(|call| !is_builtin_render(call) || Some(call.index) < last_write) {
        // A buffered read sees a copy from before the entities were updated, whatever their order.
        for (nth, read) in call.reads.iter().enumerate().filter(|(_, read)| !read.buffered) {
            let id = match read.source {
                // A read of the caller's own state can have a link only if some call writes to another's state.
                Source::Field(id, _) | Source::Whole(id) if has_foreign_writes || id != call.actor().id => id,
                _ => continue,
            };
            let writes = writes.get_or_insert_with(|| writes_by_owner(calls));
            let middle = writes.partition_point(|write| *write < (id.key, call.index as u32, 0));
            let earlier = writes[..middle].iter().rev().take_while(|(owner, ..)| *owner == id.key).take(NEAREST);
            let later = writes[middle..].iter().take_while(|(owner, ..)| *owner == id.key).take(NEAREST);
            let later: Vec<_> = later.filter(|(_, by, _)| same_step_or_frame(call, &calls[*by as usize])).collect();
            // Each side is walked backwards in time, so the first write that is met for a field is its last on that
            // side.
            for side in [&mut { earlier } as &mut dyn Iterator<Item = _>, &mut later.into_iter().rev()] {
                let side_start = links.len();
                for &(_, writer, write) in side {
                    let link = Link { reader: call.index, read: nth, writer: writer as usize, write: write as usize };
                    if calls[link.writer].actor().id != call.actor().id
                        && read.source.covers(id, &link.write(calls).path)
                        && is_last_or_undone(link, &links[side_start..], calls)
                    {
                        links.push(link);
                    }
                }
            }
        }
    }
    links
}

/// Whether to keep `link`, given those already `linked` on its side of the read, latest first. A field gets one link to
/// its last write, and after the read at most one more, to a write that the last one undoes.
fn is_last_or_undone(link: Link, linked: &[Link], calls: &[Call]) -> bool {
    let write = link.write(calls);
    let mut same_field = linked.iter().filter(|other| other.write(calls).path == write.path);
    let Some(last) = same_field.next() else { return true };
    let is_undone = last.writer > link.writer && last.write(calls).to == write.from;
    link.writer > link.reader && is_undone && same_field.next().is_none()
}

/// Whether a change of order could put the writer first. It cannot move a call to another fixed step, or move a
/// `destroy` hook, which runs after all tasks.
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

/// The writes by which a call reduces another entity's numeric field, such as its health, from above 0 to 0 or less.
pub fn lethal_writes(call: &Call) -> impl Iterator<Item = &Write> {
    let is_lethal = |write: &&Write| write.from.number() > Some(0.0) && write.to.number().is_some_and(|to| to <= 0.0);
    call.writes.iter().filter(is_lethal).filter(|write| write.owner.id != call.actor().id)
}

/// The indexes, earlier first, of pairs of calls that conflict in ways that `links` does not cover: both write one
/// field, or the later looks for an entity or a kind that the earlier has killed or, if it is a task, spawned.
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
    let mut changed_by: FxHashMap<Source, usize> = FxHashMap::default();
    for call in calls {
        if !changed_by.is_empty() {
            pairs.extend(call.reads.iter().filter_map(|read| Some((*changed_by.get(&read.source)?, call.index))));
        }
        for actor in call.killed().chain(call.spawned().filter(|_| call.entity.is_none())) {
            changed_by.insert(Source::Alive(actor.id), call.index);
            changed_by.insert(Source::Members(actor.kind.clone()), call.index);
        }
    }
    pairs
}
