//! Chooses which of a suspect's runs are put to the proof.

use std::collections::{BTreeMap, BTreeSet};

use super::Suspect;
use super::blame::Doublings;
use super::proof::{self, Verdict};
use super::scan::{Scan, Stray};
use super::window::{LENGTH, Window};
use crate::check::{Context, allow};
use crate::scene::FindingKind;
use crate::value::EntityId;

const TRIED: usize = 5;

pub struct Proved<'a> {
    pub examples: Vec<(&'a Scan, &'a Stray)>,
    /// The starts of those in which the field was found to be chaotic.
    pub chaotic_windows: BTreeSet<u64>,
}

/// An example that holds up, among the entities that `allow` leaves; and one among those that it covers.
pub fn prove<'a>(context: &Context, suspect: &Suspect<'a>) -> Proved<'a> {
    const CHAOTIC: usize = 4;
    let mut counts: BTreeMap<EntityId, usize> = BTreeMap::new();
    suspect.first.iter().for_each(|(_, stray)| *counts.entry(stray.field.owner.id).or_default() += 1);
    let allows = &context.baseline.scene.about.allow;
    let is_allowed =
        |stray: &Stray| allow::covers_parties(allows, FindingKind::RateDependent, [&stray.field.owner].into_iter());
    let mut chaotic_windows = BTreeSet::new();
    let mut best = |allowed: bool| {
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
            let is_steady = scan.gait.is_steady();
            let verdict = (is_steady || chaotic < CHAOTIC).then(|| proof::judge(context, scan, stray)).flatten();
            if verdict == Some(Verdict::Chaos) {
                chaotic += 1 + usize::from(is_steady);
                chaotic_windows.extend(is_steady.then_some(scan.start));
            }
            verdict == Some(Verdict::Fault)
        })
    };
    Proved { examples: [false, true].into_iter().filter_map(&mut best).collect(), chaotic_windows }
}

/// Whether more speaks for a fault than this one example: its scaling, or the same at another time. Among the many
/// differences of a chaotic kind, one will pass every test by luck, as a graze does that only a slow frame misses.
pub fn is_corroborated(context: &Context, suspect: &Suspect, (scan, stray): (&Scan, &Stray)) -> bool {
    let Some(window) = Window::around(context, scan.start, &[], &stray.field) else { return false };
    if Doublings::new(&window, &stray.field).show_a_fault(&window, &stray.field) {
        return true;
    }
    let is_apart = |other: &Scan| other.start.abs_diff(scan.start) as f64 > LENGTH * window.fps;
    let mut others: Vec<_> =
        suspect.first.iter().filter(|(other, _)| other.gait.is_steady() && is_apart(other)).collect();
    others.sort_by(|(_, a), (_, b)| b.ratio.total_cmp(&a.ratio));
    let mut windows = BTreeSet::new();
    let mut others = others.into_iter().filter(|(other, _)| windows.insert(other.start)).take(TRIED);
    others.any(|(scan, stray)| proof::judge(context, scan, stray) == Some(Verdict::Fault))
}
