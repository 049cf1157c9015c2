//! `check` finds bugs by replaying frames many times with small changes. This plays those frames once as they were
//! recorded, which gives the *baseline*. It keeps copies of the world (*keyframes*) so that replays can start at any
//! frame, and gathers what they need, such as how many entities each *kind* (type) has. `engine.rs` creates it, and
//! `subject.rs` presents it to `check`.
//!
//! The *journal* holds each frame's dt, and the input and other *edits* between frames. A *patch* is a proposed fix, as
//! edits. A game of *plain functions* comes from `tickscope::watch`; only it has a `plain()` and a `program()`, and its
//! *objects* are the parts of its one state that are shown as entities.

use std::sync::{Arc, OnceLock};

use super::keyframes::CheckKeyframes;
use super::skipped_fields::SkippedFields;
use super::source::Sources;
use crate::check::Progress;
use crate::engine::{Abilities, Case, Engine, Journal, Sampling};
use crate::error::Result;
use crate::explore::edits_of;
use crate::scene::{Edit, Scene};
use crate::sim::{Catalog, Clock, ListChangers, PlainGame, TraceFilter, World, flicks, period};
use crate::subject::{Focus, Patch, Play};
use crate::value::EntityId;

/// The frames that are being checked, and what was learned by playing them once.
pub struct Baseline<'a> {
    pub scene: &'a Scene,
    pub journal: &'a Journal,
    /// How the replay diverges from the recording, if it does.
    pub departure: Option<&'a str>,
    /// The facts that `check` reads: the range of frames, their times, the kinds' populations and any failure.
    pub play: Play,
    /// The kinds, as they were at the end of the play.
    pub catalog: Arc<Catalog>,
    /// Whether any edit in the journal is more than input.
    pub has_state_edits: bool,
    /// The large fields that seldom change, which traces skip.
    pub skipped_fields: SkippedFields,
    /// For each kind, a frame and a member that was alive then. `None` if no member was seen.
    pub examples: Vec<Option<(u64, EntityId)>>,
    /// The most memory that a copy of the world takes.
    pub bytes: usize,
    /// In a game of plain functions, the mean bytes that a frame must search to keep track of the objects.
    pub object_bytes: usize,
    /// Which of its functions change which lists, so that replays need search only after those.
    list_changers: ListChangers,
    pub abilities: Abilities,
    /// In a game of plain functions, how each field of the input is resampled at another frame rate.
    pub sampling: Option<Arc<Sampling>>,
    /// The source files of such a game, once a report needs them.
    pub sources: OnceLock<Sources>,
    keyframes: CheckKeyframes,
}

impl<'a> Baseline<'a> {
    /// Plays the frames of `case` from the world `start`. It stops early if the game fails or the check is cancelled.
    pub fn run(start: &World, case: &'a Case, progress: &Progress) -> Self {
        /// The frames between two counts of each kind's members. Counting looks at every task, so it is not done in
        /// each.
        const CENSUS_STRIDE: usize = 4;
        /// How many times the size of a world is measured, unless it grows fast. Measuring serializes some states.
        const MEASUREMENTS: usize = 4;
        /// About how much of a check's time this first play takes, for the progress bar.
        const SHARE_OF_PROGRESS: f64 = 0.05;
        let mut world = start.clone();
        let first = start.frame();
        let frames = case.last.saturating_sub(first) as usize;
        let mut baseline = Self {
            scene: &case.scene,
            journal: &case.journal,
            departure: case.departure.as_deref(),
            play: Play { first, began: world.time(), clocks: vec![0], ..Play::default() },
            catalog: world.catalog().clone(),
            has_state_edits: false,
            skipped_fields: SkippedFields::default(),
            examples: Vec::new(),
            bytes: world.bytes_beyond(None),
            object_bytes: 0,
            list_changers: ListChangers::default(),
            abilities: start.abilities(),
            sampling: start.sampling(&case.journal),
            sources: OnceLock::new(),
            keyframes: CheckKeyframes::new(frames as u64, &world),
        };
        baseline.count_members(&world);
        let mut count_when_measured = world.entity_count();
        for nth in 1..=frames {
            let dt = world.clock().clamp(case.journal.real_dt(world.frame() + 1).unwrap_or(0));
            let time = world.time();
            match case.journal.replay(&mut world, None) {
                Ok(true) if !progress.is_cancelled() => baseline.play.add_frame(dt, world.time() > time),
                Ok(_) => break,
                Err(error) => {
                    baseline.play.failure = Some(error);
                    break;
                }
            }
            baseline.has_state_edits |= case.journal.edits(world.frame()).iter().any(|edit| !edit.is_input());
            if nth % CENSUS_STRIDE == 0 {
                baseline.count_members(&world);
                baseline.object_bytes += world.plain().map_or(0, PlainGame::bytes_per_frame);
            }
            if nth % frames.div_ceil(MEASUREMENTS) == 0 || world.entity_count() > 2 * count_when_measured {
                baseline.bytes = baseline.bytes.max(world.bytes_beyond(None));
                count_when_measured = world.entity_count();
            }
            baseline.keyframes.offer(&world, baseline.bytes);
            progress.advance(SHARE_OF_PROGRESS / frames as f64);
        }
        baseline.object_bytes /= (baseline.play.frames() / CENSUS_STRIDE).max(1);
        baseline.list_changers = world.plain().map(PlainGame::list_changers).unwrap_or_default();
        baseline.catalog = world.catalog().clone();
        let clock = start.clock();
        baseline.play.period = baseline.play.median_frame().unwrap_or(period(clock.fps));
        baseline.play.fixed_step = period(clock.fixed_hz);
        baseline.play.longest_frame = clock.max_dt.map(flicks);
        // A game of plain functions may clamp dt before we see it, so frames beyond the usual clamp are not tried.
        baseline.play.longest_to_try = start.plain().and(Clock::default().max_dt).map(flicks);
        baseline.skipped_fields = SkippedFields::of(&baseline.play, &baseline.examples, |frame| baseline.world(frame));
        baseline.skipped_fields.skip_generators(start);
        baseline
    }

    /// Updates each kind's highest population, and notes an example member for kinds that have none yet.
    fn count_members(&mut self, world: &World) {
        let kinds = world.catalog().kinds();
        self.play.populations.extend(kinds[self.examples.len()..].iter().map(|kind| (kind.name.clone(), 0)));
        self.examples.resize(kinds.len(), None);
        for (kind, (count, member)) in world.census().into_iter().enumerate() {
            self.play.populations[kind].1 = self.play.populations[kind].1.max(count);
            self.examples[kind] = self.examples[kind].or(member.map(|id| (world.frame(), id)));
        }
    }

    pub fn is_plain_functions(&self) -> bool {
        self.catalog.program().is_some()
    }

    /// How many frames [`Self::world`] replays from a keyframe to reach `frame`, as the check's budget counts them.
    pub fn distance_to(&self, frame: u64) -> u64 {
        self.keyframes.planned.distance_to(frame.min(self.play.last()))
    }

    /// The world at `frame`.
    pub fn world(&self, frame: u64) -> World {
        let mut world = self.keyframes.kept.copy_for(frame);
        world.learn_who_changes_lists(&self.list_changers);
        while world.frame() < frame.min(self.play.last()) && self.journal.replay(&mut world, None) == Ok(true) {}
        world
    }

    /// The world at `frame`, with a proposed fix applied.
    pub fn patched_world(&self, frame: u64, patch: Option<&Patch>) -> Result<World> {
        let mut world = self.world(frame);
        patch.into_iter().flat_map(edits_of).try_for_each(|edit| edit.apply(&mut world))?;
        Ok(world)
    }

    /// Converts the focus of `check`, which says which entities to watch, into the loop's filter for tracing. One
    /// entity in 2^n is sampled by a mask of n bits on its id.
    pub fn trace_filter(&self, focus: &Focus) -> Arc<TraceFilter> {
        let kinds = || self.play.populations.iter().map(|(kind, _)| kind);
        let mask = |kind| focus.one_in.iter().find(|(name, _)| name == kind).map_or(0, |(_, one_in)| one_in - 1);
        Arc::new(TraceFilter {
            masks: kinds().map(mask).collect(),
            also: focus.also.iter().map(|id| id.key).collect(),
            omitted: kinds().map(|kind| focus.bystanders.contains(kind)).collect(),
            skipped_fields: self.skipped_fields.names.clone(),
        })
    }

    /// Packs edits as a proposed fix. `sentence`, the advice, is kept only if the edits can be written into the scene.
    pub fn patch(&self, edits: &[Edit], sentence: String, size: usize) -> Patch {
        let mut scene = self.scene.clone();
        // A game of plain functions has no scene file, so its advice is reworded. That for `fixed_hz` fits as it is.
        let sentence = match self.catalog.program() {
            Some(program) if !matches!(edits, [Edit::SetClock(clock)] if clock.fixed_hz != program.clock.fixed_hz) => {
                super::plain_advice::sentence(program, self.world(self.play.first), edits)
            }
            _ => edits.iter().all(|edit| edit.apply_to_scene(&mut scene)).then_some(sentence),
        };
        Patch { edits: edits.iter().filter_map(|edit| crate::value::to_value(edit).ok()).collect(), sentence, size }
    }
}
