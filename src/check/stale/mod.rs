//! `stale-read`: a call depends on a field that a later call of the frame changes, and another order cures that
//! without making another read stale.

mod feedback;
mod lag;
mod moves;
mod reorder;

use super::baseline::{Baseline, Traced};
use super::links::{self, Link};
use super::samples::ByBehaviour;
use super::survey::Pair;
use super::trial;
use super::{Context, Finding, Fix, Verdicts, compare, parallel};
use crate::error::Result;
use crate::scene::FindingKind;
use crate::sim::{Builtin, Call, Party};
use reorder::Cure;

struct Proved {
    finding: Finding,
    example: (u64, Link),
    parties: Vec<Party>,
    allowed: bool,
}

impl Proved {
    fn absorb(&mut self, other: &Self) {
        self.finding.involve(&other.parties[..2]);
        self.finding.weight = self.finding.weight.max(other.finding.weight);
        self.finding.details.push(format!("The same change cures this too: {}.", other.finding.message));
    }
}

pub fn check(context: &Context, explained: &[&Finding]) -> Result<Verdicts> {
    let Context { baseline, survey } = *context;
    // Entities of a kind that races read each other both ways.
    let races = |(reader, writer, _): &Pair| {
        let is_between =
            |finding: &&Finding| finding.kinds.iter().take(2).all(|kind| kind == survey.graph.name(reader.0));
        reader.0 == writer.0 && explained.iter().any(is_between)
    };
    let candidates: Vec<_> = survey.stale.iter().filter(|(pair, _)| !races(pair)).collect();
    let tries = survey.affordable(baseline, candidates.len(), 3).min(64);
    let results = parallel::map(baseline.threads, &candidates, |nth, (pair, behaviours)| {
        baseline.progress.advance(100, nth, candidates.len());
        let mut replays = 0;
        (prove(context, pair, behaviours, tries, &mut replays), replays)
    })?;
    let mut verdicts = Verdicts { replays: results.iter().map(|(_, replays)| replays).sum(), ..Verdicts::default() };

    let mut proved: Vec<Proved> = results.into_iter().filter_map(|(proved, _)| proved).collect();
    let same_calls =
        |a: &Finding, b: &Finding| a.names.iter().take(2).all(|name| b.names.iter().take(2).any(|other| other == name));
    // That a change is seen late hardly matters, if it is lost anyway.
    let is_lost = |stale: &Finding, other: &Finding| {
        other.kind == FindingKind::LostWrite && other.field == stale.field && stale.names.get(1) == other.names.first()
    };
    proved.retain(|Proved { finding, .. }| {
        !explained.iter().any(|other| same_calls(finding, other) || is_lost(finding, other))
    });
    proved.sort_by(|a, b| b.finding.weight.total_cmp(&a.finding.weight));
    let mut causes: Vec<Proved> = Vec::new();
    let cures = |a: &Proved, b: &Proved| a.allowed == b.allowed && cures_too(baseline, &a.finding, b.example);
    for mut next in proved {
        if let Some(cause) = causes.iter_mut().find(|cause| cures(cause, &next)) {
            cause.absorb(&next);
            continue;
        }
        for cured in causes.extract_if(.., |cause| cures(&next, cause)).collect::<Vec<_>>() {
            next.absorb(&cured);
        }
        causes.push(next);
    }
    verdicts.findings = causes.into_iter().map(|cause| cause.finding).collect();
    Ok(verdicts)
}

fn cures_too(baseline: &Baseline, finding: &Finding, (frame, link): (u64, Link)) -> bool {
    let cured = || {
        let traced = baseline.trace(frame)?;
        let fixed = traced.with(&finding.other_order)?;
        Some(
            !reorder::stale_links(&fixed)
                .iter()
                .any(|other| other.identity(&fixed.calls) == link.identity(&traced.calls)),
        )
    };
    cured().unwrap_or(false)
}

fn prove(
    context: &Context,
    pair: &Pair,
    behaviours: &ByBehaviour<(u64, Link)>,
    tries: usize,
    replays: &mut usize,
) -> Option<Proved> {
    /// If so many real lags cannot be cured, the others of these two cannot either.
    const MOST_INCURABLE: usize = 3;
    let mut incurable = 0;
    for &(frame, link) in behaviours.pick(tries) {
        let traced = context.baseline.trace(frame)?;
        *replays += 1;
        if lag::lags(&context.survey.graph, &traced, link) != Some(true) {
            continue;
        }
        if incurable == MOST_INCURABLE || feedback::is_a_loop(context, &traced, link) {
            return None;
        }
        incurable += 1;
        let Some(cure) = reorder::cure(context, pair, &traced, link, replays) else { continue };
        let Some(result) = result(&traced, link, &cure) else { continue };
        return Some(describe(context.baseline, &traced, link, (cure, result), behaviours.frames, pair.2));
    }
    None
}

/// How the reordered frame ends differently, in what the reader does.
fn result(traced: &Traced, link: Link, cure: &Cure) -> Option<String> {
    let (reader, fixed) = (&traced.calls[link.reader], traced.with(&cure.edits)?);
    if reader.builtin() == Some(Builtin::Render) {
        return compare::differing_drawing(&traced.after, &fixed.after);
    }
    let moved = fixed.counterpart(reader)?;
    let difference =
        compare::differing_write(reader, moved, |_| true).or_else(|| compare::differing_spawn(reader, moved));
    // Input has been taken on trust so far, so a press that spawns a frame late counts.
    let spawns_sooner = || {
        (!compare::same_lives(reader, moved) && traced.calls[link.writer].builtin() == Some(Builtin::Input))
            .then(|| compare::differing_lives(&traced.before, &traced.after, &fixed.after))?
    };
    let Some(difference) = difference else { return spawns_sooner() };
    let lasts = compare::differing_fields(&traced.after, &fixed.after).next().is_some();
    lasts.then(|| difference.sentence())
}

fn describe(
    baseline: &Baseline,
    traced: &Traced,
    link: Link,
    (cure, result): (Cure, String),
    frames: usize,
    allowed: bool,
) -> Proved {
    let (reader, writer, write): (&Call, &Call, _) =
        (&traced.calls[link.reader], &traced.calls[link.writer], link.write(&traced.calls));
    let (field, unit) =
        (write.field(), if reader.step().is_some() && writer.step().is_some() { "step" } else { "frame" });
    let from_input = writer.builtin() == Some(Builtin::Input);
    let what = if from_input { format!("the input `{}`", write.path) } else { format!("`{field}`") };
    let message = format!(
        "`{}` is one {unit} late: it reads {what} before `{}` changes it",
        reader.actor().name,
        writer.actor().name
    );
    let message = match link.rewrite(&traced.calls).filter(|(_, last)| last.to == write.from) {
        Some((clearer, _)) => format!(
            "`{}` misses a change: it reads {what} before `{}` changes it, and `{}` then clears it",
            reader.actor().name,
            writer.actor().name,
            clearer.actor().name
        ),
        None => message,
    };
    let mut finding = Finding::new(FindingKind::StaleRead, traced.frame(), message);
    let placed = [links::placing(reader, writer, &traced.calls), links::placing(writer, reader, &traced.calls)];
    let parties =
        [reader.actor(), writer.actor(), &write.owner, &placed[0].task, &placed[1].task].map(Party::clone).to_vec();
    finding.involve(&parties);
    let title = if links::share_a_list(reader, writer) { trial::title } else { trial::full_title };
    let (from, to) = compare::tell_apart(&write.from, &write.to);
    let values = if from_input { String::new() } else { format!(" from {from} to {to}") };
    finding.details = vec![
        format!(
            "In frame {}, {} reads it, and then {} changes it{values}.",
            traced.frame(),
            title(reader),
            title(writer)
        ),
        format!("Replayed the other way round, {result}."),
        trial::how_often(frames, baseline.frames()),
    ];
    finding.place = link.read(&traced.calls).line.or(write.line).and_then(|line| traced.after.place(line));
    finding.advice = format!(
        "add `{}` before `{}`, or give the reader a later `sort` when it is added",
        writer.actor().name,
        reader.actor().name
    );
    (finding.field, finding.calls) = (Some(field), vec![link.reader, link.writer]);
    finding.weight = frames as f64 / baseline.frames() as f64;
    finding.other_order.clone_from(&cure.edits);
    finding.fix = cure.sentence.map(|sentence| Fix { sentence, edits: cure.edits });
    Proved { finding, example: (traced.frame(), link), parties, allowed }
}
