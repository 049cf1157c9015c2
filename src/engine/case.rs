//! `Case`, a stretch of gameplay to check for bugs: a copy of the game to start from, and a journal of the dts and
//! edits (input, and changes from outside) that follow. `Case::examine` replays it with calls in another order and at
//! other frame rates, to find such bugs as a camera that lags a frame, or a gun that fires more slowly at 72 fps.
//!
//! The `check` command, the editor's background checks and the bot (which plays with random input) each build one, from
//! a scene (a level file), a save or a recording. Times are in `Flicks`, an integer unit.

use super::{Journal, Opened, Recording, Simulation, Verifier};
use crate::check::{Allow, BotPlay, ControlPosition, FindingKind, Progress, Report};
use crate::error::{Error, Result};
use crate::limits::RECORDED_FRAMES;
use crate::scene::{Edit, Scene};
use crate::sim::{Action, Flicks, flicks, guarded};
use crate::value::Name;

/// How long a scene is played for, unless asked otherwise.
const DEFAULT_SECONDS: f64 = 5.0;

/// A stretch of play to check.
#[derive(Clone)]
pub struct Case {
    /// The scene. It lists the findings (bugs) to silence, the game's entity and task types, and the names that a
    /// suggested fix may refer to.
    pub scene: Scene,
    /// Where the stretch begins, with the edits between its frame and the next applied.
    pub start: Simulation,
    /// The dts and edits of the frames after `start`'s. It may hold earlier and later frames too.
    pub journal: Journal,
    /// The last frame to check.
    pub last: u64,
    /// A message that says where the replay stops matching its recording, if it does.
    pub departure: Option<String>,
    /// Findings to silence besides those that the scene allows.
    pub more_allowed: Vec<Allow>,
}

/// The input action that puts the button or axis `name` in `position`.
pub fn action(name: &Name, position: ControlPosition) -> Action {
    match position {
        ControlPosition::Button(true) => Action::Press(name.clone()),
        ControlPosition::Button(false) => Action::Release(name.clone()),
        ControlPosition::Axis(value) => Action::Axis(name.clone(), value),
    }
}

impl Case {
    /// The frames of `journal` from `start` up to `last`.
    pub fn new(scene: Scene, start: Simulation, journal: Journal, last: u64) -> Self {
        Self { scene, start, journal, last, departure: None, more_allowed: Vec::new() }
    }

    /// Makes a case of `seconds` of a scene or a save, at its own frame rate.
    pub fn of_scene(scene: Scene, start: Simulation, seconds: f64) -> Result<Self> {
        let (fps, first) = (start.clock().fps, start.frame());
        let frames = (seconds * fps).round() as u64;
        if frames > RECORDED_FRAMES {
            return Err(Error::input(format!("{seconds} seconds is more than the limit of {RECORDED_FRAMES} frames")));
        }
        let mut journal = Journal::new(first);
        journal.extend_to(first + frames, fps);
        Ok(Self::new(scene, start, journal, first + frames))
    }

    /// Makes a case of an opened file. By default it covers all of a recording, or a few seconds of anything else.
    /// `from` is the game time to skip to.
    pub fn of_file(opened: Opened, from: Option<f64>, seconds: Option<f64>) -> Result<Self> {
        let Opened { recording, is_recording, world, .. } = opened;
        let from = from.map_or(0, flicks);
        if is_recording {
            Self::of_recording(recording, world, from, seconds)
        } else {
            Self::of_scene_from(recording.start, world, from, seconds.unwrap_or(DEFAULT_SECONDS))
        }
    }

    /// Like `of_scene`, after running up to the game time `from`. The journal has those frames too.
    fn of_scene_from(scene: Scene, mut world: Simulation, from: Flicks, seconds: f64) -> Result<Self> {
        let fps = world.clock().fps;
        let mut journal = Journal::new(world.frame());
        while world.time() < from {
            if world.frame() - journal.first() >= RECORDED_FRAMES {
                return Err(Error::input("the game does not reach the time that `--from` gives"));
            }
            journal.extend_to(world.frame() + 1, fps);
            journal.replay(&mut world, None)?;
        }
        let case = Self::of_scene(scene, world, seconds)?;
        journal.extend_to(case.last, fps);
        Ok(Self { journal, ..case })
    }

    /// Replays up to the game time `from`, and covers `seconds` of real time from there, or else all the rest.
    fn of_recording(recording: Recording, mut world: Simulation, from: Flicks, seconds: Option<f64>) -> Result<Self> {
        let has_checkpoints = !recording.checkpoints.is_empty();
        let mut verifier = Verifier::new(&recording);
        let journal = recording.journal;
        // These are the recorded results of `tickscope::ask`, by which game code reads a clock or a file.
        world.preload_answers(&journal);
        verifier.apply_edits(&journal, &mut world);
        while world.time() < from && verifier.replay(&journal, &mut world)? {}
        let mut last = world.frame();
        let mut time_left = seconds.map_or(i64::MAX, flicks);
        while let Some(real_dt) = journal.real_dt(last + 1).filter(|_| time_left > 0) {
            last += 1;
            time_left -= real_dt;
        }
        // The rest of the recording is replayed on a copy, only to compare it with the state hashes that it holds.
        // If a frame of it fails, the comparison just ends there.
        let mut rest = guarded(|| world.clone())?;
        while has_checkpoints && verifier.replay(&journal, &mut rest) == Ok(true) {}
        let departure = verifier.departure(&*rest).filter(|_| has_checkpoints).map(|departure| departure.message);
        Ok(Self { departure, ..Self::new(recording.start, world, journal, last) })
    }

    /// Returns a case at the game's own frame rate, with the input that the bot gave in `play` in place of the
    /// journal's. `self.start` must be at the first frame of `play`.
    #[must_use]
    pub fn played_by(&self, play: &BotPlay) -> Self {
        let mut journal = Journal::new(play.first);
        let mut start = self.start.clone();
        journal.extend_to(play.last, start.clock().fps);
        for (frame, name, position) in &play.inputs {
            journal.add_edit(*frame, Edit::Input(action(name, *position)));
        }
        journal.apply_edits(&mut start);
        Self { more_allowed: self.more_allowed.clone(), ..Self::new(self.scene.clone(), start, journal, play.last) }
    }

    /// Checks it on up to `threads` threads, the caller's among them.
    ///
    /// If game code fails, the frames before that are checked, and the report carries the failure.
    pub fn examine(&self, threads: usize, progress: &Progress) -> Result<Report> {
        self.examine_for(None, threads, progress)
    }

    /// Like [`Self::examine`], but quicker if only one kind of finding is `sought`.
    pub fn examine_for(&self, sought: Option<FindingKind>, threads: usize, progress: &Progress) -> Result<Report> {
        let allowed = [&self.scene.about.allow[..], &self.more_allowed].concat();
        // The game's own `Clone` and `Serialize` run outside any frame and may panic too, so `guarded` catches that.
        guarded(|| {
            // The engine plays the stretch once, and returns what `check` can start its own replays from.
            let subject = self.start.subject(self, progress)?;
            crate::check::examine(&*subject, &allowed, sought, threads, progress)
        })?
    }

    /// Runs `work` on a thread on which replayed game code cannot write files or use the network. Wrap `examine` in
    /// this, which saves it a change of thread for each frame. A copy of a game is not `Sync`, hence the `&mut`.
    pub fn replaying<T: Send>(&mut self, work: impl FnOnce(&Self) -> Result<T> + Send) -> Result<T> {
        self.start.abilities().replaying(move || work(self))
    }

    /// Rebuilds `start` from the scene, once that has been changed, by replaying up to the same frame.
    pub fn restart(&mut self) -> Result<()> {
        let mut world = self.start.start_over(&self.scene)?;
        self.journal.start_and_replay_to(&mut world, self.start.frame())?;
        self.start = world;
        Ok(())
    }
}
