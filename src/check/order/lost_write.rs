//! Tests for `lost-write`: a change is overwritten, before anything reads it, by a write that ignores the old value. A
//! knockback, `vx -= 5`, is lost if the player's controller then sets `vx` outright. Most of the code rules out
//! overwrites that are intended, such as a default, a clamp or a restarted stopwatch.
//!
//! The suspects come from the *survey*, the traced replay of the recorded play. Each has a *changer* and an
//! *overwriter*, and a *site* is the code of either: one hook of a kind of entity, or a task. A `Trial` replays one
//! call with a field changed, to learn whether that call uses the field, adds to it or overwrites it.

use crate::check::replay::{Context, Replayer, Traced, Trial, compare, top, without_axis};
use crate::check::report::{Finding, FindingKind, Halt, Replayed, Tested, Unproved::Cleared, Verdicts, allow, any_of};
use crate::check::survey::{Graph, Overwrite, Site, Survey};
use crate::error::Result;
use crate::subject::{Call, Change, Problem, Role, TraceLevel, Write, seconds};
use crate::value::Value;
use crate::words;

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.04;
/// A steady change is at fault only if at least this many in ten are lost, that is, nearly all.
const STEADY_LOST_TENTHS: usize = 9;
/// A change within this fraction of dt is taken for a stopwatch's tick. The margin allows for rounding.
const TICK_TOLERANCE: f64 = 1e-3;
/// If at least one in this many relative changes is lost, the overwrite is the rule and not a rare event.
const OFTEN_LOST_ONE_IN: usize = 2;

/// The most examples that are tried for one pair of writers and one field. Each takes many replays.
const EXAMPLES: usize = 16;

/// A proved lost write.
pub struct Lost {
    pub finding: Finding,
    /// Whether a value is set outright and then put back as it was. That may be a flag whose reader runs at the wrong
    /// time, which is better reported as a stale read.
    pub may_be_a_flag: bool,
}

/// Returns the lost writes, one for each overwriter and field. What could not be tested goes into `verdicts`.
pub fn check(context: &Context, survey: &Survey, verdicts: &mut Verdicts) -> Result<Vec<Lost>> {
    let candidates: Vec<_> = survey.overwrites.examples.iter().collect();
    let share = context.share_for_order(BUDGET_SHARE);
    let results = context.each(&candidates, share, |replayer, ((site, overwriter, field), examples)| {
        let is_suspect = |example: &&Overwrite| {
            let is_in_one_frame = example.change.0 == example.loss.0;
            is_in_one_frame || !is_an_output(&survey.graph, example, *site, *overwriter)
        };
        let what = format!("whether `{}` overwrites changes to `{field}`", survey.graph.name(overwriter.0));
        // A finding that `allow` covers is set aside, so that it does not hide another in the same code.
        let mut allowed = None;
        let verdict = replayer.try_examples(&what, examples.iter().filter(is_suspect).take(EXAMPLES), |example| {
            let writes = survey.overwrites.counts.get(&(example.field.clone(), *site)).copied().unwrap_or_default();
            let found = prove(replayer, example, writes.frames, writes.overwritten.min(writes.frames))?;
            if allow::covers_finding(replayer.allows, &found.finding) {
                allowed.get_or_insert(found);
                return Err(Cleared);
            }
            Ok(found)
        });
        (verdict, allowed)
    })?;
    let mut found = Vec::new();
    let mut causes = Vec::new();
    for (((_, overwriter, field), _), (verdict, allowed)) in candidates.iter().zip(results) {
        // The overwrite is the cause, however many changes it wipes out and however many parts the field has.
        for lost in verdicts.proof(verdict).into_iter().chain(allowed) {
            let cause = (*overwriter, without_axis(field), allow::covers_finding(context.allows, &lost.finding));
            if !causes.contains(&cause) {
                causes.push(cause);
                found.push(lost);
            }
        }
    }
    Ok(found)
}

/// Whether the field is recomputed in every frame for code outside the game to read: only its writers read it, and the
/// overwriter writes nothing that the changer does not. A change that lasts to the frame's end is then not lost.
fn is_an_output(graph: &Graph, example: &Overwrite, changer: Site, overwriter: Site) -> bool {
    let writes = |group, slot| graph.writers_of(slot).any(|site| site.0 == group);
    let field = top(&example.field.1);
    graph.written_by(overwriter.0).all(|slot| {
        let only_writers_read = || graph.readers_of(slot).all(|(reader, _)| writes(reader, slot));
        writes(changer.0, slot) && (slot.1 != field || only_writers_read())
    })
}

/// Tests one suspect. The change was made in `written` frames of the survey, and overwritten in `lost` of them.
fn prove(replayer: &Replayer, example: &Overwrite, written: usize, lost: usize) -> Tested<Lost> {
    /// From this many frames on, a change is a steady force and not an event.
    const STEADY: usize = 20;
    // Gravity that the ground cancels, or motion that a teleport ends, is overwritten now and then by design.
    if written >= STEADY && lost * 10 < written * STEADY_LOST_TENTHS {
        return Err(Cleared);
    }
    let (first, second) = (replayer.trace(example.change.0)?, replayer.trace(example.loss.0)?);
    let (changer, overwriter) = (first.call(example.change.1)?, second.call(example.loss.1)?);
    let (owner, path) = &example.field;
    let (change, overwrite) = changer.write_to(*owner, path).zip(overwriter.write_to(*owner, path)).ok_or(Cleared)?;
    // The engine may use a field between frames, as it draws a colour, without any trace of the read.
    let is_shown = first.frame != second.frame && replayer.subject.is_read_between_frames(change);
    if is_shown || !replayer.subject.minds_order(overwriter, changer) {
        return Err(Cleared);
    }
    // A stopwatch is meant to be started again. It is at fault only if it never gets anywhere.
    let is_a_tick =
        change.amount().is_some_and(|amount| (amount.abs() / seconds(changer.dt) - 1.0).abs() < TICK_TOLERANCE);
    if is_a_tick && (written < STEADY || lost < written) {
        return Err(Cleared);
    }
    let changer_trial = Trial::new(replayer, &first, changer);
    let overwriter_trial = Trial::new(replayer, &second, overwriter);
    if !overwriter_trial.overwrites(change)? {
        return Err(Cleared);
    }
    let repeats = |frame: u64, call: &Call| overwrites_again(replayer, frame, call, change);
    let is_relative = changer_trial.follows(change)?;
    // A relative change (`+=`) should last if it is lost often, or to code that overwrites in every call, as a
    // controller does and a respawn does not. A value that is set outright should last only if it is set once and then
    // lost to such code, as a teleport is. One that is set in every call is a default.
    let should_last = if is_relative {
        lost * OFTEN_LOST_ONE_IN >= written || repeats(second.frame, overwriter)?
    } else {
        changer_trial.overwrites(change)? && !repeats(first.frame, changer)? && repeats(second.frame, overwriter)?
    };
    // The change may reach the overwriter through another field, as when a teleport also tells the controller its new
    // position.
    let is_passed_on = || {
        let others = changer.writes.iter().filter(|other| *other != change && overwriter.may_read(other));
        any_of(others.filter(|other| other.unseen_words().is_none()), |other: &Write| {
            let undone = overwriter_trial.with(other, &other.from)?;
            Ok(undone.call.write_to(*owner, path).map(|write| &write.to) != Some(&overwrite.to))
        })
    };
    // The changer may use its own change, as when it adds to a speed and then moves by it.
    let is_lost = should_last
        && !is_passed_on()?
        && !changer_trial.uses(change)?
        && !overwriter_trial.uses(change)?
        && !is_read_between(replayer, example, change)?
        && !reaches_the_engine(replayer, &first, changer, change)?;
    if !is_lost {
        return Err(Cleared);
    }
    // Nothing is lost if the change would make no difference even after the overwrite.
    let kept = changer_trial.with(change, &overwrite.to)?.value;
    if kept == overwrite.to {
        return Err(Cleared);
    }

    let (who, other) = (changer.actor().label(), overwriter.actor().label());
    let message = format!("{other} overwrites the change that {who} makes to {}", change.label());
    let mut finding = Finding::new(FindingKind::LostWrite, first.frame, message);
    finding.involve([changer.actor(), overwriter.actor(), &change.owner, &changer.task, &overwriter.task]);
    let later = if second.frame == first.frame { "Then,".to_owned() } else { format!("In frame {},", second.frame) };
    let [changing, overwriting] = [changer, overwriter].map(|call| replayer.subject.title(call, false));
    let (from, to) = compare::tell_apart(&change.from, &change.to);
    let (overwritten, kept) = compare::tell_apart(&overwrite.to, &kept);
    finding.details = vec![
        format!("In frame {}, {changing} changes it from {from} to {to}.", first.frame),
        format!("{later} before anything has read it, {overwriting} sets it to {overwritten}, whatever it was."),
        format!("Replayed after the overwrite instead, the change leaves it at {kept}."),
        format!("It is lost in {lost} of the {} in which it is made.", words::count(written, "frame")),
    ];
    finding.advice = if is_relative {
        format!("keep the change in a field of its own that is added in, or make it after {other} has set the value")
    } else {
        format!("change what {other} works the value out from as well, or have it start from the value that it finds")
    };
    let comes_through = |patch: &_| {
        let Ok(fixed) = replayer.trace_with(first.frame, Some(patch), &[]) else { return false };
        let latest = fixed.calls.iter().rfind(|call| [changer.id(), overwriter.id()].contains(&call.id()));
        latest.is_some_and(|call| call.id() == changer.id() && call.write_to(*owner, path).is_some())
    };
    let remedy = replayer.subject.remedy(first.frame - 1, Problem::Overwritten(changer, overwriter));
    finding.fix = remedy.filter(|patch| is_relative && second.frame == first.frame && comes_through(patch));
    finding.place = replayer.place(overwrite.line, overwriter);
    finding.call_ids =
        [changer.id()].into_iter().chain((second.frame == first.frame).then(|| overwriter.id())).collect();
    finding.field = Some(change.field());
    finding.weight = lost as f64 / replayer.play.frames() as f64;
    Ok(Lost { finding, may_be_a_flag: !is_relative && overwrite.to == change.from })
}

/// Whether a call between the change and the overwrite uses the field. Rust code borrows whole entities and scripts
/// whole structs, so each possible read is confirmed by replay.
fn is_read_between(replayer: &Replayer, example: &Overwrite, change: &Write) -> Replayed<bool> {
    /// The most possible readers that are tried, since each takes several replays.
    const MOST: usize = 64;
    let mut tried = 0;
    for frame in example.change.0..=example.loss.0 {
        let traced = replayer.trace(frame)?;
        let is_between = |call: &&Call| example.change < (frame, call.index) && (frame, call.index) < example.loss;
        for call in traced.calls.iter().filter(is_between).filter(|call| call.may_read(change)) {
            tried += 1;
            if tried > MOST {
                return Err(Halt::OverBudget);
            }
            if Trial::new(replayer, &traced, call).uses(change)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether the engine moves the field's owner differently if the changer does not run. A physics library may copy a
/// force into state of its own, which no trace shows, so only the outcome can tell.
fn reaches_the_engine(replayer: &Replayer, traced: &Traced, changer: &Call, change: &Write) -> Replayed<bool> {
    /// A force shows in a position within this many frames.
    const FRAMES: usize = 3;
    let by_the_engine = traced.calls.iter().filter(|call| call.role == Role::Engine).flat_map(|call| &call.writes);
    let moved: Vec<&Write> = by_the_engine.filter(|write| write.owner.id == change.owner.id).collect();
    let ending = |changes: &[Change]| -> Replayed<Vec<Option<Value>>> {
        let mut run = replayer.run(traced.frame - 1, None)?;
        run.step(None, changes, TraceLevel::Nothing)?;
        run.advance(FRAMES - 1, None)?;
        Ok(moved.iter().map(|write| run.value(write.owner.id, &write.path)).collect())
    };
    Ok(!moved.is_empty() && ending(&[])? != ending(&[Change::Skip(changer.actor().id)])?)
}

/// Whether the same code's next call would overwrite the field too.
fn overwrites_again(replayer: &Replayer, frame: u64, call: &Call, field: &Write) -> Replayed<bool> {
    let Some((frame, next)) = replayer.later_calls(frame, call, 1)?.pop() else { return Ok(false) };
    let traced = replayer.trace(frame)?;
    traced.counterpart(&next).map_or(Ok(false), |next| Trial::new(replayer, &traced, next).overwrites(field))
}
