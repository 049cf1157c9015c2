//! Where a dragged tab lands. `egui_tiles` picks the nearest centre of any half of any tile, which at the edge of a wide
//! panel is in its neighbour; here it is always the group under the pointer.

use egui::{Pos2, Rect};
use egui_tiles::{Container, LinearDir, Tile, TileId, Tree};

use crate::editor::model::Pane;

pub const TAB_BAR: f32 = 25.0;

pub struct Landing {
    group: TileId,
    /// Beside the group, and whether after it; or else among its tabs.
    side: Option<(LinearDir, bool)>,
    pub rect: Rect,
}

/// The groups of tabs, and where they were last drawn.
pub fn groups(tree: &Tree<Pane>) -> impl Iterator<Item = (TileId, Rect)> {
    let groups = tree.tiles.iter().filter(|(_, tile)| matches!(tile, Tile::Container(Container::Tabs(_))));
    groups.map(|(id, _)| (*id, tree.tiles.rect(*id).unwrap_or(Rect::ZERO)))
}

impl Landing {
    /// `None` in a tab's own bar, where it is only put in order.
    pub fn at(tree: &Tree<Pane>, dragged: TileId, pointer: Pos2) -> Option<Self> {
        /// The share of a group, from each edge, that means beside it.
        const EDGE: f32 = 0.25;
        let distance = |(_, rect): &(TileId, Rect)| rect.distance_sq_to_pos(pointer);
        let (group, rect) = groups(tree).min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        if pointer.y < rect.top() + TAB_BAR {
            return (tree.tiles.parent_of(dragged) != Some(group)).then_some(Self { group, side: None, rect });
        }
        let within = (pointer - rect.min) / rect.size();
        let ((left, right), (top, bottom)) =
            (rect.split_left_right_at_fraction(0.5), rect.split_top_bottom_at_fraction(0.5));
        let sides = [
            (within.x, Some((LinearDir::Horizontal, false)), left),
            (1.0 - within.x, Some((LinearDir::Horizontal, true)), right),
            (within.y, Some((LinearDir::Vertical, false)), top),
            (1.0 - within.y, Some((LinearDir::Vertical, true)), bottom),
            (EDGE, None, rect),
        ];
        sides.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, side, rect)| Self { group, side, rect })
    }

    pub fn take(&self, tree: &mut Tree<Pane>, dragged: TileId) -> Option<()> {
        let tiles = &mut tree.tiles;
        let parent = tiles.parent_of(dragged).filter(|_| dragged != self.group)?;
        // A whole group that is dropped among tabs gives them its own.
        let tabs = tiles.get_container(dragged).map_or(vec![dragged], Container::children_vec);
        if let Tile::Container(parent) = tiles.get_mut(parent)? {
            parent.remove_child(dragged);
        }
        if let Some((direction, is_after)) = self.side {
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
