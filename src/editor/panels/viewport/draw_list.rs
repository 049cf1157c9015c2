//! A `DrawList` is everything that the viewport shows of the game, in one 2D plane, so that painting, picking and
//! framing work alike for every game. For a 2D game that plane is its world. For a 3D game it is the screen, onto which
//! the world is projected.
//!
//! The list is made either from a *drawing* (the simple shapes that a game draws on its canvas) or from a *picture*
//! (what an engine such as Bevy would render). A picture consists of *models*: sprites, text glyphs and meshes.

use std::borrow::Cow;

use egui::{Pos2, Rect, pos2};
use glam::{Affine2, Mat4, Vec2, Vec3};

use super::art_cache::ArtCache;
use super::shapes;
use super::sprites::FlatModel;
use crate::debugger::Drawing;
use crate::engine::{Model, Picture, PictureCamera};
use crate::sim::Shape;
use crate::value::EntityId;

/// The camera through which a 3D world is projected onto the screen.
#[derive(Clone, Copy, PartialEq)]
pub struct Perspective {
    pub clip_from_world: Mat4,
    /// The part of the screen that it fills.
    pub screen: Rect,
}

impl Perspective {
    fn screen_from_clip(self) -> Affine2 {
        let (center, half) = (self.screen.center(), self.screen.size() / 2.0);
        Affine2::from_cols_array(&[half.x, 0.0, 0.0, -half.y, center.x, center.y])
    }

    /// The screen position of `point`, or `None` if it is behind the near plane. Depth is reversed, as in Bevy.
    fn project(self, point: Vec3) -> Option<Pos2> {
        let clip = self.clip_from_world * point.extend(1.0);
        (clip.z <= clip.w)
            .then(|| self.screen_from_clip().transform_point2(Vec2::new(clip.x, clip.y) / clip.w).to_array().into())
    }
}

/// The transform from a 2D camera's normalised screen coordinates, from -1 to 1, to the world.
pub fn world_from_screen(camera: &PictureCamera) -> Affine2 {
    let all = Mat4::from_cols_array(&camera.world_from_view) * Mat4::from_cols_array(&camera.clip_from_view).inverse();
    let [x, y, origin] = [all.x_axis, all.y_axis, all.w_axis].map(|column| Vec2::new(column.x, column.y));
    Affine2::from_cols(x, y, origin)
}

pub struct DrawList<'a> {
    /// The shapes that were drawn. For a picture, these are its camera, and a dot for each entity that has no model.
    pub drawing: Cow<'a, Drawing>,
    /// The models of the world.
    pub models: &'a [Model],
    /// The models of the game's UI, with their transform to the plane. They show only through the game's camera.
    overlay: Option<(&'a [Model], Affine2)>,
    pub perspective: Option<Perspective>,
    pub art: &'a ArtCache,
}

impl<'a> DrawList<'a> {
    pub fn new(
        drawing: &'a Drawing,
        picture: Option<&'a Picture>,
        art: &'a ArtCache,
        perspective: Option<Perspective>,
        shows_overlay: bool,
    ) -> Self {
        let Some(picture) = picture else {
            return Self { drawing: Cow::Borrowed(drawing), models: &[], overlay: None, perspective, art };
        };
        let dot = |(owner, at): &(EntityId, [f32; 3])| {
            let center = perspective.map_or(Some(pos2(at[0], at[1])), |view| view.project((*at).into()))?;
            Some((*owner, Shape::Dot { center: center.into(), label: "".into() }))
        };
        let mut drawing: Drawing = picture.origins.iter().filter_map(dot).collect();
        let flat_camera =
            picture.camera.filter(|camera| !camera.is_3d).map(|camera| (camera.owner, world_from_screen(&camera)));
        drawing.extend(flat_camera.map(|(owner, screen)| {
            let size = [screen.x_axis, screen.y_axis].map(|half| 2.0 * half.length());
            (owner, Shape::Camera { center: screen.translation.into(), size })
        }));
        let plane_from_overlay =
            perspective.map(Perspective::screen_from_clip).or(flat_camera.map(|(_, screen)| screen));
        let overlay = plane_from_overlay.filter(|_| shows_overlay).map(|transform| (&picture.overlay[..], transform));
        Self { drawing: Cow::Owned(drawing), models: &picture.models, overlay, perspective, art }
    }

    /// The models of a 2D world. A 3D world gives none.
    pub fn flat_models(&self) -> impl DoubleEndedIterator<Item = FlatModel<'a>> + use<'a> {
        if self.perspective.is_some() { &[] } else { self.models }.iter().map(FlatModel::new)
    }

    pub fn overlay(&self) -> impl DoubleEndedIterator<Item = FlatModel<'a>> + use<'a> {
        self.overlay
            .into_iter()
            .flat_map(|(models, outer)| models.iter().map(move |model| FlatModel::new(model).through(outer)))
    }

    /// The box around a model of the world.
    pub fn extent_of(&self, model: &Model) -> Option<Rect> {
        let Some(perspective) = self.perspective else { return FlatModel::new(model).extent(self.art) };
        let corners: Option<Vec<Pos2>> = self.art.corners(model).map(|corner| perspective.project(corner)).collect();
        Some(Rect::from_points(&corners?)).filter(Rect::is_finite)
    }

    /// The box around what the `wanted` entities show. Text and cameras count only if those show nothing else.
    pub fn extent(&self, wanted: impl Fn(EntityId) -> bool) -> Option<Rect> {
        let shapes = |are_solid: bool| {
            let is_solid = |shape: &Shape| !matches!(shape, Shape::Camera { .. } | Shape::Text { .. });
            let matching = self.drawing.iter().filter(|(owner, shape)| is_solid(shape) == are_solid && wanted(*owner));
            matching.map(|(_, shape)| shapes::extent(shape)).filter(Rect::is_finite).reduce(Rect::union)
        };
        let models = self.models.iter().filter(|model| wanted(model.owner())).filter_map(|model| self.extent_of(model));
        let overlay = self.overlay().filter(|flat| wanted(flat.model.owner())).filter_map(|flat| flat.extent(self.art));
        models.chain(overlay).reduce(Rect::union).or_else(|| shapes(true)).or_else(|| shapes(false))
    }
}
