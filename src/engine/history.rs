//! `History`, which lets a game be rewound. It holds a journal of each frame's dt and edits (input, and changes from
//! outside), and keyframes, which are occasional copies of the game. Any frame can be reached again by replaying from
//! the keyframe before it. The debugger rewinds with it, and the commands record and search with it.
//!
//! A *call* is one run of one entity's, task's or system's code. A `Probe` observes the calls of a replayed frame, and
//! can stop it early. A world's `FrameOutput` holds what it draws and logs, which is not part of its state.

use super::keyframes::{self, Keyframes, Thinning};
use super::{Abilities, Checkpoint, Journal, Recording, Simulation};
use crate::error::Result;
use crate::scene::{Edit, Scene};
use crate::sim::{Call, Flicks, LineStepper, Probe};

/// Everything needed to reach any held frame again.
///
/// The live world is kept by the caller. A world is *at frame n* once that frame has run and the edits made after it
/// have been applied. Clones share their keyframes.
#[derive(Clone)]
pub struct History {
    pub(super) journal: Journal,
    pub(super) keyframes: Keyframes,
    /// The estimated memory to stay within, in bytes.
    budget: usize,
    /// Whether the oldest frames are dropped when the budget is reached.
    forgets: bool,
    abilities: Abilities,
}

/// Copies `world` with drawing turned on. The copy shares the record of which call is running, so that the debugger's
/// watchdog notices if it hangs.
fn copy_to_look_at(world: &Simulation) -> Simulation {
    let mut copy = world.clone();
    copy.set_drawing(true);
    copy.output_mut().current_call.clone_from(&world.output().current_call);
    copy
}

impl History {
    /// Starts from `world`.
    pub fn new(world: &Simulation, budget: usize) -> Self {
        Self::with_journal(world, Journal::new(world.frame()), budget)
    }

    /// Starts from `world` with frames still to be replayed, as a recording has them.
    pub fn with_journal(world: &Simulation, journal: Journal, budget: usize) -> Self {
        Self { journal, keyframes: Keyframes::new(world), budget, forgets: true, abilities: world.abilities() }
    }

    /// Like `new`, but it keeps every frame: only keyframes are dropped to meet the budget.
    pub fn unforgetting(world: &Simulation, budget: usize) -> Self {
        Self { forgets: false, ..Self::new(world, budget) }
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn abilities(&self) -> Abilities {
        self.abilities
    }

    /// The earliest frame that can be reached.
    pub fn first(&self) -> u64 {
        self.journal.first()
    }

    pub fn last(&self) -> u64 {
        self.journal.last()
    }

    pub fn keyframes(&self) -> impl Iterator<Item = u64> {
        self.keyframes.frames()
    }

    /// The frame that a seek to `frame` replays from.
    pub fn keyframe_for(&self, frame: u64) -> u64 {
        self.keyframes.at_or_before(frame)
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    /// The estimated memory in use.
    pub fn bytes(&self) -> usize {
        self.journal.bytes() + self.keyframes.bytes()
    }

    /// Sets the memory budget and trims to it. `now` is the live world's frame, which is never forgotten.
    pub fn set_budget(&mut self, budget: usize, now: u64) {
        self.budget = budget;
        self.trim(now);
    }

    /// Records a frame that has just run after the last one.
    pub fn note_frame(&mut self, world: &Simulation, real_dt: Flicks) {
        self.journal.push(real_dt);
        self.keep_if_due(world);
    }

    /// Keeps `world` as a keyframe. It has just run one of the frames elsewhere, as an attached game does. `now` is the
    /// live world's frame.
    pub fn add_keyframe(&mut self, world: &Simulation, now: u64) {
        if self.keyframes.at_or_before(world.frame()) < world.frame() {
            self.keyframes.insert(world);
            self.trim(now);
        }
    }

    /// Returns a copy of the last keyframe at or before `frame`. The edits after its frame have not been applied to it.
    pub fn keyframe(&self, frame: u64) -> Simulation {
        self.keyframes.with(frame, Simulation::clone)
    }

    /// Records a frame after the last one without running it.
    pub fn extend(&mut self, real_dt: Flicks) {
        self.journal.push(real_dt);
    }

    /// Runs the recorded frame after the world's, and the edits after it. False if there is none.
    /// If it fails, the world is put back. `probe` must not stop the frame.
    pub fn replay(&mut self, world: &mut Simulation, probe: Option<&mut Probe>) -> Result<bool> {
        let Some(real_dt) = self.journal.real_dt(world.frame() + 1) else { return Ok(false) };
        let before = world.frame();
        let outcome = world.replay(real_dt, probe);
        self.end_frame(world, before, outcome).map(|()| true)
    }

    /// Plays the last frame live, for the first time; only its dt has been recorded. Whatever the game reads from
    /// clocks or files through `tickscope::ask` is recorded as edits before the frame, which are returned too.
    pub fn play(&mut self, world: &mut Simulation, probe: Option<&mut Probe>) -> (Vec<Edit>, Result<()>) {
        let before = world.frame();
        let Some(real_dt) = self.journal.real_dt(before + 1) else { return (Vec::new(), Ok(())) };
        let (answers, outcome) = world.play(real_dt, probe);
        let edits: Vec<Edit> = answers.into_iter().map(Edit::answer).collect();
        for edit in &edits {
            self.note_edit(before, edit.clone());
        }
        (edits, self.end_frame(world, before, outcome))
    }

    /// Finishes the frame after `before`: takes a keyframe if one is due, and applies the frame's edits. If the frame
    /// has failed, the world is put back to `before`.
    fn end_frame(&mut self, world: &mut Simulation, before: u64, outcome: Result<()>) -> Result<()> {
        if outcome.is_ok() {
            self.keep_if_due(world);
            self.journal.apply_edits(world);
        } else {
            // What the failed frame logged is the best clue to why it failed.
            let log = std::mem::take(&mut world.output_mut().log);
            // Code that is not deterministic may fail sooner this time; the world is then at a keyframe.
            if self.restore_and_replay(world, before).is_err() {
                self.restore_and_replay(world, self.keyframes.at_or_before(before))?;
            }
            world.output_mut().log = log;
        }
        outcome
    }

    /// Applies an edit to the live world and records it. Later frames stay, to be replayed with the edit in force.
    pub fn edit(&mut self, world: &mut Simulation, edit: Edit) -> Result<()> {
        world.apply(&edit)?;
        self.note_edit(world.frame(), edit);
        Ok(())
    }

    /// Records an edit that has been applied after `frame`.
    pub fn note_edit(&mut self, frame: u64, edit: Edit) {
        self.journal.add_edit(frame, edit);
        self.keyframes.drop_after(frame);
    }

    /// Takes back the last edit after `frame` that equals `edit`. The caller must then [`reload`](Self::reload).
    pub fn remove_edit(&mut self, frame: u64, edit: &Edit) -> bool {
        let removed = self.journal.remove_edit(frame, edit);
        if removed {
            self.keyframes.drop_after(frame);
        }
        removed
    }

    /// Forgets the frames after `frame`.
    pub fn truncate(&mut self, frame: u64) {
        self.journal.truncate(frame);
        self.keyframes.drop_after(frame);
    }

    /// Brings the live world to `frame`, or to the nearest frame that is held. Its `FrameOutput` is kept, and gets only
    /// the last frame's output. If a frame on the way fails, the world is left just before it.
    pub fn seek(&mut self, world: &mut Simulation, frame: u64) -> Result<()> {
        let frame = frame.clamp(self.first(), self.last());
        if world.frame() > frame || world.frame() < self.keyframes.at_or_before(frame) {
            self.restore(world, frame);
        }
        self.replay_to(world, frame)
    }

    /// Like `seek`, but it always starts from a keyframe, since the world may no longer match the history.
    pub fn reload(&mut self, world: &mut Simulation, frame: u64) -> Result<()> {
        let frame = frame.clamp(self.first(), self.last());
        self.restore(world, frame);
        self.replay_to(world, frame)
    }

    /// Replays forward to `frame`. The world's `FrameOutput` is set aside until the last frame, so only that one is
    /// drawn.
    fn replay_to(&mut self, world: &mut Simulation, frame: u64) -> Result<()> {
        if world.frame() + 1 < frame {
            let output = std::mem::take(world.output_mut());
            world.output_mut().current_call.clone_from(&output.current_call);
            let outcome = self.abilities.replaying(|| {
                while world.frame() + 1 < frame && self.replay(world, None)? {}
                Ok(())
            });
            *world.output_mut() = output;
            outcome?;
        }
        if world.frame() < frame {
            self.replay(world, None)?;
        }
        Ok(())
    }

    /// Puts the world at the last keyframe up to `frame`.
    fn restore(&self, world: &mut Simulation, frame: u64) {
        world.replace(self.keyframe(frame));
        self.journal.apply_edits(world);
    }

    fn restore_and_replay(&self, world: &mut Simulation, frame: u64) -> Result<()> {
        self.abilities.replaying(|| {
            self.restore(world, frame);
            self.journal.replay_to(world, frame)
        })
    }

    /// A new world at `frame`, or as near as is held.
    pub fn world_at(&self, frame: u64) -> Result<Simulation> {
        let frame = frame.clamp(self.first(), self.last());
        self.abilities.replaying(|| {
            let mut world = self.keyframe(frame);
            self.journal.start_and_replay_to(&mut world, frame)?;
            Ok(world)
        })
    }

    /// Replays the frame after `before` on a copy. Returns its calls, with their reads and writes, and whether it
    /// failed. Drawing is on, so that the reads of the drawing code are included.
    pub fn trace(&self, before: &Simulation) -> (Vec<Call>, Result<()>) {
        let mut world = copy_to_look_at(before);
        let mut probe = Probe::recording();
        let outcome = self.journal.replay_frame(&mut *world, Some(&mut probe)).map(drop);
        (probe.calls, outcome)
    }

    /// Returns a copy of the game part-way through the frame after `before`, once `calls` calls have been made. The
    /// copy can be inspected, but cannot run on.
    pub fn view_within(&self, before: &Simulation, calls: usize) -> Result<Simulation> {
        let mut world = copy_to_look_at(before);
        self.journal.replay_frame(&mut *world, Some(&mut Probe::default().stopping_at(calls)))?;
        world.abandon_frame();
        Ok(world)
    }

    /// Like `view_within`, but stopped before the `nth` script line of the next call, or after that call if it has
    /// fewer.
    pub fn view_at_line(&self, before: &Simulation, calls: usize, nth: usize) -> (Simulation, LineStepper) {
        let mut world = copy_to_look_at(before);
        let mut probe = Probe::default().stopping_at(calls + 1).stepping_lines(LineStepper::stopping_at(calls, nth));
        // A script is stopped at a line by making it fail, so the error is expected.
        let _ = self.journal.replay_frame(&mut *world, Some(&mut probe));
        world.abandon_frame();
        (world, probe.line_stepper.unwrap_or_default())
    }

    /// Makes a recording of all that is held. It has checkpoints (state hashes, by which a replay can tell that it
    /// still matches) at keyframes, and a last one of `live`.
    pub fn recording(&self, scene: &Scene, live: Option<&Simulation>) -> Result<Recording> {
        /// Hashing is slow, so a large world gets fewer checkpoints.
        const ENTITIES_HASHED: usize = 1_000_000;
        let start = self.keyframe(self.first());
        let frames: Vec<u64> = self.keyframes().skip(1).collect();
        let entities = live.unwrap_or(&start).entity_count();
        let stride = (frames.len() * entities).div_ceil(ENTITIES_HASHED).max(1);
        // A keyframe is taken before its frame's edits, so none of them counts as applied.
        let at_keyframe = |frame| self.keyframes.with(frame, |world| Checkpoint::of(&**world, 0));
        let kept = frames.into_iter().step_by(stride).map(at_keyframe);
        let last = live.map(|world| Checkpoint::of(&**world, self.journal.edits(world.frame()).len()));
        // A state that cannot be serialized gives no checkpoint, but the recording is still worth saving.
        let mut checkpoints: Vec<Checkpoint> = kept.chain(last).filter_map(Result::ok).flatten().collect();
        checkpoints.sort_by_key(|checkpoint| (checkpoint.frame, checkpoint.edits));
        checkpoints.dedup();
        Ok(Recording { start: start.as_scene(scene)?, journal: self.journal.clone(), checkpoints })
    }

    /// Takes a keyframe if one is due. The frame has just run, and its edits have not.
    #[inline]
    fn keep_if_due(&mut self, world: &Simulation) {
        if self.keyframes.is_due(world.frame()) && world.abilities().copies_quickly {
            self.keyframes.insert(world);
            self.journal.reserve(keyframes::STRIDE);
            self.trim(world.frame());
        }
    }

    /// Thins keyframes, and forgets the oldest frames only when that is not enough.
    fn trim(&mut self, now: u64) {
        // Starting at a quarter of the budget lets new keyframes reuse the memory of old ones. Touching fresh pages
        // costs more than cloning.
        while self.keyframes.bytes() > self.budget / 4 && self.keyframes.thin(now, Thinning::Light) {}
        while self.bytes() > self.budget {
            // Once the journal itself takes half of the budget, it is better to shorten it than to widen the gaps.
            if self.journal.bytes() < self.budget / 2 && self.keyframes.thin(now, Thinning::Heavy) {
                continue;
            }
            // Frames are forgotten by starting the history at its second keyframe, which must not lie after `now`.
            let second = self.keyframes().nth(1).filter(|second| self.forgets && *second <= now);
            match second {
                Some(second) => {
                    self.keyframes.drop_first();
                    self.journal.forget_before(second);
                }
                None if self.keyframes.thin(now, Thinning::Forced) => {}
                None => return,
            }
        }
    }
}
