//! The profiler behind the editor's Cost panel. It measures how long each call (one run of a task's, a system's or an
//! entity's code) takes in one frame, and adds the times up by entity and by *kind* (type). The frame is replayed a few
//! times and each call's shortest time counts, since whatever else the machine does can only add to it.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::check::Progress;
use crate::engine::History;
use crate::error::Result;
use crate::sim::{Actor, Probe};
use crate::subject::Hook;
use crate::value::Name;

const REPLAYS: usize = 5;
const LISTED: usize = 100;

#[derive(Default, Serialize, Deserialize)]
pub struct Costs {
    pub frame: u64,
    pub total: Duration,
    /// Costliest first, as is `by_entity`.
    pub by_kind: Vec<Cost>,
    pub by_entity: Vec<Cost>,
}

/// The time that one entity, or one kind, spent in one hook (such as `update`) during the frame.
#[derive(Serialize, Deserialize)]
pub struct Cost {
    /// The entity or task that made the slowest of these calls. `index` is that call's index in the frame.
    pub who: Actor,
    pub index: usize,
    pub hook: Hook,
    pub calls: usize,
    pub total: Duration,
    worst: Duration,
}

/// Adds up the calls' times by hook and by the name that `group` gives, and returns the largest sums first.
fn summed(calls: &[(Actor, Hook, Duration)], group: impl Fn(&Actor) -> &Name) -> Vec<Cost> {
    let mut sums: FxHashMap<(&Name, Hook), Cost> = FxHashMap::default();
    for (index, (who, hook, took)) in calls.iter().enumerate() {
        let first = || Cost { who: who.clone(), index, hook: *hook, calls: 0, total: Duration::ZERO, worst: *took };
        let sum = sums.entry((group(who), *hook)).or_insert_with(first);
        sum.calls += 1;
        sum.total += *took;
        if *took > sum.worst {
            sum.who = who.clone();
            sum.index = index;
            sum.worst = *took;
        }
    }
    let mut sums: Vec<Cost> = sums.into_values().collect();
    sums.sort_by_key(|sum| (Reverse(sum.total), sum.index));
    sums.truncate(LISTED);
    sums
}

pub fn measure(history: &History, frame: u64, progress: &Progress) -> Result<Costs> {
    // A new copy is slow until it has touched its memory, so it runs the frame before too.
    let before = history.world_at(frame.saturating_sub(2))?;
    let mut least: Vec<(Actor, Hook, Duration)> = Vec::new();
    for _ in (0..REPLAYS).take_while(|_| !progress.is_cancelled()) {
        let mut world = before.clone();
        if world.frame() + 1 < frame {
            history.journal().replay(&mut world, None)?;
        }
        let mut probe = Probe::default().timing();
        world.set_drawing(true);
        // If the frame fails, the calls before the failure have still been timed.
        let _ = history.journal().replay(&mut world, Some(&mut probe));
        let mut times = probe.times.unwrap_or_default();
        for ((.., took), (.., shortest)) in times.iter_mut().zip(&least) {
            *took = (*took).min(*shortest);
        }
        least = times;
    }
    // Reading the clock takes longer than a small call does, so that time is subtracted.
    let clock_overhead = (0..100).map(|_| Instant::now().elapsed()).min().unwrap_or_default();
    for (.., took) in &mut least {
        *took = took.saturating_sub(clock_overhead);
    }
    let total = least.iter().map(|(.., took)| *took).sum();
    Ok(Costs { frame, total, by_kind: summed(&least, Actor::group), by_entity: summed(&least, |who| &who.name) })
}
