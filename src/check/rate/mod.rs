//! `rate-dependent`: from a shared state, a field differs at equal game time at another pace.
//!
//! Every run restarts from a state of the baseline and lasts about a second, so that a drift has little time to grow.
//! A field *strays* when its value is none that the reference run has within a couple of frames of that time. Of the
//! fields that stray, those are dropped that come back as soon as the rate does, that follow from one which strayed
//! earlier, that harmless changes of timing at the scene's own rate move just as far, or that show no more than the
//! error of moving in steps.

mod blame;
mod cadence;
mod diagnose;
mod examples;
mod gait;
mod plan;
mod proof;
mod scan;
mod series;
mod stepping;
mod track;
mod window;

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{ALIVE, Group, SPAWNED, Site, Slot};
use super::{Context, Finding, Verdicts, allow, parallel};
use crate::error::Result;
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
    /// A kind that is chaotic in this many windows is so by nature, and not just at the moment of a fault.
    const CHAOTIC_WINDOWS: usize = 4;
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
        examples::prove(context, suspect)
    })?;
    let mut chaos: BTreeMap<Group, BTreeSet<u64>> = BTreeMap::new();
    for ((slot, _), proved) in suspects.iter().zip(&proved) {
        chaos.entry(slot.0).or_default().extend(&proved.chaotic_windows);
    }

    // The writers of what has been reported, and all that those fields can affect.
    let (mut blamed, mut downstream) = (Vec::<(Option<Site>, bool)>::new(), BTreeSet::<Group>::new());
    for ((slot, suspect), proved) in suspects.iter().zip(proved) {
        let writers: Vec<_> = survey.graph.writers_of(slot).collect();
        let may_follow =
            slot.1.starts_with(ALIVE) || survey.graph.is_derived(slot) || suspect.evidence() * 4 < suspect.runs * 3;
        let is_blamed = |site: &Site| blamed.iter().any(|(other, _)| *other == Some(*site));
        let is_effect = (slot.1 == ALIVE && writers.iter().any(is_blamed))
            || (may_follow
                && (downstream.contains(&slot.0) || writers.iter().any(|site| downstream.contains(&site.0))));
        let holds = |example: &(&Scan, &Stray)| {
            !is_effect
                && (chaos[&slot.0].len() < CHAOTIC_WINDOWS || examples::is_corroborated(context, suspect, *example))
        };
        for (scan, stray) in proved.examples.into_iter().filter(holds) {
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
                // How many are alive is an effect itself, of a miss for one, and hides no other.
                earlier.field.owner.id == stray.field.owner.id
                    || (!is_alike
                        && !earlier.field.is_count()
                        && graph.writers_of(slot).any(|site| reached.contains(&site.0)))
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
