//! Finds update-order and frame-rate bugs in a Bevy game, by replay. Change one line:
//!
//! ```no_run
//! # use bevy_app::{App, NoopPluginGroup as DefaultPlugins};
//! App::new().add_plugins(tickscope_bevy::wrap(DefaultPlugins)).run();
//! ```
//!
//! Then play with `TICKSCOPE="record run.ron"`, and get the report with `TICKSCOPE="check run.ron"`. The manual is
//! `docs/bevy.md`.

// Each module uses only those above it.
mod names;

mod recording;

mod inside;

mod protocol;

mod replaying;

mod hosts;

use bevy_app::{PluginGroup, PluginGroupBuilder};
use tickscope::seam;

/// Gives `group` back as it is, unless the variable `TICKSCOPE` holds a command.
///
/// With `record FILE`, the game plays as usual and is recorded. With `check`, `run`, `trace`, `why` or `edit`, this
/// function starts copies of the program that have no window, does its work on those, and ends the process.
///
/// Configure the group first, as in `wrap(DefaultPlugins.set(..))`.
pub fn wrap(group: impl PluginGroup) -> PluginGroupBuilder {
    let group = group.build();
    let Some(command) = std::env::var_os("TICKSCOPE").filter(|command| !command.is_empty()) else { return group };
    if let Some(ticket) = protocol::Ticket::of_this_process() {
        return hosts::serve(group, ticket);
    }
    let fail = |error: seam::Error| seam::fail(&error);
    let unreadable =
        || seam::bad_input(format!("TICKSCOPE has a quote that is not closed: {}", command.display()), None);
    let outcome = (shlex::split(&command.to_string_lossy()).ok_or_else(unreadable).map_err(fail))
        .and_then(|words| seam::command(&words, &replaying::open))
        .and_then(|out| hosts::record(group, &out).map_err(fail));
    outcome.unwrap_or_else(|status| std::process::exit(status.into()))
}
