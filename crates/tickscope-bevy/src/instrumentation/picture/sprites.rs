//! Adds the sprites, with their atlases, anchors, flips, slices and tiles, to the *picture*, which is what the editor's
//! viewport draws of a replay. Each sprite, or each slice of one, becomes a *model*: a unit square with a transform, a
//! colour and part of an image.

use bevy_asset::Assets;
use bevy_ecs::prelude::{Entity, World};
use bevy_image::{TextureAtlas, TextureAtlasLayout};
use bevy_math::{Affine3A, BVec2, Quat, Rect, Vec2};
use bevy_sprite::{Anchor, Sprite, SpriteImageMode, TextureSlice};

use super::{PictureBuilder, lookup};

/// The pixels that show of an image of `size`.
pub fn visible_part(world: &World, size: Vec2, atlas: Option<&TextureAtlas>, rect: Option<Rect>) -> Rect {
    let of_the_atlas = atlas.and_then(|atlas| atlas.texture_rect(world.get_resource::<Assets<TextureAtlasLayout>>()?));
    let outer = of_the_atlas.map_or(Rect { min: Vec2::ZERO, max: size }, |rect| rect.as_rect());
    rect.map_or(outer, |rect| Rect { min: outer.min + rect.min, max: outer.min + rect.max })
}

/// Converts a rectangle of pixels to texture coordinates, as `[left, top, right, bottom]`.
pub fn share_of(pixels: Rect, size: Vec2) -> [f32; 4] {
    [pixels.min.x / size.x, pixels.min.y / size.y, pixels.max.x / size.x, pixels.max.y / size.y]
}

/// The transform from a model's unit square to a rectangle. A negative size mirrors it.
pub fn rectangle(center: Vec2, size: Vec2) -> Affine3A {
    Affine3A::from_scale_rotation_translation(size.extend(1.0), Quat::IDENTITY, center.extend(0.0))
}

/// 1 along each axis, or -1 if it is flipped.
pub fn flips(x: bool, y: bool) -> Vec2 {
    Vec2::select(BVec2::new(x, y), Vec2::NEG_ONE, Vec2::ONE)
}

pub fn add(builder: &mut PictureBuilder) {
    for entity in lookup::entities_with::<Sprite>(builder.world) {
        add_one(builder, entity);
    }
}

fn add_one(builder: &mut PictureBuilder, entity: Entity) -> Option<()> {
    let place = builder.visible_place(entity)?;
    let sprite = builder.world.get::<Sprite>(entity)?;
    let (image, image_size) = builder.art.image(sprite.image.id())?;
    let texture_rect = visible_part(builder.world, image_size, sprite.texture_atlas.as_ref(), sprite.rect);
    let whole =
        TextureSlice { texture_rect, draw_size: sprite.custom_size.unwrap_or(texture_rect.size()), offset: Vec2::ZERO };
    let anchor = builder.world.get::<Anchor>(entity).map_or(Vec2::ZERO, Anchor::as_vec) * whole.draw_size;
    let slices = match &sprite.image_mode {
        SpriteImageMode::Sliced(slicer) => slicer.compute_slices(texture_rect, sprite.custom_size),
        SpriteImageMode::Tiled { tile_x, tile_y, stretch_value } => whole.tiled(*stretch_value, (*tile_x, *tile_y)),
        SpriteImageMode::Auto | SpriteImageMode::Scale(_) => vec![whole],
    };
    let flip = flips(sprite.flip_x, sprite.flip_y);
    for slice in slices {
        let of_the_slice = rectangle(slice.offset * flip - anchor, slice.draw_size * flip);
        let mut model = builder.model(entity, place * of_the_slice, sprite.color);
        model.image = image;
        model.part = share_of(slice.texture_rect, image_size);
        builder.models_2d.push((entity, model));
    }
    Some(())
}
