//! Motion in fixed steps, drawn between them.

use glam::Vec2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Body {
    pub pos: Vec2,
    pub vel: Vec2,
    /// Where it was one step ago.
    last: Vec2,
}

impl Body {
    pub fn new(pos: Vec2, vel: Vec2) -> Self {
        Self { pos, vel, last: pos }
    }

    /// Eases the velocity towards `wanted`. The higher `grip` is, the sooner it gets there.
    pub fn steer(&mut self, wanted: Vec2, grip: f32, dt: f32) {
        self.vel = wanted + (self.vel - wanted) * (-grip * dt).exp();
    }

    pub fn advance(&mut self, dt: f32) {
        self.last = self.pos;
        self.pos += self.vel * dt;
    }

    /// Where to draw it, when `alpha` of a step is left over.
    pub fn shown(&self, alpha: f32) -> Vec2 {
        self.last.lerp(self.pos, alpha)
    }

    pub fn is_within(&self, reach: f32, of: &Self) -> bool {
        self.pos.distance_squared(of.pos) < reach * reach
    }
}
