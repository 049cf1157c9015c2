//! Hands the flight recorder's last minutes to an editor that attaches, so that it can rewind to before it came. If the
//! user changes the past there, the recorder takes that history back, and records on from it. `listening.rs` calls
//! this.
//!
//! A *history* is a journal of dts and input, with copies of the world (*keyframes*) from which the editor can replay
//! to any frame. A `Frozen` is a read-only copy of the world, and a `Simulation` is a world as the editor holds it.

use std::io::{self, Seek};
use std::time::Duration;

use super::Recorder;
use super::buffer::{Save, lock};
use crate::attach::GameHistory;
use crate::engine::{History, Journal, Simulation};
use crate::limits::HISTORY_BYTES;
use crate::scene::Scene;
use crate::sim::Frozen;

impl Recorder {
    /// The latest copy of the world.
    pub fn recent(&self) -> &Frozen {
        &self.recent
    }

    /// Starts the recorder over with the editor's history. `start` and `recent` are the first and the last keyframe of
    /// that, each from before its frame's edits.
    pub fn rewrite(&mut self, scene: &Scene, journal: Journal, start: Frozen, recent: Frozen) {
        let path = self.path.take();
        *self = Self { recent, can_update_recent: false, ..Self::starting(scene, journal, start, Duration::ZERO) };
        if let Some(path) = path {
            self.set_path(&path);
        }
    }

    /// Packs up what the recorder holds. The slow work of making a `History` from it is left to another thread.
    pub fn past(&self, scene: &Scene) -> GameHistory {
        let recent = self.recent.clone();
        let kinds = scene.kinds.clone();
        let buffer = lock(&self.buffer);
        let first_save = buffer.saves.front().filter(|save| save.frame < recent.frame()).cloned();
        let journal = buffer.journal.clone();
        let history = move || {
            let world = Simulation::new(recent.thaw());
            // The history begins at the oldest save, or at the latest copy if no earlier save can be read.
            let start = first_save.and_then(|save| Scene::parse(&text_of(&save).ok()?, &kinds).ok()?.start().ok());
            let mut history = match start {
                Some(start) => History::with_journal(&Simulation::new(start), journal, HISTORY_BYTES),
                None => History::with_journal(&world, journal.tail(world.frame()), HISTORY_BYTES),
            };
            history.add_keyframe(&world, history.first());
            Ok((world, history))
        };
        GameHistory { scene: scene.clone(), history: Box::new(history) }
    }
}

fn text_of(save: &Save) -> io::Result<String> {
    let mut text = lock(&save.text);
    text.rewind()?;
    io::read_to_string(&mut *text)
}
