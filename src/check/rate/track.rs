//! Fields over a run, and how far a value from another run strays from them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::check::graph::{ALIVE, Graph, Slot, top};
use crate::sim::{Flicks, Party, World, seconds};
use crate::value::{EntityId, Name, Value, hash_text, join, mix};

/// A field strays by more than this share of its change within the window.
const TOLERANCE: f64 = 0.05;
/// The step of a path that stands for a list's length.
const LENGTH: &str = "len()";

/// A leaf of some state; or, with the path [`ALIVE`], how many entities a kind has.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub owner: Party,
    pub path: Name,
    pub slot: Slot,
}

impl Field {
    pub fn is_count(&self) -> bool {
        self.path == ALIVE
    }

    /// The path of the state's own part, where this is a list's length.
    pub fn real_path(&self) -> &str {
        self.path.strip_suffix(LENGTH).map_or(&self.path, |list| list.trim_end_matches('.'))
    }

    pub fn value(&self, world: &World) -> Option<Value> {
        if self.is_count() {
            return Some(Value::Int(world.count_of(&self.owner.kind) as i64));
        }
        let value = world.state(self.owner.id)?.at(self.real_path())?.clone();
        Some(if self.real_path() == self.path { value } else { Value::Int(value.children().len() as i64) })
    }
}

/// A leaf as a number. What is no quantity goes by its hash, and is only ever the same or not.
#[derive(Clone, Copy)]
pub struct Level {
    pub value: f64,
    pub is_quantity: bool,
}

/// Handles are left out: which new entity got which id is no difference.
fn levels(value: &Value, path: &str, visit: &mut impl FnMut(&str, Level)) {
    if let Some(value) = value.number() {
        return visit(path, Level { value, is_quantity: true });
    }
    match value.contents() {
        Value::Id(_) => {}
        Value::List(_) | Value::Map(_) => {
            visit(&join(path, LENGTH), Level { value: value.children().len() as f64, is_quantity: true })
        }
        _ if value.children().len() == 0 => {
            visit(path, Level { value: (value.hash(0) >> 12) as f64, is_quantity: false })
        }
        _ => {}
    }
    for (label, part) in value.children() {
        if path.is_empty() { levels(part, &label, visit) } else { levels(part, &join(path, &label), visit) }
    }
}

pub struct Series {
    pub field: Field,
    is_quantity: bool,
    /// Each new value, with the sample that it first showed in. The first is from sample 0.
    changes: Vec<(u32, f64)>,
    /// The last sample of an unbroken stretch that had the field.
    until: u32,
    least: f64,
    most: f64,
}

impl Series {
    pub fn range(&self) -> f64 {
        if (self.most - self.least).is_finite() { self.most - self.least } else { 0.0 }
    }
}

/// The fields that a run starts with, sampled after every frame. What is spawned later is only counted: when and
/// where it appears follows from its spawner, and its own code is judged in a window that starts with it alive.
pub struct Track {
    only: Option<Field>,
    /// The game time of each sample.
    times: Vec<Flicks>,
    index: FxHashMap<u64, usize>,
    series: Vec<Series>,
}

fn key(owner: EntityId, path: &str) -> u64 {
    mix(owner.key, hash_text(path))
}

/// What stands in for the owner of a kind's count.
fn population(kind: &Name) -> Party {
    Party { id: EntityId::of(&format!("{ALIVE}{kind}")), name: kind.clone(), kind: kind.clone(), is_task: false }
}

impl Track {
    pub fn of_all() -> Self {
        Self { only: None, times: Vec::new(), index: FxHashMap::default(), series: Vec::new() }
    }

    /// Of the owner of `field` alone.
    pub fn of_one(field: &Field) -> Self {
        Self { only: Some(field.clone()), ..Self::of_all() }
    }

    fn each_level(only: Option<&Field>, world: &World, mut visit: impl FnMut(&Party, &str, Level)) {
        let mut state = |party: &Party, state: &Value| levels(state, "", &mut |path, level| visit(party, path, level));
        let kinds: Vec<&Name> = match only {
            Some(field) if field.is_count() => vec![&field.owner.kind],
            Some(field) => return world.state(field.owner.id).iter().for_each(|own| state(&field.owner, own)),
            None => {
                world.states().for_each(|(party, own)| state(&party, &own));
                world.catalog().kinds().iter().map(|kind| &kind.name).collect()
            }
        };
        for kind in kinds {
            visit(&population(kind), ALIVE, Level { value: world.count_of(kind) as f64, is_quantity: true });
        }
    }

    pub fn sample(&mut self, world: &World, graph: &Graph) {
        let nth = self.times.len() as u32;
        self.times.push(world.time());
        let (index, all) = (&mut self.index, &mut self.series);
        Self::each_level(self.only.as_ref(), world, |owner, path, Level { value, is_quantity }| {
            if nth == 0 {
                let Some(group) = graph.group(owner) else { return };
                let field = Field { owner: owner.clone(), path: path.into(), slot: (group, top(path)) };
                index.insert(key(owner.id, path), all.len());
                return all.push(Series {
                    field,
                    is_quantity,
                    changes: vec![(0, value)],
                    until: 0,
                    least: value,
                    most: value,
                });
            }
            let Some(series) = index.get(&key(owner.id, path)).map(|at| &mut all[*at]) else { return };
            if series.until + 1 == nth && series.is_quantity == is_quantity {
                (series.until, series.least, series.most) = (nth, series.least.min(value), series.most.max(value));
                if series.changes.last().is_some_and(|(_, last)| last.to_bits() != value.to_bits()) {
                    series.changes.push((nth, value));
                }
            }
        });
    }

    pub fn series(&self, owner: EntityId, path: &str) -> Option<&Series> {
        self.index.get(&key(owner, path)).map(|at| &self.series[*at])
    }

    /// A field's value after each frame, with the game time.
    pub fn points<'a>(&'a self, field: &Field) -> impl Iterator<Item = (Flicks, Level)> + use<'a> {
        self.series(field.owner.id, &field.path).into_iter().flat_map(move |series| {
            let level =
                |nth: u32| Level { value: series.changes[change_at(series, nth)].1, is_quantity: series.is_quantity };
            (0..=series.until).map(move |nth| (self.times[nth as usize], level(nth)))
        })
    }

    /// How fast a field changes per second when it first does.
    pub fn first_speed(&self, field: &Field) -> Option<f64> {
        let series = self.series(field.owner.id, &field.path).filter(|series| series.is_quantity)?;
        // The first change may come after a wait, so it is left out.
        let count = series.changes.len();
        (count > 3).then(|| self.typical_speed(series, 2..=(count - 1).min(6)))
    }

    /// The lower median, so that a timer's jump back to zero does not count.
    fn typical_speed(&self, series: &Series, changes: std::ops::RangeInclusive<usize>) -> f64 {
        let speed = |at: usize| {
            let ((from_sample, from), (to_sample, to)) = (series.changes[at - 1], series.changes[at]);
            (to - from).abs() / seconds(self.times[to_sample as usize] - self.times[from_sample as usize])
        };
        let mut speeds: Vec<f64> = changes.map(speed).filter(|speed| speed.is_finite()).collect();
        speeds.sort_by(f64::total_cmp);
        speeds.get(speeds.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
    }

    /// The samples that bracket `time` give or take `slack`. `None` if the track ends too soon.
    fn around(&self, time: Flicks, slack: Flicks) -> Option<(u32, u32)> {
        let last = self.times.partition_point(|own| *own < time + slack);
        (last < self.times.len())
            .then(|| (self.times.partition_point(|own| *own <= time - slack).saturating_sub(1) as u32, last as u32))
    }

    pub fn judge(&self, time: Flicks, slack: Slack) -> Option<Judge<'_>> {
        let outer = self.around(time, slack.event)?;
        Some(Judge {
            track: self,
            outer,
            inner: self.around(time, slack.event - slack.frame)?,
            frame: seconds(slack.frame),
        })
    }

    /// Calls `found` with each field of `world` that strays, and how far.
    pub fn strays(&self, world: &World, slack: Slack, mut found: impl FnMut(usize, f64)) {
        let Some(judge) = self.judge(world.time(), slack) else { return };
        Self::each_level(self.only.as_ref(), world, |owner, path, level| {
            let Some(&at) = self.index.get(&key(owner.id, path)) else { return };
            let ratio = judge.ratio(&self.series[at], level);
            if ratio.abs() > 1.0 {
                found(at, ratio);
            }
        });
    }

    pub fn field(&self, at: usize) -> &Field {
        &self.series[at].field
    }

    /// How far `other` strays in one field after each of its frames, by game time.
    pub fn ratios(&self, other: &Self, field: &Field, slack: Slack) -> BTreeMap<Flicks, f64> {
        let series = self.series(field.owner.id, &field.path);
        other
            .points(field)
            .filter_map(|(time, level)| Some((time, self.judge(time, slack)?.ratio(series?, level))))
            .collect()
    }
}

fn change_at(series: &Series, sample: u32) -> usize {
    series.changes.partition_point(|(from, _)| *from <= sample) - 1
}

/// In game time: how much earlier or later an event may land, and the longest frame.
#[derive(Clone, Copy)]
pub struct Slack {
    pub event: Flicks,
    pub frame: Flicks,
}

/// Judges values from one moment of another run.
pub struct Judge<'a> {
    track: &'a Track,
    outer: (u32, u32),
    inner: (u32, u32),
    frame: f64,
}

impl Judge<'_> {
    /// How far `level` is above or below all that the field holds around this moment, in tolerances.
    ///
    /// The track has only the values that its frames ended on. Another run's frames end between them, and may catch
    /// a timer nearer its peak, or a slow tier a little later; so the field's usual change in one frame is allowed too.
    fn ratio(&self, series: &Series, level: Level) -> f64 {
        /// For what is not a quantity.
        const UNLIKE: f64 = 10.0;
        if series.until < self.outer.1 || series.is_quantity != level.is_quantity {
            return 0.0;
        }
        let values = |(from, to): (u32, u32)| {
            series.changes[change_at(series, from)..=change_at(series, to)].iter().map(|(_, value)| *value)
        };
        if values(self.outer).any(|own| own == level.value || own.is_nan()) {
            return 0.0;
        }
        if !series.is_quantity || !level.value.is_finite() {
            return UNLIKE;
        }
        let bounds = |span: (u32, u32)| {
            values(span).fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), own| (least.min(own), most.max(own)))
        };
        let (least, most) = bounds(self.outer);
        if (least..=most).contains(&level.value) {
            return 0.0;
        }
        let nearby = change_at(series, self.outer.0).max(1)
            ..=(change_at(series, self.outer.1) + 1).min(series.changes.len() - 1);
        let (pad, inner) = (self.frame * self.track.typical_speed(series, nearby), bounds(self.inner));
        let excess =
            (level.value - most.max(inner.1 + pad)).max(0.0) + (level.value - least.min(inner.0 - pad)).min(0.0);
        let rounding = 1e-4 * level.value.abs().max(1e-2);
        (excess / (TOLERANCE * series.range()).max(rounding)).clamp(-1e6, 1e6)
    }
}
