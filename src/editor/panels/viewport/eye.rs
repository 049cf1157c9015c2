//! Decides what part of the game the viewport looks at: through the game's camera, at all that is drawn, at the
//! selection, or wherever the user has dragged and zoomed to.

use egui::emath::Rot2;
use egui::{PointerButton, Rect, Response, Ui, vec2};
use glam::{Mat4, Vec3};

use super::gallery::{Bounds, Gallery};
use super::lens::{Lens, SCALES};
use super::marks::is_of_the_selection;
use super::orbit::Orbit;
use super::shapes;
use super::stage::{Perspective, Stage, world_from_screen};
use crate::editor::panels::AppContext;
use crate::engine::{Picture, PictureCamera};
use crate::value::EntityId;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ViewMode {
    /// Looks through the game's camera, or acts as `Fit` if there is none.
    #[default]
    Game,
    /// Fits all that has been drawn.
    Fit,
    Free,
    /// Keeps the selection in the middle.
    Following,
}

#[derive(Default)]
pub struct Eye {
    pub mode: ViewMode,
    /// Set to have the next UI frame look closely at the selection.
    pub wants_focus: bool,
    /// The last view of a flat game, and that of a 3D one. A free view goes on from these.
    lens: Lens,
    orbit: Orbit,
    /// The box around all that has been drawn. It only grows, so that a fitted view does not zoom in and out as things
    /// move.
    drawn: Option<Rect>,
    /// The frame in which `drawn` was last updated. A jump back to the start of the run resets `drawn`.
    drawn_in: u64,
}

/// How much of the view the selection takes up after Focus.
const FOCUSED_SHARE: f32 = 1.0 / 6.0;

/// The box around the models of the `wanted` entities, or else around their origins.
fn bounds_of(picture: &Picture, gallery: &Gallery, wanted: impl Fn(EntityId) -> bool) -> Option<Bounds> {
    let corners = picture.models.iter().filter(|model| wanted(model.owner())).flat_map(|model| gallery.corners(model));
    let origins = picture.origins.iter().filter(|(owner, _)| wanted(*owner)).map(|(_, at)| Vec3::from(*at));
    Bounds::around(corners).or_else(|| Bounds::around(origins))
}

impl Eye {
    pub fn set_mode(&mut self, mode: ViewMode) {
        self.mode = mode;
        self.drawn = None;
    }

    /// Whether Focus has been asked for. The view then stops following the camera, or all that is drawn.
    fn take_focus(&mut self) -> bool {
        if self.wants_focus && self.mode != ViewMode::Following {
            self.mode = ViewMode::Free;
        }
        std::mem::take(&mut self.wants_focus)
    }

    /// Works out this UI frame's view of a 3D game.
    pub fn perspective(
        &mut self,
        screen: Rect,
        app: &AppContext,
        (picture, camera): (&Picture, PictureCamera),
        gallery: &Gallery,
    ) -> Perspective {
        let selection = || bounds_of(picture, gallery, is_of_the_selection(app));
        if self.take_focus() {
            selection().inspect(|bounds| self.orbit.frame(*bounds, 2.0 * FOCUSED_SHARE));
        }
        match self.mode {
            ViewMode::Game => {
                let world_from_view = Mat4::from_cols_array(&camera.world_from_view);
                let clip_from_view = Mat4::from_cols_array(&camera.clip_from_view);
                let view_from_world = world_from_view.inverse();
                // A drag will circle the middle of what is in front of the camera.
                let ahead = picture
                    .models
                    .iter()
                    .map(|model| -view_from_world.transform_point3(Vec3::from_slice(&model.transform[9..])).z);
                let [distance, ..] =
                    crate::editor::ui::widgets::spread(ahead.filter(|depth| *depth > 0.0).map(f64::from).collect());
                self.orbit = Orbit::at_camera(world_from_view, (distance as f32).max(1.0));
                let shape = vec2(clip_from_view.x_axis.x.recip(), clip_from_view.y_axis.y.recip()).abs();
                let screen = Rect::from_center_size(screen.center(), shape * (screen.size() / shape).min_elem());
                return Perspective { clip_from_world: clip_from_view * view_from_world, screen };
            }
            ViewMode::Fit => _ = bounds_of(picture, gallery, |_| true).inspect(|bounds| self.orbit.frame(*bounds, 1.1)),
            ViewMode::Following => {
                self.orbit.target = selection().map_or(self.orbit.target, |own| own.min.midpoint(own.max));
            }
            ViewMode::Free => {}
        }
        Perspective { clip_from_world: self.orbit.clip_from_world(screen.aspect_ratio()), screen }
    }

    /// Works out this UI frame's mapping from the plane of `stage` to `screen`.
    pub fn lens(&mut self, screen: Rect, app: &AppContext, stage: &Stage) -> Lens {
        if stage.perspective.is_some() {
            return Lens::of_the_screen(screen);
        }
        self.lens.screen = screen;
        self.lens.y_sign = if app.snapshot.game.abilities.has_y_down { 1.0 } else { -1.0 };
        let selection = || stage.extent(is_of_the_selection(app));
        if let Some(extent) = self.take_focus().then(selection).flatten() {
            // A dot has no size to go by.
            let scale = Some(FOCUSED_SHARE * screen.size().min_elem() / extent.size().max_elem())
                .filter(|scale| scale.is_finite());
            self.lens.scale = scale.unwrap_or(self.lens.scale * 2.0).clamp(SCALES[0], SCALES[1]);
            self.lens.center = extent.center();
        }
        match (self.mode, shapes::camera(&stage.drawing)) {
            (ViewMode::Free, _) => {}
            (ViewMode::Following, _) => {
                self.lens.center = selection().map_or(self.lens.center, |extent| extent.center());
            }
            (ViewMode::Game, Some(camera)) => {
                let of_the_picture = app.snapshot.viewport.picture.as_ref().and_then(|picture| picture.camera);
                let turn =
                    Rot2::from_angle(of_the_picture.map_or(0.0, |camera| world_from_screen(&camera).x_axis.to_angle()));
                self.lens = Lens { turn, ..self.lens.fitting(camera, screen.size()) };
            }
            _ => self.fit(app, stage),
        }
        self.lens
    }

    fn fit(&mut self, app: &AppContext, stage: &Stage) {
        let frame = app.snapshot.position.moment.frame;
        if std::mem::replace(&mut self.drawn_in, frame) > frame + 30 && frame < app.document.first_frame() + 10 {
            self.drawn = None;
        }
        let extents = || {
            let shapes = stage.drawing.iter().map(|(_, shape)| shapes::extent(shape)).filter(Rect::is_finite);
            shapes.chain(stage.models.iter().filter_map(|model| stage.extent_of(model)))
        };
        self.drawn = extents().chain(self.drawn).reduce(Rect::union);
        let drawn = self.drawn.unwrap_or(Rect::ZERO);
        let least = if drawn.size().max_elem() < 1e-3 { 12.0 } else { drawn.size().min_elem() * 0.2 };
        // A shape that is alone is given room to move in.
        let smallest = extents().map(|extent| extent.size().max_elem()).reduce(f32::min).unwrap_or(0.0);
        let size = (drawn.size() * 1.1).max(egui::Vec2::splat(least.max(smallest * 8.0)));
        // Text and names have no size in the game's units, so a margin is left for them.
        let room = self.lens.screen.size();
        self.lens =
            self.lens.fitting(Rect::from_center_size(drawn.center(), size), room - vec2(40.0, 20.0).min(room / 2.0));
    }

    /// Follows a drag, if `may_drag`, and the mouse wheel. In 3D, the left button circles and the others pan.
    pub fn steer(&mut self, ui: &Ui, response: &Response, is_3d: bool, may_drag: bool) {
        let drag = response.drag_delta();
        if may_drag && response.dragged() && drag != egui::Vec2::ZERO {
            let share = glam::Vec2::new(drag.x, drag.y) / response.rect.height();
            if is_3d && response.dragged_by(PointerButton::Primary) {
                self.orbit.circle(share);
                self.leave_the_camera();
            } else {
                self.orbit.pan(share);
                self.lens.center -= self.lens.to_world_step(drag);
                self.mode = ViewMode::Free;
            }
        }
        let zoom = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y * 0.004).exp());
        if let Some(at) = response.hover_pos().filter(|_| zoom != 1.0) {
            let fixed = self.lens.to_world(at);
            let scale = (self.lens.scale * zoom).clamp(SCALES[0], SCALES[1]);
            self.lens.center = fixed + (self.lens.center - fixed) * self.lens.scale / scale;
            self.lens.scale = scale;
            self.orbit.zoom(zoom);
            self.leave_the_camera();
        }
    }

    fn leave_the_camera(&mut self) {
        if self.mode != ViewMode::Following {
            self.mode = ViewMode::Free;
        }
    }
}
