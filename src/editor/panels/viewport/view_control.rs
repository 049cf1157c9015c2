//! Decides what part of the game the viewport looks at: through the game's camera, at all that is drawn, at the
//! selection, or wherever the user has dragged and zoomed to. The result is a `View2d` for a flat game, and a
//! `Perspective` for one in 3D.

use egui::emath::Rot2;
use egui::{PointerButton, Rect, Response, Ui, vec2};
use glam::{Mat4, Vec3};

use super::art_cache::{ArtCache, Bounds};
use super::draw_list::{DrawList, Perspective, world_from_screen};
use super::marks::is_of_the_selection;
use super::orbit::Orbit;
use super::shapes;
use super::view2d::{SCALES, View2d};
use crate::editor::panels::AppContext;
use crate::editor::ui::widgets;
use crate::engine::{Model, Picture, PictureCamera};
use crate::value::EntityId;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ViewMode {
    /// Looks through the game's camera, or acts as `Fit` if there is none.
    #[default]
    Game,
    /// Fits all that has been drawn.
    Fit,
    /// Stays where the user has dragged and zoomed to.
    Free,
    /// Keeps the selection in the middle.
    Following,
}

#[derive(Default)]
pub struct ViewControl {
    pub mode: ViewMode,
    /// Set to have the next UI frame look closely at the selection.
    pub wants_focus: bool,
    /// The last view of a flat game, and that of a 3D one. A free view goes on from these.
    view: View2d,
    orbit: Orbit,
    /// The box around all that has been drawn. It only grows, so that a fitted view does not zoom in and out as things
    /// move.
    drawn: Option<Rect>,
    /// The frame in which `drawn` was last updated. A jump back to the start of the run resets `drawn`.
    drawn_in: u64,
}

/// How much of the view the selection takes up after Focus.
const FOCUSED_SHARE: f32 = 1.0 / 6.0;

/// The box around the sprites and meshes of the `wanted` entities, or else around their positions.
fn bounds_of(picture: &Picture, art: &ArtCache, wanted: impl Fn(EntityId) -> bool) -> Option<Bounds> {
    let corners = picture.models.iter().filter(|model| wanted(model.owner())).flat_map(|model| art.corners(model));
    let origins = picture.origins.iter().filter(|(owner, _)| wanted(*owner)).map(|(_, at)| Vec3::from(*at));
    Bounds::around(corners).or_else(|| Bounds::around(origins))
}

impl ViewControl {
    pub fn set_mode(&mut self, mode: ViewMode) {
        self.mode = mode;
        self.drawn = None;
    }

    /// Returns whether the Focus button was clicked, and clears that request.
    fn take_focus_request(&mut self) -> bool {
        if self.wants_focus {
            self.stop_auto_framing();
        }
        std::mem::take(&mut self.wants_focus)
    }

    /// Works out this UI frame's view of a 3D game.
    pub fn perspective(
        &mut self,
        screen: Rect,
        app: &AppContext,
        picture: &Picture,
        camera: PictureCamera,
        art: &ArtCache,
    ) -> Perspective {
        let selection = || bounds_of(picture, art, is_of_the_selection(app));
        if self.take_focus_request() {
            selection().inspect(|bounds| self.orbit.frame(*bounds, 2.0 * FOCUSED_SHARE));
        }
        match self.mode {
            ViewMode::Game => {
                let world_from_view = Mat4::from_cols_array(&camera.world_from_view);
                let clip_from_view = Mat4::from_cols_array(&camera.clip_from_view);
                let view_from_world = world_from_view.inverse();
                // The orbit camera is kept in step, so that a drag starts from this view. Its target is at the median
                // depth of the models in front of the camera.
                let depth =
                    |model: &Model| -view_from_world.transform_point3(Vec3::from_slice(&model.transform[9..])).z;
                let ahead = picture.models.iter().map(depth).filter(|depth| *depth > 0.0);
                let [distance, ..] = widgets::spread(ahead.map(f64::from).collect());
                self.orbit = Orbit::at_camera(world_from_view, (distance as f32).max(1.0));
                // The view is letterboxed to the camera's aspect ratio.
                let shape = vec2(clip_from_view.x_axis.x.recip(), clip_from_view.y_axis.y.recip()).abs();
                let screen = Rect::from_center_size(screen.center(), shape * (screen.size() / shape).min_elem());
                return Perspective { clip_from_world: clip_from_view * view_from_world, screen };
            }
            ViewMode::Fit => _ = bounds_of(picture, art, |_| true).inspect(|bounds| self.orbit.frame(*bounds, 1.1)),
            ViewMode::Following => {
                self.orbit.target = selection().map_or(self.orbit.target, |bounds| bounds.min.midpoint(bounds.max));
            }
            ViewMode::Free => {}
        }
        Perspective { clip_from_world: self.orbit.clip_from_world(screen.aspect_ratio()), screen }
    }

    /// Works out this UI frame's mapping from the plane of `list` to `screen`.
    pub fn view2d(&mut self, screen: Rect, app: &AppContext, list: &DrawList) -> View2d {
        if list.perspective.is_some() {
            return View2d::of_the_screen(screen);
        }
        self.view.screen = screen;
        self.view.y_sign = if app.abilities().has_y_down { 1.0 } else { -1.0 };
        let selection = || list.extent(is_of_the_selection(app));
        if let Some(extent) = self.take_focus_request().then(selection).flatten() {
            // A dot has no size to go by.
            let scale = Some(FOCUSED_SHARE * screen.size().min_elem() / extent.size().max_elem())
                .filter(|scale| scale.is_finite());
            self.view.scale = scale.unwrap_or(self.view.scale * 2.0).clamp(SCALES[0], SCALES[1]);
            self.view.center = extent.center();
        }
        match (self.mode, shapes::camera(&list.drawing)) {
            (ViewMode::Free, _) => {}
            (ViewMode::Following, _) => {
                self.view.center = selection().map_or(self.view.center, |extent| extent.center());
            }
            (ViewMode::Game, Some(camera)) => {
                let of_the_picture = app.snapshot.viewport.picture.as_ref().and_then(|picture| picture.camera);
                let turn =
                    Rot2::from_angle(of_the_picture.map_or(0.0, |camera| world_from_screen(&camera).x_axis.to_angle()));
                self.view = View2d { turn, ..self.view.fitting(camera, screen.size()) };
            }
            _ => self.fit(app, list),
        }
        self.view
    }

    /// Frames everything that has been drawn, with some room around it.
    fn fit(&mut self, app: &AppContext, list: &DrawList) {
        let frame = app.snapshot.position.moment.frame;
        // A jump back of more than 30 frames, to within 10 of the start, is taken for a restart.
        if std::mem::replace(&mut self.drawn_in, frame) > frame + 30 && frame < app.document.first_frame() + 10 {
            self.drawn = None;
        }
        let extents = || {
            let shapes = list.drawing.iter().map(|(_, shape)| shapes::extent(shape)).filter(Rect::is_finite);
            shapes.chain(list.models.iter().filter_map(|model| list.extent_of(model)))
        };
        self.drawn = extents().chain(self.drawn).reduce(Rect::union);
        let drawn = self.drawn.unwrap_or(Rect::ZERO);
        let least = if drawn.size().max_elem() < 1e-3 { 12.0 } else { drawn.size().min_elem() * 0.2 };
        // The view is at least eight times the size of the smallest shape, so that a lone one has room to move.
        let smallest = extents().map(|extent| extent.size().max_elem()).reduce(f32::min).unwrap_or(0.0);
        let size = (drawn.size() * 1.1).max(egui::Vec2::splat(least.max(smallest * 8.0)));
        // Text and names have no size in the game's units, so a margin is left for them.
        let room = self.view.screen.size();
        self.view =
            self.view.fitting(Rect::from_center_size(drawn.center(), size), room - vec2(40.0, 20.0).min(room / 2.0));
    }

    /// Follows a drag, if `may_drag`, and the mouse wheel. In 3D, the left button circles and the others pan.
    pub fn drag_and_zoom(&mut self, ui: &Ui, response: &Response, is_3d: bool, may_drag: bool) {
        let drag = response.drag_delta();
        if may_drag && response.dragged() && drag != egui::Vec2::ZERO {
            let share = glam::Vec2::new(drag.x, drag.y) / response.rect.height();
            if is_3d && response.dragged_by(PointerButton::Primary) {
                self.orbit.circle(share);
                self.stop_auto_framing();
            } else {
                self.orbit.pan(share);
                self.view.center -= self.view.to_world_step(drag);
                self.mode = ViewMode::Free;
            }
        }
        let zoom = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y * 0.004).exp());
        if let Some(at) = response.hover_pos().filter(|_| zoom != 1.0) {
            let fixed = self.view.to_world(at);
            let scale = (self.view.scale * zoom).clamp(SCALES[0], SCALES[1]);
            self.view.center = fixed + (self.view.center - fixed) * self.view.scale / scale;
            self.view.scale = scale;
            self.orbit.zoom(zoom);
            self.stop_auto_framing();
        }
    }

    /// Leaves the modes that would undo a zoom or an orbit. Following the selection goes on.
    fn stop_auto_framing(&mut self) {
        if self.mode != ViewMode::Following {
            self.mode = ViewMode::Free;
        }
    }
}
