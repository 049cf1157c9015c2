//! The player's ship, its gun and its shield.

use glam::{Vec2, vec2};
use serde::{Deserialize, Serialize};
use tickscope::{Canvas, Color, Cx, Entity, Flow, Task};

use crate::FIELD;
use crate::body::Body;
use crate::combat::Bullet;

/// The player's ship.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Player {
    /// Where it is.
    pub body: Body,
    /// The hits that it can still take.
    pub hull: u32,
    /// From 0 to 1. A full shield takes one hit in the hull's place.
    pub shield: f32,
}

impl Default for Player {
    fn default() -> Self {
        Self { body: Body::new(vec2(0.0, -5.5), Vec2::ZERO), hull: 4, shield: 0.0 }
    }
}

impl Player {
    pub(crate) const RADIUS: f32 = 0.45;
    const SPEED: f32 = 11.0;

    /// Whether the game is still on.
    pub fn is_flying(&self) -> bool {
        self.hull > 0
    }

    pub(crate) fn take_hit(&mut self) {
        if self.shield >= 1.0 {
            self.shield = 0.0;
        } else {
            self.hull = self.hull.saturating_sub(1);
        }
    }
}

impl Entity for Player {
    fn fixed_update(&mut self, cx: &mut Cx) {
        let pull = |less, more| f32::from(cx.held(more)) - f32::from(cx.held(less));
        let stick = vec2(pull("left", "right"), pull("down", "up")).normalize_or_zero();
        let speed = if self.is_flying() { Self::SPEED } else { 0.0 };
        self.body.steer(stick * speed, 12.0, cx.dt());
        self.body.advance(cx.dt());
        self.body.pos = self.body.pos.clamp(1.0 - FIELD, FIELD - 1.0);
    }

    fn draw(&self, canvas: &mut Canvas) {
        if !self.is_flying() {
            return;
        }
        let at = self.body.shown(canvas.alpha());
        let bank = Vec2::from_angle(-0.025 * self.body.vel.x);
        let place = |corners: [(f32, f32); 3]| corners.map(|corner| at + bank.rotate(corner.into()));
        let flame = 1.0 + 0.03 * self.body.vel.y + 0.15 * if canvas.time() % 0.1 < 0.05 { 1.0 } else { -1.0 };
        canvas.triangle(place([(-0.18, -0.4), (0.18, -0.4), (0.0, -flame)]), Color::ORANGE);
        canvas.triangle(place([(-0.75, -0.5), (0.75, -0.5), (0.0, 0.25)]), Color::rgb(55, 110, 195));
        canvas.triangle(place([(-0.32, -0.42), (0.32, -0.42), (0.0, 0.8)]), Color::BLUE);
        canvas.circle(at, 0.12, Color::WHITE);
        if self.shield >= 1.0 {
            canvas.circle(at, 1.0, Color::TEAL.with_alpha(35));
            canvas.circle_outline(at, 1.0, Color::TEAL);
        }
    }
}

/// Fires from each wing in turn while space is held.
#[derive(Clone, Serialize, Deserialize)]
pub struct Gun {
    period: f32,
    /// Counts up to `period`.
    cooldown: f32,
    shots: u32,
}

impl Task for Gun {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        let Ok(player) = cx.single::<Player>().map(|player| player.clone()) else { return Flow::Cont };
        self.cooldown += cx.dt();
        while self.cooldown >= self.period && cx.held("space") && player.is_flying() {
            // Subtracting keeps the part of a frame by which this shot is late, so every frame rate fires as fast.
            self.cooldown -= self.period.max(0.01);
            self.shots += 1;
            cx.spawn(Bullet::from_player(&player, self.shots));
        }
        self.cooldown = self.cooldown.min(self.period);
        Flow::Cont
    }
}

/// Fills the shield.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recharge {
    per_second: f32,
}

impl Task for Recharge {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        if let Ok(mut player) = cx.single_mut::<Player>() {
            player.shield = (player.shield + self.per_second * cx.dt()).min(1.0);
        }
        Flow::Cont
    }
}
