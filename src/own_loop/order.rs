//! Explains the order of two calls in tickscope's own loop: which tasks decide it, and whether it is only an accident
//! (a *tie*). For example, player 1 may win every draw just by being first in the entity list. `check` swaps tied calls
//! to see whether the game depends on their order, and asks for them through `subject.rs`.
//!
//! A *call* is one run of a task or of an entity's hook, and `calls` are all those of a frame. Tasks run in order of a
//! number called their *sort* and then of their priority, and entities in list order.

use crate::sim::Builtin;
use crate::subject::{Call, Hook, Tie, TiedBy};

/// The call whose sort decides whether `call` runs before or after `other`. That is `call` itself, unless it is in a
/// fixed step and `other` is not; then it is the `fixedUpdate` task, which runs the steps.
pub fn decider<'a>(call: &'a Call, other: &Call, calls: &'a [Call]) -> &'a Call {
    let steps = || calls.iter().find(|call| call.builtin() == Some(Builtin::FixedUpdate));
    if call.step.is_some() && other.step.is_none() { steps().unwrap_or(call) } else { call }
}

/// Returns a tie if nothing that the game declares orders the two calls. That is so if they are ordered only by their
/// places in the entity list, or if their tasks have equal sort and priority.
pub fn tie(a: &Call, b: &Call, calls: &[Call]) -> Option<Tie> {
    // The loop fixes when `destroy` runs, and the order of one actor's own calls.
    if a.hook == Hook::Destroy || b.hook == Hook::Destroy || a.actor().id == b.actor().id {
        return None;
    }
    if a.task.id == b.task.id {
        return a.shares_a_list(b).then(|| Tie { first: a.actor().id, second: b.actor().id, by: TiedBy::List });
    }
    let (a, b) = (decider(a, b, calls), decider(b, a, calls));
    // Within a fixed step, the loop always runs the entities before a task of the same sort.
    let by_rule = a.step.is_some() && (a.entity.is_some() || b.entity.is_some());
    let tie = Tie { first: a.task.id, second: b.task.id, by: TiedBy::Adding };
    ((a.sort, a.priority, a.step) == (b.sort, b.priority, b.step) && !by_rule).then_some(tie)
}

/// Names a call for a report, as in "`follow` (sort 8)". If `with_task` is true, an entity's call also names the
/// built-in task that makes it.
pub fn title(call: &Call, with_task: bool) -> String {
    match (&call.entity, call.builtin().filter(|_| with_task)) {
        (None, _) => format!("{} (sort {})", call.task.label(), call.sort),
        (Some(entity), _) if entity.name == call.task.name => {
            format!("{} (its own task, sort {})", entity.label(), call.sort)
        }
        (Some(entity), Some(task)) => {
            format!("`{}` of {} (in `{}`, sort {})", call.hook.name(), entity.label(), task.name(), call.sort)
        }
        (Some(entity), None) => format!("`{}` of {}", call.hook.name(), entity.label()),
    }
}
