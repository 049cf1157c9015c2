//! Carries out the command in the environment variable `TICKSCOPE`, such as `check run.ron`, for a game that is set up
//! by `tickscope::watch`. Only the game's own executable has its code, so the commands must run inside it.
//!
//! The game's `main` runs as usual up to `Watch::start`, which calls `obey`. `record` and `play` return to it with a
//! game, and the other commands end the process.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::cli::variable::{self, Launch};
use crate::cli::{self, GameFiles};
use crate::engine::{Journal, Opened, Recording};
use crate::error::Result;
use crate::file_type::FileType;
use crate::game::Game;
use crate::own_loop;
use crate::scene::Scene;
use crate::sim::World;

/// `path`, or `PATH.partial` if that is newer. The recorder keeps the partial file up to date during play, and writes
/// `path` only at the end. Many engines exit the process when their window closes, which skips that step.
fn latest(path: &Path) -> PathBuf {
    let partial = path.with_added_extension("partial");
    let written = |file: &Path| file.metadata().and_then(|metadata| metadata.modified()).ok();
    if written(&partial) <= written(path) {
        return path.into();
    }
    cli::output::note("note", format_args!("opening {}, which has the latest play", partial.display()));
    partial
}

/// Returns the game to play, which is recorded or shows a recording if the command says so. Any other command ends the
/// process.
pub fn obey(scene: &Scene, mut world: World) -> Result<Game> {
    let Some(command) = variable::text() else {
        return Ok(Game::from_parts(scene, world));
    };
    // The commands see the state's top-level fields and list items as entities, which this creates.
    world.show_objects()?;
    let start = Mutex::new(world.clone());
    // A command calls this to open its file. Without a file, it gets the game as it is before its first frame.
    let open = |path: Option<&Path>| {
        cli::hangs::start_watching();
        let Some(path) = path else {
            let world = start.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let recording =
                Recording { start: scene.with_state_of(&world)?, journal: Journal::new(0), checkpoints: Vec::new() };
            return Ok(Opened { recording, is_recording: false, world, damage: None, drops: None }.into_any_engine());
        };
        own_loop::open(&latest(path), &scene.kinds).map(Opened::into_any_engine)
    };
    let launch = variable::command(&command, &GameFiles { open: &open, recording_type: FileType::Recording });
    let mut game = Game::from_parts(scene, world);
    match launch.unwrap_or_else(|status| std::process::exit(status.into())) {
        Launch::Record(out) => {
            game.record(out);
            #[cfg(feature = "attach")]
            if let Err(error) = game.listen() {
                crate::words::warn(&error);
            }
        }
        Launch::Play(playback) => game.show_playback(playback)?,
    }
    Ok(game)
}
