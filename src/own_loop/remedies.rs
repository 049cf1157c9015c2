//! Proposes a change to the loop's settings for a problem that `check` has found, such as clamping dt when one long
//! frame changes the outcome. `check` asks through `subject.rs`, and then replays with the change to see whether it
//! helps.
//!
//! A *call* is one run of a task or of an entity's hook. Tasks run in order of a number called their *sort* and then of
//! their priority, and two calls are *tied* if neither orders them. A *tier* says how often an entity is updated.

use super::order::decider;
use crate::scene::Edit;
use crate::sim::{Clock, Flow, TaskOptions, Tier, TierDt, TierTimer, Tiers, World, seconds};
use crate::subject::{Call, Problem};

/// The edit that may fix `problem`, and the words for it in a report. `None` if no setting applies.
pub fn remedy(world: &World, problem: Problem) -> Option<(Edit, String)> {
    let options_of = |call: &Call| world.task(&call.task.name).map(|task| task.options);
    match problem {
        // Entities of this type see some of each other before their update, and some after.
        Problem::HalfUpdated(kind) => {
            let mut kinds = world.double_buffer();
            if kinds.iter().any(|buffered| buffered == kind) {
                return None;
            }
            kinds.push(kind.into());
            let why = "so that each sees the others as they were when the pass began";
            Some((Edit::SetDoubleBuffer(kinds), format!("add `{kind}` to `double_buffer`, {why}")))
        }
        Problem::Tied(first, second, calls) => Some((swap(first, second, calls), "swap the two".into())),
        // The game fails if these tied calls are swapped, so their order should be declared.
        Problem::Relied(first, second, calls) => {
            // A higher priority would also put it before any third task of that sort, so it is offered only if there is
            // none.
            let is_a_third =
                |call: &Call| call.sort == first.sort && call.task != first.task && call.task != second.task;
            if first.entity.is_some() || first.step != second.step || calls.iter().any(is_a_third) {
                return None;
            }
            let name = first.task.name.clone();
            let priority = first.priority.checked_add(1)?;
            let sentence =
                format!("give `{name}` priority {priority}, so that it always runs before {}", second.task.label());
            Some((Edit::SetPriority { name, priority }, sentence))
        }
        // No setting of this loop bears on these.
        Problem::Unordered(..) | Problem::Overwritten(..) | Problem::ReadsTheDrawn(..) => None,
        // A call that does not run in every frame gets the wrong dt, or drifts. A task drifts if it repeats by sleeping
        // again (`Flow::Again`), whereas `every` carries the remainder over.
        Problem::SlowCaller(call) if call.entity.is_some() => fix_tiers(world.tiers()),
        Problem::SlowCaller(call) => {
            let options = options_of(call)?;
            let delay =
                options.delay.filter(|delay| *delay > 0.0 && options.every.is_none() && call.flow == Flow::Again)?;
            Some((set_timing(call, options.every(delay)), format!("give `{}` `every: {delay}`", call.task.name)))
        }
        // A call that runs once a frame feeds code that runs in fixed steps.
        Problem::Feeder(call) if call.entity.is_some() => None,
        Problem::Feeder(call) => {
            let sentence = format!("run `{}` in every fixed step, with `fixed: true`", call.task.name);
            Some((set_timing(call, options_of(call)?.fixed(true)), sentence))
        }
        // A call moves something less often than once a frame, so it stutters. The cause is the fixed rate, a slower
        // tier (any list but the first), or the task's interval.
        Problem::Coarse(call, period) if call.step.is_some() => {
            let clock = Clock { fixed_hz: (1.0 / seconds(period)).round().max(1.0), ..world.clock() };
            Some((Edit::SetClock(clock), format!("`fixed_hz` at {}", clock.fixed_hz)))
        }
        Problem::Coarse(call, _) if call.list > Some(0) => {
            Some((Edit::SetTier { name: call.actor().name.clone(), tier: Tier::High }, "the High tier".into()))
        }
        Problem::Coarse(call, _) => {
            let options = options_of(call).filter(|options| options.every.is_some())?;
            Some((set_timing(call, TaskOptions { every: None, fixed: false, ..options }), "no `every`".into()))
        }
        Problem::LongFrame => {
            let clock = world.clock();
            let usual = Clock::default().max_dt;
            let sentence = format!("clamp dt, with `max_dt: {}` in the clock", usual?);
            (clock.max_dt.is_none() || clock.max_dt > usual)
                .then_some((Edit::SetClock(Clock { max_dt: usual, ..clock }), sentence))
        }
    }
}

/// An edit that gives the task of `call` the timing in `options`.
fn set_timing(call: &Call, options: TaskOptions) -> Edit {
    Edit::SetTiming { name: call.task.name.clone(), delay: options.delay, every: options.every, fixed: options.fixed }
}

/// Makes the slower tiers pass on the whole elapsed time and carry their timers' remainders. `None` if they do both
/// already.
fn fix_tiers(tiers: Tiers) -> Option<(Edit, String)> {
    let sentence = match (tiers.dt, tiers.timer) {
        (TierDt::Elapsed, TierTimer::Carry) => return None,
        (TierDt::Elapsed, TierTimer::Reset) => "set the tiers' `timer` to `Carry`",
        (TierDt::Frame, TierTimer::Carry) => "set the tiers' `dt` to `Elapsed`",
        (TierDt::Frame, TierTimer::Reset) => "set the tiers' `dt` to `Elapsed` and their `timer` to `Carry`",
    };
    Some((Edit::SetTiers(Tiers { dt: TierDt::Elapsed, timer: TierTimer::Carry, ..tiers }), sentence.into()))
}

/// An edit that makes the second of two tied calls run first.
fn swap(first: &Call, second: &Call, calls: &[Call]) -> Edit {
    if first.shares_a_list(second) {
        return Edit::Move { names: vec![second.actor().name.clone()], before: Some(first.actor().name.clone()) };
    }
    let (first, second) = (decider(first, second, calls), decider(second, first, calls));
    let is_own_task = |call: &Call| call.entity.as_ref().is_some_and(|entity| entity.name == call.task.name);
    match (is_own_task(first), is_own_task(second)) {
        (_, false) => Edit::SetPriority { name: second.task.name.clone(), priority: second.priority.saturating_add(1) },
        (false, _) => Edit::SetPriority { name: first.task.name.clone(), priority: first.priority.saturating_sub(1) },
        _ => Edit::SetSort { name: first.task.name.clone(), sort: Some(first.sort.saturating_add(1)) },
    }
}
