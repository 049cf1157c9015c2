//! `rate-dependent`: from a shared state, a field differs at equal game time at another pace.
//!
//! Every run restarts from a state of the baseline and lasts about a second, so that a drift has little time to grow.
//! A field *strays* when its value is none that the reference run has within a couple of frames of that time. Of the
//! fields that stray, those are dropped that come back as soon as the rate does, that follow from one which strayed
//! earlier, or that harmless changes of timing at the scene's own rate move just as far.

mod diagnose;
mod gait;
mod plan;
mod proof;
mod scan;
mod series;
mod track;
mod window;

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{ALIVE, Group, SPAWNED, Slot};
use super::{Context, Finding, Verdicts, allow, parallel};
use crate::error::Result;
use crate::scene::FindingKind;
use crate::value::EntityId;
use proof::Verdict;
use scan::{Scan, Stray};

/// One field of one kind, with the runs in which it strayed.
#[derive(Default)]
struct Suspect<'a> {
    /// Those in which nothing upstream had strayed before it.
    first: Vec<(&'a Scan, &'a Stray)>,
    /// The weight of all of them.
    runs: usize,
}

/// A whole run at another rate is better evidence than one long frame, of which there are many more.
fn weight(scan: &Scan) -> usize {
    if scan.gait.is_steady() { 20 } else { 1 }
}

impl Suspect<'_> {
    fn evidence(&self) -> usize {
        self.first.iter().map(|(scan, _)| weight(scan)).sum()
    }
}

pub fn check(context: &Context) -> Result<Verdicts> {
    /// Each needs some dozens of replays to prove.
    const MOST_SUSPECTS: usize = 24;
    let Context { baseline, survey } = *context;
    let (plans, notes) = plan::plan(context);
    let scanned = parallel::map(baseline.threads, &plans, |nth, plan| {
        let scans = scan::window(context, plan);
        baseline.progress.advance(300, nth, plans.len());
        scans
    })?;
    let scans: Vec<Scan> = scanned.into_iter().flatten().collect();
    let mut verdicts = Verdicts { replays: scans.len(), notes, ..Verdicts::default() };
    let failed = scans.iter().find_map(|scan| Some((scan, scan.failure.as_ref()?)));
    verdicts.notes.extend(
        failed.map(|(scan, error)| {
            format!("Game code failed {}, so that run was cut short: {error}", scan.gait.phrase())
        }),
    );
    if scans.iter().any(|scan| scan.is_partial) {
        verdicts.notes.push(format!("Only the first {} fields were compared at other paces.", track::MOST_FIELDS));
    }

    let passing = passing_slots(context, &scans)?;
    let mut suspects: Vec<(Slot, Suspect)> =
        suspects(context, &scans, &passing).into_iter().filter(|(_, suspect)| !suspect.first.is_empty()).collect();
    // A count is the effect of some field or call, so it is named only when no field is.
    suspects.sort_by_key(|(slot, suspect)| (slot.1.starts_with(ALIVE), std::cmp::Reverse(suspect.evidence())));
    if suspects.len() > MOST_SUSPECTS {
        verdicts.notes.push(format!(
            "Of {} fields that differ at some pace, the {MOST_SUSPECTS} that do most often were examined.",
            suspects.len()
        ));
        suspects.truncate(MOST_SUSPECTS);
    }
    let proved = parallel::map(baseline.threads, &suspects, |nth, (_, suspect)| {
        baseline.progress.advance(50, nth, suspects.len());
        prove(context, suspect)
    })?;

    // The writers of what has been reported, and all that those fields can affect.
    let (mut blamed, mut downstream) = (Vec::new(), BTreeSet::<Group>::new());
    for ((slot, suspect), proved) in suspects.iter().zip(proved) {
        let writers: Vec<_> = survey.graph.writers_of(slot).collect();
        let is_effect = (slot.1.starts_with(ALIVE) || suspect.evidence() * 4 < suspect.runs * 3)
            && (downstream.contains(&slot.0) || writers.iter().any(|site| downstream.contains(&site.0)));
        for (scan, stray) in proved.into_iter().filter(|_| !is_effect) {
            let Some((mut finding, site)) = diagnose::finding(context, scan, stray, &suspect.first) else { continue };
            let cause = (site, allow::covers_finding(&baseline.scene.about.allow, &finding));
            let same_fix = |other: &Finding| other.fix.is_some() && other.fix == finding.fix;
            if !blamed.contains(&cause) && !verdicts.findings.iter().any(same_fix) {
                finding.details.push(format!(
                    "It was the first to differ in {} of {} runs at other paces.",
                    suspect.first.len(),
                    scans.len()
                ));
                finding.weight = suspect.evidence() as f64 / scans.iter().map(weight).sum::<usize>() as f64;
                verdicts.findings.push(finding);
                blamed.push(cause);
            }
            downstream.extend(survey.graph.downstream(slot));
        }
    }
    Ok(verdicts)
}

/// The slots that hold a quantity of the frame itself, such as this frame's step: they differ, and nothing comes of it.
fn passing_slots(context: &Context, scans: &[Scan]) -> Result<BTreeSet<Slot>> {
    const TRIED: usize = 5;
    let mut by_slot: BTreeMap<&Slot, Vec<(&Scan, &Stray)>> = BTreeMap::new();
    for (scan, stray) in scans.iter().flat_map(|scan| scan.strays.iter().map(move |stray| (scan, stray))) {
        by_slot.entry(&stray.field.slot).or_default().push((scan, stray));
    }
    // A total only grows, so it cannot be one.
    let by_slot: Vec<_> = by_slot.into_iter().filter(|(slot, _)| slot.1 != SPAWNED).collect();
    let lasts = parallel::map(context.baseline.threads, &by_slot, |_, (_, examples)| {
        let mut spread = examples.iter().step_by(examples.len().div_ceil(TRIED));
        spread.any(|(scan, stray)| {
            [stray.peak, stray.first + 1]
                .iter()
                .any(|nth| proof::lasts(context, scan, &stray.field, *nth) == Some(true))
        })
    })?;
    Ok(by_slot.into_iter().zip(lasts).filter(|(_, lasts)| !lasts).map(|((slot, _), _)| slot.clone()).collect())
}

fn suspects<'a>(context: &Context, scans: &'a [Scan], passing: &BTreeSet<Slot>) -> BTreeMap<Slot, Suspect<'a>> {
    let graph = &context.survey.graph;
    let mut suspects: BTreeMap<Slot, Suspect> = BTreeMap::new();
    let mut reach: BTreeMap<Slot, BTreeSet<Group>> = BTreeMap::new();
    for scan in scans {
        let strays: Vec<&Stray> = scan.strays.iter().filter(|stray| !passing.contains(&stray.field.slot)).collect();
        for (nth, stray) in strays.iter().enumerate() {
            let slot = &stray.field.slot;
            reach.entry(slot.clone()).or_insert_with(|| graph.downstream(slot));
            let follows = |earlier: &&Stray| {
                let reached = &reach[&earlier.field.slot];
                let is_alike = earlier.field.slot == *slot && earlier.time == stray.time;
                earlier.field.owner.id == stray.field.owner.id
                    || (!is_alike && graph.writers_of(slot).any(|site| reached.contains(&site.0)))
            };
            let suspect = suspects.entry(slot.clone()).or_default();
            suspect.runs += weight(scan);
            if !strays[..nth].iter().any(follows) {
                suspect.first.push((scan, stray));
            }
        }
    }
    suspects
}

/// An example that holds up, among the entities that `allow` leaves; and one among those that it covers.
fn prove<'a>(context: &Context, suspect: &Suspect<'a>) -> Vec<(&'a Scan, &'a Stray)> {
    const TRIED: usize = 5;
    const CHAOTIC: usize = 2;
    let mut counts: BTreeMap<EntityId, usize> = BTreeMap::new();
    suspect.first.iter().for_each(|(_, stray)| *counts.entry(stray.field.owner.id).or_default() += 1);
    let allows = &context.baseline.scene.about.allow;
    let is_allowed =
        |stray: &Stray| allow::covers_parties(allows, FindingKind::RateDependent, [&stray.field.owner].into_iter());
    let best = |allowed: bool| {
        // An entity that strays in run after run is a better bet than one that chaos threw far once.
        let mut examples: Vec<_> =
            suspect.first.iter().copied().filter(|(_, stray)| is_allowed(stray) == allowed).collect();
        examples.sort_by(|(a_scan, a), (b_scan, b)| {
            let rank = |scan: &Scan, stray: &Stray| {
                (counts[&stray.field.owner.id] * 2 > suspect.first.len().min(8), scan.gait.is_steady())
            };
            rank(b_scan, b).cmp(&rank(a_scan, a)).then(b.ratio.total_cmp(&a.ratio))
        });
        let mut windows = BTreeSet::new();
        let (apart, others): (Vec<_>, Vec<_>) =
            examples.into_iter().partition(|(scan, _)| windows.insert((scan.start, scan.gait.is_steady())));
        let (mut steady, uneven): (Vec<_>, Vec<_>) =
            apart.into_iter().chain(others).partition(|(scan, _)| scan.gait.is_steady());
        // The farthest are often from windows in which the field hardly moves, so the earliest is tried as well.
        if let Some(earliest) = (1..steady.len()).min_by_key(|at| steady[*at].0.start) {
            steady[1..=earliest].rotate_right(1);
        }
        let mut chaotic = 0;
        steady.into_iter().take(TRIED).chain(uneven.into_iter().take(TRIED)).find(|(scan, stray)| {
            // In a game that is chaotic all over, one odd frame always changes something.
            let verdict =
                (scan.gait.is_steady() || chaotic < CHAOTIC).then(|| proof::judge(context, scan, stray)).flatten();
            chaotic += usize::from(verdict == Some(Verdict::Chaos));
            verdict == Some(Verdict::Fault)
        })
    };
    best(false).into_iter().chain(best(true)).collect()
}
