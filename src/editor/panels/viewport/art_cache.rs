//! Keeps the *art* (images and meshes) that the debugger has sent, decoded and uploaded as textures, so that this is
//! done once and not in every frame. A *model* is one sprite, text glyph or mesh that the game draws, and refers to its
//! art by key.

use std::collections::BTreeMap;
use std::sync::Arc;

use egui::{Color32, ColorImage, Context, TextureFilter, TextureHandle, TextureOptions};
use glam::{Affine3A, Vec2, Vec3};
use rustc_hash::FxHashMap;

use crate::engine::{Art, ArtKey, Model, Vertex};

/// The unit square, which is the mesh of a model that has none of its own, such as a sprite.
const SQUARE: [Vertex; 4] = {
    const fn corner(x: f32, y: f32) -> Vertex {
        Vertex { position: [x - 0.5, 0.5 - y, 0.0], uv: [x, y], color: [u8::MAX; 4] }
    }
    [corner(0.0, 0.0), corner(0.0, 1.0), corner(1.0, 1.0), corner(1.0, 0.0)]
};
const SQUARE_TRIANGLES: [[u32; 3]; 2] = [[0, 1, 2], [0, 2, 3]];

/// An axis-aligned bounding box.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Bounds {
    /// The box around those of `points` that are finite.
    pub fn around(points: impl Iterator<Item = Vec3>) -> Option<Self> {
        let boxes = points.filter(|point| point.is_finite()).map(|point| Self { min: point, max: point });
        boxes.reduce(|a, b| Self { min: a.min.min(b.min), max: a.max.max(b.max) })
    }

    /// The eight corners. Bits 0, 1 and 2 of an index are set if that corner has the maximum x, y and z.
    pub fn corners(self) -> [Vec3; 8] {
        std::array::from_fn(|index| Vec3::select([1, 2, 4].map(|bit| index & bit != 0).into(), self.max, self.min))
    }
}

pub struct LoadedImage {
    pixels: Arc<ColorImage>,
    pub texture: TextureHandle,
    /// The size in pixels that it had before it was shrunk to fit a texture.
    pub size: Vec2,
}

impl LoadedImage {
    /// The pixel at `uv`. The image repeats outside 0 to 1.
    pub fn at(&self, uv: Vec2) -> Color32 {
        let [width, height] = self.pixels.size;
        let along = |part: f32, length: usize| (((part - part.floor()) * length as f32) as usize).min(length - 1);
        self.pixels.pixels[along(uv.y, height) * width + along(uv.x, width)]
    }
}

/// A model's triangles. Their indices have been checked to be in range.
#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    pub vertices: &'a [Vertex],
    pub triangles: &'a [[u32; 3]],
    pub bounds: Bounds,
}

enum LoadedArt {
    Image(LoadedImage),
    Mesh(Bounds),
    Unusable,
}

#[derive(Default)]
pub struct ArtCache(FxHashMap<ArtKey, (Arc<Art>, LoadedArt)>);

fn load_image(ctx: &Context, mut pixels: image::RgbaImage) -> LoadedArt {
    let size = Vec2::new(pixels.width() as f32, pixels.height() as f32);
    let longest = ctx.input(|input| input.max_texture_side) as u32;
    let fitted = [pixels.width(), pixels.height()].map(|side| side.min(longest));
    if pixels.dimensions() != fitted.into() {
        pixels = image::imageops::thumbnail(&pixels, fitted[0], fitted[1]);
    }
    if pixels.is_empty() {
        return LoadedArt::Unusable;
    }
    let pixels = Arc::new(ColorImage::from_rgba_unmultiplied(fitted.map(|side| side as usize), &pixels));
    // Pixel art stays sharp when it is enlarged, and nothing sparkles when it is shrunk.
    let options = TextureOptions { magnification: TextureFilter::Nearest, ..TextureOptions::LINEAR };
    let texture = ctx.load_texture("art", pixels.clone(), options.with_mipmap_mode(Some(TextureFilter::Linear)));
    LoadedArt::Image(LoadedImage { pixels, texture, size })
}

fn load(ctx: &Context, art: &Art) -> Result<LoadedArt, String> {
    Ok(match art {
        Art::Image { size: [width, height], pixels } => {
            let pixels = image::RgbaImage::from_raw(*width as u32, *height as u32, pixels.as_flattened().to_vec());
            pixels.map_or(LoadedArt::Unusable, |pixels| load_image(ctx, pixels))
        }
        Art::ImageFile(name, contents) => {
            let decoded = image::load_from_memory(contents);
            load_image(ctx, decoded.map_err(|cause| format!("The image `{name}` is not shown. {cause}"))?.into_rgba8())
        }
        Art::Mesh { vertices, triangles } => {
            let indices_are_valid = triangles.as_flattened().iter().all(|index| (*index as usize) < vertices.len());
            let bounds = Bounds::around(vertices.iter().map(|vertex| vertex.position.into()));
            bounds.filter(|_| indices_are_valid).map_or(LoadedArt::Unusable, LoadedArt::Mesh)
        }
    })
}

impl ArtCache {
    /// Loads what is new in `art`, and drops what is no longer there. Returns why any of it cannot be shown.
    pub fn update(&mut self, ctx: &Context, art: &BTreeMap<ArtKey, Arc<Art>>) -> Vec<String> {
        self.0.retain(|key, (loaded, _)| art.get(key).is_some_and(|given| Arc::ptr_eq(loaded, given)));
        let mut errors = Vec::new();
        for (key, art) in art {
            self.0.entry(*key).or_insert_with(|| {
                (art.clone(), load(ctx, art).map_err(|error| errors.push(error)).unwrap_or(LoadedArt::Unusable))
            });
        }
        errors
    }

    pub fn image(&self, key: ArtKey) -> Option<&LoadedImage> {
        if let (_, LoadedArt::Image(image)) = self.0.get(&key)? { Some(image) } else { None }
    }

    /// The triangles of `model`, or `None` if its mesh is missing or unusable. A mesh key of 0 means the unit square.
    pub fn geometry(&self, model: &Model) -> Option<Geometry<'_>> {
        if model.mesh == 0 {
            let bounds = Bounds { min: SQUARE[1].position.into(), max: SQUARE[3].position.into() };
            return Some(Geometry { vertices: &SQUARE, triangles: &SQUARE_TRIANGLES, bounds });
        }
        let (art, LoadedArt::Mesh(bounds)) = self.0.get(&model.mesh)? else { return None };
        let Art::Mesh { vertices, triangles } = &**art else { return None };
        Some(Geometry { vertices, triangles, bounds: *bounds })
    }

    /// The corners of the model's box, in the world.
    pub fn corners(&self, model: &Model) -> impl Iterator<Item = Vec3> + use<> {
        let world_from_model = Affine3A::from_cols_array(&model.transform);
        let corners = self.geometry(model).map(|geometry| geometry.bounds.corners());
        corners.into_iter().flatten().map(move |corner| world_from_model.transform_point3(corner))
    }
}

/// The texture coordinates of a vertex, within the part of the image that `model` shows.
pub fn uv_of(model: &Model, vertex: &Vertex) -> Vec2 {
    let [left, top, right, bottom] = model.part;
    Vec2::new(left + (right - left) * vertex.uv[0], top + (bottom - top) * vertex.uv[1])
}

/// The colour of a vertex of `model`.
pub fn color_of(model: &Model, vertex: &Vertex) -> Color32 {
    let color = |[r, g, b, a]: [u8; 4]| Color32::from_rgba_unmultiplied(r, g, b, a);
    if vertex.color == [u8::MAX; 4] { color(model.color) } else { color(model.color) * color(vertex.color) }
}
