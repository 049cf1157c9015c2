//! Defines `Patrol`, the one entity type that comes with tickscope. `tickscope::main` adds it to the types ("kinds") that
//! a program registers, so that the built-in example scenes open in any program.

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
    /// Takes a random place and pace at its first update, so that a scene's many copies of one patrol spread out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    scatter: bool,
}

impl Default for Patrol {
    fn default() -> Self {
        Self { x: 0.0, y: 0.0, dir: 1.0, speed: 4.0, scatter: false }
    }
}

impl Patrol {
    /// Moves the entity to a random place in one of four winding bands, each with its own speed and direction. The
    /// bands make the motion visible, where an evenly spread crowd would look like noise. The numbers are chosen by eye.
    /// The entity then walks for `dt`, as in any other update.
    #[cold]
    fn join_a_band(&mut self, rand: impl Fn() -> f64, dt: f64) {
        const BANDS: f64 = 4.0;
        let band = (BANDS * rand()).floor();
        let spread = || 2.0 * rand() - 1.0;
        self.y = 0.6 * WALL * spread();
        let middle = 4.0 * band - 6.0 + 1.5 * (0.7 * self.y + 2.0 * band).sin();
        self.x = middle + spread() * spread().abs() * 1.8;
        self.dir = if band % 2.0 == 0.0 { 1.0 } else { -1.0 };
        self.speed *= (band + 2.0) / (BANDS + 1.0);
        self.scatter = false;
        self.walk(dt);
    }

    #[inline]
    fn walk(&mut self, dt: f64) {
        self.x += self.dir * self.speed * dt;
        if self.x.abs() > WALL {
            std::hint::cold_path();
            // Reflecting the overshoot, and not just turning round, makes the path the same at any frame rate.
            // This is how far it is into a round trip that starts at the left wall.
            let along = (self.x + WALL).rem_euclid(4.0 * WALL);
            (self.x, self.dir) =
                if along > 2.0 * WALL { (3.0 * WALL - along, -self.dir) } else { (along - WALL, self.dir) };
        }
    }
}

impl Entity for Patrol {
    #[inline]
    fn update(&mut self, cx: &mut Cx) {
        // The two cases share no code after the test, and neither passes `cx` itself on. So in the loop over all patrols
        // the compiler can see that a walk asks for nothing, and leaves out the bookkeeping for requests.
        if self.scatter {
            self.join_a_band(cx.random_stream(), cx.precise_dt());
        } else {
            self.walk(cx.precise_dt());
        }
    }

    fn draw(&self, canvas: &mut Canvas) {
        canvas.rect(
            [self.x as f32, self.y as f32],
            [0.03, 0.03],
            if self.dir > 0.0 { Color::ORANGE } else { Color::TEAL },
        );
    }
}

/// Adds the stock kinds to `kinds`, except where it already has a kind of the same name.
#[doc(hidden)]
pub fn with_stock_kinds(kinds: Kinds) -> Kinds {
    if kinds.has("Patrol") { kinds } else { kinds.entity::<Patrol>("Patrol") }
}

#[cfg(all(test, feature = "script"))]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::scene::Scene;
    use crate::sim::period;

    /// A fault in `draw` never fails a frame, so no other test of the examples would see one.
    #[test]
    fn every_example_describes_itself_and_draws_without_a_fault() {
        let saves = Path::new(env!("CARGO_MANIFEST_DIR")).join("saves");
        let files = [saves.join("bugs"), saves].into_iter().flat_map(|folder| folder.read_dir().unwrap());
        let files: Vec<_> = files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
        assert!(!files.is_empty());
        for path in files {
            let scene = Scene::load(&path, &with_stock_kinds(Kinds::new())).unwrap();
            assert!(!scene.about.name.is_empty() && !scene.about.text.is_empty(), "{}", path.display());
            let mut world = scene.start().unwrap();
            world.output_mut().set_drawing(true);
            for _ in 0..if world.entity_count() > 1000 { 2 } else { 150 } {
                world.step(period(30.0)).unwrap();
                assert_eq!(world.output().draw_fault, None);
                assert!(!world.output().drawing.shapes.is_empty(), "{}", path.display());
            }
        }
    }
}
