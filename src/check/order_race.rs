//! `order-race`: only list position or a tie orders two calls, and swapping them changes the outcome.

use super::baseline::{Baseline, Traced};
use super::compare::{self, Difference};
use super::trial::{self, Trial};
use super::{Context, Finding, Fix, Verdicts, allow, links, parallel};
use crate::error::Result;
use crate::scene::{Edit, FindingKind};
use crate::sim::{Call, World, Write};
use crate::value::{EntityId, Name};

/// A kill or a spawn that lands within this many frames is the same one.
const SLACK: u64 = 2;

/// Why two calls do not commute.
enum Clash {
    /// Both write this field.
    OneField(Difference),
    /// They are of one kind, and each does something else.
    BothChange(Option<Difference>),
}

pub fn check(context: &Context, explained: &[Finding]) -> Result<Verdicts> {
    let Context { baseline, survey } = *context;
    let candidates: Vec<_> = survey.tied.iter().collect();
    let budget = survey.affordable(baseline, candidates.len(), 2);
    let results = parallel::map(baseline.threads, &candidates, |nth, (_, behaviours)| {
        baseline.progress.advance(100, nth, candidates.len());
        let examples = behaviours.pick(budget);
        let Some((at, mut finding)) =
            examples.iter().enumerate().find_map(|(at, example)| Some((at, prove(baseline, **example, true)?)))
        else {
            return (None, examples.len());
        };
        let more = &examples[at + 1..examples.len().min(at + 8)];
        let (shown, tried) = (
            1 + more.iter().filter(|example| prove(baseline, ***example, false).is_some()).count(),
            at + 1 + more.len(),
        );
        let frames = behaviours.frames;
        finding.details.push(format!(
            "They touch the same thing in {frames} of {} frames; the order mattered in {shown} of {} tried.",
            baseline.frames(),
            crate::words::count(tried, "swap")
        ));
        finding.weight = (frames * shown) as f64 / (baseline.frames() * tried) as f64;
        (Some(finding), tried)
    })?;

    let mut verdicts = Verdicts { replays: results.iter().map(|(_, tried)| tried).sum(), ..Verdicts::default() };
    let mut causes = Vec::new();
    for (((a, b, allowed), _), (finding, _)) in candidates.iter().zip(results) {
        let Some(finding) = finding else { continue };
        let is_explained = |other: &Finding| {
            other.field == finding.field && finding.names[..2].iter().any(|name| other.names.contains(name))
        };
        // One kind races once, whichever hook it is in; and so does one field, however many write it.
        let cause = (if a.0 == b.0 { Some(survey.graph.name(a.0).clone()) } else { finding.field.clone() }, *allowed);
        if !causes.contains(&cause) && !explained.iter().any(is_explained) {
            causes.push(cause);
            verdicts.findings.push(finding);
        }
    }
    for (site, examples) in &survey.duels {
        let cause = |allowed: bool| (Some(survey.graph.name(site.0).clone()), allowed);
        for example in examples.iter().take(budget.min(16)) {
            if causes.contains(&cause(false)) {
                break;
            }
            verdicts.replays += 1;
            let Some(finding) = prove_duel(baseline, *example) else { continue };
            let cause = cause(allow::covers_finding(&baseline.scene.about.allow, &finding));
            if !causes.contains(&cause) {
                causes.push(cause);
                verdicts.findings.push(finding);
            }
        }
    }
    Ok(verdicts)
}

/// An entity kills one of its kind before that one's turn, and the other way round it would have been killed itself.
fn prove_duel(baseline: &Baseline, (frame, index, victim): (u64, usize, EntityId)) -> Option<Finding> {
    let traced = baseline.trace(frame)?;
    let (first, mut before) = (traced.calls.get(index)?, traced.before.clone());
    let swap = (first.actor().id, victim);
    before.swap(swap.0, swap.1).then_some(())?;
    let swapped = Traced::run(before, traced.real_dt)?;
    let strikes_first = |call: &&Call| call.actor().id == victim && links::kin_killed(call).any(|id| id == swap.0);
    let second = swapped.calls.iter().find(strikes_first).filter(|second| links::share_a_list(first, second))?;
    let result = outcome(baseline, &traced, swap, None)?;
    let mut finding = describe(baseline, &traced, [first, second], &Clash::BothChange(None), result, false);
    // The second call was never made in the frame that was played.
    finding.calls.truncate(1);
    Some(finding)
}

/// Whether `a` adds to a field that `b` then uses and clears: a reader that follows its writer.
fn is_collected(traced: &Traced, a: &Call, b: &Call, field: &Name) -> bool {
    let collected = || {
        let write = a.writes.iter().find(|write| write.field() == *field)?;
        let (adder, collector) = (Trial::new(traced, a)?, Trial::new(traced, b)?);
        let is_same_code = a.actor().kind == b.actor().kind;
        Some(!is_same_code && collector.overwrites(write) && collector.uses(write) && adder.adjusts(write))
    };
    collected().unwrap_or(false)
}

/// Makes just the two calls, in both orders, so that no third one can be the cause.
fn clash(traced: &Traced, a: &Call, b: &Call) -> Option<Clash> {
    let mut usual = traced.stopped_at(a.index)?;
    let mut swapped = usual.clone();
    let (a_first, b_second) = (usual.redo(a)?, usual.redo(b));
    let (b_first, a_second) = (swapped.redo(b)?, swapped.redo(a));
    let writes = |first: &Call, second: &Option<Call>| -> Vec<Write> {
        first.writes.iter().chain(second.iter().flat_map(|call| &call.writes)).cloned().collect()
    };
    let (by_a, by_b) = (writes(&a_first, &a_second), writes(&b_first, &b_second));
    let value = |world: &World, write: &Write| world.state(write.owner.id)?.at(&write.path).cloned();
    let survives =
        |id: EntityId| [&usual, &swapped].iter().all(|world| world.entity(id).is_none_or(|info| !info.dying));
    let contested = by_a.iter().filter(|write| survives(write.owner.id)).find_map(|write| {
        let others = by_b.iter().filter(|other| compare::same_field(write, other));
        let scale = others
            .flat_map(|other| [&write.from, &write.to, &other.to])
            .map(|value| value.number().unwrap_or(0.0).abs())
            .reduce(f64::max)?;
        let (got, other) = (value(&usual, write)?, value(&swapped, write)?);
        (!compare::alike_at(&got, &other, scale)).then(|| Difference {
            owner: write.owner.clone(),
            path: write.path.clone(),
            got,
            other,
        })
    });
    if let Some(difference) = contested {
        return Some(Clash::OneField(difference));
    }
    let changes = |first: &Call, second: &Option<Call>| match second {
        Some(second) => {
            !compare::same_lives(first, second) || compare::differing_write(first, second, |_| true).is_some()
        }
        // It was killed before its turn.
        None => true,
    };
    let one_kind = a.entity.is_some() && b.entity.is_some() && a.actor().kind == b.actor().kind;
    (one_kind && changes(&a_first, &a_second) && changes(&b_first, &b_second))
        .then(|| Clash::BothChange(a_second.and_then(|second| compare::differing_write(&a_first, &second, |_| true))))
}

/// Replays the whole frame with the two swapped, and says how it ends differently.
fn outcome(
    baseline: &Baseline,
    traced: &Traced,
    swap: (EntityId, EntityId),
    hint: Option<&Difference>,
) -> Option<(String, Option<Name>)> {
    let (mut usual, mut swapped) = (traced.after.clone(), traced.before.clone());
    swapped.swap(swap.0, swap.1).then_some(())?;
    swapped.step(traced.real_dt).ok()?;
    if compare::differing_lives(&traced.before, &usual, &swapped).is_some() {
        for world in [&mut usual, &mut swapped] {
            for _ in 0..SLACK {
                baseline.journal.apply_edits(world);
                world.step(baseline.journal.real_dt(world.frame() + 1).unwrap_or(traced.real_dt)).ok()?;
            }
        }
    }
    let old: Vec<Difference> = compare::differing_fields(&usual, &swapped)
        .filter(|field| traced.before.party(field.owner.id).is_some())
        .collect();
    let is_hinted = |field: &Difference| hint.is_some_and(|hint| hint.field() == field.field());
    let size = |field: &Difference| if is_hinted(field) && field.size() > 1e-4 { f64::INFINITY } else { field.size() };
    match old.iter().rev().max_by(|a, b| size(a).total_cmp(&size(b))) {
        Some(difference) => Some((difference.sentence(), Some(difference.field()))),
        None => Some((compare::differing_lives(&traced.before, &usual, &swapped)?, None)),
    }
}

fn prove(baseline: &Baseline, (frame, a, b): (u64, usize, usize), with_fix: bool) -> Option<Finding> {
    let traced = baseline.trace(frame)?;
    let (first, second) = (traced.calls.get(a)?, traced.calls.get(b)?);
    let swap = links::tie(first, second, &traced.calls)?;
    let clash = clash(&traced, first, second)?;
    let hint = match &clash {
        Clash::OneField(difference) if is_collected(&traced, first, second, &difference.field()) => return None,
        Clash::OneField(difference) => Some(difference),
        Clash::BothChange(difference) => difference.as_ref(),
    };
    Some(describe(baseline, &traced, [first, second], &clash, outcome(baseline, &traced, swap, hint)?, with_fix))
}

fn describe(
    baseline: &Baseline,
    traced: &Traced,
    [first, second]: [&Call; 2],
    clash: &Clash,
    (result, differing): (String, Option<Name>),
    with_fix: bool,
) -> Finding {
    let (a, b, in_list) = (&first.actor().name, &second.actor().name, links::share_a_list(first, second));
    let order = if in_list { "list order" } else { "the order of adding" };
    let (message, field, why) = match clash {
        Clash::OneField(difference) => {
            let field = difference.field();
            (
                format!("{order} decides `{field}`, which `{a}` and `{b}` both write"),
                Some(field),
                "and their writes do not commute",
            )
        }
        Clash::BothChange(_) => (
            format!("{order} decides the outcome between `{a}` and `{b}`"),
            differing,
            "and each acts on what the other has done so far",
        ),
    };
    let mut finding = Finding::new(FindingKind::OrderRace, traced.frame(), message);
    finding.involve([first.actor(), second.actor()]);
    // The first two names are always the two calls, even for tasks that share one.
    if finding.names.len() == 1 {
        finding.names.push(b.clone());
        finding.kinds.push(second.actor().kind.clone());
    }
    let written = second.writes.iter().chain(&first.writes).find(|write| Some(write.field()) == field);
    finding.involve(written.map(|write| &write.owner).into_iter().chain([&first.task, &second.task]));
    let because =
        if in_list { "it is earlier in the list" } else { "it was added first, at the same sort and priority" };
    finding.details = vec![
        format!(
            "In frame {}, {} runs before {} only because {because}, {why}.",
            traced.frame(),
            trial::title(first),
            trial::title(second)
        ),
        format!("Replayed the other way round, {result}."),
    ];
    finding.place = written.and_then(|write| traced.after.place(write.line?));
    finding.advice = match clash {
        Clash::OneField(_) if !in_list => {
            "decide which should come first, and give the two different sorts or priorities"
        }
        Clash::OneField(_) => "make the writes commute, or declare the order by giving one of the two a `sort`",
        Clash::BothChange(_) => {
            "let each only record what it wants, and settle it in one later task; or `allow` it if the first should win"
        }
    }
    .into();
    finding.other_order = swap_as_edits(traced, first, second, in_list);
    (finding.field, finding.calls) = (field, vec![first.index, second.index]);
    if with_fix && in_list && first.actor().kind == second.actor().kind {
        finding.fix = double_buffering(baseline, traced, first, second);
    }
    finding
}

/// For the editor's preview.
fn swap_as_edits(traced: &Traced, first: &Call, second: &Call, in_list: bool) -> Vec<Edit> {
    if in_list {
        return vec![Edit::Move { names: vec![second.actor().name.clone()], before: Some(first.actor().name.clone()) }];
    }
    let (first, second) = (links::placing(first, second, &traced.calls), links::placing(second, first, &traced.calls));
    let is_own_task = |call: &Call| call.entity.as_ref().is_some_and(|entity| entity.name == call.task.name);
    vec![match (is_own_task(first), is_own_task(second)) {
        (_, false) => Edit::SetPriority { name: second.task.name.clone(), priority: second.priority.saturating_add(1) },
        (false, _) => Edit::SetPriority { name: first.task.name.clone(), priority: first.priority.saturating_sub(1) },
        _ => Edit::SetSort { name: first.task.name.clone(), sort: Some(first.sort.saturating_add(1)) },
    }]
}

/// Offered only if the whole run then works, and no swap of that kind's entities changes a frame any more.
fn double_buffering(baseline: &Baseline, traced: &Traced, first: &Call, second: &Call) -> Option<Fix> {
    let kind = &first.actor().kind;
    let mut kinds = traced.before.double_buffer();
    (!kinds.contains(kind)).then(|| kinds.push(kind.clone()))?;
    let edits = vec![Edit::SetDoubleBuffer(kinds)];
    let swap = (first.actor().id, second.actor().id);
    let here = traced.with(&edits)?;
    outcome(baseline, &here, swap, None).is_none().then_some(())?;

    let mut world = baseline.world(baseline.first);
    edits[0].apply(&mut world).ok()?;
    let stride = baseline.frames().div_ceil(20) as u64;
    while world.frame() < baseline.last && !baseline.progress.is_cancelled() {
        if world.frame().is_multiple_of(stride) {
            let there = Traced::run(world.clone(), baseline.journal.real_dt(world.frame() + 1)?)?;
            outcome(baseline, &there, swap, None).is_none().then_some(())?;
        }
        baseline.journal.replay(&mut world, None).ok()?;
    }
    Some(Fix {
        sentence: format!(
            "add `{kind}` to `double_buffer`, so that each sees the others as they were when the pass began"
        ),
        edits,
    })
}
