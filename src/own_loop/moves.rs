//! The edits that put writers before their readers: new sorts for tasks, and moves in the entity list.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::order::placing;
use crate::scene::{Edit, Scene};
use crate::sim::{Builtin, World};
use crate::subject::{Actor, Call, Hook, Reordering};
use crate::value::Name;

/// Which of the two moves, and by what means.
#[derive(Clone, Copy, PartialEq)]
struct MovedCaller {
    reader: bool,
    means: Means,
}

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

impl MovedCaller {
    const MEANS: [Means; 4] = [Means::UsualSort, Means::Plain, Means::OwnTask, Means::Builtin];

    fn way(self) -> u8 {
        2 * self.means as u8 + u8::from(self.reader)
    }

    /// What the first move leaves behind is moved without the frame's own tasks, which are the frame of reference.
    fn of(request: &Reordering) -> Self {
        let means = Self::MEANS[usize::from(request.way / 2)];
        let is_kept = request.so_far.edits.is_empty() || means == Means::OwnTask;
        Self { reader: request.way % 2 == 1, means: if is_kept { means } else { Means::Plain } }
    }
}

pub fn ways(reader: &Call, writer: &Call, calls: &[Call]) -> Vec<u8> {
    let (mut movers, in_list) = (Vec::new(), reader.shares_a_list(writer));
    for (is_reader, placed) in [(true, placing(reader, writer, calls)), (false, placing(writer, reader, calls))] {
        let builtin = placed.builtin().filter(|_| !in_list);
        let applies = |means: &Means| match means {
            Means::UsualSort => builtin.is_some_and(|builtin| builtin.sort() != placed.sort),
            Means::Plain => builtin.is_none(),
            Means::OwnTask => placed.builtin() == Some(Builtin::EntityUpdate),
            Means::Builtin => builtin.is_some(),
        };
        movers.extend(
            MovedCaller::MEANS.into_iter().filter(applies).map(|means| MovedCaller { reader: is_reader, means }),
        );
    }
    // In the list, "just before the reader" holds whoever else is alive; so there the writer moves by choice.
    movers.sort_by_key(|mover| (mover.means, in_list && mover.means == Means::Plain && mover.reader));
    movers.into_iter().map(MovedCaller::way).collect()
}

/// The scene's name for an entity: for one of the copies that a `count` makes, that of them all.
fn declared_name(scene: &Scene, actor: &Actor) -> Name {
    let copied = |base: &&str| {
        scene.setup.entities.iter().any(|spec| spec.name == *base && spec.count > 1 && spec.kind == actor.kind)
    };
    actor.name.rsplit_once('#').map(|(base, _)| base).filter(copied).map_or_else(|| actor.name.clone(), Name::from)
}

/// One round of moves. `world` is before the frame, with the earlier rounds made.
pub fn edits(scene: &Scene, world: &World, request: &Reordering) -> Option<Vec<Edit>> {
    let (calls, mover) = (request.calls, MovedCaller::of(request));
    let by_list = |(reader, writer): &(usize, usize)| {
        mover.means == Means::Plain && calls[*reader].shares_a_list(&calls[*writer])
    };
    let (listed, sorted): (Vec<_>, Vec<_>) = request.late.iter().copied().partition(by_list);
    let mut sorts: BTreeMap<Name, i32> = BTreeMap::new();
    for (reader, writer) in sorted {
        let (own, other) = if mover.reader { (reader, writer) } else { (writer, reader) };
        let (name, sort) = new_sort(scene, &calls[own], &calls[other], calls, mover)?;
        let best = sorts.entry(name).or_insert(sort);
        *best = if mover.reader { sort.max(*best) } else { sort.min(*best) };
    }
    let mut edits: Vec<Edit> = sorts.into_iter().map(|(name, sort)| Edit::SetSort { name, sort: Some(sort) }).collect();
    if !listed.is_empty() {
        edits.extend(list_moves(scene, world, request, &listed, mover.reader)?);
    }
    Some(edits)
}

fn new_sort(scene: &Scene, own: &Call, other: &Call, calls: &[Call], mover: MovedCaller) -> Option<(Name, i32)> {
    let (own, other) = (placing(own, other, calls), placing(other, own, calls));
    let beside = if mover.reader { other.sort.checked_add(1) } else { other.sort.checked_sub(1) }?;
    match (own.builtin(), mover.means) {
        (Some(builtin), Means::UsualSort) => Some((own.task.name.clone(), builtin.sort())),
        (Some(_), Means::Builtin) | (None, _) if own.hook != Hook::Destroy => Some((own.task.name.clone(), beside)),
        (Some(Builtin::EntityUpdate), _) => Some((declared_name(scene, own.entity.as_ref()?), beside)),
        _ => None,
    }
}

/// Reorders the entities concerned so that the offending reads follow their writes, and the fresh ones still do.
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
        // Moving writers earlier is moving readers later in a mirror.
        edges.insert(if move_readers { (writer, reader) } else { (!reader, !writer) });
    }
    let real = |node: u32| if move_readers { node } else { !node };
    let order = delayed_order(actors.keys().map(|position| real(*position)), &edges)?;

    // Each entity that has fallen behind a later one goes right beside the last that stays.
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
        group.iter().all(|position| is_declared(actors[position]) == is_declared(anchor)).then_some(())?;
        let before =
            if move_readers { next_in_list(scene, world, anchor, &moved) } else { Some(declared_name(scene, anchor)) };
        if !move_readers {
            group.reverse();
        }
        let within_copies =
            group.iter().any(|position| declared_name(scene, actors[position]) == declared_name(scene, anchor));
        (!within_copies).then_some(())?;
        let mut names: Vec<Name> = group.iter().map(|position| declared_name(scene, actors[position])).collect();
        names.dedup();
        Some(Edit::Move { names, before })
    };
    groups.into_iter().filter(|(_, moved)| !moved.is_empty()).map(edit).collect()
}

/// The nodes in their own order, but each held back until those that it must follow have gone. `None` for a cycle.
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
            ready.extend((*waits == 0).then_some(Reverse(*to)));
        }
    }
    (order.len() == waits.len()).then_some(order)
}

/// What follows `anchor` and its copies. After the last declared entity, that is the end of the list.
fn next_in_list(scene: &Scene, world: &World, anchor: &Actor, moved: &BTreeSet<u32>) -> Option<Name> {
    let own = declared_name(scene, anchor);
    let after = world
        .ids()
        .skip_while(|id| *id != anchor.id)
        .filter(|id| world.list_position(*id).is_some_and(|at| !moved.contains(&at)));
    let next = after.filter_map(|id| Some(declared_name(scene, &world.actor(id)?))).find(|name| *name != own)?;
    (scene.declares(&next) == scene.declares(&own)).then_some(next)
}

pub fn replaces(new: &Edit, old: &Edit) -> bool {
    matches!((new, old), (Edit::SetSort { name: a, .. }, Edit::SetSort { name: b, .. }) if a == b)
}

/// How much of a scene the edits touch. Moving a built-in task from its usual place counts for a lot.
pub fn size(edits: &[Edit]) -> usize {
    let size = |edit: &Edit| match edit {
        Edit::Move { names, .. } => names.len(),
        Edit::SetSort { name, sort } if Builtin::named(name).is_some_and(|builtin| Some(builtin.sort()) != *sort) => 4,
        _ => 1,
    };
    edits.iter().map(size).sum()
}

pub fn sentence(edits: &[Edit], world: &World) -> String {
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
