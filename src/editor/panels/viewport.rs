//! What `render` saw. It is dark in both themes, since a game chooses its colours for one background.

use egui::{
    Align, Align2, Id, Layout, PointerButton, Pos2, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder,
    WidgetInfo, vec2,
};

use super::controls::{self, Controls};
use super::paint::{self, Lens};
use super::script;
use crate::debugger::{Command, GhostKind};
use crate::editor::desk::Desk;
use crate::editor::notices::{self, Level};
use crate::editor::theme::{self, DARK, Palette};
use crate::editor::widgets;
use crate::error::Error;
use crate::scene::Edit;
use crate::sim::{Canvas, Shape};
use crate::value::{EntityId, Name, Value};

pub fn viewport_id() -> Id {
    Id::unique("viewport")
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Eye {
    /// Through the game's camera, or else on all that has been drawn.
    #[default]
    Game,
    /// On all that has been drawn.
    Fit,
    Free(Pos2, f32),
}

/// A press on a shape, whose owner is known only once the debugger has answered.
struct Grab {
    owner: EntityId,
    /// Where it was pressed, in the game's units. `None` for a click.
    from: Option<Pos2>,
    /// The owner's name and state at that time.
    held: Option<(Name, Value)>,
    gesture: u64,
}

#[derive(Default)]
pub struct Viewport {
    eye: Eye,
    /// It only grows, so that the view does not breathe as things move.
    drawn: Option<Rect>,
    /// The frame that it last grew in. Going back to the start begins it afresh.
    drawn_in: u64,
    grab: Option<Grab>,

    hides_about: bool,
    half_updated: bool,
    specks: Option<egui::TextureHandle>,
}

impl Viewport {
    pub fn show(&mut self, ui: &mut Ui, desk: &mut Desk, controls: &mut Controls) {
        self.about(ui, desk);
        let (rect, drawing) = (ui.available_rect_before_wrap(), &desk.snapshot.drawing);
        let response = ui.interact(rect, viewport_id(), Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Game view"));
        let camera = paint::camera(drawing);
        let lens = self.lens(rect, desk, camera);
        let painter = ui.painter_at(rect);
        painter.rect_filled(rect, 0, DARK.field);
        paint::grid(&painter, lens);
        trail(&painter, lens, desk);
        paint::drawing(&painter, lens, drawing, &mut self.specks);
        if let Some(ghost) = &desk.snapshot.ghost {
            let color = if ghost.kind == GhostKind::Preview { DARK.green } else { DARK.purple };
            paint::ghost(&painter, lens, &ghost.drawing, drawing, color);
        }
        mark_selected(&painter, lens, desk);
        if let Some(fault) = &desk.snapshot.draw_fault {
            draw_fault(ui, rect, desk, fault);
        } else if drawing.is_empty() {
            let hint = "Nothing is drawn. Give a kind a draw function, or fields x and y.";
            widgets::text(&painter, rect.center(), Align2::CENTER_CENTER, hint, (theme::BODY, DARK.weak), rect.width());
        }
        // A drag pans only if it has grabbed nothing.
        self.point(ui, &response, lens, desk);
        self.steer(ui, &response, lens);
        if controls::is_playing(ui, desk) {
            response.hover_pos().inspect(|at| controls.point_at(lens.to_world(*at)));
            painter.rect_stroke(rect, 0, Stroke::new(1.0, DARK.blue), StrokeKind::Inside);
        }
        self.overlay(ui, rect.shrink(6.0), desk, camera.is_some(), controls);
        desk.view.half_updated = self.half_updated;
    }

    fn about(&mut self, ui: &mut Ui, desk: &Desk) {
        let about = &desk.document.scene().about.text;
        if about.is_empty() || self.hides_about {
            return;
        }
        egui::Frame::NONE.inner_margin(egui::Margin { left: 8, right: 8, top: 5, bottom: 1 }).show(ui, |ui| {
            let mut text = widgets::prose(about, &egui::FontId::proportional(12.5), Palette::of(ui).weak);
            (text.wrap.max_rows, text.wrap.overflow_character) = (4, Some('…'));
            ui.add(egui::Label::new(text).wrap());
        });
    }

    fn lens(&mut self, screen: Rect, desk: &Desk, camera: Option<Rect>) -> Lens {
        match (self.eye, camera) {
            (Eye::Free(center, scale), _) => Lens { screen, center, scale },
            (Eye::Game, Some(camera)) => Lens::fitting(screen, camera),
            _ => {
                let frame = desk.snapshot.moment.frame;
                if std::mem::replace(&mut self.drawn_in, frame) > frame + 30 && frame < desk.document.first_frame() + 10
                {
                    self.drawn = None;
                }
                let extents =
                    || desk.snapshot.drawing.iter().map(|(_, shape)| paint::extent(shape)).filter(Rect::is_finite);
                self.drawn = extents().chain(self.drawn).reduce(Rect::union);
                let drawn = self.drawn.unwrap_or(Rect::ZERO);
                let least = if drawn.size().max_elem() < 1e-3 { 12.0 } else { drawn.size().min_elem() * 0.2 };
                // A shape that is alone is given room to move in.
                let smallest = extents().map(|extent| extent.size().max_elem()).reduce(f32::min).unwrap_or(0.0);
                let size = (drawn.size() * 1.1).max(egui::Vec2::splat(least.max(smallest * 8.0)));
                Lens::fitting(screen, Rect::from_center_size(drawn.center(), size))
            }
        }
    }

    /// Pans and zooms.
    fn steer(&mut self, ui: &Ui, response: &Response, lens: Lens) {
        if response.clicked() || response.drag_started() {
            response.request_focus();
        }
        let keys = egui::EventFilter { horizontal_arrows: true, vertical_arrows: true, ..egui::EventFilter::default() };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(viewport_id(), keys));
        if response.dragged() && self.grab.is_none() && response.drag_delta() != egui::Vec2::ZERO {
            self.eye = Eye::Free(lens.center - lens.to_world_step(response.drag_delta()), lens.scale);
        }
        let zoom = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y * 0.004).exp());
        if let Some(at) = response.hover_pos().filter(|_| zoom != 1.0) {
            let (fixed, scale) = (lens.to_world(at), (lens.scale * zoom).clamp(1e-4, 1e5));
            self.eye = Eye::Free(fixed + (lens.center - fixed) * lens.scale / scale, scale);
        }
    }

    /// Selects and moves.
    fn point(&mut self, ui: &Ui, response: &Response, lens: Lens, desk: &mut Desk) {
        let pick = |at: Pos2| paint::pick(&desk.snapshot.drawing, lens, at);
        let pressed = ui.input(|input| input.pointer.press_origin());
        let clicked = response.clicked_by(PointerButton::Primary);
        if clicked || response.drag_started_by(PointerButton::Primary) {
            let (at, gesture) = (pressed.or(response.interact_pointer_pos()), ui.cumulative_pass_nr());
            let from = at.filter(|_| !clicked).map(|at| lens.to_world(at));
            self.grab = at.and_then(pick).map(|owner| Grab { owner, from, held: None, gesture });
            // While the game runs, a click is for giving it the keys, and leaves the inspector as it is.
            if clicked && self.grab.is_none() && desk.snapshot.is_paused() {
                desk.focus.selected = None;
            }
        }
        let Some(grab) = &mut self.grab else { return };
        desk.view.pointed = Some(grab.owner);
        if grab.held.is_none() {
            let Some((party, state)) = desk.snapshot.pointed.as_ref().filter(|(party, _)| party.id == grab.owner)
            else {
                self.grab.take_if(|_| !response.dragged() && !clicked && desk.debugger.is_current());
                return;
            };
            let movable = Canvas::position_paths(state).is_some();
            if movable || grab.from.is_none() {
                desk.select(&party.name);
            }
            grab.held = movable.then(|| (party.name.clone(), state.clone()));
            // A view that followed what is dragged would carry it off.
            if movable && grab.from.is_some() {
                self.eye = Eye::Free(lens.center, lens.scale);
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
            desk.tune(format!("moving {name}"), edits.collect(), Some(grab.gesture));
        }
        self.grab.take_if(|grab| grab.held.is_none() || !response.dragged());
    }

    fn overlay(&mut self, ui: &mut Ui, rect: Rect, desk: &mut Desk, has_camera: bool, controls: &mut Controls) {
        let style = ui.style_of(egui::Theme::Dark);
        let mut corner = |name: &str, layout: Layout| {
            let mut ui =
                ui.new_child(UiBuilder::new().id_salt(name).max_rect(rect).layout(layout).style(style.clone()));
            ui.style_mut().override_font_id = Some(theme::SMALL);
            ui.spacing_mut().item_spacing.x = 4.0;
            ui
        };
        let toggle = |ui: &mut Ui, on: bool, label: &str, help: &str| {
            ui.add(egui::Button::new(label).selected(on)).on_hover_text(help).clicked()
        };
        let ui = &mut corner("view", Layout::right_to_left(Align::Min));
        if !desk.document.scene().about.text.is_empty() {
            self.hides_about ^= toggle(ui, !self.hides_about, "About", "What the scene says of itself");
        }
        let fits = self.eye == Eye::Fit || (self.eye == Eye::Game && !has_camera);
        if toggle(ui, fits, "Fit", "Show all that is drawn") {
            (self.eye, self.drawn) = (Eye::Fit, None);
        }
        if has_camera && toggle(ui, self.eye == Eye::Game, "Camera", "Look through the game's camera") {
            (self.eye, self.drawn) = (if self.eye == Eye::Game { Eye::Fit } else { Eye::Game }, None);
        }
        if desk.snapshot.moment.calls > 0 {
            let help = "Draw the state as it stands in the middle of this frame, and not what render last saw";
            self.half_updated ^= toggle(ui, self.half_updated, "Half-updated", help);
        }

        let ui = &mut corner("ghost", Layout::left_to_right(Align::Min));
        if let Some(ghost) = &desk.snapshot.ghost {
            let (text, color) = match ghost.kind {
                GhostKind::Preview => ("Outlines: the other order  ×".into(), DARK.green),
                GhostKind::WhatIf => (format!("Outlines: before the change at frame {}  ×", ghost.from), DARK.purple),
            };
            if ui.button(egui::RichText::new(text).color(color)).accessible_name("Drop the ghost").clicked() {
                desk.send(Command::DropGhost);
            }
        }

        let ui = &mut corner("input", Layout::left_to_right(Align::Max));
        if desk.is_in_the_past() {
            let help = "Recorded frames and input follow. This forgets them, so that you can play on from here";
            if toggle(ui, false, "Take over from here", help) {
                desk.send(Command::DropFuture);
            }
        } else {
            controls.show(ui, desk);
            if controls::is_playing(ui, desk) {
                let hint = egui::RichText::new("Keys go to the game. Escape frees them.").color(DARK.blue);
                ui.add(egui::Button::new(hint).fill(DARK.field).sense(Sense::hover()).truncate());
            }
        }
    }
}

/// A `draw` that fails does not stop the game, so only this says why a part of it is missing.
fn draw_fault(ui: &mut Ui, rect: Rect, desk: &mut Desk, fault: &Error) {
    let room = Rect::from_min_max(rect.min + vec2(8.0, 36.0), rect.max - vec2(8.0, 0.0));
    let ui = &mut ui.new_child(UiBuilder::new().id_salt("fault").max_rect(room));
    notices::card(ui, Level::Error, (room.width() - 20.0).clamp(40.0, 440.0), |ui| {
        ui.label(widgets::prose(&format!("Drawing fails. {fault}"), &theme::BODY, Palette::of(ui).text));
        script::link_to_fault(ui, desk, fault);
    });
}

/// Where the selected entity has been.
fn trail(painter: &egui::Painter, lens: Lens, desk: &Desk) {
    let Some(inspected) = &desk.snapshot.inspected else { return };
    let Some(paths) = Canvas::position_paths(&inspected.state) else { return };
    let [Some((_, xs)), Some((_, ys))] = paths.map(|path| inspected.recent.iter().find(|(own, _)| own == path)) else {
        return;
    };
    let flat = inspected.state.at(paths[1]).is_none();
    let points: Vec<Pos2> =
        xs.iter().zip(ys).map(|(x, y)| lens.to_screen([*x as f32, if flat { 0.0 } else { *y as f32 }])).collect();
    for (index, pair) in points.windows(2).enumerate().filter(|(_, pair)| pair.iter().all(|point| point.is_finite())) {
        let color = DARK.blue.gamma_multiply(0.1 + 0.6 * index as f32 / points.len() as f32);
        painter.line_segment([pair[0], pair[1]], Stroke::new(1.5, color));
        painter.circle_filled(pair[0], 1.6, color);
    }
}

fn mark_selected(painter: &egui::Painter, lens: Lens, desk: &Desk) {
    let Some(inspected) = &desk.snapshot.inspected else { return };
    let own = desk.snapshot.drawing.iter().filter(|(owner, _)| *owner == inspected.party.id).map(|(_, shape)| shape);
    let solid = own.filter(|shape| !matches!(shape, Shape::Camera { .. } | Shape::Text { .. }));
    if let Some(frame) = solid.map(|shape| lens.frame(shape)).filter(Rect::is_finite).reduce(Rect::union) {
        painter.rect_stroke(frame.expand(4.0), 4, Stroke::new(1.0, DARK.text.gamma_multiply(0.7)), StrokeKind::Outside);
        let mut at = frame.center_bottom() + vec2(0.0, 7.0);
        if frame.intersects(lens.screen) {
            at.y = at.y.min(lens.screen.bottom() - 15.0);
        }
        painter.text(at, Align2::CENTER_TOP, &inspected.party.name, theme::SMALL, DARK.text);
    }
}
