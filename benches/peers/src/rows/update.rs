//! A frame in which every entity updates itself.

use tickscope::{EntityOptions, Game, Scene};

use crate::Result;
use crate::patrol::{self, Patrol, bevy_frames, frames, peer_frames};
use crate::race::Race;

trait Update {
    fn update(&mut self, dt: f32);
}

impl<const KIND: u8> Update for Patrol<KIND> {
    fn update(&mut self, dt: f32) {
        self.walk(dt);
    }
}

fn boxed_frames(list: Vec<Box<dyn Update>>) -> impl FnMut() -> Result {
    peer_frames(list, |list, dt| list.iter_mut().for_each(|entity| entity.update(dt)))
}

pub fn one_kind() -> Result {
    for count in [10_000, 100_000, 1_000_000] {
        let target = |ratio: f64| (count == 100_000).then_some(ratio);
        let patrols = || (0..count).map(Patrol::<0>::nth);
        let (mut hecs, mut bevy) = (hecs::World::new(), bevy_ecs::world::World::new());
        hecs.spawn_batch(patrols().map(|patrol| (patrol,)));
        bevy.spawn_batch(patrols());
        let plain = peer_frames(patrols().collect::<Vec<_>>(), |list, dt| list.iter_mut().for_each(|p| p.walk(dt)));
        Race::new(format!("A whole frame of {count} patrolling entities, per entity"), count)
            .repeat("tickscope", frames(patrol::game(count, &EntityOptions::new())?))
            .repeat("Vec<T>", plain)
            .at_most(target(1.3))
            .repeat("Vec<Box<dyn>>", boxed_frames(patrols().map(|patrol| Box::new(patrol) as _).collect()))
            .at_most(target(1.0))
            .repeat("hecs", peer_frames(hecs, patrol::hecs_walk))
            .at_most(target(1.0))
            .repeat("bevy_ecs", bevy_frames(bevy, patrol::bevy_walk))
            .at_most(target(1.0))
            .run()?;
    }
    Ok(())
}

/// The `Patrol` of the stock program. Its code is compiled inside tickscope, and not in the game's own crate.
pub fn stock() -> Result {
    const COUNT: usize = 100_000;
    const WALL: f64 = 10.0;
    /// The same fields.
    #[derive(Clone)]
    struct Plain {
        x: f64,
        _y: f64,
        dir: f64,
        speed: f64,
        scatter: bool,
    }
    impl Plain {
        fn walk(&mut self, dt: f32) {
            self.x += self.dir * self.speed * f64::from(dt);
            if self.x.abs() > WALL {
                self.x = 2.0 * WALL.copysign(self.x) - self.x;
                self.dir = -self.dir;
            }
        }

        /// Stands in for the first update of a patrol that is to scatter. Only the test for it is measured.
        #[cold]
        fn scatter(&mut self) {
            self.scatter = false;
        }
    }
    let text = format!(r#"(entities: [(name: "patrol", kind: "Patrol", count: {COUNT}, state: (scatter: true))])"#);
    let scene = Scene::parse(&text, &tickscope::engine_api::with_stock_kinds(tickscope::Kinds::new()))?;
    let plain: Vec<Plain> = (0..COUNT)
        .map(|n| Plain { x: Patrol::<0>::nth(n).x.into(), _y: 0.0, dir: 1.0, speed: 3.0, scatter: true })
        .collect();
    let same_work = peer_frames(plain.clone(), |list, dt| {
        for patrol in list {
            if patrol.scatter {
                patrol.scatter();
            }
            patrol.walk(dt);
        }
    });
    let only_walking = peer_frames(plain, |list, dt| list.iter_mut().for_each(|patrol| patrol.walk(dt)));
    Race::new(format!("A whole frame of {COUNT} of the stock program's `Patrol`, per entity"), COUNT)
        .repeat("tickscope", frames(Game::new(&scene)?))
        .repeat("Vec<T>", same_work)
        .at_most(1.3)
        .repeat("Vec<T> that only walks", only_walking)
        .run()?;
    Ok(())
}

pub fn alternating() -> Result {
    const COUNT: usize = 100_000;
    let (mut scene, mut boxed) = (Scene::new(&patrol::kinds()), Vec::<Box<dyn Update>>::new());
    for n in (0..COUNT).step_by(2) {
        let (one, other) = (Patrol::<0>::nth(n), Patrol::<1>::nth(n + 1));
        scene.add_entity(&format!("one{n}"), one, &EntityOptions::new())?;
        scene.add_entity(&format!("other{n}"), other, &EntityOptions::new())?;
    }
    // Filled apart from the scene, so that the boxes lie side by side in memory.
    for n in (0..COUNT).step_by(2) {
        boxed.extend([Box::new(Patrol::<0>::nth(n)) as _, Box::new(Patrol::<1>::nth(n + 1)) as _]);
    }
    Race::new(format!("{COUNT} entities of two kinds that alternate in the list, per entity"), COUNT)
        .repeat("tickscope", frames(Game::new(&scene)?))
        .repeat("Vec<Box<dyn>>", boxed_frames(boxed))
        .at_most(1.5)
        .run()?;
    Ok(())
}
