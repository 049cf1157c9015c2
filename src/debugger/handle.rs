//! The window's end of the simulation thread.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crossbeam_channel::{Receiver, Sender};

use super::engine::{Engine, Links};
use super::session::Session;
use super::snapshot::{Message, Outbox};
use super::watchdog::{Stuck, Watchdog};
use super::{Command, Event, FrameRecord, Options, Snapshot};
use crate::check::{Finding, Progress};
use crate::error::{Error, Result};
use crate::history::{History, Journal, Recording, Verifier};
use crate::played::{self, Case};
use crate::scene::Scene;
use crate::sim::Pace;
use crate::sim::{Beacon, World, guarded};
use crate::threads;

/// How many frames keep their statistics: five minutes at 60 fps. Older ones keep only their dt.
const RECORDS: usize = 18_000;

/// One run of a scene. Dropping it ends the thread, without waiting for it.
pub struct Debugger {
    commands: Sender<Command>,
    snapshots: Receiver<Snapshot>,
    messages: Receiver<Message>,
    outbox: Outbox,
    sent: u64,
    snapshot: Option<Arc<Snapshot>>,
    /// A copy, which can be saved even while game code holds the thread.
    history: History,
    records: BTreeMap<u64, FrameRecord>,
    watchdog: Watchdog,
    /// Helper threads end once it is dropped.
    alive: Arc<()>,
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = threads::builder(name).spawn(work);
    spawned.map(drop).map_err(|cause| Error::game(format!("cannot start a thread: {cause}")))
}

impl Debugger {
    /// Starts paused at `world`, with `journal` still to be replayed. `wake` is called when there is news.
    pub fn start(
        scene: Arc<Scene>,
        world: World,
        journal: Journal,
        options: &Options,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        let history = guarded(|| History::with_journal(&world, journal, options.history_bytes))?;
        let (commands, command_inbox) = crossbeam_channel::unbounded();
        let (snapshot_outbox, snapshots) = crossbeam_channel::bounded(1);
        let (message_outbox, messages) = crossbeam_channel::unbounded();
        let outbox = Outbox { messages: message_outbox, wake: Arc::new(wake) };
        let (beacon, pulse) = (Arc::<Beacon>::default(), Arc::<AtomicU64>::default());
        let links = Links {
            commands: command_inbox,
            snapshots: snapshot_outbox,
            unread: snapshots.clone(),
            outbox: outbox.clone(),
            pulse: pulse.clone(),
        };
        let (own_history, own_beacon, options) = (history.clone(), beacon.clone(), options.clone());
        spawn("simulation", move || {
            let session = Session::new(world, own_history, own_beacon, links.outbox.clone());
            Engine::new(links, session, scene, options).run();
        })?;
        let watchdog = Watchdog::new(beacon, pulse);
        let (snapshot, records) = (None, BTreeMap::new());
        Ok(Self {
            commands,
            snapshots,
            messages,
            outbox,
            sent: 0,
            snapshot,
            history,
            records,
            watchdog,
            alive: Arc::default(),
        })
    }

    pub fn send(&mut self, command: Command) {
        self.sent += u64::from(self.commands.send(command).is_ok());
    }

    /// Takes in what has arrived, and returns the events among it.
    pub fn poll(&mut self) -> Vec<Event> {
        // The snapshot comes first, so that every message sent before it is taken in with it.
        if let Ok(snapshot) = self.snapshots.try_recv() {
            self.snapshot = Some(Arc::new(snapshot));
        }
        let mut events = Vec::new();
        for message in self.messages.try_iter().take(self.messages.len()) {
            match message {
                Message::Event(event) => events.push(event),
                Message::Ran(record) => {
                    let frame = record.stats.frame;
                    self.records.insert(frame, record);
                    if self.records.len() > RECORDS {
                        let is_oldest = self.records.keys().next() == Some(&frame);
                        let _ = if is_oldest { self.records.pop_last() } else { self.records.pop_first() };
                    }
                }
                Message::History(history) => {
                    self.records.split_off(&(history.last() + 1));
                    self.history = *history;
                }
                Message::Extended(real_dt) => self.history.extend(real_dt),
                Message::Input(frame, edit) => self.history.note_edit(frame, edit),
            }
        }
        let entities = self.snapshot.as_ref().map_or(0, |snapshot| snapshot.entities.living);
        self.watchdog.look(self.is_working(), &self.history, entities);
        events
    }

    /// The latest one, once there is any.
    pub fn snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.snapshot.as_ref()
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// By frame.
    pub fn records(&self) -> &BTreeMap<u64, FrameRecord> {
        &self.records
    }

    /// Whether the snapshot reflects every command sent.
    pub fn is_current(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.handled == self.sent)
    }

    /// False while the thread sleeps until the next command.
    pub fn is_working(&self) -> bool {
        !self.is_current() || self.snapshot.as_ref().is_some_and(|snapshot| !snapshot.is_paused())
    }

    /// The call that has held the thread for too long to be merely slow.
    pub fn stuck(&self) -> Option<Stuck> {
        self.watchdog.stuck()
    }

    /// Writes all that is held on another thread, and reports with an event.
    pub fn save_recording(&self, scene: Arc<Scene>, path: PathBuf) -> Result<()> {
        let (history, outbox, stuck) = (self.history.clone(), self.outbox.clone(), self.stuck().is_some());
        spawn("recording", move || {
            let saved = guarded(|| {
                // The last frame may fail or never end, and then there is no state after it to take a hash of.
                let end = if stuck { None } else { history.world_at(history.last()).ok() };
                history.recording(&scene, end.as_ref())?.save(&path)
            });
            outbox.tell(saved.flatten().map_or_else(Event::Refused, |()| Event::Saved(path)));
        })
    }

    /// Writes a small recording of a finding on another thread, and reports with an event.
    pub fn save_repro(&self, scene: Arc<Scene>, finding: Finding, path: PathBuf) -> Result<()> {
        let (history, outbox) = (self.history.clone(), self.outbox.clone());
        outbox.tell(Event::Note("Looking for the shortest stretch that shows it…".into()));
        spawn("repro", move || {
            let shrink = || {
                let start = history.world_at(finding.bot.as_ref().map_or(history.first(), |play| play.first))?;
                // The check may have looked further than the run has come.
                let (mut journal, fps) = (history.journal().clone(), start.clock().fps);
                let last = journal.last().max(finding.frame() + (5.0 * fps) as u64);
                (journal.last() + 1..=last).for_each(|frame| journal.push(Pace::Fps(fps).dt(frame, 0)));
                let case = Case { scene: Scene::clone(&scene), start, journal, last, departure: None };
                let repro = played::shrink(&case, &finding, 1, &Progress::default())?;
                crate::files::write(&path, repro.text.as_bytes())
            };
            outbox.tell(guarded(shrink).flatten().map_or_else(Event::Refused, |()| Event::Saved(path)));
        })
    }

    /// Replays a recording on another thread, to fill in its statistics and to warn if it departs from its hashes.
    pub fn verify(&self, recording: &Recording) -> Result<()> {
        let (mut verifier, history, outbox) = (Verifier::new(recording), self.history.clone(), self.outbox.clone());
        let (start, alive) = (recording.start.clone(), Arc::downgrade(&self.alive));
        spawn("verify", move || {
            let (journal, Ok(mut world)) = (history.journal(), start.start()) else { return };
            world.watch_mut().costs = Some(Vec::new());
            verifier.apply_edits(journal, &mut world);
            while let Some(real_dt) = journal.real_dt(world.frame() + 1)
                && alive.strong_count() > 0
                && world.step(real_dt).is_ok()
            {
                if world.frame() - journal.first() <= RECORDS as u64 {
                    outbox.post(Message::Ran(FrameRecord::of(&world)));
                }
                verifier.apply_edits(journal, &mut world);
            }
            match verifier.message() {
                Some(message) => outbox.tell(Event::Warning(message)),
                None => (outbox.wake)(),
            }
        })
    }
}
