//! Paints 2D *models* (the sprites, text glyphs and 2D meshes that a game draws) in the viewport, batched by texture,
//! and tests whether one is under the pointer.

use egui::epaint::{Vertex, WHITE_UV};
use egui::{Mesh, Painter, Pos2, Rect, TextureId, pos2};
use glam::{Affine2, Mat2, Vec2};

use super::art_cache::{ArtCache, Geometry, color_of, uv_of};
use crate::engine::Model;

/// A model with its transform reduced to 2D, by dropping z.
#[derive(Clone, Copy)]
pub struct FlatModel<'a> {
    pub model: &'a Model,
    /// The transform from its vertices to the world, or after `through` to other coordinates such as the screen's.
    transform: Affine2,
}

fn flat(position: [f32; 3]) -> Vec2 {
    Vec2::new(position[0], position[1])
}

impl<'a> FlatModel<'a> {
    pub fn new(model: &'a Model) -> Self {
        let [x0, x1, _, y0, y1, _, _, _, _, x, y, _] = model.transform;
        Self { model, transform: Affine2::from_cols_array(&[x0, x1, y0, y1, x, y]) }
    }

    /// The same model, with `outer` applied after its own transform.
    pub fn through(self, outer: Affine2) -> Self {
        Self { transform: outer * self.transform, ..self }
    }

    fn box_around(self, geometry: &Geometry) -> Rect {
        let (min, max) = (geometry.bounds.min.truncate(), geometry.bounds.max.truncate());
        let center = self.transform.transform_point2(min.midpoint(max));
        let size = self.transform.matrix2.abs() * (max - min);
        Rect::from_center_size(pos2(center.x, center.y), size.to_array().into())
    }

    pub fn extent(self, art: &ArtCache) -> Option<Rect> {
        Some(self.box_around(&art.geometry(self.model)?)).filter(Rect::is_finite)
    }

    /// Whether the model is visible at `at`: inside one of its triangles, and not at a transparent part of its image.
    pub fn covers(self, at: Pos2, art: &ArtCache) -> bool {
        /// What is fainter than this, such as a shadow or a veil over the screen, lets a click through.
        const LEAST_OPACITY: u8 = 100;
        let Some(geometry) = art.geometry(self.model).filter(|mesh| self.box_around(mesh).contains(at)) else {
            return false;
        };
        let at = self.transform.inverse().transform_point2(Vec2::new(at.x, at.y));
        geometry.triangles.iter().any(|triangle| {
            let corners = triangle.map(|index| &geometry.vertices[index as usize]);
            let [a, b, c] = corners.map(|corner| flat(corner.position));
            // These barycentric weights say whether the point is inside, and interpolate its texture coordinates.
            let weights = Mat2::from_cols(b - a, c - a).inverse() * (at - a);
            let [a, b, c] = corners.map(|corner| uv_of(self.model, corner));
            let color = || {
                let pixel =
                    art.image(self.model.image).map(|image| image.at(a + Mat2::from_cols(b - a, c - a) * weights));
                color_of(self.model, corners[0]) * pixel.unwrap_or(egui::Color32::WHITE)
            };
            weights.cmpge(Vec2::ZERO).all() && weights.element_sum() <= 1.0 && color().a() >= LEAST_OPACITY
        })
    }
}

/// Collects models into as few meshes as their images allow. Call `finish` before painting anything else.
pub struct SpriteBatch<'a> {
    painter: &'a Painter,
    art: &'a ArtCache,
    mesh: Mesh,
}

impl<'a> SpriteBatch<'a> {
    pub fn new(painter: &'a Painter, art: &'a ArtCache) -> Self {
        Self { painter, art, mesh: Mesh::default() }
    }

    /// Adds a model that is in the screen's coordinates.
    pub fn add(&mut self, placed: FlatModel, opacity: f32) {
        let model = placed.model;
        let Some(geometry) = self.art.geometry(model) else { return };
        let frame = placed.box_around(&geometry);
        if !frame.is_finite() || !frame.intersects(self.painter.clip_rect()) {
            return;
        }
        let image = self.art.image(model.image);
        let texture = image.map_or(TextureId::default(), |image| image.texture.id());
        if self.mesh.texture_id != texture {
            self.finish();
            self.mesh.texture_id = texture;
        }
        let first = self.mesh.vertices.len() as u32;
        self.mesh.indices.extend(geometry.triangles.as_flattened().iter().map(|index| first + index));
        self.mesh.vertices.extend(geometry.vertices.iter().map(|vertex| Vertex {
            pos: placed.transform.transform_point2(flat(vertex.position)).to_array().into(),
            uv: if image.is_some() { uv_of(model, vertex).to_array().into() } else { WHITE_UV },
            color: color_of(model, vertex).gamma_multiply(opacity),
        }));
    }

    /// Paints the models that have been added so far.
    pub fn finish(&mut self) {
        if !self.mesh.is_empty() {
            self.painter.add(std::mem::take(&mut self.mesh));
        }
    }
}
