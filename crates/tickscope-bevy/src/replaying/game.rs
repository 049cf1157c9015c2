//! What all the replays of one recording share.

use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use tickscope::seam::{Departure, Line, Name, Place, Result};

use super::launcher::{self, Launcher};
use crate::recording::Recording;

#[derive(Default)]
pub struct Game {
    pub recording: Arc<RwLock<Recording>>,
    /// Orders that are tried as if the game declared them. With any, it is meant to depart from its recording.
    pub declared: Vec<[Name; 2]>,
    pub places: Mutex<FxHashMap<Line, Place>>,
    pub departure: Mutex<Option<Departure>>,
    /// A live game that is never attached to needs none.
    launcher: OnceLock<Result<Launcher>>,
}

impl Game {
    pub fn new(recording: Arc<RwLock<Recording>>, declared: Vec<[Name; 2]>) -> Self {
        Self { recording, declared, ..Self::default() }
    }

    pub fn launcher(&self) -> Result<&Launcher> {
        self.launcher
            .get_or_init(|| Launcher::new().map_err(|cause| launcher::trouble(&cause)))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// `system` is the first in `frame` whose checksum is not the recorded one.
    pub fn note_departure(&self, frame: u64, system: Option<&Name>) {
        let recording = self.recording.read();
        let agreed = (1..frame).rfind(|own| recording.frame(*own).is_some_and(|own| !own.sums.is_empty())).unwrap_or(0);
        let when = if agreed + 1 == frame {
            format!("in frame {frame}")
        } else {
            format!("between frames {} and {frame}", agreed + 1)
        };
        let who =
            system.map_or("fewer systems run".into(), |system| format!("`{system}` is the first to do something else"));
        let chance = if cfg!(feature = "seeded-entropy") {
            ""
        } else {
            "draws random numbers without the feature `seeded-entropy`, "
        };
        let message = format!(
            "the replay departs from the recording {when}, where {who} (the code has changed, or it {chance}reads a clock, a file or a \
             thread, or goes by the order of a hash map)"
        );
        let mut known = self.departure.lock();
        if known.as_ref().is_none_or(|known| frame < known.frames[1]) {
            *known = Some(Departure { frames: [agreed, frame], message });
        }
    }
}
