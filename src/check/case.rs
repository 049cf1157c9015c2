//! What a check is given, and how it is watched from another thread.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use crate::error::{Error, Result};
use crate::history::{Journal, Opened};
use crate::limits;
use crate::scene::Scene;
use crate::sim::{Pace, World, flicks};

/// A stretch of play to check.
#[derive(Clone)]
pub struct Case {
    /// Gives `allow` and the program's kinds, and tells which names a fix can be written against.
    pub scene: Scene,
    /// Where the stretch begins, with the edits that follow its frame applied.
    pub start: World,
    /// The dts and edits of the frames after `start`'s. It may hold earlier and later frames too.
    pub journal: Journal,
    /// The last frame to check.
    pub last: u64,
}

impl Case {
    /// `seconds` of a scene or a save, at its own rate.
    pub fn of_scene(scene: Scene, start: World, seconds: f64) -> Result<Self> {
        let (fps, first) = (start.clock().fps, start.frame());
        let frames = (seconds * fps).round() as u64;
        if frames > limits::RECORDED_FRAMES {
            return Err(Error::input(format!(
                "{seconds} seconds is more than the limit of {} frames",
                limits::RECORDED_FRAMES
            )));
        }
        let mut journal = Journal::new(first);
        (0..frames).for_each(|nth| journal.push(Pace::Fps(fps).dt(first + nth + 1, nth)));
        Ok(Self { scene, start, last: journal.last(), journal })
    }

    /// By default, all of a recording, or a few seconds of anything else.
    pub fn of_file(opened: Opened, seconds: Option<f64>) -> Result<Self> {
        let Opened { recording, is_recording, mut world, .. } = opened;
        if !is_recording {
            return Self::of_scene(recording.start, world, seconds.unwrap_or(super::SECONDS));
        }
        let journal = recording.journal;
        journal.apply_edits(&mut world);
        let (mut last, mut left) = (journal.first(), seconds.map_or(i64::MAX, flicks));
        while let Some(real_dt) = journal.real_dt(last + 1).filter(|_| left > 0) {
            (last, left) = (last + 1, left - real_dt);
        }
        Ok(Self { scene: recording.start, start: world, journal, last })
    }
}

#[derive(Debug, Default)]
pub struct Progress {
    thousandths: AtomicU32,
    cancelled: AtomicBool,
}

impl Progress {
    /// From 0 to 1.
    #[cfg(feature = "cli")]
    pub fn fraction(&self) -> f32 {
        self.thousandths.load(Ordering::Relaxed).min(1000) as f32 / 1000.0
    }

    /// Makes the check return soon, with a report that means nothing.
    #[cfg(feature = "editor")]
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Notes that item `nth` of `total` is done, in a part of the work that is worth `share` thousandths.
    pub(super) fn advance(&self, share: u32, nth: usize, total: usize) {
        let upto = |count: usize| (u64::from(share) * count as u64 / total.max(1) as u64) as u32;
        self.thousandths.fetch_add(upto(nth + 1) - upto(nth), Ordering::Relaxed);
    }
}
