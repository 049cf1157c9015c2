//! Coin Run with no window, played by a script. Its arguments are the bugs to plant.
//!
//! ```sh
//! TICKSCOPE="record run.ron" cargo run --example coin_run -- camera cloud
//! TICKSCOPE="check run.ron" cargo run --example coin_run -- camera cloud
//! ```

mod bugs;
mod game;
mod level;
mod saves;
mod threads;

use std::time::Duration;

use bevy_app::{App, AppExit, NoopPluginGroup, PluginGroupBuilder, TaskPoolPlugin};
use bevy_asset::AssetPlugin;
use bevy_ecs::entity::Entity;
use bevy_input::keyboard::{Key, KeyCode, KeyboardInput};
use bevy_input::{ButtonState, InputPlugin};
use bevy_state::app::StatesPlugin;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::TransformPlugin;

const FRAMES: u64 = 150;

/// The key, and the frames before which it goes down and comes up.
const SCRIPT: [(KeyCode, u64, u64); 4] =
    [(KeyCode::KeyD, 10, 130), (KeyCode::Space, 20, 24), (KeyCode::Space, 71, 74), (KeyCode::Space, 112, 118)];

fn main() -> AppExit {
    let file_path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/coin_run/assets").into();
    let plugins = PluginGroupBuilder::start::<NoopPluginGroup>()
        .add(TaskPoolPlugin::default())
        .add(TimePlugin)
        .add(TransformPlugin)
        .add(InputPlugin)
        .add(AssetPlugin { file_path, ..AssetPlugin::default() })
        .add(StatesPlugin);
    let mut app = App::new();
    if std::env::args().any(|argument| argument == "saves") {
        saves::load(&mut app);
    }
    app.add_plugins(tickscope_bevy::wrap(plugins))
        .add_plugins(game::CoinRun(std::env::args().skip(1).collect()))
        .set_runner(play)
        .run()
}

/// With the argument `live` it keeps real time, and does not end.
fn play(mut app: App) -> AppExit {
    let is_live = std::env::args().any(|argument| argument == "live");
    app.finish();
    app.cleanup();
    for frame in (1..).take_while(|frame| is_live || *frame <= FRAMES) {
        for (key_code, down, _) in SCRIPT.into_iter().filter(|(_, down, up)| [*down, *up].contains(&frame)) {
            let state = if frame == down { ButtonState::Pressed } else { ButtonState::Released };
            let (logical_key, window) = (Key::Dead(None), Entity::PLACEHOLDER);
            app.world_mut().write_message(KeyboardInput {
                key_code,
                logical_key,
                state,
                text: None,
                repeat: false,
                window,
            });
        }
        let dt = Duration::from_micros(16_000 + frame * 487 % 1400);
        if is_live {
            std::thread::sleep(dt);
        } else {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(dt));
        }
        app.update();
    }
    println!("The score is {}.", app.world().resource::<game::Score>().0);
    AppExit::Success
}
