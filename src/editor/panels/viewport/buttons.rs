//! Draws the row of buttons under the viewport, where they cannot cover the game. Those at the right choose what to
//! look at. Those at the left are for playing, and for the *ghost*: a second run of the game, such as one at another
//! frame rate, which is drawn over the first to compare them.

use egui::{Align, Layout, Rect, Ui, UiBuilder};

use super::draw_list::DrawList;
use super::marks::is_of_the_selection;
use super::view_control::ViewMode;
use super::{ViewportState, renderer, shapes};
use crate::debugger::{Command, GhostKind};
use crate::editor::panels::AppContext;
use crate::editor::panels::game_input::{self, GameInput};
use crate::editor::ui::{Palette, theme};

impl ViewportState {
    pub(super) fn buttons(
        &mut self,
        ui: &mut Ui,
        rect: Rect,
        app: &mut AppContext,
        list: &DrawList,
        game_input: &mut GameInput,
    ) {
        let colors = Palette::of(ui);
        let mut child_ui = |name: &str, rect: Rect, layout: Layout| {
            let mut ui = ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect).layout(layout));
            ui.shrink_clip_rect(rect.expand(1.0));
            ui.style_mut().override_font_id = Some(theme::SMALL);
            ui.spacing_mut().item_spacing.x = 4.0;
            ui
        };
        // This draws a button that is highlighted if `on`, and returns whether it was clicked.
        let toggle = |ui: &mut Ui, on: bool, label: &str, help: &str| {
            ui.add(egui::Button::new(label).selected(on)).on_hover_text(help).clicked()
        };
        let ui = &mut child_ui("view", rect, Layout::right_to_left(Align::Center));
        if !app.document.scene().about.text.is_empty() {
            self.hides_about ^= toggle(ui, !self.hides_about, "About", "What the scene says of itself");
        }
        let has_camera = list.perspective.is_some() || shapes::camera(&list.drawing).is_some();
        let mode = if self.control.mode == ViewMode::Game && !has_camera { ViewMode::Fit } else { self.control.mode };
        if toggle(ui, mode == ViewMode::Fit, "Fit", "Show all that is drawn") {
            self.control.set_mode(ViewMode::Fit);
        }
        if has_camera && toggle(ui, mode == ViewMode::Game, "Camera", "Look through the game's camera") {
            self.control.set_mode(if mode == ViewMode::Game { ViewMode::Fit } else { ViewMode::Game });
        }
        let follows = mode == ViewMode::Following;
        // In 3D, a selection behind the camera has no extent on the screen, but can still be followed.
        let has_3d_selection = list.perspective.and(app.focus.selected.as_ref()).is_some();
        ui.add_enabled_ui(follows || has_3d_selection || list.extent(is_of_the_selection(app)).is_some(), |ui| {
            if toggle(ui, follows, "Follow", "Keep the selection in the middle") {
                self.control.set_mode(if follows { ViewMode::Free } else { ViewMode::Following });
            }
            self.control.wants_focus |= toggle(ui, false, "Focus", "Look closely at the selection");
        });
        // Only an engine such as Bevy sends a picture (sprites and meshes). Other games send simple shapes.
        let picture = app.snapshot.viewport.picture.as_ref();
        if picture.is_some_and(renderer::has_models) {
            let help = "Show a dot for each entity that has a place and draws nothing";
            self.renderer.shows_origins ^= toggle(ui, self.renderer.shows_origins, "Origins", help);
        }
        if app.snapshot.position.moment.is_inside_a_frame() && picture.is_none() {
            let help = "Draw the state as it stands in the middle of this frame, and not what render last saw";
            self.half_updated ^= toggle(ui, self.half_updated, "Half-updated", help);
        }

        let free = rect.with_max_x((ui.min_rect().left() - 6.0).max(rect.left()));
        let ui = &mut child_ui("play", free, Layout::left_to_right(Align::Center));
        if let Some(ghost) = app.ghost() {
            let (text, color) = match ghost.kind {
                GhostKind::Preview => ("Ghost: the other order  ×".into(), colors.green),
                GhostKind::Pace => (format!("Ghost: {}  ×", ghost.label), colors.purple),
                GhostKind::WhatIf => ("Ghost: before the change  ×".into(), colors.purple),
            };
            if ui.button(egui::RichText::new(text).color(color)).accessible_name("Drop the ghost").clicked() {
                app.drop_ghost();
            }
            if app.snapshot.status.has_a_window {
                let help = "Have the game's own window show the ghost, and not the real run";
                self.plays_the_ghost ^= toggle(ui, self.plays_the_ghost, "In the window", help);
            }
        } else {
            self.plays_the_ghost = false;
        }

        if app.is_in_the_past() && app.snapshot.status.can_be_rewritten {
            let help = "Recorded frames and input follow. This forgets them, so that you can play on from here";
            if toggle(ui, false, "Take over from here", help) {
                app.send(Command::DropFuture);
            }
        } else if !app.document.is_attached {
            game_input.show(ui, app);
            if game_input::is_playing(ui, app) {
                let what = if game_input.uses_mouse(app) { "Keys and clicks" } else { "Keys" };
                let hint = egui::RichText::new(format!("{what} go to the game. Escape frees them."));
                ui.add(egui::Label::new(hint.color(colors.blue)).truncate());
            }
        }
    }
}
