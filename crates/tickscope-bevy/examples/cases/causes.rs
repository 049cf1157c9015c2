//! Bugs that show far from their cause. Each case has a twin, whose name ends in `-fixed`, that follows the report's advice.

use bevy_app::{App, FixedUpdate, Startup, Update};
use bevy_ecs::prelude::*;
use bevy_time::{Real, Time, Virtual};
use bevy_transform::prelude::Transform;

use crate::Case;

pub const CASES: &[Case] = &[
    ("lift", |app| _ = lift(app).add_systems(Update, (drive_lift::<false>, open_door).chain())),
    ("lift-fixed", |app| _ = lift(app).add_systems(Update, (drive_lift::<true>, open_door).chain())),
    ("wrong-clock", |app| _ = ferry(app).add_systems(FixedUpdate, sail_ferry::<Virtual>)),
    ("wrong-clock-fixed", |app| _ = ferry(app).add_systems(FixedUpdate, sail_ferry::<()>)),
    ("pause", |app| _ = volcano(app).add_systems(Update, (show_menu, raise_lava::<Real>, melt_bridge).chain())),
    ("pause-fixed", |app| _ = volcano(app).add_systems(Update, (show_menu, raise_lava::<()>, melt_bridge).chain())),
];

#[derive(Component)]
struct Lift;
#[derive(Component)]
struct Arrived;
#[derive(Component)]
struct Door;

fn lift(app: &mut App) -> &mut App {
    app.add_systems(Startup, |mut commands: Commands| {
        commands.spawn((Name::new("lift"), Lift, Transform::default()));
        commands.spawn((Name::new("door"), Door, Transform::default()));
    })
}

type MovingLift = (With<Lift>, Without<Arrived>);

/// Unless it `TESTS_THE_MOVE`, it stops only within a window that a long frame steps over.
fn drive_lift<const TESTS_THE_MOVE: bool>(
    time: Res<Time>,
    lift: Single<(Entity, &mut Transform), MovingLift>,
    mut commands: Commands,
) {
    let (entity, mut place) = lift.into_inner();
    let (gap, step) = (1.04 - place.translation.y, 3.0 * time.delta_secs());
    if gap.abs() > if TESTS_THE_MOVE { step } else { 0.03 } {
        place.translation.y += gap.signum() * step;
    } else {
        place.translation.y = 1.04;
        commands.entity(entity).insert(Arrived);
    }
}

fn open_door(time: Res<Time>, _lift: Single<(), With<Arrived>>, mut door: Single<&mut Transform, With<Door>>) {
    door.translation.x += 2.0 * time.delta_secs();
}

#[derive(Component)]
struct Ferry;

fn ferry(app: &mut App) -> &mut App {
    app.add_systems(Startup, |mut commands: Commands| {
        commands.spawn((Name::new("ferry"), Ferry, Transform::default()));
    })
}

fn sail_ferry<Clock: Default + Send + Sync + 'static>(
    time: Res<Time<Clock>>,
    mut ferry: Single<&mut Transform, With<Ferry>>,
) {
    ferry.translation.x += 4.0 * time.delta_secs();
}

#[derive(Component)]
struct Lava;
#[derive(Component)]
struct Bridge;

fn volcano(app: &mut App) -> &mut App {
    app.add_systems(Startup, |mut commands: Commands| {
        commands.spawn((Name::new("lava"), Lava, Transform::default()));
        commands.spawn((Name::new("bridge"), Bridge, Transform::default()));
    })
}

/// Pauses the game for a while, which it times by the real clock.
fn show_menu(real: Res<Time<Real>>, mut game: ResMut<Time<Virtual>>) {
    if (0.2..0.6).contains(&real.elapsed_secs()) { game.pause() } else { game.unpause() }
}

fn raise_lava<Clock: Default + Send + Sync + 'static>(
    time: Res<Time<Clock>>,
    mut lava: Single<&mut Transform, With<Lava>>,
) {
    lava.translation.y += 0.7 * time.delta_secs();
}

fn melt_bridge(
    time: Res<Time>,
    lava: Single<&Transform, With<Lava>>,
    mut bridge: Single<&mut Transform, (With<Bridge>, Without<Lava>)>,
) {
    bridge.scale.y -= 0.2 * lava.translation.y * time.delta_secs();
}
