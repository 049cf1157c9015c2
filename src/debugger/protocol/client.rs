//! This file is the editor window's end of a run. It sends commands, and keeps the latest snapshot and whatever else
//! the run has reported so far.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::news::Frames;
use crate::debugger::{Command, Event, FrameRecord, News, RunHandle, Snapshot, Stuck};
use crate::sim::Flicks;

/// How many frames keep their statistics: five minutes at 60 fps. Older ones keep only their dt.
pub const RECORDS: usize = 18_000;

/// The window's summary of the run's history: which frames it holds, their dts, its keyframes and its size.
#[derive(Default)]
pub struct FramesHeld {
    first: u64,
    dts: VecDeque<Flicks>,
    pub keyframes: Vec<u64>,
    pub bytes: usize,
}

impl FramesHeld {
    pub fn first(&self) -> u64 {
        self.first
    }

    pub fn last(&self) -> u64 {
        self.first + self.dts.len() as u64
    }

    pub fn real_dt(&self, frame: u64) -> Option<Flicks> {
        self.dts.get(frame.checked_sub(self.first + 1)? as usize).copied()
    }

    /// Applies an update: replaces the dts after `frames.after`, and drops those that the history has forgotten.
    fn take_in(&mut self, frames: Frames) {
        if !(self.first..=self.last()).contains(&frames.after) {
            self.first = frames.after;
        }
        self.dts.truncate((frames.after - self.first) as usize);
        self.dts.extend(frames.dts);
        self.dts.drain(..self.dts.len().min(frames.first.saturating_sub(self.first) as usize));
        self.first = frames.first;
        self.keyframes = frames.keyframes;
        self.bytes = frames.bytes;
    }
}

/// The editor's handle on a run, here or in an attached game. Dropping it ends the run, or detaches from the game,
/// without waiting.
pub struct Debugger {
    run: Box<dyn RunHandle>,
    /// How many commands have been sent.
    sent: u64,
    snapshot: Option<Arc<Snapshot>>,
    history: FramesHeld,
    records: BTreeMap<u64, FrameRecord>,
    stuck: Option<Stuck>,
}

impl Debugger {
    pub fn new(run: impl RunHandle + 'static) -> Self {
        Self {
            run: Box::new(run),
            sent: 0,
            snapshot: None,
            history: FramesHeld::default(),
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
                        let is_oldest = self.records.keys().next() == Some(&frame);
                        let _ = if is_oldest { self.records.pop_last() } else { self.records.pop_first() };
                    }
                }
                News::Frames(frames) => {
                    self.history.take_in(frames);
                    self.records.split_off(&(self.history.last() + 1));
                }
                News::Stuck(stuck) => self.stuck = stuck,
            }
        }
        events
    }

    /// The latest snapshot, or `None` until the first arrives.
    pub fn snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.snapshot.as_ref()
    }

    pub fn history(&self) -> &FramesHeld {
        &self.history
    }

    /// The statistics of the frames that have run, by frame number.
    pub fn records(&self) -> &BTreeMap<u64, FrameRecord> {
        &self.records
    }

    /// Whether the snapshot reflects every command sent.
    pub fn is_current(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.status.handled == self.sent)
    }

    /// False while the thread sleeps until the next command.
    pub fn is_working(&self) -> bool {
        !self.is_current() || self.snapshot.as_ref().is_some_and(|snapshot| !snapshot.is_paused())
    }

    /// The call of game code that seems to hang the simulation thread, if there is one.
    pub fn stuck(&self) -> Option<&Stuck> {
        self.stuck.as_ref()
    }
}
