//! Adds the text to the *picture*, which is what the editor's viewport draws of a replay. Bevy has already laid it out
//! and drawn its glyphs into an atlas, so each becomes a *model*: a small textured square, in the game's own font. The
//! components are read by reflection, so that this crate need not depend on `bevy_text`.

use bevy_asset::AssetId;
use bevy_color::Color;
use bevy_ecs::prelude::{Entity, World};
use bevy_image::Image;
use bevy_math::{Affine3A, Rect, Vec2};
use bevy_reflect::PartialReflect;
use bevy_sprite::Anchor;
use tickscope::engine_api::Model;

use super::PictureBuilder;
use super::lookup::{self, Reflected};
use super::sprites::{rectangle, share_of};

/// The components that say how text is laid out.
#[derive(Clone, Copy)]
pub struct TextTypes<'w> {
    layout: Reflected<'w>,
    block: Reflected<'w>,
    color: Reflected<'w>,
}

impl<'w> TextTypes<'w> {
    pub fn of(world: &'w World) -> Self {
        let [layout, block, color] =
            ["TextLayoutInfo", "ComputedTextBlock", "TextColor"].map(|name| Reflected::named(world, name));
        Self { layout, block, color }
    }

    /// The letters of an entity's text. `place` transforms pixels from its top left corner, with y down.
    pub fn letters(self, builder: &mut PictureBuilder, entity: Entity, place: Affine3A) -> Vec<Model> {
        let glyphs =
            self.layout.of(entity).and_then(|layout| lookup::part(layout, "glyphs")?.reflect_ref().as_list().ok());
        let letter = |glyph: &dyn PartialReflect| {
            let section: usize = *lookup::field(glyph, "section_index")?;
            let span = self.block.get(entity, &format!("entities.{section}.entity")).copied().unwrap_or(entity);
            let is_tinted = lookup::field(glyph, "atlas_info.is_alpha_mask") != Some(&false);
            let color = self.color.get(span, "0").copied().filter(|_| is_tinted).unwrap_or(Color::WHITE);
            let pixels: Rect = *lookup::field(glyph, "atlas_info.rect")?;
            let (image, size) = builder.art.image(*lookup::field::<AssetId<Image>>(glyph, "atlas_info.texture")?)?;
            let upright = rectangle(*lookup::field(glyph, "position")?, pixels.size() * Vec2::new(1.0, -1.0));
            let mut model = builder.model(entity, place * upright, color);
            model.image = image;
            model.part = share_of(pixels, size);
            Some(model)
        };
        glyphs.into_iter().flat_map(|glyphs| glyphs.iter()).filter_map(letter).collect()
    }
}

/// Adds the text that stands in a 2D world.
pub fn add(builder: &mut PictureBuilder) {
    let world = builder.world;
    let (types, bounds) = (TextTypes::of(world), Reflected::named(world, "TextBounds"));
    for entity in Reflected::named(world, "Text2d").entities() {
        let place = || {
            let laid_out: Vec2 = *types.layout.get(entity, "size")?;
            let limit = |name: &str| bounds.get::<Option<f32>>(entity, name).copied().flatten();
            let size = Vec2::new(limit("width").unwrap_or(laid_out.x), limit("height").unwrap_or(laid_out.y));
            let top_left = (Anchor::TOP_LEFT.as_vec() - world.get::<Anchor>(entity)?.as_vec()) * size;
            let pixel = types.layout.get::<f32>(entity, "scale_factor")?.recip();
            Some(builder.visible_place(entity)? * rectangle(top_left, Vec2::new(pixel, -pixel)))
        };
        if let Some(place) = place() {
            let letters = types.letters(builder, entity, place);
            builder.models_2d.extend(letters.into_iter().map(|letter| (entity, letter)));
        }
    }
}
