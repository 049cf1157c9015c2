//! Conditions that stop a run, and the search for their last hit.

use super::{Field, Moment};
use crate::error::Result;
use crate::history::History;
use crate::scene::Rule;
use crate::sim::{Call, Flicks, Life, Party, Probe, World, Write, seconds};
use crate::subject::Ruling;
use crate::value::{Name, Value, covers};
use crate::words;

/// A name may also be a kind, and an empty one is anybody.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    TaskRuns(Name),
    EntityUpdates(Name),
    Spawned(Name),
    Killed(Name),
    Changes(Field),
    Crosses(Field, f64),
    /// A frame's real dt is above so many milliseconds.
    OverBudget(f64),
    /// It is false at the end of a frame, and was not at the start.
    Breaks(Rule),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Breakpoint {
    pub condition: Condition,
    pub enabled: bool,
}

pub struct Hit {
    pub moment: Moment,
    pub condition: Condition,
}

fn is(party: &Party, name: &str) -> bool {
    name.is_empty() || party.name == name || party.kind == name
}

/// The field's values around a write that changes it.
fn around<'a>(write: &'a Write, field: &Field) -> Option<[Option<&'a Value>; 2]> {
    if write.owner.name != field.owner {
        return None;
    }
    if covers(&field.path, &write.path) {
        return Some([Some(&write.from), Some(&write.to)]);
    }
    let rest = covers(&write.path, &field.path).then(|| field.path[write.path.len()..].trim_start_matches('.'))?;
    Some([write.from.at(rest), write.to.at(rest)]).filter(|[from, to]| from != to)
}

impl Condition {
    /// `kind` is that of its subject.
    pub fn in_words(&self, kind: &str) -> String {
        let who = |name: &Name| if name.is_empty() { "anything".into() } else { words::titled(kind, name) };
        match self {
            Self::TaskRuns(name) => format!("{} runs", who(name)),
            Self::EntityUpdates(name) => format!("{} updates", who(name)),
            Self::Spawned(name) => format!("{} is spawned", who(name)),
            Self::Killed(name) => format!("{} is killed", who(name)),
            Self::Changes(field) => format!("{} changes", field.title(kind)),
            Self::Crosses(field, value) => format!("{} crosses {}", field.title(kind), words::number(*value)),
            Self::OverBudget(ms) => format!("a frame takes over {} ms", words::number(*ms)),
            Self::Breaks(rule) => format!("\"{}\" stops holding", rule.name),
        }
    }

    /// The name or the kind that it is about, if it is about any one.
    pub fn subject(&self) -> Option<&Name> {
        match self {
            Self::TaskRuns(name) | Self::EntityUpdates(name) | Self::Spawned(name) | Self::Killed(name) => {
                Some(name).filter(|name| !name.is_empty())
            }
            Self::Changes(field) | Self::Crosses(field, _) => Some(&field.owner),
            Self::OverBudget(_) | Self::Breaks(_) => None,
        }
    }

    /// A run stops before a call that is named, and after one that does what is named.
    fn hit_by(&self, frame: u64, call: &Call) -> Option<Moment> {
        let (before, after) = (Moment::before_call(frame, call.index), Moment::after_call(frame, call.index));
        let lives = |wanted: &dyn Fn(&Life) -> bool| call.lives.iter().any(wanted).then_some(after);
        match self {
            Self::TaskRuns(name) => {
                let begins = call.entity.as_ref().is_none_or(|entity| entity.name == call.task.name);
                (begins && is(&call.task, name)).then_some(before)
            }
            Self::EntityUpdates(name) => call.entity.as_ref().is_some_and(|entity| is(entity, name)).then_some(before),
            Self::Spawned(name) => lives(&|life| matches!(life, Life::Spawned(party, _) if is(party, name))),
            Self::Killed(name) => lives(&|life| matches!(life, Life::Killed(party) if is(party, name))),
            Self::Changes(field) => call.writes.iter().any(|write| around(write, field).is_some()).then_some(after),
            Self::Crosses(field, level) => {
                let crosses = |values: [Option<&Value>; 2]| match values.map(|value| value?.number()) {
                    [Some(from), Some(to)] => (from < *level && to >= *level) || (from > *level && to <= *level),
                    _ => false,
                };
                call.writes.iter().filter_map(|write| around(write, field)).any(crosses).then_some(after)
            }
            Self::OverBudget(_) | Self::Breaks(_) => None,
        }
    }
}

/// The enabled breakpoints.
#[derive(Clone, Default)]
pub struct Armed(Vec<Condition>);

impl Armed {
    pub fn new(breakpoints: &[Breakpoint]) -> Self {
        Self(breakpoints.iter().filter(|point| point.enabled).map(|point| point.condition.clone()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The cheapest observer that sees every hit.
    pub fn probe(&self) -> Option<Probe> {
        let mut owners = self.0.iter().filter_map(|condition| match condition {
            Condition::OverBudget(_) | Condition::Breaks(_) => None,
            Condition::Changes(field) | Condition::Crosses(field, _) => Some(Some(&field.owner)),
            _ => Some(None),
        });
        Some(match owners.next()? {
            Some(owner) if owners.all(|other| other == Some(owner)) => Probe::following(owner),
            _ => Probe::recording(),
        })
    }

    /// For each breakpoint, whether it is a rule that is false now.
    pub fn broken(&self, world: &mut World) -> Vec<bool> {
        let is_broken = |condition: &Condition| matches!(condition, Condition::Breaks(rule) if matches!(rule.evaluate(world).0, Ruling::Broken(..)));
        self.0.iter().map(is_broken).collect()
    }

    /// The hits in the frame that `world` has just run under [`Self::probe`], in no order. `broken` is from before it.
    pub fn hits(&self, world: &mut World, broken: &[bool], real_dt: Flicks, probe: Option<&Probe>) -> Vec<Hit> {
        let (frame, mut hits) = (world.frame(), Vec::new());
        for ((condition, was_broken), is_broken) in self.0.iter().zip(broken).zip(self.broken(world)) {
            let over = (is_broken && !was_broken)
                || matches!(condition, Condition::OverBudget(ms) if seconds(real_dt) * 1000.0 > *ms);
            let in_calls = probe.into_iter().flat_map(|probe| {
                let moments = probe.calls.iter().filter_map(|call| condition.hit_by(frame, call));
                moments.map(|moment| if moment.calls == probe.count { Moment::end_of(frame) } else { moment })
            });
            let moments = in_calls.chain(over.then_some(Moment::end_of(frame)));
            hits.extend(moments.map(|moment| Hit { moment, condition: condition.clone() }));
        }
        hits
    }
}

pub enum Searched {
    NotYet,
    Found(Hit),
    Nothing,
}

/// Looks for the last hit before a moment, one stretch between keyframes at a time.
pub struct BackwardSearch {
    before: Moment,
    /// The frames after `start`, up to `end`, are being replayed.
    start: u64,
    end: u64,
    world: World,
    best: Option<Hit>,
}

impl BackwardSearch {
    pub fn new(history: &History, before: Moment) -> Result<Self> {
        Self::up_to(history, before, before.shown_frame())
    }

    fn up_to(history: &History, before: Moment, end: u64) -> Result<Self> {
        let start = history.keyframe_for(end.saturating_sub(1));
        Ok(Self { before, start, end, world: history.world_at(start)?, best: None })
    }

    /// Replays one frame.
    pub fn advance(&mut self, history: &History, armed: &Armed) -> Result<Searched> {
        let frame = self.world.frame() + 1;
        if let Some(real_dt) = history.journal().real_dt(frame).filter(|_| frame <= self.end) {
            let (mut probe, broken) = (armed.probe(), armed.broken(&mut self.world));
            let outcome = history.journal().replay(&mut self.world, probe.as_mut());
            let hits = armed
                .hits(&mut self.world, &broken, real_dt, probe.as_ref())
                .into_iter()
                .filter(|hit| hit.moment < self.before);
            self.best = hits.chain(self.best.take()).max_by_key(|hit| hit.moment);
            if outcome.is_ok() {
                return Ok(Searched::NotYet);
            }
        }
        if let Some(hit) = self.best.take() {
            return Ok(Searched::Found(hit));
        }
        if self.start <= history.first() {
            return Ok(Searched::Nothing);
        }
        *self = Self::up_to(history, self.before, self.start)?;
        Ok(Searched::NotYet)
    }
}
