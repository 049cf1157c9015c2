//! Faulty systems, to plant in the game.

use std::time::{SystemTime, UNIX_EPOCH};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_input::prelude::*;
use bevy_math::prelude::*;
use bevy_time::prelude::*;
use bevy_transform::prelude::*;

use crate::game::{Cloud, JUMP_SPEED, Leap, Lift, Pet, raise_balloon};

pub fn plant_extras(app: &mut App, has: &dyn Fn(&str) -> bool) {
    if has("vent") {
        app.add_systems(Update, (cool_balloon, vent_balloon).before(raise_balloon));
    }
    if has("chest") {
        app.init_resource::<Chest>().add_systems(Update, (fill_chest, take_from_chest));
    }
    // No bug: the same two systems, in a declared order.
    if has("chest-declared") {
        app.init_resource::<Chest>().add_systems(Update, (fill_chest, take_from_chest).chain());
    }
    if has("fuse") {
        app.insert_resource(Fuse(60)).add_systems(Update, burn_fuse);
    }
    if has("clock") {
        app.add_systems(Update, bob_cloud);
    }
    if has("assert") {
        app.add_systems(Update, insist_on_short_frames);
    }
    crate::threads::start(app, has);
}

pub fn drift_cloud(mut cloud: Single<&mut Transform, With<Cloud>>) {
    cloud.translation.x += 0.05;
}

pub fn call_pet(mut pet: Single<&mut Transform, With<Pet>>) {
    pet.translation = pet.translation.lerp(Vec3::ZERO, 0.05);
}

pub fn heat_balloon(mut lift: Single<&mut Lift>) {
    lift.0 += 0.01;
}

pub fn jump(keys: Res<ButtonInput<KeyCode>>, mut leap: Single<&mut Leap>) {
    if keys.just_pressed(KeyCode::Space) {
        leap.0 = JUMP_SPEED;
    }
}

/// In frames.
#[derive(Resource)]
struct Fuse(i32);

fn burn_fuse(mut commands: Commands, mut fuse: ResMut<Fuse>, pet: Single<Entity, With<Pet>>) {
    fuse.0 -= 1;
    if fuse.0 < 0 {
        commands.entity(*pet).despawn();
    }
}

fn cool_balloon(mut lift: Single<&mut Lift>) {
    lift.0 = 1.0;
}

fn vent_balloon(mut lift: Single<&mut Lift>) {
    lift.0 = -1.0;
}

/// How many coins are in it.
#[derive(Resource, Default)]
struct Chest(u32);

fn fill_chest(mut chest: ResMut<Chest>) {
    chest.0 += 1;
}

fn take_from_chest(mut chest: ResMut<Chest>) {
    assert!(chest.0 > 0, "the chest is empty");
    chest.0 -= 1;
}

fn bob_cloud(mut cloud: Single<&mut Transform, With<Cloud>>) {
    cloud.translation.z = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_micros() as f32;
}

fn insist_on_short_frames(time: Res<Time>) {
    assert!(time.delta_secs() < 0.2, "the frame is too long");
}
