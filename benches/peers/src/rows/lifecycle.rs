//! Killing and spawning. tickscope keeps the survivors in order; the peers move the last one into each gap.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tickscope::{Cx, EntityOptions, Flow, Game, Scene, Task, TaskOptions};

use crate::Result;
use crate::meter::cost;
use crate::patrol::{self, DT, Patrol, frames, peer_frames};
use crate::race::Race;

const COUNT: usize = 100_000;
const CHURN: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
struct KillHalf;

impl Task for KillHalf {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        for id in cx.ids::<Patrol>().into_iter().step_by(2) {
            cx.kill(id);
        }
        Flow::Done
    }
}

/// Spawns `rate` patrols a frame, and kills the oldest once there are `count`.
#[derive(Clone, Serialize, Deserialize)]
struct Churn {
    living: VecDeque<tickscope::EntityId>,
    count: usize,
    rate: usize,
}

impl Task for Churn {
    fn run(&mut self, cx: &mut Cx) -> Flow {
        for n in 0..self.rate {
            self.living.push_back(cx.spawn(Patrol::<0>::nth(n)));
        }
        for id in self.living.drain(..self.living.len().saturating_sub(self.count)) {
            cx.kill(id);
        }
        Flow::Cont
    }
}

fn kill_frame(count: usize) -> Result<impl FnMut() -> Result<f64>> {
    let scene = patrol::fill(Scene::new(&patrol::kinds().task::<KillHalf>("KillHalf")), count, &EntityOptions::new())?;
    Ok(move || {
        let mut game = Game::new(&scene)?;
        game.step(DT)?;
        let expected: Vec<_> = game.iter::<Patrol>().map(|(id, _)| id).skip(1).step_by(2).collect();
        game.add_task("kill", KillHalf, &TaskOptions::new())?;
        let took = cost(|| Ok(game.step(DT)?))?;
        if !game.iter::<Patrol>().map(|(id, _)| id).eq(expected) {
            return Err("the survivors are not in their old order".into());
        }
        Ok(took)
    })
}

pub fn kill_half() -> Result {
    let patrols = || (0..COUNT).map(Patrol::<0>::nth);
    let hecs = || {
        let mut world = hecs::World::new();
        let ids: Vec<_> = world.spawn_batch(patrols().map(|patrol| (patrol,))).collect();
        cost(|| {
            ids.iter().step_by(2).try_for_each(|id| world.despawn(*id))?;
            patrol::hecs_walk(&mut world, DT);
            Ok(())
        })
    };
    let bevy = || {
        let mut world = bevy_ecs::world::World::new();
        let ids: Vec<_> = world.spawn_batch(patrols()).collect();
        let mut query = world.query::<&mut Patrol>();
        cost(|| {
            for id in ids.iter().step_by(2) {
                world.despawn(*id);
            }
            query.iter_mut(&mut world).for_each(|mut patrol| patrol.walk(DT));
            Ok(())
        })
    };
    Race::new(format!("A frame that kills every other one of {COUNT} entities, per kill"), COUNT / 2)
        .rounds(15)
        .once("tickscope", kill_frame(COUNT)?)
        .once("hecs", hecs)
        .once("bevy_ecs", bevy)
        .at_most(1.0)
        .items(COUNT / 20)
        .once("tickscope, a tenth of the size", kill_frame(COUNT / 10)?)
        .at_most(super::LINEAR)
        .run()?;
    Ok(())
}

/// Frames in one run of the work: enough to include the sweeps, which only some frames make.
const FRAMES: usize = 100;

fn many(mut frame: impl FnMut() -> Result) -> impl FnMut() -> Result {
    move || (0..FRAMES).try_for_each(|_| frame())
}

fn churning(count: usize, rate: usize) -> Result<impl FnMut() -> Result> {
    let mut scene = Scene::new(&patrol::kinds().task::<Churn>("Churn"));
    scene.add_task("churn", Churn { living: VecDeque::new(), count, rate }, &TaskOptions::new())?;
    Ok(many(frames(Game::new(&scene)?)))
}

pub fn churn() -> Result {
    let hecs = peer_frames((hecs::World::new(), VecDeque::new()), |(world, living), dt| {
        living.extend((0..CHURN).map(|n| world.spawn((Patrol::<0>::nth(n),))));
        for id in living.drain(..living.len().saturating_sub(COUNT)) {
            let _ = world.despawn(id);
        }
        patrol::hecs_walk(world, dt);
    });
    let mut world = bevy_ecs::world::World::new();
    let mut query = world.query::<&mut Patrol>();
    let bevy = peer_frames((world, VecDeque::new()), move |(world, living), dt| {
        living.extend((0..CHURN).map(|n| world.spawn(Patrol::<0>::nth(n)).id()));
        for id in living.drain(..living.len().saturating_sub(COUNT)) {
            world.despawn(id);
        }
        query.iter_mut(world).for_each(|mut patrol| patrol.walk(dt));
    });
    let title = format!("Frames of {COUNT} entities with {CHURN} spawns and kills in each, per spawn and kill");
    Race::new(title, FRAMES * CHURN)
        .rounds(15)
        .repeat("tickscope", churning(COUNT, CHURN)?)
        .repeat("hecs", many(hecs))
        .repeat("bevy_ecs", many(bevy))
        .at_most(1.5)
        .items(FRAMES * CHURN / 10)
        .repeat("tickscope, a tenth of the size", churning(COUNT / 10, CHURN / 10)?)
        .at_most(super::LINEAR)
        .run()?;
    Ok(())
}
