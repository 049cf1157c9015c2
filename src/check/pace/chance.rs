//! Finds events that happen per frame rather than per second, such as `if rand() < 0.01 { spawn() }`, which spawns
//! twice as often at twice the frame rate. It runs *still frames*, whose dt is almost 0. Code that scales by dt all but
//! stops in those, so an event that keeps coming is a suspect. Events may be rare, so this runs many more frames than
//! `still`, the same test for numbers.
//!
//! A *tally* counts one event in the still frames after one recorded frame. Those frames are the `moments` picked by
//! the *survey*, a traced replay of the whole recording. A *group* is an entity's type or a task, a *salt* seeds the
//! game's random numbers, and `Err(Cleared)` means that a suspect is innocent.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::fault::{KnownFaults, RateFault, is_allowed};
use super::paced_run::FramePacing;
use super::still::{INSTANT, SCRAMBLED, SHORTER_INSTANT, SHOWN_AT, is_too_large};
use crate::check::replay::{Context, Field, Replayer, pattern};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Cause, Halt, Replayed, Tested, Verdict, any_of};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Actor, Call, Change, Flicks, Hook, LifecycleEvent, Role, TraceLevel, Write};
use crate::value::{EntityId, Name, Value, mix};
use crate::words;

/// The shares of the check's budget for finding suspects, and for proving them.
const SCAN_SHARE: f64 = 0.1;
const PROOF_SHARE: f64 = 0.02;
/// How many still frames are run from each moment. A chance of one in a hundred mostly comes up in so many.
const FRAMES: usize = 120;
/// Events in this many frames at the start may only be what was under way.
const SETTLING: usize = 3;
/// Fewer events than this could be an accident.
const FEWEST_EVENTS: usize = 3;
/// How many seeds are tried to see whether chance decides something, since two may agree by accident.
const SEEDS: u64 = 4;

/// What code can do. They are in the order of how much they tell a reader of the report.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Act {
    Spawns(Name),
    /// It changes the field with this path, which has `*` for each index.
    Writes(Name),
    Kills(Name),
    /// It sends a sound or another effect, after drawing a random number.
    Sounds,
}

/// Something that one piece of code does.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ChanceEvent {
    act: Act,
    group: Name,
    hook: Hook,
    /// Whether the user's `allow` list excuses it.
    is_allowed: bool,
}

/// The times that one event came in the still frames after the played frame `start`.
struct ChanceTally {
    start: u64,
    call: Call,
    write: Option<Write>,
    count: usize,
    /// The most times for any one entity and field.
    most: usize,
    /// How many of them came in the second half.
    late: usize,
    /// How many came from a call that drew a random number, when its last call also drew one but spawned and killed
    /// nothing. That is what rolling a chance in every frame looks like.
    rolled: usize,
    /// A hash of when they came.
    timing: u64,
    /// The frame of the last one.
    last: Option<usize>,
    /// The different numbers of frames between two.
    gaps: BTreeSet<usize>,
}

impl ChanceTally {
    fn new(start: u64, call: &Call, write: Option<&Write>) -> Self {
        let (call, write) = (call.clone(), write.cloned());
        Self { start, call, write, count: 0, most: 0, late: 0, rolled: 0, timing: 0, last: None, gaps: BTreeSet::new() }
    }

    fn add(&mut self, frame: usize, is_rolled: bool) {
        self.count += 1;
        self.timing = mix(self.timing, frame as u64);
        self.gaps.extend(self.last.replace(frame).map(|last| frame - last).filter(|gap| *gap > 0));
        self.late += usize::from(frame >= FRAMES / 2);
        self.rolled += usize::from(is_rolled);
    }
}

/// The tallies of each event, one for each moment at which it came.
type Tallies = BTreeMap<ChanceEvent, Vec<ChanceTally>>;

/// What a call does in a still frame that so little time cannot account for, each with the actor that it concerns. An
/// entity that is `gone` by the end of the frame that spawned it, such as a message, does not count.
fn acts<'a>(survey: &Survey, call: &'a Call, gone: &FxHashSet<EntityId>) -> Vec<(Act, &'a Actor, Option<&'a Write>)> {
    let lifecycle = call.lifecycle.iter().filter_map(|life| match life {
        LifecycleEvent::Spawned(actor, _) | LifecycleEvent::Killed(actor) if gone.contains(&actor.id) => None,
        LifecycleEvent::Spawned(actor, _) => Some((Act::Spawns(actor.kind.clone()), call.actor(), None)),
        LifecycleEvent::Killed(actor) => Some((Act::Kills(actor.kind.clone()), actor, None)),
        LifecycleEvent::Controlled(_) => None,
    });
    let sounds = (call.effects > 0 && call.draws > 0).then(|| (Act::Sounds, call.actor(), None));
    let is_sudden = |write: &&Write| write.amount().is_none_or(|amount| is_too_large(&survey.speeds, write, amount));
    let sudden = call.writes.iter().filter(is_sudden);
    let writes = sudden.map(|write| (Act::Writes(pattern(&write.path)), &write.owner, Some(write)));
    let mut acts: Vec<_> = lifecycle.chain(sounds).chain(writes).collect();
    // A burst of spawns is one event.
    acts.dedup();
    acts
}

/// Counts the events in frames of `dt` after the played frame `start`. `salt` chooses the random numbers, and
/// `left_out` has the changes that skip other code in every frame.
fn tally(
    replayer: &Replayer,
    survey: &Survey,
    start: u64,
    dt: Flicks,
    salt: u64,
    left_out: &[Change],
) -> Replayed<BTreeMap<ChanceEvent, ChanceTally>> {
    let mut tallies = BTreeMap::<ChanceEvent, ChanceTally>::new();
    let mut counts = BTreeMap::<(EntityId, Act, Option<Name>), usize>::new();
    // Those that drew a random number in the last frame, and neither spawned nor killed.
    let mut rolling = FxHashSet::default();
    let mut run = replayer.run(start, None)?;
    let first = [left_out, &[Change::Reseed(mix(salt, start))]].concat();
    for nth in 0..FRAMES {
        let frame = run.step(Some(dt), if nth == 0 { &first } else { left_out }, TraceLevel::Calls)?;
        let calls = || frame.calls.iter().filter(|call| call.step.is_none() && !call.is_the_engines());
        let mut spawned = FxHashSet::default();
        let mut gone = FxHashSet::default();
        for life in frame.calls.iter().flat_map(|call| &call.lifecycle) {
            match life {
                LifecycleEvent::Spawned(actor, _) => spawned.extend([actor.id]),
                LifecycleEvent::Killed(actor) => gone.extend(spawned.take(&actor.id)),
                LifecycleEvent::Controlled(_) => {}
            }
        }
        for call in calls().filter(|_| nth >= SETTLING) {
            for (act, owner, write) in acts(survey, call, &gone) {
                let count = counts.entry((owner.id, act.clone(), write.map(|write| write.path.clone()))).or_default();
                *count += 1;
                let group = call.actor().group().clone();
                let event = ChanceEvent { act, group, hook: call.hook, is_allowed: is_allowed(replayer, call, owner) };
                let tally = tallies.entry(event).or_insert_with(|| ChanceTally::new(start, call, write));
                tally.add(nth, call.draws > 0 && rolling.contains(&call.actor().id));
                tally.most = tally.most.max(*count);
            }
        }
        // The run ends early if nothing has happened and nothing is rolling a chance or counting frames. With hidden
        // state that cannot be told, since a generator there leaves no trace.
        let may_still_come =
            !replayer.abilities.shows_all_state || calls().any(|call| call.draws > 0 || call.reads_frame_number());
        if nth >= SETTLING && !may_still_come && tallies.is_empty() {
            break;
        }
        rolling =
            calls().filter(|call| call.draws > 0 && call.lifecycle.is_empty()).map(|call| call.actor().id).collect();
    }
    Ok(tallies)
}

impl ChanceEvent {
    fn is_by(&self, call: &Call) -> bool {
        *call.actor().group() == self.group && call.hook == self.hook
    }

    /// Whether `fault` is only about a counter of these events, such as `spawned += 1` beside the spawn.
    fn is_counted_in(&self, fault: &RateFault, cause: Cause, all: &Tallies) -> bool {
        let Some(field) = &fault.field else { return false };
        let counts = all.get(&Self { act: Act::Writes(pattern(&field.path)), ..self.clone() });
        let is_in_step = |count: &ChanceTally| {
            all[self].iter().any(|tally| (tally.start, tally.timing) == (count.start, count.timing))
        };
        let is_a_count = |count: &ChanceTally| {
            cause == Cause::ChancePerFrame
                || count.write.as_ref().is_some_and(|write| matches!(write.to, Value::Int(_)))
        };
        self.is_by(&fault.call)
            && counts.is_some_and(|counts| counts.iter().all(|count| is_in_step(count) && is_a_count(count)))
    }

    /// The mistake that the event points to, if any. `may_follow_a_fault` says that a known fault may be what triggers
    /// it.
    fn suspected_cause(&self, all: &Tallies, may_follow_a_fault: bool, has_hidden_state: bool) -> Option<Cause> {
        /// What comes in this many of the frames comes in every one, but for a start and a limit.
        const NEARLY_ALL: usize = FRAMES * 7 / 10;
        /// An event keeps coming if it does so this often in the second half of the frames.
        const LEAST_LATE: usize = 2;
        let tallies = &all[self];
        if tallies.iter().any(|tally| tally.most >= NEARLY_ALL) {
            // A field that moves in every frame has a test of its own, and what is replaced in every frame does not
            // pile up.
            let Act::Spawns(kind) = &self.act else { return None };
            let kills =
                all.iter().filter(|(other, _)| other.act == Act::Kills(kind.clone())).flat_map(|(_, kills)| kills);
            let killed: usize = kills.map(|tally| tally.count).sum();
            let spawned: usize = tallies.iter().map(|tally| tally.count).sum();
            return (may_follow_a_fault || 2 * killed < spawned).then_some(Cause::MissingDt);
        }
        if tallies.iter().map(|tally| tally.rolled).sum::<usize>() >= FEWEST_EVENTS {
            return Some(Cause::ChancePerFrame);
        }
        let keeps_coming = tallies.iter().any(|tally| tally.late >= LEAST_LATE);
        if tallies[0].call.reads_frame_number() {
            return keeps_coming.then_some(Cause::MissingDt);
        }
        // It may go by a random generator of the game's own, whose state is scrambled or cannot be seen.
        let mut writes = all.values().flat_map(|tallies| &tallies[0].write);
        let has_a_generator = writes.any(|write| write.amount().is_some_and(|amount| amount.abs() > SCRAMBLED));
        let is_irregular = has_hidden_state && tallies.iter().any(|tally| tally.gaps.len() >= FEWEST_EVENTS);
        (keeps_coming && !may_follow_a_fault && (has_a_generator || is_irregular)).then_some(Cause::ChancePerFrame)
    }

    /// Whether the events still come at irregular intervals when the rest of the game is skipped. If they do not, they
    /// only follow from other code, like the bounces of a ball that is moved without dt.
    fn comes_by_itself(&self, replayer: &Replayer, survey: &Survey, start: u64) -> Replayed<bool> {
        let calls = replayer.run(start, None)?.step(Some(SHORTER_INSTANT), &[], TraceLevel::Calls)?.calls;
        let others = calls.iter().filter(|call| call.role == Role::Game && *call.actor().group() != self.group);
        let left_out: Vec<Change> = others.map(|call| Change::Skip(call.actor().id)).collect();
        let tallies = tally(replayer, survey, start, SHORTER_INSTANT, 0, &left_out)?;
        Ok(tallies.get(self).is_some_and(|tally| tally.gaps.len() > 1))
    }

    /// Confirms that the event comes in shorter frames too, and for `ChancePerFrame` that chance decides when.
    fn prove(&self, replayer: &Replayer, survey: &Survey, tallies: &[ChanceTally], cause: Cause) -> Tested<RateFault> {
        /// The most runs in which a rare event is waited for.
        const REPEATS: usize = 24;
        // An event that goes by time also falls in a still frame now and then, but hardly ever in these shorter ones.
        let again = |start: u64, salt: u64| {
            Ok::<_, Halt>(tally(replayer, survey, start, SHORTER_INSTANT, salt, &[])?.remove(self))
        };
        let mut seen = 0;
        let comes_again = any_of(tallies.iter().cycle().zip(1..).take(REPEATS), |(tally, salt)| {
            seen += again(tally.start, salt)?.map_or(0, |repeat| repeat.count);
            Ok(seen >= FEWEST_EVENTS)
        })?;
        let busiest = tallies.iter().max_by_key(|tally| tally.count).filter(|_| comes_again).ok_or(Cleared)?;
        let &ChanceTally { start, ref call, ref write, count, rolled, ref gaps, .. } = busiest;
        let timing = |salt: u64| again(start, salt).map(|tally| tally.map(|tally| tally.timing));
        let has_hidden_state = !replayer.abilities.shows_all_state;
        let goes_by_chance = || match rolled {
            0 => Ok(!has_hidden_state || self.comes_by_itself(replayer, survey, start)?),
            // A generator in hidden state cannot be reseeded, so there it is enough that the events are irregular or
            // rare.
            _ if has_hidden_state && (gaps.len() > 1 || count < FEWEST_EVENTS) => Ok(true),
            _ => any_of(1..SEEDS, |salt| Ok(timing(salt)? != timing(0)?)),
        };
        let visible = write.as_ref().filter(|write| write.unseen_words().is_none());
        let lasts = || visible.map_or(Ok(true), |write| is_kept(replayer, start, write));
        if cause == Cause::ChancePerFrame && !goes_by_chance()? || !lasts()? {
            return Err(Cleared);
        }
        let onset = tallies.iter().map(|tally| tally.start).min().unwrap_or(start);
        let field = write.as_ref().map(Field::of);
        let mut fault = RateFault::new(cause, call, field.as_ref(), onset, FramePacing::at(replayer.play, SHOWN_AT));
        match &self.act {
            Act::Spawns(kind) => fault.what = format!("how often {} spawns a `{kind}`", call.actor().label()),
            Act::Kills(kind) => fault.what = format!("how often {} kills a `{kind}`", call.actor().label()),
            Act::Writes(_) | Act::Sounds => {}
        }
        fault.line = call.lines.rand.filter(|_| cause == Cause::ChancePerFrame).or(fault.line).or(call.lines.life);
        let times = words::count(count, "time");
        fault.evidence.push(format!(
            "After frame {start}, it happens {times} in {FRAMES} frames that last 2 ms together, and as often in shorter ones."
        ));
        Ok(fault)
    }
}

/// Whether the field keeps its value between events. One that is rolled anew in every frame only flickers.
fn is_kept(replayer: &Replayer, start: u64, write: &Write) -> Replayed<bool> {
    let after = |value: &Value, salt: u64| -> Replayed<Option<Value>> {
        let mut run = replayer.run(start, None)?;
        let set = Change::set(&write.owner, &write.path, value.clone());
        run.step(Some(INSTANT), &[Change::Reseed(salt), set], TraceLevel::Nothing)?;
        Ok(run.value(write.owner.id, &write.path))
    };
    any_of(0..SEEDS, |salt| Ok(after(&write.from, salt)? != after(&write.to, salt)?))
}

/// Adds the faults to `known`. It also adds `moved_by_frames`, the faults that `still` has found, except those that are
/// just counters of these events.
pub fn check(
    context: &Context,
    survey: &Survey,
    mut moved_by_frames: Vec<RateFault>,
    known: &mut KnownFaults,
) -> Result<()> {
    let scans = context.within_budget(&survey.moments, SCAN_SHARE, |replayer, frame| {
        tally(replayer, survey, *frame, INSTANT, 0, &[])
    })?;
    let mut all = Tallies::new();
    let scans = known.verdicts.completed("what happens by the frame, at some moments", scans);
    for (event, tally) in scans.into_iter().flatten() {
        all.entry(event).or_default().push(tally);
    }
    let replayer = context.replayer(PROOF_SHARE);
    let mut faults = Vec::<(&ChanceEvent, RateFault)>::new();
    for (event, tallies) in &all {
        let is_known =
            faults.iter().any(|(other, fault)| event.is_by(&fault.call) && other.is_allowed == event.is_allowed);
        let may_follow_a_fault = known.may_reach(survey, &event.group)
            || faults.iter().any(|(other, _)| survey.graph.reaches(&other.group, &event.group));
        let cause = event.suspected_cause(&all, may_follow_a_fault, !context.abilities.shows_all_state);
        let Some(cause) = cause.filter(|_| !is_known) else { continue };
        let what = format!("whether `{}` acts by the frame", event.group);
        if let Some(fault) = known.verdicts.proof(Verdict::new(&what, event.prove(&replayer, survey, tallies, cause))) {
            moved_by_frames.retain(|other| !event.is_counted_in(other, cause, &all));
            faults.push((event, fault));
        }
    }
    for fault in moved_by_frames.into_iter().chain(faults.into_iter().map(|(_, fault)| fault)) {
        known.add(context, fault);
    }
    Ok(())
}
