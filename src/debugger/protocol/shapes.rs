//! This file serializes the drawings in a snapshot, through `#[serde(with)]`. It uses a private copy of `Shape`, so
//! that serde stays out of that type's public API.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::debugger::Drawing;
use crate::sim::{Color, Image, Shape};
use crate::value::EntityId;

type Point = [f32; 2];
type Rgba = [u8; 4];

/// Mirrors `Shape`. The names are one letter long because each is sent with every shape, and there may be very many.
#[derive(Serialize, Deserialize)]
enum PlainShape {
    O(Point, f32, bool, Rgba),
    R(Point, Point, bool, Rgba),
    A([Point; 3], Rgba),
    L(Point, Point, Rgba),
    T(Point, Box<str>, Rgba),
    I(Point, Point, Box<Image>),
    C(Point, Point),
    D(Point, Box<str>),
}

pub fn serialize<S: Serializer>(drawing: &Drawing, serializer: S) -> Result<S::Ok, S::Error> {
    let rgba = |Color { r, g, b, a }: Color| [r, g, b, a];
    let plain = |shape: Shape| match shape {
        Shape::Circle { center, radius, filled, color } => PlainShape::O(center, radius, filled, rgba(color)),
        Shape::Rect { center, size, filled, color } => PlainShape::R(center, size, filled, rgba(color)),
        Shape::Triangle { corners, color } => PlainShape::A(corners, rgba(color)),
        Shape::Line { from, to, color } => PlainShape::L(from, to, rgba(color)),
        Shape::Text { center, text, color } => PlainShape::T(center, text, rgba(color)),
        Shape::Image { center, size, image } => PlainShape::I(center, size, image),
        Shape::Camera { center, size } => PlainShape::C(center, size),
        Shape::Dot { center, label } => PlainShape::D(center, label),
    };
    serializer.collect_seq(drawing.iter().map(|(owner, shape)| (owner, plain(shape.clone()))))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Drawing, D::Error> {
    let color = |[r, g, b, a]: Rgba| Color { r, g, b, a };
    let shape = |plain: PlainShape| match plain {
        PlainShape::O(center, radius, filled, rgba) => Shape::Circle { center, radius, filled, color: color(rgba) },
        PlainShape::R(center, size, filled, rgba) => Shape::Rect { center, size, filled, color: color(rgba) },
        PlainShape::A(corners, rgba) => Shape::Triangle { corners, color: color(rgba) },
        PlainShape::L(from, to, rgba) => Shape::Line { from, to, color: color(rgba) },
        PlainShape::T(center, text, rgba) => Shape::Text { center, text, color: color(rgba) },
        PlainShape::I(center, size, image) => Shape::Image { center, size, image },
        PlainShape::C(center, size) => Shape::Camera { center, size },
        PlainShape::D(center, label) => Shape::Dot { center, label },
    };
    Ok(Vec::<(EntityId, PlainShape)>::deserialize(deserializer)?
        .into_iter()
        .map(|(owner, plain)| (owner, shape(plain)))
        .collect())
}
