//! The debugger's breakpoints, such as "when `player.hp` crosses 0" or "when a `Rock` is spawned". This defines them,
//! finds their hits in a frame that has just run, and searches the history backwards for an earlier hit.
//!
//! A frame is never stopped part-way. A `Probe` records its *calls* (each run of an entity's, a task's or a system's
//! code) with their writes, and the hits are found in that record afterwards. Each hit is a `Moment`, a frame and a
//! position among its calls, to which the simulation thread then goes back.

use serde::{Deserialize, Serialize};

use crate::debugger::{CodeLine, Direction, FieldAddress, Moment, Query};
use crate::engine::{HELPERS, History, Simulation};
use crate::error::Result;
use crate::scene::Rule;
use crate::sim::{Actor, Call, LifecycleEvent, LineStepper, Probe, Write, seconds};
use crate::subject::RuleResult;
use crate::value::{EntityId, Name, Value, covers};
use crate::words;

/// Testing a hit's `only_if` takes a replay. If a frame has more hits than this, those whose `only_if` is false at the
/// frame's end are dropped untested.
const MOST_TRIED: usize = 50;

/// What a breakpoint stops at. A name may also be a kind (a type), and an empty name matches everything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    TaskRuns(Name),
    EntityUpdates(Name),
    Spawned(Name),
    Killed(Name),
    Changes(FieldAddress),
    /// The field's value reaches or passes this number, from either side.
    Crosses(FieldAddress, f64),
    /// A frame's real dt is above so many milliseconds.
    OverBudget(f64),
    /// The rule is broken at the end of a frame, and was not at its start.
    Breaks(Rule),
    /// The query is true at the end of a frame, and was not at its start.
    BecomesTrue(Query),
    /// A line of a script is about to run. The number is the one that the editor shows.
    Line(CodeLine, usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub condition: Condition,
    pub enabled: bool,
    /// A hit counts only where this is true. Bare names in it are fields of the entity or task that was hit.
    pub only_if: Option<Query>,
}

impl From<Condition> for Breakpoint {
    fn from(condition: Condition) -> Self {
        Self { condition, enabled: true, only_if: None }
    }
}

pub struct Hit {
    pub moment: Moment,
    pub breakpoint: Breakpoint,
    /// The entity or task that the hit is about, if there is one.
    subject: Option<EntityId>,
}

impl Hit {
    /// Whether the breakpoint's `only_if` holds at the hit, found by replaying the frame from `before`. An `only_if`
    /// that cannot be evaluated counts as true, so that the user notices it.
    fn counts(&self, history: &History, before: &Simulation) -> bool {
        let Some(only_if) = &self.breakpoint.only_if else { return true };
        let world = match self.moment {
            // A hit at the frame's end needs all of its calls.
            Moment { frame, .. } if frame > before.frame() => history.view_within(before, usize::MAX),
            Moment { calls, lines: 0, .. } => history.view_within(before, calls),
            Moment { calls, lines, .. } => Ok(history.view_at_line(before, calls, lines).0),
        };
        world.and_then(|mut world| only_if.is_true(&mut world, self.subject)).unwrap_or(true)
    }
}

fn is_named(actor: &Actor, name: &str) -> bool {
    name.is_empty() || actor.answers_to(name) || actor.kind == name
}

/// The field's values before and after `write`, or `None` if the write does not change it.
fn values_around<'a>(write: &'a Write, field: &FieldAddress) -> Option<[Option<&'a Value>; 2]> {
    // The address was split at its first dot, and an owner's name may have one itself, as `missiles.2` has.
    let address = field.to_string();
    let path = if write.owner.answers_to(&field.owner) {
        field.path.as_str()
    } else {
        address.get(write.owner.name.len()..).filter(|_| covers(&write.owner.name, &address))?.trim_start_matches('.')
    };
    if covers(path, &write.path) {
        return Some([Some(&write.from), Some(&write.to)]);
    }
    if !covers(&write.path, path) {
        return None;
    }
    let rest = path[write.path.len()..].trim_start_matches('.');
    Some([write.from.at(rest), write.to.at(rest)]).filter(|[from, to]| from != to)
}

impl Condition {
    /// Describes the condition for the user. `kind` is the kind of its subject.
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
            Self::BecomesTrue(query) => format!("{} becomes true", query.0),
            Self::Line(CodeLine::Script(kind, _), line) if kind != HELPERS => {
                format!("line {line} of {kind} is reached")
            }
            Self::Line(_, line) => format!("line {line} of the helpers is reached"),
        }
    }

    /// The name or the kind that it is about, if it is about any one.
    pub fn subject(&self) -> Option<&Name> {
        match self {
            Self::TaskRuns(name) | Self::EntityUpdates(name) | Self::Spawned(name) | Self::Killed(name) => {
                Some(name).filter(|name| !name.is_empty())
            }
            Self::Changes(field) | Self::Crosses(field, _) => Some(&field.owner),
            Self::OverBudget(_) | Self::Breaks(_) | Self::BecomesTrue(_) | Self::Line(..) => None,
        }
    }

    /// The hits that `call` causes, each with the entity or task that it is about. A run stops before a call that the
    /// condition names, and after a call that writes, spawns or kills what it names.
    fn hits_by(&self, frame: u64, call: &Call) -> Vec<(Moment, EntityId)> {
        let before = Moment::before_call(frame, call.index);
        let after = Moment::after_call(frame, call.index);
        let called = |is_hit: bool| is_hit.then_some((before, call.actor().id)).into_iter().collect();
        let written = |field: &FieldAddress, counts: &dyn Fn([Option<&Value>; 2]) -> bool| {
            let writes = call.writes.iter().filter(|write| values_around(write, field).is_some_and(counts));
            writes.map(|write| (after, write.owner.id)).collect()
        };
        // A task that updates every entity must not hit once for each, but an entity may have a task of its own name.
        let is_the_tasks_own_call = call.entity.as_ref().is_none_or(|entity| entity.name == call.task.name);
        match self {
            Self::TaskRuns(name) => called(is_the_tasks_own_call && is_named(&call.task, name)),
            Self::EntityUpdates(name) => called(call.entity.as_ref().is_some_and(|entity| is_named(entity, name))),
            Self::Spawned(name) | Self::Killed(name) => {
                let concerned = call.lifecycle.iter().filter_map(|event| match (self, event) {
                    (Self::Spawned(_), LifecycleEvent::Spawned(actor, _))
                    | (Self::Killed(_), LifecycleEvent::Killed(actor)) => Some(actor),
                    _ => None,
                });
                concerned.filter(|actor| is_named(actor, name)).map(|actor| (after, actor.id)).collect()
            }
            Self::Changes(field) => written(field, &|_| true),
            Self::Crosses(field, level) => written(field, &|values| match values.map(|value| value?.number()) {
                [Some(from), Some(to)] => (from < *level && to >= *level) || (from > *level && to <= *level),
                _ => false,
            }),
            Self::OverBudget(_) | Self::Breaks(_) | Self::BecomesTrue(_) | Self::Line(..) => Vec::new(),
        }
    }

    /// Whether a `Breaks` or `BecomesTrue` condition is met in `world`. The others are about events, and give false.
    fn is_met(&self, world: &mut Simulation) -> bool {
        match self {
            Self::Breaks(rule) => matches!(world.judge(rule), RuleResult::Broken(..)),
            Self::BecomesTrue(query) => query.is_true(world, None).unwrap_or(false),
            _ => false,
        }
    }

    fn lines(&self, world: &Simulation) -> Vec<crate::subject::Line> {
        if let Self::Line(code, _) = self { world.lines_at(code) } else { Vec::new() }
    }
}

/// The enabled breakpoints.
#[derive(Clone, Default)]
pub struct ActiveBreakpoints(Vec<Breakpoint>);

/// What is set up before a frame runs, so that its hits can be found afterwards.
pub struct FrameWatch {
    pub probe: Option<Probe>,
    /// For each breakpoint, whether its condition was already met before the frame.
    was_met: Vec<bool>,
    /// The state before the frame, kept if an `only_if` may have to be tested inside it.
    before: Option<Simulation>,
}

impl ActiveBreakpoints {
    pub fn new(breakpoints: &[Breakpoint]) -> Self {
        Self(breakpoints.iter().filter(|point| point.enabled).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Prepares for the frame after `world`'s, with the cheapest probe that sees every hit.
    pub fn watch_frame(&self, world: &mut Simulation) -> FrameWatch {
        // Each breakpoint that needs calls recorded gives one item: the owner of its field, or `None` if any call can
        // hit it. If all name the same owner, it is much cheaper to record only the calls that change that.
        let mut owners = self.0.iter().filter_map(|point| match &point.condition {
            Condition::OverBudget(_) | Condition::Breaks(_) | Condition::BecomesTrue(_) | Condition::Line(..) => None,
            Condition::Changes(field) | Condition::Crosses(field, _) => {
                Some(Some(world.split_address(&field.to_string()).0))
            }
            _ => Some(None),
        });
        let mut probe = owners.next().map(|first| match first {
            Some(owner) if owners.all(|other| other.as_ref() == Some(&owner)) => Probe::following(&owner),
            _ => Probe::recording(),
        });
        let marked: Vec<_> = self.0.iter().flat_map(|point| point.condition.lines(world)).collect();
        if !marked.is_empty() {
            probe = Some(probe.unwrap_or_default().stepping_lines(LineStepper::marking(marked)));
        }
        let was_met = self.0.iter().map(|point| point.condition.is_met(world)).collect();
        FrameWatch { probe, was_met, before: self.0.iter().any(|point| point.only_if.is_some()).then(|| world.clone()) }
    }

    /// Finds the nearest hit in `direction` from `origin`, within the frame that `world` has just run.
    pub fn hit(
        &self,
        world: &mut Simulation,
        history: &History,
        frame_watch: &FrameWatch,
        origin: Moment,
        direction: Direction,
    ) -> Option<Hit> {
        let frame = world.frame();
        let mut hits = Vec::new();
        let real_ms = seconds(history.journal().real_dt(frame).unwrap_or(0)) * 1000.0;
        for (breakpoint, was_met) in self.0.iter().zip(&frame_watch.was_met) {
            let condition = &breakpoint.condition;
            let mut add = |moment: Moment, subject| hits.push(Hit { moment, breakpoint: breakpoint.clone(), subject });
            let is_over_budget = matches!(condition, Condition::OverBudget(ms) if real_ms > *ms);
            if is_over_budget || (!was_met && condition.is_met(world)) {
                add(Moment::end_of(frame), None);
            }
            let Some(probe) = &frame_watch.probe else { continue };
            for (moment, subject) in probe.calls.iter().flat_map(|call| condition.hits_by(frame, call)) {
                // The moment after the last call is the frame's end.
                add(if moment.calls == probe.count { Moment::end_of(frame) } else { moment }, Some(subject));
            }
            let lines = condition.lines(world);
            let visits = probe.line_stepper.iter().flat_map(|line_stepper| &line_stepper.passages);
            for visit in visits.filter(|visit| lines.contains(&visit.line)) {
                add(Moment { lines: visit.nth, ..Moment::before_call(frame, visit.call) }, Some(visit.who));
            }
        }
        let is_back = direction == Direction::Back;
        hits.retain(|hit| if is_back { hit.moment < origin } else { hit.moment > origin });
        hits.sort_by_key(|hit| hit.moment);
        if is_back {
            hits.reverse();
        }
        let Some(before) = &frame_watch.before else { return hits.into_iter().next() };
        // A replay for each of many hits would take too long, so the state at the frame's end picks those to test.
        if hits.len() > MOST_TRIED {
            hits.retain(|hit| {
                let only_if = hit.breakpoint.only_if.as_ref();
                only_if.is_none_or(|only_if| only_if.is_true(world, hit.subject).unwrap_or(true))
            });
        }
        hits.into_iter().find(|hit| hit.counts(history, before))
    }
}

/// The outcome of one step of a backward search.
pub enum SearchStep {
    NotYet,
    Found(Hit),
    Nothing,
}

/// Looks for the last hit before a moment. A game cannot run backwards, so this replays each stretch between two
/// keyframes (stored copies of the game) forwards, starting with the latest stretch.
pub struct BackwardSearch {
    before: Moment,
    /// The frames after `start`, up to `end`, are being replayed.
    start: u64,
    end: u64,
    world: Simulation,
    best: Option<Hit>,
}

impl BackwardSearch {
    pub fn new(history: &History, before: Moment) -> Result<Self> {
        Self::up_to(history, before, before.shown_frame())
    }

    fn up_to(history: &History, before: Moment, end: u64) -> Result<Self> {
        let start = history.keyframe_for(end.saturating_sub(1));
        let mut world = history.world_at(start)?;
        // A line of a script's `draw` can have a breakpoint, so that has to run too.
        world.set_drawing(true);
        Ok(Self { before, start, end, world, best: None })
    }

    /// The fraction of the earlier frames that have been searched.
    pub fn progress(&self, history: &History) -> f32 {
        let done = self.before.shown_frame() - self.end + self.world.frame().saturating_sub(self.start);
        done as f32 / self.before.shown_frame().saturating_sub(history.first()).max(1) as f32
    }

    /// Replays one more frame. At the end of a stretch, it returns that stretch's last hit or moves to the one before.
    pub fn advance(&mut self, history: &History, active: &ActiveBreakpoints) -> Result<SearchStep> {
        let frame = self.world.frame() + 1;
        if frame <= self.end.min(history.last()) {
            let mut frame_watch = active.watch_frame(&mut self.world);
            let outcome = history.journal().replay(&mut self.world, frame_watch.probe.as_mut());
            let hit = active.hit(&mut self.world, history, &frame_watch, self.before, Direction::Back);
            self.best = hit.or(self.best.take());
            if outcome.is_ok() {
                return Ok(SearchStep::NotYet);
            }
        }
        if let Some(hit) = self.best.take() {
            return Ok(SearchStep::Found(hit));
        }
        if self.start <= history.first() {
            return Ok(SearchStep::Nothing);
        }
        *self = Self::up_to(history, self.before, self.start)?;
        Ok(SearchStep::NotYet)
    }
}
