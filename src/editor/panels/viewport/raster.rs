//! A software rasteriser, which draws a 3D game's meshes into an image for the viewport, since egui has no depth
//! buffer. It also records which entity each pixel belongs to, for picking. Faces are shaded by one fixed light, and
//! the game's own lights and shaders are left out. Depth is reversed, as in Bevy: greater is nearer.

use egui::{Color32, ColorImage};
use glam::{Affine3A, Mat4, Vec2, Vec3, Vec4};

use super::art_cache::{ArtCache, Geometry, LoadedImage, color_of, uv_of};
use crate::engine::{Model, Vertex};
use crate::value::EntityId;

/// The triangle budget. Beyond it, the models with the most triangles for their size on the screen are drawn as boxes.
const MOST_TRIANGLES: usize = 150_000;
/// The two triangles of each side of a box, by the indices of `Bounds::corners`.
const BOX_SIDES: [[[u32; 3]; 2]; 6] = [
    [[0, 4, 6], [0, 6, 2]],
    [[1, 3, 7], [1, 7, 5]],
    [[0, 1, 5], [0, 5, 4]],
    [[2, 6, 7], [2, 7, 3]],
    [[0, 2, 3], [0, 3, 1]],
    [[4, 5, 7], [4, 7, 6]],
];
const BOX: &[[u32; 3]] = BOX_SIDES.as_flattened();

/// A vertex in clip space.
#[derive(Clone, Copy)]
struct Corner {
    clip: Vec4,
    uv: Vec2,
}

/// What a triangle is filled with.
struct Surface<'a> {
    owner: EntityId,
    color: Color32,
    image: Option<&'a LoadedImage>,
    /// The winding of a front face, for back-face culling: 1 for anticlockwise, -1 for a mirrored model, and 0 if both
    /// sides are drawn.
    front: f32,
}

pub struct Raster {
    pub image: ColorImage,
    /// For each pixel, the depth of the nearest surface and the entity that it belongs to.
    nearest: Vec<(f32, Option<EntityId>)>,
}

/// Whether all of these points in clip space are outside one side of the view.
fn is_out_of_sight(points: &[Vec4]) -> bool {
    [Vec4::X, Vec4::NEG_X, Vec4::Y, Vec4::NEG_Y, Vec4::Z]
        .iter()
        .any(|side| points.iter().all(|point| point.dot(*side) > point.w))
}

impl Raster {
    pub fn of<'a>(
        size: [usize; 2],
        clip_from_world: Mat4,
        models: impl Iterator<Item = &'a Model>,
        art: &ArtCache,
    ) -> Self {
        let in_sight = |model: &'a Model| {
            let corners: Vec<Vec4> = art.corners(model).map(|corner| clip_from_world * corner.extend(1.0)).collect();
            let geometry = art.geometry(model).filter(|_| !is_out_of_sight(&corners))?;
            let size_on_screen = corners[0].distance(corners[7]) / corners[0].midpoint(corners[7]).w.abs();
            Some((model, geometry, geometry.triangles.len() as f32 / size_on_screen))
        };
        let mut models: Vec<(&Model, Geometry, f32)> = models.filter_map(in_sight).collect();
        // Opaque models come first, so that translucent ones blend over them. Among equals, those with the fewest
        // triangles for their size come first, and so get the budget.
        models.sort_by(|a, b| b.0.color[3].cmp(&a.0.color[3]).then(a.2.total_cmp(&b.2)));
        let mut raster = Self {
            image: ColorImage::filled(size, Color32::TRANSPARENT),
            nearest: vec![(f32::MIN, None); size[0] * size[1]],
        };
        let mut triangles = 0;
        for (model, geometry, _) in models {
            triangles += geometry.triangles.len();
            if triangles <= MOST_TRIANGLES || geometry.triangles.len() <= BOX.len() {
                raster.draw(model, geometry, clip_from_world, art);
            } else {
                let vertices =
                    geometry.bounds.corners().map(|corner| Vertex { position: corner.into(), ..geometry.vertices[0] });
                let as_a_box = Geometry { vertices: &vertices, triangles: BOX, ..geometry };
                raster.draw(model, as_a_box, clip_from_world, art);
            }
        }
        raster
    }

    /// The entity whose mesh shows at this pixel.
    pub fn owner_at(&self, [x, y]: [usize; 2]) -> Option<EntityId> {
        self.nearest.get(y * self.image.width() + x).filter(|_| x < self.image.width())?.1
    }

    fn draw(&mut self, model: &Model, geometry: Geometry, clip_from_world: Mat4, art: &ArtCache) {
        /// The light comes from above, and a little from one side so that each side of a box has its own shade.
        const TO_THE_LIGHT: Vec3 = Vec3::new(0.27, 0.8, 0.53);
        const DARKEST: f32 = 0.35;
        let world_from_model = Affine3A::from_cols_array(&model.transform);
        let handedness = world_from_model.matrix3.determinant().signum();
        let place = |vertex: &Vertex| {
            let position = world_from_model.transform_point3(vertex.position.into());
            (position, Corner { clip: clip_from_world * position.extend(1.0), uv: uv_of(model, vertex) })
        };
        let placed: Vec<(Vec3, Corner)> = geometry.vertices.iter().map(place).collect();
        let front = if model.is_two_sided == 1 { 0.0 } else { handedness };
        let image = art.image(model.image);
        for triangle in geometry.triangles {
            let [a, b, c] = triangle.map(|index| placed[index as usize]);
            let facing = (b.0 - a.0).cross(c.0 - a.0).normalize_or_zero().dot(TO_THE_LIGHT) * handedness;
            let shade = if model.is_lit == 1 { DARKEST + (1.0 - DARKEST) * f32::midpoint(facing, 1.0) } else { 1.0 };
            let color =
                color_of(model, &geometry.vertices[triangle[0] as usize]) * Color32::from_gray((shade * 255.0) as u8);
            self.clip_and_fill([a.1, b.1, c.1], &Surface { owner: model.owner(), color, image, front });
        }
    }

    /// Fills the part of a triangle that is beyond the camera's near plane.
    fn clip_and_fill(&mut self, corners: [Corner; 3], surface: &Surface) {
        let beyond = |corner: &Corner| corner.clip.w - corner.clip.z;
        if corners.iter().all(|corner| beyond(corner) >= 0.0) {
            return self.fill(corners, surface);
        }
        let mut kept = Vec::new();
        for (from, to) in [0, 1, 2].map(|index| (corners[index], corners[(index + 1) % 3])) {
            kept.extend((beyond(&from) >= 0.0).then_some(from));
            if (beyond(&from) >= 0.0) != (beyond(&to) >= 0.0) {
                let share = beyond(&from) / (beyond(&from) - beyond(&to));
                kept.push(Corner { clip: from.clip.lerp(to.clip, share), uv: from.uv.lerp(to.uv, share) });
            }
        }
        // What is left is a convex polygon, which is filled as a fan.
        for [second, third] in kept.get(1..).unwrap_or_default().array_windows() {
            self.fill([kept[0], *second, *third], surface);
        }
    }

    /// Fills a triangle, testing each pixel of its bounding box by barycentric weights. Textures are
    /// perspective-correct.
    fn fill(&mut self, corners: [Corner; 3], surface: &Surface) {
        /// Texels with less alpha than this are discarded, and surfaces with less do not write depth.
        const LEAST_OPACITY: u8 = 128;
        let size = Vec2::new(self.image.width() as f32, self.image.height() as f32);
        let [a, b, c] = corners.map(|Corner { clip, .. }| (Vec2::new(clip.x, -clip.y) / clip.w + 1.0) / 2.0 * size);
        // The screen's y points down, so anticlockwise corners give a negative area.
        let area = (b - a).perp_dot(c - a);
        if !area.is_normal() || area * surface.front > 0.0 {
            return;
        }
        let depths = Vec3::from(corners.map(|corner| corner.clip.z / corner.clip.w));
        let inverse_w = Vec3::from(corners.map(|corner| corner.clip.w.recip()));
        let weights_at =
            |at: Vec2| Vec3::new((c - b).perp_dot(at - b), (a - c).perp_dot(at - c), (b - a).perp_dot(at - a)) / area;
        let first = a.min(b).min(c).round().clamp(Vec2::ZERO, size).as_uvec2();
        let end = a.max(b).max(c).round().clamp(Vec2::ZERO, size).as_uvec2();
        for (x, y) in (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| (x as usize, y as usize))) {
            let weights = weights_at(Vec2::new(x as f32, y as f32) + 0.5);
            let index = y * self.image.width() + x;
            let depth = weights.dot(depths);
            if weights.min_element() < 0.0 || depth < self.nearest[index].0 {
                continue;
            }
            let pixel = surface.image.map_or(Color32::WHITE, |image| {
                let weights = weights * inverse_w / weights.dot(inverse_w);
                image.at(corners[0].uv * weights.x + corners[1].uv * weights.y + corners[2].uv * weights.z)
            });
            if pixel.a() >= LEAST_OPACITY {
                self.image.pixels[index] = self.image.pixels[index].blend(surface.color * pixel);
                if surface.color.a() >= LEAST_OPACITY {
                    self.nearest[index] = (depth, Some(surface.owner));
                }
            }
        }
    }
}
