//! Replaces `api.rs` on the web, where there is no `TICKSCOPE` variable and no process to replay in. A game can keep
//! its calls to this crate: it just plays as usual, and nothing is recorded.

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
