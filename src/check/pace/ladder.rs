//! The catch-all test for dependence on the frame rate. From a recorded state, it plays half a second at each of a
//! *ladder* of rates from 24 to 360 fps, with jitter, and with one long frame. Each run must end as the one at the
//! recorded rate does. This assumes nothing about the cause, so it finds what no other test does, such as tunnelling or
//! an unstable spring.
//!
//! `scan` collects the fields that differ. `prove` then has `proof` rule out luck for each, and `blame` find its code.
//! A *pace* is the lengths of a run's frames. A field is *stuck* if it reverses in every frame, like a ball that has
//! got into a wall. A *kind* is an entity's type, and a *clock* is the time since the checked stretch began.

use std::collections::{BTreeMap, BTreeSet};

use super::blame;
use super::fault::{FailedRuns, KnownFaults, is_field_allowed, spread};
use super::paced_run::{FASTEST, FramePacing, PacedRun, SLOWEST, random_fraction};
use super::proof::{self, Doubt, Proof, Symptom};
use super::track::{StateLog, TimedStates, Tolerance};
use crate::check::replay::{Context, Field, Key, Replayer, compare, top};
use crate::check::report::{Halt, Tested, Unproved, first_proof};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Flicks, Play, SECOND, Untested};
use crate::value::Name;

/// The shares of the check's budget for the other rates, for the long frames, and for proving what they find.
const RATES_SHARE: f64 = 0.2;
const LONG_FRAMES_SHARE: f64 = 0.12;
const PROOF_SHARE: f64 = 0.3;
/// How long another pace lasts. Over a longer time, chaos would make the runs of many correct games diverge.
const LENGTH: Flicks = SECOND / 2;
/// A smaller fraction of a field's change goes unnoticed in that time.
const NOTICEABLE: f64 = 0.15;
/// A difference must last this long. An event that a chain of others makes several frames late is over sooner.
const LASTING: Flicks = SECOND / 5;
/// The long frame of a game without a dt clamp.
const STALL: Flicks = SECOND / 2;
/// A game that allows longer frames is given one of this length too, since a stall hides lesser faults.
const USUAL_CLAMP: Flicks = SECOND / 20;

/// A field that differed in one run.
pub struct LadderSuspect {
    field: Field,
    start: u64,
    pacing: FramePacing,
    length: Flicks,
    /// Whether its owner was spawned during the run.
    is_new: bool,
    /// Whether it turns in every frame. Chaos does not do that, so it is tried before all else.
    is_stuck: bool,
    /// Whether it still differs after a return to the played pace.
    outlasts_the_pace: bool,
}

/// What the runs from one played frame came to.
type Scan = (Vec<LadderSuspect>, FailedRuns);

/// What the suspects of one fault share: whether the field's owner is new, the kind and the field, and whether the
/// user's `allow` list excuses it.
type ClassKey = (bool, Key, bool);

/// The longest frame that the game must cope with.
pub fn long_frame(play: &Play) -> Flicks {
    play.longest_frame.or(play.longest_to_try).unwrap_or(STALL).min(STALL)
}

/// The paces of the ladder, except any steady one that is about the played rate.
pub fn other_pacings(play: &Play) -> Vec<FramePacing> {
    /// A rate within this part of the played one is as good as the same.
    const SAME_RATE_DIVISOR: u64 = 20;
    /// The middle of the ladder is the fixed step's rate, or this if that is no frame rate.
    const USUAL_RATE: f64 = 60.0;
    let step_rate = (SECOND as f64 / play.fixed_step as f64).round();
    let step_rate = if (SLOWEST..=FASTEST).contains(&step_rate) { step_rate } else { USUAL_RATE };
    let mut pacings = [SLOWEST, 30.0, step_rate, 144.0, FASTEST].map(|fps| FramePacing::at(play, fps)).to_vec();
    pacings.dedup();
    pacings.retain(|pacing| pacing.usual().abs_diff(play.period) > play.period as u64 / SAME_RATE_DIVISOR);
    let jitter = FramePacing::Jitter(play.period);
    if play.longest_frame.is_none_or(|longest| jitter.longest() <= longest) {
        pacings.push(jitter);
    }
    pacings.push(FramePacing::Offset(play.period));
    pacings
}

/// Whether more of the states hold NaN at some time than at the start.
fn makes_nan(log: &StateLog) -> bool {
    let nans = |(_, states): &TimedStates| states.iter().filter(|(_, state)| compare::holds_nan(state)).count();
    log.0.iter().any(|states| nans(states) > nans(&log.0[0]))
}

/// The fields that are wrong at `clock`, when a slow pace ends, although they may recover afterwards. A field that just
/// stores dt rightly differs then, so only two cases count: those that lag behind the reference, and those that are too
/// high in one frame and too low in the next. The latter are stuck, and come with `true`.
fn wrong_during_the_pace(
    [reference, log]: [&StateLog; 2],
    clock: Flicks,
    tolerance: impl Fn(&Field) -> Option<Tolerance> + Copy,
) -> Vec<(Field, bool)> {
    let frames: Vec<&TimedStates> = log.0.iter().rev().skip_while(|(at, _)| *at > clock).collect();
    let [last, earlier, ..] = frames[..] else { return Vec::new() };
    let earlier = reference.differences(earlier, tolerance);
    let has_swung =
        |(field, gap): &(Field, f64)| earlier.iter().any(|(same, other)| same == field && gap * other < 0.0);
    let swinging = reference.differences(last, tolerance).into_iter().filter(has_swung).map(|(field, _)| (field, true));
    swinging.chain(reference.left_behind(last, tolerance).into_iter().map(|field| (field, false))).collect()
}

/// Tries each pacing for each length from the played frame `start`, and compares it with a reference run at the played
/// rate. Each run ends with a *tail* of a few frames at the played rate, so that fields which store dt agree.
fn scan_window(
    replayer: &Replayer,
    survey: &Survey,
    known: &KnownFaults,
    start: u64,
    pacings: &[FramePacing],
    lengths: &[Flicks],
) -> Scan {
    /// This many frames at the end of a run are looked at, which is enough to see something turn twice.
    const LAST_FRAMES: Flicks = 3;
    let play = replayer.play;
    let played = FramePacing::played(play);
    let began = play.clock_at(start);
    let tail = proof::tail(played);
    let margin = proof::MARGIN_FRAMES * pacings.iter().map(|pacing| pacing.longest()).fold(play.period, Flicks::max);
    let is_near_an_end = |clock: Flicks| lengths.iter().any(|length| (clock - began - length - tail).abs() <= margin);
    let reference = PacedRun::from(start).then(played, lengths[lengths.len() - 1] + tail + margin);
    let reference = reference.states(replayer, is_near_an_end);
    let mut suspects = Vec::new();
    let mut failed = FailedRuns::default();
    for (pacing, length) in pacings.iter().flat_map(|pacing| lengths.iter().map(move |length| (*pacing, *length))) {
        // Windows start at regular times, so a steady rate begins with a frame of random length, from a quarter to all
        // of the usual one, to vary where its frames fall.
        let lead =
            pacing.is_steady().then(|| (pacing.usual() as f64 * (0.25 + 0.75 * random_fraction(start, 0))) as Flicks);
        let run =
            PacedRun { dts: Vec::from_iter(lead), ..PacedRun::from(start) }.then(pacing, length - lead.unwrap_or(0));
        let paced_until = began + run.length();
        let run = run.then(played, tail);
        let log = run.states(replayer, |clock| {
            (paced_until - pacing.usual()..=paced_until).contains(&clock)
                || clock >= paced_until + tail - LAST_FRAMES * play.period
        });
        if log.as_ref().ok().is_none_or(makes_nan) {
            failed.runs.push((pacing, run));
        }
        let (reference, log) = match (&reference, &log) {
            (Ok(reference), Ok(log)) => (reference, log),
            (Err(halt), _) | (_, Err(halt)) => {
                failed.halt.get_or_insert_with(|| halt.clone());
                continue;
            }
        };
        let tolerance = |field: &Field| {
            let counts = !known.has(replayer, field) && survey.can_be_at_fault(replayer, &field.key());
            counts.then(|| {
                proof::tolerance(survey, field, [began, paced_until], pacing.longest().max(play.period), NOTICEABLE)
            })
        };
        // What is stuck turns in every frame, and is right in every other one. So two frames are compared.
        let mut differences: Vec<(Field, f64)> =
            log.0.iter().rev().take(2).flat_map(|states| reference.differences(states, tolerance)).collect();
        differences.sort_by(|a, b| a.0.key().cmp(&b.0.key()).then(b.1.abs().total_cmp(&a.1.abs())));
        let keeps_turning = |log: &StateLog, field: &Field| log.track(field).ends_stuck(2);
        let lasting = differences.into_iter().map(|(field, _)| {
            let is_stuck = keeps_turning(log, &field) && !keeps_turning(reference, &field);
            (field, is_stuck, true)
        });
        let is_slower = matches!(pacing, FramePacing::Steady(dt) if dt > play.period);
        let transient =
            if is_slower { wrong_during_the_pace([reference, log], paced_until, tolerance) } else { Vec::new() };
        let mut classes = BTreeSet::new();
        let transient = transient.into_iter().map(|(field, is_stuck)| (field, is_stuck, false));
        for (field, is_stuck, outlasts_the_pace) in lasting.chain(transient) {
            let is_new = !compare::is_alive(&reference.0[0].1, &field.owner);
            let suspect = LadderSuspect { field, start, pacing, length, is_new, is_stuck, outlasts_the_pace };
            if classes.insert(suspect.class(replayer)) {
                suspects.push(suspect);
            }
        }
    }
    (suspects, failed)
}

impl LadderSuspect {
    /// The class that it is proved with. New entities differ for many reasons, and an entity that `allow` excuses must
    /// not hide a fault in another, so both get classes of their own.
    fn class(&self, context: &Context) -> ClassKey {
        (self.is_new, self.field.key(), is_field_allowed(context, &self.field))
    }

    fn symptom(&self, steady: FramePacing, other: FramePacing) -> Symptom<'_> {
        let Self { ref field, start, length, outlasts_the_pace, .. } = *self;
        Symptom { field, start, steady, other, length, lasting: LASTING, fraction: NOTICEABLE, outlasts_the_pace }
    }

    fn prove(&self, replayer: &Replayer, survey: &Survey) -> Tested<(Symptom<'_>, Proof)> {
        let (played, pacing) = (FramePacing::played(replayer.play), self.pacing);
        // Each pair is the pace that is taken to be right, and the one under suspicion, which may be the played one.
        let roles: &[[FramePacing; 2]] = match pacing {
            FramePacing::Steady(_) => &[[played, pacing], [pacing, played]],
            FramePacing::Offset(_) => &[[pacing, played]],
            FramePacing::Jitter(_) | FramePacing::Long(..) => &[[played, pacing]],
        };
        first_proof(roles.iter().map(|&[steady, other]| {
            let symptom = self.symptom(steady, other);
            // Something can get stuck now and then at any pace, so that gets a proof which lets a few control runs
            // differ.
            if self.is_stuck
                && steady == played
                && let Ok(proof) = symptom.prove(replayer, survey, Doubt::Sticking)
            {
                return Ok((symptom, proof));
            }
            Ok((symptom, symptom.prove(replayer, survey, Doubt::Luck)?))
        }))
    }
}

/// Plays the other paces from as many points in the recording as the budget allows, and returns the fields that differ.
pub fn scan(context: &Context, survey: &Survey, known: &mut KnownFaults) -> Result<Vec<LadderSuspect>> {
    let play = context.play;
    let other_pacings = other_pacings(play);
    let starts = survey.windows(play, LENGTH / 2);
    let at_rates = context.within_budget(&starts, RATES_SHARE, |replayer, start| {
        scan_window(replayer, survey, known, *start, &other_pacings, &[LENGTH])
    })?;
    let mut longs = vec![long_frame(play).min(USUAL_CLAMP), long_frame(play)];
    longs.retain(|long| *long > FramePacing::Jitter(play.period).longest());
    longs.dedup();
    let moments = if longs.is_empty() { &[] } else { &survey.moments[..] };
    let with_long_frames = context.within_budget(moments, LONG_FRAMES_SHARE, |replayer, frame| {
        // What a long frame does may be over soon, or show only later.
        let each = |&long: &Flicks| {
            let pacing = FramePacing::Long(play.period, long);
            scan_window(replayer, survey, known, frame - 1, &[pacing], &[long, long + LENGTH * 4 / 5])
        };
        longs.iter().map(each).collect::<Vec<Scan>>()
    })?;
    if at_rates.len() < starts.len() || with_long_frames.len() < moments.len() {
        let long = format!(", and a long frame at {} of {}", with_long_frames.len(), moments.len());
        let long = if moments.is_empty() { "" } else { &long };
        let (tried, of) = (at_rates.len(), starts.len());
        let note = format!("Other rates were tried from {tried} of {of} moments{long}, rare behaviour first.");
        known.verdicts.notes.push(note);
    }
    let mut all = Vec::new();
    for (suspects, failed) in at_rates.into_iter().chain(with_long_frames.into_iter().flatten()) {
        all.extend(suspects);
        known.add_failed_runs(failed);
    }
    Ok(all)
}

/// The suspects of one field of one kind, and how far their proof has got.
struct Class {
    examples: Vec<LadderSuspect>,
    /// The clocks at which it has been proved.
    proved_at: Vec<Flicks>,
    /// Whether the budget has paid for any of its examples.
    is_tried: bool,
    /// Whether it has been handed to `blame`.
    is_settled: bool,
}

impl Class {
    /// Keeps a few examples of each pacing, and orders them so that the pacings take turns. Long frames join in only at
    /// the third turn, since a long frame also triggers the faults of a slow rate, which explains them better.
    fn new(suspects: Vec<LadderSuspect>) -> Self {
        /// How many are kept of one pacing. A long frame gets twice as many, since its moment matters more.
        const EXAMPLES: usize = 4;
        let mut by_pacing = BTreeMap::<(FramePacing, bool), Vec<LadderSuspect>>::new();
        for suspect in suspects {
            by_pacing.entry((suspect.pacing, suspect.is_stuck)).or_default().push(suspect);
        }
        let mut ranked = Vec::new();
        for ((pacing, _), all) in by_pacing {
            let is_long = matches!(pacing, FramePacing::Long(..));
            let (count, first_turn) = if is_long { (2 * EXAMPLES, 2) } else { (EXAMPLES, 0) };
            let rank = |turn: usize| (turn, is_long, !pacing.is_steady(), -pacing.usual());
            ranked.extend((first_turn..).map(rank).zip(spread(all, count, |suspect| suspect.start)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let examples = ranked.into_iter().map(|(_, suspect)| suspect).collect();
        Self { examples, proved_at: Vec::new(), is_tried: false, is_settled: false }
    }
}

/// Tries to prove the suspects, each field in turn, until the budget is spent. Proved faults are added to `known`.
pub fn prove(context: &Context, survey: &Survey, suspects: Vec<LadderSuspect>, known: &mut KnownFaults) {
    /// A difference that may be a close call, since small nudges cause it too, must show at this many separate times.
    const RECURRENCES: usize = 3;
    /// In a kind that the least disturbance changes, a fault must be proved in this many different seconds of the play.
    const SECONDS_IF_SENSITIVE: usize = 2;
    let mut by_class = BTreeMap::<ClassKey, Vec<LadderSuspect>>::new();
    // The kinds that the least disturbance changes, and the seconds in which a fault of theirs has been proved.
    let mut sensitive = BTreeMap::<Name, BTreeSet<Flicks>>::new();
    for suspect in suspects {
        if matches!(suspect.pacing, FramePacing::Offset(_) | FramePacing::Jitter(_)) {
            sensitive.entry(suspect.field.owner.group().clone()).or_default();
        }
        by_class.entry(suspect.class(context)).or_default().push(suspect);
    }
    let mut lists: Vec<Vec<LadderSuspect>> = by_class.into_values().collect();
    lists.sort_by_key(|list| (list[0].is_new, std::cmp::Reverse(list.len())));
    let mut classes: Vec<Class> = lists.into_iter().map(Class::new).collect();
    // Stuck fields come first. Then each class has its first example tried, then each its second, and so on.
    let turns = classes.iter().enumerate().flat_map(|(nth, class)| {
        class.examples.iter().enumerate().map(move |(turn, suspect)| (!suspect.is_stuck, turn, nth))
    });
    let turns: BTreeSet<(bool, usize, usize)> = turns.collect();
    let replayer = context.replayer(PROOF_SHARE);
    let mut halts = Vec::new();
    for (_, turn, nth) in turns.into_iter().take_while(|_| !replayer.is_spent()) {
        let class = &mut classes[nth];
        let suspect @ LadderSuspect { field, .. } = &class.examples[turn];
        let clock = context.play.clock_at(suspect.start);
        let is_a_new_moment = class.proved_at.iter().all(|other| (other - clock).abs() >= LENGTH);
        if class.is_settled || known.has(context, field) || !is_a_new_moment {
            continue;
        }
        let runs = suspect.symptom(FramePacing::played(context.play), suspect.pacing).runs(context.play);
        let tested = if known.explains(&replayer, survey, field, runs.each_ref()) {
            Err(Unproved::Cleared)
        } else {
            suspect.prove(&replayer, survey)
        };
        class.is_tried |= !matches!(tested, Err(Unproved::Halted(Halt::OverBudget)));
        match tested {
            // What the budget leaves untried is listed below.
            Err(Unproved::Cleared | Unproved::Halted(Halt::OverBudget)) => {}
            Err(Unproved::Halted(halt)) => halts.push((field.clone(), halt)),
            Ok((symptom, proof)) => {
                class.proved_at.push(clock);
                // A chaotic game gives luck many chances to pass the proof once.
                let may_be_luck = sensitive.get_mut(field.owner.group()).is_some_and(|seconds| {
                    seconds.insert(clock / SECOND);
                    seconds.len() < SECONDS_IF_SENSITIVE && !suspect.is_stuck
                });
                if !may_be_luck && (!proof.may_be_a_tie || class.proved_at.len() >= RECURRENCES) {
                    class.is_settled = true;
                    blame::add_fault_behind(context, survey, &symptom, &proof, known);
                }
            }
        }
    }
    for (field, halt) in halts {
        if !known.has(context, &field) {
            known.verdicts.halted(&format!("`{}` at other paces", field.owner.group()), &halt);
        }
    }
    let untried = classes.iter().filter(|class| !class.is_tried).map(|class| &class.examples[0].field);
    // Only top-level fields are listed, since a physics world has many fields but is one thing to its user.
    let untried = untried.filter(|field| !known.has(context, field));
    let by_top_field: BTreeMap<_, &Field> =
        untried.map(|field| ((field.owner.group(), top(&field.path)), field)).collect();
    for ((_, path), field) in by_top_field {
        let what = format!("{} at other paces", Field::new(&field.owner, path).label());
        known.verdicts.add_untested(Untested::new(what, "it differs there, and finding out why would take too long"));
    }
}
