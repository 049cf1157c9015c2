//! The data that all the replays of one recording share, in the process that controls them: the recording itself, the
//! launcher that starts replay processes, and what any replay has learned, such as source locations and the first
//! divergence from the recording. Every `GameCopy` and `RunningReplay` holds the same `RecordedGame`.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use tickscope::engine_api::{Action, Art, ArtKey, Departure, Edit, Line, Name, Place, Result};

use super::launcher::{self, Launcher};
use crate::recording::{BevyRecording, ControlState, InputMessage};

#[derive(Default)]
pub struct RecordedGame {
    /// The recording. If the game is live, it is still growing.
    pub recording: Arc<RwLock<BevyRecording>>,
    /// The rate at which frames are added after the recorded ones.
    pub usual_fps: f64,
    /// The source location of each `Line` that a replay has reported.
    pub places: Mutex<FxHashMap<Line, Place>>,
    /// The images and meshes that replays have sent, or `None` for one that cannot be shown.
    pub art: Mutex<FxHashMap<ArtKey, Option<Arc<Art>>>>,
    /// The last frame whose checksums a replay has compared with the recording.
    pub last_verified: AtomicU64,
    /// The earliest divergence from the recording that any replay has found.
    pub departure: Mutex<Option<Departure>>,
    /// Whether a replay has turned out to be impossible to copy.
    pub has_refused_to_copy: AtomicBool,
    /// The schedules that have been seen to run, in running order, for the editor's list of systems.
    schedules: Mutex<Vec<SeenSchedule>>,
    launcher: OnceLock<Result<Launcher>>,
}

struct SeenSchedule {
    name: Name,
    /// The last frame that it was seen to run in.
    frame: u64,
    /// Whether it has been seen in more than one frame.
    recurs: bool,
}

impl RecordedGame {
    pub fn new(recording: Arc<RwLock<BevyRecording>>) -> Self {
        /// A game that has no recording yet is played at this rate.
        const DEFAULT_FPS: f64 = 60.0;
        let usual_fps =
            recording.read().median_dt().map_or(DEFAULT_FPS, |dt| (1.0 / dt.as_secs_f64()).round().max(1.0));
        Self { recording, usual_fps, ..Self::default() }
    }

    /// The Bevy input that an `Edit` stands for: a recorded message that it points to, or a press or release of a
    /// button.
    pub fn input_for(&self, edit: &Edit) -> Option<InputMessage> {
        let recording = self.recording.read();
        if let Edit::EngineEvent { frame, index, .. } = edit {
            return recording.frame(*frame)?.input.get(*index).cloned();
        }
        let (name, is_down) = match edit.action()? {
            Action::Press(name) => (name, true),
            Action::Release(name) => (name, false),
            Action::Axis(..) => return None,
        };
        // A recorded message is preferred, since it also has the key's text, or says which gamepad it is from.
        let control = Some((name.clone(), ControlState::Button(is_down)));
        let recorded = recording.all_input().find(|input| input.control() == control);
        recorded.cloned().or_else(|| InputMessage::of_button(name, is_down))
    }

    /// The buttons of a device, such as `keyboard`, for the bot that plays the game to press: those in the recording,
    /// and common ones.
    pub fn likely_buttons(&self, device: &str) -> Vec<Name> {
        /// Escape is left out, since it ends many games.
        const COMMON: &str = "keyboard.KeyW keyboard.KeyA keyboard.KeyS keyboard.KeyD keyboard.ArrowUp \
            keyboard.ArrowLeft keyboard.ArrowDown keyboard.ArrowRight keyboard.Space keyboard.Enter mouse.Left";
        let recording = self.recording.read();
        let controls = recording.all_input().filter_map(InputMessage::control);
        let pressed =
            controls.filter(|(name, state)| *state == ControlState::Button(true) && name != "keyboard.Escape");
        let all = pressed.map(|(name, _)| name).chain(COMMON.split_whitespace().map(Name::from));
        all.filter(|name| name.split('.').next() == Some(device)).collect()
    }

    /// Learns the order of schedules from `ran`, which is the schedule of each system that ran in `frame`. A new
    /// schedule is listed after the one that ran before it.
    pub fn note_schedules<'a>(&self, frame: u64, ran: impl Iterator<Item = &'a Name>) {
        let mut known = self.schedules.lock();
        let mut next_place = 0;
        // These two only run the others.
        for name in ran.filter(|name| !["Main", "FixedMain"].contains(&name.as_str())) {
            let place = known.iter().position(|seen| seen.name == *name).unwrap_or_else(|| {
                known.insert(next_place, SeenSchedule { name: name.clone(), frame, recurs: false });
                next_place
            });
            let seen = &mut known[place];
            seen.recurs |= std::mem::replace(&mut seen.frame, frame) != frame;
            next_place = place + 1;
        }
    }

    /// The schedules to list at `frame`. One that ran only once, such as `Startup`, is listed only near that frame.
    pub fn schedules_near(&self, frame: u64) -> Vec<Name> {
        /// Two seconds at 60 fps, which is long enough to see it and to pause.
        const LISTED_FOR: u64 = 120;
        let known = self.schedules.lock();
        let listed = known.iter().filter(|seen| seen.recurs || (seen.frame..seen.frame + LISTED_FOR).contains(&frame));
        listed.map(|seen| seen.name.clone()).collect()
    }

    pub fn launcher(&self) -> Result<&Launcher> {
        let launcher = self.launcher.get_or_init(|| Launcher::new().map_err(|cause| launcher::cannot_replay(&cause)));
        launcher.as_ref().map_err(Clone::clone)
    }

    /// Notes that a replay has diverged from the recording, unless an earlier divergence is known. `what` says
    /// which write of `frame` is the first that is not the recorded one.
    pub fn note_departure(&self, frame: u64, what: &str) {
        let recording = self.recording.read();
        // Not every frame has checksums, so the divergence may lie anywhere since the last that has.
        let has_sums = |number: &u64| recording.frame(*number).is_some_and(|frame| !frame.sums.is_empty());
        let agreed = (1..frame).rfind(has_sums).unwrap_or(0);
        let when = if agreed + 1 == frame {
            format!("in frame {frame}")
        } else {
            format!("between frames {} and {frame}", agreed + 1)
        };
        let message = format!("the replay departs from the recording {when}, where {what}");
        let mut known = self.departure.lock();
        if known.as_ref().is_none_or(|known| frame < known.differs) {
            *known = Some(Departure { agreed, differs: frame, message });
        }
    }
}
