//! Opens a scene, a save or a recording, and runs it without a window at the frame rate that the flags ask for. The
//! commands `run`, `trace` and `why` all play their frames through it.
//!
//! A recording has a journal: each frame's dt, and the edits (input, and changes from outside) that follow it. At
//! another frame rate, a `Retimer` hands out those edits by time. `Flicks` are the loop's unit of time.

use std::io::IsTerminal;

use super::GameFiles;
use super::arguments::PlayerArguments;
use super::exit::Stop;
use super::output::{self, ProgressLine};
use crate::engine::{Departure, History, Journal, Opened, Recording, Retimer, Simulation, Verifier};
use crate::error::{Error, Result};
use crate::limits::{HISTORY_BYTES, RECORDED_FRAMES};
use crate::scene::{Edit, Rule, Scene};
use crate::sim::{Call, Flicks, Probe, seconds, steady_dt};
use crate::subject::RuleResult;
use crate::words;

/// Prints the calls of the frame that a game has just run.
pub type PrintTrace<'a> = dyn FnMut(&Simulation, &[Call]) -> Result<(), Stop> + 'a;

/// A game that a command runs frame by frame, without a window.
pub struct Player {
    pub scene: Scene,
    /// True for a recording, which is replayed. Any other file is played live, for the first time.
    pub is_recording: bool,
    pub world: Simulation,
    /// The frames so far, with snapshots to rewind to, if the command asked to keep them.
    pub history: Option<History>,
    /// The dt of the frame that failed. With a history, the world is then back before that frame.
    pub failed_dt: Option<Flicks>,
    /// How many frames `play` is to run.
    frames: u64,
    /// True if `frames` is what is left of a recording, so that skipped frames count against it.
    ends_with_recording: bool,
    /// How many frames have run, with those that `--from` has skipped.
    frames_run: u64,
    /// The rate of frames that are not recorded, unless there are `dts`.
    fps: f64,
    /// The real dts of those frames, repeated as needed. Never empty.
    dts: Option<Vec<Flicks>>,
    /// The recording's dts and edits.
    recorded: Journal,
    /// Present if the recording is played at another frame rate than its own.
    retimer: Option<Retimer>,
    /// Applies the recorded edits, and compares the state with the hashes (checkpoints) in the recording.
    verifier: Verifier,
    /// The scene's rules (conditions that must always hold) that have held so far. Each is warned of only once.
    pub unbroken: Vec<Rule>,
}

/// Adds the edits that follow `frame` to the history, if there is one.
fn note_edits(history: Option<&mut History>, frame: u64, edits: impl IntoIterator<Item = Edit>) {
    if let Some(history) = history {
        edits.into_iter().for_each(|edit| history.note_edit(frame, edit));
    }
}

impl Player {
    pub fn new(play: &PlayerArguments, files: &GameFiles, keep_history: bool) -> Result<Self> {
        let Opened { recording, is_recording, mut world, .. } = files.open_with_warnings(Some(&play.scene))?;
        let mut verifier = Verifier::new(&recording);
        let Recording { start: scene, journal: recorded, .. } = recording;
        world.preload_answers(&recorded);
        let mut history = keep_history.then(|| History::unforgetting(&world, HISTORY_BYTES));
        note_edits(history.as_mut(), world.frame(), recorded.edits(world.frame()).iter().cloned());
        verifier.apply_edits(&recorded, &mut world);
        let fps = play.fps.unwrap_or(world.clock().fps);
        let mut frames = if is_recording { recorded.last() - recorded.first() } else { fps.ceil() as u64 };
        let mut retimer = None;
        if is_recording && (play.fps.is_some() || play.dts.is_some()) {
            let mean_of = |dts: &[Flicks]| dts.iter().map(|dt| seconds(*dt)).sum::<f64>() / dts.len() as f64;
            let mean_dt = play.dts.as_ref().map_or(1.0 / fps, |dts| mean_of(&dts.0));
            if mean_dt > 0.0 {
                frames = (seconds(recorded.real_time_after(0)) / mean_dt).round() as u64;
            }
            retimer = Some(Retimer::for_game(&world, &recorded));
            // At another frame rate, the recording's checkpoints no longer apply.
            verifier = Verifier::default();
        }
        Ok(Self {
            scene,
            is_recording,
            world,
            history,
            failed_dt: None,
            frames: play.frames.unwrap_or(frames),
            ends_with_recording: is_recording && play.frames.is_none(),
            frames_run: 0,
            fps,
            dts: play.dts.clone().map(|dts| dts.0),
            recorded,
            retimer,
            verifier,
            unbroken: Vec::new(),
        })
    }

    /// Runs frames without printing them until game time has reached `time`.
    pub fn skip_to(&mut self, time: Flicks) -> Result<(), Stop> {
        let mut progress = ProgressLine::new("skipping", time as u64, true);
        while self.world.time() < time && !(self.ends_with_recording && self.frames == 0) {
            if self.frames_run == RECORDED_FRAMES {
                let message =
                    format!("the game does not reach the time that `--from` gives in {RECORDED_FRAMES} frames");
                return Err(Error::input(message).into());
            }
            self.step(None, None)?;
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

    /// Runs every frame, printing its log and any rule that it breaks. With `print_trace`, the frames are traced.
    pub fn play(&mut self, mut print_trace: Option<&mut PrintTrace>) -> Result<(), Stop> {
        // At a terminal, a trace itself shows how far it has come.
        let shows_progress = print_trace.is_none() || !std::io::stdout().is_terminal();
        let mut progress = ProgressLine::new("running", self.frames, shows_progress);
        for done in 1..=self.frames {
            self.step(Some(&progress), print_trace.as_deref_mut())?;
            self.warn_of_broken_rules(&progress);
            progress.set(done);
        }
        drop(progress);
        self.warn_of_departure();
        Ok(())
    }

    /// Runs the next frame. If there is a `progress` bar, the game's log is printed above it, even if the frame fails.
    fn step(&mut self, progress: Option<&ProgressLine>, print_trace: Option<&mut PrintTrace>) -> Result<(), Stop> {
        let frame = self.world.frame() + 1;
        let is_as_recorded = self.retimer.is_none();
        let recorded_dt = self.recorded.real_dt(frame).filter(|_| is_as_recorded);
        let given_dt = self.dts.as_ref().map(|dts| dts[self.frames_run as usize % dts.len()]);
        let real_dt = recorded_dt.or(given_dt).unwrap_or_else(|| steady_dt(self.fps, frame));
        for edit in self.retimer.iter_mut().flat_map(|retimer| retimer.next_frame(&self.recorded, real_dt)) {
            if self.world.apply(&edit).is_ok() {
                note_edits(self.history.as_mut(), frame - 1, [edit]);
            }
        }
        let mut probe = print_trace.is_some().then(Probe::recording);
        let outcome = if self.is_recording {
            self.world.replay(real_dt, probe.as_mut())
        } else {
            // The answers are what the game has read from outside through `ask`, which a replay needs again.
            let (answers, outcome) = self.world.play(real_dt, probe.as_mut());
            note_edits(self.history.as_mut(), frame - 1, answers.into_iter().map(Edit::answer));
            outcome
        };
        self.frames_run += 1;
        if let Some(progress) = progress {
            self.world.output().log.iter().for_each(|line| progress.say(line));
        }
        if let Err(error) = outcome {
            self.warn_of_departure();
            self.failed_dt = Some(real_dt);
            if let Some(history) = &self.history {
                self.world = history.world_at(frame - 1)?;
            }
            return Err(error.into());
        }
        if let (Some(print_trace), Some(probe)) = (print_trace, probe) {
            print_trace(&self.world, &probe.calls)?;
        }
        if let Some(history) = &mut self.history {
            history.note_frame(&self.world, real_dt);
        }
        if is_as_recorded {
            note_edits(self.history.as_mut(), frame, self.recorded.edits(frame).iter().cloned());
            self.verifier.apply_edits(&self.recorded, &mut self.world);
        }
        Ok(())
    }

    /// Runs `work` on the thread on which the engine replays, where game code cannot change files or use the network.
    pub fn replaying(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Stop> + Send) -> Result<(), Stop> {
        self.world.abilities().replaying(|| Ok(work(self)))?
    }

    fn warn_of_broken_rules(&mut self, progress: &ProgressLine) {
        self.unbroken.retain(|rule| {
            let RuleResult::Broken(reads, _) = self.world.judge(rule) else { return true };
            let last_read = reads.last().map_or_else(String::new, |(owner, path, value)| {
                format!(": {} is {}", owner.label_field(path), value.brief())
            });
            let frame = self.world.frame();
            progress.say(format_args!("warning: the rule `{}` is broken in frame {frame}{last_read}", rule.name));
            false
        });
    }

    fn warn_of_departure(&self) {
        if let Some(departure) = self.departure() {
            output::note("warning", departure.message);
        }
    }

    /// Where the replay has come to differ from its recording, if it has.
    pub fn departure(&self) -> Option<Departure> {
        self.verifier.departure(&*self.world)
    }
}
