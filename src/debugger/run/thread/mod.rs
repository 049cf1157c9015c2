//! The main loop of the simulation thread, which runs the game for the editor so that the editor never waits for game
//! code. Each time round, it carries out the editor's commands, does one frame's worth of work on the session (the game
//! and its history), publishes a snapshot for the panels, and sleeps until there is more to do.
//!
//! A `Moment` is a point on the timeline, which may be inside a frame. An *attached* game runs in its own loop, and
//! this thread follows it by replay: it is *live* while it runs by itself, and *held* while the editor has paused it.

mod attached_game;
mod commands;
mod game_window;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, Sender, TryRecvError};

use self::game_window::GameWindow;
use crate::debugger::panels::SnapshotBuilder;
use crate::debugger::panels::art::ArtSender;
use crate::debugger::protocol::news::Outbox;
use crate::debugger::run::breakpoints::{ActiveBreakpoints, BackwardSearch, Hit, SearchStep};
use crate::debugger::run::pacer::{Pacer, jittered};
use crate::debugger::run::session::Session;
use crate::debugger::{
    Activity, Breakpoint, Command, Direction, Event, GameLink, Moment, Options, RunSource, Snapshot,
};
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::sim::{Flicks, guarded};

/// How often the thread polls for what cannot wake it: a check's progress, a snapshot that was skipped, or a held game
/// that has yet to take the world that it is to show.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How far ahead the run goes by itself, to a frame or a breakpoint: ten minutes at 60 fps.
const MOST_FRAMES_AHEAD: u64 = 36_000;

/// What the thread is doing between commands.
enum Mode {
    Paused,
    /// Running in real time. Only breakpoint hits after this moment count.
    Running(Moment, Pacer),
    /// Going to `target` as fast as possible, with no breakpoints.
    Seeking {
        target: Moment,
        then_run: bool,
    },
    /// Running as fast as possible to the first breakpoint hit after this moment.
    RunningToHit(Moment),
    /// Searching the history backwards for a breakpoint hit.
    Searching(Box<BackwardSearch>),
}

/// The thread's ends of its channels.
pub struct ThreadChannels {
    pub commands: Receiver<Command>,
    pub snapshots: Sender<Snapshot>,
    /// The receiving end of `snapshots`, by which an unread snapshot is removed to make room for a newer one.
    pub unread: Receiver<Snapshot>,
    pub outbox: Outbox,
    /// Counts up with every piece of work, so that the watchdog can tell when one never ends.
    pub heartbeat: Arc<AtomicU64>,
    pub workers_finished: Receiver<()>,
}

pub struct SimulationThread {
    channels: ThreadChannels,
    session: Session,
    scene: Arc<Scene>,
    options: Options,
    active: ActiveBreakpoints,
    mode: Mode,
    /// What stopped the run, and where.
    hit: Option<(Moment, Breakpoint)>,
    /// The last frame of the recording that was opened. The run pauses there once.
    recording_ends: Option<u64>,
    /// The frame at which to pause, while `Command::ShowPace` plays the run beside one at another frame rate.
    comparison_ends: Option<u64>,
    panels: SnapshotBuilder,
    has_warned_of_departure: bool,
    /// The link to the attached game, if there is one.
    game_link: Option<GameLink>,
    /// The game's own window, if it is playing back a recording under this thread's control.
    window: Option<GameWindow>,
    art: ArtSender,
    /// Why an attached game's frames fail when they are replayed here, once one has.
    unreplayable: Option<String>,
    /// How many commands have been carried out.
    handled: u64,
    /// When the last snapshot was sent.
    published: Instant,
}

impl SimulationThread {
    pub fn new(
        channels: ThreadChannels,
        mut session: Session,
        scene: Arc<Scene>,
        options: Options,
        run_source: RunSource,
    ) -> Self {
        session.plays_live = matches!(run_source, RunSource::Document);
        let (game_link, steering) = match run_source {
            RunSource::Document => (None, None),
            RunSource::Game(game_link) => (Some(game_link), None),
            RunSource::Playback(steering) => (None, Some(steering)),
        };
        let abilities = session.history.abilities();
        session.adds_frames = game_link.is_none() || abilities.resumes_from_a_copy;
        let recording_ends = session.recorded_dt().filter(|_| game_link.is_none()).map(|_| session.history.last());
        let mode = if game_link.is_some() {
            Mode::Running(session.moment(), Pacer::default())
        } else if let Some(steering) = steering.as_ref().filter(|_| recording_ends.is_some()) {
            // A game that cannot load a saved state, as on Bevy, builds itself in frame 1, and has nothing to show
            // before that.
            let frame = steering.starts_at.max(u64::from(!abilities.saves_state));
            Mode::Seeking { target: Moment::end_of(frame), then_run: steering.is_running }
        } else {
            Mode::Paused
        };
        let mut thread = Self {
            channels,
            session,
            scene,
            options: Options::default(),
            active: ActiveBreakpoints::default(),
            mode,
            game_link,
            window: steering.map(GameWindow::new),
            art: ArtSender::default(),
            unreplayable: None,
            hit: None,
            recording_ends,
            comparison_ends: None,
            panels: SnapshotBuilder::default(),
            has_warned_of_departure: false,
            handled: 0,
            published: Instant::now(),
        };
        thread.set_options(options);
        thread
    }

    /// Runs the loop until the `Host` is dropped.
    pub fn run(mut self) {
        /// This limit keeps a flood of commands from holding up frames and snapshots.
        const COMMANDS_AT_A_TIME: usize = 256;
        self.guard(|thread| thread.session.redraw());
        loop {
            for _ in 0..COMMANDS_AT_A_TIME {
                match self.channels.commands.try_recv() {
                    Ok(command) => self.attempt(|thread| thread.carry_out(command)),
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return self.guard(Self::release_game_on_detach),
                }
                self.handled += 1;
            }
            let _ = self.channels.workers_finished.try_recv();
            self.attempt(Self::work);
            self.guard(|thread| {
                thread.hold_or_release_game();
                thread.publish();
                thread.update_game_window();
            });
            self.sleep();
        }
    }

    /// Runs `work`, and reports its error or panic to the editor. Game code also runs outside frames, as when a state
    /// is cloned or shown, and may panic there too.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        self.channels.heartbeat.fetch_add(1, Ordering::Relaxed);
        self.session.reset_current_call();
        let outcome = guarded(|| work(self));
        // A panic pauses the run, unless that would stop a live game, which has done nothing wrong on its own thread.
        if outcome.is_err() && !self.is_live() {
            self.mode = Mode::Paused;
        }
        if let Err(error) = outcome.flatten() {
            self.channels.outbox.tell(Event::Refused(error.to_string()));
        }
    }

    /// Like `attempt`, for work that can fail only by panicking.
    fn guard(&mut self, work: impl FnOnce(&mut Self)) {
        self.attempt(|thread| {
            work(thread);
            Ok(())
        });
    }

    /// Waits for a command, a worker's result, a message from the attached game or the time of the next frame.
    fn sleep(&self) {
        let mut select = Select::new();
        select.recv(&self.channels.commands);
        select.recv(&self.channels.workers_finished);
        let is_shown = self.game_link.as_ref().is_none_or(|game_link| game_link.is_shown(&self.session));
        if let Some(game_link) = self.game_link.as_ref().filter(|_| self.is_live()) {
            select.recv(&game_link.ticks);
        }
        match &self.mode {
            // An arm that does nothing has work waiting, and so does not sleep.
            Mode::Paused if is_shown && self.panels.checks.progress().is_none() => drop(select.ready()),
            Mode::Running(..) if self.is_live() && self.can_follow() => {}
            Mode::Running(_, pacer) if !self.is_live() => {
                if let Some(deadline) = pacer.deadline(self.next_dt(), self.options.pacing) {
                    let _ = select.ready_deadline(deadline);
                }
            }
            Mode::Paused | Mode::Running(..) => drop(select.ready_timeout(POLL_INTERVAL)),
            _ => {}
        }
    }

    fn pause(&mut self) {
        if matches!(std::mem::replace(&mut self.mode, Mode::Paused), Mode::Seeking { .. }) {
            self.session.redraw();
        }
    }

    fn drop_future(&mut self) {
        self.session.drop_future();
        self.recording_ends = None;
        if matches!(self.mode, Mode::Searching(_)) {
            self.mode = Mode::Paused;
        }
    }

    fn set_options(&mut self, options: Options) {
        self.active = ActiveBreakpoints::new(&options.breakpoints);
        self.session.fps = options.pacing.fps;
        self.session.set_budget(options.history_bytes);
        self.panels.checks.automatic = options.keeps_checking;
        self.options = options;
        if self.active.is_empty() && matches!(self.mode, Mode::RunningToHit(_) | Mode::Searching(_)) {
            self.mode = Mode::Paused;
        }
    }

    fn save_moment(&self, path: PathBuf) -> Result<()> {
        if !self.session.world.abilities().saves_state {
            return Err(Error::input("this game's state cannot be written to a file; save a recording instead"));
        }
        self.session.world.as_scene(&self.scene)?.save(&path)?;
        self.channels.outbox.tell(Event::Saved(path));
        Ok(())
    }

    fn note(&self, text: &str) {
        self.channels.outbox.tell(Event::Note(text.into()));
    }

    fn next_dt(&self) -> Flicks {
        let new = || jittered(self.session.steady_dt(), self.session.world.frame(), self.options.pacing);
        self.session.recorded_dt().unwrap_or_else(new)
    }

    /// Does one frame's worth of whatever is under way.
    fn work(&mut self) -> Result<()> {
        self.game_link.iter_mut().for_each(|game_link| game_link.take_ticks(&mut self.session));
        let dt = self.next_dt();
        let pacing = self.options.pacing;
        let now = Instant::now();
        let is_live = self.is_live();
        // At the end of the history, an attached game is about to be released, and runs the next frame itself.
        let is_at_the_end = self.session.recorded_dt().is_none() && self.comparison_ends.is_none();
        match &mut self.mode {
            Mode::Paused => {}
            &mut Mode::Running(since, _) if is_live => self.follow(since),
            Mode::Running(..) if is_at_the_end && self.game_link.is_some() => {}
            Mode::Running(_, pacer) if pacer.deadline(dt, pacing).is_some_and(|deadline| now < deadline) => {}
            Mode::Running(since, pacer) => {
                let costs = self.session.world.output().costs.iter().flatten();
                // The time of a fixed task is already part of that of the task which drives the fixed steps.
                let worked = costs.filter(|task| !task.fixed).map(|task| task.cost).sum();
                let since = *since;
                let real_dt = pacer.begin(now, dt, worked, pacing);
                self.run_frame(since, real_dt);
            }
            Mode::RunningToHit(since) if self.session.world.frame() > since.frame + MOST_FRAMES_AHEAD => {
                self.mode = Mode::Paused;
                self.note(&format!("No breakpoint was hit in {MOST_FRAMES_AHEAD} frames."));
            }
            &mut Mode::RunningToHit(since) => self.run_frame(since, dt),
            &mut Mode::Seeking { target, then_run } => {
                let has_fetched_a_frame = self.fetch_frame_for(target);
                if self.session.approach(target) && !has_fetched_a_frame {
                    let runs = then_run && self.session.fault.is_none();
                    self.mode = if runs { Mode::Running(target, Pacer::default()) } else { Mode::Paused };
                }
            }
            Mode::Searching(search) => match search.advance(&self.session.history, &self.active) {
                Ok(SearchStep::NotYet) => {}
                Ok(SearchStep::Found(hit)) => self.stop_at(hit),
                ended => {
                    self.mode = Mode::Paused;
                    ended?;
                    self.note("No breakpoint is hit earlier in the history.");
                }
            },
        }
        Ok(())
    }

    /// Runs one frame, and stops the run at a failure, at a breakpoint hit after `since`, or at a planned end.
    fn run_frame(&mut self, since: Moment, real_dt: Flicks) {
        let frame = self.session.world.frame() + 1;
        let real_dt = self.session.recorded_dt().unwrap_or(real_dt);
        let mut frame_watch = self.active.watch_frame(&mut self.session.world);
        if !self.session.run_frame(real_dt, frame_watch.probe.as_mut()) {
            if !self.let_the_game_run_on(real_dt) {
                self.mode = Mode::Paused;
            }
            return;
        }
        self.panels.note_frame(&mut self.session);
        let Session { world, history, .. } = &mut self.session;
        if let Some(hit) = self.active.hit(world, history, &frame_watch, since, Direction::Forward) {
            self.stop_at(hit);
        } else if self.comparison_ends.take_if(|last| *last <= frame).is_some() {
            self.mode = Mode::Paused;
        } else if self.recording_ends.take_if(|last| *last == frame).is_some() {
            self.mode = Mode::Paused;
            self.note("The recording ends here. Run goes on with new frames.");
        }
    }

    fn stop_at(&mut self, hit: Hit) {
        self.mode = Mode::Seeking { target: hit.moment, then_run: false };
        self.hit = Some((hit.moment, hit.breakpoint));
    }

    /// Sends the editor a snapshot, unless the last one was sent too recently.
    fn publish(&mut self) {
        let (activity, least_gap_ms) = match self.mode {
            Mode::Paused => (Activity::Paused, 0),
            Mode::Running(..) if self.is_live() => (Activity::Running, 25),
            Mode::Running(..) => (Activity::Running, 7),
            _ => (Activity::Seeking, 60),
        };
        // A snapshot is skipped only if another is sure to follow soon. At a low frame rate the next frame may be far
        // off.
        let gap = Duration::from_millis(least_gap_ms);
        let next_due = match &self.mode {
            Mode::Running(_, pacer) => pacer.deadline(self.next_dt(), self.options.pacing),
            _ => None,
        };
        if self.published.elapsed() < gap
            && (self.is_live() || next_due.is_none_or(|next_due| next_due < self.published + 4 * gap))
        {
            return;
        }
        self.published = Instant::now();
        if let Some(departure) = self.session.world.departure().filter(|_| !self.has_warned_of_departure) {
            self.has_warned_of_departure = true;
            self.channels.outbox.tell(Event::Warning(format!("What is shown is a replay, and {}.", departure.message)));
        }
        let hit = self.hit.as_ref().filter(|(moment, _)| *moment == self.session.moment());
        let mut snapshot = self.panels.snapshot(&mut self.session, &self.scene, &self.options.breakpoints, activity);
        snapshot.status.handled = self.handled;
        snapshot.status.hit = hit.map(|(_, breakpoint)| snapshot.describe(breakpoint));
        snapshot.status.has_a_window = self.window.as_ref().is_some_and(GameWindow::is_open);
        snapshot.status.is_live = self.is_live();
        snapshot.status.unreplayable.clone_from(&self.unreplayable);
        if let Mode::Searching(search) = &self.mode {
            snapshot.status.searching = Some(search.progress(&self.session.history));
        }
        self.art.send(&snapshot.viewport, &self.scene, &self.channels.outbox);
        let _ = self.channels.unread.try_recv();
        let _ = self.channels.snapshots.try_send(snapshot);
        (self.channels.outbox.wake)();
    }
}
