//! Takes the place of `commands.rs` in a build without the feature `cli`, such as a shipped game.

use crate::error::{Error, Result};
use crate::game::Game;
use crate::scene::Scene;
use crate::sim::World;

/// Starts the game. A command cannot be carried out, and playing on would look as if it had been.
pub fn obey(scene: &Scene, world: World) -> Result<Game> {
    if std::env::var_os("TICKSCOPE").is_some_and(|command| !command.is_empty()) {
        return Err(Error::input("`TICKSCOPE` is set, but this game was built without tickscope's feature `cli`"));
    }
    Ok(Game::from_parts(scene, world))
}
