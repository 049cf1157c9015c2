//! This file carries out the command in the environment variable `TICKSCOPE`. That is how a game with its own `main`
//! and its own arguments, such as a Bevy game, is recorded and checked.

use std::path::{Path, PathBuf};

use clap::Parser;

use super::arguments::FileCommand;
use super::exit::{BAD_INPUT, Stop};
use super::overwrite::OverwriteArguments;
use super::{GameFiles, fail, output, status};
use crate::error::Error;
use crate::threads;

/// Records a game, and finds update-order and frame-rate bugs in it by replay.
///
/// Wherever a SCENE is asked for, give a recording. Without one, `check` lets the game play by itself, with no input.
#[derive(Parser)]
#[command(name = "TICKSCOPE", no_binary_name = true)]
#[command(mut_subcommand("check", |check| check.mut_arg("scenes", |scenes| scenes.required(false))))]
enum VariableCommand {
    /// Play as usual, and record. `tickscope attach` can show the game meanwhile
    Record {
        /// The recording to write
        out: PathBuf,
        #[command(flatten)]
        overwrite: OverwriteArguments,
    },
    #[command(flatten)]
    OnAFile(FileCommand),
    /// Replay a recording without a window, for `tickscope attach` to look at
    Edit {
        /// A recording
        recording: PathBuf,
    },
}

/// Carries out the command in `text`. For `record`, which the engine must do, it returns `Ok` with the file to write.
/// For any other it returns `Err` with the exit status, which is 0 on success.
pub fn command(text: &str, files: &GameFiles) -> Result<PathBuf, u8> {
    let unreadable = || fail(&Error::input(format!("TICKSCOPE has a quote that is not closed: {text}")));
    let words = shlex::split(text).ok_or_else(unreadable)?;
    let command = VariableCommand::try_parse_from(words).map_err(|error| {
        let _ = output::usage(&error);
        if error.use_stderr() { BAD_INPUT } else { 0 }
    })?;
    match command {
        VariableCommand::Record { out, overwrite } => {
            overwrite.only_type("record", &out, files.recording_type).map_err(|error| fail(&error))?;
            Ok(out)
        }
        VariableCommand::OnAFile(command) => Err(status(threads::on_large_stack(|| super::carry_out(&command, files)))),
        VariableCommand::Edit { recording } => Err(status(edit(&recording, files))),
    }
}

/// Serves a recording to `tickscope attach` until the process is ended. It returns only if it fails.
#[cfg(feature = "attach")]
fn edit(path: &Path, files: &GameFiles) -> Result<u8, Stop> {
    use crate::attach::{self, Server};
    use crate::engine::{History, Opened};
    use crate::limits;
    use crate::scene::Scene;

    let Opened { recording, world, .. } = files.open_with_warnings(Some(path))?;
    let history = History::with_journal(&world, recording.journal, limits::HISTORY_BYTES);
    // The editor lacks the game's types, so it is given only the scene's description.
    let scene = Scene { about: recording.start.about, ..Scene::new(&recording.start.kinds) };
    let _server = Server::for_a_recording(&attach::folder_of_user(), scene, history)?;
    output::say(format_args!("Run `tickscope attach {}` to look at the replay. Ctrl+C ends it.", std::process::id()));
    loop {
        std::thread::park();
    }
}

#[cfg(not(feature = "attach"))]
fn edit(_: &Path, _: &GameFiles) -> Result<u8, Stop> {
    Err(Error::input("this game was built without tickscope's feature `attach`, which the editor needs").into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file_type::FileType;

    #[test]
    fn record_replaces_only_a_recording_of_the_same_engine() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let files = GameFiles { open: &|_| unreachable!(), recording_type: FileType::BevyRecording };
        let record = |flags: &[&str]| {
            let words = ["record", file.path().to_str().unwrap()].into_iter().chain(flags.iter().copied());
            command(&shlex::try_join(words).unwrap(), &files).map(drop)
        };
        for (text, outcome) in [
            ("", Ok(())),
            ("BevyRecording(version:1,seed:7)\n", Ok(())),
            ("Recording(version: 2)\nScene()\nEnd\n", Err(BAD_INPUT)),
            ("// Reads a BevyRecording.\nfn main() {}", Err(BAD_INPUT)),
        ] {
            std::fs::write(&file, text).unwrap();
            assert_eq!((record(&[]), record(&["--force"])), (outcome, Ok(())), "{text}");
        }
    }
}
