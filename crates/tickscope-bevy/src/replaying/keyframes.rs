//! Processes that stand still at some frames of the recording, to be copied. Where none can be, each replay is a new
//! process that plays from the first frame.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tickscope::seam::{Error, Result, Timing};

use super::game::Game;
use super::process::Process;

/// Each holds the pages that the game has written since the last, some megabytes.
const MOST_KEPT: usize = 96;
/// One frame is often asked for many times in a row.
const MOST_RECENT: usize = 24;

type Keyframe = (u64, Arc<Mutex<Process>>);

/// The replay that goes furthest. It is compared with the recording, and leaves the keyframes behind.
pub struct Pioneer {
    pub process: Process,
    /// Of each frame that it has run.
    pub timings: Vec<Timing>,
    /// The most systems that ran in one of those, and the most entities.
    pub largest: [u64; 2],
    pub failure: Option<Error>,
    stride: u64,
}

pub struct Keyframes {
    game: Arc<Game>,
    first: u64,
    kept: Mutex<Vec<Keyframe>>,
    recent: Mutex<VecDeque<Keyframe>>,
    pub pioneer: Mutex<Pioneer>,
}

impl Keyframes {
    pub fn new(process: Process) -> Self {
        let (game, first) = (process.game.clone(), process.frame);
        let pioneer = Mutex::new(Pioneer { process, timings: Vec::new(), largest: [0; 2], failure: None, stride: 2 });
        let keyframes = Self { game, first, kept: Mutex::default(), recent: Mutex::default(), pioneer };
        keyframes.keep(&mut keyframes.pioneer.lock());
        keyframes
    }

    fn keep(&self, pioneer: &mut Pioneer) {
        // Its copies then have only to tell what has changed.
        pioneer.process.states();
        let Some(copy) = pioneer.process.copy() else { return };
        self.kept.lock().push((copy.frame, Arc::new(Mutex::new(copy))));
    }

    /// Has the pioneer play up to `last`, or to a failure.
    pub fn explore(&self, last: u64) {
        let (pioneer, last) = (&mut *self.pioneer.lock(), last.min(self.game.recording.read().last()));
        while last.saturating_sub(self.first) / pioneer.stride > MOST_KEPT as u64 {
            pioneer.stride *= 2;
        }
        self.kept.lock().retain(|(frame, _)| (frame - self.first).is_multiple_of(pioneer.stride));
        while pioneer.process.frame < last && pioneer.failure.is_none() {
            let next = self.first + (pioneer.process.frame + 1 - self.first).next_multiple_of(pioneer.stride);
            let played = pioneer.process.play_to(next.min(last), true, |ran| {
                pioneer.timings.push(ran.timing);
                pioneer.largest =
                    [pioneer.largest[0].max(ran.systems_run.into()), pioneer.largest[1].max(ran.entities as u64)];
            });
            pioneer.failure = played.err();
            if pioneer.process.frame == next && pioneer.failure.is_none() {
                self.keep(pioneer);
            }
        }
    }

    /// How many frames lie between `frame` and the keyframe before it. `None` if there is none.
    pub fn distance_to(&self, frame: u64) -> Option<u64> {
        self.kept.lock().iter().rev().find_map(|(own, _)| frame.checked_sub(*own))
    }

    /// A new replay that stands after `frame`.
    pub fn start(&self, frame: u64) -> Result<Process> {
        /// Nearer than this, playing the frames again costs less than a second copy.
        const WORTH_KEEPING: u64 = 3;
        let nearest = {
            let (kept, recent) = (self.kept.lock(), self.recent.lock());
            kept.iter().chain(&*recent).filter(|(own, _)| *own <= frame).max_by_key(|(own, _)| *own).cloned()
        };
        let mut process =
            nearest.and_then(|(_, keyframe)| keyframe.lock().copy()).map_or_else(|| Process::start(&self.game), Ok)?;
        let is_far = frame >= process.frame + WORTH_KEEPING && self.distance_to(frame).is_some();
        process.play_to(frame, false, |_| ())?;
        if is_far && let Some(copy) = process.copy() {
            let mut recent = self.recent.lock();
            recent.push_front((process.frame, Arc::new(Mutex::new(process))));
            recent.truncate(MOST_RECENT);
            return Ok(copy);
        }
        Ok(process)
    }
}
