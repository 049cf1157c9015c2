//! Replaces `playing.rs` in a build without the feature `cli`. The real module makes a game show a recording in its own
//! window when it is started with `TICKSCOPE="play FILE"`. Here that is an error.

use super::Game;
use crate::error::{Error, Result};

impl Game {
    /// Returns the game unchanged, or an error if `TICKSCOPE` asks for `play`. Live play would look as if the recording
    /// were being shown, and might overwrite it.
    pub(super) fn or_playback(self) -> Result<Self> {
        if std::env::var("TICKSCOPE").is_ok_and(|command| command.starts_with("play ")) {
            return Err(Error::input("`play` needs tickscope's feature `cli`, which this game was built without"));
        }
        Ok(self)
    }
}
