//! `order-race`: only list position or a tie orders two calls, and swapping them changes the outcome.

use crate::check::replay::compare::{self, Difference};
use crate::check::replay::{Context, Field, Lab, Traced, Trial};
use crate::check::report::{Finding, FindingKind, Verdict, Verdicts, allow};
use crate::check::survey::{Survey, links};
use crate::error::Result;
use crate::subject::{Ailment, Call, Change, Life, Look, Patch, Tie, TiedBy, Write};
use crate::value::EntityId;

const EXAMPLES: usize = 100;
/// A kill or a spawn that lands within this many frames is the same one.
const SLACK: usize = 2;

/// Why two calls do not commute.
pub enum Clash {
    /// Both write this field.
    OneField(Field),
    /// They are of one kind, and each does something else.
    BothChange(Option<Field>),
}

/// The two side by side, so that no third call can be the cause: as they were played, and the other way round.
pub fn orders(tie: Tie) -> [Vec<Change>; 2] {
    let swap = Change::Before(tie.second, tie.first);
    [vec![swap.clone(), Change::Before(tie.first, tie.second)], vec![swap]]
}

pub fn check(
    context: &Context,
    survey: &Survey,
    explained: &[&Finding],
    verdicts: &mut Verdicts,
) -> Result<Vec<Finding>> {
    let (graph, candidates) = (&survey.graph, survey.tied.iter().collect::<Vec<_>>());
    let results = context.each(&candidates, context.share_for_order(0.06), |lab, ((a, b, _), behaviours)| {
        let what = || format!("the order of `{}` and `{}`", graph.name(a.0), graph.name(b.0));
        Verdict::of(
            what,
            behaviours.pick(EXAMPLES),
            || lab.is_spent(),
            |example| {
                let mut finding = prove(lab, *example)?;
                finding
                    .details
                    .push(format!("They touch the same thing in {} of {} frames.", behaviours.frames, survey.frames));
                finding.weight = behaviours.frames as f64 / survey.frames as f64;
                Some(finding)
            },
        )
    })?;
    let (mut findings, mut causes) = (Vec::new(), Vec::new());
    let mut add = |cause, finding: Finding| {
        let is_explained = |other: &&Finding| {
            other.field == finding.field && finding.names[..2].iter().any(|name| other.names.contains(name))
        };
        let cause = (cause, allow::covers_finding(context.allows, &finding));
        if !causes.contains(&cause) && !explained.iter().any(is_explained) {
            causes.push(cause);
            findings.push(finding);
        }
    };
    for (((a, b, _), _), verdict) in candidates.iter().zip(results) {
        // One kind races once, whichever hook it is in; and so does one field, however many write it.
        if let Some(finding) = verdicts.proof(verdict) {
            add(if a.0 == b.0 { Some(graph.name(a.0).clone()) } else { finding.field.clone() }, finding);
        }
    }
    let lab = context.lab(0.01);
    for (site, examples) in &survey.duels {
        let tried = examples.iter().enumerate().take_while(|(nth, _)| *nth == 0 || !lab.is_spent()).take(8);
        tried
            .filter_map(|(_, example)| prove_duel(&lab, *example))
            .for_each(|finding| add(Some(graph.name(site.0).clone()), finding));
    }
    Ok(findings)
}

/// An entity kills one of its kind before that one's turn, and the other way round it would have been killed itself.
fn prove_duel(lab: &Lab, (frame, index, victim): (u64, usize, EntityId)) -> Option<Finding> {
    let traced = lab.trace(frame)?;
    let first = traced.calls.get(index)?;
    let tie = Tie { first: first.actor().id, second: victim, by: TiedBy::List };
    let swapped = lab.trace_with(frame, None, &orders(tie)[1])?;
    let strikes_first = |call: &&Call| call.actor().id == victim && links::kin_killed(call).any(|id| id == tie.first);
    let second = swapped.calls.iter().find(strikes_first).filter(|second| first.shares_a_list(second))?;
    let result = outcome(lab, frame, None, tie, None)?;
    Some(describe(lab, &traced, [first, second], tie, &Clash::BothChange(None), result))
}

/// Whether the two writes are an event and what takes it in: an impulse and the code that steps the field, or an
/// addition and the code that uses and clears it. Either way round, the event has the same effect a frame apart.
fn is_handed_over(lab: &Lab, traced: &Traced, a: &Call, b: &Call, field: &Field) -> bool {
    let handed = |giver: &Call, taker: &Call| {
        let given = giver.write_to(field.owner.id, &field.path)?;
        let (giving, taking) = (Trial::new(lab, traced, giver), Trial::new(lab, traced, taker));
        let is_owners = taker.actor().id == field.owner.id;
        let steps = || {
            let pushes = || is_owners && giving.follows(given) || !lab.keeps_writing(traced.frame, giver, given);
            (is_owners || lab.keeps_writing(traced.frame, taker, given)) && !taking.overwrites(given) && pushes()
        };
        let collects = || taking.overwrites(given) && taking.uses(given) && giving.follows(given);
        Some(given.to.number().is_some() && (steps() || collects()))
    };
    a.actor().kind != b.actor().kind && (handed(a, b) == Some(true) || handed(b, a) == Some(true))
}

fn clash(lab: &Lab, frame: u64, tie: Tie, a: &Call, b: &Call) -> Option<Clash> {
    let [usual, swapped] = orders(tie).map(|changes| lab.trace_with(frame, None, &changes));
    let (usual, swapped) = (usual?, swapped?);
    let (a_first, b_second, b_first, a_second) =
        (usual.counterpart(a)?, usual.counterpart(b), swapped.counterpart(b)?, swapped.counterpart(a));
    let is_killed = |write: &Write| {
        let mut lives =
            [Some(a_first), b_second, Some(b_first), a_second].into_iter().flatten().flat_map(|call| &call.lives);
        lives.any(|life| matches!(life, Life::Killed(party) if party.id == write.owner.id))
    };
    let by_a = a_first.writes.iter().chain(a_second.iter().flat_map(|call| &call.writes));
    let indexes =
        [Some(a_first), b_second, Some(b_first), a_second].map(|call| call.map(compare::index).unwrap_or_default());
    let contested = by_a.filter(|write| !is_killed(write)).find(|write| {
        let writes = indexes.each_ref().map(|index| index.get(&(write.owner.id, &*write.path)).copied());
        let Some(start) = writes[0].or(writes[2]).or(writes[1]).or(writes[3]).map(|write| &write.from) else {
            return false;
        };
        let [got, other] = [0, 2].map(|first| writes[first + 1].or(writes[first]).map_or(start, |write| &write.to));
        let sizes =
            writes.iter().flatten().flat_map(|write| [&write.from, &write.to]).filter_map(crate::value::Value::number);
        writes[1].or(writes[2]).is_some()
            && !compare::alike_at(got, other, sizes.fold(0.0, |most, n| n.abs().max(most)))
    });
    if let Some(write) = contested {
        return Some(Clash::OneField(Field::of(write)));
    }
    // One that is missing was killed before its turn.
    let changes = |first: &Call, second: Option<&Call>| {
        second.is_none_or(|second| {
            !compare::same_lives(first, second) || compare::differing_write(first, second, |_| true).is_some()
        })
    };
    let one_kind = a.entity.is_some() && b.entity.is_some() && a.actor().kind == b.actor().kind;
    let field = a_second.and_then(|second| Some(compare::differing_write(a_first, second, |_| true)?.field));
    (one_kind && changes(a_first, a_second) && changes(b_first, b_second)).then_some(Clash::BothChange(field))
}

/// Replays the whole frame in both orders, and says how it ends differently.
fn outcome(
    lab: &Lab,
    frame: u64,
    patch: Option<&Patch>,
    tie: Tie,
    hint: Option<&Field>,
) -> Option<(String, Option<Field>)> {
    let mut runs = [lab.run(frame - 1, patch)?, lab.run(frame - 1, patch)?];
    let start = runs[0].states();
    let mut step = |changes: [Vec<Change>; 2]| {
        runs.iter_mut()
            .zip(changes)
            .try_for_each(|(run, changes)| run.step(None, &changes, Look::Nothing).map(drop))?;
        Some([runs[0].states(), runs[1].states()])
    };
    let [mut usual, mut swapped] = step(orders(tie))?;
    if compare::differing_lives(&start, &usual, &swapped).is_some() {
        for _ in 0..SLACK {
            [usual, swapped] = step([vec![], vec![]])?;
        }
    }
    let counts = |difference: &Difference| {
        compare::state_of(&start, difference.field.owner.id).is_some()
            && !lab.unstable.contains(&difference.field.key())
    };
    let size =
        |own: &Difference| if hint == Some(&own.field) && own.size() > 1e-4 { f64::INFINITY } else { own.size() };
    match compare::differing_fields(&usual, &swapped).filter(counts).max_by(|a, b| size(a).total_cmp(&size(b))) {
        Some(difference) => Some((difference.sentence(), Some(difference.field))),
        None => Some((compare::differing_lives(&start, &usual, &swapped)?, None)),
    }
}

fn prove(lab: &Lab, (frame, a, b): (u64, usize, usize)) -> Option<Finding> {
    let traced = lab.trace(frame)?;
    let (first, second) = (traced.calls.get(a)?, traced.calls.get(b)?);
    let tie = lab.subject.tie(first, second, &traced.calls)?;
    let clash = clash(lab, frame, tie, first, second)?;
    let hint = match &clash {
        Clash::OneField(field) if is_handed_over(lab, &traced, first, second, field) => return None,
        Clash::OneField(field) => Some(field),
        Clash::BothChange(field) => field.as_ref(),
    };
    let mut finding = describe(lab, &traced, [first, second], tie, &clash, outcome(lab, frame, None, tie, hint)?);
    if tie.by == TiedBy::List && first.actor().kind == second.actor().kind {
        finding.fix = double_buffering(lab, frame, tie, &first.actor().kind);
    }
    Some(finding)
}

pub fn describe(
    lab: &Lab,
    traced: &Traced,
    [first, second]: [&Call; 2],
    tie: Tie,
    clash: &Clash,
    (result, differing): (String, Option<Field>),
) -> Finding {
    let (a, b) = (first.actor().label(), second.actor().label());
    let (order, because) = match tie.by {
        TiedBy::List => ("list order", "it is earlier in the list"),
        TiedBy::Adding => ("the order of adding", "it was added first, at the same sort and priority"),
        TiedBy::Nothing => ("chance", "it happens to: no order is declared"),
    };
    let (message, field, why, advice) = match clash {
        Clash::OneField(field) => (
            format!("{order} decides {}, which {a} and {b} both write", field.label()),
            Some(field.clone()),
            "their writes do not commute",
            if tie.by == TiedBy::List {
                "make the writes commute, or declare the order by giving one of the two a `sort`"
            } else {
                "decide which should come first, and give the two different sorts or priorities"
            },
        ),
        Clash::BothChange(_) => (
            format!("{order} decides the outcome between {a} and {b}"),
            differing,
            "each acts on what the other has done so far",
            "let each only record what it wants, and settle it in one later task; or `allow` it if the first should win",
        ),
    };
    let mut finding = Finding::new(FindingKind::OrderRace, traced.frame, message);
    // The first two names are always the two calls, even for tasks that share one.
    (finding.names, finding.kinds) =
        [first, second].iter().map(|call| (call.actor().name.clone(), call.actor().kind.clone())).unzip();
    finding.involve(field.iter().map(|field| &field.owner).chain([&first.task, &second.task]));
    let [earlier, later] = [first, second].map(|call| lab.subject.title(call, false));
    finding.details = vec![
        format!("In frame {}, {earlier} runs before {later} only because {because}, and {why}.", traced.frame),
        format!("Replayed the other way round, {result}."),
    ];
    let written = field.iter().find_map(|field| {
        [second, first].into_iter().find_map(|call| Some((call, call.write_to(field.owner.id, &field.path)?)))
    });
    finding.place =
        written.map_or_else(|| lab.place(first.lines.life, first), |(call, write)| lab.place(write.line, call));
    finding.fix = lab.subject.remedy(traced.frame - 1, Ailment::Unordered(first, second));
    finding.other_order = lab.subject.remedy(traced.frame - 1, Ailment::Tied(first, second, &traced.calls));
    (finding.field, finding.call_ids, finding.advice) =
        (field.and_then(|field| field.address()), vec![first.id(), second.id()], advice.into());
    finding
}

/// Offered only if the game then runs without failing, and swapping the two no longer changes a frame.
fn double_buffering(lab: &Lab, frame: u64, tie: Tie, kind: &str) -> Option<Patch> {
    const STRETCH: u64 = 15;
    let patch = lab.subject.remedy(frame - 1, Ailment::HalfUpdated(kind)).filter(|patch| patch.sentence.is_some())?;
    let mut holds = outcome(lab, frame, Some(&patch), tie, None).is_none();
    lab.stretches(STRETCH, |start, end| {
        let runs = || {
            lab.run(start, Some(&patch))
                .is_some_and(|mut run| (start..end).all(|_| run.step(None, &[], Look::Nothing).is_some()))
        };
        holds = holds && runs() && outcome(lab, start + 1, Some(&patch), tie, None).is_none();
    });
    holds.then_some(patch)
}
