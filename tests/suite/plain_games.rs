//! Games of plain functions, for the tests in `plain.rs`. Each `Game` is correct unless it is given the name of a fault.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Missile {
    pub position: Point,
    pub speed: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub fault: String,
    pub player: Point,
    pub camera: Point,
    pub heading: f32,
    pub compass: f32,
    pub previous_heading: f32,
    pub fuse: Duration,
    pub jumps: u32,
    pub orders: u32,
    pub missiles: Vec<Missile>,
    pub sparks: BTreeMap<u32, Point>,
    pub rng: u64,
    pub tiles: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Attack(Point),
    #[default]
    Wait,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub right: bool,
    pub fire: bool,
    pub jump: bool,
    pub look: f32,
    pub order: Order,
}

pub fn world(fault: &str) -> World {
    World { fault: fault.into(), rng: 0x2545_f491_4f6c_dd1d, tiles: vec![1; 2000], ..World::default() }
}

/// What the player does in a frame of a play at 60 fps.
pub fn input(frame: u32) -> Input {
    Input {
        right: frame % 90 < 70,
        fire: frame % 20 == 5,
        jump: frame % 50 == 7,
        look: if frame % 60 < 30 { 2.0 + (frame % 7) as f32 } else { 0.0 },
        order: if frame % 45 == 9 { Order::Attack(Point { x: frame as f32, y: 1.0 }) } else { Order::Wait },
    }
}

pub fn walk(world: &mut World, input: &Input, dt: f32) {
    if input.right {
        world.player.x += 90.0 * dt;
    }
    world.heading += input.look * if world.fault == "dt-on-the-mouse" { dt } else { 0.01 };
    world.fuse += Duration::from_secs_f32(if world.fault == "fuse" { 0.016 } else { dt });
    world.orders += u32::from(input.order != Order::Wait);
    assert!(!(world.fault == "crash" && input.jump && world.orders > 1), "fell over");
}

pub fn remember(world: &mut World, _: &Input, _: f32) {
    *if world.fault == "late-compass" { &mut world.compass } else { &mut world.previous_heading } = world.heading;
}

pub fn camera(world: &mut World, _: &Input, _: f32) {
    world.camera = world.player;
}

pub fn count_jumps(world: &mut World, input: &Input, _: f32) {
    world.jumps += u32::from(input.jump);
}

pub fn fly(world: &mut World, input: &Input, dt: f32) {
    let step = if world.fault == "no-dt" { 1.0 / 60.0 } else { dt };
    for missile in &mut world.missiles {
        missile.position.y += missile.speed * step;
    }
    world.missiles.retain(|missile| missile.position.y < 300.0);
    if input.fire {
        world.missiles.push(Missile { position: world.player, speed: 200.0 });
    }
}

static SHARED_GENERATOR: AtomicU32 = AtomicU32::new(1);

/// Stands in for an engine that has one generator for the whole process.
mod rand {
    pub fn gen_range(low: f32, high: f32) -> f32 {
        let count = super::SHARED_GENERATOR.fetch_add(1, super::Ordering::Relaxed);
        let bits = count.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b).rotate_left(11);
        low + (high - low) * (bits.wrapping_mul(0xc2b2_ae35) >> 8) as f32 / (1 << 24) as f32
    }
}

fn roll(world: &mut World) -> f32 {
    world.rng ^= world.rng << 13;
    world.rng ^= world.rng >> 7;
    world.rng ^= world.rng << 17;
    (world.rng >> 40) as f32 / (1 << 24) as f32
}

pub fn sparkle(world: &mut World, _: &Input, dt: f32) {
    let lot =
        if world.fault.contains("asks") { tickscope::ask("lot", || rand::gen_range(0.0, 1.0)) } else { roll(world) };
    if lot < if world.fault.contains("chance") { 0.1 } else { 6.0 * dt } {
        let key = world.sparks.keys().next_back().map_or(0, |last| last + 1);
        world.sparks.insert(key, Point { x: lot * 100.0, y: 0.0 });
    }
}

pub fn shake(world: &mut World, _: &Input, _: f32) {
    if world.fault == "shared-generator" {
        world.camera.y = rand::gen_range(-1.0, 1.0);
    }
}

pub fn game(fault: &str) -> tickscope::Watch<World, Input> {
    let game = tickscope::watch(world(fault)).update(remember);
    let game = if fault == "late-camera" { game.update(camera).update(walk) } else { game.update(walk).update(camera) };
    game.fixed_update(count_jumps).update(fly).update(sparkle).update(shake)
}
