//! Recognises feedback loops, in which some read has to be stale whatever the order. A read is *stale* if a later call
//! of the frame writes its field. If a paddle follows the ball and the ball bounces off the paddle, one of them must
//! see the other's old position, so the `stale-read` test does not report it.
//!
//! A `Link` is the suspected read and write. The `Graph` says which *groups* (kinds of entity, and tasks) read and
//! write which *slots* (a group and one of its top-level fields) anywhere in the recorded play. A `Trial` replays one
//! call with a field changed, to see whether it uses that field.

use crate::check::replay::{ALIVE, Replayer, Traced, Trial, WHOLE, top};
use crate::check::report::{Replayed, any_of};
use crate::check::survey::links::Link;
use crate::check::survey::{Graph, Group, Survey};
use crate::subject::{Call, Change, Role, TraceLevel, Write};

/// Whether the reader acts back on the writer at any time in the run. A ball may look at a paddle only now and
/// then, so the frame at hand is not enough to go by.
pub fn is_a_loop(replayer: &Replayer, survey: &Survey, traced: &Traced, link: Link) -> Replayed<bool> {
    let graph = &survey.graph;
    let (reader, writer, write) = link.parts(&traced.calls);
    let groups = [reader.actor(), writer.actor(), &write.owner].map(|actor| graph.group(actor));
    let [Some(reading), Some(writing), Some(owner)] = groups else { return Ok(false) };
    // Within one kind, the graph cannot tell which entity reads which, so only reordering can show a loop.
    Ok(reading != writing
        && (reads_by_name(graph, writing, reading)
            || closes_through_a_spawn(graph, reading, writing, owner)
            || borrows_and_uses(replayer, survey, writer, reader)?))
}

/// Whether the engine does something else when `reader` is left out. The reader then feeds the engine, as steering
/// feeds physics, and moving it would only make the engine late in its place.
pub fn feeds_the_engine(replayer: &Replayer, traced: &Traced, reader: &Call) -> Replayed<bool> {
    /// A change of speed shows in a position within this many frames.
    const FRAMES: usize = 4;
    let writes = |changes: &[Change]| -> Replayed<Vec<Write>> {
        let mut run = replayer.run(traced.frame - 1, None)?;
        let mut writes = Vec::new();
        for _ in 0..FRAMES {
            let calls = run.step(None, changes, TraceLevel::Order)?.calls;
            writes.extend(calls.into_iter().filter(|call| call.role == Role::Engine).flat_map(|call| call.writes));
        }
        // The engine also derives positions from what the reader has moved, and that feeds nothing.
        let is_derived = |write: &Write| {
            let drawing = traced.calls.iter().filter(|call| call.role == Role::Render);
            drawing.flat_map(|call| &call.writes).any(|drawn| top(&drawn.path) == top(&write.path))
        };
        writes.retain(|write| !is_derived(write));
        Ok(writes)
    };
    Ok(writes(&[])? != writes(&[Change::Skip(reader.actor().id)])?)
}

/// Whether `reader`'s code names a field that `writer` changes. A field that `reader` writes too does not count, since
/// it may only be adding to it.
fn reads_by_name(graph: &Graph, reader: Group, writer: Group) -> bool {
    // A script reads a nested struct whole, so only a replay can say which part it uses.
    let is_flat = |slot: &&_| !graph.nested.contains(*slot);
    // A state that is a single number is written as `WHOLE`, and code that borrows it need not use it.
    graph.written_by(writer).filter(is_flat).filter(|slot| slot.1 != ALIVE && slot.1 != WHOLE).any(|slot| {
        graph.named_readers(slot).any(|(group, _)| group == reader)
            && graph.writers_of(slot).all(|site| site.0 != reader)
    })
}

/// Whether something that `reader` spawns acts on `owner`, as when a tower aims at a target and its bullets then hit
/// it. A spawned entity joins the end of the list, and is a frame late in any order, so this is a loop too.
fn closes_through_a_spawn(graph: &Graph, reader: Group, writer: Group, owner: Group) -> bool {
    graph.offspring(reader).into_iter().any(|child| {
        let is_read_by_the_writer = |slot| graph.readers_of(slot).any(|(group, _)| group == writer);
        let hits = || graph.written_by(child).any(|slot| slot.0 == owner && is_read_by_the_writer(slot));
        child != owner && (graph.kills.contains(&(child, owner)) || hits())
    })
}

/// Whether the writer uses anything that the reader writes, where the trace does not show reads by field. It replays
/// some of the writer's calls, the rare ones too, with those fields changed.
fn borrows_and_uses(replayer: &Replayer, survey: &Survey, writer: &Call, reader: &Call) -> Replayed<bool> {
    /// The most calls that are tried, and the most fields for each. Every combination takes several replays.
    const TRIED: usize = 12;
    let Some(behaviours) = survey.graph.site(writer).and_then(|site| survey.calls.get(&site)) else {
        return Ok(false);
    };
    any_of(behaviours.pick(TRIED), |(frame, index)| {
        let traced = replayer.trace(*frame)?;
        let call = traced.call(*index)?;
        let may_read = |write: &&Write| {
            call.reads.iter().any(|read| !read.buffered && read.source.covers(write.owner.id, &write.path))
        };
        let trial = Trial::new(replayer, &traced, call);
        any_of(reader.writes.iter().filter(may_read).take(TRIED), |field| trial.uses(field))
    })
}
