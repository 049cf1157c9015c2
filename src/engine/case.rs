//! A stretch of play that is to be checked.

use super::{Journal, Opened, Simulation, Verifier};
use crate::check::{Allow, BotPlay, Position, Progress, Report};
use crate::error::{Error, Result};
use crate::limits;
use crate::scene::{Edit, Scene};
use crate::sim::{Action, Pace, flicks, guarded};
use crate::value::Name;

/// How long a scene is played for, unless asked otherwise.
const SECONDS: f64 = 5.0;

/// A stretch of play to check.
#[derive(Clone)]
pub struct Case {
    /// Gives `allow` and the program's kinds, and tells which names a fix can be written against.
    pub scene: Scene,
    /// Where the stretch begins, with the edits that follow its frame applied.
    pub start: Simulation,
    /// The dts and edits of the frames after `start`'s. It may hold earlier and later frames too.
    pub journal: Journal,
    /// The last frame to check.
    pub last: u64,
    /// How the replay departs from its recording, if it does.
    pub departure: Option<String>,
    /// Findings to silence besides those that the scene allows.
    pub more_allowed: Vec<Allow>,
}

pub fn action(name: &Name, position: Position) -> Action {
    match position {
        Position::Button(true) => Action::Press(name.clone()),
        Position::Button(false) => Action::Release(name.clone()),
        Position::Axis(value) => Action::Axis(name.clone(), value),
    }
}

impl Case {
    /// `seconds` of a scene or a save, at its own rate.
    pub fn of_scene(scene: Scene, start: Simulation, seconds: f64) -> Result<Self> {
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
        Ok(Self { scene, start, last: journal.last(), journal, departure: None, more_allowed: Vec::new() })
    }

    /// By default, all of a recording, or a few seconds of anything else. `from` is the game time to skip to.
    pub fn of_file(opened: Opened, from: Option<f64>, seconds: Option<f64>) -> Result<Self> {
        let Opened { recording, is_recording, mut world, .. } = opened;
        let (from, origin) = (from.map_or(0, flicks), world.frame());
        if !is_recording {
            let (pace, mut journal) = (Pace::Fps(world.clock().fps), Journal::new(origin));
            while world.time() < from {
                if world.frame() - origin >= limits::RECORDED_FRAMES {
                    return Err(Error::input("the game does not reach the time that `--from` gives"));
                }
                journal.push(pace.dt(world.frame() + 1, 0));
                journal.replay(&mut world, None)?;
            }
            let case = Self::of_scene(recording.start, world, seconds.unwrap_or(SECONDS))?;
            (journal.last() + 1..=case.last).for_each(|frame| journal.push(pace.dt(frame, 0)));
            return Ok(Self { journal, ..case });
        }
        let has_checkpoints = !recording.checkpoints.is_empty();
        let (mut verifier, journal) = (Verifier::new(&recording), recording.journal);
        world.foresee_answers(&journal);
        verifier.apply_edits(&journal, &mut world);
        let mut advance = |world: &mut Simulation| -> Result<bool> {
            let Some(real_dt) = journal.real_dt(world.frame() + 1) else { return Ok(false) };
            world.replay(real_dt, None).map(|()| verifier.apply_edits(&journal, world))?;
            Ok(true)
        };
        while world.time() < from && advance(&mut world)? {}
        let (mut last, mut left) = (world.frame(), seconds.map_or(i64::MAX, flicks));
        while let Some(real_dt) = journal.real_dt(last + 1).filter(|_| left > 0) {
            (last, left) = (last + 1, left - real_dt);
        }
        let mut rest = guarded(|| world.clone())?;
        while has_checkpoints && advance(&mut rest) == Ok(true) {}
        let departure = verifier.departure(&*rest).filter(|_| has_checkpoints).map(|departure| departure.message);
        Ok(Self { scene: recording.start, start: world, journal, last, departure, more_allowed: Vec::new() })
    }

    /// The same stretch at the game's own rate, with the bot's input in place of the journal's. `start` must be at its first frame.
    pub fn played_by(&self, play: &BotPlay) -> Self {
        let (pace, mut journal, mut start) =
            (Pace::Fps(self.start.clock().fps), Journal::new(play.first), self.start.clone());
        (play.first + 1..=play.last).for_each(|frame| journal.push(pace.dt(frame, 0)));
        for (frame, name, position) in &play.inputs {
            journal.add_edit(*frame, Edit::Input(action(name, *position)));
        }
        journal.apply_edits(&mut start);
        Self {
            scene: self.scene.clone(),
            start,
            journal,
            last: play.last,
            departure: None,
            more_allowed: self.more_allowed.clone(),
        }
    }

    /// Checks it on up to `threads` threads, the caller's among them.
    ///
    /// If game code fails, the frames before that are checked, and the report carries the failure.
    pub fn examine(&self, threads: usize, progress: &Progress) -> Result<Report> {
        let allowed = [&self.scene.about.allow[..], &self.more_allowed].concat();
        // A kind's own `Clone` and `Serialize` are game code too.
        guarded(|| crate::check::examine(&*self.start.subject(self, progress)?, &allowed, threads, progress))?
    }

    /// Runs `work` on the thread that suits the engine. A copy of a game cannot be shared between threads, so the borrow has
    /// to be exclusive.
    pub fn replaying<T: Send>(&mut self, work: impl FnOnce(&Self) -> Result<T> + Send) -> Result<T> {
        self.start.abilities().replaying(move || work(self))
    }

    /// Starts again from the scene, once that has been changed.
    pub fn restart(&mut self) -> Result<()> {
        let mut world = self.start.start_over(&self.scene)?;
        world.foresee_answers(&self.journal);
        self.journal.apply_edits(&mut world);
        while world.frame() < self.start.frame() && self.journal.replay(&mut world, None)? {}
        self.start = world;
        Ok(())
    }
}
