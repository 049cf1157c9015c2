//! Coin Run in a window, on the whole of Bevy. `test` builds it.

#[path = "../examples/coin_run/bugs.rs"]
mod bugs;
#[path = "../examples/coin_run/game.rs"]
mod game;
#[path = "../examples/coin_run/level.rs"]
mod level;

use bevy::camera::ScalingMode;
use bevy::prelude::*;

fn main() -> AppExit {
    let window = Window { title: "Coin Run".into(), resolution: (480, 270).into(), ..default() };
    App::new()
        .add_plugins(tickscope_bevy::wrap(
            DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }),
        ))
        .add_plugins(game::CoinRun(std::env::args().skip(1).collect()))
        .add_observer(dress)
        .add_systems(Update, quit)
        .run()
}

fn dress(added: On<Add, Transform>, followers: Query<(), With<game::Follower>>, mut commands: Commands) {
    let mut entity = commands.entity(added.entity);
    if followers.contains(added.entity) {
        let scaling_mode = ScalingMode::FixedVertical { viewport_height: 16.0 };
        entity.insert((
            Camera2d,
            Projection::from(OrthographicProjection { scaling_mode, ..OrthographicProjection::default_2d() }),
        ));
    } else {
        entity.insert(Sprite::from_color(Color::WHITE, Vec2::splat(0.6)));
    }
}

fn quit(keys: Res<ButtonInput<KeyCode>>, score: Res<game::Score>, mut exit: MessageWriter<AppExit>) {
    if keys.just_pressed(KeyCode::Escape) {
        println!("{}", score.0);
        exit.write(AppExit::Success);
    }
}
