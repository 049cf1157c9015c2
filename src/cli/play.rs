//! Opens a file and runs it at the pace that the flags ask for.

use super::arguments::Play;
use super::exit::Stop;
use super::output::{self, Progress};
use crate::error::Result;
use crate::history::{self, Cues, History, Journal, Opened, Recording, Verifier};
use crate::limits;
use crate::scene::Scene;
use crate::sim::{Flicks, Kinds, Pace, Probe, World, seconds};

pub fn open(path: &std::path::Path, kinds: &Kinds) -> Result<Opened> {
    history::open(path, kinds).inspect(|opened| opened.damage.iter().for_each(|damage| output::note("warning", damage)))
}

pub struct Player {
    pub scene: Scene,
    pub is_recording: bool,
    pub world: World,
    /// Of this run, if it was asked for.
    pub history: Option<History>,
    /// The dt of the frame that failed. With a history, the world is then back before that frame.
    pub failed_dt: Option<Flicks>,
    frames: u64,
    pace: Pace,
    /// A recording's own frames. Empty if it is played at another pace, when `cues` has its input instead.
    recorded: Journal,
    cues: Cues,
    verifier: Verifier,
}

impl Player {
    pub fn new(play: &Play, kinds: &Kinds, keep_history: bool) -> Result<Self> {
        let Opened { recording, is_recording, mut world, .. } = open(&play.scene, kinds)?;
        let mut verifier = Verifier::new(&recording);
        let Recording { start: scene, journal: mut recorded, .. } = recording;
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
            pace,
            recorded,
            cues,
            verifier,
        })
    }

    /// Runs every frame. If `traced`, `each` is given the frame's calls.
    pub fn play(
        &mut self,
        traced: bool,
        show_progress: bool,
        mut each: impl FnMut(&World, Probe) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut progress = Progress::new("running", self.frames, show_progress);
        let mut cursor = 0;
        for nth in 0..self.frames {
            let frame = self.world.frame() + 1;
            let real_dt: Flicks = self.recorded.real_dt(frame).unwrap_or_else(|| self.pace.dt(frame, nth));
            for edit in self.cues.play(&mut cursor, &mut self.world, real_dt) {
                self.history.iter_mut().for_each(|history| history.note_edit(frame - 1, edit.clone()));
            }
            let mut probe = Probe::recording();
            let outcome = if traced { self.world.step_probed(real_dt, &mut probe) } else { self.world.step(real_dt) };
            self.world.watch().log.iter().for_each(|line| progress.say(line));
            if let Err(error) = outcome {
                self.warn_of_departure();
                self.failed_dt = Some(real_dt);
                if let Some(history) = &self.history {
                    self.world = history.world_at(frame - 1)?;
                }
                return Err(error.into());
            }
            each(&self.world, probe)?;
            if let Some(history) = &mut self.history {
                history.note_frame(&self.world, real_dt);
                self.recorded.edits(frame).iter().for_each(|edit| history.note_edit(frame, edit.clone()));
            }
            self.verifier.apply_edits(&self.recorded, &mut self.world);
            progress.set(nth + 1);
        }
        drop(progress);
        self.warn_of_departure();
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
