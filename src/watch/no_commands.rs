//! Replaces `commands.rs` in a build without the feature `cli`, such as a shipped game. The real module carries out the
//! command in the environment variable `TICKSCOPE`, such as `record run.ron`, when a `tickscope::watch` game starts.

use crate::error::{Error, Result};
use crate::game::Game;
use crate::scene::Scene;
use crate::sim::World;

/// Starts the game, or fails if `TICKSCOPE` is set, since ignoring the command would look as if it had worked.
pub fn obey(scene: &Scene, world: World) -> Result<Game> {
    if std::env::var_os("TICKSCOPE").is_some_and(|command| !command.is_empty()) {
        return Err(Error::input("`TICKSCOPE` is set, but this game was built without tickscope's feature `cli`"));
    }
    Ok(Game::from_parts(scene, world))
}
