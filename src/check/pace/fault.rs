//! Collects the frame-rate faults as the tests prove them, and turns them into findings for the report.
//!
//! One fault makes many fields differ: if the player moves without dt, the camera that follows is wrong too. So a later
//! test asks `KnownFaults` whether its field only follows from a known fault. That is tried by *holding* the known
//! faulty fields, which means that a replay puts them back after every frame.
//!
//! A *pace* is the lengths of a run's frames. A *group* is a kind (an entity's type) or a task (such as a Bevy system),
//! and a `Key` is a group with the path of a field.

use super::fps_meters::FpsMeters;
use super::paced_run::{FASTEST, FramePacing, PacedRun, SLOWEST};
use super::track::{TrackPoint, TrackedValue};
use crate::check::replay::{Context, Field, Key, Replayer, without_axis};
use crate::check::report::{Cause, Curve, Finding, FindingKind, Halt, OtherPace, Replayed, Verdicts, allow, any_of};
use crate::check::survey::Survey;
use crate::check::wording;
use crate::subject::{Actor, Call, Flicks, Line, Patch, Problem, SECOND, Untested, Write, seconds};
use crate::value::{Name, covers};

/// What is listed as untested when a whole run at another pace does not reach its end.
pub const OTHER_PACES: &str = "some runs at other paces";

/// One piece of code that depends on the frame rate.
#[derive(Clone)]
pub struct RateFault {
    pub cause: Cause,
    /// A call of the faulty code.
    pub call: Call,
    /// The field that it writes. It is `None` if the code only spawns or makes a sound.
    pub field: Option<Field>,
    /// What the frame rate changes, as the report names it.
    pub what: String,
    pub line: Option<Line>,
    /// The first frame in which it shows.
    pub onset: u64,
    /// How it was proved, in a sentence each.
    pub evidence: Vec<String>,
    /// The other entities and tasks that have a part in it.
    pub others: Vec<Actor>,
    pub fix: Option<Patch>,
    /// The name of the code, if a replay has shown that running it in the fixed step cures the fault.
    pub cured_in_fixed_step: Option<String>,
    /// The pace at which it shows best.
    pub pacing: FramePacing,
    /// The run that proved it, which the editor draws over the recorded one. It is `None` if that had frames too short
    /// to watch, and `pacing` is shown instead.
    pub ghost: Option<OtherPace>,
}

impl RateFault {
    pub fn new(cause: Cause, call: &Call, field: Option<&Field>, onset: u64, pacing: FramePacing) -> Self {
        Self {
            cause,
            call: call.clone(),
            field: field.cloned(),
            what: field.map_or_else(|| format!("how often {} acts", call.actor().label()), Field::label),
            line: field.and_then(|field| field.write_by(call)?.line),
            onset,
            evidence: Vec::new(),
            others: Vec::new(),
            fix: None,
            cured_in_fixed_step: None,
            pacing,
            ghost: None,
        }
    }

    /// Whether both are parts of one write, as the four numbers of a rotation are.
    fn is_same_write_as(&self, other: &Self) -> bool {
        let write = |fault: &Self| {
            let field = fault.field.as_ref()?;
            Some((fault.call.actor().id, fault.line?, field.owner.id, without_axis(&field.path)))
        };
        write(self).is_some_and(|first| Some(first) == write(other))
    }

    /// Offers the engine's remedy as the fix, if the fault no longer `shows` with it. Returns whether it did.
    pub fn try_remedy(
        &mut self,
        replayer: &Replayer,
        problem: Problem,
        shows: impl FnOnce(&Patch) -> Replayed<bool>,
    ) -> bool {
        let remedy = replayer.subject.remedy(self.onset.saturating_sub(1), problem);
        self.fix = remedy.filter(|patch| patch.sentence.is_some() && matches!(shows(patch), Ok(false)));
        self.fix.is_some()
    }

    /// `weight` ranks the finding among others of its kind.
    fn into_finding(self, replayer: &Replayer, weight: f64) -> Finding {
        let play = replayer.play;
        let [_, wrong, advice] = self.cause.words();
        let call = &self.call;
        let onset = self.onset.clamp(play.first + 1, play.last());
        let message = format!("the frame rate changes {}: {wrong}", self.what);
        let mut finding = Finding::new(FindingKind::RateDependent, onset, message);
        let owner = self.field.iter().map(|field| &field.owner);
        finding.involve([call.actor()].into_iter().chain(owner).chain(&self.others).chain([&call.task]));
        finding.details.push(format!("The code is {}.", replayer.title(call)));
        finding.details.extend(self.evidence);
        finding.curves = self.field.iter().flat_map(|field| curves(replayer, field, onset - 1, self.pacing)).collect();
        let pacings = [self.pacing, FramePacing::at(play, SLOWEST), FramePacing::at(play, FASTEST)];
        let other_pacing = pacings.into_iter().find(|pacing| *pacing != FramePacing::played(play));
        finding.pace = self.ghost.or_else(|| other_pacing.map(|pacing| pacing.after(onset - 1)));
        finding.place = replayer.place(self.line, call);
        finding.call_ids = vec![call.id()];
        finding.cause = Some(self.cause);
        finding.field = self.field.and_then(|field| field.address());
        finding.advice = advice.into();
        finding.cured_in_fixed_step = self.cured_in_fixed_step;
        finding.fix = self.fix;
        finding.weight = weight;
        finding
    }
}

/// Keeps about `count` examples to try: the earliest, and then some from all over the play.
pub fn spread<T>(mut examples: Vec<T>, count: usize, frame: impl Fn(&T) -> u64) -> Vec<T> {
    examples.sort_by_key(frame);
    let stride = examples.len().div_ceil(count).max(1);
    examples.into_iter().step_by(stride).collect()
}

/// Whether the user's `allow` list excuses a fault of this call in a field of `owner`. The tests keep excused suspects
/// apart from the rest, so that one excused entity does not hide the same fault in others of its kind.
pub fn is_allowed(context: &Context, call: &Call, owner: &Actor) -> bool {
    allow::covers_actors(context.allows, FindingKind::RateDependent, &[call.actor(), owner, &call.task])
}

/// The same, where the code is not known yet.
pub fn is_field_allowed(context: &Context, field: &Field) -> bool {
    allow::covers_actors(context.allows, FindingKind::RateDependent, &[&field.owner])
}

/// What went wrong in some whole runs at other paces.
#[derive(Default)]
pub struct FailedRuns {
    /// The runs that failed or made NaN.
    pub runs: Vec<(FramePacing, PacedRun<'static>)>,
    /// Why the first run that did not reach its end stopped.
    pub halt: Option<Halt>,
}

/// What the tests have found so far.
#[derive(Default)]
pub struct KnownFaults {
    pub faults: Vec<RateFault>,
    pub verdicts: Verdicts,
    /// The fields that are meant to depend on the rate, such as an fps counter.
    pub fps_meters: FpsMeters,
    /// The runs that failed or made NaN, which `failures` plays again.
    pub failed_runs: Vec<(FramePacing, PacedRun<'static>)>,
    /// The fields that are known to depend on the rate, each with whether the scene allows that.
    keys: Vec<(Key, bool)>,
    /// The kinds and tasks whose faults cannot be switched off by holding a field still, because they spawn, fail, or
    /// make NaN.
    cannot_be_held: Vec<Name>,
    /// How many of the faults have become findings.
    described: usize,
    /// How many of the findings have been announced.
    announced: usize,
}

impl KnownFaults {
    pub fn new(fps_meters: FpsMeters, nans: &[Finding]) -> Self {
        let keys = fps_meters.keys.iter().map(|key| (key.clone(), false)).collect();
        let mut known = Self { fps_meters, keys, ..Self::default() };
        for finding in nans {
            known.add_failure(finding);
        }
        known
    }

    /// Notes a crash or a NaN, which can spread to anything that its code affects.
    pub fn add_failure(&mut self, finding: &Finding) {
        self.cannot_be_held.extend(finding.names.first().into_iter().chain(finding.kinds.first()).cloned());
    }

    pub fn add_failed_runs(&mut self, failed: FailedRuns) {
        self.failed_runs.extend(failed.runs);
        if let Some(halt) = failed.halt {
            self.verdicts.halted(OTHER_PACES, &halt);
        }
    }

    /// Notes a field that depends on the rate, and is not to be reported itself.
    pub fn add_key(&mut self, key: Key, allowed: bool) {
        self.keys.push((key, allowed));
    }

    /// Notes what the fault affects. It is also kept for the report, unless it is in the engine's code or is another
    /// part of a known write.
    pub fn add(&mut self, context: &Context, fault: RateFault) {
        let can_be_held = |field: &&Field| !field.write_by(&fault.call).is_some_and(Write::is_unseen);
        match fault.field.as_ref().filter(can_be_held) {
            Some(field) => self.add_key(field.key(), is_allowed(context, &fault.call, &field.owner)),
            None if fault.call.is_the_engines() => {}
            None => self.cannot_be_held.push(fault.call.actor().group().clone()),
        }
        if !fault.call.is_the_engines() && !self.faults.iter().any(|other| other.is_same_write_as(&fault)) {
            self.faults.push(fault);
        }
    }

    /// Adds a fault that was found from a symptom. One piece of code that mishandles what happens within a frame is one
    /// thing to fix, whichever field shows it first, so it is added only once.
    pub fn add_unless_repeated(&mut self, context: &Context, fault: RateFault) {
        let code = |fault: &RateFault| {
            (fault.call.actor().group().clone(), fault.call.hook, is_allowed(context, &fault.call, fault.call.actor()))
        };
        let repeats = |other: &RateFault| {
            let is_one_mistake = !other.cause.is_about_one_value() && !fault.cause.is_about_one_value();
            code(other) == code(&fault) && (is_one_mistake || other.line == fault.line && other.cause == fault.cause)
        };
        if !self.faults.iter().any(repeats) {
            self.add(context, fault);
        }
    }

    /// Whether this very field is known to be faulty. What is allowed for one entity is not known of its whole kind.
    pub fn has(&self, context: &Context, field: &Field) -> bool {
        let (group, path) = field.key();
        let is_the_allowed_one =
            || self.faults.iter().any(|fault| fault.field.as_ref() == Some(field)) || is_field_allowed(context, field);
        let contains_it = |(known_group, known_path): &Key| *known_group == group && covers(known_path, &path);
        self.keys.iter().any(|(known, allowed)| contains_it(known) && (!allowed || is_the_allowed_one()))
    }

    /// Whether a known fault could affect `group` at all.
    pub fn may_reach(&self, survey: &Survey, group: &Name) -> bool {
        let owners = self.keys.iter().map(|((group, _), _)| group);
        owners.chain(&self.cannot_be_held).any(|from| survey.graph.reaches(from, group))
    }

    /// Whether the field follows from the known faults, which it does if holding those still changes it in one of
    /// `runs`. If a fault that cannot be held may affect it, or a replay does not reach its end, the field is listed as
    /// untested and the answer is yes.
    pub fn explains(&mut self, replayer: &Replayer, survey: &Survey, field: &Field, runs: [&PacedRun; 2]) -> bool {
        let what = format!("`{}` at other paces", field.owner.group());
        if let Some(from) = self.cannot_be_held.iter().find(|from| survey.graph.reaches(from, field.owner.group())) {
            let why = format!("it differs there, which may come of the fault in `{from}`");
            self.verdicts.add_untested(Untested::new(what, why));
            return true;
        }
        let held: Vec<Key> = self.keys.iter().map(|(key, _)| key.clone()).filter(|key| *key != field.key()).collect();
        if held.is_empty() || !self.may_reach(survey, field.owner.group()) {
            return false;
        }
        let differs = |free: Option<TrackedValue>, held: Option<TrackedValue>| match (free, held) {
            (Some(TrackedValue::Number(free, rounding)), Some(TrackedValue::Number(held, _))) => {
                (free - held).abs() > rounding
            }
            (free, held) => free != held,
        };
        let depends = |run: &PacedRun| {
            let free = run.track(replayer, field, 0)?;
            let held = PacedRun { held: &held, ..run.clone() }.track(replayer, field, 0)?;
            Ok(free.0.iter().zip(&held.0).any(|(free, held)| differs(free.1, held.1)))
        };
        self.verdicts.unless_halted(&what, any_of(runs, depends)).unwrap_or(true)
    }

    /// Turns the faults that have been added since the last call into findings, and announces the new findings.
    pub fn announce(&mut self, context: &Context) {
        /// The share of the check's budget for the curves that the editor plots.
        const BUDGET_SHARE: f64 = 0.003;
        let replayer = context.replayer(BUDGET_SHARE);
        for (nth, fault) in self.faults.iter().enumerate().skip(self.described) {
            let has_the_same_fix = |other: &&mut Finding| other.fix.is_some() && other.fix == fault.fix;
            match self.verdicts.findings.iter_mut().find(has_the_same_fix) {
                Some(other) => other.involve([fault.call.actor()]),
                None => self.verdicts.findings.push(fault.clone().into_finding(&replayer, 1.0 / (nth + 1) as f64)),
            }
        }
        self.described = self.faults.len();
        wording::announce(context, &self.verdicts.findings[self.announced..]);
        self.announced = self.verdicts.findings.len();
    }
}

/// The curves that the editor plots for the field, from the frame `start`: at the played rate, at `pacing`, and at the
/// slowest rate.
fn curves(replayer: &Replayer, field: &Field, start: u64, pacing: FramePacing) -> Vec<Curve> {
    /// Long enough for the eye to see two curves part.
    const LENGTH: Flicks = SECOND * 5 / 4;
    let mut pacings = vec![FramePacing::played(replayer.play)];
    for pacing in [pacing, FramePacing::at(replayer.play, SLOWEST)] {
        if !pacings.contains(&pacing) {
            pacings.push(pacing);
        }
    }
    let curve = |pacing: FramePacing| {
        let track = PacedRun::from(start).then(pacing, LENGTH).track(replayer, field, 0).ok()?;
        let point = |(clock, value): TrackPoint| Some([seconds(replayer.play.began + clock), value?.number()?]);
        let points: Vec<[f64; 2]> = track.0.into_iter().filter_map(point).collect();
        (points.len() > 1).then(|| Curve { pace: pacing.label(), points })
    };
    pacings.into_iter().filter_map(curve).collect()
}
