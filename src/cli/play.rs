//! Opens a file and runs it at the pace that the flags ask for.

use super::arguments::Play;
use super::exit::Stop;
use super::output::{self, Progress};
use crate::error::{Error, Result};
use crate::history::{self, Cues, History, Journal, Opened, Recording, Verifier};
use crate::scene::{Edit, Rule, Scene};
use crate::sim::{Flicks, Kinds, Pace, Probe, World, seconds};
use crate::subject::Ruling;
use crate::{limits, words};

pub fn open(path: &std::path::Path, kinds: &Kinds) -> Result<Opened> {
    history::open(path, kinds)
        .inspect(|opened| opened.warnings().iter().for_each(|warning| output::note("warning", warning)))
}

pub struct Player {
    pub scene: Scene,
    /// A recording is replayed. Any other file is played for the first time.
    pub is_recording: bool,
    pub world: World,
    /// Of this run, if it was asked for.
    pub history: Option<History>,
    /// The dt of the frame that failed. With a history, the world is then back before that frame.
    pub failed_dt: Option<Flicks>,
    /// How many frames to play, and whether they are what is left of a recording.
    frames: u64,
    ends_with_recording: bool,
    /// How many frames have been skipped, and how many of `cues` played.
    skipped: u64,
    cursor: usize,
    pace: Pace,
    /// A recording's own frames. Empty if it is played at another pace, when `cues` has its input instead.
    recorded: Journal,
    cues: Cues,
    verifier: Verifier,
    /// The rules to warn of, until each is first broken.
    pub unbroken: Vec<Rule>,
}

impl Player {
    pub fn new(play: &Play, kinds: &Kinds, keep_history: bool) -> Result<Self> {
        let Opened { recording, is_recording, mut world, .. } = open(&play.scene, kinds)?;
        let mut verifier = Verifier::new(&recording);
        let Recording { start: scene, journal: mut recorded, .. } = recording;
        recorded.foresee_answers(&mut world);
        verifier.apply_edits(&recorded, &mut world);
        let fps = play.fps.unwrap_or(world.clock().fps);
        let pace = play.dts.clone().map_or(Pace::Fps(fps), |dts| Pace::Dts(dts.0));
        let (mut frames, mut cues) =
            (if is_recording { recorded.last() - recorded.first() } else { fps.ceil() as u64 }, Cues::default());
        if is_recording && (play.fps.is_some() || play.dts.is_some()) {
            let mean = play
                .dts
                .as_ref()
                .map_or(1.0 / fps, |dts| dts.0.iter().map(|dt| seconds(*dt)).sum::<f64>() / dts.0.len() as f64);
            frames = if mean > 0.0 { (seconds(recorded.real_time_after(0)) / mean).round() as u64 } else { frames };
            (cues, verifier) = (Cues::of(&recorded, &world)?, Verifier::default());
            recorded = Journal::default();
        }
        let history = keep_history.then(|| History::unforgetting(&world, limits::HISTORY_BYTES));
        Ok(Self {
            scene,
            is_recording,
            world,
            history,
            failed_dt: None,
            frames: play.frames.unwrap_or(frames),
            ends_with_recording: is_recording && play.frames.is_none(),
            skipped: 0,
            cursor: 0,
            pace,
            recorded,
            cues,
            verifier,
            unbroken: Vec::new(),
        })
    }

    /// Runs in silence until game time has reached `time`.
    pub fn skip_to(&mut self, time: Flicks) -> Result<(), Stop> {
        let mut progress = Progress::new("skipping", time as u64, true);
        while self.world.time() < time && !(self.ends_with_recording && self.frames == 0) {
            if self.skipped == limits::RECORDED_FRAMES {
                let most = limits::RECORDED_FRAMES;
                return Err(Error::input(format!(
                    "the game does not reach the time that `--from` gives in {most} frames"
                ))
                .into());
            }
            self.step(self.skipped, None, |_| (), |_, _| Ok(()))?;
            self.skipped += 1;
            self.frames -= u64::from(self.ends_with_recording);
            progress.set(self.world.time() as u64);
        }
        drop(progress);
        if self.ends_with_recording && self.frames == 0 {
            let end = words::number(seconds(self.world.time()));
            output::note("warning", format_args!("the recording ends at {end} s, so `--from` leaves no frames"));
        }
        Ok(())
    }

    /// Runs every frame. If `traced`, `each` is given the frame's calls.
    pub fn play(
        &mut self,
        traced: bool,
        show_progress: bool,
        mut each: impl FnMut(&World, Probe) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut progress = Progress::new("running", self.frames, show_progress);
        for nth in 0..self.frames {
            let log = |world: &World| world.watch().log.iter().for_each(|line| progress.say(line));
            self.step(self.skipped + nth, traced.then(Probe::recording), log, &mut each)?;
            self.unbroken.retain(|rule| {
                let Ruling::Broken(reads, _) = rule.evaluate(&mut self.world).0 else { return true };
                let last = reads
                    .last()
                    .map(|(owner, path, value)| format!(": {} is {}", owner.label_field(path), value.brief()));
                progress.say(format_args!(
                    "warning: the rule `{}` is broken in frame {}{}",
                    rule.name,
                    self.world.frame(),
                    last.unwrap_or_default()
                ));
                false
            });
            progress.set(nth + 1);
        }
        drop(progress);
        self.warn_of_departure();
        Ok(())
    }

    /// Runs this run's `nth` frame. `log` sees the world even if the frame fails.
    fn step(
        &mut self,
        nth: u64,
        mut probe: Option<Probe>,
        log: impl FnOnce(&World),
        each: impl FnOnce(&World, Probe) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let frame = self.world.frame() + 1;
        let real_dt: Flicks = self.recorded.real_dt(frame).unwrap_or_else(|| self.pace.dt(frame, nth));
        for edit in self.cues.play(&mut self.cursor, &mut self.world, real_dt) {
            self.history.iter_mut().for_each(|history| history.note_edit(frame - 1, edit.clone()));
        }
        let outcome = if self.is_recording {
            self.world.replay(real_dt, probe.as_mut())
        } else {
            let (answers, outcome) = self.world.play(real_dt, probe.as_mut());
            if let Some(history) = &mut self.history {
                answers.into_iter().for_each(|answer| history.note_edit(frame - 1, Edit::answer(answer)));
            }
            outcome
        };
        log(&self.world);
        if let Err(error) = outcome {
            self.warn_of_departure();
            self.failed_dt = Some(real_dt);
            if let Some(history) = &self.history {
                self.world = history.world_at(frame - 1)?;
            }
            return Err(error.into());
        }
        probe.map_or(Ok(()), |probe| each(&self.world, probe))?;
        if let Some(history) = &mut self.history {
            history.note_frame(&self.world, real_dt);
            self.recorded.edits(frame).iter().for_each(|edit| history.note_edit(frame, edit.clone()));
        }
        self.verifier.apply_edits(&self.recorded, &mut self.world);
        Ok(())
    }

    fn warn_of_departure(&self) {
        self.verifier.message().inspect(|message| output::note("warning", message));
    }

    /// The frames between which the replay departed from its recording.
    pub fn departure(&self) -> Option<(u64, u64)> {
        self.verifier.departure
    }
}
