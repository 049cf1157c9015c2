//! The work that most rows share: an entity that walks between two walls.

use std::hint::black_box;

use bevy_ecs::prelude::{Component, IntoScheduleConfigs, Query, Res, Resource, Schedule, World};
use bevy_ecs::system::ScheduleSystem;
use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityOptions, Game, Kinds, Scene};

use crate::Result;

pub const DT: f32 = 1.0 / 60.0;
const WALL: f32 = 10.0;

/// Each `KIND` is a type of its own, with the same fields and its own code.
#[derive(Clone, Component, Serialize, Deserialize)]
pub struct Patrol<const KIND: u8 = 0> {
    pub x: f32,
    y: f32,
    dir: f32,
    speed: f32,
}

impl<const KIND: u8> Patrol<KIND> {
    /// Spread out, so that they do not all turn in the same frame.
    pub fn nth(n: usize) -> Self {
        let share = |step: usize| (n * step % 1000) as f32 / 1000.0;
        Self { x: WALL * (2.0 * share(617) - 1.0), y: share(1), dir: 1.0, speed: 2.0 + 2.0 * share(389) }
    }

    #[inline]
    pub fn walk(&mut self, dt: f32) {
        let wall = WALL + f32::from(KIND);
        self.x += self.dir * self.speed * dt;
        if self.x.abs() > wall {
            self.x = 2.0 * wall.copysign(self.x) - self.x;
            self.dir = -self.dir;
        }
    }
}

impl<const KIND: u8> Entity for Patrol<KIND> {
    fn update(&mut self, cx: &mut Cx) {
        self.walk(cx.dt());
    }
}

pub fn kinds() -> Kinds {
    Kinds::new().entity::<Patrol>("Patrol").entity::<Patrol<1>>("OtherPatrol")
}

/// `count` patrols, added to `scene`.
pub fn fill(mut scene: Scene, count: usize, options: &EntityOptions) -> Result<Scene> {
    for n in 0..count {
        scene.add_entity(&format!("patrol{n}"), Patrol::<0>::nth(n), options)?;
    }
    Ok(scene)
}

pub fn game(count: usize, options: &EntityOptions) -> Result<Game> {
    Ok(Game::new(&fill(Scene::new(&kinds()), count, options)?)?)
}

/// One whole frame of tickscope: clock, input, a fixed step, the tiers and `render`.
pub fn frames(mut game: Game) -> impl FnMut() -> Result {
    move || Ok(game.step(1.0 / 60.0)?)
}

/// One frame of a peer, with a dt that the compiler cannot fold into it.
pub fn peer_frames<T>(mut state: T, mut frame: impl FnMut(&mut T, f32)) -> impl FnMut() -> Result {
    move || {
        frame(black_box(&mut state), black_box(DT));
        Ok(())
    }
}

#[derive(Resource)]
pub struct Dt(pub f32);

/// One frame of `bevy_ecs`: a run of its schedule, on one thread.
pub fn bevy_frames<M>(
    mut world: World,
    systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
) -> impl FnMut() -> Result {
    let mut schedule = Schedule::default();
    schedule.add_systems(systems);
    world.insert_resource(Dt(DT));
    peer_frames(world, move |world, _| schedule.run(world))
}

#[expect(clippy::needless_pass_by_value, reason = "systems take their parameters by value")]
pub fn bevy_walk(mut patrols: Query<&mut Patrol>, dt: Res<Dt>) {
    let dt = dt.0;
    patrols.iter_mut().for_each(|mut patrol| patrol.walk(dt));
}

pub fn hecs_walk(world: &mut hecs::World, dt: f32) {
    world.query_mut::<&mut Patrol>().into_iter().for_each(|patrol| patrol.walk(dt));
}
