//! Tests for the `ignores-pause` hint: something runs on while game time stands still, and how far it gets changes
//! another entity for good. It compares a replay in which that thing is held still during the pause with one in which
//! it runs, perhaps for longer. `hints::check` calls it.

use std::collections::BTreeMap;

use crate::check::replay::{Context, Field, Key, Replayer, compare};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{Finding, FindingKind, Halt, Replayed, Tested, Verdict, Verdicts, first_proof};
use crate::check::survey::Survey;
use crate::error::Result;
use crate::subject::{Actor, Call, Change, Flicks, Life, Role, SECOND, TraceLevel, Write, seconds};
use crate::value::{Name, Value};
use crate::words;

/// This test's share of the check's budget.
const BUDGET_SHARE: f64 = 0.08;
/// The times after a pause at which the replays are compared. There are several, since an effect may be brief or late.
const COMPARED_AFTER: [Flicks; 3] = [SECOND / 10, AFTER / 3, AFTER];
/// The relative difference that a field must exceed to count as a change in the game.
const LEAST_DIFFERENCE: f64 = 0.01;
/// A pause's last frame must be this far after its first: it takes three frames to see what keeps changing.
const LEAST_PAUSE_SPAN: u64 = 2;

/// How much a pause is lengthened, so that a timer of a few seconds can run out in it.
const LONGER: Flicks = 4 * SECOND;
/// How long the play is followed after a pause.
const AFTER: Flicks = 3 * SECOND;
/// The most pauses that are tested, since each takes many long replays.
const PAUSES: usize = 4;

/// One pause of the play, and what keeps changing during it.
struct Pause {
    /// Its first and last frame.
    frames: [u64; 2],
    /// The repeated writes of the code that ends the pause. They are undone in added frames, so that it still ends on
    /// cue.
    keeper: Vec<Write>,
    /// The other writes that are made in frame after frame of the pause, each with its call. These are the suspects.
    runners: Vec<(Call, Write)>,
}

/// The changes that put back what these writes have changed.
fn undo<'a>(writes: impl DoubleEndedIterator<Item = &'a Write>) -> Vec<Change> {
    writes
        .rev()
        .map(|write| Change::Set { owner: write.owner.id, fields: vec![(write.path.clone(), write.from.clone())] })
        .collect()
}

impl Pause {
    fn of(replayer: &Replayer, frames @ [first, last]: [u64; 2]) -> Replayed<Self> {
        let sets_the_pace =
            |call: &&Call| call.lives.iter().any(|life| matches!(life, Life::Controlled(what) if what == "time_scale"));
        let ending = replayer.trace(last)?;
        let keepers: Vec<&Actor> = ending.calls.iter().filter(sets_the_pace).map(Call::actor).collect();
        let [one, two] =
            [replayer.trace(first.min(last - LEAST_PAUSE_SPAN))?, replayer.trace((first + 1).min(last - 1))?];
        let mut keeper = Vec::new();
        let mut runners = Vec::new();
        for call in two.calls.iter().filter(|call| call.role == Role::Game) {
            let again = |write: &&Write| {
                one.counterpart(call).is_some_and(|own| own.write_to(write.owner.id, &write.path).is_some())
            };
            if keepers.contains(&call.actor()) {
                keeper.extend(call.writes.iter().filter(again).cloned());
            } else {
                runners.extend(call.writes.iter().filter(again).map(|write| (call.clone(), write.clone())));
            }
        }
        Ok(Self { frames, keeper, runners })
    }

    /// Whether the field is one that keeps changing during the pause.
    fn runs(&self, key: &Key) -> bool {
        self.runners.iter().any(|(_, write)| write.key() == *key)
    }

    /// The states after the frame `end`, if the pause is longer by `more` and the running fields of the group `held`
    /// are kept still in it. With `like`, all running fields are finally given their values from those states.
    fn outcome(
        &self,
        replayer: &Replayer,
        held: Option<&Name>,
        more: Flicks,
        end: u64,
        like: Option<&compare::States>,
    ) -> Replayed<Vec<(Actor, Value)>> {
        let [first, last] = self.frames;
        let mut run = replayer.run(self.frames[0] - 1, None)?;
        let mut changes = Vec::new();
        for _ in 0..more / replayer.play.period {
            changes.push(Change::ExtraFrame);
            let calls = run.step(Some(replayer.play.period), &changes, TraceLevel::Order)?.calls;
            let is_kept = |write: &&Write| self.keeper.iter().any(|own| own.key() == write.key());
            changes = undo(calls.iter().flat_map(|call| &call.writes).filter(is_kept));
        }
        for frame in first..=end {
            let dt = replayer.play.clock_at(frame) - replayer.play.clock_at(frame - 1);
            let calls = run
                .step(
                    Some(dt),
                    &changes,
                    if held.is_some() && frame <= last { TraceLevel::Order } else { TraceLevel::Nothing },
                )?
                .calls;
            let is_held = |write: &&Write| Some(write.owner.group()) == held && self.runs(&write.key());
            changes = undo(calls.iter().flat_map(|call| &call.writes).filter(is_held));
        }
        // Make the running fields equal and run two frames of no time, so that whatever only displays them is equal
        // too.
        let Some(like) = like else { return Ok(run.states()) };
        let states = run.states();
        let differing = compare::unequal_fields(&states, like).filter(|difference| self.runs(&difference.field.key()));
        changes.extend(
            differing.map(|own| Change::Set { owner: own.field.owner.id, fields: vec![(own.field.path, own.other)] }),
        );
        run.step(Some(0), &changes, TraceLevel::Nothing)?;
        run.step(Some(0), &[], TraceLevel::Nothing)?;
        Ok(run.states())
    }

    /// A sentence on what differs between a pause in which `group` stands still, and one in which it runs and that is
    /// longer by `more`. It also returns the owner of the field that differs, if a field does.
    fn consequence(
        &self,
        replayer: &Replayer,
        survey: &Survey,
        group: &Name,
        more: Flicks,
        end: u64,
    ) -> Tested<(String, Option<Actor>)> {
        let like = self.outcome(replayer, Some(group), 0, end, None)?;
        let [still, running] = [
            self.outcome(replayer, Some(group), 0, end, Some(&like))?,
            self.outcome(replayer, None, more, end, Some(&like))?,
        ];
        let is_play = |actor: &Actor| {
            actor.group() != group
                && survey.graph.reaches(group, actor.group())
                && !self.runners.iter().any(|(_, write)| write.owner.group() == actor.group())
        };
        let is_kept = |field: &Field| self.keeper.iter().any(|write| write.owner.id == field.owner.id);
        let differs = compare::differing_fields(&still, &running).find(|own| {
            is_play(&own.field.owner)
                && !is_kept(&own.field)
                && own.size() > LEAST_DIFFERENCE
                && !replayer.unstable.contains(&own.field.key())
        });
        if let Some(own) = differs {
            return Ok((own.sentence(), Some(own.field.owner)));
        }
        let start = replayer.run(self.frames[0] - 1, None)?.states();
        let counts = |(actor, _): &&(Actor, Value)| {
            is_play(actor) || (actor.group() == group && compare::state_of(&start, actor.id).is_some())
        };
        let [start, still, running] =
            [&start, &still, &running].map(|states| states.iter().filter(counts).cloned().collect::<Vec<_>>());
        Ok((compare::differing_lives(&start, &still, &running).ok_or(Cleared)?, None))
    }
}

/// A verdict on each group that runs on during the pause.
fn prove(replayer: &Replayer, survey: &Survey, frames @ [first, last]: [u64; 2]) -> Replayed<Vec<Verdict<Finding>>> {
    let pause = Pause::of(replayer, frames)?;
    let groups: BTreeMap<&Name, &(Call, Write)> =
        pause.runners.iter().rev().map(|runner| (runner.1.owner.group(), runner)).collect();
    let hint = |group: &Name, (call, write): &(Call, Write)| -> Tested<Finding> {
        let ends = COMPARED_AFTER.map(|after| replayer.play.frame_at(replayer.play.clock_at(last) + after));
        let tries = [0, LONGER].into_iter().flat_map(|more| ends.map(|end| (more, end)));
        let (more, end, (sentence, other)) = first_proof(tries.map(|(more, end)| {
            replayer.afford()?;
            Ok((more, end, pause.consequence(replayer, survey, group, more, end)?))
        }))?;
        let mut hint = Finding::new(
            FindingKind::IgnoresPause,
            first,
            format!("{} runs on during a pause, and that changes the game", write.label()),
        );
        hint.involve([call.actor(), &write.owner].into_iter().chain(&other));
        let length = words::number(
            (seconds(replayer.play.clock_at(last) - replayer.play.clock_at(first - 1) + more) * 100.0).round() / 100.0,
        );
        hint.details = vec![
            format!(
                "Game time stands still from frame {first} to {last}, while {} changes it.",
                replayer.subject.title(call, true)
            ),
            format!(
                "After a pause of {length} s, against one of no length, at the game time of frame {end}: {sentence}."
            ),
        ];
        hint.advice = "count it in `dt`, which is 0 during a pause, and not in `real_dt()` or in frames".into();
        hint.field = Some(write.field());
        hint.place = replayer.place(write.line, call);
        hint.call_ids = vec![call.id()];
        Ok(hint)
    };
    let verdict = |(group, runner)| Verdict::new(|| format!("whether `{group}` ignores a pause"), hint(group, runner));
    Ok(groups.into_iter().map(verdict).collect())
}

pub fn check(context: &Context, survey: &Survey, hints: &mut Verdicts) -> Result<()> {
    const WHAT: &str = "what runs on during some of the pauses";
    let pauses: Vec<[u64; 2]> =
        context.play.pauses.iter().copied().filter(|[first, last]| last - first >= LEAST_PAUSE_SPAN).collect();
    let tried = context
        .most(&pauses[..pauses.len().min(PAUSES)], BUDGET_SHARE, |replayer, pause| prove(replayer, survey, *pause))?;
    if tried.len() < pauses.len() {
        hints.halted(WHAT, &Halt::OverBudget);
    }
    for verdict in hints.completed(WHAT, tried).into_iter().flatten() {
        let hint = hints.proof(verdict).filter(|hint| !hints.findings.iter().any(|known| known.is_like(hint)));
        hints.findings.extend(hint);
    }
    Ok(())
}
