//! A `Layout` is an arrangement of the docked panels, in the form that is saved to a RON file. It is converted to and
//! from the `egui_tiles` tree that is drawn. A few layouts are built in.

use std::path::Path;

use egui_tiles::{Container, Linear, LinearDir, Tile, TileId, Tiles, Tree};
use serde::{Deserialize, Serialize};

use super::ron_file;
use crate::error::{Error, Result};
use crate::scene::VERSION;

const BUILT_IN: [&str; 4] = [
    include_str!("../../../layouts/order_bugs.ron"),
    include_str!("../../../layouts/stepping.ron"),
    include_str!("../../../layouts/timing.ron"),
    include_str!("../../../layouts/scripting.ron"),
];

/// Identifies a panel. The variant's name is also the title of its tab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pane {
    Tasks,
    Timers,
    Entities,
    Viewport,
    Script,
    Compare,
    Log,
    Frame,
    Plots,
    Graphs,
    Inspector,
    Breakpoints,
    Findings,
    Timeline,
    Watch,
    Table,
    Cost,
}

impl Pane {
    pub const ALL: [Self; 17] = [
        Self::Tasks,
        Self::Timers,
        Self::Entities,
        Self::Viewport,
        Self::Script,
        Self::Compare,
        Self::Log,
        Self::Frame,
        Self::Plots,
        Self::Graphs,
        Self::Inspector,
        Self::Breakpoints,
        Self::Findings,
        Self::Timeline,
        Self::Watch,
        Self::Table,
        Self::Cost,
    ];

    pub fn title(self) -> String {
        format!("{self:?}")
    }
}

/// A part of a layout. The number beside each child of a row or a column is its share of the space, relative to its
/// siblings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Node {
    Row(Vec<(f32, Node)>),
    Column(Vec<(f32, Node)>),
    Tabs(Vec<Pane>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    #[serde(default)]
    version: u32,
    #[serde(default)]
    pub name: String,
    root: Node,
    /// The active tab of each group in which that is not the first tab.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    front: Vec<Pane>,
}

impl Default for Layout {
    fn default() -> Self {
        let all_as_tabs =
            Self { version: VERSION, name: String::new(), root: Node::Tabs(Pane::ALL.into()), front: Vec::new() };
        Self::built_in().next().unwrap_or(all_as_tabs)
    }
}

impl Node {
    /// Collects this node's panes into `panes`. Fails if a pane is listed twice or a share is out of range.
    fn check(&self, panes: &mut Vec<Pane>) -> Result<(), String> {
        match self {
            Self::Tabs(listed) => {
                for pane in listed {
                    if panes.contains(pane) {
                        return Err(format!("`{pane:?}` is listed twice"));
                    }
                    panes.push(*pane);
                }
            }
            Self::Row(parts) | Self::Column(parts) => {
                for (share, part) in parts {
                    if !(0.001..=1e6).contains(share) {
                        return Err(format!("a share must be from 0.001 to 1000000, not {share}"));
                    }
                    part.check(panes)?;
                }
            }
        }
        Ok(())
    }

    /// Adds this node and its children to `tiles`, and returns its id.
    fn insert(&self, tiles: &mut Tiles<Pane>) -> TileId {
        let (direction, parts) = match self {
            Self::Row(parts) => (LinearDir::Horizontal, parts),
            Self::Column(parts) => (LinearDir::Vertical, parts),
            Self::Tabs(panes) => {
                let children = panes.iter().map(|pane| tiles.insert_pane(*pane)).collect();
                return tiles.insert_tab_tile(children);
            }
        };
        // A tile that is dropped in later gets a share of 1, so the shares are scaled to have a mean of 1.
        let mean = parts.iter().map(|(share, _)| share).sum::<f32>() / parts.len() as f32;
        let mut linear = Linear::new(direction, Vec::new());
        for (share, part) in parts {
            let child = part.insert(tiles);
            linear.add_child(child);
            linear.shares.set_share(child, share / mean);
        }
        tiles.insert_container(linear)
    }

    /// Converts the tile `id` to a node, with shares in whole percent.
    fn of(tiles: &Tiles<Pane>, id: TileId) -> Self {
        let Some(Tile::Container(Container::Linear(linear))) = tiles.get(id) else {
            return Self::Tabs(panes_in(tiles, id));
        };
        let total: f32 = linear.children.iter().map(|child| linear.shares[*child]).sum();
        let percent = |child: TileId| (linear.shares[child] / total * 100.0).round().max(1.0);
        let parts = linear.children.iter().map(|child| (percent(*child), Self::of(tiles, *child))).collect();
        if linear.dir == LinearDir::Horizontal { Self::Row(parts) } else { Self::Column(parts) }
    }
}

fn panes_in(tiles: &Tiles<Pane>, id: TileId) -> Vec<Pane> {
    match tiles.get(id) {
        Some(Tile::Pane(pane)) => vec![*pane],
        Some(Tile::Container(container)) => container.children().flat_map(|child| panes_in(tiles, *child)).collect(),
        None => Vec::new(),
    }
}

impl Layout {
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.into_iter().filter_map(|text| ron_file::read_text("layout", text).ok())
    }

    /// Reads and validates a layout file. A layout without a name takes that of its file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut layout = ron_file::read::<Self>(path)?;
        let mut panes = Vec::new();
        let faulty = |message: String| Error::input(message).within(path.display());
        layout.root.check(&mut panes).map_err(faulty)?;
        if panes.is_empty() {
            return Err(faulty("it holds no panel".into()));
        }
        if layout.name.is_empty() {
            layout.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        Ok(layout)
    }

    pub fn to_tree(&self) -> Tree<Pane> {
        let mut tiles = Tiles::default();
        let root = self.root.insert(&mut tiles);
        let mut tree = Tree::new(egui::Id::unique("dock"), root, tiles);
        tree.make_active(|_, tile| matches!(tile, Tile::Pane(pane) if self.front.contains(pane)));
        tree
    }

    /// Captures the arrangement that is on screen as a layout called `name`.
    pub fn of(tree: &Tree<Pane>, name: &str) -> Self {
        let is_moved_to_front = |pane: &Pane| {
            let Some(id) = tree.tiles.find_pane(pane) else { return false };
            let parent = tree.tiles.parent_of(id).and_then(|parent| tree.tiles.get_container(parent));
            matches!(parent, Some(Container::Tabs(tabs)) if tabs.is_active(id) && tabs.children.first() != Some(&id))
        };
        let root = tree.root().map_or(Node::Tabs(Pane::ALL.into()), |root| Node::of(&tree.tiles, root));
        let front = Pane::ALL.into_iter().filter(is_moved_to_front).collect();
        Self { version: VERSION, name: name.into(), root, front }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Layout> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("mine.ron"), bytes).unwrap();
        Layout::read(&folder.path().join("mine.ron"))
    }

    #[test]
    fn every_built_in_layout_holds_every_panel_once_and_survives_the_screen_and_a_file() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(Layout::built_in().count(), BUILT_IN.len());
        for layout in Layout::built_in() {
            let mut panes = Vec::new();
            assert_eq!((layout.root.check(&mut panes), panes.len()), (Ok(()), Pane::ALL.len()));
            ron_file::write(&folder.path().join("l.ron"), &Layout::of(&layout.to_tree(), &layout.name)).unwrap();
            assert_eq!(Layout::read(&folder.path().join("l.ron")), Ok(layout));
        }
    }

    #[test]
    fn a_layout_of_format_1_still_opens() {
        let layout = read(include_bytes!("../../../tests/format1/layout.ron")).unwrap();
        assert_eq!((layout.name.as_str(), &layout.front[..]), ("Mine", &[Pane::Plots][..]));
        assert_eq!(Layout::of(&layout.to_tree(), "Mine"), layout);
    }

    #[test]
    fn ordinary_spellings_read_like_the_clean_one() {
        let clean = read(b"Layout(version: 1, root: Row([(1.0, Tabs([Tasks])), (2.0, Tabs([Log]))]))").unwrap();
        let loose = "\u{feff}(\r\nversion: 1.0, root: row([[1, tabs([tasks])], (2, Tabs([\"Log\"]),),]))";
        assert_eq!(read(loose.as_bytes()), Ok(clean));
    }

    #[test]
    fn a_faulty_layout_says_what_is_wrong() {
        let fault = |text: &str| read(text.as_bytes()).unwrap_err().to_string();
        assert!(fault("(root: Tabs([Taks]))").contains("mine.ron:1:14"));
        assert!(fault("(root: Tabs([Taks]))").contains("did you mean `Tasks`?"));
        assert!(fault("(version: 2, root: Tabs([Log]))").contains("upgrade"));
        assert!(fault("(root: Tabs([Log, Log]))").contains("twice"));
        assert!(fault("(root: Row([(NaN, Tabs([Log]))]))").contains("share"));
        assert!(fault("(root: Row([]))").contains("no panel"));
    }

    #[test]
    fn a_mutated_layout_is_refused_or_shown_and_never_panics() {
        let refused = (0..400).filter(|seed| {
            let mut bytes = BUILT_IN[0].as_bytes().to_vec();
            let [at, from] = [0, 1].map(|salt| crate::value::mix(*seed, salt) as usize % bytes.len());
            bytes[at] = bytes[from];
            read(&bytes).map(|layout| Layout::of(&layout.to_tree(), "")).is_err()
        });
        assert!((1..400).contains(&refused.count()));
    }
}
