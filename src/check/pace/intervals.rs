//! Finds timers that drop their remainder. `if timer >= 0.1 { timer = 0.0; shoot() }` loses up to a frame with every
//! shot, so the gun fires more slowly at a low frame rate.
//!
//! Whatever happens at even intervals is timed at a high frame rate and at several low ones. It is at fault if it falls
//! further and further behind at one of them. Intervals are compared rather than counts, so that it does not matter
//! when gameplay starts or stops the timer.
//!
//! An *occurrence* is one change of a field, one spawn or one sound, and a *series* is all those of one thing in a run.
//! A *clock* is the time since the checked stretch began, in `Flicks`, which are integer ticks.

use std::collections::BTreeMap;

use super::fault::{FailedRuns, KnownFaults, RateFault, is_allowed};
use super::paced_run::{FASTEST, FramePacing, PacedRun, SLOWEST};
use super::track::TrackedValue;
use crate::check::not_finite;
use crate::check::replay::{Context, Field, Replayer};
use crate::check::report::{Cause, Replayed};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Call, Flicks, Line, Patch, Problem, Role, SECOND, TraceLevel, Write, seconds};
use crate::value::{EntityId, Name, Value, join};
use crate::words;

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.15;
/// How long each run lasts, if the budget allows. That is several intervals of a slow timer.
const LENGTH: Flicks = 5 * SECOND;
/// The low rates. A timer loses nothing if its interval is a whole number of frames, which it will not be at all of
/// these.
const AWKWARD_RATES: [f64; 5] = [SLOWEST, 30.0, 41.0, 53.0, 72.0];
/// A smaller difference in tempo goes unnoticed.
const NOTICEABLE: f64 = 0.05;
/// Fewer occurrences than this show no even interval.
const FEWEST_OCCURRENCES: usize = 4;

/// The rate at which a timer comes nearest to its true interval. Where frames are costly it is lower, so that a run can
/// last long enough to hold several intervals.
fn fast_rate(context: &Context) -> f64 {
    const IF_COSTLY: f64 = 160.0;
    if context.abilities.replays_cheaply { FASTEST } else { IF_COSTLY }
}

/// One time that something happens.
#[derive(Clone, Copy)]
struct Occurrence {
    clock: Flicks,
    /// How much it adds. It is `None` for a change that would look the same if it had happened twice.
    amount: Option<f64>,
}

/// The changes of one field through a run, or one entity's spawns or effects.
struct EventSeries {
    call: Call,
    field: Option<Field>,
    /// The changes that stand apart from the one before.
    times: Vec<Occurrence>,
    /// How many came too soon after the one before.
    too_soon: usize,
    /// The clocks at which a steady count leaps back from or to about 0, as a timer does.
    resets: Vec<Flicks>,
    /// The call and the line that make the first of those.
    resetter: Option<(Call, Option<Line>)>,
    last: Occurrence,
}

/// The series of a run, by owner and path. Spawns and effects have paths that begin with `#`.
type AllSeries = BTreeMap<(EntityId, Name), EventSeries>;

/// A timer's field, with the call and the line that set it anew.
type Timer<'a> = (&'a Field, &'a Call, Option<Line>);

impl EventSeries {
    fn new(call: &Call, write: Option<&Write>) -> Self {
        let field = write.map(Field::of);
        let last = Occurrence { clock: -SECOND, amount: None };
        Self { call: call.clone(), field, times: Vec::new(), too_soon: 0, resets: Vec::new(), resetter: None, last }
    }

    /// Records a write, or a spawn or an effect if `write` is `None`. It is a new occurrence if it comes at least
    /// `apart` after the last.
    fn add(&mut self, clock: Flicks, apart: Flicks, call: &Call, write: Option<&Write>) {
        /// A reset begins or ends near 0: within this fraction of the size of its jump.
        const NEAR_ZERO: f64 = 0.35;
        /// It goes back by more than this many times the change before it.
        const LEAST_STEPS_BACK: f64 = 2.0;
        let amount = write.map_or(Some(1.0), |write| match (&write.from, &write.to) {
            (Value::Str(from), Value::Str(to)) => to.strip_prefix(&**from).map(|more| more.chars().count() as f64),
            (from, to) => TrackedValue::added(from, to).filter(|amount| *amount != 0.0),
        });
        let last = std::mem::replace(&mut self.last, Occurrence { clock, amount });
        if clock - last.clock >= apart {
            self.times.push(self.last);
        } else if let Some(time) = self.times.last_mut().filter(|time| time.clock == clock) {
            time.amount = time.amount.zip(amount).map(|(earlier, more)| earlier + more);
        } else {
            self.too_soon += 1;
        }
        // A timer is being reset if it jumps against the way that it was counting, from or to about 0.
        if let Some(write) = write
            && let Some((from, to)) = write.from.number().zip(write.to.number())
            && last.amount.is_some_and(|last| (to - from) / last < -LEAST_STEPS_BACK)
            && from.abs().min(to.abs()) < NEAR_ZERO * (to - from).abs()
        {
            self.resets.push(clock);
            let line = || write.amounts().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).and_then(|(line, _)| line);
            self.resetter.get_or_insert_with(|| (call.clone(), line()));
        }
    }

    /// Whether it has enough occurrences, and few changes between them.
    fn is_regular(&self) -> bool {
        self.times.len() >= FEWEST_OCCURRENCES * (1 + self.too_soon)
    }

    /// The field that times this series: a timer that is reset with each occurrence, or a timestamp of the next or the
    /// last one. A field of the series' own code or owner is preferred.
    fn timer<'a>(&self, all: &'a AllSeries, interval: f64) -> Option<Timer<'a>> {
        /// A timer and what it triggers are at most a frame or two of the fast rate apart.
        const NEAR: Flicks = SECOND / 150;
        /// A stamp of the time goes up by the interval, within this fraction.
        const STAMP_TOLERANCE: f64 = 0.1;
        let keeps_time = |clocks: &mut dyn Iterator<Item = Flicks>| {
            let in_step = clocks.filter(|clock| self.times.iter().any(|time| (time.clock - clock).abs() <= NEAR));
            2 * in_step.count() >= self.times.len()
        };
        let is_a_stamp =
            |time: &&Occurrence| time.amount.is_some_and(|added| (added / interval - 1.0).abs() < STAMP_TOLERANCE);
        let timers = all.values().filter_map(|other| match (&other.resetter, other.field.as_ref()?) {
            (Some((call, line)), field) if keeps_time(&mut other.resets.iter().copied()) => Some((field, call, *line)),
            (_, field) => keeps_time(&mut other.times.iter().filter(is_a_stamp).map(|time| time.clock))
                .then(|| (field, &other.call, field.write_by(&other.call).and_then(|write| write.line))),
        });
        let actor = self.call.actor().id;
        let owner = self.field.as_ref().map_or(actor, |field| field.owner.id);
        timers.min_by_key(|(field, call, _)| (call.actor().id != actor, field.owner.id != owner))
    }

    /// The timer of a series, if it is in state that cannot be read. That is state which changes far more often than
    /// the series occurs, as a ticking timer does, and which the series' own call writes, as a reset would. Code that
    /// only reacts to the series writes no such state.
    fn hidden_timer<'a>(&'a self, all: &'a AllSeries) -> Option<Timer<'a>> {
        self.call.writes.iter().filter(|write| write.is_unseen()).find_map(|write| {
            let other =
                all.get(&(write.owner.id, write.path.clone())).filter(|other| other.too_soon > self.times.len())?;
            Some((other.field.as_ref()?, &self.call, write.line))
        })
    }
}

/// The series of one run, or only those that are regular in `wanted`. It also says whether the run made NaN, if it
/// reached its end.
fn record_series(replayer: &Replayer, run: &PacedRun, wanted: Option<&AllSeries>) -> (AllSeries, Replayed<bool>) {
    let mut by_field = AllSeries::new();
    let mut has_nan = false;
    // At the fast rate, what comes every frame or two is motion. At a slow one, a timer may well fire in every frame.
    let apart = if wanted.is_some() { 1 } else { 3 * run.dts[0] };
    let ended = run.play(replayer, TraceLevel::Calls, |runner, frame| {
        has_nan |= frame.calls.iter().any(not_finite::stores_nan);
        for call in frame.calls.iter().filter(|call| call.step.is_none() && call.role == Role::Game) {
            let spawns = call.spawned().map(|actor| join("#", &actor.kind));
            let acts = spawns.chain((0..call.effects).map(|_| "#".into())).map(|what| ((call.actor().id, what), None));
            let writes = call.writes.iter().map(|write| ((write.owner.id, write.path.clone()), Some(write)));
            for (key, write) in acts.chain(writes) {
                if wanted.is_none_or(|wanted| wanted.get(&key).is_some_and(EventSeries::is_regular)) {
                    let series = by_field.entry(key).or_insert_with(|| EventSeries::new(call, write));
                    series.add(runner.clock(), apart, call, write);
                }
            }
        }
    });
    (by_field, ended.map(|()| has_nan))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

/// How a series falls behind at a slow rate.
struct Drift {
    since: Flicks,
    /// Its interval in seconds at the slow rate.
    slow: f64,
    /// And at the fast one.
    fast: f64,
}

impl Drift {
    /// Measures how far the series falls behind, if it does so as a dropped remainder would. It compares the longest
    /// stretch of equal intervals in `slow` with the same time in `fast`. `pacings` are the fast pace and the slow one.
    fn of(fast: &EventSeries, slow: &EventSeries, pacings: [FramePacing; 2]) -> Option<Self> {
        /// An interval at the fast rate is an ordinary one if it is within this many of its frames from the median.
        const ORDINARY_FRAMES: f64 = 2.5;
        /// A dropped remainder costs at most a frame each time. The margin allows for the fast rate's own.
        const MOST_FRAMES_LATE: f64 = 1.1;
        let [fast_dt, slow_dt] = pacings.map(|pacing| seconds(pacing.usual()));
        let usual_amount = median(fast.times.iter().filter_map(|time| Some(time.amount?.abs())));
        let is_usual_amount = |amount: f64| (amount.abs() / usual_amount - 1.0).abs() < NOTICEABLE / 2.0;
        // An occurrence is late only if it has not made up for that, by a larger change or by happening twice in its
        // frame. A change without an amount cannot show that, so it counts only where a frame has gone by without it.
        let happens_once = |[last, time]: &[Occurrence; 2]| match time.amount.zip(last.amount) {
            // An index that wraps round has stepped once too.
            Some((amount, last)) => is_usual_amount(amount) || (is_usual_amount(last) && amount * last < 0.0),
            None => time.clock - last.clock > pacings[1].usual(),
        };
        let interval =
            |pair: &[Occurrence; 2]| (pair[0].clock, happens_once(pair).then_some(pair[1].clock - pair[0].clock));
        let intervals: Vec<(Flicks, Option<Flicks>)> = slow.times.array_windows().map(interval).collect();
        let even =
            intervals.chunk_by(|a, b| a.1 == b.1).filter(|even| even[0].1.is_some()).max_by_key(|even| even.len())?;
        let (since, interval) = (even[0].0, even[0].1?);
        let span = since - interval..=since + (even.len() as Flicks + 1) * interval;
        let meanwhile = fast.times.array_windows().filter(|[a, b]| span.contains(&a.clock) && span.contains(&b.clock));
        let meanwhile: Vec<f64> = meanwhile.map(|[a, b]| seconds(b.clock - a.clock)).collect();
        let middle = median(meanwhile.iter().copied());
        // The fast run must be as steady as the slow one for as long, which a pattern of long and short intervals is
        // not.
        let ordinary =
            meanwhile.split(|gap| (gap - middle).abs() >= ORDINARY_FRAMES * fast_dt).max_by_key(|gaps| gaps.len())?;
        let drift = Self { since, slow: seconds(interval), fast: ordinary.iter().sum::<f64>() / ordinary.len() as f64 };
        let late = drift.slow - drift.fast;
        // A timer that keeps its remainder is never a whole frame behind in all.
        let adds_up = late * even.len() as f64 > 2.0 * slow_dt && late <= MOST_FRAMES_LATE * slow_dt;
        (ordinary.len() >= even.len() && adds_up && late > NOTICEABLE * drift.fast).then_some(drift)
    }
}

/// Times `length` of play from the frame `start`. Returns the faults, those whose interval grows most first.
fn time_stretch(replayer: &Replayer, start: u64, length: Flicks) -> (Vec<RateFault>, FailedRuns) {
    // Each fault is kept with how many times as long its interval becomes.
    let mut faults = Vec::<(f64, RateFault)>::new();
    let mut failed = FailedRuns::default();
    let run = |pacing: FramePacing| PacedRun::from(start).then(pacing, length);
    let mut measure = |pacing: FramePacing, wanted: Option<&AllSeries>| {
        let (all, has_nan) = record_series(replayer, &run(pacing), wanted);
        if !matches!(has_nan, Ok(false)) {
            failed.runs.push((pacing, run(pacing)));
        }
        failed.halt = failed.halt.take().or(has_nan.err());
        all
    };
    let quickest = FramePacing::at(replayer.play, fast_rate(replayer));
    let fast = measure(quickest, None);
    // With nothing to time, the slowest rate is still run, to see whether the game fails there.
    let rates = if fast.values().any(EventSeries::is_regular) { &AWKWARD_RATES[..] } else { &AWKWARD_RATES[..1] };
    for pacing in rates.iter().map(|fps| FramePacing::at(replayer.play, *fps)) {
        for (key, slow) in measure(pacing, Some(&fast)) {
            let series @ EventSeries { call, field, .. } = &fast[&key];
            let Some(drift) = Drift::of(series, &slow, [quickest, pacing]) else { continue };
            let group = call.actor().group();
            if faults.iter().any(|(_, other)| other.fix.is_some() && other.call.actor().group() == group) {
                continue;
            }
            let drifts = |patch: &Patch| {
                let patched = |pacing: FramePacing, wanted: Option<&AllSeries>| {
                    let (mut all, ended) =
                        record_series(replayer, &PacedRun { patch: Some(patch), ..run(pacing) }, wanted);
                    ended.map(|_| all.remove(&key))
                };
                let both = patched(quickest, None)?.zip(patched(pacing, Some(&fast))?);
                Ok(both.is_none_or(|(fast, slow)| Drift::of(&fast, &slow, [quickest, pacing]).is_some()))
            };
            let onset = replayer.play.frame_at(drift.since);
            let mut fault = RateFault::new(Cause::DroppedRemainder, call, field.as_ref(), onset, pacing);
            // The timer may be the loop's own, for a task that sleeps or an update tier that skips frames (`list` above
            // 0). If the engine's remedy for that does not cure it, the game's own timer is looked for.
            let is_slow_caller = call.dt > 2 * quickest.usual() || call.list > Some(0);
            if !(is_slow_caller && fault.try_remedy(replayer, Problem::SlowCaller(call), drifts)) {
                let may_be_hidden = !replayer.abilities.shows_all_state && slow.times.len() > FEWEST_OCCURRENCES;
                let hidden = || series.hidden_timer(&fast).filter(|_| may_be_hidden);
                let Some((field, call, line)) = series.timer(&fast, drift.fast).or_else(hidden) else { continue };
                fault = RateFault { line, ..RateFault::new(Cause::DroppedRemainder, call, Some(field), onset, pacing) };
            }
            let what = match field {
                Some(field) => format!("{} changes", field.label()),
                None => format!("{} acts", call.actor().label()),
            };
            let every = |interval: f64, pacing: FramePacing| {
                format!("every {} ms at {}", words::number((interval * 1e4).round() / 10.0), pacing.label())
            };
            fault.evidence.push(format!("{what} {}, and {}.", every(drift.slow, pacing), every(drift.fast, quickest)));
            let contrast = if pacing == FramePacing::played(replayer.play) { quickest } else { pacing };
            fault.ghost = Some(run(contrast).as_ghost(contrast));
            faults.push((drift.slow / drift.fast, fault));
        }
    }
    faults.sort_by(|a, b| b.0.total_cmp(&a.0));
    (faults.into_iter().map(|(_, fault)| fault).collect(), failed)
}

/// Times as much of the play as the budget allows, and adds one fault for each timer that falls behind.
pub fn check(context: &Context, survey: &Survey, known: &mut KnownFaults) -> Result<()> {
    /// A shorter run holds too few intervals of a usual timer.
    const LEAST_LENGTH: Flicks = SECOND * 3 / 2;
    let play = context.play;
    let frames_a_second = fast_rate(context) + AWKWARD_RATES.iter().sum::<f64>();
    let affordable = (context.allowance(BUDGET_SHARE) / survey.frame_work / frames_a_second * SECOND as f64) as Flicks;
    let length = affordable.clamp(LEAST_LENGTH, LENGTH);
    let mut starts = survey.windows(play, length);
    starts.truncate((affordable / length).max(1) as usize);
    let stretches = context.each(&starts, BUDGET_SHARE, |replayer, start| {
        time_stretch(replayer, *start, length.min(play.length() - play.clock_at(*start)).max(1))
    })?;
    let mut faults = Vec::new();
    for (found, failed) in stretches {
        faults.extend(found);
        known.add_failed_runs(failed);
    }
    let timer = |fault: &RateFault| {
        let actor = fault.call.actor();
        (fault.field.as_ref().map(Field::key), actor.group().clone(), is_allowed(context, &fault.call, actor))
    };
    // Each timer is reported once, with its clearest evidence and its earliest frame.
    while let Some(first) = faults.first().map(timer) {
        let mut same: Vec<RateFault> = faults.extract_if(.., |fault| timer(fault) == first).collect();
        let onset = same.iter().map(|fault| fault.onset).min().unwrap_or(0);
        let fault = RateFault { onset, ..same.swap_remove(0) };
        if fault.field.as_ref().is_none_or(|field| !known.has(context, field)) {
            known.add(context, fault);
        }
    }
    Ok(())
}
