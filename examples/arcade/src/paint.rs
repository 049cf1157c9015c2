//! Paints the game with macroquad. The entities' `draw` makes the shapes, so the editor shows the same picture.

use arcade::{Camera, Player, Session, VIEW};
use macroquad::prelude::*;
use macroquad::rand::gen_range;
use tickscope::{Game, Shape};

const SPACE: Color = Color::new(0.035, 0.045, 0.09, 1.0);
const INK: Color = Color::new(0.85, 0.89, 1.0, 1.0);
const LINE: f32 = 0.04;
const SIDES: u8 = 32;

fn tint(color: tickscope::Color) -> Color {
    Color::from_rgba(color.r, color.g, color.b, color.a)
}

/// What is left of a shake after this frame.
pub fn settle(shake: f32) -> f32 {
    shake * (-9.0 * get_frame_time()).exp()
}

pub fn world(game: &Game, shake: f32) {
    let middle = vec2(game.single::<Camera>().map_or(0.0, |camera| camera.x), 0.0);
    let pixels_per_unit = (screen_width() / VIEW.x).min(screen_height() / VIEW.y);
    clear_background(SPACE);
    set_camera(&Camera2D {
        target: middle + shake * vec2(gen_range(-1.0, 1.0), gen_range(-1.0, 1.0)),
        zoom: 2.0 * pixels_per_unit / vec2(screen_width(), -screen_height()),
        ..Camera2D::default()
    });
    game.shapes().for_each(shape);
    set_default_camera();
}

fn shape(shape: &Shape) {
    match *shape {
        Shape::Circle { center: [x, y], radius, filled: true, color, .. } => {
            draw_poly(x, y, SIDES, radius, 0.0, tint(color));
        }
        Shape::Circle { center: [x, y], radius, color, .. } => {
            draw_poly_lines(x, y, SIDES, radius, 0.0, LINE, tint(color));
        }
        Shape::Rect { center: [x, y], size: [width, height], color, .. } => {
            draw_rectangle(x - width / 2.0, y - height / 2.0, width, height, tint(color));
        }
        Shape::Triangle { corners: [a, b, c], color, .. } => draw_triangle(a.into(), b.into(), c.into(), tint(color)),
        _ => {}
    }
}

pub fn hud(game: &Game, paused: bool, notice: Option<&str>) {
    let (Some(player), Some(session)) = (game.single::<Player>(), game.single::<Session>()) else { return };
    draw_text(format!("{:06}", session.score), 24.0, 44.0, 48.0, INK);
    draw_text(format!("Wave {}", session.wave), 26.0, 72.0, 32.0, tint(tickscope::Color::GRAY));

    let right = screen_width() - 24.0;
    for life in 0..player.hull {
        let x = right - 14.0 - 38.0 * life as f32;
        draw_triangle(vec2(x, 18.0), vec2(x - 14.0, 46.0), vec2(x + 14.0, 46.0), tint(tickscope::Color::BLUE));
    }
    draw_rectangle(right - 142.0, 58.0, 142.0, 8.0, tint(tickscope::Color::GRAY.with_alpha(80)));
    draw_rectangle(right - 142.0, 58.0, 142.0 * player.shield, 8.0, tint(tickscope::Color::TEAL));

    if !player.is_flying() {
        centred("Game over", 0.45, 96);
        centred("Press enter to play again", 0.53, 32);
    } else if paused {
        centred("Paused", 0.45, 96);
    }
    if let Some(notice) = notice {
        centred(notice, 0.97, 32);
    }
}

/// `height` is a share of the window's.
fn centred(text: &str, height: f32, size: u16) {
    let width = measure_text(text, None, size, 1.0).width;
    draw_text(text, (screen_width() - width) / 2.0, height * screen_height(), size.into(), INK);
}
