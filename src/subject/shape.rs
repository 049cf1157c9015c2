//! The shapes and colours that `draw` produces, in the game's units, with y pointing up. The editor paints them, and
//! `check` compares them between replays.

use serde::{Deserialize, Serialize};

/// A colour in sRGB, with straight alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Color {
    /// Red.
    pub r: u8,
    /// Green.
    pub g: u8,
    /// Blue.
    pub b: u8,
    /// Opacity: 255 is solid.
    pub a: u8,
}

#[expect(missing_docs, reason = "the names say it all")]
impl Color {
    pub const RED: Self = Self::rgb(240, 98, 98);
    pub const ORANGE: Self = Self::rgb(240, 150, 70);
    pub const YELLOW: Self = Self::rgb(235, 195, 70);
    pub const GREEN: Self = Self::rgb(85, 200, 130);
    pub const TEAL: Self = Self::rgb(70, 200, 190);
    pub const BLUE: Self = Self::rgb(90, 165, 255);
    pub const PURPLE: Self = Self::rgb(180, 135, 250);
    pub const GRAY: Self = Self::rgb(135, 142, 155);
    pub const WHITE: Self = Self::rgb(255, 255, 255);
    pub const BLACK: Self = Self::rgb(0, 0, 0);
}

impl Color {
    /// A solid colour.
    pub const fn rgb(r: u8, g: u8, b: u8) -> Self {
        Self { r, g, b, a: 255 }
    }

    /// The same colour at another opacity.
    #[must_use]
    pub const fn with_alpha(self, a: u8) -> Self {
        Self { a, ..self }
    }
}

/// One thing drawn. A game that owns its window can paint these itself; see [`Game::shapes`](crate::Game::shapes).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the arguments of the `Canvas` methods")]
pub enum Shape {
    /// From [`Canvas::circle`](crate::Canvas::circle) and [`Canvas::circle_outline`](crate::Canvas::circle_outline).
    #[non_exhaustive]
    Circle { center: [f32; 2], radius: f32, filled: bool, color: Color },
    /// From [`Canvas::rect`](crate::Canvas::rect) and [`Canvas::rect_outline`](crate::Canvas::rect_outline).
    #[non_exhaustive]
    Rect { center: [f32; 2], size: [f32; 2], filled: bool, color: Color },
    /// From [`Canvas::triangle`](crate::Canvas::triangle).
    #[non_exhaustive]
    Triangle { corners: [[f32; 2]; 3], color: Color },
    /// From [`Canvas::line`](crate::Canvas::line).
    #[non_exhaustive]
    Line { from: [f32; 2], to: [f32; 2], color: Color },
    /// From [`Canvas::text`](crate::Canvas::text).
    #[non_exhaustive]
    Text { center: [f32; 2], text: Box<str>, color: Color },
    /// From [`Canvas::camera`](crate::Canvas::camera).
    #[non_exhaustive]
    Camera { center: [f32; 2], size: [f32; 2] },
    /// An entity that has a position and no `draw`.
    #[non_exhaustive]
    Dot { center: [f32; 2], label: Box<str> },
}
