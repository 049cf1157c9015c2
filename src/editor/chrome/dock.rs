//! Draws the docked panels and their tabs with `egui_tiles`, in the central area of the window. It also tells the
//! editor where banners and notices can go without covering much.

use egui::{Color32, Rect, Stroke, Ui, UiBuilder, Visuals, WidgetText, vec2};
use egui_tiles::{Behavior, ResizeState, SimplificationOptions, TabState, Tile, TileId, Tiles, Tree, UiResponse};

use super::drop_target::{DropTarget, TAB_BAR, groups};
use crate::editor::model::Pane;
use crate::editor::panels::{AppContext, Panels};
use crate::editor::ui::{Palette, widgets};

/// What `egui_tiles` calls back into during one UI frame, to draw panels and style tabs.
struct Dock<'a, 'b> {
    panels: &'a mut Panels,
    app: &'a mut AppContext<'b>,
    colors: &'static Palette,
    /// The tab that the user has just closed.
    closed: Option<TileId>,
    /// The area to highlight for the tab that is being dragged.
    landing: Option<Rect>,
}

/// Draws every visible panel. `egui_tiles` often docks a dropped tab in a neighbour of the panel under the pointer, so
/// its move is reverted and the tab is placed where `DropTarget` says.
pub fn show(ui: &mut Ui, tree: &mut Tree<Pane>, panels: &mut Panels, app: &mut AppContext) {
    if tree.is_empty() {
        return widgets::placeholder(ui, "Every panel is closed. The View menu opens them again.");
    }
    let (pointer, is_released) = ui.input(|input| (input.pointer.interact_pos(), input.pointer.any_released()));
    let drag = tree.dragged_id(ui).zip(pointer).and_then(|(tile, at)| Some((tile, DropTarget::at(tree, tile, at)?)));
    let before_the_drop = (drag.is_some() && is_released).then(|| tree.clone());
    let landing = drag.as_ref().map(|(_, target)| target.rect);
    let mut dock = Dock { panels, app, colors: Palette::of(ui), closed: None, landing };
    tree.ui(&mut dock, ui);
    if let Some(((tile, target), before)) = drag.zip(before_the_drop) {
        *tree = before;
        target.move_here(tree, tile);
    }
    if let Some(tile) = dock.closed {
        tree.remove_recursively(tile);
    }
}

fn largest_group(tree: &Tree<Pane>) -> Option<(TileId, Rect)> {
    groups(tree).max_by(|a, b| a.1.area().total_cmp(&b.1.area()))
}

/// The y coordinate that banners and notices stay above: the top of the timeline if it is in the lower half of the
/// `window`, or else the window's bottom.
pub fn floor(tree: &Tree<Pane>, window: Rect) -> f32 {
    let timeline = tree.tiles.find_pane(&Pane::Timeline).and_then(|id| tree.tiles.rect(id));
    timeline.filter(|rect| rect.top() > window.center().y).map_or(window.bottom(), |rect| rect.top() - TAB_BAR)
}

/// The bottom right corner for notices, where they cover least: low in the largest panel, above any row of buttons.
pub fn quiet_corner(tree: &Tree<Pane>, window: Rect) -> egui::Pos2 {
    let rect = largest_group(tree).map_or(window, |(_, rect)| rect);
    egui::pos2(rect.right() - 12.0, rect.bottom().min(floor(tree, window)) - 34.0)
}

/// Brings a panel to the front. One that is closed opens among the tabs of the largest group.
pub fn reveal(tree: &mut Tree<Pane>, pane: Pane) {
    if tree.tiles.find_pane(&pane).is_none() {
        let Some((largest, _)) = largest_group(tree) else {
            *tree = Tree::new_tabs(tree.id(), vec![pane]);
            return;
        };
        let id = tree.tiles.insert_pane(pane);
        if let Some(Tile::Container(group)) = tree.tiles.get_mut(largest) {
            group.add_child(id);
        }
    }
    tree.make_active(|_, tile| matches!(tile, Tile::Pane(shown) if *shown == pane));
}

impl Behavior<Pane> for Dock<'_, '_> {
    fn pane_ui(&mut self, ui: &mut Ui, _: TileId, pane: &mut Pane) -> UiResponse {
        let rect = ui.max_rect();
        ui.painter().rect_filled(rect, 0, self.colors.panel);
        ui.painter().hline(rect.x_range(), rect.top() + 0.5, Stroke::new(1.0, self.colors.line));
        let margin = if *pane == Pane::Viewport { vec2(0.0, 0.0) } else { vec2(7.0, 5.0) };
        let builder = UiBuilder::new().scope_id(egui::Id::unique(pane.title())).max_rect(rect.shrink2(margin));
        let mut inner = ui.new_child(builder);
        inner.shrink_clip_rect(rect);
        self.panels.show(*pane, &mut inner, self.app);
        UiResponse::None
    }

    fn tab_title_for_pane(&mut self, pane: &Pane) -> WidgetText {
        let count = match pane {
            Pane::Entities => self.app.snapshot.game.entities.living,
            Pane::Findings => self.app.snapshot.panels.findings.list.len(),
            Pane::Breakpoints => self.app.options.breakpoints.len(),
            _ => 0,
        };
        if count == 0 { pane.title() } else { format!("{}  {}", pane.title(), widgets::grouped(count)) }.into()
    }

    fn on_tab_button(&mut self, _: &mut Tiles<Pane>, tile: TileId, tab: egui::Response) -> egui::Response {
        tab.context_menu(|ui| {
            if ui.button("Close panel").clicked() {
                self.closed = Some(tile);
            }
        });
        tab
    }

    fn tab_bar_trailing_ui(&mut self, tiles: &Tiles<Pane>, ui: &mut Ui, _: TileId, tabs: &egui_tiles::Tabs) {
        if let Some(pane) = tabs.active.and_then(|id| tiles.get_pane(&id)) {
            self.panels.show_beside_tab(*pane, ui, self.app);
        }
    }

    fn simplification_options(&self) -> SimplificationOptions {
        SimplificationOptions { all_panes_must_have_tabs: true, ..SimplificationOptions::default() }
    }

    fn tab_hover_cursor_icon(&self) -> egui::CursorIcon {
        egui::CursorIcon::Default
    }

    fn tab_bar_height(&self, _: &egui::Style) -> f32 {
        TAB_BAR
    }

    fn gap_width(&self, _: &egui::Style) -> f32 {
        4.0
    }

    fn min_size(&self) -> f32 {
        90.0
    }

    fn resize_stroke(&self, _: &egui::Style, state: ResizeState) -> Stroke {
        if state == ResizeState::Idle { Stroke::NONE } else { Stroke::new(2.0, self.colors.blue) }
    }

    fn tab_bar_color(&self, _: &Visuals) -> Color32 {
        self.colors.panel
    }

    fn tab_bg_color(&self, _: &Visuals, _: &Tiles<Pane>, _: TileId, state: &TabState) -> Color32 {
        if state.active { self.colors.raised } else { Color32::TRANSPARENT }
    }

    fn tab_outline_stroke(&self, _: &Visuals, _: &Tiles<Pane>, _: TileId, _: &TabState) -> Stroke {
        Stroke::NONE
    }

    fn tab_text_color(&self, _: &Visuals, _: &Tiles<Pane>, _: TileId, state: &TabState) -> Color32 {
        if state.active { self.colors.text } else { self.colors.weak }
    }

    fn paint_drag_preview(&self, _: &Visuals, painter: &egui::Painter, _: Option<Rect>, among_tabs: Rect) {
        let rect = self.landing.unwrap_or(among_tabs);
        let blue = self.colors.blue;
        painter.rect(rect, 1, blue.gamma_multiply(0.25), Stroke::new(1.0, blue), egui::StrokeKind::Inside);
    }
}
