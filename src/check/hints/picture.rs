//! Picks out the shapes that one entity draws, which are its *picture*, and measures how different two pictures look.
//! The tests for visual glitches use it to decide whether a player would see a change. Moves are measured against the
//! shape's size, since the game's units could be pixels or metres.

use crate::check::replay::compare::{coordinates, distance};
use crate::subject::{Color, Shape};
use crate::value::EntityId;

/// A camera's size is the height of its view divided by this, since even a small move of it shifts all that is drawn.
const CAMERA_SIZES_PER_VIEW: f32 = 20.0;

/// The shapes of `owner` that can be seen.
pub fn of(drawing: &[(EntityId, Shape)], owner: EntityId) -> Vec<Shape> {
    let is_visible = |shape: &&Shape| {
        size(shape) > 0.0 && colour(shape).a > 0 && !matches!(shape, Shape::Text { text, .. } if text.is_empty())
    };
    drawing.iter().filter(|(id, _)| *id == owner).map(|(_, shape)| shape).filter(is_visible).cloned().collect()
}

/// The length against which a move of the shape is judged.
pub fn size(shape: &Shape) -> f32 {
    match shape {
        Shape::Circle { radius, .. } => 2.0 * radius.abs(),
        Shape::Rect { size, .. } | Shape::Image { size, .. } => (size[0] * size[1]).abs().sqrt(),
        Shape::Camera { size, .. } => size[1].abs() / CAMERA_SIZES_PER_VIEW,
        Shape::Triangle { corners: [a, b, c], .. } => distance(*a, *b).max(distance(*b, *c)).max(distance(*a, *c)),
        Shape::Line { from, to, .. } => distance(*from, *to),
        Shape::Text { .. } | Shape::Dot { .. } => 1.0,
    }
}

fn colour(shape: &Shape) -> Color {
    match shape {
        Shape::Circle { color, .. }
        | Shape::Rect { color, .. }
        | Shape::Triangle { color, .. }
        | Shape::Line { color, .. }
        | Shape::Text { color, .. } => *color,
        Shape::Image { image, .. } => image.tint,
        Shape::Camera { .. } | Shape::Dot { .. } => Color::WHITE,
    }
}

/// How different two pictures look. It is 0 if they are the same, and 1 if a shape has moved by its own size, a colour
/// channel has gone from none to full, or the shapes, texts or images are other ones.
pub fn difference(a: &[Shape], b: &[Shape]) -> f32 {
    let between = |(a, b): (&Shape, &Shape)| match (a, b) {
        (Shape::Text { text: a, .. }, Shape::Text { text: b, .. }) if a != b => 1.0,
        (Shape::Image { image: a, .. }, Shape::Image { image: b, .. }) if (&a.file, a.part) != (&b.file, b.part) => 1.0,
        _ if std::mem::discriminant(a) != std::mem::discriminant(b) => 1.0,
        _ => {
            let moves =
                coordinates(a).into_iter().zip(coordinates(b)).map(|(x, y)| (x - y).abs() / size(a).max(size(b)));
            let [a, b] = [colour(a), colour(b)].map(|colour| [colour.r, colour.g, colour.b, colour.a]);
            moves.chain(a.into_iter().zip(b).map(|(a, b)| f32::from(a.abs_diff(b)) / 255.0)).fold(0.0, f32::max)
        }
    };
    if a.len() == b.len() { a.iter().zip(b).map(between).fold(0.0, f32::max) } else { 1.0 }
}
