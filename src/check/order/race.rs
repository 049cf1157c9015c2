//! Tests for `order-race`: the game never declares the order of two calls, yet swapping them changes the outcome or
//! makes the game fail. For example, player 1 wins every tie only by being first in the entity list. `order::check`
//! runs this on the suspects from the *survey*, the traced replay of the recorded play, and the test of ambiguous
//! systems shares its replays and its wording.
//!
//! A *call* is one run of an entity's or a task's code. Two calls are *tied* if their order is an accident: of their
//! places in a list, or of tasks having the same `sort` and `priority`, the numbers that order a frame. A *duel* is a
//! race in which an entity kills one of its own kind, which then makes no call to compare with.

use crate::check::replay::compare::{self, StateDifference};
use crate::check::replay::{Context, Field, Replayer, Runner, Traced, Trial};
use crate::check::report::Unproved::Cleared;
use crate::check::report::{
    Finding, FindingKind, Halt, Replayed, Tested, Unproved, Verdict, Verdicts, allow, any_of, first_proof, is_proved,
};
use crate::check::survey::{Survey, links};
use crate::error::{Error, Result};
use crate::subject::{Actor, Call, Change, Failure, Patch, Problem, Tie, TiedBy, TraceLevel, Write};
use crate::value::{EntityId, Value};

/// The share of the check's budget for tied calls that touch the same thing.
const TIED_SHARE: f64 = 0.06;
/// The share of the check's budget for duels, in which an entity kills one of its own kind.
const DUEL_SHARE: f64 = 0.01;
/// The most duels that are tried for one piece of code, which keeps them within their small share.
const DUEL_EXAMPLES: usize = 8;
/// The field that the two calls clash over is the one reported if its relative difference is above this, and so more
/// than rounding.
const LEAST_CLASH_SIZE: f64 = 1e-4;

/// The most examples that are tried for one pair. It is high, since two calls may commute in most frames.
const EXAMPLES: usize = 100;
/// A kill or a spawn that lands within this many frames is the same one.
const SLACK: usize = 2;

/// Why two calls do not commute.
pub enum Clash {
    /// Both write this field.
    OneField(Field),
    /// They are of one kind, and the swap changes what each of them does. It holds a field that differs, if known.
    BothChange(Option<Field>),
}

/// How the two orders end differently.
pub enum Ending {
    /// A sentence on the difference, and the field that it is about.
    Differs(String, Option<Field>),
    /// The game fails in the other order alone.
    Fails(Failure),
}

/// Two replays from one state: with the tied calls as they were played, and the other way round.
pub struct BothOrders<'a> {
    replayer: &'a Replayer<'a>,
    usual: Runner<'a>,
    swapped: Runner<'a>,
    /// The changes that put each run in its order. The first frame uses them up.
    changes: [Vec<Change>; 2],
}

impl<'a> BothOrders<'a> {
    /// Starts both replays just before `frame`.
    pub fn before(replayer: &'a Replayer<'a>, frame: u64, patch: Option<&Patch>, tie: Tie) -> Replayed<Self> {
        let (usual, swapped) = (replayer.run(frame - 1, patch)?, replayer.run(frame - 1, patch)?);
        Ok(Self { replayer, usual, swapped, changes: orders(tie) })
    }

    /// Runs this many frames of both, and returns the failure that only the swap brings about, if there is one.
    pub fn advance(&mut self, frames: usize) -> Replayed<Option<Failure>> {
        for _ in 0..frames {
            let [keep, swap] = std::mem::take(&mut self.changes);
            self.usual.step(None, &keep, TraceLevel::Nothing)?;
            match self.swapped.step(None, &swap, TraceLevel::Nothing) {
                Ok(_) => {}
                Err(Halt::Failed(failure)) if !self.comes_anyway(&failure) => return Ok(Some(failure)),
                Err(halt) => return Err(halt),
            }
        }
        Ok(None)
    }

    /// Whether the same code fails in the played order too, only later.
    fn comes_anyway(&mut self, failure: &Failure) -> bool {
        let is_at_its_place = |error: &Error| error.place().is_some() && error.place() == failure.error.place();
        self.replayer.play.failure.as_ref().is_some_and(is_at_its_place)
            || matches!(self.usual.advance(SLACK, None), Err(Halt::Failed(later)) if later.actor == failure.actor)
    }

    pub fn usual_states(&self) -> Vec<(Actor, Value)> {
        self.usual.states()
    }

    pub fn states(&self) -> [Vec<(Actor, Value)>; 2] {
        [self.usual.states(), self.swapped.states()]
    }
}

/// The changes that give the played order and the swapped one. Both put the two calls next to each other, so that no
/// third call can be the cause of a difference.
pub fn orders(tie: Tie) -> [Vec<Change>; 2] {
    let swap = Change::Before(tie.second, tie.first);
    [vec![swap.clone(), Change::Before(tie.first, tie.second)], vec![swap]]
}

/// Returns the races, one for each cause, except those that a finding in `explained` covers. What could not be tested
/// goes into `verdicts`.
pub fn check(
    context: &Context,
    survey: &Survey,
    explained: &[&Finding],
    verdicts: &mut Verdicts,
) -> Result<Vec<Finding>> {
    let graph = &survey.graph;
    let candidates = survey.tied.iter().collect::<Vec<_>>();
    let share = context.share_for_order(TIED_SHARE);
    let results = context.each(&candidates, share, |replayer, ((a, b, _), examples)| {
        let what = format!("the order of `{}` and `{}`", graph.name(a.0), graph.name(b.0));
        replayer.try_examples(&what, examples.pick(EXAMPLES), |example| {
            let mut finding = prove(replayer, *example)?;
            let frames = examples.frames;
            finding.details.push(format!("They touch the same thing in {frames} of {} frames.", survey.frames));
            finding.weight = frames as f64 / survey.frames as f64;
            Ok(finding)
        })
    })?;
    let mut findings = Vec::new();
    let mut causes = Vec::new();
    let mut add = |cause, finding: Finding| {
        let is_explained = |other: &&Finding| {
            other.field == finding.field && finding.main_names().iter().any(|name| other.names.contains(name))
        };
        let cause = (cause, allow::covers_finding(context.allows, &finding));
        if !causes.contains(&cause) && !explained.iter().any(is_explained) {
            causes.push(cause);
            findings.push(finding);
        }
    };
    for (((a, b, _), _), verdict) in candidates.iter().zip(results) {
        // A kind gets one finding, whichever hook races; and so does a field, however many write it.
        if let Some(finding) = verdicts.proof(verdict) {
            let cause = match &finding.field {
                _ if a.0 == b.0 => graph.name(a.0).clone(),
                Some(field) => field.clone(),
                None => crate::value::join(graph.name(a.0), graph.name(b.0)),
            };
            add(cause, finding);
        }
    }
    let replayer = context.replayer(DUEL_SHARE);
    for (site, examples) in &survey.duels {
        let kind = graph.name(site.0);
        let tried = examples.iter().take(DUEL_EXAMPLES).enumerate();
        let tried = tried.take_while(|(nth, _)| *nth == 0 || !replayer.is_spent());
        // Each proof is offered, since `allow` may cover one duel and not the next.
        let tests: Vec<Tested<()>> =
            tried.map(|(_, duel)| prove_duel(&replayer, *duel).map(|finding| add(kind.clone(), finding))).collect();
        verdicts.proof(Verdict::new(&format!("the order of `{kind}` and `{kind}`"), first_proof(tests)));
    }
    Ok(findings)
}

/// Proves that an entity kills one of its kind before that one's turn, and would itself be killed in the other order.
fn prove_duel(replayer: &Replayer, (frame, index, victim): (u64, usize, EntityId)) -> Tested<Finding> {
    let traced = replayer.trace(frame)?;
    let first = traced.call(index)?;
    let tie = Tie { first: first.actor().id, second: victim, by: TiedBy::List };
    let [_, swap] = orders(tie);
    let swapped = replayer.trace_with(frame, None, &swap)?;
    let strikes_first =
        |call: &&Call| call.actor().id == victim && links::killed_of_its_kind(call).any(|id| id == tie.first);
    let second =
        swapped.calls.iter().find(strikes_first).filter(|second| first.shares_a_list(second)).ok_or(Cleared)?;
    let ending = outcome(replayer, frame, None, tie, None)?;
    Ok(describe(replayer, &traced, [first, second], tie, &Clash::BothChange(None), &ending))
}

/// Whether one call hands the other an event through `field`: an impulse for the code that integrates the field, an
/// addition for the code that uses and clears it, or an item for a queue. That is no race, since in either order the
/// event has the same effect, at most a frame apart.
fn is_handed_over(replayer: &Replayer, traced: &Traced, a: &Call, b: &Call, field: &Field) -> Replayed<bool> {
    if a.actor().kind == b.actor().kind {
        return Ok(false);
    }
    any_of([(a, b), (b, a)], |(giver, taker)| {
        let Some(given) = field.write_by(giver) else { return Ok(false) };
        if given.to.number().is_none() {
            return empties_a_queue(replayer, traced, given, taker);
        }
        let (giving, taking) = (Trial::new(replayer, traced, giver), Trial::new(replayer, traced, taker));
        if taking.overwrites(given)? {
            return Ok(taking.uses(given)? && giving.follows(given)?);
        }
        // The taker must own the field or update it all the time. The giver must add to an owner's field, or act once.
        let taker_owns_it = taker.actor().id == field.owner.id;
        let keeps_writing = |call| replayer.keeps_writing(traced.frame, call, given);
        let integrates = taker_owns_it || keeps_writing(taker)?;
        Ok(integrates && ((taker_owns_it && giving.follows(given)?) || !keeps_writing(giver)?))
    })
}

/// Whether `given` adds to the end of a list, and `taker` takes items out of that list once they are there.
fn empties_a_queue(replayer: &Replayer, traced: &Traced, given: &Write, taker: &Call) -> Replayed<bool> {
    let (Value::List(before), Value::List(after)) = (given.from.bare(), given.to.bare()) else { return Ok(false) };
    if !after.starts_with(before) {
        return Ok(false);
    }
    let left = Trial::new(replayer, traced, taker).with(given, &given.to)?.value;
    Ok(left.bare().children().len() < after.len())
}

/// Like `is_handed_over`, but with the two calls swapped. The played order may put the event off to the next frame, as
/// when a screen wrap runs before the move.
fn is_handed_over_if_swapped(
    replayer: &Replayer,
    traced: &Traced,
    a: &Call,
    b: &Call,
    field: &Field,
) -> Replayed<bool> {
    let swap = replayer.subject.remedy(traced.frame - 1, Problem::Tied(a, b, &traced.calls));
    let Some(swap) = swap.filter(|_| replayer.abilities.has_ambiguous_order) else { return Ok(false) };
    let swapped = replayer.trace_with(traced.frame, Some(&swap), &[])?;
    let calls = swapped.counterpart(a).zip(swapped.counterpart(b));
    calls.map_or(Ok(false), |(a, b)| is_handed_over(replayer, &swapped, a, b, field))
}

/// Traces the frame in both orders, and says why the two calls do not commute. If they do, they are cleared.
fn clash(replayer: &Replayer, frame: u64, tie: Tie, a: &Call, b: &Call) -> Tested<Clash> {
    let [keep, swap] = orders(tie);
    let usual = replayer.trace_with(frame, None, &keep)?;
    let swapped = replayer.trace_with(frame, None, &swap)?;
    let (a_first, b_first) = usual.counterpart(a).zip(swapped.counterpart(b)).ok_or(Cleared)?;
    let (b_second, a_second) = (usual.counterpart(b), swapped.counterpart(a));
    // In the played order `a` is first and `b` second, and in the swapped one it is the reverse.
    let calls = [Some(a_first), b_second, Some(b_first), a_second];
    let is_killed =
        |write: &Write| calls.into_iter().flatten().flat_map(Call::killed).any(|dead| dead.id == write.owner.id);
    let by_a = a_first.writes.iter().chain(a_second.iter().flat_map(|call| &call.writes));
    let indexes = calls.map(|call| call.map(compare::index).unwrap_or_default());
    // A field is contested if both write it, and the two orders leave it at values that differ by more than rounding.
    let contested = by_a.filter(|write| !is_killed(write)).find(|write| {
        let writes = indexes.each_ref().map(|index| index.get(&(write.owner.id, &*write.path)).copied());
        let [a_first, b_second, b_first, a_second] = writes;
        let Some(earliest) = a_first.or(b_first).or(b_second).or(a_second) else { return false };
        let last_writes = [b_second.or(a_first), a_second.or(b_first)];
        let [got, other] = last_writes.map(|last| last.map_or(&earliest.from, |write| &write.to));
        let sizes = writes.iter().flatten().flat_map(|write| [&write.from, &write.to]).filter_map(Value::number);
        let b_writes_it = b_second.or(b_first).is_some();
        b_writes_it && !compare::alike_at(got, other, sizes.fold(0.0, |most, n| n.abs().max(most)))
    });
    if let Some(write) = contested {
        return Ok(Clash::OneField(Field::of(write)));
    }
    // A call that is missing when it should come second was killed before its turn.
    let changes = |first: &Call, second: Option<&Call>| {
        second.is_none_or(|second| {
            !compare::same_lives(first, second) || compare::differing_write(first, second).is_some()
        })
    };
    let one_kind = a.entity.is_some() && b.entity.is_some() && a.actor().kind == b.actor().kind;
    let field = a_second.and_then(|second| Some(compare::differing_write(a_first, second)?.field));
    let both_change = one_kind && changes(a_first, a_second) && changes(b_first, b_second);
    if both_change { Ok(Clash::BothChange(field)) } else { Err(Cleared) }
}

/// Replays the whole frame in both orders, and says how it ends differently: in the `preferred` field if that differs,
/// or else in the one that differs most.
fn outcome(
    replayer: &Replayer,
    frame: u64,
    patch: Option<&Patch>,
    tie: Tie,
    preferred: Option<&Field>,
) -> Tested<Ending> {
    let mut runs = BothOrders::before(replayer, frame, patch, tie)?;
    let start = runs.usual_states();
    if let Some(failure) = runs.advance(1)? {
        return Ok(Ending::Fails(failure));
    }
    let [mut usual, mut swapped] = runs.states();
    if compare::differing_lives(&start, &usual, &swapped).is_some() {
        if let Some(failure) = runs.advance(SLACK)? {
            return Ok(Ending::Fails(failure));
        }
        [usual, swapped] = runs.states();
    }
    let is_significant = |difference: &StateDifference| {
        compare::is_alive(&start, &difference.field.owner) && !replayer.is_unstable(&difference.field)
    };
    let size = |part: &StateDifference| {
        if preferred == Some(&part.field) && part.size() > LEAST_CLASH_SIZE { f64::INFINITY } else { part.size() }
    };
    match compare::differing_fields(&usual, &swapped).filter(is_significant).max_by(|a, b| size(a).total_cmp(&size(b)))
    {
        Some(difference) => Ok(Ending::Differs(difference.sentence(), Some(difference.field))),
        None => Ok(Ending::Differs(compare::differing_lives(&start, &usual, &swapped).ok_or(Cleared)?, None)),
    }
}

/// Tests the calls at the indexes `a` and `b` of `frame` for a race.
fn prove(replayer: &Replayer, (frame, a, b): (u64, usize, usize)) -> Tested<Finding> {
    let traced = replayer.trace(frame)?;
    let (first, second) = (traced.call(a)?, traced.call(b)?);
    let tie = replayer.subject.tie(first, second, &traced.calls).ok_or(Cleared)?;
    let (clash, ending) = match clash(replayer, frame, tie, first, second) {
        Ok(clash) => {
            let preferred = match &clash {
                Clash::OneField(field)
                    if is_handed_over(replayer, &traced, first, second, field)?
                        || is_handed_over_if_swapped(replayer, &traced, first, second, field)? =>
                {
                    return Err(Cleared);
                }
                Clash::OneField(field) => Some(field),
                Clash::BothChange(field) => field.as_ref(),
            };
            let ending = outcome(replayer, frame, None, tie, preferred)?;
            (clash, ending)
        }
        // It is a race if the other order fails and the played one does not.
        Err(Unproved::Halted(halt @ Halt::Failed(_))) => {
            let failure = BothOrders::before(replayer, frame, None, tie)?.advance(1)?.ok_or(halt)?;
            (Clash::BothChange(None), Ending::Fails(failure))
        }
        Err(unproved) => return Err(unproved),
    };
    let mut finding = describe(replayer, &traced, [first, second], tie, &clash, &ending);
    if tie.by == TiedBy::List && first.actor().kind == second.actor().kind {
        finding.fix = double_buffering(replayer, frame, tie, &first.actor().kind);
    }
    Ok(finding)
}

/// Builds the finding for a proved race, with its fix if the engine has one.
pub fn describe(
    replayer: &Replayer,
    traced: &Traced,
    [first, second]: [&Call; 2],
    tie: Tie,
    clash: &Clash,
    ending: &Ending,
) -> Finding {
    let (a, b) = (first.actor().label(), second.actor().label());
    let (order, because) = match tie.by {
        TiedBy::List => ("list order", "it is earlier in the list"),
        TiedBy::Adding => ("the order of adding", "it was added first, at the same sort and priority"),
        TiedBy::Nothing => ("chance", "it happens to: no order is declared"),
    };
    let (message, field, why, advice) = match (clash, ending) {
        (_, Ending::Fails(failure)) => (
            format!("{} fails if {b} runs before {a}, and only {order} prevents that", failure.who()),
            None,
            "the game relies on that",
            if tie.by == TiedBy::List {
                "make the code work in either order, or declare the order by giving one of the two a `sort`"
            } else {
                "declare the order that was played, with different sorts or priorities"
            },
        ),
        (Clash::OneField(field), _) => (
            format!("{order} decides {}, which {a} and {b} both write", field.label()),
            Some(field.clone()),
            "their writes do not commute",
            if tie.by == TiedBy::List {
                "make the writes commute, or declare the order by giving one of the two a `sort`"
            } else {
                "decide which should come first, and give the two different sorts or priorities"
            },
        ),
        (Clash::BothChange(_), Ending::Differs(_, differing)) => (
            format!("{order} decides the outcome between {a} and {b}"),
            differing.clone(),
            "each acts on what the other has done so far",
            "let each only record what it wants, and settle it in one later task; or `allow` it if the first should win",
        ),
    };
    let mut finding = Finding::new(FindingKind::OrderRace, traced.frame, message);
    // The first two names are always the two calls, even for tasks that share one.
    (finding.names, finding.kinds) =
        [first, second].iter().map(|call| (call.actor().name.clone(), call.actor().kind.clone())).unzip();
    finding.involve(field.iter().map(|field| &field.owner).chain([&first.task, &second.task]));
    let [earlier, later] = [first, second].map(|call| replayer.subject.title(call, false));
    let result = match &ending {
        Ending::Differs(sentence, _) => sentence.clone(),
        Ending::Fails(failure) => format!("{} stops with: {}", failure.who(), failure.cause()),
    };
    finding.details = vec![
        format!("In frame {}, {earlier} runs before {later} only because {because}, and {why}.", traced.frame),
        format!("Replayed the other way round, {result}."),
    ];
    let written =
        field.iter().find_map(|field| [second, first].into_iter().find_map(|call| Some((call, field.write_by(call)?))));
    finding.place = written
        .map_or_else(|| replayer.place(first.lines.life, first), |(call, write)| replayer.place(write.line, call));
    let remedy = |problem| replayer.subject.remedy(traced.frame - 1, problem);
    finding.fix = remedy(Problem::Unordered(first, second));
    finding.other_order = remedy(Problem::Tied(first, second, &traced.calls));
    if let Ending::Fails(failure) = &ending {
        finding.involve(&failure.actor);
        finding.place = failure.error.place().cloned().or(finding.place);
        // Only the played order is worth declaring, and the other has no outcome to look at.
        finding.fix = remedy(Problem::Relied(first, second, &traced.calls)).filter(|patch| patch.sentence.is_some());
        finding.other_order = None;
    }
    finding.field = field.and_then(|field| field.address());
    finding.call_ids = vec![first.id(), second.id()];
    finding.advice = advice.into();
    finding
}

/// The patch that double-buffers `kind`, so that its entities read each other's state from before any of them was
/// updated. It is offered only if the game then runs without failing, and swapping the two no longer changes a frame.
fn double_buffering(replayer: &Replayer, frame: u64, tie: Tie, kind: &str) -> Option<Patch> {
    /// The patch is run in stretches of this many frames, and the swap is tried at the start of each.
    const STRETCH: u64 = 15;
    let patch =
        replayer.subject.remedy(frame - 1, Problem::HalfUpdated(kind)).filter(|patch| patch.sentence.is_some())?;
    let ends_the_race = |frame: u64| match is_proved(outcome(replayer, frame, Some(&patch), tie, None)) {
        Ok(races) => !races,
        // The two are not both alive then.
        Err(Halt::Impossible(_)) => true,
        Err(_) => false,
    };
    let mut holds = matches!(outcome(replayer, frame, Some(&patch), tie, None), Err(Cleared));
    let (_, runs) = replayer.stretches(STRETCH, |start, end| {
        if holds {
            replayer.run(start, Some(&patch))?.advance((end - start) as usize, None)?;
            holds = ends_the_race(start + 1);
        }
        Ok(())
    });
    (holds && runs.is_ok()).then_some(patch)
}
