//! Replaces `listening.rs` in a build without the feature `attach`. It has the methods that `Game` calls, so that
//! `Game` needs no conditional code, but no editor can ever attach.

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
    /// Whether the next frame may run. With no editor to pause the game, that is always true.
    pub(super) fn poll_editor(&mut self) -> bool {
        self.listener.is_none()
    }
}
