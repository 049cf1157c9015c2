//! A drawing for serde, which is kept out of the public type's API. There may be very many shapes, so names are short.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Drawing;
use crate::sim::{Color, Shape};
use crate::value::EntityId;

type Point = [f32; 2];
type Rgba = [u8; 4];

#[derive(Serialize, Deserialize)]
enum Plain {
    O(Point, f32, bool, Rgba),
    R(Point, Point, bool, Rgba),
    A([Point; 3], Rgba),
    L(Point, Point, Rgba),
    T(Point, Box<str>, Rgba),
    C(Point, Point),
    D(Point, Box<str>),
}

pub fn serialize<S: Serializer>(drawing: &Drawing, serializer: S) -> Result<S::Ok, S::Error> {
    let rgba = |Color { r, g, b, a }: Color| [r, g, b, a];
    let plain = |shape: Shape| match shape {
        Shape::Circle { center, radius, filled, color } => Plain::O(center, radius, filled, rgba(color)),
        Shape::Rect { center, size, filled, color } => Plain::R(center, size, filled, rgba(color)),
        Shape::Triangle { corners, color } => Plain::A(corners, rgba(color)),
        Shape::Line { from, to, color } => Plain::L(from, to, rgba(color)),
        Shape::Text { center, text, color } => Plain::T(center, text, rgba(color)),
        Shape::Camera { center, size } => Plain::C(center, size),
        Shape::Dot { center, label } => Plain::D(center, label),
    };
    serializer.collect_seq(drawing.iter().map(|(owner, shape)| (owner, plain(shape.clone()))))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Drawing, D::Error> {
    let color = |[r, g, b, a]: Rgba| Color { r, g, b, a };
    let shape = |plain: Plain| match plain {
        Plain::O(center, radius, filled, rgba) => Shape::Circle { center, radius, filled, color: color(rgba) },
        Plain::R(center, size, filled, rgba) => Shape::Rect { center, size, filled, color: color(rgba) },
        Plain::A(corners, rgba) => Shape::Triangle { corners, color: color(rgba) },
        Plain::L(from, to, rgba) => Shape::Line { from, to, color: color(rgba) },
        Plain::T(center, text, rgba) => Shape::Text { center, text, color: color(rgba) },
        Plain::C(center, size) => Shape::Camera { center, size },
        Plain::D(center, label) => Shape::Dot { center, label },
    };
    Ok(Vec::<(EntityId, Plain)>::deserialize(deserializer)?
        .into_iter()
        .map(|(owner, plain)| (owner, shape(plain)))
        .collect())
}
