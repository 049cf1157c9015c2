//! Carries out the command in the environment variable `TICKSCOPE`, as in `TICKSCOPE="check run.ron" cargo run`. That
//! is how a game with its own `main` and its own arguments, such as a Bevy game, is recorded and checked. The doc
//! comments on `VariableCommand` are its help text.

use std::path::PathBuf;

use clap::Parser;

use super::arguments::{FileCommand, PlaybackArguments};
use super::overwrite::OverwriteArguments;
use super::{GameFiles, fail, output, playback, splitting, status};
use crate::engine::Playback;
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
    /// Replay a recording in the game's own window. `tickscope attach` steers it
    Play(PlaybackArguments),
    /// Replay a recording without a window, for `tickscope attach` to look at
    Edit {
        /// A recording
        recording: PathBuf,
    },
}

/// What the engine is to do with its window.
pub enum Launch {
    /// Play as usual, and write a recording to this file.
    Record(PathBuf),
    Play(Playback),
}

/// The text of the variable, unless it is unset or empty.
pub fn text() -> Option<String> {
    let text = std::env::var_os("TICKSCOPE")?.to_string_lossy().into_owned();
    Some(text).filter(|text| !text.trim().is_empty())
}

/// Whether `text` holds the command of this name.
pub fn is_command(text: &str, name: &str) -> bool {
    splitting::split(text).is_some_and(|words| words.first().is_some_and(|first| first == name))
}

/// Carries out the command in `text`. For `record` and `play`, which the engine must do, it returns `Ok`. For any other
/// it returns `Err` with the exit status, which is 0 on success.
pub fn command(text: &str, files: &GameFiles) -> Result<Launch, u8> {
    let unreadable = || fail(&Error::input(format!("TICKSCOPE has a quote that is not closed: {text}")));
    let words = splitting::split(text).ok_or_else(unreadable)?;
    let command = VariableCommand::try_parse_from(words).map_err(|error| output::usage(&error))?;
    match command {
        VariableCommand::Record { out, overwrite } => {
            overwrite.only_type("record", &out, files.recording_type).map_err(|error| fail(&error))?;
            Ok(Launch::Record(out))
        }
        VariableCommand::Play(arguments) => threads::on_large_stack(|| playback::play(&arguments, files))
            .map(Launch::Play)
            .map_err(|error| fail(&error)),
        VariableCommand::OnAFile(command) => Err(status(threads::on_large_stack(|| super::carry_out(&command, files)))),
        VariableCommand::Edit { recording } => Err(status(playback::edit(&recording, files).map_err(Into::into))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::exit::BAD_INPUT;
    use crate::file_type::FileType;

    #[test]
    fn record_replaces_only_a_recording_of_the_same_engine() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let files = GameFiles { open: &|_| unreachable!(), recording_type: FileType::BevyRecording };
        let record = |flags: &[&str]| {
            let words = ["record", file.path().to_str().unwrap()].into_iter().chain(flags.iter().copied());
            command(&splitting::join(words), &files).map(drop)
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
