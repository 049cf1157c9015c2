//! The run as it was played, kept so that any frame of it can be replayed.

use std::sync::{Arc, Mutex, PoisonError};

use super::bulk::Bulk;
use super::case::Case;
use crate::check::Progress;
use crate::error::Result;
use crate::history::Journal;
use crate::scene::{Edit, Scene};
use crate::sim::{Catalog, Clock, Flicks, Sieve, World, flicks, period};
use crate::subject::{Focus, Patch, Play};
use crate::value::{EntityId, from_value};

/// An edit of the journal, with the frame that it follows and the clock then.
pub struct Cue<'a> {
    pub frame: u64,
    pub clock: Flicks,
    pub edit: &'a Edit,
}

pub struct Baseline<'a> {
    pub scene: &'a Scene,
    pub journal: &'a Journal,
    pub departure: Option<&'a str>,
    pub play: Play,
    /// As the play left it.
    pub catalog: Arc<Catalog>,
    pub cues: Vec<Cue<'a>>,
    /// Whether any of them is more than input.
    pub edits_states: bool,
    pub bulk: Bulk,
    /// For each kind, a frame and a member that was alive then.
    pub examples: Vec<Option<(u64, EntityId)>>,
    /// The most memory that a copy of the world takes.
    pub bytes: usize,
    /// Each behind a lock only because a world is not `Sync`.
    keyframes: Vec<(u64, Mutex<World>)>,
}

impl<'a> Baseline<'a> {
    pub fn run(case: &'a Case, progress: &Progress) -> Self {
        const KEYFRAME_BYTES: usize = 160 << 20;
        const MOST_KEYFRAMES: usize = 2000;
        /// Counting looks at every task, so it is not done in every frame.
        const CENSUS_STRIDE: usize = 4;
        let (mut world, first) = (case.start.clone(), case.start.frame());
        let frames = case.last.saturating_sub(first) as usize;
        let mut baseline = Self {
            scene: &case.scene,
            journal: &case.journal,
            departure: case.departure.as_deref(),
            play: Play { first, began: world.time(), clocks: vec![0], ..Play::default() },
            catalog: world.catalog().clone(),
            cues: Vec::new(),
            edits_states: false,
            bulk: Bulk::default(),
            examples: Vec::new(),
            bytes: world.bytes_beyond(None),
            keyframes: vec![(first, Mutex::new(world.clone()))],
        };
        baseline.count(&world);
        let (mut stride, mut measured) = (1, world.entity_count());
        for nth in 1..=frames {
            let dt = world.clock().clamp(case.journal.real_dt(world.frame() + 1).unwrap_or(0));
            let time = world.time();
            match case.journal.replay(&mut world, None) {
                Ok(true) if !progress.is_cancelled() => baseline.play.clocks.push(baseline.play.length() + dt),
                Ok(_) => break,
                Err(error) => {
                    baseline.play.failure = Some(error);
                    break;
                }
            }
            let (frame, clock) = (world.frame(), baseline.play.length());
            match baseline.play.pauses.last_mut() {
                _ if dt == 0 || world.time() > time => {}
                Some([_, last]) if *last + 1 == frame => *last = frame,
                _ => baseline.play.pauses.push([frame; 2]),
            }
            baseline.cues.extend(case.journal.edits(frame).iter().map(|edit| Cue { frame, clock, edit }));
            if nth % CENSUS_STRIDE == 0 {
                baseline.count(&world);
            }
            // Measuring writes out some states, so it is done only now and then.
            if nth % frames.div_ceil(4) == 0 || world.entity_count() > 2 * measured {
                (baseline.bytes, measured) = (baseline.bytes.max(world.bytes_beyond(None)), world.entity_count());
            }
            while frames / stride > (KEYFRAME_BYTES / baseline.bytes).min(MOST_KEYFRAMES) {
                stride *= 2;
                baseline.keyframes.retain(|(frame, _)| ((frame - first) as usize).is_multiple_of(stride));
            }
            if nth % stride == 0 {
                baseline.keyframes.push((frame, Mutex::new(world.clone())));
            }
            progress.advance(0.05 / frames as f64);
        }
        baseline.edits_states = baseline.cues.iter().any(|cue| !cue.edit.is_input());
        baseline.catalog = world.catalog().clone();
        baseline.describe_pace(case.start.clock());
        baseline.bulk = Bulk::of(&baseline.play, &baseline.examples, |frame| baseline.world(frame));
        baseline
    }

    fn count(&mut self, world: &World) {
        let kinds = world.catalog().kinds();
        self.play.populations.extend(kinds[self.examples.len()..].iter().map(|kind| (kind.name.clone(), 0)));
        self.examples.resize(kinds.len(), None);
        for (kind, (count, one)) in world.census().into_iter().enumerate() {
            self.play.populations[kind].1 = self.play.populations[kind].1.max(count);
            self.examples[kind] = self.examples[kind].or(one.map(|id| (world.frame(), id)));
        }
    }

    fn describe_pace(&mut self, clock: Clock) {
        let mut dts: Vec<Flicks> = self.play.clocks.array_windows().map(|[a, b]| b - a).filter(|dt| *dt > 0).collect();
        dts.sort_unstable();
        self.play.period = dts.get(dts.len() / 2).copied().unwrap_or(period(clock.fps));
        (self.play.fixed_step, self.play.longest_frame) = (period(clock.fixed_hz), clock.max_dt.map(flicks));
    }

    /// How many frames [`Self::world`] must run.
    pub fn distance_to(&self, frame: u64) -> u64 {
        frame.min(self.play.last()).saturating_sub(self.keyframe(frame).0)
    }

    fn keyframe(&self, frame: u64) -> &(u64, Mutex<World>) {
        &self.keyframes[self.keyframes.partition_point(|(own, _)| *own <= frame).max(1) - 1]
    }

    /// The world at `frame`.
    pub fn world(&self, frame: u64) -> World {
        let mut world = self.keyframe(frame).1.lock().unwrap_or_else(PoisonError::into_inner).clone();
        while world.frame() < frame.min(self.play.last()) && self.journal.replay(&mut world, None) == Ok(true) {}
        world
    }

    pub fn patched_world(&self, frame: u64, patch: Option<&Patch>) -> Result<World> {
        let mut world = self.world(frame);
        patch.into_iter().flat_map(edits_of).try_for_each(|edit| edit.apply(&mut world))?;
        Ok(world)
    }

    pub fn sieve(&self, focus: &Focus) -> Arc<Sieve> {
        let kinds = || self.play.populations.iter().map(|(kind, _)| kind);
        let mask = |kind| focus.one_in.iter().find(|(own, _)| own == kind).map_or(0, |(_, one_in)| one_in - 1);
        Arc::new(Sieve {
            masks: kinds().map(mask).collect(),
            also: focus.also.iter().map(|id| id.key).collect(),
            omitted: kinds().map(|kind| focus.bystanders.contains(kind)).collect(),
            still: self.bulk.still.clone(),
        })
    }

    /// `sentence` is kept only if the edits can be written into the scene.
    pub fn patch(&self, edits: &[Edit], sentence: String, size: usize) -> Patch {
        let mut scene = self.scene.clone();
        let sentence = edits.iter().all(|edit| edit.apply_to_scene(&mut scene)).then_some(sentence);
        Patch { edits: edits.iter().filter_map(|edit| crate::value::to_value(edit).ok()).collect(), sentence, size }
    }
}

/// They apply to a running world and to its scene alike.
pub fn edits_of(patch: &Patch) -> Vec<Edit> {
    patch.edits.iter().filter_map(|edit| from_value(edit).ok()).collect()
}
