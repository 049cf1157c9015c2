//! `Host`, the handle on the simulation thread, which runs the game for the debugger. It starts that thread, passes it
//! the editor's commands, and passes *news* (snapshots and events) back. The editor owns it directly, or through the
//! attach server if the game is in another process.
//!
//! A *history* holds each frame's dt and input, with a few copies of the game, so that any frame can be replayed.
//! Game code may hang that thread. So the host keeps a watchdog and its own copy of the history, with which it can
//! still name the code that hangs, and save a recording that leads up to it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crossbeam_channel::{Receiver, Sender};

use super::background_jobs;
use super::session::Session;
use super::thread::{SimulationThread, ThreadChannels};
use super::watchdog::Watchdog;
use crate::debugger::protocol::news::{Frames, Message, Outbox};
use crate::debugger::{Command, GameLink, News, Options, RunHandle, Snapshot, Stuck};
use crate::engine::{History, Simulation, Steering};
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::sim::CurrentCall;
use crate::threads;

/// What the debugger is running.
pub enum RunSource {
    /// A file that the editor has opened. New frames are live play.
    Document,
    /// A game in this process that runs its own frames. The debugger replays each of them as it is reported.
    Game(GameLink),
    /// A recording that another process has opened, and may be showing in the game's window.
    Playback(Steering),
}

/// One run of a scene. Dropping it ends the thread, without waiting for it.
pub struct Host {
    commands: Sender<Command>,
    snapshots: Receiver<Snapshot>,
    messages: Receiver<Message>,
    outbox: Outbox,
    scene: Arc<Scene>,
    /// A copy of the thread's history, which can be saved even while game code hangs that thread.
    history: History,
    /// If the history has changed since the editor was last told, the frame after which its copy of the dts, from which
    /// it draws the timeline, is stale.
    unreported_after: Option<u64>,
    /// How many commands have been sent to the thread.
    sent: u64,
    latest: Option<Arc<Snapshot>>,
    watchdog: Watchdog,
    stuck: Option<Stuck>,
    /// Background jobs hold a weak reference to this, and end once it is dropped.
    alive: Arc<()>,
}

impl Host {
    /// Starts the thread at `world`, a keyframe (a stored copy of the game) of `history`. A document starts paused,
    /// whereas a game or a playback is followed from where it is. `wake` is called when there is news.
    pub fn start(
        scene: Arc<Scene>,
        (world, history): (Simulation, History),
        options: &Options,
        run_source: RunSource,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        let (commands, command_inbox) = crossbeam_channel::unbounded();
        let (snapshot_outbox, snapshots) = crossbeam_channel::bounded(1);
        let (message_outbox, messages) = crossbeam_channel::unbounded();
        // The threads that compute the panels' contents wake the simulation thread through this.
        let (finished, workers_finished) = crossbeam_channel::bounded(1);
        let outbox = Outbox { messages: message_outbox, wake: Arc::new(wake) };
        let current_call = Arc::<CurrentCall>::default();
        let heartbeat = Arc::<AtomicU64>::default();
        let channels = ThreadChannels {
            commands: command_inbox,
            snapshots: snapshot_outbox,
            // With this, the thread takes back a snapshot that the editor has not read, to send a newer one.
            unread: snapshots.clone(),
            outbox: outbox.clone(),
            heartbeat: heartbeat.clone(),
            workers_finished,
        };
        let thread_scene = scene.clone();
        let thread_history = history.clone();
        let thread_current_call = current_call.clone();
        let options = options.clone();
        let thread = threads::builder("simulation").spawn(move || {
            let session = Session::new(world, thread_history, thread_current_call, channels.outbox.clone(), finished);
            SimulationThread::new(channels, session, thread_scene, options, run_source).run();
        });
        thread.map_err(|cause| Error::game(format!("cannot start a thread: {cause}")))?;
        let watchdog = Watchdog::new(current_call, heartbeat);
        let unreported_after = Some(history.first());
        Ok(Self {
            commands,
            snapshots,
            messages,
            outbox,
            scene,
            history,
            unreported_after,
            sent: 0,
            latest: None,
            watchdog,
            stuck: None,
            alive: Arc::default(),
        })
    }

    fn note_change_after(&mut self, frame: u64) {
        self.unreported_after = Some(self.unreported_after.map_or(frame, |earlier| earlier.min(frame)));
    }

    /// Turns a message into news, or applies it to the copy of the history.
    fn take_in(&mut self, message: Message) -> Option<News> {
        match message {
            Message::News(news) => return Some(news),
            Message::History(history) => {
                let old = self.history.journal();
                let new = history.journal();
                let same =
                    (new.first() + 1..=new.last()).take_while(|frame| old.real_dt(*frame) == new.real_dt(*frame));
                self.note_change_after(same.last().unwrap_or(new.first()));
                self.history = *history;
            }
            Message::Extended(real_dt) => {
                self.note_change_after(self.history.last());
                self.history.extend(real_dt);
            }
            Message::Edited(frame, edit) => self.history.note_edit(frame, edit),
        }
        None
    }

    fn frames_after(&self, frame: u64) -> Frames {
        let history = &self.history;
        let after = frame.max(self.history.first());
        let dts = (after + 1..).map_while(|frame| history.journal().real_dt(frame)).collect();
        Frames { first: history.first(), after, dts, keyframes: history.keyframes().collect(), bytes: history.bytes() }
    }
}

impl RunHandle for Host {
    fn send(&mut self, command: Command) {
        // The host does the jobs that must work while the thread hangs. The thread only counts those commands.
        match &command {
            Command::SetScene(scene) => self.scene = scene.clone(),
            Command::SaveRecording(path) => {
                let is_stuck = self.stuck.is_some();
                background_jobs::save_recording(&self.history, &self.scene, is_stuck, path.clone(), &self.outbox);
            }
            Command::Verify(recording) => {
                background_jobs::verify(&self.history, recording, Arc::downgrade(&self.alive), &self.outbox);
            }
            _ => {}
        }
        self.sent += u64::from(self.commands.send(command).is_ok());
    }

    fn poll(&mut self) -> Vec<News> {
        // The snapshot comes first, so that every message sent before it is taken in with it.
        let snapshot = self.snapshots.try_recv().ok().map(Arc::new);
        self.latest = snapshot.clone().or(self.latest.take());
        let messages: Vec<Message> = self.messages.try_iter().take(self.messages.len()).collect();
        let mut news: Vec<News> = messages.into_iter().filter_map(|message| self.take_in(message)).collect();
        news.extend(self.unreported_after.take().map(|frame| News::Frames(self.frames_after(frame))));
        news.extend(snapshot.map(News::Snapshot));
        let is_at_rest =
            self.latest.as_ref().is_some_and(|snapshot| snapshot.status.handled == self.sent && snapshot.is_paused());
        let entities = self.latest.as_ref().map_or(0, |snapshot| snapshot.game.entities.living);
        self.watchdog.look(!is_at_rest, &self.history, entities);
        let stuck = self.watchdog.stuck();
        if stuck != self.stuck {
            self.stuck = stuck;
            news.push(News::Stuck(self.stuck.clone()));
        }
        news
    }
}
