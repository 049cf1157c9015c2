//! Words the fixes and the advice for a game of plain functions, whose order and settings are the lines of a *list*
//! such as `tickscope::watch(state).update(camera).update(player)`. `subject.rs` uses these in place of the usual
//! advice, which speaks of tasks and scene files that such a game's author never sees.
//!
//! Each function runs as a task of the loop, so `check` proposes its fixes as edits to tasks, such as a new `sort`
//! (place in the frame). This turns them back into lines to change: "move `.update(camera)` to just below
//! `.update(player)`".

use crate::error::Place;
use crate::scene::Edit;
use crate::sim::{Builtin, Function, Program, World};

/// A function's line of the list with its place, as in "`.update(aim)` (src/main.rs:12)".
fn line(function: &Function) -> String {
    let place = Place::from(function.home);
    format!("{} ({}:{})", function.line(), place.file, place.line)
}

/// The lines of the list that a task stands for. `fixedUpdate` stands for all the fixed functions.
fn functions<'a>(program: &'a Program, task: &str) -> Vec<&'a Function> {
    let is_meant = |entry: &&Function| entry.name == task || (entry.is_fixed && task == Builtin::FixedUpdate.name());
    program.functions.iter().filter(is_meant).collect()
}

/// Says where the task `name` goes, given the world with every move made.
fn describe_move(program: &Program, world: &World, name: &str) -> Option<String> {
    let moving = functions(program, name);
    let is_fixed = world.task(name)?.options.fixed;
    let mut order = world.tasks();
    order.retain(|task| task.options.fixed == is_fixed && !functions(program, &task.actor.name).is_empty());
    let at = order.iter().position(|task| task.actor.name == name)?;
    let beside = match at.checked_sub(1) {
        Some(above) => format!("below {}", line(functions(program, &order[above].actor.name).last()?)),
        None => format!("above {}", line(functions(program, &order.get(1)?.actor.name).first()?)),
    };
    Some(format!("move {} to just {beside}", crate::words::list(moving.into_iter().map(line))))
}

/// What to change in the list, for the same effect as `edits` have on `world`. `None` if the list cannot say that.
pub fn sentence(program: &Program, mut world: World, edits: &[Edit]) -> Option<String> {
    edits.iter().try_for_each(|edit| edit.apply(&mut world)).ok()?;
    let mut edits: Vec<&Edit> = edits.iter().collect();
    // List the moves from the top down, so that the line which each refers to is already in its place.
    edits.sort_by_key(|edit| if let Edit::SetSort { sort, .. } = edit { *sort } else { None });
    let part = |edit: &Edit| match edit {
        Edit::SetSort { name, .. } => describe_move(program, &world, name),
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

/// The advice for `topic`, which names a type of finding or its cause. `None` keeps the usual advice.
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
