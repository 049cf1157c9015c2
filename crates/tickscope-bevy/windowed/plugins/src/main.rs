//! Nine small games, each on one popular plugin, and one on Bevy alone. The first argument names the game, and a second
//! argument `bug` plants the one fault that `expected.txt` lists for it.

mod asset_loader;
mod avian_2d;
mod avian_3d;
mod egui;
mod enhanced_input;
mod ldtk;
mod leafwing;
mod mine;
mod rapier;
mod tilemap;

use bevy::{prelude::*, window::WindowResolution};

fn main() -> AppExit {
    let mut arguments = std::env::args().skip(1);
    let build: fn(&mut App, bool) = match arguments.next().as_deref() {
        Some("asset_loader") => asset_loader::build,
        Some("avian_2d") => avian_2d::build,
        Some("avian_3d") => avian_3d::build,
        Some("egui") => egui::build,
        Some("enhanced_input") => enhanced_input::build,
        Some("ldtk") => ldtk::build,
        Some("leafwing") => leafwing::build,
        Some("mine") => mine::build,
        Some("rapier") => rapier::build,
        Some("tilemap") => tilemap::build,
        _ => return usage(),
    };
    let has_bug = match arguments.next().as_deref() {
        None => false,
        Some("bug") => true,
        Some(_) => return usage(),
    };

    let window = Window { title: "Plugin game".into(), resolution: WindowResolution::new(480, 270), ..default() };
    let plugins = DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() });
    let plugins = plugins.set(ImagePlugin::default_nearest());
    let mut app = App::new();
    app.add_plugins(tickscope_bevy::wrap(plugins)).add_systems(Update, quit_on_escape);
    build(&mut app, has_bug);
    app.run()
}

fn usage() -> AppExit {
    eprintln!("Give the name of a game in expected.txt, and then `bug` to plant its fault.");
    AppExit::from_code(2)
}

fn quit_on_escape(keys: Res<ButtonInput<KeyCode>>, mut exit: MessageWriter<AppExit>) {
    if keys.just_pressed(KeyCode::Escape) {
        exit.write(AppExit::Success);
    }
}

/// Returns 1 while D is held, -1 while A is held, and 0 for both or neither.
fn direction(keys: &ButtonInput<KeyCode>) -> f32 {
    f32::from(keys.pressed(KeyCode::KeyD)) - f32::from(keys.pressed(KeyCode::KeyA))
}
