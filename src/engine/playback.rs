//! Plays a recording back in the game's own window, like a video, for the command `play`. The window's loop calls
//! [`Playback::advance`] with the time that has passed, and is handed each new *moment*, which is a copy of the game to
//! draw. An editor that attaches takes over through [`Steering`], so that the user can pause and scrub. Times are in
//! `Flicks`, an integer unit.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{History, Journal, Opened, Retimer, Simulation, Verifier};
use crate::error::Result;
use crate::limits;
use crate::sim::{Flicks, SECOND, steady_dt};
use crate::words;

/// A recording that is being shown. Clones share it.
#[derive(Clone)]
pub struct Playback(Arc<Mutex<PlaybackState>>);

struct PlaybackState {
    world: Simulation,
    history: History,
    /// Compares the replay with the recording's state hashes, to warn if it desyncs (*departs*).
    verifier: Verifier,
    /// The accumulator: the real time that has passed, less that of the frames which have been played.
    owed: Flicks,
    phase: PlaybackPhase,
    /// Whether the window has been handed `world` as it stands.
    is_shown: bool,
    has_warned_of_departure: bool,
    /// While an editor is attached: the frame that it stands at, and whether it is paused.
    editor: Option<(u64, bool)>,
    /// The moment that the editor has chosen, until the window takes it.
    chosen: Option<Simulation>,
}

#[derive(Clone, Copy, PartialEq)]
enum PlaybackPhase {
    /// No window has asked for a moment yet. With the command `edit`, none ever does.
    Unseen,
    Playing,
    Ended,
    /// The next frame fails.
    Failed,
}

/// Resamples the dts and input in `recorded` to frames of `fps`. Each input keeps the time at which it was played.
fn at_another_rate(recorded: &Journal, world: &Simulation, fps: f64) -> Journal {
    let first = world.frame();
    let mut retimer = Retimer::for_game(world, recorded);
    let mut journal = Journal::new(first);
    for edit in recorded.edits(first) {
        journal.add_edit(first, edit.clone());
    }
    let mut time_left: Flicks =
        (first + 1..).map_while(|frame| recorded.real_dt(frame)).map(|dt| world.clock().clamp(dt)).sum();
    while time_left > 0 && journal.last() - first < limits::RECORDED_FRAMES {
        let real_dt = steady_dt(fps, journal.last() + 1);
        for edit in retimer.next_frame(recorded, real_dt) {
            journal.add_edit(journal.last(), edit);
        }
        journal.push(real_dt);
        time_left -= world.clock().clamp(real_dt).max(1);
    }
    journal
}

impl Playback {
    /// Stands at the start of a recording, or at the game time `from`. With `fps`, the frames have that rate, and not
    /// the one that was played.
    pub fn new(opened: Opened, fps: Option<f64>, from: Flicks) -> Result<Self> {
        let Opened { recording, mut world, .. } = opened;
        // At another frame rate, the recording's checkpoints no longer apply.
        let verifier = if fps.is_some() { Verifier::default() } else { Verifier::new(&recording) };
        world.preload_answers(&recording.journal);
        let journal = match fps {
            Some(fps) => at_another_rate(&recording.journal, &world, fps),
            None => recording.journal,
        };
        let history = History::with_journal(&world, journal, limits::HISTORY_BYTES);
        history.journal().apply_edits(&mut world);
        let mut state = PlaybackState {
            world,
            history,
            verifier,
            owed: 0,
            phase: PlaybackPhase::Unseen,
            is_shown: false,
            has_warned_of_departure: false,
            editor: None,
            chosen: None,
        };
        state.history.abilities().replaying(|| {
            while state.world.time() < from && state.step() {}
            Ok(())
        })?;
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    fn state(&self) -> MutexGuard<'_, PlaybackState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Plays the frames that are due after `elapsed` more real time, and calls `show` if there is another moment to
    /// show. That moment's [`FrameOutput`](crate::sim::FrameOutput) has its drawing, and the effects of all those
    /// frames.
    pub fn advance(&self, elapsed: Flicks, show: impl FnOnce(&mut Simulation)) {
        let state = &mut *self.state();
        if state.phase == PlaybackPhase::Unseen {
            state.phase = PlaybackPhase::Playing;
            state.world.set_drawing(true);
            state.world.render();
        }
        if state.editor.is_some() {
            if let Some(mut world) = state.chosen.take() {
                show(&mut world);
            }
            return;
        }
        if state.phase == PlaybackPhase::Playing {
            state.play_for(elapsed);
        }
        if !std::mem::replace(&mut state.is_shown, true) {
            show(&mut state.world);
        }
    }

    /// Makes the next [`advance`](Self::advance) show the present moment, for a window that has not seen it.
    pub fn show_again(&self) {
        self.state().is_shown = false;
    }

    /// The frame that is shown, and whether playback is paused or over.
    pub fn status(&self) -> (u64, bool) {
        let state = self.state();
        state.editor.unwrap_or((state.world.frame(), state.phase != PlaybackPhase::Playing))
    }

    /// Hands the choice of moment to an editor, for as long as the result is kept. Also returns the history.
    pub fn steer(&self) -> (Steering, History) {
        let mut state = self.state();
        let frame = state.world.frame();
        let is_running = state.phase == PlaybackPhase::Playing;
        state.editor = Some((frame, !is_running));
        // After a failure the editor seeks to the failing frame, so that it stops just before it and shows the error.
        let starts_at = frame + u64::from(state.phase == PlaybackPhase::Failed);
        (Steering { playback: self.clone(), starts_at, is_running }, state.history.clone())
    }
}

impl PlaybackState {
    fn play_for(&mut self, elapsed: Flicks) {
        /// A long stall in the recording is cut to this length.
        const LONGEST_FRAME: Flicks = 2 * SECOND;
        /// The most time to catch up on at once. A slow machine then plays slowly, and does not spiral into showing
        /// ever fewer frames.
        const MOST_CATCH_UP: Flicks = SECOND / 10;
        let next_dt =
            |state: &Self| state.history.journal().real_dt(state.world.frame() + 1).unwrap_or(0).min(LONGEST_FRAME);
        self.owed += elapsed.min(MOST_CATCH_UP.max(2 * next_dt(self)));
        // Only the last frame is drawn, but the sounds and other effects of all of them are kept.
        let mut effects = Vec::new();
        // A frame is due once half of it has passed, so that a window at the recorded rate gets one frame each time.
        while self.owed * 2 >= next_dt(self) {
            self.owed -= next_dt(self);
            if !self.step() {
                break;
            }
            effects.append(&mut self.world.output_mut().effects);
        }
        self.world.output_mut().effects = effects;
    }

    /// Runs the next frame. If there is none, or it fails, this says so and returns false.
    fn step(&mut self) -> bool {
        let outcome = self.history.replay(&mut self.world, None);
        self.verifier.compare_after_edits(self.history.journal(), &*self.world);
        if let Some(departure) = self.verifier.departure(&*self.world).filter(|_| !self.has_warned_of_departure) {
            self.has_warned_of_departure = true;
            words::warn(&departure.message);
        }
        let frame = self.world.frame();
        match outcome {
            Ok(true) => {
                self.is_shown = false;
                return true;
            }
            Ok(false) => {
                self.phase = PlaybackPhase::Ended;
                words::warn(&format_args!("the recording ends here, at frame {frame}"));
            }
            Err(error) => {
                self.phase = PlaybackPhase::Failed;
                self.is_shown = false;
                self.world.render();
                words::warn(&format_args!("the replay stays at frame {frame}, since the next one fails: {error}"));
            }
        }
        false
    }
}

/// An editor's hold on a playback. Once it is dropped, the playback goes on from where it was.
pub struct Steering {
    playback: Playback,
    /// The frame that the editor goes to first, and whether it runs on from there.
    pub starts_at: u64,
    pub is_running: bool,
}

impl Steering {
    /// Notes where the editor stands, for [`Playback::status`].
    pub fn report(&self, frame: u64, is_paused: bool) {
        self.playback.state().editor = Some((frame, is_paused));
    }

    pub fn has_a_window(&self) -> bool {
        self.playback.state().phase != PlaybackPhase::Unseen
    }

    /// Whether the window has yet to take the last moment that it was given.
    pub fn is_window_busy(&self) -> bool {
        self.playback.state().chosen.is_some()
    }

    /// Tells the window to show `world`, in place of any moment that it has not taken yet.
    pub fn show(&self, world: Simulation) {
        self.playback.state().chosen = Some(world);
    }
}

impl Drop for Steering {
    fn drop(&mut self) {
        let mut state = self.playback.state();
        state.editor = None;
        state.chosen = None;
        state.is_shown = false;
    }
}
