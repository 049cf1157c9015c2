//! Describes what Bevy's renderer would draw of a replay, for the editor's viewport: sprites, meshes, text and UI, and
//! the camera. It reads only the main world, so it needs no GPU. That *picture* is made of *models*, each of which is
//! one textured square or mesh, and of the *art* that those use, which is images and triangles.
//!
//! Materials, text and UI are read by reflection, so that a game need not build the crates that it does not use.

mod art;
mod lookup;

mod meshes;
mod sprites;
mod text;
mod ui;

use bevy_camera::visibility::{InheritedVisibility, RenderLayers};
use bevy_camera::{Camera, Camera3d, ClearColor, ClearColorConfig, RenderTarget};
use bevy_color::{Color, ColorToPacked};
use bevy_ecs::prelude::{Entity, World};
use bevy_math::{Affine3A, Mat4};
use bevy_transform::prelude::GlobalTransform;
use rustc_hash::FxHashSet;
use tickscope::engine_api::{Art, ArtKey, Model, Picture, PictureCamera};

use self::art::ArtUsed;
pub use self::art::ArtVersions;
use super::mirror::Mirror;

/// A picture in the making.
struct PictureBuilder<'w> {
    world: &'w World,
    mirror: &'w Mirror,
    art: ArtUsed<'w>,
    /// Each model, with its entity.
    models_2d: Vec<(Entity, Model)>,
    models_3d: Vec<(Entity, Model)>,
}

impl PictureBuilder<'_> {
    /// A plain square for `entity`.
    fn model(&self, entity: Entity, transform: Affine3A, color: Color) -> Model {
        Model::new(self.mirror.owner_of(self.world, entity), transform.to_cols_array(), color.to_srgba().to_u8_array())
    }

    /// Where an entity is in the world, unless the game hides it.
    fn visible_place(&self, entity: Entity) -> Option<Affine3A> {
        self.world.get::<InheritedVisibility>(entity).filter(|visibility| visibility.get())?;
        self.world.get::<GlobalTransform>(entity).map(GlobalTransform::affine)
    }

    /// The models that `camera` sees. Those of a 2D camera are sorted from back to front.
    fn seen_by(&self, camera: Entity) -> Vec<Model> {
        let layers = |entity: Entity| self.world.get::<RenderLayers>(entity).unwrap_or_default();
        let is_3d = self.world.get::<Camera3d>(camera).is_some();
        let all = if is_3d { &self.models_3d } else { &self.models_2d };
        let seen_layers = layers(camera);
        let mut seen: Vec<Model> =
            all.iter().filter(|(entity, _)| layers(*entity).intersects(seen_layers)).map(|(_, model)| *model).collect();
        if !is_3d {
            // `transform[11]` is z. Models of one depth and one image go together, so that they can be drawn at once.
            seen.sort_by(|a, b| a.transform[11].total_cmp(&b.transform[11]).then(a.image.cmp(&b.image)));
        }
        seen
    }

    fn describe(&self, entity: Entity, camera: &Camera) -> Option<PictureCamera> {
        let background = match camera.clear_color {
            ClearColorConfig::Custom(color) => color,
            _ => self.world.get_resource::<ClearColor>().map_or(Color::BLACK, |color| color.0),
        };
        let [r, g, b, _] = background.to_srgba().to_u8_array();
        Some(PictureCamera {
            owner: self.mirror.owner_of(self.world, entity),
            world_from_view: self.world.get::<GlobalTransform>(entity)?.to_matrix().to_cols_array(),
            clip_from_view: camera.clip_from_view().to_cols_array(),
            is_3d: self.world.get::<Camera3d>(entity).is_some(),
            background: tickscope::Color::rgb(r, g, b),
        })
    }
}

/// The picture, the art that it uses, and the contents of what is not among the `known`.
pub fn of(
    world: &World,
    mirror: &Mirror,
    versions: &ArtVersions,
    known: &FxHashSet<ArtKey>,
) -> (Picture, Vec<(ArtKey, Option<Art>)>) {
    let art = ArtUsed::new(world, versions);
    let mut builder = PictureBuilder { world, mirror, art, models_2d: Vec::new(), models_3d: Vec::new() };
    sprites::add(&mut builder);
    meshes::add(&mut builder);
    text::add(&mut builder);

    let cameras =
        lookup::entities_with::<Camera>(world).filter_map(|entity| Some((entity, world.get::<Camera>(entity)?)));
    let mut views: Vec<(Entity, &Camera, Vec<Model>)> = cameras
        .filter(|(_, camera)| camera.is_active)
        .map(|(entity, camera)| (entity, camera, builder.seen_by(entity)))
        .collect();
    views.sort_by_key(|(_, camera, _)| camera.order);
    // The main camera is the one that shows the world, and not a score or a minimap.
    let rank = |index: &usize| {
        let (entity, camera, seen) = &views[*index];
        let area = camera.physical_viewport_size().map(bevy_math::UVec2::element_product);
        (world.get::<Camera3d>(*entity).is_some() && !seen.is_empty(), seen.len(), area)
    };
    let mut picture = Picture::default();
    if let Some(main) = (0..views.len()).rev().max_by_key(rank) {
        picture.camera = builder.describe(views[main].0, views[main].1);
        picture.models = std::mem::take(&mut views[main].2);
        // A later 2D camera that fills the window, as for a HUD, is drawn over it in screen space.
        for (entity, camera, seen) in &views[main + 1..] {
            let fills_the_window =
                camera.viewport.is_none() && matches!(world.get(*entity), Some(RenderTarget::Window(_)));
            if let Some(hud) = builder.describe(*entity, camera).filter(|hud| fills_the_window && !hud.is_3d) {
                let screen_from_world = camera.clip_from_view() * Mat4::from_cols_array(&hud.world_from_view).inverse();
                for mut model in seen.iter().copied() {
                    let place = Affine3A::from_mat4(screen_from_world) * Affine3A::from_cols_array(&model.transform);
                    model.transform = place.to_cols_array();
                    picture.overlay.push(model);
                }
            }
        }
    }
    picture.overlay.extend(ui::models(&mut builder));
    let with_models: FxHashSet<Entity> =
        builder.models_2d.iter().chain(&builder.models_3d).map(|(entity, _)| *entity).collect();
    // Entities with nothing to draw are marked by position. With no camera, a 3D game is seen from above.
    picture.origins = mirror.origins(world, picture.camera.is_none(), |entity| !with_models.contains(&entity));
    (picture, builder.art.contents(known))
}
