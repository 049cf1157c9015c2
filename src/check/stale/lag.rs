//! Tells a read that is late from one that is meant to see the old value.

use crate::check::baseline::Traced;
use crate::check::compare;
use crate::check::graph::{Graph, top};
use crate::check::links::Link;
use crate::check::trial::{Effect, Trial};
use crate::sim::{Builtin, Call, Source, Write};

/// Whether the reader would do something else if it had the new value, and nothing shows that it wants the old one.
pub fn lags(graph: &Graph, traced: &Traced, link: Link) -> Option<bool> {
    let (reader, writer) = (traced.calls.get(link.reader)?, traced.calls.get(link.writer)?);
    if writer.builtin() == Some(Builtin::Input) {
        // Input cannot be set as a field can; the reordered frame will tell.
        return Some(true);
    }
    let write = writer.writes.get(link.write)?;
    let trial = Trial::new(traced, reader)?;
    let fresh = trial.with(write, &write.to)?;
    // A kill or a spawn that lands a frame later is no difference, and nor is what comes with it.
    if !matches!(trial.effect(write, &fresh), Effect::Result) {
        return Some(false);
    }
    // What only steers by a slower tier is late by design, and by far more than a frame. What mirrors it comes apart.
    let mirrors = || {
        let follower = compare::differing_write(reader, &fresh.call, |_| true);
        let own = |write: &&Write| follower.as_ref().is_some_and(|follower| follower.field() == write.field());
        reader.writes.iter().chain(&fresh.call.writes).find(own).is_some_and(|write| trial.overwrites(write))
    };
    let on_a_slower_tier = reader.tier.zip(writer.tier).is_some_and(|(own, other)| own != other);
    Some(
        (!on_a_slower_tier || mirrors())
            && !is_taken_back(traced, link)?
            && !is_corrected(traced, link)?
            && !keeps_the_old_value(graph, traced, link, &fresh.call),
    )
}

/// Set, read and then cleared or undone within the frame: the reader has the value that was meant for it.
fn is_taken_back(traced: &Traced, link: Link) -> Option<bool> {
    let write = link.write(&traced.calls);
    let mut earlier = traced.calls[..link.reader].iter().flat_map(|call| &call.writes);
    let Some(set) = earlier.rfind(|other| compare::same_field(other, write)) else { return Some(false) };
    let trial = Trial::new(traced, &traced.calls[link.writer])?;
    Some(trial.overwrites(write) || (compare::alike(&set.from, &write.to) && trial.adjusts(write)))
}

/// Whether a later call puts the write right, as a wall does. One that clears it only ends its chance to be seen.
fn is_corrected(traced: &Traced, link: Link) -> Option<bool> {
    match link.rewrite(&traced.calls).filter(|(_, last)| last.to == link.write(&traced.calls).from) {
        Some((call, last)) => Some(!Trial::new(traced, call)?.overwrites(last)),
        None => Some(false),
    }
}

/// Whether the reader copies the field to another of the same entity, and a call after the writer goes by both: a
/// previous position, kept for interpolation or to undo a move.
fn keeps_the_old_value(graph: &Graph, traced: &Traced, link: Link, fresh: &Call) -> bool {
    const TRIED: usize = 8;
    let write = link.write(&traced.calls);
    let is_the_copy = |copy: &&Write| copy.owner.id == write.owner.id && copy.path != write.path && copy.to == write.to;
    let uses_both = |copy: &Write| {
        let reads =
            |call: &Call, field: &Write| call.reads.iter().any(|read| read.source.covers(field.owner.id, &field.path));
        let later = traced.calls[link.writer..].iter().filter(|call| reads(call, copy) && reads(call, write));
        later.take(TRIED).any(|call| {
            let names_it = call.reads.iter().any(|read| read.source == Source::Field(write.owner.id, top(&write.path)));
            Trial::new(traced, call).is_some_and(|trial| trial.uses(copy) && (names_it || trial.uses(write)))
        })
    };
    // The copy may be wanted only now and then, in other frames than this.
    let names_both = |copy: &Write| {
        let readers = |field: &Write| {
            graph
                .group(&field.owner)
                .into_iter()
                .flat_map(|owner| graph.named_readers(&(owner, top(&field.path))))
                .map(|(group, _)| group)
                .collect::<Vec<_>>()
        };
        let (copier, of_the_field) = (graph.group(fresh.actor()), readers(write));
        top(&copy.path) != top(&write.path)
            && readers(copy).into_iter().any(|group| Some(group) != copier && of_the_field.contains(&group))
    };
    fresh.writes.iter().filter(is_the_copy).any(|copy| names_both(copy) || uses_both(copy))
}
