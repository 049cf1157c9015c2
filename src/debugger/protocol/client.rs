//! `Debugger`, the editor window's handle on the game that it debugs. The game runs on a simulation thread, in this
//! process or another, so the editor never touches it. The editor sends commands through this, polls it once per
//! repaint, and draws from what it keeps: the latest snapshot, the timeline's dts, frame statistics and images.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::news::Frames;
use crate::debugger::{Command, Event, FrameRecord, News, RunHandle, Snapshot, Stuck};
use crate::engine::{Art, ArtKey, Journal};

/// How many frames keep their statistics: five minutes at 60 fps. Older ones keep only their dt.
pub const RECORDS: usize = 18_000;

/// The editor's handle on a run, here or in an attached game. Dropping it ends the run, or detaches from the game,
/// without waiting.
pub struct Debugger {
    run: Box<dyn RunHandle>,
    /// How many commands have been sent.
    sent: u64,
    snapshot: Option<Arc<Snapshot>>,
    /// The dts of the frames that the run's history holds, without their edits.
    pub history: Journal,
    /// The frames at which that history has keyframes (stored copies of the game).
    pub keyframes: Vec<u64>,
    /// The estimated memory that the history takes.
    pub history_bytes: usize,
    /// The images and meshes that snapshots refer to.
    pub art: BTreeMap<ArtKey, Arc<Art>>,
    /// The statistics of the frames that have run, by frame number.
    pub records: BTreeMap<u64, FrameRecord>,
    /// The call of game code that seems to hang the simulation thread, if there is one.
    pub stuck: Option<Stuck>,
}

impl Debugger {
    pub fn new(run: impl RunHandle + 'static) -> Self {
        Self {
            run: Box::new(run),
            sent: 0,
            snapshot: None,
            history: Journal::default(),
            keyframes: Vec::new(),
            history_bytes: 0,
            art: BTreeMap::new(),
            records: BTreeMap::new(),
            stuck: None,
        }
    }

    pub fn send(&mut self, command: Command) {
        self.sent += 1;
        self.run.send(command);
    }

    /// Takes in what has arrived, and returns the events among it.
    pub fn poll(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        for news in self.run.poll() {
            match news {
                News::Snapshot(snapshot) => self.snapshot = Some(snapshot),
                News::Event(event) => events.push(event),
                News::Ran(record) => {
                    let frame = record.stats.frame;
                    self.records.insert(frame, record);
                    if self.records.len() > RECORDS {
                        // The record that has just come is kept, even if a rewind has made it the oldest.
                        let is_oldest = self.records.keys().next() == Some(&frame);
                        let _ = if is_oldest { self.records.pop_last() } else { self.records.pop_first() };
                    }
                }
                News::Frames(frames) => self.take_in(frames),
                News::Art(key, art) => drop(self.art.insert(key, art)),
                News::ForgetArt => self.art.clear(),
                News::Stuck(stuck) => self.stuck = stuck,
            }
        }
        events
    }

    /// Replaces the dts after `frames.after`, and drops what the history no longer holds.
    fn take_in(&mut self, frames: Frames) {
        let history = &mut self.history;
        if !(history.first()..=history.last()).contains(&frames.after) {
            *history = Journal::new(frames.after);
        }
        history.truncate(frames.after);
        frames.dts.into_iter().for_each(|dt| history.push(dt));
        history.forget_before(frames.first.clamp(history.first(), history.last()));
        self.records.split_off(&(history.last() + 1));
        self.keyframes = frames.keyframes;
        self.history_bytes = frames.bytes;
    }

    /// The latest snapshot, or `None` until the first arrives.
    pub fn snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.snapshot.as_ref()
    }

    /// Whether the snapshot reflects every command sent.
    pub fn is_current(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.status.handled == self.sent)
    }

    /// False while the thread sleeps until the next command.
    pub fn is_working(&self) -> bool {
        !self.is_current() || self.snapshot.as_ref().is_some_and(|snapshot| !snapshot.is_paused())
    }
}
