//! Explains the order of two calls in tickscope's own loop: which tasks decide it, and whether it is only an accident
//! (a tie). It also words a call's place in the frame for reports. `check` asks for these through `subject.rs`.
//!
//! A *call* is one run of a task or of an entity's hook. Tasks run in order of their *sort* and then their priority,
//! and entities in list order.

use crate::sim::Builtin;
use crate::subject::{Call, Hook, Tie, TiedBy};

/// The call whose sort decides whether `call` runs before or after `other`. That is `call` itself, unless it is in a
/// fixed step and `other` is not; then it is the `fixedUpdate` task, which runs the steps.
pub fn placing<'a>(call: &'a Call, other: &Call, calls: &'a [Call]) -> &'a Call {
    let steps = || calls.iter().find(|call| call.builtin() == Some(Builtin::FixedUpdate));
    if call.step.is_some() && other.step.is_none() { steps().unwrap_or(call) } else { call }
}

/// Returns a tie if nothing that the game declares orders the two calls. That is so if they are ordered only by their
/// places in the entity list, or if their tasks have equal sort and priority.
pub fn tie(a: &Call, b: &Call, calls: &[Call]) -> Option<Tie> {
    if a.hook == Hook::Destroy || b.hook == Hook::Destroy || a.actor().id == b.actor().id {
        return None;
    }
    if a.task.id == b.task.id {
        return a.shares_a_list(b).then(|| Tie { first: a.actor().id, second: b.actor().id, by: TiedBy::List });
    }
    let (a, b) = (placing(a, b, calls), placing(b, a, calls));
    // Within a step, the entities come before a fixed task of the same sort by rule.
    let by_rule = a.step.is_some() && (a.entity.is_some() || b.entity.is_some());
    let tie = Tie { first: a.task.id, second: b.task.id, by: TiedBy::Adding };
    ((a.sort, a.priority, a.step) == (b.sort, b.priority, b.step) && !by_rule).then_some(tie)
}

/// Names a call for a report, as in "`follow` (sort 8)". With `placed`, an entity's call also names the built-in task
/// that makes it.
pub fn title(call: &Call, placed: bool) -> String {
    match (&call.entity, call.builtin().filter(|_| placed)) {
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
