//! Builds the rows of the editor's lists of tasks (per-frame code in tickscope's own loop), Bevy systems and entities.
//! A game may have 100,000 entities, so only the visible rows of that list are built. While the user steps through a
//! frame, each row has a *turn*: whether it has run, runs next or is waiting.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::table::{FilteredList, has_words};
use super::tree::{EntityTree, TreeLine};
use crate::debugger::View;
use crate::debugger::protocol::snapshot::{Entities, EntityRow, TaskRow};
use crate::debugger::run::session::Session;
use crate::engine::{CallStatus, Simulation, SystemRow};
use crate::sim::{Actor, Call, EntityInfo, Page, TaskInfo, Tier};
use crate::value::EntityId;

/// Finds whether each of `ids` has run, runs next or is waiting in the frame that is being stepped through. `whose`
/// gives the id that a call belongs to.
fn turns(
    session: &Session,
    ids: impl Iterator<Item = EntityId>,
    whose: impl Fn(&Call) -> Option<EntityId>,
) -> FxHashMap<EntityId, CallStatus> {
    let (Some(inside), Some(trace)) = (&session.inside, session.shown_trace()) else { return FxHashMap::default() };
    let mut turns: FxHashMap<EntityId, CallStatus> = ids.map(|id| (id, CallStatus::None)).collect();
    for call in &trace.calls {
        if let Some(turn) = whose(call).and_then(|id| turns.get_mut(&id)) {
            // For something with several calls in the frame, `Next` wins over `Ran`, and `Ran` over `Waiting`.
            *turn = (*turn).max(match call.index.cmp(&inside.calls) {
                std::cmp::Ordering::Less => CallStatus::Ran,
                std::cmp::Ordering::Equal => CallStatus::Next,
                std::cmp::Ordering::Greater => CallStatus::Waiting,
            });
        }
    }
    turns
}

/// Lists the tasks in the order in which they ran. Those that did not run stand where they would have.
pub fn tasks(session: &Session) -> Vec<TaskRow> {
    let mut ran: FxHashMap<EntityId, (usize, Duration)> = FxHashMap::default();
    for (order, task) in session.world.output().costs.iter().flatten().enumerate() {
        ran.entry(task.id).or_insert((order, Duration::ZERO)).1 += task.cost;
    }
    let mut tasks = session.shown().tasks();
    // The tasks that ran are reordered among their own places, to match the last frame. After an edit, or inside a
    // frame, the order that is configured now is shown instead.
    let edited = session.was_edited_after(session.world.frame());
    if !edited && session.inside.is_none() {
        let order = |task: &TaskInfo| ran.get(&task.actor.id).filter(|_| !task.options.fixed).map(|(order, _)| *order);
        let places: Vec<usize> = (0..tasks.len()).filter(|place| order(&tasks[*place]).is_some()).collect();
        if !places.is_sorted_by_key(|place| order(&tasks[*place])) {
            let mut moved: Vec<TaskInfo> = places.iter().map(|place| tasks[*place].clone()).collect();
            moved.sort_by_key(order);
            places.into_iter().zip(moved).for_each(|(place, task)| tasks[place] = task);
        }
    }
    // Tasks of equal rank are *tied*: nothing declares which runs first, which the editor points out.
    let rank = |task: &TaskInfo| (task.options.sort, task.options.priority, task.options.fixed);
    let mut per_rank: FxHashMap<_, usize> = FxHashMap::default();
    tasks.iter().filter(|task| task.options.enabled).for_each(|task| *per_rank.entry(rank(task)).or_default() += 1);
    let turns = turns(session, tasks.iter().map(|task| task.actor.id), |call| Some(call.task.id));
    let row = |info: TaskInfo| TaskRow {
        cost: ran.get(&info.actor.id).map(|(_, cost)| *cost),
        tied: info.options.enabled && per_rank[&rank(&info)] > 1,
        turn: turns.get(&info.actor.id).copied().unwrap_or_default(),
        info,
    };
    tasks.into_iter().map(row).collect()
}

/// The systems of an engine that has them, each with its turn in the frame that is stepped through.
pub fn systems(session: &Session) -> Option<Vec<SystemRow>> {
    let mut systems = session.world.systems()?;
    let turns = turns(session, systems.iter().map(|system| system.actor.id), |call| Some(call.task.id));
    for system in &mut systems {
        system.turn = turns.get(&system.actor.id).copied().unwrap_or_default();
    }
    Some(systems)
}

/// Builds the visible rows of the entity list. They come from `listing` if a worker has filtered the entities by an
/// expression, and otherwise from the entities that match the filter's words.
pub fn entities(session: &Session, view: &View, listing: Option<&FilteredList>) -> Entities {
    let world = session.shown();
    let passes = |name: &str, kind: &str, tier: Tier| has_words(&view.filter, name, kind, tier);
    let selected = view.selected.as_ref().and_then(|name| world.named(name));
    if let Some(relations) = view.filter.trim().is_empty().then(|| world.relations()).flatten() {
        return tree_of_entities(world, view, &EntityTree::of(&relations), selected);
    }
    let page = match listing {
        Some(listing) => Page {
            rows: listing.page(&view.rows).filter_map(|id| world.entity(id)).collect(),
            total: listing.ids.len(),
            sought: listing.ids.iter().position(|id| Some(*id) == selected),
        },
        None => {
            world.page(if view.filter.trim().is_empty() { None } else { Some(&passes) }, view.rows.clone(), selected)
        }
    };
    let turns = turns(session, page.rows.iter().map(|info| info.actor.id), |call| Some(call.entity.as_ref()?.id));
    let row = |info: EntityInfo| {
        let turn = turns.get(&info.actor.id).copied().unwrap_or_default();
        EntityRow { info, turn, count: None, depth: 0, is_open: None }
    };
    Entities {
        living: world.entity_count(),
        matching: page.total,
        first_row: view.rows.start,
        rows: page.rows.into_iter().map(row).collect(),
        selected_row: page.sought,
        hiding_the_selection: Vec::new(),
        filter_error: listing.and_then(|listing| listing.filter_error.clone()),
    }
}

/// Builds the visible rows of the entity list as a tree.
fn tree_of_entities(world: &Simulation, view: &View, tree: &EntityTree, selected: Option<EntityId>) -> Entities {
    let lines = tree.lines(&view.toggled);
    let row = |line: &TreeLine| {
        let (info, count) = match line.heading.clone() {
            Some((name, count)) => {
                // A heading is not an entity, so all but its id and its name are placeholders.
                let actor = Actor { id: line.id, name, ..Actor::default() };
                (EntityInfo { actor, tier: Tier::High, sort: None, enabled: true, dying: false }, Some(count))
            }
            None => (world.entity(line.id)?, None),
        };
        Some(EntityRow { info, turn: CallStatus::None, count, depth: line.depth, is_open: line.is_open })
    };
    Entities {
        living: world.entity_count(),
        matching: lines.len(),
        first_row: view.rows.start,
        rows: lines.iter().skip(view.rows.start).take(view.rows.len()).filter_map(row).collect(),
        selected_row: lines.iter().position(|line| Some(line.id) == selected),
        hiding_the_selection: selected.map(|id| tree.hiding(id, &view.toggled)).unwrap_or_default(),
        filter_error: None,
    }
}
