//! Replaces `playing.rs` in a build without the feature `cli`, which cannot show a recording in the game's window.

use super::Game;
use crate::error::{Error, Result};

impl Game {
    /// Refuses `TICKSCOPE="play FILE"`. Playing on would look as if the recording were being shown, and might replace
    /// it.
    pub(super) fn or_playback(self) -> Result<Self> {
        if std::env::var("TICKSCOPE").is_ok_and(|command| command.starts_with("play ")) {
            return Err(Error::input("`play` needs tickscope's feature `cli`, which this game was built without"));
        }
        Ok(self)
    }
}
