//! The run as it was played, kept so that any frame of it can be replayed.

use std::sync::{Mutex, PoisonError};

use super::{Case, Progress};
use crate::error::Error;
use crate::history::{Cues, Journal};
use crate::scene::{Edit, Scene};
use crate::sim::{Call, Flicks, Probe, World};

pub struct Baseline<'a> {
    pub scene: &'a Scene,
    pub journal: &'a Journal,
    pub threads: usize,
    pub progress: &'a Progress,
    pub first: u64,
    /// The last frame that ran.
    pub last: u64,
    pub failure: Option<Error>,
    /// The journal's edits by game time.
    pub cues: Cues,
    /// [`World::digest`] at some frames, and always at the last.
    pub digests: Vec<(u64, u64)>,
    /// The most that were alive at once.
    pub entities: usize,
    /// Each behind a lock only because a world is not `Sync`.
    keyframes: Vec<(u64, Mutex<World>)>,
}

/// A frame's calls, with the worlds on either side. `after` has the drawing, and none of the edits that follow.
pub struct Traced {
    pub before: World,
    pub after: World,
    pub calls: Vec<Call>,
    pub real_dt: Flicks,
}

impl Traced {
    /// `None` if the frame fails.
    pub fn run(before: World, real_dt: Flicks) -> Option<Self> {
        let (mut after, mut probe) = (before.clone(), Probe::recording());
        after.set_drawing(true);
        after.step_probed(real_dt, &mut probe).ok()?;
        Some(Self { before, after, calls: probe.calls, real_dt })
    }

    /// The same frame, with `edits` made first.
    pub fn with(&self, edits: &[Edit]) -> Option<Self> {
        let mut before = self.before.clone();
        edits.iter().try_for_each(|edit| edit.apply(&mut before)).ok()?;
        Self::run(before, self.real_dt)
    }

    pub fn frame(&self) -> u64 {
        self.after.frame()
    }

    /// The world just before the call with this index.
    pub fn stopped_at(&self, index: usize) -> Option<World> {
        let mut world = self.before.clone();
        world.step_probed(self.real_dt, &mut Probe::default().stopping_at(index)).ok()?;
        Some(world)
    }

    /// This frame's counterpart of a call from another replay of it.
    pub fn counterpart(&self, call: &Call) -> Option<&Call> {
        let same =
            |own: &&Call| own.actor().id == call.actor().id && own.hook() == call.hook() && own.step() == call.step();
        self.calls.iter().find(same)
    }
}

impl<'a> Baseline<'a> {
    pub fn run(case: &'a Case, threads: usize, progress: &'a Progress) -> Self {
        const KEYFRAME_BYTES: usize = 256 << 20;
        const MOST_KEYFRAMES: usize = 2000;
        /// States hashed in one run, past which only some frames are.
        const HASHED: usize = 500_000;
        let (mut world, first) = (case.start.clone(), case.start.frame());
        let frames = case.last.saturating_sub(first) as usize;
        let mut baseline = Self {
            scene: &case.scene,
            journal: &case.journal,
            threads,
            progress,
            first,
            last: first,
            failure: None,
            cues: Cues::default(),
            digests: Vec::new(),
            entities: world.entity_count(),
            keyframes: vec![(first, Mutex::new(world.clone()))],
        };
        let (mut next_keyframe, mut next_digest) = (0, 0);
        for nth in 0..frames {
            match case.journal.replay(&mut world, None) {
                Ok(true) if !progress.is_cancelled() => baseline.last = world.frame(),
                Ok(_) => break,
                Err(error) => {
                    baseline.failure = Some(error);
                    break;
                }
            }
            baseline.cues.note(&case.journal, &world);
            baseline.entities = baseline.entities.max(world.entity_count());
            if nth >= next_keyframe {
                let affordable = (KEYFRAME_BYTES / world.bytes_beyond(None)).clamp(1, MOST_KEYFRAMES);
                next_keyframe = nth + frames.div_ceil(affordable).max(3);
                baseline.keyframes.push((world.frame(), Mutex::new(world.clone())));
            }
            if nth >= next_digest || nth + 1 == frames {
                next_digest = nth + (frames * world.entity_count()).div_ceil(HASHED).min(frames.div_ceil(20));
                baseline.digests.push((world.frame(), world.digest()));
            }
            progress.advance(50, nth, frames);
        }
        baseline
    }

    pub fn frames(&self) -> usize {
        (self.last - self.first) as usize
    }

    /// The world at `frame`.
    pub fn world(&self, frame: u64) -> World {
        let (_, keyframe) = &self.keyframes[self.keyframes.partition_point(|(own, _)| *own <= frame).max(1) - 1];
        let mut world = keyframe.lock().unwrap_or_else(PoisonError::into_inner).clone();
        while world.frame() < frame.min(self.last) && self.journal.replay(&mut world, None) == Ok(true) {}
        world
    }

    /// `None` for a frame that did not run, or once the check is cancelled.
    pub fn trace(&self, frame: u64) -> Option<Traced> {
        let ran = (self.first + 1..=self.last).contains(&frame) && !self.progress.is_cancelled();
        Traced::run(ran.then(|| self.world(frame - 1))?, self.journal.real_dt(frame)?)
    }

    /// Whether `edits` can be written into the scene.
    pub fn can_write(&self, edits: &[Edit]) -> bool {
        let mut scene = self.scene.clone();
        edits.iter().all(|edit| edit.apply_to_scene(&mut scene))
    }
}
