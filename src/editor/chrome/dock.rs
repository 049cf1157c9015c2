//! The docked panels: their tabs, and which of them is drawn where.

use egui::{Color32, Stroke, Ui, UiBuilder, Visuals, WidgetText, vec2};
use egui_tiles::{Behavior, ResizeState, SimplificationOptions, TabState, Tile, TileId, Tiles, Tree, UiResponse};

use crate::editor::model::Pane;
use crate::editor::panels::{AppContext, Panels};
use crate::editor::ui::{Palette, widgets};

struct Dock<'a, 'b> {
    panels: &'a mut Panels,
    app: &'a mut AppContext<'b>,
    colors: &'static Palette,
    closed: Option<TileId>,
}

pub fn show(ui: &mut Ui, tree: &mut Tree<Pane>, panels: &mut Panels, app: &mut AppContext) {
    if tree.is_empty() {
        return widgets::placeholder(ui, "Every panel is closed. The View menu opens them again.");
    }
    let mut dock = Dock { panels, app, colors: Palette::of(ui), closed: None };
    tree.ui(&mut dock, ui);
    if let Some(tile) = dock.closed {
        tree.remove_recursively(tile);
    }
}

/// Brings a panel to the front. One that is closed opens among the tabs of the largest group.
pub fn reveal(tree: &mut Tree<Pane>, pane: Pane) {
    if tree.tiles.find_pane(&pane).is_none() {
        let area = |id: TileId| tree.tiles.rect(id).map_or(0.0, |rect| rect.area());
        let groups = tree.tiles.iter().filter(|(_, tile)| tile.kind() == Some(egui_tiles::ContainerKind::Tabs));
        let Some(largest) = groups.map(|(id, _)| *id).max_by(|a, b| area(*a).total_cmp(&area(*b))) else {
            *tree = Tree::new_tabs(tree.id(), vec![pane]);
            return;
        };
        let id = tree.tiles.insert_pane(pane);
        if let Some(Tile::Container(group)) = tree.tiles.get_mut(largest) {
            group.add_child(id);
        }
    }
    tree.make_active(|_, tile| matches!(tile, Tile::Pane(own) if *own == pane));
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
            Pane::Entities => self.app.snapshot.entities.living,
            Pane::Findings => self.app.snapshot.findings.list.len(),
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
        25.0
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

    fn drag_preview_stroke(&self, _: &Visuals) -> Stroke {
        Stroke::new(1.0, self.colors.blue)
    }

    fn drag_preview_color(&self, _: &Visuals) -> Color32 {
        self.colors.blue.gamma_multiply(0.25)
    }
}
