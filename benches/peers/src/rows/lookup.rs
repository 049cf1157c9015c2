//! Each entity reads another through an id that it keeps, or looks at all of its kind.

use bevy_ecs::prelude::{Component, Query};
use serde::{Deserialize, Serialize};
use tickscope::{Cx, Entity, EntityId, EntityOptions, Game, Kinds, Scene};

use crate::Result;
use crate::patrol::{bevy_frames, frames, peer_frames};
use crate::race::Race;

#[derive(Clone, Component, Serialize, Deserialize)]
struct Leader {
    x: f32,
}

impl Entity for Leader {}

#[derive(Clone, Component, Serialize, Deserialize)]
struct Follower<Id: Send + Sync + 'static> {
    x: f32,
    leader: Id,
}

impl Entity for Follower<EntityId> {
    fn update(&mut self, cx: &mut Cx) {
        if let Ok(leader) = cx.get::<Leader>(self.leader) {
            self.x = leader.x;
        }
    }
}

fn leaders(count: usize) -> impl Iterator<Item = Leader> {
    (0..count).map(|n| Leader { x: n as f32 })
}

/// One for each leader, in an order that jumps about.
fn followers<Id: Copy + Send + Sync + 'static>(leaders: &[Id]) -> impl Iterator<Item = Follower<Id>> {
    (0..leaders.len()).map(|n| Follower { x: 0.0, leader: leaders[n * 7919 % leaders.len()] })
}

/// Its ids have been through a scene, as those of any loaded game have.
fn game(count: usize) -> Result<Game> {
    let mut scene = Scene::new(&Kinds::new().entity::<Leader>("Leader").entity::<Follower<EntityId>>("Follower"));
    let mut ids = Vec::new();
    for (n, leader) in leaders(count).enumerate() {
        ids.push(scene.add_entity(&format!("leader{n}"), leader, &EntityOptions::new())?);
    }
    for (n, follower) in followers(&ids).enumerate() {
        scene.add_entity(&format!("follower{n}"), follower, &EntityOptions::new())?;
    }
    Ok(Game::new(&scene)?)
}

/// The way that hecs makes easy.
fn hecs_get(world: &mut hecs::World, _: f32) {
    for follower in &mut world.query::<&mut Follower<hecs::Entity>>() {
        if let Ok(leader) = world.get::<&Leader>(follower.leader) {
            follower.x = leader.x;
        }
    }
}

/// The way that hecs makes fast: the columns are borrowed once for the whole pass.
fn hecs_view(world: &mut hecs::World, _: f32) {
    let leaders = world.view::<&Leader>();
    for follower in &mut world.query::<&mut Follower<hecs::Entity>>() {
        if let Some(leader) = leaders.get(follower.leader) {
            follower.x = leader.x;
        }
    }
}

fn bevy_follow(mut followers: Query<&mut Follower<bevy_ecs::entity::Entity>>, leaders: Query<&Leader>) {
    followers.iter_mut().for_each(|mut follower| {
        if let Ok(leader) = leaders.get(follower.leader) {
            follower.x = leader.x;
        }
    });
}

pub fn by_id() -> Result {
    const COUNT: usize = 50_000;
    let hecs = || {
        let mut world = hecs::World::new();
        let ids: Vec<_> = world.spawn_batch(leaders(COUNT).map(|leader| (leader,))).collect();
        world.spawn_batch(followers(&ids).map(|follower| (follower,)));
        world
    };
    let mut bevy = bevy_ecs::world::World::new();
    let ids: Vec<_> = bevy.spawn_batch(leaders(COUNT)).collect();
    bevy.spawn_batch(followers(&ids));
    Race::new(format!("{COUNT} entities that each read one of {COUNT} others by id, per reader"), COUNT)
        .repeat("tickscope", frames(game(COUNT)?))
        .repeat("hecs, World::get", peer_frames(hecs(), hecs_get))
        .at_most(1.0)
        .repeat("hecs, View::get", peer_frames(hecs(), hecs_view))
        .at_most(1.0)
        .repeat("bevy_ecs, Query::get", bevy_frames(bevy, bevy_follow))
        .at_most(1.0)
        .run()?;
    Ok(())
}

#[derive(Clone, Serialize, Deserialize)]
struct Boid {
    x: f32,
    y: f32,
    push: f32,
}

impl Boid {
    /// Away from those that are near.
    #[inline]
    fn pushed_by(&self, other: &Self, push: &mut f32) {
        let (dx, dy) = (self.x - other.x, self.y - other.y);
        if dx * dx + dy * dy < 1.0 {
            *push += dx;
        }
    }
}

impl Entity for Boid {
    fn update(&mut self, cx: &mut Cx) {
        let mut push = 0.0;
        for (_, other) in cx.iter::<Self>() {
            self.pushed_by(&other, &mut push);
        }
        self.push = push;
    }
}

pub fn scan() -> Result {
    const COUNT: usize = 1500;
    let boids: Vec<Boid> = (0..COUNT)
        .map(|n| Boid { x: (n * 617 % 1000) as f32 / 20.0, y: (n * 389 % 997) as f32 / 20.0, push: 0.0 })
        .collect();
    let mut scene = Scene::new(&Kinds::new().entity::<Boid>("Boid"));
    for (n, boid) in boids.iter().enumerate() {
        scene.add_entity(&format!("boid{n}"), boid.clone(), &EntityOptions::new())?;
    }
    let slice = peer_frames(boids, |boids, _| {
        for nth in 0..boids.len() {
            let mut push = 0.0;
            for other in &*boids {
                boids[nth].pushed_by(other, &mut push);
            }
            boids[nth].push = push;
        }
    });
    Race::new(format!("{COUNT} entities that each look at all the others, per look"), COUNT * COUNT)
        .repeat("tickscope", frames(Game::new(&scene)?))
        .repeat("a slice", slice)
        .at_most(3.0)
        .run()?;
    Ok(())
}

/// It counts its neighbours. A count of integers can be vectorised, which the sum of floats in [`Boid`] cannot.
#[derive(Clone, Serialize, Deserialize)]
struct Counter {
    x: f32,
    y: f32,
    neighbours: u32,
}

impl Counter {
    #[inline]
    fn is_near(&self, other: &Self) -> u32 {
        let (dx, dy) = (self.x - other.x, self.y - other.y);
        u32::from(dx * dx + dy * dy < 1.0)
    }
}

impl Entity for Counter {
    fn update(&mut self, cx: &mut Cx) {
        self.neighbours = cx.iter::<Self>().map(|(_, other)| self.is_near(&other)).sum();
    }
}

pub fn vectorised_scan() -> Result {
    const COUNT: usize = 1500;
    let counters: Vec<Counter> = (0..COUNT)
        .map(|n| Counter { x: (n * 617 % 1000) as f32 / 20.0, y: (n * 389 % 997) as f32 / 20.0, neighbours: 0 })
        .collect();
    let mut scene = Scene::new(&Kinds::new().entity::<Counter>("Counter"));
    for (n, counter) in counters.iter().enumerate() {
        scene.add_entity(&format!("counter{n}"), counter.clone(), &EntityOptions::new())?;
    }
    let slice = peer_frames(counters, |counters, _| {
        for nth in 0..counters.len() {
            counters[nth].neighbours = counters.iter().map(|other| counters[nth].is_near(other)).sum();
        }
    });
    Race::new(format!("{COUNT} entities that each count those near them, per look"), COUNT * COUNT)
        .repeat("tickscope", frames(Game::new(&scene)?))
        .repeat("a slice", slice)
        .run()?;
    Ok(())
}
