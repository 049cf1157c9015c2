//! Proposes fixes for *stale reads* in tickscope's own loop, such as a camera that reads the player's position before
//! the player moves, and so lags a frame. The fixes are edits that make each writer run before its reader. Through
//! `subject.rs`, `check` asks which `ways` there are, and then for the `edits` of each, and proves them by replay. One
//! move may make other reads stale, so it asks in rounds.
//!
//! A *call* is one run of a task or of an entity's hook, and is referred to by its index in the frame. Tasks run in
//! order of a number called their *sort*. Entities are updated in list order by the built-in task `entityUpdate`,
//! unless they have a task of their own. So a fix gives a task a new sort, or moves entities in the list.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::order::decider;
use crate::scene::{Edit, Scene};
use crate::sim::{Builtin, World};
use crate::subject::{Actor, Call, Hook, Reordering};
use crate::value::Name;

/// One way to fix the order: whether the reader or the writer moves, and by what means.
#[derive(Clone, Copy, PartialEq)]
struct MoveChoice {
    /// True if the reader moves later, and false if the writer moves earlier.
    moves_reader: bool,
    means: Means,
}

/// How a call is moved, from the most preferred to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Means {
    /// A built-in task goes back to its usual sort.
    UsualSort,
    /// A task that is not built in gets a new sort, or an entity a new place in the list.
    Direct,
    /// An entity gets a task of its own.
    OwnTask,
    /// A built-in task gets a new sort.
    Builtin,
}

impl MoveChoice {
    const MEANS: [Means; 4] = [Means::UsualSort, Means::Direct, Means::OwnTask, Means::Builtin];

    /// Encodes this as the number that `check` passes back in `Reordering::way`.
    fn way(self) -> u8 {
        2 * self.means as u8 + u8::from(self.moves_reader)
    }

    /// Decodes the request's way. Only the first round may move a built-in task, since all else is placed relative to
    /// those; later rounds use `Direct` instead.
    fn of(request: &Reordering) -> Self {
        let means = Self::MEANS[usize::from(request.way / 2)];
        let is_allowed = request.so_far.edits.is_empty() || means == Means::OwnTask;
        Self { moves_reader: request.way % 2 == 1, means: if is_allowed { means } else { Means::Direct } }
    }
}

/// The ways in which `writer` could be made to run before `reader`, best first, each encoded as a number.
pub fn ways(reader: &Call, writer: &Call, calls: &[Call]) -> Vec<u8> {
    let mut choices = Vec::new();
    let in_list = reader.shares_a_list(writer);
    for (moves_reader, placed) in [(true, decider(reader, writer, calls)), (false, decider(writer, reader, calls))] {
        let builtin = placed.builtin().filter(|_| !in_list);
        let applies = |means: &Means| match means {
            Means::UsualSort => builtin.is_some_and(|builtin| builtin.sort() != placed.sort),
            Means::Direct => builtin.is_none(),
            Means::OwnTask => placed.builtin() == Some(Builtin::EntityUpdate),
            Means::Builtin => builtin.is_some(),
        };
        choices.extend(MoveChoice::MEANS.into_iter().filter(applies).map(|means| MoveChoice { moves_reader, means }));
    }
    // Within the entity list, moving the writer is preferred: "just before the reader" stays right whichever other
    // entities are alive.
    choices.sort_by_key(|choice| (choice.means, in_list && choice.means == Means::Direct && choice.moves_reader));
    choices.into_iter().map(MoveChoice::way).collect()
}

/// The name by which the scene declares an entity. The copies that a `count` makes, such as `coin#3`, share one.
fn declared_name(scene: &Scene, actor: &Actor) -> Name {
    let copied = |base: &&str| {
        scene.setup.entities.iter().any(|spec| spec.name == *base && spec.count > 1 && spec.kind == actor.kind)
    };
    actor.name.rsplit_once('#').map(|(base, _)| base).filter(copied).map_or_else(|| actor.name.clone(), Name::from)
}

/// The edits for one round of moves, or `None` if they cannot be made in the requested way. `world` is from before the
/// frame, with the earlier rounds applied.
pub fn edits(scene: &Scene, world: &World, request: &Reordering) -> Option<Vec<Edit>> {
    let calls = request.calls;
    let choice = MoveChoice::of(request);
    let is_fixed_in_list = |(reader, writer): &(usize, usize)| {
        choice.means == Means::Direct && calls[*reader].shares_a_list(&calls[*writer])
    };
    let (by_list, by_sort): (Vec<_>, Vec<_>) = request.late.iter().copied().partition(is_fixed_in_list);
    let mut sorts: BTreeMap<Name, i32> = BTreeMap::new();
    for (reader, writer) in by_sort {
        let (mover, other) = if choice.moves_reader { (reader, writer) } else { (writer, reader) };
        let (name, sort) = new_sort(scene, &calls[mover], &calls[other], calls, choice)?;
        // If it must pass several calls, the furthest sort passes them all.
        let best = sorts.entry(name).or_insert(sort);
        *best = if choice.moves_reader { sort.max(*best) } else { sort.min(*best) };
    }
    let mut edits: Vec<Edit> = sorts.into_iter().map(|(name, sort)| Edit::SetSort { name, sort: Some(sort) }).collect();
    if !by_list.is_empty() {
        edits.extend(list_moves(scene, world, request, &by_list, choice.moves_reader)?);
    }
    Some(edits)
}

/// The task or entity to give a new sort, and that sort, so that `mover` runs on the other side of `other`.
fn new_sort(scene: &Scene, mover: &Call, other: &Call, calls: &[Call], choice: MoveChoice) -> Option<(Name, i32)> {
    let (mover, other) = (decider(mover, other, calls), decider(other, mover, calls));
    let beside = if choice.moves_reader { other.sort.checked_add(1) } else { other.sort.checked_sub(1) }?;
    match (mover.builtin(), choice.means) {
        (Some(builtin), Means::UsualSort) => Some((mover.task.name.clone(), builtin.sort())),
        (Some(_), Means::Builtin) | (None, _) if mover.hook != Hook::Destroy => Some((mover.task.name.clone(), beside)),
        (Some(Builtin::EntityUpdate), _) => Some((declared_name(scene, mover.entity.as_ref()?), beside)),
        _ => None,
    }
}

/// Moves entities in the list so that the `late` reads follow their writes, and the reads that already follow theirs
/// still do. Returns `None` if no such order exists, or a scene could not declare it.
fn list_moves(
    scene: &Scene,
    world: &World,
    request: &Reordering,
    late: &[(usize, usize)],
    move_readers: bool,
) -> Option<Vec<Edit>> {
    let calls = request.calls;
    let place = |call: usize| world.list_position(calls[call].actor().id);
    let kept = request.fresh.iter().filter(|(reader, writer)| calls[*reader].shares_a_list(&calls[*writer]));
    let mut actors: BTreeMap<u32, &Actor> = BTreeMap::new();
    let mut edges: BTreeSet<(u32, u32)> = BTreeSet::new();
    for &(reading, writing) in kept.chain(late) {
        let Some((writer, reader)) = place(writing).zip(place(reading)) else { continue };
        actors.extend([(writer, calls[writing].actor()), (reader, calls[reading].actor())]);
        // Moving writers earlier is the same as moving readers later in a reversed list, and `!` reverses positions.
        edges.insert(if move_readers { (writer, reader) } else { (!reader, !writer) });
    }
    // Converts a list position to a node of that graph, or a node back to its position.
    let flip = |node: u32| if move_readers { node } else { !node };
    let order = delayed_order(actors.keys().map(|position| flip(*position)), &edges)?;

    // A node that comes out after a higher one has been delayed, and must move. Group those with the entity that stays,
    // which they go right beside.
    let mut groups: Vec<(u32, Vec<u32>)> = Vec::new();
    for node in order {
        match groups.last_mut() {
            Some((stays, moved)) if node < *stays => moved.push(flip(node)),
            _ => groups.push((node, Vec::new())),
        }
    }
    let moved: BTreeSet<u32> = groups.iter().flat_map(|(_, moved)| moved.iter().copied()).collect();
    let edit = |(stays, mut group): (u32, Vec<u32>)| {
        let anchor = actors[&flip(stays)];
        // Entities that the scene declares always come before spawned ones, so a move cannot mix the two.
        let is_declared = |actor: &Actor| scene.declares(&declared_name(scene, actor));
        if !group.iter().all(|position| is_declared(actors[position]) == is_declared(anchor)) {
            return None;
        }
        let before =
            if move_readers { next_in_list(scene, world, anchor, &moved) } else { Some(declared_name(scene, anchor)) };
        if !move_readers {
            group.reverse();
        }
        let mut names: Vec<Name> = group.iter().map(|position| declared_name(scene, actors[position])).collect();
        // The copies that one declaration makes cannot be put in another order.
        if names.contains(&declared_name(scene, anchor)) {
            return None;
        }
        names.dedup();
        Some(Edit::Move { names, before })
    };
    groups.into_iter().filter(|(_, moved)| !moved.is_empty()).map(edit).collect()
}

/// A topological sort that otherwise keeps the nodes in ascending order. Returns `None` if `edges` has a cycle.
fn delayed_order(nodes: impl Iterator<Item = u32>, edges: &BTreeSet<(u32, u32)>) -> Option<Vec<u32>> {
    let mut in_degree: BTreeMap<u32, usize> = nodes.map(|node| (node, 0)).collect();
    for (_, to) in edges {
        *in_degree.entry(*to).or_default() += 1;
    }
    let mut ready: BinaryHeap<Reverse<u32>> =
        in_degree.iter().filter(|(_, degree)| **degree == 0).map(|(node, _)| Reverse(*node)).collect();
    let mut order = Vec::new();
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for (_, to) in edges.range((node, 0)..=(node, u32::MAX)) {
            let degree = in_degree.get_mut(to)?;
            *degree -= 1;
            if *degree == 0 {
                ready.push(Reverse(*to));
            }
        }
    }
    (order.len() == in_degree.len()).then_some(order)
}

/// The name of the first entity after `anchor` and its copies that is not being moved. `None` means the end of the
/// list, which is also the result after the last entity that the scene declares.
fn next_in_list(scene: &Scene, world: &World, anchor: &Actor, moved: &BTreeSet<u32>) -> Option<Name> {
    let declared = declared_name(scene, anchor);
    let after = world
        .ids()
        .skip_while(|id| *id != anchor.id)
        .filter(|id| world.list_position(*id).is_some_and(|at| !moved.contains(&at)));
    let next = after.filter_map(|id| Some(declared_name(scene, &world.actor(id)?))).find(|name| *name != declared)?;
    (scene.declares(&next) == scene.declares(&declared)).then_some(next)
}

/// Whether `new` makes `old` needless, because both set the sort of the same task or entity.
pub fn replaces(new: &Edit, old: &Edit) -> bool {
    matches!((new, old), (Edit::SetSort { name: a, .. }, Edit::SetSort { name: b, .. }) if a == b)
}

/// How much of a scene the edits touch. `check` prefers the smallest fix.
pub fn size(edits: &[Edit]) -> usize {
    /// Moving a built-in task from its usual place changes the order of everything in it, so it counts as several
    /// edits.
    const BUILTIN: usize = 4;
    let size = |edit: &Edit| match edit {
        Edit::Move { names, .. } => names.len(),
        Edit::SetSort { name, sort } if Builtin::named(name).is_some_and(|builtin| Some(builtin.sort()) != *sort) => {
            BUILTIN
        }
        _ => 1,
    };
    edits.iter().map(size).sum()
}

/// Words the edits as advice, as in "move `follow` to sort 11".
pub fn sentence(edits: &[Edit], world: &World) -> String {
    /// More names or edits than this are only counted, so that the advice stays one sentence.
    const LISTED: usize = 4;
    let list = |names: &[Name]| {
        let shown: Vec<String> = names.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
        let rest = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
        shown.join(", ") + rest.as_str()
    };
    let part = |edit: &Edit| match edit {
        Edit::SetSort { name, sort: Some(sort) } if world.task(name).is_some() => {
            format!("move `{name}` to sort {sort}")
        }
        Edit::SetSort { name, sort: Some(sort) } => format!("give `{name}` a task of its own at sort {sort}"),
        Edit::Move { names, before: Some(next) } => format!("list {} just before `{next}`", list(names)),
        Edit::Move { names, before: None } => format!("list {} last", list(names)),
        _ => String::new(),
    };
    let rest =
        if edits.len() > LISTED { format!(", and {} more like these", edits.len() - LISTED) } else { String::new() };
    edits.iter().take(LISTED).map(part).collect::<Vec<String>>().join(", and ") + rest.as_str()
}
