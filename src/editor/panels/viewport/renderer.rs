//! Paints what the game shows in the viewport (a `DrawList` of shapes, sprites and meshes), and finds what is under the
//! pointer. Over that it paints whatever differs in the *ghost*, a second run that is compared with the real one.

use std::sync::Arc;

use egui::{Color32, Painter, Pos2, Rect, Stroke, StrokeKind, TextureHandle, TextureOptions, pos2};
use rustc_hash::FxHashSet;

use super::draw_list::{DrawList, Perspective};
use super::raster::Raster;
use super::shapes;
use super::sprites::{FlatModel, SpriteBatch};
use super::view2d::View2d;
use crate::engine::{Model, Picture};
use crate::value::EntityId;

/// The opacity of a ghost's models.
pub const FAINT: f32 = 0.45;
/// If no more of the ghost's models differ than this, each is outlined too, since it may be only a few pixels off.
const MOST_OUTLINED: usize = 40;

/// The 3D meshes, rasterised in software into a texture. That is slow, so it is kept with the models and the view that
/// it was made from, and reused until they change.
#[derive(Default)]
struct MeshLayer(Option<(Vec<Model>, Perspective, Raster, TextureHandle)>);

impl MeshLayer {
    fn paint(&mut self, painter: &Painter, list: &DrawList, models: &[Model], opacity: f32) {
        let Some(view) = list.perspective.filter(|view| view.screen.is_finite()) else { return };
        self.0.take_if(|(drawn, seen, ..)| drawn != models || *seen != view);
        let (.., texture) = self.0.get_or_insert_with(|| {
            let size = [view.screen.width(), view.screen.height()].map(|side| side.max(1.0) as usize);
            let raster = Raster::of(size, view.clip_from_world, models.iter(), list.art);
            let texture = painter.ctx().load_texture("meshes", raster.image.clone(), TextureOptions::LINEAR);
            (models.to_vec(), view, raster, texture)
        });
        let whole = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0));
        painter.image(texture.id(), view.screen, whole, Color32::WHITE.gamma_multiply(opacity));
    }

    fn owner_at(&self, at: Pos2) -> Option<EntityId> {
        let (_, view, raster, _) = self.0.as_ref().filter(|(_, view, ..)| view.screen.contains(at))?;
        let within = at - view.screen.min;
        raster.owner_at([within.x as usize, within.y as usize])
    }
}

#[derive(Default)]
pub struct ViewportRenderer {
    /// Whether entities that have no model (no sprite, text or mesh) get a dot, even though others have models.
    pub shows_origins: bool,
    meshes: MeshLayer,
    ghost_meshes: MeshLayer,
    /// The texture that the smallest shapes are painted into when there are very many.
    specks: Option<TextureHandle>,
}

/// Whether an engine's picture has any sprites, text or meshes, as opposed to only the positions of entities.
pub fn has_models(picture: &Arc<Picture>) -> bool {
    !picture.models.is_empty() || !picture.overlay.is_empty()
}

impl ViewportRenderer {
    fn shows_dots(&self, list: &DrawList) -> bool {
        self.shows_origins || (list.models.is_empty() && list.overlay().next().is_none())
    }

    /// `ghost` is a second run's draw list, with the colour of its outlines.
    pub fn paint(&mut self, painter: &Painter, view: View2d, list: &DrawList, ghost: Option<(&DrawList, Color32)>) {
        let mut sprites = SpriteBatch::new(painter, list.art);
        let to_screen = view.screen_from_world();
        self.meshes.paint(painter, list, list.models, 1.0);
        list.flat_models().for_each(|model| sprites.add(model.through(to_screen), 1.0));
        sprites.finish();
        shapes::drawing(painter, view, list, self.shows_dots(list), &mut self.specks);
        if let Some((ghost, color)) = ghost {
            self.paint_ghost(painter, view, list, ghost, color);
        }
        list.overlay().for_each(|model| sprites.add(model.through(to_screen), 1.0));
        sprites.finish();
    }

    /// Paints the parts of the ghost that differ from the real run.
    fn paint_ghost(&mut self, painter: &Painter, view: View2d, real: &DrawList, ghost: &DrawList, color: Color32) {
        // Models are compared without their image, because one that is generated, such as a font atlas, has a different
        // key in each run.
        let appearance = |model: &Model| {
            (model.owner(), model.transform.map(f32::to_bits), model.part.map(f32::to_bits), model.color)
        };
        let in_real_run: FxHashSet<_> = real.models.iter().map(appearance).collect();
        let differing: Vec<Model> =
            ghost.models.iter().filter(|model| !in_real_run.contains(&appearance(model))).copied().collect();
        self.ghost_meshes.paint(painter, ghost, &differing, FAINT);
        let mut sprites = SpriteBatch::new(painter, ghost.art);
        for model in differing.iter().filter(|_| ghost.perspective.is_none()) {
            sprites.add(FlatModel::new(model).through(view.screen_from_world()), FAINT);
        }
        sprites.finish();
        let owners: FxHashSet<EntityId> = differing.iter().map(Model::owner).collect();
        for owner in owners.iter().filter(|_| owners.len() <= MOST_OUTLINED) {
            let extents =
                differing.iter().filter(|model| model.owner() == *owner).filter_map(|model| ghost.extent_of(model));
            if let Some(extent) = extents.reduce(Rect::union) {
                painter.rect_stroke(view.frame(extent), 2, Stroke::new(1.0, color), StrokeKind::Outside);
            }
        }
        shapes::ghost(painter, view, ghost, &real.drawing, self.shows_dots(real), color);
    }

    /// The topmost entity that shows at `at`, or a small one that is near.
    pub fn pick(&self, view: View2d, list: &DrawList, at: Pos2) -> Option<EntityId> {
        /// A model no larger than this many points is picked even by a near miss.
        const SMALL: f32 = 24.0;
        let covers = |model: &FlatModel| model.covers(view.to_world(at), list.art);
        let is_small_and_near = |model: &FlatModel| {
            let frame = model.extent(list.art).filter(|_| model.model.color[3] > 0).map(|extent| view.frame(extent));
            frame.is_some_and(|frame| frame.size().max_elem() <= SMALL && frame.expand(2.0).contains(at))
        };
        let owner = |model: FlatModel| model.model.owner();
        (list.overlay().rfind(covers).map(owner))
            .or_else(|| shapes::pick(&list.drawing, view, at, self.shows_dots(list)))
            .or_else(|| list.flat_models().rfind(|model| covers(model) || is_small_and_near(model)).map(owner))
            .or_else(|| list.perspective.and_then(|_| self.meshes.owner_at(at)))
    }
}
