// `lib.rs` includes this file, and says why.

use std::time::{Duration, Instant};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_reflect::Reflect;
use bevy_tasks::{AsyncComputeTaskPool, Task, block_on};
use bevy_time::Time;
use bevy_transform::prelude::*;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub enum ToySystems {
    Step,
    Writeback,
}

/// A body's speed along x.
#[derive(Component, Reflect, Default)]
#[require(Position)]
pub struct Speed(pub f32);

/// Turns its entity by the frame, and not by the second.
#[derive(Component)]
pub struct Spinner;

#[derive(Component, Default)]
struct Position(f32);

#[derive(Resource, Reflect, Default)]
struct Diagnostics {
    step: Duration,
}

#[derive(Resource, Default)]
struct Broadphase(Option<Task<()>>);

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Substep;

pub fn plugin(app: &mut App) {
    app.register_type::<Speed>()
        .register_type::<Diagnostics>()
        .init_resource::<Diagnostics>()
        .init_resource::<Broadphase>()
        .configure_sets(
            PostUpdate,
            (ToySystems::Step, ToySystems::Writeback).chain().before(TransformSystems::Propagate),
        )
        .add_systems(Substep, (start_broadphase, integrate, finish_broadphase).chain())
        .add_systems(PostUpdate, (step.in_set(ToySystems::Step), (write_back, spin).in_set(ToySystems::Writeback)))
        .add_systems(Update, wake_sleepers.run_if(|| false));
}

fn step(world: &mut World) {
    let began = Instant::now();
    world.run_schedule(Substep);
    world.resource_mut::<Diagnostics>().step = began.elapsed();
}

fn start_broadphase(mut broadphase: ResMut<Broadphase>) {
    broadphase.0 = Some(AsyncComputeTaskPool::get().spawn(async {}));
}

fn integrate(time: Res<Time>, mut bodies: Query<(&mut Position, &Speed)>) {
    for (mut position, speed) in &mut bodies {
        position.0 += speed.0 * time.delta_secs();
    }
}

fn finish_broadphase(mut broadphase: ResMut<Broadphase>) {
    broadphase.0.take().map(block_on);
}

fn write_back(mut bodies: Query<(&mut Transform, &Position)>) {
    for (mut transform, position) in &mut bodies {
        transform.translation.x = position.0;
    }
}

fn spin(mut spinners: Query<&mut Transform, With<Spinner>>) {
    for mut transform in &mut spinners {
        transform.rotate_z(0.01);
    }
}

fn wake_sleepers() {}
