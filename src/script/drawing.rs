//! The drawing functions that a game's Rhai scripts can call, such as `circle` and `text`; `api` registers them. In a
//! script's `draw` function they make the game's picture. Anywhere else they add debug shapes for that frame.
//!
//! Numbers are taken as `Dynamic` (here `D`), so that a script may pass integers or floats. Images and the camera have
//! no colour, and pass `draw` a placeholder.

use rhai::{Dynamic as D, Engine};

use super::convert::number;
use super::loan::{ScriptResult, with_cx};
use crate::error::{Error, Result};
use crate::sim::{Canvas, Color, Image};
use crate::words;

const NAMED_COLORS: [(&str, Color); 11] = [
    ("red", Color::RED),
    ("orange", Color::ORANGE),
    ("yellow", Color::YELLOW),
    ("green", Color::GREEN),
    ("teal", Color::TEAL),
    ("blue", Color::BLUE),
    ("purple", Color::PURPLE),
    ("gray", Color::GRAY),
    ("grey", Color::GRAY),
    ("white", Color::WHITE),
    ("black", Color::BLACK),
];

/// Parses a colour given as a name, `#rrggbb` or `#rrggbbaa`.
fn color(text: &str) -> Result<Color> {
    if let Some(digits) = text.strip_prefix('#') {
        // `from_str_radix` would also take a leading `+`.
        let is_hex = matches!(digits.len(), 6 | 8) && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let bits = u32::from_str_radix(digits, 16).ok().filter(|_| is_hex);
        let bits = bits.ok_or_else(|| Error::game(format!("the colour `{text}` is not `#rrggbb` or `#rrggbbaa`")))?;
        let [r, g, b, a] = if digits.len() == 6 { bits << 8 | 0xff } else { bits }.to_be_bytes();
        return Ok(Color { r, g, b, a });
    }
    let named = NAMED_COLORS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, color)| *color);
    named.ok_or_else(|| Error::game(words::unknown("colour", text, NAMED_COLORS.map(|(name, _)| name))))
}

/// Converts the arguments to numbers and a colour, and passes them to `shape`. They are checked even when drawing is
/// off, so that showing the game never changes whether a call fails.
fn draw<const N: usize>(
    arguments: [D; N],
    tint: &str,
    shape: impl FnOnce(&mut Canvas, [f32; N], Color),
) -> ScriptResult<()> {
    with_cx(|cx| {
        let mut numbers = [0.0; N];
        for (slot, argument) in numbers.iter_mut().zip(arguments) {
            *slot = number(&argument)? as f32;
        }
        // During a script's `draw`, this canvas is the picture itself.
        shape(cx.debug(), numbers, color(tint)?);
        Ok(())
    })
}

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("circle", |x: D, y: D, radius: D, tint: &str| {
            draw([x, y, radius], tint, |canvas, [x, y, radius], color| canvas.circle([x, y], radius, color))
        })
        .register_fn("circle_outline", |x: D, y: D, radius: D, tint: &str| {
            draw([x, y, radius], tint, |canvas, [x, y, radius], color| canvas.circle_outline([x, y], radius, color))
        })
        .register_fn("rect", |x: D, y: D, width: D, height: D, tint: &str| {
            draw([x, y, width, height], tint, |canvas, [x, y, size @ ..], color| canvas.rect([x, y], size, color))
        })
        .register_fn("rect_outline", |x: D, y: D, width: D, height: D, tint: &str| {
            draw([x, y, width, height], tint, |canvas, [x, y, size @ ..], color| {
                canvas.rect_outline([x, y], size, color);
            })
        })
        .register_fn("line", |x: D, y: D, to_x: D, to_y: D, tint: &str| {
            draw([x, y, to_x, to_y], tint, |canvas, [x, y, to @ ..], color| canvas.line([x, y], to, color))
        })
        .register_fn("triangle", |x1: D, y1: D, x2: D, y2: D, x3: D, y3: D, tint: &str| {
            draw([x1, y1, x2, y2, x3, y3], tint, |canvas, [x1, y1, x2, y2, third @ ..], color| {
                canvas.triangle([[x1, y1], [x2, y2], third], color);
            })
        })
        .register_fn("text", |x: D, y: D, text: D, tint: &str| {
            draw([x, y], tint, |canvas, center, color| canvas.text(center, &text.to_string(), color))
        })
        .register_fn("image", |x: D, y: D, width: D, height: D, file: &str| {
            draw([x, y, width, height], "white", |canvas, [x, y, size @ ..], _| canvas.image([x, y], size, file))
        })
        .register_fn("image", |x: D, y: D, width: D, height: D, file: &str, angle: D| {
            draw([x, y, width, height, angle], "white", |canvas, [x, y, size @ .., angle], _| {
                canvas.image([x, y], size, Image::new(file).angle(angle));
            })
        })
        .register_fn("camera", |x: D, y: D, width: D, height: D| {
            draw([x, y, width, height], "gray", |canvas, [x, y, size @ ..], _| canvas.camera([x, y], size))
        });
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_colour_has_only_hex_digits() {
        assert!(super::color("#012345").is_ok() && super::color("#+12345").is_err());
    }
}
