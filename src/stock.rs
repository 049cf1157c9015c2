//! The kinds that every tickscope program knows, so that the built-in examples open in all of them.

use serde::{Deserialize, Serialize};

use crate::sim::{Canvas, Color, Cx, Entity, Kinds};

const WALL: f64 = 10.0;

/// Walks along x and bounces off ±10.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
struct Patrol {
    x: f64,
    y: f64,
    dir: f64,
    speed: f64,
    /// Takes a random place, direction and pace at its first update, so that the copies of a `count` spread out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    scatter: bool,
}

impl Default for Patrol {
    fn default() -> Self {
        Self { x: 0.0, y: 0.0, dir: 1.0, speed: 4.0, scatter: false }
    }
}

impl Entity for Patrol {
    #[inline]
    fn update(&mut self, cx: &mut Cx) {
        if self.scatter {
            let mut between = |least: f64, most: f64| least + (most - least) * cx.precise_rand();
            (self.x, self.y) = (between(-WALL, WALL), between(-0.6 * WALL, 0.6 * WALL));
            (self.dir, self.speed, self.scatter) =
                (between(-1.0, 1.0).signum(), self.speed * between(0.25, 1.0), false);
        }
        self.x += self.dir * self.speed * cx.precise_dt();
        if self.x.abs() > WALL {
            // Folding the whole way, and not just turning, makes the path the same at any frame rate.
            let along = (self.x + WALL).rem_euclid(4.0 * WALL);
            (self.x, self.dir) =
                if along > 2.0 * WALL { (3.0 * WALL - along, -self.dir) } else { (along - WALL, self.dir) };
        }
    }

    fn draw(&self, canvas: &mut Canvas) {
        canvas.rect(
            [self.x as f32, self.y as f32],
            [0.06, 0.06],
            if self.dir > 0.0 { Color::ORANGE } else { Color::TEAL },
        );
    }
}

/// `kinds` and the stock ones whose names it leaves free.
pub fn with_stock_kinds(kinds: Kinds) -> Kinds {
    if kinds.has("Patrol") { kinds } else { kinds.entity::<Patrol>("Patrol") }
}
