//! The functions that a game calls. `wrap` is the entry point: it reads the environment variable `TICKSCOPE`, and makes
//! this process the ordinary game, the game being recorded, a command such as `check`, or one of the windowless replays
//! that such a command starts.

use bevy_app::{PluginGroup, PluginGroupBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tickscope::cli::variable::{self, Launch};
use tickscope::cli::{self, GameFiles};
use tickscope::engine_api;

use crate::hosts::{self, startup};
use crate::{playing, protocol, replaying};

/// Gives `group` back as it is, unless the variable `TICKSCOPE` holds a command.
///
/// With `record FILE`, the game plays as usual and is recorded. With `check`, `run`, `trace`, `why`, `play` or `edit`,
/// this function starts copies of the program that have no window, does its work on those, and ends the process.
///
/// Configure the group first, as in `wrap(DefaultPlugins.set(..))`.
pub fn wrap(group: impl PluginGroup) -> PluginGroupBuilder {
    let group = group.build();
    startup::prepare();
    let Some(command) = variable::text() else { return group };
    if let Some(ticket) = protocol::ReplayTicket::of_this_process() {
        return hosts::serve(group, ticket);
    }
    let fail = |error: engine_api::Error| cli::fail(&error);
    // This thread is in the replay sandbox unless it records, so the command runs on one that may write files. `Ok` is
    // the plugin group to go on with. `Err` is the status to exit with, which is 0 if the command went well.
    let outcome = startup::unrestricted(move || {
        variable::command(
            &command,
            &GameFiles { open: &replaying::open, recording_type: engine_api::FileType::BevyRecording },
        )
    })
    .and_then(|launch| match launch {
        Launch::Record(out) => hosts::record(group, &out).map_err(fail),
        Launch::Play(playback) => Err(playing::show(&group, playback).map_or_else(fail, |()| 0)),
    });
    outcome.unwrap_or_else(|status| std::process::exit(status.into()))
}

/// Reads something from outside the game, in a way that replays: a save, a clock or a file of settings.
///
/// Live play runs `question`, and `record` keeps its answer. A replay gets that answer, and does not run it. It can be
/// called from a system, from a plugin, or from `main`. [`tickscope::ask`] has the details.
///
/// ```
/// let best: Option<String> = tickscope_bevy::ask("best score", || std::fs::read_to_string("best.txt").ok());
/// ```
///
/// # Panics
/// In a replay, if the recorded answer is not a `T`.
#[track_caller]
pub fn ask<T: Serialize + DeserializeOwned>(name: &str, question: impl FnOnce() -> T) -> T {
    startup::prepare();
    tickscope::ask(name, question)
}

/// Whether this code is being replayed, and not played live. [`tickscope::is_replay`] says when that matters.
pub fn is_replay() -> bool {
    startup::prepare();
    tickscope::is_replay() || protocol::ReplayTicket::of_this_process().is_some()
}
