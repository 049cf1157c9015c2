//! Replaces `listening.rs` in a build without the feature `attach`. The real module lets `tickscope attach` connect the
//! editor to a running game, to pause and rewind it. Here `Game::listen` does not exist, so the game always runs on.
//! The methods that `Game` calls remain, so that it needs no conditional code.

use super::Game;
use super::recorder::Recorder;
use crate::scene::Edit;
use crate::sim::{Action, Flicks, World};

/// This enum has no values, so none of its methods is ever called.
pub(super) enum Listener {}

impl Listener {
    pub fn parked(&self) -> Option<&World> {
        match *self {}
    }

    pub fn note_control(&mut self, _: &Action) -> bool {
        match *self {}
    }

    pub fn before_edit(&mut self, _: &mut World) {
        match *self {}
    }

    pub fn note_edit(&mut self, _: &Edit) -> bool {
        match *self {}
    }

    pub fn note_frame(&mut self, _: Option<&Recorder>, _: u64, _: Flicks, _: bool) {
        match *self {}
    }
}

impl Game {
    /// Whether the next frame may run. This is always true, since a `Listener` cannot exist.
    pub(super) fn poll_editor(&mut self) -> bool {
        self.listener.is_none()
    }
}
