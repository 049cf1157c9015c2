//! Hands the recorder's history to an attached editor, and takes back one that the editor has changed.

use std::io::{self, Seek};
use std::sync::PoisonError;
use std::time::Duration;

use super::Recorder;
use super::buffer::Save;
use crate::attach::Past;
use crate::engine::{History, Journal, Simulation};
use crate::limits::HISTORY_BYTES;
use crate::scene::Scene;
use crate::sim::Frozen;

impl Recorder {
    /// The latest copy of the world.
    pub fn recent(&self) -> &Frozen {
        &self.recent
    }

    /// Takes another history in place of its own. `start` and `recent` are from before their frames' edits.
    pub fn rewrite(&mut self, scene: &Scene, journal: Journal, start: Frozen, recent: Frozen) {
        let path = self.path.take();
        *self = Self { recent, follows: false, ..Self::starting(scene, journal, start, Duration::ZERO) };
        if let Some(path) = path {
            self.set_path(&path);
        }
    }

    /// All that is held, for another thread to make a history from.
    pub fn past(&self, scene: &Scene) -> Past {
        let (recent, kinds) = (self.recent.clone(), scene.kinds.clone());
        let held = self.buffer.lock();
        let first_save = held.saves.front().filter(|save| save.frame < recent.frame()).cloned();
        let journal = held.journal.clone();
        let history = move || {
            let world = Simulation::new(recent.thaw());
            let start = first_save.and_then(|save| Scene::parse(&text_of(&save).ok()?, &kinds).ok()?.start().ok());
            let mut history = match start {
                Some(start) => History::with_journal(&Simulation::new(start), journal, HISTORY_BYTES),
                None => History::with_journal(&world, journal.tail(world.frame()), HISTORY_BYTES),
            };
            history.add_keyframe(&world, history.first());
            Ok((world, history))
        };
        Past { scene: scene.clone(), history: Box::new(history) }
    }
}

fn text_of(save: &Save) -> io::Result<String> {
    let mut text = save.text.lock().unwrap_or_else(PoisonError::into_inner);
    text.rewind()?;
    io::read_to_string(&mut *text)
}
