//! Loads the places of the coins, and then starts the game.

use bevy_app::prelude::*;
use bevy_asset::io::Reader;
use bevy_asset::prelude::*;
use bevy_asset::{AssetLoader, LoadContext};
use bevy_ecs::prelude::*;
use bevy_reflect::TypePath;
use bevy_state::prelude::*;

use crate::game::{Coins, Screen};

#[derive(Asset, TypePath)]
struct Level(Vec<f32>);

#[derive(Default, TypePath)]
struct LevelLoader;

impl AssetLoader for LevelLoader {
    type Asset = Level;
    type Settings = ();
    type Error = BevyError;

    async fn load(&self, reader: &mut dyn Reader, (): &(), _: &mut LoadContext<'_>) -> Result<Level> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(Level(str::from_utf8(&bytes)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?))
    }

    fn extensions(&self) -> &[&str] {
        &["level"]
    }
}

pub fn load(app: &mut App) {
    app.init_asset::<Level>().init_asset_loader::<LevelLoader>();
    app.add_systems(Update, start_once_loaded.run_if(in_state(Screen::Loading)));
}

fn start_once_loaded(
    mut commands: Commands,
    (server, levels): (Res<AssetServer>, Res<Assets<Level>>),
    mut handle: Local<Option<Handle<Level>>>,
    mut next: ResMut<NextState<Screen>>,
) {
    if let Some(level) = levels.get(&*handle.get_or_insert_with(|| server.load("first.level"))) {
        commands.insert_resource(Coins(level.0.clone()));
        next.set(Screen::Playing);
    }
}
