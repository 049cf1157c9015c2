//! What puts two calls in their order in this loop.

use crate::sim::Builtin;
use crate::subject::{Call, Hook, Tie, TiedBy};

/// The task that places `call` in the frame, as against `other`: for a call in a step, that may be `fixedUpdate`.
pub fn placing<'a>(call: &'a Call, other: &Call, calls: &'a [Call]) -> &'a Call {
    let steps = || calls.iter().find(|call| call.builtin() == Some(Builtin::FixedUpdate));
    if call.step.is_some() && other.step.is_none() { steps().unwrap_or(call) } else { call }
}

/// Only list position, or equal sort and priority, is a tie.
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
