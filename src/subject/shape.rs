//! The shapes and colours that a game's `draw` code produces, in the game's units, with y pointing up. Drawing is kept
//! as data so that the editor can paint any past frame, and `check` can compare what two replays would show.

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

/// An image for [`Canvas::image`](crate::Canvas::image): a PNG or JPEG file, or a part of one.
///
/// The game's own window loads and paints it as it likes. The editor looks for the file in the working folder, beside
/// the scene and beside the program, and then in the folders above those.
///
/// ```
/// # use tickscope::{Canvas, Color, Image};
/// fn draw_ship(x: f32, heading: f32, animation_frame: f32, canvas: &mut Canvas) {
///     canvas.image([0.0, 0.0], [16.0, 9.0], "assets/stars.png");
///     let ship = Image::new("assets/ship.png").part([32.0 * animation_frame, 0.0], [32.0, 32.0]).angle(heading);
///     canvas.image([x, 0.0], [1.0, 1.0], ship.tint(Color::TEAL));
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// The path of the file.
    pub file: Box<str>,
    /// The top left corner and the size of the part that is drawn, in pixels. With `None`, all of it is.
    pub part: Option<[[f32; 2]; 2]>,
    /// The anticlockwise turn about its centre, in radians.
    pub angle: f32,
    /// The colour that its own are multiplied by.
    pub tint: Color,
}

impl Image {
    /// All of a file, upright and in its own colours.
    pub fn new(file: &str) -> Self {
        Self { file: file.into(), part: None, angle: 0.0, tint: Color::WHITE }
    }

    /// Only the part with this top left corner and this size, in pixels, as for a frame of a sprite sheet.
    #[must_use]
    pub fn part(self, corner: impl Into<[f32; 2]>, size: impl Into<[f32; 2]>) -> Self {
        Self { part: Some([corner.into(), size.into()]), ..self }
    }

    /// Turned anticlockwise about its centre, in radians.
    #[must_use]
    pub fn angle(self, angle: f32) -> Self {
        Self { angle, ..self }
    }

    /// With its colours multiplied by `tint`.
    #[must_use]
    pub fn tint(self, tint: Color) -> Self {
        Self { tint, ..self }
    }

    /// The key under which the editor keeps the loaded file: a hash of its path that is never 0.
    #[doc(hidden)]
    pub fn key(&self) -> u64 {
        crate::value::hash_text(&self.file) | 1
    }
}

impl From<&str> for Image {
    fn from(file: &str) -> Self {
        Self::new(file)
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
    /// From [`Canvas::image`](crate::Canvas::image).
    #[non_exhaustive]
    Image { center: [f32; 2], size: [f32; 2], image: Box<Image> },
    /// From [`Canvas::camera`](crate::Canvas::camera).
    #[non_exhaustive]
    Camera { center: [f32; 2], size: [f32; 2] },
    /// An entity that has a position and no `draw`.
    #[non_exhaustive]
    Dot { center: [f32; 2], label: Box<str> },
}
