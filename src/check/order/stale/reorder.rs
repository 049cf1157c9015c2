//! Searches for the smallest change of order that cures a *stale read*, which is a read of a field that a later call of
//! the frame writes. Moving a camera after the player may make a minimap late for the camera, so the search goes on
//! until nothing new is stale, and then tries the result on other frames.
//!
//! The `stale-read` test calls `cure` with the `Link` between the read and the write. The engine proposes the actual
//! moves, as a `Patch`, and may have several *ways* to make them, such as moving the reader or the writer.
//! `Err(Cleared)` means that there is no cure.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lag::Lag;
use crate::check::replay::{Replayer, Traced, Trial};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{FindingKind, Halt, Replayed, Tested, allow, first_proof};
use crate::check::survey::links::{self, Link};
use crate::check::survey::{Pair, Survey, in_turns};
use crate::subject::{Patch, Reordering};

/// A cure is tried on this many other frames even if the budget is spent, so that none is offered unchecked.
const LEAST_HARM_FRAMES: usize = 4;

/// The reads of the frame that come before another's write to the same field.
pub fn stale_links(traced: &Traced) -> Vec<Link> {
    links::links(&traced.calls).into_iter().filter(|link| link.is_stale(&traced.calls)).collect()
}

/// The reads that are stale in `fixed` and were not in `usual`. If a reader only borrowed the whole entity, a replay
/// must confirm that it uses the field.
fn newly_stale(replayer: &Replayer, usual: &Traced, fixed: &Traced) -> Replayed<Vec<Link>> {
    /// The most reads that are confirmed by replay. The rest are assumed to be real.
    const CONFIRMED: usize = 32;
    let old: FxHashSet<_> = stale_links(usual).iter().map(|link| link.identity(&usual.calls)).collect();
    let new = stale_links(fixed).into_iter().filter(|link| {
        !old.contains(&link.identity(&fixed.calls))
            && replayer.subject.minds_order(&fixed.calls[link.reader], &fixed.calls[link.writer])
    });
    // Whether each piece of code uses each field, as far as that has been tried.
    let mut known = FxHashMap::default();
    let mut real = Vec::new();
    for link in new {
        let call = &fixed.calls[link.reader];
        let write = link.write(&fixed.calls);
        let code = (call.actor().kind.clone(), call.hook, write.key());
        let is_assumed = link.is_exact(&fixed.calls) || known.len() >= CONFIRMED;
        if !is_assumed && !known.contains_key(&code) {
            known.insert(code.clone(), Trial::new(replayer, fixed, call).uses(write)?);
        }
        if is_assumed || known[&code] {
            real.push(link);
        }
    }
    Ok(real)
}

/// Moves readers later or writers earlier, in one `way`, until `target` is cured and no other read has become stale.
fn attempt(replayer: &Replayer, survey: &Survey, traced: &Traced, target: Link, lag: &Lag, way: u8) -> Tested<Patch> {
    /// The most rounds of moves. Reads that are still stale after that are taken to have no cure in this way.
    const ROUNDS: usize = 6;
    /// A chain takes a round for each of its links.
    const CHAIN_ROUNDS: usize = 40;
    let code = |frame: &Traced, link: &Link| {
        let [reader, writer] = [link.reader, link.writer].map(|call| &frame.calls[call]);
        let allowed = allow::covers_calls(replayer.allows, FindingKind::StaleRead, reader, writer);
        (survey.graph.site(reader), survey.graph.site(writer), allowed)
    };
    let wanted = code(traced, &target);
    let (reader, _, owner, field) = target.identity(&traced.calls);
    // A reader that misses a flag must still come before the call that clears it.
    let clearer = if let Lag::Missed(clearer) = lag { Some(clearer.id) } else { None };
    let is_the_fault = |frame: &Traced, link: &Link| {
        let (its_reader, its_writer, its_owner, its_field) = link.identity(&frame.calls);
        let same_read = (its_reader, its_owner) == (reader, owner) && Some(its_writer) != clearer;
        its_field == field && (same_read || code(frame, link) == wanted)
    };
    let mut patch = Patch::default();
    for _ in 0..=if matches!(lag, Lag::Chain(_)) { CHAIN_ROUNDS } else { ROUNDS } {
        let current = replayer.trace_with(traced.frame, Some(&patch), &[])?;
        let mut late: Vec<Link> =
            stale_links(&current).into_iter().filter(|link| is_the_fault(&current, link)).collect();
        late.extend(newly_stale(replayer, traced, &current)?);
        if late.is_empty() {
            return Ok(patch);
        }
        let calls = &current.calls;
        let pair = |link: Link| (link.reader, link.writer);
        let fresh = links::links(calls).into_iter().filter(|link| link.writer < link.reader && link.is_exact(calls));
        let (late, fresh) = (late.into_iter().map(pair).collect(), fresh.map(pair).collect());
        let request = Reordering { frame: traced.frame, calls, so_far: &patch, way, late, fresh };
        patch = replayer.subject.reorder(&request).ok_or(Cleared)?;
    }
    Err(Cleared)
}

/// A sentence on a read that `patch` would make stale in some other frame, if there is one. The patch is ruled out,
/// with `Err(Cleared)`, if that read closes a loop or changes what its reader does.
fn harm(replayer: &Replayer, survey: &Survey, pair: &Pair, patch: &Patch) -> Tested<Option<String>> {
    /// The most other frames on which the patch is tried.
    const FRAMES: usize = 24;
    let groups = [pair.0.0, pair.1.0];
    let concerned =
        survey.fresh.iter().filter(|((a, b), _)| patch.size > 1 || groups.contains(&a.0) || groups.contains(&b.0));
    let mut seen = FxHashSet::default();
    let frames = in_turns(concerned.flat_map(|(_, behaviours)| behaviours.values()));
    for (nth, frame) in frames.into_iter().filter(|frame| seen.insert(**frame)).take(FRAMES).enumerate() {
        if nth >= LEAST_HARM_FRAMES && replayer.is_spent() {
            break;
        }
        let fixed = match replayer.trace_with(*frame, Some(patch), &[]) {
            // What the patch moves is not alive in that frame.
            Err(Halt::Impossible(_)) => continue,
            fixed => fixed?,
        };
        let Some(&link) = newly_stale(replayer, &replayer.trace(*frame)?, &fixed)?.first() else { continue };
        let (reader, writer, write) = link.parts(&fixed.calls);
        let closes_loop = [writer, reader].map(|call| survey.graph.group(call.actor())) == groups.map(Some);
        let catch = format!("{} would then read {} late, as in frame {frame}", reader.actor().label(), write.label());
        let is_ruled_out = closes_loop || Trial::new(replayer, &fixed, reader).uses(write)?;
        return if is_ruled_out { Err(Cleared) } else { Ok(Some(catch)) };
    }
    Ok(None)
}

/// The smallest patch that cures the read and harms no other frame; or else one that makes another read late without
/// changing its result. An order in which the game fails is no cure, but it does not show that there is none.
pub fn cure(
    replayer: &Replayer,
    survey: &Survey,
    pair: &Pair,
    traced: &Traced,
    link: Link,
    lag: &Lag,
) -> Tested<Patch> {
    let mut plans: Vec<Patch> = Vec::new();
    let mut rejected: Vec<Tested<Patch>> = Vec::new();
    for way in replayer.subject.ways_to_reorder(&traced.calls[link.reader], &traced.calls[link.writer], &traced.calls) {
        match attempt(replayer, survey, traced, link, lag, way) {
            Ok(patch) if patch.size > 0 && !plans.contains(&patch) => plans.push(patch),
            Ok(_) => rejected.push(Err(Cleared)),
            Err(unproved) => rejected.push(Err(unproved)),
        }
    }
    plans.sort_by_key(|patch| (patch.sentence.is_none(), patch.size, patch.edits.len()));
    // A patch has no sentence if it moves spawned entities. If such a reader is sometimes before its writer and
    // sometimes after, there is no order to keep.
    plans.retain(|patch| patch.sentence.is_some() || !survey.fresh.contains_key(&(pair.0, pair.1)));
    let mut with_a_catch = None;
    for patch in plans {
        match harm(replayer, survey, pair, &patch) {
            Err(unproved) => rejected.push(Err(unproved)),
            Ok(None) => return Ok(patch),
            Ok(Some(catch)) => {
                let sentence =
                    patch.sentence.map(|fix| format!("{fix}; but {catch}, though that changed nothing there"));
                with_a_catch.get_or_insert(Patch { sentence, ..patch });
            }
        }
    }
    with_a_catch.map_or_else(|| first_proof(rejected), Ok)
}
