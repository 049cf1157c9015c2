//! What the crate is on the web, where there is no command to obey and no process to replay in. The game's calls stay,
//! and do what they do in live play.

use bevy_app::{PluginGroup, PluginGroupBuilder};

/// Gives `group` back as it is.
pub fn wrap(group: impl PluginGroup) -> PluginGroupBuilder {
    group.build()
}

/// Runs `question`.
pub fn ask<T>(_name: &str, question: impl FnOnce() -> T) -> T {
    question()
}

/// Always false.
pub fn is_replay() -> bool {
    false
}
