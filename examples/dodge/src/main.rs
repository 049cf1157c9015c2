//! Steer with the arrow keys, and shoot the falling rocks with the space bar.
//!
//! The game is one struct and four functions. It has one bug, for `check` to find: the shield is drawn a frame behind the
//! ship. "Plain functions" in the manual has the commands. Run it with `cargo run -p dodge --profile test`, which
//! optimises tickscope and not the game, so that a check is quick.

use macroquad::prelude::*;
use serde::{Deserialize, Serialize};

const SIZE: Vec2 = vec2(800.0, 600.0);
const ROCK_RADIUS: f32 = 22.0;
const SECONDS_BETWEEN_ROCKS: f32 = 0.5;

#[derive(Clone, Default, Serialize, Deserialize)]
struct World {
    ship: Vec2,
    shield: Vec2,
    missiles: Vec<Body>,
    rocks: Vec<Body>,
    since_last_rock: f32,
    score: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Body {
    position: Vec2,
    velocity: Vec2,
}

#[derive(Serialize, Deserialize)]
struct Input {
    left: bool,
    right: bool,
    fire: bool,
}

fn place_shield(world: &mut World, _: &Input, _: f32) {
    world.shield = world.ship - vec2(0.0, 30.0);
}

fn steer(world: &mut World, input: &Input, dt: f32) {
    let direction = f32::from(input.right) - f32::from(input.left);
    world.ship.x = (world.ship.x + 400.0 * direction * dt).clamp(0.0, SIZE.x);
    if input.fire {
        world.missiles.push(Body { position: world.ship, velocity: vec2(0.0, -500.0) });
    }
}

fn drop_rocks(world: &mut World, _: &Input, dt: f32) {
    world.since_last_rock += dt;
    while world.since_last_rock >= SECONDS_BETWEEN_ROCKS {
        world.since_last_rock -= SECONDS_BETWEEN_ROCKS;
        // A replay cannot repeat the engine's random numbers, so they are recorded.
        let x = tickscope::ask("rock x", || rand::gen_range(0.0, SIZE.x));
        world.rocks.push(Body { position: vec2(x, -ROCK_RADIUS), velocity: vec2(0.0, 120.0) });
    }
}

fn fly_and_collide(world: &mut World, _: &Input, dt: f32) {
    for body in world.missiles.iter_mut().chain(&mut world.rocks) {
        body.position += body.velocity * dt;
    }
    world.missiles.retain(|missile| {
        let hit = world.rocks.iter().position(|rock| rock.position.distance(missile.position) < ROCK_RADIUS);
        if let Some(index) = hit {
            world.rocks.swap_remove(index);
            world.score += 1;
        }
        hit.is_none() && missile.position.y > 0.0
    });
    world.rocks.retain(|rock| rock.position.y < SIZE.y + ROCK_RADIUS);
}

fn read_input() -> Input {
    Input { left: is_key_down(KeyCode::Left), right: is_key_down(KeyCode::Right), fire: is_key_pressed(KeyCode::Space) }
}

fn draw(world: &World) {
    clear_background(BLACK);
    let ship = world.ship;
    draw_triangle(ship - vec2(0.0, 18.0), ship + vec2(14.0, 12.0), ship + vec2(-14.0, 12.0), SKYBLUE);
    draw_rectangle(world.shield.x - 24.0, world.shield.y, 48.0, 4.0, GOLD);
    for Body { position, .. } in &world.missiles {
        draw_circle(position.x, position.y, 3.0, WHITE);
    }
    for Body { position, .. } in &world.rocks {
        draw_poly(position.x, position.y, 7, ROCK_RADIUS, position.y, GRAY);
    }
    draw_text(format!("Score {}", world.score), 12.0, 28.0, 28.0, WHITE);
}

fn main() -> Result<(), tickscope::Error> {
    // This comes before the window, so that the commands need no display.
    let mut game = tickscope::watch(World { ship: vec2(SIZE.x / 2.0, SIZE.y - 40.0), ..World::default() })
        .update(place_shield)
        .update(steer)
        .update(drop_rocks)
        .fixed_update(fly_and_collide)
        .start()?;
    macroquad::Window::new("Dodge", async move {
        while !is_key_pressed(KeyCode::Escape) {
            if let Err(error) = game.step(get_frame_time(), read_input()) {
                return eprintln!("{error}");
            }
            draw(game.state());
            next_frame().await;
        }
    });
    Ok(())
}
