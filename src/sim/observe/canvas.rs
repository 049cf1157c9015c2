//! Defines `Canvas`, on which entities describe how they look. It renders nothing: it collects plain shapes, each
//! tagged with the entity that drew it, for the editor's viewport or the game's own window to show.
//!
//! An entity that has no `draw` hook appears as a labelled dot, so that a game can be seen before it has any art. The
//! functions at the end guess such an entity's position from the names of its fields.

use crate::limits;
use crate::subject::{Color, Image, Shape};
use crate::value::{EntityId, Name, Value};

/// Collects shapes for the viewport. Positions are in the game's units, with y up; glam's `Vec2` converts to them.
///
/// A canvas keeps the first 4,000,000 shapes of a frame and silently drops the rest. While drawing is turned off, it
/// drops them all.
///
/// ```
/// # use tickscope::{Canvas, Color};
/// fn draw_ship(previous_x: f32, x: f32, canvas: &mut Canvas) {
///     // Between the last two fixed steps, so that motion is smooth at any frame rate.
///     let x = previous_x + (x - previous_x) * canvas.alpha();
///     canvas.rect([x, 0.0], [1.0, 0.5], Color::TEAL);
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Canvas {
    /// The shapes drawn, each with the entity or task that drew it.
    pub(crate) shapes: Vec<(EntityId, Shape)>,
    /// Whether drawing is on. While it is off, shapes are discarded.
    pub(crate) on: bool,
    /// The entity or task that is drawing now.
    pub(in crate::sim) owner: EntityId,
    /// The label of the owner's default dot.
    pub(in crate::sim) owner_name: Name,
    pub(in crate::sim) alpha: f32,
    pub(in crate::sim) time: f64,
}

impl Canvas {
    #[inline]
    pub(in crate::sim) fn push(&mut self, shape: Shape) {
        if self.on && self.shapes.len() < limits::SHAPES {
            self.shapes.push((self.owner, shape));
        }
    }

    /// The fraction of a fixed step left over, from 0 up to 1, for interpolation.
    pub fn alpha(&self) -> f32 {
        self.alpha
    }

    /// The game time in seconds.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// Draws a filled circle.
    pub fn circle(&mut self, center: impl Into<[f32; 2]>, radius: f32, color: Color) {
        self.push(Shape::Circle { center: center.into(), radius, filled: true, color });
    }

    /// Draws the outline of a circle.
    pub fn circle_outline(&mut self, center: impl Into<[f32; 2]>, radius: f32, color: Color) {
        self.push(Shape::Circle { center: center.into(), radius, filled: false, color });
    }

    /// Draws a filled rectangle.
    pub fn rect(&mut self, center: impl Into<[f32; 2]>, size: impl Into<[f32; 2]>, color: Color) {
        self.push(Shape::Rect { center: center.into(), size: size.into(), filled: true, color });
    }

    /// Draws the outline of a rectangle.
    pub fn rect_outline(&mut self, center: impl Into<[f32; 2]>, size: impl Into<[f32; 2]>, color: Color) {
        self.push(Shape::Rect { center: center.into(), size: size.into(), filled: false, color });
    }

    /// Draws a filled triangle.
    pub fn triangle(&mut self, corners: [impl Into<[f32; 2]>; 3], color: Color) {
        self.push(Shape::Triangle { corners: corners.map(Into::into), color });
    }

    /// Draws a thin line.
    pub fn line(&mut self, from: impl Into<[f32; 2]>, to: impl Into<[f32; 2]>, color: Color) {
        self.push(Shape::Line { from: from.into(), to: to.into(), color });
    }

    /// Draws text, at the same size at any zoom. Anything past 1,000 characters is replaced by `…`.
    pub fn text(&mut self, center: impl Into<[f32; 2]>, text: &str, color: Color) {
        const LONGEST: usize = 1000;
        if self.on {
            self.push(Shape::Text { center: center.into(), text: crate::words::shorten(text, LONGEST).into(), color });
        }
    }

    /// Draws an [`Image`], or the path of one, stretched to `size`. A negative width or height mirrors it.
    pub fn image(&mut self, center: impl Into<[f32; 2]>, size: impl Into<[f32; 2]>, image: impl Into<Image>) {
        if self.on {
            self.push(Shape::Image { center: center.into(), size: size.into(), image: Box::new(image.into()) });
        }
    }

    /// Sets which part of the world the player sees. If it is called several times in a frame, the last call wins.
    pub fn camera(&mut self, center: impl Into<[f32; 2]>, size: impl Into<[f32; 2]>) {
        self.push(Shape::Camera { center: center.into(), size: size.into() });
    }

    /// Finds the paths of the x and y fields in an entity's serialized `state`, by trying the usual names. Only x has
    /// to exist.
    pub(crate) fn position_paths(state: &Value) -> Option<[&'static str; 2]> {
        const USUAL_PATHS: [[&str; 2]; 5] = [
            ["x", "y"],
            ["pos.x", "pos.y"],
            ["position.x", "position.y"],
            ["pos.0", "pos.1"],
            ["position.0", "position.1"],
        ];
        USUAL_PATHS.into_iter().find(|[x, _]| state.at(x).and_then(Value::number).is_some())
    }

    /// The position in `state`, if it has fields with one of the usual names. A missing y is 0.
    pub(crate) fn position(state: &Value) -> Option<[f32; 2]> {
        Some(Self::position_paths(state)?.map(|path| state.at(path).and_then(Value::number).unwrap_or(0.0) as f32))
    }

    /// Draws the labelled dot that stands for an entity without a `draw`, if `state` has a position.
    pub(in crate::sim) fn default_dot(&mut self, state: &Value) {
        if let Some(center) = Self::position(state) {
            self.push(Shape::Dot { center, label: self.owner_name.as_str().into() });
        }
    }
}
