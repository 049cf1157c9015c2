//! Tests for `broken-rule`: one of the game's *rules*, which are conditions that its author says must always hold, such
//! as "the ball is inside the court", is false at the end of a frame. A rule may hold at 60 fps and break at 24, so
//! this evaluates the rules after every frame as it was recorded, at other frame rates, and around a long frame. It
//! then finds the call (one run of an entity's or a task's code) that broke the rule. A *pacing* gives the lengths of a
//! run's frames.

use std::collections::BTreeMap;

use super::pace::{FramePacing, PacedRun, long_frame, other_pacings};
use super::replay::{Context, Field, Replayer};
use super::report::{Finding, FindingKind, Halt, Replayed, Verdicts, in_seconds};
use super::survey::Survey;
use crate::error::Result;
use crate::subject::{Actor, Call, Flicks, Focus, RuleResult, SECOND, TraceLevel, Untested, Write};
use crate::value::{Name, Value};

/// The share of the check's budget for evaluating the rules. It is large, since those replays run every entity.
const BUDGET_SHARE: f64 = 0.25;
/// The share of the check's budget for finding the call that broke a rule.
const DESCRIBING_SHARE: f64 = 0.02;
/// The most places at which a long frame is tried, which bounds the list of runs in a long play.
const MOST_LONG_FRAMES: usize = 2000;
/// How long the rules are watched after a long frame, since its effect may take some frames to break one.
const AFTER_A_LONG_FRAME: Flicks = SECOND / 2;

/// The length of a replay at another frame rate. One starts every half of this, so they overlap.
const LENGTH: Flicks = 5 * SECOND;

/// The frames to run from the played state after `start`. Without a pacing, they are the frames that were played.
struct RuleRun {
    pacing: Option<FramePacing>,
    start: u64,
    dts: Vec<Option<Flicks>>,
}

/// What one run showed.
struct RuleResults<'a> {
    run: &'a RuleRun,
    /// For each rule, a frame's index in the run and the result there: the first `Broken`, or else `Holds` if it ever
    /// held, or else why it could not be evaluated.
    rulings: Vec<(usize, RuleResult)>,
    /// Why the run stopped early, in which case an unbroken rule was not fully tested.
    halt: Option<Halt>,
}

impl RuleRun {
    fn at(pacing: FramePacing, start: u64, length: Flicks) -> Self {
        let dts = PacedRun::from(start).then(pacing, length).dts.into_iter().map(Some).collect();
        Self { pacing: Some(pacing), start, dts }
    }

    /// Runs the frames, and updates `rulings` after each.
    fn play(&self, replayer: &Replayer, rulings: &mut [(usize, RuleResult)]) -> Replayed<()> {
        let mut run = replayer.run_with(self.start, &Focus::default(), None)?;
        // A rule that is already broken at the start is not this pacing's fault.
        let is_watched: Vec<bool> = (0..rulings.len())
            .map(|rule| self.pacing.is_none() || !matches!(run.rule(rule), RuleResult::Broken(..)))
            .collect();
        for (nth, dt) in self.dts.iter().enumerate() {
            run.step(*dt, &[], TraceLevel::Nothing)?;
            if dt.is_some() {
                run.check_cost()?;
            }
            for (rule, (frame, known)) in rulings.iter_mut().enumerate() {
                if !is_watched[rule] || matches!(known, RuleResult::Broken(..)) {
                    continue;
                }
                match run.rule(rule) {
                    RuleResult::Unknown(_) if *known == RuleResult::Holds => {}
                    rule_result => (*frame, *known) = (nth, rule_result),
                }
            }
        }
        Ok(())
    }
}

/// Adds a finding to `all` for each broken rule, and lists the rules that could not be tested.
pub fn check(context: &Context, survey: &Survey, all: &mut Verdicts) -> Result<()> {
    let play = context.play;
    let names = context.subject.rules();
    if names.is_empty() {
        return Ok(());
    }
    let mut runs = vec![RuleRun { pacing: None, start: play.first, dts: vec![None; play.frames()] }];
    let mut pacings = other_pacings(play);
    pacings.sort_by_key(|pacing| pacing.distance_from(play));
    for start in survey.windows(play, LENGTH / 2) {
        let length = LENGTH.min(play.length() - play.clock_at(start));
        runs.extend(pacings.iter().map(|pacing| RuleRun::at(*pacing, start, length)));
    }
    // The long frames come last, and the report does not mention it if the budget cuts those short.
    let needed = runs.len();
    let long = FramePacing::Long(play.period, long_frame(play));
    if long.longest() > play.period {
        let frames = survey.moments.iter().take(play.frames().min(MOST_LONG_FRAMES));
        runs.extend(frames.map(|frame| RuleRun::at(long, frame - 1, long.longest() + AFTER_A_LONG_FRAME)));
    }
    let results = context.within_budget(&runs, BUDGET_SHARE, |replayer, run| {
        let mut rulings = vec![(0, RuleResult::Unknown("no frame ran".into())); names.len()];
        let halt = run.play(replayer, &mut rulings).err();
        RuleResults { run, rulings, halt }
    })?;
    if results.len() < needed {
        all.notes.push(format!("Rules were tried on {} of {needed} stretches and paces.", results.len()));
    }
    let replayer = context.replayer(DESCRIBING_SHARE);
    let halt = results.iter().find_map(|result| result.halt.as_ref());
    for (rule, name) in names.iter().enumerate() {
        let rulings = || results.iter().map(|result| &result.rulings[rule].1);
        let broken = results.iter().find_map(|result| match &result.rulings[rule] {
            (nth, RuleResult::Broken(reads, kinds)) => Some(describe(&replayer, name, result.run, *nth, reads, kinds)),
            _ => None,
        });
        if let Some(finding) = broken {
            absorb(finding, &mut all.findings);
        } else if !rulings().any(|rule_result| *rule_result == RuleResult::Holds)
            && let Some(RuleResult::Unknown(why)) = rulings().next()
        {
            all.untested
                .push(Untested::unreached(format!("the rule `{name}`"), format!("it could never be evaluated: {why}")));
        } else if let Some(halt) = halt {
            all.halted(&format!("the rule `{name}` at some paces"), halt);
        }
    }
    Ok(())
}

/// Adds the broken rule to `findings`, and merges into it the less serious findings that explain it: one about the same
/// field, or a rate fault in the same call if the rule holds as played.
fn absorb(mut broken: Finding, findings: &mut Vec<Finding>) {
    let is_the_cause = |other: &mut Finding| {
        let is_the_same_code = other.cause.is_some() && broken.pace.is_some() && other.call_ids == broken.call_ids;
        other.kind > broken.kind && (is_the_same_code || (other.field.is_some() && other.field == broken.field))
    };
    for cause in findings.extract_if(.., is_the_cause).collect::<Vec<Finding>>() {
        broken.details.push(format!("It comes of this: {}.", cause.message));
        broken.place = cause.place;
        broken.fix = cause.fix;
        broken.advice = cause.advice;
    }
    findings.push(broken);
}

/// Builds the finding for a rule that the run's `nth` frame breaks. The rule read `reads` and listed `kinds`.
fn describe(
    replayer: &Replayer,
    name: &Name,
    rule_run: &RuleRun,
    nth: usize,
    reads: &[(Actor, Name, Value)],
    kinds: &[Name],
) -> Finding {
    /// The most values that the finding lists.
    const SHOWN: usize = 6;
    // The last reads are kept, because a loop over many entities stops at the one that breaks the rule.
    let mut fields: Vec<(Field, &Value)> = Vec::new();
    for (owner, path, value) in reads.iter().rev() {
        let field = Field::new(owner, path.clone());
        if fields.len() < SHOWN && fields.iter().all(|(known, _)| *known != field) {
            fields.push((field, value));
        }
    }
    let (clock, writer) = last_writer(replayer, rule_run, nth, &fields, kinds);
    let pace = rule_run.pacing.map_or("as played".into(), |pacing| format!("at {}", pacing.label()));
    let message = format!("the rule `{name}` is broken {pace}");
    let mut finding = Finding::new(FindingKind::BrokenRule, replayer.play.frame_at(clock), message);
    let values: Vec<String> =
        fields.iter().rev().map(|(field, value)| format!("{} is {}", field.label(), value.brief())).collect();
    let when = in_seconds(clock - replayer.play.clock_at(rule_run.start));
    let values = if values.is_empty() { "it is false".into() } else { values.join(", ") };
    finding.details.push(format!("{when} on from frame {}, {values}.", rule_run.start));
    if let Some((call, field)) = &writer {
        let write = field.as_ref().and_then(|field| write_touching(call, field));
        finding.involve([call.actor()].into_iter().chain(field.iter().map(|field| &field.owner)));
        finding.details.push(format!("The last to change what it reads was {}.", replayer.title(call)));
        finding.field = write.map(Write::field);
        finding.call_ids = vec![call.id()];
        finding.place = replayer.place(write.map_or(call.lines.life, |write| write.line), call);
    }
    finding.involve(fields.iter().map(|(field, _)| &field.owner));
    finding.rule = Some(name.clone());
    finding.pace = rule_run.pacing.map(|pacing| pacing.after(rule_run.start));
    finding.advice = if rule_run.pacing.is_some() {
        "it holds as played, so look for what depends on dt, or move that code into `fixed_update`".into()
    } else {
        "change that code, or the rule".into()
    };
    finding
}

/// The call's write to the field, to a part of it, or to something that contains it.
fn write_touching<'a>(call: &'a Call, field: &Field) -> Option<&'a Write> {
    call.writes.iter().find(|write| write.overlaps(field.owner.id, &field.path))
}

/// The clock after the run's `nth` frame; and the last call up to then that changed what the rule read, with the
/// field that it changed.
fn last_writer(
    replayer: &Replayer,
    rule_run: &RuleRun,
    nth: usize,
    fields: &[(Field, &Value)],
    kinds: &[Name],
) -> (Flicks, Option<(Call, Option<Field>)>) {
    /// How many frames before the break are traced in search of that call.
    const TRACED_FRAMES: usize = 400;
    let mut focus = Focus { bystanders: Vec::new(), ..replayer.focus.clone() };
    focus.also.extend(fields.iter().map(|(field, _)| field.owner.id));
    let Ok(mut run) = replayer.run_with(rule_run.start, &focus, None) else { return (0, None) };
    // The writers in the latest frame that had any, keyed by the field's index in `fields`. A spawn or a kill has the
    // next index.
    let mut writers = BTreeMap::<usize, Call>::new();
    for (index, dt) in rule_run.dts[..=nth].iter().enumerate() {
        let level = if index + TRACED_FRAMES > nth { TraceLevel::Order } else { TraceLevel::Nothing };
        let calls = run.attempt(*dt, &[], level).0.calls;
        let concerns = |call: &Call| {
            let changes_a_listed_kind = call.spawned().chain(call.killed()).any(|actor| kinds.contains(&actor.kind));
            let field = fields.iter().position(|(field, _)| write_touching(call, field).is_some());
            field.or(changes_a_listed_kind.then_some(fields.len()))
        };
        let latest: BTreeMap<usize, Call> =
            calls.into_iter().filter_map(|call| Some((concerns(&call)?, call))).collect();
        writers = if latest.is_empty() { writers } else { latest };
    }
    (run.clock(), writers.pop_first().map(|(field, call)| (call, fields.get(field).map(|(field, _)| field.clone()))))
}
