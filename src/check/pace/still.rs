//! Finds a missing dt, as in `x += speed`. It runs *still frames*, whose dt is almost 0. A number that is scaled by dt
//! all but stops in those, so one that keeps moving is a suspect. It is at fault if it moves as much in even shorter
//! frames, if it builds on its own value rather than following another field, and if it then differs between 24 and 240
//! fps. Otherwise the test returns `Err(Cleared)`.
//!
//! The still frames start from the `moments`, which are recorded frames picked by the *survey*, a traced replay of the
//! whole recording. The survey also knows each field's top speed. A fault is *allowed* if the user's `allow` list
//! excuses it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::fault::{KnownFaults, RateFault, is_allowed, spread};
use super::paced_run::{FramePacing, PacedRun, SLOWEST};
use super::track::{Tolerance, TrackedValue};
use crate::check::replay::{Context, Field, Key, Replayer, SuspectedBug, top, without_axis};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Cause, Replayed, Tested, in_seconds};
use crate::check::survey::{Speeds, Survey};
use crate::error::Result;
use crate::subject::{Call, Change, Flicks, Hook, Line, Patch, Problem, SECOND, TraceLevel, Write, seconds};
use crate::value::{EntityId, Name, Value};
use crate::words;

/// The share of the check's budget for finding suspects, and as much again for proving them.
const BUDGET_SHARE: f64 = 0.12;
/// The length of a still frame. It is not 0, which code may treat as a special case.
pub const INSTANT: Flicks = SECOND / 60_000;
/// A shorter one, to confirm a suspect. What moves by dt moves sixteen times less in it.
pub const SHORTER_INSTANT: Flicks = INSTANT / 16;
/// The frame rate at which the report and the editor show a fault that still frames have found.
pub const SHOWN_AT: f64 = 240.0;
/// A change this large in one frame is taken for the state of a random generator, since no real quantity moves so far.
pub const SCRAMBLED: f64 = 1e7;
/// After one still frame in which copies catch up, a field must move the same way in each of this many.
const FRAMES: usize = 3;
/// About how many moments are tried for one suspect.
const EXAMPLES: usize = 6;

/// A field that moved in the still frames after `frame`.
struct MovingField {
    frame: u64,
    field: Field,
    /// What the last of them added.
    amount: f64,
    /// The call and the line that added the most of that.
    call: Call,
    line: Option<Line>,
    /// The value that it came to.
    value: Value,
}

/// Whether a change in a still frame is far more than the field's speed would give.
pub fn is_too_large(speeds: &Speeds, write: &Write, amount: f64) -> bool {
    /// The margin allows for a field that is faster here than it ever was in the play.
    const MARGIN: f64 = 20.0;
    /// `TrackedValue` gives the rounding error of a whole second. A few frames have that divided by this.
    const ROUNDINGS_DIVISOR: f64 = 100.0;
    let rounding =
        if let Some(TrackedValue::Number(_, rounding)) = TrackedValue::of(&write.to) { rounding } else { 0.0 };
    amount.abs() > rounding / ROUNDINGS_DIVISOR
        && amount.abs() > MARGIN * speeds.of(&Field::of(write)) * seconds(INSTANT)
}

/// The fields that keep moving one way in frames of `dt` after the played `frame`.
fn moving_fields(
    replayer: &Replayer,
    speeds: &Speeds,
    frame: u64,
    dt: Flicks,
    patch: Option<&Patch>,
) -> Replayed<Vec<MovingField>> {
    let mut run = replayer.run(frame, patch)?;
    run.step(Some(dt), &[], TraceLevel::Nothing)?;
    let mut moving = FxHashMap::<(EntityId, Name), f64>::default();
    let mut calls = Vec::new();
    for nth in 0..FRAMES {
        calls = run.step(Some(dt), &[], TraceLevel::Calls)?.calls;
        let mut sums = FxHashMap::<(EntityId, Name), (f64, &Write)>::default();
        for write in calls.iter().flat_map(|call| &call.writes) {
            let added = TrackedValue::added(&write.from, &write.to).filter(|amount| amount.abs() < SCRAMBLED);
            sums.entry((write.owner.id, write.path.clone())).or_insert((0.0, write)).0 += added.unwrap_or(0.0);
        }
        sums.retain(|field, (sum, write)| {
            (nth == 0 || moving.get(field).is_some_and(|last| last * *sum > 0.0)) && is_too_large(speeds, write, *sum)
        });
        moving = sums.into_iter().map(|(field, (sum, _))| (field, sum)).collect();
        if moving.is_empty() {
            return Ok(Vec::new());
        }
    }
    // Each field is put down to the call and the line that pushed it furthest in the direction of its move.
    let mut found = BTreeMap::<(EntityId, Name), (f64, MovingField)>::new();
    for (call, write) in calls.iter().flat_map(|call| call.writes.iter().map(move |write| (call, write))) {
        let key = (write.owner.id, write.path.clone());
        let Some(&amount) = moving.get(&key) else { continue };
        let forward = |share: f64| if write.to.number().is_some() { share * amount.signum() } else { share };
        let shares = write.amounts().map(|(line, share)| (line, forward(share)));
        let Some((line, share)) = shares.max_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
        let value = write.to.clone();
        if let Some((_, earlier)) = found.get_mut(&key).filter(|(most, _)| *most >= share) {
            earlier.value = value;
        } else {
            let call = Call { writes: Vec::new(), ..call.clone() };
            found.insert(key, (share, MovingField { frame, field: Field::of(write), amount, call, line, value }));
        }
    }
    Ok(found.into_values().map(|(_, mover)| mover).collect())
}

/// Whether the field piles up in a pause only because the code that clears it has stopped, as a force does without
/// physics steps. The same code then writes it outside the pause too. That is left to the `ignores-pause` hint.
fn piles_up_in_a_pause(replayer: &Replayer, survey: &Survey, mover: &MovingField) -> bool {
    let is_in = |[first, last]: &&[u64; 2]| (first - 1..*last).contains(&mover.frame);
    let Field { owner, path } = &mover.field;
    replayer.play.pauses.iter().find(is_in).is_some_and(|[first, last]| {
        let writes_it = |frame: u64| {
            replayer.trace(frame).is_ok_and(|traced| {
                traced.counterpart(&mover.call).is_some_and(|call| call.write_to(owner.id, path).is_some())
            })
        };
        survey.graph.has_another_writer(&mover.call, owner, path)
            && [first.saturating_sub(2), last + 2].into_iter().any(writes_it)
    })
}

/// One thing to fix, with some moments at which it was seen.
struct StillSuspect {
    examples: Vec<MovingField>,
    /// The fields that it moves, each with whether that is allowed.
    keys: Vec<(Key, bool)>,
    onset: u64,
    /// How often it was seen to move.
    moments: usize,
}

impl StillSuspect {
    /// Each of `parts` holds the times that one part of a field was seen to move.
    fn new(context: &Context, mut parts: Vec<Vec<MovingField>>) -> Self {
        let all = || parts.iter().flatten();
        let key = |mover: &MovingField| {
            let (group, path) = mover.field.key();
            let path = if parts.len() > 1 { top(&path) } else { path };
            ((group, path), is_allowed(context, &mover.call, &mover.field.owner))
        };
        let mut keys: Vec<(Key, bool)> = all().map(key).collect();
        keys.sort();
        keys.dedup();
        let onset = all().map(|mover| mover.frame).min().unwrap_or(0);
        let moments = all().count();
        parts.sort_by_key(|moving_fields| std::cmp::Reverse(moving_fields.len()));
        let each = EXAMPLES.div_ceil(parts.len());
        let examples = parts.into_iter().flat_map(|moving_fields| spread(moving_fields, each, |mover| mover.frame));
        Self { examples: examples.take(2 * EXAMPLES).collect(), keys, onset, moments }
    }

    /// Sorts moving fields into things to fix, the most often seen first.
    fn all(context: &Context, moving_fields: impl Iterator<Item = MovingField>) -> Vec<Self> {
        /// Code that moves more parts of one field than this is stepping a world of its own, as a physics engine does.
        const MOST_PARTS: usize = 6;
        /// The code, a top-level field, the line at which Rust code borrows it, and whether the fault is allowed.
        type WholeField = (Name, Hook, Name, Option<Line>, bool);
        let mut fields = BTreeMap::<WholeField, BTreeMap<Name, Vec<MovingField>>>::new();
        for mover in moving_fields {
            let MovingField { call, field, line, .. } = &mover;
            let part = without_axis(&field.path);
            let borrow = line.filter(|line| !matches!(line, Line::Script { .. }));
            let whole =
                (call.actor().group().clone(), call.hook, top(&part), borrow, is_allowed(context, call, &field.owner));
            fields.entry(whole).or_default().entry(part).or_default().push(mover);
        }
        let mut suspects = Vec::new();
        for parts in fields.into_values() {
            if parts.len() > MOST_PARTS {
                suspects.push(Self::new(context, parts.into_values().collect()));
            } else {
                suspects.extend(parts.into_values().map(|part| Self::new(context, vec![part])));
            }
        }
        suspects.sort_by_key(|suspect| std::cmp::Reverse(suspect.moments));
        suspects
    }
}

/// Returns the faults without adding them to `known`, since `chance`, which tests random events, may explain some of
/// them better.
pub fn check(context: &Context, survey: &Survey, known: &mut KnownFaults) -> Result<Vec<RateFault>> {
    /// The share of the check's budget for telling a frame counter from a fault.
    const METER_SHARE: f64 = 0.01;
    let scans = context.within_budget(&survey.moments, BUDGET_SHARE, |replayer, frame| {
        let moving_fields = moving_fields(replayer, &survey.speeds, *frame, INSTANT, None)?.into_iter();
        Ok(moving_fields.partition::<Vec<MovingField>, _>(|mover| piles_up_in_a_pause(replayer, survey, mover)))
    })?;
    let moments = scans.len();
    let (piling, moving): (Vec<_>, Vec<_>) =
        known.verdicts.completed("what moves by the frame, at some moments", scans).into_iter().unzip();
    let counts = |mover: &MovingField| !known.has(context, &mover.field) && !mover.call.is_the_engines();
    let suspects = StillSuspect::all(context, moving.into_iter().flatten().filter(counts));
    for mover in piling.iter().flatten() {
        if !known.has(context, &mover.field) {
            known.add_key(mover.field.key(), false);
        }
    }
    let to_judge = suspects.iter().map(|StillSuspect { examples, onset, .. }| {
        SuspectedBug::new(examples[0].field.label(), examples.iter().map(|mover| (mover, *onset)))
    });
    let verdicts =
        context.judge(to_judge, BUDGET_SHARE, |replayer, (mover, onset)| prove(replayer, survey, mover, onset))?;
    let replayer = context.replayer(METER_SHARE);
    let mut faults = Vec::new();
    let mut conditions = Vec::new();
    for (suspect, verdict) in suspects.iter().zip(verdicts) {
        let Some(fault) = known.verdicts.proof(verdict) else { continue };
        suspect.keys.iter().for_each(|(key, allowed)| known.add_key(key.clone(), *allowed));
        let is_a_meter = fault.field.as_ref().is_some_and(|field| known.fps_meters.are_fed_by(&replayer, &field.key()));
        // Counters that one piece of code steps under the same condition, such as ammunition and shots fired, are one
        // thing to fix. They are recognised by starting together, and moving at equally many of the moments but not at
        // every one.
        let is_a_count =
            matches!(suspect.examples[0].value, Value::Int(_) | Value::List(_)) && suspect.moments < moments;
        let condition = is_a_count.then_some((fault.call.actor().id, suspect.onset, suspect.moments));
        if !is_a_meter && condition.is_none_or(|condition| !conditions.contains(&condition)) {
            conditions.extend(condition);
            faults.push(fault);
        }
    }
    faults.sort_by_key(|fault| (fault.onset, fault.call.index));
    Ok(faults)
}

impl MovingField {
    /// The field after the still frames and one more frame of `dt`, in which it starts from `value`.
    fn after(&self, replayer: &Replayer, value: f64, dt: Flicks) -> Tested<f64> {
        let Field { owner, path } = &self.field;
        let mut run = replayer.run(self.frame, None)?;
        run.advance(FRAMES + 1, Some(INSTANT))?;
        let set = Change::set(owner, path, self.value.with_number(value));
        run.step(Some(dt), &[set], TraceLevel::Nothing)?;
        run.value(owner.id, path).and_then(|value| value.number()).ok_or(Cleared)
    }

    /// Whether the field builds on its own last value, which is tested by setting it back a little and seeing whether
    /// that carries over. A float computed from the frame number counts too. A field that is computed from others only
    /// mirrors their fault.
    fn drives_itself(&self, replayer: &Replayer) -> Tested<bool> {
        /// The fractions of a change to the old value that may carry over. Strong smoothing keeps little, and growth
        /// more than all.
        const CARRIED_OVER: std::ops::Range<f64> = 0.05..4.0;
        let Some(now) = self.value.number() else { return Ok(true) };
        let is_whole = matches!(self.value, Value::Int(_));
        let back = if is_whole { -self.amount.signum() } else { -self.amount / 2.0 };
        let counts_frames = !is_whole && self.call.reads_frame_number();
        let carried = (self.after(replayer, now + back, INSTANT)? - self.after(replayer, now, INSTANT)?) / back;
        Ok(CARRIED_OVER.contains(&carried) || (counts_frames && self.call.draws == 0))
    }

    /// Tells a minimum step, as in `(speed * dt).max(1.0)`, from a missing dt. With a minimum, the change is the same
    /// in all short frames, and proportional to dt in long ones. If so, this returns the change in the slowest frame.
    fn change_above_a_minimum(&self, replayer: &Replayer) -> Option<f64> {
        /// The second slow frame is this fraction of the slowest.
        const SHORTER: f64 = 0.9;
        /// Floats agree with the prediction within this fraction.
        const TOLERANCE: f64 = 0.02;
        /// A short frame is this many times shorter than the slowest.
        const SHORT: Flicks = 50;
        /// The change is flat if it grows in that frame by less than this fraction of what a part that goes by dt would
        /// add.
        const FLAT: f64 = 0.25;
        let now = self.value.number()?;
        let slowest = FramePacing::at(replayer.play, SLOWEST).usual();
        let change = |dt: Flicks| Some(self.after(replayer, now, dt).ok()? - now);
        let (least, slow) = (change(INSTANT)?, change(slowest)?);
        if slow / least < 1.0 / SHORTER {
            return None;
        }
        let slack = if slow.fract() == 0.0 { 1.0 } else { TOLERANCE * slow.abs() };
        let is_flat = SHORT as f64 * (change(slowest / SHORT)? - least).abs() < FLAT * (slow - least).abs();
        (is_flat && (change((slowest as f64 * SHORTER) as Flicks)? - SHORTER * slow).abs() <= slack).then_some(slow)
    }

    /// Whether a fixed step clears the field, as it does a force.
    fn is_collected_by_a_step(&self, replayer: &Replayer) -> bool {
        let play = replayer.play;
        let run = PacedRun::from(self.frame).then(FramePacing::played(play), 2 * play.fixed_step.min(SECOND));
        let clears = |call: &Call| {
            let left = self.field.write_by(call).and_then(|write| TrackedValue::of(&write.to));
            call.step.is_some() && left.and_then(TrackedValue::number) == Some(0.0)
        };
        run.calls(replayer, Flicks::MAX).is_ok_and(|frames| frames.iter().flatten().any(clears))
    }
}

/// Confirms that the field moves as much in shorter frames still, and that a player could tell.
fn prove(replayer: &Replayer, survey: &Survey, mover: &MovingField, onset: u64) -> Tested<RateFault> {
    /// How long the game is run at two rates.
    const LENGTH: Flicks = SECOND * 6 / 10;
    /// A smaller fraction of the field's change goes unnoticed.
    const NOTICEABLE: f64 = 0.05;
    let &MovingField { ref field, frame, amount, .. } = mover;
    let still_moves = |dt: Flicks, patch: Option<&Patch>| -> Replayed<bool> {
        let again = moving_fields(replayer, &survey.speeds, frame, dt, patch)?;
        Ok(again.iter().any(|moved| moved.field == *field && 2.0 * moved.amount / amount > 1.0))
    };
    if !still_moves(SHORTER_INSTANT, None)? || !mover.drives_itself(replayer)? {
        return Err(Cleared);
    }
    let [slow, fast] = [SLOWEST, SHOWN_AT].map(|fps| FramePacing::at(replayer.play, fps));
    // The runs start a frame sooner. Something that has just passed a limit may keep moving in still frames only
    // because those are too short to bring it back, which does not happen at a steady rate.
    let start = (frame - 1).max(replayer.play.first);
    let run = |pacing: FramePacing| PacedRun::from(start).then(pacing, LENGTH);
    let (slow_track, fast_track) = (run(slow).track(replayer, field, 0)?, run(fast).track(replayer, field, 0)?);
    let tolerance = Tolerance { time: slow.usual(), amount: 0.0, fraction: NOTICEABLE };
    let first = slow_track.first_difference(&fast_track, tolerance).ok_or(Cleared)?;
    // A little later, the numbers make the point better.
    let later = fast_track.point(first.0 + LENGTH / 3);
    let shown = if slow_track.difference(later, tolerance).is_some() { later } else { first };
    let mut fault =
        RateFault { line: mover.line, ..RateFault::new(Cause::MissingDt, &mover.call, Some(field), onset, fast) };
    let contrast = if fast == FramePacing::played(replayer.play) { slow } else { fast };
    fault.ghost = Some(run(contrast).as_ghost(contrast));
    let after = in_seconds(shown.0 - replayer.play.clock_at(frame));
    let step = words::number(amount);
    fault.evidence = vec![
        format!("After frame {frame}, it moves by {step} in every frame, even in frames of a microsecond."),
        format!("{after} on, {}.", slow_track.contrast(&slow.label(), shown, &fast.label())),
    ];
    if let Some(change) = mover.change_above_a_minimum(replayer) {
        // A minimum of exactly 1 among whole changes is the result of rounding up.
        fault.cause = if amount.abs() == 1.0 && change.fract() == 0.0 { Cause::Rounding } else { Cause::Other };
        let (change, rate) = (words::number(change), slow.label());
        let sentence = format!("That is a minimum: longer frames move it in proportion to dt, by {change} at {rate}.");
        fault.evidence.push(sentence);
    } else if mover.is_collected_by_a_step(replayer) {
        fault.cause = Cause::FedPerFrame;
        fault.try_remedy(replayer, Problem::Feeder(&mover.call), |patch| still_moves(INSTANT, Some(patch)));
    }
    Ok(fault)
}
