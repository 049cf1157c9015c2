//! Decides whether a read of an old value is a bug. A camera that trails the player is one. Code that saves the
//! previous position for interpolation is meant to see the old value, and a menu that notices a change of mode a frame
//! late harms nobody. The `stale-read` test asks this of each suspect before it searches for a better order.
//! `Err(Cleared)` means that it is no bug.
//!
//! A suspect is a `Link`: a *reader* reads a field that a *writer* changes later in the same frame. A `Trial` replays
//! the reader with the value that it would have seen after the writer, and `fresh` is the call that it then makes. A
//! write is *unseen* if the engine knows that it was made but not its value, as for a Bevy component without `Reflect`.

use super::rare_change;
use crate::check::replay::{Effect, Replayer, Traced, Trial, compare, top};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Halt, Replayed, Tested, any_of};
use crate::check::survey::Graph;
use crate::check::survey::links::Link;
use crate::subject::{Actor, Call, Problem, Role, Shape, Source, TraceLevel, Write};
use crate::value::Value;

/// How a stale read shows.
#[derive(Clone)]
pub enum Lag {
    /// The field keeps changing, or is input, and the reader is always a frame behind.
    Behind,
    /// The reader never sees the change, because this actor puts the field back before the reader looks again.
    Missed(Actor),
    /// The reader gets a message in the next frame.
    Message,
    /// The field changes only now and then, and the reader acts on the old value and does not look again.
    Permanent,
    /// The field changes only now and then, and the change reaches these readers one after the other, each a frame
    /// late.
    Chain(Vec<Actor>),
}

/// Says how the linked read is late, or clears it. The reader is replayed with the value that it would have seen after
/// the write.
pub fn lag(replayer: &Replayer, graph: &Graph, traced: &Traced, link: Link) -> Tested<Lag> {
    let (reader, writer, write) = link.parts(&traced.calls);
    if writer.role == Role::Input {
        // Input cannot be set as a field can; the reordered frame will tell.
        return Ok(Lag::Behind);
    }
    let trial = Trial::new(replayer, traced, reader);
    let relays_input = link.relays_input(&traced.calls, replayer.abilities);
    if write.is_message() {
        return Ok(Lag::Message);
    } else if write.is_unseen() {
        return lags_unseen(replayer, traced, link, relays_input).map(|()| Lag::Behind);
    }
    let seen = trial.before(write)?.ok_or(Cleared)?;
    let fresh = trial.with(write, &write.to)?;
    let effect = trial.effect(write, None, &fresh);
    if effect == Effect::None {
        return Err(Cleared);
    }
    if let Some((frame, clearer)) = undoing(replayer, traced, link, &seen)? {
        // The change is missed only if the field is reset outright, and not just corrected, as a move is by a wall. And
        // if the value that the reader saw was set for it, that is the one it should see.
        let clearing = replayer.trace(frame)?;
        let is_cleared =
            Trial::new(replayer, &clearing, clearing.counterpart(&clearer).ok_or(Cleared)?).overwrites(write)?;
        let is_missed = is_cleared && !was_set_for(replayer, traced, link)?;
        return if is_missed { Ok(Lag::Missed(clearer.actor().clone())) } else { Err(Cleared) };
    }
    // A reader that writes the field as well takes turns with the writer, as with a force that it uses and clears.
    if fresh.call.write_to_same(write).is_some() {
        return Err(Cleared);
    }
    if !relays_input && !replayer.keeps_writing(traced.frame, writer, write)? {
        return lag_of_a_rare_change(replayer, graph, traced, link, &fresh.call);
    }
    if effect != Effect::Values {
        return Err(Cleared);
    }
    // A kill, a spawn or a change of mode that comes a frame later is the same one. In a real lag the result varies
    // continuously with the field, so it must change again one step beyond the new value, and one step before the old.
    let is_continuous = || -> Replayed<bool> {
        let Some((old, new)) = seen.number().zip(write.to.number()) else { return Ok(true) };
        for (further, base) in [(2.0 * new - old, Some(&fresh)), (2.0 * old - new, None)] {
            match trial.with(write, &write.to.with_number(further)) {
                Ok(changed) if trial.effect(write, base, &changed) != Effect::Values => return Ok(false),
                // A value beyond the field's range does not clear the read.
                Ok(_) | Err(Halt::Failed(_) | Halt::Impossible(_)) => {}
                Err(halt) => return Err(halt),
            }
        }
        Ok(true)
    };
    // An entity in a slower update tier runs only every few frames, so code that steers by it is late by design. Only
    // code that copies the field outright is reported.
    let copies_it = || {
        let follower = compare::differing_write(reader, &fresh.call);
        let copy =
            follower.and_then(|follower| follower.field.write_by(reader).or(follower.field.write_by(&fresh.call)));
        copy.map_or(Ok(false), |copy| trial.overwrites(copy))
    };
    let on_a_slower_tier = reader.list.zip(writer.list).is_some_and(|(list, other)| list != other);
    // A button press that reaches a fixed step late always counts. Any other read must pass every one of these tests.
    let lags = relays_input
        || (writer.role != Role::Render || is_seen_to_trail(traced, reader, &fresh.call, [&seen, &write.to]))
            && is_continuous()?
            && (!on_a_slower_tier || copies_it()?)
            && !is_explicit_euler(replayer, traced, link, &fresh.call)?
            && !is_meant(replayer, graph, traced, link, &fresh.call)?;
    if lags { Ok(Lag::Behind) } else { Err(Cleared) }
}

/// Whether the reader is meant to see the old value.
fn is_meant(replayer: &Replayer, graph: &Graph, traced: &Traced, link: Link, fresh: &Call) -> Replayed<bool> {
    Ok(is_taken_back(replayer, traced, link)? || keeps_the_old_value(replayer, graph, traced, link, fresh)?)
}

/// Judges a late read of a field that changes only now and then.
fn lag_of_a_rare_change(replayer: &Replayer, graph: &Graph, traced: &Traced, link: Link, fresh: &Call) -> Tested<Lag> {
    let (reader, writer, _) = link.parts(&traced.calls);
    // If both listen to one button, the reader may be checking the writer only in order to leave the press to it.
    let is_shared = |source: &Source| source.is_input() && writer.reads.iter().any(|read| read.source == *source);
    let stands_aside = reader.writes.is_empty()
        && reader.lifecycle.is_empty()
        && reader.reads.iter().any(|read| is_shared(&read.source));
    let both_are_game_code = writer.role == Role::Game && reader.role == Role::Game;
    if !both_are_game_code || stands_aside || is_meant(replayer, graph, traced, link, fresh)? {
        return Err(Cleared);
    }
    let mut chain = Vec::new();
    rare_change::follow_delay(replayer, traced, link, &mut chain)?;
    match chain.len() {
        // After the last frame, nobody can tell whether the reader would have looked again.
        0 if traced.frame < replayer.play.last() => Ok(Lag::Permanent),
        rare_change::NOTICEABLE_DELAYS.. => Ok(Lag::Chain(chain)),
        _ => Err(Cleared),
    }
}

/// For a read of a value that the engine computes for drawing, such as a `GlobalTransform`: whether the reader moves a
/// camera by it, or pins something visible to it. Code that only aims or steers by it is late by too little for a
/// player to tell.
fn is_seen_to_trail(traced: &Traced, reader: &Call, fresh: &Call, [old, new]: [&Value; 2]) -> bool {
    /// The follower is pinned if it moves by the same amount within this fraction, which allows for rounding.
    const TOLERANCE: f64 = 0.05;
    compare::differing_write(reader, fresh).is_some_and(|follower| {
        let ratio = follower.gap().zip(compare::gap(old, new)).map(|(moved, whole)| moved / whole);
        let is_pinned = ratio.is_some_and(|ratio| (ratio - 1.0).abs() < TOLERANCE);
        let mut shapes = traced.drawing.iter().filter(|(id, _)| *id == follower.field.owner.id);
        shapes.any(|(_, shape)| is_pinned || matches!(shape, Shape::Camera { .. }))
    })
}

/// Tests a field that cannot be seen, and so cannot be set either. The two calls are swapped, and in frame after frame
/// the reader must then do something else. If the field `relays_input`, one frame is enough.
fn lags_unseen(replayer: &Replayer, traced: &Traced, link: Link, relays_input: bool) -> Tested<()> {
    /// How many further calls of the reader must differ too, to tell a lasting lag from a single event.
    const FRAMES: usize = 3;
    let (reader, writer, write) = link.parts(&traced.calls);
    let swap =
        replayer.subject.remedy(traced.frame - 1, Problem::Tied(reader, writer, &traced.calls)).ok_or(Cleared)?;
    let swapped = replayer.trace_with(traced.frame, Some(&swap), &[])?;
    let fresh = swapped.counterpart(reader).ok_or(Cleared)?;
    if compare::differing_write(reader, fresh).is_none() || fresh.write_to_same(write).is_some() {
        return Err(Cleared);
    }
    if relays_input {
        return Ok(());
    }
    if is_explicit_euler(replayer, traced, link, fresh)? {
        return Err(Cleared);
    }
    let later = replayer.later_calls(traced.frame, reader, FRAMES)?;
    if later.len() < FRAMES {
        return Err(Cleared);
    }
    for (frame, call) in &later {
        let (usual, swapped) = (replayer.trace(*frame)?, replayer.trace_with(*frame, Some(&swap), &[])?);
        let (usual, swapped) = usual.counterpart(call).zip(swapped.counterpart(call)).ok_or(Cleared)?;
        compare::differing_write(usual, swapped).ok_or(Cleared)?;
    }
    Ok(())
}

/// Whether a system moves an entity by its own speed, and is declared to run before another changes that speed. That is
/// explicit Euler integration, which nobody would call a lag if it were in one function.
fn is_explicit_euler(replayer: &Replayer, traced: &Traced, link: Link, fresh: &Call) -> Replayed<bool> {
    let (reader, writer, speed) = link.parts(&traced.calls);
    if replayer.abilities.entities_have_code || replayer.subject.tie(reader, writer, &traced.calls).is_some() {
        return Ok(false);
    }
    let moved = compare::differing_write_among(reader, fresh, |write| write.owner.id == speed.owner.id);
    let write = moved.and_then(|moved| moved.field.write_by(reader).or(moved.field.write_by(fresh)));
    let Some(write) = write else { return Ok(false) };
    Ok(!Trial::new(replayer, traced, reader).overwrites(write)?)
}

/// The call that puts the field back to the value `seen`, with its frame, if that is the last write before the reader
/// runs again.
fn undoing(replayer: &Replayer, traced: &Traced, link: Link, seen: &Value) -> Replayed<Option<(u64, Call)>> {
    /// How many frames ahead the reader's next call is looked for. One that runs more seldom misses such a change in
    /// any order.
    const FRAMES: u64 = 4;
    let (reader, _, field) = link.parts(&traced.calls);
    let mut run = replayer.run(traced.frame - 1, None)?;
    let mut last = None;
    for frame in traced.frame..=traced.frame + FRAMES {
        let skipped = if frame == traced.frame { link.writer + 1 } else { 0 };
        for call in run.step(None, &[], TraceLevel::Calls)?.calls.into_iter().skip(skipped) {
            if call.is_same_caller(reader) {
                return Ok(last);
            }
            if let Some(write) = call.write_to_same(field) {
                last = compare::alike(&write.to, seen).then_some((frame, call));
            }
        }
    }
    Ok(None)
}

/// Whether the value that the reader saw was written since its last call.
fn was_set_for(replayer: &Replayer, traced: &Traced, link: Link) -> Replayed<bool> {
    let (reader, _, field) = link.parts(&traced.calls);
    let previous =
        if traced.frame - 1 > replayer.play.first { replayer.trace(traced.frame - 1)?.calls } else { Vec::new() };
    let earlier = previous.iter().chain(&traced.calls[..link.reader]).rev();
    let mut since = earlier.take_while(|call| !call.is_same_caller(reader));
    Ok(since.any(|call| call.write_to_same(field).is_some()))
}

/// Whether the field is set, read, and then cleared or undone within the frame, so that the reader has the value that
/// was meant for it.
fn is_taken_back(replayer: &Replayer, traced: &Traced, link: Link) -> Replayed<bool> {
    let write = link.write(&traced.calls);
    let set = traced.calls[..link.reader].iter().rev().find_map(|call| call.write_to_same(write));
    let trial = Trial::new(replayer, traced, &traced.calls[link.writer]);
    let Some(set) = set else { return Ok(false) };
    Ok(trial.overwrites(write)? || (compare::alike(&set.from, &write.to) && trial.follows(write)?))
}

/// Whether the reader copies the field to another of the same entity, and other code uses both. The copy is then a
/// previous value, kept for interpolation or to undo a move.
fn keeps_the_old_value(
    replayer: &Replayer,
    graph: &Graph,
    traced: &Traced,
    link: Link,
    fresh: &Call,
) -> Replayed<bool> {
    /// The most later calls that are tested for using both fields. Each takes several replays.
    const TRIED: usize = 8;
    let write = link.write(&traced.calls);
    let is_the_copy = |copy: &&Write| copy.path != write.path && copy.to == write.to && copy.owner.id == write.owner.id;
    let uses_both = |copy: &Write| {
        let later = traced.calls[link.writer..].iter().filter(|call| call.may_read(copy) && call.may_read(write));
        any_of(later.take(TRIED), |call| {
            let names_it = call.reads.iter().any(|read| read.source == Source::Field(write.owner.id, top(&write.path)));
            let trial = Trial::new(replayer, traced, call);
            Ok(trial.uses(copy)? && (names_it || trial.uses(write)?))
        })
    };
    // The copy may be wanted only now and then, in other frames than this.
    let names_both = |copy: &Write| {
        let readers = |field: &Write| {
            let slot = graph.slot(&field.owner, &field.path);
            slot.iter().flat_map(|slot| graph.named_readers(slot)).map(|(group, _)| group).collect::<Vec<_>>()
        };
        let copier = graph.group(fresh.actor());
        let of_the_field = readers(write);
        top(&copy.path) != top(&write.path)
            && readers(copy).into_iter().any(|group| Some(group) != copier && of_the_field.contains(&group))
    };
    // If the engine shows all of the state but none of the drawing code, which is what interpolates, only the copy's
    // name can show what it is for.
    let abilities = replayer.abilities;
    let is_named_old = |copy: &Write| {
        let is_a_word_for_old = |word: &str| ["prev", "previous", "last", "old", "was", "before"].contains(&word);
        copy.to == write.to && copy.field().split(['.', '_']).any(is_a_word_for_old)
    };
    if abilities.shows_all_state && !abilities.draws_the_picture && fresh.writes.iter().any(is_named_old) {
        return Ok(true);
    }
    any_of(fresh.writes.iter().filter(is_the_copy), |copy| Ok(names_both(copy) || uses_both(copy)?))
}
