//! Serializes the shapes that a game draws, through `#[serde(with)]`, so that an editor in another process can show
//! them. Each comes with the id of the entity that drew it. It goes through a private mirror of `Shape`, so that serde
//! stays out of that type's public API.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::debugger::Drawing;
use crate::sim::{Color, Image, Shape};
use crate::value::EntityId;

type Xy = [f32; 2];
type Rgba = [u8; 4];

/// Mirrors `Shape`. The names are one letter long because each is sent with every shape, and there may be very many.
#[derive(Serialize, Deserialize)]
enum PlainShape {
    O(Xy, f32, bool, Rgba),
    R(Xy, Xy, bool, Rgba),
    A([Xy; 3], Rgba),
    L(Xy, Xy, Rgba),
    T(Xy, Box<str>, Rgba),
    I(Xy, Xy, Box<Image>),
    C(Xy, Xy),
    D(Xy, Box<str>),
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
    let shapes = Vec::<(EntityId, PlainShape)>::deserialize(deserializer)?;
    Ok(shapes.into_iter().map(|(owner, plain)| (owner, shape(plain))).collect())
}
