//! Coin Run: hold D or A to run, and tap Space to jump. As in most games, some types derive `Reflect` and some do not.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_input::prelude::*;
use bevy_math::prelude::*;
use bevy_reflect::Reflect;
use bevy_state::prelude::*;
use bevy_time::prelude::*;
use bevy_transform::TransformSystems;
use bevy_transform::prelude::*;

use crate::bugs;

/// With the names of the bugs to plant.
pub struct CoinRun(pub Vec<String>);

impl Plugin for CoinRun {
    fn build(&self, app: &mut App) {
        let has = |bug: &str| self.0.iter().any(|own| own == bug);
        app.init_state::<Screen>()
            .init_resource::<Score>()
            .init_resource::<Stats>()
            .init_resource::<JumpRequest>()
            .add_message::<CoinTaken>()
            .register_type::<Transform>()
            .register_type::<Velocity>()
            .register_type::<Score>()
            .add_observer(chime)
            .configure_sets(Update, Play.run_if(in_state(Screen::Playing)))
            .add_systems(OnEnter(Screen::Playing), spawn_level)
            .add_systems(Update, (steer, move_player, collect_coins).chain().in_set(Play))
            // Ambiguous and harmless: other fields of `Stats`, sums that commute, other entities' transforms.
            .add_systems(Update, (tick_clock, count_presses, count_releases, pulse_coins).in_set(Play))
            .add_systems(Update, (throw_sparks, fade_sparks).in_set(Play));
        crate::level::load(app);

        match () {
            () if has("camera") => app.add_systems(Update, follow_player),
            () if has("camera-declared") => app.add_systems(Update, follow_player.before(move_player)),
            () if has("camera-early") => app.add_systems(PreUpdate, follow_player),
            () if has("camera-late") => app.add_systems(PostUpdate, follow_player),
            () => app.add_systems(PostUpdate, follow_player.before(TransformSystems::Propagate)),
        };
        app.add_systems(
            Update,
            if has("message") { count_score.before(collect_coins) } else { count_score.after(collect_coins) },
        );
        app.add_systems(Update, if has("wind") { wind.before(steer) } else { wind.after(steer).before(move_player) });
        app.add_systems(
            Update,
            if has("cloud") { bugs::drift_cloud.into_configs() } else { drift_cloud.into_configs() },
        );
        app.add_systems(Update, if has("pet") { bugs::call_pet.into_configs() } else { call_pet.into_configs() });
        app.add_systems(
            Update,
            if has("balloon") {
                (raise_balloon, bugs::heat_balloon).chain()
            } else {
                (raise_balloon, heat_balloon).chain()
            },
        );
        if has("jump") {
            app.add_systems(FixedUpdate, (bugs::jump, fall).chain());
        } else {
            app.add_systems(RunFixedMainLoop, note_jump.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop));
            app.add_systems(FixedUpdate, (jump, fall).chain());
        }
        bugs::plant_extras(app, &has);
    }
}

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    #[default]
    Loading,
    Playing,
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Play;

#[derive(Component)]
pub struct Player;
#[derive(Component)]
pub struct Follower;
#[derive(Component)]
pub struct Coin;
#[derive(Component)]
pub struct Cloud;
#[derive(Component)]
pub struct Pet;
#[derive(Component)]
pub struct Spark;

#[derive(Component, Reflect, Default)]
pub struct Velocity(pub f32);

/// Upward speed.
#[derive(Component, Default)]
pub struct Leap(pub f32);

/// Upward speed.
#[derive(Component, Default)]
pub struct Lift(pub f32);

#[derive(Resource, Reflect, Default)]
pub struct Score(pub u32);

#[derive(Resource, Default)]
struct Stats {
    seconds: f32,
    key_changes: usize,
    chimes: u32,
}

#[derive(Resource, Default)]
struct JumpRequest(bool);

/// Where the coins are.
#[derive(Resource)]
pub struct Coins(pub Vec<f32>);

#[derive(Message)]
struct CoinTaken(u32);

#[derive(Event)]
struct Chime;

pub const JUMP_SPEED: f32 = 6.0;

fn spawn_level(mut commands: Commands, coins: Res<Coins>) {
    commands.spawn((Name::new("player"), Player, Velocity::default(), Leap::default(), Transform::default()));
    commands.spawn((Name::new("camera"), Follower, Transform::from_xyz(0.0, 2.0, 0.0)));
    commands.spawn((Name::new("cloud"), Cloud, Transform::from_xyz(0.0, 8.0, 0.0)));
    commands.spawn((Name::new("pet"), Pet, Transform::from_xyz(-10.0, 0.0, 0.0)));
    commands.spawn((Name::new("balloon"), Lift::default(), Transform::from_xyz(-4.0, 0.0, 0.0)));
    for x in &coins.0 {
        commands.spawn((Coin, Transform::from_xyz(*x, 0.0, 0.0)));
    }
}

fn steer(keys: Res<ButtonInput<KeyCode>>, mut velocity: Single<&mut Velocity>) {
    velocity.0 = 6.0 * (f32::from(keys.pressed(KeyCode::KeyD)) - f32::from(keys.pressed(KeyCode::KeyA)));
}

fn wind(time: Res<Time>, mut velocity: Single<&mut Velocity>) {
    if (1.0..1.5).contains(&time.elapsed_secs()) {
        velocity.0 -= 2.0;
    }
}

fn move_player(time: Res<Time>, mut movers: Query<(&mut Transform, &Velocity)>) {
    for (mut transform, velocity) in &mut movers {
        transform.translation.x += velocity.0 * time.delta_secs();
    }
}

fn follow_player(
    player: Single<&Transform, With<Player>>,
    mut camera: Single<&mut Transform, (With<Follower>, Without<Player>)>,
) {
    camera.translation.x = player.translation.x;
}

fn collect_coins(
    mut commands: Commands,
    player: Single<&Transform, With<Player>>,
    coins: Query<(Entity, &Transform), With<Coin>>,
    mut taken: MessageWriter<CoinTaken>,
) {
    for (coin, transform) in &coins {
        if transform.translation.x < player.translation.x {
            commands.entity(coin).despawn();
            commands.trigger(Chime);
            taken.write(CoinTaken(10));
        }
    }
}

fn count_score(mut taken: MessageReader<CoinTaken>, mut score: ResMut<Score>) {
    for coin in taken.read() {
        score.0 += coin.0;
    }
}

fn chime(_: On<Chime>, mut stats: ResMut<Stats>, mut score: ResMut<Score>) {
    stats.chimes += 1;
    score.0 += 1;
}

fn tick_clock(time: Res<Time>, mut stats: ResMut<Stats>) {
    stats.seconds += time.delta_secs();
}

fn count_presses(keys: Res<ButtonInput<KeyCode>>, mut stats: ResMut<Stats>) {
    stats.key_changes += keys.get_just_pressed().count();
}

fn count_releases(keys: Res<ButtonInput<KeyCode>>, mut stats: ResMut<Stats>) {
    stats.key_changes += keys.get_just_released().count();
}

fn pulse_coins(time: Res<Time>, mut phase: Local<f32>, mut coins: Query<&mut Transform, With<Coin>>) {
    *phase += time.delta_secs();
    for mut transform in &mut coins {
        transform.scale = Vec3::splat(1.0 + 0.2 * phase.sin());
    }
}

/// With numbers from four generators, none of them seeded.
fn throw_sparks(mut commands: Commands, time: Res<Time>, mut waited: Local<f32>) {
    *waited += time.delta_secs();
    while *waited > 0.4 {
        *waited -= 0.4;
        let (x, y) = (rand09::random::<f32>() + rand010::random::<f32>(), fastrand::f32() + rand08::random::<f32>());
        commands.spawn((Spark, Transform::from_xyz(4.0 * x, 3.0 + y, 0.0)));
    }
}

fn fade_sparks(mut commands: Commands, time: Res<Time>, mut sparks: Query<(Entity, &mut Transform), With<Spark>>) {
    for (spark, mut transform) in &mut sparks {
        transform.scale -= time.delta_secs();
        if transform.scale.x < 0.0 {
            commands.entity(spark).despawn();
        }
    }
}

fn drift_cloud(time: Res<Time>, mut cloud: Single<&mut Transform, With<Cloud>>) {
    cloud.translation.x += 3.0 * time.delta_secs();
}

fn call_pet(time: Res<Time>, mut pet: Single<&mut Transform, With<Pet>>) {
    pet.translation.smooth_nudge(&Vec3::ZERO, 3.0, time.delta_secs());
}

fn heat_balloon(time: Res<Time>, mut lift: Single<&mut Lift>) {
    lift.0 += 0.6 * time.delta_secs();
}

pub fn raise_balloon(time: Res<Time>, mut balloon: Single<(&mut Transform, &Lift)>) {
    balloon.0.translation.y += balloon.1.0 * time.delta_secs();
}

fn note_jump(keys: Res<ButtonInput<KeyCode>>, mut request: ResMut<JumpRequest>) {
    if keys.just_pressed(KeyCode::Space) {
        request.0 = true;
    }
}

fn jump(mut request: ResMut<JumpRequest>, mut leap: Single<&mut Leap>) {
    if std::mem::take(&mut request.0) {
        leap.0 = JUMP_SPEED;
    }
}

fn fall(time: Res<Time>, player: Single<(&mut Transform, &mut Leap)>) {
    let (mut transform, mut leap) = player.into_inner();
    leap.0 -= 25.0 * time.delta_secs();
    transform.translation.y = (transform.translation.y + leap.0 * time.delta_secs()).max(0.0);
}
