//! Searches for the smallest change of order that cures a stale read, and tries it on the frames that it could harm.

use rustc_hash::FxHashSet;

use super::moves::{self, Mover};
use crate::check::Context;
use crate::check::baseline::Traced;
use crate::check::links::{self, Link};
use crate::check::samples::in_turns;
use crate::check::survey::Pair;
use crate::check::trial::Trial;
use crate::scene::Edit;

pub struct Cure {
    pub edits: Vec<Edit>,
    /// `None` if the scene cannot say it, because what must move is spawned.
    pub sentence: Option<String>,
}

pub fn stale_links(traced: &Traced) -> Vec<Link> {
    links::links(&traced.calls).into_iter().filter(|link| link.is_stale(&traced.calls)).collect()
}

/// The reads that are stale in `fixed` and were not in `usual`. One that is not known by field must be confirmed.
fn newly_stale(usual: &Traced, fixed: &Traced) -> Vec<Link> {
    /// Past this many, the rest are assumed to be real.
    const CONFIRMED: usize = 32;
    let old: FxHashSet<_> = stale_links(usual).iter().map(|link| link.identity(&usual.calls)).collect();
    let new = stale_links(fixed).into_iter().filter(|link| !old.contains(&link.identity(&fixed.calls)));
    let mut cleared = FxHashSet::default();
    let is_real = |link: &Link| {
        let (call, write) = (&fixed.calls[link.reader], link.write(&fixed.calls));
        let code = (call.actor().kind.clone(), call.hook(), write.owner.kind.clone(), write.path.clone());
        if link.is_exact(&fixed.calls) || cleared.len() >= CONFIRMED {
            return true;
        }
        !cleared.contains(&code)
            && (Trial::new(fixed, call).is_none_or(|trial| trial.uses(write)) || !cleared.insert(code))
    };
    new.filter(is_real).collect()
}

/// Moves readers later or writers earlier, and then whatever that leaves behind, until nothing is stale that was not.
fn attempt(context: &Context, traced: &Traced, target: Link, mover: Mover, replays: &mut usize) -> Option<Vec<Edit>> {
    const ROUNDS: usize = 6;
    let sites =
        |frame: &Traced, link: &Link| [link.reader, link.writer].map(|call| context.survey.site(&frame.calls[call]));
    let (wanted, (reader, _, owner, path)) = (sites(traced, &target), target.identity(&traced.calls));
    let allows = &context.baseline.scene.about.allow;
    let is_allowed = |frame: &Traced, link: &Link| {
        crate::check::allow::covers_calls(
            allows,
            crate::FindingKind::StaleRead,
            &frame.calls[link.reader],
            &frame.calls[link.writer],
        )
    };
    let allowed = is_allowed(traced, &target);
    // A reader that misses a flag must still come before the call that clears it.
    let undone = target.rewrite(&traced.calls).filter(|(_, last)| last.to == target.write(&traced.calls).from);
    let clearer = undone.map(|(call, _)| call.actor().id);
    let is_the_fault = |frame: &Traced, link: &Link| {
        let identity = link.identity(&frame.calls);
        let same_read =
            (identity.0, identity.2) == (reader, owner) && identity.3 == path && Some(identity.1) != clearer;
        same_read || (sites(frame, link) == wanted && identity.3 == path && is_allowed(frame, link) == allowed)
    };
    let (mut edits, mut current) = (Vec::new(), traced.with(&[])?);
    for round in 0..=ROUNDS {
        let mut offending: Vec<Link> =
            stale_links(&current).into_iter().filter(|link| is_the_fault(&current, link)).collect();
        if round > 0 {
            offending.extend(newly_stale(traced, &current));
        }
        if offending.is_empty() {
            return Some(edits);
        }
        // The frame's own tasks are the frame of reference: they move only when that is the plan.
        let step = moves::edits(
            context.baseline.scene,
            &current,
            &offending,
            if round == 0 { mover } else { mover.follower() },
        )?;
        edits.retain(|old| !step.iter().any(|new| moves::replaces(new, old)));
        edits.extend(step);
        *replays += 1;
        current = traced.with(&edits)?;
    }
    None
}

/// A read that `edits` would make stale in some other frame, as a sentence; and whether that rules the edits out,
/// because it closes a loop or changes what the reader does.
fn harm(context: &Context, pair: &Pair, edits: &[Edit], replays: &mut usize) -> Option<(String, bool)> {
    let Context { baseline, survey } = *context;
    let groups = [pair.0.0, pair.1.0];
    let moves_a_builtin = edits
        .iter()
        .any(|edit| matches!(edit, Edit::SetSort { name, .. } if crate::sim::Builtin::named(name).is_some()));
    let concerned = survey
        .fresh
        .iter()
        .filter(|((a, b), _)| moves_a_builtin || edits.len() > 1 || groups.contains(&a.0) || groups.contains(&b.0));
    let mut seen = FxHashSet::default();
    let frames = in_turns(concerned.flat_map(|(_, behaviours)| behaviours.values()))
        .into_iter()
        .filter(|frame| seen.insert(**frame));
    frames.take(survey.affordable(baseline, survey.stale.len(), 4).min(24)).find_map(|frame| {
        let usual = baseline.trace(*frame)?;
        let fixed = usual.with(edits)?;
        *replays += 1;
        let link = *newly_stale(&usual, &fixed).first()?;
        let (reader, writer) = (&fixed.calls[link.reader], &fixed.calls[link.writer]);
        let closes_loop = [writer, reader].map(|call| survey.graph.group(call.actor())) == groups.map(Some);
        let matters =
            closes_loop || Trial::new(&fixed, reader).is_none_or(|trial| trial.uses(link.write(&fixed.calls)));
        Some((
            format!(
                "`{}` would then read `{}` late, as in frame {frame}",
                reader.actor().name,
                link.write(&fixed.calls).field()
            ),
            matters,
        ))
    })
}

pub fn cure(context: &Context, pair: &Pair, traced: &Traced, link: Link, replays: &mut usize) -> Option<Cure> {
    let mut plans: Vec<Vec<Edit>> = Vec::new();
    for mover in Mover::in_order_of_preference(traced, link) {
        plans.extend(
            attempt(context, traced, link, mover, replays).filter(|edits| !edits.is_empty() && !plans.contains(edits)),
        );
    }
    plans.sort_by_key(|edits| (!context.baseline.can_write(edits), moves::size(edits), edits.len()));
    let mut with_a_catch = None;
    for edits in plans {
        let writable = context.baseline.can_write(&edits);
        // Among spawned entities, a reader that is sometimes before its writer and sometimes after has no order to keep.
        if !writable && context.survey.fresh.contains_key(&(pair.0, pair.1)) {
            continue;
        }
        let sentence = writable.then(|| moves::sentence(&edits, &traced.before));
        match harm(context, pair, &edits, replays) {
            None => return Some(Cure { edits, sentence }),
            Some((_, true)) => {}
            Some((catch, false)) => {
                with_a_catch = with_a_catch.or(Some(Cure {
                    edits,
                    sentence: sentence
                        .map(|sentence| format!("{sentence}; but {catch}, though that changed nothing there")),
                }));
            }
        }
    }
    with_a_catch
}
