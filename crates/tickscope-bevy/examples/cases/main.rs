//! Small games with no window, for the tests. Each has one trait of real Bevy games, or one of their common bugs. The
//! arguments name those to put into one app, which a script then plays.

mod causes;
mod lags;
mod paces;
mod traits;

use std::time::Duration;

use bevy_app::{App, AppExit, NoopPluginGroup, PluginGroupBuilder, TaskPoolPlugin};
use bevy_ecs::prelude::*;
use bevy_input::keyboard::{Key, KeyCode, KeyboardInput};
use bevy_input::{ButtonState, InputPlugin};
use bevy_state::app::StatesPlugin;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::TransformPlugin;

const FRAMES: u64 = 100;

/// These stand in for Bevy's components of the same names, by which an entity counts as drawn or as a camera.
#[derive(Component)]
struct Sprite;
#[derive(Component)]
struct Camera;

fn key(key_code: KeyCode, state: ButtonState) -> KeyboardInput {
    KeyboardInput {
        key_code,
        logical_key: Key::Dead(None),
        state,
        text: None,
        repeat: false,
        window: Entity::PLACEHOLDER,
    }
}

fn main() -> AppExit {
    let plugins = PluginGroupBuilder::start::<NoopPluginGroup>()
        .add(TaskPoolPlugin::default())
        .add(TimePlugin)
        .add(TransformPlugin)
        .add(InputPlugin)
        .add(StatesPlugin)
        .add(traits::devices);
    let mut app = App::new();
    app.add_plugins(tickscope_bevy::wrap(plugins));
    for name in std::env::args().skip(1) {
        let cases = [traits::CASES, lags::CASES, paces::CASES, causes::CASES];
        let case = cases.into_iter().flatten().find(|(own, _)| *own == name);
        case.unwrap_or_else(|| panic!("there is no case `{name}`")).1(&mut app);
    }
    app.set_runner(play).run()
}

/// A case's name, and the function that adds it to the app.
type Case = (&'static str, fn(&mut App));

/// Holds D from frame 10 to 60.
fn play(mut app: App) -> AppExit {
    app.finish();
    app.cleanup();
    for frame in 1..=FRAMES {
        for (_, state) in
            [(10, ButtonState::Pressed), (60, ButtonState::Released)].into_iter().filter(|own| own.0 == frame)
        {
            app.world_mut().write_message(key(KeyCode::KeyD, state));
        }
        app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_micros(16_000 + frame * 487 % 1400)));
        app.update();
        if let Some(exit) = app.should_exit() {
            return exit;
        }
    }
    AppExit::Success
}
