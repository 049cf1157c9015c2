//! Proposes fixes for stale reads in tickscope's own loop: edits that make each writer run before its reader, by giving
//! tasks new sorts or by moving entities in the list. Through `subject.rs`, `check` asks which ways there are, and then
//! for the edits of each, in rounds, and proves them by replay.
//!
//! A *stale read* is a read of a field before the call that writes it in the same frame. Tasks run in order of a number
//! called their *sort*. Entities are updated in list order by the built-in task `entityUpdate`, unless they have a task
//! of their own. Calls are referred to by their index in the frame.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::order::placing;
use crate::scene::{Edit, Scene};
use crate::sim::{Builtin, World};
use crate::subject::{Actor, Call, Hook, Reordering};
use crate::value::Name;

/// One way to fix the order: whether the reader or the writer moves, and by what means.
#[derive(Clone, Copy, PartialEq)]
struct MoveChoice {
    /// True if the reader moves later, and false if the writer moves earlier.
    reader: bool,
    means: Means,
}

/// How a call is moved, from the most preferred to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Means {
    /// A built-in task goes back to its usual sort.
    UsualSort,
    /// A task that is not built in gets a new sort, or an entity a new place in the list.
    Plain,
    /// An entity gets a task of its own.
    OwnTask,
    /// A built-in task gets a new sort.
    Builtin,
}

impl MoveChoice {
    const MEANS: [Means; 4] = [Means::UsualSort, Means::Plain, Means::OwnTask, Means::Builtin];

    /// Encodes this as the number that `check` passes back in `Reordering::way`.
    fn way(self) -> u8 {
        2 * self.means as u8 + u8::from(self.reader)
    }

    /// Decodes the request's way. Only the first round may move a built-in task, since all else is placed relative to
    /// those; later rounds use `Plain` instead.
    fn of(request: &Reordering) -> Self {
        let means = Self::MEANS[usize::from(request.way / 2)];
        let is_kept = request.so_far.edits.is_empty() || means == Means::OwnTask;
        Self { reader: request.way % 2 == 1, means: if is_kept { means } else { Means::Plain } }
    }
}

/// The ways in which `writer` could be made to run before `reader`, best first, each encoded as a number.
pub fn ways(reader: &Call, writer: &Call, calls: &[Call]) -> Vec<u8> {
    let mut choices = Vec::new();
    let in_list = reader.shares_a_list(writer);
    for (is_reader, placed) in [(true, placing(reader, writer, calls)), (false, placing(writer, reader, calls))] {
        let builtin = placed.builtin().filter(|_| !in_list);
        let applies = |means: &Means| match means {
            Means::UsualSort => builtin.is_some_and(|builtin| builtin.sort() != placed.sort),
            Means::Plain => builtin.is_none(),
            Means::OwnTask => placed.builtin() == Some(Builtin::EntityUpdate),
            Means::Builtin => builtin.is_some(),
        };
        choices
            .extend(MoveChoice::MEANS.into_iter().filter(applies).map(|means| MoveChoice { reader: is_reader, means }));
    }
    // Within the entity list, moving the writer is preferred: "just before the reader" stays right whichever other
    // entities are alive.
    choices.sort_by_key(|choice| (choice.means, in_list && choice.means == Means::Plain && choice.reader));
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
    let by_list = |(reader, writer): &(usize, usize)| {
        choice.means == Means::Plain && calls[*reader].shares_a_list(&calls[*writer])
    };
    let (listed, sorted): (Vec<_>, Vec<_>) = request.late.iter().copied().partition(by_list);
    let mut sorts: BTreeMap<Name, i32> = BTreeMap::new();
    for (reader, writer) in sorted {
        let (own, other) = if choice.reader { (reader, writer) } else { (writer, reader) };
        let (name, sort) = new_sort(scene, &calls[own], &calls[other], calls, choice)?;
        let best = sorts.entry(name).or_insert(sort);
        *best = if choice.reader { sort.max(*best) } else { sort.min(*best) };
    }
    let mut edits: Vec<Edit> = sorts.into_iter().map(|(name, sort)| Edit::SetSort { name, sort: Some(sort) }).collect();
    if !listed.is_empty() {
        edits.extend(list_moves(scene, world, request, &listed, choice.reader)?);
    }
    Some(edits)
}

/// The task or entity to give a new sort, and that sort, so that `own` runs on the other side of `other`.
fn new_sort(scene: &Scene, own: &Call, other: &Call, calls: &[Call], choice: MoveChoice) -> Option<(Name, i32)> {
    let (own, other) = (placing(own, other, calls), placing(other, own, calls));
    let beside = if choice.reader { other.sort.checked_add(1) } else { other.sort.checked_sub(1) }?;
    match (own.builtin(), choice.means) {
        (Some(builtin), Means::UsualSort) => Some((own.task.name.clone(), builtin.sort())),
        (Some(_), Means::Builtin) | (None, _) if own.hook != Hook::Destroy => Some((own.task.name.clone(), beside)),
        (Some(Builtin::EntityUpdate), _) => Some((declared_name(scene, own.entity.as_ref()?), beside)),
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
    let real = |node: u32| if move_readers { node } else { !node };
    let order = delayed_order(actors.keys().map(|position| real(*position)), &edges)?;

    // Group the entities that must move with the entity that stays and that they go right beside.
    let mut groups: Vec<(u32, Vec<u32>)> = Vec::new();
    for node in order {
        match groups.last_mut() {
            Some((stays, moved)) if node < *stays => moved.push(real(node)),
            _ => groups.push((node, Vec::new())),
        }
    }
    let moved: BTreeSet<u32> = groups.iter().flat_map(|(_, moved)| moved.iter().copied()).collect();
    let edit = |(stays, mut group): (u32, Vec<u32>)| {
        let anchor = actors[&real(stays)];
        // In a scene, whatever is declared comes before whatever is spawned.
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
    let mut waits: BTreeMap<u32, usize> = nodes.map(|node| (node, 0)).collect();
    for (_, to) in edges {
        *waits.entry(*to).or_default() += 1;
    }
    let mut ready: BinaryHeap<Reverse<u32>> =
        waits.iter().filter(|(_, waits)| **waits == 0).map(|(node, _)| Reverse(*node)).collect();
    let mut order = Vec::new();
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for (_, to) in edges.range((node, 0)..=(node, u32::MAX)) {
            let waits = waits.get_mut(to)?;
            *waits -= 1;
            if *waits == 0 {
                ready.push(Reverse(*to));
            }
        }
    }
    (order.len() == waits.len()).then_some(order)
}

/// The name of the first entity after `anchor` and its copies that is not being moved. `None` means the end of the
/// list, which is also the result after the last entity that the scene declares.
fn next_in_list(scene: &Scene, world: &World, anchor: &Actor, moved: &BTreeSet<u32>) -> Option<Name> {
    let own = declared_name(scene, anchor);
    let after = world
        .ids()
        .skip_while(|id| *id != anchor.id)
        .filter(|id| world.list_position(*id).is_some_and(|at| !moved.contains(&at)));
    let next = after.filter_map(|id| Some(declared_name(scene, &world.actor(id)?))).find(|name| *name != own)?;
    (scene.declares(&next) == scene.declares(&own)).then_some(next)
}

/// Whether `new` makes `old` needless, because both set the sort of the same task or entity.
pub fn replaces(new: &Edit, old: &Edit) -> bool {
    matches!((new, old), (Edit::SetSort { name: a, .. }, Edit::SetSort { name: b, .. }) if a == b)
}

/// How much of a scene the edits touch.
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
