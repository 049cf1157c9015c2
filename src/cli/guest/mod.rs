//! The command line of a game on another engine.

mod arguments;
mod naming;
mod replays;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Parser;

use super::exit::{BAD_INPUT, Stop};
use super::{check, output};
use crate::attach::Server;
use crate::error::{Error, Result};
use crate::file_sort::FileSort;
use crate::subject::{Flicks, Guest, SECOND, flicks};
use crate::{limits, played};
use arguments::{Check, Command};

/// What a guest is to replay.
#[doc(hidden)]
pub enum Reel<'a> {
    Recording(&'a Path),
    /// So many frames of this length, with no input.
    Idle(u64, Flicks),
}

type Open<'a> = &'a (dyn Fn(Reel) -> Result<Arc<dyn Guest>> + Sync);

/// Carries out a command. `record` is the engine's to do, so its file is returned; any other gives an exit status.
#[doc(hidden)]
pub fn command(words: &[String], open: Open) -> Result<PathBuf, u8> {
    let command = Command::try_parse_from(words).map_err(|error| {
        let _ = output::usage(&error);
        if error.use_stderr() { BAD_INPUT } else { 0 }
    })?;
    let recording = |path: &Path| open(Reel::Recording(path));
    let carry_out = || match &command {
        Command::Record { .. } => Ok(0),
        Command::Check(arguments) => check_all(arguments, open),
        Command::Run(play) => replays::run(&*recording(&play.scene)?, play).map(|()| 0),
        Command::Trace(trace) => replays::trace(&*recording(&trace.play.scene)?, trace).map(|()| 0),
        Command::Why(why) => replays::why(&*recording(&why.play.scene)?, why).map(|()| 0),
        Command::Edit { recording: path } => edit(recording(path)?),
    };
    match &command {
        Command::Record { out, overwrite } => {
            overwrite.only_sort("record", out, FileSort::BevyRecording).map_err(|error| fail(&error))?;
            Ok(out.clone())
        }
        _ => Err(super::status(crate::threads::on_large_stack(carry_out))),
    }
}

/// Reports an error, and returns the exit status for it.
pub fn fail(error: &Error) -> u8 {
    super::fail(error)
}

fn check_all(arguments: &Check, open: Open) -> Result<u8, Stop> {
    const IDLE_DT: Flicks = SECOND / 60;
    // It is asked first, since an engine may tie the threads of a check to one core each.
    let threads = played::all_cores();
    if arguments.recordings.is_empty() {
        let frames = (flicks(arguments.from.unwrap_or(0.0) + arguments.seconds.unwrap_or(5.0)) / IDLE_DT) as u64;
        if frames > limits::RECORDED_FRAMES {
            return Err(
                Error::input(format!("that is more than the limit of {} frames", limits::RECORDED_FRAMES)).into()
            );
        }
        // No time passes in the first frame.
        return check_one(&*open(Reel::Idle(frames + 1, IDLE_DT))?, Path::new(""), 0, (arguments, threads));
    }
    let mut worst = 0;
    for (nth, path) in arguments.recordings.iter().enumerate() {
        let guest = open(Reel::Recording(path)).map_err(Stop::from);
        worst = worst.max(super::status(guest.and_then(|guest| check_one(&*guest, path, nth, (arguments, threads)))));
    }
    Ok(worst)
}

/// The first frame by whose end so much real time has passed since `frame`.
fn frame_after(guest: &dyn Guest, mut frame: u64, mut time: Flicks) -> u64 {
    while let Some(dt) = guest.real_dt(frame + 1).filter(|_| time > 0) {
        (frame, time) = (frame + 1, time - dt);
    }
    frame
}

fn check_one(guest: &dyn Guest, path: &Path, nth: usize, (arguments, threads): (&Check, usize)) -> Result<u8, Stop> {
    let first = frame_after(guest, 0, arguments.from.map_or(0, flicks));
    let last = frame_after(guest, first, arguments.seconds.map_or(Flicks::MAX, flicks));
    let report = check::watched("checking", |progress| {
        crate::check::examine(&*guest.subject(first, last)?, &arguments.allow, threads, progress)
    })?;
    replays::warn_of_departure(guest);
    check::print(&report, path, (nth, arguments.recordings.len()), arguments.json)?;
    check::status(report)
}

fn edit(guest: Arc<dyn Guest>) -> Result<u8, Stop> {
    // A game that cannot start is told of here, and not only to an editor.
    guest.replay_from(0)?;
    let _server = Server::for_a_guest(guest)?;
    output::say(format_args!("Run `tickscope attach {}` to look at the replay. Ctrl+C ends it.", std::process::id()));
    loop {
        std::thread::park();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn record_replaces_only_a_recording_of_the_same_engine() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let record = |flags: &[&str]| {
            let words = ["record", file.path().to_str().unwrap()].into_iter().chain(flags.iter().copied());
            command(&words.map(String::from).collect::<Vec<_>>(), &|_| unreachable!()).map(drop)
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
