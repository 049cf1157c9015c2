//! Decides where a dragged tab is docked, for `dock`. `egui_tiles` would pick the nearest centre of any half of any
//! tile, which at the edge of a wide panel lies in its neighbour. Here the target is always the group under the
//! pointer.

use egui::{Pos2, Rect};
use egui_tiles::{Container, LinearDir, Tile, TileId, Tree};

use crate::editor::model::Pane;

/// The height of a tab bar, in points.
pub const TAB_BAR: f32 = 25.0;

/// The place where a dragged tab would be docked.
pub struct DropTarget {
    group: TileId,
    /// The direction in which to split the group, and whether the tab goes after it. With `None` it joins the group's
    /// tabs.
    side: Option<(LinearDir, bool)>,
    /// The area to highlight during the drag.
    pub rect: Rect,
}

/// The groups of tabs, and where they were last drawn.
pub fn groups(tree: &Tree<Pane>) -> impl Iterator<Item = (TileId, Rect)> {
    let groups = tree.tiles.iter().filter(|(_, tile)| matches!(tile, Tile::Container(Container::Tabs(_))));
    groups.map(|(id, _)| (*id, tree.tiles.rect(*id).unwrap_or(Rect::ZERO)))
}

impl DropTarget {
    /// The target for a drop at `pointer`. It is `None` over the tab's own bar, where `egui_tiles` reorders the tabs.
    pub fn at(tree: &Tree<Pane>, dragged: TileId, pointer: Pos2) -> Option<Self> {
        /// A drop within this fraction of a group's size from an edge docks beside the group.
        const EDGE: f32 = 0.25;
        let distance = |(_, rect): &(TileId, Rect)| rect.distance_sq_to_pos(pointer);
        let (group, rect) = groups(tree).min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        if pointer.y < rect.top() + TAB_BAR {
            return (tree.tiles.parent_of(dragged) != Some(group)).then_some(Self { group, side: None, rect });
        }
        let within = (pointer - rect.min) / rect.size();
        let (left, right) = rect.split_left_right_at_fraction(0.5);
        let (top, bottom) = rect.split_top_bottom_at_fraction(0.5);
        // The nearest edge wins. The last entry stands for the middle, and wins if every edge is further than `EDGE`.
        let sides = [
            (within.x, Some((LinearDir::Horizontal, false)), left),
            (1.0 - within.x, Some((LinearDir::Horizontal, true)), right),
            (within.y, Some((LinearDir::Vertical, false)), top),
            (1.0 - within.y, Some((LinearDir::Vertical, true)), bottom),
            (EDGE, None, rect),
        ];
        sides.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, side, rect)| Self { group, side, rect })
    }

    /// Moves the tile `dragged` to this place. Returns `None` if it cannot be moved there.
    pub fn move_here(&self, tree: &mut Tree<Pane>, dragged: TileId) -> Option<()> {
        let tiles = &mut tree.tiles;
        let parent = tiles.parent_of(dragged).filter(|_| dragged != self.group)?;
        // When a whole group is dropped on another, its tabs are moved and the group itself is removed.
        let tabs = tiles.get_container(dragged).map_or(vec![dragged], Container::children_vec);
        if let Tile::Container(parent) = tiles.get_mut(parent)? {
            parent.remove_child(dragged);
        }
        if let Some((direction, is_after)) = self.side {
            // The new split takes over the group's id, and with it the group's place and size in its parent.
            let group = tiles.remove(self.group)?;
            let group = tiles.insert_new(group);
            let children = if is_after { vec![group, dragged] } else { vec![dragged, group] };
            tiles.insert(self.group, Tile::Container(Container::new_linear(direction, children)));
        } else {
            if tabs != [dragged] {
                tiles.remove(dragged);
            }
            if let Tile::Container(Container::Tabs(group)) = tiles.get_mut(self.group)? {
                group.active = tabs.first().copied();
                group.children.extend(tabs);
            }
        }
        Some(())
    }
}
