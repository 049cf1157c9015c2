//! Words the fixes and the advice for a game of plain functions, whose order and settings are lines of its `watch`
//! list. `subject.rs` uses these in place of the words about sorts and scenes.
//!
//! Each function runs as a task of the loop, so `check` proposes its fixes as edits to tasks. They are turned back into
//! lines to move or change here.

use crate::error::Place;
use crate::scene::Edit;
use crate::sim::{Builtin, Function, Program, World};

fn line(function: &Function) -> String {
    let place = Place::from(function.home);
    format!("{} ({}:{})", function.line(), place.file, place.line)
}

/// The lines of the list that a task stands for. `fixedUpdate` stands for all the fixed functions.
fn functions<'a>(program: &'a Program, task: &str) -> Vec<&'a Function> {
    let is_meant = |own: &&Function| own.name == task || (own.is_fixed && task == Builtin::FixedUpdate.name());
    program.functions.iter().filter(is_meant).collect()
}

/// Says where the task `name` goes, given the world with every move made.
fn moved(program: &Program, world: &World, name: &str) -> Option<String> {
    let own = functions(program, name);
    let is_fixed = world.task(name)?.options.fixed;
    let mut order = world.tasks();
    order.retain(|task| task.options.fixed == is_fixed && !functions(program, &task.actor.name).is_empty());
    let at = order.iter().position(|task| task.actor.name == name)?;
    let beside = match at.checked_sub(1) {
        Some(above) => format!("below {}", line(functions(program, &order[above].actor.name).last()?)),
        None => format!("above {}", line(functions(program, &order.get(1)?.actor.name).first()?)),
    };
    Some(format!("move {} to just {beside}", crate::words::list(own.into_iter().map(line))))
}

/// What to change in the list, for the same effect as `edits` have on `world`. `None` if the list cannot say that.
pub fn sentence(program: &Program, mut world: World, edits: &[Edit]) -> Option<String> {
    edits.iter().try_for_each(|edit| edit.apply(&mut world)).ok()?;
    let mut edits: Vec<&Edit> = edits.iter().collect();
    // Made from the top down, each move finds the line above it in place.
    edits.sort_by_key(|edit| if let Edit::SetSort { sort, .. } = edit { *sort } else { None });
    let part = |edit: &Edit| match edit {
        Edit::SetSort { name, .. } => moved(program, &world, name),
        Edit::SetTiming { name, fixed: true, .. } => {
            Some(format!("change {} to `.fixed_update({name})`", line(program.function(name)?)))
        }
        Edit::SetClock(clock) if clock.max_dt != program.clock.max_dt => {
            Some(format!("add `.max_dt({})` to the list", clock.max_dt?))
        }
        _ => None,
    };
    Some(edits.into_iter().map(part).collect::<Option<Vec<String>>>()?.join(", and "))
}

/// The advice for a kind or a cause of finding. `None` keeps the usual advice.
pub fn on(topic: &str) -> Option<&'static str> {
    Some(match topic {
        "no-input" => "record a play that has it",
        "stale-read" | "late-message" => "list the reader below the writer",
        "missing-dt" => {
            "multiply the change by dt; to close a gap or to slow down, use `exp(-rate * dt)`; to act once, use an \
             input that is true only in the frame of the press"
        }
        "fixed-step" => "`.fixed_update`",
        "lost-input" => {
            "read the input in the function that acts on it, or keep the press in the state until that function has \
             taken and cleared it"
        }
        "real-time" => "count it in `dt`, and not in frames or by a clock",
        _ => return None,
    })
}
