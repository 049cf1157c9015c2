//! Opens a recording (a game's start, and each frame's dt and input) for two commands: `play`, which shows it in the
//! game's own window, and `edit`, which has no window. Both run in the game's process, since only that has the game's
//! code, and listen on a socket, so that the editor can attach and choose the frame.

use std::path::Path;

use super::GameFiles;
use super::arguments::PlaybackArguments;
use crate::engine::Playback;
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::sim::flicks;

/// Opens a recording for the game's own window to show.
pub fn play(arguments: &PlaybackArguments, files: &GameFiles) -> Result<Playback> {
    let opened = files.open_with_warnings(Some(&arguments.recording))?;
    if !opened.is_recording {
        let file = arguments.recording.display();
        return Err(Error::input(format!("{file} is no recording, so it has nothing to play")));
    }
    let scene = opened.recording.start.clone();
    let playback = Playback::new(opened, arguments.fps, arguments.from.map_or(0, flicks))?;
    // The recording is worth seeing without an editor too.
    if cfg!(feature = "attach")
        && let Err(error) = serve(&playback, scene, "steer the replay")
    {
        crate::words::warn(&error);
    }
    Ok(playback)
}

/// Serves a recording to `tickscope attach` until the process is ended. It returns only if it fails.
pub fn edit(path: &Path, files: &GameFiles) -> Result<u8> {
    let opened = files.open_with_warnings(Some(path))?;
    let scene = opened.recording.start.clone();
    // It plays at the recording's own frame rate, from the start.
    serve(&Playback::new(opened, None, 0)?, scene, "look at the replay. Ctrl+C ends it")?;
    loop {
        std::thread::park();
    }
}

/// Listens for an editor for as long as the process lives. `purpose` ends the sentence that tells the user so.
#[cfg(feature = "attach")]
fn serve(playback: &Playback, start: Scene, purpose: &str) -> Result<()> {
    use crate::attach::{self, Server};

    // The editor lacks the game's types, so it is given only the scene's description.
    let scene = Scene { about: start.about, ..Scene::new(&start.kinds) };
    std::mem::forget(Server::for_a_recording(&attach::folder_of_user(), scene, playback.clone())?);
    super::output::say(format_args!("Run `tickscope attach {}` to {purpose}.", std::process::id()));
    Ok(())
}

#[cfg(not(feature = "attach"))]
fn serve(_: &Playback, _: Scene, _: &str) -> Result<()> {
    Err(Error::input("this game was built without tickscope's feature `attach`, which the editor needs"))
}
