//! Enemies. All move in fixed steps; they differ in what they decide in `update`, and so in how often that must run.

use glam::{Vec2, vec2};
use serde::{Deserialize, Serialize};
use tickscope::{Canvas, Color, Cx, Entity, EntityOptions, Tier};

use crate::FIELD;
use crate::body::Body;
use crate::combat::Bullet;
use crate::player::Player;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Role {
    /// Dives at the player.
    Dart,
    /// Hovers and shoots.
    Gunship,
    /// Sinks slowly and launches darts.
    Carrier,
}

pub struct Traits {
    tier: Tier,
    hull: u32,
    /// Seconds between shots or launches.
    reload: f32,
    pub radius: f32,
    pub points: u32,
    pub color: Color,
}

impl Role {
    pub fn traits(self) -> Traits {
        match self {
            Self::Dart => Traits { tier: Tier::High, hull: 1, reload: 0.0, radius: 0.5, points: 10, color: Color::RED },
            Self::Gunship => {
                Traits { tier: Tier::Medium, hull: 5, reload: 1.6, radius: 0.8, points: 50, color: Color::YELLOW }
            }
            Self::Carrier => {
                Traits { tier: Tier::Low, hull: 20, reload: 2.4, radius: 1.4, points: 200, color: Color::PURPLE }
            }
        }
    }
}

/// A ship of any of the three roles.
#[derive(Clone, Serialize, Deserialize)]
pub struct Enemy {
    pub(crate) role: Role,
    pub(crate) body: Body,
    pub(crate) hull: u32,
    /// The velocity that it last decided on.
    course: Vec2,
    reload: f32,
}

impl Enemy {
    pub(crate) fn launch(cx: &mut Cx, role: Role, pos: Vec2) {
        let (Traits { tier, hull, reload, .. }, course) = (role.traits(), vec2(0.0, -3.0));
        let enemy = Self { role, body: Body::new(pos, course), hull, course, reload: reload / 2.0 };
        cx.spawn_with(enemy, &EntityOptions::new().tier(tier));
    }

    /// Counts down by the time since the last update, however long this enemy's tier makes that.
    fn has_reloaded(&mut self, dt: f32) -> bool {
        self.reload -= dt;
        let reloaded = self.reload <= 0.0;
        if reloaded {
            self.reload += self.role.traits().reload;
        }
        reloaded
    }
}

impl Entity for Enemy {
    fn update(&mut self, cx: &mut Cx) {
        let Ok(target) = cx.single::<Player>().map(|player| player.body.pos) else { return };
        let (pos, towards) = (self.body.pos, target - self.body.pos);
        match self.role {
            Role::Dart => self.course = vec2((0.8 * towards.x).clamp(-4.5, 4.5), -5.5),
            Role::Gunship => {
                self.course = vec2((0.3 * towards.x).clamp(-1.5, 1.5), 4.0 - pos.y);
                if self.has_reloaded(cx.dt()) {
                    cx.spawn(Bullet::hostile(pos, towards));
                }
            }
            Role::Carrier => {
                self.course = vec2(0.0, -0.7);
                if self.has_reloaded(cx.dt()) {
                    for side in [-1.5, 1.5] {
                        Self::launch(cx, Role::Dart, pos + vec2(side, 0.0));
                    }
                }
            }
        }
    }

    fn fixed_update(&mut self, cx: &mut Cx) {
        self.body.steer(self.course, 2.0, cx.dt());
        self.body.advance(cx.dt());
        if self.body.pos.y < -FIELD.y - 2.0 {
            cx.kill(cx.me());
        }
    }

    fn draw(&self, canvas: &mut Canvas) {
        let (at, Traits { hull, radius, color, .. }) = (self.body.shown(canvas.alpha()), self.role.traits());
        let dim = color.with_alpha(130);
        match self.role {
            Role::Dart => {
                let ahead = self.body.vel.normalize_or(Vec2::NEG_Y) * radius;
                for wing in [ahead.perp(), -ahead.perp()] {
                    canvas.triangle([at + 1.3 * ahead, at - ahead + wing, at - 0.4 * ahead], color);
                }
            }
            Role::Gunship => {
                canvas.triangle([at + vec2(-1.0, 0.45), at + vec2(1.0, 0.45), at + vec2(0.0, -0.6)], dim);
                canvas.rect(at - vec2(0.0, 0.55), [0.18, 0.6], color);
                canvas.circle(at, 0.38, color);
            }
            Role::Carrier => {
                canvas.rect(at, [3.0, 0.6], dim);
                canvas.circle(at, 1.05, dim);
                canvas.circle(at, 0.55, color);
                for side in [-1.5, 1.5] {
                    canvas.rect(at + vec2(side, 0.0), [0.45, 1.3], color);
                }
            }
        }
        if self.hull < hull {
            canvas.rect(at + vec2(0.0, radius), [2.0 * radius * self.hull as f32 / hull as f32, 0.1], Color::GREEN);
        }
    }
}
