//! Describes the game's UI for the editor's viewport, which draws it over the rest of a replay. Each node's background,
//! image, borders and letters become *models*, which are textured squares, in screen space. The components are read by
//! reflection, so that this crate need not depend on `bevy_ui`; the path `"0"` is a tuple struct's field.

use bevy_asset::Handle;
use bevy_camera::Camera;
use bevy_camera::visibility::InheritedVisibility;
use bevy_color::{Alpha, Color};
use bevy_ecs::prelude::Entity;
use bevy_image::{Image, TextureAtlas};
use bevy_math::{Affine2, Affine3A, Rect, Vec2, Vec3};
use tickscope::engine_api::Model;

use super::PictureBuilder;
use super::lookup::Reflected;
use super::sprites::{flips, rectangle, share_of, visible_part};
use super::text::TextTypes;

/// The models of all nodes, from back to front.
pub fn models(builder: &mut PictureBuilder) -> Vec<Model> {
    let world = builder.world;
    let [node, stack, transform, target, clip, background, border, image] = [
        "ComputedNode",
        "ComputedStackIndex",
        "UiGlobalTransform",
        "ComputedUiTargetCamera",
        "CalculatedClip",
        "BackgroundColor",
        "BorderColor",
        "ImageNode",
    ]
    .map(|name| Reflected::named(world, name));
    // A visible node's size, and the transform to the screen from pixels around its middle, with y pointing down.
    let place_and_size = |entity: Entity| {
        world.get::<InheritedVisibility>(entity).filter(|visibility| visibility.get())?;
        let size = node.get::<Vec2>(entity, "size").copied().filter(|size| size.min_element() > 0.0)?;
        let affine: &Affine2 = transform.get(entity, "0")?;
        if clip.get::<Rect>(entity, "clip").is_some_and(|clip| !clip.contains(affine.translation)) {
            return None;
        }
        let screen = world.get::<Camera>(*target.get(entity, "camera")?)?.physical_viewport_size()?.as_vec2();
        let [x, y, origin] =
            [affine.matrix2.x_axis, affine.matrix2.y_axis, affine.translation].map(|column| column.extend(0.0).into());
        let screen_from_pixels = rectangle(Vec2::new(-1.0, 1.0), Vec2::new(2.0, -2.0) / screen);
        Some((screen_from_pixels * Affine3A::from_cols(x, y, Vec3::Z.into(), origin), size))
    };
    let mut nodes: Vec<Entity> = node.entities().collect();
    nodes.sort_by_cached_key(|entity| stack.get::<u32>(*entity, "0").copied());
    let text = TextTypes::of(world);
    let mut models = Vec::new();
    for (entity, (place, size)) in nodes.into_iter().filter_map(|entity| Some((entity, place_and_size(entity)?))) {
        let whole = place * rectangle(Vec2::ZERO, size * flips(false, true));
        let color = background.get::<Color>(entity, "0").filter(|color| !color.is_fully_transparent());
        models.extend(color.map(|color| builder.model(entity, whole, *color)));
        models.extend(image_of(builder, entity, image, whole));
        for (side, (name, inset)) in
            [("left", "min"), ("top", "min"), ("right", "max"), ("bottom", "max")].into_iter().enumerate()
        {
            // Even sides are crossed along x and odd ones along y. The first two lie on the negative side.
            let across = Vec2::AXES[side % 2];
            let width = node.get::<Vec2>(entity, &format!("border.{inset}_inset")).map_or(0.0, |both| both.dot(across));
            let middle = across * (size.dot(across) - width) / if side < 2 { -2.0 } else { 2.0 };
            let edge = place * rectangle(middle, across * width + (1.0 - across) * size);
            models.extend(
                border.get(entity, name).filter(|_| width > 0.0).map(|color| builder.model(entity, edge, *color)),
            );
        }
        let inset: Vec2 = ["border.min_inset", "padding.min_inset"]
            .into_iter()
            .filter_map(|path| node.get::<Vec2>(entity, path))
            .sum();
        models.extend(text.letters(builder, entity, place * rectangle(inset - size / 2.0, Vec2::ONE)));
    }
    models
}

fn image_of(builder: &mut PictureBuilder, entity: Entity, node: Reflected, place: Affine3A) -> Option<Model> {
    let (image, size) = builder.art.image(node.get::<Handle<Image>>(entity, "image")?.id())?;
    let atlas = node.get::<Option<TextureAtlas>>(entity, "texture_atlas")?.as_ref();
    let flip = rectangle(Vec2::ZERO, flips(*node.get(entity, "flip_x")?, *node.get(entity, "flip_y")?));
    let mut model = builder.model(entity, place * flip, *node.get(entity, "color")?);
    model.image = image;
    model.part = share_of(visible_part(builder.world, size, atlas, *node.get(entity, "rect")?), size);
    Some(model)
}
