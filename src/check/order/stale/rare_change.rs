//! Judges a late read of a field that changes only now and then. Mostly the reader catches up in its next call, and
//! nobody can tell. It matters if the reader never looks again, as when one tap aims and fires and the shot goes to the
//! previous aim. It also matters if delays add up, as in a chain of beacons that each light the next a frame late.
//!
//! The `stale-read` test calls this with a `Link`, in which a *reader* reads a field before a later call of the frame
//! writes it. A *call* is one run of an entity's or a task's code.

use super::reorder::stale_links;
use crate::check::replay::{Effect, Replayer, Traced, Trial, compare};
use crate::check::report::{Replayed, any_of};
use crate::check::survey::links::Link;
use crate::subject::{Actor, Call, Change, Patch, TraceLevel, Write};

/// This many delays of a frame are long enough for a player to notice.
pub const NOTICEABLE_DELAYS: usize = 3;

/// The frame in which the reader next runs, and the indexes of the calls in it that behave differently if the change is
/// undone. It is `None` if the reader is not among them, and so never catches up.
fn catching_up(replayer: &Replayer, traced: &Traced, link: Link) -> Replayed<Option<(Traced, Vec<usize>)>> {
    let write = link.write(&traced.calls);
    let Some((frame, next)) = replayer.later_calls(traced.frame, &traced.calls[link.reader], 1)?.pop() else {
        return Ok(None);
    };
    let Write { owner, path, from, .. } = write.clone();
    let undo = Change::SetBefore { call: next.id(), owner: owner.id, path, value: from };
    let usual = replayer.trace(frame)?;
    if replayer.run(frame - 1, None)?.value(write.owner.id, &write.path).is_none() {
        return Ok(None);
    }
    let without = replayer.trace_with(frame, None, &[undo])?;
    let is_affected = |call: &&Call| without.counterpart(call).is_none_or(|other| differs(call, other, write));
    let affected: Vec<usize> = usual.calls.iter().filter(is_affected).map(|call| call.index).collect();
    let catches_up = usual.counterpart(&next).is_some_and(|call| affected.contains(&call.index));
    Ok(catches_up.then_some((usual, affected)))
}

/// Whether two replays of a call do different things, apart from what they do to `field`.
fn differs(a: &Call, b: &Call, field: &Write) -> bool {
    let is_another = |write: &Write| (write.owner.id, &write.path) != (field.owner.id, &field.path);
    !compare::same_lives(a, b) || compare::differing_result(a, b, is_another).is_some()
}

/// Follows a delay from reader to reader, each a frame later than the last, until there are enough to notice. `chain`
/// holds the readers so far. It stays empty if the first reader never catches up.
pub fn follow_delay(replayer: &Replayer, traced: &Traced, link: Link, chain: &mut Vec<Actor>) -> Replayed<()> {
    /// The most reads that are tried in one frame.
    const TRIED: usize = 4;
    let Some((next, affected)) = catching_up(replayer, traced, link)? else { return Ok(()) };
    // A reader that runs seldom is late by far more than its order makes it.
    let is_a_frame_late = next.frame <= traced.frame + 1 || traced.calls[link.reader].step.is_some();
    chain.push(traced.calls[link.reader].actor().clone());
    let length = chain.len();
    let links = stale_links(&next).into_iter().filter(|link| is_a_frame_late && affected.contains(&link.writer));
    for link in links.take(TRIED) {
        let (reader, write) = (&next.calls[link.reader], link.write(&next.calls));
        if chain.len() >= NOTICEABLE_DELAYS || write.unseen_words().is_some() {
            continue;
        }
        chain.truncate(length);
        let trial = Trial::new(replayer, &next, reader);
        if !chain.contains(reader.actor()) && trial.effect(write, None, &trial.with(write, &write.to)?) != Effect::None
        {
            follow_delay(replayer, &next, link, chain)?;
        }
    }
    Ok(())
}

/// Whether the read and the change fall in one frame for a reason, such as one press, and not by chance. If so, they
/// still do in shorter frames with other boundaries, and the `cure` for their order changes what the reader does there
/// too.
pub fn coincide_for_a_reason(replayer: &Replayer, traced: &Traced, link: Link, cure: &Patch) -> Replayed<bool> {
    /// Each played frame is divided into this many.
    const PARTS: i64 = 3;
    let play = replayer.play;
    let (reader, write) = (&traced.calls[link.reader], link.write(&traced.calls));
    let start = traced.frame.saturating_sub(2).max(play.first);
    let dt = play.period / PARTS;
    // A try misses if the cure changes nothing. Each begins with a frame of another length, which shifts the rest.
    let misses = |part: i64| -> Replayed<bool> {
        let mut runs = [replayer.run(start, None)?, replayer.run(start, Some(cure))?];
        let mut next_dt = dt * part / (PARTS + 1);
        while runs[0].clock() <= play.clock_at(traced.frame) + play.period {
            let [usual, cured] =
                runs.each_mut().map(|run| run.step(Some(next_dt), &[], TraceLevel::At(reader.actor().id)));
            if usual?.calls.iter().zip(&cured?.calls).any(|(a, b)| differs(a, b, write)) {
                return Ok(false);
            }
            next_dt = dt;
        }
        Ok(true)
    };
    // One miss is forgiven, since a frame may happen to end just between the two.
    let mut count = 0;
    let misses_twice = any_of(1..=PARTS, |part| {
        count += usize::from(misses(part)?);
        Ok(count > 1)
    });
    Ok(!misses_twice?)
}
