//! The camera and the backdrop.

use glam::{Vec2, vec2};
use serde::{Deserialize, Serialize};
use tickscope::{Canvas, Color, Cx, Entity, Flow, Task};

use crate::FIELD;
use crate::player::Player;

/// How much of the field the camera sees.
pub const VIEW: Vec2 = Vec2::new(25.6, 16.0);

/// The middle of the view.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Camera {
    /// It moves only sideways.
    pub x: f32,
}

impl Entity for Camera {
    fn draw(&self, canvas: &mut Canvas) {
        canvas.camera([self.x, 0.0], VIEW);
    }
}

/// Pans with the player, so that the view reaches the field's edge when the ship does.
#[derive(Clone, Serialize, Deserialize)]
pub struct Follow;

impl Task for Follow {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        if let (Ok(player), Ok(mut camera)) = (cx.single::<Player>(), cx.single_mut::<Camera>()) {
            camera.x = player.body.shown(cx.alpha()).x * (1.0 - 0.5 * VIEW.x / FIELD.x);
        }
        Flow::Cont
    }
}

/// Three layers of stars, placed by the time alone.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stars;

impl Entity for Stars {
    fn draw(&self, canvas: &mut Canvas) {
        for star in 0..150_u8 {
            // The sine of a large multiple scatters them well enough.
            let scatter = |salt: f64| ((f64::from(star) * salt).sin() * 43_758.5).rem_euclid(1.0);
            let layer = 1 + star % 3;
            let height = (scatter(78.233) - 0.04 * f64::from(layer) * canvas.time()).rem_euclid(1.0);
            #[expect(clippy::cast_possible_truncation, reason = "both are from 0 to 1")]
            let at = (2.0 * vec2(scatter(12.989) as f32, height as f32) - 1.0) * FIELD;
            canvas.rect(at, [0.05, 0.06 * f32::from(layer)], Color::rgb(170, 185, 225).with_alpha(55 * layer));
        }
    }
}
