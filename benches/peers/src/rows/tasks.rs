//! What a task costs when it runs, and when it does not.

use std::hint::black_box;

use bevy_ecs::prelude::{Local, Schedule, World};
use serde::{Deserialize, Serialize};
use tickscope::{Cx, EntityOptions, Flow, Game, Kinds, Scene, Task, TaskOptions, Tier};

use crate::Result;
use crate::patrol::{self, frames, peer_frames};
use crate::race::Race;

#[derive(Clone, Serialize, Deserialize)]
struct Count(u64);

impl Task for Count {
    fn run(&mut self, _: &mut Cx) -> Flow {
        self.0 += 1;
        Flow::Cont
    }
}

fn game(count: usize, options: &TaskOptions) -> Result<Game> {
    let mut scene = Scene::new(&Kinds::new().task::<Count>("Count"));
    for n in 0..count {
        scene.add_task(&format!("task{n}"), Count(0), options)?;
    }
    Ok(Game::new(&scene)?)
}

pub fn trivial() -> Result {
    const COUNT: usize = 500;
    let mut schedule = Schedule::default();
    for _ in 0..COUNT {
        schedule.add_systems(|mut count: Local<u64>| *count = black_box(*count) + 1);
    }
    Race::new(format!("{COUNT} tasks that each add one to a counter, per task"), COUNT)
        .repeat("tickscope", frames(game(COUNT, &TaskOptions::new())?))
        .repeat("bevy_ecs systems", peer_frames(World::new(), move |world, _| schedule.run(world)))
        .at_most(0.5)
        .run()?;
    Ok(())
}

pub fn one_for_each_entity() -> Result {
    const COUNT: usize = 10_000;
    Race::new(format!("{COUNT} patrolling entities, per entity"), COUNT)
        .repeat("each with a task of its own", frames(patrol::game(COUNT, &EntityOptions::new().sort(20))?))
        .repeat("in the list", frames(patrol::game(COUNT, &EntityOptions::new())?))
        .at_most(10.0)
        .run()?;
    Ok(())
}

/// "Does not grow" is judged with room for noise, against a thousandth of the number.
pub fn idle() -> Result {
    /// In seconds. No run lasts this long, so nothing wakes.
    const NEVER: f64 = 1e8;
    let asleep = TaskOptions::new().delay(NEVER);
    Race::new("A frame in which all tasks sleep", 1)
        .repeat("100000 sleeping tasks", frames(game(100_000, &asleep)?))
        .repeat("100 sleeping tasks", frames(game(100, &asleep)?))
        .at_most(1.25)
        .run()?;

    let low = |count| -> Result<Game> {
        let mut scene = patrol::fill(Scene::new(&patrol::kinds()), count, &EntityOptions::new().tier(Tier::Low))?;
        scene.tiers_mut().low = NEVER;
        Ok(Game::new(&scene)?)
    };
    Race::new("A frame between two firings of the Low tier", 1)
        .repeat("1000000 Low entities", frames(low(1_000_000)?))
        .repeat("1000 Low entities", frames(low(1000)?))
        .at_most(1.25)
        .run()?;
    Ok(())
}
