//! The Viewport panel shows what the game drew in its `render` task, and lets the user pan, zoom, select and move
//! entities, or play. It is dark in both themes, since a game chooses its colours for one background.

use egui::{
    Align, Align2, Layout, PointerButton, Pos2, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder,
    WidgetInfo, vec2,
};

use super::context::AppContext;
use super::game_input::{self, GameInput, viewport_id};
use super::paint::{self, ViewTransform};
use super::script;
use super::selection_marks::{links, selected_extent, selection, trail};
use crate::debugger::{Command, Fault, GhostKind};
use crate::editor::ui::{DARK, Level, Palette, notices, theme, widgets};

use crate::scene::Edit;
use crate::sim::Canvas;
use crate::value::{EntityId, Name, Value};

/// The height of the row of buttons under the game.
const STRIP: f32 = 25.0;

/// How the view's centre and zoom are chosen.
#[derive(Clone, Copy, Default, PartialEq)]
enum ViewMode {
    /// Looks through the game's camera, or acts as `Fit` if there is none.
    #[default]
    Game,
    /// Fits all that has been drawn.
    Fit,
    /// Stays at the centre and scale that the user has panned and zoomed to.
    Free(Pos2, f32),
    /// Centres on the selection at this scale. The position is where the selection last was.
    Following(Pos2, f32),
}

/// A click or a drag on a shape. The owner's name and state are known only once the debugger has answered.
struct Grab {
    owner: EntityId,
    /// Where it was pressed, in the game's units. `None` for a click.
    from: Option<Pos2>,
    /// The owner's name and state at the start of the drag, once they are known and if it can be moved.
    held: Option<(Name, Value)>,
    /// Identifies the drag, so that all of it is undone as one change.
    gesture: u64,
}

#[derive(Default)]
pub struct Viewport {
    eye: ViewMode,
    /// The box around all that has been drawn. It only grows, so that a fitted view does not zoom in and out as things
    /// move.
    drawn: Option<Rect>,
    /// The frame in which `drawn` was last updated. A jump back to the start of the run resets `drawn`.
    drawn_in: u64,
    grab: Option<Grab>,
    /// The last press went to the game, so it neither selects, moves nor pans.
    game_has_mouse: bool,
    /// Whether the scene's description is hidden.
    hides_about: bool,
    /// Whether to draw the state as it is in the middle of a frame, and not what `render` last saw.
    half_updated: bool,
    /// The texture that the smallest shapes are painted into when there are very many.
    specks: Option<egui::TextureHandle>,
}

impl Viewport {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext, game_input: &mut GameInput) {
        self.about(ui, app);
        let all = ui.available_rect_before_wrap();
        let drawing = &app.snapshot.viewport.drawing;
        let (rect, strip) = all.split_top_bottom_at_y((all.bottom() - STRIP).max(all.top()));
        let response = ui.interact(rect, viewport_id(), Sense::click_and_drag());

        let camera = paint::camera(drawing);
        let lens = self.lens(rect, app, camera);
        let painter = ui.painter_at(rect);
        painter.rect_filled(rect, 0, DARK.field);
        paint::grid(&painter, lens);
        trail(&painter, lens, app);
        let selected = selection(&painter, lens, app);
        paint::drawing(&painter, lens, drawing, &mut self.specks, selected.iter().map(|(_, name, _)| *name).collect());
        if let Some(ghost) = &app.snapshot.viewport.ghost {
            let color = if ghost.kind == GhostKind::Preview { DARK.green } else { DARK.purple };
            paint::ghost(&painter, lens, &ghost.drawing, drawing, color);
        }
        let described = links(&painter, lens, app);
        response.widget_info(|| WidgetInfo {
            current_text_value: Some(described.clone()),
            ..WidgetInfo::labeled(Role::Canvas, true, "Game view")
        });
        if app.snapshot.status.is_outdated {
            let note =
                widgets::prose("Drawn before your change. Step forward to see its effect.", &theme::SMALL, DARK.amber);
            ui.place(rect.with_min_y(rect.bottom() - 20.0), egui::Label::new(note).truncate());
        }
        if let Some((frame, name, galley)) = selected {
            painter.rect_stroke(frame, 4, Stroke::new(1.0, DARK.text.gamma_multiply(0.7)), StrokeKind::Outside);
            painter.rect_filled(name.expand2(vec2(2.0, 0.0)), 3, DARK.field.gamma_multiply(0.7));
            painter.galley(name.min, galley, DARK.text);
        }
        if let Some(fault) = &app.snapshot.viewport.draw_fault {
            draw_fault(ui, rect, app, fault);
        } else if drawing.is_empty() {
            let hint = if app.snapshot.game.abilities.draws_the_picture {
                "Nothing is drawn. Give a kind a draw function, or fields x and y."
            } else {
                "No entity has a transform in this frame."
            };
            widgets::text(&painter, rect.center(), Align2::CENTER_CENTER, hint, (theme::BODY, DARK.weak), rect.width());
        }
        if ui.input(|input| input.pointer.any_pressed()) {
            self.game_has_mouse = response.contains_pointer() && game_input.takes_mouse(ui, app);
        }
        if self.game_has_mouse {
            game_input.press_mouse(ui);
        } else {
            // A drag pans only if it has grabbed nothing.
            self.point(ui, &response, lens, app);
        }
        self.steer(ui, &response, lens);
        if game_input::is_playing(ui, app) {
            response.hover_pos().inspect(|at| game_input.point_at(lens.to_world(*at)));
            painter.rect_stroke(rect, 0, Stroke::new(1.0, DARK.blue), StrokeKind::Inside);
        }
        self.buttons(ui, strip.shrink2(vec2(6.0, 2.0)), app, (lens, camera.is_some()), game_input);
        app.view.half_updated = self.half_updated;
    }

    /// Shows the scene's description above the game.
    fn about(&mut self, ui: &mut Ui, app: &AppContext) {
        let about = &app.document.scene().about.text;
        if about.is_empty() || self.hides_about {
            return;
        }
        egui::Frame::NONE.inner_margin(egui::Margin { left: 8, right: 8, top: 5, bottom: 1 }).show(ui, |ui| {
            let mut text = widgets::prose(about, &egui::FontId::proportional(12.5), Palette::of(ui).weak);
            text.wrap.max_rows = 4;
            text.wrap.overflow_character = Some('…');
            ui.add(egui::Label::new(text).wrap());
        });
    }

    /// Works out this UI frame's mapping from the game's coordinates to `screen`.
    fn lens(&mut self, screen: Rect, app: &AppContext, camera: Option<Rect>) -> ViewTransform {
        let y_sign = if app.snapshot.game.abilities.has_y_down { 1.0 } else { -1.0 };
        match (self.eye, camera) {
            (ViewMode::Free(center, scale), _) => ViewTransform { screen, center, scale, y_sign },
            (ViewMode::Following(last, scale), _) => {
                let center = selected_extent(app).map_or(last, |extent| extent.center());
                self.eye = ViewMode::Following(center, scale);
                ViewTransform { screen, center, scale, y_sign }
            }
            (ViewMode::Game, Some(camera)) => ViewTransform::fitting(screen, camera, y_sign),
            _ => {
                let frame = app.snapshot.position.moment.frame;
                if std::mem::replace(&mut self.drawn_in, frame) > frame + 30 && frame < app.document.first_frame() + 10
                {
                    self.drawn = None;
                }
                let extents = || {
                    app.snapshot.viewport.drawing.iter().map(|(_, shape)| paint::extent(shape)).filter(Rect::is_finite)
                };
                self.drawn = extents().chain(self.drawn).reduce(Rect::union);
                let drawn = self.drawn.unwrap_or(Rect::ZERO);
                let least = if drawn.size().max_elem() < 1e-3 { 12.0 } else { drawn.size().min_elem() * 0.2 };
                // A shape that is alone is given room to move in.
                let smallest = extents().map(|extent| extent.size().max_elem()).reduce(f32::min).unwrap_or(0.0);
                let size = (drawn.size() * 1.1).max(egui::Vec2::splat(least.max(smallest * 8.0)));
                // Text and names have no size in the game's units, so a margin is left for them.
                let inner = screen.shrink2(vec2(20.0, 10.0).min(screen.size() / 4.0));
                ViewTransform {
                    screen,
                    ..ViewTransform::fitting(inner, Rect::from_center_size(drawn.center(), size), y_sign)
                }
            }
        }
    }

    /// Pans and zooms, and takes the keyboard focus on a click or a drag.
    fn steer(&mut self, ui: &Ui, response: &Response, lens: ViewTransform) {
        if response.clicked() || response.drag_started() {
            response.request_focus();
        }
        let keys = egui::EventFilter { horizontal_arrows: true, vertical_arrows: true, ..egui::EventFilter::default() };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(viewport_id(), keys));
        if response.dragged()
            && self.grab.is_none()
            && !self.game_has_mouse
            && response.drag_delta() != egui::Vec2::ZERO
        {
            self.eye = ViewMode::Free(lens.center - lens.to_world_step(response.drag_delta()), lens.scale);
        }
        let zoom = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y * 0.004).exp());
        if let Some(at) = response.hover_pos().filter(|_| zoom != 1.0) {
            let fixed = lens.to_world(at);
            let scale = (lens.scale * zoom).clamp(1e-4, 1e5);
            self.eye = match self.eye {
                ViewMode::Following(center, _) => ViewMode::Following(center, scale),
                _ => ViewMode::Free(fixed + (lens.center - fixed) * lens.scale / scale, scale),
            };
        }
    }

    /// Selects the entity whose shape is clicked, and moves one that is dragged by editing its position fields.
    fn point(&mut self, ui: &Ui, response: &Response, lens: ViewTransform, app: &mut AppContext) {
        let pick = |at: Pos2| paint::pick(&app.snapshot.viewport.drawing, lens, at);
        let pressed = ui.input(|input| input.pointer.press_origin());
        let clicked = response.clicked_by(PointerButton::Primary);
        if clicked || response.drag_started_by(PointerButton::Primary) {
            let at = pressed.or(response.interact_pointer_pos());
            let gesture = ui.cumulative_pass_nr();
            let from = at.filter(|_| !clicked).map(|at| lens.to_world(at));
            self.grab = at.and_then(pick).map(|owner| Grab { owner, from, held: None, gesture });
            // While the game runs, a click is for giving it the keys, and leaves the inspector as it is.
            if clicked && self.grab.is_none() && app.snapshot.is_paused() {
                app.focus.selected = None;
            }
        }
        let Some(grab) = &mut self.grab else { return };
        app.view.pointed = Some(grab.owner);
        if grab.held.is_none() {
            let Some((actor, state)) =
                app.snapshot.viewport.pointed.as_ref().filter(|(actor, _)| actor.id == grab.owner)
            else {
                self.grab.take_if(|_| !response.dragged() && !clicked && app.debugger.is_current());
                return;
            };
            let movable = Canvas::position_paths(state).is_some();
            if movable || grab.from.is_none() {
                app.select(&actor.name);
            }
            grab.held = movable.then(|| (actor.name.clone(), state.clone()));
            // The view is fixed during a drag, since one that followed the entity would keep moving it.
            if movable && grab.from.is_some() {
                self.eye = ViewMode::Free(lens.center, lens.scale);
            }
        }
        if let (Some((name, state)), Some(from), Some(at)) = (&grab.held, grab.from, ui.pointer_interact_pos())
            && (response.drag_delta() != egui::Vec2::ZERO || !response.dragged())
        {
            let moved = lens.to_world(at) - from;
            let along = |(path, by): (&str, f32)| {
                let old = state.at(path)?;
                let value = old.with_number(((old.number()? + f64::from(by)) * 1e3).round() / 1e3);
                Some(Edit::SetField { name: name.clone(), path: path.into(), value })
            };
            let edits = Canvas::position_paths(state).into_iter().flatten().zip([moved.x, moved.y]).filter_map(along);
            app.tune(format!("moving {}", app.snapshot.title(name)), edits.collect(), Some(grab.gesture));
        }
        self.grab.take_if(|grab| grab.held.is_none() || !response.dragged());
    }

    /// Draws the buttons in a strip under the game, where they cannot cover anything that it draws.
    fn buttons(
        &mut self,
        ui: &mut Ui,
        rect: Rect,
        app: &mut AppContext,
        (lens, has_camera): (ViewTransform, bool),
        game_input: &mut GameInput,
    ) {
        let colors = Palette::of(ui);
        let mut side = |name: &str, rect: Rect, layout: Layout| {
            let mut ui = ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect).layout(layout));
            ui.shrink_clip_rect(rect.expand(1.0));
            ui.style_mut().override_font_id = Some(theme::SMALL);
            ui.spacing_mut().item_spacing.x = 4.0;
            ui
        };
        let toggle = |ui: &mut Ui, on: bool, label: &str, help: &str| {
            ui.add(egui::Button::new(label).selected(on)).on_hover_text(help).clicked()
        };
        let ui = &mut side("view", rect, Layout::right_to_left(Align::Center));
        if !app.document.scene().about.text.is_empty() {
            self.hides_about ^= toggle(ui, !self.hides_about, "About", "What the scene says of itself");
        }
        let fits = self.eye == ViewMode::Fit || (self.eye == ViewMode::Game && !has_camera);
        if toggle(ui, fits, "Fit", "Show all that is drawn") {
            self.eye = ViewMode::Fit;
            self.drawn = None;
        }
        if has_camera && toggle(ui, self.eye == ViewMode::Game, "Camera", "Look through the game's camera") {
            self.eye = if self.eye == ViewMode::Game { ViewMode::Fit } else { ViewMode::Game };
            self.drawn = None;
        }
        let extent = selected_extent(app);
        let follows = matches!(self.eye, ViewMode::Following(..));
        ui.add_enabled_ui(extent.is_some() || follows, |ui| {
            if toggle(ui, follows, "Follow", "Keep the selection in the middle") {
                self.eye = if follows {
                    ViewMode::Free(lens.center, lens.scale)
                } else {
                    ViewMode::Following(lens.center, lens.scale)
                };
            }
            if toggle(ui, false, "Focus", "Look closely at the selection")
                && let Some(extent) = extent
            {
                // A dot has no size to go by.
                let across = Some(extent.size().max_elem() * 6.0).filter(|across| *across > 0.0);
                let scale =
                    across.map_or(lens.scale * 2.0, |across| lens.screen.size().min_elem() / across).clamp(1e-4, 1e5);
                self.eye = if follows {
                    ViewMode::Following(extent.center(), scale)
                } else {
                    ViewMode::Free(extent.center(), scale)
                };
            }
        });
        if app.snapshot.position.moment.is_inside_a_frame() {
            let help = "Draw the state as it stands in the middle of this frame, and not what render last saw";
            self.half_updated ^= toggle(ui, self.half_updated, "Half-updated", help);
        }

        let free = rect.with_max_x((ui.min_rect().left() - 6.0).max(rect.left()));
        let ui = &mut side("play", free, Layout::left_to_right(Align::Center));
        if let Some(ghost) = &app.snapshot.viewport.ghost {
            let (text, color) = match ghost.kind {
                GhostKind::Preview => ("Outlines: the other order  ×".into(), colors.green),
                GhostKind::Pace => (format!("Outlines: {}  ×", ghost.label), colors.purple),
                GhostKind::WhatIf => (format!("Outlines: before the change at frame {}  ×", ghost.from), colors.purple),
            };
            if ui.button(egui::RichText::new(text).color(color)).accessible_name("Drop the ghost").clicked() {
                app.drop_ghost();
            }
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

/// Shows the error of a `draw` that fails. That does not pause the game, so nothing else says why shapes are missing.
fn draw_fault(ui: &mut Ui, rect: Rect, app: &mut AppContext, fault: &Fault) {
    let room = Rect::from_min_max(rect.min + vec2(8.0, 8.0), rect.max - vec2(8.0, 0.0));
    let ui = &mut ui.new_child(UiBuilder::new().id_salt("fault").max_rect(room));
    notices::card(ui, Level::Error, (room.width() - 20.0).clamp(40.0, 440.0), |ui| {
        ui.label(widgets::prose(&format!("Drawing fails. {}", fault.whole), &theme::BODY, Palette::of(ui).text));
        script::link_to_fault(ui, app, fault);
    });
}
