//! The Viewport panel shows the game, and lets the user look around, select and move entities, or play. It is dark in
//! both themes, since a game chooses its colours for one background.
//!
//! A game gives either a *drawing*, the shapes of its canvas, or a *picture*, the sprites and meshes of an engine such
//! as Bevy. Both become a `DrawList`, which the renderer paints through a `View2d`. The *ghost* is a second run,
//! painted faintly over the first.

// Each module uses only those above it, except that `shapes` names two types from below.
mod art_cache;
mod view2d;

mod orbit;
mod raster;
mod sprites;

mod draw_list;
mod shapes;

mod marks;
mod renderer;

mod buttons;
mod view_control;

use egui::{
    Align2, Color32, Painter, PointerButton, Pos2, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder,
    WidgetInfo, vec2,
};

use self::art_cache::ArtCache;
use self::draw_list::DrawList;
use self::renderer::ViewportRenderer;
use self::view_control::{ViewControl, ViewMode};
use self::view2d::View2d;
use super::context::AppContext;
use super::game_input::{self, GameInput, viewport_id};
use super::script;
use crate::debugger::{Fault, GhostKind};
use crate::editor::model::UiAction;
use crate::editor::ui::{DARK, Level, Palette, notices, paint, theme, widgets};
use crate::scene::Edit;
use crate::sim::Canvas;
use crate::value::{EntityId, Name, Value};

/// The height of the row of buttons under the game.
const STRIP: f32 = 25.0;
/// The scene's description takes no rows that would leave the game less than this height.
const LEAST_HEIGHT: f32 = 240.0;

/// A click or a drag on a shape. A shape gives only its entity's id, so the grab waits, perhaps for several UI frames,
/// until the debugger has sent that entity's name and state.
struct Grab {
    owner: EntityId,
    /// Where it was pressed, in the game's units. `None` for a click.
    from: Option<Pos2>,
    /// The owner's name and state at the start of the drag, once they are known and if it can be moved.
    held: Option<(Name, Value)>,
    /// Identifies the drag, so that all of it is undone as one change.
    gesture: u64,
}

/// The art is kept apart from the rest of the state, which changes while a draw list borrows the art.
#[derive(Default)]
pub struct Viewport {
    art: ArtCache,
    state: ViewportState,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of its own")]
struct ViewportState {
    control: ViewControl,
    renderer: ViewportRenderer,
    grab: Option<Grab>,
    /// The last press went to the game, so it neither selects, moves nor pans.
    game_has_mouse: bool,
    /// Whether the scene's description is hidden.
    hides_about: bool,
    /// Whether to draw the state as it is in the middle of a frame, and not what `render` last saw.
    half_updated: bool,
    /// Whether the game's own window shows the ghost.
    plays_the_ghost: bool,
}

impl Viewport {
    pub fn show(&mut self, ui: &mut Ui, app: &mut AppContext, game_input: &mut GameInput) {
        for fault in self.art.update(ui, &app.debugger.art) {
            app.act(UiAction::Notify(Level::Warning, fault));
        }
        self.state.show(ui, app, &self.art, game_input);
    }

    /// Tells the debugger whether the game's own window shows the ghost, which applies even while this panel is hidden.
    pub fn finish(&self, app: &mut AppContext) {
        app.view.plays_the_ghost = self.state.plays_the_ghost;
    }
}

impl ViewportState {
    fn show(&mut self, ui: &mut Ui, app: &mut AppContext, art: &ArtCache, game_input: &mut GameInput) {
        self.about(ui, app);
        let all = ui.available_rect_before_wrap();
        let (rect, strip) = all.split_top_bottom_at_y((all.bottom() - STRIP).max(all.top()));
        let response = ui.interact(rect, viewport_id(), Sense::click_and_drag());

        let viewport = &app.snapshot.viewport;
        let picture = viewport.picture.as_deref();
        let in_3d = picture.and_then(|picture| Some((picture, picture.camera.filter(|camera| camera.is_3d)?)));
        let perspective = in_3d.map(|(picture, camera)| self.control.perspective(rect, app, picture, camera, art));
        let list = DrawList::new(&viewport.drawing, picture, art, perspective, self.control.mode == ViewMode::Game);
        let view = self.control.view2d(rect, app, &list);
        let painter = ui.painter_at(rect);
        self.paint(&painter, view, &list, app);

        if ui.input(|input| input.pointer.any_pressed()) {
            self.game_has_mouse = response.contains_pointer() && game_input.takes_mouse(ui, app);
        }
        let hovered = response.hover_pos().filter(|_| !response.dragged() && !game_input.takes_mouse(ui, app));
        app.view.pointed = hovered.and_then(|at| self.renderer.pick(view, &list, at));
        let described = mark(&painter, view, &list, app);
        response.widget_info(|| WidgetInfo {
            current_text_value: Some(described.clone()),
            ..WidgetInfo::labeled(Role::Canvas, true, "Game view")
        });
        explain(ui, rect, &list, app);
        if self.game_has_mouse {
            game_input.press_mouse(ui);
        } else {
            self.select_or_move(ui, &response, view, &list, app);
        }
        if response.clicked() || response.drag_started() {
            response.request_focus();
        }
        let keys = egui::EventFilter { horizontal_arrows: true, vertical_arrows: true, ..egui::EventFilter::default() };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(viewport_id(), keys));
        // A drag moves the view only if it has grabbed nothing.
        self.control.drag_and_zoom(ui, &response, perspective.is_some(), self.grab.is_none() && !self.game_has_mouse);
        if game_input::is_playing(ui, app) {
            response.hover_pos().inspect(|at| game_input.point_at(view.to_world(*at)));
            painter.rect_stroke(rect, 0, Stroke::new(1.0, DARK.blue), StrokeKind::Inside);
        }
        self.buttons(ui, strip.shrink2(vec2(6.0, 2.0)), app, &list, game_input);
        app.view.half_updated = self.half_updated;
    }

    /// Paints the background, the game and the ghost.
    fn paint(&mut self, painter: &Painter, view: View2d, list: &DrawList, app: &AppContext) {
        let viewport = &app.snapshot.viewport;
        let mut painter = painter.clone();
        painter.rect_filled(view.screen, 0, DARK.field);
        if let Some(camera) = viewport.picture.as_ref().and_then(|picture| picture.camera) {
            // Through the game's camera, nothing shows that a player would not see.
            let centered = |seen: Rect| Rect::from_center_size(view.screen.center(), seen.size() * view.scale);
            let flat = || shapes::camera(&list.drawing).map(centered);
            let frame =
                list.perspective.map(|view| view.screen).or_else(flat).filter(|_| self.control.mode == ViewMode::Game);
            painter = painter.with_clip_rect(frame.unwrap_or(view.screen));
            let background = camera.background;
            painter.rect_filled(view.screen, 0, Color32::from_rgb(background.r, background.g, background.b));
        } else {
            shapes::grid(&painter, view);
        }
        marks::trail(&painter, view, app);
        let ghost = viewport.ghost.as_ref().map(|ghost| {
            let color = if ghost.kind == GhostKind::Preview { DARK.green } else { DARK.purple };
            (DrawList::new(&ghost.drawing, ghost.picture.as_deref(), list.art, list.perspective, false), color)
        });
        self.renderer.paint(&painter, view, list, ghost.as_ref().map(|(list, color)| (list, *color)));
    }

    /// Shows the scene's description above the game. All of it shows on hover.
    fn about(&mut self, ui: &mut Ui, app: &AppContext) {
        const ROW: f32 = 16.0;
        let about = &app.document.scene().about.text;
        if about.is_empty() || self.hides_about {
            return;
        }
        let rows = ((ui.available_height() - STRIP - LEAST_HEIGHT) / ROW).clamp(1.0, 4.0) as usize;
        egui::Frame::NONE.inner_margin(egui::Margin { left: 8, right: 8, top: 5, bottom: 1 }).show(ui, |ui| {
            let mut text = widgets::prose(about, &egui::FontId::proportional(12.5), Palette::of(ui).weak);
            text.wrap.max_rows = rows;
            text.wrap.overflow_character = Some('…');
            ui.add(egui::Label::new(text).wrap());
        });
    }

    /// Selects the entity whose shape is clicked, and moves one that is dragged by editing its position fields.
    fn select_or_move(&mut self, ui: &Ui, response: &Response, view: View2d, list: &DrawList, app: &mut AppContext) {
        let pick = |at: Pos2| self.renderer.pick(view, list, at);
        let pressed = ui.input(|input| input.pointer.press_origin());
        let clicked = response.clicked_by(PointerButton::Primary);
        if clicked || response.drag_started_by(PointerButton::Primary) {
            let at = pressed.or(response.interact_pointer_pos());
            let gesture = ui.cumulative_pass_nr();
            let from = at.filter(|_| !clicked).map(|at| view.to_world(at));
            self.grab = at.and_then(pick).map(|owner| Grab { owner, from, held: None, gesture });
            // While the game runs, a click is for giving it the keys, and leaves the inspector as it is.
            if clicked && self.grab.is_none() && app.snapshot.is_paused() {
                app.focus.selected = None;
            }
        }
        let Some(grab) = &mut self.grab else { return };
        app.view.pointed = Some(grab.owner);
        if grab.held.is_none() {
            let Some((actor, held)) =
                app.snapshot.viewport.pointed.as_ref().filter(|(actor, _)| actor.id == grab.owner)
            else {
                // If the debugger has caught up and still has not sent the entity, the grab ends with the gesture.
                self.grab.take_if(|_| !response.dragged() && !clicked && app.debugger.is_current());
                return;
            };
            let movable = Canvas::position_paths(held).is_some();
            // A click selects anything, but a drag on an entity with no position fields moves the view instead.
            if movable || grab.from.is_none() {
                app.select(&actor.name);
            }
            grab.held = movable.then(|| (actor.name.clone(), held.clone()));
            // The view is fixed during a drag, since one that followed the entity would keep moving it.
            if movable && grab.from.is_some() {
                self.control.mode = ViewMode::Free;
            }
        }
        if let (Some((name, held)), Some(from), Some(at)) = (&grab.held, grab.from, ui.pointer_interact_pos())
            && (response.drag_delta() != egui::Vec2::ZERO || !response.dragged())
        {
            let moved = view.to_world(at) - from;
            // This moves one coordinate from its value at the start of the drag, rounded to three decimals.
            let shift = |(path, by): (&str, f32)| {
                let old = held.at(path)?;
                let value = old.with_number(((old.number()? + f64::from(by)) * 1e3).round() / 1e3);
                Some(Edit::SetField { name: name.clone(), path: path.into(), value })
            };
            let edits = Canvas::position_paths(held).into_iter().flatten().zip([moved.x, moved.y]).filter_map(shift);
            app.tune(format!("moving {}", app.snapshot.title(name)), edits.collect(), Some(grab.gesture));
        }
        self.grab.take_if(|grab| grab.held.is_none() || !response.dragged());
    }
}

/// Marks the selection, and what is under the pointer. Returns a description for screen readers.
fn mark(painter: &Painter, view: View2d, list: &DrawList, app: &AppContext) -> String {
    let mut described = marks::links(painter, view, list, app);
    let selected = app.inspected().map(|inspected| &inspected.actor);
    let hovered = app.snapshot.viewport.pointed.as_ref().map(|(actor, _)| actor);
    if let Some(actor) = hovered.filter(|actor| app.view.pointed == Some(actor.id) && selected != Some(actor)) {
        described += &marks::label(painter, view, list, actor, |owner| owner == actor.id, DARK.weak);
    }
    if let Some(actor) = selected {
        described += &marks::label(painter, view, list, actor, marks::is_of_the_selection(app), DARK.text);
    }
    described
}

/// Says why the view is out of date, incomplete or empty, if it is.
fn explain(ui: &mut Ui, rect: Rect, list: &DrawList, app: &mut AppContext) {
    let viewport = &app.snapshot.viewport;
    if app.snapshot.status.is_outdated {
        let note =
            widgets::prose("Drawn before your change. Step forward to see its effect.", &theme::SMALL, DARK.amber);
        ui.place(rect.with_min_y(rect.bottom() - 20.0), egui::Label::new(note).truncate());
    }
    if let Some(fault) = &viewport.draw_fault {
        draw_fault(ui, rect, app, fault);
    } else if list.drawing.is_empty() && !viewport.picture.as_ref().is_some_and(renderer::has_models) {
        let hint = if app.abilities().draws_the_picture {
            "Nothing is drawn. Give a kind a draw function, or fields x and y."
        } else {
            "Nothing has a position in this frame."
        };
        let style = (theme::BODY, DARK.weak);
        paint::anchored(ui.painter(), rect.center(), Align2::CENTER_CENTER, hint, style, rect.width());
    }
}

/// Shows the error of a `draw` that fails. That does not pause the game, so nothing else says why shapes are missing.
fn draw_fault(ui: &mut Ui, rect: Rect, app: &mut AppContext, fault: &Fault) {
    let room = Rect::from_min_max(rect.min + vec2(8.0, 8.0), rect.max - vec2(8.0, 0.0));
    let ui = &mut ui.new_child(UiBuilder::new().id_salt("fault").max_rect(room));
    notices::card(ui, Level::Error, (room.width() - 20.0).clamp(40.0, 440.0), |ui| {
        widgets::paragraph(ui, &format!("Drawing fails. {}", fault.whole), &theme::BODY, Palette::of(ui).text);
        script::link_to_fault(ui, app, fault);
    });
}
