//! Arranges the editor's entity list as a tree, for an engine whose entities have parents, such as Bevy. Such a world
//! is full of entities that the user never made, so the game's own come first. Resources, the engine's entities and
//! crowds of one *kind* (type) are folded under headings, as in "Wall 20".

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::engine::{Ownership, Relation};
use crate::value::{EntityId, Name};

/// With more siblings of one kind than this, they are folded under one heading.
const CROWD: usize = 8;

/// One line of the tree.
#[derive(Debug, PartialEq)]
pub struct TreeLine {
    /// The entity, or an id that stands for the heading.
    pub id: EntityId,
    /// For a heading: its words, and how many entities it has.
    pub heading: Option<(Name, usize)>,
    pub depth: usize,
    /// Whether it is unfolded, or `None` if it has nothing under it.
    pub is_open: Option<bool>,
}

struct TreeNode {
    id: EntityId,
    heading: Option<(Name, usize)>,
    children: Vec<TreeNode>,
    /// Whether it or anything under it is the game's own.
    is_the_games: bool,
    starts_open: bool,
}

impl TreeNode {
    fn heading(words: &str, parent: Option<EntityId>, children: Vec<Self>, count: usize) -> Self {
        // A heading gets an id from a made-up name, so that the editor can remember whether it is folded.
        let id = EntityId::declared(&format!("{words} under {parent:?}"));
        let is_the_games = children.iter().any(|child| child.is_the_games);
        Self { id, heading: Some((words.into(), count)), children, is_the_games, starts_open: false }
    }

    /// Adds the ancestors of `sought`, from its parent up to this node, each with whether it starts open. Returns
    /// whether `sought` is this node or under it.
    fn path_to(&self, sought: EntityId, path: &mut Vec<(EntityId, bool)>) -> bool {
        let is_below = self.children.iter().any(|child| child.path_to(sought, path));
        path.extend(is_below.then_some((self.id, self.starts_open)));
        is_below || self.id == sought
    }

    fn add_lines(&self, depth: usize, toggled: &BTreeSet<EntityId>, lines: &mut Vec<TreeLine>) {
        let is_open = (!self.children.is_empty()).then(|| self.starts_open != toggled.contains(&self.id));
        lines.push(TreeLine { id: self.id, heading: self.heading.clone(), depth, is_open });
        if is_open == Some(true) {
            self.children.iter().for_each(|child| child.add_lines(depth + 1, toggled, lines));
        }
    }
}

/// Each entity's children, in the order of the list. The roots are under `None`.
fn children_of(relations: &[Relation]) -> FxHashMap<Option<EntityId>, Vec<&Relation>> {
    let mut children = FxHashMap::<Option<EntityId>, Vec<&Relation>>::default();
    for relation in relations {
        children.entry(relation.parent).or_default().push(relation);
    }
    children
}

/// The entities under `id`, at any depth.
pub fn descendants(relations: &[Relation], id: EntityId) -> BTreeSet<EntityId> {
    let children = children_of(relations);
    let mut found = BTreeSet::new();
    let mut unvisited = vec![id];
    while let Some(parent) = unvisited.pop() {
        let ids = children.get(&Some(parent)).into_iter().flatten().map(|child| child.id);
        unvisited.extend(ids.filter(|child| found.insert(*child)));
    }
    found
}

/// Makes the nodes of some siblings, with the game's own first.
fn nodes(siblings: &[&Relation], children: &FxHashMap<Option<EntityId>, Vec<&Relation>>) -> Vec<TreeNode> {
    let node = |relation: &&Relation| {
        let children = children.get(&Some(relation.id)).map(|below| nodes(below, children)).unwrap_or_default();
        let holds_the_games = children.iter().any(|child| child.is_the_games);
        let is_the_games = holds_the_games || relation.ownership == Ownership::Game;
        TreeNode { id: relation.id, heading: None, children, is_the_games, starts_open: holds_the_games }
    };
    let mut all = Vec::new();
    for of_a_kind in siblings.chunk_by(|a, b| a.kind == b.kind) {
        let group: Vec<TreeNode> = of_a_kind.iter().map(node).collect();
        if group.len() > CROWD {
            all.push(TreeNode::heading(&of_a_kind[0].kind, of_a_kind[0].parent, group, of_a_kind.len()));
        } else {
            all.extend(group);
        }
    }
    all.sort_by_key(|node| !node.is_the_games);
    all
}

pub struct EntityTree(Vec<TreeNode>);

impl EntityTree {
    pub fn of(relations: &[Relation]) -> Self {
        let children = children_of(relations);
        let (resources, entities): (Vec<&Relation>, Vec<&Relation>) =
            children.get(&None).into_iter().flatten().partition(|root| root.ownership == Ownership::Resource);
        let (mut roots, of_the_engine): (Vec<TreeNode>, Vec<TreeNode>) =
            nodes(&entities, &children).into_iter().partition(|root| root.is_the_games);
        for (words, under) in [("Resources", nodes(&resources, &children)), ("The engine's", of_the_engine)] {
            let count = under.iter().map(|node| node.heading.as_ref().map_or(1, |(_, count)| *count)).sum();
            roots.extend((count > 0).then(|| TreeNode::heading(words, None, under, count)));
        }
        Self(roots)
    }

    /// The lines that show. `toggled` has the nodes that the user has switched from their default of open or folded.
    pub fn lines(&self, toggled: &BTreeSet<EntityId>) -> Vec<TreeLine> {
        let mut lines = Vec::new();
        self.0.iter().for_each(|root| root.add_lines(0, toggled, &mut lines));
        lines
    }

    /// The folded nodes that hide `sought`.
    pub fn hiding(&self, sought: EntityId, toggled: &BTreeSet<EntityId>) -> Vec<EntityId> {
        let mut path = Vec::new();
        self.0.iter().any(|root| root.path_to(sought, &mut path));
        path.into_iter().filter(|(id, starts_open)| *starts_open == toggled.contains(id)).map(|(id, _)| id).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level() -> Vec<Relation> {
        let relation = |name: &str, kind: &str, parent: Option<&str>, ownership| Relation {
            id: EntityId::declared(name),
            kind: kind.into(),
            parent: parent.map(EntityId::declared),
            ownership,
        };
        let mut all = vec![
            relation("light", "Ambient", None, Ownership::Engine),
            relation("bone", "Bone", Some("player"), Ownership::Engine),
            relation("level", "Level", None, Ownership::Engine),
            relation("player", "Player", Some("level"), Ownership::Game),
            relation("score", "Score", None, Ownership::Resource),
        ];
        all.extend((0..20).map(|nth| relation(&format!("wall{nth}"), "Wall", Some("level"), Ownership::Game)));
        all
    }

    fn text(tree: &EntityTree, toggled: &[EntityId]) -> String {
        let words = |line: TreeLine| {
            let name = ["light", "bone", "level", "player"].into_iter().find(|own| EntityId::declared(own) == line.id);
            let name = line.heading.map_or(name.unwrap_or("?").into(), |(words, count)| format!("{words} {count}"));
            format!("{}{name}", "-".repeat(line.depth))
        };
        tree.lines(&toggled.iter().copied().collect()).into_iter().map(words).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn the_games_own_come_first_and_the_rest_is_folded() {
        assert_eq!(text(&EntityTree::of(&level()), &[]), "level, -player, -Wall 20, Resources 1, The engine's 1");
    }

    #[test]
    fn toggling_what_hides_an_entity_shows_it() {
        let tree = EntityTree::of(&level());
        let hiding = tree.hiding(EntityId::declared("bone"), &BTreeSet::new());
        assert_eq!(text(&tree, &hiding), "level, -player, --bone, -Wall 20, Resources 1, The engine's 1");
        assert_eq!(descendants(&level(), EntityId::declared("level")).len(), 22);
    }
}
